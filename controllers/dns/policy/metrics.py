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
        of_teams = CounterMetricFamily(
            "netsteward_dns_team_rule_queries",
            "Queries that a rule of a DNSPolicy took, or would take in Audit, if there were any.",
            labels=("policy_namespace", "policy", "rule", "mode"),
        )
        for (label, audits), hits in self._policy.hits().items():
            if len(labels := label.split("/")) == 2:
                (audited if audits else taken).add_metric(labels, hits)
            elif hits:
                of_teams.add_metric([*labels, "Audit" if audits else "Enforce"], hits)
        yield of_teams
        yield taken
        yield audited
