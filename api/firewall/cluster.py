"""ClusterFirewall: rules, the nodes that they are for, and how far they have come."""

from collections.abc import Iterable, Mapping
from typing import Annotated, ClassVar

import msgspec

from api.budget import Amounts
from api.crd import Column, CustomResource
from api.firewall.rollout import Rollout, RolloutStatus
from api.firewall.rule import (
    ClusterRule,
    Mode,
    Pods,
    Priority,
    ordered_rules,
    pod_validations,
    sets_needed,
)
from api.kind import Kind
from api.meta import Model, Object
from api.schema import Field, keyed_by
from api.selector import LabelSelector
from api.sharing import shared
from api.status import InventoryStatus

CLUSTER_FIREWALL = Kind(
    "netsteward.dev", "v1alpha1", "ClusterFirewall", "clusterfirewalls", namespaced=False
)
FINALIZER = "netsteward.dev/firewall"
ENFORCED = "Enforced"


class ClusterFirewallSpec(Model):
    """The rules, and how they are applied."""

    priority: Priority = 100
    mode: Mode = "Enforce"
    suspend: Annotated[bool, Field("Leave the NodeFirewalls as they are until unset.")] = False
    cluster_rules: Annotated[tuple[ClusterRule, ...], ordered_rules(), keyed_by("name")] = ()
    node_selector: Annotated[
        LabelSelector | None,
        Field("The nodes that the whole firewall is for. A rule's own selector narrows it."),
    ] = None
    rollout: Rollout | None = None
    pods: Pods = None

    validations: ClassVar = pod_validations("clusterRules")

    def __post_init__(self) -> None:
        self.cluster_rules = tuple(map(shared, self.cluster_rules))

    @property
    def sets(self) -> frozenset[str]:
        return sets_needed(self.cluster_rules, self.pods)


def selects_node(
    selector: LabelSelector | None,
    rule_selectors: Iterable[Mapping[str, str]],
    labels: Mapping[str, str],
) -> bool:
    """Whether a firewall with these selectors has a rule for a node with these labels."""
    if selector and not selector.matches(labels):
        return False
    return any(each.items() <= labels.items() for each in rule_selectors)


class NodeCounts(Model):
    """How far the rules have come."""

    matched: Annotated[int, Field("Nodes that at least one rule selects.")]
    enforced: Annotated[int, Field("Of those, the nodes that are known to hold the current rules.")]


class FirewallUsage(Amounts):
    """What this firewall counts towards the limits over all firewalls."""

    firewalls: Annotated[int, Field("One, if it has rules in force.")] = 0
    rules: Annotated[int, Field("Its rules.")] = 0
    entries: Annotated[int, Field("Addresses, ports and all other items of lists.")] = 0
    node_firewalls: Annotated[int, Field("Its NodeFirewalls.")] = 0
    rules_on_nodes: Annotated[int, Field("Its rules, summed over its nodes.")] = 0
    bytes_on_nodes: Annotated[int, Field("The size of its rules, summed over its nodes.")] = 0


class ClusterFirewallStatus(InventoryStatus):
    """What the controller last observed."""

    nodes: NodeCounts | None = None
    revision: Annotated[
        str, Field("A digest of the last good rules, which a node that joins gets.")
    ] = ""
    rollout: RolloutStatus | None = None
    usage: FirewallUsage | None = None


class ClusterFirewall(Object):
    """Firewall rules for the nodes of the cluster, selected by label."""

    spec: ClusterFirewallSpec
    status: ClusterFirewallStatus = msgspec.field(default_factory=ClusterFirewallStatus)


CLUSTER_FIREWALL_CRD = CustomResource(
    CLUSTER_FIREWALL,
    ClusterFirewall,
    short_names=("cfw",),
    columns=(
        Column("Mode", ".spec.mode"),
        Column("Nodes", ".status.nodes.matched", "integer"),
        Column("Enforced", ".status.nodes.enforced", "integer"),
        Column("Rollout", ".status.rollout.progress"),
    ),
)
