"""From a NodeFirewall to its section of the table, within the limits for a node. No I/O."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from api.firewall import NodeFirewall, rule_faults
from controllers.agent.received import Received
from controllers.agent.rules import firewall_name, to_firewall
from dataplane.nft import render
from dataplane.nft.model import Firewall
from dataplane.nft.objects import Set
from dataplane.nft.render import Section
from manager.runtime.plan import Stalled

Size = Counter[str]
"""How much a firewall takes of each limit."""

LIMITS = {
    "firewalls": 500,
    "rules": 5_000,
    "addresses, ports and interfaces": 100_000,
    "kernel sets": 10_000,
}
"""With twice these, an agent that restarts beside its old table would come near its 512 MiB."""
_FIREWALLS, _RULES, _ENTRIES, _KERNEL_SETS = LIMITS
MAX_ADDRESS_SETS = 64
"""Each costs the API server a watch, from each node."""


@dataclass(frozen=True)
class Compiled:
    firewall: Firewall
    section: Section
    size: Size
    digest: str


def read(resource: Received) -> NodeFirewall | Stalled:
    try:
        return resource.decoded()
    except ValueError as error:
        return refusal("Unreadable", f"this agent cannot read it and may be too old: {error}")


def size_of(resource: NodeFirewall) -> Size:
    """All that is known without compiling it."""
    size = Size({_FIREWALLS: 1})
    for rule in resource.spec.rules:
        # The kernel needs a rule for each pair of a list of sources and a list of destinations.
        sources = len(rule.source_sets) + bool(rule.sources)
        destinations = len(rule.destination_sets) + bool(rule.destinations)
        size[_RULES] += max(1, sources) * max(1, destinations)
        lists = rule.ports, rule.sources, rule.destinations, rule.interfaces, rule.icmp_types
        size[_ENTRIES] += sum(map(len, lists))
    return size


def sets_named(resource: NodeFirewall) -> frozenset[str]:
    return frozenset(name for rule in resource.spec.rules for name in rule.sets)


def compile_firewall(key: str, resource: NodeFirewall) -> Compiled | Stalled:
    if fault := next(rule_faults(resource.spec.rules, "spec.rules"), None):
        return refusal("InvalidRules", fault)
    firewall = to_firewall(firewall_name(resource), resource.spec)
    section = render.section(key, firewall)
    sets = sum(isinstance(each, Set) for each in section.objects)
    size = size_of(resource) + Size({_KERNEL_SETS: sets})
    return Compiled(firewall, section, size, resource.spec.digest())


def too_large(sizes: Iterable[Size], set_names: Iterable[str]) -> Stalled | None:
    """The refusal for a node that would hold all of these."""
    total = sum(sizes, Size(AddressSets=len(set(set_names))))
    for unit, limit in (LIMITS | {"AddressSets": MAX_ADDRESS_SETS}).items():
        if total[unit] > limit:
            return refusal(
                "TooLarge",
                f"the node would hold {total[unit]:,} {unit}, and the limit is {limit:,}",
            )
    return None


def refusal(reason: str, cause: str) -> Stalled:
    return Stalled(reason, f"{cause}; the last good rules stay in place")
