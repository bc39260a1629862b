"""The limits over all firewalls and over all sets, which bound the manager's memory. No I/O."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from api.budget import Amounts, Budget, Limit
from api.firewall.cluster import ClusterFirewallSpec, FirewallUsage
from api.firewall.rule import LISTS
from controllers.firewall.shares import Share

A = TypeVar("A", bound=Amounts)

HEADROOM = 1.25
"""How far nodes that join may take what is in force past a limit. No edit may use this."""


class SetUsage(Amounts):
    sets: int = 0
    members: int = 0


class Limits(NamedTuple):
    firewall_mib: int = 256
    """One firewall's rules on all its nodes. A full etcd, 2 GiB by default, stops the cluster."""
    firewalls: Budget = Budget(
        firewalls=Limit(1_000, "firewalls"),
        rules=Limit(20_000, "rules"),
        entries=Limit(250_000, "addresses, ports and other entries"),
        node_firewalls=Limit(30_000, "NodeFirewalls"),
        rules_on_nodes=Limit(1_000_000, "rules, summed over their nodes"),
        bytes_on_nodes=Limit(512 << 20, "bytes of rules, summed over their nodes"),
    )
    sets: Budget = Budget(sets=Limit(1_000, "sets"), members=Limit(100_000, "members"))


def why_no_room(
    budget: Budget, granted: Mapping[str, A], uid: str, wanted: A, *, in_force: bool
) -> str | None:
    """Which limit an object would pass if it had `wanted`, in place of what it was granted.

    So a newcomer never displaces what is in force, and all may shrink.
    """
    before, after = (wanted.total(it.values()) for it in (granted, {**granted, uid: wanted}))
    excess = budget.excess(after, before=before, headroom=HEADROOM if in_force else 1)
    return f"together they may have {excess.limit}" if excess else None


def usage_of(spec: ClusterFirewallSpec, shares: Iterable[Share | None]) -> FirewallUsage:
    """What these rules take, given the share of each node."""
    given = list(filter(None, shares))
    return FirewallUsage(
        1,
        len(spec.cluster_rules),
        _entries(spec),
        len(given),
        sum(len(share.spec.rules) for share in given),
        sum(share.size for share in given),
    )


def usage_of_both(new: FirewallUsage, good: FirewallUsage) -> FirewallUsage:
    """What a change takes while both editions are kept, and each node has one of them."""
    return replace(
        new.larger(good), rules=new.rules + good.rules, entries=new.entries + good.entries
    )


def _entries(spec: ClusterFirewallSpec) -> int:
    """Counts the items of all lists. A label is a key and a value, and counts as two."""
    count = 0
    for rule in spec.cluster_rules:
        lists = rule.ports, rule.sources, rule.destinations, rule.interfaces, rule.icmp_types
        count += sum(map(len, lists)) + len(rule.sets) + 2 * len(rule.node_selector)
        count += LISTS["destinationNames"] * len(rule.destination_names)
    pods = filter(None, (spec.pods, *(rule.pods for rule in spec.cluster_rules)))
    of_pods = (it for each in pods for it in (each.namespace_selector, each.pod_selector))
    for selector in filter(None, (spec.node_selector, *of_pods)):
        count += 2 * len(selector.match_labels)
        count += sum(2 + len(each.values) for each in selector.match_expressions)
    return count
