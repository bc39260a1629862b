"""Which NodeFirewalls a ClusterFirewall should have. No I/O."""

from collections.abc import Generator, Mapping
from dataclasses import replace
from typing import Any

import msgspec

from api.firewall import ENFORCED, ClusterFirewallStatus
from api.rollout import Rollout, RolloutStatus
from api.status import Condition
from controllers.firewall import order, revisions, rollout
from controllers.firewall.acceptance import Acceptance
from controllers.firewall.cached import CACHED_FIREWALLS, CachedFirewall
from controllers.firewall.fleet import NODE_FIREWALLS, Seat
from controllers.firewall.liveness import AGENT_PODS
from controllers.firewall.node_room import NodeRoom
from controllers.firewall.placement import Choice, as_it_is, last_good, place
from controllers.firewall.pods import GRACE, PODS, Pods
from controllers.firewall.progress import some
from controllers.firewall.revisions import Revision
from controllers.firewall.sets import set_troubles
from controllers.firewall.shares import Share
from controllers.firewall.survey import Survey
from manager.kube.store import View
from manager.kube.watch import Watch
from manager.runtime.plan import Keep, Outcome, Plan, Planning, Progressing, Ready, Stalled, Waiting

_WAITING = "WaitingForFirewall"
_POD_CHECK_SECONDS = 2.0  # while pods are within their grace, or cannot be listed


def plan(firewall: CachedFirewall, view: View, saved_in: Watch[Revision]) -> Planning:
    survey = Survey(firewall, view, saved_in)
    yield from survey.take()
    return (yield from _Pass(survey).plan())


