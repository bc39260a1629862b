"""Flags and wiring of the dnsconfig controller."""

from typing import TYPE_CHECKING

import click

from manager.flag_types import NAMESPACED_NAME
from netsteward.settings import RunFlags

if TYPE_CHECKING:
    from api.dnsconfig import DnsConfig
    from controllers.dnsconfig.source import Source
    from manager.runtime.channel import Channel
    from manager.runtime.declaration import Controller
    from manager.runtime.roll import Roll
    from manager.runtime.roll_call import RollCall


FLAGS: list[click.Parameter] = [
    click.Option(
        ["--dns-config-map"],
        type=NAMESPACED_NAME,
        default="kube-system/kube-dns",
        help="The ConfigMap with federations, stubDomains, upstreamNameservers and hosts.",
    )
]


def source(flags: RunFlags) -> "Source":
    """Where a manager with these flags reads its DNS configuration, and keeps the last good one."""
    from controllers.dnsconfig.source import Source

    saved = f"{flags['leader_elect_resource_name']}-dnsconfig"
    return Source(
        flags["dns_config_map"],
        (flags["leader_elect_resource_namespace"], saved),
        flags["cluster_domain"],
        flags.get("cluster_domain_aliases", ()),
    )


def roll(flags: RunFlags) -> "Roll":
    """Where the replicas of a manager with these flags confirm what they have in force."""
    from manager.runtime.roll import Roll

    name = f"{flags['leader_elect_resource_name']}-replicas"
    return Roll((flags["leader_elect_resource_namespace"], name))


def controller(
    flags: RunFlags, channel: "Channel[DnsConfig]", roll_call: "RollCall | None" = None
) -> "Controller":
    from controllers.dnsconfig.controller import declare

    return declare(source(flags), channel, roll_call, served="dns" in flags["controllers"])
