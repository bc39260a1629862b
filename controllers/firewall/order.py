"""Which other firewalls a change must wait for, so that no node holds a Deny without its Allow.

There are two waits. New rules wait as a whole, while another firewall's new rules have not become
its last good ones. And the write to one node waits, while another firewall has yet to write its
last good rules there.

A change waits for earlier firewalls, and only for rules that they gain. One that gains no rule also
waits for later firewalls. So no two wait for each other. No I/O.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain

from api.firewall.node import NodeFirewall, NodeFirewallSpec
from api.node import NodeMeta, NodeState
from api.wording import some_names
from controllers.firewall import revisions
from controllers.firewall.cached import CACHED_FIREWALLS, CachedFirewall
from controllers.firewall.changes import Change, reach_of
from controllers.firewall.liveness import pod_node
from controllers.firewall.nodes import child_for
from controllers.firewall.revisions import NO_RULES
from controllers.firewall.shares import Label, Shares
from controllers.firewall.state import FirewallState
from controllers.firewall.watches import AGENT_PODS, NODE_FIREWALLS
from manager.kube.store import controller_uid
from manager.runtime.plan import Waiting

WAITING = "WaitingForFirewall"

Edit = tuple[NodeState, NodeFirewallSpec | None, NodeFirewallSpec | None]
"""A node, with its rules before and after."""
Awaited = Generator[None, None, dict[str, CachedFirewall]]
"""By node, the first firewall that its change waits for."""


def why_rules_wait(state: FirewallState) -> Generator[None, None, Waiting | None]:
    """Why the new rules must wait for another firewall's. A switch to Audit never does."""
    new, good = state.new.spec, state.good or NO_RULES
    if new.mode == "Audit":
        return None
    present = ((it.state, it.before, it.new_spec) for it in state.nodes)
    edits = chain(present, _edits_to_come(state, state.shares))
    # It may gain rules on nodes that only another firewall's selectors describe.
    may_gain = good.recovered or good.spec.node_selector != new.node_selector
    if awaited := (yield from _awaited(state, new.priority, edits, _NewRules, may_gain=may_gain)):
        cause = "whose new rules decide some of the same traffic"
        return Waiting(WAITING, f"waiting for {_one_of(awaited)}, {cause}")
    return None


def why_writes_wait(awaited: Mapping[str, CachedFirewall]) -> Waiting:
    nodes = some_names(awaited)
    message = f"waiting for {_one_of(awaited)} to write its rules for {nodes}"
    if awaited[min(awaited)].is_refused_by_an_agent:
        message += ", and for an agent that can read them"
    return Waiting(WAITING, message)


def _one_of(awaited: Mapping[str, CachedFirewall]) -> str:
    """Names one of these firewalls, with the reason why it is not Ready."""
    other = awaited[min(awaited)]
    reason = f" ({other.ready.reason})" if other.ready and not other.is_carried_out else ""
    return f"the firewall {other.metadata.name}{reason}"


def _edits_to_come(state: FirewallState, selecting: Shares) -> Iterator[Edit]:
    """What the new rules change on nodes that these rules would select, if such nodes joined."""
    is_guess = state.good is not None and state.good.recovered
    for labels in () if is_guess else selecting.least_labels():
        node = NodeState(NodeMeta(repr(labels), labels=labels))
        yield node, _spec_on(node, state.good_shares), _spec_on(node, state.shares)


def awaited_writes(state: FirewallState, priority: int, edits: Sequence[Edit]) -> Awaited:
    """What the write to each of these nodes waits for."""
    return _awaited(state, priority, edits, _Writes)


def _awaited(
    state: FirewallState,
    priority: int,
    edits: Iterable[Edit],
    kind: type["_Other"],
    *,
    may_gain: bool = False,
) -> Awaited:
    ours, name = _Changes(), state.firewall.metadata.name
    for edit in edits if len(state.view[CACHED_FIREWALLS]) > 1 else ():
        ours.add(edit)
        yield
    others = [
        kind(each, state)
        for each in (state.view[CACHED_FIREWALLS].all() if ours.by_node else ())
        if each.metadata.name != name and not each.metadata.deletion_timestamp
    ]
    others.sort(key=lambda other: other.rank, reverse=True)
    awaited: dict[str, CachedFirewall] = {}
    while others and not (awaited and kind is _NewRules):
        other = others.pop()  # and let go of, with the spec that it decodes
        is_earlier = other.rank < (priority, name)
        if (may_gain or ours.total.gained) and not is_earlier:
            break
        theirs = _Changes()
        for node in other.nodes_to_compare(ours, is_earlier=is_earlier):
            mine, other_change = ours.by_node[node.metadata.name], theirs.of(other.edit_on(node))
            if mine.needs(other_change, is_earlier=is_earlier):
                awaited.setdefault(node.metadata.name, other.firewall)
            yield
        yield
    return awaited


