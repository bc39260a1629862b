"""Where the name server of the load balancers' domains is reached from outside. No I/O."""

from collections.abc import Sequence
from typing import Any

import msgspec

from api.kind import POD, SERVICE
from api.meta import Object
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import Service, ServiceSpec
from manager.kube.store import Store
from manager.kube.watch import Watch
from manager.replicas.registry import ReplicaRegistry


class _Spec(ServiceSpec):
    selector: dict[str, str] = msgspec.field(default_factory=dict)


class _Service(Service):
    spec: _Spec


def name_server_watches(settings: DnsSettings) -> list[Watch[Any]]:
    """The Services of the manager's namespace, and then its pods. Others cannot select those."""
    if not settings.delegated_domains:
        return []
    registry = ReplicaRegistry.of(settings)
    namespace = registry.key[0]
    pods = [
        Watch(POD, Object, namespace, labels=each.labels, metadata_only=True, optional=True)
        for each in registry.pods
        if each.namespace == namespace
    ]
    return [Watch(SERVICE, _Service, namespace), *pods]


def name_server_addresses(stores: Sequence[Store[Any]]) -> list[str]:
    """The outside addresses of the Services that bring port 53 to a replica, from those watches."""
    services, *pods = (each.all() for each in stores)
    labels = [pod.metadata.labels.items() for each in pods for pod in each]
    return [
        address
        for service in services
        if any(port.port == 53 for port in service.spec.ports)
        and (selector := service.spec.selector.items())
        and any(selector <= each for each in labels)
        for address in service.outside_addresses
    ]
