"""A firewall whose ControllerRevision is deleted during a rollout."""

import pytest

from manager.kube.store import Store
from tests.support.firewall import rule
from tests.support.fleet import REVISIONS, World

ROLLOUT = {"steps": [1], "pause": "1h"}
OLD, NEW = rule(ports=[1]), rule(ports=[2])
EDGE, WORKER = ({"nodeSelector": {"role": role}} for role in ("edge", "worker"))
OWN = rule("own", "Allow", ports=[443]) | EDGE


def pools(*names):
    return {"matchExpressions": [{"key": "pool", "operator": "In", "values": names}]}


EDITS = {
    "a rule": (([OLD], {}), ([NEW], {})),
    "one role's rule": (([OWN, OLD | WORKER], {}), ([OWN, NEW | WORKER], {})),
    "a rule more": (([OLD], {}), ([OLD, NEW | {"name": "more"}], {})),
    "the mode": (([OLD], {"mode": "Audit"}), ([OLD], {})),
    "fewer nodes": (([OLD], {}), ([OLD | EDGE], {})),
    "a new firewall": (None, ([NEW], {})),
    "more nodes": (([OLD], {"nodeSelector": pools("0", "1")}), ([OLD], {})),
}


def held(world):
    return {at: (it := world.child("fw", at)) and it.spec for at in world.node_names}


def lose_it_at_the_first_step(edit, turn):
    """The world, and what its nodes held before the rollout and at its first step."""
    world, (old, (rules, spec)) = World(), EDITS[edit]
    for number in range(8):
        role = "edge" if number % 2 else "worker"
        world.put_node(f"n{turn}-{number}", role=role, pool=str(number % 4))
    if old:
        world.apply("fw", *old[0], **old[1])
        world.reconcile("fw")
        world.load_all("fw")
    before = held(world)
    world.apply("fw", *rules, **spec, rollout=ROLLOUT)
    world.reconcile("fw")
    world.load_all("fw")
    world.reconcile("fw")
    first_step = held(world)
    world.stores[REVISIONS] = Store()
    world.change_leader()
    for _ in range(3):
        world.reconcile("fw")
    return world, before, first_step


@pytest.mark.parametrize("turn", range(3))
@pytest.mark.parametrize("edit", [each for each in EDITS if each != "more nodes"])
def test_no_further_node_gets_the_change_and_a_halt_still_goes_back(edit, turn):
    world, before, first_step = lose_it_at_the_first_step(edit, turn)
    assert held(world) == first_step
    (first,) = (at for at in before if before[at] != first_step[at])
    world.report("fw", first, "False")
    world.reconcile("fw")
    assert world.reconcile("fw").outcome.reason == "RolloutHalted"
    assert held(world) == before


@pytest.mark.parametrize("turn", range(3))
def test_where_the_changed_node_cannot_be_told_the_step_is_taken_again(turn):
    world, _, first_step = lose_it_at_the_first_step("more nodes", turn)
    (changed,) = (at for at, now in held(world).items() if now != first_step[at])
    world.report("fw", changed, "False")
    world.reconcile("fw")
    world.reconcile("fw")
    assert held(world) == first_step


def test_at_rest_it_is_saved_again_and_no_node_is_written():
    world = World("a")
    world.apply("fw", OLD)
    world.reconcile("fw")
    world.apply("fw", OLD, rollout=ROLLOUT)
    world.stores[REVISIONS] = Store()
    world.put_node("late")
    world.written.clear()
    assert world.reconcile("fw").status.rollout is None
    assert world.written[1:] == ["fw-late"]
