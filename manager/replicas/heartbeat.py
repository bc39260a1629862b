"""Keeps this replica's entry in the registry, and removes the entries of dead replicas."""

import asyncio
import contextlib
import os
import secrets
import socket
import time
from collections.abc import Mapping
from datetime import UTC, datetime

import msgspec
import structlog

from api.kind import LEASE
from api.meta import Object
from manager.kube.client import Client
from manager.kube.errors import Conflict, KubeError, NotFound
from manager.replicas.registry import MISSED_RENEWALS, PREFIX, Entry, ReplicaRegistry, entries
from manager.runtime.declaration import Context, Right, Task
from manager.waiting import is_set_within

log = structlog.get_logger()

PERIOD = 10.0
_GATHER = 0.1  # confirmations this close together share a write
_RETRY = 1.0
_LEAVE_TIMEOUT = 2.0


class Confirmations:
    """What is in force on this replica, as its controllers have confirmed it."""

    def __init__(self) -> None:
        self.by_topic: dict[str, dict[str, str]] = {}
        self.changed = asyncio.Event()

    def confirm(self, topic: str, versions: Mapping[str, str]) -> None:
        """Says all that is in force here of one topic. Call it after the change has been made."""
        if self.by_topic.get(topic) != versions:
            self.by_topic[topic] = dict(versions)
            self.changed.set()


class Heartbeat(Task):
    """Writes this replica's entry, once `server` is ready if there is one.

    Only the monotonic clock decides who is dead: an entry that has stopped changing.
    """

    def __init__(
        self,
        registry: ReplicaRegistry,
        confirmed: Confirmations,
        server: Task | None,
        period: float = PERIOD,
    ) -> None:
        namespace, name = registry.key
        self._registry = registry
        self.rights = (
            Right(LEASE, ("create",), namespace),  # RBAC cannot limit a POST by name
            Right(LEASE, ("patch",), namespace, (name,)),
        )
        self._confirmed = confirmed
        self._server = server
        self._period = period
        self._key = PREFIX + secrets.token_hex(6)
        self._seen: dict[str, tuple[Entry, float]] = {}  # each entry, and since when it is so
        self._problem: str | None = None

    def problem(self) -> str | None:
        return self._problem

    async def run(self, context: Context) -> None:
        if self._server:
            await self._server.until_ready()
        try:
            while True:
                self._confirmed.changed.clear()
                pause = await self._renew(context.client)
                if await is_set_within(self._confirmed.changed, pause):
                    await asyncio.sleep(_GATHER)
        finally:
            with contextlib.suppress(KubeError, TimeoutError):  # then the others remove it
                async with asyncio.timeout(_LEAVE_TIMEOUT):
                    await context.client.annotate(LEASE, self._registry.key, {self._key: None})

    async def _renew(self, client: Client) -> float:
        """Writes our entry, removes dead ones, and returns the seconds until the next time."""
        host = os.environ.get("POD_NAME") or socket.gethostname()
        mine = Entry(host, os.getpid(), datetime.now(UTC), self._period, self._confirmed.by_topic)
        try:
            async with asyncio.timeout(PERIOD):
                self._note(await self._write(client, _texts({self._key: mine})))
                if dead := self._dead():
                    self._note(
                        await client.annotate(LEASE, self._registry.key, dict.fromkeys(dead))
                    )
        except (KubeError, TimeoutError) as error:
            problem = f"cannot confirm what is in force: {str(error) or 'no answer in time'}"
            first = self._problem is None
            if problem != self._problem:
                log.warning("cannot renew this replica's entry", error=problem)
            self._problem = problem
            self._seen.clear()  # the others could not renew either, if the API server was down
            return min(_RETRY, self._period) if first else self._period
        self._problem = None
        return self._period

    async def _write(self, client: Client, mine: dict[str, str]) -> bytes:
        try:
            return await client.annotate(LEASE, self._registry.key, mine)
        except NotFound:
            # The others still serve, though the Lease was deleted.
            known = _texts({key: entry for key, (entry, _) in self._seen.items()})
            namespace, name = self._registry.key
            metadata = {"namespace": namespace, "name": name, "annotations": known | mine}
            with contextlib.suppress(Conflict):  # another replica was faster
                return await client.create(LEASE, {**LEASE.type_meta, "metadata": metadata})
            return await client.annotate(LEASE, self._registry.key, mine)

    def _note(self, reply: bytes) -> None:
        before, now = self._seen, time.monotonic()
        self._seen = {
            key: before[key] if key in before and before[key][0] == entry else (entry, now)
            for key, entry in entries(msgspec.json.decode(reply, type=Object)).items()
        }

    def _dead(self) -> list[str]:
        now = time.monotonic()
        return [
            key
            for key, (entry, since) in self._seen.items()
            if now - since >= MISSED_RENEWALS * entry.period
        ]


def _texts(by_key: Mapping[str, Entry]) -> dict[str, str]:
    return {key: msgspec.json.encode(entry).decode() for key, entry in by_key.items()}
