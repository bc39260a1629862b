"""An edit of an AddressSet that leaves it with no node."""

import pytest

from tests.support.firewall import rule
from tests.support.fleet import World

VPN = "192.0.2.0/24"


def of_role(role):
    return {"selector": {"matchLabels": {"role": role}}}


@pytest.fixture
def world():
    world = World()
    world.put_node("a", role="worker")
    world.put_set("peers", nodes=of_role("worker"), addresses=[VPN])
    world.apply("fw", rule(sourceSets=["peers"]))
    return world


@pytest.mark.parametrize(
    "spec",
    [
        {"nodes": of_role("wroker")},
        {"nodes": of_role("wroker"), "addresses": [VPN]},
        {"nodes": of_role("worker") | {"types": ["ExternalIP"]}},
        {},
    ],
    ids=str,
)
def test_it_is_held_until_it_is_allowed(world, spec):
    for _ in range(2):
        status = world.put_set("peers", **spec).status
        assert status.addresses == (VPN, world.address_of("a"))
        assert "allowEmpty (used by fw)" in status.condition("Stalled").message
    assert "AddressSet peers is Stalled" in world.reconcile("fw").outcome.message
    status = world.put_set("peers", **spec, allowEmpty=True).status
    assert list(status.addresses) == spec.get("addresses", [])


def test_a_set_that_no_firewall_uses_may_be_emptied(world):
    world.apply("fw", rule())
    assert world.put_set("peers", nodes=of_role("wroker")).status.addresses == ()


def test_addresses_may_take_the_place_of_nodes_and_may_all_be_removed(world):
    assert world.put_set("peers", addresses=[VPN]).status.addresses == (VPN,)
    assert world.put_set("peers").status.addresses == ()


@pytest.mark.parametrize("leaves", [lambda it: it.remove_node("a"), lambda it: it.put_node("a")])
def test_a_set_follows_its_last_node_out_and_can_then_be_edited(world, leaves):
    leaves(world)
    unchanged = world.put_set("peers", nodes=of_role("worker"), addresses=[VPN])
    assert unchanged.status.addresses == (VPN,)
    assert world.put_set("peers", nodes=of_role("worker")).status.addresses == ()
