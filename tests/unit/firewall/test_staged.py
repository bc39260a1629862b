"""The whole plan over random histories of edits, failures, joins and changes of leader."""

from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from api.firewall.rollout import Rollout, RolloutStatus
from controllers.firewall.rollout import RolloutNode, advance, order
from tests.support.firewall import rule
from tests.support.fleet import World

PAUSE = 30
ROLLOUT = {"steps": [1, "50%"], "pause": f"{PAUSE}s"}
NOW = datetime(2030, 1, 1, tzinfo=UTC)


def edition(port):
    return [rule(ports=[port])]


def port_on(world, node):
    child = world.child("fw", node)
    return child.spec.rules[0].ports[0] if child else None


class Judge:
    """Holds each pass to the promises, from what it sees of the nodes alone."""

    def __init__(self, world):
        self.world = world
        self.wanted = self.good = 1
        self.proven = {1}
        """Editions that may go to any node."""
        self.well_since = {}
        self.quota = 0
        self.joined = set()

    def edit(self, port):
        self.world.apply("fw", *edition(port), rollout=ROLLOUT)
        self.wanted = port

    def having(self, port):
        return {node for node in self.world.node_names if port_on(self.world, node) == port}

    def note_health(self):
        world = self.world
        self.well_since = {
            node: self.well_since.get(node, world.now)
            for node in self.having(self.wanted)
            if world.enforces("fw", node)
        }

    def run(self, lose_status=False):
        world, wanted = self.world, self.wanted
        self.note_health()
        before, had_child = self.having(wanted), {n for n in world.node_names if port_on(world, n)}
        old = world.firewall("fw").status
        failed = {node for node in before if world.has_failed("fw", node)}
        rested = all(
            node in self.well_since
            and world.now - self.well_since[node] >= timedelta(seconds=PAUSE)
            for node in before
        )
        world.reconcile("fw", lose_status=lose_status)
        saved = world.last_good("fw").cluster_rules[0].ports[0]
        status, after = world.firewall("fw").status, self.having(wanted)

        if saved not in self.proven:
            assert saved == wanted
            assert before, "the change was never tried"
            assert rested, "a node had not enforced it for the pause"
            self.proven.add(saved)
        if saved == wanted:
            assert after == set(world.node_names)
        else:
            others = set(world.node_names) - after
            was_halted = bool(old.rollout and old.rollout.halted)
            halted = bool(status.rollout and status.rollout.halted)
            if not failed:
                assert {port_on(world, node) for node in others} <= {saved}
            elif not was_halted:
                assert after <= before
                assert halted or lose_status
            assert not any(world.is_down(node) for node in after - before)
            assert after <= had_child, "a node that joins gets the previous rules"
            if not lose_status and halted and old.rollout == status.rollout:
                assert not after
            if len(after) > max(len(before), self.quota, 1):
                assert rested, "the next step began too early"
            if not before:
                assert len(after) <= max(self.quota, 1)
        if not lose_status:
            self.quota = status.rollout.nodes if status.rollout else 0
            if status.condition("Ready").status == "True":
                assert all(world.enforces("fw", node) for node in world.node_names)
        self.note_health()


NODE = st.integers(0, 20)
EVENTS = st.one_of(
    st.tuples(st.just("edit"), st.integers(1, 4)),
    st.tuples(st.sampled_from(["load", "roll back", "down", "up", "leave"]), NODE),
    st.tuples(st.sampled_from(["join", "crash"]), st.none()),
    st.tuples(st.just("wait"), st.sampled_from([1, PAUSE - 1, PAUSE])),
    *[st.tuples(st.just("all load and wait"), st.just(PAUSE))] * 3,
)


