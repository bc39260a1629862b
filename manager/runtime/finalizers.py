"""Decides when kopf, which puts finalizers on and takes them off, has to run."""

import asyncio
import importlib
from typing import Any

import structlog

from api.meta import Object, ObjectMeta
from manager.kube.client import Client
from manager.kube.informer import Informer
from manager.waiting import is_set_within

log = structlog.get_logger()

_PATIENCE = 10.0
_RESTART_DELAY = 1.0


class Finalizers:
    """Runs kopf from when a subject needs it until nothing has moved for a while.

    That one rule keeps an idle kopf from competing with DNS for the interpreter, and replaces one
    that is stuck, whether on a silent watch, a lost right or a CRD that was made again.
    """

    def __init__(self, finalizer: str, subjects: Informer[Any], client: Client) -> None:
        self._finalizer = finalizer
        self._subjects = subjects
        self._client = client
        self._released: set[str] = set()
        self._due: set[str] = set()
        self._moved = asyncio.Event()
        self._release_changed = asyncio.Event()

    def release(self, subject: ObjectMeta) -> None:
        """Lets a deleted subject go: its children are gone."""
        self._released.add(subject.uid)
        self._release_changed.set()
        self._note(subject)

    async def until_released(self, uid: str) -> None:
        while uid not in self._released:
            self._release_changed.clear()
            await self._release_changed.wait()

    async def run(self) -> None:
        with self._subjects.subscribed(self._subject_changed):
            for subject in self._subjects.store.all():
                self._note(subject.metadata)
            while True:
                while not self._due:
                    self._moved.clear()
                    await self._moved.wait()
                await self._run_kopf()

    async def _run_kopf(self) -> None:
        # kopf takes a second to import, and queries must not wait for that.
        await asyncio.to_thread(importlib.import_module, "manager.runtime.kopf_thread")
        from manager.runtime.kopf_thread import KopfThread

        kopf = KopfThread(self._subjects.watch, self._finalizer, self._client, self.until_released)
        ended = kopf.start()
        ended.add_done_callback(lambda _: self._moved.set())
        try:
            while not ended.done():
                self._moved.clear()
                if not await is_set_within(self._moved, _PATIENCE):
                    break
        finally:
            kopf.stop()
        await asyncio.wait([ended], timeout=_PATIENCE)
        if error := ended.result() if ended.done() else "kopf did not stop in time":
            log.warning("finalizers are not being updated", finalizer=self._finalizer, error=error)
            await asyncio.sleep(_RESTART_DELAY)

    def _subject_changed(self, old: Object | None, new: Object | None) -> None:
        if old is not None and (new is None or new.metadata.uid != old.metadata.uid):
            self._released.discard(old.metadata.uid)
            self._set_due(old.metadata.uid, due=False)
        if new is not None:
            self._note(new.metadata)

    def _note(self, subject: ObjectMeta) -> None:
        if not subject.deletion_timestamp:  # a restore of etcd can undo a deletion
            self._released.discard(subject.uid)
        held = self._finalizer in subject.finalizers
        due = held and subject.uid in self._released if subject.deletion_timestamp else not held
        self._set_due(subject.uid, due=due)

    def _set_due(self, uid: str, *, due: bool) -> None:
        if due != (uid in self._due):
            self._due ^= {uid}
            self._moved.set()
