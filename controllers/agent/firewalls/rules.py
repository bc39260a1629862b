"""NodeFirewalls in the data plane's terms. No I/O."""

from collections.abc import Mapping

from api.firewall.cluster import CLUSTER_FIREWALL
from api.firewall.faults import dns_name, network, port_range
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
    rules = tuple(_to_rule(rule, sets) for rule in spec.rules)
    pods = _set(spec.pods.set_name, sets) if spec.pods else None
    return Firewall(name, rules, spec.priority, spec.mode == "Audit", pods)


def _to_rule(rule: FirewallRule, sets: Mapping[str, AddressSet] | None) -> Rule:
    """Converts a rule. Its selector of pods becomes a set of sources."""
    source_sets = [rule.pods.set_name] if rule.pods else rule.source_sets
    match = Match(
        rule.direction,
        rule.protocol,
        tuple(map(port_range, rule.ports)),
        tuple(map(network, rule.sources)),
        tuple(map(network, rule.destinations)),
        rule.interfaces,
        rule.protocol_number,
        rule.icmp_types,
        tuple(_set(name, sets) for name in source_sets),
        tuple(_set(name, sets) for name in rule.destination_sets),
        tuple(map(dns_name, rule.destination_names)),
    )
    return Rule(rule.name, rule.action, match, bool(rule.log))


def _set(name: str, known: Mapping[str, AddressSet] | None) -> AddressSet:
    """The set of this name. One that is not known might hold any address, so it stands for all."""
    return (known or {}).get(name) or AddressSet(name, _EVERYWHERE)
