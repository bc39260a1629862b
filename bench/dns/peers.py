"""Costs beside Unbound and CoreDNS: at low rates, of outside names, and on two replicas."""

import contextlib
import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

from bench.dns.dnsperf import dnsperf
from bench.dns.throughput import WORK, checked, cluster_mix, in_turns, median_round, repeated
from netsteward.demo.process import free_port
from tests.support import dns_tls

_LOW_ROUNDS, _LOW_SECONDS = 5, 0.6


@contextlib.contextmanager
def unbound(rig):
    port = free_port()
    with dns_tls.unbound(rig.folder, port, forward_to=rig.upstream, prefix=rig.pinned) as process:
        yield SimpleNamespace(process=process, dns_port=port)


def low_rate(report, servers, services, rate, most):
    """Sums the CPU of all turns, so that what a server does only now and then counts too.

    Unbound knows no cluster, so its cached answer is the measure for each kind of name.
    """
    ours, coredns, unbound = servers
    # New names, since the row must end before their 30 s in the caches do.
    names = repeated(*(f"www{number}.at{rate}.example" for number in range(1000)))
    cached, mix = replace(WORK["cached"], queries=names), WORK["mix"]
    works = {"Cached": cached, "Services": mix, "Three addresses": WORK["headless3"]}
    turns = [(unbound, cached), *itertools.product((ours, coredns), works.values())]

    def run(server, work, seconds, *options):
        queries = work.queries(services)[: rate if options else None]
        return checked(dnsperf(server, queries, seconds, "-e", *options), work.nxdomain)

    for server, work in sorted(turns, key=lambda turn: turn[1] is cached):
        run(server, work, 1.5 if work is mix else 0.3)
    rounds = [
        [run(*turn, _LOW_SECONDS, "-Q", str(rate)) for turn in turns] for _ in range(_LOW_ROUNDS)
    ]
    measure, *costs = [
        1e6 * sum(each.cpu for each in runs) / sum(each.completed for each in runs)
        for runs in zip(*rounds, strict=True)
    ]
    for title, own, theirs in zip(works, costs[: len(works)], costs[len(works) :], strict=True):
        ratio = own / measure
        cells = {"netsteward": f"{own:.0f}", "CoreDNS": f"{theirs:.0f}"}
        cells |= {"Unbound": f"{measure:.0f}", "Against Unbound": f"{ratio:.2f}x"}
        report.row(f"{title}, {rate:,} a second", cells, f"at most {most}x", ratio <= most)


def against_unbound(report, servers, services, work):
    _costs(report, work.title, "Unbound", in_turns(servers, work, services, "-e"))


def tls(report, rig):
    """The upstream is Unbound, on the other core."""
    certificate, port = dns_tls.Certificate(rig.folder), free_port()
    trust = ["env", f"SSL_CERT_FILE={certificate.path}"]
    flags = f"--dns-upstreams=127.0.0.1:{port}", "--dns-upstream-transport=TLS"
    with (
        dns_tls.unbound(rig.folder, port, certificate),
        rig.netsteward(*flags, prefix=trust) as replica,
        rig.coredns(upstream=f"tls://127.0.0.1:{port}", prefix=trust) as coredns,
    ):
        runs = in_turns((replica, coredns), WORK["uncached"], rig.services, "-e")
    _costs(report, "Uncached forwarding over TLS", "CoreDNS", runs)


def replicas(report, rig):
    """Each replica shares its core with its own dnsperf, since there is no third for the load."""
    queries = cluster_mix(rig.services)

    def rate(server, core):
        os.sched_setaffinity(0, {core})  # of this thread, and so of its dnsperf
        return checked(dnsperf(server, queries, 0.5), 0.3).per_second

    with contextlib.ExitStack() as stack, ThreadPoolExecutor() as pool:
        both = [
            stack.enter_context(rig.netsteward(prefix=["taskset", "--cpu-list", str(core)]))
            for core in rig.cores
        ]
        rounds = [
            [sum(pool.map(rate, both[:count], rig.cores)) for count in (2, 1)] for _ in range(6)
        ]
    two, one = median_round(rounds[1:])
    measured = f"{two / one:.2f}x: {two:,.0f} against {one:,.0f} queries a second"
    report.row("Two replicas on two cores", measured, "about twice one", two / one > 1.8)


def _costs(report, title, peer, runs):
    costs = [[1e6 / run.per_cpu_second for run in pair] for pair in zip(*runs, strict=True)]
    ours, theirs = median_round(costs)
    cells = {"netsteward": f"{ours:.1f}", "Peer": f"{peer} {theirs:.1f}"}
    cells["Cost"] = f"{ours / theirs:.2f}x"
    report.row(title, cells, f"at most {peer}'s cost", ours <= theirs)
