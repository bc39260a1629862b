"""The relay on a thread of its own, between plain sockets on loopback."""

import asyncio
import contextlib
import hashlib
import os
import random
import resource
import socket
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import uvloop

from dataplane.relay.denied import parse_ranges
from dataplane.relay.limits import Limits
from dataplane.relay.pump import PIPES
from dataplane.relay.relay import Relay
from dataplane.relay.rules import Rule
from netsteward.demo.process import free_port
from tests.support.relay import (
    LOOPBACK,
    PATIENCE,
    accepts,
    ask,
    connect,
    connect_udp,
    family_of,
    read_all,
    tcp_server,
    udp_server,
)
from tests.support.waiting import eventually, eventually_equal


class Running:
    def __init__(self, stack):
        self.enter = stack.enter_context
        self._stack = stack
        self.names = {}
        self.rules = []

    def start(self, host="127.0.0.1", **limits):
        limits.setdefault("allowed", parse_ranges(LOOPBACK))

        async def make():
            self.relay = Relay(host, Limits(**limits), self._look_up)
            self._maintaining = asyncio.create_task(self.relay.maintain())

        self._loop, self._crashes = uvloop.new_event_loop(), []
        self._loop.set_exception_handler(lambda _, context: self._crashes.append(context))
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        self._stack.callback(self._stop)
        self.submit(make()).result()

    def submit(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def set(self, *rules):
        async def change():
            self.relay.set_rules(rules)

        self.rules = rules
        self.submit(change()).result()

    def add(self, dest, protocol="TCP"):
        rule = Rule(protocol, free_port(), dest)
        self.set(*self.rules, rule)
        return rule

    def tcp(self, *arguments, **options):
        return self.add(self.enter(tcp_server(*arguments, **options)))

    def udp(self, *arguments, **options):
        return self.add(self.enter(udp_server(*arguments, **options)), "UDP")

    def stats(self, rule):
        return self.relay.stats[rule]

    def _look_up(self, name):
        if name not in self.names:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        found = self.names[name]
        return [(family_of(host), (host, 0)) for host in (found() if callable(found) else found)]

    def _stop(self):
        async def close():
            self._maintaining.cancel()
            self.relay.close()

        self.submit(close()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        assert self._crashes == []


@pytest.fixture
def idle():
    with contextlib.ExitStack() as stack:
        yield Running(stack)


@pytest.fixture
def running(idle):
    idle.start()
    return idle


def says(word):
    def handle(connection):
        while connection.recv(1024):
            connection.sendall(word)

    return handle


def assert_reset(port):
    with pytest.raises(ConnectionResetError), connect(port) as client:
        client.recv(1)


def fill(client):
    """Sends until the path is full, and returns how much that took."""
    client.settimeout(0.2)
    sent = 0
    with contextlib.suppress(TimeoutError):
        while sent < 1 << 28:
            sent += client.send(bytes(1 << 20))
    client.settimeout(PATIENCE)
    return sent


def round_trip(port, seed, size):
    payload = random.Random(seed).randbytes(size)
    with connect(port) as client, ThreadPoolExecutor(1) as reader:
        received = reader.submit(read_all, client)
        client.sendall(payload)
        client.shutdown(socket.SHUT_WR)
        return hashlib.sha256(received.result()).digest() == hashlib.sha256(payload).digest()


def test_streams_arrive_whole_and_apart_and_are_counted(running):
    rule, size = running.tcp(), 4 << 20
    with ThreadPoolExecutor(8) as clients:
        assert all(clients.map(lambda seed: round_trip(rule.port, seed, size), range(8)))
    stats = running.stats(rule)
    eventually_equal(lambda: stats.active, 0)
    assert (stats.opened, stats.bytes, stats.errors) == (8, [8 * size] * 2, {})


def test_a_slow_reader_holds_back_its_writer_and_nobody_else(running):
    may_read = threading.Event()

    def count_later(connection):
        may_read.wait(PATIENCE)
        connection.sendall(str(len(read_all(connection))).encode())

    slow, quick = running.tcp(count_later), running.tcp()
    clients = [running.enter(connect(slow.port)) for _ in range(PIPES + 2)]  # no pipe is left
    with ThreadPoolExecutor(len(clients)) as pool:
        sent = list(pool.map(fill, clients))
    assert max(sent) < 64 << 20
    assert round_trip(quick.port, 1, 8 << 20)
    may_read.set()
    for client, size in zip(clients, sent, strict=True):
        client.shutdown(socket.SHUT_WR)
        assert int(read_all(client)) == size


def test_the_server_may_speak_first_and_close_its_half(running):
    heard = []

    def greet_then_listen(connection):
        connection.sendall(b"hello")
        connection.shutdown(socket.SHUT_WR)
        heard.append(read_all(connection))

    with connect(running.tcp(greet_then_listen).port) as client:
        assert read_all(client) == b"hello"
        client.sendall(b"still here")
    eventually_equal(lambda: heard, [b"still here"])


def test_a_reset_is_passed_on_even_after_a_half_close(running):
    def crash(connection):
        read_all(connection)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.close()

    rule = running.tcp(crash)
    with connect(rule.port) as client, pytest.raises(ConnectionResetError):
        client.shutdown(socket.SHUT_WR)
        client.recv(1)
    eventually_equal(lambda: running.stats(rule).active, 0)


@pytest.mark.parametrize("closes", [False, True])
def test_urgent_data_neither_stalls_nor_cuts_a_stream(running, closes):
    with connect(running.tcp().port) as client:
        assert ask(client) == b"ping"
        client.send(b"!", socket.MSG_OOB)
        client.send(b"after")
        if closes:
            client.shutdown(socket.SHUT_WR)
        assert client.recv(100) == b"after"


def test_both_sockets_of_a_connection_have_keep_alive(running):
    rule = running.tcp()
    ours = f":{rule.port:04X}", f":{int(rule.dest.rpartition(':')[2]):04X}"

    def timers():
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        live = [row for row in rows if row[3] == "01"]
        return [r[5][:2] for r in live if r[1].endswith(ours[0]) or r[2].endswith(ours[1])]

    with connect(rule.port) as client:
        ask(client)
        eventually_equal(timers, ["02", "02"])


@pytest.mark.parametrize("client", ["127.0.0.1", "127.0.0.9", "::1"])
@pytest.mark.parametrize("server", ["127.0.0.1", "::1"])
def test_either_family_reaches_either_and_replies_come_from_the_address_asked(idle, client, server):
    idle.start(host="")
    assert ask(idle.enter(connect(idle.tcp(host=server).port, client))) == b"ping"
    assert ask(idle.enter(connect_udp(idle.udp(host=server).port, client))) == b"ping"


def test_a_name_is_resolved_for_each_connection_and_each_address_is_tried(running):
    port = free_port()
    running.enter(tcp_server(says(b"one"), "127.0.0.1", port))
    running.enter(tcp_server(says(b"two"), "127.0.0.2", port))
    running.enter(udp_server(host="127.0.0.1", port=port))
    tcp, udp = running.add(f"db.test:{port}"), running.add(f"db.test:{port}", "UDP")
    assert_reset(tcp.port)
    assert running.stats(tcp).errors == {"resolve": 1}
    running.names["db.test"] = ["::1", "127.0.0.3", "127.0.0.1"]
    assert ask(running.enter(connect(tcp.port))) == b"one"
    assert ask(running.enter(connect_udp(udp.port))) == b"ping"
    running.names["db.test"] = ["127.0.0.2"]
    assert ask(running.enter(connect(tcp.port))) == b"two"


def test_a_name_that_hangs_times_out_and_delays_no_other(idle):
    idle.start(connect_seconds=1)
    released = threading.Event()
    idle.names = {"slow.test": lambda: released.wait(PATIENCE) and [], "quick.test": ["127.0.0.1"]}
    slow = idle.add("slow.test:1")
    quick = idle.add(idle.enter(tcp_server()).replace("127.0.0.1", "quick.test"))
    waiting = [idle.enter(connect(slow.port)) for _ in range(50)]
    assert ask(idle.enter(connect(quick.port))) == b"ping"
    for client in waiting:
        with pytest.raises(ConnectionResetError):
            client.recv(1)
    assert idle.stats(slow).errors == {"timeout": 50}
    released.set()


def test_a_destination_that_refuses_is_silent_or_is_the_relay_gets_a_reset(idle):
    idle.start(connect_seconds=1)
    silent = idle.enter(socket.create_server(("127.0.0.1", 0), backlog=0))
    idle.enter(connect(silent.getsockname()[1]))  # fills its queue: later SYNs are dropped
    port = free_port()
    rules = {
        "refused": Rule("TCP", free_port(), f"127.0.0.1:{free_port()}"),
        "timeout": Rule("TCP", free_port(), f"127.0.0.1:{silent.getsockname()[1]}"),
        "loop": Rule("TCP", port, f"127.0.0.1:{port}"),
    }
    idle.set(*rules.values())
    for reason, rule in rules.items():
        assert_reset(rule.port)
        eventually_equal(lambda rule=rule: idle.stats(rule).active, 0)
        assert idle.stats(rule).errors == {reason: 1}


def test_changing_and_removing_rules_leaves_open_connections_alone(running):
    kept, changed, removed = (running.tcp(says(b"old")) for _ in range(3))
    clients = [running.enter(connect(rule.port)) for rule in (kept, changed, removed)]
    assert [ask(client) for client in clients] == [b"old"] * 3
    running.set(kept, Rule("TCP", changed.port, running.enter(tcp_server(says(b"new")))))
    assert [ask(client) for client in clients] == [b"old"] * 3
    assert ask(running.enter(connect(changed.port))) == b"new"
    assert not accepts(removed.port)
    clients[2].close()
    eventually(lambda: removed not in running.relay.stats)


def test_a_port_that_is_taken_is_reported_and_retried(running):
    with socket.create_server(("127.0.0.1", free_port())) as squatter:
        rule = Rule("TCP", squatter.getsockname()[1], running.enter(tcp_server()))
        running.set(rule)
        assert running.relay.unbound == {rule: "Address already in use"}
        assert ask(running.enter(connect(running.tcp().port))) == b"ping"
    eventually(lambda: not running.relay.unbound)
    assert ask(running.enter(connect(rule.port))) == b"ping"


def test_past_its_limits_the_relay_refuses_at_once_and_serves_the_others(idle):
    idle.start(connections=1, sessions=1)
    tcp, udp = idle.tcp(), idle.udp()
    stream, datagrams = idle.enter(connect(tcp.port)), idle.enter(connect_udp(udp.port))
    assert ask(stream) == ask(datagrams) == b"ping"
    assert_reset(tcp.port)
    idle.enter(connect_udp(udp.port)).send(b"ping")
    assert ask(stream) == ask(datagrams) == b"ping"
    assert idle.stats(tcp).errors == idle.stats(udp).errors == {"limit": 1}
    stream.close()
    eventually_equal(lambda: idle.stats(tcp).active, 0)
    assert ask(idle.enter(connect(tcp.port))) == b"ping"


def test_a_flood_under_one_rule_leaves_room_for_another(idle):
    idle.start(connections=8)
    flooded, modest = idle.tcp(), idle.tcp()
    assert [ask(idle.enter(connect(flooded.port))) for _ in range(7)] == [b"ping"] * 7
    assert_reset(flooded.port)
    assert ask(idle.enter(connect(modest.port))) == b"ping"


def test_each_udp_client_has_one_session_and_datagrams_keep_their_size(running):
    rule = running.udp(lambda _, sender: str(sender[1]).encode())
    first, second = (running.enter(connect_udp(rule.port)) for _ in range(2))
    assert ask(first) == ask(first) != ask(second)
    client = running.enter(connect_udp(running.udp().port))
    for size in (65507, 0, 1):
        client.send(b"x" * size)
        assert client.recv(1 << 16) == b"x" * size


def test_an_idle_udp_session_expires(idle):
    idle.start(session_idle_seconds=0.5)
    rule = idle.udp()
    client = idle.enter(connect_udp(rule.port))
    assert ask(client) == b"ping"
    eventually_equal(lambda: idle.stats(rule).active, 0)
    assert ask(client) == b"ping"
    assert idle.stats(rule).opened == 2


def test_a_udp_client_gets_through_once_its_server_is_back(running):
    port = free_port()
    rule = running.add(f"127.0.0.1:{port}", "UDP")
    client = running.enter(connect_udp(rule.port))
    client.send(b"lost")
    eventually_equal(lambda: running.stats(rule).errors, {"refused": 1})
    running.enter(udp_server(port=port))
    assert ask(client) == b"ping"


def test_a_removed_udp_rule_serves_only_its_sessions_and_can_come_back(running):
    rule = running.udp()
    old, new = (running.enter(connect_udp(rule.port)) for _ in range(2))
    ask(old)
    running.set()
    new.send(b"ignored")
    assert ask(old) == b"ping"
    running.set(rule)
    assert ask(new) == b"ping"


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "[::ffff:127.0.0.1]", "127.1", "0x7f000001", "0.0.0.0", "name.test"]
)
@pytest.mark.parametrize(
    "limits", [{"allowed": ()}, {"denied": parse_ranges("127.0.0.1")}], ids=["default", "flag"]
)
def test_a_denied_address_is_not_dialled_in_any_spelling(idle, host, limits):
    idle.start(**limits)
    idle.names["name.test"] = ["::ffff:127.0.0.1", "127.0.0.1"]
    port, heard = free_port(), []
    idle.enter(tcp_server(heard.append, port=port))
    idle.enter(udp_server(lambda data, _: heard.append(data) or data, port=port))
    tcp, udp = idle.add(f"{host}:{port}"), idle.add(f"{host}:{port}", "UDP")
    assert_reset(tcp.port)
    idle.enter(connect_udp(udp.port)).send(b"ping")
    eventually_equal(lambda: [idle.stats(it).errors for it in (tcp, udp)], [{"denied": 1}] * 2)
    idle.submit(idle.relay.probe(tcp, PATIENCE)).result()
    assert (idle.stats(tcp).latest[0], heard) == ("denied", [])


