"""NetworkEgress, and the labels by which NetBird ties it to a router."""

import ipaddress
import re
from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

import msgspec

from api.crd import Column, CustomResource
from api.kind import Kind
from api.meta import Key, Model, Object, Value
from api.names import LABEL_OF_ANY_LENGTH
from api.schema import Field, Rule, keyed_by
from api.status import Status

NETWORK_EGRESS = Kind("netbird.io", "v1alpha1", "NetworkEgress", "networkegresses")
FORWARDER_LABEL = "netbird.io/forwarder-router-name"
ROUTER_NAME_LABEL = "netbird.io/egress-router-name"
ROUTER_NAMESPACE_LABEL = "netbird.io/egress-router-namespace"
RULES_KEY = "rules.json"
MAX_PORTS = 100

_SERVICE_NAME = re.compile("[a-z]([-a-z0-9]{0,61}[a-z0-9])?")
_NOT_A_SERVICE_NAME = (
    "the name is also a Service's: use at most 63 lower-case letters, digits and hyphens, "
    "starting with a letter"
)
_HOST_END = "([-A-Za-z0-9]{0,61}[A-Za-z0-9])?"
_HOSTNAME = re.compile(rf"([A-Za-z0-9]{_HOST_END}\.)+[A-Za-z]{_HOST_END}\.?")
_MAX_HOSTNAME = 253
_ONE_TARGET = "exactly one of ip and fqdn must be set"
_DISTINCT_PORTS = "no two ports may have the same number and protocol"

Protocol = Literal["TCP", "UDP"]


class RouterRef(Value):
    """The router that carries the traffic. It cannot be changed."""

    name: Annotated[
        str,
        Field(
            f"The value of the label {FORWARDER_LABEL} on the router's forwarder Service.",
            maxLength=63,
            pattern="^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$",
        ),
    ]
    namespace: Annotated[
        str,
        Field(
            "The forwarder Service's namespace.", maxLength=63, pattern=f"^{LABEL_OF_ANY_LENGTH}$"
        ),
    ]

    validations: ClassVar = (
        Rule("self == oldSelf", "is immutable: make a new NetworkEgress for another router"),
    )


class IpTarget(Value):
    """A destination given by address."""

    address: Annotated[
        str,
        Field(
            "One IPv4 or IPv6 address, not a range.",
            maxLength=45,
            anyOf=[{"format": "ipv4"}, {"format": "ipv6"}],
        ),
    ]


class FqdnTarget(Value):
    """A destination given by name, which the relay resolves for each connection."""

    hostname: Annotated[
        str,
        Field(
            "A fully qualified name, without wildcards.",
            maxLength=_MAX_HOSTNAME,
            pattern=f"^{_HOSTNAME.pattern}$",
        ),
    ]


class Target(Value):
    """Where the traffic goes, as the router sees it."""

    ip: IpTarget | None = None
    fqdn: FqdnTarget | None = None

    validations: ClassVar = (
        Rule(
            "has(self.ip) != has(self.fqdn)",
            _ONE_TARGET,
            lambda target: ("ip" in target) != ("fqdn" in target),
        ),
    )


class EgressPort(Value):
    """A port of the egress Service, which leads to a port of the target."""

    name: Annotated[
        str, Field("The Service port's name.", maxLength=15, pattern=f"^{LABEL_OF_ANY_LENGTH}$")
    ]
    port: Annotated[int, Field("The port's number.", format="int32", minimum=1, maximum=65535)]
    stated_protocol: Annotated[
        Protocol | None, Field("UDP needs `netsteward forward` as the relay.", default="TCP")
    ] = msgspec.field(default=None, name="protocol")
    """None under NetBird's CRD, which has no such field."""
    target_port: Annotated[
        int | None,
        Field("The target's port, if it is not `port`.", format="int32", minimum=1, maximum=65535),
    ] = None

    @property
    def protocol(self) -> Protocol:
        return self.stated_protocol or "TCP"


