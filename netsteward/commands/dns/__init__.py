"""`netsteward dns`: watching the queries, and moving from another DNS server."""

from typing import Unpack

import click

from dataplane.address import Address
from manager.flag_types import DURATION, Parsed
from netsteward.commands.dns.live import tap, top
from netsteward.tools.shared import options
from netsteward.tools.shared.settings import CompareFlags, ImportFlags


def _server(text: str) -> Address:
    from api.dnsconfig import parse_server

    server = parse_server(text, names=False)
    return server.host, server.port


@click.group("dns", commands=[tap, top], epilog="Example: netsteward dns import Corefile")
def command() -> None:
    """Watch the queries, import a Corefile, and compare two DNS servers."""


@command.command(
    params=[
        click.Option(
            ["--server", "servers"],
            type=Parsed("ip[:port]", _server),
            multiple=True,
            required=True,
            help="A server to ask. Give it twice.",
        ),
        click.Option(
            ["--timeout"], type=DURATION, default="2s", help="How long to wait for each DNS reply."
        ),
        click.Option(
            ["--corefile", "corefiles"],
            type=click.Path(readable=False),
            multiple=True,
            help="Also ask names that this Corefile decides. Takes each file of `dns import`.",
        ),
        click.Option(
            ["--names"],
            type=click.Path(readable=False),
            multiple=True,
            help="Also ask the names in this file: one on each line, with its types or none.",
        ),
        click.Option(
            ["--ignore-known"],
            is_flag=True,
            help="Leave out the differences from CoreDNS that are on purpose.",
        ),
        options.OUTPUT,
        *options.CONNECTION,
        options.MANAGER_NAMESPACE,
        *options.of_run(*options.OF_THE_ZONE),
    ],
    epilog="Example: netsteward dns compare --server 10.96.0.10 --server 10.96.12.34",
)
def compare(**flags: Unpack[CompareFlags]) -> None:
    """Ask two servers for every name in the cluster, and list the differences.

    Exits 1 if there are any. TTLs, the order of records and SRV weights do not count.
    """
    if len(flags["servers"]) != 2 or len(set(flags["servers"])) != 2:
        raise click.UsageError("give --server twice, for two different servers")
    import asyncio

    from netsteward.tools.dns.compare.comparison import Comparison
    from netsteward.tools.dns.compare.questions import further
    from netsteward.tools.dns.snapshot import read_snapshot
    from netsteward.tools.shared.cluster import with_cluster
    from netsteward.tools.shared.output import emit

    zone = with_cluster(flags, lambda client: read_snapshot(client, flags))
    also = further(zone, flags["corefiles"], flags["names"])
    comparison = Comparison(flags["servers"], flags["timeout"])
    report = asyncio.run(comparison.run(zone, also, flags["ignore_known"]))
    emit(report, flags["output"], failed=bool(report.differences))


@command.command(
    "import",
    params=[
        click.Argument(
            ["corefile"],
            type=click.Path(readable=False),
            nargs=-1,
            required=True,
            metavar="FILE...",
        ),
        click.Option(["--strict"], is_flag=True, help="Exit 1 if anything is not carried over."),
        options.OUTPUT,
        *options.of_run("dns_config_map"),
    ],
    epilog="Example: kubectl -n kube-system get cm -o yaml | netsteward dns import -",
)
def import_(**flags: Unpack[ImportFlags]) -> None:
    """Print the flags and objects that equal a Corefile, and what cannot be carried over.

    A FILE is a Corefile, a file that it names, or a manifest with ConfigMaps such as coredns and
    coredns-custom; - is standard input. The output is YAML that kubectl can apply. Needs no
    cluster.
    """
    from netsteward.tools.dns.corefile.report import import_file
    from netsteward.tools.shared.output import emit

    first, *further = flags["corefile"]
    report = import_file(first, flags["dns_config_map"], further)
    emit(report, flags["output"], failed=flags["strict"] and bool(report.not_carried_over))
