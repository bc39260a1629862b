"""The kernel's counters, as metrics."""

import collections
from collections.abc import Callable, Iterable, Iterator

from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from dataplane.nft.model.rules import Firewall, Rule
from dataplane.nft.netlink.objects import Count

_LABELS = "firewall", "rule", "action", "direction", "mode"


class RuleCounters(Collector):
    def __init__(self, counts: Callable[[], Iterable[tuple[Firewall, Rule, Count]]]) -> None:
        self._counts = counts

    def collect(self) -> Iterator[CounterMetricFamily]:
        counts = list(self._counts())
        for unit in ("packets", "bytes"):
            # NodeFirewalls that were written by hand may repeat a name.
            totals = collections.Counter[tuple[str, ...]]()
            for firewall, rule, count in counts:
                mode = "Audit" if firewall.audit else "Enforce"
                labels = firewall.name, rule.name, rule.action, rule.match.direction, mode
                totals[labels] += getattr(count, unit)
            family = CounterMetricFamily(
                f"netsteward_firewall_rule_{unit}",
                f"The {unit} that a rule matched. Established connections never reach a rule.",
                labels=_LABELS,
            )
            for values, total in totals.items():
                family.add_metric(values, total)
            yield family
