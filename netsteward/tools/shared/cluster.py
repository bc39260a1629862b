"""Reading a cluster once."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from datetime import UTC, datetime
from typing import Any, TypeVar

from manager import logs
from manager.kube.client import Client
from manager.kube.connection import Connection
from manager.kube.errors import KubeError, NotFound
from manager.kube.listing import snapshot
from manager.kube.store import Store, View
from manager.kube.watch import T, Watch
from netsteward.tools.shared.output import fail
from netsteward.tools.shared.settings import ConnectionFlags

R = TypeVar("R")


def with_cluster(flags: ConnectionFlags, work: Callable[[Client], Awaitable[R]]) -> R:
    """Runs `work`. Any failure to reach or read the cluster ends the command with one line."""
    logs.configure("warning", "text")

    async def main() -> R:
        async with Connection(flags["kubeconfig"], flags["context"]) as connection:
            return await work(Client(connection, timeout=flags["request_timeout"]))

    try:
        return asyncio.run(main())
    except KubeError as error:
        fail(str(error))


async def view_of(client: Client, watches: Iterable[Watch[Any]]) -> View:
    return View({watch: await snapshot(client, watch) for watch in watches}, datetime.now(UTC))


async def custom_resources(client: Client, watch: Watch[T]) -> Store[T]:
    """A kind whose CRD is not installed has no objects."""
    try:
        return await snapshot(client, watch)
    except NotFound:
        return Store()
