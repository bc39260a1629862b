"""The flags of `netsteward status`."""

from manager.flags import switch
from netsteward.tools.shared.settings import ManagerSearchSettings, OutputSettings


class StatusSettings(OutputSettings, ManagerSearchSettings):
    all: bool = switch("List every NodeFirewall, not only those that failed.")

    of_roles = (
        "controllers",
        "cluster_domain",
        "dns_config_map",
        "leader_elect",
        "leader_elect_resource_name",
    )
