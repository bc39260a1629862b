"""The sockets that the server listens on."""

import socket
from typing import Any

from dataplane.address import Address
from dataplane.dns.message.names import pack_address

_UDP_BUFFER = 4 * 2**20  # the kernel lowers it to net.core.rmem_max and wmem_max
# Each connection inherits these. The kernel would queue megabytes for a client that does not read,
# and they count towards the container's memory.
_TCP_UNREAD = 32 * 2**10
_TCP_UNSENT = 16 * 2**10
# A Python that was built with old headers, as conda-forge's is, lacks Linux's name for it.
_TCP_NOTSENT_LOWAT = getattr(socket, "TCP_NOTSENT_LOWAT", 25)


def bound(address: Address, kind: socket.SocketKind) -> socket.socket:
    family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
    listener = socket.socket(family, kind)
    try:
        if family == socket.AF_INET6:
            listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        if kind == socket.SOCK_STREAM:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _TCP_UNREAD)
            listener.setsockopt(socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, _TCP_UNSENT)
        else:
            for option in (socket.SO_RCVBUF, socket.SO_SNDBUF):
                listener.setsockopt(socket.SOL_SOCKET, option, _UDP_BUFFER)
        listener.setblocking(False)
        listener.bind(address)
    except OSError:
        listener.close()
        raise
    return listener


def packed_host(peer: Any) -> bytes:
    """Packs the host of a socket address as Python gives it."""
    return pack_address(peer[0].partition("%")[0]) or b""
