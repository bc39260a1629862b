"""Aliases, rewrites and dns64, by the clauses of their RFCs."""

import ipaddress

import dns.flags
import dns.message
import dns.query
import dns.rdatatype
import pytest
from structlog.testing import capture_logs

from dataplane.dns.observe.failure_log import FailureLog
from netsteward.demo.process import free_port
from tests.support.dns import alias, code, result, service
from tests.support.dns_policy import answer, in_force, lines, policy, rewrite, rule
from tests.support.dns_rdata import TYPES, compressing, data_of
from tests.support.dns_server import Running
from tests.support.dns_upstream import Upstream, answering, denial, not_recursing, reply_to

Z = "default.svc.cluster.local"
OBJECTS = [
    service("default", "web", clusterIP="10.96.0.7"),
    alias("default", "out", "a.old.example"),
]
DNAME = "old.example. 20 DNAME new.example."
MOVED = DNAME, "a.old.example. 20 CNAME a.new.example."
SOA = "example. 25 SOA ns. h. 1 2 3 4 25"
DNS64 = rule("dns64", domains=".")


def signature(type_):
    return f"20 RRSIG {type_} 13 2 60 20400101000000 20200101000000 1 example. AAAA"


@pytest.fixture(scope="module")
def running():
    with Upstream(denial) as mock, Running(OBJECTS, [mock]) as server:
        yield server, mock


@pytest.fixture
def under(running):
    """Starts afresh with an upstream's behaviour and rules. Asks twice, and so on both paths."""
    server, mock = running

    def ask(*arguments, **options):
        first, second = (server.ask(*arguments, **options) for _ in range(2))
        assert result(first) == result(second)
        return first

    def start(behaviour, *rules):
        mock.behaviour = behaviour
        server.route([])
        server.route([mock])
        server.call(
            server.server.enforce, in_force(policy("p", *rules or [rule("pass", names="x")]))
        )
        return ask

    return start


def by_type(**replies):
    return lambda query: replies[dns.rdatatype.to_text(query.question[0].rdtype)](query)


def saying(*records, **options):
    return lambda query: reply_to(query, *records, **options)


@pytest.mark.parametrize("type_", sorted(set(TYPES) - {"SIG", "RRSIG", "NXT", "NSEC"}))
def test_3597_4_a_rewrite_keeps_the_data_of_every_type(under, type_):
    ask = under(compressing, rewrite("a.example", names="some.other.name.test"))
    (found,) = ask("some.other.name.test", type_).answer
    assert (str(found.name), found[0].to_wire()) == ("some.other.name.test.", data_of(type_))


@pytest.mark.parametrize("type_", ["SIG", "RRSIG", "NXT", "NSEC"])
def test_3597_4_signatures_are_expanded_behind_an_alias(under, type_):
    reply = under(compressing)(f"out.{Z}", type_)
    assert reply.answer[1][0].to_wire() == data_of(type_)


def test_a_rewrite_leaves_out_what_is_tied_to_the_old_name(under):
    signed = "20 A 192.0.2.1", signature("A"), "20 NSEC b.example. A", f"20 DS 1 13 2 {'ab' * 32}"
    ask = under(saying(*signed, flags="AD"), rewrite("a.example", names="a.test"))
    for type_ in ("A", "ANY"):
        reply = ask("a.test", type_, want_dnssec=True)
        assert result(reply) == ["NOERROR", "192.0.2.1"] and not reply.flags & dns.flags.AD
    assert result(ask("a.test", "RRSIG")) == result(ask("a.test", "DS")) == ["NOERROR"]


def test_a_rewrite_moves_only_the_end_of_the_chain(under):
    records = *MOVED, "a.new.example. 9 A 192.0.2.1", "stray.example. 20 A 192.0.2.66"
    ask = under(saying(*records), rewrite("a.old.example", names="a.test"))
    assert lines(ask("a.test")) == ["NOERROR", "a.test. 9 A 192.0.2.1"]
    assert result(ask("a.test", "DNAME")) == ["NOERROR"]  # it is an ancestor's (RFC 6672 2.3)


