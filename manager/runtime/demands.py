"""Runs each of a reconciler's on-demand watches while some subject's last plan asks for it."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from api.meta import Key
from manager.kube.informer import Informer
from manager.kube.informers import Informers
from manager.kube.store import Store
from manager.kube.watch import Watch


class Demands:
    def __init__(
        self,
        informers: Informers,
        changed: Callable[[Watch[Any], Any, Any], None],
        plan_again: Callable[[Key], None],
    ) -> None:
        """`changed` hears of each change after a watch's first list, with both objects."""
        self._informers = informers
        self._changed = changed
        self._plan_again = plan_again
        self._subjects: dict[Watch[Any], set[Key]] = defaultdict(set)
        self._tasks: dict[Watch[Any], asyncio.Task[None]] = {}
        self.running: dict[Watch[Any], Informer[Any]] = {}

    def subjects_of(self, watch: Watch[Any]) -> set[Key]:
        return self._subjects[watch]

    def stores(self) -> dict[Watch[Any], Store[Any]]:
        """The caches that are listed, and still follow the API server."""
        return {
            watch: informer.store
            for watch, informer in self.running.items()
            if informer.synced.is_set() and not informer.problem
        }

    def update(self, subject: Key, wanted: Collection[Watch[Any]]) -> None:
        """Replaces what this subject asks for."""
        for watch in self._tasks.keys() - wanted:
            self._subjects[watch].discard(subject)
            if not self._subjects[watch]:
                self._tasks.pop(watch).cancel()
        for watch in wanted:
            if watch not in self._tasks:
                self._tasks[watch] = asyncio.create_task(self._follow(watch))
            elif subject not in self._subjects[watch]:
                self._plan_again(subject)  # it may have missed a change since it was planned
            self._subjects[watch].add(subject)

    def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        self._tasks.clear()
        self._subjects.clear()

    async def _follow(self, watch: Watch[Any]) -> None:
        with self._informers.use(watch) as informer:
            self.running[watch] = informer
            try:
                await informer.synced.wait()
                with informer.subscribed(partial(self._changed, watch)):
                    for subject in self._subjects[watch]:
                        self._plan_again(subject)
                    await asyncio.Event().wait()
            finally:
                del self.running[watch]
