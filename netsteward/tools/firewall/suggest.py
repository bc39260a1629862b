"""Turns caught flows into Allow rules. No I/O.

Each firewall keeps its rules, and gains Allow rules before the rule that caught the traffic. Only
traffic from the cluster's own nodes and pods is ever let in.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from ipaddress import ip_network
from itertools import count as count_from
from typing import NamedTuple

import msgspec

from api.firewall.addressset import ADDRESS_SET, AddressSet, AddressSetSpec, NodeAddresses
from api.firewall.cluster import CLUSTER_FIREWALL, ClusterFirewall
from api.firewall.rule import ClusterRule
from api.meta import Json
from api.selector import LabelSelector
from api.wording import some_names
from dataplane.nft.model.rules import IpAddress, Network
from dataplane.nft.model.spans import Spans
from netsteward.install.yaml_text import dump
from netsteward.tools.firewall.directory import Directory, addresses_of
from netsteward.tools.firewall.flows import Caught, Seen
from netsteward.tools.firewall.ports import Port
from netsteward.tools.firewall.shadows import names_peers
from netsteward.tools.shared import output
from netsteward.tools.shared.output import Report, count

SCAN_PORTS = 20
"""A peer that is caught on more ports than this, which are not well known, is scanning."""
_MAX_LITERALS = 8
_POD_PREFIX = {4: 16, 6: 48}
"""The usual length of a pod network's prefix. Today's pods may fill only a corner of it."""
_MAX_PORTS, _MAX_TYPES = 256, 32
_GROUPING_LABEL = re.compile("role|pool|nodegroup")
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
    """As JSON it is a List, which kubectl and `check` read."""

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


class _Peers(NamedTuple):
    """The far end of a rule. With neither sets nor ranges it is anyone."""

    sets: tuple[str, ...]
    ranges: tuple[str, ...]
    caution: str = ""
    """Why a person should look at such a rule."""


class _Sets:
    """Names the groups that peers belong to, and reuses the cluster's own sets where they fit."""

    def __init__(self, directory: Directory, existing: Iterable[AddressSet], seen: Seen) -> None:
        self.new: list[Json] = []
        self._directory = directory
        self._specs = {each.metadata.name: each.spec for each in existing}
        self._pod_networks = dict(_around_all_pods(directory))
        strangers = (it.peer for it in seen.flows if it.direction == "Ingress")
        others = {it for it in strangers if not directory.holder(it)}
        others.update(it for node in directory.nodes.values() for it in addresses_of(node))
        self._only_pods = {
            family: not around.is_global and not any(each in around for each in others)
            for family, around in self._pod_networks.items()
        }
        self._label_counts = Counter(
            label
            for node in directory.nodes.values()
            for label in node.metadata.labels.items()
            if _GROUPING_LABEL.search(label[0])
        )

    def would_let_others_in(self, peer: IpAddress) -> bool:
        """Whether the peer is a pod whose only known range is not the pods' alone."""
        holder = self._directory.holder(peer)
        is_pod = holder and holder.kind == "pod" and not self._directory.pod_range(peer)
        return bool(is_pod) and not self._only_pods[peer.version]

    def covering(self, peers: set[IpAddress], port: Port) -> _Peers:
        nodes: dict[IpAddress, str] = {}
        sets, networks, others = set(), set(), set()
        for peer in peers:
            holder, pods = self._directory.holder(peer), self._pod_networks.get(peer.version)
            if holder and holder.kind == "node":
                nodes[peer] = holder.name
            elif self._directory.pod_range(peer):
                sets.add(self._named("pods", NodeAddresses(types=("PodCIDR",))))
            elif pods and peer in pods and self._is_a_pod(peer):
                networks.add(pods)
            else:  # only Egress has these
                others.add(peer)
        others = {each for each in others if not any(each in it for it in networks)}
        if len(others) > _MAX_LITERALS:
            caution = f"allows every destination, since it saw {len(others)}: narrow it if you can"
            return _Peers((), (), caution)
        if nodes:
            sets.add(self._of_nodes(nodes, everyone=port.is_mesh))
        cautions = [f"guesses that all of {each} is the pod network" for each in networks]
        if not all(map(self._directory.holder, others)):
            cautions.append("names only the addresses that were seen, and a DNS name may move")
        ranges = tuple(sorted(map(str, (*networks, *others))))
        return _Peers(tuple(sorted(sets)), ranges, "; ".join(sorted(cautions)))

    def _is_a_pod(self, peer: IpAddress) -> bool:
        """Takes an unknown address for that of a pod that has gone, if only pods are around it."""
        holder = self._directory.holder(peer)
        return holder.kind == "pod" if holder else self._only_pods[peer.version]

    def _of_nodes(self, peers: Mapping[IpAddress, str], *, everyone: bool) -> str:
        """The smallest role or pool that has them all, so that it also has the nodes to come."""
        known = self._directory.nodes
        shared = [
            label
            for label, size in self._label_counts.items()
            if size < len(known)
            and not everyone
            and all(label in known[name].metadata.labels.items() for name in peers.values())
        ]
        name, nodes = "nodes", NodeAddresses()
        if shared:
            key, value = min(shared, key=lambda label: (self._label_counts[label], label))
            name = f"{_as_name(value or key.rpartition('/')[2])}-nodes".lstrip("-")
            nodes.selector = LabelSelector({key: value})
        if any(peer not in addresses_of(known[it], "InternalIP") for peer, it in peers.items()):
            name, nodes.types = f"{name}-external", ("InternalIP", "ExternalIP")
        return self._named(name, nodes)

    def _named(self, wish: str, nodes: NodeAddresses) -> str:
        spec = AddressSetSpec(nodes=nodes)
        if name := next((name for name, each in self._specs.items() if each == spec), None):
            return name
        name = _unused(wish, self._specs)
        self._specs[name] = spec
        body = {"metadata": {"name": name}, "spec": {"nodes": _plain(nodes)}}
        self.new.append(ADDRESS_SET.type_meta | body)
        return name


