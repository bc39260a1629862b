"""Whether a node's rules see a packet at all."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from ipaddress import ip_network

from api.node import NodeState
from controllers.nodelocaldns.components import proxy_mode
from controllers.nodelocaldns.scope import EKS_KUBE_PROXY, KUBE_PROXY
from dataplane.nft.model.rules import IpAddress, Network, Packet
from manager.kube.client import Client
from netsteward.tools.firewall.directory import Directory, Holder, addresses_of, read_directory
from netsteward.tools.firewall.failsafes import taken_by_ebpf
from netsteward.tools.shared.cluster import read_if_allowed

_ON_LINK = [*map(ip_network, ("224.0.0.0/4", "255.255.255.255", "ff00::/8", "fe80::/10"))]


@dataclass(frozen=True)
class Visibility:
    """Whether rules see a packet: the node's own, or a pod's that leaves the cluster."""

    unseen: str | None = None
    """Why they do not."""
    unsure: str | None = None
    """Its address at the node's end, if the cluster does not show whether the node holds that."""
    notes: Sequence[str] = ()


async def visibility(
    client: Client, packet: Packet, node: NodeState, local_dns: Sequence[IpAddress]
) -> Visibility:
    ingress, own = packet.direction == "Ingress", [*addresses_of(node), *local_dns]
    near, far = (
        (packet.destination, packet.source) if ingress else (packet.source, packet.destination)
    )
    if near in own or near.is_unspecified or near.is_multicast:
        if far in own or (far.is_loopback and not ingress):
            return Visibility("the node sends it to itself")
        return Visibility(await _taken(client, packet, node.metadata.name))
    directory = await read_directory(client)
    holder, notes = directory.holder(near), []
    if _may_be_the_bridge(near, directory, node):
        return Visibility(notes=[f"{near} is taken to be the node's address among its pods"])
    if holder and holder.kind in ("Service", "load balancer"):
        if (mode := await _proxy_mode(client)) == "ipvs":
            return Visibility(notes=[f"kube-proxy's IPVS mode puts {near} on the node"])
        if mode is None:
            notes.append("kube-proxy is taken not to be in IPVS mode, which puts it on the node")
    if holder is None or holder.kind == "load balancer":
        whose = f"the {holder}" if holder else "not listed in the Node"
        note = f"{near} is {whose}: `ip route get {near}` on the node says local if it holds it"
        return Visibility(unsure=str(near), notes=[note])
    way = "goes to" if ingress else "comes from"
    return Visibility(f"it {way} {holder}, not the node itself", notes=notes)


def visibility_from_pod(
    destination: IpAddress, directory: Directory, inside: Iterable[Network]
) -> Visibility:
    """Tells whether a pod's packet leaves the cluster. `inside` adds to the directory."""
    if holder := directory.holder(destination):
        return Visibility(f"it goes to {holder}, and so does not leave the cluster")
    if destination.is_loopback:
        return Visibility("it stays in the pod")
    if any(destination in each for each in _ON_LINK):
        return Visibility("it stays on the pod's link")
    if any(destination in each for each in inside):
        return Visibility(f"{destination} is within the cluster")
    return Visibility(notes=directory.notes)


async def _taken(client: Client, packet: Packet, node: str) -> str | None:
    """Why no rule sees a packet to a host port or a Service's NodePort, if that is so."""
    taken = next((it for it in await taken_by_ebpf(client, node) if it.match.takes(packet)), None)
    if taken and taken.match.protocol == "Any":  # the whole range, of which Services use a part
        ports = (it for each in (await read_directory(client)).services for it in each.spec.ports)
        if (packet.protocol, packet.port) not in ((it.protocol, it.node_port) for it in ports):
            return None
    return taken.name if taken else None


async def _proxy_mode(client: Client) -> str | None:
    for watch, key in (KUBE_PROXY, "config.conf"), (EKS_KUBE_PROXY, "config"):
        with contextlib.suppress(LookupError, ValueError):
            return proxy_mode((await read_if_allowed(client, watch))[0].data[key])
    return None


def _may_be_the_bridge(address: IpAddress, directory: Directory, node: NodeState) -> bool:
    """Whether it is among the first of the node's pod range, which plugins give to the node."""
    around = directory.pod_range(address)
    unclaimed = directory.holder(address) == Holder("pod range", node.metadata.name)
    return around is not None and unclaimed and int(address) - int(around.network_address) < 2
