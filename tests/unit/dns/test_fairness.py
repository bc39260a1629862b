"""When a resource is short the heaviest user gives way, and only then. bench/dns has the times."""

import asyncio
import contextlib
import socket
import threading
import time
from collections import Counter
from dataclasses import replace

import dns.message
import dns.query
import pytest

from dataplane.dns.forward.cache import Cache, CacheOptions
from dataplane.dns.limits import Limits
from dataplane.dns.listen import tcp
from dataplane.dns.message.names import from_text
from dataplane.dns.message.response import parse_response
from dataplane.dns.request import Asker
from dataplane.dns.scheduler import FairScheduler
from tests.support.dns import code, endpoint, endpoint_slice, headless, result, service
from tests.support.dns_routes import (
    ask_all,
    ask_one,
    results,
    shown,
)
from tests.support.dns_upstream import answering, reply_to
from tests.support.waiting import eventually, eventually_equal

ONE, FOUND = answering("60 A 192.0.2.1"), ["NOERROR", "192.0.2.1"]
HEAVY, QUIET = "127.0.0.2", "127.0.0.3"
WEB, BIG = "web.default.svc.cluster.local", "big.default.svc.cluster.local"


def cluster(endpoints):
    many = [endpoint(f"10.1.{number // 250}.{number % 250}") for number in range(endpoints)]
    return [
        service("default", "web", clusterIP="10.96.0.7"),
        headless("default", "big"),
        endpoint_slice("default", "big", "big", many),
    ]


def wire(name, type_="A", **options):
    return dns.message.make_query(name, type_).to_wire(**options)


SMALL = Limits(
    retry_seconds=60, queued_seconds=60, upstream_queries=40, stub_queries=30, waiting_clients=200
)


@pytest.fixture
def limits():
    return SMALL


@pytest.fixture
def dead(stack):
    """Makes servers that take queries and never answer."""

    def make():
        hole = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        hole.bind(("127.0.0.1", 0))
        return hole.getsockname()

    return make


@pytest.fixture
def gated(upstream):
    """An upstream that answers nothing under silent.example, and all else once its gate opens."""
    gate = threading.Event()
    mock = upstream(lambda query: "silent" not in str(query) and gate.wait(60) and ONE(query))
    mock.gate = gate
    return mock


