"""The cluster's names, built from one reading of it by the code that the replicas run."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from api.dnsconfig import DnsConfig
from api.dnspolicy.stored import StoredPolicy
from api.kind import CONFIG_MAP
from api.nodelocaldns import client_addresses
from controllers.dns.delegation import Delegations
from controllers.dns.discover.saved import saved_claims
from controllers.dns.discover.sources import watches_for
from controllers.dns.explain import Explainer, watches
from controllers.dns.node_cache import NodeCache
from controllers.dns.policy.reach import Surroundings
from controllers.dns.policy.reading import cluster_names, select_versions
from controllers.dns.policy.selection import VersionSelector
from controllers.dns.policy.teams import TeamSelector
from controllers.dns.policy.verdict import Verdicts
from controllers.dns.watches import NAMESPACES, POLICIES, SERVICES, TEAM_POLICIES
from manager.kube.client import Client
from manager.kube.errors import Forbidden
from manager.kube.store import View
from netsteward.process.roles import RunSettings
from netsteward.tools.shared.cluster import PartialReader, read_if_allowed
from netsteward.tools.shared.installed import Found, dns_config, find_manager
from netsteward.tools.shared.settings import ManagerSearchSettings


@dataclass(frozen=True)
class DnsSnapshot:
    explainer: Explainer
    view: View
    manager: Found[RunSettings]
    rejection: str
    """Why the DNS ConfigMap is being ignored, if it is."""
    policies: Sequence[StoredPolicy]
    """Of both kinds."""
    verdicts: Verdicts
    under: Callable[[Sequence[StoredPolicy]], Awaitable[tuple[Verdicts, Explainer]]]
    """Works out what the replicas would do if the policies were changed to these."""
    unseen: Collection[str]
    """The resources of which the user may not list all."""

    @property
    def left_out(self) -> str:
        return f"you may not list all {', '.join(self.unseen)}" if self.unseen else ""


async def read_snapshot(
    client: Client, given: ManagerSearchSettings, namespaces: Collection[str] = ()
) -> DnsSnapshot:
    """Reads the cluster. With `namespaces`, the rights of their members are enough."""
    manager, reader = await find_manager(client, given), PartialReader(client, namespaces)
    settings, config, rejection = manager.flags, DnsConfig(), ""
    if "dnsconfig" in settings.controllers:
        try:
            state = await dns_config(client, settings)
            config, rejection = state.config, state.rejection
        except Forbidden:
            if not namespaces:
                raise
            reader.unseen[CONFIG_MAP.plural] = None
    stores = {each: await reader.store(each, needed=True) for each in watches(config, settings)}
    view = View(stores, datetime.now(UTC))
    plain, cluster = Explainer(view, settings, config), cluster_names(settings, view[SERVICES])
    delegations = Delegations(view[NAMESPACES].all(), settings.own_domains)
    cache = await read_if_allowed(client, NodeCache(settings.nodelocaldns_namespace).config_map)
    behind_cache = any(map(client_addresses, cache))
    selector, team_selector = VersionSelector(cluster), TeamSelector()

    async def under(policies: Sequence[StoredPolicy]) -> tuple[Verdicts, Explainer]:
        of_teams = [each for each in policies if each.metadata.namespace]
        of_cluster = [each for each in policies if not each.metadata.namespace]
        verdicts, rules = await select_versions(selector, of_cluster, client), selector.rule_set()
        around = Surroundings(cluster, delegations, rules, config, behind_cache)
        team_verdicts, teams = team_selector.select(of_teams, around)
        explainer = plain.under(rules, teams)
        if rules.kinds:
            claiming = {each: await reader.store(each) for each in watches_for(rules.kinds)}
            saved = await reader.store(saved_claims(settings))
            explainer.know_claims(claiming, next(iter(saved.all()), None))
        return {**verdicts, **team_verdicts}, explainer

    policies = [*(await reader.store(POLICIES)).all(), *(await reader.store(TEAM_POLICIES)).all()]
    verdicts, explainer = await under(policies)
    return DnsSnapshot(
        explainer, view, manager, rejection, policies, verdicts, under, reader.unseen.keys()
    )
