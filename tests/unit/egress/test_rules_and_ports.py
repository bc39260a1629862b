import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from api.egress.spec import IpTarget, Target, destination
from controllers.egress.ports import MAX_RULES_BYTES, Demand, allocate
from dataplane.relay.rules import BadRules, Rule, dump_rules, parse_rules
from netsteward.cli import main

ONE = '[{"protocol":"TCP","port":10000,"dest":"db.example.com:5432"}]'


def route(name):
    return "TCP", f"{name}:1"


def allocated(demands, saved=None, claims=(), in_slices=(), freed=(), allowed=range(1, 5)):
    demands = [Demand([route(name) for name in names], True, "a") for names in demands]
    saved = {route(name): port for name, port in (saved or {}).items()}
    claims = [(route(name), port) for name, port in claims]
    result = allocate(
        demands,
        saved,
        claims,
        in_slices={*in_slices},
        freed=freed,
        allowed=allowed,
        share=len(allowed),
    )
    return {dest[:-2]: port for (_, dest), port in result.ports.items()}, result


@pytest.mark.parametrize(
    "text", [ONE, f"\ufeff{ONE} \r\n", ONE.replace(",", ",\r\n\t"), ONE.replace("{", '{"new":1,')]
)
def test_a_file_reads_the_same_however_it_was_saved(text):
    assert dump_rules(parse_rules(text)) == ONE


def test_gos_empty_list_is_no_rules():
    assert parse_rules("null") == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "truncated"),
        ("{}", "Expected `array"),
        (ONE.replace("TCP", "SCTP"), r"\$\[0\].protocol"),
        (ONE.replace("10000", "65536"), r"\$\[0\].port"),
        (ONE.replace(":5432", ""), "not host:port"),
        (ONE.replace("db.example.com", "2001:db8::1"), "not host:port"),
        (ONE.replace("db.example", "db..example"), "not host:port"),
        (ONE.replace("db.", "db\\n."), "not host:port"),
        (f"{ONE[:-1]},{ONE[1:]}", "two rules have TCP port 10000"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadRules, match=cause):
        parse_rules(text)


@pytest.mark.parametrize(
    ("typed", "dest"),
    [("2001:DB8:0:0::1", "[2001:db8::1]:53"), ("::ffff:c000:205", "[::ffff:192.0.2.5]:53")],
)
def test_an_address_is_spelled_as_go_spells_it(typed, dest):
    assert destination(Target(ip=IpTarget(typed)), 53) == dest


def test_the_saved_port_wins_over_a_claim_and_no_claim_takes_anothers():
    ports, _ = allocated("abc", {"a": 1}, claims=[("a", 4), ("b", 1), ("c", 30)])
    assert ports == {"a": 1, "b": 2, "c": 30}


def test_a_demand_that_does_not_fit_gets_nothing_and_blocks_nobody():
    ports, result = allocated(["ab", "cde", "f"])
    assert (ports, result.full) == ({"a": 1, "b": 2, "f": 3}, True)


def test_a_port_that_a_slice_still_uses_is_given_to_nobody():
    ports, result = allocated("ab", in_slices=[1, 2, 4])
    assert (ports, result.full) == ({"a": 3}, True)


def test_the_port_that_was_freed_first_is_reused_first():
    assert allocated("abc", freed=[4, 1, 3])[0] == {"a": 2, "b": 4, "c": 1}


def test_the_rules_never_outgrow_a_config_map():
    ports, result = allocated([[f"{n:0253}"] for n in range(4000)], allowed=range(10000, 20000))
    text = dump_rules(Rule("TCP", port, f"{name}:1") for name, port in ports.items())
    assert result.full
    assert 0.99 * MAX_RULES_BYTES < len(text) <= MAX_RULES_BYTES


@given(st.lists(st.tuples(st.sets(st.sampled_from("abcdefgh")), st.booleans()), max_size=12))
def test_through_any_history_no_port_moves_or_is_shared_or_is_reused_early(history):
    allowed, ports, freed, ever = range(1, 7), {}, [], set()
    for wanted, file_lost in history:
        before = ports
        saved = {} if file_lost else before
        ports, result = allocated(
            sorted(wanted), saved, before.items(), before.values(), freed, allowed
        )
        freed = result.freed
        assert all(ports[name] == before[name] for name in wanted & before.keys())
        assert len({*ports.values()}) == len(ports)
        assert result.full == (ports.keys() != wanted)
        new = {ports[name] for name in ports.keys() - before.keys()}
        assert new <= set(allowed) - {*before.values()}
        assert not new & ever or ever | new == set(allowed)
        ever |= new


@pytest.mark.parametrize(
    ("arguments", "flag"),
    [
        ("run --egress-port-range=2-1", "--egress-port-range"),
        ("run --egress-port-range=1-65536", "--egress-port-range"),
        ("run --egress-takeover-after=10ms", "--egress-takeover-after"),
        ("forward --configmap-name=a", "--configmap-namespace"),
        ("forward --configmap-name=a --configmap-namespace=b --bind-address=:1", "--bind-address"),
    ],
)
def test_wrong_usage_names_the_flag(arguments, flag):
    result = CliRunner().invoke(main, [*arguments.split(), "--kubeconfig=/dev/null"])
    assert (result.exit_code, flag in result.output) == (2, True)
