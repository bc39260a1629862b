"""`netsteward cleanup`: clears what a switched-off controller or agent has left."""

import click

from netsteward.tools.cleanup.settings import CleanupSettings
from netsteward.tools.shared import output
from netsteward.tools.shared.command import tool, with_cluster


@tool("cleanup", CleanupSettings, "netsteward cleanup firewall nodelocaldns")
def command(flags: CleanupSettings) -> None:
    """Delete the resources, roles and kernel rules of parts that no longer run.

    A PART is a controller, or agent. Without one, it clears all that `netsteward status` lists as
    left. It never touches a part that runs, a Namespace, or another operator's CRDs and resources.
    """
    from manager.kube.client import Client
    from netsteward.tools.cleanup import clear as cleanup
    from netsteward.tools.cleanup.remains import AGENT

    found, image = with_cluster(flags, lambda client: cleanup.find(client, flags))
    if not found:
        output.line("Nothing is left.")
        return
    output.fields((each.part, each.message) for each in found)
    sweeps = not flags.skip_nodes and any(each.part == AGENT for each in found)
    if sweeps and not image:
        raise click.UsageError(
            "there is no manager whose image could clear the nodes: give --image"
        )
    if any(each.part == "nodelocaldns" for each in found):
        output.line("This removes the node caches. Point kubelets that use one back first.")
    if not flags.yes:
        click.confirm("Delete all of this?", abort=True, err=True)

    async def clear(client: Client) -> None:
        if sweeps and image:
            await cleanup.sweep_nodes(client, image, flags)
        for each in found:
            await cleanup.clear(client, each)
            output.line(f"{each.part}: {output.count(len(each.objects), 'object')} deleted")

    with_cluster(flags, clear)
