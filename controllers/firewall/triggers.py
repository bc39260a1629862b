"""Which firewalls and sets to plan again when something else changes. No I/O."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from api.firewall.addressset import AddressSet
from api.firewall.cluster import ClusterFirewallSpec, selects_node
from api.firewall.node import NodeFirewall
from api.firewall.pods import NetworkedPod
from api.meta import Key
from api.node import NodeState, PodState
from api.status import STALLED
from controllers.firewall.cached import CACHED_FIREWALLS, CachedFirewall
from controllers.firewall.pod_health import Pod
from controllers.firewall.sets import follows_pods, pod_members, sets_named
from controllers.firewall.watches import NODE_STATES, SETS
from manager.kube.store import View
from manager.kube.watch import Watch
from manager.runtime.declaration import Reads


def _unless_same(read: Callable[[Any], object]) -> Callable[[Any, Any, View], tuple[()] | None]:
    """Makes a `Reads.narrow` that ignores an update which does not change what `read` returns."""
    return lambda old, new, _: () if read(old) == read(new) else None


@_unless_same
def unless_same_standing(node: NodeState) -> object:
    return node.metadata.labels, node.is_down, node.is_leaving, node.status.node_info


@_unless_same
def unless_same_addresses(node: NodeState) -> object:
    return node.metadata.labels, node.status.addresses, node.spec.pod_cidrs


@_unless_same
def unless_only_members(it: AddressSet) -> object:
    """All that a firewall reads of a set. It does not depend on what the set holds."""
    stalled = it.status.condition(STALLED) is not None
    return it.status.addresses is None, stalled, bool(it.metadata.deletion_timestamp)


@_unless_same
def unless_same_intent(it: CachedFirewall) -> object:
    """All that a waiting firewall reads of another: not how many of its nodes have reported."""
    spec, reason = it.decoded or it.compressed, it.ready and it.ready.reason
    return (
        spec,
        reason,
        it.metadata.deletion_timestamp,
        it.status.rollout is None,
        it.is_refused_by_an_agent,
    )


@_unless_same
def unless_same_rules(child: NodeFirewall) -> object:
    return child.spec, child.status.agent and child.status.agent.rules_version


def firewalls_on_node(node: NodeState, view: View) -> Iterator[Key]:
    labels = node.metadata.labels
    for firewall in view[CACHED_FIREWALLS].all():
        # Until its spec is carried out, its last good rules may select other nodes.
        if not firewall.is_carried_out or _selects(firewall.spec, labels):
            yield firewall.metadata.key


def firewalls_of_pod(pod: PodState, view: View) -> Iterable[Key]:
    node = view[NODE_STATES].get(("", pod.spec.node_name))
    return firewalls_on_node(node, view) if node else ()


def firewalls_naming(changed: AddressSet, view: View) -> list[Key]:
    return [
        each.metadata.key for each in view[CACHED_FIREWALLS].by(sets_named, changed.metadata.name)
    ]


def sets_of_node(node: NodeState, view: View) -> Iterator[Key]:
    for each in view[SETS].all():
        if each.spec.nodes and each.spec.nodes.selector.matches(node.metadata.labels):
            yield each.metadata.key


@_unless_same
def unless_same_pod_addresses(pod: NetworkedPod) -> object:
    return pod.addresses


def sets_of_pod(pod: NetworkedPod, view: View) -> Iterator[Key]:
    node = view[NODE_STATES].get(("", pod.spec.node_name))
    for each in view[SETS].all():
        if node and follows_pods(each.spec) and any(pod_members(each.spec, node, [pod])):
            yield each.metadata.key


def sets_held_by_users(_: object, view: View) -> Iterator[Key]:
    """The sets that are not deleted, or not emptied, only because a firewall uses them."""
    for each in view[SETS].all():
        stalled = each.status.condition(STALLED)
        if each.metadata.deletion_timestamp or (stalled and stalled.reason == "NoMatchingNodes"):
            yield each.metadata.key


def room_in(subjects: Watch[Any], used: Callable[[Any], object]) -> Reads[Any]:
    """Plans again what was refused for its size, when what another has `used` changes."""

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


def firewalls_judging(pod: Pod, view: View) -> list[Key]:
    """All firewalls, if the pod is or was unready. Only then does it matter to a rollout."""
    return [] if pod.is_ready else view[CACHED_FIREWALLS].all_keys()


def _selects(spec: ClusterFirewallSpec, labels: dict[str, str]) -> bool:
    return selects_node(spec.node_selector, (it.node_selector for it in spec.cluster_rules), labels)
