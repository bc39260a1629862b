"""What a listener hands its packets to: the fast path, else the general one. Both are observed."""

import time

from dataplane.dns.fast.direct import DirectQueries
from dataplane.dns.fast.replies import NO_STEP, FastPath
from dataplane.dns.fast.underway import UnderwayQueries
from dataplane.dns.finished import FinishedQuery, log_query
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
        host_name: bytes,
    ) -> None:
        self.at_once, self.all_at_once = fast_path.reply, fast_path.replies
        """For a packet and for a batch. Where they give None, go on to `direct` or `in_general`."""
        self.direct = DirectQueries(fast_path, resolver, underway, self.in_general)
        self.tally, self.observers = fast_path.tally, fast_path.observers
        self.node_caches = resolver.node_caches
        self._fast_path = fast_path
        self._resolver = resolver
        self._tcp, self._log_queries = fast_path.tcp, fast_path.log_queries
        self._host_name = host_name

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
