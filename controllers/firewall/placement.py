"""Turns what each node is to have into the children of a plan. No I/O."""

from collections.abc import Callable, Generator, Iterator

from controllers.firewall import order
from controllers.firewall.cached import CachedFirewall
from controllers.firewall.fleet import NODE_FIREWALLS, Seat
from controllers.firewall.pods import Pods
from controllers.firewall.revisions import Edition
from controllers.firewall.shares import Share
from controllers.firewall.survey import Survey
from manager.runtime.plan import Child, Keep

Choice = Callable[[Seat], Share | Keep | None]
"""What a node is to have."""


def as_it_is(seat: Seat) -> Keep | None:
    return Keep(NODE_FIREWALLS, seat.child.metadata.key) if seat.child else None


def last_good(seat: Seat) -> Share | Keep | None:
    return as_it_is(seat) if seat.guessed and seat.child else seat.good


def place(
    survey: Survey, good: Edition, choose: Choice, pods: Pods | None, *, stalled: bool
) -> Generator[None, None, tuple[Iterator[Child | Keep], dict[str, CachedFirewall]]]:
    """The children, and by node the firewall that its write waits for.

    `good` are the last good rules after this pass. `pods` is given while a rollout judges them.
    """
    spec, chosen, edits = survey.firewall.spec, {}, []
    for seat in survey.seats:
        choice = as_it_is(seat) if spec.suspend and seat.child else choose(seat)
        if choice is None and seat.child and seat.new and not stalled:
            choice = survey.shares.empty  # an agent keeps rules that vanish against the spec
        elif choice is None and seat.may_keep_rules(survey.shares.empty):
            choice = survey.shares.empty  # an agent cannot report on a deletion
        if not isinstance(choice, Keep) and not seat.holds(choice):
            edits.append((seat.node, seat.held, choice.spec if choice else None))
        chosen[seat.name] = choice
        yield
    priority = (good.spec if good.spec.cluster_rules else spec).priority
    awaited = yield from order.awaited_writes(survey, priority, edits)

    def children() -> Iterator[Child | Keep]:
        if spec.suspend:  # also those of nodes that are gone
            yield from (Keep(NODE_FIREWALLS, child.metadata.key) for child in survey.children)
        for seat in survey.seats:
            choice = as_it_is(seat) if seat.name in awaited else chosen[seat.name]
            if isinstance(choice, Share):
                yield seat.given(choice, survey.firewall.metadata.uid, _notes(seat, choice, pods))
            elif choice:
                yield choice

    return children(), awaited


def _notes(seat: Seat, share: Share, pods: Pods | None) -> dict[str, str]:
    """The annotations of a node's child: its ready pods, if a rollout reaches it now."""
    if pods is None or share is seat.good or seat.holds(share):
        return {}
    # Pods that an earlier try has harmed must recover under this one.
    return pods.note_for(seat.name, None if seat.holds(seat.good) else seat.child)
