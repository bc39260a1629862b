"""Who has an address: a node, a pod, a Service, or someone outside."""

from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import ip_network
from typing import Literal

from api.kind import SERVICE
from api.meta import show_key
from api.node import NodeState
from controllers.firewall.watches import NODE_STATES
from dataplane.nft.model.rules import IpAddress, Network
from manager.kube.client import Client
from manager.kube.watch import Watch
from netsteward.tools.shared.cluster import PartialReader
from netsteward.tools.shared.objects import UNFINISHED_PODS, Pod, Service, parse_addresses


@dataclass(frozen=True)
class Holder:
    kind: Literal["node", "pod", "pod range", "Service", "load balancer"]
    """An address in a node's pod range is that of a pod that is gone, or of the node's bridge."""
    name: str

    def __str__(self) -> str:
        of = " of" if self.kind in ("pod range", "load balancer") else ""
        return f"{self.kind}{of} {self.name}"


class Directory:
    def __init__(
        self,
        nodes: Iterable[NodeState] = (),
        pods: Iterable[Pod] = (),
        services: Iterable[Service] = (),
        notes: Iterable[str] = (),
    ) -> None:
        self.nodes = {node.metadata.name: node for node in nodes}
        self.pods, self.services = list(pods), list(services)
        self.pods_by_address = {
            it: pod for pod in self.pods if not pod.spec.host_network for it in pod.addresses
        }
        self.notes = list(notes)
        """What could not be read."""
        self._holders: dict[IpAddress, Holder] = {}
        self._ranges: dict[Network, str] = {}
        for service in self.services:
            name = show_key(service.metadata.key)
            self._holders |= dict.fromkeys(service.public_addresses, Holder("load balancer", name))
            self._holders |= dict.fromkeys(
                parse_addresses(service.spec.cluster_ips), Holder("Service", name)
            )
        for address, pod in self.pods_by_address.items():
            self._holders[address] = Holder("pod", show_key(pod.metadata.key))
        for name, node in self.nodes.items():
            self._holders |= dict.fromkeys(addresses_of(node), Holder("node", name))
            self._ranges |= {ip_network(it, strict=False): name for it in node.spec.pod_cidrs}
        self._lengths = {(each.version, each.prefixlen) for each in self._ranges}

    def holder(self, address: IpAddress) -> Holder | None:
        if address in self._holders:
            return self._holders[address]
        found = self.pod_range(address)
        return Holder("pod range", self._ranges[found]) if found else None

    def pod_range(self, address: IpAddress) -> Network | None:
        lengths = (length for version, length in self._lengths if version == address.version)
        around = (ip_network((address, length), strict=False) for length in lengths)
        return next((each for each in around if each in self._ranges), None)


async def read_directory(client: Client, namespace: str = "") -> Directory:
    """Reads all that the user may list: the whole cluster, or else this namespace."""
    reader = PartialReader(client, [namespace] if namespace else ())
    nodes, pods = await reader.store(NODE_STATES), await reader.store(UNFINISHED_PODS)
    services = await reader.store(Watch(SERVICE, Service))
    notes = (f"you may not list {each}, so their addresses are unknown" for each in reader.unseen)
    return Directory(nodes.all(), pods.all(), services.all(), notes)


def addresses_of(node: NodeState, type_: str = "") -> list[IpAddress]:
    texts = (each.address for each in node.status.addresses if type_ in ("", each.type))
    return list(parse_addresses(texts))
