"""The import of `kubernetes`, `multicluster` and `k8s_external`."""

import pytest

from netsteward.process.roles import RUN
from tests.support.tools import report

FORWARD = "forward . 192.0.2.53"


def imported(options, *others, zones="cluster.local", blocks=""):
    lines = [f"kubernetes {zones} {{", *options.split(";"), "}", "cache 30", *others]
    found = report("dns", "import", "-", stdin="\n".join([". {", *lines, "}", blocks]))
    rules = [rule for policy in found["objects"] for rule in policy["spec"]["rules"]]
    notes, lost = (
        " ".join(it["reason"] for it in found[key]) for key in ("notes", "notCarriedOver")
    )
    return RUN.parse(found["flags"]), rules, notes, lost


@pytest.mark.parametrize(
    "arguments",
    [
        {"options": "multicluster clusterset.local", "zones": "clusterset.local cluster.local"},
        {"options": "", "blocks": "clusterset.local {\nmulticluster\n}"},
        {
            "options": "",
            "blocks": "clusterset.local {\nkubernetes {\nmulticluster clusterset.local\n}\n}",
        },
    ],
)
def test_imported_services_are_no_alias_of_the_clusters_and_need_no_rule(arguments):
    flags, *rest = imported(**arguments)
    assert flags.own_domains == ("cluster.local", "clusterset.local") and flags.dns_multicluster
    assert rest[::2] == [[], ""]


def test_another_zone_of_imported_services_is_a_loss_and_no_alias():
    flags, _, _, lost = imported("multicluster set.test", zones="cluster.local set.test")
    assert flags.own_domains == ("cluster.local",) and "only in clusterset.local" in lost


@pytest.mark.parametrize(
    ("option", "forward", "domains", "note", "loss"),
    [
        ("fallthrough", FORWARD, ["cluster.local"], "", ""),
        ("fallthrough a.svc.cluster.local b.test", FORWARD, ["a.svc.cluster.local"], "", ""),
        ("fallthrough in-addr.arpa", FORWARD, [], "", ""),
        ("fallthrough", f"{FORWARD} {{\nexcept local\n}}", [], "NXDOMAIN, not SERVFAIL", ""),
        ("fallthrough", f"file db local\n{FORWARD}", [], "", "a zone file cannot add"),
        (
            "fallthrough",
            f"{FORWARD} {{\nexcept a.svc.cluster.local\n}}",
            ["cluster.local"],
            "",
            "a.svc.cluster.local cannot be kept",
        ),
    ],
)
def test_names_fall_through_where_a_forward_takes_them(option, forward, domains, note, loss):
    flags, rules, notes, lost = imported(option, forward)
    assert list(flags.dns_cluster_fallthrough) == domains
    assert not any("cluster.local" in str(rule["match"]["domains"]) for rule in rules)
    assert note in notes and (loss in lost if loss else not lost)


def test_names_that_fall_through_to_other_servers_get_a_rule():
    flags, [rule], _, lost = imported(
        "fallthrough", "forward b.svc.cluster.local 192.0.2.9", FORWARD
    )
    assert flags.dns_cluster_fallthrough == ("cluster.local",) and not lost
    assert rule["match"] == {"domains": ["b.svc.cluster.local"]}
    assert rule["forward"]["servers"] == ["192.0.2.9"]


@pytest.mark.parametrize(
    ("options", "headless", "falls", "note", "loss"),
    [
        ("headless\napex dns\nttl 30", True, False, "", ""),
        ("", False, False, "TTL of --dns-ttl, not 5", ""),
        ("ttl 30\nfallthrough", False, True, "name server", ""),
        ("ttl 30\nfallthrough other.test", False, False, "", ""),
        ("ttl 30\nfallthrough a.lb.test", False, False, "", "fall through, or none"),
    ],
)
def test_k8s_external(options, headless, falls, note, loss):
    flags, _, notes, lost = imported("ttl 30", f"k8s_external lb.test {{\n{options}\n}}", FORWARD)
    assert (flags.dns_load_balancer_headless, flags.dns_load_balancer_fallthrough) == (
        headless,
        falls,
    )
    assert (note in notes if note else not notes) and (loss in lost if loss else not lost)


def test_an_option_of_one_block_that_now_holds_for_all_is_noted():
    other = "k8s.test {\nkubernetes\n}"
    flags, _, notes, _ = imported("endpoint_pod_names;ignore empty_service", blocks=other)
    assert flags.dns_endpoint_pod_names and flags.dns_ignore_empty_services
    assert notes.count("other kubernetes blocks") == 2
