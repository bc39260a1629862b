"""Where NodeLocal DNS listens on this node, if it runs here."""

import contextlib

from dataplane.netlink.interfaces import addresses_of
from dataplane.nft.model.rules import IpAddress

SECOND_INTERFACE = "nodelocaldns2"
"""That of the cache for a second address family."""
INTERFACES = "nodelocaldns", SECOND_INTERFACE
"""The dummy interfaces on which the caches put their addresses."""


def addresses() -> tuple[IpAddress, ...]:
    found = set[IpAddress]()
    for name in INTERFACES:
        with contextlib.suppress(OSError):
            found |= addresses_of(name)
    return tuple(sorted(found, key=str))
