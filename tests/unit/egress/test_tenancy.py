import json
import re

import pytest

from api.egress.router import (
    ALLOWED_NAMESPACES,
    ALLOWED_TARGETS,
    ISOLATE,
    PORTS_PER_NAMESPACE,
    read_tenancy,
)
from controllers.egress.ports import MAX_RULES_BYTES, Demand, allocate
from tests.support.relay import ROUTER_SAMPLE
from tests.support.tools import report


def tenancy(annotations, has_selector=True):
    return read_tenancy(annotations, has_selector=has_selector)


def targets(listed):
    return tenancy({ALLOWED_TARGETS: json.dumps(listed)}).targets


@pytest.mark.parametrize(
    ("entry", "allowed", "refused"),
    [
        ("db.example.com:5432", "db.example.com:5432", "db.example.com:5433"),
        ("db.example.com", "DB.example.com.:1", "a.db.example.com:1"),
        (" DB.Example.com.:1", "db.example.com:1", "xdb.example.com:1"),
        ("*.a.example", "x.y.a.example:1", "a.example:1"),
        ("*.a.example:443", "x.a.example:443", "xa.example:443"),
        ("*.example", "a.example:1", "a.example.com:1"),
        ("10.1.0.0/16", "10.1.255.1:22", "10.2.0.1:22"),
        ("10.1.0.0/16:22", "[::ffff:10.1.0.1]:22", "10.1.0.1:23"),
        ("10.1.0.5", "10.1.0.5:1", "10.1.0.5.example.com:1"),
        ("0.0.0.0/0", "192.0.2.1:1", "[2001:db8::1]:1"),
        ("::/0", "[2001:db8::1]:1", "[::ffff:192.0.2.1]:1"),
        ("::ffff:10.0.0.0/104", "10.0.0.1:1", "11.0.0.1:1"),
        ("2001:DB8:0::1", "[2001:db8::1]:9", "[2001:db8::2]:9"),
        ("[2001:db8::/32]:443", "[2001:db8::1]:443", "[2001:db8::1]:80"),
        ("*:443", "192.0.2.1:443", "a.example:80"),
    ],
)
def test_an_entry_allows_what_it_names_and_only_to_its_namespace(entry, allowed, refused):
    allows = targets({"a": [entry]}).allows
    assert (allows("a", allowed), allows("a", refused), allows("b", allowed)) == (
        True,
        False,
        False,
    )


def test_the_star_adds_to_every_namespaces_list():
    allows = targets({"a": ["a.example"], "*": ["all.example"]}).allows
    assert allows("a", "a.example:1") and allows("a", "all.example:1")
    assert allows("b", "all.example:1") and not allows("b", "a.example:1")
    assert not targets({}).allows("a", "a.example:1")


def test_annotations_read_the_same_however_they_were_saved():
    text = '\ufeff{\r\n\t"a": ["a.example"]\r\n}\n'
    found = tenancy({ALLOWED_TARGETS: text, ISOLATE: "True\n", PORTS_PER_NAMESPACE: " 5\n"})
    assert found.targets.allows("a", "a.example:1")
    assert (found.isolate, found.ports_per_namespace, found.faults) == (True, 5, {})


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (ALLOWED_TARGETS, "", "is not JSON"),
        (ALLOWED_TARGETS, "[" * 100_000, "is not JSON"),
        (ALLOWED_TARGETS, '{"a": ["a.example",]}', "is not JSON"),
        (ALLOWED_TARGETS, "null", "must map namespaces to lists"),
        (ALLOWED_TARGETS, '{"a": "a.example"}', "must map namespaces to lists"),
        (ALLOWED_TARGETS, '{"a": [], "a": []}', "'a' is given twice"),
        (ALLOWED_TARGETS, '{"team-*": []}', "neither a namespace nor *"),
        (ALLOWED_TARGETS, '{"a": ["10.1.0.5/16"]}', "did you mean 10.1.0.0/16?"),
        (ALLOWED_TARGETS, '{"a": ["10.1.0.256"]}', "a: '10.1.0.256' is not a target"),
        (ALLOWED_TARGETS, '{"a": ["a.example:0"]}', "port outside"),
        (ALLOWED_TARGETS, '{"a": ["a.example:80-90"]}', "is not a target"),
        (ALLOWED_TARGETS, '{"a": ["https://a.example"]}', "is not a target"),
        (ALLOWED_TARGETS, '{"a": ["db*.example"]}', "is not a target"),
        (ALLOWED_TARGETS, '{"a": [""]}', "is not a target"),
        ("netsteward.dev/allowed-namespace", "a", f"did you mean {ALLOWED_NAMESPACES}?"),
        (ISOLATE, "yes", 'must be "true" or "false"'),
        (PORTS_PER_NAMESPACE, "10%", "must be a number"),
    ],
    ids=lambda value: value[:30],
)
def test_an_annotation_that_does_not_parse_says_why(name, text, cause):
    assert re.search(re.escape(cause), tenancy({name: text}).faults[name])