class _Changes:
    """The changes of one firewall, by node. Nodes with the same rules share one."""

    def __init__(self) -> None:
        self.by_node: dict[str, Change] = {}
        self.nodes: dict[str, NodeState] = {}
        self._distinct: dict[object, Change] = {}
        self._by_label: dict[Label | None, list[NodeState]] = defaultdict(list)

    def add(self, edit: Edit) -> None:
        node = edit[0]
        if node.metadata.name not in self.by_node and (change := self.of(edit)):
            self.by_node[node.metadata.name], self.nodes[node.metadata.name] = change, node
            for label in (None, *node.metadata.labels.items()):
                self._by_label[label].append(node)

    def of(self, edit: Edit) -> Change:
        _, before, after = edit
        key = tuple(it and (it.settings, *map(id, it.rules)) for it in (before, after))
        if key not in self._distinct:
            self._distinct[key] = Change.between(before, after)
        return self._distinct[key]

    @cached_property
    def total(self) -> Change:
        """All that any node gains or loses."""
        gained = {id(rule): rule for each in self._distinct.values() for rule in each.gained}
        lost = {id(rule): rule for each in self._distinct.values() for rule in each.lost}
        return Change([*gained.values()], [*lost.values()])

    def nodes_within(self, shares: Shares) -> Iterator[NodeState]:
        """The nodes that change and that these rules may select. One may come more than once."""
        for label in shares.needed_labels:
            yield from self._by_label.get(label, ())


class _Other(ABC):
    """What another firewall has yet to do."""

    def __init__(self, firewall: CachedFirewall, state: FirewallState) -> None:
        self.firewall = firewall
        self._state = state
        self._children = state.view[NODE_FIREWALLS]
        saved = revisions.saved(firewall, state.view[state.saved_in])
        self._good = saved.data if saved else NO_RULES

    @cached_property
    def _good_shares(self) -> Shares:
        return Shares(self._good.spec)

    @cached_property
    def _new_shares(self) -> Shares:
        return Shares(self.firewall.spec)

    def _good_on(self, node: NodeState) -> NodeFirewallSpec | None:
        is_passed_over = node.metadata.name in self._good.passed_over
        return None if is_passed_over else _spec_on(node, self._good_shares)

    @property
    @abstractmethod
    def rank(self) -> tuple[int, str]:
        """Its place in the order of firewalls."""

    @abstractmethod
    def nodes_to_compare(self, ours: _Changes, *, is_earlier: bool) -> Iterator[NodeState]:
        """The nodes that we change, but for those on which its change is known not to matter."""

    @abstractmethod
    def edit_on(self, node: NodeState) -> Edit: ...


class _NewRules(_Other):
    """Another firewall's change from its last good rules to its new ones."""

    @property
    def rank(self) -> tuple[int, str]:
        return self.firewall.priority, self.firewall.metadata.name

    def nodes_to_compare(self, ours: _Changes, *, is_earlier: bool) -> Iterator[NodeState]:
        new = self.firewall.spec
        if revisions.rules_of(new) == self._good.spec:
            return
        if any(
            ours.total.needs(it, is_earlier=is_earlier) for it in (reach_of(new), self._good.reach)
        ):
            for edit in _edits_to_come(self._state, self._new_shares):
                ours.add(edit)
            yield from ours.nodes_within(self._new_shares)
            yield from ours.nodes_within(self._good_shares)

    def edit_on(self, node: NodeState) -> Edit:
        return node, self._good_on(node), _spec_on(node, self._new_shares)


class _Writes(_Other):
    """Another firewall's change from what its children hold to its last good rules."""

    @property
    def rank(self) -> tuple[int, str]:
        return self._good.spec.priority, self.firewall.metadata.name

    def nodes_to_compare(self, ours: _Changes, *, is_earlier: bool) -> Iterator[NodeState]:
        if ours.total.needs(self._good.reach, is_earlier=is_earlier):
            yield from ours.nodes_within(self._good_shares)
        if not is_earlier:  # then what it loses counts too, and only its children have that
            for child in self._children.by(controller_uid, self.firewall.metadata.uid):
                if node := ours.nodes.get(child.spec.node_name):
                    yield node

    def edit_on(self, node: NodeState) -> Edit:
        _, child = child_for(self.firewall.metadata.name, node.metadata.name, self._children)
        held = child.spec if child and not self._is_too_new(child) else None
        if held and (
            self._good is NO_RULES or self._good.recovered or self._is_reached(node, held)
        ):
            return node, held, held
        return node, held, self._good_on(node)

    def _is_too_new(self, child: NodeFirewall) -> bool:
        """Whether the node's agent cannot read the child, or has yet to say that it can.

        Such an agent would load a later Deny all the same.
        """
        if not child.spec.needs_version_3:
            return False
        if agent := child.status.agent:
            return agent.rules_version < 3
        return any(
            it.is_ready for it in self._state.view[AGENT_PODS].by(pod_node, child.spec.node_name)
        )

    def _is_reached(self, node: NodeState, held: NodeFirewallSpec) -> bool:
        """Whether its rollout has given the node the new rules."""
        in_rollout = self.firewall.status.rollout is not None
        return in_rollout and not Change.between(held, _spec_on(node, self._new_shares))


def _spec_on(node: NodeState, shares: Shares) -> NodeFirewallSpec | None:
    share = shares.of(node.metadata.labels)
    return share.spec if share else None