def test_of_a_names_addresses_only_the_denied_ones_are_left_out(idle):
    idle.start(denied=parse_ranges("127.0.0.1"))
    idle.names["db.test"], port = ["127.0.0.1", "127.0.0.2"], free_port()
    idle.enter(tcp_server(says(b"denied"), "127.0.0.1", port))
    idle.enter(tcp_server(says(b"fine"), "127.0.0.2", port))
    assert ask(idle.enter(connect(idle.add(f"db.test:{port}").port))) == b"fine"


def test_an_address_that_leads_back_to_the_router_is_left_out_and_named(running):
    port = free_port()
    running.enter(tcp_server(says(b"real"), "127.0.0.1", port))
    running.enter(tcp_server(says(b"own"), "127.0.0.2", port))
    running.relay.set_own_addresses(["127.0.0.2"])
    running.names["db.test"] = ["::ffff:127.0.0.2", "127.0.0.1"]
    rule = running.add(f"db.test:{port}")
    assert ask(running.enter(connect(rule.port))) == b"real"
    running.names["db.test"] = ["127.0.0.2"]
    assert_reset(rule.port)
    assert running.stats(rule).latest[::2] == (
        "loop",
        "127.0.0.2 is a Service or a pod of this router",
    )


def test_the_longest_idle_session_of_the_largest_crowd_makes_room(idle):
    idle.start(sessions=16)
    quiet, busy = (idle.udp(lambda _, sender: str(sender[1]).encode()) for _ in range(2))
    oldest, regular = (idle.enter(connect_udp(rule.port)) for rule in (quiet, busy))
    sessions = ask(oldest), ask(regular)
    for _ in range(100):
        assert ask(idle.enter(connect_udp(busy.port)))
        assert ask(regular) == sessions[1]
    assert ask(oldest) == sessions[0]
    assert (idle.stats(busy).active, idle.stats(busy).errors) == (13, {"evicted": 88})
    assert all(ask(idle.enter(connect_udp(quiet.port))) for _ in range(3))
    assert idle.stats(quiet).active == 4


