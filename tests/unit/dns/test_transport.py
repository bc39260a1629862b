"""UDP and TCP: sizes, pipelining, limits, and the source of a reply."""

import socket
import threading
import time

import dns.flags
import dns.message
import dns.query
import pytest

from dataplane.dns.limits import Limits
from tests.support.dns import code, endpoint, endpoint_slice, headless, result, service
from tests.support.dns_upstream import answering
from tests.support.waiting import eventually

WEB, BIG = "web.default.svc.cluster.local", "big.default.svc.cluster.local"
ANSWER = ["NOERROR", "10.96.0.7"]


def cluster(endpoints=100):
    many = [endpoint(f"10.1.{number // 250}.{number % 250}") for number in range(endpoints)]
    return [
        service("default", "web", clusterIP="10.96.0.7"),
        headless("default", "big"),
        endpoint_slice("default", "big", "big", many),
    ]


def framed(name, id=0):
    return dns.message.make_query(name, "A", id=id).to_wire(prepend_length=True)


def receive(connection):
    return dns.query.receive_tcp(connection, time.time() + 20)[0]


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionError:
        return True


@pytest.fixture
def connect(stack):
    return lambda server: stack.enter_context(socket.create_connection(server.address, 20))


@pytest.fixture(params=[True, False], ids=["batches", "one by one"])
def any_system(request, monkeypatch):
    monkeypatch.setattr("dataplane.dns.server.HAS_BATCHES", request.param)


@pytest.mark.parametrize("type_", ["A", "SRV", "ANY"])
def test_a_reply_is_cut_to_the_clients_size(serve, type_):
    server = serve(cluster(300))
    for payload, limit in ((None, 512), (100, 512), (1232, 1232), (65000, 4096)):
        reply = server.ask(BIG, type_, payload=payload)
        assert reply.flags & dns.flags.TC and limit - 70 < len(reply.wire) <= limit
        assert (reply.edns == 0) == (payload is not None)
    whole = server.ask(BIG, type_, tcp=True)
    assert not whole.flags & dns.flags.TC
    assert sum(map(len, whole.answer)) == (600 if type_ == "ANY" else 300)
    assert len(whole.additional) == (0 if type_ == "A" else 300)


def test_additional_records_give_way_without_truncation(serve):
    reply = serve(cluster(7)).ask(BIG, "SRV")
    assert (len(reply.answer[0]), reply.additional, reply.flags & dns.flags.TC) == (7, [], 0)


def test_an_answer_too_large_even_for_tcp_is_truncated(serve):
    server = serve(cluster(5000))
    for type_ in ("A", "SRV"):
        reply = server.ask(BIG, type_, tcp=True)
        assert reply.flags & dns.flags.TC and 65400 < len(reply.wire) <= 65535


def test_every_endpoint_gets_its_turn_to_lead_even_when_truncated(serve):
    server = serve(cluster(40))
    assert len({server.ask(BIG).answer[0][0] for _ in range(40)}) == 40


@pytest.mark.parametrize("asked", ["127.0.0.1", "127.0.0.53", "::1"])
def test_the_reply_comes_from_the_address_that_was_asked(serve, upstream, asked):
    """dnspython refuses a reply from any other."""
    server = serve(cluster(), [upstream(answering("60 A 192.0.2.1"))], host="")
    for over_tcp in (False, True):
        assert result(server.ask(WEB, host=asked, tcp=over_tcp)) == ANSWER
        assert code(server.ask(f"{over_tcp}.example", host=asked, tcp=over_tcp)) == "NOERROR"


def test_a_bursts_replies_come_from_the_addresses_that_were_asked(serve, upstream, stack):
    """The first is read alone, and the others as a batch. Every third waits for an upstream."""
    server = serve(cluster(), [upstream(answering("60 A 192.0.2.1"))], host="")
    client = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    client.settimeout(20)
    asked = {number: f"127.0.0.{number + 1}" for number in range(9)}

    def burst():
        for number, host in asked.items():
            name = WEB if number % 3 else f"n{number}.example"
            client.sendto(framed(name, number)[2:], (host, server.port))

    server.call(burst)
    replies = [client.recvfrom(4096) for _ in asked]
    assert {int.from_bytes(reply[:2]): host for reply, (host, _) in replies} == asked


