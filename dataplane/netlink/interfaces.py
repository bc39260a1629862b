"""Reads this network namespace's interfaces and routes, by rtnetlink(7). Failures are OSErrors."""

import socket
import struct
import sys
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

from dataplane.netlink.framing import Message, Socket, attribute, parse, string

_RTM_GETLINK, _RTM_GETADDR, _RTM_GETROUTE = 18, 22, 26
_IFLA_IFNAME, _IFLA_LINKINFO, _IFLA_LINK_NETNSID, _IFLA_INFO_KIND = 3, 18, 37, 1
_IFA_ADDRESS, _IFA_TARGET_NETNSID, _RT_SCOPE_LINK = 1, 10, 253
_RTA_DST, _RTA_OIF = 1, 4
_ARPHRD_NONE = 0xFFFE
_IFINFOMSG = struct.Struct("=2xHi8x")  # the type of the link, and the index
_IFADDRMSG = struct.Struct("=B2xBI")  # the family, the scope and the index
_RTMSG = struct.Struct("=BB10x")  # the family, and the length of the prefix
_TUNNELS = {"vxlan", "geneve", "ipip", "sit", "ip6tnl", "gre", "ip6gre", "wireguard", "tun", "xfrm"}


class Interface(NamedTuple):
    name: str
    kind: str
    """That of a virtual interface, such as `veth`."""
    is_vpn: bool
    """Whether it has no link layer, like WireGuard in the kernel or on a tun device."""
    far_namespace: bytes
    """The id of the network namespace that has its other end. Empty for this one."""


def by_index() -> dict[int, Interface]:
    with Socket(socket.NETLINK_ROUTE) as kernel:
        links = kernel.dump(Message(_RTM_GETLINK, 0, _IFINFOMSG.pack(0, 0)))
    return {_IFINFOMSG.unpack_from(link)[1]: _interface(link) for link in links}


def has_tunnel() -> bool:
    """Whether an interface wraps packets in packets of its own, as an overlay or a VPN does."""
    return any(each.kind in _TUNNELS for each in by_index().values())


def interface_at(index: int) -> Interface:
    with Socket(socket.NETLINK_ROUTE) as kernel:
        return _interface(kernel.get(Message(_RTM_GETLINK, 0, _IFINFOMSG.pack(0, index))))


def index_towards(host: str) -> int:
    """The index of the interface by which the route to an address leaves."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    packed = socket.inet_pton(family, host)
    request = _RTMSG.pack(family, 8 * len(packed)) + attribute(_RTA_DST, packed)
    with Socket(socket.NETLINK_ROUTE) as kernel:
        route = parse(kernel.get(Message(_RTM_GETROUTE, 0, request))[_RTMSG.size :])
    return int.from_bytes(route.get(_RTA_OIF, b""), sys.byteorder)


def addresses_of(name: str) -> set[IPv4Address | IPv6Address]:
    """An interface's addresses, without the link-local one that IPv6 gives each."""
    return _addresses(socket.if_nametoindex(name))


def addresses_behind(index: int) -> set[IPv4Address | IPv6Address] | None:
    """The same for all of the namespace that a veth leads to. None if it is no such interface."""
    link = interface_at(index)
    if link.kind != "veth" or not link.far_namespace:
        return None
    return _addresses(0, attribute(_IFA_TARGET_NETNSID, link.far_namespace))


def _addresses(wanted: int, where: bytes = b"") -> set[IPv4Address | IPv6Address]:
    found = set()
    with Socket(socket.NETLINK_ROUTE) as kernel:
        for reply in kernel.dump(Message(_RTM_GETADDR, 0, _IFADDRMSG.pack(0, 0, wanted) + where)):
            family, scope, index = _IFADDRMSG.unpack_from(reply)
            if wanted in (0, index) and (family, scope) != (socket.AF_INET6, _RT_SCOPE_LINK):
                found.add(ip_address(parse(reply[_IFADDRMSG.size :])[_IFA_ADDRESS]))
    return found


def _interface(link: bytes) -> Interface:
    link_type, _ = _IFINFOMSG.unpack_from(link)
    fields = parse(link[_IFINFOMSG.size :])
    kind = string(fields.nested(_IFLA_LINKINFO).get(_IFLA_INFO_KIND, b""))
    name, far_namespace = string(fields[_IFLA_IFNAME]), fields.get(_IFLA_LINK_NETNSID, b"")
    return Interface(name, kind, link_type == _ARPHRD_NONE, far_namespace)
