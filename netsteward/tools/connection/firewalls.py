"""What the firewalls do with the connection's first packet, by `explain packet`."""

from typing import Any

import click
from msgspec.structs import replace

from api.meta import Key, show_key
from manager.kube.client import Client
from manager.kube.errors import Forbidden, NotFound
from netsteward.tools.connection.links import Destination, Link, LinkName
from netsteward.tools.connection.settings import ExplainConnectionSettings
from netsteward.tools.egress.links import State
from netsteward.tools.firewall.directory import Directory, addresses_of
from netsteward.tools.firewall.explain import explain_packet
from netsteward.tools.firewall.explanation import PacketExplained
from netsteward.tools.firewall.settings import ExplainPacketSettings
from netsteward.tools.firewall.visibility import visibility_from_pod
from netsteward.tools.shared.objects import Pod

_VERBS = {"Allow": "allows", "Deny": "denies", "Reject": "rejects"}


class Firewalls:
    def __init__(
        self, client: Client, given: ExplainConnectionSettings, directory: Directory
    ) -> None:
        self._client, self._given, self._directory = client, given, directory

    async def leaving(self, pod: Pod, to: Destination) -> Link | None:
        """Judges the pod's own firewalls, or on the host's network its node's."""
        if to.address and not pod.spec.host_network:
            if self._node_at(to):
                return None  # only that node's rules count
            # This much needs no right to the firewalls.
            if unseen := visibility_from_pod(to.address, self._directory, ()).unseen:
                return Link("firewall", "ok", f"no rule applies: {unseen}")
        return (await self.of_pod("firewall", pod.metadata.key, to))[0]

    async def of_pod(
        self, link: LinkName, pod: Key, to: Destination
    ) -> tuple[Link, PacketExplained | None]:
        return await self._judge(link, f"--pod {show_key(pod)}", to, pod=pod)

    async def arriving(self, pod: Pod, to: Destination, *, by_service: bool = False) -> Link | None:
        """Judges the rules of the node that has the address, if one has."""
        node, home = self._node_at(to), self._directory.nodes.get(pod.spec.node_name)
        is_local = node == pod.spec.node_name
        # The pod's own node sees a Service's address, and not the endpoint's.
        if not (node and to.address) or (is_local and (by_service or pod.spec.host_network)):
            return None
        links = []
        # On the way to another node, many network plugins masquerade the pod as its node.
        for addresses in pod.addresses, addresses_of(home) if home and not is_local else ():
            if source := next((it for it in addresses if it.version == to.address.version), None):
                who, sender = f"--node {node} --from {source}", {"node": node, "source": source}
                links.append((await self._judge("destination's firewall", who, to, **sender))[0])
        if len({it.state for it in links}) > 1:
            other = f"if the network plugin masquerades the pod, {links[1].finding}"
            return replace(links[0], state="unknown", finding=f"{links[0].finding}; {other}")
        return next(iter(links), None)

    def _node_at(self, to: Destination) -> str | None:
        holder = to.address and self._directory.holder(to.address)
        return holder.name if holder and holder.kind == "node" else None

    async def _judge(
        self, link: LinkName, who: str, to: Destination, **sender: Any
    ) -> tuple[Link, PacketExplained | None]:
        ends, protocol = tuple(filter(None, (to.name, to.address))), self._given.protocol
        packet = self._given.for_tool(
            ExplainPacketSettings, to=ends, port=to.port, protocol_name=protocol, **sender
        )
        try:
            found = await explain_packet(self._client, packet, self._directory)
        except Forbidden:
            return Link(link, "unknown", "you may not read the nodes and their firewalls"), None
        except (NotFound, click.ClickException) as error:
            return Link(link, "unknown", str(error)), None
        flags = [who, *(f"--to {it}" for it in ends), f"--port {to.port} --protocol {protocol}"]
        details = f"netsteward explain packet {' '.join(flags)}" if ends else ""
        return Link(link, *_in_words(found), details), found


def _in_words(found: PacketExplained) -> tuple[State, str]:
    if found.unseen:
        return "ok", f"no rule applies: {found.unseen}"
    if found.failsafe:
        return "ok", f"on {found.node}, a failsafe lets it pass: {found.failsafe}"
    decider = f"the rule {found.decided_by.label}" if found.decided_by else "no rule"
    verb = _VERBS[found.rules_say] if found.decided_by else "stops"
    finding = f"on {found.node}, {decider} {verb} it"
    if found.doubt:
        return "unknown", f"{finding}, but {found.doubt}"
    if found.unless:
        return "unknown", f"{finding}, unless {found.unless.label} takes it: {found.unless.text}"
    return "ok" if found.rules_say == "Allow" else "broken", finding