@pytest.mark.parametrize(
    ("annotations", "isolated"),
    [
        ({}, False),
        ({PORTS_PER_NAMESPACE: "5"}, False),
        ({ISOLATE: "true"}, True),
        ({ALLOWED_NAMESPACES: ""}, True),
        ({ALLOWED_TARGETS: "{}"}, True),
        ({ALLOWED_TARGETS: "{"}, True),
        ({ALLOWED_NAMESPACES: "a", ISOLATE: "no"}, True),
        ({ALLOWED_NAMESPACES: "a", ALLOWED_TARGETS: "{}", ISOLATE: "false"}, False),
    ],
)
def test_limits_imply_isolation_which_needs_a_selector(annotations, isolated):
    assert tenancy(annotations).isolate == isolated
    assert (ISOLATE in tenancy(annotations, has_selector=False).faults) == isolated


@pytest.mark.parametrize(
    ("typed", "instead", "severity", "cause"),
    [
        ('namespace: "1000"', "namespace: 1000", "error", "put it in quotes"),
        ('5432"]}', '5432"}', "error", "is not JSON"),
        ("dev/allowed-targets:", "dev/allowed-target:", "error", "did you mean"),
        ("Stack\n  selector:", "Stack\n  elector:", "error", "needs a selector"),
    ],
)
def test_check_finds_a_routers_faults_in_a_file(typed, instead, severity, cause):
    text = ROUTER_SAMPLE.read_text()
    assert report("check", "-", stdin=text)["findings"] == []
    (found,) = report("check", "-", stdin=text.replace(typed, instead), code=None)["findings"]
    assert (found["severity"], cause in found["message"]) == (severity, True)


def demands(namespace, count, width=100, host="db"):
    return [
        Demand([("TCP", f"{host}{n}.{namespace}:{port}") for port in range(width)], True, namespace)
        for n in range(count)
    ]


def held(asked, saved=None, share=None):
    allowed = range(10000, 20000)
    result = allocate(
        asked, saved or {}, (), in_slices=set(), freed=(), allowed=allowed, share=share
    )
    namespaces = [dest.rpartition(".")[2].partition(":")[0] for _, dest in result.ports]
    return {name: namespaces.count(name) for name in set(namespaces)}, result


def test_without_a_stated_share_one_namespace_cannot_take_the_last_eighth():
    counts, result = held(demands("greedy", 99) + demands("modest", 12))
    assert counts == {"greedy": 8700, "modest": 1200}
    assert (result.over_share, result.full) == ({"greedy"}, False)


def test_nor_can_it_take_the_last_eighth_of_the_file():
    counts, result = held(demands("greedy", 40, host="x" * 240) + demands("modest", 10))
    assert counts["modest"] == 1000
    assert counts["greedy"] * 290 < MAX_RULES_BYTES
    assert result.over_share == {"greedy"}


def test_a_stated_share_holds_for_each_namespace_and_takes_no_port_away():
    asked = demands("a", 3, width=2) + demands("b", 3, width=2)
    assert held(asked, share=5)[0] == {"a": 4, "b": 4}
    everything = held(asked)[1].ports
    assert held(asked, everything, share=1)[1].ports == everything
    assert held(demands("a", 100), share=10000)[0] == {"a": 10000}
