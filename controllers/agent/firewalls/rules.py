"""NodeFirewalls in the data plane's terms. No I/O."""

from collections.abc import Iterable, Mapping

from api.firewall.cluster import CLUSTER_FIREWALL
from api.firewall.faults import network, port_range
from api.firewall.node import NodeFirewall, NodeFirewallSpec
from api.firewall.rule import FirewallRule
from dataplane.nft.model.rules import AddressSet, Firewall, Match, Rule

_EVERYWHERE = network("0.0.0.0/0"), network("::/0")


def firewall_name(resource: NodeFirewall) -> str:
    """The ClusterFirewall's name, by which it is ordered; for an orphan, what that name was."""
    owner = resource.metadata.controller
    if owner is not None and owner.kind == CLUSTER_FIREWALL.name:
        return owner.name
    return resource.metadata.name.removesuffix(f"-{resource.spec.node_name}")


def to_firewall(
    name: str, spec: NodeFirewallSpec, sets: Mapping[str, AddressSet] | None = None
) -> Firewall:
    """Converts a spec, which must have no `rule_faults`."""
    rules = tuple(_to_rule(rule, sets or {}) for rule in spec.rules)
    return Firewall(name, rules, spec.priority, spec.mode == "Audit")


def _to_rule(rule: FirewallRule, sets: Mapping[str, AddressSet]) -> Rule:
    """Converts a rule. A set that is not in `sets` might hold any address, so it stands for all."""

    def named(names: Iterable[str]) -> tuple[AddressSet, ...]:
        return tuple(sets.get(name) or AddressSet(name, _EVERYWHERE) for name in names)

    match = Match(
        rule.direction,
        rule.protocol,
        tuple(map(port_range, rule.ports)),
        tuple(map(network, rule.sources)),
        tuple(map(network, rule.destinations)),
        rule.interfaces,
        rule.protocol_number,
        rule.icmp_types,
        named(rule.source_sets),
        named(rule.destination_sets),
    )
    return Rule(rule.name, rule.action, match, bool(rule.log))
