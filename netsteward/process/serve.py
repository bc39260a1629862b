"""The life of a long-running role: logs, the event loop, signals and the exit code."""

import asyncio
import signal
from collections.abc import Sequence

import click
import uvloop

from manager import logs
from manager.kube.connection import Connection
from manager.kube.errors import BadConfig
from manager.runtime.declaration import Controller
from manager.runtime.election import Election
from manager.runtime.endpoints import CannotListen
from manager.runtime.manager import Manager, Options
from manager.text import printable
from netsteward.process.tuning import tune
from netsteward.settings import ServerFlags


def serve(
    controllers: Sequence[Controller], flags: ServerFlags, election: Election | None = None
) -> None:
    """Runs until SIGTERM or SIGINT. `flags` holds the values of `SERVER_FLAGS`."""
    logs.configure(flags["log_level"], flags["log_format"])
    tune()
    options = Options(
        probes=flags["health_probe_bind_address"],
        metrics=flags["metrics_bind_address"],
        election=election,
        watch_seconds=flags["watch_timeout"],
        debug=flags.get("debug_bind_address"),
    )

    async def main() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with Connection(flags["kubeconfig"], flags["context"]) as connection:
            await Manager(controllers, connection, options).run(stop)

    try:
        uvloop.run(main())
    except (BadConfig, CannotListen) as error:
        raise click.ClickException(printable(str(error))) from error
