"""A node never holds one firewall's change without the change of another that it needs."""

import itertools
import random

import pytest

from tests.support.firewall import rule
from tests.support.fleet import FIREWALLS, World

OFFICE, REST = rule("office", "Allow", ports=[22]), rule("rest", protocol="Any")
WEB = rule("web", "Allow", ports=[80])
TYPO = OFFICE | {"sourceSets": ["ofice"]}
STEPS = {"steps": [1], "pause": "0"}


def settle(world, name, *rules, **spec):
    world.apply(name, *rules, **spec)
    return world.reconcile(name).outcome


def having(world, firewall):
    return {at for at in world.node_names if world.child(firewall, at)}


def halt(world):
    settle(world, "allow", OFFICE, rollout=STEPS)
    world.report("allow", *having(world, "allow"), "False")
    world.reconcile("allow")
    world.reconcile("allow")


LONG = OFFICE | {"sources": [f"10.{n // 250}.{n % 250}.0/24" for n in range(19_000)]}
HELD_BACK = {
    "MissingSet": lambda world: settle(world, "allow", TYPO),
    "InvalidRules": lambda world: settle(world, "allow", OFFICE | {"ports": ["23-22"]}),
    "TooLarge": lambda world: settle(world, "allow", LONG),
    "Suspended": lambda world: settle(world, "allow", OFFICE, suspend=True),
    "RollingOut": lambda world: settle(world, "allow", OFFICE, rollout=STEPS),
    "RolloutHalted": halt,
}


@pytest.mark.parametrize("reason", HELD_BACK)
def test_a_deny_waits_for_an_earlier_allow_and_says_for_what(reason):
    world = World(*"abcd", firewall_mib=1)
    HELD_BACK[reason](world)
    waiting = settle(world, "deny", REST)
    assert waiting.reason == "WaitingForFirewall"
    assert f"the firewall allow ({reason})" in waiting.message
    assert world.firewall("deny").status.condition("Enforced").status == "False"
    assert having(world, "deny") == set()
    settle(world, "allow", OFFICE)
    assert world.reconcile("deny").outcome.reason == "FannedOut"
    assert having(world, "deny") == set("abcd")


@pytest.mark.parametrize(
    ("rules", "spec"),
    [
        ([rule(ports=[8080])], {}),
        ([rule(protocol="UDP")], {}),
        ([REST | {"direction": "Egress"}], {}),
        ([WEB, OFFICE], {}),
        ([REST], {"mode": "Audit"}),
        ([REST], {"priority": 99}),
        ([REST | {"nodeSelector": {"role": "other"}}], {}),
    ],
    ids=["port", "protocol", "direction", "verdict", "audit", "earlier", "nodes"],
)
def test_a_refused_firewall_holds_up_no_change_that_does_not_need_it(rules, spec):
    world = World()
    world.put_node("a", role="edge")
    world.put_node("b", role="other")
    settle(world, "allow", TYPO | {"nodeSelector": {"role": "edge"}})
    assert settle(world, "deny", *rules, **spec).reason == "FannedOut"


@pytest.mark.parametrize(
    ("action", "sources", "waits"),
    [
        ("Deny", ["10.0.0.1"], False),
        ("Deny", ["10.0.0.1", "10.0.0.3"], True),
        ("Deny", [], True),
        ("Allow", ["10.0.0.1", "10.0.0.2", "10.0.0.3"], False),
        ("Allow", ["10.0.0.1"], True),
    ],
)
def test_an_edit_waits_for_an_allow_only_if_it_can_close_something(action, sources, waits):
    world = World("a")
    settle(world, "later", rule(action=action, sources=["10.0.0.1", "10.0.0.2"]))
    settle(world, "allow", TYPO)
    outcome = settle(world, "later", rule(action=action, sources=sources))
    assert (outcome.reason == "WaitingForFirewall") == waits


POOL = {"matchExpressions": [{"key": "pool", "operator": "In", "values": ["new"]}]}


@pytest.mark.parametrize(("allow", "deny"), [(POOL, POOL), (POOL, None), (None, POOL)])
def test_a_deny_also_waits_for_the_sake_of_nodes_that_have_yet_to_join(allow, deny):
    world = World("a")
    settle(world, "allow", TYPO, nodeSelector=allow)
    assert settle(world, "deny", REST, nodeSelector=deny).reason == "WaitingForFirewall"
    world.put_node("late", pool="new")
    world.reconcile("deny")
    assert having(world, "deny") == set()


