"""The shortcuts give what the general path gives: direct queries, repeats, plain addresses."""

import contextlib
import socket
import threading
from unittest.mock import Mock

import dns.edns
import dns.flags
import dns.message
import dns.query
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dataplane.dns.forward.cache import key_suffix
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.limits import Limits
from dataplane.dns.message.names import ROOT, from_text
from dataplane.dns.message.records import address_record
from dataplane.dns.message.response import parse_response
from tests.support.dns import result
from tests.support.dns_fuzzing import check_response, essence, sample_authority
from tests.support.dns_server import Running, without_sockets
from tests.support.dns_upstream import Upstream, answering, denial, failing, reply_to
from tests.support.waiting import eventually

ONE = answering("60 A 192.0.2.1")
SIGNATURE = "60 RRSIG A 13 2 60 20400101000000 20200101000000 1 example. AAAA"


def addresses(count, **options):
    lines = [f"{20 + count} A 192.0.2.{number}" for number in range(count)]
    return lambda query: reply_to(query, *lines, **options)


def in_capitals(query):
    packet = ONE(query).to_wire()
    end = packet.index(0, 12)
    return packet[:12] + packet[12:end].upper() + packet[end:]


BEHAVIOURS = [
    *(ONE, addresses(3), addresses(40, flags="AD AA"), addresses(100), denial, in_capitals),
    *(failing("SERVFAIL"), failing("NXDOMAIN"), lambda query: denial(query, "NOERROR")),
    lambda query: reply_to(query, "0 A 192.0.2.1"),
    lambda query: reply_to(query, "9 CNAME b.example.", "b.example. 5 A 192.0.2.1"),
    lambda query: reply_to(query, "60 A 192.0.2.1", SIGNATURE, flags="AD"),
    lambda query: reply_to(query, flags="TC"),
    lambda query: ONE(query).to_wire()[:-15],
    lambda query: failing("FORMERR")(query) if query.edns >= 0 else ONE(query),
    lambda query: [query, b"runt", ONE(query)],
]
forms = st.fixed_dictionaries(
    {"flags": st.sampled_from([0, 0x100, 0x120, 0x110])},
    optional={
        "payload": st.sampled_from([600, 1232, 8000]),
        "want_dnssec": st.booleans(),
        "options": st.lists(st.just(dns.edns.GenericOption(10, bytes(8))), max_size=1),
    },
)


def counts(server):
    tally, cache = server.tallies[False, socket.AF_INET], server.cache
    (upstream,) = server.forwarder.routes.route_for(ROOT).upstreams
    replied = {rcode: sum(each.counts) for rcode, each in upstream.durations.items()}
    of_clients = tally.requests, tally.responses, sum(tally.durations.counts)
    return (
        of_clients,
        cache.hits,
        cache.misses,
        cache.counts,
        cache.size,
        replied,
        upstream.failures,
    )


def test_a_direct_query_gives_the_general_paths_messages_and_counts():
    limits = Limits(retry_seconds=60, direct_seconds=60)
    mock, names = Upstream(ONE, over_tcp=addresses(60)), iter(range(10**6))
    with (
        mock,
        Running([], [mock], limits=limits) as direct,
        Running([], [mock], limits=limits) as general,
    ):
        general.server.forwarder.direct_upstream = lambda *_: None
        for each in (direct, general):
            each.server.resolver.resolve = Mock(wraps=each.server.resolver.resolve)

        @settings(max_examples=120, deadline=None)
        @given(st.sampled_from(BEHAVIOURS), forms, st.sampled_from(["A", "AAAA", "TXT"]))
        def check(behaviour, form, type_):
            mock.behaviour, name, seen = behaviour, f"N{next(names)}.Example", []
            for server in (direct, general):
                mock.seen.clear()
                reply = server.ask(name, type_, id=7, **form)
                asked = [(each.tcp, each.query.to_wire()[2:]) for each in mock.seen]
                seen.append((essence(reply.wire), asked, server.call(counts, server.server)))
            assert seen[0] == seen[1]

        check()
        runs = [each.server.resolver.resolve.call_count for each in (direct, general)]
    assert 10 < runs[0] < runs[1] - 30  # some were handed over, and many were not


@pytest.mark.parametrize("hand_over_after", [0.01, 60])
def test_a_slow_answer_is_asked_for_once_and_observed_once(serve, upstream, hand_over_after):
    limits = Limits(retry_seconds=60, direct_seconds=hand_over_after)
    gate, observed = threading.Event(), []
    mock = upstream(lambda query: gate.wait(60) and ONE(query))
    server = serve(upstreams=[mock], limits=limits)
    with server.server.observed_by(observed.append), socket.socket(type=socket.SOCK_DGRAM) as pod:
        dns.query.send_udp(pod, dns.message.make_query("a.example", "A"), server.address)
        eventually(lambda: mock.seen)
        eventually(lambda: bool(server.server.underway.underway) == (hand_over_after == 60))
        gate.set()
        assert result(dns.query.receive_udp(pod)[0]) == ["NOERROR", "192.0.2.1"]
        server.call(int)
    assert [(each.client, each.upstream) for each in observed] == [(b"\x7f\0\0\1", str(mock))]
    assert len(mock.seen) == 1 and server.server.forwarder.pending_count == 0


