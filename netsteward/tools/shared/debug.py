"""Reads the live views on a debug address: that of a pod by port-forward, or one that is given."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import aiohttp
import msgspec
from yarl import URL

from api.meta import Key, show_key
from dataplane.address import Address
from manager.kube.client import Client
from manager.kube.connection import Connection
from manager.kube.errors import KubeError
from manager.kube.watch import Watch
from netsteward.process.roles import RunSettings
from netsteward.tools.shared.arguments import arguments_of
from netsteward.tools.shared.cluster import read_all
from netsteward.tools.shared.installed import Found, role_flags
from netsteward.tools.shared.objects import Pod
from netsteward.tools.shared.port_forward import port_forward

V = TypeVar("V")

_TIMEOUT = 10.0
_AT_ONCE = 32  # port-forwards, each of which the API server holds a connection for


class Unreadable(Exception):
    """A view could not be read. The text names the target and the cause."""


@dataclass(frozen=True)
class Target:
    """A process with live views."""

    address: Address | None
    """None for a pod that runs without a debug address."""
    pod: Key | None = None
    node: str = ""
    connection: Connection | None = None

    def __str__(self) -> str:
        return show_key(self.pod) if self.pod else _url(self.address).authority


async def find_targets(client: Client, role: str, pods: Watch[Pod]) -> list[Target]:
    """Lists the running pods in which a container runs `netsteward ROLE`."""
    targets = []
    for pod in await read_all(client, pods):
        arguments = arguments_of(pod, role)
        if arguments is not None and pod.status.phase == "Running":
            address = role_flags(role, arguments).get("debug_bind_address")
            targets.append(Target(address, pod.metadata.key, pod.spec.node_name, client.connection))
    return targets


async def find_replicas(client: Client, manager: Found[RunSettings]) -> list[Target]:
    """Lists the manager's running pods. Raises KubeError if there is none."""
    if (deployment := manager.workload) is None:
        raise KubeError("no replica runs in a pod that you can see: give --replica HOST:PORT")
    if targets := await find_targets(client, "run", deployment.pods):
        return targets
    raise KubeError(f"{manager.origin} has no running pod")


async def read_view(
    target: Target, path: str, type_: type[V], query: Mapping[str, str] | None
) -> V:
    """Reads a view that is one JSON document."""
    async with opened(target, path, query) as response:
        return msgspec.json.decode(await response.read(), type=type_)


async def read_views(
    targets: Sequence[Target], path: str, type_: type[V], query: Mapping[str, str] | None = None
) -> list[V | Unreadable]:
    """Reads the view of each target, or why it could not be read."""
    slots = asyncio.Semaphore(_AT_ONCE)

    async def read(target: Target) -> V | Unreadable:
        async with slots:
            try:
                return await read_view(target, path, type_, query)
            except Unreadable as error:
                return error

    return await asyncio.gather(*map(read, targets))


@contextlib.asynccontextmanager
async def opened(
    target: Target, path: str, query: Mapping[str, str] | None = None
) -> AsyncIterator[aiohttp.ClientResponse]:
    """Opens a view, to be read as it comes. One that streams is never silent for `_TIMEOUT`."""
    if target.address is None:
        raise Unreadable(f"{target}: it runs without --debug-bind-address")
    timeout = aiohttp.ClientTimeout(connect=_TIMEOUT, sock_read=_TIMEOUT)
    url = _url(target.address).with_path(path)
    try:
        async with (
            _connector(target, target.address[1]) as connector,
            aiohttp.ClientSession(connector=connector, timeout=timeout) as session,
            session.get(url, params=query) as response,
        ):
            if response.status == 404:
                raise Unreadable(f"{target}: it has no view {path}: another role, or version?")
            if not response.ok:
                raise Unreadable(f"{target}: {await response.text(errors='replace')}")
            yield response
    except TimeoutError as error:
        raise Unreadable(f"{target}: no answer in time") from error
    except (aiohttp.ClientError, OSError, msgspec.DecodeError) as error:
        raise Unreadable(f"{target}: {error}") from error


def _url(address: Address | None) -> URL:
    host, port = address or ("", 0)
    return URL.build(scheme="http", host=host or "127.0.0.1", port=port)


@contextlib.asynccontextmanager
async def _connector(target: Target, port: int) -> AsyncIterator[aiohttp.BaseConnector | None]:
    """Forwards a pod's port to a socket in a private folder, which no other user can reach."""
    if target.pod is None or target.connection is None:
        yield None
        return

    async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            await stream.send(await reader.readuntil(b"\r\n\r\n"))  # all of a GET
            while data := await stream.receive():
                writer.write(data)
                await writer.drain()

    async with port_forward(target.connection, target.pod, port) as stream:
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.closing(await asyncio.start_unix_server(carry, f"{folder}/view")),
        ):
            try:
                yield aiohttp.UnixConnector(f"{folder}/view")
            except aiohttp.ClientError as error:
                raise aiohttp.ClientError(stream.failure or error) from error
