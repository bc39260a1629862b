"""The last table with which the API server answered, in a file that outlasts a reboot."""

import asyncio
import contextlib
import os
import zlib
from pathlib import Path
from typing import Literal

import msgspec
import structlog

from controllers.agent.content import Content
from dataplane.nft.objects import Chain, Counter, Object, Rule, Set, Table

log = structlog.get_logger()

FILE_NAME = "table.msgpack"
_KINDS: dict[str, type[Object]] = {
    "table": Table,
    "chain": Chain,
    "rule": Rule,
    "set": Set,
    "counter": Counter,
}


class _Document(msgspec.Struct):
    format: Literal[1]
    objects: bytes
    """In MessagePack: a list in which each item maps a kind to the fields of one object."""
    crc32: int


class Saved:
    """Without a folder, nothing is kept."""

    def __init__(self, folder: Path | None = None) -> None:
        self.content: Content | None = None
        """What was read from the file, or last written to it."""
        self.problem: str | None = None
        self._path = folder and folder / FILE_NAME

    async def read(self) -> Content | None:
        if self._path is None:
            return None
        try:
            data = await asyncio.to_thread(self._path.read_bytes)
            self.content = Content.inherited(_decode(data))
        except FileNotFoundError:
            pass
        except (OSError, ValueError, KeyError) as error:
            log.error("ignoring the saved rules", file=str(self._path), error=str(error))
        return self.content

    async def write(self, content: Content) -> None:
        """A failure is reported in `problem`, and the next call tries again."""
        if self._path is None or content is self.content:
            return
        try:
            await asyncio.to_thread(_replace, self._path, content)
        except OSError as error:
            problem = f"cannot save the rules for a reboot in {self._path}: {error.strerror}"
            if problem != self.problem:
                log.error(problem)
            self.problem = problem
            with contextlib.suppress(OSError):  # outdated rules must not come back at a reboot
                self._path.unlink()
        else:
            self.content, self.problem = content, None


def _decode(data: bytes) -> list[Object]:
    document = msgspec.msgpack.decode(data, type=_Document)
    if zlib.crc32(document.objects) != document.crc32:
        raise ValueError("the file is damaged")
    return [
        msgspec.msgpack.decode(fields, type=_KINDS[kind])
        for item in msgspec.msgpack.decode(document.objects, type=list[dict[str, msgspec.Raw]])
        for kind, fields in item.items()
    ]


def _replace(path: Path, content: Content) -> None:
    kinds = {type_: kind for kind, type_ in _KINDS.items()}
    objects = msgspec.msgpack.encode([{kinds[type(each)]: each} for each in content.objects])
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        file.write(msgspec.msgpack.encode(_Document(1, objects, zlib.crc32(objects))))
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
