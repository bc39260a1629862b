"""The traffic of nodes that a cluster visibly depends on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from api.kind import DAEMON_SET, NODE
from api.meta import Object, show_key
from controllers.agent.watch import CILIUM_CONFIG
from dataplane.nft.model.rules import Direction, IpAddress
from manager.kube.client import Client
from manager.kube.watch import Watch
from netsteward.tools.firewall.directory import Directory, addresses_of
from netsteward.tools.firewall.ports import Port, port
from netsteward.tools.shared.cluster import read_if_allowed
from netsteward.tools.shared.objects import EndpointSlice, Pod, Workload, parse_addresses, slices_of

_KUBELET = port("TCP", 10250)
_DNS = port("UDP", 53)
_DNS_SERVERS = {("k8s-app", "kube-dns"), ("app.kubernetes.io/name", "netsteward")}
_FLANNEL_BACKEND = "flannel.alpha.coreos.com/backend-type"
_FLANNEL = {
    "vxlan": port("UDP", 8472),
    "udp": port("UDP", 8285),
    "wireguard": port("UDP", 51820),
    "ipip": port("IPIP"),
    "ipsec": port("ESP"),
}
_CALICO_ANNOTATIONS = {  # on a node
    "projectcalico.org/IPv4IPIPTunnelAddr": ("IP-in-IP", port("IPIP")),
    "projectcalico.org/IPv4VXLANTunnelAddr": ("VXLAN", port("UDP", 4789)),
    "projectcalico.org/IPv6VXLANTunnelAddr": ("VXLAN", port("UDP", 4789)),
    "projectcalico.org/WireguardPublicKey": ("WireGuard", port("UDP", 51820)),
}


@dataclass(frozen=True)
class Need:
    what: str
    direction: Direction
    port: Port
    peers: Sequence[IpAddress] = ()
    """It must work with each of these. If there are none, it must work with someone."""
    node: str = ""
    """Empty for every node."""
    with_pods: bool = False
    sender: IpAddress | None = None
    """The pod that sends it out of the cluster, if it is not the node's own traffic."""


async def read_needs(client: Client, directory: Directory) -> list[Need]:
    """Finds the needs, among the objects that the user may list."""
    nodes = await read_if_allowed(client, Watch(NODE, Object, metadata_only=True))
    containers = {
        container.name: {each.name: each.value for each in container.env}
        for daemons in await read_if_allowed(client, Watch(DAEMON_SET, Workload))
        for container in daemons.containers
    }
    cilium = await read_if_allowed(client, CILIUM_CONFIG)
    annotations = {key: value for node in nodes for key, value in node.metadata.annotations.items()}
    network = dict(_pod_network(annotations, containers, cilium[0].data if cilium else None))
    api_servers = await read_if_allowed(client, slices_of("default", "kubernetes"))
    peers = [it for node in directory.nodes.values() for it in addresses_of(node, "InternalIP")[:1]]
    return [
        *(
            Need(what, way, it, peers)
            for what, it in network.items()
            for way in ("Ingress", "Egress")
        ),
        *_control_plane(api_servers, directory, peers),
        *(need for pod in directory.pods if pod.spec.node_name for need in _of_pod(pod, peers)),
        *_node_ports(directory),
        Need("the node's DNS lookups", "Egress", _DNS),
    ]


def _pod_network(
    annotations: Mapping[str, str],
    containers: Mapping[str, Mapping[str, str]],
    cilium: Mapping[str, str] | None,
) -> Iterator[tuple[str, Port]]:
    """Finds the network plugin's traffic, by node annotations, containers and Cilium's settings."""
    yield from (
        (f"Calico's {name}", it)
        for key, (name, it) in _CALICO_ANNOTATIONS.items()
        if key in annotations
    )
    if (calico := containers.get("calico-node")) is not None:
        for name, used in (("IPIP", "IP-in-IP"), ("VXLAN", "VXLAN")):
            if calico.get(f"CALICO_IPV4POOL_{name}", "Never").lower() not in ("never", "off"):
                yield f"Calico's {used}", dict(_CALICO_ANNOTATIONS.values())[used]
        if "bgp" in calico.get("CLUSTER_TYPE", "bgp"):
            yield "Calico's BGP", port("TCP", 179)
    backend = annotations.get(_FLANNEL_BACKEND, "vxlan" if "kube-flannel" in containers else "")
    if backend in _FLANNEL:
        yield f"Flannel's {backend} backend", _FLANNEL[backend]
    if cilium is not None or "cilium-agent" in containers:
        yield from _cilium(cilium or {})


def _cilium(settings: Mapping[str, str]) -> Iterator[tuple[str, Port]]:
    if settings.get("routing-mode", "tunnel") == "tunnel":
        geneve = settings.get("tunnel-protocol") == "geneve"
        chosen = settings.get("tunnel-port", "")
        number = int(chosen) if chosen.isdecimal() else 0
        yield "Cilium's tunnel", port("UDP", number or (6081 if geneve else 8472))
    if settings.get("enable-wireguard") == "true":
        yield "Cilium's WireGuard", port("UDP", 51871)
    if settings.get("enable-ipsec") == "true":
        yield "Cilium's IPsec", port("ESP")
    if settings.get("enable-health-checking", "true") == "true":
        yield "Cilium's health checks", port("TCP", 4240)


def _control_plane(
    slices: Iterable[EndpointSlice], directory: Directory, nodes: Sequence[IpAddress]
) -> Iterator[Need]:
    for each in slices:
        servers = list(parse_addresses(it.addresses[0] for it in each.endpoints or ()))
        if not servers or not each.ports:
            continue
        api = port("TCP", each.ports[0].port)
        yield Need("the API server's way to the kubelet", "Ingress", _KUBELET, servers)
        for holder in filter(None, map(directory.holder, servers)):
            yield Need("the API server", "Ingress", api, nodes, holder.name)


def is_node_cache(pod: Pod) -> bool:
    return pod.metadata.labels.get("k8s-app") == "node-local-dns"


def _of_pod(pod: Pod, nodes: Sequence[IpAddress]) -> Iterator[Need]:
    node, name = pod.spec.node_name, show_key(pod.metadata.key)
    is_typha = pod.metadata.labels.get("k8s-app") == "calico-typha"
    if is_cache := is_node_cache(pod):
        yield Need("the node cache's way to cluster DNS", "Egress", port("TCP", 53), (), node)
    if pod.metadata.labels.items() & _DNS_SERVERS and not pod.spec.host_network:
        for address in pod.addresses[:1]:
            yield Need(
                "the cluster DNS's way to its upstreams", "Egress", _DNS, (), node, sender=address
            )
    for container in pod.spec.containers:
        for each in container.ports:
            number = each.container_port if pod.spec.host_network else each.host_port
            if number and not (is_cache and number == _DNS.number):  # agents let that pass
                used = port(each.protocol, number)
                peers = nodes if is_typha else ()
                yield Need(f"pod {name}", "Ingress", used, peers, node, with_pods=not is_typha)


def _node_ports(directory: Directory) -> Iterator[Need]:
    for service in directory.services:
        used = [port(each.protocol, each.node_port) for each in service.spec.ports]
        for each in (*used, port("TCP", service.spec.health_check_node_port)):
            if each.number:
                yield Need(f"Service {show_key(service.metadata.key)}", "Ingress", each)
