"""What the manager makes of an agent's report."""

import msgspec

from api.firewall.node import NodeFirewallSpec
from api.status import Condition
from tests.support.firewall import rule
from tests.support.fleet import World


def enforced(world):
    world.reconcile("fw")
    return world.firewall("fw").status.condition("Enforced")


def loaded(**spec):
    world = World("a")
    world.apply("fw", rule(ports=[22]), **spec)
    for _ in range(3):
        world.reconcile("fw")
        world.load_all("fw")
    return world, world.child("fw", "a")


def test_a_report_of_other_rules_does_not_count_though_its_generation_is_the_same():
    world, child = loaded()
    child.status.rules_digest = NodeFirewallSpec("a").digest()
    assert enforced(world).status == "False"
    for digest in (child.spec.digest(), ""):  # an older agent names none
        child.status.rules_digest = digest
        assert enforced(world).status == "True"


def test_the_digest_is_the_same_in_every_release_and_however_the_rules_are_spelled():
    spelled_out = {"priority": 100, "rules": [rule(ports=[22], sources=[])]}
    brief = {"rules": [{"ports": [22], "protocol": "TCP", "action": "Deny", "name": "block"}]}
    for node, spec in (("a", spelled_out), ("b", brief)):
        assert (
            msgspec.convert(spec | {"nodeName": node}, NodeFirewallSpec).digest()
            == "d48a2b0d762c53da"
        )


def test_a_bypassed_rule_is_not_enforced_and_holds_no_rollout_up():
    world, child = loaded(rollout={"steps": [1], "pause": "0s"})
    bypassed = Condition("Bypassed", "True", "PortStaysOpen", "rule block: why", None, 1)
    child.status.conditions += (bypassed,)
    found = enforced(world)
    assert (found.status, found.reason) == ("False", "PortStaysOpen")
    assert found.message == "on a: rule block: why"
    assert world.firewall("fw").status.condition("Ready").reason == "RolledOut"


def test_a_deselected_node_counts_until_its_agent_has_dropped_the_rules():
    world = World()
    for name in "ab":
        world.put_node(name, role="edge")
    world.apply("fw", rule(ports=[22], nodeSelector={"role": "edge"}))
    world.reconcile("fw")
    world.load_all("fw")
    world.put_node("b", role="core")
    for _ in range(2):
        found = enforced(world)
        assert (found.status, found.message[-3:]) == ("False", ": b")
        assert not world.child("fw", "b").spec.rules
    world.report("fw", "b")
    assert (enforced(world).status, world.child("fw", "b")) == ("True", None)
