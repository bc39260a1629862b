"""The forwarder and its cache, by the clauses of their RFCs."""

import asyncio
import contextlib
import socket
import struct
import tracemalloc
from dataclasses import replace
from pathlib import Path

import dns.flags
import dns.message
import dns.rdata
import pytest

from dataplane.dns.forward import failures
from dataplane.dns.forward.cache import CacheOptions
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.limits import Limits
from dataplane.dns.message.names import ROOT, from_text
from dataplane.dns.message.records import Record, failure
from dataplane.dns.message.wire import Question
from dataplane.dns.server import Server
from netsteward.demo.process import free_port
from tests.support.dns import causes, code, result
from tests.support.dns_policy import lines
from tests.support.dns_rdata import compressing, data_of
from tests.support.dns_routes import NO_RETRIES, QUICK_RETRIES, ask_one
from tests.support.dns_server import explainer
from tests.support.dns_upstream import answering, denial, failing, not_recursing, reply_to, silent
from tests.support.waiting import eventually, eventually_equal

ONE, TWO = answering("60 A 192.0.2.1"), answering("60 A 192.0.2.2")
FIRST, SECOND = ["NOERROR", "192.0.2.1"], ["NOERROR", "192.0.2.2"]
NS = "example. 60 NS ns.example."


@pytest.fixture
def limits():
    return NO_RETRIES


def referral(query):
    return not_recursing(reply_to(query, authority=[NS], additional=["ns.example. 60 A 192.0.2.9"]))


def cut_short(query):
    return ONE(query).to_wire()[:-15]


def test_2308_2_2_a_referral_is_no_denial(serve, upstream):
    assert result(serve(upstreams=[upstream(referral), upstream(TWO)]).ask("a.example")) == SECOND
    assert code(serve(upstreams=[upstream(referral)]).ask("a.example")) == "SERVFAIL"


@pytest.mark.parametrize(
    ("behaviour", "rcode", "is_kept"),
    [
        (lambda q: denial(q, "NOERROR"), "NOERROR", True),
        (reply_to, "NOERROR", False),
        (lambda q: reply_to(q, authority=[NS], flags="AA"), "NOERROR", False),
        (denial, "NXDOMAIN", True),
        (lambda q: reply_to(q, authority=[NS], code="NXDOMAIN"), "NXDOMAIN", False),
    ],
)
def test_2308_2_and_5_each_form_of_denial_is_final_and_kept_only_with_an_soa(
    serve, upstream, behaviour, rcode, is_kept
):
    first = upstream(lambda query: not_recursing(behaviour(query)))
    server = serve(upstreams=[first, upstream(TWO)])
    assert result(server.ask("a.example")) == result(server.ask("a.example")) == [rcode]
    assert len(first.seen) == (1 if is_kept else 2)


def test_2308_7_1_a_failure_holds_only_for_its_question_and_its_servers(serve, upstream):
    mock = upstream(failing("SERVFAIL"))
    server = serve(upstreams=[mock])
    assert code(server.ask("a.example")) == "SERVFAIL"
    mock.behaviour = ONE
    assert code(server.ask("a.example")) == "SERVFAIL"
    assert code(server.ask("a.example", "TXT")) == code(server.ask("b.example")) == "NOERROR"
    assert result(server.ask("a.example", flags=dns.flags.CD)) == FIRST
    server.route([upstream(TWO)])
    assert result(server.ask("a.example")) == SECOND


@pytest.mark.parametrize("type_", ["RP", "AFSDB", "RT", "PX", "NAPTR", "SRV", "DNAME", "HTTPS"])
def test_3597_4_only_well_known_types_leave_compressed(serve, upstream, type_):
    server = serve(upstreams=[upstream(compressing)])
    for _ in ("forwarded", "cached"):
        assert server.ask("a.example", type_).wire.endswith(data_of(type_))


@pytest.mark.parametrize(
    "text",
    [r'TXT "a\"b\200"', r'NAPTR 1 1 "a" "b" "\200" a.', r"CNAME a\.b.", r"TYPE65280 \# 2 abcd"],
)
def test_3597_5_the_text_of_a_record_reads_back(text):
    data = dns.rdata.from_text("IN", *text.split(" ", 1))
    assert Record(ROOT, data.rdtype, 0, data.to_wire()).value == text.split(" ", 1)[1]


def test_3597_5_data_that_does_not_fit_its_type_is_shown_in_hexadecimal():
    assert str(Record(ROOT, 257, 0, b"\xff")) == r". 0 IN CAA \# 1 ff"


def test_6672_3_4_a_dname_gets_its_cname(serve, upstream):
    bare = "old.example. 20 DNAME new.example.", "a.new.example. 20 A 192.0.2.1"
    server = serve(upstreams=[upstream(lambda query: reply_to(query, *bare))])
    assert lines(server.ask("a.old.example")) == [
        "NOERROR",
        bare[0],
        "a.old.example. 20 CNAME a.new.example.",
        bare[1],
    ]


def test_6672_2_2_yxdomain_goes_on_with_its_proof(serve, upstream):
    proof = f"example. 0 DNAME {'.'.join(['x' * 62] * 4)}."
    first = upstream(lambda query: reply_to(query, proof, code="YXDOMAIN"))
    assert lines(serve(upstreams=[first, upstream(TWO)]).ask("aa.example")) == ["YXDOMAIN", proof]


def test_6891_6_2_2_a_client_that_validates_gets_no_answer_without_edns(serve, upstream):
    old = upstream(lambda query: (failing("FORMERR") if query.edns >= 0 else ONE)(query))
    server = serve(upstreams=[old, upstream(TWO)])
    assert result(server.ask("a.example", want_dnssec=True)) == FIRST
    assert result(server.ask("a.example", want_dnssec=True, flags=dns.flags.CD)) == SECOND


