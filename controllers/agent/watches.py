"""The agent's watches. Which it needs follows from its firewalls, so each runs only while read."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic

from manager.kube.informer import Informer
from manager.kube.informers import Informers
from manager.kube.store import Store
from manager.kube.watch import T, Watch

STALE_SECONDS = 10.0
"""A watch that has failed for this long may have missed a change."""
_PATIENCE_SECONDS = 30.0
"""A watch that cannot be listed holds the node's other changes up for this long."""


@dataclass
class _Followed(Generic[T]):
    informer: Informer[T]
    stack: contextlib.ExitStack
    started: float = field(default_factory=time.monotonic)
    failing_since: float | None = None
    is_read: bool = True


class Watches(contextlib.AbstractContextManager["Watches"]):
    def __init__(self, informers: Informers, changed: Callable[[], None]) -> None:
        self.is_listing = False
        """Whether this pass has read a watch whose first list is still worth waiting for."""
        self._informers = informers
        self._changed = changed
        self._followed: dict[Watch[Any], _Followed[Any]] = {}

    def __exit__(self, *_: object) -> None:
        for followed in self._followed.values():
            followed.stack.close()

    def read(self, watch: Watch[T]) -> Store[T] | str:
        """The watch's objects, or why they are not known. The first call starts it."""
        followed = self._followed.get(watch) or self._follow(watch)
        followed.is_read = True
        if followed.informer.synced.is_set():
            return followed.informer.store
        self.is_listing |= time.monotonic() < followed.started + _PATIENCE_SECONDS
        return str(followed.informer.problem)

    @contextlib.contextmanager
    def one_pass(self) -> Iterator[None]:
        """Afterwards, stops the watches that were not read since the last pass."""
        self.is_listing = False
        yield
        for watch, followed in list(self._followed.items()):
            if not followed.is_read:
                self._followed.pop(watch).stack.close()
            followed.is_read = False

    def stale(self) -> str | None:
        """Why what was read may be out of date, if a watch keeps failing."""
        now, causes = time.monotonic(), []
        for watch, followed in self._followed.items():
            informer = followed.informer
            if informer.problem is None or not informer.synced.is_set():
                followed.failing_since = None
                continue
            followed.failing_since = max(followed.failing_since or now, informer.heard_at)
            if now - followed.failing_since > STALE_SECONDS:
                causes.append(f"cannot follow {watch}: {informer.problem}")
        return causes[0] if causes else None

    def _follow(self, watch: Watch[T]) -> _Followed[T]:
        stack, news = contextlib.ExitStack(), asyncio.Event()
        informer = stack.enter_context(self._informers.use(watch))
        stack.enter_context(informer.subscribed(lambda *_: news.set()))
        stack.callback(asyncio.create_task(self._announce(informer, news)).cancel)
        followed = self._followed[watch] = _Followed(informer, stack)
        return followed

    async def _announce(self, informer: Informer[T], news: asyncio.Event) -> None:
        """Tells of each change, but of a list only once it is whole."""
        await informer.synced.wait()
        while True:
            self._changed()
            await news.wait()
            await informer.settled.wait()
            news.clear()
