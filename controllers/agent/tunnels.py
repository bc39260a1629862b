"""Whether the node has a tunnel, whose outer packets no failsafe and no mark lets through."""

import socket

from dataplane.netlink.framing import Message, Socket, parse, string

_RTM_GETLINK, _IFLA_LINKINFO, _IFLA_INFO_KIND = 18, 18, 1
_IFINFOMSG_BYTES = 16
_KINDS = {"vxlan", "geneve", "ipip", "sit", "ip6tnl", "gre", "ip6gre", "wireguard", "tun", "xfrm"}


def has_tunnel() -> bool:
    with Socket(socket.NETLINK_ROUTE) as kernel:
        links = kernel.dump(Message(_RTM_GETLINK, 0, bytes(_IFINFOMSG_BYTES)))
    details = (parse(link[_IFINFOMSG_BYTES:]).nested(_IFLA_LINKINFO) for link in links)
    return any(string(each.get(_IFLA_INFO_KIND, b"")) in _KINDS for each in details)
