"""Keeps the rules of all ClusterDNSPolicies in force on this replica, and confirms them."""

import asyncio
from collections.abc import Sequence

import structlog

from api.dnspolicy.stored import StoredPolicy
from controllers.dns.discover.follower import Discovery
from controllers.dns.policy.follower import PolicyFollower, Replica
from controllers.dns.policy.reading import cluster_names, select_versions
from controllers.dns.policy.selection import VersionSelector
from controllers.dns.policy.status import TOPIC, confirmation
from controllers.dns.policy.verdict import Results, Verdicts
from controllers.dns.watches import POLICIES
from manager.runtime.channel import Channel
from manager.runtime.declaration import Context

log = structlog.get_logger()


class Enforcer(PolicyFollower):
    """Sets `enforced` after each round, since what DNSPolicies do depends on these rules."""

    name, watch = "policies", POLICIES

    def __init__(
        self,
        replica: Replica,
        discovery: Discovery,
        results: Channel[Results],
        changed: asyncio.Event,
        enforced: asyncio.Event,
    ) -> None:
        super().__init__(replica, results, changed)
        self._selector = VersionSelector(cluster_names(replica.settings, None))
        self._confirmation: dict[str, str] = {}
        self._discovery = discovery
        self._enforced = enforced

    async def _enforce(self, context: Context, policies: Sequence[StoredPolicy]) -> Verdicts:
        if policies and (cluster := await self._cluster_names(context)) != self._selector.cluster:
            self._selector = VersionSelector(cluster)
        verdicts = await select_versions(self._selector, policies, context.client)
        if self._needs_pods(verdicts):  # first, or a rule would miss its pods for a while
            await self._pods.need(self.name, True)
        versions = (each.in_force for each in verdicts.values() if each.in_force)
        kinds = {kind for version in versions for kind in version.summary.kinds}
        await self._discovery.need(kinds | self._discovery.kinds)  # the old rules still apply
        knows_pods = self._pods.known
        confirmed = confirmation(verdicts, self._discovery.unread, knows_pods=knows_pods)
        if confirmed != self._confirmation:
            build, before = self._selector.rule_set, self._server.pipeline.policy.in_force
            rules = await asyncio.to_thread(build, knows_pods=knows_pods, before=before)
            self._server.enforce(rules)
            self._confirmation = confirmed
            log.info("DNS policies are in force", policies=len(verdicts), rules=len(rules.rules))
        await self._discovery.need(kinds)
        self._confirmed.confirm(TOPIC, confirmed)
        self._enforced.set()
        return verdicts

    def _needs_pods(self, verdicts: Verdicts) -> bool:
        """Whether a rule names namespaces, or sources that a pod could fake as a node cache."""
        summaries = (each.in_force.summary for each in verdicts.values() if each.in_force)
        return any(
            it.depends_on_client if self._is_behind_cache else it.names_namespaces
            for it in summaries
        )
