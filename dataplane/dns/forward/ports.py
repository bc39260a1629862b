"""UDP sockets for queries to upstreams, each use from a new random port."""

import asyncio
import contextlib
import ctypes
import os
import socket
import struct
import sys
from collections.abc import Callable

from dataplane.address import Address
from dataplane.dns.message.wire import opt_record

_MAX_SPARE = 256
_UDP_SIZE = 1232  # fits any path without fragments
_IDS = struct.Struct("2s" * 512)
_NO_ADDRESS = bytes(16)  # a sockaddr of the family AF_UNSPEC, which the socket module cannot write
_connect = ctypes.PyDLL(None).connect


class Port:
    """A connected socket, so the kernel drops packets from any other sender."""

    def __init__(self, loop: asyncio.AbstractEventLoop, family: socket.AddressFamily) -> None:
        self.socket = socket.SocketType(family, socket.SOCK_DGRAM)
        self.family = family
        self.reader: Callable[[], None] | None = None
        self._loop = loop
        loop.add_reader(self.socket.fileno(), self._readable)

    def close(self) -> None:
        self.reader = None
        self._loop.remove_reader(self.socket.fileno())
        self.socket.close()

    def _readable(self) -> None:
        if self.reader is not None:
            self.reader()
        else:
            with contextlib.suppress(OSError):
                self.socket.recv(1, socket.MSG_DONTWAIT)


class UdpPool:
    """Reuses sockets: Linux draws a new port when a disconnected one connects again.

    That costs a quarter of making a socket and registering it with the event loop.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, udp_size: int = _UDP_SIZE) -> None:
        self.loop = loop
        self.opt = [opt_record(min(udp_size, _UDP_SIZE), dnssec_ok) for dnssec_ok in (False, True)]
        """What a query offers to receive, by its DO flag."""
        self._ids: list[bytes] = []
        self._room = _MAX_SPARE if sys.platform == "linux" else 0
        self._spare: dict[int, list[Port]] = {socket.AF_INET: [], socket.AF_INET6: []}

    def connect(self, server: Address, reader: Callable[[], None]) -> Port:
        family = socket.AF_INET6 if ":" in server[0] else socket.AF_INET
        spare = self._spare[family]
        port = spare.pop() if spare else Port(self.loop, family)
        try:
            port.socket.connect(_with_scope(server) if "%" in server[0] else server)
        except OSError:
            port.close()
            raise
        port.reader = reader
        return port

    def random_id(self) -> bytes:
        if not self._ids:
            self._ids += _IDS.unpack(os.urandom(_IDS.size))
        return self._ids.pop()

    def give_back(self, port: Port) -> None:
        """Keeps a port that got its reply. An error may still be on its way to any other."""
        spare = self._spare[port.family]
        if len(spare) < self._room and _connect(port.socket.fileno(), _NO_ADDRESS, 16) == 0:
            port.reader = None
            spare.append(port)
        else:
            port.close()

    def close(self) -> None:
        self._room = 0
        for spare in self._spare.values():
            while spare:
                spare.pop().close()


def _with_scope(server: Address) -> tuple[str, int, int, int]:
    host, _, zone = server[0].partition("%")
    return host, server[1], 0, int(zone) if zone.isdecimal() else socket.if_nametoindex(zone)
