"""The nodelocaldns controller's flags, and those of cluster DNS that the cache must follow."""

from pathlib import Path

from api.meta import Key
from api.names import CLUSTERSET
from dataplane.address import Address
from manager.flag_types import NAMESPACE
from manager.flags import flag
from manager.settings import ManagerSettings


class NodeLocalDnsSettings(ManagerSettings):
    nodelocaldns_namespace: str = flag(
        "The one namespace whose NodeLocalDNS is served. RBAC reaches no DaemonSet elsewhere.",
        "kube-system",
        NAMESPACE,
    )

    cluster_domain: str
    cluster_domain_aliases: tuple[str, ...]
    dns_autopath: bool
    dns_config_map: Key
    dns_load_balancer_domains: tuple[str, ...]
    dns_multicluster: bool
    dns_node_names: bool
    dns_upstream_transport: str
    dns_upstreams: tuple[Address | Path, ...]

    @property
    def config_map(self) -> Key:
        """The ConfigMap that configures cluster DNS. Without ours, the one that the cache reads."""
        is_ours = "dnsconfig" in self.controllers
        return self.dns_config_map if is_ours else (self.nodelocaldns_namespace, "kube-dns")

    @property
    def further_domains(self) -> tuple[str, ...]:
        """The domains besides the cluster's that the flags make cluster DNS answer."""
        clusterset = [CLUSTERSET] if self.dns_multicluster else []
        return *self.cluster_domain_aliases, *self.dns_load_balancer_domains, *clusterset

    @property
    def has_own_upstreams(self) -> bool:
        """Whether cluster DNS resolves outside names differently from the nodes."""
        upstreams = self.dns_upstreams, self.dns_upstream_transport
        return upstreams != ((Path("/etc/resolv.conf"),), "UDP") or self.dns_node_names
