"""What a listener hands its packets to: the fast path, else the general one. Both are observed."""

import time
from collections.abc import Callable, Sequence
from typing import Protocol

from dataplane.dns.fast.answers import key_of
from dataplane.dns.fast.replies import FastPath
from dataplane.dns.fast.underway import UnderwayQueries
from dataplane.dns.finished import FinishedQuery, Observer, log_query
from dataplane.dns.message.names import show_address
from dataplane.dns.message.records import BADVERS
from dataplane.dns.message.wire import RCODE, Query, Question, parse_query
from dataplane.dns.request import Trace
from dataplane.dns.resolve.node_cache import has_key, uncacheable, without_options
from dataplane.dns.resolve.resolver import Resolver
from dataplane.dns.tally import Tally, counted_type


class Client(Protocol):
    @property
    def address(self) -> str: ...

    def send(self, reply: bytes) -> None: ...


class Responder:
    """For one protocol and address family. A `source` is the client's packed address."""

    def __init__(
        self,
        fast_path: FastPath,
        resolver: Resolver,
        underway: UnderwayQueries,
        tally: Tally,
        tcp: bool,
        log_queries: bool,
        observers: Sequence[Observer] = (),
    ) -> None:
        self.tally = tally
        self.fast_path = fast_path
        self.resolver = resolver
        self.underway = underway
        self._tcp = tcp
        self.log_queries = log_queries
        self.observers = observers
        self.at_once: Callable[..., bytes | None]
        """Takes a packet, the time and a source. None if the packet must go to `in_general`."""
        self.all_at_once: Callable[..., list[bytes | None]]
        """The same for a batch, with a function that gives its sources if they are needed."""
        self.observers_changed()

    def observers_changed(self) -> None:
        """While there are none, nothing stands between a listener and the fast path."""
        if self.log_queries:
            self.at_once = lambda packet, now, source=b"": None
        else:
            self.at_once = self._observed if self.observers else self.fast_path.reply
        watched = self.log_queries or self.observers
        self.all_at_once = self._one_by_one if watched else self.fast_path.replies

    def in_general(
        self, packet: bytes, client: Client, received_at: float, source: bytes = b""
    ) -> bool:
        """Returns whether the client gets a reply, now or later."""
        query = parse_query(packet, self.fast_path.udp_size)
        if query is None:
            self.tally.ignored += 1
            return False
        sender, is_cached = source, bool(query.options) and has_key(query)
        if is_cached:
            source = self.resolver.node_caches.client_of(query, sender)
            if (reply := self._at_once_for_node_cache(query, received_at, source)) is not None:
                client.send(reply)
                return True
        trace, waited = Trace(), False

        def send(reply: bytes) -> None:
            client.send(uncacheable(reply) if is_cached and trace.depends_on_client else reply)
            rcode = BADVERS if query.rejection == BADVERS else reply[3] & RCODE
            seconds = time.monotonic() - received_at
            self.tally.responses[rcode] += 1
            self.tally.durations.observe(seconds)
            if self.observers or self.log_queries:
                upstream = trace.upstream if waited else trace.failed
                finished = FinishedQuery(
                    source, reply, rcode, self._tcp, trace.rules, seconds, upstream, trace.cause
                )
                for observer in self.observers:
                    observer(finished)
                if self.log_queries and not query.rejection:
                    log_query(
                        finished, client.address if source == sender else show_address(source)
                    )

        self.tally.requests[counted_type(query.type)] += 1
        self.resolver.respond(query, self._tcp, send, source, trace)
        waited = True
        return True

    def _at_once_for_node_cache(self, query: Query, received_at: float, pod: bytes) -> bytes | None:
        now, pipeline = time.monotonic(), self.resolver.pipeline
        if query.rejection or (reply := self.at_once(without_options(query), now, pod)) is None:
            return None
        self.tally.durations.observe(now - received_at)
        if not pipeline.askers.matter:
            return reply
        question = Question(query.name, query.type, query.flags, query.dnssec_ok)
        remembered = pipeline.memory.get((key_of(question), pipeline.askers[pod]))
        if pipeline.depends_on_client(question) or (remembered and remembered.depends_on_client):
            return uncacheable(reply)
        return reply

    def _one_by_one(
        self, packets: list[bytes], now: float, read_sources: Callable[[], list[bytes]]
    ) -> list[bytes | None]:
        sources = read_sources()
        return [self.at_once(packet, now, sources[at]) for at, packet in enumerate(packets)]

    def _observed(self, packet: bytes, now: float, source: bytes = b"") -> bytes | None:
        fast_path = self.fast_path
        fast_path.rules = ()
        reply = fast_path.reply(packet, now, source)
        if reply is not None:
            finished = FinishedQuery(source, reply, reply[3] & RCODE, self._tcp, fast_path.rules)
            for observer in self.observers:
                observer(finished)
        return reply
