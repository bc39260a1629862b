"""A loopback proxy in front of the real API server, which can misbehave on request."""

import asyncio
import contextlib
import re
import ssl
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web
from yarl import URL

from netsteward.demo.process import free_port

WRITES = "(POST|PUT|PATCH|DELETE) "
WRITES_BUT_THE_LEASE = WRITES + "(?!.*/leases)"
_PASSED_HEADERS = ("Authorization", "Accept", "Content-Type", "User-Agent", "Retry-After")


@dataclass
class Fault:
    """What happens to requests whose `METHOD /path?query` starts with a match of `pattern`."""

    pattern: str
    times: float = float("inf")
    skip: int = 0
    """Matching requests to let through first."""
    status: int = 0
    """Answer with this, and forward nothing."""
    headers: dict = field(default_factory=dict)
    hang: bool = False
    """Forward nothing and answer nothing."""
    delay: float = 0
    """Seconds to wait before anything else happens."""
    before: Callable | None = None
    lose_reply: bool = False
    """Forward the request, call `after`, and drop the connection."""
    after: Callable | None = None
    hits: int = 0

    def takes(self, line):
        if self.hits >= self.times or not re.match(self.pattern, line):
            return False
        if self.skip:
            self.skip -= 1
            return False
        self.hits += 1
        return True


class Proxy:
    def __init__(self, plane):
        self._plane = plane
        self._port = free_port()
        self.server = f"https://127.0.0.1:{self._port}"
        self.requests = []  # (monotonic time of arrival, "METHOD /path?query")
        self.by_connection = defaultdict(list)
        self._faults = []
        self._stalls = 0
        self._down = False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._call(self._start())
        return self

    def __exit__(self, *_):
        self._call(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def inject(self, pattern, **behaviour):
        fault = Fault(pattern, **behaviour)
        self._faults = [*self._faults, fault]
        return fault

    def stall_open_watches(self):
        """They stay open and fall silent for good, as behind a load balancer that forgot them."""
        self._stalls += 1

    def cut(self):
        """Drops every connection, and each new one, until `heal`."""
        self._down = True
        self._call(self._drop_connections())

    def heal(self):
        self._faults, self._down = [], False

    def seen(self, pattern, since=0.0):
        return [(at, line) for at, line in self.requests if at >= since and re.match(pattern, line)]

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    async def _start(self):
        certificate = self._plane.ca_file
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
        trust = ssl.create_default_context(cafile=certificate)
        self._upstream = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=trust, limit=0), timeout=aiohttp.ClientTimeout()
        )
        server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, ssl_context=tls).start()

    async def _stop(self):
        await self._drop_connections()
        await self._runner.cleanup()
        await self._upstream.close()

    async def _drop_connections(self):
        for connection in self._runner.server.connections:
            if connection.transport:
                connection.transport.abort()

    async def _handle(self, request):
        line = f"{request.method} {request.raw_path}"
        self.requests.append((time.monotonic(), line))
        self.by_connection[request.protocol].append(line)
        fault = next((fault for fault in self._faults if fault.takes(line)), Fault(""))
        await asyncio.sleep(fault.delay)
        if fault.before:
            await asyncio.to_thread(fault.before)
        if fault.status:
            return web.Response(status=fault.status, headers=fault.headers)
        if fault.hang:
            await asyncio.Event().wait()
        if not self._down:
            with contextlib.suppress(aiohttp.ClientError, ConnectionError):
                if (response := await self._forward(request, fault)) is not None:
                    return response
        if request.transport:
            request.transport.abort()
        return web.Response(status=502)  # never sent

    async def _forward(self, request, fault):
        stalls = self._stalls
        url = URL(self._plane.server + request.raw_path, encoded=True)
        body = await request.read()
        async with self._upstream.request(
            request.method, url, headers=_passed(request.headers), data=body or None
        ) as upstream:
            if fault.after:
                await asyncio.to_thread(fault.after)
            if fault.lose_reply:
                return None
            response = web.StreamResponse(status=upstream.status, headers=_passed(upstream.headers))
            await response.prepare(request)
            while True:
                chunk = await upstream.content.readany()
                if "watch" in request.query and stalls != self._stalls:
                    await asyncio.Event().wait()
                if not chunk:
                    return response
                await response.write(chunk)


def _passed(headers):
    return {name: headers[name] for name in _PASSED_HEADERS if name in headers}