def test_a_flood_under_a_name_that_hangs_is_bounded_and_gives_way_to_others(idle):
    idle.start(sessions=4, connect_seconds=PATIENCE)
    released = threading.Event()
    idle.names["slow.test"] = lambda: released.wait(PATIENCE) and []
    slow, healthy = idle.add("slow.test:1", "UDP"), idle.udp()
    for _ in range(10):
        idle.enter(connect_udp(slow.port)).send(b"ping")
    eventually_equal(lambda: idle.stats(slow).errors, {"limit": 6})
    assert ask(idle.enter(connect_udp(healthy.port))) == b"ping"
    released.set()


def test_a_session_makes_room_too_when_descriptors_run_out_first(running):
    rule = running.udp()
    clients = [running.enter(connect_udp(rule.port)) for _ in range(60)]
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    lowest_free = os.dup(0)
    os.close(lowest_free)
    resource.setrlimit(resource.RLIMIT_NOFILE, (lowest_free + 20, limits[1]))
    try:
        assert all(ask(client) == b"ping" for client in clients for _ in range(2))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert running.stats(rule).errors.keys() == {"evicted"}


@pytest.mark.parametrize("host", ["127.0.0.1", "slow.test"])
def test_a_new_udp_clients_burst_arrives_whole(running, host):
    sent = threading.Event()
    running.names["slow.test"] = lambda: sent.wait(PATIENCE) and ["127.0.0.1"]
    server = running.enter(socket.socket(type=socket.SOCK_DGRAM))
    server.bind(("127.0.0.1", 0))
    server.settimeout(PATIENCE)
    rule = running.add(f"{host}:{server.getsockname()[1]}", "UDP")
    client, burst = running.enter(connect_udp(rule.port)), [bytes([n]) * 1200 for n in range(50)]
    for datagram in burst:
        client.send(datagram)
    ask(running.enter(connect_udp(running.udp().port)))  # by now the relay has read them all
    sent.set()
    assert [server.recv(2000) for _ in burst] == burst


