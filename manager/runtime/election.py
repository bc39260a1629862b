"""Leader election on a Lease, compatible with client-go's.

Only the monotonic clock decides: the times written in the Lease are for people to read.
"""

import asyncio
import math
import socket
import time
import uuid
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from typing import Any

import msgspec
import structlog
from prometheus_client import Gauge

from api.kind import LEASE
from api.meta import Identity, Json, Model
from manager.kube.client import Client
from manager.kube.errors import Conflict, KubeError, NotFound
from manager.kube.fence import Fence
from manager.kube.informers import Informers
from manager.kube.watch import Watch
from manager.settings import ManagerSettings
from manager.waiting import is_set_within

log = structlog.get_logger()

_RELEASE_TIMEOUT = 2.0

LEADING = Gauge("leader_election_master_status", "1 on the replica that holds the Lease.", ["name"])


class _Record(Model):
    holder_identity: str = ""
    renew_time: str | None = None


class _Lease(Model):
    metadata: Identity
    spec: _Record = msgspec.field(default_factory=_Record)


class Elector:
    def __init__(self, settings: ManagerSettings, client: Client, informers: Informers) -> None:
        self.identity = f"{socket.gethostname()}_{uuid.uuid4()}"
        self._lease_duration = settings.leader_elect_lease_duration
        self._renew_deadline = settings.leader_elect_renew_deadline
        self._retry_period = settings.leader_elect_retry_period
        self._client = client
        self._informers = informers
        self._key = settings.lease
        self._leading = LEADING.labels(settings.leader_elect_resource_name)
        self._changed = asyncio.Event()
        self._seen: Json = {}
        self._free_at = 0.0  # when the other holder that we last saw must have stopped writing
        self._problem = ""

    async def run(self, lead: Callable[[Fence], Coroutine[Any, Any, None]]) -> None:
        """Runs `lead` for each term won. When cancelled, ends the term and releases the Lease."""
        # The watch only ends a wait early. Each decision rests on a fresh read.
        watch = Watch(LEASE, _Lease, *self._key)
        with self._informers.use(watch) as informer, informer.subscribed(self._lease_changed):
            try:
                while True:
                    await self._serve(await self._campaign(), lead)
            finally:
                await self._release()

    async def _campaign(self) -> Fence:
        while True:
            started = time.monotonic()
            if await self._try_claim(self._renew_deadline / 2):
                return Fence(started + self._renew_deadline)
            until_free = self._free_at - time.monotonic()
            pause = min(self._retry_period, until_free if until_free > 0 else math.inf)
            await is_set_within(self._changed, pause)

    async def _serve(
        self, fence: Fence, lead: Callable[[Fence], Coroutine[Any, Any, None]]
    ) -> None:
        log.info("became the leader", identity=self.identity)
        self._leading.set(1)
        async with asyncio.TaskGroup() as term:
            work = term.create_task(lead(fence))
            try:
                await self._keep(fence)
                log.warning("lost the Lease: writing stops, and DNS goes on")
            finally:
                fence.close()
                self._leading.set(0)
                work.cancel()

    async def _keep(self, fence: Fence) -> None:
        while True:
            pause = min(self._retry_period, fence.deadline - time.monotonic())
            await is_set_within(self._changed, pause)
            started = time.monotonic()
            if started >= fence.deadline:
                return
            # Half the deadline leaves time for a second try on another connection.
            won = await self._try_claim(min(self._renew_deadline / 2, fence.deadline - started))
            if won is False or time.monotonic() >= fence.deadline:
                return
            if won:
                fence.deadline = started + self._renew_deadline

    async def _try_claim(self, timeout: float) -> bool | None:
        """Whether the Lease is now ours; None if that could not be learned."""
        self._changed.clear()
        try:
            async with asyncio.timeout(timeout):
                won = await self._claim()
        except Conflict:
            self._changed.set()  # look again at once, to see who was faster
            return None
        except (KubeError, TimeoutError) as error:
            problem = str(error) or "the API server did not answer in time"
            if problem != self._problem:
                log.warning("cannot update the Lease", error=problem)
            self._problem = problem
            return None
        self._problem = ""
        return won

    async def _claim(self) -> bool:
        lease = await self._read()
        # A deleted Lease frees nothing: its holder may still be writing.
        spec: Json = lease.get("spec", {}) if lease else self._seen
        holder = spec.get("holderIdentity")
        if holder and holder != self.identity and spec != self._seen:
            duration = spec.get("leaseDurationSeconds") or self._lease_duration
            self._seen, self._free_at = spec, time.monotonic() + duration
        # Also if it names us: a restore of etcd gives back a Lease under which another has led.
        if holder and time.monotonic() < self._free_at:
            return False
        self._free_at = 0.0
        renewed = spec | {
            "holderIdentity": self.identity,
            "leaseDurationSeconds": math.ceil(self._lease_duration),
            "renewTime": _micro_time(),
        }
        if holder != self.identity:
            renewed["acquireTime"] = renewed["renewTime"]
            renewed["leaseTransitions"] = spec.get("leaseTransitions", 0) + (1 if spec else 0)
        if lease:
            await self._client.update(LEASE, lease | {"spec": renewed})
        else:
            metadata = {"namespace": self._key[0], "name": self._key[1]}
            await self._client.create(
                LEASE, {**LEASE.type_meta, "metadata": metadata, "spec": renewed}
            )
        self._seen = renewed
        return True

    async def _release(self) -> None:
        try:
            async with asyncio.timeout(_RELEASE_TIMEOUT):
                lease = await self._read()
                if lease and lease.get("spec", {}).get("holderIdentity") == self.identity:
                    lease["spec"] |= {
                        "holderIdentity": "",
                        "leaseDurationSeconds": 1,
                        "renewTime": _micro_time(),
                    }
                    await self._client.update(LEASE, lease)
                    log.info("released the Lease")
        except (KubeError, TimeoutError) as error:
            log.warning("could not release the Lease; it will expire", error=str(error))

    async def _read(self) -> Json | None:
        try:
            lease: Json = msgspec.json.decode(await self._client.get(LEASE, self._key))
        except NotFound:
            return None
        return lease

    def _lease_changed(self, _: _Lease | None, new: _Lease | None) -> None:
        if new is None or new.spec.holder_identity != self.identity:
            self._changed.set()


def _micro_time() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
