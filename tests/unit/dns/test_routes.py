"""Routes that rules name, the order of servers, the cache's bounds, and prefetch."""

from dataclasses import replace

import click
import dns.flags
import dns.message
import pytest

from api.dnsconfig import parse_config
from controllers.dns.forward.routing import forwarding_table
from controllers.dns.forward.upstreams import Upstreams
from dataplane.dns.forward.cache import Cache, CacheOptions
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.message.names import from_text, to_text
from dataplane.dns.message.response import parse_response
from netsteward.process.roles import RUN
from tests.support.dns import causes, code, result
from tests.support.dns_routes import NO_RETRIES, ask_one, route_all, shown, upstreams_of
from tests.support.dns_upstream import answering, denial, reply_to, silent
from tests.support.waiting import eventually, eventually_equal

ONE, TWO = answering("600 A 192.0.2.1"), answering("600 A 192.0.2.2")
FIRST, SECOND = ["NOERROR", "192.0.2.1"], ["NOERROR", "192.0.2.2"]
QUERY = dns.message.make_query("a.example", "A")


@pytest.fixture
def limits():
    return NO_RETRIES


def declare(server, *forwardings):
    server.call(server.server.forwarder.declare, forwardings)


def test_a_rules_answers_are_its_own_and_end_with_it(serve, upstream):
    corp = upstream(TWO)
    server, rule = serve(upstreams=[upstream(ONE)]), Forwarding((corp.address,))
    declare(server, rule)
    for _ in ("forwarded", "cached"):
        assert shown(ask_one(server, "a.example", rule)) == SECOND
        assert result(server.ask("a.example")) == FIRST
        declare(server, Forwarding(max_ttl=1), rule)
    assert len(corp.seen) == 1
    declare(server)
    assert shown(ask_one(server, "a.example", rule)) == ["SERVFAIL"]
    declare(server, rule)
    corp.behaviour = denial
    assert shown(ask_one(server, "a.example", rule)) == ["NXDOMAIN"]


def test_a_rule_without_servers_only_bounds_the_cache(serve, upstream):
    default, corp = upstream(ONE), upstream(TWO)
    server, rule = serve([], [default], {"corp": [corp]}), Forwarding(max_ttl=300)
    declare(server, rule)
    answer = ask_one(server, "a.corp", rule)
    assert (shown(answer), answer.records[0].ttl) == (SECOND, 300)
    assert server.ask("a.corp").answer[0].ttl == 30
    server.route([default])
    assert shown(ask_one(server, "a.corp", rule)) == FIRST


@pytest.mark.parametrize(("order", "least"), [("Sequential", 0), ("RoundRobin", 18), ("Random", 4)])
def test_the_order_of_servers(serve, upstream, order, least):
    mocks, server = [upstream(ONE), upstream(TWO)], serve()
    route_all(server, Forwarding(tuple(each.address for each in mocks), order=order))
    for number in range(40):
        server.ask(f"n{number}.example")
    first, second = (len(each.seen) for each in mocks)
    assert first + second == 40 and min(first, second) >= least and (least or not second)


@pytest.mark.parametrize(
    ("options", "rule", "message", "told", "kept"),
    [
        ({"max_denial_ttl": 5}, {}, denial(QUERY), 5, True),
        ({"max_denial_ttl": 50}, {}, denial(QUERY), 50, True),
        ({"max_denial_ttl": 5}, {}, ONE(QUERY), 30, True),
        ({"max_denial_ttl": 0}, {}, denial(QUERY, "NOERROR"), 60, False),
        ({"max_denial_ttl": 20}, {"max_ttl": 9}, denial(QUERY), 9, True),
        ({"max_denial_ttl": 5}, {"max_denial_ttl": 40}, denial(QUERY), 40, True),
        ({}, {"max_ttl": 0}, ONE(QUERY), 600, False),
        ({"min_ttl": 10}, {}, reply_to(QUERY, "2 A 192.0.2.1"), 10, True),
        ({"min_ttl": 10}, {"max_ttl": 5}, reply_to(QUERY, "2 A 192.0.2.1"), 5, True),
        ({"min_ttl": 10}, {}, reply_to(QUERY, "0 A 192.0.2.1"), 0, False),
    ],
)
def test_bounds(options, rule, message, told, kept):
    cache = Cache(CacheOptions(2**20, 30, **options), refresh=None)
    entry = parse_response(message.to_wire(), from_text("a.example"), 1, False)
    cache.put(b"key", entry, 0, Forwarding(**rule))
    answer = entry.answer()
    assert [each.ttl for each in (*answer.records, *answer.authority)] == [told]
    assert (cache.fresh(b"key", max(told - 0.5, 0)) is entry) == kept
    assert cache.fresh(b"key", told) is None