def test_an_allow_waits_for_an_earlier_deny():
    world = World("a")
    settle(world, "block", rule(sourceSets=["missing"]))
    assert settle(world, "open", WEB).reason == "WaitingForFirewall"


@pytest.mark.parametrize("priority", [50, 150])
def test_a_rule_that_moves_to_a_refused_firewall_stays_where_it_was(priority):
    world = World("a")
    settle(world, "old", OFFICE, WEB)
    settle(world, "new", TYPO, priority=priority)
    assert settle(world, "old", WEB).reason == "WaitingForFirewall"
    assert len(world.child("old", "a").spec.rules) == 2


def test_going_back_waits_for_nothing():
    world = World("a")
    settle(world, "deny", REST)
    settle(world, "deny", rule(ports=[8080]))
    settle(world, "allow", TYPO)
    assert settle(world, "deny", REST).reason == "FannedOut"


def test_a_rollout_under_way_stands_still_while_it_waits_and_can_still_halt():
    world = World(*"abc")
    settle(world, "deny", REST, rollout=STEPS)
    (first,) = having(world, "deny")
    settle(world, "allow", TYPO)
    world.load_all("deny")
    assert world.reconcile("deny").outcome.reason == "WaitingForFirewall"
    assert having(world, "deny") == {first}
    world.put_node(first, ready="False")
    assert world.reconcile("deny").outcome.reason == "RolloutHalted"


@pytest.mark.parametrize("reason", HELD_BACK)
def test_a_node_that_joins_gets_what_its_peers_have_and_the_allow_first(reason):
    world = World(*"abcd", firewall_mib=1)
    settle(world, "allow", WEB)
    settle(world, "deny", REST)
    if reason != "RolloutHalted":
        HELD_BACK[reason](world)
    world.put_node("late")
    waiting = world.reconcile("deny")
    assert not world.child("deny", "late")
    assert waiting.leave_status == (reason == "RolloutHalted")  # then nothing was amiss
    world.reconcile("allow")
    assert [each.name for each in world.child("allow", "late").spec.rules] == ["web"]
    assert world.reconcile("deny").outcome.reason == "FannedOut"


def test_a_node_whose_allow_cannot_be_written_holds_up_no_other_node():
    world = World("a", "b")
    world.refused.add("allow-b")
    settle(world, "allow", OFFICE)
    assert settle(world, "deny", REST).message.endswith("allow to write its rules for b")
    assert having(world, "deny") == {"a"}


def test_a_node_that_leaves_both_firewalls_loses_the_deny_first():
    world, edge = World(), {"nodeSelector": {"matchLabels": {"role": "edge"}}}
    world.put_node("a", role="edge")
    settle(world, "allow", OFFICE, **edge)
    settle(world, "deny", REST, **edge)
    world.put_node("a")
    world.reconcile("allow")
    assert world.child("allow", "a")
    world.reconcile("deny")
    world.reconcile("allow")
    assert having(world, "allow") == having(world, "deny") == set()


def test_no_firewalls_wait_for_each_other():
    chance = random.Random(1)
    pool = [
        rule(f"{action}{port}{zone}", action, ports=[port], nodeSelector={"zone": zone})
        for action, port, zone in itertools.product(("Allow", "Deny"), (1, 2), "xy")
    ]
    world, waits = World(), 0
    for _ in range(150):
        for name in "ab":
            world.put_node(name, zone=chance.choice("xy"))
        for name in chance.sample("fgh", chance.randint(1, 3)):
            rules = chance.sample(pool, chance.randint(0, 3))
            world.apply(name, *rules, priority=chance.choice([1, 1, 1, 2]))
        names = [name for _, name in world.stores[FIREWALLS].all_keys()]
        for _ in range(2 * len(names)):
            reasons = [
                world.reconcile(it).outcome.reason for it in chance.sample(names, len(names))
            ]
            waits += reasons.count("WaitingForFirewall")
        assert "WaitingForFirewall" not in reasons
    assert waits > 20
