"""What a replica, or a tool, must ask the API server in order to select policies."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Any

import msgspec

from api.dnspolicy.stored import StoredPolicy
from api.kind import POD
from api.meta import Identity, Model
from controllers.dns.pods.index import PODS, Pod
from controllers.dns.policy import guard
from controllers.dns.policy.selection import PodsNeeded, VersionSelector
from controllers.dns.policy.verdict import Verdicts
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import Service
from manager.kube.client import Client
from manager.kube.errors import Forbidden, KubeError, NotFound
from manager.kube.informer import NOT_LISTED
from manager.kube.listing import pages
from manager.kube.store import Store
from manager.kube.watch import Watch


class _Discovery(Model):
    resources: tuple[Identity, ...] = ()


def cluster_names(settings: DnsSettings, services: Store[Service] | None) -> guard.ClusterNames:
    """Describes the cluster, whose first address family is that of the API server's Service."""
    api_server = services and services.get(("default", "kubernetes"))
    is_ipv6 = isinstance(api_server, Service) and ":" in api_server.spec.cluster_ip
    return guard.ClusterNames((settings.cluster_domain, *settings.cluster_domain_aliases), is_ipv6)


async def select_versions(
    selector: VersionSelector, policies: Sequence[StoredPolicy], client: Client
) -> Verdicts:
    """Selects the versions, and lists the cluster's pods only if a verdict depends on them."""
    # In a thread, because neither RE2 nor the reader of zone files can be paused.
    with contextlib.suppress(PodsNeeded):
        return await asyncio.to_thread(selector.select, policies, None)
    pods: list[guard.Pod] = []
    with contextlib.suppress(Forbidden):  # then only the rules themselves count
        async for page in pages(client, Watch(POD, Pod, fields=PODS.fields)):
            pods += (
                (pod.metadata.namespace, address)
                for pod in page.items
                if isinstance(pod, Pod) and not pod.spec.host_network
                for address in pod.addresses
            )
    return await asyncio.to_thread(selector.select, policies, pods)


async def why_unread(client: Client, watch: Watch[Any]) -> str | None:
    """Why the policies cannot be listed. None if there can be none, for want of their CRD."""
    kind = watch.kind
    try:
        # Anyone may ask this, whereas a list is forbidden even where nothing is served.
        reply = await client.request("GET", f"/apis/{kind.group}/{kind.version}")
        served = msgspec.json.decode(reply, type=_Discovery).resources
        if all(each.name != kind.plural for each in served):
            return None
        await client.list_page(watch, "", 1)
    except NotFound:
        return None
    except KubeError as error:
        return str(error)
    return NOT_LISTED
