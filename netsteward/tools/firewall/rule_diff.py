"""Which nodes would gain or lose which rules. No I/O."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial

from api.firewall.cluster import ClusterFirewall
from api.firewall.faults import dns_name, network
from api.firewall.node import NodeFirewallSpec
from api.firewall.rule import FirewallRule
from api.meta import show_key
from api.wording import some
from netsteward.tools.firewall.pods import Selection, describe_pods
from netsteward.tools.firewall.ports import Port
from netsteward.tools.shared import output
from netsteward.tools.shared.output import Report, count

_some = partial(some, shown=5, between=",")
_LISTS = {
    "ports": "ports",
    "icmp_types": "types",
    "sources": "from",
    "destinations": "to",
    "interfaces": "via",
}
_SETS = {"sources": "source_sets", "destinations": "destination_sets"}

Specs = dict[str, dict[str, NodeFirewallSpec]]
"""By node and firewall."""
_Change = tuple[str, str, str]
_WithPods = FirewallRule | NodeFirewallSpec


class RuleChange(Report):
    firewall: str
    change: str
    """gain, lose, change or reorder; suspended, for a firewall that would not be applied; or held,
    for a set whose deletion would wait."""
    rule: str
    detail: str
    nodes: list[str]


def rule_changes(
    firewalls: Iterable[ClusterFirewall], before: Specs, after: Specs
) -> Iterator[RuleChange]:
    """Lists how these firewalls' rules differ, each difference with its nodes."""
    for firewall in firewalls:
        name = firewall.metadata.name
        if firewall.spec.suspend:
            yield RuleChange(name, "suspended", "", "nothing changes until suspend is unset", [])
            continue
        affected: dict[_Change, list[str]] = defaultdict(list)
        for node, specs in after.items():
            for change in _changes(before[node].get(name), specs.get(name)):
                affected[change].append(node)
        yield from (RuleChange(name, *change, sorted(on)) for change, on in affected.items())


def pod_changes(
    firewalls: Iterable[ClusterFirewall], before: Specs, after: Specs, selection: Selection
) -> Iterator[RuleChange]:
    """Lists the running pods that would come under each firewall, or leave it."""

    def under(specs: Specs, firewall: str) -> dict[str, str]:
        by_node = ((node, of_node.get(firewall)) for node, of_node in specs.items())
        selectors = {node: spec.pods for node, spec in by_node if spec and spec.pods}
        return {
            show_key(pod.metadata.key): pod.spec.node_name
            for pod in selection.pods
            if (selector := selectors.get(pod.spec.node_name)) and selection.has(selector, pod)
        }

    for name in (each.metadata.name for each in firewalls):
        old, new = under(before, name), under(after, name)
        for change, these, others in (("gain", new, old), ("lose", old, new)):
            if pods := sorted(these.keys() - others.keys()):
                nodes = sorted({these[pod] for pod in pods})
                yield RuleChange(
                    name, change, "", f"{count(len(pods), 'pod')}: {_some(pods)}", nodes
                )


