"""Follows the policies of one kind: what ClusterDNSPolicies and DNSPolicies have in common."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import structlog

from api.dnspolicy.stored import StoredPolicy
from api.meta import show_key
from controllers.dns.part import Part
from controllers.dns.pods.follower import PodFollower
from controllers.dns.policy.events import changes
from controllers.dns.policy.guard import ClusterNames
from controllers.dns.policy.reading import cluster_names, why_unread
from controllers.dns.policy.verdict import Results, Verdicts
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import SERVICES
from dataplane.dns.server import Server
from manager.kube.informer import Informer
from manager.kube.watch import Watch
from manager.replicas.heartbeat import Confirmations
from manager.runtime.channel import Channel
from manager.runtime.declaration import Context
from manager.waiting import is_set_within

log = structlog.get_logger()

_ASK_AGAIN_SECONDS = 1.0


@dataclass(frozen=True)
class Replica:
    """What both kinds of policy are put in force with."""

    settings: DnsSettings
    server: Server
    pods: PodFollower
    confirmed: Confirmations


class PolicyFollower(Part):
    """Is ready once the policies are in force, and the pods are known if anything needs them."""

    watch: ClassVar[Watch[Any]]
    pause: ClassVar = 0.0
    """After each round, as a multiple of the processor time that it took."""

    def __init__(self, replica: Replica, results: Channel[Results], changed: asyncio.Event) -> None:
        super().__init__()
        self.in_force = asyncio.Event()
        """Set once the policies that existed at the start are in force."""
        self._changed = changed
        """Others set it too, when something changes that the rules depend on."""
        self._settings, self._server = replica.settings, replica.server
        self._pods, self._confirmed = replica.pods, replica.confirmed
        self._results = results
        self._unread: str | None = None
        self._verdicts: Verdicts = {}

    @abstractmethod
    async def _enforce(self, context: Context, policies: Sequence[StoredPolicy]) -> Verdicts:
        """Puts the policies in force, and confirms them."""

    @abstractmethod
    def _needs_pods(self, verdicts: Verdicts) -> bool: ...

    def problem(self) -> str | None:
        return f"{self.watch}: {self._unread}" if self._unread else super().problem()

    async def run(self, context: Context) -> None:
        with (
            self._watching(context, self.watch) as informer,
            informer.subscribed(lambda old, new: self._changed.set()),
        ):
            await self._first_list(context, informer)
            while True:
                self._changed.clear()
                policies, started = informer.store.all(), time.process_time()
                await self._report(context, policies, await self._enforce(context, policies))
                self.in_force.set()
                await self._pods.need(self.name, self._needs_pods(self._verdicts))
                self.ready.set()
                await asyncio.sleep(min(self.pause * (time.process_time() - started), 1))
                await self._changed.wait()
                if len(informer.store):  # without the CRD, no list will ever end
                    await informer.settled.wait()

    async def _first_list(self, context: Context, informer: Informer[StoredPolicy]) -> None:
        """Returns once the policies are read, or the cluster is known to have none."""
        await informer.synced.wait()  # which also ends if the server withholds the list
        while not informer.settled.is_set():
            self._unread = await why_unread(context.client, self.watch)
            if self._unread is None:
                return
            await is_set_within(informer.settled, _ASK_AGAIN_SECONDS)
        self._unread = None

    async def _report(
        self, context: Context, policies: Sequence[StoredPolicy], verdicts: Verdicts
    ) -> None:
        before, self._verdicts = self._verdicts, verdicts
        self._results.publish({each.policy.key: each for each in verdicts.values()})
        for uid, verdict in verdicts.items():
            if verdict.fault and (uid not in before or before[uid].fault != verdict.fault):
                name, cause = show_key(verdict.policy.key), verdict.fault.message
                log.warning("a DNS policy is held back", policy=name, error=cause)
        if before or verdicts:
            for change in await asyncio.to_thread(list, changes(policies, before, verdicts)):
                context.events.changed(self.watch.kind, *change)

    async def _cluster_names(self, context: Context) -> ClusterNames:
        with context.informers.use(SERVICES) as services:
            await services.synced.wait()
            return cluster_names(self._settings, services.store)

    @property
    def _is_behind_cache(self) -> bool:
        return bool(self._server.resolver.node_caches.keys)
