"""Keeps the rules of all DNSPolicies in force on this replica, and confirms them."""

import asyncio
from collections.abc import Sequence

from api.dnsconfig import DnsConfig
from api.dnspolicy.stored import StoredPolicy
from api.kind import NAMESPACE
from api.meta import ObjectMeta
from controllers.dns.delegation import Delegations, changes_domains
from controllers.dns.policy.follower import PolicyFollower, Replica
from controllers.dns.policy.reach import Surroundings
from controllers.dns.policy.reading import cluster_names
from controllers.dns.policy.status import TEAM_TOPIC, team_confirmation
from controllers.dns.policy.teams import TeamSelector
from controllers.dns.policy.verdict import Results, Verdicts
from controllers.dns.watches import NAMESPACES, TEAM_POLICIES, Namespace
from manager.runtime.channel import Channel
from manager.runtime.declaration import Context

_NO_CONFIG = DnsConfig()


class TeamEnforcer(PolicyFollower):
    """Starts once `cluster_in_force` is set, since ClusterDNSPolicies come first."""

    name, watch = "team-policies", TEAM_POLICIES
    pause = 4.0  # a team that keeps editing gets a fifth of the processor

    def __init__(
        self,
        replica: Replica,
        results: Channel[Results],
        changed: asyncio.Event,
        configs: Channel[DnsConfig],
        cluster_in_force: asyncio.Event,
    ) -> None:
        super().__init__(replica, results, changed)
        self._configs = configs
        self._cluster_in_force = cluster_in_force
        self._selector = TeamSelector()
        self._delegations: Delegations | None = None

    async def run(self, context: Context) -> None:
        self._delegations = None
        with (
            context.informers.use(NAMESPACES) as self._namespaces,
            self._namespaces.subscribed(self._namespace_changed),
        ):
            await super().run(context)

    def _namespace_changed(self, old: Namespace | None, new: Namespace | None) -> None:
        if changes_domains(old, new):
            self._delegations = None
            self._changed.set()

    async def _enforce(self, context: Context, policies: Sequence[StoredPolicy]) -> Verdicts:
        await self._cluster_in_force.wait()
        cluster, pipeline = cluster_names(self._settings, None), self._server.pipeline
        if policies:
            cluster = await self._cluster_names(context)
            await self._namespaces.synced.wait()
        around = Surroundings(
            cluster,
            self._read_delegations(context),
            pipeline.policy.in_force,
            self._configs.latest or _NO_CONFIG,
            self._is_behind_cache,
        )
        verdicts, teams = await asyncio.to_thread(self._selector.select, policies, around)
        if self._needs_pods(verdicts):  # first, or a rule would miss its pods for a while
            await self._pods.need(self.name, True)
        if teams is not pipeline.policy.teams:
            pipeline.enforce(teams=teams)
        self._confirmed.confirm(TEAM_TOPIC, team_confirmation(verdicts, self._pods.known))
        return verdicts

    def _read_delegations(self, context: Context) -> Delegations:
        if self._delegations is None:
            store = self._namespaces.store
            self._delegations = Delegations(store.all(), self._settings.own_domains)
            for name, fault in self._delegations.faults.items():
                context.events.warning(NAMESPACE, ObjectMeta(name), "InvalidDomains", fault)
        return self._delegations

    def _needs_pods(self, verdicts: Verdicts) -> bool:
        return any(each.reach and each.reach.needs_pods for each in verdicts.values())
