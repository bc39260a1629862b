"""Which firewalls and sets to plan again when something else changes. No I/O."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from api.firewall.addressset import AddressSet
from api.firewall.node import NodeFirewall
from api.meta import Key
from api.node import NodeState, PodState
from api.status import STALLED
from controllers.firewall.cached import CACHED_FIREWALLS, CachedFirewall
from controllers.firewall.pod_health import Pod
from controllers.firewall.sets import sets_named
from controllers.firewall.watches import NODE_STATES, SETS
from manager.kube.store import View
from manager.kube.watch import Watch
from manager.runtime.declaration import Reads


def firewalls_on_node(node: NodeState, view: View) -> Iterator[Key]:
    labels = node.metadata.labels
    for firewall in view[CACHED_FIREWALLS].all():
        # Until its spec is carried out, its last good rules may select other nodes.
        if not firewall.is_carried_out or _selects(firewall, labels):
            yield firewall.metadata.key


def unless_same_standing(old: NodeState, new: NodeState, _: View) -> tuple[()] | None:
    before, after = (
        (it.metadata.labels, it.is_down, it.is_leaving, it.status.node_info) for it in (old, new)
    )
    return () if before == after else None


def firewalls_of_pod(pod: PodState, view: View) -> Iterable[Key]:
    node = view[NODE_STATES].get(("", pod.spec.node_name))
    return firewalls_on_node(node, view) if node else ()


def firewalls_naming(changed: AddressSet, view: View) -> list[Key]:
    return [
        each.metadata.key for each in view[CACHED_FIREWALLS].by(sets_named, changed.metadata.name)
    ]


def unless_only_members(old: AddressSet, new: AddressSet, _: View) -> tuple[()] | None:
    """A firewall names a set, and does not depend on what it holds."""

    def standing(it: AddressSet) -> tuple[bool, ...]:
        stalled = it.status.condition(STALLED) is not None
        return it.status.addresses is None, stalled, bool(it.metadata.deletion_timestamp)

    return () if standing(old) == standing(new) else None


def sets_of_node(node: NodeState, view: View) -> Iterator[Key]:
    for each in view[SETS].all():
        if each.spec.nodes and each.spec.nodes.selector.matches(node.metadata.labels):
            yield each.metadata.key


def unless_same_addresses(old: NodeState, new: NodeState, _: View) -> tuple[()] | None:
    before, after = (
        (it.metadata.labels, it.status.addresses, it.spec.pod_cidrs) for it in (old, new)
    )
    return () if before == after else None


def sets_held_by_users(_: object, view: View) -> Iterator[Key]:
    """The sets that are not deleted, or not emptied, only because a firewall uses them."""
    for each in view[SETS].all():
        stalled = each.status.condition(STALLED)
        if each.metadata.deletion_timestamp or (stalled and stalled.reason == "NoMatchingNodes"):
            yield each.metadata.key


def room_in(subjects: Watch[Any], used: Callable[[Any], object]) -> Reads[Any]:
    """Those that were refused for their size try again when what another one has `used` changes."""

    def is_too_large(subject: Any) -> bool:
        stalled = subject.status.condition(STALLED)
        return stalled is not None and stalled.reason == "TooLarge"

    def too_large(changed: Any, view: View) -> list[Key]:
        others = view[subjects].all() if used(changed) is not None else ()
        return [each.metadata.key for each in others if is_too_large(each) and each is not changed]

    def unless_same_use(old: Any, new: Any, _: View) -> list[Key] | None:
        if used(old) != used(new):
            return None
        # Room may have come free between its plan and this report.
        return [new.metadata.key] if is_too_large(new) and not is_too_large(old) else []

    return Reads(subjects, too_large, unless_same_use, delay=1)


def room_of_firewall(firewall: CachedFirewall) -> object:
    return firewall.status.usage and (firewall.status.usage, firewall.status.revision)


def unless_same_intent(old: CachedFirewall, new: CachedFirewall, _: View) -> tuple[()] | None:
    """A firewall that waits for this one does not depend on how many of its nodes have reported."""
    before, after = (
        (
            it.decoded or it.compressed,
            it.metadata.deletion_timestamp,
            it.ready and it.ready.reason,
            it.status.rollout is None,
        )
        for it in (old, new)
    )
    return () if before == after else None


def unless_same_rules(old: NodeFirewall, new: NodeFirewall, _: View) -> tuple[()] | None:
    return () if old.spec == new.spec else None


def firewalls_judging(pod: Pod, view: View) -> list[Key]:
    """A pod matters to a rollout when it stops being ready, or ends that state."""
    return [] if pod.is_ready else view[CACHED_FIREWALLS].all_keys()


def _selects(firewall: CachedFirewall, labels: dict[str, str]) -> bool:
    spec = firewall.spec
    if spec.node_selector and not spec.node_selector.matches(labels):
        return False
    return any(rule.node_selector.items() <= labels.items() for rule in spec.cluster_rules)
