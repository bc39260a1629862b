"""Keeps the pending queries and their clients within limits, and hands out the outcomes."""

from collections import Counter
from collections.abc import Sized
from functools import partial

from dataplane.dns.forward.cache import Cache
from dataplane.dns.forward.pending import PendingQuery, Waiter
from dataplane.dns.forward.route import Route
from dataplane.dns.forward.shedding import NamespaceOf, heaviest_queries, heaviest_waiters
from dataplane.dns.limits import Limits
from dataplane.dns.message.names import ROOT
from dataplane.dns.message.records import REFUSED, Answer, Cause
from dataplane.dns.message.response import Response
from dataplane.dns.scheduler import FairScheduler

_REPLIES_PER_JOB = 16
_SHED_PART = 10  # a tenth goes at once, so that weighing them all is rare


class WaitList:
    """The pending queries. Those in `direct` count towards the limits too, but cannot be shed."""

    def __init__(
        self,
        limits: Limits,
        limits_reached: Counter[str],
        scheduler: FairScheduler,
        cache: Cache,
        direct: Sized,
        namespace_of: NamespaceOf,
    ) -> None:
        self.queries: dict[tuple[Route, bytes], PendingQuery] = {}
        """By route and cache key."""
        self.waiter_count = 0
        self._limits = limits
        self._limits_reached = limits_reached
        self._scheduler = scheduler
        self._cache = cache
        self._direct = direct
        self._namespace_of = namespace_of

    def add(self, query: PendingQuery) -> None:
        self.queries[query.route, query.key] = query
        query.route.pending_count += 1

    def remove(self, query: PendingQuery) -> None:
        """Stops its attempts and its timer. Its clients still wait for `release`."""
        del self.queries[query.route, query.key]
        query.route.pending_count -= 1
        if query.attempts is not None:
            query.attempts.cancel()
            query.attempts = None  # they refer to the query, and the collector is slow
        if query.stale_timer is not None:
            query.stale_timer.cancel()

    def join(self, query: PendingQuery, client: bytes, waiter: Waiter) -> None:
        self.waiter_count += 1
        query.waiters.setdefault(client, []).append(waiter)

    def release(self, query: PendingQuery, outcome: Response | Answer) -> None:
        """Gives the outcome to all who wait for the query."""
        by_client, query.waiters = query.waiters, {}
        for client, waiters in by_client.items():
            if len(by_client) == len(waiters) == 1:
                self.waiter_count -= 1
                waiters[0](outcome)
            else:
                self._schedule(client, waiters, outcome)

    def make_room(self, query: PendingQuery) -> Response | Answer | None:
        """Sheds the heaviest if a limit is reached. Returns the query's refusal if none can go."""
        limits, route, direct = self._limits, query.route, len(self._direct)
        if self.waiter_count + direct >= limits.waiting_clients and not self._shed_waiters():
            return self._refusal(query, "waiting_clients", 1)
        if (route, query.key) in self.queries:
            return None
        if route.pending_count >= limits.stub_queries and route.domain != ROOT:
            candidates = [each for each in self.queries.values() if each.route is route]
        elif len(self.queries) + direct >= limits.upstream_queries:
            candidates = list(self.queries.values())
        else:
            return None
        if self._shed_queries(candidates):
            return None
        return self._refusal(query, "upstream_queries", 1)

    def _shed_queries(self, candidates: list[PendingQuery]) -> bool:
        chosen = heaviest_queries(candidates, len(candidates) // _SHED_PART, self._namespace_of)
        for query in chosen:
            self.remove(query)
            for client, waiters in query.waiters.items():
                refusal = self._refusal(query, "upstream_queries", len(waiters))
                self._schedule(client, waiters, refusal)
        return bool(chosen)

    def _shed_waiters(self) -> bool:
        queries = list(self.queries.values())
        chosen = heaviest_waiters(queries, self.waiter_count // _SHED_PART, self._namespace_of)
        for query, client, count in chosen:
            theirs = query.waiters.pop(client)
            if staying := theirs[:-count]:
                query.waiters[client] = staying
            self._schedule(client, theirs[-count:], self._refusal(query, "waiting_clients", count))
        return bool(chosen)

    def _refusal(self, query: PendingQuery, limit: str, clients: int) -> Response | Answer:
        self._limits_reached[limit] += clients
        if query.stale is None:
            return Answer(REFUSED, cause=Cause.OTHER, why=f"the limit {limit} is reached")
        return self._cache.serve_stale(query.stale, clients)

    def _schedule(self, client: bytes, waiters: list[Waiter], outcome: Response | Answer) -> None:
        """Gives the outcome to one client's waiters, in that client's share of the time."""

        def tell(some: list[Waiter]) -> None:
            for waiter in some:
                waiter(outcome)

        self.waiter_count -= len(waiters)
        for first in range(0, len(waiters), _REPLIES_PER_JOB):
            self._scheduler.queue(client, partial(tell, waiters[first : first + _REPLIES_PER_JOB]))
