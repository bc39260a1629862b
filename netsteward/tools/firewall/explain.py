"""What a node's firewalls do with one packet, and why."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from ipaddress import ip_address

import msgspec

from api.firewall.addressset import ADDRESS_SET, Members
from api.firewall.faults import rule_faults
from api.firewall.node import BYPASSED, NODE_FIREWALL, NodeFirewall, NodeFirewallSpec
from api.kind import NODE
from api.node import NodeState
from controllers.agent.firewalls.rules import firewall_name, to_firewall
from controllers.firewall.liveness import NOT_REPORTED, NotEnforcedReason
from dataplane.nft.model.rules import IpAddress, Packet
from dataplane.nft.model.verdict import Hit, Verdict, verdict
from manager.kube.client import Client
from manager.kube.watch import Watch
from netsteward.tools.firewall.cuts import address_sets
from netsteward.tools.firewall.directory import addresses_of
from netsteward.tools.firewall.enforcement import doubts
from netsteward.tools.firewall.failsafes import kubelet_peers, read_failsafes
from netsteward.tools.firewall.ports import Port
from netsteward.tools.firewall.rule_diff import describe
from netsteward.tools.firewall.settings import ExplainPacketSettings
from netsteward.tools.firewall.visibility import visibility
from netsteward.tools.shared import output
from netsteward.tools.shared.cluster import read_all, read_one
from netsteward.tools.shared.installed import find_agent
from netsteward.tools.shared.output import Report

_ECHO_REQUEST = {"ICMP": 8, "ICMPv6": 128}
_EPHEMERAL_PORT = 49152
_UNKNOWN = "Unknown"


class Match(Report):
    firewall: str
    rule: str
    priority: int
    text: str

    def __str__(self) -> str:
        return f"firewall {self.firewall} (priority {self.priority}), rule {self.rule}: {self.text}"


class PacketExplained(Report):
    node: str
    packet: str
    verdict: str
    decided_by: Match | None
    failsafe: str | None
    overridden: Match | None
    audited: list[Match]
    flags_from: str
    notes: list[str]
    rules_say: str = ""
    """The verdict if the node enforces its rules. `verdict` is Unknown where that is in doubt."""
    enforced: bool = False
    """Whether the rules are known to be in the node's kernel now."""
    unseen: str | None = None
    """Why no rule sees the packet."""
    only_if_held: str | None = None
    """An address that the node may not hold. If it does not, the packet passes unseen."""

    def show(self) -> None:
        failsafe = self.failsafe and f"failsafe: {self.failsafe}"
        unseen = self.unseen and f"No rule sees this packet: {self.unseen}"
        verdict = self.verdict
        if self.only_if_held:
            verdict = f"Allow, unless the node holds {self.only_if_held}; then {self.rules_say}"
        elif verdict == _UNKNOWN:
            verdict += ": the node is not known to enforce its rules"
        elif self.decided_by and not self.enforced:
            verdict += ", once the node enforces its rules"
        output.fields(
            [
                ("Packet", f"{self.packet} on {self.node}"),
                ("Verdict", verdict),
                ("Decided by", str(self.decided_by or failsafe or unseen or "no rule matches")),
                ("Overrides", str(self.overridden or "")),
                *(("Audited by", str(match)) for match in self.audited),
                ("Failsafes", self.flags_from),
                *(("Note", note) for note in self.notes),
            ]
        )


@dataclass(frozen=True)
class _NodeRules:
    """What a node has been given, and how far it is known to enforce that."""

    resources: Sequence[NodeFirewall]
    members: Mapping[str, tuple[str, ...] | None]
    """Of each set that the rules name; None if it is missing."""
    doubts: Mapping[str, NotEnforcedReason]

    @property
    def usable(self) -> dict[str, NodeFirewallSpec]:
        valid = (each for each in self.resources if not any(rule_faults(each.spec.rules, "")))
        return {firewall_name(each): each.spec for each in valid}

    @property
    def missing(self) -> list[str]:
        return [name for name, found in self.members.items() if found is None]

    @property
    def in_doubt(self) -> bool:
        """Whether the kernel may hold other rules. Those that only await an agent do not count."""
        return bool(self.missing) or any(it is not NOT_REPORTED for it in self.doubts.values())

    def caveats(self) -> Iterator[str]:
        for name, doubt in self.doubts.items():
            yield f"{name} is not known to be in the kernel: {doubt.message}"
        for name in self.missing:
            yield f"the AddressSet {name} is missing, and is taken to be empty"


