"""What the egress controller caches: slim types, narrow selectors, and indexes."""

from collections.abc import Iterable

import msgspec
from msgspec import UNSET, UnsetType

from api.egress.spec import (
    FORWARDER_LABEL,
    NETWORK_EGRESS,
    ROUTER_NAME_LABEL,
    ROUTER_NAMESPACE_LABEL,
    RULES_KEY,
    NetworkEgress,
)
from api.kind import CONFIG_MAP, ENDPOINT_SLICE, SERVICE, SERVICE_NAME_LABEL, Kind
from api.meta import Json, Key, Labelled, Model, Object, ObjectMeta
from manager.kube.watch import Watch

MANAGED_BY_LABEL = "endpointslice.kubernetes.io/managed-by"
MANAGED_BY = "netbird-operator.netbird.io"
RULES_LABEL = "netsteward.dev/egress-rules"
POLICY_LABEL = "netsteward.dev/egress-isolation"
NETWORK_POLICY = Kind("networking.k8s.io", "v1", "NetworkPolicy", "networkpolicies")


class _Present(Model):
    pass


class _DataFields(Model):
    rules: _Present | None = msgspec.field(default=None, name=f"f:{RULES_KEY}")


class _Fields(Model):
    """The fields that decide where traffic goes, among those that a manager holds."""

    data: _DataFields | None = msgspec.field(default=None, name="f:data")
    endpoints: _Present | None = msgspec.field(default=None, name="f:endpoints")
    ports: _Present | None = msgspec.field(default=None, name="f:ports")


class FieldManager(Model):
    manager: str = ""
    time: str = ""
    fields_v1: _Fields = msgspec.field(default_factory=_Fields)

    @property
    def holds(self) -> set[str]:
        fields = self.fields_v1
        rules = fields.data and fields.data.rules
        found = {"rules": rules, "endpoints": fields.endpoints, "ports": fields.ports}
        return {name for name, field in found.items() if field is not None}


class ManagedMeta(ObjectMeta):
    managed_fields: tuple[FieldManager, ...] = ()


class Managed(Object):
    """An object that NetBird's operator may be writing too."""

    metadata: ManagedMeta


class RulesMap(Managed):
    data: dict[str, str] = msgspec.field(default_factory=dict)
    binary_data: _Present | None = None

    @property
    def text(self) -> str | None:
        return self.data.get(RULES_KEY)


class Port(Model):
    """A port of a Service or of a slice."""

    name: str = ""
    port: int = 0
    protocol: str = "TCP"
    app_protocol: str | None = None


class Service(Object):
    spec: Json
    """Kept whole, so that what others have set survives when the ports are replaced."""

    @property
    def ports(self) -> list[Port]:
        return msgspec.convert(self.spec.get("ports", ()), list[Port])


class _Conditions(Model):
    # Not None, which a diff would take for "any value".
    ready: bool | UnsetType = UNSET
    serving: bool | UnsetType = UNSET
    terminating: bool | UnsetType = UNSET


class _Named(Model):
    name: str


class _Hints(Model):
    for_zones: tuple[_Named, ...] = ()
    for_nodes: tuple[_Named, ...] = ()


class Endpoint(Model):
    addresses: tuple[str, ...]
    conditions: _Conditions = msgspec.field(default_factory=_Conditions)
    node_name: str = ""
    zone: str = ""
    hints: _Hints | None = None
    target_ref: dict[str, str] | None = None

    @property
    def is_ready(self) -> bool:
        return self.conditions.ready is not False  # unset means ready


class SourceSlice(Model):
    metadata: Labelled
    address_type: str
    endpoints: tuple[Endpoint, ...] | None = None


class CopiedSlice(Managed):
    address_type: str
    endpoints: tuple[Endpoint, ...] | None = None
    ports: tuple[Port, ...] | None = None

    def __post_init__(self) -> None:
        self.endpoints = self.endpoints or ()  # the server gives an empty list back as null