@pytest.mark.parametrize("rule", [None, Forwarding(max_ttl=100)])
def test_prefetch_renews_only_what_is_asked_for_near_its_end(serve, upstream, rule):
    mock = upstream(ONE)
    server = serve(upstreams=[mock], cache=CacheOptions(2**20, 100, prefetch=True))
    cache = server.server.cache
    declare(server, *filter(None, [rule]))
    ask_one(server, "a.example", rule)
    ((key, entry),) = cache._entries.items()
    mock.behaviour = TWO
    server.call(cache.fresh, key, entry.expires - 11)
    assert server.server.forwarder.pending_count == 0 and len(mock.seen) == 1
    assert server.call(cache.fresh, key, entry.expires - 9) is entry
    eventually_equal(lambda: shown(ask_one(server, "a.example", rule)), SECOND)
    assert (cache.misses, len(mock.seen)) == (1, 2)


def test_a_stale_name_does_not_wait_for_a_server_that_is_known_to_be_down(serve, upstream):
    mock = upstream(answering("1 A 192.0.2.1"))
    server = serve(upstreams=[mock], limits=replace(NO_RETRIES, stale_after_seconds=60))
    server.ask("a.example")
    mock.behaviour = silent
    server.call(upstreams_of(server)[0].unreachable)
    eventually(lambda: causes(server.ask("a.example", use_edns=0)) == [3])
    eventually(lambda: len(mock.asked("a.example")) == 2)  # it is still tried


def test_a_silent_name_does_not_make_a_server_that_answers_others_unhealthy(serve, upstream):
    server = serve(upstreams=[upstream(ONE)])
    (only,) = upstreams_of(server)
    assert code(server.ask("a.example")) == "NOERROR"
    assert server.call(lambda: (only.timed_out(0.0), only.healthy)[1])


def test_addresses_and_files_mix_in_order(tmp_path):
    file = tmp_path / "resolv.conf"
    flag = f"--dns-upstreams=192.0.2.1, {file},fe80::53%eth0,[fe80::53%2]:54"
    upstreams = Upstreams(RUN.parse([flag]).dns_upstreams)
    assert not upstreams.read_files() and "cannot read" in upstreams.problem()
    file.write_text("nameserver 192.0.2.2\nnameserver 192.0.2.1\n")
    assert upstreams.read_files() and upstreams.problem() is None
    expected = ("192.0.2.1", 53), ("192.0.2.2", 53), ("fe80::53%eth0", 53), ("fe80::53%2", 54)
    assert upstreams.servers == expected
    file.write_text("")
    assert not upstreams.read_files() and upstreams.servers == expected


def test_the_transport_flags_hold_for_default_upstreams_and_not_for_stub_domains():
    flags = ["--dns-upstream-transport=TLS", "--dns-upstream-tls-server-name=DNS.Example."]
    chosen = RUN.parse(flags)
    data = {"stubDomains": '{"corp": ["ns.corp"]}', "upstreamNameservers": '["192.0.2.1"]'}
    table = forwarding_table(parse_config(data, "cluster.local"), (), chosen.forwarding)
    secure = Forwarding((("192.0.2.1", 53),), "TLS", "dns.example")
    assert {to_text(domain): each for domain, each in table.items()} == {
        ".": secure,
        "ns.corp.": secure,
        "corp.": Forwarding((("ns.corp", 53),)),
    }
    with pytest.raises(click.UsageError, match="needs --dns-upstream-transport=TLS"):
        RUN.parse(flags[1:])


def test_the_udp_size_bounds_replies_and_what_upstreams_are_offered(serve, upstream):
    mock = upstream(answering(*(f"60 A 192.0.2.{number}" for number in range(60))))
    server = serve(upstreams=[mock], udp_size=600)
    for _ in ("forwarded", "cached"):
        reply = server.ask("a.example", payload=4096)
        assert reply.flags & dns.flags.TC and 580 < len(reply.wire) <= reply.payload == 600
    assert [each.query.payload for each in mock.seen] == [600]
    assert len(server.ask("a.example", tcp=True).answer[0]) == 60
