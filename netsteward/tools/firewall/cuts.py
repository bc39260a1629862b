"""Which needs of the cluster a deny-all rule would stop. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from ipaddress import IPv4Address, IPv6Address, ip_address
from itertools import islice

from api.firewall.faults import network
from dataplane.nft.model.failsafes import Failsafes
from dataplane.nft.model.rules import AddressSet, Firewall, IpAddress, Match, Packet
from dataplane.nft.model.verdict import Hit, verdict
from netsteward.tools.firewall.directory import Directory, addresses_of
from netsteward.tools.firewall.needs import Need

_POD_INTERFACES = "cali", "cilium", "cni", "flannel", "lxc", "tunl", "veth", "vxlan"
_ANYONE = {4: ip_address("192.0.2.1"), 6: ip_address("2001:db8::1")}
_TRIED = 4
"""Ranges of each Allow rule that are tried as the peer."""

Cuts = dict[tuple[str, str], dict[str, set[str]]]
"""By firewall and rule, each need that it stops, with the nodes."""


def address_sets(members: Mapping[str, Iterable[str]]) -> dict[str, AddressSet]:
    return {name: AddressSet(name, tuple(map(network, each))) for name, each in members.items()}


def cuts(
    rules: Mapping[str, tuple[Firewall, ...]],
    needs: Sequence[Need],
    failsafes: Failsafes,
    directory: Directory,
) -> Cuts:
    """Finds the needs that each node's rules stop. One node stands for all with equal rules."""
    alike: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for name, firewalls in rules.items():
        if name in directory.nodes:  # it may have left since the rules were read
            alike[tuple(map(id, firewalls))].append(name)
    by_node: dict[str, list[Need]] = defaultdict(list)
    for need in needs:
        by_node[need.node].append(need)
    found: Cuts = defaultdict(lambda: defaultdict(set))
    for names in alike.values():
        firewalls, members = rules[names[0]], set(names)
        if not any(denies_all(each) for each in firewalls):
            continue
        tester = _NeedTester(firewalls, failsafes)
        for need in (need for node in ("", *names) for need in by_node[node]):
            on = {need.node} if need.node else members
            node = directory.nodes[need.node or names[0]]
            own = [need.sender] if need.sender else addresses_of(node)
            # Another node of the group also needs to hear from the one that stands for it.
            peers = [peer for peer in need.peers if len(on) > 1 or peer not in own]
            if (peers or not need.peers) and (hit := tester.stopping(need, own, peers)):
                found[hit.firewall.name, hit.rule.name][f"{need.what} ({need.port})"] |= on
    return found


class _NeedTester:
    """Tries needs on one node's rules. An unknown interface or peer may be any that they name."""

    def __init__(self, firewalls: Sequence[Firewall], failsafes: Failsafes) -> None:
        self._firewalls, self._failsafes = firewalls, failsafes
        rules = [rule for each in firewalls if not each.audit for rule in each.rules]
        self._allowed = [rule.match for rule in rules if rule.action == "Allow"]
        self._allowed += [each.match for each in failsafes.entries]
        self._interfaces = {name.rstrip("*") for rule in rules for name in rule.match.interfaces}

    def stopping(
        self, need: Need, own: Sequence[IpAddress], peers: Sequence[IpAddress]
    ) -> Hit | None:
        if peers:
            return next(filter(None, (self._stopping(need, own, peer) for peer in peers)), None)
        hit = None
        for peer in (*self._allowed_peers(need), _ANYONE[own[0].version if own else 4]):
            if not (hit := self._stopping(need, own, peer)):
                break
        return hit

    def _stopping(self, need: Need, own: Sequence[IpAddress], peer: IpAddress) -> Hit | None:
        here = next((each for each in own if each.version == peer.version), type(peer)(0))
        source, destination = (peer, here) if need.direction == "Ingress" else (here, peer)
        sent = Packet(
            need.direction, need.port.protocol, source, destination, need.port.number or 0
        )
        named = [
            it for it in self._interfaces if need.with_pods or not it.startswith(_POD_INTERFACES)
        ]
        hit = None
        for interface in sorted(named) or [""]:
            packet = replace(sent, interface=interface, from_pod=bool(need.sender))
            result = verdict(self._firewalls, self._failsafes, packet)
            hit = result.decided_by
            if hit is None or result.action == "Allow" or not _is_catch_all(hit.rule.match):
                return None
        return hit

    def _allowed_peers(self, need: Need) -> Iterator[IpAddress]:
        for match in self._allowed:
            if match.direction == need.direction and (need.port.number or 0) in match.port_spans:
                for family, ends in match.families.items():
                    far = ends.sources if need.direction == "Ingress" else ends.destinations
                    for first, _ in islice(far, _TRIED):
                        yield IPv4Address(first) if family == 4 else IPv6Address(first)


def denies_all(firewall: Firewall) -> bool:
    stopping = (rule for rule in firewall.rules if rule.action != "Allow")
    return not firewall.audit and any(_is_catch_all(rule.match) for rule in stopping)


def _is_catch_all(match: Match) -> bool:
    """Whether it names no port or address. A rule that does is taken to mean them."""
    ranges = (*match.sources, *match.destinations)
    named = match.ports or match.source_sets or match.destination_sets
    return not named and not any(each.prefixlen for each in ranges)
