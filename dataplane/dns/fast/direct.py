"""The common way of a name that is not cached, in two flat steps: ask upstream, and reply.

It takes a UDP query that no step of the pipeline concerns, while slots are plentiful and the first
server is healthy. It knows only a prompt, plain answer that fits. If anything else comes, or
nothing does, or another client asks the same, the query starts again on the general path, which
takes over the exchange that is under way. A property test holds both to the same messages.
"""

import struct
import time
from functools import partial

from dataplane.address import show
from dataplane.dns.fast.replies import Form
from dataplane.dns.fast.underway import Underway
from dataplane.dns.finished import FinishedQuery
from dataplane.dns.forward.attempts import LARGE_REPLY
from dataplane.dns.forward.exchange import DONT_WAIT, inbox, query_for
from dataplane.dns.forward.streams import StreamRequest
from dataplane.dns.listen.responder import Client, Responder
from dataplane.dns.message.names import Name, is_well_formed
from dataplane.dns.message.records import HINFO, NOERROR, NXDOMAIN
from dataplane.dns.message.response import parse_response
from dataplane.dns.message.wire import PAIR, QR, RCODE, TC, Malformed

# The flags and the count of questions of a whole, final reply, whatever its AA, RD, RA, AD and CD.
_PLAIN = frozenset(
    PAIR.pack(flags, 1)
    for flags in range(QR, QR + 0x800)
    if not flags & TC and flags & RCODE in (NOERROR, NXDOMAIN)
)
_pack_header = struct.Struct("!2s5H").pack


class _Trip(Underway):
    key: bytes
    name: Name
    asked: bytes
    """The question as the upstream has it."""
    form: Form
    packet: bytes
    client: Client
    source: bytes
    received_at: float


class DirectQueries:
    def __init__(self, responder: Responder) -> None:
        self._responder = responder
        self._fast_path = responder.fast_path
        self._pipeline = responder.resolver.pipeline
        self._forwarder = responder.resolver.forwarder
        self._cache = self._forwarder.cache
        self._ports = self._forwarder.ports
        self._lane = responder.underway

    def take(self, packet: bytes, client: Client, received_at: float, source: bytes) -> bool:
        """Returns whether the client will get its reply this way."""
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
        query = query_for(asked, form.echoed_flags, ports.opt[form.dnssec_ok])
        sent = None, b"", None, upstream, time.monotonic(), self._start_again, None
        trip = _Trip(*sent, key, name, asked, form, packet, client, source, received_at)
        if upstream.udp:
            try:
                trip.port = port = ports.connect(upstream.address, partial(self._read, trip))
                trip.id = ports.random_id()
                port.socket.send(trip.id + query, DONT_WAIT)
            except OSError:
                trip.close()
                return False
        else:
            trip.request = StreamRequest(query, partial(self._arrived, trip))
            upstream.streams.ask(trip.request)
        self._lane.add(key, trip)
        return True

    def _read(self, trip: _Trip) -> None:
        assert trip.port is not None
        try:
            packet = inbox[: trip.port.socket.recv_into(inbox, 0, DONT_WAIT)]
        except BlockingIOError:
            return
        except OSError as error:
            self._hand_over(trip, None, error.with_traceback(None))
            return
        if packet[:2] == trip.id:
            self._arrived(trip, packet)

    def _arrived(self, trip: _Trip, packet: bytes | None) -> None:
        name, form = trip.name, trip.form
        response = None
        if (
            packet is not None
            and packet.startswith(trip.asked, 12)
            and packet[2:6] in _PLAIN
            and len(packet) <= LARGE_REPLY
        ):
            try:  # noqa: SIM105 (suppress costs a microsecond)
                response = parse_response(packet, name, form.type, form.dnssec_ok)
            except Malformed:
                pass
        if (
            response is None
            or response.unfinished
            or len(response.template.body) > form.room - len(name)
        ):
            self._hand_over(trip, packet)
            return

        now, upstream, template = time.monotonic(), trip.upstream, response.template
        rcode = template.flags & RCODE
        del self._lane.underway[trip.key]
        if trip.port is not None:
            self._ports.give_back(trip.port)
        trip.request = None  # it refers back to the trip, and the collector is slow
        upstream.replied(rcode, now - trip.sent_at)
        response.server, response.client = upstream.address, trip.source
        self._cache.misses += 1
        self._cache.put(trip.key, response, now)

        header = _pack_header(
            trip.packet,
            template.flags & form.allowed_flags | form.echoed_flags,
            1,
            template.answers,
            template.authority,
            template.additional + form.edns,
        )
        reply = header + trip.packet[12 : 12 + len(trip.asked)] + template.body + form.opt
        if template.stride:
            template.rotate()
        trip.client.send(reply)
        responder, seconds = self._responder, now - trip.received_at
        tally = responder.tally
        tally.requests[form.counted_type] += 1
        tally.responses[rcode] += 1
        tally.durations.observe(seconds)
        for observer in responder.observers:
            observer(
                FinishedQuery(trip.source, reply, rcode, False, (), seconds, show(upstream.address))
            )

    def _hand_over(self, trip: _Trip, packet: bytes | None, error: OSError | None = None) -> None:
        """With the reply, or with None for a network error."""
        if exchange := self._lane.hand_over(trip.key):
            exchange.error = error
            exchange.received(packet)

    def _start_again(self, trip: _Trip) -> None:
        self._responder.in_general(trip.packet, trip.client, trip.received_at, trip.source)
