"""Headless Services with many ports and endpoints, whose SRV records are made on demand."""

import dns.flags
import dns.message
import msgspec
import pytest

from controllers.dns.watches import Service, Slice
from controllers.dns.zone.publisher import Publisher
from dataplane.dns.fast.zones import ZoneTemplates
from dataplane.dns.message.names import from_text
from dataplane.dns.message.records import SRV
from manager.kube.store import Store
from tests.support.dns import endpoint, endpoint_slice, headless, values
from tests.support.dns_server import dns_settings, general_reply, without_sockets

WIDE = "wide.default.svc.cluster.local"


def publish(publisher, *slices, ports=100):
    """Each slice is given as its endpoints."""
    store = Store()
    for number, endpoints in enumerate(slices):
        item = endpoint_slice("default", f"wide-{number}", "wide", endpoints)
        item["ports"] = [{"name": f"p{n}", "port": 1000 + n} for n in range(ports)]
        store.put(msgspec.convert(item, Slice))
    service = msgspec.convert(headless("default", "wide"), Service)
    list(publisher.domains[0].publish(("default", "wide"), service, [store], 0))
    publisher.authority.complete = True
    return publisher.authority


def endpoints(count, third=0):
    return [endpoint(f"10.0.{third}.{n}", hostname=f"h{third}-{n}") for n in range(count)]


def answers(server, name):
    """Over TCP: the general path's, and then the fast path's if it has one."""
    packet, responder = dns.message.make_query(name, "SRV").to_wire(), server.responder(tcp=True)
    replies = general_reply(responder, packet), responder.at_once(packet, 0.0)
    return [dns.message.from_wire(reply) for reply in replies if reply]


@pytest.fixture
def serving(stack):
    return lambda authority: stack.enter_context(without_sockets(authority))


def test_each_endpoint_is_a_target_once_though_slices_repeat_it(serving):
    authority = publish(Publisher(dns_settings(), 0), endpoints(40), endpoints(50))
    general, fast = answers(serving(authority), f"_p7._tcp.{WIDE}")
    assert values(general.answer) == sorted(f"0 100 1007 h0-{n}.{WIDE}." for n in range(50))
    assert (fast.answer, fast.additional) == (general.answer, general.additional)
    assert len(general.additional) == 50


def test_a_kept_answer_follows_a_target_that_only_changes_its_address(serving):
    publisher = Publisher(dns_settings(), 0)
    answers(server := serving(publish(publisher, endpoints(30))), f"_p0._tcp.{WIDE}")
    moved = [endpoint("10.9.9.9", hostname="h0-0"), *endpoints(30)[1:]]
    publish(publisher, moved)
    general, fast = answers(server, f"_p0._tcp.{WIDE}")
    for reply in (general, fast):
        assert "10.9.9.9" in values(reply.additional)
        assert "10.0.0.0" not in values(reply.additional)


def test_only_as_many_records_are_made_as_a_message_holds(serving):
    authority = publish(Publisher(dns_settings(), 0), *(endpoints(100, n) for n in range(5)))
    (reply,) = answers(serving(authority), WIDE)
    assert reply.flags & dns.flags.TC
    sent = len(values(reply.answer))
    assert 1000 < sent < len(authority.records_of(from_text(WIDE), SRV)) < sent + 10


def test_asking_for_every_port_keeps_only_some_answers():
    authority = publish(Publisher(dns_settings(), 0), *(endpoints(100, n) for n in range(5)))
    templates = ZoneTemplates(authority)
    for port in range(100):
        name = from_text(f"_p{port}._tcp.{WIDE}")
        assert templates.of_stored(name, SRV) is None, "the fast path must not do this work"
        assert len(templates.lookup(name, SRV).records) == 500
    assert 0 < len(templates.stored) <= 30


def test_the_names_of_ports_go_with_the_last_endpoint():
    publisher = Publisher(dns_settings(), 0)
    before = dict(publisher.authority.names)
    publish(publisher, endpoints(30))
    assert publish(publisher, []).names == before
