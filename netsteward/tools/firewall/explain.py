"""What a node's firewalls do with one packet of the node or of a pod, and why."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from ipaddress import ip_address, ip_network
from itertools import chain

from api.firewall.addressset import ADDRESS_SET, Members
from api.firewall.faults import rule_faults
from api.firewall.node import BYPASSED, NODE_FIREWALL, NodeFirewall, NodeFirewallSpec
from api.firewall.pods import CLUSTER_SET
from api.firewall.rule import sets_needed
from api.kind import NODE
from api.meta import show_key
from api.node import NodeState
from controllers.agent.firewalls.rules import firewall_name, to_firewall
from controllers.firewall.liveness import NOT_REPORTED, NotEnforcedReason
from controllers.firewall.watches import NAMESPACES, NODE_STATES
from dataplane.nft.model.rules import Firewall, IpAddress, Match, Packet
from dataplane.nft.model.verdict import Hit, Verdict, verdict
from manager.kube.client import Client
from manager.kube.watch import Watch
from netsteward.tools.firewall.cuts import address_sets
from netsteward.tools.firewall.directory import Directory, addresses_of, read_directory
from netsteward.tools.firewall.enforcement import doubts
from netsteward.tools.firewall.explanation import (
    UNKNOWN,
    MatchedRule,
    PacketExplained,
    assumptions,
    assumptions_of_names,
    could_decide,
    in_words,
)
from netsteward.tools.firewall.failsafes import kubelet_peers, read_failsafes
from netsteward.tools.firewall.rule_diff import describe
from netsteward.tools.firewall.settings import ICMP_FAMILY, ExplainPacketSettings
from netsteward.tools.firewall.visibility import visibility, visibility_from_pod
from netsteward.tools.shared import output
from netsteward.tools.shared.cluster import (
    read_all,
    read_existing,
    read_if_allowed,
    read_one,
    read_pod,
)
from netsteward.tools.shared.installed import find_agent
from netsteward.tools.shared.objects import UNFINISHED_PODS, Pod

_ECHO_REQUEST = {"ICMP": 8, "ICMPv6": 128}
_PUBLIC = {
    4: [ip_address(f"{first}.0.0.1") for first in range(1, 10)],
    6: [ip_address(f"{first}::1") for first in range(2600, 2610)],
}
"""For a name, which is not looked up, the one of these that the fewest rules name is taken."""
_EPHEMERAL_PORT = 49152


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
        """Whether the rules may not act. Those that only await an agent do not count."""
        failing = any(it is not NOT_REPORTED for it in self.doubts.values())
        return bool(self.missing or self._bypasses) or failing

    @property
    def doubt(self) -> str | None:
        """The first reason why the rules may not act, the wait for an agent included."""
        reasons = (it.message for it in self.doubts.values())
        return next(chain(reasons, self.caveats(), self._bypasses), None)

    @property
    def _bypasses(self) -> list[str]:
        found = (it.status.condition(BYPASSED) for it in self.resources if it.spec.pods)
        return [it.message for it in found if it]

    def caveats(self) -> Iterator[str]:
        for name, doubt in self.doubts.items():
            yield f"{name} is not known to be in the kernel: {doubt.message}"
        for name in self.missing:
            yield f"the AddressSet {name} is missing, and is taken to be empty"


async def explain_packet(
    client: Client, given: ExplainPacketSettings, directory: Directory | None = None
) -> PacketExplained:
    """Judges the packet. A caller that has read the `directory` spares a second reading."""
    pod = await _sending_pod(client, given)
    if pod is None:
        return await _explain(client, given, given.node or "", None)
    if pod.spec.host_network:
        found = await _explain(client, given, pod.spec.node_name, None)
        found.notes.append("the pod is on the host's network, so its packets are the node's")
        return found
    nodes = Directory(await read_if_allowed(client, NODE_STATES) if given.destination else ())
    holder = given.destination and nodes.holder(given.destination)
    if not given.destination or not holder or holder.kind != "node":
        return await _explain(client, given, pod.spec.node_name, pod, directory)
    to, source = (given.destination,), _of_family(pod.addresses, given)
    arriving = replace(given, pod=None, source=source, to=to, direction_given="Ingress")
    found = await _explain(client, arriving, holder.name, None)
    found.notes.append(
        "it stays in the cluster, so only the rules of the node that it goes to count"
    )
    return found


async def _sending_pod(client: Client, given: ExplainPacketSettings) -> Pod | None:
    """Finds the pod that --pod names, or that has the source address of an Egress packet."""
    if given.pod:
        pod = await read_pod(client, given.pod, Pod)
        return pod if pod.spec.node_name else output.fail("the pod is on no node yet")
    if given.direction == "Ingress" or not given.source:
        return None
    here = replace(UNFINISHED_PODS, fields=f"{UNFINISHED_PODS.fields},spec.nodeName={given.node}")
    return Directory(pods=await read_if_allowed(client, here)).pods_by_address.get(given.source)


async def _explain(
    client: Client,
    given: ExplainPacketSettings,
    name: str,
    pod: Pod | None,
    directory: Directory | None = None,
) -> PacketExplained:
    node = await read_existing(client, NODE, ("", name), NodeState)
    rules = await _rules_of(client, name, for_pods=pod is not None)
    agents = await find_agent(client, given.overrides)
    specs, source = rules.usable, _of_family(pod.addresses if pod else addresses_of(node), given)
    members = {each: found or () for each, found in rules.members.items()}
    if pod:
        members |= await _own_sets(client, pod, source, specs.values())
    sets = address_sets(members)
    firewalls = [to_firewall(owner, spec, sets) for owner, spec in specs.items()]
    packet = _packet(given, source, pod, firewalls, agents.flags.cluster_domain)
    failsafes = await read_failsafes(client, agents.flags)
    if pod:
        cluster = sets[CLUSTER_SET].networks if CLUSTER_SET in sets else ()
        inside = *cluster, *map(ip_network, failsafes.local_dns)
        if directory is None:
            directory = await read_directory(client) if given.destination else Directory()
        where = visibility_from_pod(packet.destination, directory, inside)
    else:
        if packet.direction == "Egress":
            peers = await kubelet_peers(client, name)
            failsafes = replace(failsafes, peers=(*failsafes.peers, *peers))
        where = await visibility(client, packet, node, failsafes.local_dns)
    unseen, notes, result = where.unseen, list(where.notes), Verdict("Allow")
    seeing = [each for each in firewalls if each.sees(packet)]
    if pod and not unseen and not seeing and not rules.in_doubt:
        unseen = f"it comes from pod {show_key(pod.metadata.key)}, which no firewall selects"
    if not unseen:
        result = verdict(firewalls, failsafes, packet)
        notes += [*rules.caveats(), *assumptions(rules.resources, seeing, packet, result.action)]
        notes += assumptions_of_names(given, seeing, packet, result)

    def match(hit: Hit) -> MatchedRule:
        rule = specs[hit.firewall.name].rules[hit.firewall.rules.index(hit.rule)]
        return MatchedRule(hit.firewall.name, rule.name, hit.firewall.priority, describe(rule))

    unless = None if unseen else could_decide(given, seeing, packet, result)
    only_if_held = where.unsure if result.action != "Allow" else None
    in_doubt = only_if_held or (rules.in_doubt and not unseen and not result.failsafe)
    return PacketExplained(
        name,
        in_words(packet, given, pod),
        UNKNOWN if in_doubt else result.action,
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
        doubt=rules.doubt,
        unless=match(unless) if unless else None,
    )


async def _rules_of(client: Client, node: str, *, for_pods: bool) -> _NodeRules:
    watch = Watch(NODE_FIREWALL, NodeFirewall, fields=f"spec.nodeName={node}")
    resources = [it for it in await read_all(client, watch) if bool(it.spec.pods) == for_pods]
    named = {name for it in resources for name in sets_needed(it.spec.rules, it.spec.pods)}
    sets = {
        it: await read_one(client, Watch(ADDRESS_SET, Members, name=it)) for it in sorted(named)
    }
    members = {name: found.status.addresses if found else None for name, found in sets.items()}
    return _NodeRules(resources, members, await doubts(client, resources, node))


async def _own_sets(
    client: Client, pod: Pod, address: IpAddress, specs: Iterable[NodeFirewallSpec]
) -> dict[str, tuple[str, ...]]:
    """Gives each selector's set this pod's address, or none."""
    namespace = await read_one(client, replace(NAMESPACES, name=pod.metadata.namespace))
    labels = pod.metadata.labels, namespace.metadata.labels if namespace else {}
    selectors = (each for spec in specs for each in spec.selectors.items())
    return {name: (str(address),) if it.matches(*labels) else () for name, it in selectors}


def _packet(
    given: ExplainPacketSettings,
    own: IpAddress,
    pod: Pod | None,
    firewalls: Sequence[Firewall],
    cluster_domain: str,
) -> Packet:
    names, destination = (given.name,) if given.name else (), given.destination
    if f".{given.name}".endswith(f".{cluster_domain}"):
        names = ()  # no rule by name believes it
        if not destination:
            output.fail(f"{given.name} is within the cluster's domain: give --to its address")
    if given.direction == "Egress" and not destination:
        matches = [rule.match for each in firewalls for rule in each.rules]
        destination = min(
            _PUBLIC[own.version], key=lambda it: sum(_names_address(each, it) for each in matches)
        )
    icmp_type = given.icmp_type
    return Packet(
        given.direction,
        given.protocol,
        given.source or own,
        destination or own,
        given.port or 0,
        given.interface or "",
        given.source_port or _EPHEMERAL_PORT,
        _ECHO_REQUEST.get(given.protocol) if icmp_type is None else icmp_type,
        given.icmp_code,
        protocol_number=given.protocol_number,
        names=names,
        from_pod=pod is not None,
    )


def _names_address(match: Match, address: IpAddress) -> bool:
    ends = match.families.get(address.version)
    return ends is not None and int(address) in ends.destinations


def _of_family(addresses: Sequence[IpAddress], given: ExplainPacketSettings) -> IpAddress:
    """Picks the sender's or receiver's address that suits the packet, or the unspecified one."""
    if given.source and given.source in addresses:
        return given.source
    known = given.source or given.destination
    usual = addresses[0].version if addresses else 4
    family = known.version if known else ICMP_FAMILY.get(given.protocol, usual)
    fitting = (each for each in addresses if each.version == family)
    return next(fitting, ip_address("0.0.0.0" if family == 4 else "::"))
