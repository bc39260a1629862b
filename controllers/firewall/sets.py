"""What an AddressSet holds, and what a firewall needs to know of the sets that it names. No I/O."""

import contextlib
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping
from functools import lru_cache
from ipaddress import ip_address

from api.firewall.addressset import (
    FINALIZER,
    MAX_MEMBERS,
    AddressSet,
    AddressSetSpec,
    AddressSetStatus,
    NodeAddresses,
    set_checks,
)
from api.firewall.cluster import ClusterFirewallSpec
from api.firewall.faults import network
from api.firewall.pods import NetworkedPod
from api.node import NodeState
from api.status import STALLED
from api.wording import some_names
from controllers.firewall.cached import CACHED_FIREWALLS, CachedFirewall
from controllers.firewall.limits import Limits, SetUsage, why_no_room
from controllers.firewall.revisions import Revision
from controllers.firewall.watches import NETWORKED_PODS, NODE_STATES, SETS
from dataplane.nft.model.rules import spans_of
from dataplane.nft.model.spans import Spans
from manager.kube.store import View
from manager.kube.watch import Watch
from manager.runtime.plan import Outcome, Plan, Planning, Progressing, Ready, Stalled, Waiting

MAX_MEMBERS_KIB = 900
"""With the longest spec, this leaves the object within the 1.5 MiB that etcd accepts."""
NO_NODE_LEFT = "the edit leaves the set with no node: correct spec.nodes, or set spec.allowEmpty"
_ALL_ADDRESSES = NodeAddresses(types=("InternalIP", "ExternalIP", "PodCIDR"))


def plan(
    subject: AddressSet,
    view: View,
    saved_in: Watch[Revision],
    granted: Mapping[str, SetUsage],
    limits: Limits,
) -> Planning:
    """Resolves a set, beside what was `granted` to each. No pause follows the look at that."""
    in_force = subject.status.observed_generation == subject.metadata.generation and (
        subject.status.condition(STALLED) is None
    )
    for fault in () if in_force else set_checks(subject):
        if fault:
            return _refused(subject, "InvalidAddresses", fault)
        yield
    nodes = sorted(view[NODE_STATES].all(), key=lambda it: it.metadata.name)
    using = () if in_force else users(subject.metadata.name, view, saved_in)
    if using and (yield from loses_every_node(subject.spec, subject.status.addresses or (), nodes)):
        return _refused(subject, "NoMatchingNodes", f"{NO_NODE_LEFT} (used by {some_names(using)})")
    found, pods_on = dict.fromkeys(subject.spec.addresses), defaultdict(list)
    if follows_pods(subject.spec):
        if (pods := view.on_demand(NETWORKED_PODS)) is None:
            return Plan(Progressing("ListingPods", "waiting for the list of pods"))
        for pod in pods.all():
            pods_on[pod.spec.node_name].append(pod)
            yield
    for node in nodes if subject.spec.nodes else ():
        found |= dict.fromkeys(_addresses_of(node, subject.spec.nodes))
        if its_pods := pods_on.get(node.metadata.name):
            found |= dict.fromkeys(sorted(pod_members(subject.spec, node, its_pods)))
        yield
    if len(found) > MAX_MEMBERS or sum(len(each) + 3 for each in found) > MAX_MEMBERS_KIB << 10:
        most = f"{MAX_MEMBERS:,} members and {MAX_MEMBERS_KIB} KiB"
        advice = "list the pods' ranges in spec.addresses" if pods_on else "split it"
        return _refused(subject, "TooLarge", f"it would pass the limits of {most}: {advice}")
    uid, wanted = subject.metadata.uid, SetUsage(1, len(found))
    if limit := why_no_room(limits.sets, granted, uid, wanted, in_force=in_force):
        return _refused(subject, "TooLarge", f"there is no room beside the other sets: {limit}")
    return Plan(
        _resolved(subject, len(found), view, saved_in),
        status=AddressSetStatus(addresses=tuple(found), size=len(found)),
    )


def loses_every_node(
    spec: AddressSetSpec, before: Iterable[str], nodes: Iterable[NodeState]
) -> Generator[None, None, bool]:
    """Whether an edit to `spec` takes nodes out of the set and leaves none, without `allowEmpty`.

    Nodes that left the cluster are not lost by the edit. To list addresses instead is no mistake.
    """
    if spec.allow_empty or (spec.addresses and not spec.nodes):
        return False
    dropped, loses = set(before).difference(spec.addresses), False
    for node in nodes:
        if any(_addresses_of(node, spec.nodes)):
            return False
        loses = loses or not dropped.isdisjoint(_addresses_of(node, _ALL_ADDRESSES))
        yield
    return loses


