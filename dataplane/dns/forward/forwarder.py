"""Names that are not ours: the cache, then the upstreams of a rule or of the closest domain."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import Generator, Iterable, Mapping, Sequence
from functools import partial

from dataplane.address import Address
from dataplane.dns.fast.underway import UnderwayQueries
from dataplane.dns.forward.attempts import UpstreamAttempts
from dataplane.dns.forward.cache import Cache, key_suffix, read_key
from dataplane.dns.forward.failures import FailureCache
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.forward.ports import UdpPool
from dataplane.dns.forward.prober import Prober
from dataplane.dns.forward.route import PendingQuery, as_forwarding
from dataplane.dns.forward.route import Route as Route
from dataplane.dns.forward.route import Waiter as Waiter
from dataplane.dns.forward.shedding import NamespaceOf, heaviest_errands, heaviest_waiters
from dataplane.dns.forward.upstream import Upstream
from dataplane.dns.message.names import ROOT, Name, closest
from dataplane.dns.message.records import HINFO, NXDOMAIN, REFUSED, Answer, Cause, failure
from dataplane.dns.message.response import Response
from dataplane.dns.message.wire import MAX_UDP_SIZE, Question
from dataplane.dns.scheduler import FairScheduler

MAX_FLIGHTS = 1000
MAX_STUB_FLIGHTS = 900  # so that one dead stub domain costs other names no shedding
MAX_WAITING = 10_000
STALE_AFTER = 1.8  # RFC 8767's client response timer
RECHECK_AFTER = 5.0  # and its failure recheck timer
_EXPRESS_PART = 4  # of the slots; what is express cannot be shed
_REPLIES_PER_JOB = 16
_SHED_PART = 10  # a tenth goes at once, so that weighing them all is rare

Table = Mapping[Name, tuple[Address, ...] | Forwarding]
"""The servers for each domain, by address or host name. The root's serve all other names."""