@pytest.mark.parametrize(
    ("record", "types", "expected"),
    [
        ("1 . port=8", ["A", "AAAA", "HTTPS"], '1 . port="8"'),
        ("1 . port=8", ["HTTPS"], '1 a.example. port="8"'),
        ("0 .", ["HTTPS"], "0 ."),
    ],
)
def test_a_rewritten_https_record_still_leads_to_its_host(under, record, types, expected):
    ask = under(saying(f"20 HTTPS {record}"), rewrite("a.example", names="a.test", types=types))
    assert result(ask("a.test", "HTTPS")) == ["NOERROR", expected]


def test_2308_3_a_rewritten_denial_has_an_soa_above_its_name_and_ends_with_its_alias(under):
    gone = saying("7 CNAME b.example.", code="NXDOMAIN", authority=[SOA])
    ask = under(gone, answer("CNAME a.example", names="c.test"), rewrite("c.test", regex="^from"))
    for name, apex in (("from.here.test", "here.test."), ("from.x.example", "example.")):
        reply = ask(name)
        assert (result(reply), str(reply.authority[0].name)) == (["NXDOMAIN"], apex)
        assert reply.authority[0].ttl <= 7


def test_6672_2_2_a_rewrite_has_no_proof_for_yxdomain(under):
    ask = under(saying(DNAME, code="YXDOMAIN"), rewrite("a.old.example", names="a.test"))
    assert code(ask("a.test")) == "SERVFAIL"


def test_6672_3_1_a_dname_stays_where_its_target_is_resolved_elsewhere(under):
    gone = saying(*MOVED, code="NXDOMAIN", authority=[SOA])
    ask = under(gone, answer("A 192.0.2.7", names="a.new.example"))
    assert lines(ask(f"out.{Z}"))[2:] == [*MOVED, "a.new.example. 60 A 192.0.2.7"]


def test_2308_2_2_1_an_alias_that_a_server_did_not_follow_is_followed(serve, upstream):
    def corp(query):
        name = query.question[0].name.labels[0].decode()
        target = {"out": "a.example", "in": f"web.{Z}", "one": "two.corp", "two": "one.corp"}[name]
        return not_recursing(reply_to(query, f"20 CNAME {target}.", flags="AA"))

    stub = upstream(corp)
    server = serve(OBJECTS, [upstream(answering("20 A 192.0.2.1"))], {"corp": [stub]})
    for _ in ("forwarded", "cached"):
        assert result(server.ask("out.corp")) == ["NOERROR", "192.0.2.1", "a.example."]
        assert result(server.ask("in.corp")) == ["NOERROR", "10.96.0.7", f"web.{Z}."]
        assert code(server.ask("one.corp")) == "SERVFAIL"
    assert len(stub.seen) == 4  # a loop costs the server no more (RFC 9520 2.5)
    assert result(server.ask("out.corp", "CNAME")) == ["NOERROR", "a.example."]
    assert not server.ask("out.corp").flags & dns.flags.AA


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (["AAAA ::ffff:192.0.2.1", "AAAA 2001:db8::1", "A 192.0.2.2"], ["2001:db8::1"]),
        (["AAAA ::ffff:192.0.2.1", "A 192.0.2.2"], ["64:ff9b::c000:202"]),
        (["AAAA ::ffff:192.0.2.1"], []),
    ],
)
def test_6147_5_1_4_a_mapped_address_is_never_returned(under, records, expected):
    ask = under(answering(*(f"20 {each}" for each in records)), DNS64)
    assert result(ask("a.example", "AAAA")) == ["NOERROR", *expected]


def test_6147_5_5_only_a_client_that_validates_gets_the_signed_original(under):
    native = saying("20 AAAA ::ffff:192.0.2.1", "20 AAAA ::1", signature("AAAA"), flags="AD")
    ask = under(native, DNS64)
    reply = ask("a.example", "AAAA", want_dnssec=True)
    assert result(reply) == ["NOERROR", "::1"] and not reply.flags & dns.flags.AD
    assert len(result(ask("a.example", "AAAA", want_dnssec=True, flags=dns.flags.CD))) == 4


