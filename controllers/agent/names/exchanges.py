"""Finds, among IP packets, the DNS replies to queries that a client really sent. No I/O."""

import socket
import struct
from collections.abc import Iterator
from typing import NamedTuple

from controllers.agent.names.recent import Recent
from dataplane.dns.message.names import MAX_NAME
from dataplane.dns.message.wire import HEADER, MAX_TCP_SIZE, PAIR

_IPV4 = struct.Struct("!B8xB2x4s4s")  # the header's length, the protocol and the addresses
_IPV6 = struct.Struct("!6xBx16s16s")
_UDP = struct.Struct("!HH4x")
_TCP = struct.Struct("!HHI4xBB")  # the ports, the sequence number, the header's length, the flags
_SYN = 0x02
_SEQUENCES = 1 << 32
_MOST_BUFFERED = 2 * MAX_TCP_SIZE
"""Bytes of unfinished replies, over all of a client's connections."""
_MOST_STREAMS, _MOST_AHEAD = 256, 64


class Segment(NamedTuple):
    """A UDP datagram, or a segment of TCP."""

    source: bytes
    destination: bytes
    source_port: int
    port: int
    data: bytes
    sequence: int | None = None
    """Only TCP has one."""
    flags: int = 0


def segment_of(packet: bytes) -> Segment | None:
    """Reads an IP packet. IPv6 with an extension header is not understood."""
    try:
        if packet[0] >> 4 == 4:
            length, protocol, source, destination = _IPV4.unpack_from(packet)
            at = 4 * (length & 0xF)
        else:
            (protocol, source, destination), at = _IPV6.unpack_from(packet), _IPV6.size
        if protocol == socket.IPPROTO_UDP:
            source_port, port = _UDP.unpack_from(packet, at)
            return Segment(source, destination, source_port, port, packet[at + _UDP.size :])
        source_port, port, sequence, length, flags = _TCP.unpack_from(packet, at)
    except (IndexError, struct.error):
        return None
    data = packet[at + 4 * (length >> 4) :]
    found = Segment(source, destination, source_port, port, data, sequence, flags)
    return found if protocol == socket.IPPROTO_TCP else None


class Exchanges:
    """One client's open queries and connections.

    Each has the port of a bridge by which it came. A reply from that port is the client's own.
    """

    def __init__(self, limit: int) -> None:
        self._open = Recent[tuple[bytes, int, bytes | None], int](limit)
        self._streams = Recent[tuple[bytes, int], _Stream](_MOST_STREAMS)

    def sent(self, query: Segment, bridge_port: int) -> None:
        self._open.put((query.source, query.source_port, _question(query)), bridge_port)

    def replies_in(self, segment: Segment, bridge_port: int) -> list[bytes]:
        """The whole DNS messages that the client can read once it has this segment."""
        end = segment.destination, segment.port
        asked = *end, _question(segment)
        if bridge_port and self._open.get(asked) == bridge_port:
            return []
        if segment.sequence is None:
            return [] if self._open.pop(asked, None) is None else [segment.data]
        # Only from the handshake on is it certain where a message starts.
        if segment.flags & _SYN and asked in self._open:
            self._streams.put(end, _Stream(segment.sequence + 1))
        elif segment.data and (stream := self._streams.get(end)):
            messages = list(stream.receive(segment.sequence, segment.data))
            self._streams.move_to_end(end)
            if stream.size and sum(it.size for it in self._streams.values()) > _MOST_BUFFERED:
                del self._streams[end]
            return messages
        return []


def _question(segment: Segment) -> bytes | None:
    """What a datagram's reply repeats of it: the id, the name and the type."""
    if segment.sequence is not None:
        return None
    data = segment.data
    end = data.find(0, HEADER.size) + 1 + PAIR.size
    return data[:2] + data[HEADER.size : min(end, HEADER.size + MAX_NAME + PAIR.size)].lower()


class _Stream:
    """The resolver's half of a TCP connection."""

    def __init__(self, start: int) -> None:
        self.size = 0
        self._next = start
        self._buffer = b""
        self._ahead: list[tuple[int, bytes]] = []  # segments that came before their turn

    def receive(self, sequence: int, data: bytes) -> Iterator[bytes]:
        waiting, self._ahead = [*self._ahead, (sequence, data)], []
        for start, part in sorted(waiting, key=lambda each: self._distance(each[0])):
            if (distance := self._distance(start)) <= 0:
                self._buffer += (new := part[-distance:])
                self._next += len(new)
            elif len(self._ahead) < _MOST_AHEAD:
                self._ahead.append((start, part))
        while len(self._buffer) >= (end := 2 + int.from_bytes(self._buffer[:2])):
            yield self._buffer[2:end]
            self._buffer = self._buffer[end:]
        self.size = len(self._buffer) + sum(len(part) for _, part in self._ahead)

    def _distance(self, sequence: int) -> int:
        """How far a sequence number is past the next one. They wrap around."""
        return (sequence - self._next + _SEQUENCES // 2) % _SEQUENCES - _SEQUENCES // 2
