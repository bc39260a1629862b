"""Decides whether rules stay in the kernel although their NodeFirewall is gone.

The manager deletes a deleted Node's NodeFirewalls, while the machine may well run on. So rules go
only once their ClusterFirewall no longer asks for them.
"""

import msgspec

from api.firewall.cluster import CLUSTER_FIREWALL, selects_node
from api.kind import NODE
from api.meta import Model, Object
from api.selector import LabelSelector
from api.status import STALLED, Status
from controllers.agent.watches import Watches
from manager.kube.watch import Watch


class _Rule(Model):
    node_selector: dict[str, str] = msgspec.field(default_factory=dict)


class _Spec(Model):
    cluster_rules: tuple[_Rule, ...] = ()
    node_selector: LabelSelector = msgspec.field(default_factory=LabelSelector)


class Owner(Object):
    """A ClusterFirewall's selectors, which can be read even where its rules are too new."""

    spec: _Spec
    status: Status = msgspec.field(default_factory=Status)


def is_still_asked_for(firewall: str, node: str, created: str | None, watches: Watches) -> bool:
    """Whether rules must stay, as they do in doubt. `created` is when their NodeFirewall was."""
    owners = watches.read(Watch(CLUSTER_FIREWALL, Owner, name=firewall, optional=True))
    if isinstance(owners, str):
        return True
    owner = owners.get(("", firewall))
    if owner is None or owner.metadata.deletion_timestamp:
        return False
    nodes = watches.read(Watch(NODE, Object, name=node, metadata_only=True))
    if isinstance(nodes, str) or (found := nodes.get(("", node))) is None:
        return True
    if owner.status.condition(STALLED):
        # Other rules than its spec's are in force. The manager meant the deletion, unless the
        # Node has registered anew since.
        return created is not None and (found.metadata.creation_timestamp or "") > created
    rules = (rule.node_selector for rule in owner.spec.cluster_rules)
    return selects_node(owner.spec.node_selector, rules, found.metadata.labels)
