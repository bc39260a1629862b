"""What a change of one firewall does on a node, and whether it needs another's first. No I/O.

Rules are compared by direction, protocol and ports. Their addresses and interfaces are taken to
overlap, because a set's members change, and those of a missing set are unknown.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from api.firewall import ClusterFirewallSpec, FirewallRule, NodeFirewallSpec, port_range

_ALL_PORTS = -1
_NUMBERS = {"ICMP": 1, "TCP": 6, "UDP": 17, "ICMPv6": 58, "SCTP": 132}

_Traffic = dict[tuple[str, int | None], int]
"""A bit for each port, by direction and IP protocol. None is every protocol."""


@dataclass(frozen=True)
class Change:
    gained: Sequence[FirewallRule]
    lost: Sequence[FirewallRule]

    @classmethod
    def between(cls, before: NodeFirewallSpec | None, after: NodeFirewallSpec | None) -> "Change":
        """A rule that is edited, or that takes another place in the order, is lost and gained."""
        old, new = _deciding(before), _deciding(after)
        both = {*map(id, old)} & {*map(id, new)}  # equal rules are shared
        same_order = [it for it in old if id(it) in both] == [it for it in new if id(it) in both]
        if not (same_order and before and after and before.priority == after.priority):
            return cls(new, old)
        return cls(
            [it for it in new if id(it) not in both], [it for it in old if id(it) not in both]
        )

    def __bool__(self) -> bool:
        return bool(self.gained or self.lost)

    def needs(self, other: "Change", *, is_earlier: bool) -> bool:
        """Whether this change, made without the other, gives a verdict that nobody asked for."""
        if is_earlier:  # it closes what the other is about to allow, or the reverse
            allows, denies = other._gained
            return _overlap(self._closed, [allows]) or _overlap(self._opened, [denies])
        allows, denies = self._lost  # it gives up a verdict that the other is about to take over
        return _overlap([allows], other._opened) or _overlap([denies], other._closed)

    @cached_property
    def _gained(self) -> tuple[_Traffic, _Traffic]:
        return _allowed_and_denied(self.gained)

    @cached_property
    def _lost(self) -> tuple[_Traffic, _Traffic]:
        return _allowed_and_denied(self.lost)

    @property
    def _opened(self) -> list[_Traffic]:
        return [self._gained[0], self._lost[1]]

    @property
    def _closed(self) -> list[_Traffic]:
        return [self._gained[1], self._lost[0]]


def reach_of(spec: ClusterFirewallSpec) -> Change:
    """The most that a node can gain or lose of these rules."""
    rules = [rule.for_nodes for rule in spec.cluster_rules if spec.mode == "Enforce"]
    return Change(rules, rules)


def _deciding(spec: NodeFirewallSpec | None) -> Sequence[FirewallRule]:
    return spec.rules if spec and spec.mode == "Enforce" else ()


def _allowed_and_denied(rules: Iterable[FirewallRule]) -> tuple[_Traffic, _Traffic]:
    allowed: _Traffic = {}
    denied: _Traffic = {}
    for rule in rules:
        traffic = allowed if rule.action == "Allow" else denied
        key = rule.direction, _NUMBERS.get(rule.protocol, rule.protocol_number)
        traffic[key] = traffic.get(key, 0) | _port_bits(rule.ports)
    return allowed, denied


def _port_bits(ports: Iterable[int | str]) -> int:
    bits = 0
    try:
        for low, high in map(port_range, ports):
            bits |= (2 << high) - (1 << low)
    except ValueError:  # of a refused firewall: any port may have been meant
        return _ALL_PORTS
    return bits or _ALL_PORTS


def _overlap(ours: Sequence[_Traffic], theirs: Sequence[_Traffic]) -> bool:
    return any(
        ports & other_ports
        for traffic in ours
        for other in theirs
        for (direction, protocol), ports in traffic.items()
        for (other_direction, other_protocol), other_ports in other.items()
        if direction == other_direction
        and (protocol == other_protocol or None in (protocol, other_protocol))
    )
