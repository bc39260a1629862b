"""The frame of a tool's command: it checks the flags, reaches the cluster and prints the report."""

import dataclasses
import json
import sys
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click
import msgspec

from manager.flags import check, options_of
from netsteward.process.roles import AGENT, RUN
from netsteward.tools.shared.output import Report, fail
from netsteward.tools.shared.settings import ConnectionSettings, S, was_given

if TYPE_CHECKING:
    from manager.kube.client import Client

R = TypeVar("R")

_OF_ROLES = {option.name: option for role in (AGENT, RUN) for option in role.parser.params}


def tool(
    name: str, settings: type[S], example: str, cls: type[click.Command] = click.Command
) -> Callable[[Callable[[S], None]], click.Command]:
    """A decorator: makes a command that checks its flags, and calls the function with them."""

    def command(work: Callable[[S], None]) -> click.Command:
        def run(**values: Any) -> None:
            values["overrides"] = {it: values[it] for it in settings.of_roles if was_given(it)}
            flags = settings(**{it.name: values[it.name] for it in dataclasses.fields(settings)})
            check(flags)
            work(flags)

        params = [*options_of(settings), *(_OF_ROLES[each] for each in settings.of_roles)]
        epilog = f"\b\nExample: {example}"
        return cls(name, callback=run, params=params, help=work.__doc__, epilog=epilog)

    return command


def with_cluster(flags: ConnectionSettings, work: Callable[["Client"], Awaitable[R]]) -> R:
    """Runs `work`. Any failure to reach or read the cluster ends the command with one line."""
    import asyncio  # these are slow to load, and `--help` needs none of them

    from manager import logs
    from manager.kube.client import Client
    from manager.kube.connection import Connection
    from manager.kube.errors import KubeError

    logs.configure("warning", "text")

    async def main() -> R:
        async with Connection(flags.kubeconfig, flags.context) as connection:
            return await work(Client(connection, timeout=flags.request_timeout))

    try:
        return asyncio.run(main())
    except KubeError as error:
        fail(str(error))


def emit(report: Report, form: str, *, failed: bool = False) -> None:
    """Prints the report in the form that `-o` asks for, and exits 1 if it tells of a failure."""
    if form == "json":
        # Unlike msgspec's encoder, this one escapes all that could drive a terminal.
        click.echo(json.dumps(msgspec.to_builtins(report), indent=2))
    else:
        report.show()
    if failed:
        sys.exit(1)
