"""Groups the peers that `suggest` allows into AddressSets, ranges and names. No I/O."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from ipaddress import ip_network
from itertools import count as count_from
from typing import NamedTuple

import msgspec

from api.firewall.addressset import ADDRESS_SET, AddressSet, AddressSetSpec, NodeAddresses
from api.meta import Json
from api.selector import LabelSelector
from dataplane.nft.model.rules import IpAddress, Network
from netsteward.tools.firewall.directory import Directory, addresses_of
from netsteward.tools.firewall.flows import FleetFlows, FlowKey
from netsteward.tools.firewall.pods import PodGroup
from netsteward.tools.firewall.wildcards import is_host_name, with_wildcards

MAX_LITERALS = 8
_SHORT_LIST = 20  # of names
_POD_PREFIX = {4: 16, 6: 48}
"""The usual length of a pod network's prefix. Today's pods may fill only a corner of it."""
_GROUPING_LABEL = re.compile("role|pool|nodegroup")
_FOR_THE_CACHE = (
    "lets the node cache ask any address: narrow it to cluster DNS, kube-dns-upstream, the nodes' "
    "resolvers and those of stub domains"
)


class Peers(NamedTuple):
    """The far end of a rule. With no sets, ranges or names it is anyone."""

    sets: tuple[str, ...] = ()
    ranges: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    """Why a person should look at such a rule."""


class PeerGroups:
    """Names the groups that peers belong to, and reuses the cluster's own sets where they fit."""

    def __init__(
        self, directory: Directory, existing: Iterable[AddressSet], seen: FleetFlows
    ) -> None:
        self.new: list[Json] = []
        running = (it.metadata for it in directory.pods if not it.spec.host_network)
        self.workloads = {PodGroup.of(it.namespace, it.labels) for it in running}
        self.workloads.update(seen.groups.values())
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

    def names_of(self, flow: FlowKey) -> list[str]:
        """Lists the names by which a rule can allow the flow. A node or a pod goes by its set."""
        holder = self._directory.holder(flow.peer)
        is_outside = holder is None or holder.kind == "load balancer"
        return [name for name in flow.names if is_outside and is_host_name(name)]

    def covering(self, flows: Sequence[FlowKey]) -> Peers:
        """Describes the peers of these flows, which have one port. None are the node cache's."""
        if not flows:
            return Peers(cautions=(_FOR_THE_CACHE,))
        names = with_wildcards({name for flow in flows for name in self.names_of(flow)})
        nodes: dict[IpAddress, str] = {}
        sets, networks, others = set(), set(), set()
        for peer in {flow.peer for flow in flows if not self.names_of(flow)}:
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
        if len(others) > MAX_LITERALS:
            caution = f"allows every destination, since it saw {len(others)}: narrow it if you can"
            return Peers(cautions=(caution,))
        if nodes:
            sets.add(self._of_nodes(nodes, everyone=flows[0].port.is_mesh))
        cautions = [f"guesses that all of {each} is the pod network" for each in networks]
        if not all(map(self._directory.holder, others)):
            cautions.append("names only the addresses that were seen, and a DNS name may move")
        if wide := [name.removeprefix("*.") for name in names if name.startswith("*.")]:
            cautions.append(f"allows every name below {', '.join(wide)}")
        if len(names) > _SHORT_LIST:
            cautions.append(f"lists {len(names)} names, and may well miss others")
        ranges = tuple(sorted(map(str, (*networks, *others))))
        return Peers(tuple(sorted(sets)), ranges, tuple(names), tuple(sorted(cautions)))

    def _is_a_pod(self, peer: IpAddress) -> bool:
        """Takes an unknown address for that of a pod that has gone, if only pods are around it."""
        holder = self._directory.holder(peer)
        return holder.kind == "pod" if holder else self._only_pods[peer.version]

    def _of_nodes(self, peers: Mapping[IpAddress, str], *, everyone: bool) -> str:
        """Names the smallest role or pool that has them all, and so also the nodes to come."""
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
            name = f"{as_name(value or key.rpartition('/')[2])}-nodes".lstrip("-")
            nodes.selector = LabelSelector({key: value})
        if any(peer not in addresses_of(known[it], "InternalIP") for peer, it in peers.items()):
            name, nodes.types = f"{name}-external", ("InternalIP", "ExternalIP")
        return self._named(name, nodes)

    def _named(self, wish: str, nodes: NodeAddresses) -> str:
        spec = AddressSetSpec(nodes=nodes)
        if name := next((name for name, each in self._specs.items() if each == spec), None):
            return name
        name = unused_name(wish, self._specs)
        self._specs[name] = spec
        body = {"metadata": {"name": name}, "spec": {"nodes": written_fields(nodes)}}
        self.new.append(ADDRESS_SET.type_meta | body)
        return name


def _around_all_pods(directory: Directory) -> Iterator[tuple[int, Network]]:
    """Yields, by family, the range around the pods that are outside their nodes' pod ranges."""
    pods = [it for pod in directory.pods for it in pod.addresses if not directory.pod_range(it)]
    for family, usual in _POD_PREFIX.items():
        if found := [each for each in pods if each.version == family]:
            differing = max((int(each) ^ int(found[0])).bit_length() for each in found)
            length = min(usual, found[0].max_prefixlen - differing)
            yield family, ip_network((found[0], length), strict=False)


def written_fields(model: msgspec.Struct) -> Json:
    plain: Json = msgspec.json.decode(msgspec.json.encode(model))
    return {key: value for key, value in plain.items() if value not in ([], {})}


def as_name(text: str) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower())[:50].strip("-")


def unused_name(wish: str, taken: Container[str]) -> str:
    names = (wish if number == 1 else f"{wish}-{number}" for number in count_from(1))
    return next(name for name in names if name not in taken)
