"""`netsteward forward`: the egress relay."""

import sys

import click

from controllers.relay.settings import RelaySettings
from netsteward.process.imports import exit_on_sigterm, import_sparingly
from netsteward.process.roles import FORWARD


@FORWARD.command
def command(settings: RelaySettings) -> None:
    if sys.platform != "linux":
        raise click.ClickException("the relay runs on Linux only")
    exit_on_sigterm()
    import_sparingly()
    from controllers.relay.declaration import declare
    from netsteward.process.serve import serve

    serve([declare(settings)], settings)
