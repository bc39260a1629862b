"""Queries that are odd or broken, and what the RFCs want in reply."""

import struct
from collections import Counter
from pathlib import Path

import dns.flags
import dns.message
import dns.opcode
import pytest
import structlog.testing
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.dns import causes, code
from tests.support.dns_fuzzing import (
    check_any,
    check_query,
    check_response,
    plain_reply,
    sample_authority,
    upstream_reply,
)
from tests.support.dns_server import general_reply, without_sockets

WEB = b"\3web\7default\3svc\7cluster\5local\0"
A = b"\0\1\0\1"


def packet(*parts, flags=0x100, counts=(1, 0, 0, 0)):
    return struct.pack("!6H", 77, flags, *counts) + b"".join(parts)


def opt(version=0, options=b"", owner=b"\0"):
    return owner + struct.pack("!HHBBHH", 41, 1232, 0, version, 0, len(options)) + options


def with_opt(*parts):
    return packet(WEB, A, *parts, counts=(1, 0, 0, len(parts)))


CASES = {
    "plain": (packet(WEB, A), "NOERROR"),
    "unknown flags": (packet(WEB, A, flags=0x0640), "NOERROR"),
    "unknown options": (with_opt(opt(options=b"\xfd\xe9\0\1x\0\x0a\0\x0812345678")), "NOERROR"),
    "a zero in a label": (packet(b"\3a\0b\7cluster\5local\0", A), "NXDOMAIN"),
    "a label that looks like the domain": (packet(b"\x09a\7cluster\5local\0", A), "REFUSED"),
    "no question": (packet(counts=(0, 0, 0, 0)), "FORMERR"),
    "two questions": (packet(WEB, A, WEB, A, counts=(2, 0, 0, 0)), "FORMERR"),
    "cut short": (packet(WEB, A[:3]), "FORMERR"),
    "bytes after the end": (packet(WEB, A, b"x"), "FORMERR"),
    "a pointer to itself": (packet(b"\xc0\x0c", A), "FORMERR"),
    "a pointer to the header": (packet(b"\xc0\x04", A), "FORMERR"),
    "a label of 64": (packet(b"\x40" + b"a" * 64 + WEB, A), "FORMERR"),
    "a name of 255": (packet(b"\x1f" + b"a" * 31, (b"\x3f" + b"a" * 63) * 3, WEB, A), "NXDOMAIN"),
    "a name of 256": (packet(b"\x20" + b"a" * 32, (b"\x3f" + b"a" * 63) * 3, WEB, A), "FORMERR"),
    "a missing record": (packet(WEB, A, counts=(1, 0, 0, 1)), "FORMERR"),
    "two OPT": (with_opt(opt(), opt()), "FORMERR"),
    "OPT with a name": (with_opt(opt(owner=b"\1a\0")), "FORMERR"),
    "OPT as an answer": (packet(WEB, A, opt(), counts=(1, 1, 0, 0)), "FORMERR"),
    "an option past the end": (with_opt(opt(options=b"\0\x0a\0\x09x")), "FORMERR"),
    "OPT as the question": (packet(WEB, b"\0\x29\0\1"), "FORMERR"),
    "EDNS 1": (with_opt(opt(version=1)), "BADVERS"),
    "NOTIFY": (packet(WEB, A, flags=4 << 11), "NOTIMP"),
    "UPDATE": (packet(WEB, A, opt(), flags=5 << 11, counts=(1, 0, 0, 1)), "NOTIMP"),
    "a zone transfer": (packet(b"\7cluster\5local\0", b"\0\xfc\0\1"), "REFUSED"),
    "class CHAOS": (packet(b"\7version\4bind\0", b"\0\x10\0\3"), "REFUSED"),
    "a response": (packet(WEB, A, flags=0x8100), None),
    "less than a header": (packet()[:11], None),
}


@pytest.fixture(scope="module")
def responder():
    with without_sockets(sample_authority()) as server:
        yield server.responder(tcp=False)


@pytest.mark.parametrize("case", CASES)
def test_reply_code(responder, case):
    query, expected = CASES[case]
    with structlog.testing.capture_logs() as lines:
        check_query(responder, query)
    reply = general_reply(responder, query)
    assert (reply and code(dns.message.from_wire(reply))) == expected
    assert lines == []


def test_edns_is_answered_in_kind(responder):
    def reply(query):
        return dns.message.from_wire(general_reply(responder, query))

    assert reply(CASES["plain"][0]).edns == -1
    for case in ("EDNS 1", "two OPT", "UPDATE", "unknown options"):
        assert (reply(CASES[case][0]).edns, list(reply(CASES[case][0]).options)) == (0, [])
    assert reply(CASES["UPDATE"][0]).opcode() == dns.opcode.UPDATE
    signed = dns.message.make_query("web.default.svc.cluster.local", "A", want_dnssec=True)
    assert reply(signed.to_wire()).ednsflags == dns.flags.DO


@pytest.mark.parametrize("questions", [0, 2])
def test_6891_6_1_1_an_opt_is_answered_whatever_the_questions(responder, questions):
    query = packet(*[WEB + A] * questions, opt(), counts=(questions, 0, 0, 1))
    reply = dns.message.from_wire(general_reply(responder, query))
    assert (code(reply), reply.edns) == ("FORMERR", 0)


def test_6891_7_the_least_reply_has_the_question_and_an_opt(responder):
    query = packet(WEB, A, opt(), flags=4 << 11, counts=(1, 0, 0, 1))
    reply = dns.message.from_wire(general_reply(responder, query))
    assert (code(reply), len(reply.question), reply.edns) == ("NOTIMP", 1, 0)


def test_before_the_first_sync_nothing_is_denied():
    authority = sample_authority()
    authority.complete = False
    with without_sockets(authority) as server:
        for name in ("a.cluster.local", "a.default.svc.cluster.local", "9.9.9.10.in-addr.arpa"):
            query = dns.message.make_query(name, "PTR", use_edns=0).to_wire()
            assert check_query(server.responder(tcp=False), query) is None
            reply = dns.message.from_wire(general_reply(server.responder(tcp=False), query))
            assert (code(reply), causes(reply)) == ("SERVFAIL", [14])


@st.composite
def damaged(draw, originals):
    data = bytearray(draw(st.sampled_from(originals)))
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(data)))
        data[at : at + draw(st.sampled_from([1, 1, 1, 0, 2, 99]))] = draw(st.binary(max_size=2))
    return bytes(data)


@settings(max_examples=1000)
@given(st.binary(max_size=60) | damaged([query for query, _ in CASES.values()]))
def test_any_bytes_give_silence_or_a_message(responder, data):
    check_query(responder, data)


def test_any_reply_of_an_upstream_is_used_or_called_malformed_and_both_parsers_agree():
    by_shortcut = Counter()

    @settings(max_examples=600)
    @given(damaged([upstream_reply(), plain_reply()]))
    def check(data):
        by_shortcut[check_response(data)] += 1

    check()
    assert by_shortcut[True] > 10 and by_shortcut[False] > 100


def test_what_the_fuzzer_found(responder):
    findings = sorted((Path(__file__).parents[2] / "fuzz" / "findings").iterdir())
    assert findings
    for finding in findings:
        check_any(responder, finding.read_bytes())
