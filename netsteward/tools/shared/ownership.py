"""Tells what netsteward installed from what another did."""

from api.firewall.node import NODE_FIREWALL
from api.kind import Kind
from api.meta import Object
from manager.kube.client import Client
from manager.kube.watch import Watch
from netsteward.install.workload import NAME
from netsteward.tools.shared.cluster import read_all

OUR_GROUP = NODE_FIREWALL.group
CRD = Kind(
    "apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", False
)


async def of_others(client: Client, kind: Kind, name: str = "") -> set[str]:
    """Names the objects that lack the label of an install."""
    found = await read_all(client, Watch(kind, Object, name=name, metadata_only=True))
    return {
        each.metadata.name
        for each in found
        if each.metadata.labels.get("app.kubernetes.io/name") != NAME
    }


async def is_shared(client: Client, kind: Kind) -> bool:
    """Whether another operator is installed for this kind's API group.

    The label of the kind's own CRD would not tell: `kubectl apply` may have put ours over theirs.
    """
    if kind.group == OUR_GROUP:
        return False
    return any(name.partition(".")[2] == kind.group for name in await of_others(client, CRD))
