"""Questions that the express path has sent, and how one of them becomes an ordinary errand."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from dataplane.dns.forward.attempts import UpstreamAttempts
from dataplane.dns.forward.exchange import Exchange, SentQuery
from dataplane.dns.forward.upstream import Upstream
from dataplane.dns.limits import Limits
from dataplane.dns.scheduler import FairScheduler


class Underway(SentQuery):
    upstream: Upstream
    sent_at: float
    start_again: Callable[[Any], None]
    """Given this object, it puts the client's query on the general path."""
    exchange: Exchange | None
    """The one that has taken it over."""


class UnderwayQueries:
    def __init__(self, scheduler: FairScheduler, limits: Limits) -> None:
        self.underway: dict[bytes, Underway] = {}
        """By cache key. Whoever gets a plain answer removes its own."""
        self._offered: dict[bytes, Underway] = {}
        """While a query starts again: what the flight for its key should resume."""
        self._scheduler = scheduler
        self._seconds = limits.direct_seconds
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None

    def add(self, key: bytes, underway: Underway) -> None:
        self.underway[key] = underway
        if self._timer is None:
            self._timer = self._loop.call_later(self._seconds, self._hand_over_slow)

    def hand_over(self, key: bytes) -> Exchange | None:
        """Returns the exchange that now waits for the reply, if the general path wants one."""
        if (underway := self.underway.pop(key, None)) is None:
            return None
        self._offered[key] = underway
        try:
            underway.start_again(underway)
        finally:
            del self._offered[key]
        exchange, underway.exchange = underway.exchange, None
        if exchange is None:
            underway.close()
        return exchange

    def hand_over_all(self) -> None:
        for key in list(self.underway):
            self.hand_over(key)

    def waited(self, key: bytes) -> float:
        return time.monotonic() - self._offered[key].sent_at if key in self._offered else 0

    def resume(self, key: bytes, attempts: UpstreamAttempts) -> bool:
        if (underway := self._offered.get(key)) is None:
            return False
        underway.exchange = attempts.resume(underway.upstream, underway, underway.sent_at)
        return underway.exchange is not None

    def _hand_over_slow(self) -> None:
        """One timer serves them all, so each may wait up to twice its time."""
        self._timer = None
        due = time.monotonic() - self._seconds
        for key in [key for key, each in self.underway.items() if each.sent_at <= due]:
            self._scheduler.run(b"", partial(self.hand_over, key))
        if self.underway:
            self._timer = self._loop.call_later(self._seconds, self._hand_over_slow)
