"""What a listener hands its packets to: the fast path, else the general one. Both are observed."""

import time
from collections.abc import Callable, Sequence

from dataplane.dns.fast.direct import DirectQueries
from dataplane.dns.fast.replies import NO_STEP, FastPath
from dataplane.dns.fast.underway import UnderwayQueries
from dataplane.dns.finished import FinishedQuery, Observer, log_query
from dataplane.dns.message.names import show_address
from dataplane.dns.message.records import BADVERS, Answer
from dataplane.dns.message.response import Response
from dataplane.dns.message.wire import RCODE, Query, Question, encode_reply, parse_query
from dataplane.dns.request import Client, Trace
from dataplane.dns.resolve.node_cache import has_key, uncacheable, without_options
from dataplane.dns.resolve.rejections import reject
from dataplane.dns.resolve.resolver import Resolver
from dataplane.dns.tally import counted_type


class Responder:
    """Answers for one protocol and address family. A `source` is the client's packed address."""

    def __init__(
        self,
        fast_path: FastPath,
        resolver: Resolver,
        underway: UnderwayQueries,
        observers: Sequence[Observer],
        log_queries: bool,
        host_name: bytes,
    ) -> None:
        self.tally = fast_path.tally
        self.node_caches = resolver.node_caches
        self.observers = observers
        self.direct = None
        if not log_queries:
            self.direct = DirectQueries(fast_path, resolver, underway, observers, self.in_general)
        self.at_once: Callable[..., bytes | None]
        """Takes a packet, the time and a source. None if the packet must go to `in_general`."""
        self.all_at_once: Callable[..., list[bytes | None]]
        """The same for a batch, with a function that gives its sources if they are needed."""
        self._fast_path = fast_path
        self._resolver = resolver
        self._tcp = fast_path.tcp
        self._log_queries = log_queries
        self._host_name = host_name
        self.observers_changed()

    def observers_changed(self) -> None:
        """Picks the entry points. Unwatched, nothing stands between listener and fast path."""
        if self.observers or self._log_queries:
            self.at_once, self.all_at_once = self._observed, self._one_by_one
        else:
            self.at_once, self.all_at_once = self._fast_path.reply, self._fast_path.replies

    def in_general(self, packet: bytes, client: Client, received_at: float, source: bytes) -> bool:
        """Puts a packet on the general path. Returns whether it gets a reply, now or later."""
        query = parse_query(packet, self._fast_path.udp_size)
        if query is None:
            self.tally.ignored += 1
            return False
        sender, is_cached = source, bool(query.options) and has_key(query)
        if is_cached:
            source = self.node_caches.client_of(query, sender)
            if (reply := self._at_once_for_node_cache(query, received_at, source)) is not None:
                client.send(reply)
                return True
        trace, waited = Trace(), False

        def answer(outcome: Response | Answer) -> None:
            for rule in trace.rules:
                rule.hits += 1
            trace.end_with(outcome)
            if isinstance(outcome, Response):
                send(outcome.reply(query, query.limit(self._tcp)))
            else:
                send(encode_reply(query, outcome, query.limit(self._tcp)))

        def send(reply: bytes) -> None:
            client.send(uncacheable(reply) if is_cached and trace.depends_on_client else reply)
            rcode = BADVERS if query.rejection == BADVERS else reply[3] & RCODE
            seconds = time.monotonic() - received_at
            self.tally.responses[rcode] += 1
            self.tally.durations.observe(seconds)
            if self.observers or self._log_queries:
                upstream = trace.upstream if waited else trace.failed
                finished = FinishedQuery(
                    source, reply, rcode, self._tcp, trace.rules, seconds, upstream, trace.cause
                )
                for observer in self.observers:
                    observer(finished)
                if self._log_queries and not query.rejection:
                    log_query(
                        finished, client.address if source == sender else show_address(source)
                    )

        self.tally.requests[counted_type(query.type)] += 1
        if query.rejection:
            send(reject(query, self._tcp, self._host_name))
        else:
            question = Question(query.name, query.type, query.flags, query.dnssec_ok)
            self._resolver.resolve(question, answer, source, trace)
        waited = True
        return True

    def _at_once_for_node_cache(self, query: Query, received_at: float, pod: bytes) -> bytes | None:
        now, self._fast_path.last = time.monotonic(), NO_STEP
        if query.rejection or (reply := self.at_once(without_options(query), now, pod)) is None:
            return None
        self.tally.durations.observe(now - received_at)
        return uncacheable(reply) if self._fast_path.last.depends_on_client else reply

    def _one_by_one(
        self, packets: list[bytes], now: float, read_sources: Callable[[], list[bytes]]
    ) -> list[bytes | None]:
        sources = read_sources()
        return [self._observed(packet, now, sources[at]) for at, packet in enumerate(packets)]

    def _observed(self, packet: bytes, now: float, source: bytes = b"") -> bytes | None:
        fast_path = self._fast_path
        fast_path.last = NO_STEP
        # The query log has each client's port and each query's time, as only the general path does.
        reply = None if self._log_queries else fast_path.reply(packet, now, source)
        if reply is not None:
            rules = fast_path.last.rules
            finished = FinishedQuery(source, reply, reply[3] & RCODE, self._tcp, rules)
            for observer in self.observers:
                observer(finished)
        return reply