def test_many_names_that_hang_delay_no_healthy_one(idle):
    idle.start(connect_seconds=2 * PATIENCE)
    released, hanging = threading.Event(), []

    def hang():
        hanging.append(1)
        released.wait(2 * PATIENCE)
        return []

    idle.names = {f"slow-{n}.test": hang for n in range(100)}
    idle.set(*(Rule("TCP", free_port(), f"{name}:1") for name in idle.names))
    for rule in idle.rules:
        idle.enter(connect(rule.port))
    eventually_equal(lambda: len(hanging), 100, PATIENCE)
    idle.names["quick.test"] = ["127.0.0.1"]
    quick = idle.add(idle.enter(tcp_server()).replace("127.0.0.1", "quick.test"))
    assert ask(idle.enter(connect(quick.port))) == b"ping"
    released.set()


def test_past_the_limit_on_lookups_only_a_name_that_last_resolved_gets_a_thread(idle, monkeypatch):
    monkeypatch.setattr("dataplane.relay.addresses._MAX_RUNNING", {False: 1, None: 1, True: 2})
    idle.start()
    released, dest = threading.Event(), idle.enter(tcp_server())
    idle.names = {"good.test": ["127.0.0.1"], "new.test": ["127.0.0.1"]}
    idle.names["slow.test"] = lambda: released.wait(PATIENCE) and []
    good, new, slow = (idle.add(dest.replace("127.0.0.1", name)) for name in idle.names)
    assert ask(idle.enter(connect(good.port))) == b"ping"
    idle.enter(connect(slow.port))
    assert ask(idle.enter(connect(good.port))) == b"ping"
    assert_reset(new.port)
    assert "too many other names" in idle.stats(new).latest[2]
    released.set()


