"""Asks the kernel which interface traffic takes, to tell the mesh from the cluster.

The mesh is behind a tunnel: an interface without a link layer, as WireGuard's is both in the kernel
and on a tun device. Addresses would not do, since a peer can send to any address of the router.
"""

import fcntl
import socket
import struct
from collections.abc import Collection
from functools import lru_cache

IP_PKTINFO = 8
_IP_PKTOPTIONS = 9
_IPV6_2292PKTOPTIONS = 6
_SIOCGIFHWADDR = 0x8927
_ARPHRD_NONE = 0xFFFE
_RTM_NEWROUTE, _RTM_GETROUTE = 24, 26
_NLM_F_REQUEST = 1
_RTA_DST, _RTA_OIF = 1, 4

_CMSG_HEADER = socket.CMSG_LEN(0)
_CMSG_BYTES = socket.CMSG_SPACE(20)
_IPV4_HANDSHAKE = socket.IPPROTO_IP, _IP_PKTOPTIONS, _CMSG_BYTES
_IPV6_BYTES = 16
_INT = struct.Struct("i")
_IFREQ = struct.Struct("16sH22x")  # the name, and the type of its link
_ROUTE = struct.Struct("IHH8xBB10x")  # nlmsghdr's length, type and flags; rtmsg's family and prefix
_ATTRIBUTE = struct.Struct("HH")  # its length and type


class Mesh:
    """The tunnels of this network namespace, but for those that are named as the cluster's."""

    def __init__(self, allowed: Collection[str]) -> None:
        self._allowed = allowed
        self.tunnel_at = lru_cache(maxsize=1024)(self._tunnel_at)
        """The name of the interface with this index, if it is the mesh's. Raises OSError."""

    def has(self, host: str) -> bool:
        """Whether the route to an address goes into the mesh, which may reuse the cluster's."""
        try:
            return bool(self.tunnel_at(_route_to(host.removeprefix("::ffff:"))))
        except OSError:
            return False

    def _tunnel_at(self, index: int) -> str:
        name = socket.if_indextoname(index)
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
            found = fcntl.ioctl(sock, _SIOCGIFHWADDR, _IFREQ.pack(name.encode(), 0))
        return name if _IFREQ.unpack(found)[1] == _ARPHRD_NONE and name not in self._allowed else ""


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


def _route_to(host: str) -> int:
    """The index of the interface that leads to an address, or 0."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    packed = socket.inet_pton(family, host)
    wanted = _ATTRIBUTE.pack(_ATTRIBUTE.size + len(packed), _RTA_DST) + packed
    size = _ROUTE.size + len(wanted)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as sock:
        sock.send(
            _ROUTE.pack(size, _RTM_GETROUTE, _NLM_F_REQUEST, family, 8 * len(packed)) + wanted
        )
        reply = sock.recv(4096)
    at = _ROUTE.size if _ROUTE.unpack_from(reply)[1] == _RTM_NEWROUTE else len(reply)
    while at < len(reply):
        length, kind = _ATTRIBUTE.unpack_from(reply, at)
        if kind == _RTA_OIF:
            return int(_INT.unpack_from(reply, at + _ATTRIBUTE.size)[0])
        at += length + -length % 4
    return 0
