"""The manager and `check` refuse what an agent would."""

import itertools
import json

import pytest

from tests.support.firewall import cluster_firewall, node_firewall, rule
from tests.support.fleet import World, finish
from tests.support.tools import report

REST = rule("rest", protocol="Any")
STEPS = {"steps": [1], "pause": "0"}


def naming(count, start=0, **fields):
    """Allow rules that name this many sets."""
    numbers = range(start, start + count)
    return [rule(f"r{n}", "Allow", ports=[n + 1], sourceSets=[f"s{n}"], **fields) for n in numbers]


@pytest.fixture
def world():
    made = World()
    for name in "ab":
        made.put_node(name, role=name)
    for number in range(130):
        made.put_set(f"s{number}", addresses=["192.0.2.1"])
    return made


def settle(world, name, *rules, **spec):
    world.apply(name, *rules, **spec)
    world.reconcile(name)
    return world.reconcile(name).outcome


def test_an_allow_that_names_65_sets_is_refused_and_the_deny_behind_it_waits(world):
    refused = settle(world, "allow", *naming(65))
    assert refused.reason == "TooLarge"
    assert "the node a would hold 65 AddressSets, and the limit is 64" in refused.message
    assert settle(world, "deny", REST).reason == "WaitingForFirewall"
    assert not (world.child("allow", "a") or world.child("deny", "a"))
    assert settle(world, "allow", *naming(64)).reason == "FannedOut"
    assert world.reconcile("deny").outcome.reason == "FannedOut"


def test_only_firewalls_on_the_same_node_count_also_under_a_new_leader(world):
    settle(world, "first", *naming(40, nodeSelector={"role": "a"}))
    world.change_leader()
    apart = settle(world, "second", *naming(40, 40, nodeSelector={"role": "b"}))
    assert apart.reason == "FannedOut"
    assert "the node a would hold 80" in settle(world, "second", *naming(40, 40)).message
    assert world.child("second", "b") and not world.child("second", "a")
    settle(world, "first", *naming(24, nodeSelector={"role": "a"}))
    assert world.reconcile("second").outcome.reason == "FannedOut"


def test_of_two_plans_that_run_side_by_side_only_one_gets_the_room(world):
    outcomes = []

    def steps(name):
        outcomes.append((yield from world.planning(name)).outcome.reason)

    world.apply("first", *naming(40))
    world.apply("second", *naming(40, 40))
    finish(itertools.zip_longest(steps("first"), steps("second")))
    assert sorted(outcomes) == ["FannedOut", "TooLarge"]


def test_a_rollout_keeps_room_on_the_nodes_that_it_has_yet_to_reach(world):
    settle(world, "first", *naming(40), rollout=STEPS)
    (later,) = (name for name in "ab" if not world.child("first", name))
    only_there = naming(40, 40, nodeSelector={"role": later})
    assert settle(world, "second", *only_there).reason == "TooLarge"


def test_a_node_that_is_past_a_limit_does_not_keep_a_firewall_from_shrinking(world):
    settle(world, "first", *naming(40, nodeSelector={"x": "1"}))
    settle(world, "second", *naming(40, 40, nodeSelector={"y": "1"}))
    world.put_node("a", x="1", y="1")
    assert {world.reconcile(name).outcome.reason for name in ("first", "second")} == {"FannedOut"}
    assert settle(world, "first", *naming(39, nodeSelector={"x": "1"})).reason == "FannedOut"


def findings(*objects):
    found = report("check", "-", stdin="\n---\n".join(map(json.dumps, objects)), code=None)
    return [(each["severity"], each["message"]) for each in found["findings"]]


@pytest.mark.parametrize(
    "manifest",
    [
        cluster_firewall("a", *naming(65)),
        node_firewall("a", "node", *naming(65)),
        cluster_firewall(
            "a", *naming(40, nodeSelector={"x": "1"}), *naming(25, 40, nodeSelector={"y": "1"})
        ),
    ],
)
def test_check_refuses_what_no_node_could_hold(manifest):
    [(severity, message)] = findings(manifest)
    assert (severity, "would hold 65 AddressSets" in message) == ("error", True)


def test_check_adds_up_only_what_can_meet_on_a_node():
    left, right = (naming(40, 40 * n, nodeSelector={"role": f"r{n}"}) for n in range(2))
    assert findings(cluster_firewall("a", *left, *right)) == []
    both = cluster_firewall("a", *left), cluster_firewall("b", *naming(25, 40))
    [(severity, message)] = findings(*both)
    assert (severity, "would hold 65 AddressSets" in message) == ("warning", True)
