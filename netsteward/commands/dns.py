"""`netsteward dns`: watching the queries, and moving from another DNS server."""

import sys
from dataclasses import replace

import click

from netsteward.tools.dns.settings import CompareSettings, ImportSettings, TapSettings, TopSettings
from netsteward.tools.shared.command import emit, tool, with_cluster

_UNATTENDED_SECONDS = 10.0


@tool("top", TopSettings, "netsteward dns top --by namespace")
def top(flags: TopSettings) -> None:
    """Show which pods ask the most, over all replicas.

    On a terminal the table shows the last five seconds. The totals are printed at the end.
    """
    from netsteward.tools.dns.live import top
    from netsteward.tools.dns.live.session import in_session

    live = flags.output == "text" and sys.stdout.isatty()
    if not live:
        flags = replace(flags, duration=flags.duration or _UNATTENDED_SECONDS)
    emit(in_session(flags, lambda session: top.top(session, live=live)), flags.output)


@tool("tap", TapSettings, "netsteward dns tap --namespace shop --rcode SERVFAIL")
def tap(flags: TapSettings) -> None:
    """Print queries as they are answered, with the deciding rule and the upstream.

    JSON is one object to a line.
    """
    from netsteward.tools.dns.live import tap
    from netsteward.tools.dns.live.session import in_session

    in_session(flags, tap.tap)


@tool("compare", CompareSettings, "netsteward dns compare --server 10.96.0.10 --server 10.96.12.34")
def compare(flags: CompareSettings) -> None:
    """Ask two servers for every name in the cluster, and list the differences.

    Exits 1 if there are any. TTLs, the order of records and SRV weights do not count.
    """
    import asyncio

    from netsteward.tools.dns.compare.comparison import Comparison, ask_once
    from netsteward.tools.dns.compare.questions import all_questions
    from netsteward.tools.dns.corefile.sources import from_files
    from netsteward.tools.dns.snapshot import read_snapshot

    snapshot = with_cluster(flags, lambda client: read_snapshot(client, flags))
    sources = from_files(flags.corefiles) if flags.corefiles else None
    questions = all_questions(snapshot, sources, flags.names)
    comparison = Comparison(flags.servers, ask_once, flags.timeout)
    report = asyncio.run(comparison.run(snapshot, questions, flags.ignore_known))
    emit(report, flags.output, failed=bool(report.differences))


@tool("import", ImportSettings, "kubectl -n kube-system get cm -o yaml | netsteward dns import -")
def import_(flags: ImportSettings) -> None:
    """Print the flags and objects that equal a Corefile, and what cannot be carried over.

    A FILE is a Corefile, a file that it names, or a manifest with ConfigMaps such as coredns and
    coredns-custom; - is standard input. The output is YAML that kubectl can apply. Needs no
    cluster.
    """
    from netsteward.tools.dns.corefile.report import import_files

    report = import_files(flags.corefile, flags.dns_config_map)
    emit(report, flags.output, failed=flags.strict and bool(report.not_carried_over))


@click.group(
    "dns", commands=[top, tap, compare, import_], epilog="Example: netsteward dns import Corefile"
)
def command() -> None:
    """Watch the queries, import a Corefile, and compare two DNS servers."""
