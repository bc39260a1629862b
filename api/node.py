"""Nodes and pods, with the little of their status that the firewall and DNS read."""

import msgspec

from api.meta import Identity, Labelled, Model
from api.sharing import recent, share_text

_LEAVING = "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"
"""The taints by which autoscalers announce that they are about to remove a node."""


class _Condition(Model):
    """A condition without the time of its last heartbeat, so that a heartbeat is no change."""

    type: str = ""
    status: str = ""
    last_transition_time: str | None = None


class _Status(Model):
    """A status that keeps only the condition Ready."""

    conditions: tuple[_Condition, ...] = ()

    def __post_init__(self) -> None:
        share_text(*self.conditions)
        self.conditions = tuple(each for each in self.conditions if each.type == "Ready")


class NodeMeta(Labelled):
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None

    def __post_init__(self) -> None:
        self.labels = {recent(key): recent(value) for key, value in self.labels.items()}


class _Taint(Model):
    key: str = ""


class _NodeSpec(Model):
    pod_cidrs: tuple[str, ...] = msgspec.field(default=(), name="podCIDRs")
    taints: tuple[_Taint, ...] = ()


class NodeAddress(Model):
    type: str = ""
    address: str = ""


class _NodeInfo(Model):
    boot_id: str = msgspec.field(default="", name="bootID")


class _NodeStatus(_Status):
    addresses: tuple[NodeAddress, ...] = ()
    node_info: _NodeInfo = msgspec.field(default_factory=_NodeInfo)


class NodeState(Model):
    metadata: NodeMeta
    spec: _NodeSpec = msgspec.field(default_factory=_NodeSpec)
    status: _NodeStatus = msgspec.field(default_factory=_NodeStatus)

    @property
    def is_down(self) -> bool:
        """Whether Ready is False or Unknown. A Node that has no such condition is not judged."""
        return any(each.status != "True" for each in self.status.conditions)

    @property
    def ready_changed_at(self) -> str | None:
        return next((each.last_transition_time for each in self.status.conditions), None)

    @property
    def is_leaving(self) -> bool:
        tainted = any(taint.key in _LEAVING for taint in self.spec.taints)
        return tainted or bool(self.metadata.deletion_timestamp)


class _PodMeta(Identity):
    uid: str = ""
    deletion_timestamp: str | None = None


class _PodSpec(Model):
    node_name: str = ""


class PodState(Model):
    metadata: _PodMeta
    spec: _PodSpec = msgspec.field(default_factory=_PodSpec)
    status: _Status = msgspec.field(default_factory=_Status)

    @property
    def is_ready(self) -> bool:
        ready = any(each.status == "True" for each in self.status.conditions)
        return ready and not self.metadata.deletion_timestamp
