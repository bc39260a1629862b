"""Turns what each node is to have into the children of a plan. No I/O."""

from collections.abc import Callable, Generator, Iterator

from controllers.firewall import order
from controllers.firewall.cached import CachedFirewall
from controllers.firewall.nodes import NodePlan
from controllers.firewall.pod_health import PodHealth
from controllers.firewall.revisions import Edition
from controllers.firewall.shares import Share
from controllers.firewall.state import FirewallState
from controllers.firewall.watches import NODE_FIREWALLS
from manager.runtime.plan import Child, Keep

Choice = Callable[[NodePlan], Share | Keep | None]
"""What a node is to have."""


def as_it_is(node: NodePlan) -> Keep | None:
    return Keep(NODE_FIREWALLS, node.child.metadata.key) if node.child else None


def last_good(node: NodePlan) -> Share | Keep | None:
    return as_it_is(node) if node.guessed and node.child else node.good


def place(
    state: FirewallState, good: Edition, choose: Choice, pods: PodHealth | None, *, stalled: bool
) -> Generator[None, None, tuple[Iterator[Child | Keep], dict[str, CachedFirewall]]]:
    """The children, and by node the firewall that its write waits for.

    `good` are the last good rules after this pass. `pods` is given while a rollout judges them.
    """
    spec, chosen, edits = state.firewall.spec, {}, []
    for node in state.nodes:
        choice = as_it_is(node) if spec.suspend and node.child else choose(node)
        if choice is None and node.child and node.new and not stalled:
            choice = state.shares.empty  # an agent keeps rules that vanish against the spec
        elif choice is None and node.may_keep_rules(state.shares.empty):
            choice = state.shares.empty  # an agent cannot report on a deletion
        if not isinstance(choice, Keep) and not node.holds(choice):
            edits.append((node.state, node.held, choice.spec if choice else None))
        chosen[node.name] = choice
        yield
    priority = (good.spec if good.spec.cluster_rules else spec).priority
    awaited = yield from order.awaited_writes(state, priority, edits)

    def children() -> Iterator[Child | Keep]:
        if spec.suspend:  # also those of nodes that are gone
            yield from (Keep(NODE_FIREWALLS, child.metadata.key) for child in state.children)
        for node in state.nodes:
            choice = as_it_is(node) if node.name in awaited else chosen[node.name]
            if isinstance(choice, Share):
                yield node.given(choice, state.firewall.metadata.uid, _notes(node, choice, pods))
            elif choice:
                yield choice

    return children(), awaited


def _notes(node: NodePlan, share: Share, pods: PodHealth | None) -> dict[str, str]:
    """The annotations of a node's child: its ready pods, if a rollout reaches it now."""
    if pods is None or share is node.good or node.holds(share):
        return {}
    # Pods that an earlier try has harmed must recover under this one.
    return pods.note_for(node.name, None if node.holds(node.good) else node.child)
