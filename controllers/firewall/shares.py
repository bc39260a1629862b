"""Which of a ClusterFirewall's rules each node gets. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import msgspec

from api.firewall.cluster import ClusterFirewallSpec
from api.firewall.node import NodeFirewallSpec
from api.firewall.rule import FirewallRule
from api.meta import Json
from api.selector import LabelSelector

Label = tuple[str, str]


class _Part:
    """One rule as nodes get it. All shares that have the rule use the same part."""

    def __init__(self, rule: FirewallRule) -> None:
        self.rule = rule
        self.encoded = msgspec.Raw(msgspec.json.encode(rule))


class Share:
    """What all nodes get that the same selectors select."""

    def __init__(self, spec: NodeFirewallSpec, parts: Sequence[_Part]) -> None:
        self.spec = spec
        self._encoded = tuple(part.encoded for part in parts)
        self.size = 1 + len(self._encoded) + sum(map(len, self._encoded))
        """The length of the rules in JSON."""

    @cached_property
    def digest(self) -> str:
        return self.spec.digest()

    def body(self, node: str) -> Json:
        """A child's spec, defaults included: an apply undoes edits only to fields that it names."""
        spec = self.spec
        body = {"nodeName": node, "priority": spec.priority, "mode": spec.mode}
        return body | {"rules": self._encoded} | ({"pods": spec.pods} if spec.pods else {})

    def is_in(self, found: NodeFirewallSpec, node: str) -> bool:
        return found.node_name == node and self.equals(found)

    def equals(self, other: NodeFirewallSpec) -> bool:
        spec = self.spec
        ours = spec.priority, spec.mode, spec.pods, spec.rules
        return (other.priority, other.mode, other.pods, other.rules) == ours


class Shares:
    """The share of each node. A cluster has few kinds of node, so each is worked out once."""

    def __init__(self, spec: ClusterFirewallSpec) -> None:
        self._spec = spec
        self._positions: dict[frozenset[Label], list[int]] = defaultdict(list)
        for position, rule in enumerate(spec.cluster_rules):
            self._positions[frozenset(rule.node_selector.items())].append(position)
        # Each selector is filed under one of its labels, so that a node tries only a few.
        self._selectors: dict[Label | None, list[frozenset[Label]]] = defaultdict(list)
        for selector in self._positions:
            self._selectors[min(selector, default=None)].append(selector)
        self._shares: dict[tuple[frozenset[Label], ...], Share] = {}

    @cached_property
    def empty(self) -> Share:
        """The share without rules. It stands for a removal, since an agent can report on it."""
        return self._share_of([])

    @property
    def needed_labels(self) -> Iterable[Label | None]:
        """Labels of which each selected node has one. None stands for a label that all have."""
        if (selector := self._spec.node_selector) and selector.match_labels:
            return [min(selector.match_labels.items())]
        return [None] if None in self._selectors else self._selectors.keys()

    def least_labels(self) -> Iterator[dict[str, str]]:
        """For each selection of nodes that the rules make, the labels that a node needs for it."""
        scope = self._spec.node_selector or LabelSelector()
        tests = (it for it in scope.match_expressions if it.operator in ("In", "Exists"))
        common = {it.key: min(it.values, default="") for it in tests} | scope.match_labels
        return (common | dict(selector) for selector in self._positions)

    def of(self, labels: Mapping[str, str]) -> Share | None:
        """The share of a node with these labels, or None if no rule selects it."""
        if self._spec.node_selector and not self._spec.node_selector.matches(labels):
            return None
        present = labels.items()
        selectors = tuple(
            selector
            for label in (None, *(present & self._selectors.keys()))
            for selector in self._selectors.get(label, ())
            if selector <= present
        )
        if selectors and selectors not in self._shares:
            positions = sorted(each for selector in selectors for each in self._positions[selector])
            self._shares[selectors] = self._share_of([self._parts[each] for each in positions])
        return self._shares.get(selectors)

    @cached_property
    def _parts(self) -> list[_Part]:
        return [_Part(rule.for_nodes) for rule in self._spec.cluster_rules]

    def _share_of(self, parts: list[_Part]) -> Share:
        spec = NodeFirewallSpec("", self._spec.priority, self._spec.mode)
        spec.pods = self._spec.pods if parts else None
        spec.rules = tuple(part.rule for part in parts)  # these are shared already
        return Share(spec, parts)
