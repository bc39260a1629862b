"""A counter for each rule in force."""

from collections.abc import Iterator

from prometheus_client.metrics_core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector

from dataplane.dns.policy.step import Policy


class RuleMetrics(Collector):
    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def collect(self) -> Iterator[Metric]:
        taken = CounterMetricFamily(
            "netsteward_dns_rule_queries",
            "Queries that a rule of a ClusterDNSPolicy took.",
            labels=("policy", "rule"),
        )
        audited = CounterMetricFamily(
            "netsteward_dns_rule_audited_queries",
            "Queries that a rule would take, if its policy did not have the mode Audit.",
            labels=("policy", "rule"),
        )
        for (label, audits), hits in self._policy.hits().items():
            (audited if audits else taken).add_metric(label.split("/"), hits)
        yield taken
        yield audited
