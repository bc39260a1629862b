"""What a change of one firewall does on a node, and whether it needs another's first. No I/O.

Rules are compared by direction, protocol and ports. Their addresses and interfaces are taken to
overlap, because a set's members change, and those of a missing set are unknown.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from api.firewall.cluster import ClusterFirewallSpec
from api.firewall.faults import port_range
from api.firewall.node import NodeFirewallSpec
from api.firewall.rule import FirewallRule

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
        """An edited rule is gained unless it was only narrowed, and lost unless only widened.

        If rules take other places in the order, all are lost and gained.
        """
        old, new = ({rule.name: rule for rule in _deciding(spec)} for spec in (before, after))
        same_order = [name for name in old if name in new] == [name for name in new if name in old]
        if not (same_order and before and after and before.priority == after.priority):
            return cls([*new.values()], [*old.values()])
        return cls(
            [rule for name, rule in new.items() if not _covers(old.get(name), rule)],
            [rule for name, rule in old.items() if not _covers(new.get(name), rule)],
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


def _covers(wide: FirewallRule | None, narrow: FirewallRule) -> bool:
    """Whether a rule decides all that another does, and alike: it has each entry of the other's."""
    if wide is None or wide is narrow:
        return wide is narrow
    return _kind(wide) == _kind(narrow) and all(
        not ours or (theirs and theirs <= ours)  # an empty list matches every packet
        for ours, theirs in zip(_lists(wide), _lists(narrow), strict=True)
    )


def _kind(rule: FirewallRule) -> tuple[object, ...]:
    return rule.action, rule.direction, rule.protocol, rule.protocol_number


def _lists(rule: FirewallRule) -> list[set[int | str]]:
    return [
        {*rule.sources, *rule.source_sets},
        {*rule.destinations, *rule.destination_sets},
        *map(set, (rule.ports, rule.interfaces, rule.icmp_types)),
    ]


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
