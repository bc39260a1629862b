"""Tells the mesh from the cluster, by the interface that traffic takes.

Addresses would not do, since a peer can send to any address of the router.
"""

import socket
import struct
from collections.abc import Collection
from functools import lru_cache

from dataplane.netlink.interfaces import index_towards, interface_at

IP_PKTINFO = 8
_IP_PKTOPTIONS = 9
_IPV6_2292PKTOPTIONS = 6

_CMSG_HEADER = socket.CMSG_LEN(0)
_CMSG_BYTES = socket.CMSG_SPACE(20)
_IPV4_HANDSHAKE = socket.IPPROTO_IP, _IP_PKTOPTIONS, _CMSG_BYTES
_IPV6_BYTES = 16
_INT = struct.Struct("i")


class Mesh:
    """The VPN interfaces of this network namespace, but for those named as the cluster's."""

    def __init__(self, allowed: Collection[str]) -> None:
        self._allowed = allowed
        self.tunnel_at = lru_cache(maxsize=1024)(self._tunnel_at)
        """The name of the interface with this index, if it is the mesh's. Raises OSError."""

    def has(self, host: str) -> bool:
        """Whether the route to an address goes into the mesh, which may reuse the cluster's."""
        try:
            return bool(self.tunnel_at(index_towards(host.removeprefix("::ffff:"))))
        except OSError:
            return False

    def _tunnel_at(self, index: int) -> str:
        interface = interface_at(index)
        return interface.name if interface.is_vpn and interface.name not in self._allowed else ""


def interface_of_datagram(level: int, info: bytes) -> int:
    """The index in an `in6_pktinfo`, where it follows the address, or in an `in_pktinfo`."""
    index: int = _INT.unpack_from(info, _IPV6_BYTES if level == socket.IPPROTO_IPV6 else 0)[0]
    return index


def interface_of_stream(sock: socket.SocketType, peer: str) -> int:
    """The index of the interface by which a handshake came. The listener needs IP_PKTINFO."""
    if "." in peer:  # IPv4, also on a socket of both families
        index: int = _INT.unpack_from(sock.getsockopt(*_IPV4_HANDSHAKE), _CMSG_HEADER)[0]
        return index
    level = socket.IPPROTO_IPV6
    sock.setsockopt(level, socket.IPV6_RECVPKTINFO, 1)
    control = sock.getsockopt(level, _IPV6_2292PKTOPTIONS, _CMSG_BYTES)
    sock.setsockopt(level, socket.IPV6_RECVPKTINFO, 0)  # or the kernel copies each packet
    return interface_of_datagram(level, control[_CMSG_HEADER:])
