"""Reads what an egress's chain is made of: two namespaces, and the relays' live views."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from api.kind import POD
from api.meta import Key, show_key
from controllers.egress.watches import (
    COPIES,
    EGRESS_SERVICES,
    EGRESSES,
    FORWARDERS,
    POLICIES,
    RULES_MAPS,
    SOURCES,
)
from controllers.relay.view import PATH, RelayView
from dataplane.address import Address
from dataplane.relay.rules import split_destination
from manager.kube.client import Client
from manager.kube.errors import Forbidden
from manager.kube.listing import snapshot
from manager.kube.store import Store, View
from manager.kube.watch import Watch
from netsteward.tools.egress.links import Chain, Link
from netsteward.tools.egress.name import name_link
from netsteward.tools.egress.objects import Objects, Use
from netsteward.tools.egress.relays import relay_links
from netsteward.tools.egress.settings import ExplainEgressSettings
from netsteward.tools.shared.cluster import read_one
from netsteward.tools.shared.debug import Target, Unreadable, find_targets, read_views
from netsteward.tools.shared.objects import Pod
from netsteward.tools.shared.output import fail

_OF_THE_ROUTER: tuple[Watch[Any], ...] = (FORWARDERS, RULES_MAPS, *SOURCES)


async def explain_egress(client: Client, flags: ExplainEgressSettings) -> Chain:
    objects = await read_objects(client, flags.egress)
    links = list(objects.links())
    if links[-1].state != "broken":
        links += await ask_relays(client, objects, flags.relay, flags.dial)
        links += filter(None, [await name_link(client, flags, objects.egress)])
    broken = next((it for it in links if it.state == "broken"), None)
    return Chain(show_key(flags.egress), links, broken)


async def read_objects(client: Client, key: Key, use: Use | None = None) -> Objects:
    """Reads both namespaces, or only the egress's if the user has no right to the router's."""
    egress = await read_one(client, replace(EGRESSES, namespace=key[0], name=key[1]))
    if egress is None:
        fail(f"NetworkEgress {show_key(key)} does not exist")

    async def read(namespace: str, *watches: Watch[Any]) -> dict[Watch[Any], Store[Any]]:
        return {it: await snapshot(client, replace(it, namespace=namespace)) for it in watches}

    stores: dict[Watch[Any], Store[Any]] = {it: Store() for it in (*_OF_THE_ROUTER, POLICIES)}
    stores |= await read(egress.metadata.namespace, EGRESS_SERVICES, COPIES)
    hidden = ""
    try:
        stores |= await read(egress.router[0], *_OF_THE_ROUTER)
    except Forbidden:
        hidden = f"you may not read the namespace {egress.router[0]}"
    with contextlib.suppress(Forbidden):
        stores |= await read(egress.router[0], POLICIES)
    return Objects(egress, View(stores, datetime.now(UTC)), hidden, use)


async def _find_relays(client: Client, objects: Objects) -> tuple[list[Target], list[Link]]:
    """The ready pods that can be asked, and a link for each relay that cannot."""
    router, found = objects.router, []
    why = "only someone who may read the router's namespace can ask it"
    if router is not None:
        labels = ",".join(
            f"{name}={value}" for name, value in router.forwarder.spec.selector.items()
        )
        pods = Watch(POD, Pod, router.forwarder.metadata.namespace, labels=labels)
        why = "it is no pod that runs `netsteward forward`: give its debug address with --relay"
        try:
            found = await find_targets(client, "forward", pods)
        except Forbidden as error:
            why = str(error)
    by_name, names = {target.pod[1]: target for target in found if target.pod}, objects.relays()
    unasked = [Link("relay", "unknown", why, name) for name in names if name not in by_name]
    return [by_name[name] for name in names if name in by_name], unasked


async def ask_relays(
    client: Client, objects: Objects, addresses: Sequence[Address], dial: bool
) -> list[Link]:
    """Reads the relays at these debug addresses, or else the router's pods."""
    targets, unasked = [Target(address) for address in addresses], list[Link]()
    if not targets:
        targets, unasked = await _find_relays(client, objects)
    ports = objects.ports
    query = {"ports": ",".join(str(port.forwarder_port) for port in ports)}
    if dial and ports:
        query["dial"] = split_destination(ports[0].dest)[0]
    links: list[Link] = []
    views = await read_views(targets, PATH, RelayView, query)
    for target, view in zip(targets, views, strict=True):
        if isinstance(view, Unreadable):
            links.append(Link("relay", "unknown", str(view), str(target)))
        else:
            links += relay_links(str(target), view, ports)
    return [*links, *unasked]