def _around_all_pods(directory: Directory) -> Iterator[tuple[int, Network]]:
    """For each family, the range around the pods that are outside their nodes' pod ranges."""
    pods = [it for pod in directory.pods for it in pod.addresses if not directory.pod_range(it)]
    for family, usual in _POD_PREFIX.items():
        if found := [each for each in pods if each.version == family]:
            differing = max((int(each) ^ int(found[0])).bit_length() for each in found)
            length = min(usual, found[0].max_prefixlen - differing)
            yield family, ip_network((found[0], length), strict=False)


def suggest(
    seen: Seen,
    directory: Directory,
    firewalls: Iterable[ClusterFirewall],
    existing: Iterable[AddressSet],
) -> Suggestion:
    by_name = {firewall.metadata.name: firewall for firewall in firewalls}
    rules = {
        (name, it.name): it for name, each in by_name.items() for it in each.spec.cluster_rules
    }
    scanners, sets = _scanners(seen.flows), _Sets(directory, existing, seen)
    wanted: dict[tuple[str, str], dict[Port, set[IpAddress]]] = defaultdict(
        lambda: defaultdict(set)
    )
    refused: dict[tuple[str, str], list[Caught]] = defaultdict(list)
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


def _scanners(flows: Iterable[Caught]) -> set[tuple[str, IpAddress]]:
    odd = {(it.direction, it.peer, it.port) for it in flows if it.port.name in ("", "node-ports")}
    ports = Counter((direction, peer) for direction, peer, _ in odd)
    return {who for who, number in ports.items() if number > SCAN_PORTS}


def _why_not(
    flow: Caught,
    rule: ClusterRule | None,
    directory: Directory,
    scanners: set[tuple[str, IpAddress]],
    sets: _Sets,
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
    why: str, rule: str, flows: list[Caught], seen: Seen, directory: Directory
) -> LeftOut:
    peers = {str(directory.holder(flow.peer) or flow.peer) for flow in flows}
    traffic = {str(flow.port) for flow in flows}
    packets = sum(seen.flows[flow].packets for flow in flows)
    return LeftOut(why, rule, sorted(peers), sorted(traffic), packets)


def _amended(
    firewall: ClusterFirewall,
    wanted: Mapping[tuple[str, str], Mapping[Port, set[IpAddress]]],
    sets: _Sets,
) -> tuple[Json, list[str]]:
    """The firewall with its new rules, and a comment on each that needs a second look."""
    name, rules, cautions = firewall.metadata.name, [], []
    taken = {rule.name for rule in firewall.spec.cluster_rules}
    for rule in firewall.spec.cluster_rules:
        for allow, caution in _allows(rule, wanted.get((name, rule.name), {}), sets):
            allow["name"] = _unused(allow["name"], taken)
            taken.add(allow["name"])
            rules.append(allow)
            if caution:
                cautions.append(f"Check {name}/{allow['name']}: it {caution}.")
        rules.append(_plain(rule))
    spec = {"mode": firewall.spec.mode} | _plain(firewall.spec)
    spec.pop("clusterRules")
    body = {"metadata": {"name": name}, "spec": spec | {"clusterRules": rules}}
    return CLUSTER_FIREWALL.type_meta | body, cautions


def _allows(
    deny: ClusterRule, wanted: Mapping[Port, set[IpAddress]], sets: _Sets
) -> Iterator[tuple[Json, str]]:
    """One rule for each well-known use, and one for each protocol and group of peers besides."""
    alike: dict[tuple[str, int, _Peers], list[Port]] = defaultdict(list)
    for port in sorted(wanted, key=lambda it: (it.protocol_number, it.number or 0)):
        alike[port.name, port.protocol_number, sets.covering(wanted[port], port)].append(port)
    far, towards = ("source", "from") if deny.direction == "Ingress" else ("destination", "to")
    # It lets through nothing that the Deny rule would not have caught.
    scope = {key: value for key, value in _plain(deny).items() if key in _SCOPE}
    for (use, _, peers), ports in alike.items():
        group = peers.sets[0] if len(peers.sets) == 1 and not peers.ranges else "peers"
        name = use or _as_name(f"{ports[0].protocol_name}-{towards}-{group}")
        ends = {f"{far}Sets": list(peers.sets), f"{far}s": list(peers.ranges)}
        for traffic in _traffic(ports):
            given = {key: value for key, value in ends.items() if value}
            yield {"name": name, "action": "Allow"} | scope | traffic | given, peers.caution


def _traffic(ports: list[Port]) -> Iterator[Json]:
    """The fields that match these ports of one protocol, within the limits of a rule."""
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


def _plain(model: msgspec.Struct) -> Json:
    plain: Json = msgspec.json.decode(msgspec.json.encode(model))
    return {key: value for key, value in plain.items() if value not in ([], {})}


def _as_name(text: str) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower())[:50].strip("-")


def _unused(wish: str, taken: Container[str]) -> str:
    names = (wish if number == 1 else f"{wish}-{number}" for number in count_from(1))
    return next(name for name in names if name not in taken)
