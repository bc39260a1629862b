"""What rules decide, roughly: by this the manager and the agent put changes in order. No I/O.

Rules are compared by direction, protocol and ports. Their addresses and interfaces are taken to
overlap, because a set's members change, and those of a missing set are unknown. So are their pods,
unless their firewalls ask for different values of one label.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

from msgspec.structs import replace

from api.firewall.faults import port_range
from api.firewall.pods import PodSelector
from api.firewall.rule import PROTOCOL_NUMBERS, FirewallRule

PODS = "Pods"
_ALL_PORTS = -1
_NUMBERS = PROTOCOL_NUMBERS | {"ICMP": 1, "TCP": 6, "UDP": 17, "ICMPv6": 58, "SCTP": 132}


class Traffic(NamedTuple):
    direction: str
    """That of a rule for the node, or PODS."""
    protocol: int | None = None
    """None is every protocol."""
    ports: int = _ALL_PORTS
    """A bit for each port."""
    labels: frozenset[tuple[str, str]] = frozenset()
    """What its pods and their namespaces must have."""


def for_pods(rules: Sequence[FirewallRule], pods: PodSelector | None) -> Sequence[FirewallRule]:
    """The rules, each with the selector of its firewall, as `allowed_and_denied` takes them."""
    return [replace(rule, pods=pods) for rule in rules] if pods else rules


def allowed_and_denied(rules: Iterable[FirewallRule]) -> tuple[list[Traffic], list[Traffic]]:
    allowed, denied = (defaultdict[Traffic, int](int) for _ in range(2))
    for rule in rules:
        kind = Traffic(rule.direction, _NUMBERS.get(rule.protocol, rule.protocol_number))
        if rule.pods:
            kind = kind._replace(direction=PODS, labels=_labels(rule.pods))
        (allowed if rule.action == "Allow" else denied)[kind] |= _port_bits(rule.ports)
    return _with_ports(allowed), _with_ports(denied)


def overlap(ours: Iterable[Traffic], theirs: Iterable[Traffic]) -> bool:
    return any(
        a.direction == b.direction
        and (a.protocol == b.protocol or None in (a.protocol, b.protocol))
        and a.ports & b.ports
        and len(dict(both := a.labels | b.labels)) == len(both)  # no key has two values
        for a, b in product(ours, theirs)
    )


def _labels(pods: PodSelector) -> frozenset[tuple[str, str]]:
    around = ((f"namespace {key}", it) for key, it in pods.namespace_selector.match_labels.items())
    return frozenset([*around, *pods.pod_selector.match_labels.items()])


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
