"""What is on record of a router's ports: in its ConfigMap, and in the slices that use them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from api.egress.spec import NetworkEgress
from controllers.egress import takeover
from controllers.egress.ports import Allocation, Route
from controllers.egress.routes import routes_of
from controllers.egress.watches import COPIES, CopiedSlice, RulesMap, copy_for, router_labelled
from dataplane.relay.rules import BadRules, Rule, dump_rules, parse_rules
from manager.kube.store import View

FREED = "netsteward.dev/freed-ports"
FULL = "netsteward.dev/port-range-full"
OVER_SHARE = "netsteward.dev/over-share"
"""The namespaces that ask for more than their share."""
RULES_USED = "netsteward.dev/rules"
"""On a copied slice: what its ports stand for, from which a lost `rules.json` is rebuilt."""


@dataclass(frozen=True)
class Saved:
    """The rules of `rules.json` that can be relied on."""

    ports: Mapping[Route, int] = field(default_factory=dict)
    taken: frozenset[int] = frozenset()
    fault: str = ""


def saved_in(rules_map: RulesMap | None) -> Saved:
    return Saved() if rules_map is None or rules_map.text is None else _read(rules_map.text)


def may_lack_rules(rules_map: RulesMap | None) -> bool:
    """Whether the file may have lost rules. Only then is a slice believed: teams can write them."""
    return rules_map is None or not saved_in(rules_map).ports or bool(takeover.overwrite(rules_map))


@lru_cache(maxsize=64)  # every egress of a router reads the same text
def _read(text: str) -> Saved:
    try:
        rules = parse_rules(text)
    except BadRules as error:
        return Saved(fault=str(error))
    # Where two rules contradict each other, the slices know which one is in use.
    routes = Counter((rule.protocol, rule.dest) for rule in rules)
    numbers = Counter(rule.port for rule in rules)
    ports = {
        (rule.protocol, rule.dest): rule.port
        for rule in rules
        if routes[rule.protocol, rule.dest] == numbers[rule.port] == 1
    }
    return Saved(ports, frozenset(ports.values()))


def write_rules(ports: Iterable[tuple[Route, int]]) -> str:
    return dump_rules(Rule(protocol, port, dest) for (protocol, dest), port in ports)


def freed_in(rules_map: RulesMap | None) -> list[int]:
    text = rules_map.metadata.annotations.get(FREED, "") if rules_map else ""
    return [int(port) for port in re.findall(r"\b[0-9]{1,5}\b", text)]


def allocation_annotations(allocation: Allocation, allowed: range) -> dict[str, str]:
    """The ConfigMap's annotations: all that must outlive a leader besides the rules."""
    notes = {
        FREED: ",".join(map(str, allocation.freed)),
        FULL: f"{allowed[0]}-{allowed[-1]}" if allocation.full else "",
        OVER_SHARE: ",".join(sorted(allocation.over_share)),
    }
    return {name: text for name, text in notes.items() if text}


def in_slices(egress: NetworkEgress, view: View) -> Iterator[tuple[str, tuple[Route, int]]]:
    """The name, route and number of each port that an egress's slices use now."""
    routes = routes_of(egress, view)
    for copy in view[COPIES].by(copy_for, egress.metadata.key):
        if router_labelled(copy) == [egress.router]:
            yield from _used_by(copy, routes).items()


def _used_by(copy: CopiedSlice, routes: Mapping[str, Route]) -> dict[str, tuple[Route, int]]:
    """The route and number of each of a slice's ports, by name.

    NetBird's slices carry no record, and are taken to serve `routes`, the egress's present ones.
    """
    record = copy.metadata.annotations.get(RULES_USED)
    if record is None:
        ports = (port for port in copy.ports or () if port.name in routes and port.port)
        return {port.name: (routes[port.name], port.port) for port in ports}
    try:
        recorded = {rule.port: (rule.protocol, rule.dest) for rule in parse_rules(record)}
    except BadRules:
        return {}
    ports = (port for port in copy.ports or () if port.port in recorded)
    return {port.name: (recorded[port.port], port.port) for port in ports}
