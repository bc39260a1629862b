"""The table, in a file that outlasts a reboot."""

import asyncio
import contextlib
import os
import zlib
from pathlib import Path
from typing import Literal

import msgspec
import structlog

from controllers.agent.table.content import Content
from dataplane.nft.netlink.objects import Chain, Counter, Object, Rule, Set, Table

log = structlog.get_logger()

FILE_NAME = "table.msgpack"
_KINDS: dict[str, type[Object]] = {
    "table": Table,
    "chain": Chain,
    "rule": Rule,
    "set": Set,
    "counter": Counter,
}


class _Document(msgspec.Struct, omit_defaults=True):
    format: Literal[1]
    objects: bytes
    """In MessagePack: a list in which each item maps a kind to the fields of one object."""
    crc32: int
    newer: "_Document | None" = None
    """The kernel's table, while the API server has answered only with the one above."""


class SavedTable:
    """Reads and writes the file in a folder. Without a folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self.proven: Content | None = None
        """The last table with which the API server answered, as the file has it."""
        self._held: Content | None = None
        self.problem: str | None = None
        self._path = folder and folder / FILE_NAME

    async def read(self) -> Content | None:
        """The table that the kernel last held."""
        if self._path is None:
            return None
        try:
            data = await asyncio.to_thread(self._path.read_bytes)
            document = msgspec.msgpack.decode(data, type=_Document)
            proven = _decode(document)
            self._held = _decode(document.newer) if document.newer else proven
            self.proven = proven
        except FileNotFoundError:
            pass
        except (OSError, ValueError, KeyError) as error:
            log.error("ignoring the saved rules", file=str(self._path), error=str(error))
        return self._held

    async def write(self, held: Content, proven: Content | None) -> None:
        """Saves both tables. A failure is reported in `problem`, and the next call tries again."""
        proven = proven or held
        if self._path is None or (held is self._held and proven is self.proven):
            return
        try:
            await asyncio.to_thread(_replace, self._path, held, proven)
        except OSError as error:
            problem = f"cannot save the rules for a reboot in {self._path}: {error.strerror}"
            if problem != self.problem:
                log.error(problem)
            self._held, self.problem = None, problem
            with contextlib.suppress(OSError):  # outdated rules must not come back at a reboot
                self._path.unlink()
        else:
            self._held, self.proven, self.problem = held, proven, None


def _decode(document: _Document) -> Content:
    if zlib.crc32(document.objects) != document.crc32:
        raise ValueError("the file is damaged")
    objects = [
        msgspec.msgpack.decode(fields, type=_KINDS[kind])
        for item in msgspec.msgpack.decode(document.objects, type=list[dict[str, msgspec.Raw]])
        for kind, fields in item.items()
    ]
    return Content.inherited(objects)


def _encode(content: Content) -> _Document:
    kinds = {type_: kind for kind, type_ in _KINDS.items()}
    objects = msgspec.msgpack.encode([{kinds[type(each)]: each} for each in content.objects])
    return _Document(1, objects, zlib.crc32(objects))


def _replace(path: Path, held: Content, proven: Content) -> None:
    document = _encode(proven)
    document.newer = None if held is proven else _encode(held)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        file.write(msgspec.msgpack.encode(document))
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
