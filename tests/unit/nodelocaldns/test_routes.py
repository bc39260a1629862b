"""How the cache is made to agree with cluster DNS, and what status says where it cannot."""

import json
import re

import pytest

from controllers.nodelocaldns.routes import MAX_ZONES
from manager.runtime.plan import Stalled, Waiting
from tests.support.dns_discovery import discover
from tests.support.dns_policy import answer, policy
from tests.support.firewall import cluster_firewall, rule
from tests.support.nodelocaldns import (
    NAME,
    children_of,
    config_map,
    kube_proxy,
    own_service,
    plan_for,
    resource,
    service,
)

AROUND = service("kube-dns-upstream", "10.96.7.7"), kube_proxy("")
KUBE_DNS = service("kube-dns", "10.96.0.10")
TAKEN_OVER = own_service()
USUAL = {"cluster.local", "in-addr.arpa", "ip6.arpa"}


def planned(*others, kube_dns=KUBE_DNS, flags=(), **spec):
    return plan_for(resource(**spec), kube_dns, *AROUND, *others, flags=flags)


def configured(**keys):
    texts = {key: it if isinstance(it, str) else json.dumps(it) for key, it in keys.items()}
    return config_map("kube-dns", texts)


def data_of(plan):
    return children_of(plan)["ConfigMap", NAME]["data"]


def mounted(plan):
    """The ConfigMap from which the cache reads stub domains."""
    volumes = children_of(plan)["DaemonSet", NAME]["spec"]["template"]["spec"]["volumes"]
    return next(each["configMap"]["name"] for each in volumes if each["name"] == "kube-dns-config")


def to_cluster(plan):
    blocks = re.findall(r"^(\S+):53 \{\n(.*?)^\}", data_of(plan)["Corefile"], re.M | re.S)
    return {zone for zone, body in blocks if "__PILLAR__CLUSTER__DNS__" in body} - USUAL


def reasons(plan):
    return [warning.reason for warning in plan.warnings]


def test_the_cache_reads_only_what_netsteward_understood():
    stubs = {" Corp.Example. ": ["192.0.2.53:53"], "_msdcs.ad.example": ["[2001:DB8::1]:5353"]}
    plan = planned(configured(stubDomains=stubs, upstreamNameservers=""))
    data = data_of(plan)
    assert json.loads(data["stubDomains"]) == {"corp.example": ["192.0.2.53"]}
    assert "upstreamNameservers" not in data
    block = data["Corefile"].partition("_msdcs.ad.example:53 {")[2].partition("}")[0]
    assert "forward . [2001:db8::1]:5353\n" in block
    assert (mounted(plan), plan.warnings) == (NAME, [])


@pytest.mark.parametrize(
    ("keys", "source"),
    [
        ({}, "kube-dns"),
        ({"stubDomains": {"corp.example": ["192.0.2.53"]}, "upstreamNameservers": []}, "kube-dns"),
        ({"stubDomains": {"corp.example.": ["192.0.2.53"]}}, NAME),
        ({"stubDomains": {"Corp.Example": ["192.0.2.53"]}}, NAME),
        ({"stubDomains": {"_msdcs.ad.example": ["192.0.2.53"]}}, NAME),
        ({"stubDomains": {"corp.example": [" 192.0.2.53"]}}, NAME),
        ({"stubDomains": '\ufeff{"corp.example": ["192.0.2.53"]}'}, NAME),
        ({"upstreamNameservers": ""}, NAME),
        ({"federations": "Prod=Example.Com"}, NAME),
    ],
)
def test_the_pods_are_restarted_only_for_keys_that_the_cache_would_misread(keys, source):
    plan = planned(configured(**keys))
    running = children_of(plan)["DaemonSet", NAME]
    assert mounted(plan) == mounted(planned(running)) == source
    assert mounted(planned(configured(stubDomains="{"), running)) == source


