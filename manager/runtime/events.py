"""Kubernetes Events: never repeated, and never in the way of real work.

News of our own writes is dropped under pressure. Other Events wait until they can be written.
"""

import asyncio
import hashlib
import socket
import time
from datetime import UTC, datetime

import structlog
from prometheus_client import Counter

from api.kind import CLUSTER_EVENTS_NAMESPACE, EVENT, Kind
from api.meta import Json, ObjectMeta
from manager.kube.client import Client
from manager.kube.errors import ApiError, Conflict, KubeError
from manager.runtime.conditions import clip, timestamp

log = structlog.get_logger()

_REMEMBERED = 4096
"""Also the backlog up to which such an Event is queued: its cause may bring no second pass."""

DROPPED = Counter("netsteward_events_dropped", "Events that could not be queued or written.")


class Recorder:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._limits = client.connection.limits
        self._backlog: asyncio.Queue[Json] = asyncio.Queue()
        self._said: dict[str, None] = {}

    def normal(self, kind: Kind, about: ObjectMeta, reason: str, message: str) -> None:
        """Records a change that was just made."""
        event = _event(kind, about, "Normal", reason, message, f"{time.time_ns():x}")
        self._queue(event, self._limits.event_backlog)

    def warning(self, kind: Kind, about: ObjectMeta, reason: str, message: str) -> bool:
        """Records a problem once per generation, or per version where a kind has no generations.

        The Event's name follows from its content, so replicas and restarts do not repeat it.
        Returns whether it is news to this replica.
        """
        edition = f"{about.generation or about.resource_version} {reason} {message}"
        return self._once(kind, about, "Warning", reason, message, edition)

    def changed(
        self, kind: Kind, about: ObjectMeta, reason: str, message: str, edition: str
    ) -> None:
        """Records a user's change once, however many replicas tell of the same `edition`."""
        self._once(kind, about, "Normal", reason, message, edition)

    def _once(
        self, kind: Kind, about: ObjectMeta, type_: str, reason: str, message: str, edition: str
    ) -> bool:
        content = f"{about.uid} {edition}".encode(errors="replace")
        suffix = hashlib.blake2b(content, digest_size=8).hexdigest()
        if suffix in self._said:
            return False
        if len(self._said) >= _REMEMBERED:
            del self._said[next(iter(self._said))]
        if self._queue(_event(kind, about, type_, reason, message, suffix), _REMEMBERED):
            self._said[suffix] = None
        return True

    async def run(self) -> None:
        while True:
            event = await self._backlog.get()
            try:
                await self._client.create(EVENT, event)
            except Conflict:
                pass  # another replica has said it
            except KubeError as error:
                suffix = event["metadata"]["name"].rpartition(".")[2]
                if suffix in self._said and _may_pass(error):
                    self._backlog.put_nowait(event)
                    await asyncio.sleep(self._limits.event_retry_seconds)
                    continue
                DROPPED.inc()
                self._said.pop(suffix, None)
                log.warning("dropped an Event", reason=event["reason"], error=str(error))

    def _queue(self, event: Json, limit: int) -> bool:
        if self._backlog.qsize() >= limit:
            DROPPED.inc()
            return False
        self._backlog.put_nowait(event)
        return True


def _may_pass(error: KubeError) -> bool:
    return not isinstance(error, ApiError) or error.code in (401, 429) or error.code >= 500


def _event(
    kind: Kind, about: ObjectMeta, type_: str, reason: str, message: str, suffix: str
) -> Json:
    now = timestamp(datetime.now(UTC))
    return {
        **EVENT.type_meta,
        "metadata": {
            "name": f"{about.name[:200].rstrip('.-')}.{suffix}",
            "namespace": about.namespace or CLUSTER_EVENTS_NAMESPACE,
        },
        "involvedObject": kind.type_meta
        | {"name": about.name, "namespace": about.namespace, "uid": about.uid},
        "type": type_,
        "reason": reason,
        "message": clip(message),
        "source": {"component": "netsteward", "host": socket.gethostname()},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
