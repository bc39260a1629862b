"""What a source of claims may read besides its own object, and the targets made of it. No I/O."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from api.meta import Key
from controllers.dns.watches import SERVICES, AgedMeta, Service
from dataplane.dns.message.names import from_text, pack_address
from dataplane.dns.policy.claims import Claim, Target
from manager.kube.store import Store
from manager.kube.watch import T, Watch

Claimed = Iterator[tuple[Iterable[str], Claim]]
"""Host names, which may start with `*.`, and what is claimed for them."""

_MAX_ADDRESSES = 64


class Reader:
    """Notes all that it is asked for, so that the claims are made anew when any of it changes."""

    def __init__(self, stores: Mapping[Watch[Any], Store[Any]], domain: str) -> None:
        self.domain = domain
        self.read: set[Hashable] = set()
        self._stores = stores

    def get(self, watch: Watch[T], key: Key) -> T | None:
        self.read.add((watch.kind.name, key))
        return self._stores[watch].get(key) if watch in self._stores else None

    def balanced(self, addresses: Collection[str], ports: Collection[int]) -> tuple[Target, Target]:
        """Gives the target at a load balancer's addresses, and that of the Service behind it.

        Services can share an address, so that is the one Service which also has one of the ports.
        """
        self.read.update(addresses)
        services = {
            service.metadata.key: service
            for address in addresses
            for service in self._stores[SERVICES].by(balancer_addresses, address)
            if any(it.port in ports and it.protocol == "TCP" for it in service.spec.ports)
        }
        target = target_at(addresses)
        return target, cluster_target(*services.values()) if len(services) == 1 else target


def read_as(watch: Watch[Any], item: Any) -> list[Hashable]:
    """Lists what a `Reader` notes when it reads this object."""
    addresses = balancer_addresses(item) if isinstance(item, Service) else ()
    return [(watch.kind.name, item.metadata.key), *addresses]


def balancer_addresses(service: Service) -> list[str]:
    balancer = service.status and service.status.load_balancer
    return balancer.addresses if balancer else []


def cluster_target(service: Service) -> Target:
    return target_at(service.spec.cluster_ips or [service.spec.cluster_ip])


def target_at(texts: Collection[str]) -> Target:
    """Takes the addresses among the texts, or else the first as a host name."""
    if addresses := sorted(set(filter(None, map(pack_address, texts)))):
        return Target(tuple(addresses[:_MAX_ADDRESSES]))
    with suppress(ValueError):
        return Target(alias=from_text(min(filter(None, texts))))
    return Target()


def claim_of(kind: str, meta: AgedMeta, targets: tuple[Target, Target], **more: Any) -> Claim:
    created = meta.creation_timestamp
    return Claim(kind, meta.namespace, meta.name, meta.uid, created, *targets, **more)