def set_changes(
    old: Mapping[str, Sequence[str]],
    new: Mapping[str, Sequence[str]],
    deleted: Collection[str],
    specs: Specs,
) -> Iterator[RuleChange]:
    """Lists what happens to each set, with the rules that name it."""
    edits = {
        name: _set_edit(name, old.get(name, ()), new[name])
        for name in new
        if new[name] != old.get(name)
    }
    edits |= {
        name: f"set {name} is in use: its deletion waits for this rule to go" for name in deleted
    }
    if not edits:
        return
    users: dict[str, dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for node, by_firewall in specs.items():
        for firewall, spec in by_firewall.items():
            for rule in spec.rules:
                for name in edits.keys() & rule.sets:
                    users[name][firewall, rule.name].append(node)
    for name, edit in sorted(each for each in edits.items() if each[1]):
        change = "held" if name in deleted else "change"
        for (firewall, rule_name), nodes in users[name].items():
            yield RuleChange(firewall, change, rule_name, edit, sorted(nodes))


def show_changes(changes: Sequence[RuleChange]) -> None:
    if not changes:
        output.line("No node would gain or lose a rule.")
    output.table(
        ("FIREWALL", "CHANGE", "RULE", "NODES", "DETAIL"),
        ((it.firewall, it.change, it.rule, _some(it.nodes), it.detail) for it in changes),
    )


def describe(rule: FirewallRule) -> str:
    """Puts a rule in words, as in `Allow Ingress TCP ports 22 from 192.0.2.0/24`."""
    lists = ((word, _entries(rule, field)) for field, word in _LISTS.items())
    parts = [f"{word} {_some(values)}" for word, values in lists if values]
    logged = ["logged"] if rule.log else []
    pods = [f"for {describe_pods(rule.pods)}"] if rule.pods else []
    return " ".join((rule.action, rule.direction, _protocol(rule), *parts, *pods, *logged))


def _entries(rule: FirewallRule, field: str) -> list[str]:
    sets = getattr(rule, _SETS[field]) if field in _SETS else ()
    names = map(dns_name, rule.destination_names) if field == "destinations" else ()
    return [*map(str, getattr(rule, field)), *(f"set {name}" for name in sets), *names]


def _protocol(rule: FirewallRule) -> str:
    if rule.protocol_number is None:
        return rule.protocol
    return Port(rule.protocol_number).protocol_name


def _set_edit(name: str, old: Iterable[str], new: Iterable[str]) -> str:
    """Says which members come and go. A new spelling or order is no change."""
    before, after = ({network(each): each for each in side} for side in (old, new))
    sides = ("gains", after, before), ("loses", before, after)
    edits = [
        (verb, [text for key, text in has.items() if key not in other])
        for verb, has, other in sides
    ]
    return "; ".join(f"set {name} {verb} {_some(texts)}" for verb, texts in edits if texts)


def _changes(before: NodeFirewallSpec | None, after: NodeFirewallSpec | None) -> Iterator[_Change]:
    old, new = ({rule.name: rule for rule in it.rules} if it else {} for it in (before, after))
    yield from (("lose", name, describe(rule)) for name, rule in old.items() if name not in new)
    for name, rule in new.items():
        if name not in old:
            yield "gain", name, describe(rule)
        elif rule != old[name] and (edits := "; ".join(_edits(old[name], rule))):
            yield "change", name, edits
    if [name for name in old if name in new] != [name for name in new if name in old]:
        yield "reorder", "", f"now {_some(list(new))}"
    if before and after:
        yield from (("change", "", edit) for edit in _replaced(before, after, "priority", "mode"))
        yield from (("change", "", edit) for edit in _pods_edit(before, after, "the node"))


def _edits(old: FirewallRule, new: FirewallRule) -> Iterator[str]:
    yield from _replaced(old, new, "action", "direction")
    if _protocol(old) != _protocol(new):
        yield f"protocol {_protocol(old)} becomes {_protocol(new)}"
    yield from _pods_edit(old, new, "all of the firewall's pods")
    if bool(old.log) != bool(new.log):
        yield f"log is turned {'on' if new.log else 'off'}"
    for field in _LISTS:
        # An empty list matches everything, which is too large a change to go unsaid.
        before, after = (set(_entries(rule, field)) or {"any"} for rule in (old, new))
        for verb, values in (("gain", after - before), ("lose", before - after)):
            if values:
                yield f"{field.replace('_', ' ')} {verb} {_some(sorted(values))}"


def _pods_edit(old: _WithPods, new: _WithPods, without: str) -> Iterator[str]:
    if old.pods != new.pods:
        before, after = (describe_pods(it.pods) if it.pods else without for it in (old, new))
        yield f"is for {after}, and no longer for {before}"


def _replaced(old: object, new: object, *fields: str) -> Iterator[str]:
    for field in fields:
        if getattr(old, field) != getattr(new, field):
            yield f"{field} {getattr(old, field)} becomes {getattr(new, field)}"
