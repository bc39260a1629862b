"""A TCP rule's listener, and its connections."""

import asyncio
import contextlib
import errno
import fcntl
import os
import socket
import struct
import termios
import time
from collections.abc import Sequence
from functools import partial
from select import EPOLLERR, EPOLLIN, EPOLLOUT, EPOLLPRI, EPOLLRDHUP
from socket import SocketType

import aiohappyeyeballs

from dataplane.relay.addresses import SocketAddress, literal
from dataplane.relay.limits import has_room
from dataplane.relay.mesh import interface_of_stream
from dataplane.relay.pump import Pump
from dataplane.relay.shared import BACKLOG, NO_DELAY, Shared
from dataplane.relay.stats import RuleStats, describe

_ACCEPTS = 64  # then open connections get their turn
_ACCEPT_RETRY = 0.1
_NEXT_ADDRESS_AFTER = 0.25  # RFC 8305
_RESET = struct.pack("ii", 1, 0)
_NONBLOCKING_STREAM = socket.SOCK_STREAM | socket.SOCK_NONBLOCK
_HOLD_ACK = socket.IPPROTO_TCP, socket.TCP_QUICKACK, 0
_SEND_ACK = socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1
_KEEP_ALIVE = (
    # A peer that vanished is noticed after 30 + 3 * 10 seconds.
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    (socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 30),
    (socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 10),
    (socket.IPPROTO_TCP, socket.TCP_KEEPCNT, 3),
)


class TcpListener:
    """Accepts the clients of one port."""

    def __init__(self, shared: Shared, stats: RuleStats) -> None:
        self._shared = shared
        self._stats = stats
        self.closed = False
        self._socket = shared.listen(socket.SOCK_STREAM, stats.rule.port, self._accept)
        self._family = self._socket.family

    def serve(self, stats: RuleStats) -> None:
        """Sends new connections to this rule's destination."""
        self._stats = stats

    def retire(self) -> None:
        """Serves the clients whose handshake is done already, and accepts no more."""
        self._accept(most=BACKLOG)
        self.close()

    def close(self) -> None:
        self.closed = True
        self._shared.poller.discard(self._socket)

    def _accept(self, _: int = 0, most: int = _ACCEPTS) -> None:
        if self.closed:
            return
        shared = self._shared
        for _ in range(most):
            try:
                # accept() would wrap it in socket.socket, at several times the cost.
                descriptor, peer = self._socket._accept()  # type: ignore[attr-defined]
                client = SocketType(self._family, socket.SOCK_STREAM, 0, descriptor)
            except BlockingIOError:
                return
            except OSError as error:
                self._stats.failed(error)
                shared.poller.later(_ACCEPT_RETRY, self._accept)
                return
            if self._admits(client, peer[0]):
                Connection(shared, self._stats, client).start()
            else:
                _reset(client)
                client.close()
        shared.poller.soon(self._accept)

    def _admits(self, client: SocketType, peer: str) -> bool:
        shared, stats = self._shared, self._stats
        if not shared.admits(stats, peer, interface_of_stream(client, peer)):
            return False
        room = has_room(shared.limits.connections, len(shared.connections), stats.active)
        if not room:
            stats.dial_failed("limit", "too many connections: see --max-connections")
        return room


