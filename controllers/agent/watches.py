"""The agent's watches. Which it needs follows from its firewalls, so each runs only while read."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from manager.kube.informers import Informers
from manager.kube.on_demand import OnDemandWatches
from manager.kube.store import Store
from manager.kube.watch import T, Watch

STALE_SECONDS = 10.0
"""A watch that has failed for this long may have missed a change."""
_PATIENCE_SECONDS = 30.0
"""A watch that cannot be listed holds the node's other changes up for this long."""


class Watches(OnDemandWatches):
    def __init__(self, informers: Informers, wake: Callable[[], None]) -> None:
        """`wake` hears of each change, but of a list only once it is whole."""

        def changed(watch: Watch[Any], *_: object) -> None:
            if self.running[watch].settled.is_set():
                wake()

        super().__init__(informers, lambda _: wake(), changed)
        self.is_listing = False
        """Whether this pass has read a watch whose first list is still worth waiting for."""
        self._read: set[Watch[Any]] = set()

    def read(self, watch: Watch[T]) -> Store[T] | str:
        """The watch's objects, or why they are not known. The first call starts it."""
        self._read.add(watch)
        informer = self.start(watch)
        if informer.synced.is_set():
            return informer.store
        self.is_listing |= time.monotonic() < informer.heard_at + _PATIENCE_SECONDS
        return str(informer.problem)

    @contextlib.contextmanager
    def one_pass(self) -> Iterator[None]:
        """Afterwards, stops the watches that were not read since the last pass."""
        self.is_listing = False
        yield
        self.keep_only(self._read)
        self._read.clear()

    def stale(self) -> str | None:
        """Why what was read may be out of date, if a watch keeps failing."""
        for watch, informer in self.running.items():
            has_failed = informer.problem and informer.synced.is_set()
            if has_failed and time.monotonic() > informer.failing_since + STALE_SECONDS:
                return f"cannot follow {watch}: {informer.problem}"
        return None
