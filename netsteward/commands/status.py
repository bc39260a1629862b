"""`netsteward status`: whether all is well."""

from netsteward.tools.shared.command import emit, tool, with_cluster
from netsteward.tools.status.settings import StatusSettings


@tool("status", StatusSettings, "netsteward status -o json")
def command(flags: StatusSettings) -> None:
    """Show the leader, the replicas, the DNS configuration and each resource.

    Exits 1 if something is not Ready. Flags of `run` that you do not give are read from the
    manager's Deployment.
    """
    from netsteward.tools.status.overview import overview

    report = with_cluster(flags, lambda client: overview(client, flags))
    emit(report, flags.output, failed=not report.ready)
