"""How much of the firewalls one node may hold. The manager, the agent and `check` all ask here."""

from collections.abc import Iterable, Sequence
from typing import Self

from api.budget import Amounts, Budget, Limit
from api.firewall.pods import PodSelector
from api.firewall.rule import FirewallRule, sets_needed

# As the agent compiles lists: the first few get sets in the kernel, and after them only long ones.
_MANY_SETS, _SHORT_LIST = 16, 24
_FAMILIES, _SETS_OF_FLOWS = 2, 6


class NodeUsage(Amounts):
    """What some firewalls take on a node. It follows from their rules, without compiling them."""

    firewalls: int = 0
    rules: int = 0
    entries: int = 0
    kernel_sets: int = 0
    """At most this many."""
    address_sets: frozenset[str] = frozenset()

    @classmethod
    def of(cls, rules: Sequence[FirewallRule], pods: PodSelector | None = None) -> Self:
        """The usage of one firewall."""
        lists = (
            it for rule in rules for it in (*_ranges(rule), rule.interfaces, rule.destination_names)
        )
        return cls(
            1,
            sum(map(_pairs, rules)),
            sum(map(len, lists)),
            _sets_of_lists(rules) + _sets_of_flows(rules) + _sets_of_names_and_pods(rules, pods),
            sets_needed(rules, pods),
        )


NODE_BUDGET = Budget(
    # With twice these three, an agent that restarts beside its old table would near its 512 MiB.
    firewalls=Limit(500, "firewalls"),
    rules=Limit(5_000, "rules"),
    entries=Limit(100_000, "addresses, ports and interfaces"),
    kernel_sets=Limit(5_000, "kernel sets"),  # the time to load them grows with their square
    address_sets=Limit(64, "AddressSets"),  # each costs the API server a watch, from each node
)


def excess(usages: Iterable[NodeUsage], budget: Budget = NODE_BUDGET) -> str | None:
    """Which limit these would pass together, as the end of a sentence about a node."""
    found = budget.excess(NodeUsage.total(usages))
    return f"would hold {found}" if found else None


def _pairs(rule: FirewallRule) -> int:
    """The kernel needs a rule for each pair of a list of sources and a list of destinations."""
    sources = len(rule.source_sets) + bool(rule.sources)
    listed = bool(rule.destinations) + bool(rule.destination_names)
    return max(1, sources) * max(1, len(rule.destination_sets) + listed)


def _ranges(rule: FirewallRule) -> tuple[Sequence[int | str], ...]:
    return rule.ports, rule.icmp_types, rule.sources, rule.destinations


def _sets_of_lists(rules: Sequence[FirewallRule]) -> int:
    """Equal lists share a set. A list of addresses may need one for each family."""
    first, always = 0, dict[object, int]()
    for rule in rules:
        if len(rule.interfaces) > 1:
            always[rule.interfaces] = 1
        long = 1 + max(1, _SHORT_LIST // _pairs(rule))
        for each, most in zip(_ranges(rule), (1, 1, _FAMILIES, _FAMILIES), strict=True):
            first += min(most, len(each) // 2)
            if len(each) >= long:
                always[each, most, long] = min(most, len(each) // long)
    return min(first, _MANY_SETS) + sum(always.values())


def _sets_of_flows(rules: Sequence[FirewallRule]) -> int:
    stopped = {(rule.protocol, rule.protocol_number) for rule in rules if rule.action != "Allow"}
    needed = _SETS_OF_FLOWS if ("Any", None) in stopped else _FAMILIES * len(stopped)
    return min(needed, _SETS_OF_FLOWS)


def _sets_of_names_and_pods(rules: Sequence[FirewallRule], pods: PodSelector | None) -> int:
    """Each selector has a set for each family, and so has each list of names under a selector."""
    kinds = {(rule.destination_names, rule.pods and rule.pods.set_name) for rule in rules}
    selectors = {selector for _, selector in kinds if selector}
    return _FAMILIES * (bool(pods) + len(selectors) + sum(bool(names) for names, _ in kinds))
