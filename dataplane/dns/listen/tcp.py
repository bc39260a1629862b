"""DNS over TCP (RFC 7766): queries are pipelined, and replies go out as they are ready."""

import asyncio
import time
from collections import Counter, defaultdict
from typing import cast

from dataplane.address import show
from dataplane.dns.limits import Limits
from dataplane.dns.listen.responder import Responder
from dataplane.dns.listen.sockets import packed_host
from dataplane.dns.resolve.node_cache import KEY_HEADER
from dataplane.dns.scheduler import FairScheduler

_SLICES_PER_TURN = 4
_READ_AHEAD = 4096
_FEW_CONNECTIONS = 8
_BYTES_PER_TURN = 65536


class Connections:
    """The open connections, longest idle first. Past a limit, the client with most loses one."""

    def __init__(
        self, limits: Limits, limits_reached: Counter[str], scheduler: FairScheduler
    ) -> None:
        self.limits = limits
        self.limits_reached = limits_reached
        self.scheduler = scheduler
        self.active_at: dict[Connection, float] = {}
        self._of_client: defaultdict[bytes, dict[Connection, None]] = defaultdict(dict)
        self._unweighed = 0
        self._displaced_at = 0.0

    def turns_away(self, client: bytes) -> bool:
        """Whether to refuse a client that has many, and has just displaced one at the limit."""
        if (
            len(self.active_at) < self.limits.tcp_connections
            or len(self._of_client.get(client, ())) <= _FEW_CONNECTIONS
            or time.monotonic() > self._displaced_at + self.limits.tcp_displace_seconds
        ):
            return False
        self.limits_reached["tcp_connections"] += 1
        return True

    def admit(self, connection: "Connection") -> None:
        if len(self.active_at) >= self.limits.tcp_connections:
            self.limits_reached["tcp_connections"] += 1
            self._displaced_at = time.monotonic()
            self._least_needed().abort()
        self.active_at[connection] = time.monotonic()
        self._of_client[connection.source][connection] = None

    def touch(self, connection: "Connection", now: float) -> None:
        if self.active_at.pop(connection, None) is not None:
            self.active_at[connection] = now
            theirs = self._of_client[connection.source]
            theirs[connection] = theirs.pop(connection)

    def reassign(self, connection: "Connection", client: bytes) -> None:
        """Counts the connection, and its turns, for another client from now on."""
        if client != connection.source and connection in self.active_at:
            self.remove(connection)
            connection.source = client
            self.admit(connection)

    def remove(self, connection: "Connection") -> None:
        if self.active_at.pop(connection, None) is not None:
            del self._of_client[connection.source][connection]
            if not self._of_client[connection.source]:
                del self._of_client[connection.source]

    def buffered(self, size: int) -> None:
        """Adds up what the connections hold only each time that it may have grown by much."""
        self._unweighed += size
        if self._unweighed < self.limits.tcp_held_bytes // 8:
            return
        self._unweighed = 0
        held = {connection: connection.held for connection in self.active_at}
        excess = sum(held.values()) - self.limits.tcp_held_bytes
        if excess > 0:
            totals = {
                client: sum(held[connection] for connection in theirs)
                for client, theirs in self._of_client.items()
            }
            ranked = sorted(held, key=lambda each: (totals[each.source], held[each]))
            while excess > 0:
                self.limits_reached["tcp_unread"] += 1
                excess -= held[ranked[-1]]
                ranked.pop().abort()

    def close_idle(self, now: float) -> None:
        """Closes those without a whole query of late: a byte at a time keeps no connection."""
        for connection, active_at in list(self.active_at.items()):
            if now - active_at < self.limits.tcp_idle_seconds:
                return
            self.limits_reached["tcp_idle"] += 1
            connection.abort()

    def close(self) -> None:
        for connection in list(self.active_at):
            connection.abort()

    def _least_needed(self) -> "Connection":
        """Picks the longest idle of the client with most, if possible one that awaits no reply."""
        heaviest = max(self._of_client.values(), key=len)
        among = heaviest if len(heaviest) > 1 else self.active_at
        return next((each for each in among if not each.is_waiting), next(iter(among)))


