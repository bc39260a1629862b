"""Upstreams over TCP and TLS. tests/e2e has the same against CoreDNS and Unbound."""

import socket
import threading
from dataclasses import replace

import pytest
import structlog.testing

from dataplane.dns.forward import streams
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.limits import Limits
from netsteward.demo.process import free_port
from tests.support.dns import code, result
from tests.support.dns_routes import (
    NO_RETRIES,
    QUICK_RETRIES,
    ask_all,
    results,
    route_all,
    upstreams_of,
)
from tests.support.dns_tls import NAME, Certificate, StreamUpstream
from tests.support.dns_upstream import answering, reply_to, silent
from tests.support.waiting import eventually

ONE, TWO = answering("60 A 192.0.2.1"), answering("60 A 192.0.2.2")
FIRST, SECOND = ["NOERROR", "192.0.2.1"], ["NOERROR", "192.0.2.2"]
NAMES = [f"n{number}.example" for number in range(20)]


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture
def mock(stack):
    return lambda *arguments, **options: stack.enter_context(StreamUpstream(*arguments, **options))


@pytest.fixture
def over(serve):
    def start(transport, *servers, limits=NO_RETRIES, **options):
        server = serve(limits=limits)
        addresses = tuple(getattr(each, "address", each) for each in servers)
        route_all(server, Forwarding(addresses, transport, **options))
        return server

    return start


@pytest.mark.parametrize("server_name", [NAME, ""])
def test_one_verified_connection_carries_all_queries(over, mock, certificate, server_name):
    secure = mock(ONE, certificate)
    bundle = f"# Société\r\n{certificate.pem}".replace("\n", "\r\n")
    server = over("TLS", secure, server_name=server_name, ca_bundle=bundle)
    assert results(ask_all(server, NAMES)) == [FIRST] * len(NAMES)
    assert result(server.ask("later.example")) == FIRST
    assert list(map(len, secure.connections)) == [len(NAMES) + 1]


@pytest.mark.parametrize("fault", ["another name", "another authority", "the system's roots"])
def test_a_server_that_cannot_be_verified_learns_no_name(over, mock, certificate, tmp_path, fault):
    options = {
        "another name": lambda: {"server_name": "other.example", "ca_bundle": certificate.pem},
        "another authority": lambda: {"ca_bundle": Certificate(tmp_path).pem},
        "the system's roots": dict,
    }[fault]()
    secure = mock(ONE, certificate)
    with structlog.testing.capture_logs() as lines:
        server = over("TLS", secure, limits=QUICK_RETRIES, **options)
        assert code(server.ask("a.example")) == "SERVFAIL"
        eventually(lambda: any("certificate verify failed" in str(line) for line in lines))
    assert not any(secure.connections) and upstreams_of(server)[0].failures["tls"] == 1


def test_tls_never_falls_back_to_plain_text(over, stack, certificate):
    address = "127.0.0.1", free_port()
    udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    udp.bind(address)
    tcp = stack.enter_context(socket.create_server(address))
    server = over("TLS", address, ca_bundle=certificate.pem, limits=Limits(retry_seconds=0.1))
    assert code(server.ask("secret.example")) == "SERVFAIL"
    with tcp.accept()[0] as connection:
        sent = connection.recv(65536)
    assert sent.startswith(b"\x16\x03") and b"secret" not in sent
    with pytest.raises(BlockingIOError):
        udp.recv(1, socket.MSG_DONTWAIT)


def test_a_bundle_must_hold_a_certificate():
    for text in ("hello", "é", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"):
        with pytest.raises(ValueError, match="PEM"):
            streams.tls_context(text)


def test_replies_may_come_in_any_order(over, mock):
    gate = threading.Event()

    def slow_first(query):
        number = str(query.question[0].name).partition(".")[0][1:]
        return (number != "0" or gate.wait(60)) and reply_to(query, f"60 A 192.0.2.{number}")

    plain = mock(slow_first)
    first, *rest = ask_all(over("TCP", plain), NAMES)
    assert results(rest) == [["NOERROR", f"192.0.2.{number}"] for number in range(1, 20)]
    gate.set()
    assert results([first]) == [["NOERROR", "192.0.2.0"]] and len(plain.connections) == 1


def test_a_query_that_holds_a_connection_up_costs_others_nothing(over, mock):
    gate = threading.Event()
    serial = mock(lambda q: ("slow" not in str(q) or gate.wait(60)) and ONE(q), one_by_one=True)
    server = over("TCP", serial, limits=replace(NO_RETRIES, stream_blocked_seconds=0))
    slow = ask_all(server, ["slow.example"])
    eventually(lambda: any(serial.connections))
    assert result(server.ask("a.example")) == FIRST
    gate.set()
    assert results(slow) == [FIRST]


def test_what_a_closing_server_left_unanswered_is_asked_again(over, mock):
    closing = mock(ONE, queries_per_connection=2, one_by_one=True)
    server = over("TCP", closing)
    for part in range(0, 12, 3):
        assert results(ask_all(server, NAMES[part : part + 3])) == [FIRST] * 3
    assert not upstreams_of(server)[0].failures


def test_a_connection_that_has_gone_silent_is_replaced(over, mock):
    plain = mock(ONE)
    server = over("TCP", plain, limits=Limits(retry_seconds=0.3, stream_dead_seconds=0.2))
    assert result(server.ask("a.example")) == FIRST
    (stream,) = upstreams_of(server)[0].streams.open
    plain.behaviour = lambda query: len(plain.connections) > 1 and TWO(query)
    assert result(server.ask("b.example")) == SECOND
    eventually(lambda: stream not in upstreams_of(server)[0].streams.open)


def test_failover_and_health_are_as_over_udp(over, mock):
    first = mock(silent)
    server = over("TCP", ("127.0.0.1", free_port()), first, mock(TWO), limits=QUICK_RETRIES)
    assert result(server.ask("a.example")) == SECOND
    assert [each.healthy for each in upstreams_of(server)[:2]] == [False, False]
    first.behaviour = ONE
    eventually(lambda: upstreams_of(server)[1].healthy)
    assert result(server.ask("b.example")) == FIRST


def test_idle_connections_and_those_of_a_removed_route_are_closed(over, mock):
    server = over("TCP", plain := mock(ONE))
    server.ask("a.example")
    pool = upstreams_of(server)[0].streams
    assert pool.open
    route_all(server, Forwarding((plain.address,), "TCP", order="Random"))
    assert not pool.open
    server = over("TCP", plain, limits=Limits(stream_idle_seconds=0.1))
    assert result(server.ask("a.example")) == FIRST
    eventually(lambda: not upstreams_of(server)[0].streams.open)
