"""What NetBird's operator leaves behind that does harm once it has stopped.

Each finding is a message, and what to do about it.
"""

from collections.abc import AsyncIterator

from api.egress.spec import FORWARDER_LABEL
from api.kind import SERVICE, Kind
from api.meta import Identity, Json, Model, show_key
from manager.kube.client import Client
from manager.kube.watch import Watch
from netsteward.tools.shared.cluster import read_all
from netsteward.tools.shared.objects import DEPLOYMENT, Service, Workload, slices_of

_WEBHOOKS = Kind(
    "admissionregistration.k8s.io",
    "v1",
    "MutatingWebhookConfiguration",
    "mutatingwebhookconfigurations",
    False,
)
_OPERATORS = Watch(DEPLOYMENT, Workload, labels="app.kubernetes.io/name=netbird-operator")
_FORWARDER_IMAGE = "kube-egress-forwarder"


class _Webhooks(Model):
    metadata: Identity
    webhooks: tuple[Json, ...] = ()


async def dead_webhooks(client: Client) -> AsyncIterator[tuple[str, str]]:
    """Finds the operator's webhook, if nothing serves it: it then refuses every new pod."""
    for found in await read_all(client, Watch(_WEBHOOKS, _Webhooks)):
        for hook in found.webhooks:
            service = hook["clientConfig"].get("service")
            required = hook["name"].endswith(".netbird.io") and hook["failurePolicy"] == "Fail"
            if required and service and not await _is_served(client, service):
                yield (
                    f"nothing answers the webhook {hook['name']}, so new pods are refused",
                    f"kubectl delete mutatingwebhookconfiguration {found.metadata.name}",
                )


async def old_forwarders(client: Client) -> AsyncIterator[tuple[str, str]]:
    """Finds NetBird's own forwarders, which never renew their watch and so miss new rules."""
    if any(each.spec.replicas for each in await read_all(client, _OPERATORS)):
        return  # the routers are still the operator's, which would undo a change
    for router in await read_all(client, Watch(SERVICE, Service, labels=FORWARDER_LABEL)):
        watch = Watch(DEPLOYMENT, Workload, router.metadata.namespace)
        for each in filter(router.selects, await read_all(client, watch)):
            if any(_FORWARDER_IMAGE in it.image for it in each.containers):
                yield (
                    f"Deployment {show_key(each.metadata.key)} runs NetBird's forwarder, which "
                    "stops following rules.json, so new egresses would carry nothing",
                    'follow "Replace NetBird\'s operator" in docs/egress.md',
                )


async def _is_served(client: Client, service: Json) -> bool:
    slices = await read_all(client, slices_of(service["namespace"], service["name"]))
    return any(it.conditions.ready for each in slices for it in each.endpoints or ())
