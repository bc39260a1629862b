"""The relay's counts, as Prometheus reads them."""

from collections.abc import Callable, Iterable, Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, Sample
from prometheus_client.registry import Collector

from dataplane.relay.relay import Relay
from dataplane.relay.stats import RuleStats

_RULE = ("protocol", "port", "dest")
_Counts = Callable[[RuleStats], Iterable[tuple[dict[str, str], float]]]
"""A rule's values in one family, each with its further labels."""


class RelayCollector(Collector):
    """Samples are made only as they are read, so that a scrape of many rules can pause."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay

    def collect(self) -> Iterator[Metric]:
        opened = CounterMetricFamily(
            "netsteward_relay_connections", "TCP connections or UDP sessions begun.", labels=_RULE
        )
        active = GaugeMetricFamily(
            "netsteward_relay_open_connections", "Those that are open now.", labels=_RULE
        )
        moved = CounterMetricFamily(
            "netsteward_relay_bytes",
            "Payload sent to the destination (out) or to clients (in).",
            labels=(*_RULE, "direction"),
        )
        errors = CounterMetricFamily(
            "netsteward_relay_errors", "Failures, by reason.", labels=(*_RULE, "reason")
        )
        dialled = GaugeMetricFamily(
            "netsteward_relay_last_dial_timestamp_seconds",
            "When the destination was last dialled, with the result: ok or failed.",
            labels=(*_RULE, "result"),
        )
        yield self._filled(dialled, _last_dial)
        yield self._filled(opened, lambda stats: [({}, stats.opened)])
        yield self._filled(active, lambda stats: [({}, stats.active)])
        yield self._filled(moved, _by_direction)
        yield self._filled(errors, _by_reason)
        yield GaugeMetricFamily(
            "netsteward_relay_unbound_rules",
            "Rules whose port cannot be bound.",
            len(self._relay.unbound),
        )

    def _filled(self, family: Metric, counts: _Counts) -> Metric:
        name = family.name + ("_total" if family.type == "counter" else "")

        def samples() -> Iterator[Sample]:
            for stats in list(self._relay.stats.values()):
                rule = stats.rule
                labels = {"protocol": rule.protocol, "port": str(rule.port), "dest": rule.dest}
                for further, count in counts(stats):
                    yield Sample(name, labels | further, count)

        family.samples = samples()  # type: ignore[assignment]
        return family


def _last_dial(stats: RuleStats) -> list[tuple[dict[str, str], float]]:
    last = stats.last_dial()
    return [({"result": "ok" if last[0] else "failed"}, last[1])] if last else []


def _by_direction(stats: RuleStats) -> list[tuple[dict[str, str], int]]:
    return [({"direction": "out"}, stats.bytes[0]), ({"direction": "in"}, stats.bytes[1])]


def _by_reason(stats: RuleStats) -> list[tuple[dict[str, str], int]]:
    return [({"reason": reason}, count) for reason, count in stats.errors.items()]
