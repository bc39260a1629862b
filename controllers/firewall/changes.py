"""What a change of one firewall does on a node, and whether it needs another's first. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from api.firewall.cluster import ClusterFirewallSpec
from api.firewall.node import NodeFirewallSpec
from api.firewall.rule import FirewallRule
from api.firewall.traffic import Traffic, allowed_and_denied, for_pods, overlap


@dataclass(frozen=True)
class Change:
    gained: Sequence[FirewallRule]
    lost: Sequence[FirewallRule]

    @classmethod
    def between(cls, before: NodeFirewallSpec | None, after: NodeFirewallSpec | None) -> "Change":
        """An edited rule is gained unless it was only narrowed, and lost unless only widened.

        If rules take other places in the order, or are for other pods, all are lost and gained.
        """
        old, new = ({rule.name: rule for rule in _deciding(spec)} for spec in (before, after))
        same_order = [name for name in old if name in new] == [name for name in new if name in old]
        gained, lost = [*new.values()], [*old.values()]
        if same_order and before and after and before.settings == after.settings:
            gained = [rule for rule in gained if not _covers(old.get(rule.name), rule)]
            lost = [rule for rule in lost if not _covers(new.get(rule.name), rule)]
        return cls(
            for_pods(gained, after.pods if after else None),
            for_pods(lost, before.pods if before else None),
        )

    def __bool__(self) -> bool:
        return bool(self.gained or self.lost)

    def needs(self, other: "Change", *, is_earlier: bool) -> bool:
        """Whether this change, made without the other, gives a verdict that nobody asked for."""
        if is_earlier:  # it closes what the other is about to allow, or the reverse
            allows, denies = other._gained
            return overlap(self._closed, allows) or overlap(self._opened, denies)
        allows, denies = self._lost  # it gives up a verdict that the other is about to take over
        return overlap(allows, other._opened) or overlap(denies, other._closed)

    @cached_property
    def _gained(self) -> tuple[list[Traffic], list[Traffic]]:
        return allowed_and_denied(self.gained)

    @cached_property
    def _lost(self) -> tuple[list[Traffic], list[Traffic]]:
        return allowed_and_denied(self.lost)

    @property
    def _opened(self) -> list[Traffic]:
        return self._gained[0] + self._lost[1]

    @property
    def _closed(self) -> list[Traffic]:
        return self._gained[1] + self._lost[0]


def reach_of(spec: ClusterFirewallSpec) -> Change:
    """The most that a node can gain or lose of these rules."""
    rules = [rule.for_nodes for rule in spec.cluster_rules if spec.mode == "Enforce"]
    return Change(for_pods(rules, spec.pods), for_pods(rules, spec.pods))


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
    return rule.action, rule.direction, rule.protocol, rule.protocol_number, rule.pods


def _lists(rule: FirewallRule) -> list[set[int | str]]:
    return [
        {*rule.sources, *rule.source_sets},
        {
            *rule.destinations,
            *rule.destination_sets,
            *(f"name {it}" for it in rule.destination_names),
        },
        *map(set, (rule.ports, rule.interfaces, rule.icmp_types)),
    ]
