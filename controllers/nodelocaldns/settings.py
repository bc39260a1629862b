"""The nodelocaldns controller's flags, and those of cluster DNS that the cache must follow."""

from pathlib import Path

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
    dns_config_map: tuple[str, str]
    dns_load_balancer_domains: tuple[str, ...]
    dns_node_names: bool
    dns_upstream_transport: str
    dns_upstreams: tuple[Address | Path, ...]
