"""The node cache's settings, and the Corefile that follows from them."""

from dataclasses import dataclass, field, replace
from itertools import chain

from api.nodelocaldns import DEFAULT_HEALTH_PORT, METRICS_PORT, REVERSE_ZONES, SECONDARY_PORTS
from controllers.nodelocaldns.routes import EVERYTHING, Routes
from dataplane.dns.resolve.node_cache import KEY_OPTION

# The pod fills these in: with kube-dns-upstream's address, and with the mounted
# upstreamNameservers or else the node's resolv.conf.
CLUSTER_DNS = "__PILLAR__CLUSTER__DNS__"
UPSTREAM_SERVERS = "__PILLAR__UPSTREAM__SERVERS__"


@dataclass(frozen=True)
class CacheConfig:
    """What one cache runs with. The domain and addresses are parsed, so none is Corefile syntax."""

    image: str
    domain: str
    dns_ip: str
    cluster_ip: str
    intercepts: bool
    """Whether the cache takes the cluster DNS address too, so that pods need no change."""
    health_port: int = DEFAULT_HEALTH_PORT
    forward_all: bool = False
    routes: Routes = field(default_factory=Routes)
    secondary_addresses: tuple[str, ...] = ()
    """The local address in the other family, then kube-dns's if the cache takes that too."""
    is_secondary: bool = False
    mounts_ours: bool = False
    """Whether the pods read stub domains and upstreams from our ConfigMap, and not kube-dns."""
    key: str = ""
    """In hex. With one, each query to cluster DNS carries it and the pod's address."""
    corefile_ending: str = ""
    """Of the keys that the pods mount."""

    @property
    def addresses(self) -> list[str]:
        if self.is_secondary:
            return list(self.secondary_addresses)
        return [self.dns_ip, self.cluster_ip] if self.intercepts else [self.dns_ip]

    @property
    def caches(self) -> "list[CacheConfig]":
        """One configuration for each address family, since a process serves only one."""
        return [self, replace(self, is_secondary=True)] if self.secondary_addresses else [self]

    @property
    def suffix(self) -> str:
        return "-secondary" if self.is_secondary else ""

    @property
    def metrics_port(self) -> int:
        return SECONDARY_PORTS[0] if self.is_secondary else METRICS_PORT


def corefile(settings: CacheConfig) -> str:
    local = settings.addresses[0]
    host = f"[{local}]" if ":" in local else local
    zones = {
        **{zone: [*chain(*to_cluster(settings, zone))] for zone in cluster_zones(settings)},
        **{
            zone: ["cache 30", f"forward . {' '.join(map(str, servers))}"]
            for zone, servers in settings.routes.corefile_stubs.items()
        },
    }
    zones.setdefault(EVERYTHING, ["cache 30", f"forward . {UPSTREAM_SERVERS}"])
    zones[settings.domain].append(f"health {host}:{settings.health_port}")
    common = [
        f"bind {' '.join(settings.addresses)}",
        *("errors", "reload 5s", "loop"),
        f"prometheus :{settings.metrics_port}",
    ]
    return "".join(
        f"{zone}:53 {{\n" + "".join(f"    {line}\n" for line in (*common, *own)) + "}\n"
        for zone, own in zones.items()
    )


def cluster_zones(settings: CacheConfig) -> list[str]:
    """The zones that go to cluster DNS."""
    zones = settings.domain, *REVERSE_ZONES, *settings.routes.to_cluster
    return list(dict.fromkeys((*zones, *[EVERYTHING] * settings.forward_all)))


def to_cluster(settings: CacheConfig, zone: str) -> list[list[str]]:
    """The directives, each as lines, that send a zone to cluster DNS."""
    # A cache that holds the cluster DNS address itself must reach the servers by another one.
    cluster = CLUSTER_DNS if settings.intercepts else settings.cluster_ip
    forward = [f"forward . {cluster} {{", "    force_tcp", "}"]
    # The cache does not tell clients apart, so a TTL of 0 must not be raised to its usual 5.
    least = " 0" if settings.key else ""
    denial = 5 if zone == settings.domain else 30
    cache = ["cache {", f"    success 9984 30{least}", f"    denial 9984 {denial}{least}", "}"]
    if not settings.key:
        return [cache, forward]
    # `set` overwrites what the pod has sent.
    key = f"rewrite continue edns0 local set {KEY_OPTION:#x} 0x{settings.key}"
    return [cache, [key], ["rewrite edns0 subnet set 32 128"], forward]
