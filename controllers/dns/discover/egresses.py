"""What a NetworkEgress claims, and which pods are a router's and so must not see that. No I/O."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from api.egress.spec import FORWARDER_LABEL, NETWORK_EGRESS, ROUTER_NAME_LABEL, NetworkEgressSpec
from api.kind import ENDPOINT_SLICE, SERVICE
from api.meta import Identity, Model, Object
from controllers.dns.discover.reader import Claimed, Reader, claim_of, target_at
from controllers.dns.watches import AgedMeta, Endpoint, ServiceSpec
from dataplane.dns.message.names import pack_address
from dataplane.dns.request import Asker
from manager.kube.store import Store
from manager.kube.watch import Watch


class Egress(Model):
    metadata: AgedMeta
    spec: NetworkEgressSpec


class EgressService(Object):
    spec: ServiceSpec


class RouterSlice(Model):
    metadata: Identity
    endpoints: tuple[Endpoint, ...] | None = None


EGRESSES = Watch(NETWORK_EGRESS, Egress, optional=True)
EGRESS_SERVICES = Watch(SERVICE, EgressService, labels=ROUTER_NAME_LABEL)
# A router's own slices, and the egresses' copies, which also list the pods of one made by hand.
ROUTER_SLICES = tuple(
    Watch(ENDPOINT_SLICE, RouterSlice, labels=it) for it in (FORWARDER_LABEL, ROUTER_NAME_LABEL)
)


def egress_claims(egress: Egress, reader: Reader) -> Claimed:
    """Claims the target's name for the egress's Service, Ready or not, so no traffic strays."""
    meta, target = egress.metadata, egress.spec.target.fqdn
    service = reader.get(EGRESS_SERVICES, meta.key) if target else None
    owner = service and service.metadata.controller
    if target and service and owner and owner.uid == meta.uid:
        inside = target_at([it for it in service.spec.cluster_ips if it != "None"])
        claim = claim_of(NETWORK_EGRESS.name, meta, (inside, inside), only_for=meta.namespace)
        yield [target.hostname.lower().removesuffix(".")], claim


def mark_router(stores: Mapping[Watch[Any], Store[Any]], asker: Asker, address: bytes) -> Asker:
    """Marks a router's pod. Only its own namespace's slices count: teams can write them."""
    pod = asker.namespace, address
    is_router = any(stores[it].by(router_pods, pod) for it in ROUTER_SLICES if it in stores)
    return replace(asker, is_router=True) if is_router else asker


def router_pods(item: RouterSlice) -> list[tuple[str, bytes]]:
    addresses = (pack_address(text) for it in item.endpoints or () for text in it.addresses)
    return [(item.metadata.namespace, address) for address in addresses if address]
