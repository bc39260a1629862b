"""How DNS and changes to the cluster affect each other."""

import time

import dns.message
import dns.query

from bench.dns.dnsperf import dnsperf, percentile
from bench.dns.rig import big_slice
from bench.dns.throughput import checked, cluster_mix
from bench.report import memory_mib
from tests.support.dns import headless, service
from tests.support.firewall import cluster_firewall, node, rule
from tests.support.proxy import Proxy
from tests.support.waiting import eventually

WRITES = 500
NODES = 1000
RATE = 5000
_LONGEST = 120


def seconds_to_answer(rig, replica, body, name):
    """From before the request is sent, and from the API server's reply to it."""
    query = dns.message.make_query(f"{name}.default.svc.cluster.local", "A")
    started = time.monotonic()
    rig.cluster.apply(body)
    written = time.monotonic()
    while not dns.query.udp(query, "127.0.0.1", 5, replica.dns_port).answer:
        assert time.monotonic() < started + 30, f"{name} never resolved"
    answered = time.monotonic()
    return answered - started, answered - written


def propagation(report, rig):
    rig.cluster.create(headless("default", "big"))
    for part in range(50):
        rig.cluster.create(big_slice(part))
    with rig.netsteward() as replica, rig.control_plane_on_all_cores():
        for what, change in {
            "a new Service": lambda n: (service("default", f"new-{n}"), f"new-{n}"),
            "an endpoint among 5,000": lambda n: (big_slice(n % 50, f"h{n}"), f"h{n}.big"),
        }.items():
            times = [seconds_to_answer(rig, replica, *change(n)) for n in range(WRITES)]
            whole, ours = zip(*times, strict=True)
            high = 1000 * percentile(whole, 0.99)
            work, measured = f"From writing {what} to its answer", f"p99 {high:.0f} ms"
            report.row(work, measured, "p99 under 50 ms", high < 50)
            measured = f"p99 {1000 * percentile(ours, 0.99):.0f} ms"
            report.aside("The same from the API server's reply", measured)
    rig.cluster.delete("Service", "big", "default")


def disturbance(report, rig):
    def relist_and_fan_out():
        lists = replica.metric("netsteward_watch_lists_total", watch="services")
        rig.cluster.create(cluster_firewall("telnet", rule(ports=[23])))
        proxy.inject(r"GET /api/v1/services\?(?!.*labelSelector).*watch=true", status=410, times=1)
        rig.cluster.wait_for("ClusterFirewall", "telnet")
        eventually(
            lambda: replica.metric("netsteward_watch_lists_total", watch="services") > lists,
            interval=0.5,
        )

    for number in range(NODES):
        rig.cluster.create(node(f"node-{number}"))
    with (
        Proxy(rig.cluster.plane) as proxy,
        rig.netsteward("--watch-timeout=2s", server=proxy.server) as replica,
    ):
        queries = cluster_mix(rig.services, RATE * _LONGEST)
        options = "-Q", str(RATE), "-q", str(RATE), "-v"
        run = checked(dnsperf(replica, queries, _LONGEST, *options, during=relist_and_fan_out), 0.3)
        assert len(rig.cluster.list("NodeFirewall")) == NODES
        high, worst = 1000 * percentile(run.latencies, 0.99), 1000 * max(run.latencies)
        report.row(
            f"{run.per_second:,.0f} queries a second during a relist and a {NODES:,}-node fan-out",
            f"{run.lost} of {run.completed:,} lost; p99 {high:.1f} ms, worst {worst:.0f} ms",
            "none lost; p99 under 10 ms",
            run.lost == 0 and high < 10,
        )
        peak = memory_mib(replica.process.child.pid)
        report.aside("Peak memory in that", f"{peak:.0f} MiB", "under 150 MiB", peak < 150)
        rig.cluster.delete("ClusterFirewall", "telnet")
        rig.cluster.wait_gone("ClusterFirewall", "telnet")
    rig.cluster.request("DELETE", rig.cluster.path("Node"))
