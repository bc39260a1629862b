"""Flags and wiring of the nodelocaldns controller."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from manager.flag_types import NAMESPACE
from netsteward.settings import RunFlags

if TYPE_CHECKING:
    from manager.runtime.declaration import Controller

FLAGS: list[click.Parameter] = [
    click.Option(
        ["--nodelocaldns-namespace"],
        type=NAMESPACE,
        default="kube-system",
        help="The one namespace whose NodeLocalDNS is served. RBAC reaches no DaemonSet elsewhere.",
    )
]


def build(flags: RunFlags) -> list["Controller"]:
    from controllers.nodelocaldns.declaration import controller
    from controllers.nodelocaldns.scope import Scope

    as_on_nodes = Path("/etc/resolv.conf"), "UDP"
    upstreams = flags["dns_upstreams"], flags["dns_upstream_transport"]
    scope = Scope(
        flags["nodelocaldns_namespace"],
        flags["cluster_domain"],
        dns_config_map=flags["dns_config_map"] if "dnsconfig" in flags["controllers"] else None,
        further_domains=(*flags["cluster_domain_aliases"], *flags["dns_load_balancer_domains"]),
        unusual_upstreams=upstreams != as_on_nodes or bool(flags["dns_node_names"]),
        autopath=flags["dns_autopath"],
        aliases=flags["cluster_domain_aliases"],
    )
    return [controller(scope)]
