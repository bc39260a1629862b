"""Answers a question from the cache, from upstreams, or with an expired answer if those fail."""

import asyncio
import time
from collections import Counter
from collections.abc import Collection, Generator, Iterable
from functools import partial
from typing import Protocol

from dataplane.dns.forward.attempts import UpstreamAttempts
from dataplane.dns.forward.cache import Cache, CacheOptions, key_suffix, read_key
from dataplane.dns.forward.failures import FailureCache
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.forward.pending import PendingQuery, Waiter
from dataplane.dns.forward.ports import UdpPool
from dataplane.dns.forward.prober import Prober
from dataplane.dns.forward.shedding import NamespaceOf
from dataplane.dns.forward.table import RouteTable, Table
from dataplane.dns.forward.upstream import Upstream
from dataplane.dns.forward.waitlist import WaitList
from dataplane.dns.limits import Limits
from dataplane.dns.message.names import ROOT, Name, closest
from dataplane.dns.message.records import HINFO, REFUSED, Answer, Cause, failure
from dataplane.dns.message.response import Response
from dataplane.dns.message.wire import Question
from dataplane.dns.scheduler import FairScheduler

_DIRECT_PART = 4  # direct queries cannot be shed, so they get only a quarter of the limit


class SentDirectly(Protocol):
    """Queries that a shortcut sent upstream itself. Handing one over makes it `ask` again."""

    @property
    def underway(self) -> Collection[bytes]:
        """Their cache keys."""

    def hand_over(self, key: bytes) -> object: ...

    def hand_over_all(self) -> None: ...

    def waited(self, key: bytes) -> float:
        """Returns the seconds since the query that is being handed over was sent, or 0."""

    def resume(self, key: bytes, attempts: UpstreamAttempts) -> bool:
        """Lets the attempts wait for the reply to that query, and returns whether they do."""