class NetworkEgressSpec(Value):
    """The destination, and the router that reaches it."""

    network_router_ref: RouterRef
    target: Target
    ports: Annotated[
        tuple[EgressPort, ...],
        Field(
            "The target's ports to make reachable.",
            Rule(
                "self.all(a, self.exists_one(b, a.port == b.port && a.protocol == b.protocol))",
                _DISTINCT_PORTS,
                lambda ports: len({(p["port"], p["protocol"]) for p in ports}) == len(ports),
            ),
            minItems=1,
            maxItems=MAX_PORTS,
        ),
        keyed_by("name"),
    ]


class PortStatus(Model):
    """The way that one port takes."""

    name: Annotated[str, Field("The port's name.")]
    port: Annotated[int, Field("The number that clients connect to.")]
    protocol: Annotated[Protocol, Field("The transport protocol.")]
    forwarder_port: Annotated[int, Field("The port that the relay listens on for it.")]
    dest: Annotated[str, Field("Where the relay sends it, as host:port.")]


class NetworkEgressStatus(Status):
    """What the controller last observed."""

    ports: Annotated[
        tuple[PortStatus, ...], Field("The ports that the router has a rule for.")
    ] = ()


class NetworkEgress(Object):
    """A Service in the cluster that leads to a host in a NetBird network."""

    spec: NetworkEgressSpec
    status: NetworkEgressStatus = msgspec.field(default_factory=NetworkEgressStatus)

    validations: ClassVar = (
        Rule(
            f"self.metadata.name.matches('^{_SERVICE_NAME.pattern}$')",
            _NOT_A_SERVICE_NAME,
            lambda egress: bool(_SERVICE_NAME.fullmatch(egress["metadata"].get("name", "a"))),
        ),
    )

    @property
    def router(self) -> Key:
        """The router's namespace and name. NetBird's CRD lets the namespace be empty."""
        reference = self.spec.network_router_ref
        return reference.namespace or self.metadata.namespace, reference.name


NETWORK_EGRESS_CRD = CustomResource(
    NETWORK_EGRESS,
    NetworkEgress,
    columns=(Column("Router", ".spec.networkRouterRef.name"),),
    written_by="chosen teams",
)


def destination(target: Target, port: int) -> str:
    """Spells `host:port` as `rules.json` does, for a target without faults."""
    if target.ip is not None:
        return f"{_address_as_host(target.ip.address)}:{port}"
    assert target.fqdn is not None
    return f"{target.fqdn.hostname}:{port}"


def spec_faults(name: str, spec: NetworkEgressSpec) -> Iterator[str]:
    """Finds what NetBird's own CRD, or a lax format, lets through: each as `path: cause`."""
    if not _SERVICE_NAME.fullmatch(name):
        yield f"metadata.name: {_NOT_A_SERVICE_NAME}"
    yield from _target_faults(spec.target)
    ports = spec.ports
    if not 1 <= len(ports) <= MAX_PORTS:
        yield f"spec.ports: there must be 1 to {MAX_PORTS}"
    if not all(1 <= port.port <= 65535 for port in ports):
        yield "spec.ports: each number must be within 1-65535"
    if len({port.name for port in ports}) < len(ports):
        yield "spec.ports: no two ports may have the same name"
    if len({(port.port, port.protocol) for port in ports}) < len(ports):
        yield f"spec.ports: {_DISTINCT_PORTS}"


def _target_faults(target: Target) -> Iterator[str]:
    if (target.ip is None) == (target.fqdn is None):
        yield f"spec.target: {_ONE_TARGET}"
    elif target.ip and not _address_as_host(target.ip.address):
        yield f"spec.target.ip.address: {target.ip.address!r} is not an IP address"
    elif target.fqdn is not None:
        name = target.fqdn.hostname
        if len(name) > _MAX_HOSTNAME or not _HOSTNAME.fullmatch(name):
            yield f"spec.target.fqdn.hostname: {name[:80]!r} is not a fully qualified name"


def _address_as_host(text: str) -> str:
    """The one spelling of an address, or nothing if it is none."""
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return ""
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    if address.scope_id:
        return ""
    # As Go writes it, and Python only from 3.13 on: an adopted rule must compare equal.
    return f"[::ffff:{address.ipv4_mapped}]" if address.ipv4_mapped else f"[{address}]"
