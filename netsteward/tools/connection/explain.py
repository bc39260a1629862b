"""Walks a connection's links, up to the first broken one."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from api.meta import show_key
from dataplane.address import show
from dataplane.nft.model.rules import IpAddress
from manager.kube.client import Client
from netsteward.tools.connection.egress import egress_links, unused_egress
from netsteward.tools.connection.firewalls import Firewalls
from netsteward.tools.connection.links import ConnectionExplained, Destination, Link
from netsteward.tools.connection.name import resolve
from netsteward.tools.connection.service import is_an_egress, service_link
from netsteward.tools.connection.settings import ExplainConnectionSettings
from netsteward.tools.egress.objects import Use
from netsteward.tools.firewall.directory import Directory, read_directory
from netsteward.tools.shared.cluster import read_pod
from netsteward.tools.shared.objects import Pod, first_address


async def explain_connection(
    client: Client, given: ExplainConnectionSettings
) -> ConnectionExplained:
    links, notes = list[Link](), list[str]()
    async with aclosing(_links(client, given, notes)) as walk:
        async for link in walk:
            links += filter(None, [link])
            if links[-1].state == "broken":
                break
    seen = {it.link: it.state for it in links}
    if "service" not in seen and seen["pod"] == "ok":
        notes += filter(None, [await unused_egress(client, given.pod[0], given.to[0])])
    not_seen = ["NetworkPolicies", "the pod network"]
    if "name" in seen and not given.live:
        not_seen.append("the DNS replicas (--live)")
    if seen.get("target") != "ok":
        not_seen.append("the far side")
    broken = links[-1] if links[-1].state == "broken" else None
    return ConnectionExplained(
        show_key(given.pod), show(given.to), given.protocol, links, broken, notes, not_seen
    )


async def _links(
    client: Client, given: ExplainConnectionSettings, notes: list[str]
) -> AsyncGenerator[Link | None, None]:
    """Yields each link, or None for one that this connection lacks. Adds to `notes`."""
    (host, port), namespace = given.to, given.pod[0]
    pod, to = await read_pod(client, given.pod, Pod), Destination(port, first_address([host]))
    yield _pod_link(pod, to)
    if to.address is None:
        resolved = await resolve(client, given, {it.version for it in pod.addresses})
        notes += resolved.notes
        yield resolved.link
        if resolved.destination is None:
            return
        to = resolved.destination

    directory = await read_directory(client, namespace)
    holder = to.address and directory.holder(to.address)
    if to.address and str(to.address) == host:
        yield _address_link(to.address, directory)
    firewalls = Firewalls(client, given, directory)
    yield await firewalls.leaving(pod, to)
    yield await firewalls.arriving(pod, to)
    if not holder or holder.kind != "Service":
        return

    service = next(it for it in directory.services if show_key(it.metadata.key) == holder.name)
    link, endpoints = await service_link(client, service, to, given.protocol, pod.spec.node_name)
    yield link
    if is_an_egress(service):
        use = Use("" if pod.spec.host_network else namespace, given.protocol, port)
        async for link in egress_links(client, given, service.metadata.key, use, firewalls):
            yield link
    for endpoint in endpoints:
        if arrival := await firewalls.arriving(pod, endpoint, by_service=True):
            if len(endpoints) > 1:
                notes.append(f"of the Service's endpoints, {endpoint.address} is followed")
            yield arrival
            return


def _pod_link(pod: Pod, to: Destination) -> Link:
    details, phase = "kubectl -n {} describe pod {}".format(*pod.metadata.key), pod.status.phase
    if phase in ("Succeeded", "Failed"):
        return Link("pod", "broken", f"it has finished ({phase})", details)
    if not pod.spec.node_name or not pod.addresses:
        lack = "has no address" if pod.spec.node_name else "is on no node"
        return Link("pod", "broken", f"it {lack} yet", details)
    families = {it.version for it in pod.addresses}
    if to.address and not to.address.is_loopback and to.address.version not in families:
        return Link("pod", "broken", f"it has no IPv{to.address.version} address", details)
    network = ", on the host's network" if pod.spec.host_network else ""
    addresses = " and ".join(map(str, pod.addresses))
    return Link("pod", "ok", f"{addresses} on {pod.spec.node_name}{network}", details)


def _address_link(address: IpAddress, directory: Directory) -> Link:
    if holder := directory.holder(address):
        return Link("address", "ok", f"{address} belongs to {holder}")
    nobody = f"{address} belongs to no node, pod or Service"
    if directory.notes:
        return Link("address", "unknown", f"{nobody} that you may list")
    return Link("address", "ok", nobody)
