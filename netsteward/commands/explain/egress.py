"""`netsteward explain egress`: the whole way from an egress's Service to its target."""

from typing import Unpack

import click

from manager.flag_types import ADDRESS, NAMESPACED_NAME
from netsteward.tools.shared import options
from netsteward.tools.shared.settings import ExplainEgressFlags


@click.command(
    params=[
        click.Argument(["egress"], type=NAMESPACED_NAME, metavar="NAMESPACE/NAME"),
        click.Option(
            ["--dial"],
            is_flag=True,
            help="Have each relay connect to the target now, and close at once. Some servers ban "
            "clients that do this often.",
        ),
        click.Option(
            ["--relay"],
            type=ADDRESS,
            multiple=True,
            metavar="HOST:PORT",
            help="A relay's debug address, to read instead of the router's pods. Repeatable.",
        ),
        options.OUTPUT,
        *options.CONNECTION,
    ],
    epilog="Example: netsteward explain egress shop/db --dial",
)
def egress(**flags: Unpack[ExplainEgressFlags]) -> None:
    """Follow a NetworkEgress to its target, and name the first broken link.

    It shows each relay's rule and how its last dial ended, and dials nothing without --dial. The
    exit code is 1 if a link is broken.
    """
    from netsteward.tools.egress.explain import explain_egress
    from netsteward.tools.shared.cluster import with_cluster
    from netsteward.tools.shared.output import emit

    key, relays, dial = flags["egress"], flags["relay"], flags["dial"]
    chain = with_cluster(flags, lambda client: explain_egress(client, key, relays, dial))
    emit(chain, flags["output"], failed=chain.first_broken is not None)
