"""Collects finished queries for a viewer, but only so many that the answers hardly slow down.

A viewer that has used up its budget is detached until its next sample, so the rest costs nothing.
"""

import asyncio
import contextlib
import random
import time
from typing import NamedTuple

from msgspec.structs import replace

from dataplane.dns.finished import FinishedQuery
from dataplane.dns.server import Server

_BURST_SECONDS = 2.0
_KEPT_BYTES = 512  # of a reply: its header and its question always fit
_PERIOD = 0.1, 0.3  # of random length, or a client that asks at a steady beat could be missed


class Sample(NamedTuple):
    queries: list[FinishedQuery]
    total: int
    """All that were answered since the last sample."""


class Sampler(contextlib.ExitStack):
    """Collects from when it is made until it is closed, and `at_most` in one sample."""

    def __init__(self, server: Server, per_second: int, at_most: float) -> None:
        super().__init__()
        self._server = server
        self._per_second = per_second
        self._at_most = at_most
        self._budget = per_second * _BURST_SECONDS
        self._queries: list[FinishedQuery] = []
        self._answered = self._count_answered()
        self._since = time.monotonic()
        self._detaching: asyncio.Handle | None = None
        self._attach()

    async def next(self, viewers: int) -> Sample:
        """Waits for a period to pass. All viewers together get the rate of one."""
        await asyncio.sleep(random.uniform(*_PERIOD))
        answered, now = self._count_answered(), time.monotonic()
        sample = Sample(self._queries, answered - self._answered)
        earned = self._per_second * (now - self._since) / viewers
        left = self._budget - len(sample.queries)
        self._budget = min(left + earned, self._per_second * _BURST_SECONDS)
        self._queries, self._answered, self._since = [], answered, now
        self._attach()
        return sample

    def _attach(self) -> None:
        if self._detaching is not None:
            self._detaching.cancel()
            self._detaching = None
        self.close()
        self._room = min(self._budget, self._at_most)
        self.enter_context(self._server.observed_by(self._observe))

    def _observe(self, finished: FinishedQuery) -> None:
        if len(self._queries) < self._room:
            if len(finished.reply) > _KEPT_BYTES:
                finished = replace(finished, reply=finished.reply[:_KEPT_BYTES])
            self._queries.append(finished)
        elif self._detaching is None:  # not now: the server is going through its observers
            self._detaching = asyncio.get_running_loop().call_soon(self.close)

    def _count_answered(self) -> int:
        return sum(sum(tally.responses) for tally in self._server.tallies.values())
