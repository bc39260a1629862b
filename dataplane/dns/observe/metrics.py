"""The server's counts as Prometheus metrics, under CoreDNS's names and labels where it has them."""

import socket
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

from prometheus_client.metrics_core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from dataplane.address import show
from dataplane.dns.message.records import NOERROR, NXDOMAIN, SERVFAIL, rcode_name
from dataplane.dns.server import Server
from dataplane.dns.tally import BUCKETS, COUNTED_TYPES, Durations

Labels = tuple[str, ...]

_ZONE = "."  # as with a Corefile of one server block
_KINDS = ("success", "denial")
_ALWAYS_SHOWN = (NOERROR, NXDOMAIN, SERVFAIL)  # so that a rate sees their first increase


class ServerMetrics(Collector):
    def __init__(self, server: Server, address: str) -> None:
        self._server = server
        self._name = f"dns://{address}"

    def collect(self) -> Iterator[Metric]:
        yield from self._queries()
        yield from self._cache()
        yield from self._upstreams()
        yield from self._limits()

    def _queries(self) -> Iterator[Metric]:
        tallies, block = self._server.tallies, (self._name, _ZONE)
        requests: dict[Labels, float] = {
            (
                *block,
                "tcp" if tcp else "udp",
                "1" if family == socket.AF_INET else "2",
                type_,
            ): count
            for (tcp, family), tally in tallies.items()
            for type_, count in zip(COUNTED_TYPES, tally.requests, strict=True)
            if count or type_ == "A"
        }
        labels = "server", "zone", "proto", "family", "type"
        yield _counter("coredns_dns_requests", "Queries received.", labels, requests)
        by_rcode = map(sum, zip(*(tally.responses for tally in tallies.values()), strict=True))
        responses: dict[Labels, float] = {
            (*block, rcode_name(rcode)): count
            for rcode, count in enumerate(by_rcode)
            if count or rcode in _ALWAYS_SHOWN
        }
        yield _counter("coredns_dns_responses", "Replies.", ("server", "zone", "rcode"), responses)
        yield _histogram(
            "coredns_dns_request_duration_seconds",
            "Time from reading a query to sending its reply.",
            ("server", "zone"),
            {block: [tally.durations for tally in tallies.values()]},
        )
        ignored = sum(tally.ignored for tally in tallies.values())
        yield CounterMetricFamily(
            "netsteward_dns_ignored_packets", "Responses and runts, which get no reply.", ignored
        )

    def _cache(self) -> Iterator[Metric]:
        cache, block = self._server.cache, (self._name, _ZONE)
        labels, kinds = ("server", "zones", "type"), [(*block, kind) for kind in _KINDS]
        entries, hits = (dict(zip(kinds, each, strict=True)) for each in (cache.counts, cache.hits))
        yield _gauge("coredns_cache_entries", "Cached answers, stale ones too.", labels, entries)
        yield _counter("coredns_cache_hits", "Queries answered from the cache.", labels, hits)
        meaning = "Queries that found nothing fresh in the cache."
        yield _counter("coredns_cache_misses", meaning, labels[:2], {block: cache.misses})
        meaning = "Expired answers served because upstreams failed."
        yield _counter(
            "coredns_cache_served_stale", meaning, labels[:2], {block: cache.served_stale}
        )
        yield GaugeMetricFamily("netsteward_dns_cache_bytes", "The cache's memory.", cache.size)

    def _upstreams(self) -> Iterator[Metric]:
        durations: defaultdict[Labels, list[Durations]] = defaultdict(list)
        failures: Counter[Labels] = Counter()
        usable: dict[Labels, float] = {}
        for route in self._server.forwarder.routes.all():
            for upstream in route.upstreams:
                to = show(upstream.address)
                usable[to,] = min(usable.get((to,), 1), upstream.healthy and not upstream.loops)
                for rcode, each in upstream.durations.items():
                    durations["forward", to, rcode_name(rcode)].append(each)
                for how, count in upstream.failures.items():
                    failures[to, how] += count
        yield _histogram(
            "coredns_proxy_request_duration_seconds",
            "Time that an upstream took to reply.",
            ("proxy_name", "to", "rcode"),
            durations,
        )
        yield _counter(
            "netsteward_dns_upstream_failures",
            "Tries without a usable reply: timeout, network, tls, malformed, unusable or probe.",
            ("to", "reason"),
            failures,
        )
        meaning = "1 while an upstream replies and does not forward to us."
        yield _gauge("netsteward_dns_upstream_healthy", meaning, ("to",), usable)

    def _limits(self) -> Iterator[Metric]:
        server = self._server
        reached = {(limit,): count for limit, count in server.limits_reached.items()}
        meaning = "Times that a limit refused, closed or held back something."
        yield _counter("netsteward_dns_limit_reached", meaning, ("limit",), reached)
        connections, pending = server.connections.active_at, server.forwarder.pending_count
        for name, meaning, count in (
            ("tcp_connections", "Open connections of clients.", len(connections)),
            ("upstream_queries", "Questions that wait for upstreams.", pending),
            ("names", "Names that we answer for ourselves.", len(server.authority.names)),
        ):
            yield GaugeMetricFamily(f"netsteward_dns_{name}", meaning, count)


def _counter(name: str, meaning: str, labels: Labels, values: Mapping[Any, float]) -> Metric:
    family = CounterMetricFamily(name, meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family


def _gauge(name: str, meaning: str, labels: Labels, values: Mapping[Any, float]) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family


def _histogram(
    name: str, meaning: str, labels: Labels, values: Mapping[Any, Sequence[Durations]]
) -> Metric:
    family = HistogramMetricFamily(name, meaning, labels=labels)
    bounds = [*map(str, BUCKETS), "+Inf"]
    for key, parts in values.items():
        if parts:
            counts = accumulate(map(sum, zip(*(each.counts for each in parts), strict=True)))
            buckets = list(zip(bounds, counts, strict=True))
            family.add_metric(key, buckets, sum(each.total for each in parts))
    return family