def flood_of(kind):
    """Each query's name and client."""
    return {
        "new names": [(f"n{n}.silent.example", b"pod1") for n in range(100)],
        "one name": [("a.silent.example", b"pod1")] * 500,
        "a few names": [(f"n{n % 20}.silent.example", b"pod1") for n in range(500)],
        "new domains": [(f"silent{n}.test", b"pod1") for n in range(100)],
        "the same node cache": [(f"n{n}.silent.example", b"mine") for n in range(100)],
        "many pods, dead stubs": [(f"n{n}.x{n}.dead{n % 2}", b"p%d" % n) for n in range(100)],
        "a namespace": [(f"silent{n}.test", b"team%d" % n) for n in range(100)],
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        *("new names", "one name", "a few names", "new domains"),
        *("the same node cache", "many pods, dead stubs", "a namespace"),
    ],
)
def test_a_flood_costs_a_quiet_pod_no_lookup(serve, gated, dead, kind):
    server = serve([], [gated], {"dead0": [dead()], "dead1": [dead()]})
    server.server.pipeline.askers.know_pods(lambda at: Asker("team" if b"team" in at else ""))
    flood, quiet = [], []
    for number, (name, client) in enumerate(queries := flood_of(kind), 1):
        flood += ask_all(server, [name], client=client)
        if number % (len(queries) // 4) == 0:
            quiet += ask_all(server, [f"www{number}.quiet.test"], client=b"mine")
    gated.gate.set()
    assert results(quiet) == [FOUND] * 4
    refused = server.server.limits_reached.total()
    assert refused > len(flood) / 2
    eventually_equal(
        lambda: results(each for each in flood if each.done()), [["REFUSED"]] * refused
    )


def test_a_flood_leaves_room_within_its_own_stub_domain(serve, gated):
    server = serve([], [], {"example": [gated]})
    quiet = ask_all(server, ["a.example"], client=b"mine")
    ask_all(server, [f"n{number}.silent.example" for number in range(100)], client=b"pod1")
    quiet += ask_all(server, ["b.example"], client=b"mine")
    gated.gate.set()
    assert results(quiet) == [FOUND] * 2


def test_one_client_may_use_every_slot_and_keeps_its_oldest_past_that(serve, gated):
    server = serve([], [gated])
    first = ask_all(server, [f"n{number}.example" for number in range(40)], client=b"node")
    assert server.server.limits_reached.total() == 0
    ask_all(server, [f"m{number}.example" for number in range(100)], client=b"node")
    gated.gate.set()
    assert results(first[:36]) == [FOUND] * 36


def test_finding_stub_servers_by_name_takes_few_slots(serve, gated):
    stubs = {f"stub{number}": [(f"ns{number}.example", 53)] for number in range(50)}
    server = serve([], [gated], stubs, limits=replace(SMALL, host_lookups=8))
    server.call(server.server.locator.refresh)
    assert server.server.forwarder.pending_count == 8
    gated.gate.set()
    eventually(lambda: not server.server.locator.missing and len(gated.seen) == 100)
    eventually(lambda: server.server.forwarder.pending_count == 0)
    lookups = server.server.cache.misses + sum(server.server.cache.hits)
    server.call(server.server.locator.refresh)  # no TTL has ended
    assert server.server.cache.misses + sum(server.server.cache.hits) == lookups
    assert shown(ask_one(server, "a.example")) == FOUND


def test_new_names_without_end_push_no_other_clients_answers_out():
    packet = reply_to(dns.message.make_query("a.example", "A"), "30 A 192.0.2.1").to_wire()
    cache = Cache(CacheOptions(2**16, 30), refresh=None)

    def put(key, client, now):
        entry = parse_response(packet, from_text("a.example"), 1, False)
        entry.client = client
        cache.put(key, entry, now)

    kept = [b"quiet%d" % number for number in range(20)]
    for key in kept:
        put(key, b"mine", 0)
    for number in range(1000):
        put(b"%d" % number, b"pod1", 1)
    assert all(cache.fresh(key, 2) for key in kept) and 2**15 < cache.size <= 2**16
    for number in range(1000):  # until their client has long been gone
        put(b"%d" % number, b"pod1", 1000)
    assert not any(cache.stale(key, 1000) for key in kept)


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now


async def test_the_loop_is_shared_by_time_and_others_run_between_turns():
    clock = Clock()
    shared, done = FairScheduler(SMALL, Counter(), clock.monotonic), []

    def work(client, seconds):
        clock.now += seconds
        done.append(client)

    for _ in range(5):
        shared.run(b"slow", lambda: work("slow", 0.01))
    for _ in range(40):
        shared.run(b"fast", lambda: work("fast", 0.0003))
    assert done == ["slow"]
    while len(done) < 45:
        await asyncio.sleep(0)
        assert done[-2:] != ["slow", "slow"] or len(done) in (2, 44, 45)
        if len(done) > 10 and "late" not in done:
            shared.run(b"late", lambda: work("late", 0))
            before = len(done)
    assert done.index("late") <= before + 1
    assert done[:36].count("slow") <= 3


async def test_the_longest_queue_loses_packets_but_never_a_reply_that_is_owed():
    clock, limits, done = Clock(), Counter(), Counter()
    shared = FairScheduler(replace(SMALL, queued_bytes=1000), limits, clock.monotonic)
    for number in range(100):
        shared.queue(b"heavy", lambda: done.update(["heavy"]), 100)
        shared.queue(b"heavy", lambda: done.update(["owed"]))
        if number % 40 == 0:
            shared.queue(b"quiet", lambda: done.update(["quiet"]), 100)
    await asyncio.sleep(0)
    assert (done["quiet"], done["owed"], done["heavy"] + limits["busy"]) == (3, 100, 100)
    assert done["heavy"] <= 7
    shared.queue(b"quiet", lambda: done.update(["quiet"]), 100)
    clock.now += 61
    await asyncio.sleep(0)
    assert done["quiet"] == 3 and shared.left > 0


@pytest.mark.parametrize(("name", "type_"), [(BIG, "SRV"), (WEB, "A")])
def test_a_query_overtakes_another_clients_flood(serve, stack, name, type_):
    limits = replace(SMALL, turn_seconds=1e-6, sorting_seconds=60, backlog_bytes=1)
    server, order = serve(cluster(100), limits=limits), []
    stack.enter_context(server.server.observed_by(lambda each: order.append(each.client)))
    heavy, quiet = (stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in "ab")
    heavy.bind((HEAVY, 0))
    quiet.bind((QUIET, 0))

    def burst():  # on the server's own thread, so that it finds them all waiting
        for _ in range(250):
            heavy.sendto(wire(name, type_), server.address)
        quiet.sendto(wire(WEB), server.address)

    server.call(burst)
    assert result(dns.query.receive_udp(quiet)[0]) == ["NOERROR", "10.96.0.7"]
    eventually(lambda: len(order) == 251)  # nothing was short, so nothing is lost
    assert order.index(socket.inet_aton(QUIET)) < 140


@pytest.fixture
def connect(stack):
    return lambda server, source: stack.enter_context(
        socket.create_connection(server.address, 20, (source, 0))
    )


def receive(connection):
    return dns.query.receive_tcp(connection, time.time() + 20)[0]


def test_a_pod_that_cycles_connections_loses_its_own(serve, gated, connect):
    server = serve([], [gated], limits=replace(SMALL, tcp_connections=10))
    waiting, idle = connect(server, QUIET), connect(server, QUIET)
    waiting.sendall(wire("a.example", prepend_length=True))
    eventually(lambda: gated.seen)
    for _ in range(30):
        connect(server, HEAVY)
    eventually_equal(lambda: server.server.limits_reached["tcp_connections"], 22)
    gated.gate.set()
    idle.sendall(wire("b.example", prepend_length=True))
    assert result(receive(waiting)) == result(receive(idle)) == FOUND


def test_a_new_connection_overtakes_another_clients_burst(serve, connect, monkeypatch):
    server, admitted = serve([]), []
    monkeypatch.setattr(tcp.Connections, "admit", lambda _, new: admitted.append(new.source))

    def while_the_server_is_busy():
        for source in [HEAVY] * 60 + [QUIET]:
            connect(server, source)

    server.call(while_the_server_is_busy)
    eventually_equal(lambda: len(admitted), 61)
    assert admitted.index(socket.inet_aton(QUIET)) < 8


def test_such_a_pod_cannot_keep_the_server_setting_connections_up(serve, connect):
    server = serve(cluster(1), limits=Limits(tcp_connections=12, tcp_displace_seconds=60))

    def is_served(source):
        connection = connect(server, source)
        with contextlib.suppress(EOFError, ConnectionError):
            connection.sendall(wire(WEB, prepend_length=True))
            return code(receive(connection)) == "NOERROR"
        return False

    assert [is_served(HEAVY) for _ in range(15)] == [True] * 13 + [False] * 2
    assert is_served(QUIET)


def test_replies_that_nobody_reads_cost_only_that_client(serve, connect):
    server = serve(cluster(2000), limits=Limits(tcp_held_bytes=2**18))
    quiet = connect(server, QUIET)
    for _ in range(20):
        connect(server, HEAVY).sendall(wire(BIG, prepend_length=True) * 50)
    eventually(lambda: server.server.limits_reached["tcp_unread"] >= 10)
    quiet.sendall(wire(BIG, prepend_length=True))
    assert code(reply := receive(quiet)) == "NOERROR" and len(reply.answer[0]) == 2000
