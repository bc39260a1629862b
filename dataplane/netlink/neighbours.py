"""The link-layer addresses of this namespace's neighbours. Failures are OSErrors."""

import socket
import struct
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

from dataplane.netlink.framing import NLM_F_CREATE, Message, Socket, attribute, parse

_RTM_NEWNEIGH, _RTM_GETNEIGH = 28, 30
_NDA_DST, _NDA_LLADDR, _NTF_USE, _NUD_NOARP = 1, 2, 1, 0x40
_NDMSG = struct.Struct("=B3xiHBx")  # the family, the interface, the state and the flags


class Link(NamedTuple):
    """Where a neighbour's packets come from. Unlike its address, the next pod does not get it."""

    interface: int
    mac: bytes


def neighbours() -> dict[IPv4Address | IPv6Address, Link]:
    """Leaves out what the kernel makes up, for multicast or on a device without ARP."""
    with Socket(socket.NETLINK_ROUTE) as kernel:
        replies = kernel.dump(Message(_RTM_GETNEIGH, 0, _NDMSG.pack(socket.AF_UNSPEC, 0, 0, 0)))
    found = ((_NDMSG.unpack_from(it), parse(it[_NDMSG.size :])) for it in replies)
    return {
        ip_address(fields[_NDA_DST]): Link(interface, fields[_NDA_LLADDR])
        for (_, interface, state, _), fields in found
        if _NDA_LLADDR in fields and state != _NUD_NOARP
    }


def solicit(interface: int, address: IPv4Address | IPv6Address) -> None:
    """Makes the kernel ask for a neighbour's address. One behind a veth has answered on return."""
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    request = _NDMSG.pack(family, interface, 0, _NTF_USE) + attribute(_NDA_DST, address.packed)
    with Socket(socket.NETLINK_ROUTE) as kernel:
        kernel.send([Message(_RTM_NEWNEIGH, NLM_F_CREATE, request)])
