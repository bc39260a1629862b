"""Turns caught flows into Allow rules.

Each firewall keeps its rules, and gains Allow rules before the rule that caught the traffic. Only
traffic from the cluster's own nodes and pods is ever let in. What goes out is allowed by the name
that the sender looked up, and for each workload by itself.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from api.firewall.addressset import AddressSet
from api.firewall.cluster import ClusterFirewall
from api.firewall.rule import ClusterRule
from api.meta import Json
from api.wording import some_names
from controllers.firewall.watches import FIREWALLS, SETS
from controllers.nodelocaldns.advice import rules_against_queries
from dataplane.nft.model.rules import PROTOCOL_NUMBERS, IpAddress
from manager.kube.client import Client
from netsteward.install.yaml_text import dump
from netsteward.tools.firewall.allow_rules import Wanted, amended
from netsteward.tools.firewall.directory import Directory, read_directory
from netsteward.tools.firewall.flows import FleetFlows, FlowKey, read_flows
from netsteward.tools.firewall.needs import is_node_cache
from netsteward.tools.firewall.peers import (
    MAX_LITERALS,
    PeerGroups,
)
from netsteward.tools.firewall.pods import PodGroup
from netsteward.tools.firewall.ports import Port
from netsteward.tools.firewall.settings import WhichFlowsSettings
from netsteward.tools.firewall.shadows import names_peers
from netsteward.tools.shared import output
from netsteward.tools.shared.cluster import read_all
from netsteward.tools.shared.output import Report, count

SCAN_PORTS = 20
"""A peer that is caught on more ports than this, which are not well known, is scanning."""
_SHOWN = 10
_WHY = {
    "outside": "from outside the cluster",
    "scan": "looks like a port scan",
    "meant": "the rule names this traffic, so it is taken to be meant",
    "no range": "pods share their range with others, so only you can name the pod network",
    "no pod": "the agent does not know which pod sent it",
    "no names": f"more than {MAX_LITERALS} addresses that the pods did not look up",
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
    scanners, peers = _scanners(seen.flows), PeerGroups(directory, existing, seen)
    refused: dict[tuple[str, str], list[FlowKey]] = defaultdict(list)
    alike: dict[tuple[str, str, PodGroup | None, Port], list[FlowKey]] = defaultdict(list)
    for flow in seen.flows:
        key, group = (flow.firewall, flow.rule), seen.groups.get(flow.pod)
        why = _why_not(flow, rules.get(key), directory, scanners, peers)
        if not why and bool(group) != bool(by_name[flow.firewall].spec.pods):
            why = _WHY["gone" if group else "no pod"]
        if why:
            refused[why, "/".join(key)].append(flow)
        else:
            alike[*key, group, flow.port].append(flow)
    wanted: dict[str, dict[str, Wanted]] = defaultdict(lambda: defaultdict(dict))
    for (firewall, rule, group, port), flows in alike.items():
        unnamed = [flow for flow in flows if not peers.names_of(flow)]
        if group and len({flow.peer for flow in unnamed}) > MAX_LITERALS:  # never "anywhere"
            refused[_WHY["no names"], f"{firewall}/{rule}"] += unnamed
            flows = list(filter(peers.names_of, flows))
        if flows:
            wanted[firewall][rule].setdefault(group, {})[port] = flows
    caught = sorted({flow.firewall for flow in seen.flows} & by_name.keys())
    if any(map(is_node_cache, directory.pods)):
        # It reuses its connections, so an audit misses them, and they last until a DNS pod moves.
        for name in caught:
            for protocol, firewall, deny in rules_against_queries(by_name.values(), name):
                if firewall == name and not deny.ports:
                    dns = Port(PROTOCOL_NUMBERS[protocol], 53)
                    wanted[name][deny.name].setdefault(None, {})[dns] = []
    items = [amended(by_name[name], wanted[name], peers) for name in caught]
    left_out = [_left_out(*key, flows, seen, directory) for key, flows in sorted(refused.items())]
    notes = [
        f"From {count(len(seen.flows), 'flow')} on {count(seen.agents, 'node')}. Read it before "
        "you apply it: what did not happen while the rules counted is missing.",
        *seen.gaps,
        *directory.notes,
        *(caution for _, cautions in items for caution in cautions),
    ]
    if any(by_name[name].spec.mode == "Audit" for name in caught):
        notes.append("When `firewall flows` shows only what you mean to stop, set mode: Enforce.")
    return Suggestion("v1", "List", [*peers.new, *(item for item, _ in items)], left_out, notes)


def _scanners(flows: Iterable[FlowKey]) -> set[tuple[str, IpAddress, str]]:
    unusual = (it for it in flows if it.port.name in ("", "node-ports"))
    odd = {(it.direction, it.peer, it.pod, it.port) for it in unusual}
    ports = Counter(each[:3] for each in odd)
    return {who for who, number in ports.items() if number > SCAN_PORTS}


def _why_not(
    flow: FlowKey,
    rule: ClusterRule | None,
    directory: Directory,
    scanners: set[tuple[str, IpAddress, str]],
    peers: PeerGroups,
) -> str | None:
    ingress, holder = flow.direction == "Ingress", directory.holder(flow.peer)
    if ingress and (holder is None or holder.kind in ("Service", "load balancer")):
        return _WHY["outside"]
    overlay = flow.port.is_mesh and holder is not None and holder.kind == "node"
    if (flow.direction, flow.peer, flow.pod) in scanners and not overlay:
        return _WHY["scan"]
    if rule is None or rule.action == "Allow" or rule.direction != flow.direction:
        return _WHY["gone"]
    names_the_pod = flow.pod and (rule.sources or rule.source_sets)
    if names_peers(rule) or names_the_pod or (rule.ports and flow.mode != "Audit"):
        return _WHY["meant"]
    return _WHY["no range"] if ingress and peers.would_let_others_in(flow.peer) else None


def _left_out(
    why: str, rule: str, flows: list[FlowKey], seen: FleetFlows, directory: Directory
) -> LeftOut:
    peers = {some_names(it.names) or str(directory.holder(it.peer) or it.peer) for it in flows}
    traffic = {f"{it.port} of {it.pod}" if it.pod else str(it.port) for it in flows}
    packets = sum(seen.flows[flow].packets for flow in flows)
    return LeftOut(why, rule, sorted(peers), sorted(traffic), packets)
