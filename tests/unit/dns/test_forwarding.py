"""Upstreams: failover, matching, merging, limits, loops and routes."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from ipaddress import ip_network

import dns.edns
import dns.flags
import dns.message
import dns.query
import pytest
import structlog.testing

from dataplane.dns.limits import Limits
from netsteward.demo.process import free_port
from tests.support.dns import alias, causes, code, result, service
from tests.support.dns_routes import NO_RETRIES, QUICK_RETRIES, upstreams_of
from tests.support.dns_upstream import answering, denial, failing, reply_to, silent
from tests.support.waiting import eventually, eventually_equal

ONE, TWO = answering("60 A 192.0.2.1"), answering("60 A 192.0.2.2")
FIRST, SECOND = ["NOERROR", "192.0.2.1"], ["NOERROR", "192.0.2.2"]
WEB = service("default", "web", clusterIP="10.96.0.7")


@pytest.fixture
def limits():
    return NO_RETRIES


def held(behaviour):
    gate = threading.Event()
    return gate, lambda query: gate.wait(60) and behaviour(query)


def cut_short(query):
    return reply_to(query, "60 A 192.0.2.9").to_wire()[:-15]


@pytest.mark.parametrize(
    "broken", [failing("REFUSED"), failing("SERVFAIL"), failing("NOTIMP"), cut_short, silent]
)
def test_a_failing_upstream_is_passed_over(serve, upstream, broken):
    server = serve(upstreams=[upstream(broken), upstream(TWO)], limits=QUICK_RETRIES)
    assert result(server.ask("a.example")) == SECOND


def test_a_closed_port_is_passed_over_without_waiting(serve, upstream):
    server = serve(upstreams=[("127.0.0.1", free_port()), upstream(TWO, host="::1")])
    assert result(server.ask("a.example")) == SECOND


def test_nxdomain_is_final(serve, upstream):
    second = upstream(TWO)
    assert result(serve(upstreams=[upstream(denial), second]).ask("a.example")) == ["NXDOMAIN"]
    assert second.seen == []


@pytest.mark.parametrize("broken", [failing("REFUSED"), silent])
def test_servfail_when_every_upstream_fails(serve, upstream, broken):
    server = serve(upstreams=[upstream(broken), upstream(broken)], limits=QUICK_RETRIES)
    reply = server.ask("a.example", use_edns=0)
    assert (code(reply), causes(reply)) == ("SERVFAIL", [22])
    assert server.server.forwarder.pending_count == 0


def test_a_silent_upstream_is_asked_last_until_a_probe_finds_it_back(serve, upstream):
    first = upstream(silent)
    server = serve(upstreams=[first, upstream(TWO)], limits=Limits())
    assert result(server.ask("a.example")) == SECOND
    assert result(server.ask("b.example")) == SECOND
    assert not first.asked("b.example")
    first.behaviour = ONE
    names = (f"n{number}.example" for number in range(10**6))
    eventually_equal(lambda: result(server.ask(next(names))), FIRST)


def test_a_lost_packet_is_sent_again_and_a_late_reply_counts(serve, upstream):
    gate, late = held(ONE)
    only = upstream(lambda query: late(query) if len(only.asked("a.example")) == 1 else None)
    server = serve(upstreams=[only], limits=Limits())
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(server.ask, "a.example")
        eventually(lambda: len(only.asked("a.example")) >= 2)
        gate.set()
        assert result(reply.result()) == FIRST


def test_a_truncated_reply_is_fetched_over_tcp_and_fitted_to_each_client(serve, upstream):
    many = answering(*(f"60 A 192.0.2.{number}" for number in range(200)))
    big = upstream(lambda query: reply_to(query, flags="TC"), over_tcp=many)
    server = serve(upstreams=[big])
    for _ in ("forwarded", "cached"):
        small = server.ask("a.example")
        assert small.flags & dns.flags.TC and small.edns < 0 and 500 < len(small.wire) <= 512
    assert len(server.ask("a.example", payload=1232).wire) in range(1216, 1233)
    for whole in (server.ask("a.example", tcp=True), server.ask("a.example", payload=4096)):
        assert len(whole.answer[0]) == 200 and not whole.flags & dns.flags.TC
    assert any(each.tcp for each in big.seen)


def test_what_an_upstream_adds_is_not_passed_on(serve, upstream):
    def lavish(query):
        signature = "60 RRSIG A 13 2 60 20400101000000 20200101000000 1 example. AAAA"
        filler = [f'extra.example. 60 TXT "{letter * 250}"' for letter in "abcdefghijklmnopqrst"]
        reply = reply_to(query, "60 A 192.0.2.1", signature, additional=filler, flags="AA AD")
        reply.use_edns(0, payload=9000, options=[dns.edns.GenericOption(3, b"nsid")])
        return reply

    server = serve(upstreams=[upstream(lavish)])
    for options in ({}, {"use_edns": 0}):
        reply = server.ask("MiXed.Example", **options)
        assert result(reply) == FIRST
        assert dns.flags.to_text(reply.flags) == "QR RD RA"
        assert (reply.edns, list(reply.options)) == (options.get("use_edns", -1), [])
        assert reply.question[0].name.to_text() == "MiXed.Example."
    signed = server.ask("mixed.example", want_dnssec=True)
    assert len(signed.answer) == 2 and signed.flags & dns.flags.AD


def test_an_upstream_that_knows_no_edns_is_asked_without(serve, upstream):
    def old(query):
        return query.id.to_bytes(2) + b"\x81\x01" + bytes(8) if query.edns >= 0 else ONE(query)

    assert result(serve(upstreams=[upstream(old)]).ask("a.example")) == FIRST


def test_only_a_reply_with_our_id_and_question_from_that_address_counts(serve, upstream):
    def confusing(query):
        other_id = TWO(query)
        other_id.id ^= 1
        others = [
            TWO(dns.message.make_query(name, type_, id=query.id))
            for name, type_ in (("b.example", "A"), ("a.example", "AAAA"))
        ]
        with socket.socket(type=socket.SOCK_DGRAM) as stranger:
            stranger.sendto(TWO(query).to_wire(), ("127.0.0.1", mock.seen[-1].port))
        return [other_id, *others, query, b"runt", ONE(query)]

    mock = upstream(confusing)
    assert result(serve(upstreams=[mock]).ask("a.example")) == FIRST


def test_ids_and_source_ports_are_random_and_the_clients_options_stay_here(serve, upstream):
    mock = upstream(ONE)
    server = serve(upstreams=[mock])
    for number in range(30):
        server.ask(f"n{number}.example", id=7, options=[dns.edns.GenericOption(10, bytes(8))])
    ids = [each.query.id for each in mock.seen]
    assert len(set(ids)) > 25 and ids != sorted(ids)
    assert len({each.port for each in mock.seen}) > 25
    assert not any(each.query.options for each in mock.seen)


def test_identical_queries_in_flight_are_merged(serve, upstream):
    gate, slow = held(ONE)
    mock = upstream(slow)
    server = serve(upstreams=[mock])
    names = ["a.example", "A.example", "a.EXAMPLE"] * 3
    with ThreadPoolExecutor(len(names)) as pool:
        replies = pool.map(server.ask, names)
        eventually(lambda: server.server.cache.misses == len(names))
        gate.set()
        for name, reply in zip(names, replies, strict=True):
            assert (str(reply.question[0].name), result(reply)) == (f"{name}.", FIRST)
    assert len(mock.seen) == 1


@pytest.mark.parametrize(
    ("field", "limit", "others"),
    [
        ("upstream_queries", "upstream_queries", "REFUSED"),
        ("stub_queries", "upstream_queries", "NOERROR"),
        ("waiting_clients", "waiting_clients", "REFUSED"),
    ],
)
def test_queries_past_a_limit_are_refused_and_counted(serve, upstream, field, limit, others):
    limits = replace(NO_RETRIES, **{field: 2})
    gate, slow = held(ONE)
    server = serve([WEB], [upstream(TWO)], {"corp": [upstream(slow)]}, limits=limits)
    with ThreadPoolExecutor() as pool:
        replies = pool.map(server.ask, ["a.corp", "b.corp"])
        eventually(lambda: server.server.forwarder.pending_count == 2)
        assert code(server.ask("c.corp")) == "REFUSED"
        assert server.server.limits_reached[limit] == 1
        assert code(server.ask("a.example")) == others
        assert code(server.ask("web.default.svc.cluster.local")) == "NOERROR"
        gate.set()
        assert list(map(result, replies)) == [FIRST, FIRST]
    assert result(server.ask("c.corp")) == FIRST


def test_our_own_listener_as_upstream(serve):
    port = free_port()
    with structlog.testing.capture_logs() as lines:
        server = serve([WEB], [("127.0.0.1", port)], port=port, limits=QUICK_RETRIES)
        assert code(server.ask("a.example")) == "SERVFAIL"
        (looping,) = upstreams_of(server)
        eventually(lambda: looping.loops and server.server.forwarder.pending_count == 0)
        misses = server.server.cache.misses
        assert code(server.ask("b.example")) == "SERVFAIL"
        assert server.server.cache.misses == misses + 1  # it went nowhere
        assert result(server.ask("web.default.svc.cluster.local")) == ["NOERROR", "10.96.0.7"]
    assert sum("forwarding loop" in line["event"] for line in lines) == 1


def test_a_loop_through_another_server_is_found_and_its_end_too(serve, upstream):
    between = upstream(lambda query: dns.query.udp(query, "127.0.0.1", 30, server.port))
    server = serve(upstreams=[between], limits=QUICK_RETRIES)
    assert code(server.ask("a.example")) == "SERVFAIL"
    eventually(lambda: upstreams_of(server)[0].loops)
    between.behaviour = ONE
    eventually_equal(lambda: result(server.ask("b.example")), FIRST)


def test_without_upstreams_other_names_are_refused(serve):
    server = serve([alias("default", "out", "a.example")])
    assert code(server.ask("a.example")) == code(server.ask(".", "NS")) == "REFUSED"
    assert result(server.ask("out.default.svc.cluster.local")) == ["NOERROR", "a.example."]


def test_the_longest_suffix_wins_and_a_change_drops_only_what_it_affects(serve, upstream):
    default, corp, lab = upstream(denial), upstream(ONE), upstream(TWO)
    server = serve([], [default], {"corp": [corp]})
    names = ["a.corp", "a.lab.corp", "lab.corp", "notcorp"]
    assert [result(server.ask(name)) for name in names] == [FIRST, FIRST, FIRST, ["NXDOMAIN"]]
    server.route([default], {"corp": [corp], "lab.corp": [lab]})
    assert [result(server.ask(name)) for name in names] == [FIRST, SECOND, SECOND, ["NXDOMAIN"]]
    assert len(corp.asked("a.corp")) == len(default.seen) == 1
    server.route([lab])
    assert [result(server.ask(name)) for name in names] == [SECOND] * 4


def test_a_reply_from_a_route_that_is_gone_is_not_cached(serve, upstream):
    gate, slow = held(ONE)
    old = upstream(slow)
    server = serve(upstreams=[old])
    with ThreadPoolExecutor() as pool:
        early = pool.submit(server.ask, "a.example")
        eventually(lambda: old.seen)
        server.route([upstream(TWO)])
        assert result(server.ask("a.example")) == SECOND
        gate.set()
        assert result(early.result()) == FIRST
    assert result(server.ask("a.example")) == SECOND


def test_a_stub_server_is_found_by_an_outside_name(serve, upstream):
    stub = upstream(ONE)
    default = upstream(answering("60 A 127.0.0.1"))
    server = serve([], [default], {"corp": [("ns.example", stub.address[1])]})
    eventually_equal(lambda: result(server.ask("a.corp")), FIRST)
    assert not default.asked("a.corp")


def test_aliases_are_followed_through_upstreams_stub_domains_and_back(serve, upstream):
    def outside(query):
        name = query.question[0].name.labels[0].decode()
        return {
            "plain": reply_to(query, "60 CNAME cdn.example.", "cdn.example. 60 A 192.0.2.1"),
            "stub": reply_to(query, "60 CNAME a.corp.", "a.corp. 60 A 192.0.2.66"),
            "back": reply_to(query, "60 CNAME web.default.svc.cluster.local.", code="NXDOMAIN"),
            "loop": reply_to(query, "60 CNAME loop.default.svc.cluster.local."),
            "gone": denial(query),
            "broken": reply_to(query, code="SERVFAIL"),
        }.get(name)

    names = "plain", "stub", "back", "loop", "gone", "broken"
    objects = [WEB, *(alias("default", name, f"{name}.example") for name in names)]
    server = serve(objects, [upstream(outside)], {"corp": [upstream(TWO)]})
    assert {name: result(server.ask(f"{name}.default.svc.cluster.local")) for name in names} == {
        "plain": ["NOERROR", "192.0.2.1", "cdn.example.", "plain.example."],
        "stub": ["NOERROR", "192.0.2.2", "a.corp.", "stub.example."],
        "back": ["NOERROR", "10.96.0.7", "back.example.", "web.default.svc.cluster.local."],
        "loop": ["SERVFAIL"],
        "gone": ["NXDOMAIN", "gone.example."],
        "broken": ["SERVFAIL"],
    }


def test_only_an_unknown_address_outside_our_reverse_zones_is_forwarded(serve, upstream):
    mock = upstream(answering("60 PTR outside.example."))
    server = serve([WEB], [mock], dns_reverse_cidrs=(ip_network("10.97.0.0/16"),))
    assert [
        result(server.ask(f"{each}.10.in-addr.arpa", "PTR"))
        for each in ("7.0.96", "8.0.96", "8.0.97")
    ] == [
        ["NOERROR", "web.default.svc.cluster.local."],
        ["NOERROR", "outside.example."],
        ["NXDOMAIN"],
    ]
    assert code(server.ask("nope.cluster.local")) == "NXDOMAIN"
    assert not mock.asked("8.0.97.10.in-addr.arpa") and not mock.asked("nope.cluster.local")
    assert server.server.cache.counts == [1, 0]