class Connection:
    """Joins a client to the destination. It passes on each FIN, and any failure as a reset."""

    __slots__ = ("_accepted_at", "_due", "_pumps", "_shared", "_sockets", "_stats")

    def __init__(self, shared: Shared, stats: RuleStats, client: SocketType) -> None:
        client.setblocking(False)
        self._shared, self._stats = shared, stats
        self._sockets = [client]
        self._pumps: tuple[Pump, ...] = ()  # by the socket that each reads from
        self._due = False
        self._accepted_at = time.monotonic()
        shared.connections.add(self)
        shared.new_connections[self] = self._start_timers
        stats.opened += 1
        stats.active += 1

    def start(self) -> None:
        """Dials the destination: an address at once, and a name in a task."""
        rule = self._stats.rule
        if found := literal(rule.dest):
            try:
                self._connect(self._shared.permitted(rule, found)[0])
            except OSError as error:
                self._fail(error)
        else:
            self._shared.spawn(self._resolve_and_connect())

    async def _resolve_and_connect(self) -> None:
        shared = self._shared
        try:
            async with asyncio.timeout(shared.limits.connect_seconds):
                found = await shared.addresses(self._stats.rule)
                if self._sockets and len(found) == 1:
                    self._connect(found[0])
                elif self._sockets:
                    self._attach(await first_to_connect(found))
        except OSError as error:
            self._fail(error)

    def close(self) -> None:
        """Resets both sides, so that neither takes a part of the stream for the whole."""
        for sock in self._sockets:
            _reset(sock)
        self._release()

    def _connect(self, address: SocketAddress) -> None:
        upstream = SocketType(address[0], _NONBLOCKING_STREAM)
        upstream.setsockopt(*_HOLD_ACK)
        code = upstream.connect_ex(address[1])
        if code and code != errno.EINPROGRESS:
            upstream.close()
            raise OSError(code, os.strerror(code))
        self._attach(upstream)

    def _attach(self, upstream: SocketType) -> None:
        if not self._sockets:  # it timed out meanwhile
            upstream.close()
            return
        self._sockets.append(upstream)
        upstream.setsockopt(*NO_DELAY)
        if self not in self._shared.new_connections:
            _keep_alive(upstream)
        self._shared.poller.watch(upstream, partial(self._ready, 1), stream=True)

    def _start_timers(self) -> None:
        """Starts keep-alive and the connect timeout, which a short connection is spared."""
        shared = self._shared
        for sock in self._sockets:
            _keep_alive(sock)
        if not self._pumps:
            waited = time.monotonic() - self._accepted_at
            shared.poller.later(shared.limits.connect_seconds - waited, self._time_out)

    def _time_out(self) -> None:
        if not self._pumps:
            self._fail(TimeoutError())

    def _connected(self, events: int) -> None:
        if events & EPOLLERR and not self._was_reset_after_connecting():
            raise self._error_of(1)
        shared, totals = self._shared, self._stats.bytes
        client, upstream = self._sockets
        self._pumps = (
            Pump(client, upstream, shared.buffers, totals, 0),
            Pump(upstream, client, shared.buffers, totals, 1),
        )
        self._stats.note("connected")
        # The handshake's last packet was held back, to carry the client's first bytes if it can.
        if not events & EPOLLERR and self._pumps[0].run_once():
            self._resume_soon()
        upstream.setsockopt(*_SEND_ACK)
        shared.poller.watch(client, partial(self._ready, 0), stream=True)

    def _ready(self, side: int, events: int) -> None:
        if not self._sockets:
            return
        try:
            if not self._pumps:
                self._connected(events)
            reading, writing = self._pumps[side], self._pumps[1 - side]
            if events & EPOLLPRI:
                reading.may_splice = False
            if events & EPOLLIN and not reading.stalled:
                closing = events & EPOLLRDHUP != 0  # a reset sets it too, with EPOLLERR
                more = reading.run() if events & EPOLLERR else reading.run_once(closing)
                if more:
                    self._resume_soon()
            if writing.stalled and events & EPOLLOUT and writing.run():
                self._resume_soon()
            if events & EPOLLERR:
                raise self._error_of(side)
        except OSError as error:
            self._fail(error)
        else:
            if reading.ended and writing.ended:
                self._release()

    def _was_reset_after_connecting(self) -> bool:
        """Whether the server sent bytes first, as one does to say why it refuses a client."""
        return fcntl.ioctl(self._sockets[1], termios.FIONREAD, bytes(4)) != bytes(4)

    def _error_of(self, side: int) -> OSError:
        code = self._sockets[side].getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        return OSError(code or errno.ECONNRESET, os.strerror(code or errno.ECONNRESET))

    def _resume_soon(self) -> None:
        if not self._due:
            self._due = True
            self._shared.poller.soon(self._resume)

    def _resume(self) -> None:
        self._due = False
        try:
            for pump in self._pumps:
                if pump.run():
                    self._resume_soon()
        except OSError as error:
            self._fail(error)
        if all(pump.ended for pump in self._pumps):
            self._release()

    def _fail(self, error: OSError) -> None:
        if not self._sockets:
            return
        if self._pumps:
            self._stats.failed(error)
        else:
            self._stats.dial_failed(*describe(error))
        self.close()

    def _release(self) -> None:
        if not self._sockets:
            return
        shared = self._shared
        for pump in self._pumps:
            pump.close()
        while self._sockets:
            shared.poller.discard(self._sockets.pop())
        shared.connections.remove(self)
        shared.flow_ended.set()
        shared.new_connections.pop(self, None)
        self._stats.active -= 1


async def first_to_connect(found: Sequence[SocketAddress]) -> socket.socket:
    candidates = [(family, socket.SOCK_STREAM, 0, "", address) for family, address in found]
    try:
        return await aiohappyeyeballs.start_connection(
            candidates, happy_eyeballs_delay=_NEXT_ADDRESS_AFTER
        )
    except RuntimeError as error:  # uvloop's form of some socket errors
        raise OSError(str(error)) from error


def _keep_alive(sock: SocketType) -> None:
    with contextlib.suppress(OSError):
        for option in _KEEP_ALIVE:
            sock.setsockopt(*option)


def _reset(sock: SocketType) -> None:
    with contextlib.suppress(OSError):
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET)
