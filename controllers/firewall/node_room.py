"""Whether a firewall's new rules fit on each of its nodes, beside the other firewalls. No I/O.

What a node holds is read from its NodeFirewalls. Plans run side by side, so new rules also reserve
their room here, until they are the last good ones.
"""

from collections import defaultdict
from collections.abc import Generator, Mapping
from weakref import WeakKeyDictionary

from api.firewall.node import NodeFirewallSpec
from api.firewall.node_budget import NodeUsage, excess
from controllers.firewall.cached import CACHED_FIREWALLS, CachedFirewall
from controllers.firewall.state import FirewallState
from controllers.firewall.watches import NODE_FIREWALLS
from manager.kube.store import Store

_Reserved = dict[str, dict[str, NodeUsage]]
"""By a firewall's UID, and by node."""
_RESERVED = WeakKeyDictionary[Store[CachedFirewall], _Reserved]()
"""They last as long as the leader's cache."""


class NodeRoom:
    def __init__(self, state: FirewallState) -> None:
        self._state = state
        self._uid = state.firewall.metadata.uid
        self._firewalls = state.view[CACHED_FIREWALLS]
        self._reserved = _RESERVED.setdefault(self._firewalls, {})
        self._usages: dict[tuple[int, ...], tuple[NodeFirewallSpec, NodeUsage]] = {}

    def reserve(self) -> Generator[None, None, str | None]:
        """Reserves room for the new rules, or says on which node there is none.

        Rules in force or on their way keep their room, and all rules may shrink.
        """
        state = self._state
        if state.is_good:
            self.release()
            return None
        wanted, growing, is_under_way = {}, {}, state.under_way is not None
        for seat in state.nodes:
            held, new = self._usage(seat.held), self._usage(seat.new.spec if seat.new else None)
            wanted[seat.name] = new.or_else(self._usage(seat.before))  # a rollout may go back
            if new.exceeds(held) and not is_under_way:
                growing[seat.name] = new
            yield
        while growing:
            others = self._others()
            if cause := (yield from self._first_excess(growing, others)):
                return cause
            if all(others.get(uid) is each for uid, each in self._others().items()):
                break  # no other plan has reserved room meanwhile
        if self._reserved.get(self._uid) != wanted:  # or a busy rollout would starve others
            self._reserved[self._uid] = wanted
        return None

    def release(self) -> None:
        self._reserved.pop(self._uid, None)

    def _others(self) -> _Reserved:
        for uid in self._reserved.keys() - {each.metadata.uid for each in self._firewalls.all()}:
            del self._reserved[uid]
        return {uid: each for uid, each in self._reserved.items() if uid != self._uid}

    def _first_excess(
        self, growing: Mapping[str, NodeUsage], others: _Reserved
    ) -> Generator[None, None, str | None]:
        ours = {seat.child_name for seat in self._state.nodes}
        held: dict[str, dict[str, NodeUsage]] = defaultdict(dict)
        for child in self._state.view[NODE_FIREWALLS].all():
            if child.spec.node_name in growing and child.metadata.name not in ours:
                owner = child.metadata.controller or child.metadata
                held[child.spec.node_name][owner.uid] = self._usage(child.spec)
            yield
        for uid, by_node in others.items():
            for node, usage in by_node.items():
                held[node][uid] = usage.or_else(held[node].get(uid, usage))
                yield
        for node, usage in growing.items():
            if cause := excess([usage, *held[node].values()]):
                return f"the node {node} {cause}"
            yield
        return None

    def _usage(self, spec: NodeFirewallSpec | None) -> NodeUsage:
        if spec is None:
            return NodeUsage()
        key = tuple(map(id, spec.rules))  # equal rules are shared, and the spec keeps them alive
        if key not in self._usages:
            self._usages[key] = spec, NodeUsage.of(spec.rules)
        return self._usages[key][1]
