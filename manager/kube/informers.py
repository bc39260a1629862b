"""Informers shared between controllers. Each runs only while something uses it."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from prometheus_client import Gauge

from manager.kube.client import Client
from manager.kube.informer import Informer
from manager.kube.watch import T, Watch

AGE = Gauge(
    "netsteward_watch_age_seconds",
    "Time since the API server last confirmed a cache. Under 30 while all is well.",
    ["watch"],
)
OBJECTS = Gauge("netsteward_watch_objects", "Objects in a cache.", ["watch"])


class Informers:
    def __init__(self, client: Client, watch_seconds: float = 30.0) -> None:
        self._client = client
        self._watch_seconds = watch_seconds
        self._running: dict[Watch[Any], tuple[Informer[Any], asyncio.Task[None]]] = {}
        self._users: Counter[Watch[Any]] = Counter()

    @contextlib.contextmanager
    def use(self, watch: Watch[T]) -> Iterator[Informer[T]]:
        """The running informer for `watch`. Await its `synced` before trusting an absence."""
        if watch not in self._running:
            self._start(watch)
        self._users[watch] += 1
        try:
            yield self._running[watch][0]
        finally:
            self._users[watch] -= 1
            if not self._users[watch]:
                self._stop(watch)

    def first_lists_progress(self) -> int:
        """The objects that have arrived for caches whose first list is under way."""
        informers = (informer for informer, _ in self._running.values())
        return sum(len(each.store) for each in informers if not each.synced.is_set())

    def _start(self, watch: Watch[T]) -> None:
        informer = Informer(self._client, watch, self._watch_seconds)
        self._running[watch] = informer, asyncio.create_task(informer.run(), name=f"watch {watch}")
        self._measure(str(watch))

    def _stop(self, watch: Watch[T]) -> None:
        del self._users[watch]
        self._running.pop(watch)[1].cancel()
        self._measure(str(watch))

    def _measure(self, name: str) -> None:
        """Updates the gauges of the watches that have this name. The stalest gives the age."""
        named = [informer for watch, (informer, _) in self._running.items() if str(watch) == name]
        if named:
            AGE.labels(name).set_function(lambda: time.monotonic() - min(i.heard_at for i in named))
            OBJECTS.labels(name).set_function(named[0].store.__len__)
        else:
            AGE.remove(name)
            OBJECTS.remove(name)
