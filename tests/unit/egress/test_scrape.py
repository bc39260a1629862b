import asyncio
import contextlib

from prometheus_client import REGISTRY

from controllers.relay.metrics import RelayCollector
from dataplane.relay.limits import Limits
from dataplane.relay.relay import Relay
from dataplane.relay.rules import Rule
from dataplane.relay.stats import RuleStats
from manager.runtime.endpoints import metrics_routes


async def test_the_loop_goes_on_while_the_samples_of_many_rules_are_made():
    rules = [Rule("TCP", port, "db.example.com:1") for port in range(10000, 13000)]
    with contextlib.closing(Relay("127.0.0.1", Limits())) as relay:
        relay.stats = {rule: RuleStats(rule) for rule in rules}
        collector, (route,) = RelayCollector(relay), metrics_routes()
        REGISTRY.register(collector)
        scrape = asyncio.create_task(route.handler(None))
        while not scrape.done():
            await asyncio.sleep(0)
            relay.stats[rules[-1]].opened += 1  # as a client would
        REGISTRY.unregister(collector)
    lines = scrape.result().body.decode().splitlines()
    opened = [line for line in lines if line.startswith("netsteward_relay_connections_total{")]
    assert len(opened) == len(rules)
    assert float(opened[-1].split()[-1]) > 3
