"""The cluster's names, built from one reading of it by the code that the replicas run."""

from collections.abc import Sequence
from dataclasses import dataclass

from api.dnsconfig import DnsConfig
from api.dnspolicy.stored import StoredPolicy
from controllers.dns.discover.sources import watches_for
from controllers.dns.explain import Explainer, watches
from controllers.dns.policy.reading import cluster_names, select_versions
from controllers.dns.policy.selection import VersionSelector
from controllers.dns.watches import POLICIES, SERVICES
from dataplane.dns.policy.rule import kinds_of
from manager.kube.client import Client
from manager.kube.errors import Forbidden
from manager.kube.store import Store, View
from netsteward.process.roles import RunSettings
from netsteward.tools.shared.cluster import read_all, view_of
from netsteward.tools.shared.installed import Found, dns_config, find_manager
from netsteward.tools.shared.settings import ManagerSearchSettings


@dataclass(frozen=True)
class DnsSnapshot:
    explainer: Explainer
    view: View
    manager: Found[RunSettings]
    rejection: str
    """Why the DNS ConfigMap is being ignored, if it is."""
    selector: VersionSelector
    """It has judged `policies`."""
    policies: Sequence[StoredPolicy]
    unread: str
    """Why the policies could not be read, if so."""
    unread_claims: str
    """Why some objects whose names a rule discovers could not be read, if so."""


async def read_snapshot(client: Client, given: ManagerSearchSettings) -> DnsSnapshot:
    manager = await find_manager(client, given)
    config, rejection = DnsConfig(), ""
    if "dnsconfig" in manager.flags.controllers:
        state = await dns_config(client, manager.flags)
        config, rejection = state.config, state.rejection
    settings = manager.flags
    view = await view_of(client, watches(config, settings))
    policies, unread = [], ""
    try:
        policies = await read_all(client, POLICIES)
    except Forbidden as error:
        unread = str(error)
    selector = VersionSelector(cluster_names(settings, view[SERVICES]))
    await select_versions(selector, policies, client)
    explainer = Explainer(view, settings, config).under(selector.rule_set())
    lacking = await read_claims(client, explainer)
    return DnsSnapshot(explainer, view, manager, rejection, selector, policies, unread, lacking)


async def read_claims(client: Client, explainer: Explainer) -> str:
    """Gives the explainer the objects that its rules discover. Returns why any are left out."""
    stores, unread = {}, ""
    for watch in watches_for(kinds_of(explainer.pipeline.policy.in_force.rules)):
        try:
            stores[watch] = Store(await read_all(client, watch))
        except Forbidden as error:
            stores[watch], unread = Store(), str(error)
    explainer.know_claims(stores)
    return unread
