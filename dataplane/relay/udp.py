"""A UDP rule's listener, and a session for each of its clients."""

import asyncio
import errno
import socket
import time
from collections import OrderedDict
from socket import SocketType
from typing import Any

from dataplane.relay.addresses import SocketAddress, literal
from dataplane.relay.limits import has_room
from dataplane.relay.mesh import interface_of_datagram
from dataplane.relay.shared import Shared
from dataplane.relay.stats import RuleStats, describe

_DATAGRAMS = 64  # then other sockets get their turn
_MAX_DATAGRAM = 65535
_ALWAYS_QUEUED = 16 * 1024
_MOST_QUEUED = 256 * 1024  # about what a socket's own buffer takes
_MOST_QUEUED_IN_ALL = 16 << 20
_DATAGRAM_OVERHEAD = 64
_ONLY_THIS_DATAGRAM = (errno.EAGAIN, errno.ENOBUFS, errno.EMSGSIZE)
_NO_SOCKET_LEFT = (errno.EMFILE, errno.ENFILE, errno.EAGAIN)  # EAGAIN: no source port
_NONBLOCKING_DATAGRAM = socket.SOCK_DGRAM | socket.SOCK_NONBLOCK
_CONTROL_BYTES = socket.CMSG_SPACE(20)
_EVICTED = "closed the longest idle session: see --max-udp-sessions"

_Control = tuple[int, int, bytes]
_Client = tuple[Any, _Control]
"""Its address, and the interface and the address of ours that it sent to."""


class UdpPorts:
    """The listeners that have a session, which share the limits on sessions and queues."""

    def __init__(self) -> None:
        self.in_use: set[UdpListener] = set()
        self.queued_bytes = 0
        """Of datagrams that wait for a name to be resolved, or for a first reply."""
        self._busiest: UdpListener | None = None

    def update_busiest(self, port: "UdpListener") -> None:
        if self._busiest is None or len(port.sessions) > len(self._busiest.sessions):
            self._busiest = port

    def make_room(self) -> bool:
        """Closes the longest idle session of the busiest port, unless that is its last."""
        if self._busiest is None or len(self._busiest.sessions) < 2:
            return False
        self._busiest.stats.count("evicted", _EVICTED)
        next(iter(self._busiest.sessions.values())).close()
        return True


class UdpListener:
    """Receives the datagrams of one port, and gives each client a session."""

    def __init__(self, shared: Shared, ports: UdpPorts, stats: RuleStats) -> None:
        self._shared, self._ports = shared, ports
        self.stats = stats
        self._accepting = True
        self.closed = False
        self.sessions: OrderedDict[_Client, Session] = OrderedDict()
        """The longest idle first."""
        self._socket = shared.listen(socket.SOCK_DGRAM, stats.rule.port, self._receive)

    def serve(self, stats: RuleStats) -> None:
        """Sends new clients to this rule's destination."""
        self.stats, self._accepting = stats, True

    def retire(self) -> None:
        """Takes no new client. The socket stays for as long as its sessions do."""
        self._accepting = False
        if not self.sessions:
            self.close()

    def expire(self, idle_seconds: float) -> None:
        limit = time.monotonic() - idle_seconds
        while self.sessions and (idlest := next(iter(self.sessions.values()))).used_at < limit:
            idlest.close()
        self._ports.update_busiest(self)

    def forget(self, client: _Client) -> None:
        del self.sessions[client]
        if not self.sessions:
            self._ports.in_use.remove(self)
            if not self._accepting:
                self.close()

    def close(self) -> None:
        self.closed = True
        self._shared.poller.discard(self._socket)

    def reply(self, client: _Client, source: _Control, data: memoryview) -> None:
        self.sessions.move_to_end(client)
        self._socket.sendmsg([data], [source], 0, client[0])

    def _receive(self, _: int = 0) -> None:
        scratch = self._shared.buffers.scratch[:_MAX_DATAGRAM]
        for _ in range(_DATAGRAMS):
            if self.closed:
                return
            try:
                size, (control,), _, address = self._socket.recvmsg_into([scratch], _CONTROL_BYTES)
            except BlockingIOError:
                return
            except OSError as error:
                self.stats.failed(error)
                continue
            client = address, control
            if session := self.sessions.get(client) or self._admit(client):
                self.sessions.move_to_end(client)
                session.send(scratch[:size])
        self._shared.poller.soon(self._receive)

    def _admit(self, client: _Client) -> "Session | None":
        shared = self._shared
        address, (level, _, info) = client
        interface = interface_of_datagram(level, info)
        if not (self._accepting and shared.admits(self.stats, address[0], interface)):
            return None
        room = has_room(shared.limits.sessions, len(shared.sessions), self.stats.active)
        if not room and (self._is_resolving() or not self._ports.make_room()):
            self.stats.dial_failed("limit", "too many sessions: see --max-udp-sessions")
            return None
        session = self.sessions[client] = Session(shared, self._ports, self, client)
        self._ports.in_use.add(self)
        self._ports.update_busiest(self)
        session.start()
        return self.sessions.get(client)

    def _is_resolving(self) -> bool:
        """Whether its name hangs. A new session would then only wait in an older one's place."""
        return bool(self.sessions) and next(iter(self.sessions.values())).resolving


