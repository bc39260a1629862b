"""The parsed flags of the long-running roles, by click's names: `--dns-ttl` is `dns_ttl`.

At run time they are plain dictionaries. A test holds each type to its command's options, and mypy
holds the code to the type. Durations are in seconds.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

from dataplane.address import Address

if TYPE_CHECKING:  # --help must stay quick
    from api.meta import Key
    from dataplane.dns.forward.forwarding import Order, Transport
    from dataplane.nft.model.failsafes import Peer
    from dataplane.nft.model.rules import Network


class ClusterFlags(TypedDict):
    kubeconfig: str | None
    context: str | None


class ServerFlags(ClusterFlags):
    metrics_bind_address: Address | None
    health_probe_bind_address: Address | None
    debug_bind_address: Address | None
    watch_timeout: float
    log_level: str
    log_format: str


class RunFlags(ServerFlags):
    controllers: tuple[str, ...]

    leader_elect: bool
    leader_elect_lease_duration: float
    leader_elect_renew_deadline: float
    leader_elect_retry_period: float
    leader_elect_resource_name: str
    leader_elect_resource_namespace: str

    cluster_domain: str
    cluster_domain_aliases: tuple[str, ...]
    dns_autopath: bool
    dns_bind_address: Address
    dns_cache_max_denial_ttl: int | None
    dns_cache_max_ttl: int
    dns_cache_min_ttl: int
    dns_cache_prefetch: bool
    dns_cache_size: int
    dns_config_map: "Key"
    dns_identify: bool
    dns_lameduck: float
    dns_load_balancer_domains: tuple[str, ...]
    dns_load_balancer_fallthrough: bool
    dns_log: tuple[str, ...]
    dns_log_queries: bool
    dns_node_names: bool
    dns_pods: Literal["insecure", "verified", "disabled"]
    dns_reverse_cidrs: tuple["Network", ...]
    dns_ttl: int
    dns_udp_size: int
    dns_upstream_order: "Order"
    dns_upstream_tls_server_name: str
    dns_upstream_transport: "Transport"
    dns_upstreams: Path | tuple[Address | Path, ...]

    egress_port_range: range
    egress_takeover_after: float

    nodelocaldns_namespace: str


class FailsafeFlags(TypedDict):
    failsafe_ports: tuple[int, ...]
    failsafe_sources: tuple["Network", ...]
    failsafe_egress: tuple["Peer", ...]
    service_cidrs: tuple["Network", ...]


class AgentFlags(ServerFlags, FailsafeFlags):
    node_name: str | None
    cleanup: bool
    state_dir: Path | None


class ForwardFlags(ServerFlags):
    configmap_name: str
    configmap_namespace: str
    bind_address: str
    deny_destinations: tuple[tuple["Network", ...], ...]
    allow_destinations: tuple[tuple["Network", ...], ...]
    allow_interfaces: tuple[str, ...]
    max_connections: int
    max_udp_sessions: int
    connect_timeout: float
    udp_idle_timeout: float
    drain_timeout: float
