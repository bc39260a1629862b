"""Keeps the rules of all policies in force on this replica, and confirms them."""

import asyncio
import contextlib
from collections.abc import Sequence

import structlog

from api.dnspolicy.spec import CLUSTER_DNS_POLICY
from api.dnspolicy.stored import StoredPolicy
from controllers.dns.part import Part
from controllers.dns.pods.follower import PodFollower
from controllers.dns.policy.events import changes
from controllers.dns.policy.reading import cluster_names, select_versions, why_unread
from controllers.dns.policy.selection import VersionSelector
from controllers.dns.policy.status import TOPIC, confirmation
from controllers.dns.policy.verdict import Results, Verdicts
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import POLICIES, SERVICES
from dataplane.dns.server import Server
from manager.kube.informer import Informer
from manager.replicas.heartbeat import Confirmations
from manager.runtime.channel import Channel
from manager.runtime.declaration import Context

log = structlog.get_logger()

_ASK_AGAIN_SECONDS = 1.0


class Enforcer(Part):
    """Is ready once the policies are in force, and the pods are known if anything needs them."""

    name = "policies"

    def __init__(
        self,
        settings: DnsSettings,
        server: Server,
        pods: PodFollower,
        confirmed: Confirmations,
        results: Channel[Results],
        changed: asyncio.Event,
    ) -> None:
        super().__init__()
        self.in_force = asyncio.Event()
        """Set once the policies that existed at the start are in force."""
        self._changed = changed
        """Others set it too, when the pods or a node cache become known."""
        self._settings = settings
        self._server = server
        self._pods = pods
        self._confirmed = confirmed
        self._results = results
        self._unread: str | None = None
        self._selector = VersionSelector(cluster_names(settings, None))
        self._verdicts: Verdicts = {}
        self._enforced: dict[str, str] = {}

    def problem(self) -> str | None:
        return f"{POLICIES}: {self._unread}" if self._unread else super().problem()

    async def run(self, context: Context) -> None:
        with (
            self._watching(context, POLICIES) as informer,
            informer.subscribed(lambda old, new: self._changed.set()),
        ):
            await self._first_list(context, informer)
            while True:
                self._changed.clear()
                await self._enforce(context, informer.store.all())
                self.in_force.set()
                await self._pods.need(self._needs_pods(self._verdicts))
                self.ready.set()
                await self._changed.wait()
                if len(informer.store):  # without the CRD, no list will ever end
                    await informer.settled.wait()

    async def _first_list(self, context: Context, informer: Informer[StoredPolicy]) -> None:
        """Returns once the policies are read, or the cluster is known to have none."""
        await informer.synced.wait()  # which also ends if the server withholds the list
        while not informer.settled.is_set():
            self._unread = await why_unread(context.client)
            if self._unread is None:
                return
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(informer.settled.wait(), _ASK_AGAIN_SECONDS)
        self._unread = None

    async def _enforce(self, context: Context, policies: Sequence[StoredPolicy]) -> None:
        before, verdicts = self._verdicts, await self._selected(context, policies)
        if self._needs_pods(verdicts):  # first, or a rule would miss its pods for a while
            await self._pods.need(True)
        knows_pods = self._pods.known
        if (confirmed := confirmation(verdicts, knows_pods=knows_pods)) != self._enforced:
            rules = await asyncio.to_thread(self._selector.rule_set, knows_pods=knows_pods)
            self._server.enforce(rules)
            self._enforced = confirmed
            log.info("DNS policies are in force", policies=len(verdicts), rules=len(rules.rules))
        self._verdicts = verdicts
        self._confirmed.confirm(TOPIC, confirmed)
        self._results.publish({each.policy.key: each for each in verdicts.values()})
        for uid, verdict in verdicts.items():
            if verdict.fault and (uid not in before or before[uid].fault != verdict.fault):
                name, cause = verdict.policy.name, verdict.fault.message
                log.warning("a DNS policy is held back", policy=name, error=cause)
        if before or verdicts:
            for change in await asyncio.to_thread(list, changes(policies, before, verdicts)):
                context.events.changed(CLUSTER_DNS_POLICY, *change)

    async def _selected(self, context: Context, policies: Sequence[StoredPolicy]) -> Verdicts:
        if not policies:
            return self._selector.select(())
        with context.informers.use(SERVICES) as services:
            await services.synced.wait()
            cluster = cluster_names(self._settings, services.store)
        if cluster != self._selector.cluster:
            self._selector = VersionSelector(cluster)
        return await select_versions(self._selector, policies, context.client)

    def _needs_pods(self, verdicts: Verdicts) -> bool:
        """Whether a rule names namespaces, or sources that a pod could fake as a node cache."""
        behind_cache = bool(self._server.resolver.node_caches.keys)
        summaries = (each.in_force.summary for each in verdicts.values() if each.in_force)
        return any(
            it.depends_on_client if behind_cache else it.names_namespaces for it in summaries
        )
