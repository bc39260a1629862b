"""What applying some firewalls and sets, and deleting others, would do to a cluster."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from api.firewall.addressset import ADDRESS_SET, AddressSet
from api.firewall.cluster import CLUSTER_FIREWALL, ClusterFirewall, ClusterFirewallSpec
from api.firewall.faults import rule_faults
from api.firewall.node import NodeFirewall, NodeFirewallSpec
from api.firewall.node_budget import NodeUsage, excess
from api.firewall.pods import PodSelector
from api.node import NodeState
from api.schema.validate import Fault
from api.wording import some, some_names
from controllers.agent.firewalls.rules import firewall_name, to_firewall
from controllers.agent.report import Gaps
from controllers.firewall.sets import NO_NODE_LEFT, follows_pods, loses_every_node, members
from controllers.firewall.shares import Shares
from controllers.firewall.watches import (
    FIREWALLS,
    NAMESPACES,
    NETWORKED_PODS,
    NODE_FIREWALLS,
    NODE_STATES,
    SETS,
)
from dataplane.nft.model.failsafes import Failsafe, Failsafes
from dataplane.nft.model.rules import Firewall
from manager.kube.client import Client
from manager.pacing import paced
from netsteward.tools.firewall.cuts import Cuts, address_sets, cuts, denies_all
from netsteward.tools.firewall.directory import read_directory
from netsteward.tools.firewall.failsafes import read_failsafes, taken_by_ebpf
from netsteward.tools.firewall.needs import read_needs
from netsteward.tools.firewall.pods import Selection
from netsteward.tools.firewall.rule_diff import (
    RuleChange,
    Specs,
    pod_changes,
    rule_changes,
    set_changes,
)
from netsteward.tools.shared.cluster import read_all
from netsteward.tools.shared.installed import find_agent
from netsteward.tools.shared.objects import UNFINISHED_PODS
from netsteward.tools.shared.output import count, fail

_Members = dict[str, tuple[str, ...]]


class Change(NamedTuple):
    firewalls: Sequence[ClusterFirewall]
    sets: Sequence[AddressSet]
    deleted_firewalls: set[str]
    deleted_sets: set[str]


@dataclass(frozen=True)
class Preview:
    changes: list[RuleChange]
    warnings: list[tuple[str, Fault]]
    """Each with its firewall's name, which need not be among the files'."""


async def preview(client: Client, change: Change) -> Preview:
    nodes = await read_all(client, NODE_STATES)
    children = await read_all(client, NODE_FIREWALLS)
    stored = {it.metadata.name: it for it in await read_all(client, FIREWALLS)}
    sets = {it.metadata.name: it for it in await read_all(client, SETS)}
    gone = change.deleted_firewalls
    for name in sorted(gone - stored.keys()):
        fail(f"there is no {CLUSTER_FIREWALL.name} {name} to delete")
    for name in sorted(change.deleted_sets - sets.keys()):
        fail(f"there is no {ADDRESS_SET.name} {name} to delete")
    given = [each for each in change.firewalls if each.metadata.name not in gone]
    emptied = [
        ClusterFirewall(stored[name].metadata, ClusterFirewallSpec()) for name in sorted(gone)
    ]
    before = _current_specs(nodes, children)
    after = _specs_after(nodes, before, [*given, *emptied])
    old = {name: each.status.addresses or () for name, each in sets.items()}
    final = stored | {each.metadata.name: each for each in given}
    users = [each for name, each in final.items() if name not in gone]
    used = {name for each in users for name in each.spec.sets}
    held = {
        name
        for name, spec in ((each.metadata.name, each.spec) for each in change.sets)
        if name in used & sets.keys()
        and spec != sets[name].spec
        and await paced(loses_every_node(spec, old[name], nodes))
    }
    needs_pods = any(follows_pods(each.spec) for each in change.sets)
    pods = await read_all(client, NETWORKED_PODS) if needs_pods else ()
    new = old | {
        it.metadata.name: members(it.spec, nodes, pods)
        for it in change.sets
        if it.metadata.name not in held
    }
    changes = [
        *rule_changes([*given, *emptied], before, after),
        *set_changes(old, new, change.deleted_sets, after),
    ]
    failsafes = await read_failsafes(client, (await find_agent(client, {})).flags)
    warnings = [*_missing_sets(given, new), *_held_sets(users, held), *_without_room(given, after)]
    warnings += _open_ports(given, failsafes, await taken_by_ebpf(client))
    of_pods: _Members = {}
    if selectors := _selectors(before, after):
        selection = await _read_selection(client)
        changes += pod_changes([*given, *emptied], before, after, selection)
        warnings += _without_pods(given, selection)
        of_pods = {name: tuple(each) for name, each in selection.members(selectors).items()}
    now, then = await _cuts(client, failsafes, (before, old | of_pods), (after, new | of_pods))
    for (name, rule), stopped in then.items():
        if name not in {each.metadata.name for each in given}:  # then only what is new counts
            known = now.get((name, rule), {})
            stopped = {need: on for need, on in stopped.items() if on - known.get(need, set())}
        if stopped:
            warnings.append((name, Fault(_place(final.get(name), rule), _cut(rule, stopped))))
    return Preview(changes, warnings)


def _current_specs(nodes: Sequence[NodeState], children: Sequence[NodeFirewall]) -> Specs:
    specs: Specs = {node.metadata.name: {} for node in nodes}
    for child in children:
        if child.spec.node_name in specs:
            specs[child.spec.node_name][firewall_name(child)] = child.spec
    return specs


def _specs_after(
    nodes: Sequence[NodeState], now: Specs, applied: Sequence[ClusterFirewall]
) -> Specs:
    then = {node: dict(specs) for node, specs in now.items()}
    for firewall in (each for each in applied if not each.spec.suspend):
        shares = Shares(firewall.spec)
        for node in nodes:
            specs = then[node.metadata.name]
            specs.pop(firewall.metadata.name, None)
            if share := shares.of(node.metadata.labels):
                specs[firewall.metadata.name] = share.spec
    return then


async def _read_selection(client: Client) -> Selection:
    pods = [pod for pod in await read_all(client, UNFINISHED_PODS) if not pod.spec.host_network]
    namespaces = (each.metadata for each in await read_all(client, NAMESPACES))
    return Selection(pods, {each.name: each.labels for each in namespaces})


def _selectors(*states: Specs) -> dict[str, PodSelector]:
    specs = (spec for state in states for of_node in state.values() for spec in of_node.values())
    distinct = {(it.settings, *map(id, it.rules)): it for it in specs if it.pods}
    return {name: each for spec in distinct.values() for name, each in spec.selectors.items()}


async def _cuts(
    client: Client, failsafes: Failsafes, *states: tuple[Specs, _Members]
) -> list[Cuts]:
    rules = [_compiled(*state) for state in states]
    if not any(denies_all(firewall) for each in rules[-1].values() for firewall in each):
        return [{} for _ in states]  # which spares a list of all pods
    directory = await read_directory(client)
    needs = await read_needs(client, directory)
    return [cuts(each, needs, failsafes, directory) for each in rules]


def _compiled(specs: Specs, sets: _Members) -> dict[str, tuple[Firewall, ...]]:
    """Converts each node's specs. Nodes with equal rules get the same objects."""
    loaded = address_sets(sets)
    made: dict[object, Firewall | None] = {}

    def firewall(name: str, spec: NodeFirewallSpec) -> Firewall | None:
        key = name, spec.settings, tuple(map(id, spec.rules))  # rules are shared
        if key not in made:
            made[key] = (
                None if any(rule_faults(spec.rules, "")) else to_firewall(name, spec, loaded)
            )
        return made[key]

    return {
        node: tuple(filter(None, (firewall(*each) for each in sorted(by_name.items()))))
        for node, by_name in specs.items()
    }