NAMES = ["web.default.svc.cluster.local", "new.cluster.local", "a.example", "host.example"]
queries = st.builds(
    lambda name, type_, form, id_: dns.message.make_query(name, type_, id=id_, **form).to_wire(),
    st.sampled_from([*NAMES, "db.default.svc.cluster.local", "A.example"]),
    st.sampled_from(["A", "AAAA"]),
    st.sampled_from([{}, {"want_dnssec": True}]),
    st.integers(0, 65535),
)
REPEATED = dns.message.make_query(NAMES[0], "TXT").to_wire()
events = st.sampled_from(["a moment", "seconds", "an answer", "a record", "new routes"])


@settings(max_examples=60)
@given(
    st.lists(st.lists(queries, min_size=1, max_size=6), min_size=1, max_size=2),
    st.lists(events, min_size=4),
)
def test_a_repeated_reply_is_never_out_of_date(batches, history):
    chain = "60 CNAME b.example.", "b.example. 60 A 192.0.2.1"
    said = reply_to(dns.message.make_query("a.example", "A"), *chain).to_wire()
    name, now = from_text("a.example"), 0.0
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(without_sockets(sample_authority())) for _ in "ab"]
        repeating, plain = (server.responder(tcp=False) for server in servers)
        made = repeating._fast_path._compose = Mock(wraps=repeating._fast_path._compose)
        batches = [[REPEATED, *batch] for batch in batches]
        for step, event in enumerate(["an answer", *history]):
            now += {"a moment": 0.3, "seconds": 11}.get(event, 0)
            for server in servers:
                if event == "an answer" and not server.cache.would_answer(
                    name + key_suffix(1, 0, 0), now
                ):
                    entry = parse_response(said, name, 1, False)
                    server.cache.put(name + key_suffix(1, 0, False), entry, now)
                elif event == "a record":
                    record = address_record(from_text(NAMES[step % 4]), 5, bytes([10, 0, 0, step]))
                    server.authority.update([record], [], 0)
                elif event == "new routes":
                    list(server.route({ROOT: Forwarding(((f"ns{step}.example", 53),))}))
            for batch in batches * 2:
                for packet in batch:
                    expected = plain._fast_path._compose(packet, now, b"")
                    assert repeating.at_once(packet, now) == expected
        assert made.call_count < 2 * sum(map(len, batches)) * (1 + len(history))  # some repeated
        assert repeating.tally.requests == plain.tally.requests
        assert repeating.tally.responses == plain.tally.responses
        assert servers[0].cache.hits == servers[1].cache.hits


@pytest.mark.parametrize("prefetch", [False, True])
def test_a_repeat_counts_its_ttl_down_and_leaves_the_renewal_to_the_cache(prefetch):
    query = dns.message.make_query("a.example", "A")
    name = from_text("a.example")
    with without_sockets(sample_authority(), prefetch) as server:
        responder = server.responder(tcp=False)
        made = responder._fast_path._compose = Mock(wraps=responder._fast_path._compose)
        renew = server.cache._refresh = Mock()
        entry = parse_response(ONE(query).to_wire(), name, 1, False)
        server.cache.put(name + key_suffix(1, 0, False), entry, 0)

        def ttl(now):
            return dns.message.from_wire(responder.at_once(query.to_wire(), now)).answer[0].ttl

        assert [ttl(0), ttl(0.5), ttl(1), ttl(26.5)] == [30, 30, 29, 4]
        assert (made.call_count, renew.call_count) == (2, 0)  # the first learns the form
        assert (ttl(27), renew.call_count) == (3, prefetch)
        assert responder.at_once(query.to_wire(), 30) is None


PLAIN_REPLIES = [
    addresses(count)(dns.message.make_query("a.example", "A", use_edns=edns)).to_wire(
        want_shuffle=False
    )
    for count in (1, 2, 3)
    for edns in (False, True)
]


@given(
    st.sampled_from(PLAIN_REPLIES),
    st.lists(
        st.tuples(st.integers(0, 200), st.sampled_from([0, 1, 4, 12, 41, 128, 192])), max_size=2
    ),
    st.integers(0, 12),
)
@settings(max_examples=400)
def test_the_shortcut_for_addresses_reads_what_the_whole_parser_reads(packet, edits, cut):
    rest = bytearray(packet[2:12] + packet[27:])
    for position, value in edits:
        rest[position % len(rest)] = value
    check_response(bytes(rest[: len(rest) - cut * (cut > 9)]))
