"""Flags that the tools share."""

from collections.abc import Mapping
from typing import Any

import click
from click.core import ParameterSource

from manager.flag_types import ADDRESS, DURATION, NAMESPACE
from manager.flags import options_of
from manager.settings import ClusterSettings
from netsteward.process.roles import RUN

OUTPUT = click.Option(
    ["-o", "--output"],
    type=click.Choice(["text", "json"]),
    default="text",
    help="The form of the result.",
)

CONNECTION: list[click.Parameter] = [
    *options_of(ClusterSettings),
    click.Option(
        ["--request-timeout"],
        type=DURATION,
        default="10s",
        help="How long to wait for each answer of the API server.",
    ),
]

MANAGER_NAMESPACE = click.Option(
    ["--manager-namespace"],
    type=NAMESPACE,
    help="Where the manager runs. Without it, every namespace is searched.",
)

REPLICAS = click.Option(
    ["--replica"],
    type=ADDRESS,
    metavar="HOST:PORT",
    multiple=True,
    help="A replica's debug address. Without any, its pods are reached by port-forward.",
)

OF_THE_ZONE = (
    "cluster_domain",
    "cluster_domain_aliases",
    "dns_config_map",
    "dns_load_balancer_domains",
    "dns_load_balancer_fallthrough",
    "dns_node_names",
    "dns_pods",
    "dns_reverse_cidrs",
)
"""The flags of `run` that decide which names exist."""


def of_run(*names: str) -> list[click.Parameter]:
    """Flags of `netsteward run`, for a tool whose result depends on them."""
    by_name = {option.name: option for option in RUN.parser.params}
    return [by_name[name] for name in names]


def overrides(flags: Mapping[str, object], role: click.Command) -> dict[str, Any]:
    """Those flags of a long-running role that the user gave to the current command."""
    source = click.get_current_context().get_parameter_source
    names = [option.name for option in role.params if option.name in flags]
    return {name: flags[name] for name in names if source(name) is ParameterSource.COMMANDLINE}
