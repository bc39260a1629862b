"""`netsteward forward` beside HAProxy and nginx: `python -m bench.relay [ROW...]`. Needs root.

All of it runs on the loopback of a network namespace of its own. Each proxy has one thread.
HAProxy runs with and without splicing, and its better result counts. Except for the bulk and idle
rows, the proxy has one core, and the client and the server share another. Each row also gives the
figure without any proxy.
"""

import contextlib
import multiprocessing
import os
import re
import resource
import select
import socket
import statistics
import subprocess
import tempfile
import time
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import rows
from bench.report import Report, cpu_seconds, memory_mib
from netsteward.demo.process import Process, free_port
from netsteward.process.tuning import raise_file_limit
from tests.support.cluster import running_cluster
from tests.support.netns import Host
from tests.support.relay import Forwarder, accepts, ask, connect, connect_udp, rule
from tests.support.waiting import eventually

ROUNDS = 5
SECONDS = 1.5
IDLE = 10_000
RULES = 10_000
CHUNK = 1 << 22
HAPROXY = """
global
    nbthread 1
    maxconn 1000
defaults
    mode tcp
    timeout connect 10s
    timeout client 1h
    timeout server 1h
    {options}
listen echo
    bind 127.0.0.1:{ports.echo}
    server echo 127.0.0.1:{target.echo}
listen sink
    bind 127.0.0.1:{ports.sink}
    server sink 127.0.0.1:{target.sink}
listen web
    bind 127.0.0.1:{ports.web}
    server web 127.0.0.1:{target.web}
"""
NGINX = """
load_module /usr/lib/nginx/modules/ngx_stream_module.so;
daemon off;
master_process off;
pid {folder}/{name}.pid;
events {{ worker_connections 4096; }}
{service}
"""
WEB_SERVER = """http {{
    access_log off;
    keepalive_requests 100000000;
    server {{ listen 127.0.0.1:{target.web} backlog=4096; return 200 ok; }}
}}"""
UDP_PROXY = """stream {{
    server {{ listen 127.0.0.1:{ports.udp} udp; proxy_pass 127.0.0.1:{target.udp}; }}
}}"""
HAPROXIES = "haproxy", "haproxy-splice"

Ports = namedtuple("Ports", "echo sink web udp")
Way = namedtuple("Way", "ports pid")


def serve(ports):
    """Echoes on one port. On the other, discards without copying."""
    poller, scratch = select.epoll(), bytearray(CHUNK)
    listeners = [socket.create_server(("127.0.0.1", port), backlog=4096) for port in ports]
    sockets = {sock.fileno(): (sock, None) for sock in listeners}
    for sock in listeners:
        poller.register(sock, select.EPOLLIN)
    while True:
        for descriptor, _ in poller.poll():
            sock, echoes = sockets[descriptor]
            if echoes is None:
                client = sock.accept()[0]
                sockets[client.fileno()] = client, sock is listeners[0]
                poller.register(client, select.EPOLLIN)
                continue
            with contextlib.suppress(ConnectionError):
                if size := sock.recv_into(scratch, 0, 0 if echoes else socket.MSG_TRUNC):
                    if echoes:
                        sock.sendall(scratch[:size])
                    continue
            sockets.pop(descriptor)[0].close()


def serve_datagrams(port):
    with socket.socket(type=socket.SOCK_DGRAM) as sock:
        sock.bind(("127.0.0.1", port))
        while True:
            sock.sendto(*sock.recvfrom(2048))


def output_of(*command, stdin=None):
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout


def wrk(ports, *options):
    printed = output_of("wrk", "-t1", "-d1s", *options, f"http://127.0.0.1:{ports.web}/")
    assert "Socket errors" not in printed, printed
    return printed


def wrk_rate(ports):
    """Connections a second, each with one request, 32 at a time."""
    printed = wrk(ports, "-c32", "-HConnection: close")
    return float(re.search(r"Requests/sec:\s+(\S+)", printed)[1])


def wrk_latency(ports):
    """The median round trip on one connection, in microseconds."""
    number, unit = re.search(r"50%\s+([\d.]+)(us|ms)", wrk(ports, "-c1", "--latency")).groups()
    return float(number) * (1000 if unit == "ms" else 1)


def datagram_rate(ports):
    """Echoes a second, of 16 clients with 64 datagrams under way."""
    options = f"-s 127.0.0.1 -p {ports.udp} -c 16 -q 64 -l 1 -t 1".split()
    printed = output_of("dnsperf", *options, stdin="db.example.com A\n" * 300_000)
    return float(re.search(r"Queries per second:\s+(\S+)", printed)[1])


