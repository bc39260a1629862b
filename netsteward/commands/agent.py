"""`netsteward agent`: enforces one node's firewalls."""

import contextlib
from pathlib import Path

import click

from controllers.agent.settings import AgentSettings
from netsteward.process.imports import exit_on_sigterm, import_sparingly
from netsteward.process.roles import AGENT


@AGENT.command
def command(settings: AgentSettings) -> None:
    if settings.cleanup:
        _clean_up(settings.state_dir)
        return
    if not settings.node_name:
        raise click.UsageError("Missing option '--node-name'.")
    exit_on_sigterm()
    import_sparingly()
    if settings.state_dir:
        _load_saved_rules(settings.state_dir, settings)
    from controllers.agent.declaration import declare
    from netsteward.process.serve import serve

    serve([declare(settings)], settings)


def _load_saved_rules(state_dir: Path, settings: AgentSettings) -> None:
    """First of all, since a kubeconfig or its credentials may fail after a reboot."""
    import asyncio

    from controllers.agent.table.loaded import Table
    from controllers.agent.table.saved import SavedTable
    from dataplane.nft.netlink.kernel import NftError
    from manager import logs

    logs.configure(settings.log_level, settings.log_format)
    with contextlib.suppress(NftError):  # the agent meets the same error, and reports it
        asyncio.run(Table(SavedTable(state_dir)).check())


def _clean_up(state_dir: Path | None) -> None:
    from controllers.agent.names import saved as lookups
    from controllers.agent.table import saved as table
    from dataplane.nft.netlink import changes, kernel, objects

    try:
        kernel.commit(changes.REMOVAL)
        if state_dir:
            for name in table.FILE_NAME, lookups.FILE_NAME:
                (state_dir / name).unlink(missing_ok=True)
    except (kernel.NftError, OSError) as error:
        raise click.ClickException(str(error)) from error
    click.echo(f"table {objects.FAMILY} {objects.NAME} is removed")
