"""The cache: with a clock of the test's own, and then behind a real listener."""

import tracemalloc

import dns.flags
import dns.message
import pytest

from dataplane.dns.forward.cache import STALE_SECONDS, Cache, CacheOptions
from dataplane.dns.limits import Limits
from dataplane.dns.message.names import from_text
from dataplane.dns.message.response import parse_response
from tests.support.dns import causes, code, result
from tests.support.dns_routes import NO_RETRIES
from tests.support.dns_upstream import answering, denial, failing, reply_to, silent
from tests.support.waiting import eventually, eventually_equal

QUERY = dns.message.make_query("a.example", "A")


def response(message):
    return parse_response(message.to_wire(), from_text("a.example"), 1, False)


def ttls(entry):
    answer = entry.answer()
    return {each.ttl for each in (*answer.records, *answer.authority)}


@pytest.mark.parametrize(
    ("message", "seconds"),
    [
        (reply_to(QUERY, "20 A 192.0.2.1"), 20),
        (reply_to(QUERY, "9999 A 192.0.2.1"), 30),
        (reply_to(QUERY, "20 CNAME b.example.", "b.example. 7 A 192.0.2.1"), 7),
        (denial(QUERY, ttl=20, minimum=9), 9),
        (denial(QUERY, "NOERROR", ttl=8, minimum=20), 8),
    ],
)
def test_ttls_count_down_to_the_end(message, seconds):
    cache = Cache(CacheOptions(2**20, 30), refresh=None)
    cache.put(b"key", response(message), 100.5)
    for passed in range(seconds):
        assert ttls(cache.fresh(b"key", 100.6 + passed)) == {seconds - passed}
        assert cache.stale(b"key", 100.6 + passed) is None
    assert cache.fresh(b"key", 100.5 + seconds) is None
    assert ttls(cache.stale(b"key", 100.5 + seconds)) == {30}
    assert cache.stale(b"key", 100.5 + seconds + STALE_SECONDS) is None


@pytest.mark.parametrize(
    "message",
    [
        reply_to(QUERY, "0 A 192.0.2.1"),
        reply_to(QUERY, f"{2**31} A 192.0.2.1"),
        reply_to(QUERY, code="NXDOMAIN"),
        reply_to(QUERY, authority=["example. 60 NS ns.example."]),
        reply_to(QUERY, "60 CNAME b.example."),
    ],
)
def test_what_must_not_be_cached_also_ends_the_older_entry(message):
    cache = Cache(CacheOptions(2**20, 30), refresh=None)
    cache.put(b"key", response(reply_to(QUERY, "5 A 192.0.2.1")), 0)
    cache.put(b"key", response(message), 10)
    assert (cache.fresh(b"key", 10), cache.stale(b"key", 11), cache.size) == (None, None, 0)


@pytest.mark.parametrize("records", [1, 100])
def test_a_flood_of_names_stays_within_the_real_bytes_and_spares_what_is_used(records):
    packet = reply_to(QUERY, *(f"30 A 192.0.2.{each}" for each in range(records))).to_wire()
    cache = Cache(CacheOptions(2**18, 30), refresh=None)
    tracemalloc.start()
    try:
        for number in range(600):
            entry = parse_response(packet, from_text("a.example"), 1, False)
            cache.put(b"a.example%d" % number, entry, number / 25)
            assert cache.fresh(b"a.example0", number / 25) is not None
        used, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert 2**17 < used < 2**18 and cache.size <= 2**18
    assert cache.fresh(b"a.example1", 24) is None


def test_answers_and_denials_are_served_again_by_name_type_and_dnssec_flags(serve, upstream):
    mock = upstream(answering("600 A 192.0.2.1"))
    server = serve(upstreams=[mock], max_ttl=600, limits=NO_RETRIES)
    checking_disabled = {"flags": dns.flags.RD | dns.flags.CD}
    for name in ("a.example", "A.Example"):
        for options in (
            {},
            {"use_edns": 0},
            {"tcp": True},
            {"want_dnssec": True},
            checking_disabled,
        ):
            assert result(server.ask(name, **options)) == ["NOERROR", "192.0.2.1"]
        assert len(server.ask(name, "AAAA").authority) == 1
    sent = [
        (
            each.query.question[0].rdtype,
            bool(each.query.ednsflags),
            bool(each.query.flags & dns.flags.CD),
        )
        for each in mock.seen
    ]
    assert sent == [(1, False, False), (1, True, False), (1, False, True), (28, False, False)]
    assert (server.server.cache.hits, server.server.cache.misses) == ([7, 1], 4)
    eventually(lambda: server.ask("a.example").answer[0].ttl < 600)


def test_cached_addresses_take_turns(serve, upstream):
    addresses = [f"cdn.example. 60 A 192.0.2.{number}" for number in range(3)]
    server = serve(upstreams=[upstream(lambda q: reply_to(q, "60 CNAME cdn.example.", *addresses))])
    replies = [server.ask("a.example") for _ in range(4)]
    assert all(str(reply.answer[0][0]) == "cdn.example." for reply in replies)
    assert len({reply.answer[1][0] for reply in replies}) == 3


@pytest.mark.parametrize("broken", [failing("SERVFAIL"), silent])
def test_stale_answers_bridge_an_outage(serve, upstream, broken):
    mock = upstream(lambda query: denial(query, minimum=1))
    server = serve(upstreams=[mock], limits=Limits(recheck_seconds=0.3, stale_after_seconds=0.2))
    server.ask("gone.example")
    mock.behaviour = answering("1 A 192.0.2.1")
    server.ask("a.example")
    mock.behaviour = broken
    eventually(lambda: causes(server.ask("a.example", use_edns=0)) == [3])
    stale = server.ask("a.example")
    assert (result(stale), stale.answer[0].ttl) == (["NOERROR", "192.0.2.1"], 30)
    gone = server.ask("gone.example", use_edns=0)
    assert (code(gone), causes(gone)) == ("NXDOMAIN", [19])
    mock.behaviour = answering("60 A 192.0.2.2")
    eventually_equal(lambda: result(server.ask("a.example")), ["NOERROR", "192.0.2.2"])


def test_a_cache_of_no_size_still_forwards(serve, upstream):
    mock = upstream(answering("60 A 192.0.2.1"))
    server = serve(upstreams=[mock], cache=CacheOptions(0, 30))
    assert result(server.ask("a.example")) == result(server.ask("a.example"))
    assert len(mock.asked("a.example")) >= 2
