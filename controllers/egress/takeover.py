"""Tells another controller's writes from a person's, and when it has stopped. No I/O.

All of this is read from the objects' field managers and annotations, so it outlives a leader.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from api.meta import Key
from controllers.egress.watches import CopiedSlice, Managed, RulesMap, is_copy, router_labelled
from manager.kube.diff import DIGEST, FIELD_MANAGER
from manager.runtime.plan import Waiting

REPAIRS = "netsteward.dev/repairs"
"""How often in a row we have undone someone's write to this object, and the last one's time."""
ASKED = "netsteward.dev/takeover-asked"
"""The other controller's last write, and when we touched the ConfigMap to see if it reacts."""
TAKEN = "netsteward.dev/taken-over-from"
"""The time of the last write of another controller that has stopped."""
OTHER_CONTROLLER = "OtherController"

_MAX_REPAIRS = 3
_IN_A_ROW = timedelta(minutes=10)
_LONG_AGO = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True, order=True)
class Write:
    time: str
    """The time by the API server's clock, in a form that sorts."""
    manager: str

    def as_outcome(self) -> Waiting:
        return Waiting(
            OTHER_CONTROLLER,
            f"standing back: {self.manager[:128]!r} also writes this router's rules.json or "
            "EndpointSlices; stop it and netsteward takes over, or run with "
            "--controllers '*,-egress'",
        )


@dataclass(frozen=True)
class Step:
    """What a router's pass does about another controller."""

    notes: Mapping[str, str] | None = None
    """Annotations to put on the ConfigMap now."""
    wait: float | None = None
    """Seconds until the next step. None once the router is ours."""


def repair_annotation(item: Managed | None) -> dict[str, str]:
    """The annotation that goes with our next write to `item`."""
    if item is None:
        return {}
    if write := overwrite(item):
        return {REPAIRS: f"{_repairs(item, write) + 1} {write.time}"}
    return annotations_of(item, REPAIRS)


def annotations_of(item: Managed | None, *names: str) -> dict[str, str]:
    annotations = item.metadata.annotations if item else {}
    return {name: annotations[name] for name in names if name in annotations}


def competing_writes(rules_map: RulesMap | None, items: Iterable[Managed | None]) -> list[Write]:
    """The last write by another controller to each item, unless we have taken over since."""
    return _pending(rules_map, (_by_controller(item) for item in items if item is not None))


def competing_write(rules_map: RulesMap | None, copies: Iterable[CopiedSlice]) -> Write | None:
    """The latest write for which an egress with these slices waits."""
    return max(competing_writes(rules_map, (rules_map, *copies)), default=None)


def router_write(rules_map: RulesMap | None, to_slices: Sequence[Write]) -> Write | None:
    """The latest write for which the whole router waits.

    Any team can write slices. So they count here only if their writer has set `rules.json` too.
    """
    managers = rules_map.metadata.managed_fields if rules_map else ()
    to_rules = _pending(rules_map, (Write(it.time, it.manager) for it in managers if it.holds))
    both = {write.manager for write in to_rules} & {write.manager for write in to_slices}
    writes = [write for write in (*to_rules, *to_slices) if write.manager in both]
    return max([*writes, *competing_writes(rules_map, [rules_map])], default=None)


def router_contested(copy: CopiedSlice) -> list[Key]:
    """Indexes by router only the slices which another controller has written."""
    return router_labelled(copy) if _by_controller(copy) else []


def next_step(write: Write, rules_map: RulesMap | None, now: datetime, quiet: float) -> Step:
    """Waits for the other controller's silence, touches the ConfigMap, and takes over if it lasts.

    Silence alone proves nothing: NetBird's operator is idle until something changes. But it
    answers any change to the ConfigMap by stamping its slices anew.
    """
    about, _, asked_at = annotations_of(rules_map, ASKED).get(ASKED, "").partition(" ")
    if about != write.time:
        if (left := _seconds_left(write.time, quiet, now)) > 0:
            return Step(wait=left)
        return Step({ASKED: f"{write.time} {now.isoformat()}"}, wait=quiet / 3)
    if (left := _seconds_left(asked_at, quiet / 3, now)) > 0:
        return Step(wait=left)
    return Step({TAKEN: write.time})


def overwrite(item: Managed) -> Write | None:
    """The last write of a manager that holds a field of ours alone, and so has set its value."""
    managers = item.metadata.managed_fields
    others = [entry for entry in managers if entry.manager != FIELD_MANAGER]
    if not others:
        return None
    ours = {name for entry in managers if entry.manager == FIELD_MANAGER for name in entry.holds}
    writes = (Write(entry.time, entry.manager) for entry in others if entry.holds - ours)
    return max(writes, default=None)


def _pending(rules_map: RulesMap | None, writes: Iterable[Write | None]) -> list[Write]:
    taken = annotations_of(rules_map, TAKEN).get(TAKEN, "")
    return [write for write in writes if write and write.time > taken]


def _by_controller(item: Managed) -> Write | None:
    """The last overwrite, if a controller made it: only one makes slices or undoes each repair."""
    write = overwrite(item)
    if write is None:
        return None
    own_slice = is_copy(item.metadata) and DIGEST not in item.metadata.annotations
    return write if own_slice or _repairs(item, write) >= _MAX_REPAIRS else None


def _repairs(item: Managed, write: Write) -> int:
    count, _, last = item.metadata.annotations.get(REPAIRS, "").partition(" ")
    in_a_row = _parse(write.time) - _parse(last) < _IN_A_ROW
    return int(count[:9]) if in_a_row and count.isdecimal() else 0


def _seconds_left(since: str, seconds: float, now: datetime) -> float:
    return min(seconds, seconds - (now - _parse(since)).total_seconds())


def _parse(time: str) -> datetime:
    try:
        return datetime.fromisoformat(time).astimezone(UTC)
    except (ValueError, OverflowError):
        return _LONG_AGO
