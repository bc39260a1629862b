"""Queries per CPU second, and latency under load, of both servers in turns."""

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from bench.dns.dnsperf import dnsperf, percentile
from bench.dns.rig import NAMESPACES, service_name

ROUNDS = 7
SECONDS = 0.3
_ENOUGH = 100_000  # queries for one turn
_unique = itertools.count()


def cluster_mix(services, count=_ENOUGH):
    """40% A, 30% empty AAAA, and 30% NXDOMAIN on names that never repeat."""
    names, queries = [service_name(number) for number in range(services)], []
    for _ in range(count // 10):
        chosen = random.choices(names, k=7)
        queries += [
            f"{name} {type_}" for name, type_ in zip(chosen, ["A"] * 4 + ["AAAA"] * 3, strict=True)
        ]
        for number in itertools.islice(_unique, 3):
            queries.append(f"n{number}.example.team-{number % NAMESPACES}.svc.cluster.local A")
    return queries


def mixed_case(services):
    """Each letter's case is random, as from a resolver that hardens its queries so."""
    masks = [bytes(random.choice((0, 32)) for _ in range(80)) for _ in range(64)]
    queries = []
    for line in cluster_mix(services, _ENOUGH // 2):
        name, type_ = line.split()
        flipped = bytes(
            c ^ m if c > 96 else c
            for c, m in zip(name.encode(), random.choice(masks), strict=False)
        )
        queries.append(f"{flipped.decode()} {type_}")
    return queries


def repeated(*names):
    return lambda _: [f"{name} A" for name in names] * (_ENOUGH // len(names))


def uncached(_, count=_ENOUGH // 4):
    return [f"n{number}.example A" for number in itertools.islice(_unique, count)]


@dataclass(frozen=True)
class Work:
    title: str
    queries: Callable
    target: float
    options: tuple = ()
    nxdomain: float = 0


_CACHED = repeated(*(f"www{number}.example" for number in range(1000)))
_THREE, _HUNDRED = (repeated(f"db-{count}.default.svc.cluster.local") for count in (3, 100))
WORK = {
    "mix": Work("Services", cluster_mix, 7, (), 0.3),
    "edns": Work("Services, EDNS", cluster_mix, 3, ("-e",), 0.3),
    "case": Work("Services, mixed case", mixed_case, 2, (), 0.3),
    "cookie": Work("Services, EDNS cookie", cluster_mix, 2, ("-E", "10:0123456789abcdef"), 0.3),
    "headless3": Work("Headless, 3 endpoints", _THREE, 2),
    "headless100": Work("Headless, 100 endpoints, EDNS", _HUNDRED, 2, ("-e",)),
    "truncated": Work("Headless, 100 endpoints, truncated", _HUNDRED, 2),
    "cached": Work("Cached upstream answers", _CACHED, 2),
    "uncached": Work("Uncached forwarding", uncached, 1),
    # CoreDNS closes a connection after 128 queries, and drops those that are pipelined behind.
    "tcp": Work(
        "Services, TCP",
        cluster_mix,
        1,
        ("-m", "tcp", "-c", "10", "-O", "num-queries-per-conn=100"),
        0.3,
    ),
}


def checked(run, nxdomain):
    """A fast wrong answer is no result."""
    assert set(run.codes) <= {"NOERROR", "NXDOMAIN"}, run.codes
    assert abs(run.codes.get("NXDOMAIN", 0) / run.completed - nxdomain) < 0.005, run.codes
    assert run.lost < run.completed / 100, f"lost {run.lost}"
    return run


def in_turns(servers, work, services, *options, seconds=SECONDS):
    """Each server's runs. The first, short one only warms caches up."""
    runs = [[] for _ in servers]
    for length in (0.5, *[seconds] * ROUNDS):
        queries = work.queries(services)
        for server, done in zip(servers, runs, strict=True):
            done.append(
                checked(dnsperf(server, queries, length, *work.options, *options), work.nxdomain)
            )
    return [done[1:] for done in runs]


def median_round(pairs):
    """Both figures of the round with the median ratio: a shared host's speed wanders."""
    return sorted(pairs, key=lambda pair: pair[0] / pair[1])[len(pairs) // 2]


def compare(report, servers, services, work, on_page=True):
    runs = zip(*in_turns(servers, work, services), strict=True)
    pairs = [(ours.per_cpu_second, theirs.per_cpu_second) for ours, theirs in runs]
    ours, theirs = median_round(pairs)
    met = ours / theirs >= work.target
    report.row(work.title, rates(ours, theirs), f"{work.target}x CoreDNS", met, on_page)


def rates(ours, theirs):
    ratio = f"{ours / theirs:.1f}x"
    return {"netsteward": f"{ours:,.0f}", "CoreDNS": f"{theirs:,.0f}", "Ratio": ratio}


def latency(report, servers, services):
    (runs,) = in_turns(servers[1:], WORK["mix"], services)
    rate = round(median(run.per_second for run in runs) / 2)
    runs = in_turns(servers, WORK["mix"], services, "-Q", str(rate), "-v", seconds=0.5)
    ours, theirs = (1000 * median(percentile(run.latencies, 0.99) for run in each) for each in runs)
    report.row(
        f"p99 at {rate:,} queries a second, half of CoreDNS's top rate",
        f"{ours:.1f} ms; CoreDNS {theirs:.1f} ms",
        "no worse than CoreDNS",
        ours <= theirs,
    )
