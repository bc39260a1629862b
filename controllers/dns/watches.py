"""The objects that DNS reads, with only the fields that decide a record."""

import msgspec

from api.dnspolicy.spec import CLUSTER_DNS_POLICY, DNS_POLICY
from api.dnspolicy.stored import StoredPolicy, StoredTeamPolicy
from api.kind import ENDPOINT_SLICE, NAMESPACE, NODE, SERVICE, SERVICE_NAME_LABEL
from api.meta import Identity, Key, Model
from api.node import NodeState
from dataplane.dns.message.names import MAX_LABEL
from manager.kube.watch import NODES, Watch

DOMAINS_ANNOTATION = "netsteward.dev/dns-domains"
_HEADLESS = "service.kubernetes.io/headless"
_MANAGED_BY = "endpointslice.kubernetes.io/managed-by"
_KUBERNETES = "endpointslice-controller.k8s.io"
_TRIGGER_TIME = "endpoints.kubernetes.io/last-change-trigger-time"


class Port(msgspec.Struct, frozen=True, gc=False):
    name: str | None = None
    protocol: str = "TCP"
    port: int | None = None


class ServiceSpec(Model):
    type: str = "ClusterIP"
    cluster_ip: str = msgspec.field(default="", name="clusterIP")
    cluster_ips: tuple[str, ...] = msgspec.field(default=(), name="clusterIPs")
    external_name: str = ""
    ports: tuple[Port, ...] = ()
    external_ips: tuple[str, ...] = msgspec.field(default=(), name="externalIPs")


class BalancerAddress(Model):
    ip: str = ""
    hostname: str = ""


class LoadBalancer(Model):
    ingress: tuple[BalancerAddress, ...] = ()

    @property
    def addresses(self) -> list[str]:
        return [text for each in self.ingress for text in (each.ip, each.hostname) if text]


class ServiceStatus(Model):
    load_balancer: LoadBalancer | None = None


class AgedMeta(Identity):
    uid: str = ""
    creation_timestamp: str = ""


class ServiceAnnotations(msgspec.Struct, frozen=True, gc=False):
    """external-dns's annotation, in both of its spellings."""

    hostname: str = msgspec.field(default="", name="external-dns.kubernetes.io/hostname")
    alpha_hostname: str = msgspec.field(
        default="", name="external-dns.alpha.kubernetes.io/hostname"
    )

    @property
    def host_names(self) -> list[str]:
        entries = f"{self.hostname},{self.alpha_hostname}".lower().split(",")
        return list(filter(None, (each.strip().removesuffix(".") for each in entries)))


class ServiceMeta(AgedMeta):
    annotations: ServiceAnnotations | None = None


class Service(Model):
    metadata: ServiceMeta
    spec: ServiceSpec
    status: ServiceStatus | None = None

    @property
    def ingress(self) -> tuple[BalancerAddress, ...]:
        balancer = self.status and self.status.load_balancer
        return balancer.ingress if balancer else ()

    @property
    def outside_addresses(self) -> list[str]:
        return [*self.spec.external_ips, *(each.ip for each in self.ingress if each.ip)]

    @property
    def is_alias(self) -> bool:
        return self.spec.type == "ExternalName"

    @property
    def is_headless(self) -> bool:
        return self.spec.cluster_ip == "None" and not self.is_alias


class NamespaceAnnotations(Model):
    dns_domains: str = msgspec.field(default="", name=DOMAINS_ANNOTATION)


class NamespaceMeta(Identity):
    creation_timestamp: str = ""
    annotations: NamespaceAnnotations = msgspec.field(default_factory=NamespaceAnnotations)


class Namespace(Model):
    metadata: NamespaceMeta


class Conditions(Model):
    ready: bool | None = None


class EndpointState(Model):
    conditions: Conditions = msgspec.field(default_factory=Conditions)

    @property
    def is_ready(self) -> bool:
        return self.conditions.ready is not False


class Endpoint(EndpointState):
    addresses: tuple[str, ...] = ()
    hostname: str = ""

    @property
    def pod_name(self) -> str:
        return ""


class SliceLabels(Model):
    service: str = msgspec.field(default="", name=SERVICE_NAME_LABEL)


class SliceAnnotations(Model):
    trigger_time: str = msgspec.field(default="", name=_TRIGGER_TIME)


class SliceIdentity(Identity):
    labels: SliceLabels = msgspec.field(default_factory=SliceLabels)

    @property
    def service(self) -> Key:
        return self.namespace, self.labels.service


class SliceMeta(SliceIdentity):
    annotations: SliceAnnotations = msgspec.field(default_factory=SliceAnnotations)


class Slice(Model):
    metadata: SliceMeta
    address_type: str = ""
    endpoints: tuple[Endpoint, ...] | None = None
    ports: tuple[Port, ...] | None = None

    @property
    def address_count(self) -> int:
        return sum([len(each.addresses) for each in self.endpoints or ()])

    @property
    def cluster(self) -> str:
        """The cluster that an imported slice comes from."""
        return ""


class _Reference(Model):
    name: str = ""


class _PodEndpoint(Endpoint):
    target_ref: _Reference | None = None

    @property
    def pod_name(self) -> str:
        """The name of the endpoint's pod, if that is one label."""
        name = self.target_ref.name if self.target_ref else ""
        return name if len(name) <= MAX_LABEL and "." not in name else ""


class PodSlice(Slice):
    """A slice with the names of its pods, which are otherwise not worth their memory."""

    endpoints: tuple[_PodEndpoint, ...] | None = None


class SliceReadiness(Model):
    """All that a federation needs to know of any Service's slice."""

    metadata: SliceIdentity
    endpoints: tuple[EndpointState, ...] | None = None


def service_of(item: Slice) -> tuple[Key]:
    return (item.metadata.service,)


SERVICES = Watch(SERVICE, Service)
NAMESPACES = Watch(NAMESPACE, Namespace, metadata_only=True)
# Selectors have no "or". These two are split by manager, not by the headless label, so that a
# slice does not pass from one watch to the other when its Service changes.
SLICES = (
    Watch(ENDPOINT_SLICE, Slice, labels=f"{_MANAGED_BY}={_KUBERNETES},{_HEADLESS}"),
    Watch(ENDPOINT_SLICE, Slice, labels=f"{_MANAGED_BY}!={_KUBERNETES},{SERVICE_NAME_LABEL}"),
)
POD_SLICES = Watch(ENDPOINT_SLICE, PodSlice, labels=SERVICE_NAME_LABEL)
ALL_SLICES = Watch(ENDPOINT_SLICE, SliceReadiness, labels=SERVICE_NAME_LABEL)
NODE_ADDRESSES = Watch(NODE, NodeState)

WHILE_FEDERATED = (ALL_SLICES, NODES)

POLICIES = Watch(CLUSTER_DNS_POLICY, StoredPolicy, optional=True)
TEAM_POLICIES = Watch(DNS_POLICY, StoredTeamPolicy, optional=True)
