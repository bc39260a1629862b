"""Makes the kernel forget tracked connections. Failures are OSErrors."""

import contextlib
import socket
import sys
from ipaddress import IPv4Address, IPv6Address

from dataplane.netlink.framing import Message, Socket, attribute, nested, parse

_NETLINK_NETFILTER = 12
_CT_GET, _CT_DELETE = 0x101, 0x102
_CTA_TUPLE_ORIG, _CTA_STATUS, _CTA_ZONE, _CTA_FILTER = 1, 3, 18, 25
_CTA_TUPLE_IP, _CTA_IP_SRC = 1, {4: 1, 6: 3}
_CTA_FILTER_ORIG_FLAGS, _BY_SOURCE = 1, (1).to_bytes(4, sys.byteorder)
_IPS_DST_NAT = 0x20


def forget_connections_from(address: IPv4Address | IPv6Address) -> None:
    """Forgets those that this address opened, but for any that DNAT has redirected."""
    header = bytes([socket.AF_INET if address.version == 4 else socket.AF_INET6, 0, 0, 0])
    source, only = _CTA_IP_SRC[address.version], b""
    if address.version == 4:  # for IPv6, kernels have had this filter the wrong way round
        only = nested(_CTA_TUPLE_ORIG, nested(_CTA_TUPLE_IP, attribute(source, address.packed)))
        only += nested(_CTA_FILTER, attribute(_CTA_FILTER_ORIG_FLAGS, _BY_SOURCE))
    with Socket(_NETLINK_NETFILTER) as kernel:
        replies = kernel.dump(Message(_CT_GET, 0, header + only))
        for entry in (parse(it[len(header) :]) for it in replies if address.packed in it):
            opened_by = entry.nested(_CTA_TUPLE_ORIG).nested(_CTA_TUPLE_IP)[source]
            if opened_by == address.packed and not entry.number(_CTA_STATUS) & _IPS_DST_NAT:
                zone = attribute(_CTA_ZONE, entry[_CTA_ZONE]) if _CTA_ZONE in entry else b""
                which = nested(_CTA_TUPLE_ORIG, entry[_CTA_TUPLE_ORIG]) + zone
                with contextlib.suppress(OSError):  # it has ended meanwhile
                    kernel.send([Message(_CT_DELETE, 0, header + which)])
