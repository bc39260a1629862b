"""`netsteward status`: whether all is well."""

from typing import Unpack

import click

from netsteward.tools.shared import options
from netsteward.tools.shared.settings import StatusFlags


@click.command(
    "status",
    params=[
        click.Option(
            ["--all"], is_flag=True, help="List every NodeFirewall, not only those that failed."
        ),
        options.OUTPUT,
        *options.CONNECTION,
        options.MANAGER_NAMESPACE,
        *options.of_run(
            "controllers",
            "cluster_domain",
            "dns_config_map",
            "leader_elect",
            "leader_elect_resource_name",
        ),
    ],
    epilog="Example: netsteward status -o json",
)
def command(**flags: Unpack[StatusFlags]) -> None:
    """Show the leader, the replicas, the DNS configuration and each resource.

    Exits 1 if something is not Ready. Flags of `run` that you do not give are read from the
    manager's Deployment.
    """
    from netsteward.tools.shared.cluster import with_cluster
    from netsteward.tools.shared.output import emit
    from netsteward.tools.status.overview import overview

    report = with_cluster(flags, lambda client: overview(client, flags))
    emit(report, flags["output"], failed=not report.ready)
