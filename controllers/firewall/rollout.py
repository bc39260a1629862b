"""A staged rollout, as a function from its status and its nodes to its next status. No I/O.

The status holds only the step and the start of its pause. Which nodes have been reached is read
from their children, so a new leader goes on from where the last one stopped.
"""

import dataclasses
import hashlib
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from api.firewall.rollout import Rollout, RolloutStatus
from api.status import REQUESTED_AT
from api.wording import some_names
from controllers.firewall.pod_health import Harm
from manager.runtime.plan import Outcome, Progressing, Stalled, Waiting

_CONTROL_PLANE = "node-role.kubernetes.io/control-plane"


@dataclass(frozen=True)
class RolloutNode:
    """A node whose rules the change alters."""

    name: str
    reached: bool
    """Its NodeFirewall holds the new rules."""
    fit: bool = True
    """It is well enough to show whether the change does harm."""
    unsure: str = ""
    """Once reached: why it is not known to enforce the new rules."""
    failure: str = ""
    """Once reached: how it has failed."""
    ready_changed_at: datetime | None = None
    leaving: bool = False
    """It is being removed from the cluster, so it is expected to stop being Ready."""


@dataclass(frozen=True)
class RolloutDecision:
    status: RolloutStatus
    outcome: Outcome
    reached: frozenset[str] | None
    """The nodes that are to have the new rules. None: touch no node until the status is stored."""
    again_after: float | None = None


def order(name: str, labels: Mapping[str, str]) -> tuple[bool, bytes]:
    """A node's place: the control plane last, and by a hash, for each step to sample all pools."""
    return _CONTROL_PLANE in labels, hashlib.sha256(name.encode()).digest()


def advance(
    status: RolloutStatus | None,
    revision: str,
    rollout: Rollout,
    members: Sequence[RolloutNode],
    now: datetime,
    harm: Harm | None = None,
    wait: Outcome | None = None,
) -> RolloutDecision | None:
    """Decides the rollout's next move, or None once every node may have the new rules.

    The members must be in `order`. With a reason to `wait`, it can halt, but reaches no other node.
    """
    if harm:
        failure = harm.message if harm.lasting else ""
        members = [
            dataclasses.replace(it, unsure=harm.message, failure=it.failure or failure)
            if it.name == harm.node
            else it
            for it in members
        ]
    staying = [each for each in members if not each.leaving]
    if not staying and not (status and status.revision == revision and status.halted):
        return None
    sizes = rollout.sizes(len(staying))
    if status is None or status.revision != revision:
        status = RolloutStatus(revision, 1, sizes[0])
    if status.halted:
        return RolloutDecision(status, _halted(status), frozenset())

    reached = [each for each in staying if each.reached]
    if failed := next((each for each in reached if each.failure), None):
        cause = f"on {failed.name}: {failed.failure}"
        status = replace(status, halted=cause, healthy_since=None, progress="halted")
        # If the nodes went back first, a new leader would find no failure, and try again.
        return RolloutDecision(status, _halted(status), None, again_after=0)

    if wait:
        names = frozenset(each.name for each in members if each.reached)
        return RolloutDecision(
            replace(status, progress=_progress(status, rollout, names, members)), wait, names
        )

    spare = [each.name for each in staying if each.fit and not each.reached]
    if reached and not spare[: max(0, status.nodes - len(reached))]:
        since = _healthy_since(status, reached, now)
        status = replace(status, healthy_since=since and since.isoformat())
        if since and now >= since + rollout.pause_length:
            if not spare or status.step >= len(sizes):
                return None
            status = _next_step(status, sizes, len(reached))
    return _within_step(status, rollout, members, spare, now)


def _healthy_since(
    status: RolloutStatus, reached: Sequence[RolloutNode], now: datetime
) -> datetime | None:
    if any(each.unsure for each in reached):
        return None
    since = datetime.fromisoformat(status.healthy_since) if status.healthy_since else now
    # A node may have left Ready and come back while no leader was looking.
    changes = (each.ready_changed_at for each in reached if each.ready_changed_at)
    return now if any(since < changed <= now for changed in changes) else since


def _next_step(status: RolloutStatus, sizes: Sequence[int], reached: int) -> RolloutStatus:
    """The next step that adds a node."""
    later = range(status.step + 1, len(sizes) + 1)
    step = next(step for step in later if sizes[step - 1] > reached)
    return RolloutStatus(status.revision, step, sizes[step - 1])


def _within_step(
    status: RolloutStatus,
    rollout: Rollout,
    members: Sequence[RolloutNode],
    spare: Sequence[str],
    now: datetime,
) -> RolloutDecision:
    reached = [each for each in members if each.reached and not each.leaving]
    added = spare[: max(0, status.nodes - len(reached))]
    names = frozenset([*(each.name for each in members if each.reached), *added])
    progress = _progress(status, rollout, names, members)
    since = None if added or not reached else status.healthy_since
    status = replace(status, progress=progress, healthy_since=since)
    if since:
        left = datetime.fromisoformat(since) + rollout.pause_length - now
        message = f"{progress}; they enforce the change, and must stay Ready for {rollout.pause}"
        return RolloutDecision(
            status, Progressing("RollingOut", message), names, left.total_seconds()
        )
    if not (reached or added):
        down = some_names([each.name for each in members])
        message = (
            f"no node is Ready, with a current agent, to try the change on ({down}); "
            "remove spec.rollout to apply it at once"
        )
        return RolloutDecision(status, Waiting("NoHealthyNodes", message), names)
    unsure = {each.name: each.unsure for each in reached if each.unsure}
    message = f"{progress}; waiting for {some_names([*unsure, *added])}"
    if unsure:
        message += f"; on {min(unsure)}: {unsure[min(unsure)]}"
    return RolloutDecision(status, Progressing("RollingOut", message), names)


def _progress(status: RolloutStatus, rollout: Rollout, reached: Sized, members: Sized) -> str:
    steps = max(status.step, len(rollout.steps) + 1)
    return f"step {status.step}/{steps}: {len(reached)}/{len(members)} nodes"


def _halted(status: RolloutStatus) -> Stalled:
    return Stalled(
        "RolloutHalted",
        f"halted at step {status.step}, {status.halted}; the changed nodes are given their "
        f"previous rules. Edit the rules, or change the annotation {REQUESTED_AT} to try again",
    )
