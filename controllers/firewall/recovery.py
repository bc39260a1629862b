"""Works a firewall's last good rules out from its children, where none are saved. No I/O.

A child holds its rules without their selectors. So each rule gets a selector that tells the nodes
that have it from the nodes that do not.
"""

import graphlib
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec.structs import asdict, replace

from api.firewall.cluster import ClusterFirewall, ClusterFirewallSpec
from api.firewall.node import NodeFirewall
from api.firewall.rule import ClusterRule, FirewallRule
from api.node import NodeState
from api.status import STALLED
from controllers.firewall.revisions import NO_RULES, Edition
from controllers.firewall.shares import Shares
from controllers.firewall.watches import NODE_STATES
from manager.kube.store import View

_Labels = dict[str, str]


def recover(
    firewall: ClusterFirewall, new: Edition, children: Sequence[NodeFirewall], view: View
) -> Generator[None, None, Edition | None]:
    """The last good rules: exactly, if status names rules that are at hand, or else a guess."""
    for known in (new, NO_RULES):
        if known.digest == firewall.status.revision:
            return known
    if not children:
        return None
    nodes = view[NODE_STATES].all()
    labels = {node.metadata.name: node.metadata.labels for node in nodes}
    # The firewall's own selector is kept if every child fits it.
    scope = firewall.spec.node_selector
    served = (labels[it.spec.node_name] for it in children if it.spec.node_name in labels)
    if scope and not all(map(scope.matches, served)):
        scope = None
    given = {child.spec.node_name for child in children}
    without_child = {
        name: labels[name]
        for name in _passed_over(firewall, nodes)
        if name not in given and (not scope or scope.matches(labels[name]))
    }
    children, staged = sorted(children, key=lambda it: it.metadata.name), Shares(new.spec)
    if firewall.spec.rollout:
        children = yield from _not_reached(children, staged, labels)
    # Rules for pods must never pass for the node's, and an empty child does not say which it had.
    specs = [child.spec for child in children if child.spec.rules] or [children[0].spec]
    commonest, _ = Counter(each.settings for each in specs).most_common(1)[0]
    like = next(each for each in specs if each.settings == commonest)
    alike = [it for it in children if bool(it.spec.pods) == bool(like.pods) or not it.spec.rules]
    rules = yield from _rules_of(alike, without_child, labels, firewall.spec)
    spec = ClusterFirewallSpec(
        like.priority, like.mode, cluster_rules=rules, node_selector=scope, pods=like.pods
    )
    guessed, passed_over = Shares(spec), set()
    for name, its_labels in without_child.items() if firewall.spec.rollout else ():
        guess, change = guessed.of(its_labels), staged.of(its_labels)
        if guess and change and change.equals(guess.spec):
            passed_over.add(name)
        yield
    return replace(Edition.of(spec), recovered=True, passed_over=frozenset(passed_over))


def _rules_of(
    children: Sequence[NodeFirewall],
    without_child: Iterable[str],
    labels: dict[str, _Labels],
    spec: ClusterFirewallSpec,
) -> Generator[None, None, tuple[ClusterRule, ...]]:
    """The rules of these children, with selectors. Of two rules with one name, the first counts."""
    witnesses = {*without_child, *(child.spec.node_name for child in children)}
    rules: dict[str, FirewallRule] = {}
    holders: dict[str, set[str]] = defaultdict(set)
    follows: dict[str, set[str]] = defaultdict(set)
    for child in children:
        for rule in child.spec.rules:
            rules.setdefault(rule.name, rule)
            holders[rule.name].add(child.spec.node_name)
        for earlier, later in pairwise(child.spec.rules):
            follows[later.name].add(earlier.name)
        yield
    stated = {rule.name: rule.node_selector for rule in spec.cluster_rules}
    recovered = []
    for name in _in_order(list(rules), follows):
        having = [labels[node] for node in holders[name] if node in labels]
        lacking = [labels[node] for node in witnesses - holders[name] if node in labels]
        selector = _selector(having, lacking, stated.get(name))
        recovered.append(ClusterRule(**asdict(rules[name]), node_selector=selector))
        yield
    return tuple(recovered)


def _not_reached(
    children: Sequence[NodeFirewall], new: Shares, labels: dict[str, _Labels]
) -> Generator[None, None, list[NodeFirewall]]:
    """The children that a rollout has not changed, and then those of which that is unknown.

    One that holds its new rules is known to be changed if another that is to get the same does not.
    """
    behind, unfinished, done = [], set(), []
    for child in children:
        share = new.of(labels.get(child.spec.node_name, {})) or new.empty
        if share.equals(child.spec):
            done.append((child, share))
        else:
            behind.append(child)
            unfinished.add(share)
        yield
    return [*behind, *(child for child, share in done if share not in unfinished)]


def _passed_over(firewall: ClusterFirewall, nodes: Sequence[NodeState]) -> Iterator[str]:
    """The nodes that were there while children were still written. Later ones prove nothing."""
    stalled = firewall.status.condition(STALLED)
    since = stalled and stalled.last_transition_time
    for node in nodes:
        if not since or (node.metadata.creation_timestamp or "") < since:
            yield node.metadata.name


def _in_order(names: list[str], follows: dict[str, set[str]]) -> list[str]:
    graph = {name: sorted(follows[name]) for name in names}
    try:
        return list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError:  # a change of order had reached only some of the nodes
        return names


def _selector(having: list[_Labels], lacking: list[_Labels], stated: _Labels | None) -> _Labels:
    """The spec's own selector if it fits; else the widest that does; else the narrowest."""
    common = set.intersection(*(set(each.items()) for each in having)) if having else set()
    candidates = [{}, *(dict([label]) for label in sorted(common))]
    for selector in candidates if stated is None else [stated, *candidates]:
        wanted = selector.items()
        selects_holders = all(wanted <= each.items() for each in having)
        if selects_holders and not any(wanted <= each.items() for each in lacking):
            return selector
    return dict(sorted(common))
