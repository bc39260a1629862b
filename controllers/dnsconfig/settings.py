"""The dnsconfig controller's flags."""

from manager.flag_types import NAMESPACED_NAME
from manager.flags import flag
from manager.settings import ManagerSettings


class DnsConfigSettings(ManagerSettings):
    dns_config_map: tuple[str, str] = flag(
        "The ConfigMap with federations, stubDomains, upstreamNameservers and hosts.",
        "kube-system/kube-dns",
        NAMESPACED_NAME,
    )

    cluster_domain: str
    cluster_domain_aliases: tuple[str, ...]
