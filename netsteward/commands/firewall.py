"""`netsteward firewall`: what the rules catch, and the rules that follow from that."""

import click

from netsteward.tools.firewall.settings import FlowsSettings, WhichFlowsSettings
from netsteward.tools.shared.command import emit, tool, with_cluster


@tool("flows", FlowsSettings, "netsteward firewall flows --node edge-1")
def flows(flags: FlowsSettings) -> None:
    """Show what each Deny and Reject rule dropped, or in Audit mode would drop.

    The counts come from the agents, by port-forward. With --agent, no cluster is needed, but
    peers then go without names.
    """
    from netsteward.tools.firewall.flows import flow_report, read_with_names

    limit = 50 if flags.limit is None and flags.output == "text" else flags.limit or 0
    emit(flow_report(*read_with_names(flags), limit), flags.output)


@tool("suggest", WhichFlowsSettings, "netsteward firewall suggest --firewall base > base.yaml")
def suggest(flags: WhichFlowsSettings) -> None:
    """Print the firewalls with Allow rules for the cluster's own traffic that they caught.

    Traffic from outside the cluster and port scans are never allowed; comments list them. The
    mode stays as it is, and nothing is applied.
    """
    from netsteward.tools.firewall.suggest import read_suggestion

    emit(with_cluster(flags, lambda client: read_suggestion(client, flags)), flags.output)


@click.group("firewall", commands=[flows, suggest], epilog="Example: netsteward firewall flows")
def command() -> None:
    """See what the firewalls drop, and learn rules from it."""
