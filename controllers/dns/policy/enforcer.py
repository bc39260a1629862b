"""Keeps the rules of all policies in force on this replica, and confirms them."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping, Sequence

import structlog

from api.dnspolicy.spec import CLUSTER_DNS_POLICY
from api.dnspolicy.stored import StoredPolicy
from controllers.dns.pods.follower import PodFollower
from controllers.dns.policy.events import changes
from controllers.dns.policy.reading import cluster_names, select_versions, why_unread
from controllers.dns.policy.selection import VersionSelector
from controllers.dns.policy.status import TOPIC, confirmation
from controllers.dns.policy.verdict import Verdicts
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import POLICIES, SERVICES
from dataplane.dns.server import Server
from manager.kube.informer import Informer
from manager.runtime.declaration import Context

log = structlog.get_logger()

_ASK_AGAIN_SECONDS = 1.0

Confirm = Callable[[str, Mapping[str, str]], None]


class Enforcer:
    def __init__(
        self, settings: DnsSettings, server: Server, pods: PodFollower, confirm: Confirm
    ) -> None:
        self.verdicts: Verdicts = {}
        self.in_force = asyncio.Event()
        """Set once the policies that existed at the start are in force."""
        self.started = False
        """Whether pods are known too, if anything needs them."""
        self.changed = asyncio.Event()
        """Set it to have the policies judged again."""
        self._settings = settings
        self._server = server
        self._pods = pods
        self._confirm = confirm
        self._informer: Informer[StoredPolicy] | None = None
        self._unread: str | None = None
        self._selector = VersionSelector(cluster_names(settings, None))
        self._confirmed: dict[str, str] = {}

    def problem(self) -> str | None:
        problem = self._unread or (self._informer and self._informer.problem)
        return f"{POLICIES}: {problem}" if problem else None

    async def run(self, context: Context) -> None:
        changed = self.changed
        self._pods.listed = changed.set
        with (
            context.informers.use(POLICIES) as informer,
            informer.subscribed(lambda old, new: changed.set()),
        ):
            self._informer = informer
            await self._first_list(context, informer)
            while True:
                changed.clear()
                await self._enforce(context, informer.store.all())
                self.in_force.set()
                await self._pods.need(self._needs_pods(self.verdicts))
                self.started = True
                await changed.wait()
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
        before, verdicts = self.verdicts, await self._judged(context, policies)
        if self._needs_pods(verdicts):  # first, or a rule would miss its pods for a while
            await self._pods.need(True)
        knows_pods = self._pods.known
        if (confirmed := confirmation(verdicts, knows_pods=knows_pods)) != self._confirmed:
            rules = await asyncio.to_thread(self._selector.rule_set, knows_pods=knows_pods)
            self._server.enforce(rules)
            self._confirmed = confirmed
            log.info("DNS policies are in force", policies=len(verdicts), rules=len(rules.rules))
        self.verdicts = verdicts
        self._confirm(TOPIC, confirmed)
        for uid, verdict in verdicts.items():
            if verdict.fault and (uid not in before or before[uid].fault != verdict.fault):
                name, cause = verdict.policy.name, verdict.fault.message
                log.warning("a DNS policy is held back", policy=name, error=cause)
        if before or verdicts:
            for change in await asyncio.to_thread(list, changes(policies, before, verdicts)):
                context.events.changed(CLUSTER_DNS_POLICY, *change)

    async def _judged(self, context: Context, policies: Sequence[StoredPolicy]) -> Verdicts:
        if not policies:
            return self._selector.select(())
        with context.informers.use(SERVICES) as services:
            await services.synced.wait()
            cluster = cluster_names(self._settings, services.store)
        if cluster != self._selector.cluster:
            self._selector = VersionSelector(cluster)
        return await select_versions(self._selector, policies, context.client)

    def _needs_pods(self, verdicts: Verdicts) -> bool:
        """Behind a node cache also for sources, so that no pod is believed to be the cache."""
        behind_cache = bool(self._server.resolver.node_caches.keys)
        summaries = (each.in_force.summary for each in verdicts.values() if each.in_force)
        return any(
            it.depends_on_client if behind_cache else it.names_namespaces for it in summaries
        )
