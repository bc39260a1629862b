"""What a controller declares. The runtime runs it, and its RBAC is derived from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from api.crd import CustomResource
from api.kind import Kind
from api.meta import Key, Object
from manager.kube.store import View
from manager.kube.watch import T, Watch
from manager.runtime.channel import Channel
from manager.runtime.plan import Plan, Planning

if TYPE_CHECKING:  # declarations stay light enough for commands that never connect
    from aiohttp import web

    from manager.kube.client import Client
    from manager.kube.informers import Informers
    from manager.runtime.events import Recorder

S = TypeVar("S", bound=Object)
P = TypeVar("P")


@dataclass(frozen=True)
class Owns:
    """A kind of child. The watch must select every child that a plan can name."""

    watch: Watch[Any]
    names: tuple[str, ...] = ()
    """Where the names are fixed, the right to write reaches only these."""
    status_delay: float = 0.0
    """Seconds for which changes to the children's status are gathered into one pass."""
    listed: bool = True
    """Whether the inventory in status lists these children."""


@dataclass(frozen=True)
class Reads(Generic[T]):
    """Other objects that a plan depends on."""

    watch: Watch[T]
    affects: Callable[[T, View], Iterable[Key]]
    """The subjects to plan again. It is asked about both the old and the new object."""
    narrow: Callable[[T, T, View], Iterable[Key] | None] | None = None
    """For an update: fewer subjects, from what differs between old and new. None asks `affects`."""
    delay: float = 0.0
    """Seconds for which changes are gathered into one pass."""
    on_demand: bool = False
    """Watched only while a plan `demands` it, and then only for the subjects of such plans."""


@dataclass(frozen=True)
class Reconciler(Generic[S]):
    """A pure function from cached objects to a plan, run on the leader for each subject.

    If the subject's type has a `status` that derives from `Status`, the runtime writes it.
    """

    name: str
    subject: Watch[S]
    plan: Callable[[S, View], Plan | Planning]
    owns: Sequence[Owns] = ()
    reads: Sequence[Reads[Any]] = ()
    finalizer: str = ""
    """Holds a deleted subject until its children are gone. No child is made before it is on."""
    in_use: Callable[[S, View], bool] | None = None
    """While this is true of a deleted subject, the finalizer stays and it is planned as before."""
    results: Channel[Mapping[Key, Any]] | None = None
    """What a task of this process has worked out for each subject. A change plans it again."""

    @property
    def watches(self) -> list[Watch[Any]]:
        """The watches that run all the time."""
        reads = [read for read in self.reads if not read.on_demand]
        others = [*(owned.watch for owned in self.owns), *(read.watch for read in reads)]
        return list(dict.fromkeys([self.subject, *others]))


@dataclass(frozen=True)
class Right:
    kind: Kind
    verbs: tuple[str, ...]
    namespace: str = ""
    """Empty for the whole cluster."""
    names: tuple[str, ...] = ()
    subresource: str = ""


@dataclass(frozen=True)
class Context:
    """What a task works with. On the leader, the client and the Events stop with the Lease."""

    client: "Client"
    informers: "Informers"
    events: "Recorder"


class Task(ABC):
    """A long-running part, such as a server. If `run` raises, it is started again."""

    leader_only = False
    watches: Sequence[Watch[Any]] = ()
    """Every watch that `run` may use, for RBAC. `run` starts them through its context."""
    rights: Sequence[Right] = ()
    """What it needs beyond those watches."""

    @abstractmethod
    async def run(self, context: Context) -> None: ...

    def not_ready(self) -> str | None:
        """Why this replica should get no traffic now, if there is a reason."""
        return None

    async def until_ready(self) -> None:  # noqa: B027 - most tasks are ready at once
        """Returns once the task has started, so that the leader's work does not hold that up."""

    def problem(self) -> str | None:
        """What is wrong, if anything, that is no reason to withhold traffic."""
        return None

    def views(self) -> Sequence["web.RouteDef"]:
        """What it serves on the debug address. A request can come while `run` is not running."""
        return ()

    async def drain(self) -> None:  # noqa: B027 - most tasks have nothing to finish
        """Finishes open work after SIGTERM, while `run` still runs."""


@dataclass(frozen=True)
class Controller:
    """What `--controllers` switches."""

    name: str
    reconcilers: Sequence[Reconciler[Any]] = ()
    tasks: Sequence[Task] = ()
    crds: Sequence[CustomResource] = ()

    @property
    def needs_lease(self) -> bool:
        return bool(self.reconcilers) or any(task.leader_only for task in self.tasks)


class Shared:
    """The parts that join the controllers of one process, such as a channel: one of each type."""

    def __init__(self) -> None:
        self._parts: dict[object, Any] = {}

    def __getitem__(self, kind: type[P]) -> P:
        part: P = self._parts.setdefault(kind, kind())
        return part


def every(subjects: Watch[Any]) -> Callable[[Any, View], Iterable[Key]]:
    """An `affects` for `Reads`, by which a change concerns all subjects."""
    return lambda _, view: view[subjects].all_keys()