def bulk(ports, streams):
    """Gbit/s, until the server has read it all and closed."""

    def stream(_):
        sent = 0
        with connect(ports.sink) as client:
            client.settimeout(None)
            while time.monotonic() < start + SECONDS:
                sent += os.sendfile(client.fileno(), payload.fileno(), 0, CHUNK)
            client.shutdown(socket.SHUT_WR)
            assert client.recv(1) == b""
        return sent

    with tempfile.TemporaryFile(buffering=0) as payload, ThreadPoolExecutor(streams) as pool:
        payload.write(os.urandom(CHUNK))
        start = time.monotonic()
        return sum(pool.map(stream, range(streams))) * 8e-9 / (time.monotonic() - start)


def connection_rate(ports, batches=150, width=16):
    """Connections a second, each with one exchange, `width` at a time."""
    start = time.monotonic()
    for _ in range(batches):
        clients = [connect(ports.echo) for _ in range(width)]
        for client in clients:
            client.send(b"ping")
        for client in clients:
            with client:
                assert client.recv(4) == b"ping"
    return batches * width / (time.monotonic() - start)


def latency(client):
    """The median round trip of 64 bytes, in microseconds."""
    trips = []
    with client:
        for _ in range(3000):
            start = time.perf_counter()
            ask(client, bytes(64))
            trips.append(time.perf_counter() - start)
    return statistics.median(trips) * 1e6


@contextlib.contextmanager
def pinned(rig):
    """The proxies on one core. This process, what it starts, and the servers on another."""
    cores = os.sched_getaffinity(0)
    core_of = {way.pid: max(cores) for way in rig.ways.values()}
    core_of |= dict.fromkeys([0, *rig.servers], min(cores))
    for pid, core in core_of.items():
        os.sched_setaffinity(pid, {core})
    try:
        yield
    finally:
        for pid in core_of:
            os.sched_setaffinity(pid, cores)


def compare(rig, measure, best=max, peers=HAPROXIES):
    """The medians of interleaved rounds: ours, the peer's, and the direct one."""
    names = "relay", *peers, "direct"
    rounds = [{name: measure(rig.ways[name]) for name in names} for _ in range(ROUNDS)]
    median = {name: statistics.median(each[name] for each in rounds) for name in names}
    return median["relay"], best(median[peer] for peer in peers), median["direct"]


def cpu_for_each(rate):
    """Turns a measure of one second into the microseconds of the proxy's CPU for each operation."""

    def measure(way):
        before = cpu_seconds(way.pid)
        done = rate(way.ports)
        return (cpu_seconds(way.pid) - before) / done * 1e6

    return measure


def bulk_rows(report, rig):
    for streams in 1, 8:
        ours, theirs, direct = compare(rig, lambda way, n=streams: bulk(way.ports, n))
        figures = f"{ours:.1f} Gbit/s; HAProxy {theirs:.1f}; direct {direct:.1f}"
        work, ratio = f"{streams} stream{'s' * (streams > 1)}", ours / theirs
        report.row(work, figures, "at least 0.7x HAProxy", ratio >= 0.7)


def rate_rows(report, rig):
    with pinned(rig):
        for client, rate in ("wrk and nginx", wrk_rate), ("Python at both ends", connection_rate):
            ours, theirs, direct = compare(rig, lambda way, rate=rate: rate(way.ports))
            figures = f"{ours:,.0f}; HAProxy {theirs:,.0f}; direct {direct:,.0f}"
            work, ratio = f"connections a second, {client}", ours / theirs
            report.row(work, figures, "at least 0.9x HAProxy", ratio >= 0.9, rate is wrk_rate)
        ours, theirs, _ = compare(rig, cpu_for_each(wrk_rate), best=min)
    report.aside("CPU for each connection", f"{ours:.0f} µs; HAProxy {theirs:.0f} µs")


def latency_rows(report, rig):
    for client, measure in (
        ("wrk and nginx", lambda way: wrk_latency(way.ports)),
        ("Python at both ends", lambda way: latency(connect(way.ports.echo))),
    ):
        with pinned(rig):
            ours, theirs, direct = compare(rig, measure, best=min)
        ratio = (ours - direct) / (theirs - direct)
        report.row(
            f"added to a round trip, {client}",
            f"{ours - direct:.0f} µs; HAProxy {theirs - direct:.0f} µs",
            "at most 1.3x HAProxy",
            ratio <= 1.3,
            on_page=client.startswith("wrk"),
        )


def udp_rows(report, rig):
    def trip(way):
        return latency(connect_udp(way.ports.udp))

    with pinned(rig):
        ours, theirs, direct = compare(rig, lambda way: datagram_rate(way.ports), peers=["nginx"])
        figures = f"{ours:,.0f}; nginx {theirs:,.0f}; direct {direct:,.0f}"
        report.row("UDP echoes a second", figures)
        ours, theirs, direct = compare(rig, trip, peers=["nginx"])
    added = f"{ours - direct:.0f} µs; nginx {theirs - direct:.0f} µs"
    report.row("added to a UDP round trip", added)


