"""DNS against CoreDNS and Unbound: `python -m bench.dns [ROW...] [--chart FILE.svg]`."""

import time
from pathlib import Path
from statistics import median

import msgspec

from bench.dns import blocklists, changes, discovery, peers, pods, policies
from bench.dns.chart import chart
from bench.dns.dnsperf import dnsperf
from bench.dns.rig import Rig, wait_until_idle
from bench.dns.tenants import LOADS, tenants
from bench.dns.throughput import WORK, checked, cluster_mix, compare, in_turns, latency, uncached
from bench.dns.viewers import viewers
from bench.dns.wide import wide
from bench.report import Report, memory_mib
from bench.rows import parse
from manager.kube.client import PAGE_SIZE
from tests.support.dns_coredns import VERSION

SERVICES, MANY_SERVICES = 5000, 50_000
ROWS = [
    *(*WORK, "latency", "memory", *peers.AGAINST_UNBOUND, "tls", "replicas", *LOADS),
    *("rules", "lookup", "start", "propagation", "disturbance", "viewers", "wide", "scale", "pods"),
    *("blocklists", "discovery"),
]


class _Page(msgspec.Struct):
    metadata: dict


def memory(report, servers):
    """The first flood fills the cache and turns it over many times. The second must add nothing."""

    def flood():
        names = 0
        for _ in range(4):
            names += checked(dnsperf(servers[0], uncached(SERVICES), 3), 0).completed
            names += 0.3 * checked(dnsperf(servers[0], cluster_mix(SERVICES), 3), 0.3).completed
        return names, memory_mib(servers[0].process.child.pid, "VmRSS")

    (_, before), (names, after) = flood(), flood()
    work, growth = f"Memory in a second flood, of {names:,.0f} unique names", after - before
    report.row(work, f"{growth:+.1f} MiB", "flat", growth < 1)
    ours, theirs = (memory_mib(each.process.child.pid) for each in servers)
    measured = f"{ours:.0f} MiB with all controllers; CoreDNS {theirs:.0f} MiB"
    report.row("Peak memory", measured, "no more than CoreDNS", ours <= theirs)


def start(report, rig):
    times = []
    for _ in range(3):
        with rig.netsteward() as replica:
            times.append(replica.seconds_to_ready)
    report.row("Start to ready", f"{median(times):.1f} s", "under 3 s", median(times) < 3)


def _seconds_to_list(cluster):
    """All Services in the same pages, for a client that reads only where the next one starts."""
    wait_until_idle(cluster.plane.processes["kube-apiserver"])
    started, query = time.monotonic(), {"limit": PAGE_SIZE}
    while query.get("continue", True):
        reply = cluster.http.get(f"{cluster.plane.server}/api/v1/services", params=query)
        query["continue"] = msgspec.json.decode(reply.content, type=_Page).metadata.get("continue")
    return time.monotonic() - started


def scale(report, rig):
    def measure():
        with rig.netsteward() as replica:
            dnsperf(replica, cluster_mix(rig.services), 5)  # so that every answer is compiled
            (runs,) = in_turns([replica], WORK["mix"], rig.services)
            cost = 1e6 / median(run.per_cpu_second for run in runs)
            return cost, replica.seconds_to_ready, memory_mib(replica.process.child.pid)

    few = measure()
    rig.grow_to(MANY_SERVICES)
    many, listing = measure(), _seconds_to_list(rig.cluster)
    measured = f"{many[1]:.1f} s; the list alone takes {listing:.1f} s"
    work = f"{MANY_SERVICES:,} Services: start to ready, against the API server"
    report.row(work, measured, "the list, plus 20%", many[1] <= 1.2 * listing)
    growth = MANY_SERVICES // SERVICES
    for what, unit, small, large, most in zip(
        ("CPU per query", "start to ready", "peak memory"),
        ("µs", "s", "MiB"),
        few,
        many,
        (1.15, growth, growth),
        strict=True,
    ):
        measured = f"{large:.3g} {unit}, from {small:.3g}: {large / small:.2f}x"
        report.row(
            f"{MANY_SERVICES:,} Services: {what}",
            measured,
            f"within {most}x",
            large <= most * small,
        )


def main():
    where = {"type": Path, "help": "where to write the throughput rows as SVG"}
    arguments = parse(__doc__, ROWS, needs=["dnsperf", "unbound"], chart=where)
    rows = arguments.rows
    report = Report(f"DNS with {SERVICES:,} Services, against CoreDNS {VERSION}")
    with Rig() as rig:
        rig.grow_to(SERVICES)
        if {*WORK, "latency", "memory"} & set(rows):
            with rig.netsteward() as replica, rig.coredns() as coredns:
                servers = replica, coredns
                chosen = (work for name, work in WORK.items() if name in rows)
                figures = {work.title: compare(report, servers, work, SERVICES) for work in chosen}
                if arguments.chart and figures:
                    arguments.chart.write_text(chart(figures, f"CoreDNS {VERSION}"))
                if "latency" in rows:
                    latency(report, servers, SERVICES)
                if "memory" in rows:
                    memory(report, servers)
        for measure, table in ((peers.against_unbound, peers.AGAINST_UNBOUND), (tenants, LOADS)):
            if chosen := [each for name, each in table.items() if name in rows]:
                measure(report, rig, chosen)
        for measure in (
            peers.tls,
            peers.replicas,
            policies.rules,
            discovery.discovery,
            blocklists.blocklists,
            pods.lookup,
            start,
            changes.propagation,
            changes.disturbance,
            viewers,
            wide,
            scale,
            pods.pods,
        ):
            if measure.__name__ in rows:
                measure(report, rig)


if __name__ == "__main__":
    main()