def test_a_bad_edit_leaves_the_last_good_stub_domains():
    stubs = {"corp.example": ["192.0.2.53"], "_ldap.example": ["192.0.2.54"], "consul": ["a.b"]}
    good = planned(configured(stubDomains=stubs, upstreamNameservers=["192.0.2.1"]))
    stored = children_of(good)["ConfigMap", NAME]
    bad = planned(configured(stubDomains="{"), stored)
    assert (data_of(bad), reasons(bad)) == (data_of(good), ["InvalidStubDomains"])
    # Our own DNS also has the last good hosts.
    assert to_cluster(planned(configured(stubDomains="{"), stored, TAKEN_OVER)) == {"."}


def test_hosts_and_named_stub_servers_are_left_to_cluster_dns():
    config = configured(
        hosts="192.0.2.7 Printer.Example. a.printer.example wiki.corp.example",
        wildcardHosts="192.0.2.8 *.apps.example",
        stubDomains={
            "consul": ["consul-dns.consul.svc.cluster.local"],
            "corp.example": ["192.0.2.53"],
            "10.in-addr.arpa": ["192.0.2.53"],
        },
    )
    plan = planned(config, TAKEN_OVER)
    assert to_cluster(plan) == {"printer.example", "wiki.corp.example", "apps.example", "consul"}
    assert list(json.loads(data_of(plan)["stubDomains"])) == ["corp.example"]
    assert not plan.warnings


@pytest.mark.parametrize("hosts", [MAX_ZONES + 1, 5000])
def test_past_the_limit_all_names_go_to_cluster_dns(hosts):
    text = "\n".join(f"192.0.2.7 host-{number}.example" for number in range(hosts))
    assert to_cluster(planned(configured(hosts=text))) == {"."}


@pytest.mark.parametrize(
    ("match", "zones"),
    [
        (
            {"names": ["*.Apps.Example.", "a.example", "x.cluster.local"]},
            {"apps.example", "a.example"},
        ),
        ({"domains": ["example"]}, {"example"}),
        ({"domains": ["."]}, {"."}),
        ({"regex": "^old"}, {"."}),
        ({"types": ["AAAA"]}, {"."}),
    ],
)
def test_the_names_of_policies_go_to_cluster_dns(match, zones):
    stubs = configured(stubDomains={"corp.apps.example": ["192.0.2.53"]})
    plan = planned(policy("site", answer(**match)), stubs)
    assert to_cluster(plan) == zones
    assert (mounted(plan), data_of(plan).get("stubDomains")) == (NAME, None)


def test_discovered_domains_go_to_cluster_dns_also_within_a_stub_domain():
    stubs = configured(stubDomains={"example": ["192.0.2.53"], "a.apps.example": ["192.0.2.53"]})
    plan = planned(policy("site", discover("Ingress", domains="apps.example")), stubs)
    assert to_cluster(plan) == {"apps.example"}
    assert list(json.loads(data_of(plan)["stubDomains"])) == ["example"]


def test_a_cache_without_an_available_pod_is_not_in_use():
    pods = children_of(planned())["DaemonSet", NAME] | {"status": {"desiredNumberScheduled": 2}}
    assert planned(pods).conditions[0].status == "False"


def test_the_managers_flags_decide_what_the_cache_follows():
    elsewhere = config_map("resolver", {"hosts": "192.0.2.7 printer.example"}, "infra")
    flags = [
        "--controllers=nodelocaldns,dnsconfig",
        "--dns-config-map=infra/resolver",
        "--cluster-domain-aliases=old.local",
    ]
    assert to_cluster(planned(elsewhere, TAKEN_OVER, flags=flags)) == {
        "printer.example",
        "old.local",
    }
    flags = ["--dns-upstreams=192.0.2.1"]
    assert to_cluster(planned(TAKEN_OVER, flags=flags)) == {"."}
    assert to_cluster(planned(flags=flags)) == set()


