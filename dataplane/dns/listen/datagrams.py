"""Datagrams in and out of a socket, many to a system call."""

import ctypes
import mmap
import socket
import struct
import sys
from collections.abc import Callable, Sequence
from typing import Any

from dataplane.address import show
from dataplane.dns.message.names import show_address
from dataplane.dns.message.wire import MAX_UDP_SIZE

HAS_BATCHES = sys.platform == "linux" and sys.maxsize > 2**32 and sys.byteorder == "little"
BATCH = 64

_IP_PKTINFO = 8
_SO_MEMINFO = 55
_MEMINFO = struct.Struct("2I")  # the bytes that wait to be read, and the most that may
_NAME_BYTES = 32  # a sockaddr_in6
_PEER_BYTES = _NAME_BYTES + 40  # then a cmsghdr and an in6_pktinfo
# The words of an mmsghdr, and of an iovec, on 64-bit Linux.
_NAME, _NAME_LENGTH, _VECTOR, _VECTORS, _CONTROL, _CONTROL_LENGTH, _, _LENGTH = range(8)
_HEADER_WORDS, _VECTOR_WORDS = 8, 2
_SLOTS = range(0, BATCH * MAX_UDP_SIZE, MAX_UDP_SIZE)


class _Messages:
    """An array of mmsghdr, each with a buffer of its own, and a peer's address and control data."""

    def __init__(self, peers: mmap.mmap, control_length: int) -> None:
        self.data = mmap.mmap(-1, BATCH * MAX_UDP_SIZE)
        self.peers = peers
        self.vectors = memoryview(bytearray(BATCH * _VECTOR_WORDS * 8)).cast("Q")
        self.headers = memoryview(bytearray(BATCH * _HEADER_WORDS * 8)).cast("Q")
        self.sizes = self.vectors[1::_VECTOR_WORDS]
        self.pointers = []
        """To each header, in the form that ctypes passes on with the least work."""
        for position in range(BATCH):
            vector = self.vectors[position * _VECTOR_WORDS :]
            vector[0], vector[1] = _address_of(self.data) + position * MAX_UDP_SIZE, MAX_UDP_SIZE
            header = self.headers[position * _HEADER_WORDS :]
            header[_NAME] = _address_of(peers) + position * _PEER_BYTES
            header[_NAME_LENGTH] = _NAME_BYTES
            header[_VECTOR], header[_VECTORS] = _address_of(vector), 1
            header[_CONTROL], header[_CONTROL_LENGTH] = header[_NAME] + _NAME_BYTES, control_length
            self.pointers.append(ctypes.byref(ctypes.c_char.from_buffer(header)))


