"""The host names of Gateway API routes, by the listeners that they are attached to. No I/O."""

from collections.abc import Iterator, Sequence

import msgspec

from api.kind import GATEWAY_GROUP, NAMESPACE, Kind
from api.meta import Identity, Key, Labelled, Model
from api.selector import LabelSelector
from controllers.dns.discover.reader import Claimed, Reader, claim_of
from controllers.dns.watches import AgedMeta
from manager.kube.watch import T, Watch

_PROTOCOLS = {"HTTPRoute": ("HTTP", "HTTPS"), "GRPCRoute": ("HTTP", "HTTPS"), "TLSRoute": ("TLS",)}


class ParentRef(Model):
    name: str
    group: str = GATEWAY_GROUP
    kind: str = "Gateway"
    namespace: str = ""
    section_name: str = ""
    port: int = 0

    def key(self, own_namespace: str) -> Key:
        return self.namespace or own_namespace, self.name


class Condition(Model):
    type: str
    status: str


class Status(Model):
    conditions: tuple[Condition, ...] = ()

    @property
    def is_accepted(self) -> bool:
        return Condition("Accepted", "True") in self.conditions


class ParentStatus(Status, kw_only=True):
    parent_ref: ParentRef


class RouteSpec(Model):
    parent_refs: tuple[ParentRef, ...] = ()
    hostnames: tuple[str, ...] = ()


class RouteStatus(Model):
    parents: tuple[ParentStatus, ...] = ()


class Route(Model):
    metadata: AgedMeta
    spec: RouteSpec
    status: RouteStatus = msgspec.field(default_factory=RouteStatus)


class RouteKind(Model):
    kind: str
    group: str = GATEWAY_GROUP


class RouteNamespaces(Model):
    from_: str = msgspec.field(default="Same", name="from")
    selector: LabelSelector | None = None


class AllowedRoutes(Model):
    namespaces: RouteNamespaces = msgspec.field(default_factory=RouteNamespaces)
    kinds: tuple[RouteKind, ...] = ()


class Listener(Model):
    name: str
    protocol: str
    port: int = 0
    hostname: str = ""
    allowed_routes: AllowedRoutes = msgspec.field(default_factory=AllowedRoutes)


class ParentSpec(Model):
    listeners: tuple[Listener, ...] = ()
    parent_ref: ParentRef | None = None
    """The Gateway of a ListenerSet."""


class Address(Model):
    value: str
    type: str = "IPAddress"


class GatewayStatus(Status):
    addresses: tuple[Address, ...] = ()


class Parent(Model):
    """A Gateway or a ListenerSet."""

    metadata: Identity
    spec: ParentSpec
    status: GatewayStatus = msgspec.field(default_factory=GatewayStatus)


class LabelledNamespace(Model):
    metadata: Labelled


def _watch(name: str, type_: type[T], version: str = "v1") -> Watch[T]:
    kind = Kind(GATEWAY_GROUP, version, name, f"{name.lower()}s")
    return Watch(kind, type_, optional=True, foreign=True)


# TLSRoute has had v1 only since release 1.5 of the API. A cluster may serve either, or both.
ROUTES = (*(_watch(kind, Route) for kind in _PROTOCOLS), _watch("TLSRoute", Route, "v1alpha2"))
GATEWAYS, LISTENER_SETS = _watch("Gateway", Parent), _watch("ListenerSet", Parent)
NAMESPACE_LABELS = Watch(NAMESPACE, LabelledNamespace, metadata_only=True)


def route_claims(kind: str, route: Route, reader: Reader) -> Claimed:
    """Claims each host name that the route has in common with a listener that has accepted it."""
    own = route.metadata.namespace
    for ref in route.spec.parent_refs:
        if ref.group != GATEWAY_GROUP or not _is_accepted(route, ref):
            continue
        parent, gateway = _parent_and_gateway(ref, own, reader)
        if parent is None or gateway is None:
            continue
        usable = (it for it in gateway.status.addresses if it.type in ("IPAddress", "Hostname"))
        addresses = [each.value for each in usable]
        for listener in parent.spec.listeners:
            is_meant = ref.section_name in ("", listener.name) and ref.port in (0, listener.port)
            if is_meant and _allows(listener, parent.metadata.namespace, kind, own, reader):
                claim = claim_of(kind, route.metadata, reader.balanced(addresses, [listener.port]))
                yield _in_common(route.spec.hostnames, listener.hostname), claim


def _is_accepted(route: Route, ref: ParentRef) -> bool:
    """Whether the parent's controller says so. Some leave the section or the port out of it."""
    own = route.metadata.namespace
    return any(
        (said.kind, said.key(own)) == (ref.kind, ref.key(own))
        and said.section_name in ("", ref.section_name)
        and said.port in (0, ref.port)
        for said in (each.parent_ref for each in route.status.parents if each.is_accepted)
    )


def _parent_and_gateway(
    ref: ParentRef, namespace: str, reader: Reader
) -> tuple[Parent | None, Parent | None]:
    if ref.kind == GATEWAYS.kind.name:
        gateway = reader.get(GATEWAYS, ref.key(namespace))
        return gateway, gateway
    parent = reader.get(LISTENER_SETS, ref.key(namespace))
    if ref.kind == LISTENER_SETS.kind.name and parent and parent.status.is_accepted:
        above = parent.spec.parent_ref or ParentRef("")
        return parent, reader.get(GATEWAYS, above.key(parent.metadata.namespace))
    return None, None


def _allows(listener: Listener, home: str, kind: str, namespace: str, reader: Reader) -> bool:
    """Whether a listener in the namespace `home` takes such a route.

    Accepted does not tell: one listener that takes the route is enough for that.
    """
    kinds, allowed = listener.allowed_routes.kinds, listener.allowed_routes.namespaces
    if not (RouteKind(kind) in kinds if kinds else listener.protocol in _PROTOCOLS[kind]):
        return False
    if allowed.from_ == "Selector" and allowed.selector is not None:
        found = reader.get(NAMESPACE_LABELS, ("", namespace))
        return found is not None and allowed.selector.matches(found.metadata.labels)
    return allowed.from_ == "All" or (allowed.from_ == "Same" and namespace == home)


def _in_common(of_route: Sequence[str], of_listener: str) -> Iterator[str]:
    """Yields the narrower of each two names that overlap. No name stands for every name."""
    for host in of_route or [""]:
        for wide, narrow in ((of_listener, host), (host, of_listener)):
            if narrow and (wide in ("", narrow) or (wide[0] == "*" and narrow.endswith(wide[1:]))):
                yield narrow
                break
