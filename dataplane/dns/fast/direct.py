"""Forwards a name that is not cached in two flat steps: ask upstream, and reply.

It takes a UDP query that no step of the pipeline concerns, while slots are plentiful and the first
server is healthy. It knows only a prompt, plain answer that fits. If anything else comes, or
nothing does, or another client asks the same, the query starts again on the general path, which
takes over the exchange that is under way.
"""

import time
from functools import partial

from dataplane.address import show
from dataplane.dns.fast.replies import FastPath, pack_header
from dataplane.dns.fast.underway import DirectQuery, InGeneral, UnderwayQueries
from dataplane.dns.finished import FinishedQuery
from dataplane.dns.forward.attempts import LARGE_REPLY
from dataplane.dns.forward.exchange import DONT_WAIT, inbox, query_for
from dataplane.dns.forward.streams import StreamRequest
from dataplane.dns.message.names import is_well_formed
from dataplane.dns.message.records import HINFO, NOERROR, NXDOMAIN
from dataplane.dns.message.response import parse_response
from dataplane.dns.message.wire import PAIR, QR, RCODE, TC, Malformed
from dataplane.dns.request import Client
from dataplane.dns.resolve.resolver import Resolver

# The flags and the count of questions of a whole, final reply, whatever its AA, RD, RA, AD and CD.
_PLAIN = frozenset(
    PAIR.pack(flags, 1)
    for flags in range(QR, QR + 0x800)
    if not flags & TC and flags & RCODE in (NOERROR, NXDOMAIN)
)


class DirectQueries:
    def __init__(
        self,
        fast_path: FastPath,
        resolver: Resolver,
        underway: UnderwayQueries,
        in_general: InGeneral,
    ) -> None:
        self._fast_path = fast_path
        self._pipeline, self._forwarder = resolver.pipeline, resolver.forwarder
        self._cache, self._ports = self._forwarder.cache, self._forwarder.ports
        self._queries = underway
        self._in_general = in_general

    def take(self, packet: bytes, client: Client, received_at: float, source: bytes) -> bool:
        """Sends the query upstream if it is of the common kind, and returns whether it did."""
        ports = self._ports
        end = packet.find(0, 12) + 1
        form = self._fast_path.form_of(packet, end)
        if form is None or form.type == HINFO:  # it may be a probe of our own
            return False
        name = packet[12:end].lower()
        if not is_well_formed(name) or not self._pipeline.leaves_alone(name):
            return False
        key = name + form.cache_suffix
        upstream = self._forwarder.direct_upstream(name, key, received_at)
        if upstream is None:
            return False

        asked = name + packet[end : end + 4]
        message = query_for(asked, form.echoed_flags, ports.opt[form.dnssec_ok])
        sent = None, b"", None, upstream, time.monotonic(), key, name, asked, form
        query = DirectQuery(*sent, packet, client, received_at, source, self._in_general, None)
        if upstream.udp:
            try:
                query.port = port = ports.connect(upstream.address, partial(self._read, query))
                query.id = ports.random_id()
                port.socket.send(query.id + message, DONT_WAIT)
            except OSError:
                query.close()
                return False
        else:
            query.request = StreamRequest(message, partial(self._arrived, query))
            upstream.streams.ask(query.request)
        self._queries.add(query)
        return True

    def _read(self, query: DirectQuery) -> None:
        assert query.port is not None
        try:
            packet = inbox[: query.port.socket.recv_into(inbox, 0, DONT_WAIT)]
        except BlockingIOError:
            return
        except OSError as error:
            self._hand_over(query, None, error.with_traceback(None))
            return
        if packet[:2] == query.id:
            self._arrived(query, packet)

    def _arrived(self, query: DirectQuery, packet: bytes | None) -> None:
        name, form = query.name, query.form
        response = None
        if (
            packet is not None
            and packet.startswith(query.asked, 12)
            and packet[2:6] in _PLAIN
            and len(packet) <= LARGE_REPLY
        ):
            try:  # noqa: SIM105 (suppress costs a microsecond)
                response = parse_response(packet, name, form.type, form.dnssec_ok)
            except Malformed:
                pass
        if (
            response is None
            or (response.has_aliases and self._cache.needs_steps(response))
            or len(response.template.body) > form.room - len(name)
        ):
            self._hand_over(query, packet)
            return

        now, upstream, template = time.monotonic(), query.upstream, response.template
        rcode = template.flags & RCODE
        del self._queries.underway[query.key]
        if query.port is not None:
            self._ports.give_back(query.port)
        else:
            query.request = None  # it refers back to the query, and the collector is slow
        upstream.replied(rcode, query.sent_at, now)
        response.server, response.client = upstream.address, query.source
        self._cache.misses += 1
        self._cache.put(query.key, response, now)

        header = pack_header(
            query.packet,
            template.flags & form.allowed_flags | form.echoed_flags,
            1,
            template.answers,
            template.authority,
            template.additional + form.edns,
        )
        reply = header + query.packet[12 : 12 + len(query.asked)] + template.body + form.opt
        if template.stride:
            template.rotate()
        query.client.send(reply)
        tally, seconds = self._fast_path.tally, now - query.received_at
        tally.requests[form.counted_type] += 1
        tally.responses[rcode] += 1
        tally.durations.observe(seconds)
        for observer in self._fast_path.observers:
            observer(
                FinishedQuery(
                    query.source, reply, rcode, False, (), seconds, show(upstream.address)
                )
            )

    def _hand_over(
        self, query: DirectQuery, packet: bytes | None, error: OSError | None = None
    ) -> None:
        """Gives the general path the query and its reply, or None for a network error."""
        if exchange := self._queries.hand_over(query.key):
            exchange.error = error
            exchange.received(packet)
