"""Shares the event loop's time among clients.

Work runs at once until a millisecond of it has been done. From then on it waits in a queue for its
client, and each round of the loop serves the queues for another millisecond, always the one that
has had the least time. So a client that asks little is served next, however much another asks, and
one client alone gets all the time there is. Watches, probes and the Lease run between the rounds.
"""

import asyncio
import heapq
from collections import Counter, deque
from collections.abc import Callable
from operator import attrgetter

from dataplane.dns.limits import Limits

Job = Callable[[], object]


class _Queue:
    def __init__(self, client: bytes, seconds: float) -> None:
        self.client = client
        self.seconds = seconds
        """The time that it has had, counted from where the others stood when it came."""
        self.jobs: deque[tuple[Job, int, int, float]] = deque()
        self.size = 0

    def __lt__(self, other: "_Queue") -> bool:
        return self.seconds < other.seconds


class FairScheduler:
    def __init__(
        self, limits: Limits, limits_reached: Counter[str], clock: Callable[[], float]
    ) -> None:
        self.left = limits.turn_seconds
        """Seconds for which work may still run at once. None are left while any work waits."""
        self._limits = limits
        self._limits_reached = limits_reached
        self._clock = clock
        self._loop = asyncio.get_running_loop()
        self._queues: dict[bytes, _Queue] = {}
        self._order: list[_Queue] = []
        self._level = 0.0
        self._size = 0
        self._scheduled = False

    def run(self, client: bytes, job: Job, size: int = 0) -> None:
        """Runs the job now if there is time, and else queues it."""
        if self.left > 0:
            started = self._clock()
            job()
            self.left -= self._clock() - started
            if self.left <= 0:
                self._end_turn()
        else:
            self.queue(client, job, size)

    def queue(self, client: bytes, job: Job, size: int = 0, packets: int = 1) -> None:
        """Queues a job. One with a `size` holds that many bytes of packets, and may be dropped."""
        if (queue := self._queues.get(client)) is None:
            queue = self._queues[client] = _Queue(client, self._level)
            heapq.heappush(self._order, queue)
        queue.jobs.append((job, size, packets, self._clock()))
        queue.size += size
        self._size += size
        if self._size > self._limits.queued_bytes:
            self._make_room()
        self._end_turn()

    def _end_turn(self) -> None:
        self.left = 0.0
        if not self._scheduled:
            self._scheduled = True
            self._loop.call_soon(self._serve)

    def _serve(self) -> None:
        turn_ends = self._clock() + self._limits.turn_seconds
        try:
            while self._order:
                self._serve_next()
                if self._clock() >= turn_ends:
                    break
        finally:
            if self._order:
                self._loop.call_soon(self._serve)
            else:
                self._scheduled, self.left, self._level = False, self._limits.turn_seconds, 0.0

    def _serve_next(self) -> None:
        queue, started = heapq.heappop(self._order), self._clock()
        self._level = queue.seconds
        try:
            if queue.jobs:
                job, size, packets, queued_at = queue.jobs.popleft()
                queue.size -= size
                self._size -= size
                if size and started - queued_at > self._limits.queued_seconds:
                    self._limits_reached["busy"] += packets
                else:
                    job()
        finally:
            queue.seconds += self._clock() - started
            if queue.jobs:
                heapq.heappush(self._order, queue)
            else:
                del self._queues[queue.client]

    def _make_room(self) -> None:
        """Drops the older half of the largest queues. Freeing much at once makes this rare."""
        for queue in sorted(self._queues.values(), key=attrgetter("size"), reverse=True):
            half, kept = queue.size // 2, []
            while queue.size > half:
                _, size, packets, _ = entry = queue.jobs.popleft()
                if size:
                    queue.size -= size
                    self._size -= size
                    self._limits_reached["busy"] += packets
                else:
                    kept.append(entry)
            queue.jobs.extendleft(reversed(kept))
            if self._size <= self._limits.queued_bytes * 7 // 8:
                return