async def explain_packet(client: Client, given: ExplainPacketSettings) -> PacketExplained:
    name = given.node
    node = msgspec.json.decode(await client.get(NODE, ("", name)), type=NodeState)
    rules, agents = await _rules_of(client, name), await find_agent(client, given.overrides)
    packet, specs = _packet(given, node), rules.usable
    failsafes = await read_failsafes(client, agents.flags)
    if packet.direction == "Egress":
        failsafes = replace(failsafes, peers=(*failsafes.peers, *await kubelet_peers(client, name)))
    where = await visibility(client, packet, node, failsafes.local_dns)
    unseen, notes, result = where.unseen, list(where.notes), Verdict("Allow")
    if not unseen:
        sets = address_sets({each: found or () for each, found in rules.members.items()})
        firewalls = [to_firewall(owner, spec, sets) for owner, spec in specs.items()]
        result = verdict(firewalls, failsafes, packet)
        notes += [*rules.caveats(), *_assumptions(rules.resources, packet, result.action)]

    def match(hit: Hit) -> Match:
        rule = specs[hit.firewall.name].rules[hit.firewall.rules.index(hit.rule)]
        return Match(hit.firewall.name, rule.name, hit.firewall.priority, describe(rule))

    only_if_held = where.unsure if result.action != "Allow" else None
    in_doubt = only_if_held or (rules.in_doubt and not unseen and not result.failsafe)
    return PacketExplained(
        name,
        _in_words(packet),
        _UNKNOWN if in_doubt else result.action,
        match(result.decided_by) if result.decided_by else None,
        result.failsafe,
        match(result.overridden) if result.overridden else None,
        list(map(match, result.audited)),
        agents.origin,
        notes,
        rules_say=result.action,
        enforced=bool(rules.resources) and not any(rules.caveats()),
        unseen=unseen,
        only_if_held=only_if_held,
    )


async def _rules_of(client: Client, node: str) -> _NodeRules:
    watch = Watch(NODE_FIREWALL, NodeFirewall, fields=f"spec.nodeName={node}")
    resources = await read_all(client, watch)
    named = {name for each in resources for rule in each.spec.rules for name in rule.sets}
    sets = {
        it: await read_one(client, Watch(ADDRESS_SET, Members, name=it)) for it in sorted(named)
    }
    members = {name: found.status.addresses if found else None for name, found in sets.items()}
    return _NodeRules(resources, members, await doubts(client, resources, node))


def _packet(given: ExplainPacketSettings, node: NodeState) -> Packet:
    peer = given.source or given.destination
    assert peer is not None  # the command asks for one of them
    own = _own_address(node, peer.version)
    icmp_type = given.icmp_type
    return Packet(
        given.direction,
        given.protocol,
        given.source or own,
        given.destination or own,
        given.port or 0,
        given.interface or "",
        given.source_port or _EPHEMERAL_PORT,
        _ECHO_REQUEST.get(given.protocol) if icmp_type is None else icmp_type,
        given.icmp_code,
        protocol_number=given.protocol_number,
    )


def _own_address(node: NodeState, family: int) -> IpAddress:
    own = (each for each in addresses_of(node) if each.version == family)
    return next(own, ip_address("0.0.0.0" if family == 4 else "::"))


def _in_words(packet: Packet) -> str:
    source, destination = (
        "the node" if each.is_unspecified else each for each in (packet.source, packet.destination)
    )
    what = f" type {packet.icmp_type}" if packet.icmp_type is not None else ""
    what += f" port {packet.port}" if packet.port else ""
    via = f" via {packet.interface}" if packet.interface else ""
    protocol = Port(packet.number or 0).protocol_name
    return f"{packet.direction} {protocol} from {source} to {destination}{what}{via}"


def _assumptions(resources: Sequence[NodeFirewall], packet: Packet, action: str) -> Iterator[str]:
    """Lists what the verdict takes for granted."""
    if not resources:
        yield "this node has no NodeFirewall"
    rules = [
        rule for each in resources for rule in each.spec.rules if rule.direction == packet.direction
    ]
    for each in resources:
        if bypassed := each.status.condition(BYPASSED):
            yield f"in firewall {firewall_name(each)}, {bypassed.message}"
    if not packet.interface and any(rule.interfaces for rule in rules):
        yield "rules that name interfaces are taken not to match: give --interface"
    if packet.destination.is_unspecified and any(
        it.destinations or it.destination_sets for it in rules
    ):
        yield "some rules name destinations, and the node's address is unknown: give --to"
    if packet.source.is_unspecified and any(it.sources or it.source_sets for it in rules):
        yield "some rules name sources, and the node's address is unknown: give --from"
    if packet.direction == "Egress" and action != "Allow":
        yield "the API server's load balancer passes too, where the agent or the kubelet uses one"
