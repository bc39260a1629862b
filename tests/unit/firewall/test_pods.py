"""A rollout halts when it harms the pods of the nodes that it has reached, and only then."""

from datetime import timedelta

import pytest

from controllers.firewall.pod_health import GRACE, PODS
from tests.support.firewall import rule
from tests.support.fleet import World

OLD, NEW = rule("old"), rule("new")
ROLLOUT = {"steps": [1], "pause": "1m"}


def having_new(world):
    return {at for at in world.node_names if world.child("fw", at).spec.rules[0].name == "new"}


@pytest.fixture
def world():
    """The node `a` goes first."""
    world = World("a")
    world.put_node("b", **{"node-role.kubernetes.io/control-plane": ""})
    world.apply("fw", OLD)
    world.reconcile("fw")
    world.load_all("fw")
    world.put_pod("dns", "a", owner="dns")
    return world


def begin(world, new=NEW):
    world.apply("fw", new, rollout=ROLLOUT)
    world.reconcile("fw")
    world.load_all("fw")
    return world.reconcile("fw")


def after(world, seconds):
    world.now += timedelta(seconds=seconds)
    return world.reconcile("fw")


def test_it_waits_out_the_grace_and_then_goes_back_under_any_leader(world):
    assert PODS in begin(world).demands
    world.now += timedelta(seconds=55)
    world.put_pod("dns", "a", ready=False, owner="dns")
    waiting = after(world, 10)
    assert "apps/dns" in waiting.outcome.message
    assert (waiting.outcome.reason, having_new(world)) == ("RollingOut", {"a"})
    world.change_leader()
    halted = after(world, waiting.again_after + GRACE.seconds - 10)
    assert "on a: pods that were ready before the change" in halted.outcome.message
    assert (halted.outcome.reason, halted.demands) == ("RolloutHalted", [])
    after(world, 0)
    assert having_new(world) == set()


def test_a_pod_that_recovers_within_the_grace_only_starts_the_pause_again(world):
    begin(world)
    world.put_pod("dns", "a", ready=False)
    after(world, 5)
    world.put_pod("dns", "a")
    assert after(world, 5).again_after == 60
    after(world, 60)
    assert having_new(world) == {"a", "b"}


def test_ordinary_churn_and_pods_that_were_failing_halt_nothing(world):
    crashed = {"restartCount": 7, "lastState": {"terminated": {"finishedAt": world.now}}}
    world.put_pod("between-crashes", "a", status={"containerStatuses": [crashed]})
    world.put_pod("down", "a", ready=False)
    world.put_pod("agent-a", "a", namespace="netsteward-agent")
    world.put_agent("a")
    world.put_pod("elsewhere", "b")
    for name in ("evicted", "finished", "replaced"):
        world.put_pod(name, "a")
    begin(world)
    for name in ("between-crashes", "starting"):
        world.put_pod(name, "a", ready=False)
    world.put_pod("agent-a", "a", ready=False, namespace="netsteward-agent")
    world.put_pod("elsewhere", "b", ready=False)
    world.put_pod("evicted", "a", ready=False, deletionTimestamp=world.now)
    world.stores[PODS].remove(("apps", "finished"))
    world.put_pod("replaced", "a", ready=False, uid="another")
    after(world, 60)
    world.load_all("fw")
    after(world, 0)
    done = after(world, 60)
    assert (done.outcome.reason, done.demands) == ("RolledOut", [])


@pytest.mark.parametrize(
    ("failing", "halts"),
    [
        (["web0", "web1", "web2"], False),
        (["dns"], False),
        (["dns", "dns2"], True),
        (range(4), True),
    ],
)
def test_among_many_pods_a_few_may_fail_but_not_half_of_a_workload(world, failing, halts):
    owners = {"dns": "dns", "dns2": "dns"} | {f"web{n}": "web" for n in range(300)}
    for name, owner in owners.items():
        world.put_pod(name, "a", owner=owner)
    begin(world)
    for name in (each if each in owners else f"web{each}" for each in failing):
        world.put_pod(name, "a", ready=False, owner=owners[name])
    assert (after(world, 60).outcome.reason == "RolloutHalted") == halts


def test_another_edit_does_not_excuse_the_harm_of_the_first(world):
    begin(world)
    world.put_pod("dns", "a", ready=False)
    begin(world, NEW | {"ports": [1]})
    assert after(world, GRACE.seconds).outcome.reason == "RolloutHalted"


def test_no_node_is_changed_while_pods_cannot_be_seen(world):
    listed = world.stores.pop(PODS)
    blind = begin(world)
    assert "list of pods" in blind.outcome.message
    assert (having_new(world), blind.demands) == (set(), [PODS])
    world.stores[PODS] = listed
    begin(world)
    del world.stores[PODS]
    after(world, 600)
    assert having_new(world) == {"a"}
