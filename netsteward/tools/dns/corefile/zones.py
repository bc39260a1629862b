"""Zones as a Corefile writes them: names in lower case, with "" for the root."""

import ipaddress
import re
from collections.abc import Container, Iterable, Iterator

from api.dnsconfig import is_within

REVERSE_TREES = "in-addr.arpa", "ip6.arpa"


def zones_of(words: Iterable[str]) -> list[str]:
    """The zones that these words name. A range stands for its reverse zones."""
    return list(dict.fromkeys(zone for word in words for zone in _zones(word)))


def covers(zone: str, name: str) -> bool:
    return not zone or is_within(name, zone)


def lineage(name: str) -> Iterator[str]:
    """The name and each zone above it, up to the root."""
    while name:
        yield name
        name = name.partition(".")[2]
    yield ""


def closest(name: str, zones: Container[str]) -> str | None:
    return next((zone for zone in lineage(name) if zone in zones), None)


def topmost(zones: Iterable[str]) -> list[str]:
    """The zones that lie within no other."""
    given = dict.fromkeys(zones)
    return [zone for zone in given if sum(each in given for each in lineage(zone)) == 1]


def overlap(ours: Iterable[str], theirs: list[str]) -> list[str]:
    """The zones that lie within both."""
    pairs = ((one, other) for one in ours for other in theirs)
    nested = (pair for pair in pairs if covers(*pair) or covers(*reversed(pair)))
    return list(dict.fromkeys(max(pair, key=len) for pair in nested))


def is_name(zone: str) -> bool:
    """Whether a query can fit the zone. CoreDNS takes wildcards and regexes there as plain text."""
    return re.fullmatch(r"[-\w.]*", zone, re.ASCII) is not None


def is_reverse(zone: str) -> bool:
    return any(is_within(zone, tree) for tree in REVERSE_TREES)


def range_of(zone: str) -> str:
    """The addresses of a reverse zone."""
    *labels, tree, _ = zone.split(".")
    bits, base, size = (8, 10, 32) if tree == "in-addr" else (4, 16, 128)
    digits = [int(label, base) for label in reversed(labels)]
    if len(digits) * bits > size or not all(0 <= digit < 2**bits for digit in digits):
        raise ValueError(f"{zone} is not the reverse zone of a range")
    first = sum(digit << size - bits * place for place, digit in enumerate(digits, 1))
    network = ipaddress.IPv4Network if size == 32 else ipaddress.IPv6Network
    return str(network((first, len(digits) * bits)))


def _zones(word: str) -> list[str]:
    if "/" not in word:
        return [word.lower().removesuffix(".")]
    from dataplane.dns.message.names import to_text  # most files need neither, nor their dnslib
    from dataplane.dns.message.reverse import reverse_zones

    return [to_text(zone)[:-1] for zone in reverse_zones([ipaddress.ip_network(word, False)])]
