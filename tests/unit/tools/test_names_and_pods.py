"""`flows`, `suggest` and `check`, for rules by name and firewalls for pods."""

import json

import msgspec
import pytest

from api.firewall.cluster import ClusterFirewall
from controllers.agent.flows import Flow, Flows
from netsteward.tools.firewall.directory import Directory
from netsteward.tools.firewall.flows import FleetFlows, flow_report
from netsteward.tools.firewall.suggest import suggest
from netsteward.tools.firewall.wildcards import has_one_owner, with_wildcards
from tests.support.tools import firewall, report, rule

OUT = {"direction": "Egress"}
REST = rule("rest", **OUT)
IN_CI = {"matchLabels": {"kubernetes.io/metadata.name": "ci"}}
LABELS = {
    "ci/build-1": {"app": "build", "pod-template-hash": "1"},
    "ci/build-2": {"app": "build", "pod-template-hash": "2"},
    "ci/test": {"role": "test", "batch.kubernetes.io/job-name": "test-291"},
    "ci/bare": {"controller-uid": "7"},
    "ci/build-docs": {"app": "build", "component": "docs"},
}


def flow(pod, last, *names, port=443):
    caught = "ci", "rest", "Deny", "Audit", "Egress", "10.244.0.9", f"198.51.100.{last}"
    return Flow(*caught, "TCP", 6, port, None, 2, 120, 0, names=list(names), pod=pod)


def seen(*flows):
    found = FleetFlows()
    found.add(Flows("n1", list(flows), [], {it.pod: LABELS[it.pod] for it in flows if it.pod}))
    return found


def suggested(*flows, deny=REST, **spec):
    """The Allow rules and the suggestion, which `check` must pass."""
    base = firewall("ci", deny, mode="Audit", **(spec or {"pods": {}}))
    found = suggest(seen(*flows), Directory(), [msgspec.convert(base, ClusterFirewall)], [])
    assert warnings(msgspec.to_builtins(found)) == []
    assert ("pods" in found.items[0]["spec"]) == ("pods" in base["spec"])
    return found.items[0]["spec"]["clusterRules"][:-1], found


def warnings(*documents):
    found = report("check", "-", stdin="\n".join(map(json.dumps, documents)))
    return [(each["field"], each["message"]) for each in found["findings"]]


def by_name(name, *names, **fields):
    return rule(name, "Allow", [443], destinationNames=list(names), **OUT, **fields)


def of(**labels):
    return {"namespaceSelector": IN_CI, "podSelector": {"matchLabels": labels}}


def test_flows_show_the_pod_and_one_row_for_a_names_addresses(capsys):
    mirror = [flow("ci/build-1", last, "mirror.example") for last in (1, 2, 3)]
    flow_report(seen(flow("ci/test", 9), *mirror), Directory(), 0).show()
    assert [" ".join(line.split()[3:]) for line in capsys.readouterr().out.splitlines()[1:]] == [
        "ci/build-1 to mirror.example (198.51.100.1 and 2 more) TCP 443 (https) 6 n1",
        "ci/test to 198.51.100.9 TCP 443 (https) 2 n1",
    ]


def test_each_workload_gets_its_own_names():
    mirror = [flow("ci/build-1", last, "mirror.example") for last in range(20)]
    others = flow("ci/build-2", 30, "git.example"), flow("ci/test", 31, "api.example")
    rules, found = suggested(*mirror, *others)
    assert rules == [
        by_name("build-https", "git.example", "mirror.example", pods=of(app="build")),
        by_name("test-https", "api.example", pods=of(role="test")),
    ]
    assert not [each for each in found.notes if each.startswith("Check")]


def test_a_node_gets_names_too():
    pulls = (flow("", last, "registry.example") for last in range(20))
    assert suggested(*pulls, priority=5)[0] == [by_name("https", "registry.example")]