def scrape_row(report, rig):
    """The worst round trip of one connection while the metrics of many rules are read."""
    relay, kept = rig.relay, rig.rules
    relay.write_rules(kept + [rule(10_000 + n, f"127.0.0.2:{n + 1}") for n in range(RULES)])
    eventually(lambda: accepts(10_000 + RULES - 1))
    url, trips = f"http://127.0.0.1:{relay.http_port}/metrics", []
    with connect(rig.ways["relay"].ports.echo) as client, ThreadPoolExecutor(1) as pool:
        began = time.monotonic()
        scrape = pool.submit(output_of, "curl", "-sf", "--noproxy", "*", "-o", os.devnull, url)
        while not scrape.done():
            start = time.perf_counter()
            ask(client)
            trips.append(time.perf_counter() - start)
        scrape.result()
    worst, took = max(trips) * 1000, time.monotonic() - began
    work = f"worst round trip during a scrape of {RULES:,} rules"
    report.row(work, f"{worst:.0f} ms; the scrape took {took:.1f} s", "under 50 ms", worst < 50)
    relay.write_rules(kept)
    eventually(lambda: not accepts(10_000 + RULES - 1))


def idle_row(report, rig):
    """A connection takes two descriptors, so a low `ulimit -Hn` allows fewer than the target."""
    ports, pid = rig.ways["relay"]
    limit = resource.prlimit(pid, resource.RLIMIT_NOFILE)[0]
    count = min(IDLE, (limit - len(list(Path(f"/proc/{pid}/fd").iterdir())) - 8) // 2)
    with contextlib.ExitStack() as stack:
        clients = []
        for _ in range(count):
            clients.append(stack.enter_context(connect(ports.echo)))
            assert ask(clients[-1]) == b"ping"
        used = cpu_seconds(pid)
        time.sleep(2)
        share, peak = (cpu_seconds(pid) - used) / 2, memory_mib(pid)
        assert all(ask(client) == b"ping" for client in clients)
    capped = "" if count == IDLE else f" (all that a limit of {limit:,} descriptors allows)"
    report.row(
        f"{count:,} idle connections{capped}",
        f"{peak:.0f} MiB, {share:.0%} of a core",
        f"{IDLE:,} in under 200 MiB",
        peak < 200 and (count == IDLE or None),
    )


ROWS = {
    "bulk": bulk_rows,
    "rate": rate_rows,
    "latency": latency_rows,
    "udp": udp_rows,
    "idle": idle_row,
    "scrape": scrape_row,
}


def new_ports():
    return Ports(*(free_port() for _ in Ports._fields))


class Rig:
    """The servers, and each way to them by its name."""

    def __init__(self, stack, folder):
        self._stack, self._folder = stack, folder
        self._target = target = new_ports()
        self.servers = [
            self._fork(serve, target[:2]),
            self._fork(serve_datagrams, target.udp),
            self._nginx("web", WEB_SERVER).pid,
        ]
        splicing = "option splice-request\n    option splice-response"
        self.ways = {
            "direct": Way(target, self.servers[0]),
            "haproxy": self._haproxy("haproxy", ""),
            "haproxy-splice": self._haproxy("haproxy-splice", splicing),
            "nginx": self._nginx("nginx", UDP_PROXY),
        }
        self.relay, ports = Forwarder(stack.enter_context(running_cluster(folder))), new_ports()
        self.rules = [
            rule(port, f"127.0.0.1:{dest}", "UDP" if name == "udp" else "TCP")
            for name, port, dest in zip(Ports._fields, ports, target, strict=True)
        ]
        self.relay.write_rules(self.rules)
        stack.callback(self.relay.start().kill)
        self.ways["relay"] = Way(ports, self.relay.process.child.pid)
        eventually(lambda: all(accepts(self.ways[name].ports.web) for name in HAPROXIES))

    def _fork(self, server, argument):
        process = multiprocessing.Process(target=server, args=(argument,), daemon=True)
        process.start()
        self._stack.callback(process.kill)
        return process.pid

    def _haproxy(self, name, options):
        ports = new_ports()
        config = HAPROXY.format(options=options, ports=ports, target=self._target)
        return Way(ports, self._start(name, ["haproxy", "-db", "-f"], config))

    def _nginx(self, name, service):
        ports = new_ports()
        service = service.format(ports=ports, target=self._target)
        config = NGINX.format(folder=self._folder, name=name, service=service)
        return Way(ports, self._start(name, ["nginx", "-e", "stderr", "-c"], config))

    def _start(self, name, command, config):
        path = self._folder / f"{name}.conf"
        path.write_text(config)
        process = Process([*command, path], self._folder / f"{name}.log")
        self._stack.callback(process.stop)
        return process.child.pid


def main():
    names = rows.parse(__doc__, ROWS, needs=["haproxy", "nginx", "wrk", "dnsperf", "curl"]).rows
    raise_file_limit()
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        stack.enter_context(stack.enter_context(Host()).entered())
        rig = Rig(stack, Path(folder))
        report = Report("relay")
        for row in names:
            report.measure(row, ROWS[row], rig)


if __name__ == "__main__":
    main()
