"""The flags of `netsteward cleanup`."""

import click

from manager.flag_types import DURATION, NAME, NAMESPACE
from manager.flags import argument, flag, switch
from netsteward.process.controllers import CONTROLLER_NAMES
from netsteward.tools.shared.settings import ManagerSearchSettings


class CleanupSettings(ManagerSearchSettings):
    parts: tuple[str, ...] = argument(
        click.Choice([*CONTROLLER_NAMES, "agent"]), nargs=-1, metavar="[PART]..."
    )
    all: bool = switch(
        "Once the pods are gone: also delete the rest of the install, with its CRDs."
    )
    yes: bool = switch("Do not ask first.")
    image: str | None = flag("The image that clears the nodes.", show_default="the manager's")
    image_pull_secrets: tuple[str, ...] = flag(
        "A Secret in --namespace with which to pull it.",
        type=NAME,
        multiple=True,
        names=["--image-pull-secret"],
    )
    namespace: str = flag(
        "Where to run it. The namespace must admit pods on the host's network.",
        "kube-system",
        NAMESPACE,
    )
    timeout: float = flag("How long to wait for the nodes.", "5m", DURATION)
    skip_nodes: bool = switch("Leave the nodes' kernels as they are.")

    of_roles = "controllers", "leader_elect_resource_name"

    def check(self) -> None:
        if self.all and self.parts:
            raise ValueError("give --all or parts, not both")
