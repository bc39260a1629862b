"""Which NodeFirewalls a ClusterFirewall should have. No I/O."""

from collections.abc import Generator, Mapping
from dataclasses import replace
from typing import Any

import msgspec

from api.firewall.cluster import ENFORCED, ClusterFirewallStatus
from api.firewall.rollout import Rollout, RolloutStatus
from api.status import Condition
from api.wording import some_names
from controllers.firewall import order, revisions, rollout
from controllers.firewall.acceptance import Acceptance
from controllers.firewall.cached import CACHED_FIREWALLS, CachedFirewall
from controllers.firewall.node_room import NodeRoom
from controllers.firewall.nodes import NodePlan
from controllers.firewall.placement import Choice, as_it_is, last_good, place
from controllers.firewall.pod_health import GRACE, PODS, PodHealth
from controllers.firewall.revisions import Revision
from controllers.firewall.sets import set_troubles
from controllers.firewall.shares import Share
from controllers.firewall.state import FirewallState
from controllers.firewall.watches import AGENT_PODS, NODE_FIREWALLS
from manager.kube.store import View
from manager.kube.watch import Watch
from manager.runtime.plan import Keep, Outcome, Plan, Planning, Progressing, Ready, Stalled, Waiting

_WAITING = "WaitingForFirewall"
_POD_CHECK_SECONDS = 2.0  # while pods are within their grace, or cannot be listed


def plan(firewall: CachedFirewall, view: View, saved_in: Watch[Revision]) -> Planning:
    state = FirewallState(firewall, view, saved_in)
    yield from state.take()
    return (yield from _Pass(state).plan())


class _Pass:
    def __init__(self, state: FirewallState) -> None:
        self._state = state
        self._spec = state.firewall.spec
        self._acceptance = Acceptance(state)
        self._room = NodeRoom(state)
        self._good = state.good
        """The last good rules after this pass."""

    def plan(self) -> Planning:
        state, spec = self._state, self._spec
        if refusal := (yield from self._acceptance.refusal()):
            return (yield from self._refused(refusal))
        is_proven = state.is_good or state.is_going_back
        wait = None if is_proven or spec.suspend else (yield from self._wait())
        if wait and not (spec.rollout and state.under_way):
            return (yield from self._refused(wait))
        if cause := (yield from self._room.reserve()):
            return (yield from self._refused(Stalled("TooLarge", cause)))
        if refusal := self._acceptance.no_room(take=True):
            return (yield from self._refused(refusal))
        if spec.suspend:
            under_way = state.under_way
            frozen = under_way and msgspec.structs.replace(under_way, healthy_since=None)
            return (yield from self._plan(self._suspended(), last_good, frozen))
        steps = None if is_proven else spec.rollout
        if steps and (staged := (yield from self._staged(steps, wait))):
            return staged
        # Rules that are given up are not noted as replaced, and so need the steps again.
        self._good = state.new.after(None if state.is_going_back else state.good)
        return (yield from self._plan(self._done(), lambda node: node.new))

    def _wait(self) -> Generator[None, None, Outcome | None]:
        """Why the new rules must wait for another firewall's. A switch to Audit never does."""
        if self._spec.mode == "Audit":
            return None
        if not (awaited := (yield from order.awaited_rules(self._state))):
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
        under_way = self._state.under_way
        halted = under_way if under_way and under_way.halted else None
        return self._plan(outcome, choose, halted, blocked=True)

    def _staged(self, steps: Rollout, wait: Outcome | None) -> Generator[None, None, Plan | None]:
        """None once the rollout is over. With a `wait`, it reaches no further node."""
        state, view, empty = self._state, self._state.view, self._state.shares.empty
        members, changed = {}, {}
        for node in state.nodes:
            if node.changes:
                member = node.member(node.new or empty)
                members[rollout.order(node.name, node.node.metadata.labels)] = member
                if node.child and member.reached and not member.leaving:
                    changed[node.name] = node.child
            yield
        pods = harm = None
        if (listed := view.on_demand(PODS)) is None:
            wait = wait or Progressing("RollingOut", "waiting for the list of pods, to watch them")
        else:
            pods = PodHealth(listed, view[AGENT_PODS], view.now)
            harm = yield from pods.harm(changed, min(GRACE, steps.pause_length))
        ordered = [members[key] for key in sorted(members)]
        digest = state.new.digest
        move = rollout.advance(state.under_way, digest, steps, ordered, view.now, harm, wait)
        if move is None:
            return None
        reached = move.reached

        def choose(node: NodePlan) -> Share | Keep | None:
            if reached and node.name in reached:
                return node.new or empty
            return node.good if node.changes and node.holds(node.new or empty) else last_good(node)

        halted = bool(move.status.halted)
        planned = yield from self._plan(
            move.outcome, None if reached is None else choose, move.status, pods, blocked=halted
        )
        if halted:
            return replace(planned, again_after=move.again_after)
        again_after = _POD_CHECK_SECONDS if harm or pods is None else move.again_after
        return replace(planned, again_after=again_after, demands=[*planned.demands, PODS])

    def _done(self) -> Outcome:
        progress = self._state.progress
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
        selected = [node for node in self._state.nodes if node.new]
        outdated = [it.name for it in selected if not it.holds(it.new) and (it.child or it.changes)]
        if outdated:
            return Stalled("Suspended", f"{advice} the rules on {some_names(outdated)}")
        if (surplus := len(self._state.children) - sum(bool(it.child) for it in selected)) > 0:
            return Stalled("Suspended", f"{advice} the removal from {surplus} node(s)")
        return Ready("Suspended", "suspended, with no change held back")

    def _plan(
        self,
        outcome: Outcome,
        choose: Choice | None,
        staged: RolloutStatus | None = None,
        pods: PodHealth | None = None,
        *,
        blocked: bool = False,
    ) -> Planning:
        """Without `choose`, no child is touched. `blocked` rules are not going to be enforced."""
        state, good = self._state, self._good
        enforced = state.progress.enforced(audit=self._spec.mode == "Audit")
        if blocked:
            enforced = Condition(ENFORCED, "False", outcome.reason, outcome.message)
        others: list[Watch[Any]] = [CACHED_FIREWALLS, state.saved_in]
        demands = others if outcome.reason == _WAITING else []
        revision = state.saved.data.digest if state.saved else state.firewall.status.revision
        stages, is_brief = None, False
        if choose and good:
            stalled = isinstance(outcome, Stalled)
            children, awaited = yield from place(state, good, choose, pods, stalled=stalled)
            # Saved first, so that no child ever holds last good rules that a new leader lacks.
            saving = revisions.saving(good, state.firewall, state.saved_in, state.saved)
            stages, revision = [[saving], children], good.digest
            if awaited:
                demands = [*others, NODE_FIREWALLS]
                # Where all was well, the other is about to write: a node has just joined.
                is_brief = all(each.is_carried_out for each in (state.cached, *awaited.values()))
            if awaited and isinstance(outcome, Ready | Progressing):
                why = f"waiting for {_one_of(awaited)} to write its rules for {some_names(awaited)}"
                outcome = Waiting(_WAITING, why)
        troubles = list(set_troubles(self._spec, state.view))
        message = "; ".join(each.message for each in (outcome, *troubles))
        return Plan(
            replace(outcome, message=message),
            stages,
            ClusterFirewallStatus(
                nodes=state.progress.counts,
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
