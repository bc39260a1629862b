"""The lookups, in a file that outlasts the agent. Open addresses need none: the kernel has them."""

import contextlib
import time
from pathlib import Path
from typing import Literal

import msgspec
import structlog

from controllers.agent.names.ledger import Ledger, PastLookup, SavedClient

log = structlog.get_logger()

FILE_NAME = "lookups.msgpack"
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_INTERVAL_SECONDS = 30.0


class _Document(msgspec.Struct):
    format: Literal[1]
    boot_id: str
    """Its times, and the flows that it names, mean nothing after a reboot."""
    clients: list[SavedClient]
    history: list[PastLookup]


class SavedLookups:
    """Reads and writes the file in a folder. Without a folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder and folder / FILE_NAME
        self._due = time.monotonic() + _INTERVAL_SECONDS
        self._version = 0

    def read(self, ledger: Ledger) -> None:
        if self._path is None or not self._path.exists():
            return
        try:
            document = msgspec.msgpack.decode(self._path.read_bytes(), type=_Document)
        except (OSError, ValueError) as error:
            log.warning("ignoring the saved lookups", file=str(self._path), error=str(error))
            return
        if document.boot_id == BOOT_ID.read_text():
            ledger.restore(document.clients, document.history)

    def write(
        self,
        ledger: Ledger,
        lock: contextlib.AbstractContextManager[bool],
        *,
        at_once: bool = False,
    ) -> None:
        """Saves what has changed, at most every half minute."""
        is_due = at_once or time.monotonic() >= self._due
        if self._path is None or not is_due or ledger.version == self._version:
            return
        with lock:
            document = _Document(1, BOOT_ID.read_text(), ledger.save(), list(ledger.history))
            self._version, self._due = ledger.version, time.monotonic() + _INTERVAL_SECONDS
        partial = self._path.with_suffix(".new")
        try:
            partial.write_bytes(msgspec.msgpack.encode(document))
            partial.replace(self._path)
        except OSError as error:
            log.warning("cannot save the lookups", file=str(self._path), error=error.strerror)
