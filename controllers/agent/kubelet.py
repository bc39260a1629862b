"""The failsafes that keep the kubelet working under an Egress Deny.

They are learnt from the cluster, and each is a section of the table that comes before every
firewall. So they outlast a restart and a reboot as the firewalls do. They are loaded ahead of the
first Egress Deny, which also starts connection tracking before any connection is at stake.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from ipaddress import ip_network

import msgspec
import yaml

from api.firewall.pods import RUNNING
from api.kind import ENDPOINT_SLICE, POD
from api.meta import ConfigMap, Identity, Model
from controllers.agent.resolver import PeerResolver
from controllers.agent.slices import ServerSlice, endpoints, peers_at
from controllers.agent.table.content import ENDPOINTS, KUBELET, PROBES, PUBLISHED
from controllers.agent.watch import CLUSTER_INFO
from controllers.agent.watches import Watches
from dataplane.nft.compile import render
from dataplane.nft.compile.render import Section
from dataplane.nft.model.failsafes import Failsafe, Failsafes, Peer
from dataplane.nft.model.rules import Firewall, Match, Network, Protocol, Rule
from manager.kube.watch import Watch

_PRIORITY = -(10**7)  # below that of any firewall


class _Target(Model):
    port: int | str = 0
    host: str = ""


class _Handler(Model):
    http_get: _Target | None = None
    tcp_socket: _Target | None = None
    grpc: _Target | None = None


class _Lifecycle(Model):
    pre_stop: _Handler | None = None


class _ContainerPort(Model):
    container_port: int = 0
    host_port: int = 0
    protocol: Protocol = "TCP"
    name: str = ""


class _Container(Model):
    ports: tuple[_ContainerPort, ...] = ()
    startup_probe: _Handler | None = None
    readiness_probe: _Handler | None = None
    liveness_probe: _Handler | None = None
    lifecycle: _Lifecycle = msgspec.field(default_factory=_Lifecycle)


class _PodSpec(Model):
    host_network: bool = False
    containers: tuple[_Container, ...] = ()
    init_containers: tuple[_Container, ...] = ()


class _PodStatus(Model):
    pod_ip: str = msgspec.field(default="", name="podIP")


class ProbedPod(Model):
    metadata: Identity
    spec: _PodSpec
    status: _PodStatus = msgspec.field(default_factory=_PodStatus)


SERVERS = Watch(ENDPOINT_SLICE, ServerSlice, "default", "kubernetes", optional=True)


def pods_of(node: str) -> Watch[ProbedPod]:
    """The node's pods, less those that have ended: their addresses may be another's by now."""
    return Watch(POD, ProbedPod, fields=f"spec.nodeName={node},{RUNNING}", optional=True)


async def learn(node: str, watches: Watches, resolver: PeerResolver) -> dict[str, list[Peer] | str]:
    """What the kubelet must reach, or why that is not known, by the key of its section."""
    pods, slices, info = (
        watches.read(pods_of(node)),
        watches.read(SERVERS),
        watches.read(CLUSTER_INFO),
    )
    return {
        PROBES: pods if isinstance(pods, str) else [it for p in pods.all() for it in probed(p)],
        ENDPOINTS: slices if isinstance(slices, str) else list(endpoints(slices.all())),
        PUBLISHED: info if isinstance(info, str) else await _published(info.all(), resolver),
    }


def ways_to_the_server(learnt: Mapping[str, list[Peer] | str]) -> Iterator[Failsafe]:
    """The learnt servers, named without addresses, so that one that moves changes no status."""
    for key in (ENDPOINTS, PUBLISHED):
        if not isinstance(peers := learnt[key], str):
            for each in Failsafes((), peers=tuple(peers)).entries:
                yield Failsafe("the kubelet's way to the API server is a failsafe", each.match)


def probed(pod: ProbedPod) -> Iterator[Peer]:
    """Where the kubelet calls a pod. A probe that names another host opens nothing."""
    address = pod.status.pod_ip
    if not address or pod.spec.host_network:
        return
    for each in (*pod.spec.init_containers, *pod.spec.containers):
        named = {port.name: port.container_port for port in each.ports}
        probes = each.startup_probe, each.readiness_probe, each.liveness_probe
        for handler in filter(None, (*probes, each.lifecycle.pre_stop)):
            target = handler.http_get or handler.tcp_socket or handler.grpc
            if target and target.host in ("", address):
                port = named.get(target.port) if isinstance(target.port, str) else target.port
                yield from peers_at([address], [port] if port else [])


@lru_cache(maxsize=2 * len(KUBELET))  # so that a section that has not changed is the same object
def section(key: str, peers: frozenset[Peer]) -> Section:
    addresses: dict[tuple[Protocol, int], list[Network]] = defaultdict(list)
    for peer in sorted(peers, key=str):
        addresses[peer.protocol, peer.port].append(ip_network(peer.address))
    rules = (
        Rule(f"{protocol} {port}", "Allow", Match("Egress", protocol, ((port, port),), (), (*to,)))
        for (protocol, port), to in addresses.items()
    )
    return render.section(key, Firewall(KUBELET[key], tuple(rules), _PRIORITY))


async def _published(found: list[ConfigMap], resolver: PeerResolver) -> list[Peer]:
    """The server that kubeadm gives each kubelet, which is often a load balancer."""
    try:
        return list(await resolver.peers(_server_in(found[0].data["kubeconfig"])))
    except (LookupError, TypeError, ValueError, yaml.YAMLError):  # others publish none
        return []


@lru_cache(maxsize=1)
def _server_in(kubeconfig: str) -> str:
    return str(yaml.safe_load(kubeconfig)["clusters"][0]["cluster"]["server"])