def test_6891_6_1_1_an_upstreams_opt_may_stand_anywhere_and_is_never_passed_on(serve, upstream):
    def opt_first(query):
        packet = ONE(query).to_wire()
        return packet[:11] + b"\2" + packet[12:] + struct.pack("!3HIHI", 0xC00C, 1, 1, 60, 4, 1)

    reply = serve(upstreams=[upstream(opt_first)]).ask("a.example")
    assert (result(reply), reply.edns) == (FIRST, -1)


def test_9520_3_1_a_silent_server_is_asked_three_times(serve, upstream):
    mock = upstream(lambda query: None if "a.example" in str(query) else ONE(query))
    server = serve(upstreams=[mock], limits=replace(NO_RETRIES, retry_seconds=0.05))
    assert ask_one(server, "a.example").why == "did not reply"
    assert code(server.ask("a.example")) == "SERVFAIL"
    eventually(lambda: len(mock.asked("a.example")) >= 3)
    eventually_equal(lambda: result(server.ask(f"later{len(mock.seen)}.example")), FIRST)
    assert len(mock.asked("a.example")) == 3


@pytest.mark.parametrize(
    ("broken", "why"),
    [
        (failing("SERVFAIL"), "answered SERVFAIL"),
        (failing("REFUSED"), "answered REFUSED"),
        (failing("BADVERS"), "answered with the extended code 16"),
        (referral, "sent a referral, and does not recurse"),
        (cut_short, "sent a malformed reply"),
    ],
)
def test_9520_3_2_each_kind_of_failure_is_kept(serve, upstream, broken, why):
    mock = upstream(broken)
    server = serve(upstreams=[mock])
    for tcp in (False, False, True):
        reply = server.ask("a.example", use_edns=0, tcp=tcp)
        assert (code(reply), causes(reply)) == ("SERVFAIL", [22])
    kept = ask_one(server, "a.example")
    assert (kept.upstream, kept.why, len(mock.seen)) == (str(mock), why, 1)


def test_9520_3_2_a_kept_failure_ends(serve, upstream):
    mock = upstream(failing("SERVFAIL"))
    server = serve(upstreams=[mock], limits=replace(NO_RETRIES, failure_seconds=0.05))
    assert code(server.ask("a.example")) == "SERVFAIL"
    mock.behaviour = ONE
    eventually_equal(lambda: result(server.ask("a.example")), FIRST)


def test_9520_3_2_a_prefetch_that_failed_is_not_repeated(serve, upstream):
    mock = upstream(ONE)
    server = serve(upstreams=[mock])
    server.ask("a.example")
    mock.behaviour, cache = failing("SERVFAIL"), server.server.cache
    ((key, entry),) = cache._entries.items()
    for _ in range(2):
        server.call(cache._refresh, key, entry)
        eventually(lambda: server.server.forwarder.pending_count == 0)
    assert len(mock.seen) == 2 and result(server.ask("a.example")) == FIRST


def test_9520_3_2_a_lasting_failure_is_kept_longer_and_all_are_bounded():
    kept, servers, now, times = failures.FailureCache(Limits().failure_seconds), [], 0, []
    for pause in (0, 0, 0, 0, 0, 60):
        kept.keep(b"key", failure("down"), servers, started := (now := now + pause))
        while kept.current(b"key", servers, now):
            now += 1
        times.append(now - started)
    assert times == [1, 2, 4, 5, 5, 1]
    for number in range(2 * failures.MAX_FAILURES):
        kept.keep(b"%d" % number, failure("down"), servers, now)
    assert len(kept) == failures.MAX_FAILURES


def test_a_failure_names_each_server_with_its_cause(serve, upstream):
    closed, hole = f"127.0.0.1:{(port := free_port())}", upstream(silent)
    found = ask_one(serve(upstreams=[hole, ("127.0.0.1", port)], limits=QUICK_RETRIES), "a.example")
    assert (found.upstream, found.why) == (
        f"{hole},{closed}",
        f"{hole} did not reply; {closed} cannot be reached: Connection refused",
    )


def new_forwarder(limits):
    return Server(explainer().authority, CacheOptions(2**20, 30), limits).forwarder


async def test_many_closed_servers_cost_little_memory():
    port, outcomes = free_port(), asyncio.Queue()
    rules = [Forwarding(tuple((f"127.1.{n}.{m}", port) for m in range(1, 6))) for n in range(60)]
    with contextlib.closing(new_forwarder(NO_RETRIES)) as forwarder:
        forwarder.declare(rules)
        tracemalloc.start()
        try:
            for rule in rules:
                forwarder.ask(Question(from_text("a.example"), 1), outcomes.put_nowait, b"", rule)
                assert (await outcomes.get()).why == "cannot be reached: Connection refused"
            used, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert used / 300 < 2000


def open_files():
    return len(list(Path("/dev/fd").iterdir()))


async def test_many_silent_servers_take_turns_at_a_few_probes(stack):
    holes = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(10)]
    for hole in holes:
        hole.bind(("127.0.0.1", 0))
        hole.setblocking(False)
    forwarder = new_forwarder(Limits(probes=3, probe_seconds=0.01))
    list(forwarder.configure({ROOT: Forwarding(tuple(hole.getsockname() for hole in holes))}))
    before = open_files()
    for server in forwarder.routes.route_for(ROOT).upstreams:
        server.unreachable()
    async with asyncio.timeout(30):
        for hole in holes * 2:
            assert open_files() <= before + 3
            await asyncio.get_running_loop().sock_recv(hole, 512)
    forwarder.close()