@pytest.mark.parametrize(("app", "zones"), [("dns", {"."}), ("other", set())])
def test_our_pods_in_kube_system_serve_kube_dns_only_if_it_selects_them(app, zones):
    labels = {"app.kubernetes.io/component": "manager", "app": app}
    pod = {"kind": "Pod", "metadata": {"name": "a", "namespace": "kube-system", "labels": labels}}
    flags = ["--dns-upstreams=192.0.2.1"]
    assert to_cluster(planned(TAKEN_OVER, pod, flags=flags)) == zones


def test_the_cache_refuses_what_cluster_dns_refuses():
    in_an_alias = configured(stubDomains={"a.old.local": ["192.0.2.53"]})
    flags = ["--cluster-domain-aliases=old.local"]
    assert "InvalidStubDomains" in reasons(planned(in_an_alias, flags=flags))
    assert "InvalidStubDomains" in reasons(
        planned(configured() | {"binaryData": {"hosts": "/w=="}})
    )


def test_a_second_family_is_warned_of_until_it_has_a_cache_of_its_own():
    dual_stack = service("kube-dns", "10.96.0.10", "fd00:10:96::a")
    assert reasons(planned(kube_dns=dual_stack)) == ["OneFamily"]
    plan = planned(kube_dns=dual_stack, secondaryDNSIP="fd00::a")
    pod = children_of(plan)["DaemonSet", NAME]["spec"]["template"]["spec"]
    listening = [container["args"][1] for container in pod["containers"]]
    assert listening == ["169.254.20.10,10.96.0.10", "fd00::a,fd00:10:96::a"]
    assert not plan.warnings
    assert isinstance(planned(secondaryDNSIP="169.254.20.11").outcome, Stalled)


@pytest.mark.parametrize("level", ["restricted", "baseline", "privileged"])
def test_a_namespace_that_refuses_the_pods_is_named_with_the_cure(level):
    labels = {"pod-security.kubernetes.io/enforce": level}
    plan = planned({"kind": "Namespace", "metadata": {"name": "kube-system", "labels": labels}})
    refused = isinstance(plan.outcome, Waiting) and "kubectl label" in plan.outcome.message
    assert refused == bool(plan.warnings) == (level != "privileged")


DENY = rule("rest", "Deny", "Any", direction="Egress")


@pytest.mark.parametrize(
    ("rules", "stopped"),
    [
        ([rule("rest", "Deny", "Any")], []),
        ([DENY], ["TCP", "UDP"]),
        ([rule("dns", "Allow", "UDP", direction="Egress", ports=["50-60"]), DENY], ["TCP"]),
        ([DENY | {"destinations": ["192.0.2.0/24"]}], []),
        ([rule("smtp", "Deny", "TCP", direction="Egress", ports=[25])], []),
    ],
)
def test_a_firewall_that_stops_the_caches_own_queries_is_warned_of(rules, stopped):
    plan = planned(cluster_firewall("base", *rules))
    assert [re.search(r"to (\w+) port 53", each)[1] for each in plan.status.warnings] == stopped


def test_only_rules_for_the_nodes_own_queries_decide_the_warning():
    def warned(*rules, **spec):
        rules = [{"name": f"r{at}", "direction": "Egress", **it} for at, it in enumerate(rules)]
        body = {"metadata": {"name": "a"}, "spec": {"clusterRules": rules, **spec}}
        return "QueriesDenied" in reasons(planned({"kind": "ClusterFirewall", **body}))

    deny, by_name = {"action": "Deny"}, {"action": "Allow", "destinationNames": ["a.example"]}
    assert warned(deny) and warned(by_name, deny)
    assert not warned({"action": "Allow", "destinations": ["10.0.0.0/8"]}, deny)
    assert warned(deny | {"protocolNumber": 17}) and not warned(deny | {"protocolNumber": 0})
    assert not warned(deny, pods={"podSelector": {}})
