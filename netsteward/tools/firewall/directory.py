"""Who has an address: a node, a pod, a Service, or someone outside."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from typing import Literal

import msgspec

from api.kind import POD, SERVICE
from api.meta import Identity, Labelled, Model, show_key
from api.node import NodeState
from controllers.firewall.watches import NODE_STATES
from dataplane.nft.model.rules import IpAddress, Network, Protocol
from manager.kube.client import Client
from manager.kube.errors import Forbidden
from manager.kube.listing import snapshot
from manager.kube.watch import T, Watch


class _PodPort(Model):
    container_port: int
    host_port: int = 0
    protocol: Protocol = "TCP"


class _Container(Model):
    ports: tuple[_PodPort, ...] = ()


class _PodSpec(Model):
    node_name: str = ""
    host_network: bool = False
    containers: tuple[_Container, ...] = ()


class _PodStatus(Model):
    pod_ips: tuple[dict[str, str], ...] = msgspec.field(default=(), name="podIPs")


class Pod(Model):
    metadata: Labelled
    spec: _PodSpec
    status: _PodStatus = msgspec.field(default_factory=_PodStatus)

    @property
    def addresses(self) -> list[IpAddress]:
        """Its own. On the host's network it has none."""
        texts = (each.get("ip", "") for each in self.status.pod_ips)
        return [] if self.spec.host_network else list(parsed(texts))


class _ServicePort(Model):
    node_port: int = 0
    protocol: Protocol = "TCP"


class _ServiceSpec(Model):
    cluster_ips: tuple[str, ...] = msgspec.field(default=(), name="clusterIPs")
    external_ips: tuple[str, ...] = msgspec.field(default=(), name="externalIPs")
    ports: tuple[_ServicePort, ...] = ()
    health_check_node_port: int = 0


class _Ingress(Model):
    ip: str = ""


class _LoadBalancer(Model):
    ingress: tuple[_Ingress, ...] = ()


class _ServiceStatus(Model):
    load_balancer: _LoadBalancer = msgspec.field(default_factory=_LoadBalancer)


class Service(Model):
    metadata: Identity
    spec: _ServiceSpec = msgspec.field(default_factory=_ServiceSpec)
    status: _ServiceStatus = msgspec.field(default_factory=_ServiceStatus)

    @property
    def public_addresses(self) -> Iterator[IpAddress]:
        balanced = (each.ip for each in self.status.load_balancer.ingress)
        return parsed((*self.spec.external_ips, *balanced))


_PODS = Watch(POD, Pod, fields="status.phase!=Succeeded,status.phase!=Failed")
_SERVICES = Watch(SERVICE, Service)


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
        self.notes = list(notes)
        """What could not be read."""
        self._holders: dict[IpAddress, Holder] = {}
        self._ranges: dict[Network, str] = {}
        for service in self.services:
            name = show_key(service.metadata.key)
            self._holders |= dict.fromkeys(service.public_addresses, Holder("load balancer", name))
            self._holders |= dict.fromkeys(
                parsed(service.spec.cluster_ips), Holder("Service", name)
            )
        for pod in self.pods:
            self._holders |= dict.fromkeys(pod.addresses, Holder("pod", show_key(pod.metadata.key)))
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


async def read_directory(client: Client) -> Directory:
    notes = []

    async def if_allowed(watch: Watch[T]) -> list[T]:
        try:
            return (await snapshot(client, watch)).all()
        except Forbidden:
            notes.append(f"you may not list {watch.kind.plural}, so their addresses are unknown")
            return []

    nodes, pods = await if_allowed(NODE_STATES), await if_allowed(_PODS)
    return Directory(nodes, pods, await if_allowed(_SERVICES), notes)


def addresses_of(node: NodeState, type_: str = "") -> list[IpAddress]:
    texts = (each.address for each in node.status.addresses if type_ in ("", each.type))
    return list(parsed(texts))


def parsed(texts: Iterable[str]) -> Iterator[IpAddress]:
    """Leaves out host names, and the `None` of a headless Service."""
    for text in texts:
        with contextlib.suppress(ValueError):
            yield ip_address(text)
