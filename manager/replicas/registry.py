"""Which replicas serve, and what each has confirmed that it holds. No I/O.

All replicas share one Lease, so that their right to write reaches a single name. Each keeps an
annotation of its own there (see `heartbeat`), and removes those of replicas that fell silent.
A ready pod without an annotation serves all the same, and so it counts as not having confirmed.
"""

import contextlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

import msgspec

from api.kind import LEASE, POD
from api.meta import Key, Model, Object
from api.node import PodState
from manager.kube.store import View
from manager.kube.watch import Watch
from manager.replicas.labels import LABELS, SPARE_LABELS
from manager.runtime.declaration import Reads, every
from manager.settings import ManagerSettings

PREFIX = "replica.netsteward.dev/"
MISSED_RENEWALS = 3
NOT_REPORTING = "reports nothing: it may not write its Lease, or cannot reach the API server"
_BEHIND_KUBE_DNS = "kube-system"


class Entry(Model):
    """What a replica says of itself."""

    host: str
    """Its pod's name, or outside a cluster the host's."""
    pid: int
    renewed: datetime
    period: float
    """Seconds until it renews the entry."""
    holds: dict[str, dict[str, str]] = msgspec.field(default_factory=dict)
    """By topic and name, the versions that are in force there."""


class _Port(Model):
    protocol: str = "TCP"


class _Container(Model):
    ports: tuple[_Port, ...] = ()


class _PodSpec(Model):
    containers: tuple[_Container, ...] = ()


class ReplicaPod(PodState):
    spec: _PodSpec = msgspec.field(default_factory=_PodSpec)  # type: ignore[assignment]

    @property
    def serves(self) -> bool:
        """Whether it is ready and runs DNS, for which alone a manager has a UDP port."""
        ports = [port for container in self.spec.containers for port in container.ports]
        return _Port("UDP") in ports and self.is_ready


@dataclass(frozen=True)
class ServingReplica:
    """A replica that serves."""

    name: str
    entry: Entry | None
    """None if it may not write the Lease, or is cut off."""

    def holds(self, topic: str) -> Mapping[str, str]:
        return self.entry.holds.get(topic, {}) if self.entry else {}


@dataclass(frozen=True)
class ReplicaRegistry:
    key: Key
    """Of the Lease."""

    @classmethod
    def of(cls, settings: ManagerSettings) -> Self:
        return cls(settings.beside_lease("replicas"))

    @property
    def lease(self) -> Watch[Object]:
        return Watch(LEASE, Object, *self.key)

    @property
    def pods(self) -> list[Watch[ReplicaPod]]:
        """The watches of replicas' pods: beside the Lease, or where they took kube-dns over."""
        namespaces = dict.fromkeys((self.key[0], _BEHIND_KUBE_DNS))
        usual = [Watch(POD, ReplicaPod, each, labels=LABELS) for each in namespaces]
        return [*usual, Watch(POD, ReplicaPod, _BEHIND_KUBE_DNS, labels=SPARE_LABELS)]

    def reads(self, subjects: Watch[Any]) -> list[Reads[Any]]:
        """What a plan that calls `members` depends on. A renewal alone causes no pass."""

        def renewal(old: Object, new: Object, _: View) -> Iterable[Key] | None:
            return () if _confirmations(old) == _confirmations(new) else None

        pods = (Reads(each, every(subjects)) for each in self.pods)
        return [Reads(self.lease, every(subjects), renewal), *pods]

    def members(self, view: View) -> list[ServingReplica]:
        entered = entries(view[self.lease].get(self.key)).values()
        return self.members_of(entered, [pod for each in self.pods for pod in view[each].all()])

    def members_of(
        self, entered: Collection[Entry], pods: Collection[ReplicaPod]
    ) -> list[ServingReplica]:
        """This install's replicas. Pods elsewhere count only if one of them has an entry."""
        hosts = {entry.host for entry in entered}
        ours = {self.key[0], *(it.metadata.namespace for it in pods if it.metadata.name in hosts)}
        return members(entered, (pod for pod in pods if pod.metadata.namespace in ours))


def entries(lease: Object | None) -> dict[str, Entry]:
    """The Lease's entries, by annotation. One that cannot be read confirms nothing."""
    found = {}
    for key, text in lease.metadata.annotations.items() if lease else ():
        with contextlib.suppress(msgspec.DecodeError):
            if key.startswith(PREFIX):
                found[key] = msgspec.json.decode(text, type=Entry)
    return found


def members(entered: Iterable[Entry], pods: Iterable[ReplicaPod]) -> list[ServingReplica]:
    """The pods that serve, and the replicas that run outside them."""
    serving = {pod.metadata.name: pod.serves for pod in pods}
    found: dict[str, Entry | None] = {name: None for name, serves in serving.items() if serves}
    # A container that was restarted has left an older entry behind.
    for entry in sorted(entered, key=lambda entry: entry.renewed.timestamp()):
        if entry.host not in serving:
            found[f"{entry.host} (pid {entry.pid})"] = entry
        elif serving[entry.host]:
            found[entry.host] = entry
    return [ServingReplica(name, found[name]) for name in sorted(found)]


def awaited(serving: Iterable[ServingReplica], topic: str, name: str, version: str) -> str | None:
    """Why this version is not known to be in force on every replica; None once it is."""
    serving = list(serving)
    if not serving:
        return "no replica that serves has reported"
    behind = [member for member in serving if member.holds(topic).get(name) != version]
    if not behind:
        return None
    progress = f"{len(serving) - len(behind)} of {len(serving)} replicas have confirmed it"
    if silent := [member.name for member in behind if member.entry is None]:
        return f"{progress}; {silent[0]} {NOT_REPORTING}"
    return f"{progress}; waiting for {behind[0].name}"


def _confirmations(lease: Object) -> dict[str, object]:
    return {key: entry.holds for key, entry in entries(lease).items()}
