"""Where NodeLocal DNS listens on this node, if it runs here."""

import contextlib
import socket
import struct
from ipaddress import ip_address

from dataplane.netlink import framing
from dataplane.nft.model.rules import IpAddress
from dataplane.nft.netlink import uapi

SECOND_INTERFACE = "nodelocaldns2"
"""That of the cache for a second address family."""
INTERFACES = "nodelocaldns", SECOND_INTERFACE
"""The dummy interfaces on which the caches put their addresses."""

_HEADER = struct.Struct("=BBBBI")  # ifaddrmsg of rtnetlink(7)


def addresses() -> tuple[IpAddress, ...]:
    found = set()
    for name in INTERFACES:
        with contextlib.suppress(OSError), framing.Socket(uapi.NETLINK_ROUTE) as kernel:
            request = _HEADER.pack(0, 0, 0, 0, socket.if_nametoindex(name))
            for reply in kernel.dump(framing.Message(uapi.RTM_GETADDR, 0, request)):
                family, _, _, scope, _ = _HEADER.unpack_from(reply)
                if (family, scope) != (socket.AF_INET6, uapi.RT_SCOPE_LINK):
                    found.add(ip_address(framing.parse(reply[_HEADER.size :])[uapi.IFA_ADDRESS]))
    return tuple(sorted(found, key=str))