class Forwarder:
    def __init__(
        self,
        cache: CacheOptions,
        limits: Limits,
        limits_reached: Counter[str],
        scheduler: FairScheduler,
        direct: SentDirectly,
        namespace_of: NamespaceOf,
        udp_size: int,
    ) -> None:
        self._limits = limits
        self._scheduler = scheduler
        self._direct = direct
        self._loop = asyncio.get_running_loop()
        self.cache = Cache(cache, self._prefetch)
        self.ports = UdpPool(self._loop, udp_size)
        self._prober = Prober(self.ports, limits)
        self.routes = RouteTable(self._prober, limits)
        self._failures = FailureCache(limits.failure_seconds)
        self._waiting = WaitList(
            limits, limits_reached, scheduler, self.cache, direct.underway, namespace_of
        )

    @property
    def pending_count(self) -> int:
        return len(self._waiting.queries) + len(self._direct.underway)

    def configure(self, table: Table) -> Generator[None, None, None]:
        """Switches the domains' routes at the first step. Later ones put back what stays cached."""
        old = self.routes.of_domains
        if table == {domain: route.forwarding for domain, route in old.items()}:
            return
        self._direct.hand_over_all()
        self.routes.set_domains(table)
        entries = self.cache.take_all()
        yield
        while entries:
            key, entry = entries.popitem(last=False)
            if old.get(closest(entry.name, old) or ROOT) is self.routes.route_for(entry.name):
                self.cache.adopt(key, entry)
                entry.current_until = 0  # the rules may have changed while it was out
            yield

    def declare(self, forwardings: Iterable[Forwarding]) -> None:
        """Sets up the routes that rules may name from now on."""
        self._direct.hand_over_all()
        self.routes.set_rules(forwardings)

    async def finish(self) -> None:
        """Waits until those who have asked so far have their answers."""
        self._direct.hand_over_all()
        outcomes = []
        for query in self._waiting.queries.values():
            if query.waiters:
                outcomes.append(outcome := self._loop.create_future())
                self._waiting.join(query, b"", outcome.set_result)
        for outcome in outcomes:
            await asyncio.shield(outcome)

    def close(self) -> None:
        self._direct.hand_over_all()
        for query in list(self._waiting.queries.values()):
            self._waiting.remove(query)
        self.ports.close()
        for route in self.routes.all():
            route.close()

    def ask(
        self, question: Question, waiter: Waiter, client: bytes, forwarding: Forwarding | None
    ) -> None:
        """Calls `waiter` exactly once, now or later. `client` is the asker's packed address."""
        name, cache = question.name, self.cache
        route = self.routes.route_for(name, forwarding)
        rule = route if forwarding is None else self.routes.of_rules.get(forwarding)
        if route is None or rule is None:
            waiter(failure("the route of this name is not known yet", Cause.NOT_READY))
        elif not route.forwarding.servers:
            waiter(Answer(REFUSED, cause=Cause.NOT_AUTHORITATIVE, why="there are no upstreams"))
        elif question.type == HINFO and name in self._prober.probed:
            self._prober.probed[name].probe_returned()
            waiter(Answer(REFUSED))
        else:
            key = name + key_suffix(question.type, question.flags, question.dnssec_ok) + rule.tag
            self._direct.hand_over(key)  # so that this client can join it
            now = time.monotonic()
            if (entry := cache.fresh(key, now, for_steps=True)) is not None:
                cache.hits[entry.denial] += 1
                waiter(entry)
            else:
                cache.misses += 1
                stale = cache.stale(key, now)
                self._forward(PendingQuery(question, route, rule, key, client, stale), waiter)

    def direct_upstream(self, name: Name, key: bytes, now: float) -> Upstream | None:
        """Returns the server to ask, if `ask` would do nothing but ask that one."""
        route, limits = self.routes.route_for(name), self._limits
        waiting, underway = self._waiting, self._direct.underway
        if (
            route is None
            or not route.upstreams
            or len(underway) + len(waiting.queries) >= limits.upstream_queries // _DIRECT_PART
            or len(underway) + waiting.waiter_count >= limits.waiting_clients
            or key in underway
            or (route, key) in waiting.queries
            or key in self._failures
            or self.cache.would_answer(key, now)
        ):
            return None
        first = route.in_order()[0]
        return first if first.healthy and not first.loops else None

    def _forward(self, query: PendingQuery, waiter: Waiter) -> None:
        stale = query.stale
        if stale is not None and time.monotonic() < stale.retry_at:
            waiter(self.cache.serve_stale(stale))
        elif query.key in self._failures and (failed := self._recent_failure(query)):
            waiter(failed if stale is None else self.cache.serve_stale(stale))
        elif stale is not None and query.route.is_down():
            waiter(self.cache.serve_stale(stale))
            self._start_in_background(query)
        elif (refusal := self._waiting.make_room(query)) is not None:
            waiter(refusal)
        else:
            joined = self._waiting.queries.get((query.route, query.key), query)
            self._waiting.join(joined, query.client, waiter)
            if stale is not None and joined.stale_timer is None:
                joined.stale = stale
                delay = max(0, self._limits.stale_after_seconds - self._direct.waited(query.key))
                joined.stale_timer = self._loop.call_later(delay, self._release_stale, joined)
            if joined is query:
                self._start(query)

    def _prefetch(self, key: bytes, entry: Response) -> None:
        (question, tag), routes = read_key(key, entry.name), self.routes
        rule = routes.by_tag.get(tag) if tag else routes.route_for(entry.name)
        route = rule if rule is None or rule.forwarding.servers else routes.route_for(entry.name)
        if rule is not None and route is not None:
            self._start_in_background(PendingQuery(question, route, rule, key, entry.client))

    def _start_in_background(self, query: PendingQuery) -> None:
        """Starts a query that nobody waits for, unless the server is busy or it just failed."""
        if (
            self.pending_count < self._limits.upstream_queries // 2
            and (query.route, query.key) not in self._waiting.queries
            and not self._recent_failure(query)
        ):
            self._start(query)

    def _recent_failure(self, query: PendingQuery) -> Answer | None:
        return self._failures.current(query.key, query.route.upstreams, time.monotonic())

    def _start(self, query: PendingQuery) -> None:
        self._waiting.add(query)
        query.attempts = attempts = UpstreamAttempts(
            self.ports,
            query.route.in_order(),
            query.question,
            partial(self._finished, query),
            partial(self._scheduler.run, query.client),
            self._limits.retry_seconds,
        )
        if not self._direct.resume(query.key, attempts):
            attempts.ask_next()

    def _finished(self, query: PendingQuery, outcome: Response | Answer) -> None:
        self._waiting.remove(query)
        route, now = query.route, time.monotonic()
        if route.tag or self.routes.route_for(query.question.name) is route:  # else it is outdated
            if isinstance(outcome, Response):
                outcome.client = query.client
                self.cache.put(query.key, outcome, now, query.rule.forwarding)
                self._failures.pop(query.key, None)
            else:
                self._failures.keep(query.key, outcome, route.upstreams, now)
        if query.stale is None or isinstance(outcome, Response):
            self._waiting.release(query, outcome)
        else:
            self._release_stale(query)

    def _release_stale(self, query: PendingQuery) -> None:
        assert query.stale is not None
        query.stale.retry_at = time.monotonic() + self._limits.recheck_seconds
        self._waiting.release(query, self.cache.serve_stale(query.stale, query.waiter_count))
