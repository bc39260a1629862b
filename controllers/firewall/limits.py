"""The limits over all firewalls and over all sets, which bound the manager's memory. No I/O."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from msgspec.structs import astuple, replace

from api.firewall.cluster import ClusterFirewallSpec, FirewallUsage
from api.meta import Object
from controllers.firewall.shares import Share
from manager.kube.store import Store

T = TypeVar("T", bound=Object)
Amounts = Mapping[str, int]

MAX_TOTAL_MIB = 256
"""Of one firewall's rules on all its nodes. A full etcd, 2 GiB by default, stops the cluster."""
HEADROOM = 1.25
"""How far nodes that join may take what is in force past a limit. No edit may use this."""


@dataclass(frozen=True)
class Limit:
    most: int
    of: str


FIREWALL_LIMITS = {
    "firewalls": Limit(1_000, "firewalls"),
    "rules": Limit(20_000, "rules"),
    "entries": Limit(250_000, "addresses, ports and other entries"),
    "node_firewalls": Limit(30_000, "NodeFirewalls"),
    "rules_on_nodes": Limit(1_000_000, "rules, summed over their nodes"),
    "bytes_on_nodes": Limit(2 * MAX_TOTAL_MIB << 20, "bytes of rules, summed over their nodes"),
}


class Ledger(Generic[T]):
    """Grants room to whoever asks first, so that a newcomer never displaces what is in force.

    Plans run side by side, and a status is written only after the children. So the grants are
    noted here at once, for as long as the cache lives. A new leader starts from the statuses.
    """

    def __init__(self, limits: Mapping[str, Limit], recorded: Callable[[T], Amounts]) -> None:
        self._limits = limits
        self._recorded = recorded
        self._grants: WeakKeyDictionary[Store[T], dict[str, Amounts]] = WeakKeyDictionary()

    def claim(
        self, everyone: Store[T], who: T, wanted: Amounts, *, in_force: bool, take: bool = True
    ) -> str | None:
        """Says which limit `wanted` would pass, or with `take` grants it. All may shrink."""
        known = self._grants.get(everyone, {})
        grants = self._grants[everyone] = {
            each.metadata.uid: known.get(each.metadata.uid) or self._recorded(each)
            for each in everyone.all()
        }
        held = grants.get(who.metadata.uid, {})
        for name, limit in self._limits.items():
            growth = wanted[name] - held.get(name, 0)
            most = limit.most * (HEADROOM if in_force else 1)
            if growth > 0 and growth + sum(each.get(name, 0) for each in grants.values()) > most:
                return f"together they may have {limit.most:,} {limit.of}"
        if take:
            grants[who.metadata.uid] = wanted
        return None


def usage_of(spec: ClusterFirewallSpec, shares: Iterable[Share | None]) -> FirewallUsage:
    """Takes the share of each node."""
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
    """While a change is held back or rolled out, both editions are kept, and a node has either."""
    larger = FirewallUsage(*map(max, astuple(new), astuple(good)))
    return replace(larger, rules=new.rules + good.rules, entries=new.entries + good.entries)


def _entries(spec: ClusterFirewallSpec) -> int:
    """A label is a key and a value, and counts as two."""
    count = 0
    for rule in spec.cluster_rules:
        lists = rule.ports, rule.sources, rule.destinations, rule.interfaces, rule.icmp_types
        count += sum(map(len, lists)) + len(rule.sets) + 2 * len(rule.node_selector)
    if selector := spec.node_selector:
        count += 2 * len(selector.match_labels)
        count += sum(2 + len(each.values) for each in selector.match_expressions)
    return count