class _Pass:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._spec = survey.firewall.spec
        self._acceptance = Acceptance(survey)
        self._room = NodeRoom(survey)
        self._good = survey.good
        """The last good rules after this pass."""

    def plan(self) -> Planning:
        survey, spec = self._survey, self._spec
        if refusal := (yield from self._acceptance.refusal()):
            return (yield from self._refused(refusal))
        is_proven = survey.is_good or survey.is_going_back
        wait = None if is_proven or spec.suspend else (yield from self._wait())
        if wait and not (spec.rollout and survey.under_way):
            return (yield from self._refused(wait))
        if cause := (yield from self._room.reserve()):
            return (yield from self._refused(Stalled("TooLarge", cause)))
        if refusal := self._acceptance.no_room(take=True):
            return (yield from self._refused(refusal))
        if spec.suspend:
            under_way = survey.under_way
            frozen = under_way and msgspec.structs.replace(under_way, healthy_since=None)
            return (yield from self._plan(self._suspended(), last_good, frozen))
        steps = None if is_proven else spec.rollout
        if steps and (staged := (yield from self._staged(steps, wait))):
            return staged
        # Rules that are given up are not noted as replaced, and so need the steps again.
        self._good = survey.new.after(None if survey.is_going_back else survey.good)
        return (yield from self._plan(self._done(), lambda seat: seat.new))

    def _wait(self) -> Generator[None, None, Outcome | None]:
        """Why the new rules must wait for another firewall's. A switch to Audit never does."""
        if self._spec.mode == "Audit":
            return None
        if not (awaited := (yield from order.awaited_rules(self._survey))):
            return None
        message = f"waiting for {_one_of(awaited)}, whose new rules decide some of the same traffic"
        return Waiting(_WAITING, message)

    def _refused(self, refusal: Outcome) -> Planning:
        """Every node has the last good rules, also one that joins."""
        self._room.release()
        good, choose, rest = self._good, last_good, "the last good rules stay in place"
        if good is None or not good.spec.cluster_rules:
            rest = "it has no earlier rules, so no node is given any"
        elif not self._acceptance.take_room_for(good):
            choose, rest = as_it_is, f"{rest}, but there is no room to give them to a new node"
        outcome = replace(refusal, message=f"{refusal.message}; {rest}")
        under_way = self._survey.under_way
        halted = under_way if under_way and under_way.halted else None
        return self._plan(outcome, choose, halted, blocked=True)

    def _staged(self, steps: Rollout, wait: Outcome | None) -> Generator[None, None, Plan | None]:
        """None once the rollout is over. With a `wait`, it reaches no further node."""
        survey, view, empty = self._survey, self._survey.view, self._survey.shares.empty
        members, changed = {}, {}
        for seat in survey.seats:
            if seat.changes:
                member = seat.member(seat.new or empty)
                members[rollout.order(seat.name, seat.node.metadata.labels)] = member
                if seat.child and member.reached and not member.leaving:
                    changed[seat.name] = seat.child
            yield
        pods = harm = None
        if (listed := view.on_demand(PODS)) is None:
            wait = wait or Progressing("RollingOut", "waiting for the list of pods, to watch them")
        else:
            pods = Pods(listed, view[AGENT_PODS], view.now)
            harm = yield from pods.harm(changed, min(GRACE, steps.pause_length))
        ordered = [members[key] for key in sorted(members)]
        digest = survey.new.digest
        move = rollout.advance(survey.under_way, digest, steps, ordered, view.now, harm, wait)
        if move is None:
            return None
        reached = move.reached

        def choose(seat: Seat) -> Share | Keep | None:
            if reached and seat.name in reached:
                return seat.new or empty
            return seat.good if seat.changes and seat.holds(seat.new or empty) else last_good(seat)

        halted = bool(move.status.halted)
        planned = yield from self._plan(
            move.outcome, None if reached is None else choose, move.status, pods, blocked=halted
        )
        if halted:
            return replace(planned, again_after=move.again_after)
        again_after = _POD_CHECK_SECONDS if harm or pods is None else move.again_after
        return replace(planned, again_after=again_after, demands=[*planned.demands, PODS])

    def _done(self) -> Outcome:
        progress = self._survey.progress
        nodes = progress.counts.matched
        if not nodes:
            return Ready("NoMatchingNodes", "no node matches any rule: check the node selectors")
        if self._spec.rollout:
            if progress.counts.enforced < nodes:
                return Progressing("NotEnforced", progress.enforced(audit=False).message)
            return Ready("RolledOut", f"the rules are rolled out to {nodes} node(s)")
        return Ready("FannedOut", f"rules are written for {nodes} node(s)")

    def _suspended(self) -> Outcome:
        """Suspending is no failure, until it holds a change back."""
        advice = "suspended: unset spec.suspend to apply"
        selected = [seat for seat in self._survey.seats if seat.new]
        outdated = [it.name for it in selected if not it.holds(it.new) and (it.child or it.changes)]
        if outdated:
            return Stalled("Suspended", f"{advice} the rules on {some(outdated)}")
        if (surplus := len(self._survey.children) - sum(bool(it.child) for it in selected)) > 0:
            return Stalled("Suspended", f"{advice} the removal from {surplus} node(s)")
        return Ready("Suspended", "suspended, with no change held back")

    def _plan(
        self,
        outcome: Outcome,
        choose: Choice | None,
        staged: RolloutStatus | None = None,
        pods: Pods | None = None,
        *,
        blocked: bool = False,
    ) -> Planning:
        """Without `choose`, no child is touched. `blocked` rules are not going to be enforced."""
        survey, good = self._survey, self._good
        enforced = survey.progress.enforced(audit=self._spec.mode == "Audit")
        if blocked:
            enforced = Condition(ENFORCED, "False", outcome.reason, outcome.message)
        others: list[Watch[Any]] = [CACHED_FIREWALLS, survey.saved_in]
        demands = others if outcome.reason == _WAITING else []
        revision = survey.saved.data.digest if survey.saved else survey.firewall.status.revision
        stages, is_brief = None, False
        if choose and good:
            stalled = isinstance(outcome, Stalled)
            children, awaited = yield from place(survey, good, choose, pods, stalled=stalled)
            # Saved first, so that no child ever holds last good rules that a new leader lacks.
            saving = revisions.saving(good, survey.firewall, survey.saved_in, survey.saved)
            stages, revision = [[saving], children], good.digest
            if awaited:
                demands = [*others, NODE_FIREWALLS]
                # Where all was well, the other is about to write: a node has just joined.
                is_brief = all(each.is_carried_out for each in (survey.cached, *awaited.values()))
            if awaited and isinstance(outcome, Ready | Progressing):
                why = f"waiting for {_one_of(awaited)} to write its rules for {some(awaited)}"
                outcome = Waiting(_WAITING, why)
        troubles = list(set_troubles(self._spec, survey.view))
        message = "; ".join(each.message for each in (outcome, *troubles))
        return Plan(
            replace(outcome, message=message),
            stages,
            ClusterFirewallStatus(
                nodes=survey.progress.counts,
                revision=revision,
                rollout=staged,
                usage=self._acceptance.usage,
            ),
            conditions=[enforced],
            warnings=troubles,
            leave_status=is_brief,
            demands=demands,
        )


def _one_of(awaited: Mapping[str, CachedFirewall]) -> str:
    """Names one of these firewalls, with the reason why it is not Ready."""
    other = awaited[min(awaited)]
    state = f" ({other.ready.reason})" if other.ready and not other.is_carried_out else ""
    return f"the firewall {other.metadata.name}{state}"
