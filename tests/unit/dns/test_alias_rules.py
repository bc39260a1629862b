"""`match.aliases`: a rule that also takes the names which an upstream's CNAMEs lead to."""

import dns.edns
import pytest

from api.dnspolicy.advice import policy_warnings
from api.dnspolicy.coverage import covered_domains
from dataplane.dns.resolve.node_cache import KEY_OPTION
from tests.support.dns import alias, result
from tests.support.dns_policy import (
    answer,
    in_force,
    lines,
    packed,
    policy,
    rewrite,
    rule,
    stored,
    typed,
)
from tests.support.dns_routes import NO_RETRIES
from tests.support.dns_upstream import failing, reply_to
from tests.support.waiting import eventually

ADS = answer(rcode="NXDOMAIN", domains="ads.example", aliases=True)
CHAIN = "cdn.example.", "x.ads.example."
BLOCKED, OPEN = ["NXDOMAIN", *CHAIN], ["NOERROR", "192.0.2.1", *CHAIN, "z.example."]


def outside(query):
    name = str(query.question[0].name)
    if name == "moved.old.example.":
        return reply_to(
            query, "old.example. 30 DNAME ads.example.", "moved.ads.example. 30 A 192.0.2.1"
        )
    if name == "clean.example.":
        return reply_to(query, "30 CNAME z.example.", "z.example. 30 A 192.0.2.1")
    ttl = 1 if name == "brief.example." else 30
    chain = "cdn.example. 30 CNAME x.ads.example.", "x.ads.example. 30 CNAME z.example."
    return reply_to(query, f"{ttl} CNAME cdn.example.", *chain, "z.example. 30 A 192.0.2.1")


@pytest.fixture
def server(serve, upstream):
    mock = upstream(outside)
    running = serve([alias("default", "out", "www.example")], [mock], limits=NO_RETRIES)
    running.upstream = mock
    return running


def enforce(server, *policies):
    server.call(server.server.enforce, rules := in_force(*policies))
    return rules.rules


@pytest.mark.parametrize("tcp", [False, True])
def test_it_holds_for_new_and_cached_answers_from_the_moment_of_the_change(server, tcp):
    for _ in ("forwarded", "cached", "repeated"):
        assert result(server.ask("old.example", tcp=tcp)) == OPEN
    (ads,) = enforce(server, policy("p", ADS))
    for name in ("old.example", "new.example") * 2:
        assert result(server.ask(name, tcp=tcp)) == BLOCKED
    assert (ads.hits, len(server.upstream.seen)) == (4, 2)
    enforce(server, policy("p", answer(rcode="NXDOMAIN", domains="ads.example")))
    assert result(server.ask("new.example", tcp=tcp)) == OPEN


def test_other_aliases_keep_the_fast_path(server):
    enforce(server, policy("p", ADS))
    with server.server.observed_by((seen := []).append):
        for _ in range(2):
            assert result(server.ask("clean.example")) == ["NOERROR", "192.0.2.1", "z.example."]
        eventually(lambda: len(seen) == 2)
    assert [each.seconds == 0 for each in seen] == [False, True]


def test_it_holds_for_a_stale_answer(server):
    assert result(server.ask("brief.example")) == OPEN
    server.upstream.behaviour = failing("SERVFAIL")
    eventually(lambda: server.ask("brief.example") and server.server.cache.served_stale)
    enforce(server, policy("p", ADS))
    assert result(server.ask("brief.example")) == BLOCKED


@pytest.mark.parametrize(
    ("rules", "name", "expected"),
    [
        ([ADS], "moved.old.example", ["NXDOMAIN", "ads.example.", "moved.ads.example."]),
        ([ADS], "out.default.svc.cluster.local", ["NXDOMAIN", CHAIN[0], "www.example.", CHAIN[1]]),
        ([rewrite("www.example", names="a.test"), ADS], "a.test", ["NXDOMAIN"]),
        ([rule("forward", {"maxTTL": 5}, names="www.example"), ADS], "www.example", BLOCKED),
        ([rule("ttl", {"max": 5}, domains="."), ADS], "www.example", BLOCKED),
        ([ADS, rule("pass", names="www.example")], "www.example", BLOCKED),
        ([rule("pass", names="www.example"), ADS], "www.example", OPEN),
        ([rule("pass", names="cdn.example"), ADS], "www.example", OPEN),
        ([rule("pass", names="x.ads.example"), ADS], "www.example", OPEN),
        ([answer(names="x.ads.example", types="AAAA", aliases=True)], "www.example", OPEN),
        ([answer(rcode="REFUSED", regex=r"\.ads\.", aliases=True)], "www.example", ["REFUSED"]),
        (
            [answer("A 0.0.0.0", names=CHAIN[1], aliases=True)],
            "a.test",
            ["NOERROR", "0.0.0.0", *CHAIN],
        ),
    ],
)
def test_with_other_rules_and_aliases(server, rules, name, expected):
    enforce(server, policy("p", *rules))
    assert [result(server.ask(name)) for _ in range(2)] == [expected] * 2


def test_audit_counts_it_and_changes_no_answer(server):
    before = lines(server.ask("www.example"))
    allowed = rule("pass", names="ok.example")
    _, ads = enforce(server, policy("p", allowed, ADS, mode="Audit"))
    assert [result(server.ask(it)) for it in ("www.example", "new.example", "ok.example")] == [
        OPEN
    ] * 3
    assert (ads.hits, len(lines(server.ask("www.example")))) == (2, len(before))
    enforce(server, policy("a", allowed, mode="Audit"), policy("p", ADS))
    assert result(server.ask("ok.example")) == BLOCKED


def test_a_node_cache_keeps_no_answer_that_another_pod_is_denied(server):
    def ask(pod):
        options = [dns.edns.GenericOption(KEY_OPTION, b"k" * 16), dns.edns.ECSOption(pod, 32)]
        reply = server.ask("www.example", options=options)
        return result(reply), {each.ttl for each in reply.answer}

    server.server.resolver.node_caches.keys = {b"k" * 16: {packed("169.254.20.10")}}
    only_some = answer(rcode="NXDOMAIN", domains="ads.example", sources="10.0.0.1", aliases=True)
    enforce(server, policy("p", only_some))
    assert [ask(pod) for pod in ("10.0.0.2", "10.0.0.1") * 2] == [(OPEN, {0}), (BLOCKED, {0})] * 2
    assert list(covered_domains([stored(policy("p", only_some))])) == ["."]


def test_an_earlier_rule_without_aliases_does_not_shadow_it():
    plain = answer(rcode="NXDOMAIN", domains="ads.example")
    assert not list(policy_warnings([typed(policy("p", plain, ADS))]))
    assert list(policy_warnings([typed(policy("p", ADS, plain))]))
