"""`netsteward firewall`: what the rules catch, and the rules that follow from that."""

from typing import TYPE_CHECKING, Unpack

import click

from manager.flag_types import ADDRESS, NAME
from netsteward.tools.shared import options
from netsteward.tools.shared.settings import FlowsFlags, WhichFlowsFlags

if TYPE_CHECKING:
    from manager.kube.client import Client
    from netsteward.tools.firewall.flows import FlowReport
    from netsteward.tools.firewall.suggest import Suggestion

_WHICH_FLOWS: list[click.Parameter] = [
    click.Option(
        ["--node", "nodes"], type=NAME, multiple=True, help="Read only this node. Repeatable."
    ),
    click.Option(
        ["--agent", "agents"],
        type=ADDRESS,
        metavar="HOST:PORT",
        multiple=True,
        help="An agent's debug address, in place of the agents' pods. Repeatable.",
    ),
    click.Option(
        ["--firewall", "firewalls"],
        type=NAME,
        multiple=True,
        help="Read only this firewall's flows. Repeatable.",
    ),
    options.OUTPUT,
    *options.CONNECTION,
]


@click.group("firewall", epilog="Example: netsteward firewall flows")
def command() -> None:
    """See what the firewalls drop, and learn rules from it."""


@command.command(
    params=[
        *_WHICH_FLOWS,
        click.Option(
            ["--limit"],
            type=click.IntRange(0),
            help="Show only this many of the busiest; 0 shows all.",
            show_default="50, or all with -o json",
        ),
    ],
    epilog="Example: netsteward firewall flows --node edge-1",
)
def flows(**flags: Unpack[FlowsFlags]) -> None:
    """Show what each Deny and Reject rule dropped, or in Audit mode would drop.

    The counts come from the agents, by port-forward. With --agent, no cluster is needed, but
    peers then go without names.
    """
    import asyncio

    from netsteward.tools.firewall.directory import Directory, read_directory
    from netsteward.tools.firewall.flows import flow_report, read_flows
    from netsteward.tools.shared.cluster import with_cluster
    from netsteward.tools.shared.output import emit

    limit = 50 if flags["limit"] is None and flags["output"] == "text" else flags["limit"] or 0

    async def from_pods(client: "Client") -> "FlowReport":
        return flow_report(await read_flows(client, flags), await read_directory(client), limit)

    if not flags["agents"]:
        emit(with_cluster(flags, from_pods), flags["output"])
        return
    seen = asyncio.run(read_flows(None, flags))
    try:
        directory = with_cluster(flags, read_directory)
    except click.ClickException as error:
        directory = Directory(notes=[f"peers have no names: {error.message}"])
    emit(flow_report(seen, directory, limit), flags["output"])


@command.command(
    params=_WHICH_FLOWS,
    epilog="Example: netsteward firewall suggest --firewall base > base.yaml",
)
def suggest(**flags: Unpack[WhichFlowsFlags]) -> None:
    """Print the firewalls with Allow rules for the cluster's own traffic that they caught.

    Traffic from outside the cluster and port scans are never allowed; comments list them. The
    mode stays as it is, and nothing is applied.
    """
    from controllers.firewall.watches import FIREWALLS, SETS
    from netsteward.tools.firewall import suggest as suggesting
    from netsteward.tools.firewall.directory import read_directory
    from netsteward.tools.firewall.flows import read_flows
    from netsteward.tools.shared.cluster import custom_resources, with_cluster
    from netsteward.tools.shared.output import emit, fail

    async def read(client: "Client") -> "Suggestion":
        seen, directory = await read_flows(client, flags), await read_directory(client)
        firewalls = (await custom_resources(client, FIREWALLS)).all()
        sets = (await custom_resources(client, SETS)).all()
        return suggesting.suggest(seen, directory, firewalls, sets)

    suggestion = with_cluster(flags, read)
    if not suggestion.items:
        fail(
            "no ClusterFirewall has caught a packet yet: apply one with a Deny rule, in Audit mode"
        )
    emit(suggestion, flags["output"])