@pytest.mark.parametrize(
    ("new", "old", "expected"),
    [
        (saying(code="SERVFAIL"), saying("20 A 192.0.2.2"), ["NOERROR", "64:ff9b::c000:202"]),
        (denial, saying("20 A 192.0.2.2"), ["NXDOMAIN"]),
        (saying(authority=[SOA]), saying(code="SERVFAIL"), ["SERVFAIL"]),
        (saying(authority=[SOA]), saying(authority=[SOA]), ["NOERROR"]),
    ],
)
def test_6147_5_1_2_and_5_1_6_errors(under, new, old, expected):
    assert result(under(by_type(AAAA=new, A=old), DNS64)("a.example", "AAAA")) == expected


def test_6147_5_1_5_and_5_4_the_chain_and_the_other_sections_stay(under):
    more = {
        "authority": ["example. 20 NS ns.example."],
        "additional": ["ns.example. 20 A 192.0.2.9"],
    }
    old = saying(*MOVED, "a.new.example. 20 A 192.0.2.2", **more)
    new = saying(*MOVED, authority=["example. 9 SOA ns. h. 1 2 3 4 9"])
    reply = under(by_type(A=old, AAAA=new), DNS64)("a.old.example", "AAAA")
    assert lines(reply)[1:] == [*MOVED, "a.new.example. 9 AAAA 64:ff9b::c000:202"]
    assert [str(each[0]) for each in reply.authority + reply.additional] == [
        "ns.example.",
        "192.0.2.9",
    ]


@pytest.mark.parametrize("length", [32, 40, 48, 56, 64, 96])
def test_6147_5_3_1_a_made_address_has_its_hosts_name(under, length):
    def outside(query):
        if str(query.question[0].name) == "33.2.0.192.in-addr.arpa.":
            return reply_to(query, "20 PTR a.example.")
        return answering("20 A 192.0.2.33")(query) if "arpa" not in str(query) else denial(query)

    taken = rule("dns64", {"prefix": f"2001:db8::/{length}"}, domains=["example", Z], types="AAAA")
    ask = under(outside, taken)
    for name in ("a.example.", f"web.{Z}."):
        made = ipaddress.ip_address(ask(name, "AAAA").answer[0][0].address)
        assert result(ask(made.reverse_pointer, "PTR")) == ["NOERROR", name]
        assert code(ask((made + 1).reverse_pointer, "PTR")) == "NXDOMAIN"
        assert code(ask(made.reverse_pointer[2:], "PTR")) == "NXDOMAIN"


def test_a_rule_may_spare_the_stub_domains_below_its_own(serve, upstream):
    wide, own, lab = (upstream(answering(f"20 A 192.0.2.{number}")) for number in (1, 2, 3))
    server = serve([], [wide], {"corp": [wide]})
    sparing = rule("forward", {"servers": [str(own)], "exceptStubDomains": True}, domains="corp")
    server.call(server.server.enforce, in_force(policy("p", sparing)))
    assert result(server.ask("a.lab.corp")) == ["NOERROR", "192.0.2.2"]
    server.route([wide], {"corp": [wide], "lab.corp": [lab]})
    server.call(server.server.pipeline.changed)
    for _ in ("forwarded", "cached"):
        assert result(server.ask("a.lab.corp")) == ["NOERROR", "192.0.2.3"]
        assert result(server.ask("a.corp")) == ["NOERROR", "192.0.2.2"]


def test_each_servfail_is_logged_with_its_upstream_and_cause(serve):
    closed = "127.0.0.1", free_port()
    server = serve(OBJECTS, [closed])
    rules = rewrite("b.example", names="b.test"), answer("CNAME loop.test", names="loop.test")
    server.call(server.server.enforce, in_force(policy("p", *rules)))
    with capture_logs() as logged, server.server.observed_by(FailureLog(["errors"])):
        for name in ("a.example", "a.example", "b.test", f"out.{Z}", "loop.test"):
            assert code(server.ask(name)) == "SERVFAIL"
        server.call(int)  # observers are told after the reply has left
    refused = f"127.0.0.1:{closed[1]}", "cannot be reached: Connection refused"
    assert [(it.get("upstream"), it["cause"]) for it in logged if it["event"] == "query"] == [
        *[refused] * 4,
        (None, "aliases or rewrites form a loop, or a chain of over 16"),
    ]
