"""Which pods a firewall is for, and what the manager and the agent read of a pod."""

import base64
from collections.abc import Mapping
from typing import Self

import msgspec

from api.meta import Labelled, Model, Value
from api.selector import LabelSelector
from api.sharing import recent

CLUSTER_SET = "netsteward-cluster"
"""The AddressSet of what is inside the cluster. The rules for pods do not see traffic to it."""
RUNNING = "status.phase!=Succeeded,status.phase!=Failed"
"""Selects the pods that have not ended. The address of one that has may be another's by now."""


class PodSelector(Model):
    """Selects the pods that fit both selectors, except those on the host's network."""

    namespace_selector: LabelSelector = msgspec.field(default_factory=LabelSelector)
    pod_selector: LabelSelector = msgspec.field(default_factory=LabelSelector)

    @property
    def set_name(self) -> str:
        """Names the addresses of these pods as if they were an AddressSet. No real one can.

        The name spells the selector out, so that an agent can read it back from the kernel.
        """
        encoded = base64.urlsafe_b64encode(msgspec.json.encode(self, order="sorted"))
        return f"pods:{encoded.decode().rstrip('=')}"

    @classmethod
    def named(cls, set_name: str) -> Self:
        encoded = set_name.removeprefix("pods:") + "=="
        return msgspec.json.decode(base64.urlsafe_b64decode(encoded), type=cls)

    def matches(self, labels: Mapping[str, str], namespace_labels: Mapping[str, str]) -> bool:
        in_namespace = self.namespace_selector.matches(namespace_labels)
        return in_namespace and self.pod_selector.matches(labels)


class _Annotations(Value):
    networks: str = msgspec.field(default="", name="k8s.v1.cni.cncf.io/networks")
    """The further networks that Multus attaches."""


class _Meta(Labelled):
    uid: str = ""
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    annotations: _Annotations = _Annotations()


class _Spec(Value):
    node_name: str = ""
    host_network: bool = False


class _Condition(Value):
    type: str = ""
    status: str = ""


class _Address(Value):
    ip: str = ""


class _Status(Model):
    conditions: tuple[_Condition, ...] = ()
    pod_ips: tuple[_Address, ...] = msgspec.field(default=(), name="podIPs")


class NetworkedPod(Model):
    """A pod's labels and addresses."""

    metadata: _Meta
    spec: _Spec = _Spec()
    status: _Status = msgspec.field(default_factory=_Status)

    def __post_init__(self) -> None:
        meta, status = self.metadata, self.status
        meta.labels = {recent(key): recent(value) for key, value in meta.labels.items()}
        meta.namespace, self.spec = recent(meta.namespace), recent(self.spec)
        # Status keeps the address of a sandbox that is gone, as after a reboot.
        if self.spec.host_network or _NO_SANDBOX in status.conditions:
            status.pod_ips = ()
        status.conditions = ()

    @property
    def addresses(self) -> list[str]:
        """The pod's own addresses, as far as its kubelet has reported them."""
        return [each.ip for each in self.status.pod_ips]


_NO_SANDBOX = _Condition("PodReadyToStartContainers", "False")


class Namespace(Model):
    metadata: Labelled
