"""Queries that were sent upstream directly, and how the general path takes one over."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from dataplane.dns.fast.replies import Form
from dataplane.dns.forward.attempts import UpstreamAttempts
from dataplane.dns.forward.exchange import Exchange, SentQuery
from dataplane.dns.forward.upstream import Upstream
from dataplane.dns.limits import Limits
from dataplane.dns.message.names import Name
from dataplane.dns.request import Client
from dataplane.dns.scheduler import FairScheduler

InGeneral = Callable[[bytes, Client, float, bytes], object]
"""Puts a packet on the general path, with its client, its time and its source."""


class DirectQuery(SentQuery):
    upstream: Upstream
    sent_at: float
    key: bytes
    name: Name
    asked: bytes
    """The question as the upstream has it."""
    form: Form
    packet: bytes
    client: Client
    received_at: float
    source: bytes
    in_general: InGeneral
    exchange: Exchange | None
    """The one that has taken it over."""


class UnderwayQueries:
    def __init__(self, scheduler: FairScheduler, limits: Limits) -> None:
        self.underway: dict[bytes, DirectQuery] = {}
        """By cache key. Whoever gets a plain answer removes its own."""
        self._offered: dict[bytes, DirectQuery] = {}
        """While a query starts again: what the attempts for its key should resume."""
        self._scheduler = scheduler
        self._seconds = limits.direct_seconds
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None

    def add(self, query: DirectQuery) -> None:
        self.underway[query.key] = query
        if self._timer is None:
            self._timer = self._loop.call_later(self._seconds, self._hand_over_slow)

    def hand_over(self, key: bytes) -> Exchange | None:
        """Starts a query again on the general path. Returns any exchange that awaits its reply."""
        if (query := self.underway.pop(key, None)) is None:
            return None
        self._offered[key] = query
        try:
            query.in_general(query.packet, query.client, query.received_at, query.source)
        finally:
            del self._offered[key]
        exchange, query.exchange = query.exchange, None
        if exchange is None:
            query.close()
        return exchange

    def hand_over_all(self) -> None:
        for key in list(self.underway):
            self.hand_over(key)

    def waited(self, key: bytes) -> float:
        return time.monotonic() - self._offered[key].sent_at if key in self._offered else 0

    def resume(self, key: bytes, attempts: UpstreamAttempts) -> bool:
        if (query := self._offered.get(key)) is None:
            return False
        query.exchange = attempts.resume(query.upstream, query, query.sent_at)
        return query.exchange is not None

    def _hand_over_slow(self) -> None:
        """Hands over those that are due. With one timer, each may wait up to twice its time."""
        self._timer = None
        due = time.monotonic() - self._seconds
        for key in [key for key, each in self.underway.items() if each.sent_at <= due]:
            self._scheduler.run(b"", partial(self.hand_over, key))
        if self.underway:
            self._timer = self._loop.call_later(self._seconds, self._hand_over_slow)
