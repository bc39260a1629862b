"""What must hold for any bytes. Property tests and the fuzzer both check it."""

import contextlib
from ipaddress import ip_network

import dns.edns
import dns.flags
import dns.message

from api.dnsconfig import DnsConfig
from dataplane.dns.message.names import from_text
from dataplane.dns.message.response import _only_addresses, _scan, parse_response
from dataplane.dns.message.wire import Malformed, encode_reply, parse_query
from tests.support.dns import alias, endpoint, endpoint_slice, headless, service
from tests.support.dns_server import explainer, general_reply, namespace
from tests.support.dns_upstream import reply_to

_ASKED = dns.message.make_query("a.example", "A").to_wire()


def sample_authority():
    endpoints = [endpoint(f"10.1.0.{number}") for number in range(40)]
    objects = [
        namespace("default"),
        service("default", "web", clusterIP="10.96.0.7"),
        alias("default", "out", "web.default.svc.cluster.local"),
        headless("default", "db"),
        endpoint_slice("default", "db", "db", endpoints),
    ]
    config = DnsConfig(federations={"fed": "fed.example"}, hosts={"host.example": ("192.0.2.1",)})
    return explainer(objects, config, dns_reverse_cidrs=(ip_network("10.96.0.0/16"),)).authority


def essence(packet):
    """A message apart from the order of its records, and from which of them a cut one kept."""
    message = dns.message.from_wire(packet)
    sections = [
        {(records.name, records.ttl, each) for records in section for each in records}
        for section in (message.answer, message.authority, message.additional)
    ]
    if message.flags & dns.flags.TC:
        sections[0] = len(sections[0])
    question = [str(each) for each in message.question]
    return packet[:12], question, sections, message.opt and message.opt.to_text()


def check_query(responder, packet):
    """Silence, or a reply that dnspython reads; and the same from both paths."""
    fast, general = responder.at_once(packet, 0.0), general_reply(responder, packet)
    if len(packet) < 12 or packet[2] & 0x80:
        assert fast is None and general is None
        return None
    assert general[:2] == packet[:2] and general[2] & 0x80
    assert essence(fast or general) == essence(general)
    return fast


def check_response(rest):
    """`rest` is all of an upstream's reply but its id and question, which were matched.

    Returns whether the parser's shortcut for plain addresses took it.
    """
    packet = (_ASKED[:2] + rest[:10]).ljust(12, b"\0") + _ASKED[12:] + rest[10:]
    if shortcut := _only_addresses(packet, from_text("a.example"), 1):
        assert (shortcut, True) == _scan(packet, from_text("a.example"), 1, False)
    with contextlib.suppress(Malformed):
        response = parse_response(packet, from_text("a.example"), 1, False)
        response.set_ttl(5)
        response.template.rotate()
        answer = response.answer()
        assert len(encode_reply(parse_query(_ASKED), answer, 512)) <= 512
        assert all(each.value for each in answer.records)
    return bool(shortcut)


def check_any(responder, data):
    check_query(responder, data)
    check_response(data)


def upstream_reply():
    """In the form that `check_response` takes."""
    reply = reply_to(
        dns.message.make_query("a.example", "A", use_edns=0),
        *("9 CNAME b.example.", "b.example. 9 A 192.0.2.1", "b.example. 9 A 192.0.2.2"),
        *("9 MX 1 a.example.", '9 NAPTR 1 1 "a" "b" "c" a.example.', "9 NSEC b.example. A"),
        *("example. 9 DNAME test.", "9 HTTPS 1 b.example. alpn=h2"),
        authority=["example. 9 SOA a.example. b.example. 1 2 3 4 5"],
    ).to_wire(want_shuffle=False)
    return reply[2:12] + reply[len(_ASKED) :]


def plain_reply():
    asked = dns.message.make_query("a.example", "A", use_edns=0)
    plain = reply_to(asked, "9 A 192.0.2.1", "9 A 192.0.2.2").to_wire(want_shuffle=False)
    return plain[2:12] + plain[len(_ASKED) :]


def seeds():
    yield upstream_reply()
    yield plain_reply()
    inside = [
        "web.default.svc",
        "db.default.svc",
        "out.default.svc",
        "a.b.fed.svc",
        "1--1.default.pod",
    ]
    for name in (*(f"{each}.cluster.local" for each in inside), "7.0.96.10.in-addr.arpa"):
        for options in ({}, {"options": [dns.edns.GenericOption(10, bytes(8))]}):
            yield dns.message.make_query(name, "A", id=1, **options).to_wire()