def _held_sets(users: Sequence[ClusterFirewall], held: set[str]) -> Iterator[tuple[str, Fault]]:
    for firewall in users:
        for name in sorted(held & firewall.spec.sets):
            cause = f"the AddressSet {name} would keep its members, because {NO_NODE_LEFT}"
            yield firewall.metadata.name, Fault((), cause)


def _missing_sets(given: Sequence[ClusterFirewall], sets: _Members) -> Iterator[tuple[str, Fault]]:
    for firewall in given:
        for position, rule in enumerate(firewall.spec.cluster_rules):
            if missing := set(rule.sets) - sets.keys():
                cause = f"the firewall would wait: there is no AddressSet {some_names(missing)}"
                yield firewall.metadata.name, Fault(("spec", "clusterRules", position), cause)


def _without_pods(
    given: Sequence[ClusterFirewall], selection: Selection
) -> Iterator[tuple[str, Fault]]:
    """Finds selectors that fit no running pod, as a misspelt label makes them."""
    for firewall in given:
        spec, name = firewall.spec, firewall.metadata.name
        pods = [pod for pod in selection.pods if spec.pods and selection.has(spec.pods, pod)]
        if spec.pods and not pods:
            yield name, Fault(("spec", "pods"), "selects no running pod")
        for position, rule in enumerate(spec.cluster_rules):
            if pods and rule.pods and not any(selection.has(rule.pods, pod) for pod in pods):
                path = "spec", "clusterRules", position, "pods"
                yield name, Fault(path, "selects none of the firewall's running pods")


def _without_room(given: Sequence[ClusterFirewall], specs: Specs) -> Iterator[tuple[str, Fault]]:
    """Names, for each firewall, the first node that its rules would take over the limits."""
    pending, seen = {each.metadata.name for each in given}, set()
    for node, held in sorted(specs.items()):
        key = tuple((name, *map(id, spec.rules)) for name, spec in held.items())
        if key not in seen and (names := pending & held.keys()):
            seen.add(key)
            if cause := excess(NodeUsage.of(spec.rules, spec.pods) for spec in held.values()):
                pending -= names
                fault = Fault(("spec", "clusterRules"), f"the node {node} {cause}")
                yield from ((name, fault) for name in sorted(names))


def _open_ports(
    given: Sequence[ClusterFirewall], failsafes: Failsafes, unseen: Sequence[Failsafe]
) -> Iterator[tuple[str, Fault]]:
    for firewall in (each for each in given if not each.spec.pods):  # pods have no failsafes
        name, spec = firewall.metadata.name, firewall.spec
        rules = to_firewall(
            name, NodeFirewallSpec("", spec.priority, spec.mode, spec.cluster_rules)
        )
        if cause := Gaps.of(rules, failsafes, unseen).bypassed:
            yield name, Fault(("spec", "clusterRules"), f"it would not be Enforced: {cause}")


def _place(firewall: ClusterFirewall | None, rule: str) -> tuple[str | int, ...]:
    names = [each.name for each in firewall.spec.cluster_rules] if firewall else []
    return ("spec", "clusterRules", names.index(rule)) if rule in names else ()


def _cut(rule: str, stopped: Mapping[str, set[str]]) -> str:
    nodes = count(len(set().union(*stopped.values())), "node")
    return f"rule {rule} would cut {some(stopped, 8)}, on {nodes}"