def test_what_a_server_says_before_it_resets_is_passed_on(running):
    def turn_away(connection):
        connection.sendall(b"too many clients")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.close()

    rule = running.tcp(turn_away)
    for _ in range(20):
        with socket.socket() as client:
            client.setblocking(False)  # a connect that waits may see the reset, and drop the words
            client.connect_ex(("127.0.0.1", rule.port))
            client.settimeout(PATIENCE)
            assert client.recv(100) == b"too many clients"


def test_the_handshake_is_finished_at_once_for_a_client_that_says_nothing(running):
    server = running.enter(socket.create_server(("127.0.0.1", 0)))
    server.setblocking(False)
    silent, other = running.add(f"127.0.0.1:{server.getsockname()[1]}"), running.tcp()
    running.enter(connect(silent.port))
    eventually(lambda: running.stats(silent).latest, interval=0.001)
    ask(running.enter(connect(other.port)))  # by now the relay has done all that it will
    server.accept()[0].close()


def test_messages_of_every_size_arrive_in_turn_on_one_connection(running):
    choose = random.Random(1)
    with connect(running.tcp().port) as client:
        for _ in range(300):
            message = choose.randbytes(choose.choice([1, 100, 16383, 16384, 16385, 70000]))
            client.sendall(message)
            with client.makefile("rb") as stream:
                assert stream.read(len(message)) == message


def test_a_drain_ends_at_its_limit(idle):
    idle.start(drain_seconds=0.2)
    client = idle.enter(connect(idle.tcp().port))
    ask(client)
    idle.submit(idle.relay.drain()).result(PATIENCE)
    idle.set(*idle.rules)
    assert not accepts(idle.rules[0].port)