class _ForwarderSpec(Model):
    selector: dict[str, str] = msgspec.field(default_factory=dict)


class Forwarder(Object):
    spec: _ForwarderSpec = msgspec.field(default_factory=_ForwarderSpec)


class _Selector(Model):
    match_labels: dict[str, str] = msgspec.field(default_factory=dict)
    match_expressions: tuple[Json, ...] = ()
    size: int = 0

    def __post_init__(self) -> None:
        self.size = len(self.match_labels)  # or a diff would overlook a label that someone added


class _Source(Model):
    namespace_selector: _Selector | None = None
    pod_selector: _Selector = msgspec.field(default_factory=_Selector)


class _PolicyPort(Model):
    protocol: str = "TCP"
    port: int | str = ""
    end_port: int = 0


class _Ingress(Model):
    sources: tuple[_Source, ...] = msgspec.field(default=(), name="from")
    ports: tuple[_PolicyPort, ...] = ()


class _PolicySpec(Model):
    pod_selector: _Selector = msgspec.field(default_factory=_Selector)
    policy_types: tuple[str, ...] = ()
    ingress: tuple[_Ingress, ...] = ()


class Policy(Object):
    spec: _PolicySpec


_OF_AN_EGRESS = f"{ROUTER_NAME_LABEL},{ROUTER_NAMESPACE_LABEL}"
_NO_COPY = f"{MANAGED_BY_LABEL}!={MANAGED_BY}"

EGRESSES = Watch(NETWORK_EGRESS, NetworkEgress)
EGRESS_SERVICES = Watch(SERVICE, Service, labels=_OF_AN_EGRESS)
FORWARDERS = Watch(SERVICE, Forwarder, labels=FORWARDER_LABEL)
POLICIES = Watch(NETWORK_POLICY, Policy, labels=POLICY_LABEL, optional=True)
RULES_MAPS = Watch(CONFIG_MAP, RulesMap, labels=RULES_LABEL)
# Also finds, for pruning, what Kubernetes made while an egress Service had a selector by mistake.
COPIES = Watch(ENDPOINT_SLICE, CopiedSlice, labels=_OF_AN_EGRESS)
# Kubernetes puts a Service's labels on the slices that it makes, so no other Service's are fetched.
# A slice made by hand need only name its Service.
SOURCES = (
    Watch(ENDPOINT_SLICE, SourceSlice, labels=f"{FORWARDER_LABEL},{_NO_COPY}"),
    Watch(
        ENDPOINT_SLICE,
        SourceSlice,
        labels=f"{SERVICE_NAME_LABEL},!{FORWARDER_LABEL},{_NO_COPY},"
        f"{MANAGED_BY_LABEL}!=endpointslice-controller.k8s.io",
    ),
)


def endpoints_in(slices: Iterable[SourceSlice | CopiedSlice]) -> list[Endpoint]:
    return [endpoint for each in slices for endpoint in each.endpoints or ()]


def copy_for(copy: CopiedSlice) -> list[Key]:
    """The egress of a slice that we or NetBird's operator made."""
    return service_named(copy) if is_copy(copy.metadata) else []


def is_copy(metadata: Labelled) -> bool:
    return metadata.labels.get(MANAGED_BY_LABEL) == MANAGED_BY


def router_used(egress: NetworkEgress) -> list[Key]:
    return [egress.router]


def router_served(forwarder: Object) -> list[Key]:
    return [(forwarder.metadata.namespace, forwarder.metadata.labels.get(FORWARDER_LABEL, ""))]


def router_labelled(copy: CopiedSlice) -> list[Key]:
    labels = copy.metadata.labels
    return [(labels.get(ROUTER_NAMESPACE_LABEL, ""), labels.get(ROUTER_NAME_LABEL, ""))]


def service_named(slice_: SourceSlice | CopiedSlice) -> list[Key]:
    """The Service of a slice, which is always in the slice's own namespace."""
    return [(slice_.metadata.namespace, slice_.metadata.labels.get(SERVICE_NAME_LABEL, ""))]
