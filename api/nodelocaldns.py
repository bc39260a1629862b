"""NodeLocalDNS, as the cluster-addons operator defined it, with a few fields more."""

import contextlib
import ipaddress
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated, ClassVar, Literal, Self

import msgspec

from api.crd import Column, CustomResource
from api.kind import Kind
from api.meta import Json, Model, Object
from api.schema import Field, Rule
from api.status import READY, Status

NODE_LOCAL_DNS = Kind("addons.x-k8s.io", "v1alpha1", "NodeLocalDNS", "nodelocaldns")
FINALIZER = "netsteward.dev/nodelocaldns"
DEFAULT_DNS_IP = "169.254.20.10"
DEFAULT_HEALTH_PORT = 8080
METRICS_PORT = 9253
SECONDARY_PORTS = 9254, 9354
"""Of the second family's cache: its metrics, and those of its set-up."""
REVERSE_ZONES = ("in-addr.arpa", "ip6.arpa")
MAX_PATCHES = 64
CACHE_NAME = "node-local-dns"
CLIENT_ADDRESSES = "netsteward.dev/client-addresses"
"""On the cache's ConfigMap. It holds `ClientAddresses`."""
LOAD_TIME = timedelta(minutes=2)
"""Until running pods use a changed Corefile: 90 s for the kubelet, and 17 s in the cache."""

_TAKEN_PORTS = [53, METRICS_PORT, 9353]  # the last serves the metrics of the node cache's set-up
_ANY_CASE_LABEL = "[A-Za-z0-9]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?"
_DOMAIN = rf"{_ANY_CASE_LABEL}(\.{_ANY_CASE_LABEL})*\.?"
_PORT_TAKEN = "the node cache itself uses ports 53, 9253 and 9353"

# To the operator an empty string means "not set", so each text field admits one.
IpText = Annotated[
    str, Field(maxLength=45, anyOf=[{"format": "ipv4"}, {"format": "ipv6"}, {"maxLength": 0}])
]


def _one_family(spec: Json) -> bool:
    local, cluster = spec.get("dnsIP"), spec.get("clusterIP")
    return not local or not cluster or (":" in local) == (":" in cluster)


class NodeLocalDNSSpec(Model):
    """Every field is optional. What is left out is discovered, and shown in status."""

    version: Annotated[
        str, Field("A version that ships with netsteward. Overrides channel.", maxLength=63)
    ] = ""
    channel: Annotated[str, Field("The releases to follow. Default: stable.", maxLength=63)] = ""
    image: Annotated[
        str,
        Field(
            "The node cache's whole image name. Overrides version and channel.",
            maxLength=512,
            pattern="^[!-~]*$",
        ),
    ] = ""
    dns_domain: Annotated[
        str, Field("The cluster's domain.", maxLength=253, pattern=f"^({_DOMAIN})?$")
    ] = ""
    dns_ip: Annotated[
        IpText, Field(f"The address that the cache takes on each node. Default: {DEFAULT_DNS_IP}.")
    ] = msgspec.field(default="", name="dnsIP")
    cluster_ip: Annotated[
        IpText, Field("The cluster DNS address. Default: that of the Service kube-dns.")
    ] = msgspec.field(default="", name="clusterIP")
    kube_proxy_mode: Annotated[
        Literal["iptables", "nftables", "ipvs"] | None,
        Field("How Services are implemented. Default: what kube-proxy's ConfigMap says."),
    ] = None
    health_port: Annotated[
        int | None,
        Field(
            f"The port of the health check, on dnsIP. Default: {DEFAULT_HEALTH_PORT}.",
            Rule(f"!(self in {_TAKEN_PORTS})", _PORT_TAKEN, lambda port: port not in _TAKEN_PORTS),
            minimum=1,
            maximum=65535,
        ),
    ] = None
    forward_all: Annotated[
        bool | None,
        Field("Send outside names to the cluster DNS too, and not to the node's own resolvers."),
    ] = None
    patches: Annotated[
        tuple[Json, ...],
        Field(
            "Strategic merge patches, applied in order. Each names a child by kind and name.",
            maxItems=MAX_PATCHES,
        ),
    ] = ()
    secondary_dns_ip: Annotated[
        IpText,
        Field("On a dual-stack cluster, as dnsIP for the other family. It adds a second cache."),
    ] = msgspec.field(default="", name="secondaryDNSIP")

    validations: ClassVar = (
        Rule(
            "!has(self.dnsIP) || !has(self.clusterIP) || self.dnsIP == '' || self.clusterIP == ''"
            " || self.dnsIP.contains(':') == self.clusterIP.contains(':')",
            "dnsIP and clusterIP must be of one address family",
            _one_family,
        ),
    )


