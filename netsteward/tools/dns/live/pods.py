"""Which pod has an address. It is read with the viewer's rights, so replicas need none."""

from collections.abc import Iterator
from dataclasses import dataclass

from api.meta import show_key
from manager.kube.store import Store
from netsteward.tools.shared.objects import Pod


@dataclass(frozen=True)
class Sender:
    address: str
    pod: str | None = None
    """As namespace/name."""
    node: str | None = None
    """For a node's own address, which all pods on the host's network share."""

    @property
    def namespace(self) -> str | None:
        return self.pod and self.pod.partition("/")[0]

    def __str__(self) -> str:
        return self.pod or (f"node {self.node}" if self.node else self.address)


def sender_at(pods: Store[Pod], address: str) -> Sender:
    """Who has the address. One that several pods claim is put down to none of them."""
    holders = pods.by(_addresses, address)
    if nodes := [pod.spec.node_name for pod in holders if pod.spec.host_network]:
        return Sender(address, node=nodes[0])
    return Sender(address, show_key(holders[0].metadata.key) if len(holders) == 1 else None)


def addresses_in(pods: Store[Pod], namespace: str, name: str) -> set[str]:
    """The addresses of one pod, or of all in the namespace, apart from the host's network."""
    return {
        address
        for pod in pods.by(_namespace, namespace)
        if name in ("", pod.metadata.name) and not pod.spec.host_network
        for address in _addresses(pod)
    }


def _addresses(pod: Pod) -> Iterator[str]:
    return map(str, pod.addresses)


def _namespace(pod: Pod) -> tuple[str]:
    return (pod.metadata.namespace,)
