"""One reading of kube-dns and of all that stands behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from api.kind import CONFIG_MAP, ENDPOINT_SLICE, POD, Kind
from api.meta import Identity, Json, Labelled, Model
from dataplane.address import Address
from manager.kube.client import Client
from manager.kube.listing import snapshot
from manager.kube.watch import T, Watch
from netsteward.install.kube_dns import NAME, NAMESPACE
from netsteward.tools.shared.kube_dns import (
    Budget,
    Deployment,
    Service,
    budgets,
    deployments,
    read_kube_dns,
)
from netsteward.tools.shared.objects import Workload


class _Pod(Model):
    metadata: Labelled


class _ConfigMap(Model):
    metadata: Identity
    data: dict[str, str] = msgspec.field(default_factory=dict)


class _Slice(Model):
    metadata: Identity
    address_type: str
    ports: list[Json] | None = None
    endpoints: list[Json] | None = None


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
    deployments: Sequence[Deployment]
    budgets: Sequence[Budget]
    config_maps: Sequence[Json]
    """CoreDNS's."""

    @property
    def ours(self) -> list[Endpoint]:
        names = {pod.name for pod in self.our_pods}
        return [each for each in self.endpoints if each.pod in names]

    @property
    def theirs(self) -> list[Endpoint]:
        ours = self.ours
        return [each for each in self.endpoints if each not in ours]

    @property
    def other_servers(self) -> list[Deployment]:
        return [
            each
            for each in self.deployments
            if each.is_selected_by(self.service.spec["selector"])
            and each.metadata.key != self.manager.metadata.key
        ]


async def read_backends(client: Client, manager: Workload) -> Backends:
    async def listed(kind: Kind, type_: type[T], labels: str = "") -> list[T]:
        return list((await snapshot(client, Watch(kind, type_, NAMESPACE, labels=labels))).all())

    service, _ = await read_kube_dns(client)
    ours = ",".join(map("=".join, manager.spec.selector.match_labels.items()))
    slices = await listed(ENDPOINT_SLICE, _Slice, f"kubernetes.io/service-name={NAME}")
    return Backends(
        service,
        manager,
        [pod.metadata for pod in await listed(POD, _Pod, ours)],
        [endpoint for each in slices for endpoint in _endpoints(each, service)],
        await deployments(client),
        await budgets(client),
        await coredns_config_maps(client),
    )


async def coredns_config_maps(client: Client) -> list[Json]:
    found = (await snapshot(client, Watch(CONFIG_MAP, _ConfigMap, NAMESPACE))).all()
    return [msgspec.to_builtins(each) for each in found if "coredns" in each.metadata.name]


def dns_ports(service: Service) -> dict[str, str]:
    """The protocol of each of the Service's ports for DNS, by name."""
    ports = service.spec["ports"]
    return {port.get("name", ""): port["protocol"] for port in ports if port["port"] == 53}


def _endpoints(found: _Slice, service: Service) -> Iterator[Endpoint]:
    protocols = dns_ports(service)
    for port in found.ports or ():
        for endpoint in found.endpoints or ():
            protocol = protocols.get(port.get("name", ""))
            if protocol and endpoint.get("conditions", {}).get("ready", True):
                pod = endpoint.get("targetRef", {}).get("name", "")
                address = endpoint["addresses"][0], port["port"]
                yield Endpoint(pod, found.address_type, protocol, address)
