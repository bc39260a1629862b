"""`netsteward agent`: enforces one node's firewalls."""

import contextlib
import os
from pathlib import Path
from typing import Unpack

import click

from netsteward.process.imports import import_sparingly
from netsteward.process.signals import exit_on_sigterm
from netsteward.roles import command_for
from netsteward.roles.agent import FAILSAFE_FLAGS as FAILSAFE_FLAGS
from netsteward.roles.agent import PARSER, POD_VARIABLES, failsafes_of
from netsteward.roles.agent import parse as parse
from netsteward.settings import AgentFlags, ServerFlags


@command_for(PARSER)
def command(**flags: Unpack[AgentFlags]) -> None:
    if flags["cleanup"]:
        _clean_up(flags["state_dir"])
        return
    if not flags["node_name"]:
        raise click.UsageError("Missing option '--node-name'.")
    exit_on_sigterm()
    import_sparingly()
    if flags["state_dir"]:
        _load_saved_rules(flags["state_dir"], flags)
    from api.firewall.node import AgentPod
    from controllers.agent.task import controller
    from netsteward.process.serve import serve

    namespace, name, uid = (os.environ.get(variable, "") for variable in POD_VARIABLES)
    pod = AgentPod(namespace, name, uid) if namespace and name else None
    serve([controller(flags["node_name"], failsafes_of(flags), flags["state_dir"], pod)], flags)


def _load_saved_rules(state_dir: Path, flags: ServerFlags) -> None:
    """First of all, since a kubeconfig or its credentials may fail after a reboot."""
    import asyncio

    from controllers.agent.table.loaded import Table
    from controllers.agent.table.saved import SavedTable
    from dataplane.nft.netlink.kernel import NftError
    from manager import logs

    logs.configure(flags["log_level"], flags["log_format"])
    with contextlib.suppress(NftError):  # the agent meets the same error, and reports it
        asyncio.run(Table(SavedTable(state_dir)).check())


def _clean_up(state_dir: Path | None) -> None:
    from controllers.agent.table.saved import FILE_NAME
    from dataplane.nft.netlink import changes, kernel, objects

    try:
        kernel.commit(changes.REMOVAL)
        if state_dir:
            (state_dir / FILE_NAME).unlink(missing_ok=True)
    except (kernel.NftError, OSError) as error:
        raise click.ClickException(str(error)) from error
    click.echo(f"table {objects.FAMILY} {objects.NAME} is removed")
