"""What `check` can say of ClusterFirewalls without a cluster. No I/O."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import ip_address, ip_network

from msgspec.structs import replace

from api.firewall.cluster import ClusterFirewall, ClusterFirewallSpec
from api.firewall.faults import dns_name
from api.firewall.rule import FirewallRule
from api.schema.validate import Fault
from api.selector import LabelSelector
from controllers.agent.firewalls.rules import to_firewall
from controllers.firewall.shares import Shares
from dataplane.nft.model.analysis import Shadowed, shadowed
from dataplane.nft.model.rules import AddressSet
from netsteward.tools.firewall.wildcards import has_one_owner

_Scope = tuple[LabelSelector | None, ...]
"""A firewall's selector of nodes, and for pods those of their namespaces and labels."""
_FAR_APART = [ip_address(each) for each in ("1.0.0.0", "223.0.0.0", "2000::", "fd00::")]
_LOST = {
    "Ingress": "the pod network between nodes, NodePorts, and pods that call their node",
    "Egress": "the pod network between nodes, and the node's DNS lookups, time and image pulls",
}


def shadowed_rules(firewalls: Sequence[ClusterFirewall]) -> Iterator[tuple[str, Fault]]:
    """Finds rules that no packet reaches on any of their nodes, each with its firewall's name.

    The names must differ.
    """
    scopes = {repr(_scope(each.spec)): _scope(each.spec) for each in firewalls}
    rules = (rule for firewall in firewalls for rule in firewall.spec.cluster_rules)
    named = {name for firewall in firewalls for name in firewall.spec.sets}
    sets = _placeholder_sets(named | {rule.pods.set_name for rule in rules if rule.pods})
    for scope in scopes.values():
        shares = {
            firewall.metadata.name: Shares(replace(firewall.spec, node_selector=None))
            for firewall in firewalls
            if _includes(_scope(firewall.spec), scope)
        }
        judged = [each for each in firewalls if _scope(each.spec) == scope]
        # More labels only bring more rules, so the node with just a rule's own is its best case.
        for labels, positions in _by_labels(judged).items():
            on_that_node = [
                to_firewall(name, share.spec, sets)
                for name, each in shares.items()
                if (share := each.of(dict(labels)))
            ]
            for found in shadowed(on_that_node):
                key = found.hit.firewall.name, found.hit.rule.name
                if key in positions:
                    yield key[0], Fault(("spec", "clusterRules", positions[key]), _cause(found))


def lone_deny_alls(firewalls: Sequence[ClusterFirewall]) -> Iterator[tuple[str, Fault]]:
    """Finds rules that stop everything in a direction in which a node's firewalls allow nothing.

    One that picks its own nodes is taken to be a quarantine.
    """
    enforced = [each for each in firewalls if each.spec.mode == "Enforce" and not each.spec.pods]
    rules = [rule for firewall in enforced for rule in firewall.spec.cluster_rules]
    opened = {rule.direction for rule in rules if rule.action == "Allow"}
    for firewall in enforced:
        for position, rule in enumerate(firewall.spec.cluster_rules):
            if rule.direction not in opened and _matches_all(rule) and not rule.node_selector:
                cause = (
                    f"rule {rule.name} stops all {rule.direction} and no rule allows any, which "
                    f"cuts {_LOST[rule.direction]}. --diff checks that against the cluster"
                )
                yield firewall.metadata.name, Fault(("spec", "clusterRules", position), cause)


def doubtful_names(
    firewalls: Sequence[ClusterFirewall], cluster_domain: str
) -> Iterator[tuple[str, Fault]]:
    """Finds names that open nothing, and wildcards over names that anyone can register."""
    for firewall in firewalls:
        for position, rule in enumerate(firewall.spec.cluster_rules):
            for index, name in enumerate(map(dns_name, rule.destination_names)):
                path = "spec", "clusterRules", position, "destinationNames", index
                if f".{name}".endswith(f".{cluster_domain}"):
                    cause = "is within the cluster's domain, whose names open nothing"
                    yield firewall.metadata.name, Fault(path, cause)
                elif name.startswith("*.") and not has_one_owner(name[2:]):
                    cause = "covers a public suffix, so others can make names that it allows"
                    yield firewall.metadata.name, Fault(path, cause)


def names_peers(rule: FirewallRule) -> bool:
    """Whether it is for some far ends only."""
    if rule.direction == "Ingress":
        ranges, sets = rule.sources, rule.source_sets
    else:
        ranges, sets = rule.destinations, rule.destination_sets
    return bool(sets) or not all(each.endswith("/0") for each in ranges)


def _matches_all(rule: FirewallRule) -> bool:
    ranges = [each for each in rule.sources + rule.destinations if not each.endswith("/0")]
    narrowed = ranges or rule.sets or rule.interfaces or rule.protocol_number is not None
    return rule.protocol == "Any" and not narrowed


def _by_labels(
    firewalls: Sequence[ClusterFirewall],
) -> Mapping[frozenset[tuple[str, str]], Mapping[tuple[str, str], int]]:
    """Maps each rule's position, by the labels that its nodes must have."""
    found: dict[frozenset[tuple[str, str]], dict[tuple[str, str], int]] = defaultdict(dict)
    for firewall in firewalls:
        common = (firewall.spec.node_selector or LabelSelector()).match_labels
        for position, rule in enumerate(firewall.spec.cluster_rules):
            labels = frozenset((common | rule.node_selector).items())
            found[labels][firewall.metadata.name, rule.name] = position
    return found


def _scope(spec: ClusterFirewallSpec) -> _Scope:
    pods = (spec.pods.namespace_selector, spec.pods.pod_selector) if spec.pods else ()
    return spec.node_selector, *pods


def _includes(scope: _Scope, other: _Scope) -> bool:
    """Whether a firewall of the first scope is sure to see all that one of the other does."""
    return len(scope) == len(other) and all(map(_follows, scope, other))


def _follows(selector: LabelSelector | None, known: LabelSelector | None) -> bool:
    """Whether `selector` is sure to select all that `known` does."""
    selector, known = selector or LabelSelector(), known or LabelSelector()
    return selector.match_labels.items() <= known.match_labels.items() and all(
        each in known.match_expressions for each in selector.match_expressions
    )


def _placeholder_sets(names: set[str]) -> dict[str, AddressSet]:
    """Makes up members that only the same set, or every address, covers: real ones can change."""
    return {
        name: AddressSet(name, tuple(ip_network(start + 2 * number) for start in _FAR_APART))
        for number, name in enumerate(sorted(names))
    }


def _cause(found: Shadowed) -> str:
    name = found.hit.rule.name
    if not found.by:
        return f"rule {name} matches no packet: its fields are of different address families"
    return f"rule {name} is shadowed by {' and '.join(map(str, found.by))}, and never decides"
