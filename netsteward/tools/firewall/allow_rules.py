"""Writes the Allow rules that let some caught flows through. No I/O."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from api.firewall.cluster import CLUSTER_FIREWALL, ClusterFirewall
from api.firewall.rule import ClusterRule
from api.meta import Json
from dataplane.nft.model.spans import Spans
from netsteward.tools.firewall.flows import FlowKey
from netsteward.tools.firewall.peers import PeerGroups, Peers, as_name, unused_name, written_fields
from netsteward.tools.firewall.pods import PodGroup
from netsteward.tools.firewall.ports import Port

_MAX_PORTS, _MAX_TYPES, _MAX_NAMES = 256, 32, 256

Wanted = dict[PodGroup | None, dict[Port, list[FlowKey]]]
"""The flows of one Deny rule that are to pass, by workload. None is the node."""


def amended(
    firewall: ClusterFirewall, wanted: Mapping[str, Wanted], peers: PeerGroups
) -> tuple[Json, list[str]]:
    """Returns the firewall with its new rules, and a comment on each that needs a second look."""
    name, rules, comments = firewall.metadata.name, [], []
    taken = {rule.name for rule in firewall.spec.cluster_rules}
    for rule in firewall.spec.cluster_rules:
        for allow, cautions in _by_workload(rule, wanted.get(rule.name, {}), peers):
            allow["name"] = unused_name(allow["name"], taken)
            taken.add(allow["name"])
            rules.append(allow)
            if cautions:
                comments.append(f"Check {name}/{allow['name']}: it {'; '.join(cautions)}.")
        rules.append(written_fields(rule))
    spec = {"mode": firewall.spec.mode} | written_fields(firewall.spec)
    spec.pop("clusterRules")
    body = {"metadata": {"name": name}, "spec": spec | {"clusterRules": rules}}
    return CLUSTER_FIREWALL.type_meta | body, comments


def _by_workload(
    deny: ClusterRule, wanted: Wanted, peers: PeerGroups
) -> Iterator[tuple[Json, Sequence[str]]]:
    yield from _allows(deny, wanted.get(None, {}), peers)
    for group in sorted(filter(None, wanted)):
        wide = list(group.cautions(peers.workloads))
        for allow, cautions in _allows(deny, wanted[group], peers):
            allow["name"] = as_name(f"{group.name[:30]}-{allow['name']}")
            yield allow | {"pods": written_fields(group.selector(deny.pods))}, [*cautions, *wide]


def _allows(
    deny: ClusterRule, wanted: Mapping[Port, Sequence[FlowKey]], groups: PeerGroups
) -> Iterator[tuple[Json, Sequence[str]]]:
    """Yields a rule for each well-known use, and one for each other protocol and group of peers."""
    alike: dict[tuple[str, int, Peers], list[Port]] = defaultdict(list)
    for port in sorted(wanted, key=lambda it: (it.protocol_number, it.number or 0)):
        alike[port.name, port.protocol_number, groups.covering(wanted[port])].append(port)
    ingress = deny.direction == "Ingress"
    far, near = ("source", "destination") if ingress else ("destination", "source")
    # It lets through nothing that the Deny rule would not have caught.
    kept = "direction", "nodeSelector", "interfaces", f"{near}s", f"{near}Sets"
    written = written_fields(deny)
    scope = {key: value for key, value in written.items() if key in kept}
    for (use, _, peers), ports in alike.items():
        group = peers.sets[0] if len(peers.sets) == 1 and not peers.ranges else "peers"
        name = use or as_name(f"{ports[0].protocol_name}-{'from' if ingress else 'to'}-{group}")
        for ends in _ends(peers, far, written.get(f"{far}s")):
            for traffic in _traffic(ports):
                yield {"name": name, "action": "Allow"} | scope | traffic | ends, peers.cautions


def _ends(peers: Peers, far: str, anyone: list[str] | None) -> Iterator[Json]:
    """Yields the fields that match these peers, within the limits of a rule."""
    ends = {f"{far}Sets": list(peers.sets), f"{far}s": list(peers.ranges)}
    if not (peers.sets or peers.ranges or peers.names):
        ends[f"{far}s"] = anyone or []  # the Deny rule may be for one family
    for start in range(0, len(peers.names) or 1, _MAX_NAMES):
        ends["destinationNames"] = list(peers.names[start : start + _MAX_NAMES])
        yield {key: value for key, value in ends.items() if value}
        ends = {}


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