def test_each_packet_of_a_burst_gets_its_own_reply_or_none(serve, stack, any_system):
    server = serve(cluster())
    clients = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(3)]
    cases = [
        (WEB, "NOERROR"),
        ("a.example", "REFUSED"),
        ("a.cluster.local", "NXDOMAIN"),
        (BIG, "NOERROR"),
    ]

    def burst():  # on the server's own thread, so that it finds them all waiting
        for number in range(150):
            clients[number % 3].sendto(framed(cases[number % 4][0], number)[2:], server.address)
            if number % 7 == 0:
                clients[0].sendto(b"\0\0\x80" + framed(WEB)[5:], server.address)

    server.call(burst)
    for position, client in enumerate(clients):
        client.settimeout(20)
        replies = [dns.message.from_wire(client.recv(4096)) for _ in range(50)]
        assert {each.id: (str(each.question[0].name)[:-1], code(each)) for each in replies} == {
            number: cases[number % 4] for number in range(position, 150, 3)
        }
    assert server.call(lambda: server.server.tallies[False, socket.AF_INET].ignored) == 22


def test_a_query_may_come_a_byte_at_a_time_and_be_followed_by_a_half_close(serve, connect):
    connection = connect(serve(cluster()))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in b"\0\0" + framed(WEB, 1) + framed("a.example", 2):
        connection.send(bytes([byte]))
    connection.shutdown(socket.SHUT_WR)
    assert {receive(connection).id, receive(connection).id} == {1, 2}
    assert is_closed(connection)


def test_a_slow_query_holds_up_no_other_until_the_pipeline_is_full(serve, upstream, connect):
    gate = threading.Event()
    slow = upstream(lambda query: gate.wait(60) and answering("60 A 192.0.2.1")(query))
    server = serve(cluster(), [slow], limits=Limits(retry_seconds=60, tcp_pipelined=3))
    connection = connect(server)
    queries = [framed(WEB if number == 1 else f"n{number}.example", number) for number in range(9)]
    connection.sendall(b"".join(queries))
    connection.shutdown(socket.SHUT_WR)
    assert receive(connection).id == 1
    eventually(lambda: server.server.limits_reached["tcp_pipeline"])
    assert server.server.forwarder.pending_count == 3
    gate.set()
    assert {receive(connection).id for _ in range(8)} == set(range(9)) - {1}
    assert is_closed(connection)


def test_a_client_that_does_not_read_is_not_answered_into_memory(serve, connect):
    server = serve(cluster(4000))
    connection = connect(server)
    connection.sendall(framed(BIG) * 1000)  # 64 MB of replies
    tally = server.server.tallies[True, socket.AF_INET]
    eventually(
        lambda: (
            not all(
                each._writable for each in server.call(list, server.server.connections.active_at)
            )
        )
    )
    assert result(server.ask(WEB)) == ANSWER and sum(tally.requests) < 500
    with connection.makefile("rb") as stream:
        assert all(len(stream.read(int.from_bytes(stream.read(2)))) > 64000 for _ in range(1000))


def test_past_the_limit_the_longest_idle_connection_makes_room(serve, connect):
    server = serve(cluster(), limits=Limits(tcp_connections=2))
    busy, idle = connect(server), connect(server)
    for connection in (idle, busy):
        connection.sendall(framed(WEB))
        receive(connection)
    assert result(server.ask(WEB, tcp=True)) == ANSWER
    assert is_closed(idle) and server.server.limits_reached["tcp_connections"] == 1
    busy.sendall(framed(WEB))
    assert result(receive(busy)) == ANSWER


def test_half_a_query_does_not_keep_a_connection_open(serve, connect):
    server = serve(limits=Limits(tcp_idle_seconds=0.1))
    connection = connect(server)
    connection.sendall(framed(WEB)[:9])
    assert is_closed(connection) and server.server.limits_reached["tcp_idle"] == 1
