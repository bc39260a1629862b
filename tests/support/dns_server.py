"""The product's DNS server without a cluster: objects are given as dicts, and decoded as usual."""

import asyncio
import contextlib
import ssl
import threading
from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import uvloop

from api.dnsconfig import DnsConfig
from controllers.dns import explain, watches
from controllers.dns.explain import Explainer
from dataplane.dns.forward.cache import CacheOptions
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.limits import Limits
from dataplane.dns.message.names import from_text
from dataplane.dns.server import Server
from manager.kube.store import Store, View
from netsteward.demo.process import free_port
from netsteward.process.roles import RUN
from tests.support.dns import ask


def namespace(name):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def view_of(objects, settings=None):
    def store(watch):
        label = watch.labels.rpartition(",")[2].partition("=")[0]
        wanted = (
            each
            for each in objects
            if each["kind"] == watch.kind.name
            and watch.namespace in ("", each["metadata"].get("namespace"))
            and label in ("", *each["metadata"].get("labels", ()))
        )
        return Store(msgspec.convert(each, watch.type) for each in wanted)

    read = *explain.watches(DnsConfig(), settings or dns_settings()), *watches.WHILE_FEDERATED
    stores = {watch: store(watch) for watch in read}
    return View(stores | {watches.SLICES[0]: Store()}, datetime(2030, 1, 1, tzinfo=UTC))


def explainer(objects=(), config=None, **settings):
    settings = dns_settings(**settings)
    return Explainer(view_of(objects, settings), settings, config or DnsConfig())


class Outbox:
    """Stands where a listener's client would."""

    address = "test"

    def __init__(self):
        self.replies = []
        self.send = self.replies.append


@contextlib.contextmanager
def without_sockets(authority, prefetch=False):
    """A server that forwards nothing, and so replies before `in_general` returns."""

    async def build():
        server = Server(authority, CacheOptions(2**20, 30, prefetch=prefetch), Limits())
        list(server.route({from_text("."): Forwarding()}))
        return server

    with asyncio.Runner() as runner:
        yield runner.run(build())


def general_reply(responder, packet):
    outbox = Outbox()
    assert responder.in_general(packet, outbox, 0.0, b"") == len(outbox.replies)
    return outbox.replies[0] if outbox.replies else None


class Running:
    """A listening server in a thread of its own."""

    def __init__(self, objects=(), upstreams=(), stubs=None, *, host="127.0.0.1", **options):
        self.address = host, options.pop("port", None) or free_port()
        self.port = self.address[1]
        self._cache = options.pop("cache", CacheOptions(2**20, options.pop("max_ttl", 30)))
        self._limits = options.pop("limits", Limits())
        self._udp_size = options.pop("udp_size", 4096)
        self._authority = explainer(objects, **options).authority
        self._first_routes = upstreams, stubs
        self._loop = uvloop.new_event_loop()
        self.errors = []
        self._loop.set_exception_handler(self._note)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._stack = contextlib.AsyncExitStack()

    def _note(self, _, context):
        # uvloop drops a failed handshake's error if the connection is given up in the same round.
        is_dropped = context["message"] == "Future exception was never retrieved"
        if not (is_dropped and isinstance(context["exception"], ssl.SSLError)):
            self.errors.append(context)

    def __enter__(self):
        self._thread.start()
        self.server = self.call(
            Server, self._authority, self._cache, self._limits, False, self._udp_size
        )
        self._wait(self._stack.enter_async_context(self.server.listening(self.address)))
        self.route(*self._first_routes)
        return self

    def __exit__(self, *_):
        self._wait(self._stack.aclose())
        self._wait(asyncio.sleep(0))
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        assert self.errors == []

    def route(self, upstreams, stubs=None):
        table = {
            from_text(domain): Forwarding(tuple(getattr(each, "address", each) for each in servers))
            for domain, servers in {".": upstreams, **(stubs or {})}.items()
        }
        self.call(lambda: list(self.server.route(table)))
        self.call(self.server.locator.refresh)

    def call(self, function, *arguments):
        async def in_loop():
            return function(*arguments)

        return self._wait(in_loop())

    def ask(self, *arguments, **options):
        return ask(self.port, *arguments, **options)

    def _wait(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)


def dns_settings(**changes):
    return replace(RUN.parse(["--dns-upstreams=none"]), **changes)