@settings(max_examples=100)
@given(st.integers(1, 8), st.lists(EVENTS, min_size=5, max_size=30))
def test_no_history_breaks_a_promise_of_the_rollout(size, events):
    world = World(*(f"n{number}" for number in range(size)))
    world.apply("fw", *edition(1))
    world.reconcile("fw")
    world.load_all("fw")
    judge = Judge(world)
    judge.edit(2)
    for number, (event, value) in enumerate(events):
        names = world.node_names
        node = names[value % len(names)] if value is not None else None
        if event == "edit":
            judge.edit(value)
        elif event in ("load", "roll back"):
            world.report("fw", node, "True" if event == "load" else "False")
        elif event in ("down", "up"):
            world.put_node(node, ready=str(event == "up"))
        elif event == "leave" and len(names) > 1:
            world.remove_node(node)
        elif event == "join":
            world.put_node(f"joined{number}")
        elif event == "all load and wait":
            world.load_all("fw")
            judge.run()
        if event.endswith("wait"):
            world.now += timedelta(seconds=value)
        judge.run(lose_status=event == "crash")

    # Once all is well, a fresh edit always gets through.
    for node in world.node_names:
        world.put_node(node)
    judge.edit(9)
    for _ in range(10):
        judge.run()
        world.load_all("fw")
        judge.run()
        world.now += timedelta(seconds=PAUSE)
    assert world.firewall("fw").status.condition("Ready").reason == "RolledOut"


def move(*members, status=None, after=0):
    rollout = msgspec.convert(ROLLOUT, Rollout)
    return advance(status, "new", rollout, members, NOW + timedelta(seconds=after))


PAUSING = RolloutStatus("new", 1, 1, NOW.isoformat())


def test_the_pause_begins_again_if_a_node_left_ready_unseen():
    flapped = RolloutNode("a", True, ready_changed_at=NOW + timedelta(seconds=10))
    assert move(flapped, RolloutNode("b", False), status=PAUSING, after=PAUSE).again_after == PAUSE
    steady = RolloutNode("a", True, ready_changed_at=NOW - timedelta(seconds=10))
    assert move(steady, RolloutNode("b", False), status=PAUSING, after=PAUSE).reached == {"a", "b"}


def test_a_node_that_an_autoscaler_removes_is_replaced_and_halts_nothing():
    leaving = RolloutNode("a", True, failure="the node is not Ready", leaving=True)
    moved = move(leaving, RolloutNode("b", False), RolloutNode("c", False), status=PAUSING)
    assert (moved.reached, moved.status.halted) == ({"a", "b"}, "")


def test_with_no_healthy_node_it_waits_and_says_how_to_go_on():
    outcome = move(RolloutNode("a", False, fit=False)).outcome
    assert outcome.reason == "NoHealthyNodes"
    assert "remove spec.rollout" in outcome.message


def test_the_control_plane_goes_last():
    control_plane = order("a", {"node-role.kubernetes.io/control-plane": ""})
    assert all(order(f"n{number}", {}) < control_plane for number in range(50))


def test_a_new_firewall_is_staged_and_removed_again_if_it_fails():
    world = World("a", "b", "c")
    world.apply("fw", *edition(1), rollout=ROLLOUT)
    world.reconcile("fw")
    (first,) = (node for node in "abc" if world.child("fw", node))
    world.report("fw", first, "False")
    world.reconcile("fw")
    assert world.reconcile("fw").outcome.reason == "RolloutHalted"
    assert world.child("fw", first) is None


@pytest.mark.parametrize("with_agent", "abc")
def test_a_node_that_runs_no_agent_is_not_the_first_to_try(with_agent):
    world = World("a", "b", "c")
    world.put_agent(with_agent)
    world.apply("fw", *edition(1), rollout=ROLLOUT)
    world.reconcile("fw")
    assert [node for node in "abc" if world.child("fw", node)] == [with_agent]


def test_rules_that_were_given_up_take_the_steps_again():
    world = World("a", "b", "c")

    def ports_after(port, **spec):
        world.apply("fw", *edition(port), **spec)
        world.reconcile("fw")
        world.load_all("fw")
        return sorted(port_on(world, node) for node in "abc")

    assert ports_after(1) == [1, 1, 1]
    assert ports_after(2) == [2, 2, 2]
    assert ports_after(1, rollout=ROLLOUT) == [1, 1, 1]
    assert ports_after(2, rollout=ROLLOUT) == [1, 1, 2]