class Sourced(Model):
    """A value in use, and where it came from."""

    value: Annotated[str, Field("The value.")]
    source: Annotated[str, Field("The field or object that gave it, or why none did.")]


class Detected(Model):
    """The values in use, each with its source."""

    image: Sourced | None = None
    dns_domain: Sourced | None = None
    dns_ip: Sourced | None = msgspec.field(default=None, name="dnsIP")
    cluster_ip: Sourced | None = msgspec.field(default=None, name="clusterIP")
    kube_proxy_mode: Sourced | None = None


class ClientAddresses(Model):
    """How the cache passes pods' addresses on: from its controller to the DNS server."""

    key: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{32}$")]
    """What the cache sends with each address. Only readers of its ConfigMap know it."""
    listening: tuple[str, ...] = ()
    zones: dict[str, Annotated[datetime, msgspec.Meta(tz=True)]] = msgspec.field(
        default_factory=dict
    )
    """Those for which it does, each with the time from which every pod does."""
    hidden: str = ""
    """Why it does not, though it may ask netsteward."""
    asks_others: bool = False
    """Whether it is known that it asks only another DNS server."""


def is_node_cache(daemon_set: Object) -> bool:
    """Whether it is named as Kubernetes' manifest, the charts and Kubespray name a node cache."""
    meta = daemon_set.metadata
    return bool(re.search("node-?local-?dns", f"{meta.name} {meta.labels.get('k8s-app')}"))


def client_addresses(config_map: Object | None) -> ClientAddresses | None:
    text = config_map.metadata.annotations.get(CLIENT_ADDRESSES, "") if config_map else ""
    with contextlib.suppress(msgspec.DecodeError):
        return msgspec.json.decode(text, type=ClientAddresses)
    return None


class NodeLocalDNSStatus(Status):
    """What the controller last observed."""

    healthy: Annotated[bool | None, Field("Whether every node runs the current cache.")] = None
    errors: Annotated[tuple[str, ...], Field("Why Ready is False, if it is.")] = ()
    warnings: Annotated[tuple[str, ...], Field("What needs attention, though the cache runs.")] = ()
    detected: Detected | None = None

    def summed_up(self) -> Self:
        """Fills in the operator's two fields, `healthy` and `errors`, from Ready."""
        ready = self.condition(READY)
        if ready is None:
            return self
        errors = (ready.message,) if ready.status == "False" else ()
        return msgspec.structs.replace(self, healthy=ready.status == "True", errors=errors)


class NodeLocalDNS(Object):
    """A DNS cache on every node of the cluster."""

    spec: NodeLocalDNSSpec = msgspec.field(default_factory=NodeLocalDNSSpec)
    status: NodeLocalDNSStatus = msgspec.field(default_factory=NodeLocalDNSStatus)


NODE_LOCAL_DNS_CRD = CustomResource(
    NODE_LOCAL_DNS,
    NodeLocalDNS,
    columns=(
        Column("Address", ".status.detected.dnsIP.value"),
        Column("Proxy", ".status.detected.kubeProxyMode.value"),
    ),
)


def parse_address(text: str) -> str:
    """The usual spelling of an address that pods can send queries to."""
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        raise ValueError(f"{text!r} is not an IP address") from None
    unusual = getattr(address, "scope_id", None) or getattr(address, "ipv4_mapped", None)
    if unusual or address.is_unspecified or address.is_multicast or address.is_loopback:
        raise ValueError(f"{text!r} is not an address that pods can send queries to")
    return str(address)


def parse_domain(text: str) -> str:
    """The domain in lower case, without a final dot."""
    domain = text.lower().removesuffix(".")
    if len(domain) > 253 or not re.fullmatch(_DOMAIN, text) or domain in REVERSE_ZONES:
        raise ValueError(f"{text!r} is not a cluster domain such as cluster.local")
    return domain


def spec_faults(spec: NodeLocalDNSSpec) -> Iterator[str]:
    """What admission, or the operator's laxer CRD, lets through: each fault as `path: cause`."""
    for field, text, parse in (
        ("dnsIP", spec.dns_ip, parse_address),
        ("clusterIP", spec.cluster_ip, parse_address),
        ("secondaryDNSIP", spec.secondary_dns_ip, parse_address),
        ("dnsDomain", spec.dns_domain, parse_domain),
    ):
        if text:
            try:
                parse(text)
            except ValueError as error:
                yield f"spec.{field}: {error}"
    if spec.secondary_dns_ip and (":" in spec.secondary_dns_ip) == (":" in spec.dns_ip):
        yield "spec.secondaryDNSIP: must be of the other address family than dnsIP"
    if spec.secondary_dns_ip and spec.health_port in SECONDARY_PORTS:
        yield f"spec.healthPort: the second family's cache uses port {spec.health_port}"
