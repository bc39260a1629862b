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
from manager.runtime.endpoints import CannotListen
from manager.runtime.manager import Manager
from manager.settings import ServerSettings
from manager.text import printable
from netsteward.process.tuning import tune


def serve(controllers: Sequence[Controller], settings: ServerSettings) -> None:
    """Runs until SIGTERM or SIGINT."""
    logs.configure(settings.log_level, settings.log_format)
    tune()

    async def main() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with Connection(settings.kubeconfig, settings.context) as connection:
            await Manager(controllers, connection, settings).run(stop)

    try:
        uvloop.run(main())
    except (BadConfig, CannotListen) as error:
        raise click.ClickException(printable(str(error))) from error
