"""The kinds that `discover` can name, and what an object of each claims. No I/O."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from api.kind import Kind
from api.meta import Model
from controllers.dns.discover import egresses, gateways
from controllers.dns.discover.reader import (
    Claimed,
    Reader,
    balancer_addresses,
    claim_of,
    cluster_target,
    target_at,
)
from controllers.dns.watches import SERVICES, AgedMeta, Service, ServiceStatus
from manager.kube.watch import Watch

_WEB_PORTS = 80, 443


class IngressRule(Model):
    host: str = ""


class IngressSpec(Model):
    rules: tuple[IngressRule, ...] = ()


class Ingress(Model):
    metadata: AgedMeta
    spec: IngressSpec | None = None
    status: ServiceStatus | None = None


INGRESSES = Watch(Kind("networking.k8s.io", "v1", "Ingress", "ingresses"), Ingress, optional=True)


@dataclass(frozen=True, eq=False)
class Source:
    watch: Watch[Any]
    claims: Callable[[Any, Reader], Claimed]
    reads: tuple[Watch[Any], ...] = ()
    """What the kind needs besides Services, such as what `claims` asks its reader for."""


def _ingress_claims(ingress: Ingress, reader: Reader) -> Claimed:
    """Claims the rules' hosts. Those under `tls` only pick a certificate, often a wildcard."""
    balancer = ingress.status and ingress.status.load_balancer
    targets = reader.balanced(balancer.addresses if balancer else (), _WEB_PORTS)
    hosts = [rule.host for rule in ingress.spec.rules if rule.host] if ingress.spec else []
    yield hosts, claim_of("Ingress", ingress.metadata, targets, one_label=True)


def _service_claims(service: Service, reader: Reader) -> Claimed:
    """Claims the annotation's names for the load balancer, or else for the Service itself."""
    meta = service.metadata
    if meta.annotations is None or not meta.annotations.host_names:
        return
    if service.is_headless or service.is_alias:
        inside = target_at([f"{meta.name}.{meta.namespace}.svc.{reader.domain}"])
    else:
        inside = cluster_target(service)
    is_balanced = service.spec.type == "LoadBalancer"
    target = target_at(balancer_addresses(service)) if is_balanced else inside
    yield meta.annotations.host_names, claim_of("Service", meta, (target, inside))


_OF_ROUTES = gateways.GATEWAYS, gateways.LISTENER_SETS, gateways.NAMESPACE_LABELS
_OF_EGRESSES: tuple[Watch[Any], ...] = (egresses.EGRESS_SERVICES, *egresses.ROUTER_SLICES)
SOURCES = (
    Source(INGRESSES, _ingress_claims),
    Source(SERVICES, _service_claims),
    Source(egresses.EGRESSES, egresses.egress_claims, _OF_EGRESSES),
    *(
        Source(it, partial(gateways.route_claims, it.kind.name), _OF_ROUTES)
        for it in gateways.ROUTES
    ),
)
KINDS = {source.watch.kind.name: source.watch.kind for source in reversed(SOURCES)}


def watches_for(kinds: Collection[str]) -> list[Watch[Any]]:
    named = [source for source in SOURCES if source.watch.kind.name in kinds]
    return list(dict.fromkeys(each for it in named for each in (SERVICES, it.watch, *it.reads)))
