"""The Kubernetes types that the tools read, each with the fields that any tool needs.

For nodes they use the controllers' `api.node.NodeState`.
"""

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping
from ipaddress import ip_address

import msgspec

from api.kind import ENDPOINT_SLICE, POD, Kind
from api.meta import Json, Labelled, Model, Object
from api.selector import LabelSelector
from api.status import Status
from dataplane.nft.model.rules import IpAddress, Protocol
from manager.kube.watch import Watch

DEPLOYMENT = Kind("apps", "v1", "Deployment", "deployments")
DISRUPTION_BUDGET = Kind("policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets")


def parse_addresses(texts: Iterable[str]) -> Iterator[IpAddress]:
    """Yields the texts that are IP addresses: not host names, nor a headless Service's `None`."""
    for text in texts:
        with contextlib.suppress(ValueError):
            yield ip_address(text)


def first_address(texts: Iterable[str]) -> IpAddress | None:
    return next(parse_addresses(texts), None)


class _Address(Model):
    ip: str = ""


class _Variable(Model):
    name: str
    value: str = ""
    value_from: Json | None = None


class _ContainerPort(Model):
    container_port: int
    host_port: int = 0
    protocol: Protocol = "TCP"


class Container(Model):
    name: str = ""
    image: str = ""
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: tuple[_Variable, ...] = ()
    ports: tuple[_ContainerPort, ...] = ()


class PodSpec(Model):
    containers: tuple[Container, ...] = ()
    node_name: str = ""
    host_network: bool = False


class _PodCondition(Model):
    type: str
    status: str
    message: str = ""


class _ContainerState(Model):
    reason: str = ""


class _ContainerStatus(Model):
    restart_count: int = 0
    state: dict[str, _ContainerState] = msgspec.field(default_factory=dict)


class _PodStatus(Model):
    phase: str = ""
    pod_ips: tuple[_Address, ...] = msgspec.field(default=(), name="podIPs")
    conditions: tuple[_PodCondition, ...] = ()
    container_statuses: tuple[_ContainerStatus, ...] = ()


class Pod(Object):
    spec: PodSpec
    status: _PodStatus = msgspec.field(default_factory=_PodStatus)

    @property
    def addresses(self) -> list[IpAddress]:
        """The addresses that it sends from. On the host's network they are its node's."""
        return list(parse_addresses(each.ip for each in self.status.pod_ips))


UNFINISHED_PODS = Watch(POD, Pod, fields="status.phase!=Succeeded,status.phase!=Failed")
"""A pod that has finished keeps its address in status, though another may have it by now."""


class _Template(Model):
    spec: PodSpec
    metadata: Labelled = msgspec.field(default_factory=Labelled)


class _WorkloadSpec(Model):
    selector: LabelSelector
    template: _Template
    replicas: int = 1


class _WorkloadStatus(Model):
    observed_generation: int = 0
    desired_number_scheduled: int = 0
    number_ready: int = 0


class Workload(Object):
    """A Deployment or a DaemonSet."""

    spec: _WorkloadSpec
    status: _WorkloadStatus = msgspec.field(default_factory=_WorkloadStatus)

    @property
    def containers(self) -> tuple[Container, ...]:
        return self.spec.template.spec.containers

    @property
    def pod_labels(self) -> dict[str, str]:
        return self.spec.template.metadata.labels

    @property
    def pods(self) -> Watch[Pod]:
        labels = ",".join(map("=".join, self.spec.selector.match_labels.items()))
        return Watch(POD, Pod, self.metadata.namespace, labels=labels)


class _ServicePort(Model):
    port: int
    protocol: Protocol
    target_port: int | str
    name: str = ""
    node_port: int = 0


class _ServiceSpec(Model):
    selector: dict[str, str] = msgspec.field(default_factory=dict)
    ports: tuple[_ServicePort, ...] = ()
    ip_families: tuple[str, ...] = ()
    cluster_ips: tuple[str, ...] = msgspec.field(default=(), name="clusterIPs")
    external_ips: tuple[str, ...] = msgspec.field(default=(), name="externalIPs")
    health_check_node_port: int = 0
    internal_traffic_policy: str = "Cluster"


class _Balanced(_Address):
    ip_mode: str = "VIP"


class _LoadBalancer(Model):
    ingress: tuple[_Balanced, ...] = ()


class _ServiceStatus(Model):
    load_balancer: _LoadBalancer = msgspec.field(default_factory=_LoadBalancer)


class Service(Object):
    spec: _ServiceSpec
    status: _ServiceStatus = msgspec.field(default_factory=_ServiceStatus)

    @property
    def public_addresses(self) -> Iterator[IpAddress]:
        """Those that nodes take as the Service's. Traffic to a `Proxy` leaves the cluster."""
        balanced = (it.ip for it in self.status.load_balancer.ingress if it.ip_mode != "Proxy")
        return parse_addresses((*self.spec.external_ips, *balanced))

    def selects(self, workload: Workload) -> bool:
        """Whether it sends traffic to the pods of a workload in its namespace."""
        selector = self.spec.selector
        return bool(selector) and selector.items() <= workload.pod_labels.items()


class _EndpointConditions(Model):
    ready: bool = True


class _Endpoint(Model):
    addresses: tuple[str, ...]
    conditions: _EndpointConditions = msgspec.field(default_factory=_EndpointConditions)
    target_ref: Labelled = msgspec.field(default_factory=Labelled)
    node_name: str = ""


class _SlicePort(Model):
    name: str = ""
    port: int = 0


class EndpointSlice(Object):
    address_type: str
    endpoints: tuple[_Endpoint, ...] | None = None
    ports: tuple[_SlicePort, ...] | None = None


def slices_of(namespace: str, service: str) -> Watch[EndpointSlice]:
    labels = f"kubernetes.io/service-name={service}"
    return Watch(ENDPOINT_SLICE, EndpointSlice, namespace, labels=labels)


class _LeaseSpec(Model):
    holder_identity: str = ""
    renew_time: str | None = None
    lease_duration_seconds: int = 0


class Lease(Object):
    spec: _LeaseSpec = msgspec.field(default_factory=_LeaseSpec)


class _BudgetSpec(Model):
    selector: LabelSelector | None = None
    min_available: int | str = 0
    max_unavailable: int | str | None = None


class DisruptionBudget(Object):
    spec: _BudgetSpec

    def covers(self, pod_labels: Mapping[str, str]) -> bool:
        return self.spec.selector is not None and self.spec.selector.matches(pod_labels)

    def needs_all(self, replicas: int) -> bool:
        """Whether it lets none of so many pods be evicted. Kubernetes rounds a share up."""

        def pods(limit: int | str) -> int:
            return limit if isinstance(limit, int) else math.ceil(int(limit[:-1]) * replicas / 100)

        most = self.spec.max_unavailable
        return pods(self.spec.min_available) >= replicas if most is None else pods(most) == 0


class CustomObject(Object):
    """Any of netsteward's resources, without its spec."""

    status: Status = msgspec.field(default_factory=Status)
