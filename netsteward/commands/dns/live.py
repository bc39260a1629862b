"""The command lines of `dns top` and `dns tap`."""

import sys
from typing import Unpack

import click

from manager.flag_types import (
    DURATION,
    NAMESPACE,
    NAMESPACED_NAME,
    Parsed,
)
from netsteward.tools.shared import options
from netsteward.tools.shared.settings import TapFlags, TopFlags

_UNATTENDED_SECONDS = 10.0
_RCODES = {"NOERROR": 0, "FORMERR": 1, "SERVFAIL": 2, "NXDOMAIN": 3, "NOTIMP": 4, "REFUSED": 5}


def _domain(text: str) -> str:
    from dataplane.dns.message.names import from_text

    domain = text.strip().removeprefix("*.")
    from_text(domain)  # for the cause, if it is no name
    return domain


def _shared(duration_help: str) -> list[click.Parameter]:
    return [
        options.REPLICAS,
        click.Option(["--duration"], type=DURATION, default="0", help=duration_help),
        options.OUTPUT,
        *options.CONNECTION,
        options.MANAGER_NAMESPACE,
    ]


@click.command(
    params=[
        click.Option(
            ["--by"],
            type=click.Choice(["pod", "namespace", "name"]),
            default="pod",
            help="What a row stands for. JSON has all three.",
        ),
        click.Option(
            ["--limit"], type=click.IntRange(1), default=20, help="The rows of the final table."
        ),
        *_shared("When to end. 0 means at Ctrl-C on a terminal, and after 10s elsewhere."),
    ],
    epilog="Example: netsteward dns top --by namespace",
)
def top(**flags: Unpack[TopFlags]) -> None:
    """Show which pods ask the most, over all replicas.

    On a terminal the table shows the last five seconds. The totals are printed at the end.
    """
    from netsteward.tools.dns.live import top
    from netsteward.tools.dns.live.session import in_session
    from netsteward.tools.shared.output import emit

    live = flags["output"] == "text" and sys.stdout.isatty()
    if not live:
        flags["duration"] = flags["duration"] or _UNATTENDED_SECONDS
    emit(in_session(flags, lambda session: top.top(session, live=live)), flags["output"])


@click.command(
    params=[
        click.Option(["--pod"], type=NAMESPACED_NAME, help="Only this pod's."),
        click.Option(["-n", "--namespace"], type=NAMESPACE, help="Only those of its pods."),
        click.Option(
            ["--name"],
            type=Parsed("domain", _domain),
            default=".",
            help="Only for this name and the names below it.",
        ),
        click.Option(
            ["--rcode", "--code", "rcodes"],
            type=click.Choice(list(_RCODES), case_sensitive=False),
            multiple=True,
            callback=lambda _, __, names: [_RCODES[name] for name in names],
            help="Only those with this result. Repeatable.",
        ),
        *_shared("When to end. 0 means at Ctrl-C."),
    ],
    epilog="Example: netsteward dns tap --namespace shop --rcode SERVFAIL",
)
def tap(**flags: Unpack[TapFlags]) -> None:
    """Print queries as they are answered, with the deciding rule and the upstream.

    JSON is one object to a line.
    """
    if flags["pod"] and flags["namespace"]:
        raise click.UsageError("--pod names its namespace: leave --namespace out")
    from netsteward.tools.dns.live import tap
    from netsteward.tools.dns.live.session import in_session

    in_session(flags, tap.tap)
