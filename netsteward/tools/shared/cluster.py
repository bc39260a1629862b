"""Reading a cluster once."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import msgspec

from api.kind import NAMESPACE, POD, Kind
from api.meta import Key, show_key
from manager.kube.client import Client
from manager.kube.errors import Forbidden, NotFound
from manager.kube.listing import snapshot
from manager.kube.store import Store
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


async def read_existing(client: Client, kind: Kind, key: Key, type_: type[R]) -> R:
    """Gets one object, which needs no right to list. Raises NotFound."""
    return msgspec.json.decode(await client.get(kind, key), type=type_)


async def read_pod(client: Client, key: Key, type_: type[R]) -> R:
    """Reads a pod that the user has named. If there is none, that ends the command."""
    try:
        return await read_existing(client, POD, key, type_)
    except NotFound:
        fail(f"there is no pod {show_key(key)}")


async def read_if_allowed(client: Client, watch: Watch[T]) -> list[T]:
    """Lists the objects, or none if the user may not."""
    try:
        return await read_all(client, watch)
    except Forbidden:
        return []


class PartialReader:
    """Reads all objects, or those of some namespaces if the user may see no more."""

    def __init__(self, client: Client, namespaces: Collection[str]) -> None:
        self.unseen: dict[str, None] = {}
        """The resources of which the user may not list all."""
        self._client, self._namespaces = client, namespaces

    async def store(self, watch: Watch[T], *, needed: bool = False) -> Store[T]:
        try:
            return Store(await read_all(self._client, watch))
        except Forbidden:
            if needed and not self._namespaces:
                raise
        self.unseen[watch.kind.plural] = None
        found: list[T] = []
        for namespace in self._namespaces:
            with suppress(Forbidden, NotFound):
                if watch.kind == NAMESPACE:  # its members may get it, but list none
                    key = "", namespace
                    found.append(await read_existing(self._client, NAMESPACE, key, watch.type))
                elif watch.kind.namespaced and not watch.namespace:
                    found += await read_all(self._client, replace(watch, namespace=namespace))
        return Store(found)
