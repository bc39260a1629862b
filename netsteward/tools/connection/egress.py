"""The way through an egress, by `explain egress`, and its router's firewalls."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from api.egress.spec import NetworkEgress
from api.meta import Key, show_key
from controllers.egress.watches import EGRESSES
from dataplane.relay.rules import split_destination
from manager.kube.client import Client
from manager.kube.errors import Forbidden
from netsteward.tools.connection.firewalls import Firewalls
from netsteward.tools.connection.links import Destination, Link
from netsteward.tools.connection.settings import ExplainConnectionSettings
from netsteward.tools.egress.explain import ask_relays, read_objects
from netsteward.tools.egress.links import Link as EgressLink
from netsteward.tools.egress.objects import Objects, Use
from netsteward.tools.shared.cluster import read_if_allowed
from netsteward.tools.shared.objects import first_address

_RANKS = {"broken": 0, "unknown": 1, "ok": 2}
_SYMPTOMS = {"Deny": "timeout", "Reject": "refused"}
"""How a dial ends that a rule has stopped."""


async def egress_links(
    client: Client, given: ExplainConnectionSettings, key: Key, use: Use, firewalls: Firewalls
) -> AsyncIterator[Link]:
    details = f"netsteward explain egress {show_key(key)}"
    try:
        objects = await read_objects(client, key, use)
    except Forbidden:
        yield Link("egress", "unknown", f"you may not read the egress {show_key(key)}", details)
        return
    links = list(objects.links())
    if links[-1].state != "broken":
        links += await ask_relays(client, objects, given.relay, given.dial)
    worst = min((it for it in links if it.link != "target"), key=_rank)
    way = f"router {show_key(objects.egress.router)} relays it"
    yield Link("egress", worst.state, way if worst.state == "ok" else _named(worst), details)
    if objects.ports:
        targets = [it for it in links if it.link == "target"]
        yield await _onward_link(objects, targets, firewalls)
        if target := min(targets, key=_rank, default=None):
            yield Link("target", target.state, target.finding, details)


async def _onward_link(
    objects: Objects, targets: Sequence[EgressLink], firewalls: Firewalls
) -> Link:
    """Judges the relays' own connections to the target.

    If those go through NetBird's tunnel, the rules see only the tunnel's packets. So a verdict
    counts only if the last dial bears it out.
    """
    host, port = split_destination(objects.ports[0].dest)
    address = first_address([host])
    to, links = Destination(port, address, "" if address else host.lower().removesuffix(".")), []
    for relay in objects.relays():
        if first_address([relay]):
            links.append(Link("router's firewall", "unknown", f"the relay {relay} is no pod"))
            continue
        pod = objects.egress.router[0], relay
        link, found = await firewalls.of_pod("router's firewall", pod, to)
        dials = [it for it in targets if it.relay == show_key(pod)] or targets
        if found and not found.unseen:
            if dials and all(it.state == "ok" for it in dials):
                link.state, link.finding = "ok", f"{relay} got through with its last dial"
            elif all(it.outcome != _SYMPTOMS.get(found.rules_say) for it in dials):
                link.state = "unknown"
                link.finding += "; inside NetBird's tunnel, rules see only the tunnel's packets"
        links.append(link)
    return min(links, key=_rank)


async def unused_egress(client: Client, namespace: str, host: str) -> str | None:
    """Points to an egress of the namespace that has this name or target."""
    egresses = await read_if_allowed(client, replace(EGRESSES, namespace=namespace))
    name = next((it.metadata.name for it in egresses if host in _names_of(it)), None)
    return name and f"{host} is not seen to lead to the Service of the egress {namespace}/{name}"


def _names_of(egress: NetworkEgress) -> list[str]:
    target = egress.spec.target
    named = [target.fqdn.hostname.lower().removesuffix(".")] if target.fqdn else []
    return [egress.metadata.name, *named, *([target.ip.address] if target.ip else [])]


def _rank(link: Link | EgressLink) -> int:
    return _RANKS[link.state]


def _named(link: EgressLink) -> str:
    return f"{link.link} {link.relay}".strip() + f": {link.finding}"