@pytest.mark.parametrize(
    ("domain", "wildcard"),
    [
        ("example.com", True),
        ("eu.cdn.example.co.uk", True),
        ("me.github.io", True),
        ("com", False),
        ("co.uk", False),
        ("github.io", False),
        ("s3.amazonaws.com", False),
        ("amazonaws.com", False),
        ("xn--55qx5d.cn", False),
    ],
)
def test_a_wildcard_stands_only_below_a_registered_domain(domain, wildcard):
    names = [f"{each}.{domain}" for each in "abcd"]
    assert with_wildcards(names) == ([f"*.{domain}"] if wildcard else names)
    assert with_wildcards(names[:3]) == names[:3]
    assert with_wildcards([*names, "other.example"]) != ["*.example"]


@pytest.mark.parametrize(
    ("flows", "comment"),
    [
        (
            [flow("ci/test", 1, f"{it}.cdn.example") for it in "abcd"],
            "every name below cdn.example",
        ),
        ([flow("ci/test", 1, f"site{it}.example") for it in range(300)], "lists 300 names"),
        ([flow("ci/test", 1)], "names only the addresses that were seen"),
        ([flow("ci/bare", 1, "a.example")], "is for all pods of ci"),
        ([flow(it, 1, "a.example") for it in ("ci/build-1", "ci/build-docs")], "another workload"),
    ],
)
def test_whatever_is_wide_gets_a_comment(flows, comment):
    rules, found = suggested(*flows)
    assert [
        it
        for it in found.notes
        if it.startswith(f"Check ci/{rules[0]['name']}: ") and comment in it
    ]


@pytest.mark.parametrize("name", ["*.com", "*.example.com", "a b.example", "x\n- y", "10.0.0.1"])
def test_a_looked_up_text_that_is_no_host_name_reaches_no_rule(name):
    [allow], _ = suggested(flow("ci/test", 1, name))
    assert (allow.get("destinationNames"), allow["destinations"]) == (None, ["198.51.100.1"])


def test_pods_never_get_every_destination_nor_the_flows_of_an_unknown_pod():
    unnamed = [flow("ci/test", last) for last in range(9)]
    rules, found = suggested(*unnamed, flow("ci/test", 20, "a.example"), flow("", 21, "b.example"))
    assert rules == [by_name("test-https", "a.example", pods=of(role="test"))]
    assert [each.packets for each in found.left_out] == [18, 2]


def test_an_allow_rule_is_no_wider_than_the_rule_that_caught_the_flow():
    deny = REST | {
        "destinations": ["0.0.0.0/0"],
        "pods": {"podSelector": {"matchLabels": {"x": "y"}}},
    }
    rules, _ = suggested(flow("ci/test", 1, "a.example"), deny=deny)
    assert rules == [by_name("test-https", "a.example", pods=of(role="test", x="y"))]


def test_check_warns_of_names_that_open_nothing_or_too_much():
    names = "*.example.com", "*.github.io", "db.shop.svc.Cluster.Local."
    found = warnings(firewall("a", by_name("out", *names)))
    assert [(field[-3:], message.split(",")[0]) for field, message in found] == [
        ("[1]", "covers a public suffix"),
        ("[2]", "is within the cluster's domain"),
    ]


@pytest.mark.parametrize(
    ("first", "second", "shadows"),
    [
        ({"pods": {}}, {"pods": of(app="a")}, True),
        ({"pods": of(app="a")}, {"pods": of(app="b")}, False),
        ({"pods": of(app="a")}, {"pods": {}}, False),
        ({"pods": {}}, {}, False),
        ({}, {"pods": {}}, False),
    ],
)
def test_a_rule_is_shadowed_only_by_one_that_sees_the_same_senders(first, second, shadows):
    wide = firewall("a", by_name("wide", "*.example.com"), **first)
    narrow = firewall("b", by_name("narrow", "www.example.com"), **second)
    assert ["shadowed by a/wide" in it for _, it in warnings(wide, narrow)] == [True] * shadows


def test_a_deny_all_for_pods_does_not_cut_the_node():
    assert warnings(firewall("a", REST, pods={})) == []
    assert (
        len(warnings(firewall("a", REST), firewall("b", by_name("out", "a.example"), pods={}))) == 1
    )


def test_public_suffixes_count_under_a_top_level_domain_in_another_script():
    suffix = "公司.香港".encode("idna").decode()
    assert not has_one_owner(suffix)
    assert has_one_owner(f"shop.{suffix}")