class Session:
    """One client's socket towards the destination, by which the replies find that client.

    UDP has no handshake: an address that refuses before its first reply gives way to the next.
    """

    def __init__(
        self, shared: Shared, ports: UdpPorts, listener: UdpListener, client: _Client
    ) -> None:
        self._shared, self._ports, self._listener, self._client = shared, ports, listener, client
        self._source = _as_source(client[1])
        self._stats = listener.stats
        self._socket: SocketType | None = None
        self._untried: list[SocketAddress] = []
        self._unanswered: list[bytes] = []
        self._queued = 0
        self._answered = False
        self.used_at = time.monotonic()
        shared.sessions.add(self)
        self._stats.opened += 1
        self._stats.active += 1

    @property
    def resolving(self) -> bool:
        return self._socket is None

    def start(self) -> None:
        """Dials the destination: an address at once, and a name in a task."""
        rule = self._stats.rule
        if found := literal(rule.dest):
            try:
                self._untried = self._shared.permitted(rule, found)
            except OSError as error:
                self._try_next_address(error)
            else:
                self._connect()
        else:
            self._shared.spawn(self._resolve_and_connect())

    async def _resolve_and_connect(self) -> None:
        try:
            async with asyncio.timeout(self._shared.limits.connect_seconds):
                self._untried = await self._shared.addresses(self._stats.rule)
        except OSError as error:
            self._try_next_address(error)
        else:
            if self in self._shared.sessions:
                self._connect()

    def send(self, data: memoryview) -> None:
        self.used_at = time.monotonic()
        if (self._socket is None or self._untried) and self._may_queue():
            self._unanswered.append(bytes(data))
            self._queued += len(data) + _DATAGRAM_OVERHEAD
            self._ports.queued_bytes += len(data) + _DATAGRAM_OVERHEAD
        elif self._socket is None:
            self._stats.count("dropped", "dropped a datagram while resolving the destination")
        if self._socket is not None:
            try:
                self._transmit(self._socket, data)
            except OSError as error:
                self._try_next_address(error)

    def close(self) -> None:
        self._disconnect()
        self._forget_queue()
        if self in self._shared.sessions:
            self._shared.sessions.remove(self)
            self._shared.flow_ended.set()
            self._listener.forget(self._client)
            self._stats.active -= 1

    def _may_queue(self) -> bool:
        plenty = self._ports.queued_bytes < _MOST_QUEUED_IN_ALL
        return self._queued < (_MOST_QUEUED if plenty else _ALWAYS_QUEUED)

    def _forget_queue(self) -> None:
        self._unanswered.clear()
        self._ports.queued_bytes -= self._queued
        self._queued = 0

    def _connect(self) -> None:
        address = self._untried.pop(0)
        try:
            self._socket = self._socket_to(address)
            self._shared.poller.watch(self._socket, self._receive)
            self._stats.note("sent")
            for data in self._unanswered:
                self._transmit(self._socket, data)
        except OSError as error:
            self._try_next_address(error)
        if not self._untried:
            self._forget_queue()

    def _socket_to(self, address: SocketAddress) -> SocketType:
        """Connects, and evicts a session if the system has no socket left below our limit."""
        try:
            return _connected(address)
        except OSError as error:
            self._listener.sessions.move_to_end(self._client)  # not to be evicted for itself
            if error.errno in _NO_SOCKET_LEFT and self._ports.make_room():
                return _connected(address)
            raise

    def _try_next_address(self, error: OSError) -> None:
        self._disconnect()
        if self._untried:
            self._connect()
        else:
            self._stats.dial_failed(*describe(error))
            self.close()

    def _disconnect(self) -> None:
        if self._socket is not None:
            self._shared.poller.discard(self._socket)
            self._socket = None

    def _transmit(self, sock: SocketType, data: bytes | memoryview) -> None:
        try:
            self._stats.bytes[0] += sock.send(data)
        except OSError as error:
            if error.errno not in _ONLY_THIS_DATAGRAM:
                raise
            self._stats.count("dropped", f"dropped a datagram: {error.strerror}")

    def _receive(self, _: int = 0) -> None:
        scratch = self._shared.buffers.scratch
        for _ in range(_DATAGRAMS):
            if self._socket is None:
                return
            try:
                size = self._socket.recv_into(scratch)
            except BlockingIOError:
                return
            except OSError as error:
                if error.errno not in _ONLY_THIS_DATAGRAM:
                    self._try_next_address(error)
                    return
                continue
            if not self._answered:
                self._answered = True
                self._untried.clear()
                self._forget_queue()
                self._stats.note("answered")
            self.used_at = time.monotonic()
            try:
                self._listener.reply(self._client, self._source, scratch[:size])
                self._stats.bytes[1] += size
            except OSError as error:
                self._stats.count("dropped", f"dropped a reply: {error.strerror}")
        self._shared.poller.soon(self._receive)


def _connected(address: SocketAddress) -> SocketType:
    sock = SocketType(address[0], _NONBLOCKING_DATAGRAM)
    try:
        sock.connect(address[1])
    except OSError:
        sock.close()
        raise
    return sock


def _as_source(control: _Control) -> _Control:
    """The address that a datagram came to, without its interface: routing picks the way back."""
    level, kind, info = control
    if level == socket.IPPROTO_IPV6:
        return level, kind, info[:16] + bytes(4)
    return level, kind, bytes(4) + info[4:]
