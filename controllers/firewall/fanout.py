"""Which NodeFirewalls a ClusterFirewall should have. No I/O."""

from collections.abc import Generator
from dataclasses import replace
from typing import Any

import msgspec

from api.firewall.cluster import ENFORCED, ClusterFirewallStatus
from api.firewall.rollout import Rollout, RolloutStatus
from api.status import Condition
from api.wording import some_names
from controllers.firewall import order, revisions, rollout
from controllers.firewall.acceptance import Verdict
from controllers.firewall.cached import CACHED_FIREWALLS
from controllers.firewall.nodes import NodePlan
from controllers.firewall.placement import Choice, as_it_is, last_good, place
from controllers.firewall.pod_health import GRACE, PODS, PodHealth, nodes_running
from controllers.firewall.progress import Progress
from controllers.firewall.revisions import NO_RULES
from controllers.firewall.sets import set_troubles
from controllers.firewall.shares import Share
from controllers.firewall.state import FirewallState
from controllers.firewall.watches import AGENT_PODS, NAMESPACES, NETWORKED_PODS, NODE_FIREWALLS
from manager.kube.watch import Watch
from manager.runtime.plan import Keep, Outcome, Plan, Planning, Progressing, Ready, Stalled

_POD_CHECK_SECONDS = 2.0  # while pods are within their grace, or cannot be listed


def plan(state: FirewallState, verdict: Verdict) -> Planning:
    progress = Progress(state.shares.empty)
    for node in state.nodes:
        progress.add(node)
        yield
    return (yield from _Pass(state, verdict, progress).plan())


