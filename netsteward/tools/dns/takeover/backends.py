"""One reading of kube-dns and of all that stands behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec

from api.kind import CONFIG_MAP
from api.meta import ConfigMap, Labelled
from dataplane.address import Address
from manager.kube.client import Client
from manager.kube.watch import Watch
from netsteward.install.kube_dns import NAME, NAMESPACE
from netsteward.tools.dns.corefile.sources import Sources, from_config_maps
from netsteward.tools.shared.cluster import read_all
from netsteward.tools.shared.kube_dns import DEPLOYMENTS, read_kube_dns
from netsteward.tools.shared.objects import (
    DISRUPTION_BUDGET,
    DisruptionBudget,
    EndpointSlice,
    Service,
    Workload,
    slices_of,
)


@dataclass(frozen=True)
class Endpoint:
    """Where kube-dns sends one protocol of one family."""

    pod: str
    family: str
    protocol: str
    address: Address


@dataclass(frozen=True)
class Backends:
    service: Service
    manager: Workload
    our_pods: Sequence[Labelled]
    endpoints: Sequence[Endpoint]
    """The Ready ones, whoever's they are."""
    deployments: Sequence[Workload]
    budgets: Sequence[DisruptionBudget]

    @property
    def ours(self) -> list[Endpoint]:
        names = {pod.name for pod in self.our_pods}
        return [each for each in self.endpoints if each.pod in names]

    @property
    def theirs(self) -> list[Endpoint]:
        ours = self.ours
        return [each for each in self.endpoints if each not in ours]

    @property
    def other_servers(self) -> list[Workload]:
        return [
            each
            for each in self.deployments
            if self.service.selects(each) and each.metadata.key != self.manager.metadata.key
        ]


async def read_backends(client: Client, manager: Workload) -> Backends:
    service, _ = await read_kube_dns(client)
    slices = await read_all(client, slices_of(NAMESPACE, NAME))
    pods = await read_all(client, replace(manager.pods, namespace=NAMESPACE))
    return Backends(
        service,
        manager,
        [pod.metadata for pod in pods],
        [endpoint for each in slices for endpoint in _endpoints(each, service)],
        await read_all(client, DEPLOYMENTS),
        await read_all(client, Watch(DISRUPTION_BUDGET, DisruptionBudget, NAMESPACE)),
    )


async def read_corefile(client: Client) -> Sources | None:
    """CoreDNS's Corefile and its other files, if the cluster has one."""
    found = await read_all(client, Watch(CONFIG_MAP, ConfigMap, NAMESPACE))
    theirs = [each for each in found if "coredns" in each.metadata.name]
    sources = from_config_maps(msgspec.to_builtins(theirs))
    return None if sources.corefile is None else sources


def dns_ports(service: Service) -> dict[str, str]:
    """The protocol of each of the Service's ports for DNS, by name."""
    return {port.name: port.protocol for port in service.spec.ports if port.port == 53}


def _endpoints(found: EndpointSlice, service: Service) -> Iterator[Endpoint]:
    protocols = dns_ports(service)
    for port in found.ports or ():
        for endpoint in found.endpoints or ():
            if (protocol := protocols.get(port.name)) and endpoint.conditions.ready:
                address = endpoint.addresses[0], port.port
                yield Endpoint(endpoint.target_ref.name, found.address_type, protocol, address)
