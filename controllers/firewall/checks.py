"""What `netsteward check` finds in the firewall's resources."""

from collections.abc import Iterator, Mapping, Sequence

from api.check import Check
from api.firewall.addressset import ADDRESS_SET_CRD, AddressSet, set_checks
from api.firewall.cluster import CLUSTER_FIREWALL_CRD, ClusterFirewall
from api.firewall.faults import rule_faults
from api.firewall.node import NODE_FIREWALL_CRD, NodeFirewall
from api.firewall.node_budget import NodeUsage, excess
from api.meta import Key
from api.schema.validate import Fault


def _faults(firewall: ClusterFirewall) -> Iterator[str]:
    yield from rule_faults(firewall.spec.cluster_rules, "spec.clusterRules")
    if cause := _excess_on_any_node([firewall]):
        yield f"spec.clusterRules: a node {cause}"


def _warnings(firewalls: Sequence[ClusterFirewall]) -> Iterator[tuple[Key, Fault]]:
    """Warns if these would not fit on one node. Only the cluster can tell whether they meet."""
    if cause := _excess_on_any_node(firewalls):
        message = f"a node that all of these firewalls select {cause}"
        yield firewalls[-1].metadata.key, Fault(("spec", "clusterRules"), message)


def _node_faults(firewall: NodeFirewall) -> Iterator[str]:
    yield from rule_faults(firewall.spec.rules, "spec.rules")
    if cause := excess([NodeUsage.of(firewall.spec.rules, firewall.spec.pods)]):
        yield f"spec.rules: the node {cause}"


def _excess_on_any_node(firewalls: Sequence[ClusterFirewall]) -> str | None:
    """Takes rules to meet on a node, unless their selectors give a label different values."""
    rules = [
        [(_labels(each) | rule.node_selector, rule) for rule in each.spec.cluster_rules]
        for each in firewalls
    ]

    def excess_with(labels: Mapping[str, str]) -> str | None:
        shares = (
            [rule for its, rule in each if {**its, **labels}.items() >= its.items()]
            for each in rules
        )
        pairs = zip(shares, firewalls, strict=True)
        return excess(NodeUsage.of(share, each.spec.pods) for share, each in pairs if share)

    if not (cause := excess_with({})):
        return None
    selectors = {tuple(labels.items()): labels for each in rules for labels, _ in each if labels}
    return next(filter(None, map(excess_with, selectors.values())), None) if selectors else cause


def _labels(firewall: ClusterFirewall) -> dict[str, str]:
    return firewall.spec.node_selector.match_labels if firewall.spec.node_selector else {}


CHECKS = [
    Check[ClusterFirewall](
        CLUSTER_FIREWALL_CRD, _faults, _warnings, warns_of_empty_fields=True, noun="firewall"
    ),
    Check[NodeFirewall](NODE_FIREWALL_CRD, _node_faults),
    Check[AddressSet](
        ADDRESS_SET_CRD, lambda it: filter(None, set_checks(it)), warns_of_empty_fields=True
    ),
]
