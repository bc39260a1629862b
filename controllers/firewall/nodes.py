"""The cluster as one firewall's plan sees it: each node, with its child and its shares. No I/O."""

import hashlib
from collections.abc import Generator
from dataclasses import dataclass
from datetime import datetime

from api.firewall.cluster import CLUSTER_FIREWALL, ClusterFirewall
from api.firewall.node import NodeFirewall, NodeFirewallSpec
from api.node import NodeState, PodState
from api.status import STALLED
from controllers.firewall import liveness
from controllers.firewall.liveness import NotEnforcedReason, pod_node
from controllers.firewall.revisions import Edition
from controllers.firewall.rollout import RolloutNode
from controllers.firewall.shares import Share, Shares
from controllers.firewall.watches import AGENT_PODS, NODE_FIREWALLS, NODE_STATES
from manager.kube.diff import DIGEST
from manager.kube.store import Store, View, controller_uid
from manager.runtime.plan import Child, Keep

_MAX_NAME = 253
_HASH_LENGTH = 10


@dataclass(slots=True)
class NodePlan:
    """A node that the new rules or the last good ones select, or that has a child."""

    state: NodeState
    pods: Store[PodState]
    child_name: str
    child: NodeFirewall | None
    new: Share | None
    good: Share | None
    guessed: bool
    """The last good rules were worked out from the children."""

    @property
    def name(self) -> str:
        return self.state.metadata.name

    @property
    def new_spec(self) -> NodeFirewallSpec | None:
        return self.new.spec if self.new else None

    @property
    def held(self) -> NodeFirewallSpec | None:
        return self.child.spec if self.child else None

    @property
    def before(self) -> NodeFirewallSpec | None:
        """The rules that a change starts from. A guess gives way to what the node really has."""
        if self.guessed and self.held and not self.holds(self.new):
            return self.held
        return self.good.spec if self.good else None

    @property
    def changes(self) -> bool:
        before = self.before
        return not self.new.equals(before) if self.new and before else bool(self.new or before)

    def holds(self, share: Share | None) -> bool:
        return bool(share and self.child and share.is_in(self.child.spec, self.name))

    def why_not_enforced(self, share: Share) -> NotEnforcedReason | None:
        """Why the node is not known to enforce this share."""
        if self.child and self.holds(share):
            return liveness.why_not_enforced(self.child, share.digest, self.state, self.pods)
        return (
            liveness.why_agent_is_unwell(self.child, self.state, self.pods) or liveness.NOT_REPORTED
        )

    def may_keep_rules(self, empty: Share) -> bool:
        """Whether a node that is no longer selected has an agent that is yet to drop the rules."""
        if self.new or self.child is None or self.child.status.agent is None:
            return False
        return not self.holds(empty) or bool(liveness.why_not_reported(self.child, empty.digest))

    def in_rollout(self, share: Share) -> RolloutNode:
        """This node's part in a rollout that brings it `share`."""
        reached, cause = self.holds(share), self.why_not_enforced(share)
        just_joined = self.child is None and self.good is not None
        changed_at = self.state.ready_changed_at
        return RolloutNode(
            self.name,
            reached,
            fit=cause is liveness.NOT_REPORTED and not just_joined and not self._lacks_agent,
            unsure=cause.message if cause else "",
            failure=self._failure(cause) if reached and cause else "",
            ready_changed_at=datetime.fromisoformat(changed_at) if changed_at else None,
            leaving=self.state.is_leaving,
        )

    @property
    def _lacks_agent(self) -> bool:
        """Whether agents run in pods, but none here: a Windows node, or one with another taint."""
        has_reported = self.child is not None and bool(self.child.status.conditions)
        return len(self.pods) > 0 and not (has_reported or self.pods.by(pod_node, self.name))

    def _failure(self, cause: NotEnforcedReason) -> str:
        """What halts a rollout. An agent that restarts, or tries a load again, only holds it up."""
        gave_up = self.child is not None and self.child.status.condition(STALLED) is not None
        if cause.reason == liveness.FAILING and gave_up:
            return cause.message
        return liveness.NODE_DOWN.message if self.state.is_down else ""

    def given(self, share: Share, owner_uid: str, annotations: dict[str, str]) -> Child | Keep:
        """The child that holds this share."""
        owner = self.child and self.child.metadata.controller
        if owner and owner.uid == owner_uid and self.holds(share):
            return Keep(NODE_FIREWALLS, ("", self.child_name))
        metadata = {"name": self.child_name, "annotations": annotations}
        spec = share.body(self.name)
        # An apply would leave in place what someone else has added to the selector of pods.
        if replaces := bool(self.held and self.held.pods and self.held.pods != share.spec.pods):
            spec["rules"] = share.spec.rules  # only an apply takes them encoded
        return Child(NODE_FIREWALLS, {"metadata": metadata, "spec": spec}, replace_spec=replaces)


def plan_nodes(
    firewall: ClusterFirewall, view: View, new: Shares, good: Shares, edition: Edition
) -> Generator[None, None, list[NodePlan]]:
    """Lists each selected node, with its child and both shares. `good` are those of `edition`."""
    existing, pods = view[NODE_FIREWALLS], view[AGENT_PODS]
    with_child = {it.spec.node_name for it in existing.by(controller_uid, firewall.metadata.uid)}
    nodes = []
    for node in view[NODE_STATES].all():
        yield
        share = new.of(node.metadata.labels)
        before = share if good is new else good.of(node.metadata.labels)
        if share or before or node.metadata.name in with_child:
            name, child = child_for(firewall.metadata.name, node.metadata.name, existing)
            before = None if node.metadata.name in edition.passed_over else before
            nodes.append(NodePlan(node, pods, name, child, share, before, edition.recovered))
    return nodes


def child_for(
    firewall: str, node: str, existing: Store[NodeFirewall]
) -> tuple[str, NodeFirewall | None]:
    """The child's name, and the child if it exists. A child keeps the name that it was given."""
    plain = f"{firewall}-{node}"
    holder = existing.get(("", plain))
    if holder is not None and _is_for(holder, firewall, node):
        return plain, holder
    digest = hashlib.sha256(f"{firewall}/{node}".encode()).hexdigest()[:_HASH_LENGTH]
    hashed = f"{plain[: _MAX_NAME - _HASH_LENGTH - 1].rstrip('.-')}-{digest}"
    child = existing.get(("", hashed))
    if child is None and holder is None and len(plain) <= _MAX_NAME:
        return plain, None
    return hashed, child


def _is_for(child: NodeFirewall, firewall: str, node: str) -> bool:
    """Whether a child is this firewall's, or was left behind by an earlier one of its name."""
    if owner := child.metadata.controller:
        return (owner.kind, owner.name) == (CLUSTER_FIREWALL.name, firewall)
    return DIGEST in child.metadata.annotations and child.spec.node_name == node
