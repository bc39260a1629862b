"""A work queue of keys, with client-go's guarantees, in which namespaces take turns."""

import asyncio
import random
from collections import OrderedDict, deque

from prometheus_client import Counter, Gauge

from api.meta import Key

FIRST_RETRY = 0.1
LAST_RETRY = 15.0

DEPTH = Gauge("workqueue_depth", "Keys that wait for a worker.", ["name", "controller"])
ADDS = Counter("workqueue_adds", "Keys queued, after merging.", ["name", "controller"])
RETRIES = Counter("workqueue_retries", "Keys queued again after an error.", ["name", "controller"])


class WorkQueue:
    """Hands out keys to work on: duplicates merge, and a key never runs twice at once.

    A key that is added during its run runs again. Each namespace's keys keep their order, and
    namespaces take turns, so that one's backlog delays no other.
    """

    def __init__(self, name: str) -> None:
        self._lines: OrderedDict[str, deque[Key]] = OrderedDict()
        self._waiting = asyncio.Semaphore(0)
        self._dirty: set[Key] = set()
        self._running: set[Key] = set()
        self._timers: dict[Key, tuple[float, asyncio.TimerHandle]] = {}
        self._failures: dict[Key, int] = {}
        self._depth = DEPTH.labels(name, name)
        self._adds = ADDS.labels(name, name)
        self._retries = RETRIES.labels(name, name)

    def add(self, key: Key) -> None:
        if key in self._dirty:
            return
        self._dirty.add(key)
        self._adds.inc()
        self._depth.set(len(self._dirty))
        if key not in self._running:
            self._line_up(key)

    def add_after(self, key: Key, seconds: float) -> None:
        """Adds a key later. The earliest of several delays counts, and any run ends them."""
        loop = asyncio.get_running_loop()
        due = loop.time() + seconds
        if key not in self._timers or due < self._timers[key][0]:
            self._cancel_timer(key)
            self._timers[key] = due, loop.call_later(seconds, self.add, key)

    async def get(self) -> Key:
        await self._waiting.acquire()
        namespace, line = self._lines.popitem(last=False)
        key = line.popleft()
        if line:
            self._lines[namespace] = line
        self._dirty.remove(key)
        self._running.add(key)
        self._cancel_timer(key)
        self._depth.set(len(self._dirty))
        return key

    def done(self, key: Key, *, failed: bool = False) -> None:
        """Ends a run. A failed one comes back after a delay that doubles each time."""
        self._running.remove(key)
        if key in self._dirty:
            self._line_up(key)
        if not failed:
            self._failures.pop(key, None)
            return
        failures = self.failures(key)
        self._failures[key] = failures + 1
        self._retries.inc()
        delay = min(FIRST_RETRY * 2 ** min(failures, 16), LAST_RETRY)
        self.add_after(key, delay * random.uniform(0.8, 1))

    def failures(self, key: Key) -> int:
        """How many runs of the key have failed in a row."""
        return self._failures.get(key, 0)

    def close(self) -> None:
        for key in list(self._timers):
            self._cancel_timer(key)
        self._depth.set(0)

    def _line_up(self, key: Key) -> None:
        self._lines.setdefault(key[0], deque()).append(key)
        self._waiting.release()

    def _cancel_timer(self, key: Key) -> None:
        if key in self._timers:
            self._timers.pop(key)[1].cancel()
