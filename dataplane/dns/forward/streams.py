"""Connections to one upstream over TCP (RFC 7766) or TLS (RFC 7858), reused and pipelined."""

import asyncio
import functools
import itertools
import ssl
import time
from collections.abc import Callable
from typing import cast

import msgspec

from dataplane.address import Address
from dataplane.dns.limits import Limits

MAX_STREAMS = 16
MAX_PIPELINED = 100
CONNECT_SECONDS = 4.0


@functools.lru_cache(maxsize=64)
def tls_context(ca_bundle: str) -> ssl.SSLContext:
    """Returns a context that trusts this PEM text, or the system's roots. Raises ValueError."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # an intermediate may be the anchor
    if not ca_bundle:
        context.load_default_certs()
        return context
    try:  # bundles have comments in any script, and ssl takes only ASCII
        context.load_verify_locations(cadata=ca_bundle.encode("ascii", "ignore").decode())
    except (ssl.SSLError, ValueError):
        raise ValueError("must be one or more certificates in PEM form") from None
    return context


class StreamRequest(msgspec.Struct, eq=False):
    query: bytes
    """Without its id, which each connection chooses."""
    done: Callable[[bytes | None], None]
    stream: "Stream | None" = None
    id: bytes = b""
    sent_at: float = 0.0

    def cancel(self) -> None:
        if self.stream is not None:
            self.stream.forget(self)


class StreamPool:
    """The connections to one server. It opens another only when all are full or blocked."""

    def __init__(
        self,
        server: Address,
        limits: Limits,
        tls: ssl.SSLContext | None = None,
        server_name: str = "",
    ) -> None:
        self.server = server
        self.limits = limits
        self.tls = tls
        self.server_name = server_name or None
        self.open: list[Stream] = []
        self.error: OSError | None = None
        """Why the latest connection could not be made."""
        self.closed = False

    def ask(self, request: StreamRequest) -> None:
        """Sends a request. `done` is called later, once at most; with None for a network error."""
        now = time.monotonic()
        for stream in self.open:
            if stream.has_room(now):
                break
        else:
            if len(self.open) < MAX_STREAMS:
                self.open.append(stream := Stream(self))
            else:
                stream = min(self.open, key=lambda each: len(each.requests))
        stream.send(request, now)

    def close(self) -> None:
        """Ends each connection as soon as nothing waits on it."""
        self.closed = True
        for stream in self.open.copy():
            stream.retire()


class Stream(asyncio.Protocol):
    def __init__(self, pool: StreamPool) -> None:
        self.requests: dict[bytes, StreamRequest] = {}
        self._pool = pool
        self._limits = pool.limits
        self._loop = asyncio.get_running_loop()
        self._ids = itertools.count()
        self._transport: asyncio.Transport | None = None
        self._inbox = b""
        self._outbox: list[bytes] = []
        self._connected_at = self._heard_at = 0.0
        self._retired = False
        self._task = self._loop.create_task(self._run())

    def has_room(self, now: float) -> bool:
        if len(self.requests) >= MAX_PIPELINED:
            return False
        for oldest in self.requests.values():
            if self._transport is None:
                return now - oldest.sent_at < self._limits.stream_dead_seconds / 2
            return (
                now - max(oldest.sent_at, self._connected_at) < self._limits.stream_blocked_seconds
            )
        return True

    def send(self, request: StreamRequest, now: float) -> None:
        while (id_ := (next(self._ids) & 0xFFFF).to_bytes(2)) in self.requests:
            pass
        request.stream, request.id, request.sent_at = self, id_, now
        self.requests[id_] = request
        if self._transport is not None:
            if not self._outbox:  # the queries of one round of the loop leave in one write
                self._loop.call_soon(self._flush)
            self._outbox.append(_framed(request))

    def forget(self, request: StreamRequest) -> None:
        del self.requests[request.id]
        request.stream = None
        # A firewall that has forgotten a connection drops its packets without a word.
        overdue = time.monotonic() - self._limits.stream_dead_seconds
        silent = self._heard_at < request.sent_at <= overdue
        if self._retired or (silent and self._transport is not None):
            self.retire()

    def retire(self) -> None:
        """Takes no more queries, and ends with the last one."""
        self._leave_pool()
        if not self.requests:
            self._task.cancel()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._connected_at = time.monotonic()
        self._pool.error = None
        self._outbox = [_framed(request) for request in self.requests.values()]
        self._flush()

    def data_received(self, data: bytes) -> None:
        data, start = self._inbox + data, 0
        while (end := start + 2 + int.from_bytes(data[start : start + 2])) <= len(data):
            packet, start = data[start + 2 : end], end
            if request := self.requests.pop(packet[:2], None):
                self._heard_at = time.monotonic()
                request.stream = None
                request.done(packet)
        self._inbox = data[start:]
        if self._retired or self._pool.closed:
            self.retire()

    def connection_lost(self, _: Exception | None) -> None:
        """Asks the rest again if the server had been answering: it may close at any time."""
        self._leave_pool()
        self._task.cancel()
        while self.requests:
            request = self.requests.pop(next(iter(self.requests)))
            request.stream = None
            if self._heard_at:
                self._pool.ask(request)
            else:
                request.done(None)

    async def _run(self) -> None:
        pool = self._pool
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                await self._loop.create_connection(
                    lambda: self, *pool.server, ssl=pool.tls, server_hostname=pool.server_name
                )
            idle = 0.0
            while idle < self._limits.stream_idle_seconds:
                await asyncio.sleep(self._limits.stream_idle_seconds - idle)
                idle = time.monotonic() - max(self._connected_at, self._heard_at)
        except OSError as error:
            pool.error = error.with_traceback(None)  # which would keep this connection
        finally:
            if self._transport is not None:
                self._transport.abort()
        self.connection_lost(None)

    def _leave_pool(self) -> None:
        if not self._retired:
            self._retired = True
            self._pool.open.remove(self)

    def _flush(self) -> None:
        if self._transport is not None and not self._transport.is_closing():
            self._transport.write(b"".join(self._outbox))
        self._outbox.clear()


def _framed(request: StreamRequest) -> bytes:
    return (2 + len(request.query)).to_bytes(2) + request.id + request.query
