"""What a listener hands its packets to: the fast path, else the general one. Both are observed."""

import time
from functools import partial

from dataplane.dns.fast.direct import DirectQueries
from dataplane.dns.fast.replies import FastPath
from dataplane.dns.fast.underway import UnderwayQueries
from dataplane.dns.finished import FinishedQuery, log_query
from dataplane.dns.message.names import show_address
from dataplane.dns.message.records import BADVERS, Answer
from dataplane.dns.message.response import Response
from dataplane.dns.message.wire import RCODE, Question, encode_reply, parse_query
from dataplane.dns.request import Client, Trace
from dataplane.dns.resolve.node_cache import has_key, uncacheable
from dataplane.dns.resolve.rejections import reject
from dataplane.dns.resolve.resolver import Resolver
from dataplane.dns.scheduler import FairScheduler
from dataplane.dns.tally import counted_type

PACKET_OVERHEAD = 500  # of the objects that hold a packet while it waits


class Responder:
    """Answers for one protocol and address family. A `source` is the client's packed address."""

    def __init__(
        self,
        fast_path: FastPath,
        resolver: Resolver,
        underway: UnderwayQueries,
        scheduler: FairScheduler,
        host_name: bytes,
    ) -> None:
        self.at_once = fast_path.reply
        """Where it gives None, go on to `pass_on` or `in_general`."""
        self.scheduler = scheduler
        self._direct = DirectQueries(fast_path, resolver, underway, self.in_general)
        self.tally, self.observers = fast_path.tally, fast_path.observers
        self.node_caches = resolver.node_caches
        self._fast_path = fast_path
        self._resolver = resolver
        self._tcp, self._log_queries = fast_path.tcp, fast_path.log_queries
        self._host_name = host_name

    def pass_on(self, packet: bytes, client: Client, received_at: float, source: bytes) -> None:
        """Takes a UDP packet that has no reply yet. While clients take turns, none goes direct."""
        if not (self.scheduler.left > 0 and self._direct.take(packet, client, received_at, source)):
            self.in_turn(packet, client, received_at, source)

    def in_turn(self, packet: bytes, client: Client, received_at: float, source: bytes) -> None:
        """Does `in_general` in the turn of the packet's sender."""
        job = partial(self.in_general, packet, client, received_at, source)
        sender = self.node_caches.sender_of(packet, source)
        self.scheduler.run(sender, job, len(packet) + PACKET_OVERHEAD)

    def in_general(self, packet: bytes, client: Client, received_at: float, source: bytes) -> bool:
        """Puts a packet on the general path. Returns whether it gets a reply, now or later."""
        query = parse_query(packet, self._fast_path.udp_size)
        if query is None:
            self.tally.ignored += 1
            return False
        sender, is_cached = source, bool(query.options) and has_key(query)
        if is_cached:
            source = self.node_caches.client_of(query, sender)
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
