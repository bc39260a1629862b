"""Turns caught flows into Allow rules.

Each firewall keeps its rules, and gains Allow rules before the rule that caught the traffic. Only
traffic from the cluster's own nodes and pods is ever let in.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from api.firewall.addressset import AddressSet
from api.firewall.cluster import CLUSTER_FIREWALL, ClusterFirewall
from api.firewall.rule import ClusterRule
from api.meta import Json
from api.wording import some_names
from controllers.firewall.watches import FIREWALLS, SETS
from dataplane.nft.model.rules import IpAddress
from dataplane.nft.model.spans import Spans
from manager.kube.client import Client
from netsteward.install.yaml_text import dump
from netsteward.tools.firewall.directory import Directory, read_directory
from netsteward.tools.firewall.flows import FleetFlows, FlowKey, read_flows
from netsteward.tools.firewall.peers import PeerGroups, Peers, as_name, unused_name, written_fields
from netsteward.tools.firewall.ports import Port
from netsteward.tools.firewall.settings import WhichFlowsSettings
from netsteward.tools.firewall.shadows import names_peers
from netsteward.tools.shared import output
from netsteward.tools.shared.cluster import read_all
from netsteward.tools.shared.output import Report, count

SCAN_PORTS = 20
"""A peer that is caught on more ports than this, which are not well known, is scanning."""
_MAX_PORTS, _MAX_TYPES = 256, 32
_SHOWN = 10
_SCOPE = (
    *("direction", "nodeSelector", "interfaces"),
    *("sources", "sourceSets", "destinations", "destinationSets"),
)
_WHY = {
    "outside": "from outside the cluster",
    "scan": "looks like a port scan",
    "meant": "the rule names this traffic, so it is taken to be meant",
    "no range": "pods share their range with others, so only you can name the pod network",
    "gone": "the firewall no longer has that rule",
}


class LeftOut(Report):
    reason: str
    rule: str
    peers: list[str]
    traffic: list[str]
    packets: int

    def __str__(self) -> str:
        what = f"{some_names(self.traffic)} with {some_names(self.peers)}"
        return f"{self.rule}: {what}, {count(self.packets, 'packet')} ({self.reason})"


class Suggestion(Report):
    """The objects to apply. As JSON it is a List, which kubectl and `check` read."""

    api_version: str
    kind: str
    items: list[Json]
    left_out: list[LeftOut]
    notes: list[str]

    def show(self) -> None:
        comments = [*self.notes, *(f"Not allowed: {each}" for each in self.left_out[:_SHOWN])]
        if len(self.left_out) > _SHOWN:
            comments.append(
                f"-o json lists {len(self.left_out) - _SHOWN} more that are not allowed."
            )
        for line in [
            *(f"# {each}" for each in comments),
            *dump(self.items, compact=True).splitlines(),
        ]:
            output.line(line)


async def read_suggestion(client: Client, flags: WhichFlowsSettings) -> Suggestion:
    seen, directory = await read_flows(client, flags), await read_directory(client)
    found = suggest(
        seen, directory, await read_all(client, FIREWALLS), await read_all(client, SETS)
    )
    if not found.items:
        output.fail(
            "no ClusterFirewall has caught a packet yet: apply one with a Deny rule, in Audit mode"
        )
    return found


def suggest(
    seen: FleetFlows,
    directory: Directory,
    firewalls: Iterable[ClusterFirewall],
    existing: Iterable[AddressSet],
) -> Suggestion:
    by_name = {firewall.metadata.name: firewall for firewall in firewalls}
    rules = {
        (name, it.name): it for name, each in by_name.items() for it in each.spec.cluster_rules
    }
    scanners, sets = _scanners(seen.flows), PeerGroups(directory, existing, seen)
    wanted: dict[tuple[str, str], dict[Port, set[IpAddress]]] = defaultdict(
        lambda: defaultdict(set)
    )
    refused: dict[tuple[str, str], list[FlowKey]] = defaultdict(list)
    for flow in seen.flows:
        key = flow.firewall, flow.rule
        if why := _why_not(flow, rules.get(key), directory, scanners, sets):
            refused[why, "/".join(key)].append(flow)
        else:
            wanted[key][flow.port].add(flow.peer)
    caught = sorted({flow.firewall for flow in seen.flows} & by_name.keys())
    amended = [_amended(by_name[name], wanted, sets) for name in caught]
    left_out = [_left_out(*key, flows, seen, directory) for key, flows in sorted(refused.items())]
    notes = [
        f"From {count(len(seen.flows), 'flow')} on {count(seen.agents, 'node')}. Read it before "
        "you apply it: what did not happen while the rules counted is missing.",
        *seen.gaps,
        *directory.notes,
        *(caution for _, cautions in amended for caution in cautions),
    ]
    if any(by_name[name].spec.mode == "Audit" for name in caught):
        notes.append("When `firewall flows` shows only what you mean to stop, set mode: Enforce.")
    return Suggestion("v1", "List", [*sets.new, *(item for item, _ in amended)], left_out, notes)


def _scanners(flows: Iterable[FlowKey]) -> set[tuple[str, IpAddress]]:
    odd = {(it.direction, it.peer, it.port) for it in flows if it.port.name in ("", "node-ports")}
    ports = Counter((direction, peer) for direction, peer, _ in odd)
    return {who for who, number in ports.items() if number > SCAN_PORTS}


def _why_not(
    flow: FlowKey,
    rule: ClusterRule | None,
    directory: Directory,
    scanners: set[tuple[str, IpAddress]],
    sets: PeerGroups,
) -> str | None:
    ingress, holder = flow.direction == "Ingress", directory.holder(flow.peer)
    if ingress and (holder is None or holder.kind in ("Service", "load balancer")):
        return _WHY["outside"]
    overlay = flow.port.is_mesh and holder is not None and holder.kind == "node"
    if (flow.direction, flow.peer) in scanners and not overlay:
        return _WHY["scan"]
    if rule is None or rule.action == "Allow" or rule.direction != flow.direction:
        return _WHY["gone"]
    if names_peers(rule) or (rule.ports and flow.mode != "Audit"):
        return _WHY["meant"]
    return _WHY["no range"] if ingress and sets.would_let_others_in(flow.peer) else None


def _left_out(
    why: str, rule: str, flows: list[FlowKey], seen: FleetFlows, directory: Directory
) -> LeftOut:
    peers = {str(directory.holder(flow.peer) or flow.peer) for flow in flows}
    traffic = {str(flow.port) for flow in flows}
    packets = sum(seen.flows[flow].packets for flow in flows)
    return LeftOut(why, rule, sorted(peers), sorted(traffic), packets)


def _amended(
    firewall: ClusterFirewall,
    wanted: Mapping[tuple[str, str], Mapping[Port, set[IpAddress]]],
    sets: PeerGroups,
) -> tuple[Json, list[str]]:
    """Returns the firewall with its new rules, and a comment on each that needs a second look."""
    name, rules, cautions = firewall.metadata.name, [], []
    taken = {rule.name for rule in firewall.spec.cluster_rules}
    for rule in firewall.spec.cluster_rules:
        for allow, caution in _allows(rule, wanted.get((name, rule.name), {}), sets):
            allow["name"] = unused_name(allow["name"], taken)
            taken.add(allow["name"])
            rules.append(allow)
            if caution:
                cautions.append(f"Check {name}/{allow['name']}: it {caution}.")
        rules.append(written_fields(rule))
    spec = {"mode": firewall.spec.mode} | written_fields(firewall.spec)
    spec.pop("clusterRules")
    body = {"metadata": {"name": name}, "spec": spec | {"clusterRules": rules}}
    return CLUSTER_FIREWALL.type_meta | body, cautions


def _allows(
    deny: ClusterRule, wanted: Mapping[Port, set[IpAddress]], sets: PeerGroups
) -> Iterator[tuple[Json, str]]:
    """Yields a rule for each well-known use, and one for each other protocol and group of peers."""
    alike: dict[tuple[str, int, Peers], list[Port]] = defaultdict(list)
    for port in sorted(wanted, key=lambda it: (it.protocol_number, it.number or 0)):
        alike[port.name, port.protocol_number, sets.covering(wanted[port], port)].append(port)
    far, towards = ("source", "from") if deny.direction == "Ingress" else ("destination", "to")
    # It lets through nothing that the Deny rule would not have caught.
    scope = {key: value for key, value in written_fields(deny).items() if key in _SCOPE}
    for (use, _, peers), ports in alike.items():
        group = peers.sets[0] if len(peers.sets) == 1 and not peers.ranges else "peers"
        name = use or as_name(f"{ports[0].protocol_name}-{towards}-{group}")
        ends = {f"{far}Sets": list(peers.sets), f"{far}s": list(peers.ranges)}
        for traffic in _traffic(ports):
            given = {key: value for key, value in ends.items() if value}
            yield {"name": name, "action": "Allow"} | scope | traffic | given, peers.caution


def _traffic(ports: list[Port]) -> Iterator[Json]:
    """Yields the fields that match these ports of one protocol, within the limits of a rule."""
    first, numbers = ports[0], [port.number for port in ports if port.number is not None]
    if first.protocol == "Any":
        yield {"protocolNumber": first.protocol_number}
    elif not numbers:
        yield {"protocol": first.protocol}
    elif first.is_icmp:
        yield {"protocol": first.protocol, "icmpTypes": numbers[:_MAX_TYPES]}
    else:
        spans = Spans((number, number) for number in numbers)
        values = [low if low == high else f"{low}-{high}" for low, high in spans]
        for start in range(0, len(values), _MAX_PORTS):
            yield {"protocol": first.protocol, "ports": values[start : start + _MAX_PORTS]}
