"""The fan-out at sizes that would be slow on an API server."""

import msgspec

from api.firewall.node import NodeFirewall
from manager.pacing import paced
from manager.runtime.plan import Ready, Stalled
from tests.support.firewall import node_firewall, rule
from tests.support.fleet import World


def planning(*rules, nodes=5000):
    world = World()
    for number in range(nodes):
        world.put_node(f"n{number:04}", zone=str(number % 2))
    world.apply("fw", *rules)
    return world.planning("fw")


async def test_a_few_lagging_nodes_are_named_and_all_are_counted():
    planned = await paced(planning(rule()))
    assert planned.conditions[0].message.endswith(
        "5000 of 5000 node(s) lag: n0000, n0001, n0002, n0003, n0004 and 4995 more"
    )


def test_planning_can_pause_after_each_node_and_each_address():
    assert len(list(planning(rule(sources=["192.0.2.1"] * 300), nodes=200))) >= 500


async def test_a_fan_out_that_would_fill_etcd_is_refused():
    large = rule(sources=[f"2001:db8::{n:x}:0/112" for n in range(4000)])
    refused = await paced(planning(large))
    assert isinstance(refused.outcome, Stalled)
    assert (refused.outcome.reason, refused.stages) == ("TooLarge", None)
    halved = await paced(planning(large | {"nodeSelector": {"zone": "0"}}))
    assert isinstance(halved.outcome, Ready)


def test_a_cache_holds_equal_rules_once():
    one, other = (
        msgspec.convert(node_firewall(name, name, rule(ports=[80])), NodeFirewall) for name in "ab"
    )
    assert one.spec.rules is other.spec.rules
