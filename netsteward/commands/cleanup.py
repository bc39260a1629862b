"""`netsteward cleanup`: clears what a switched-off controller or agent has left."""

from typing import Unpack

import click

from manager.flag_types import DURATION, NAME, NAMESPACE
from netsteward.process.controllers import CONTROLLER_NAMES
from netsteward.tools.shared import options
from netsteward.tools.shared.settings import CleanupFlags


@click.command(
    "cleanup",
    params=[
        click.Argument(
            ["parts"],
            nargs=-1,
            type=click.Choice([*CONTROLLER_NAMES, "agent"]),
            metavar="[PART]...",
        ),
        click.Option(
            ["--all"],
            is_flag=True,
            help="Once the pods are gone: also delete the rest of the install, with its CRDs.",
        ),
        click.Option(["--yes"], is_flag=True, help="Do not ask first."),
        click.Option(
            ["--image"], show_default="the manager's", help="The image that clears the nodes."
        ),
        click.Option(
            ["--image-pull-secret", "image_pull_secrets"],
            type=NAME,
            multiple=True,
            help="A Secret in --namespace with which to pull it.",
        ),
        click.Option(
            ["--namespace"],
            type=NAMESPACE,
            default="kube-system",
            help="Where to run it. The namespace must admit pods on the host's network.",
        ),
        click.Option(
            ["--timeout"], type=DURATION, default="5m", help="How long to wait for the nodes."
        ),
        click.Option(["--skip-nodes"], is_flag=True, help="Leave the nodes' kernels as they are."),
        *options.CONNECTION,
        options.MANAGER_NAMESPACE,
        *options.of_run("controllers", "leader_elect_resource_name"),
    ],
    epilog="Example: netsteward cleanup firewall nodelocaldns",
)
def command(**flags: Unpack[CleanupFlags]) -> None:
    """Delete the resources, roles and kernel rules of parts that no longer run.

    A PART is a controller, or agent. Without one, it clears all that `netsteward status` lists as
    left. It never touches a part that runs, a Namespace, or another operator's CRDs and resources.
    """
    from manager.kube.client import Client
    from netsteward.tools.cleanup import clear as cleanup
    from netsteward.tools.cleanup.remains import AGENT
    from netsteward.tools.shared import output
    from netsteward.tools.shared.cluster import with_cluster

    if flags["all"] and flags["parts"]:
        raise click.UsageError("give --all or parts, not both")
    found, image = with_cluster(flags, lambda client: cleanup.find(client, flags))
    if not found:
        output.line("Nothing is left.")
        return
    output.fields((each.part, each.message) for each in found)
    sweeps = not flags["skip_nodes"] and any(each.part == AGENT for each in found)
    if sweeps and not image:
        raise click.UsageError(
            "there is no manager whose image could clear the nodes: give --image"
        )
    if any(each.part == "nodelocaldns" for each in found):
        output.line("This removes the node caches. Point kubelets that use one back first.")
    if not flags["yes"]:
        click.confirm("Delete all of this?", abort=True, err=True)

    async def clear(client: Client) -> None:
        if sweeps and image:
            await cleanup.sweep_nodes(client, image, flags)
        for each in found:
            await cleanup.clear(client, each)
            output.line(f"{each.part}: {output.count(len(each.objects), 'object')} deleted")

    with_cluster(flags, clear)
