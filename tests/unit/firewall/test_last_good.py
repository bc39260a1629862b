"""Last good rules, the limits over all firewalls, and what is held in memory."""

import gc
import tracemalloc
import weakref

import msgspec
import pytest

from api.budget import Budget, Limit
from api.firewall.node import NodeFirewall, NodeFirewallSpec
from controllers.firewall.limits import Limits
from manager.kube.store import Store
from tests.support.firewall import node_firewall, rule
from tests.support.fleet import FIREWALLS, REVISIONS, World

SSH, WEB, REST = rule("ssh", ports=[22]), rule("web", ports=[80]), rule("rest")
INVALID = rule("bad", ports=["90-80"])
LONG = rule("long", sources=[f"10.{n // 250}.{n % 250}.0/24" for n in range(19_000)])


def names_on(world, at, firewall="fw"):
    child = world.child(firewall, at)
    return child and [each.name for each in child.spec.rules]


def settle(world, name, *rules, **spec):
    world.apply(name, *rules, **spec)
    return world.reconcile(name).outcome


def test_a_node_that_joins_a_firewall_that_is_too_large_gets_the_last_good_rules():
    world = World(*"abcd", firewall_mib=1)
    settle(world, "fw", SSH)
    assert settle(world, "fw", LONG).reason == "TooLarge"
    world.put_node("late")
    world.reconcile("fw")
    assert names_on(world, "late") == names_on(world, "a") == ["ssh"]


def test_a_firewall_that_grows_too_large_by_its_nodes_still_reaches_them():
    world = World(*"abc", firewall_mib=1)
    assert settle(world, "fw", LONG).reason == "FannedOut"
    world.put_node("late")
    assert world.reconcile("fw").outcome.reason == "TooLarge"
    assert names_on(world, "late") == ["long"]


@pytest.mark.parametrize("limit", Limits().firewalls.limits)
def test_a_newcomer_past_a_limit_over_all_firewalls_displaces_no_other(limit):
    alone = World("a", "b")
    settle(alone, "older", SSH)
    used = alone.firewall("older").status.usage.count(limit)
    world = World("a", "b", firewalls=Budget(**{limit: Limit(used, "things")}))
    settle(world, "older", SSH)
    for _ in range(2):
        refused = settle(world, "fw", SSH)
        assert refused.reason == "TooLarge"
        assert f"may have {used} things" in refused.message
        assert world.reconcile("older").outcome.reason == "FannedOut"
        world.change_leader()
    world.stores[FIREWALLS].remove(("", "older"))
    assert world.reconcile("fw").outcome.reason == "FannedOut"


def test_room_is_taken_before_status_says_so():
    world = World("a", firewalls=Budget(firewalls=Limit(1, "firewalls")))
    settle(world, "first", SSH)
    world.firewall("first").status.usage = None
    assert settle(world, "second", SSH).reason == "TooLarge"


def test_nodes_that_join_may_use_the_headroom_and_no_more():
    world = World(*"abcd", firewalls=Budget(node_firewalls=Limit(4, "NodeFirewalls")))
    settle(world, "fw", SSH)
    world.put_node("e")
    assert world.reconcile("fw").outcome.reason == "FannedOut"
    assert settle(world, "fw", WEB).reason == "FannedOut"
    world.put_node("f")
    assert "no room to give them to a new node" in world.reconcile("fw").outcome.message
    assert (names_on(world, "e"), names_on(world, "f")) == (["web"], None)


def test_a_refused_spec_is_held_compressed_and_its_addresses_are_not_parsed():
    world = World("a", firewalls=Budget(entries=Limit(1, "entries")))
    tracemalloc.start()
    for number in range(3):
        sources = [f"{number}.{n // 250}.{n % 250}.0/24" for n in range(4000)]
        assert settle(world, f"fw{number}", rule(sources=sources)).reason == "TooLarge"
    del sources
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 3 * 4000 * 30  # as strings, an address takes 70 bytes
    assert len(list(world.planning("fw0"))) < 20  # it would pause after each address


def test_the_same_rules_are_checked_once():
    world = World("a")
    assert settle(world, "fw", LONG, INVALID).reason == "InvalidRules"
    assert len(list(world.planning("fw"))) < 20


def as_the_release_left_it(world):
    world.stores[REVISIONS] = Store()
    world.firewall("fw").status.revision = ""


def test_recovery_keeps_the_order_and_the_selectors_of_rules_that_the_spec_has_lost():
    world = World()
    for name, labels in {"x": {"x": "1"}, "y": {"y": "1"}, "xy": {"x": "1", "y": "1"}}.items():
        world.put_node(name, os="linux", **labels)
    world.put_node("plain", os="linux")
    rules = WEB | {"nodeSelector": {"x": "1"}}, SSH | {"nodeSelector": {"y": "1"}}, REST
    settle(world, "fw", *rules, priority=7, mode="Audit")
    as_the_release_left_it(world)
    world.written.clear()
    settle(world, "fw", INVALID)
    for name in world.node_names:  # the recovered rules are saved, and outlive every node
        world.remove_node(name)
    world.reconcile("fw")
    world.put_node("both", x="1", y="1")
    world.put_node("only-y", y="1")
    world.reconcile("fw")
    assert names_on(world, "both") == ["web", "ssh", "rest"]
    assert names_on(world, "only-y") == ["ssh", "rest"]
    spec = world.child("fw", "both").spec
    assert (spec.priority, spec.mode) == (7, "Audit")
    assert world.written[1:] == ["fw-both", "fw-only-y"]


def test_rules_saved_before_a_downgrade_do_not_undo_what_the_release_did_since():
    world = World("a")
    settle(world, "fw", SSH)
    stale = Store(world.stores[REVISIONS].all())
    settle(world, "fw", WEB)
    as_the_release_left_it(world)
    world.stores[REVISIONS] = stale
    world.put_node("late")
    settle(world, "fw", INVALID)
    assert names_on(world, "a") == names_on(world, "late") == ["web"]


def test_a_rule_is_held_once_among_nodes_whose_other_rules_differ_and_then_let_go():
    children = [
        msgspec.convert(node_firewall("fw", "n", LONG, rule(f"only-{n}")), NodeFirewall)
        for n in range(40)
    ]
    assert len({id(child.spec.rules[0]) for child in children}) == 1
    held = weakref.ref(children[0].spec.rules[0])
    children = [NodeFirewallSpec("n", rules=(each.spec.rules[1],)) for each in children]
    gc.collect()
    assert held() is None


def test_a_stored_child_that_ends_in_the_old_marker_is_not_rewritten():
    world, overlay = World("a"), rule("overlay", "Allow", "IPIP")
    settle(world, "fw", overlay)
    marker = rule(
        "needs-newer-agent", "Allow", "Any", interfaces=["needs a newer netsteward agent"]
    )
    stored = node_firewall("fw-a", "a", overlay | {"protocol": "Any", "protocolNumber": 4}, marker)
    world.child("fw", "a").spec = msgspec.convert(stored, NodeFirewall).spec
    world.written.clear()
    world.reconcile("fw")
    assert (world.written, names_on(world, "a")) == ([], ["overlay"])
