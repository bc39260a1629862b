"""Reading a cluster once."""

from typing import TypeVar

import msgspec

from api.kind import POD
from api.meta import Key, show_key
from manager.kube.client import Client
from manager.kube.errors import Forbidden, NotFound
from manager.kube.listing import snapshot
from manager.kube.watch import T, Watch
from netsteward.tools.shared.output import fail

R = TypeVar("R")


async def read_all(client: Client, watch: Watch[T]) -> list[T]:
    """Lists the objects. A kind whose CRD is not installed has none."""
    try:
        return (await snapshot(client, watch)).all()
    except NotFound:
        if not watch.kind.is_custom:
            raise
        return []


async def read_one(client: Client, watch: Watch[T]) -> T | None:
    """Reads the object that the watch names, if it exists."""
    return next(iter(await read_all(client, watch)), None)


async def read_pod(client: Client, key: Key, type_: type[R]) -> R:
    """Reads a pod that the user has named. If there is none, that ends the command."""
    try:
        return msgspec.json.decode(await client.get(POD, key), type=type_)
    except NotFound:
        fail(f"there is no pod {show_key(key)}")


async def read_if_allowed(client: Client, watch: Watch[T]) -> list[T]:
    """Lists the objects, or none if the user may not."""
    try:
        return await read_all(client, watch)
    except Forbidden:
        return []