class Forwarder:
    def __init__(
        self,
        cache: Cache,
        limits_reached: Counter[str],
        scheduler: FairScheduler | None = None,
        udp_size: int = MAX_UDP_SIZE,
    ) -> None:
        self.routes: dict[Name, Route] = {}
        """Empty until it is configured, and then nothing is forwarded."""
        self.rules: dict[Forwarding, Route] = {}
        self.namespace_of: NamespaceOf = lambda client: None
        self._errands: dict[PendingQuery, None] = {}
        self._waiters = 0
        self._tags = itertools.count()
        self._tagged: dict[bytes, Route] = {}
        self.cache = cache
        self._limits_reached = limits_reached
        self._scheduler = scheduler or FairScheduler(limits_reached)
        self._loop = asyncio.get_running_loop()
        self.ports = UdpPool(self._loop, udp_size=udp_size)
        self.lane = UnderwayQueries(self._scheduler)
        self._prober = Prober(self.ports)
        self._failures = FailureCache()
        cache.refresh = self._prefetch

    @property
    def pending_count(self) -> int:
        return len(self._errands) + len(self.lane.underway)

    def configure(self, table: Table) -> Generator[None, None, None]:
        """Switches all routes at the first step. Later steps put back what stays cached."""
        old, wanted = self.routes, {domain: as_forwarding(each) for domain, each in table.items()}
        if wanted == {domain: route.forwarding for domain, route in old.items()}:
            return
        self.lane.hand_over_all()
        self.routes = {
            domain: old[domain]
            if domain in old and old[domain].forwarding == forwarding
            else Route(domain, forwarding, self._prober)
            for domain, forwarding in wanted.items()
        }
        for domain, route in old.items():
            if self.routes.get(domain) is not route:
                route.close()
        entries = self.cache.take_all()
        yield
        while entries:
            key, entry = entries.popitem(last=False)
            if old.get(closest(entry.name, old) or ROOT) is self.route_for(entry.name):
                self.cache.adopt(key, entry)
            yield

    def declare(self, forwardings: Iterable[Forwarding]) -> None:
        """All that rules may name from now on. No tag is used twice, so old answers are lost."""
        self.lane.hand_over_all()
        old = self.rules
        self.rules = {
            each: old.pop(each)
            if each in old
            else Route(ROOT, each, self._prober, next(self._tags).to_bytes(5))
            for each in dict.fromkeys(forwardings)
        }
        self._tagged = {route.tag: route for route in self.rules.values()}
        for route in old.values():
            route.close()

    def tag(self, forwarding: Forwarding | None) -> bytes:
        """What follows `key_suffix` in the cache keys of a declared rule."""
        return b"" if forwarding is None else self.rules[forwarding].tag

    def all_routes(self) -> list[Route]:
        return [*self.routes.values(), *self.rules.values()]

    def route_for(self, name: Name, forwarding: Forwarding | None = None) -> Route | None:
        if forwarding is not None and forwarding.servers:
            return self.rules.get(forwarding)
        routes = self.routes
        return routes.get((len(routes) > 1 and closest(name, routes)) or ROOT)

    async def finish(self) -> None:
        """Waits until those who have asked so far have their answers."""
        self.lane.hand_over_all()
        pending = [errand for errand in self._errands if errand.waiters]
        landings = [self._loop.create_future() for _ in pending]
        for errand, landing in zip(pending, landings, strict=True):
            self._waiters += 1
            errand.waiters.setdefault(b"", []).append(landing.set_result)
        for landing in landings:
            await asyncio.shield(landing)

    def close(self) -> None:
        self.lane.hand_over_all()
        for errand in list(self._errands):
            self._abandon(errand)
        self.ports.close()
        for route in self.all_routes():
            route.close()

    def ask(
        self,
        question: Question,
        waiter: Waiter,
        client: bytes = b"",
        forwarding: Forwarding | None = None,
    ) -> None:
        """Calls `waiter` exactly once, now or later. `client` is the asker's packed address."""
        name, cache = question.name, self.cache
        route = self.route_for(name, forwarding)
        rule = route if forwarding is None else self.rules.get(forwarding)
        if route is None or rule is None:
            waiter(failure("the route of this name is not known yet", Cause.NOT_READY))
        elif not route.servers:
            waiter(Answer(REFUSED, cause=Cause.NOT_AUTHORITATIVE, why="there are no upstreams"))
        elif question.type == HINFO and name in self._prober.probed:
            self._prober.probed[name].probe_returned()
            waiter(Answer(REFUSED))
        else:
            key = name + key_suffix(question.type, question.flags, question.dnssec_ok) + rule.tag
            self.lane.hand_over(key)  # so that this client can join it
            now = time.monotonic()
            if (entry := cache.fresh(key, now, unfinished=True)) is not None:
                cache.hits[entry.denial] += 1
                waiter(entry)
            else:
                cache.misses += 1
                stale = cache.stale(key, now)
                self._forward(
                    PendingQuery(route, rule, key, name, client, stale, {}), question, waiter
                )

    def express_upstream(self, name: Name, key: bytes, now: float) -> Upstream | None:
        """The server to ask, if `ask` would do nothing but that. Then add it to the lane."""
        route, underway = self.route_for(name), self.lane.underway
        if (
            route is None
            or not route.upstreams
            or len(underway) + len(self._errands) >= MAX_FLIGHTS // _EXPRESS_PART
            or len(underway) + self._waiters >= MAX_WAITING
            or key in underway
            or key in route.waiting
            or key in self._failures
            or self.cache.would_answer(key, now)
        ):
            return None
        first = route.in_order()[0]
        return first if first.healthy and not first.loops else None

    def _forward(self, errand: PendingQuery, question: Question, waiter: Waiter) -> None:
        route, stale = errand.route, errand.stale
        if stale is not None and time.monotonic() < stale.retry_at:
            waiter(self._stale_answer(stale))
        elif errand.key in self._failures and (failed := self._recent_failure(errand)):
            waiter(failed if stale is None else self._stale_answer(stale))
        elif stale is not None and route.is_down():
            waiter(self._stale_answer(stale))
            self._start_if_idle(errand, question)
        elif limit := self._limit_reached(route, errand.key):
            waiter(self._refusal(errand, limit))
        else:
            self._waiters += 1
            joined = route.waiting.get(errand.key, errand)
            joined.waiters.setdefault(errand.client, []).append(waiter)
            if stale is not None and joined.stale_timer is None:
                joined.stale = stale
                earlier = self.lane.offered.get(errand.key)
                waited = time.monotonic() - earlier.sent_at if earlier else 0
                delay = max(0, STALE_AFTER - waited)
                joined.stale_timer = self._loop.call_later(delay, self._fall_back, joined)
            if joined is errand:
                self._start(errand, question)

    def _prefetch(self, key: bytes, entry: Response) -> None:
        type_, flags, dnssec_ok, tag = read_key(key, entry.name)
        rule = self._tagged.get(tag) if tag else self.route_for(entry.name)
        route = rule if rule is None or rule.servers else self.route_for(entry.name)
        if rule is not None and route is not None:
            errand = PendingQuery(route, rule, key, entry.name, entry.client, None, {})
            self._start_if_idle(errand, Question(entry.name, type_, flags, dnssec_ok))

    def _start_if_idle(self, errand: PendingQuery, question: Question) -> None:
        """For a question that nobody waits for."""
        is_idle = self.pending_count < MAX_FLIGHTS // 2 and errand.key not in errand.route.waiting
        if is_idle and not self._recent_failure(errand):
            self._start(errand, question)

    def _recent_failure(self, errand: PendingQuery) -> Answer | None:
        return self._failures.current(errand.key, errand.route.upstreams, time.monotonic())

    def _start(self, errand: PendingQuery, question: Question) -> None:
        self._errands[errand] = None
        errand.route.waiting[errand.key] = errand
        errand.flight = flight = UpstreamAttempts(
            self.ports,
            errand.route.in_order(),
            question,
            partial(self._landed, errand),
            self._scheduler,
            errand.client,
        )
        earlier = self.lane.offered.get(errand.key)
        if earlier is not None and earlier.upstream in errand.route.upstreams:
            earlier.exchange = flight.resume(earlier.upstream, earlier, earlier.sent_at)
        else:
            flight.ask_next()

    def _limit_reached(self, route: Route, key: bytes) -> str | None:
        """Only if the heaviest could not give way."""
        if self._waiters + len(self.lane.underway) >= MAX_WAITING and not self._shed_waiters():
            return "waiting_clients"
        if key in route.waiting:
            return None
        if len(route.waiting) >= MAX_STUB_FLIGHTS and route.domain != ROOT:
            crowd = list(route.waiting.values())
        elif self.pending_count >= MAX_FLIGHTS:
            crowd = list(self._errands)
        else:
            return None
        return None if self._shed_errands(crowd) else "upstream_queries"

    def _shed_errands(self, crowd: Sequence[PendingQuery]) -> bool:
        chosen = heaviest_errands(crowd, len(crowd) // _SHED_PART, self.namespace_of)
        for errand in chosen:
            self._abandon(errand)
            for client, waiters in errand.waiters.items():
                refusal = self._refusal(errand, "upstream_queries", len(waiters))
                self._tell_in_turns(client, waiters, refusal)
        return bool(chosen)

    def _shed_waiters(self) -> bool:
        count = self._waiters // _SHED_PART
        chosen = heaviest_waiters(list(self._errands), count, self.namespace_of)
        for errand, client, queries in chosen:
            theirs = errand.waiters.pop(client)
            if staying := theirs[:-queries]:
                errand.waiters[client] = staying
            refusal = self._refusal(errand, "waiting_clients", queries)
            self._tell_in_turns(client, theirs[-queries:], refusal)
        return bool(chosen)

    def _refusal(self, errand: PendingQuery, limit: str, clients: int = 1) -> Response | Answer:
        self._limits_reached[limit] += clients
        if errand.stale is None:
            return Answer(REFUSED, cause=Cause.OTHER, why=f"the limit {limit} is reached")
        return self._stale_answer(errand.stale, clients)

    def _abandon(self, errand: PendingQuery) -> None:
        if errand.flight is not None:
            errand.flight.cancel()
        self._end(errand)

    def _end(self, errand: PendingQuery) -> None:
        del self._errands[errand], errand.route.waiting[errand.key]
        errand.flight = None  # it refers to the errand, and the collector is slow
        if errand.stale_timer is not None:
            errand.stale_timer.cancel()

    def _landed(self, errand: PendingQuery, outcome: Response | Answer) -> None:
        self._end(errand)
        route, now = errand.route, time.monotonic()
        is_current = route.tag or self.route_for(errand.name) is route
        if isinstance(outcome, Response):
            if is_current:
                outcome.client = errand.client
                self.cache.put(errand.key, outcome, now, errand.rule.forwarding)
                self._failures.pop(errand.key, None)
            self._release(errand, outcome)
            return
        if is_current:
            self._failures.keep(errand.key, outcome, route.upstreams, now)
        if errand.stale is None:
            self._release(errand, outcome)
        else:
            self._fall_back(errand)

    def _fall_back(self, errand: PendingQuery) -> None:
        assert errand.stale is not None
        errand.stale.retry_at = time.monotonic() + RECHECK_AFTER
        self._release(errand, self._stale_answer(errand.stale, errand.queries))

    def _stale_answer(self, stale: Response, clients: int = 1) -> Response:
        self.cache.served_stale += clients
        gone = stale.rcode == NXDOMAIN
        stale.cause = Cause.STALE_NXDOMAIN if gone else Cause.STALE_ANSWER
        return stale

    def _release(self, errand: PendingQuery, outcome: Response | Answer) -> None:
        by_client, errand.waiters = errand.waiters, {}
        for client, waiters in by_client.items():
            if len(by_client) == len(waiters) == 1:
                self._waiters -= 1
                waiters[0](outcome)
            else:
                self._tell_in_turns(client, waiters, outcome)

    def _tell_in_turns(
        self, client: bytes, waiters: list[Waiter], outcome: Response | Answer
    ) -> None:
        def tell(some: list[Waiter]) -> None:
            for waiter in some:
                waiter(outcome)

        self._waiters -= len(waiters)
        for first in range(0, len(waiters), _REPLIES_PER_JOB):
            self._scheduler.queue(client, partial(tell, waiters[first : first + _REPLIES_PER_JOB]))
