"""The names under which addresses are looked up (RFC 1035 3.5, RFC 3596 2.5)."""

from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network

from dataplane.dns.message.names import ROOT, Name, child, from_text, labels_below, lineage

IN_ADDR_ARPA = from_text("in-addr.arpa")
IP6_ARPA = from_text("ip6.arpa")

_OCTETS = [child(str(value), ROOT)[:-1] for value in range(256)]
_NIBBLE_PAIRS = [from_text(f"{value & 15:x}.{value >> 4:x}")[:-1] for value in range(256)]
_DIGITS = {
    IN_ADDR_ARPA: (4, frozenset(map(str, range(256)))),
    IP6_ARPA: (32, frozenset("0123456789abcdef")),
}


def reverse_name(packed: bytes) -> Name:
    labels, tree = (_OCTETS, IN_ADDR_ARPA) if len(packed) == 4 else (_NIBBLE_PAIRS, IP6_ARPA)
    return b"".join([labels[value] for value in packed[::-1]]) + tree


def reverse_zones(networks: Iterable[IPv4Network | IPv6Network]) -> list[Name]:
    """Returns zones that cover these ranges and no more: a /12 becomes sixteen /16."""
    zones: dict[Name, None] = {}
    for network in networks:
        step = 8 if network.version == 4 else 4
        bits = -(-network.prefixlen // step) * step
        for part in network.subnets(new_prefix=bits):
            ancestors = list(lineage(reverse_name(part.network_address.packed)))
            zones[ancestors[(network.max_prefixlen - bits) // step]] = None
    return [zone for zone in zones if sum(each in zones for each in lineage(zone)) == 1]


def missing_digits(name: Name) -> int | None:
    """Counts the labels that the name lacks to be a whole address. None if it cannot become one."""
    for tree, (whole, digits) in _DIGITS.items():
        if name.endswith(tree) and tree in lineage(name):
            labels = labels_below(name, tree)
            if len(labels) <= whole and digits.issuperset(labels):
                return whole - len(labels)
    return None
