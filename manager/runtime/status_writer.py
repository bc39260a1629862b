"""Writes a custom resource's status, when it has changed."""

from collections.abc import Callable
from typing import Any

import msgspec
import tenacity

from api.meta import Key, ObjectMeta
from api.status import Status
from manager.kube.client import Client
from manager.kube.errors import Conflict, NotFound
from manager.kube.informer import Informer

_CONFLICT_ATTEMPTS = 4


class StatusWriter:
    def __init__(self, client: Client, informer: Informer[Any]) -> None:
        self._client = client
        self._informer = informer
        self._sent: dict[Key, Status] = {}
        # What we sent, and what came back without the fields that someone else's CRD lacks.
        self._pruned: dict[Key, tuple[Status, Status]] = {}

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(Conflict),
        wait=tenacity.wait_exponential(multiplier=0.02),  # for the cache to catch up
        stop=tenacity.stop_after_attempt(_CONFLICT_ATTEMPTS),
        reraise=True,
    )
    async def write(self, judged: ObjectMeta, revise: Callable[[Any], Status]) -> None:
        """Stores `revise(the latest status)`, unless that is no change or the object is gone."""
        latest = self._informer.store.get(judged.key)
        if latest is None or latest.metadata.uid != judged.uid:
            return
        sent, stored = self._pruned.get(judged.key, (None, None))
        old = sent if stored == latest.status else latest.status
        new = revise(old)
        if new == old:
            return
        kind = self._informer.watch.kind
        metadata = {
            "name": judged.name,
            "namespace": judged.namespace,
            "uid": judged.uid,
            "resourceVersion": latest.metadata.resource_version,
        }
        body = {**kind.type_meta, "metadata": metadata, "status": msgspec.to_builtins(new)}
        self._sent[judged.key] = new  # the watch may bring it back before the reply does
        try:
            reply = await self._client.update(kind, body, "status")
        except NotFound:
            return
        self._pruned.pop(judged.key, None)
        if (echo := await self._informer.absorb(reply)) and echo.status != new:
            self._pruned[judged.key] = new, echo.status
        elif (cached := self._informer.store.get(judged.key)) and cached.status == new:
            self._sent[judged.key] = cached.status  # one copy: a status can hold a whole spec

    def is_echo(self, key: Key, status: object) -> bool:
        """Whether this status is the one that we wrote last."""
        return key in self._sent and self._sent[key] == status

    def forget(self, key: Key) -> None:
        self._sent.pop(key, None)
        self._pruned.pop(key, None)
