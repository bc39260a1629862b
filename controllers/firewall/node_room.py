"""Whether a firewall's new rules fit on each of its nodes, beside the other firewalls. No I/O.

What a node holds is read from its NodeFirewalls. Plans run side by side, so new rules also reserve
their room, until they are the last good ones.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Mapping
from functools import cache

from api.firewall.node import NodeFirewallSpec
from api.firewall.node_budget import NodeUsage, excess
from controllers.firewall.state import FirewallState
from controllers.firewall.watches import NODE_FIREWALLS
from manager.runtime.plan import Stalled

Reserved = Mapping[str, NodeUsage]
"""One firewall's room, by node."""


def reserve(
    state: FirewallState, others: Callable[[], Mapping[str, Reserved]]
) -> Generator[None, None, Reserved | Stalled]:
    """The room that the new rules need, or the node on which there is none.

    `others` gives what other firewalls have reserved by now. Rules in force or on their way keep
    their room, and all rules may shrink.
    """
    if state.is_good:
        return {}
    usages, larger = _Usages(), cache(NodeUsage.larger)
    wanted, growing, is_under_way = {}, {}, state.under_way is not None
    for node in state.nodes:
        held, new = usages.of(node.held), usages.of(node.new_spec)
        wanted[node.name] = larger(new, usages.of(node.before))  # a rollout may go back
        if larger(held, new) != held and not is_under_way:
            growing[node.name] = new
        yield
    checked = None
    while growing and checked != (now := {uid: each for uid, each in others().items() if each}):
        if cause := (yield from _first_excess(state, growing, now, usages)):
            return Stalled("TooLarge", cause)
        checked = now
    return wanted


class _Usages:
    """Works out the usage of each list of rules once."""

    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], tuple[NodeFirewallSpec, NodeUsage]] = {}

    def of(self, spec: NodeFirewallSpec | None) -> NodeUsage:
        if spec is None:
            return NodeUsage()
        # Equal rules are shared, and the spec keeps them alive.
        key = bool(spec.pods), *map(id, spec.rules)
        if key not in self._known:
            self._known[key] = spec, NodeUsage.of(spec.rules, spec.pods)
        return self._known[key][1]


def _first_excess(
    state: FirewallState, growing: Reserved, others: Mapping[str, Reserved], usages: _Usages
) -> Generator[None, None, str | None]:
    ours = {node.child_name for node in state.nodes}
    held: dict[str, dict[str, NodeUsage]] = defaultdict(dict)
    for child in state.view[NODE_FIREWALLS].all():
        if child.spec.node_name in growing and child.metadata.name not in ours:
            owner = child.metadata.controller or child.metadata
            held[child.spec.node_name][owner.uid] = usages.of(child.spec)
        yield
    for uid, by_node in others.items():
        for node, usage in by_node.items():
            held[node][uid] = usage.larger(held[node].get(uid, usage))
            yield
    for node, usage in growing.items():
        if cause := excess([usage, *held[node].values()]):
            return f"the node {node} {cause}"
        yield
    return None
