"""What rules decide, roughly: by this the manager and the agent put changes in order. No I/O.

Rules are compared by direction, protocol and ports. Their addresses and interfaces are taken to
overlap, because a set's members change, and those of a missing set are unknown.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from api.firewall.faults import port_range
from api.firewall.rule import PROTOCOL_NUMBERS, FirewallRule

_ALL_PORTS = -1
_NUMBERS = PROTOCOL_NUMBERS | {"ICMP": 1, "TCP": 6, "UDP": 17, "ICMPv6": 58, "SCTP": 132}


class Traffic(NamedTuple):
    direction: str
    protocol: int | None = None
    """None is every protocol."""
    ports: int = _ALL_PORTS
    """A bit for each port."""


def allowed_and_denied(rules: Iterable[FirewallRule]) -> tuple[list[Traffic], list[Traffic]]:
    allowed, denied = (defaultdict[Traffic, int](int) for _ in range(2))
    for rule in rules:
        kind = Traffic(rule.direction, _NUMBERS.get(rule.protocol, rule.protocol_number))
        (allowed if rule.action == "Allow" else denied)[kind] |= _port_bits(rule.ports)
    return _with_ports(allowed), _with_ports(denied)


def overlap(ours: Iterable[Traffic], theirs: Iterable[Traffic]) -> bool:
    return any(
        a.direction == b.direction
        and (a.protocol == b.protocol or None in (a.protocol, b.protocol))
        and a.ports & b.ports
        for a, b in product(ours, theirs)
    )


def _with_ports(ports: dict[Traffic, int]) -> list[Traffic]:
    return [kind._replace(ports=bits) for kind, bits in ports.items()]


def _port_bits(ports: Iterable[int | str]) -> int:
    bits = 0
    try:
        for low, high in map(port_range, ports):
            bits |= (2 << high) - (1 << low)
    except ValueError:  # of a refused firewall: any port may have been meant
        return _ALL_PORTS
    return bits or _ALL_PORTS
