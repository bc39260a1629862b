"""The cluster's names, built from one reading of it by the code that the replicas run."""

from collections.abc import Sequence
from dataclasses import dataclass

from api.dnsconfig import DnsConfig
from api.dnspolicy.stored import StoredPolicy
from controllers.dns.explain import Explainer, watches
from controllers.dns.policy.reading import cluster_names, select_versions
from controllers.dns.policy.selection import VersionSelector
from controllers.dns.watches import POLICIES, SERVICES
from manager.kube.client import Client
from manager.kube.errors import Forbidden
from manager.kube.store import View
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
    return DnsSnapshot(explainer, view, manager, rejection, selector, policies, unread)
