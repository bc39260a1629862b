"""Which NodeFirewalls a ClusterFirewall should have. No I/O."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace

import msgspec

from api.firewall import (
    ENFORCED,
    ClusterFirewall,
    ClusterFirewallSpec,
    ClusterFirewallStatus,
    Usage,
    rule_checks,
)
from api.rollout import Rollout, RolloutStatus
from api.status import REQUESTED_AT, Condition
from controllers.firewall import revisions, rollout
from controllers.firewall.fleet import FIREWALLS, NODE_FIREWALLS, Seat, seat_nodes
from controllers.firewall.limits import (
    FIREWALL_LIMITS,
    MAX_TOTAL_MIB,
    Ledger,
    usage_of,
    usage_of_both,
)
from controllers.firewall.liveness import NODE_STATES
from controllers.firewall.progress import Progress, some
from controllers.firewall.recovery import recover
from controllers.firewall.revisions import Edition, Revision
from controllers.firewall.sets import missing_set, set_troubles
from controllers.firewall.shares import Share, Shares
from manager.kube.store import View, controller_uid
from manager.kube.watch import Watch
from manager.runtime.plan import (
    Child,
    Keep,
    Outcome,
    Plan,
    Planning,
    Progressing,
    Ready,
    Stalled,
)

__all__ = ["DEFAULT_REVISIONS", "FIREWALLS", "MAX_TOTAL_MIB", "NODE_FIREWALLS", "plan"]

DEFAULT_REVISIONS = revisions.revisions_in("default")
_LEDGER = Ledger[ClusterFirewall](
    FIREWALL_LIMITS, lambda firewall: msgspec.structs.asdict(firewall.status.usage or Usage())
)

_Choice = Callable[[Seat], Share | Keep | None]
"""What a node is to have."""


def plan(
    firewall: ClusterFirewall, view: View, saved_in: Watch[Revision] = DEFAULT_REVISIONS
) -> Planning:
    return _Pass(firewall, view, saved_in).plan()


class _Pass:
    def __init__(self, firewall: ClusterFirewall, view: View, saved_in: Watch[Revision]) -> None:
        self._firewall = firewall
        self._view = view
        self._saved_in = saved_in
        self._saved = revisions.saved(firewall, view[saved_in])
        self._children = view[NODE_FIREWALLS].by(controller_uid, firewall.metadata.uid)
        self._new = Edition.of(firewall.spec)
        self._good = self._saved.data if self._saved else None
        self._shares = Shares(firewall)
        self._usage = firewall.status.usage
        self._progress = Progress()
        self._seats: list[Seat] = []

    def plan(self) -> Planning:
        firewall, spec = self._firewall, self._firewall.spec
        refusal = None if self._is_good else (yield from self._invalid())
        refusal = refusal or missing_set(spec, self._view)
        yield from self._seat()
        refusal = refusal or self._too_large()
        if self._good is None and self._children and (refusal or spec.rollout):
            nodes = self._view[NODE_STATES].all()
            self._good = yield from recover(firewall, self._children, nodes)
            yield from self._seat()
        if self._good is None and spec.rollout:  # or its first step would pass for earlier rules
            self._good = Edition.of(ClusterFirewallSpec())
        for seat in self._seats:
            if seat.new:
                current, doubt = seat.holds(seat.new), seat.doubt(seat.new)
                self._progress.add(seat.name, seat.child, current=current, doubt=doubt)
            yield
        if refusal:
            return self._refused(refusal)
        if spec.suspend:
            under_way = self._under_way
            frozen = under_way and msgspec.structs.replace(under_way, healthy_since=None)
            return self._plan(self._suspended(), None, frozen)
        if self._good and not self._is_good and self._good.replaced == self._new.digest:
            self._good = self._new  # going back; the rules that are given up need steps again
        steps = None if self._is_good else spec.rollout
        if steps and (staged := (yield from self._staged(steps))):
            return staged
        self._good = self._new.after(self._good)
        return self._plan(self._done(), lambda seat: seat.new)

    @property
    def _is_good(self) -> bool:
        """Whether the new rules are the last good ones."""
        return self._good is not None and self._good.digest == self._new.digest

    @property
    def _under_way(self) -> RolloutStatus | None:
        """The rollout of the new rules, unless it is halted and another try was asked for."""
        meta, status = self._firewall.metadata, self._firewall.status
        if status.rollout is None or status.rollout.revision != self._new.digest:
            return None
        handled = status.last_handled_reconcile_at
        again = meta.annotations.get(REQUESTED_AT, handled) != handled
        return None if status.rollout.halted and again else status.rollout

    def _seat(self) -> Generator[None, None, None]:
        self._seats = yield from seat_nodes(
            self._firewall, self._view, self._shares, self._good, same=self._is_good
        )

    def _invalid(self) -> Generator[None, None, Outcome | None]:
        for fault in rule_checks(self._new.spec.cluster_rules, "spec.clusterRules"):
            if fault:
                return Stalled("InvalidRules", fault)
            yield
        return None

    def _too_large(self) -> Outcome | None:
        usage = usage_of(self._new.spec, (seat.new for seat in self._seats))
        if usage.bytes_on_nodes > MAX_TOTAL_MIB << 20:
            return Stalled(
                "TooLarge",
                f"the rules would take {usage.bytes_on_nodes >> 20} MiB on {usage.node_firewalls} "
                f"nodes, and the limit is {MAX_TOTAL_MIB} MiB: select fewer nodes, or move long "
                "lists into an AddressSet",
            )
        spec, good = self._firewall.spec, self._good
        if good and not self._is_good and (spec.rollout or spec.suspend):
            usage = usage_of_both(usage, self._usage_of(good))
        in_force = self._is_good or self._under_way is not None
        if limit := self._claim(usage, in_force=in_force):
            return Stalled("TooLarge", f"there is no room beside the other firewalls: {limit}")
        return None

    def _usage_of(self, good: Edition) -> Usage:
        return usage_of(good.spec, (seat.good for seat in self._seats))

    def _claim(self, usage: Usage, *, in_force: bool) -> str | None:
        amounts = msgspec.structs.asdict(usage)
        limit = _LEDGER.claim(self._view[FIREWALLS], self._firewall, amounts, in_force=in_force)
        if limit is None:
            self._usage = usage
        return limit

    def _refused(self, refusal: Outcome) -> Plan:
        """Every node has the last good rules, also one that joins."""
        good, choose, rest = self._good, self._last_good, "the last good rules stay in place"
        if good is None or not good.spec.cluster_rules:
            rest = "it has no earlier rules, so no node is given any"
        elif self._claim(self._usage_of(good), in_force=True):
            choose, rest = _as_it_is, f"{rest}, but there is no room to give them to a new node"
        outcome = replace(refusal, message=f"{refusal.message}; {rest}")
        under_way = self._under_way
        return self._plan(
            outcome,
            None if self._firewall.spec.suspend else choose,
            under_way if under_way and under_way.halted else None,
            blocked=True,
        )

    def _last_good(self, seat: Seat) -> Share | Keep | None:
        is_guess = self._good is not None and self._good.recovered
        return _as_it_is(seat) if is_guess and seat.child else seat.good

    def _staged(self, steps: Rollout) -> Generator[None, None, Plan | None]:
        """None once the rollout is over."""
        members = {}
        for seat in self._seats:
            if seat.changes:
                key = rollout.order(seat.name, seat.node.metadata.labels)
                members[key] = seat.member(seat.new or self._shares.empty)
            yield
        ordered = [members[key] for key in sorted(members)]
        move = rollout.advance(self._under_way, self._new.digest, steps, ordered, self._view.now)
        if move is None:
            return None
        reached = move.reached

        def choose(seat: Seat) -> Share | Keep | None:
            new = seat.new or self._shares.empty
            if reached and seat.name in reached:
                return new
            return seat.good if seat.holds(new) else self._last_good(seat)

        halted = bool(move.status.halted)
        planned = self._plan(
            move.outcome, None if reached is None else choose, move.status, blocked=halted
        )
        return replace(planned, again_after=move.again_after)

    def _done(self) -> Outcome:
        nodes = self._progress.counts.matched
        if not nodes:
            return Ready("NoMatchingNodes", "no node matches any rule: check the node selectors")
        if self._firewall.spec.rollout:
            if self._progress.counts.enforced < nodes:
                return Progressing("NotEnforced", self._progress.enforced(audit=False).message)
            return Ready("RolledOut", f"the rules are rolled out to {nodes} node(s)")
        return Ready("FannedOut", f"rules are written for {nodes} node(s)")

    def _suspended(self) -> Outcome:
        """Suspending is no failure, until it holds a change back."""
        advice, progress = "suspended: unset spec.suspend to apply", self._progress
        if progress.outdated:
            return Stalled("Suspended", f"{advice} the rules on {some(progress.outdated)}")
        if (surplus := len(self._children) - progress.counts.matched) > 0:
            return Stalled("Suspended", f"{advice} the removal from {surplus} node(s)")
        return Ready("Suspended", "suspended, with no change held back")

    def _plan(
        self,
        outcome: Outcome,
        choose: _Choice | None,
        staged: RolloutStatus | None = None,
        *,
        blocked: bool = False,
    ) -> Plan:
        """Without `choose`, no child is touched. `blocked` rules are not going to be enforced."""
        firewall, good = self._firewall, self._good
        troubles = list(set_troubles(firewall.spec, self._view))
        message = "; ".join(each.message for each in (outcome, *troubles))
        enforced = self._progress.enforced(audit=firewall.spec.mode == "Audit")
        if blocked:
            enforced = Condition(ENFORCED, "False", outcome.reason, outcome.message)
        stages, revision = None, self._saved.data.digest if self._saved else ""
        if choose and good:
            # Saved first, so that no child ever holds last good rules that a new leader lacks.
            saving = revisions.saving(good, firewall, self._saved_in, self._saved)
            stages, revision = [[saving], self._placed(choose)], good.digest
        return Plan(
            replace(outcome, message=message),
            stages,
            ClusterFirewallStatus(
                nodes=self._progress.counts,
                revision=revision,
                rollout=staged,
                usage=self._usage,
            ),
            conditions=[enforced],
            warnings=troubles,
        )

    def _placed(self, choose: _Choice) -> Iterator[Child | Keep]:
        for seat in self._seats:
            if chosen := choose(seat):
                owner = self._firewall.metadata.uid
                yield chosen if isinstance(chosen, Keep) else seat.given(chosen, owner)


def _as_it_is(seat: Seat) -> Keep | None:
    return Keep(NODE_FIREWALLS, seat.child.metadata.key) if seat.child else None