class _Pass:
    def __init__(self, state: FirewallState, verdict: Verdict, progress: Progress) -> None:
        self._state = state
        self._spec = state.firewall.spec
        self._verdict = verdict
        self._progress = progress
        self._good = state.good
        """The last good rules after this pass."""

    def plan(self) -> Planning:
        state, spec = self._state, self._spec
        if self._verdict.refusal:
            return (yield from self._refused(self._verdict.refusal))
        if spec.suspend:
            under_way = state.under_way
            frozen = under_way and msgspec.structs.replace(under_way, healthy_since=None)
            return (yield from self._plan(self._suspended(), last_good, frozen))
        steps = None if state.is_proven else spec.rollout
        if steps and (staged := (yield from self._staged(steps, self._verdict.wait))):
            return staged
        # Rules that are given up are not noted as replaced, and so need the steps again.
        self._good = state.new.after(None if state.is_going_back else state.good)
        return (yield from self._plan(self._done(), lambda node: node.new))

    def _refused(self, refusal: Outcome) -> Planning:
        """Gives every node the last good rules, also one that joins."""
        good, choose, rest = self._good, last_good, "the last good rules stay in place"
        if good is None or not good.spec.cluster_rules:
            rest = "it has no earlier rules, so no node is given any"
        elif not self._verdict.serves_new_nodes:
            choose, rest = as_it_is, f"{rest}, but there is no room to give them to a new node"
        outcome = replace(refusal, message=f"{refusal.message}; {rest}")
        under_way = self._state.under_way
        halted = under_way if under_way and under_way.halted else None
        return self._plan(outcome, choose, halted, blocked=True)

    def _staged(self, steps: Rollout, wait: Outcome | None) -> Generator[None, None, Plan | None]:
        """Plans the rollout, or None once it is over. With a `wait`, it reaches no further node."""
        state, view, empty = self._state, self._state.view, self._state.shares.empty
        members, changed, telling = {}, {}, (yield from self._telling_nodes())
        for node in state.nodes:
            if node.changes and (
                not telling or node.name in telling or node.holds(node.new or empty)
            ):
                member = node.in_rollout(node.new or empty)
                members[rollout.order(node.name, node.state.metadata.labels)] = member
                if node.child and member.reached and not member.leaving:
                    changed[node.name] = node.child
            yield
        pods = harm = None
        if (listed := view.on_demand(PODS)) is None or telling is None:
            wait = wait or Progressing("RollingOut", "waiting for the list of pods, to watch them")
        else:
            pods = PodHealth(listed, view[AGENT_PODS], view.now)
            harm = yield from pods.harm(changed, min(GRACE, steps.pause_length))
        ordered = [members[key] for key in sorted(members)]
        digest = state.new.digest
        decision = rollout.advance(state.under_way, digest, steps, ordered, view.now, harm, wait)
        if decision is None:
            return None
        reached = decision.reached

        def choose(node: NodePlan) -> Share | Keep | None:
            if reached and node.name in reached:
                return node.new or empty
            return node.good if node.changes and node.holds(node.new or empty) else last_good(node)

        halted = bool(decision.status.halted)
        planned = yield from self._plan(
            decision.outcome,
            None if reached is None else choose,
            decision.status,
            pods,
            blocked=halted,
        )
        if halted:
            return replace(planned, again_after=decision.again_after)
        again_after = _POD_CHECK_SECONDS if harm or pods is None else decision.again_after
        demands = [*planned.demands, PODS]
        if self._spec.pods or (state.good and state.good.spec.pods):
            demands += NETWORKED_PODS, NAMESPACES
        return replace(planned, again_after=again_after, demands=demands)

    def _telling_nodes(self) -> Generator[None, None, set[str] | None]:
        """The nodes on which a change of rules for pods would show: those that run such pods.

        Empty if any node will do, and None while that is not known.
        """
        state, good = self._state, self._state.good or NO_RULES
        editions = [it.spec for it in (state.new, good) if it.spec.cluster_rules]
        selectors = [it.pods for it in editions if it.pods]
        if not selectors or len(selectors) < len(editions):
            return set()
        pods, namespaces = state.view.on_demand(NETWORKED_PODS), state.view.on_demand(NAMESPACES)
        if pods is None or namespaces is None:
            return None
        running = yield from nodes_running(selectors, pods, namespaces)
        return running & {node.name for node in state.nodes if node.changes}

    def _done(self) -> Outcome:
        progress = self._progress
        nodes = progress.counts.matched
        if not nodes:
            return Ready("NoMatchingNodes", "no node matches any rule: check the node selectors")
        if self._spec.rollout:
            if progress.counts.enforced < nodes:
                return Progressing("NotEnforced", progress.enforced(audit=False).message)
            return Ready("RolledOut", f"the rules are rolled out to {nodes} node(s)")
        return Ready("FannedOut", f"rules are written for {nodes} node(s)")

    def _suspended(self) -> Outcome:
        """The outcome while suspended, which is no failure until it holds a change back."""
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
        """Makes the children and the status.

        Without `choose`, no child is touched. `blocked` rules are not going to be enforced.
        """
        state, good = self._state, self._good
        enforced = self._progress.enforced(audit=self._spec.mode == "Audit")
        if blocked:
            enforced = Condition(ENFORCED, "False", outcome.reason, outcome.message)
        others: list[Watch[Any]] = [CACHED_FIREWALLS, state.saved_in]
        demands = others if outcome.reason == order.WAITING else []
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
                is_brief = state.cached.is_carried_out and all(
                    it.is_carried_out and not it.is_refused_by_an_agent for it in awaited.values()
                )
            if awaited and isinstance(outcome, Ready | Progressing):
                outcome = order.why_writes_wait(awaited)
        troubles = list(set_troubles(self._spec, state.view))
        message = "; ".join(each.message for each in (outcome, *troubles))
        return Plan(
            replace(outcome, message=message),
            stages,
            ClusterFirewallStatus(
                nodes=self._progress.counts,
                revision=revision,
                rollout=staged,
                usage=self._verdict.usage,
            ),
            conditions=[enforced],
            warnings=troubles,
            leave_status=is_brief,
            demands=demands,
        )
