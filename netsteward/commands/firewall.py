"""`netsteward firewall`: what the rules catch, and the rules that follow from that."""

from typing import Unpack

import click

from manager.flag_types import ADDRESS, NAME
from netsteward.tools.shared import options
from netsteward.tools.shared.settings import FlowsFlags, WhichFlowsFlags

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
    from netsteward.tools.firewall.flows import flow_report, read_with_names
    from netsteward.tools.shared.output import emit

    limit = 50 if flags["limit"] is None and flags["output"] == "text" else flags["limit"] or 0
    emit(flow_report(*read_with_names(flags), limit), flags["output"])


@command.command(
    params=_WHICH_FLOWS,
    epilog="Example: netsteward firewall suggest --firewall base > base.yaml",
)
def suggest(**flags: Unpack[WhichFlowsFlags]) -> None:
    """Print the firewalls with Allow rules for the cluster's own traffic that they caught.

    Traffic from outside the cluster and port scans are never allowed; comments list them. The
    mode stays as it is, and nothing is applied.
    """
    from netsteward.tools.firewall.suggest import read_suggestion
    from netsteward.tools.shared.cluster import with_cluster
    from netsteward.tools.shared.output import emit

    emit(with_cluster(flags, lambda client: read_suggestion(client, flags)), flags["output"])
