"""`netsteward takeover`: go or no-go, before CoreDNS is scaled down."""

from typing import Unpack

import click

from manager.flag_types import DURATION
from netsteward.tools.shared import options
from netsteward.tools.shared.settings import TakeoverFlags


@click.command(
    "takeover",
    params=[
        click.Option(
            ["--direct"],
            is_flag=True,
            help="Ask the pods at their own addresses, over UDP too, and not by port-forward.",
        ),
        click.Option(
            ["--names"],
            multiple=True,
            metavar="FILE",
            help="More names to compare, as for `dns compare`.",
        ),
        click.Option(
            ["--accept-differences"], is_flag=True, help="List differing answers, but say go."
        ),
        click.Option(
            ["--timeout"], type=DURATION, default="5s", help="How long to wait for each DNS reply."
        ),
        options.OUTPUT,
        *options.CONNECTION,
        options.MANAGER_NAMESPACE,
    ],
    epilog="Example: netsteward takeover --names busiest-names.txt",
)
def command(**flags: Unpack[TakeoverFlags]) -> None:
    """Say whether CoreDNS can be scaled down without the cluster losing DNS.

    Exits 1 for no-go. It changes nothing.
    """
    from netsteward.tools.dns.takeover.verdict import verdict
    from netsteward.tools.shared.cluster import with_cluster
    from netsteward.tools.shared.output import emit

    report = with_cluster(flags, lambda client: verdict(client, flags))
    emit(report, flags["output"], failed=not report.go)
