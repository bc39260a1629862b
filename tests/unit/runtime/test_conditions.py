from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from api.firewall.node import NODE_FIREWALL
from api.meta import ObjectMeta
from api.status import MAX_INVENTORY, MAX_MESSAGE, REQUESTED_AT, Condition, Status
from manager.runtime.conditions import inventory_of, next_status
from manager.runtime.plan import Failed, Progressing, Ready, Stalled, Waiting
from tests.support.contract import check_contract

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
LATER = NOON + timedelta(hours=1)
SEVENTH = ObjectMeta(generation=7)


@pytest.mark.parametrize(
    ("outcome", "conditions", "observed"),
    [
        (Ready, {"Ready": "True"}, 7),
        (Stalled, {"Ready": "False", "Stalled": "True"}, 7),
        (Progressing, {"Ready": "Unknown", "Reconciling": "True"}, -1),
        (Waiting, {"Ready": "False", "Reconciling": "True"}, -1),
        (Failed, {"Ready": "False", "Reconciling": "True"}, -1),
    ],
)
def test_each_outcome_has_its_conditions(outcome, conditions, observed):
    status = next_status(SEVENTH, Status(), outcome("Why", "because"), NOON)
    assert {each.type: each.status for each in status.conditions} == conditions
    assert status.observed_generation == observed


@given(st.lists(st.sampled_from([Ready, Stalled, Progressing, Waiting, Failed]), min_size=1))
def test_any_history_keeps_the_contract_and_a_repeat_changes_nothing(history):
    status = Status()
    for generation, kind in enumerate(history, 1):
        meta, outcome = ObjectMeta(generation=generation), kind("Why", "because")
        status = next_status(meta, status, outcome, NOON)
        resource = {"kind": "NodeFirewall", "metadata": meta, "status": status}
        check_contract(msgspec.to_builtins(resource))
        assert next_status(meta, status, outcome, LATER) == status


def test_the_transition_time_moves_only_with_the_status():
    waiting = next_status(SEVENTH, Status(), Waiting("A", "a"), NOON)
    failed = next_status(SEVENTH, waiting, Failed("B", "b"), LATER)
    assert failed.condition("Ready").last_transition_time == "2030-01-01T12:00:00Z"
    ready = next_status(SEVENTH, failed, Ready("C", "c"), LATER)
    assert ready.condition("Ready").last_transition_time == "2030-01-01T13:00:00Z"


def test_other_conditions_are_kept():
    theirs = Condition("Audited", "True", "Done", "by someone else")
    status = next_status(SEVENTH, Status(conditions=(theirs,)), Ready("A", "a"), NOON)
    assert status.condition("Audited") == theirs


def test_a_request_is_echoed_once_the_pass_is_over():
    meta = ObjectMeta(generation=1, annotations={REQUESTED_AT: "now"})
    working = next_status(meta, Status(), Progressing("A", "a"), NOON)
    assert working.last_handled_reconcile_at == ""
    assert next_status(meta, working, Ready("A", "a"), NOON).last_handled_reconcile_at == "now"


def test_status_stays_small_at_5000_children_with_the_longest_names():
    inventory = inventory_of((NODE_FIREWALL, ("", f"{n:0253}")) for n in range(5000))
    assert (len(inventory.entries), inventory.total) == (MAX_INVENTORY, 5000)
    assert len(msgspec.json.encode(inventory)) < 350 * 1024
    status = next_status(SEVENTH, Status(), Failed("A", "x" * 10**6), NOON)
    assert len(status.condition("Ready").message) == MAX_MESSAGE
