"""What a controller's pure function returns."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from api.meta import Json, Key
from api.status import Condition, Status
from manager.kube.watch import Watch


@dataclass(frozen=True)
class Outcome:
    reason: str
    message: str


class Ready(Outcome):
    """The spec is carried out."""


class Progressing(Outcome):
    """Work is under way, and nothing is known to be wrong."""


class Waiting(Outcome):
    """Something else must change first. One of the reconciler's watches will say when."""


class Failed(Outcome):
    """An error that the runtime retries with back-off."""


class Stalled(Outcome):
    """The spec must change. Nothing is retried."""


@dataclass(frozen=True)
class Child:
    """An object that should exist. The runtime adds its kind and its controller reference."""

    watch: Watch[Any]
    body: Json
    """Plain JSON, in which structs may stand for objects."""
    adopt: bool = False
    """Take over an object of this name that has no controller, though we did not make it."""
    based_on: str | None = None
    """Write only if the object is still at this resourceVersion; "" if it is still absent."""
    replace_spec: bool = False
    """Also remove what others have put in its spec, which an apply alone would leave there."""
    origin: str = ""
    """The part of the subject's spec to blame if the API server refuses the body."""

    @property
    def key(self) -> Key:
        return self.body["metadata"].get("namespace", ""), self.body["metadata"]["name"]


@dataclass(frozen=True)
class Keep:
    """A child that stays as it is: it is neither compared, nor written, nor deleted."""

    watch: Watch[Any]
    key: Key


@dataclass(frozen=True)
class Plan:
    outcome: Outcome
    """What status says once the children are in place."""
    stages: Sequence[Iterable[Child | Keep]] | None = None
    """Every child. A stage is applied concurrently, and only after the one before it succeeded;
    with the last stage, whether or not all of it succeeds, owned objects that no stage names are
    deleted. None leaves all children as they are.
    A large stage should be a generator, which the runtime drains in slices."""
    status: Status | None = None
    """The kind's own status fields. None keeps them."""
    conditions: Sequence[Condition] = ()
    """Conditions beyond Ready, Reconciling and Stalled. Those not named here are kept."""
    warnings: Sequence[Outcome] = ()
    """Each becomes a Warning Event, once."""
    leave_status: bool = False
    """Write no status at all, because another controller would only write it back."""
    again_after: float | None = None
    """Seconds after which to plan again, though nothing changed."""
    demands: Sequence[Watch[Any]] = ()
    """The on-demand `Reads` to watch until the next plan, which follows once they are listed."""


Planning = Generator[None, None, Plan]
"""A plan that takes long to make. The runtime may pause it at each `yield`, for DNS to go on."""
