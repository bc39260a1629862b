"""`netsteward takeover`: go or no-go, before CoreDNS is scaled down."""

from netsteward.tools.dns.settings import TakeoverSettings
from netsteward.tools.shared.command import emit, tool, with_cluster


@tool("takeover", TakeoverSettings, "netsteward takeover --names busiest-names.txt")
def command(flags: TakeoverSettings) -> None:
    """Say whether CoreDNS can be scaled down without the cluster losing DNS.

    Exits 1 for no-go. It changes nothing.
    """
    from netsteward.tools.dns.takeover.verdict import verdict

    report = with_cluster(flags, lambda client: verdict(client, flags))
    emit(report, flags.output, failed=not report.go)
