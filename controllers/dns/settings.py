"""The dns controller's flags."""

import itertools
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import Literal

from click import IntRange

from api.names import CLUSTERSET
from controllers.dns.flag_types import DOMAIN, DOMAINS, LOG_KINDS, RANGES, SERVER_NAME, UPSTREAMS
from dataplane.address import Address
from dataplane.dns.forward.forwarding import Forwarding, Order, Transport
from manager.flag_types import ADDRESS, DURATION
from manager.flags import flag
from manager.settings import ManagerSettings


class DnsSettings(ManagerSettings):
    dns_bind_address: Address = flag(
        "Where to answer DNS, on UDP and TCP. No host means every IPv4 and IPv6 address.",
        ":1053",
        ADDRESS,
    )
    cluster_domain: str = flag(
        "The domain of the cluster's own names, as the kubelets have it.", "cluster.local", DOMAIN
    )
    cluster_domain_aliases: tuple[str, ...] = flag(
        "Comma-separated further domains that have the same names as --cluster-domain.",
        "none",
        DOMAINS,
    )
    dns_cluster_fallthrough: tuple[str, ...] = flag(
        "Comma-separated domains of the cluster whose missing names are forwarded, not denied.",
        "none",
        DOMAINS,
    )
    dns_multicluster: bool = flag(f"Answer {CLUSTERSET} from ServiceImports.", False)
    dns_endpoint_pod_names: bool = flag(
        "Give the endpoints of all Services names: a hostname, or else that of their pod.", False
    )
    dns_ignore_empty_services: bool = flag(
        "Deny the name of a ClusterIP Service that has no ready endpoint.", False
    )
    dns_node_names: bool = flag("Answer each node's name with its internal addresses.", False)
    dns_load_balancer_domains: tuple[str, ...] = flag(
        "Comma-separated domains in which SERVICE.NAMESPACE has its external addresses.",
        "none",
        DOMAINS,
    )
    dns_load_balancer_fallthrough: bool = flag(
        "Forward the other names of those domains, instead of denying them.", False
    )
    dns_load_balancer_headless: bool = flag(
        "Give headless Services their endpoints' addresses in those domains.", False
    )
    dns_ttl: int = flag(
        "Seconds for which clients may keep the cluster's records and denials.",
        5,
        IntRange(0, 3600),
    )
    dns_reverse_cidrs: tuple[IPv4Network | IPv6Network, ...] = flag(
        "Comma-separated ranges whose reverse zones are ours, and so never forwarded.",
        "none",
        RANGES,
    )
    dns_pods: Literal["insecure", "verified", "disabled"] = flag(
        "Whether 192-0-2-1.NAMESPACE.pod resolves: always, only for a real pod, or never.",
        "insecure",
    )
    dns_autopath: bool = flag(
        "Walk a pod's search path for it, so that an outside lookup takes one query.", False
    )
    dns_upstreams: tuple[Address | Path, ...] = flag(
        "Where other names go: comma-separated IP[:port] and resolv.conf files, or none.",
        "/etc/resolv.conf",
        UPSTREAMS,
    )
    dns_upstream_transport: Transport = flag(
        "How the default upstreams are asked. With TLS, port 53 means 853.", "UDP"
    )
    dns_upstream_tls_server_name: str = flag(
        "The name in the default upstreams' certificates. Without it, their addresses.",
        "",
        SERVER_NAME,
    )
    dns_upstream_order: Order = flag(
        "Which of the default upstreams is asked first. Healthy ones always come first.",
        "Sequential",
    )
    dns_cache_size: int = flag(
        "MiB of upstreams' answers to keep; 0 turns the cache off.", 8, IntRange(0, 4096)
    )
    dns_cache_max_ttl: int = flag(
        "The most seconds for which we, and clients, keep an upstream's answer.",
        30,
        IntRange(1, 86400),
    )
    dns_cache_max_denial_ttl: int | None = flag(
        "The same for NXDOMAIN and empty answers; 0 keeps none. Default: --dns-cache-max-ttl.",
        None,
        IntRange(0, 86400),
    )
    dns_cache_min_ttl: int = flag(
        "Raise an upstream's shorter TTLs to this, but not past the most. 0 stays 0.",
        0,
        IntRange(0, 86400),
    )
    dns_cache_prefetch: bool = flag(
        "Renew a cached answer that is asked for in the last tenth of its TTL.", False
    )
    dns_udp_size: int = flag(
        "The most bytes in a UDP reply, ours or an upstream's. Larger answers go over TCP.",
        4096,
        IntRange(512, 4096),
    )
    dns_log_queries: bool = flag(
        "Log each query with its client and result. It costs most of the speed.", False
    )
    dns_log: tuple[str, ...] = flag(
        "Log only these queries, at full speed: errors, denials, or both with a comma.",
        "none",
        LOG_KINDS,
    )
    dns_identify: bool = flag(
        "Answer `dig CH TXT hostname.bind`, and id.server, with the pod's name.", False
    )
    dns_lameduck: float = flag("How long to keep answering after SIGTERM.", "5s", DURATION)

    nodelocaldns_namespace: str

    @property
    def forwarding(self) -> Forwarding:
        """The transport and order of the default upstreams."""
        transport, name = self.dns_upstream_transport, self.dns_upstream_tls_server_name
        return Forwarding((), transport, name, order=self.dns_upstream_order)

    @property
    def own_domains(self) -> tuple[str, ...]:
        """The domains whose names are `SERVICE.NAMESPACE.svc`."""
        clusterset = [CLUSTERSET] if self.dns_multicluster else []
        return self.cluster_domain, *self.cluster_domain_aliases, *clusterset

    @property
    def delegated_domains(self) -> tuple[str, ...]:
        """The load balancers' domains that are whole zones, with a name server."""
        return () if self.dns_load_balancer_fallthrough else self.dns_load_balancer_domains

    def check(self) -> None:
        if self.dns_upstream_tls_server_name and self.dns_upstream_transport != "TLS":
            raise ValueError("--dns-upstream-tls-server-name needs --dns-upstream-transport=TLS")
        # A Service's name in one domain must not be another's in a second.
        domains = *self.own_domains, *self.dns_load_balancer_domains
        for inner, outer in itertools.permutations(domains, 2):
            if f".{inner}".endswith(f".{outer}"):
                raise ValueError(
                    f"{inner} is within {outer}: the domains of --cluster-domain, its aliases, "
                    "--dns-multicluster and --dns-load-balancer-domains must not overlap"
                )
        for domain in self.dns_cluster_fallthrough:
            if not any(f".{domain}".endswith(f".{own}") for own in self.own_domains):
                raise ValueError(f"--dns-cluster-fallthrough: {domain} is in no cluster domain")