def members(
    spec: AddressSetSpec, nodes: Iterable[NodeState], pods: Iterable[NetworkedPod] = ()
) -> tuple[str, ...]:
    """The set's ranges: its own as they were written, then those of the nodes that it selects."""
    found, pods_on = list(spec.addresses), defaultdict(list)
    for pod in pods if follows_pods(spec) else ():
        pods_on[pod.spec.node_name].append(pod)
    for node in nodes:
        found += _addresses_of(node, spec.nodes)
        found += sorted(pod_members(spec, node, pods_on[node.metadata.name]))
    return tuple(dict.fromkeys(found))


def _addresses_of(node: NodeState, wanted: NodeAddresses | None) -> Iterator[str]:
    """What a node adds to a set. A kubelet writes its addresses, so none of them may be a range."""
    if wanted is None or not wanted.selector.matches(node.metadata.labels):
        return
    for each in node.status.addresses:
        if each.type in wanted.types and "/" not in each.address and _is_range(each.address):
            yield each.address
    if "PodCIDR" in wanted.types:
        yield from filter(_is_range, node.spec.pod_cidrs)


def follows_pods(spec: AddressSetSpec) -> bool:
    return spec.nodes is not None and "PodIP" in spec.nodes.types


def pod_members(
    spec: AddressSetSpec, node: NodeState, pods: Iterable[NetworkedPod]
) -> Iterator[str]:
    """The addresses of a node's pods that no range of the set holds already.

    So with most network plugins, a pod that comes or goes changes no set.
    """
    if spec.nodes is None or not spec.nodes.selector.matches(node.metadata.labels):
        return
    own = node.spec.pod_cidrs if "PodCIDR" in spec.nodes.types else ()
    ranges = _spans(spec.addresses), _spans(own)
    for text in (each for pod in pods for each in pod.addresses):
        with contextlib.suppress(ValueError):  # old servers admit leading zeros
            address = ip_address(text)
            if not any(int(address) in each[address.version] for each in ranges):
                yield text


@lru_cache(maxsize=64)
def _spans(ranges: tuple[str, ...]) -> dict[int, Spans]:
    networks = [network(each) for each in ranges if _is_range(each)]
    return {family: spans_of(networks, family) for family in (4, 6)}


@lru_cache(maxsize=MAX_MEMBERS)
def _is_range(text: str) -> bool:
    try:
        network(text)
    except ValueError:
        return False
    return True


def _refused(subject: AddressSet, reason: str, cause: str) -> Plan:
    kept = subject.status.addresses is not None
    rest = "the last good members stay" if kept else "firewalls that name it wait"
    return Plan(Stalled(reason, f"{cause}; {rest}"))


def _resolved(subject: AddressSet, size: int, view: View, saved_in: Watch[Revision]) -> Outcome:
    if subject.metadata.deletion_timestamp:
        return Waiting(
            "InUse",
            f"deleted, but kept up to date while these firewalls use it: "
            f"{some_names(users(subject.metadata.name, view, saved_in))}. To keep it for good, "
            f"remove the finalizer {FINALIZER} and apply it again",
        )
    if not size:
        return Ready("Empty", "the set is empty, and matches nothing")
    return Ready("Resolved", f"the set has {size} member(s)")


def users(name: str, view: View, saved_in: Watch[Revision]) -> set[str]:
    """The firewalls that name the set, in their spec or in their last good rules."""
    owners = (each.metadata.controller for each in view[saved_in].by(sets_saved, name))
    naming = {each.metadata.name for each in view[CACHED_FIREWALLS].by(sets_named, name)}
    return naming | {owner.name for owner in owners if owner}


def sets_named(firewall: CachedFirewall) -> frozenset[str]:
    """An index of firewalls by the sets that they name."""
    return firewall.sets


def sets_saved(revision: Revision) -> frozenset[str]:
    """An index of revisions by the sets that they name."""
    return revision.data.spec.sets


def missing_set(spec: ClusterFirewallSpec, view: View) -> Outcome | None:
    """Why agents could not load these rules yet, if one of their sets is the cause."""
    found = {name: view[SETS].get(("", name)) for name in spec.sets}
    if absent := [name for name, each in found.items() if each is None]:
        return Waiting("MissingSet", f"there is no AddressSet {some_names(absent)}: create it")
    if early := [name for name, each in found.items() if each and each.status.addresses is None]:
        return Waiting("MissingSet", f"the AddressSet {some_names(early)} is not resolved yet")
    return None


def set_troubles(spec: ClusterFirewallSpec, view: View) -> Iterator[Outcome]:
    """What a firewall's status says of its sets that work, but need attention."""
    found = list(filter(None, (view[SETS].get(("", name)) for name in spec.sets)))
    if deleted := [each.metadata.name for each in found if each.metadata.deletion_timestamp]:
        message = (
            f"the AddressSet {some_names(deleted)} is deleted, and stays only while rules name it"
        )
        yield Outcome("SetDeleted", message)
    if stalled := [each.metadata.name for each in found if each.status.condition(STALLED)]:
        message = f"the AddressSet {some_names(stalled)} is Stalled, and no longer follows its spec"
        yield Outcome("SetStalled", message)
