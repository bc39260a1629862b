"""Watches that start and stop while the process runs, as its need for them comes and goes."""

import asyncio
import contextlib
from collections.abc import Callable, Container
from typing import Any

from manager.kube.informer import Informer
from manager.kube.informers import Informers
from manager.kube.watch import T, Watch


class OnDemandWatches:
    """Runs each watch from `start` until `keep_only` leaves it out, or until `close`."""

    def __init__(
        self,
        informers: Informers,
        listed: Callable[[Watch[Any]], None],
        changed: Callable[[Watch[Any], Any, Any], None],
    ) -> None:
        """Takes two handlers, which must not block.

        `listed` hears when a first list is whole, and a later one that changed something.
        `changed` hears of each change after the first list, with the old and the new object.
        """
        self.running: dict[Watch[Any], Informer[Any]] = {}
        self._informers = informers
        self._listed = listed
        self._changed = changed
        self._stacks: dict[Watch[Any], contextlib.ExitStack] = {}

    def start(self, watch: Watch[T]) -> Informer[T]:
        """Returns the watch's informer, which may be running already."""
        if watch not in self.running:
            stack = self._stacks[watch] = contextlib.ExitStack()
            self.running[watch] = stack.enter_context(self._informers.use(watch))
            stack.callback(asyncio.create_task(self._announce(self.running[watch])).cancel)
        return self.running[watch]

    def keep_only(self, watches: Container[Watch[Any]]) -> None:
        for watch in [each for each in self.running if each not in watches]:
            del self.running[watch]
            self._stacks.pop(watch).close()

    def close(self) -> None:
        self.keep_only(())

    async def _announce(self, informer: Informer[T]) -> None:
        changed_by_a_list = asyncio.Event()

        def changed(old: T | None, new: T | None) -> None:
            if self.running.get(informer.watch) is informer:  # a cancellation takes a moment
                self._changed(informer.watch, old, new)
            if not informer.settled.is_set():
                changed_by_a_list.set()

        await informer.synced.wait()
        with informer.subscribed(changed):
            while True:
                self._listed(informer.watch)
                await changed_by_a_list.wait()
                await informer.settled.wait()
                changed_by_a_list.clear()
