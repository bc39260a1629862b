"""What NetBird's operator leaves behind that does harm once it has stopped.

Each finding is a message, and what to do about it.
"""

from collections.abc import AsyncIterator

from api.egress.spec import FORWARDER_LABEL
from api.kind import ENDPOINT_SLICE, SERVICE, Kind
from api.meta import Identity, Json, Model, show_key
from manager.kube.client import Client
from manager.kube.listing import snapshot
from manager.kube.watch import Watch
from netsteward.tools.shared.kube_dns import Deployment, Service
from netsteward.tools.shared.objects import DEPLOYMENT

_WEBHOOKS = Kind(
    "admissionregistration.k8s.io",
    "v1",
    "MutatingWebhookConfiguration",
    "mutatingwebhookconfigurations",
    False,
)
_OPERATORS = Watch(DEPLOYMENT, Deployment, labels="app.kubernetes.io/name=netbird-operator")
_FORWARDER_IMAGE = "kube-egress-forwarder"


class _Webhooks(Model):
    metadata: Identity
    webhooks: tuple[Json, ...] = ()


class _Slice(Model):
    metadata: Identity
    endpoints: list[Json] | None = None


async def dead_webhooks(client: Client) -> AsyncIterator[tuple[str, str]]:
    """Its chart sends every new pod to the operator, and by default refuses it without a reply."""
    for found in (await snapshot(client, Watch(_WEBHOOKS, _Webhooks))).all():
        for hook in found.webhooks:
            service = hook["clientConfig"].get("service")
            required = hook["name"].endswith(".netbird.io") and hook["failurePolicy"] == "Fail"
            if required and service and not await _is_served(client, service):
                yield (
                    f"nothing answers the webhook {hook['name']}, so new pods are refused",
                    f"kubectl delete mutatingwebhookconfiguration {found.metadata.name}",
                )


async def old_forwarders(client: Client) -> AsyncIterator[tuple[str, str]]:
    """Its forwarder never renews its watch, so after a while it misses every new rule."""
    if any(each.spec.replicas for each in (await snapshot(client, _OPERATORS)).all()):
        return  # the routers are still the operator's, which would undo a change
    for router in (await snapshot(client, Watch(SERVICE, Service, labels=FORWARDER_LABEL))).all():
        selector = router.spec.get("selector")
        watch = Watch(DEPLOYMENT, Deployment, router.metadata.namespace)
        for each in (await snapshot(client, watch)).all() if selector else ():
            images = [it["image"] for it in each.spec.template["spec"]["containers"]]
            if each.is_selected_by(selector) and any(_FORWARDER_IMAGE in it for it in images):
                yield (
                    f"Deployment {show_key(each.metadata.key)} runs NetBird's forwarder, which "
                    "stops following rules.json, so new egresses would carry nothing",
                    'follow "Replace NetBird\'s operator" in docs/egress.md',
                )


async def _is_served(client: Client, service: Json) -> bool:
    labels = f"kubernetes.io/service-name={service['name']}"
    slices = await snapshot(
        client, Watch(ENDPOINT_SLICE, _Slice, service["namespace"], labels=labels)
    )
    endpoints = (endpoint for each in slices.all() for endpoint in each.endpoints or ())
    return any(each.get("conditions", {}).get("ready", True) for each in endpoints)
