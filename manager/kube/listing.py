"""Paged lists, decoded so that one unreadable object does not hide the others."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Generic

import msgspec
import structlog

from api.meta import Identity, Model, show_key
from manager.kube.client import Client
from manager.kube.errors import ReplyTooLarge
from manager.kube.store import Store
from manager.kube.watch import T, Watch
from manager.pacing import Pacer

log = structlog.get_logger()

_FIRST_PAGE = 64
_LARGE_OBJECT = 128 * 1024  # a type that packs one of this size holds the loop for milliseconds


class _ListMeta(Model):
    resource_version: str = ""
    continuation: str = msgspec.field(default="", name="continue")


class _RawPage(msgspec.Struct):
    metadata: _ListMeta
    items: list[msgspec.Raw] | None = None


class Unreadable(Model):
    """An object that exists but does not fit its type, or a bookmark."""

    metadata: Identity


@dataclass(frozen=True)
class Page(Generic[T]):
    version: str
    items: list[T | Unreadable]


@cache
def _decoder(type_: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(type_)


def identify(raw: bytes | msgspec.Raw) -> Unreadable:
    found: Unreadable = _decoder(Unreadable).decode(raw)
    return found


async def decode(watch: Watch[T], raw: bytes | msgspec.Raw) -> T | Unreadable:
    """Reads one object; a large one in a thread, so that queries are answered meanwhile."""
    read = _decoder(watch.type).decode
    try:
        item: T = read(raw) if len(raw) < _LARGE_OBJECT else await asyncio.to_thread(read, raw)
    except msgspec.ValidationError as error:
        unreadable = identify(raw)
        name = show_key(unreadable.metadata.key)
        log.warning("ignoring an unreadable object", watch=str(watch), name=name, error=str(error))
        return unreadable
    return item


async def pages(client: Client, watch: Watch[T]) -> AsyncIterator[Page[T]]:
    """One consistent snapshot, a page at a time. The server can limit a page only by count."""
    raw, limit = await _fetch(client, watch, "", _FIRST_PAGE)
    while continuation := raw.metadata.continuation:
        # The server works on the next page while we take this one in.
        following = asyncio.create_task(_fetch(client, watch, continuation, limit))
        try:
            yield await _decoded(watch, raw)
            raw, limit = await following
        finally:
            following.cancel()
    yield await _decoded(watch, raw)


async def _fetch(
    client: Client, watch: Watch[T], continuation: str, limit: int
) -> tuple[_RawPage, int]:
    """The page, and how many objects the next should have."""
    limits = client.connection.limits
    limit = min(limit, limits.page_objects)
    while True:
        try:
            max_bytes = 2 * limits.page_bytes if limit > 1 else 0
            body = await client.list_page(watch, continuation, limit, max_bytes)
        except ReplyTooLarge:
            limit = max(1, limit // 8)
            continue
        raw: _RawPage = _decoder(_RawPage).decode(body)
        fitting = len(raw.items or ()) * limits.page_bytes // len(body)
        return raw, max(1, min(fitting or limit, 2 * limit))


async def _decoded(watch: Watch[T], raw: _RawPage) -> Page[T]:
    items, pacer = [], Pacer()
    for item in raw.items or ():
        items.append(await decode(watch, item))
        await pacer.pace()
    return Page(raw.metadata.resource_version, items)


async def current_version(client: Client, watch: Watch[T]) -> str:
    """The server's latest version, from a list of one name: selectors would make it search."""
    cheap = replace(watch, labels="", fields="", metadata_only=True)
    raw: _RawPage = _decoder(_RawPage).decode(await client.list_page(cheap, "", 1))
    return raw.metadata.resource_version


async def snapshot(client: Client, watch: Watch[T]) -> Store[T]:
    """What an informer would hold now, for a command that reads once."""
    return Store(
        [
            item
            async for page in pages(client, watch)
            for item in page.items
            if not isinstance(item, Unreadable)
        ]
    )
