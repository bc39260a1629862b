"""Whether a rollout harms the pods on the nodes that it has reached. No I/O.

The write that gives a node the change also notes, on its NodeFirewall, which of its pods are ready
and not crashing. Only those pods are judged, so a new leader judges the same ones, and pods that
come or go are no harm.
"""

from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from api.firewall.node import NodeFirewall
from api.firewall.pods import RUNNING, Namespace, NetworkedPod, PodSelector
from api.kind import POD
from api.meta import Identity, Model, Value, show_key
from api.node import PodState
from api.sharing import recent
from api.wording import some_names
from manager.kube.store import Store
from manager.kube.watch import Watch

READY_PODS = "netsteward.dev/ready-pods"
"""The annotation with the first characters of each such pod's UID."""
GRACE = timedelta(seconds=15)
"""How long a pod may be unready, as for one restart, before that counts as harm."""
_UID_LENGTH = 6  # tells apart the pods of one node
_CRASH_MEMORY = timedelta(minutes=10)  # as long as the kubelet's back-off remembers a crash
_TOLERATED = 0.01  # among thousands of pods, a few always fail for reasons of their own


class _Owner(Value):
    uid: str = ""


class _Meta(Identity):
    uid: str = ""
    deletion_timestamp: datetime | None = None
    owner_references: tuple[_Owner, ...] = ()


class _Spec(Value):
    node_name: str = ""


class _Condition(Value):
    type: str = ""
    status: str = ""
    last_transition_time: datetime | None = None


class _Termination(Value):
    finished_at: datetime | None = None


class _LastState(Value):
    terminated: _Termination = _Termination()


class _Container(Value):
    restart_count: int = 0
    last_state: _LastState = _LastState()


class _Status(Value):
    conditions: tuple[_Condition, ...] = ()
    container_statuses: tuple[_Container, ...] = ()
    init_container_statuses: tuple[_Container, ...] = ()


_READY = _Condition("Ready", "True")


class Pod(Model):
    """A pod, cut down so that the cache can hold all of a large cluster's."""

    metadata: _Meta
    spec: _Spec = _Spec()
    status: _Status = _Status()

    def __post_init__(self) -> None:
        meta, status = self.metadata, self.status
        meta.uid, meta.namespace = meta.uid[:_UID_LENGTH], recent(meta.namespace)
        meta.owner_references, self.spec = recent(meta.owner_references), recent(self.spec)
        ready = next((each for each in status.conditions if each.type == "Ready"), _Condition())
        containers = *status.container_statuses, *status.init_container_statuses
        restarted = tuple(each for each in containers if each.restart_count > 1)
        self.status = recent(_Status((_READY if ready.status == "True" else ready,), restarted))

    @property
    def is_ready(self) -> bool:
        return self.status.conditions[0].status == "True"

    def is_unready_since(self, time: datetime) -> bool:
        return (self.status.conditions[0].last_transition_time or time) <= time

    def has_crashed_since(self, time: datetime) -> bool:
        ends = (each.last_state.terminated.finished_at for each in self.status.container_statuses)
        return any(end and end > time for end in ends)


def _node_of(pod: Pod) -> tuple[str]:
    return (pod.spec.node_name,)


def _indexed_store() -> Store[Pod]:
    """A store whose index grows with the first list. To build it at once would hold DNS up."""
    store = Store[Pod]()
    store.by(_node_of, "")
    return store


PODS = Watch(POD, Pod, fields=RUNNING, store=_indexed_store)


@dataclass(frozen=True)
class Harm:
    node: str
    message: str
    lasting: bool
    """It has outlasted the grace."""


class PodHealth:
    def __init__(self, pods: Store[Pod], agents: Store[PodState], now: datetime) -> None:
        self._pods = pods
        self._agents = agents
        self._now = now

    def note_for(self, node: str, earlier: NodeFirewall | None) -> dict[str, str]:
        """The annotation for a node that gets a change now. Pods noted in `earlier` stay noted."""
        noted, lately = _noted(earlier), self._now - _CRASH_MEMORY
        uids = (
            pod.metadata.uid
            for pod in self._staying_on(node)
            if pod.metadata.uid in noted or (pod.is_ready and not pod.has_crashed_since(lately))
        )
        return {READY_PODS: text} if (text := " ".join(sorted(uids))) else {}

    def harm(
        self, reached: Mapping[str, NodeFirewall], grace: timedelta
    ) -> Generator[None, None, Harm | None]:
        """The harm to the pods of these nodes, which are given with their NodeFirewalls."""
        judged = Counter[tuple[_Owner, ...]]()
        unready = []
        for node, child in reached.items():
            noted = _noted(child)
            pods = [pod for pod in self._staying_on(node) if pod.metadata.uid in noted]
            judged.update(pod.metadata.owner_references for pod in pods)
            unready += [pod for pod in pods if not pod.is_ready]
            yield
        lasting = _beyond_chance(
            [it for it in unready if it.is_unready_since(self._now - grace)], judged
        )
        if not (harmed := lasting or _beyond_chance(unready, judged)):
            return None
        names = {show_key(pod.metadata.key): pod.spec.node_name for pod in harmed}
        message = f"pods that were ready before the change are not any more: {some_names(names)}"
        return Harm(names[min(names)], message, bool(lasting))

    def _staying_on(self, node: str) -> list[Pod]:
        """The node's pods that are not being deleted, but for its agent, which reports itself."""
        return [
            pod
            for pod in self._pods.by(_node_of, node)
            if not pod.metadata.deletion_timestamp and not self._agents.get(pod.metadata.key)
        ]


def nodes_running(
    selectors: Sequence[PodSelector], pods: Store[NetworkedPod], namespaces: Store[Namespace]
) -> Generator[None, None, set[str]]:
    """The nodes that have a pod which one of these selects."""
    found, labels = set[str](), {it.metadata.name: it.metadata.labels for it in namespaces.all()}
    for pod in pods.all():
        meta, node = pod.metadata, pod.spec.node_name
        if node not in found and not pod.spec.host_network:
            around = labels.get(meta.namespace, {})
            found.update(node for it in selectors if it.matches(meta.labels, around))
        yield
    return found


def _noted(child: NodeFirewall | None) -> set[str]:
    return set(child.metadata.annotations.get(READY_PODS, "").split()) if child else set()


def _beyond_chance(unready: Sequence[Pod], judged: Counter[tuple[_Owner, ...]]) -> Sequence[Pod]:
    """All, if they are many; else those of each workload that lost at least two, and half."""
    if len(unready) > _TOLERATED * judged.total():
        return unready
    lost = Counter(pod.metadata.owner_references for pod in unready)
    hit = {owner for owner, count in lost.items() if owner and count >= max(2, judged[owner] / 2)}
    return [pod for pod in unready if pod.metadata.owner_references in hit]