class Datagrams:
    """recvmmsg and sendmmsg. A reply reuses its query's address and control data as they are.

    On a wildcard socket that data says which address was asked, and so the reply's source.
    """

    def __init__(self, listener: socket.socket) -> None:
        self._descriptor = listener.fileno()
        self._socket = listener
        self._ipv6 = listener.family == socket.AF_INET6
        first, end = (8, 24) if self._ipv6 else (4, 8)
        peers = range(0, BATCH * _PEER_BYTES, _PEER_BYTES)
        self._hosts = [slice(peer + first, peer + end) for peer in peers]
        control_length = 0
        if listener.getsockname()[0] in ("0.0.0.0", "::"):
            if self._ipv6:
                listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1)
            else:
                listener.setsockopt(socket.IPPROTO_IP, _IP_PKTINFO, 1)
            control_length = socket.CMSG_SPACE(20 if self._ipv6 else 12)
        self._peers = mmap.mmap(-1, BATCH * _PEER_BYTES)
        self._queries = _Messages(self._peers, control_length)
        self._replies = _Messages(self._peers, control_length)
        self._late = _Messages(mmap.mmap(-1, BATCH * _PEER_BYTES), control_length)
        self._lengths = self._queries.headers.cast("B").cast("I")[_LENGTH * 2 :: _HEADER_WORDS * 2]
        interface = (_NAME_BYTES + socket.CMSG_LEN(16 if self._ipv6 else 0)) // 4
        self._interfaces = memoryview(self._peers).cast("I")[interface :: _PEER_BYTES // 4]
        self._any_interface = memoryview(bytes(4 * BATCH)).cast("I")
        self._count = 0
        self._first_host = self._hosts[0]
        self._first_query, self._first_reply = self._queries.pointers[0], self._replies.pointers[0]
        # PyDLL keeps the interpreter's lock: neither call blocks, and another thread would hold on.
        libc = ctypes.PyDLL(None)
        self._recvmmsg, self._sendmmsg = libc.recvmmsg, libc.sendmmsg
        self._sendmsg: Callable[..., int] = libc.sendmsg

    def receive(self) -> int:
        """Reads the next batch, and returns the number of its packets."""
        count = self._recvmmsg(self._descriptor, self._first_query, BATCH, 0, None)
        self._count = count = count if count > 0 else 0
        return count

    def first(self) -> tuple[bytes, bytes]:
        """Does `packets` and `sources` for a batch of one."""
        self._interfaces[0] = 0
        return self._queries.data[: self._lengths[0]], self._peers[self._first_host]

    def reply_to_first(self, reply: bytes) -> bool:
        """Does `reply` for a batch of one. Returns whether it was sent."""
        messages = self._replies
        messages.sizes[0] = size = len(reply)
        messages.data[:size] = reply
        return self._sendmsg(self._descriptor, self._first_reply, 0) >= 0

    def packets(self) -> list[bytes]:
        count = self._count
        self._interfaces[:count] = self._any_interface[:count]  # routing picks the way back
        data, lengths = self._queries.data, self._lengths[:count]
        return [data[slot : slot + size] for slot, size in zip(_SLOTS, lengths, strict=False)]

    def reply(self, replies: Sequence[bytes | None]) -> int:
        """Sends one reply, or none, for each packet of the batch. Returns how many were lost."""
        messages = self._replies
        data, sizes = messages.data, messages.sizes
        position = first = slot = lost = 0
        for reply in replies:
            if reply is None:
                lost += self._send_run(messages, first, position)
                first = position + 1
            else:
                sizes[position] = size = len(reply)
                data[slot : slot + size] = reply
            position += 1
            slot += MAX_UDP_SIZE
        return lost + self._send_run(messages, first, position)

    def sources(self) -> list[bytes]:
        """Lists the packed address of each packet's sender."""
        return list(map(self._peers.__getitem__, self._hosts[: self._count]))

    def is_backed_up(self, limit: int) -> bool:
        """Whether so much waits in the kernel that it is late, or about to be dropped."""
        try:
            usage = self._socket.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, _MEMINFO.size)
        except OSError:  # gVisor does not tell
            return False
        waiting, room = _MEMINFO.unpack(usage)
        return bool(waiting > min(room // 4, limit))

    def peer(self, position: int) -> bytes:
        """Returns what `send` needs to answer this packet after its batch is gone."""
        return self._peers[position * _PEER_BYTES : (position + 1) * _PEER_BYTES]

    def send(self, replies: Sequence[tuple[bytes, bytes]]) -> int:
        """Sends up to a batch of replies to their peers. Returns how many were lost."""
        late = self._late
        for position, (peer, reply) in enumerate(replies):
            slot = position * MAX_UDP_SIZE
            late.peers[position * _PEER_BYTES : (position + 1) * _PEER_BYTES] = peer
            late.data[slot : slot + len(reply)] = reply
            late.sizes[position] = len(reply)
        return self._send_run(late, 0, len(replies))

    def show(self, peer: bytes) -> str:
        host = show_address(peer[self._first_host])
        return show((host, int.from_bytes(peer[2:4])))

    def _send_run(self, messages: _Messages, first: int, end: int) -> int:
        lost, descriptor = 0, self._socket.fileno()  # a late reply may find it closed
        while first < end:
            sent = self._sendmmsg(descriptor, messages.pointers[first], end - first, 0)
            if sent <= 0:  # one client that cannot be reached must not cost the others
                sent, lost = 1, lost + 1
            first += sent
        return lost


def _address_of(buffer: Any) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))