class Connection(asyncio.Protocol):
    """One client's stream. It is not read while it is ahead of our answers, or of its reading."""

    def __init__(self, responder: Responder, connections: Connections) -> None:
        self.source = b""
        """The client's packed address. Of a node cache, that of the pod for which it last asked."""
        self._responder = responder
        self._node_caches = responder.node_caches
        self._connections = connections
        self._max_pipelined = connections.limits.tcp_pipelined
        self._slice_seconds = connections.limits.turn_seconds / _SLICES_PER_TURN
        self._buffer = bytearray()
        self._unanswered = 0
        self._writable = True
        self._reading = True
        self._ended = False
        self._scheduled = False

    @property
    def address(self) -> str:
        return show(self._peer[:2])

    @property
    def is_waiting(self) -> bool:
        return self._scheduled or self._unanswered > 0

    @property
    def held(self) -> int:
        return len(self._buffer) + self._transport.get_write_buffer_size()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._peer = transport.get_extra_info("peername") or ("", 0)
        self.source = self._host = packed_host(self._peer)
        self._connections.admit(self)

    def connection_lost(self, _: Exception | None) -> None:
        self._connections.remove(self)
        self._buffer.clear()

    def abort(self) -> None:
        self.connection_lost(None)
        self._transport.abort()

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        if self._node_caches.keys and KEY_HEADER in self._buffer and self._has_query():
            packet = bytes(self._buffer[2 : 2 + int.from_bytes(self._buffer[:2])])
            self._connections.reassign(self, self._node_caches.sender_of(packet, self._host))
        self._serve_in_turn()
        if self._scheduled and self._reading and len(self._buffer) > _READ_AHEAD:
            self._reading = False
            self._transport.pause_reading()
        self._connections.buffered(len(data))

    def eof_received(self) -> bool:
        self._ended = True
        self._serve_in_turn()
        return True  # the client may still be waiting for replies

    def pause_writing(self) -> None:
        self._writable = False

    def resume_writing(self) -> None:
        self._writable = True
        self._serve_soon()

    def send(self, reply: bytes) -> None:
        self._unanswered -= 1
        if not self._transport.is_closing():
            self._transport.write(len(reply).to_bytes(2) + reply)
            self._connections.buffered(len(reply))
            if self._ended or not self._reading:
                self._serve_soon()

    def _serve_in_turn(self) -> None:
        if not self._scheduled:
            self._scheduled = True
            self._connections.scheduler.run(self.source, self._serve)

    def _serve_soon(self) -> None:
        if not self._scheduled:
            self._scheduled = True
            self._connections.scheduler.queue(self.source, self._serve)

    def _serve(self) -> None:
        self._scheduled = False
        if self._transport.is_closing():
            return
        self._answer_some()
        if self._transport.is_closing():
            return
        backlog = self._has_query()
        if backlog and self._unanswered >= self._max_pipelined:
            self._connections.limits_reached["tcp_pipeline"] += 1
        elif backlog and self._writable:
            self._serve_soon()
        if self._ended:
            if not backlog and not self._unanswered:
                self._transport.close()
        elif backlog == self._reading:
            self._reading = not backlog
            (self._transport.pause_reading if backlog else self._transport.resume_reading)()

    def _answer_some(self) -> None:
        responder, buffer, now = self._responder, self._buffer, time.monotonic()
        replies, taken, at_once = bytearray(), 0, 0
        while self._writable and self._unanswered < self._max_pipelined and self._has_query():
            end = 2 + (buffer[0] << 8 | buffer[1])
            packet = bytes(buffer[2:end])
            del buffer[:end]
            taken += 1
            if (reply := responder.at_once(packet, now, self._host)) is not None:
                replies += len(reply).to_bytes(2) + reply
                at_once += 1
            else:
                self._unanswered += 1
                if not responder.in_general(packet, self, now, self._host):
                    self._unanswered -= 1
            if len(replies) > _BYTES_PER_TURN or time.monotonic() > now + self._slice_seconds:
                break
        if replies and not self._transport.is_closing():
            self._transport.write(replies)
            responder.tally.durations.observe(time.monotonic() - now, at_once)
            self._connections.buffered(len(replies))
        if taken:
            self._connections.touch(self, now)

    def _has_query(self) -> bool:
        buffer = self._buffer
        return len(buffer) >= 2 and len(buffer) >= 2 + (buffer[0] << 8 | buffer[1])
