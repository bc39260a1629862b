"""Each firewall's status, as metrics. Only the leader has them, so that they are not doubled."""

import asyncio
from collections.abc import Iterator

from prometheus_client import REGISTRY
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from api.firewall.cluster import NodeCounts
from controllers.firewall.cached import CACHED_FIREWALLS, CachedFirewall
from manager.kube.store import Store
from manager.runtime.declaration import Context, Task


class FirewallGauges(Collector):
    def __init__(self, firewalls: Store[CachedFirewall]) -> None:
        self._firewalls = firewalls

    def collect(self) -> Iterator[GaugeMetricFamily]:
        matched = _gauge("nodes_matched", "Nodes that a ClusterFirewall selects.")
        enforced = _gauge("nodes_enforced", "Nodes known to hold its current rules.")
        lacking = rollouts = 0
        for firewall in self._firewalls.all():
            counts, rollout = firewall.status.nodes or NodeCounts(0, 0), firewall.status.rollout
            matched.add_metric([firewall.metadata.name], counts.matched)
            enforced.add_metric([firewall.metadata.name], counts.enforced)
            if rollout and not rollout.halted:
                rollouts += 1
            else:
                lacking += counts.matched - counts.enforced
        yield from (matched, enforced)
        yield GaugeMetricFamily(
            "netsteward_firewall_unenforced",
            "Matched nodes that are not known to enforce, over the firewalls not in a rollout.",
            lacking,
        )
        yield GaugeMetricFamily("netsteward_firewall_rollouts", "Rollouts under way.", rollouts)


def _gauge(name: str, description: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"netsteward_firewall_{name}", description, labels=["firewall"])


class FirewallMetrics(Task):
    leader_only = True
    watches = (CACHED_FIREWALLS,)

    async def run(self, context: Context) -> None:
        with context.informers.use(CACHED_FIREWALLS) as informer:
            gauges = FirewallGauges(informer.store)
            REGISTRY.register(gauges)
            try:
                await asyncio.Event().wait()
            finally:
                REGISTRY.unregister(gauges)
