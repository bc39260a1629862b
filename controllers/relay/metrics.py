"""The relay's counts, as Prometheus reads them."""

from collections.abc import Callable, Iterable, Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, Sample
from prometheus_client.registry import Collector

from dataplane.relay.relay import Relay
from dataplane.relay.stats import RuleStats

_Family = type[CounterMetricFamily | GaugeMetricFamily]
_Values = Callable[[RuleStats], Iterable[tuple[str, float]]]
"""Gives a rule's values in one family, each after the value of the family's own label."""


class RelayCollector(Collector):
    """Makes each sample only as it is read, so that a scrape of many rules can pause."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay

    def collect(self) -> Iterator[Metric]:
        yield self._by_rule(
            GaugeMetricFamily,
            "netsteward_relay_last_dial_timestamp_seconds",
            "When the destination was last dialled, with the result: ok or failed.",
            lambda stats: filter(None, [stats.last_dial()]),
            "result",
        )
        yield self._by_rule(
            CounterMetricFamily,
            "netsteward_relay_connections_total",
            "TCP connections or UDP sessions begun.",
            lambda stats: [("", stats.opened)],
        )
        yield self._by_rule(
            GaugeMetricFamily,
            "netsteward_relay_open_connections",
            "Those that are open now.",
            lambda stats: [("", stats.active)],
        )
        yield self._by_rule(
            CounterMetricFamily,
            "netsteward_relay_bytes_total",
            "Payload sent to the destination (out) or to clients (in).",
            lambda stats: zip(("out", "in"), stats.bytes, strict=True),
            "direction",
        )
        yield self._by_rule(
            CounterMetricFamily,
            "netsteward_relay_errors_total",
            "Failures, by reason. Of a dial: resolve, refused, timeout, unreachable, denied, loop, "
            "or limit and descriptors (the relay is full). Else: bind, mesh (a client from a "
            "tunnel), reset, dropped (a datagram), evicted (an idle UDP session) or other.",
            lambda stats: list(stats.errors.items()),
            "reason",
        )
        yield GaugeMetricFamily(
            "netsteward_relay_unbound_rules",
            "Rules whose port cannot be bound.",
            len(self._relay.unbound),
        )

    def _by_rule(self, kind: _Family, name: str, about: str, values: _Values, *own: str) -> Metric:
        labels = "protocol", "port", "dest", *own
        family = kind(name, about, labels=labels)

        def samples() -> Iterator[Sample]:
            for rule, stats in list(self._relay.stats.items()):
                for label, value in values(stats):
                    texts = rule.protocol, str(rule.port), rule.dest, label
                    yield Sample(name, dict(zip(labels, texts, strict=False)), value)

        family.samples = samples()  # type: ignore[assignment]
        return family
