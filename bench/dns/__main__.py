"""DNS against CoreDNS and Unbound: `python -m bench.dns [ROW...]`."""

import time
from functools import partial
from statistics import median

import msgspec

from bench.dns import blocklists, changes, discovery, peers, pods, policies
from bench.dns.dnsperf import dnsperf
from bench.dns.peak import peak
from bench.dns.rig import Rig, wait_until_idle
from bench.dns.tenants import tenants
from bench.dns.throughput import WORK, checked, cluster_mix, compare, in_turns, latency, uncached
from bench.dns.viewers import viewers
from bench.dns.wide import wide
from bench.report import Report, memory_mib
from bench.rows import parse
from manager.kube.limits import DEFAULT_LIMITS

SERVICES, MANY_SERVICES = 5000, 50_000


class _Page(msgspec.Struct):
    metadata: dict


def memory(report, servers, services):
    """The first flood fills the cache and turns it over many times. The second must add nothing."""

    def flood():
        names = 0
        for _ in range(2):
            names += checked(dnsperf(servers[0], uncached(services, 50_000), 9), 0).completed
            names += 0.3 * checked(dnsperf(servers[0], cluster_mix(services), 9), 0.3).completed
        return names, memory_mib(servers[0].process.child.pid, "VmRSS")

    (_, before), (names, after) = flood(), flood()
    work, growth = f"Memory in a second flood, of {names:,.0f} unique names", after - before
    report.row(work, f"{growth:+.1f} MiB", "flat", growth < 1)


def start(report, rig):
    times = []
    for _ in range(3):
        with rig.netsteward() as replica:
            times.append(replica.seconds_to_ready)
    report.row("Start to ready", f"{median(times):.1f} s", "under 3 s", median(times) < 3)


def _seconds_to_list(cluster):
    """All Services in the same pages, for a client that reads only where the next one starts."""
    wait_until_idle(cluster.plane.processes["kube-apiserver"])
    started, query = time.monotonic(), {"limit": DEFAULT_LIMITS.page_objects}
    while query.get("continue", True):
        reply = cluster.http.get(f"{cluster.plane.server}/api/v1/services", params=query)
        query["continue"] = msgspec.json.decode(reply.content, type=_Page).metadata.get("continue")
    return time.monotonic() - started


def scale(report, rig):
    def measure():
        with rig.netsteward() as replica:
            dnsperf(
                replica, cluster_mix(rig.services, 500_000), 5
            )  # so that every answer is compiled
            (runs,) = in_turns([replica], WORK["mix"], rig.services)
            cost = 1e6 / median(run.per_cpu_second for run in runs)
            return cost, replica.seconds_to_ready, memory_mib(replica.process.child.pid)

    few = measure()
    rig.grow_to(MANY_SERVICES)
    many, listing = measure(), _seconds_to_list(rig.cluster)
    measured = f"{many[1]:.1f} s; the list alone takes {listing:.1f} s"
    work = f"{MANY_SERVICES:,} Services: start to ready, against the API server"
    report.aside(work, measured, "the list, plus 20%", many[1] <= 1.2 * listing)
    growth = MANY_SERVICES // SERVICES
    for what, unit, small, large, most in zip(
        ("CPU per query", "start to ready", "peak memory"),
        ("µs", "s", "MiB"),
        few,
        many,
        (1.15, growth, growth),
        strict=True,
    ):
        measured = f"{large:.3g} {unit}, against {small:.3g}"
        report.row(
            f"{MANY_SERVICES:,} Services: {what}",
            measured,
            f"within {most}x",
            large <= most * small,
        )


def side_by_side(report, rig, rows):
    """The rows that share one server of each kind."""
    with rig.netsteward() as replica, rig.coredns() as coredns, peers.unbound(rig) as unbound:
        servers = {"coredns": coredns, "unbound": unbound}
        for name in rows:
            function, *others = SIDE_BY_SIDE[name]
            report.measure(name, function, [replica, *map(servers.get, others)], SERVICES)


SIDE_BY_SIDE = {
    "500": (partial(peers.low_rate, rate=500, most=1.9), "coredns", "unbound"),
    "3000": (partial(peers.low_rate, rate=3000, most=1.35), "coredns", "unbound"),
    **{name: (partial(compare, work=work), "coredns") for name, work in WORK.items()},
    "unbound-cached": (partial(peers.against_unbound, work=WORK["cached"]), "unbound"),
    "unbound-uncached": (partial(peers.against_unbound, work=WORK["uncached"]), "unbound"),
    "latency": (latency, "coredns"),
    "memory": (memory,),
}
ALONE = {  # each starts its own servers; the last three leave a larger cluster behind
    "tls": peers.tls,
    "replicas": peers.replicas,
    "start": start,
    "peak": peak,
    "viewers": viewers,
    "rules": policies.rules,
    "lookup": pods.lookup,
    "tenants": tenants,
    "discovery": discovery.discovery,
    "blocklists": blocklists.blocklists,
    "overfull": blocklists.overfull,
    "propagation": changes.propagation,
    "disturbance": changes.disturbance,
    "wide": wide,
    "scale": scale,
    "pods": pods.pods,
}


def main():
    rows = parse(__doc__, SIDE_BY_SIDE | ALONE, needs=["dnsperf", "unbound"]).rows
    report = Report("dns")
    with Rig() as rig:
        rig.grow_to(SERVICES)
        if shared := [name for name in SIDE_BY_SIDE if name in rows]:
            side_by_side(report, rig, shared)
        for name, function in ALONE.items():
            if name in rows:
                report.measure(name, function, rig)


if __name__ == "__main__":
    main()
