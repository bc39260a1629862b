"""The parts of the DNS server, and the sockets that it listens on."""

import asyncio
import contextlib
import errno
import socket
import time
from collections.abc import AsyncIterator, Generator, Iterator

from dataplane.address import Address, show
from dataplane.dns.fast.answers import AnswerTemplates
from dataplane.dns.fast.replies import FastPath
from dataplane.dns.fast.underway import UnderwayQueries
from dataplane.dns.fast.zones import ZoneTemplates
from dataplane.dns.finished import Observer
from dataplane.dns.forward.cache import CacheOptions
from dataplane.dns.forward.forwarder import Forwarder
from dataplane.dns.forward.table import Table
from dataplane.dns.limits import Limits
from dataplane.dns.listen.acceptor import Acceptor
from dataplane.dns.listen.datagrams import HAS_BATCHES
from dataplane.dns.listen.portable import PortableUdpListener
from dataplane.dns.listen.responder import Responder
from dataplane.dns.listen.sockets import bound
from dataplane.dns.listen.tcp import Connections
from dataplane.dns.listen.udp import UdpListener
from dataplane.dns.message.wire import MAX_UDP_SIZE
from dataplane.dns.policy.ruleset import RuleSet
from dataplane.dns.resolve.locator import Locator
from dataplane.dns.resolve.pipeline import Pipeline
from dataplane.dns.resolve.resolver import Resolver
from dataplane.dns.scheduler import FairScheduler
from dataplane.dns.tally import Tally, no_limits_reached
from dataplane.dns.zone.authority import Authority


class Server:
    def __init__(
        self,
        authority: Authority,
        cache: CacheOptions,
        limits: Limits,
        log_queries: bool = False,
        udp_size: int = MAX_UDP_SIZE,
        host_name: bytes = b"",
    ) -> None:
        """Joins the parts. Any `host_name` is told to whoever asks which replica this is."""
        self.authority = authority
        self.limits_reached = no_limits_reached()
        self.scheduler = FairScheduler(limits, self.limits_reached, time.monotonic)
        self.underway = UnderwayQueries(self.scheduler, limits)
        self.forwarder = Forwarder(
            cache,
            limits,
            self.limits_reached,
            self.scheduler,
            self.underway,
            lambda client: self.pipeline.askers[client].namespace,
            udp_size,
        )
        self.cache = self.forwarder.cache
        self._zone_templates = ZoneTemplates(authority)
        self._answers = AnswerTemplates()
        route_for = self.forwarder.routes.route_for
        self.pipeline = Pipeline(authority, route_for, self._zone_templates.lookup)
        self.resolver = Resolver(self.pipeline, self.forwarder, self._answers.keep, limits)
        self.locator = Locator(self.resolver)
        self.connections = Connections(limits, self.limits_reached, self.scheduler)
        self.tallies: dict[tuple[bool, socket.AddressFamily], Tally] = {}
        """By whether it is of TCP, and by address family."""
        self._log_queries = log_queries
        self._limits = limits
        self._udp_size = udp_size
        self._host_name = host_name
        self._observers: list[Observer] = []

    def responder(self, tcp: bool, family: socket.AddressFamily = socket.AF_INET) -> Responder:
        tally = self.tallies.setdefault((tcp, family), Tally())
        memos = self._zone_templates, self._answers
        fast_path = FastPath(
            self.resolver, *memos, tally, tcp, self._udp_size, self._observers, self._log_queries
        )
        return Responder(fast_path, self.resolver, self.underway, self.scheduler, self._host_name)

    def route(self, table: Table) -> Generator[None, None, None]:
        """Switches the domains' routes at once. Returns the steps that put back what is cached."""
        steps = self.forwarder.configure(table)
        next(steps, None)
        self.pipeline.changed()
        return steps

    def enforce(self, rules: RuleSet) -> None:
        """Switches all rules at once. Nothing that the old ones gave is given again."""
        self.forwarder.declare(rules.forwardings)
        self.pipeline.enforce(rules)
        self.cache.check_aliases(
            self.pipeline.policy.has_ruled_alias if rules.for_aliases else None
        )

    @contextlib.contextmanager
    def observed_by(self, observer: Observer) -> Iterator[None]:
        """Tells the observer of each query that is answered meanwhile, on either path."""
        self._observers.append(observer)
        try:
            yield
        finally:
            self._observers.remove(observer)

    @contextlib.asynccontextmanager
    async def listening(self, address: Address) -> AsyncIterator[None]:
        """Listens on UDP and TCP. An empty host, or `::`, is every address of both families."""
        host, port = address
        with contextlib.ExitStack() as stack:
            stack.callback(self.forwarder.close)
            stack.callback(self.connections.close)
            for each in ("0.0.0.0", "::") if host in ("", "::") else (host,):
                try:
                    self._listen(stack, (each, port))
                except OSError as error:
                    no_ipv6 = error.errno in (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL)
                    if not (each == "::" and no_ipv6):
                        where = show((each, port))
                        raise OSError(f"cannot serve DNS on {where}: {error.strerror}") from error
            stack.callback(asyncio.create_task(self._close_idle_connections()).cancel)
            yield

    def _listen(self, stack: contextlib.ExitStack, address: Address) -> None:
        loop = asyncio.get_running_loop()
        udp = stack.enter_context(bound(address, socket.SOCK_DGRAM))
        tcp = stack.enter_context(bound(address, socket.SOCK_STREAM))
        responder = self.responder(False, udp.family)
        listener = (
            UdpListener(udp, responder, self._limits, self.limits_reached)
            if HAS_BATCHES
            else PortableUdpListener(udp, responder, self.limits_reached)
        )
        loop.add_reader(udp.fileno(), listener.readable)
        stack.callback(loop.remove_reader, udp.fileno())
        stack.callback(Acceptor(tcp, self.responder(True, tcp.family), self.connections).close)

    async def _close_idle_connections(self) -> None:
        while True:
            await asyncio.sleep(1)
            self.connections.close_idle(time.monotonic())
