import json

import pytest

from manager.runtime.plan import Progressing, Ready, Stalled, Waiting
from netsteward.install.bundle import Install
from tests import golden
from tests.support.nodelocaldns import (
    NAME,
    children_of,
    config_map,
    container_of,
    flags_of,
    kube_proxy,
    plan_for,
    resource,
    service,
)

KUBE_DNS = service("kube-dns", "10.96.0.10")
UPSTREAM = service("kube-dns-upstream", "10.96.7.7")
IPTABLES = (KUBE_DNS, UPSTREAM, kube_proxy(""))


def rendered(plan):
    children = children_of(plan)
    return children["DaemonSet", NAME], children["ConfigMap", NAME]["data"]["Corefile"]


@pytest.mark.parametrize("case", golden.CASES)
def test_the_golden_files_are_current(case):
    assert golden.render(case) == golden.golden_file(case).read_text(), "run `make golden`"


@pytest.mark.parametrize("mode", ["", "iptables", "nftables"])
def test_the_cache_takes_both_addresses_where_kube_proxy_lets_it(mode):
    plan = plan_for(resource(), KUBE_DNS, UPSTREAM, kube_proxy(mode))
    daemon_set, corefile = rendered(plan)
    assert flags_of(daemon_set)["-localip"] == "169.254.20.10,10.96.0.10"
    assert corefile.count("bind 169.254.20.10 10.96.0.10\n") == 4
    assert corefile.count("forward . __PILLAR__CLUSTER__DNS__ {") == 3
    assert corefile.count("forward . __PILLAR__UPSTREAM__SERVERS__\n") == 1
    running = plan_for(resource(), KUBE_DNS, UPSTREAM, kube_proxy(mode), installed())
    assert running.conditions[0].status == "True"


@pytest.mark.parametrize(
    ("around", "why"),
    [
        ([KUBE_DNS, kube_proxy("ipvs")], "IPVS mode"),
        ([KUBE_DNS], "there is no config.conf in ConfigMap kube-system/kube-proxy"),
        ([KUBE_DNS, kube_proxy("kernelspace")], "'kernelspace'"),
        ([service("kube-dns", "10.96.0.10", selector=None), kube_proxy("")], "has no selector"),
    ],
)
def test_otherwise_it_takes_the_local_address_alone_and_says_why(around, why):
    plan = plan_for(resource(), UPSTREAM, *around)
    daemon_set, corefile = rendered(plan)
    assert flags_of(daemon_set)["-localip"] == "169.254.20.10"
    assert corefile.count("bind 169.254.20.10\n") == 4
    assert corefile.count("forward . 10.96.0.10 {") == 3
    assert "__PILLAR__UPSTREAM__SERVERS__" in corefile
    assert "kubelet's clusterDNS must be 169.254.20.10" in plan.conditions[0].message
    assert why in plan.conditions[0].message


def test_dns_servers_in_another_namespace_are_reached_by_their_own_address():
    upstream = service("kube-dns-upstream", "10.96.7.7", namespace="cache")
    around = KUBE_DNS, upstream, kube_proxy("")
    plan = plan_for(resource(namespace="cache"), *around, flags=["--nodelocaldns-namespace=cache"])
    assert flags_of(rendered(plan)[0])["-localip"] == "169.254.20.10"


def test_the_address_of_netstewards_own_service_is_never_taken_from_it():
    (own,) = (each for each in Install().manager() if each["metadata"]["name"] == "netsteward-dns")
    own["spec"]["clusterIPs"] = ["10.96.0.53"]
    plan = plan_for(resource(clusterIP="10.96.0.53"), own, *IPTABLES)
    daemon_set, corefile = rendered(plan)
    assert flags_of(daemon_set)["-localip"] == "169.254.20.10"
    assert "forward . 10.96.0.53 {" in corefile


def test_an_address_that_no_service_has_is_taken_with_a_warning():
    plan = plan_for(resource(clusterIP="10.96.0.53"), UPSTREAM, kube_proxy(""))
    assert flags_of(rendered(plan)[0])["-localip"] == "169.254.20.10,10.96.0.53"
    assert [warning.reason for warning in plan.warnings] == ["UnknownClusterIP"]


@pytest.mark.parametrize(("server", "used"), [("169.254.20.10", "True"), ("10.96.0.10", "False")])
def test_the_kubelets_configuration_tells_whether_pods_use_a_local_cache(server, used):
    kubelet = config_map("kubelet-config", {"kubelet": f"clusterDNS:\n- {server}\n"})
    around = resource(), KUBE_DNS, UPSTREAM, kube_proxy("ipvs"), kubelet
    assert plan_for(*around, installed()).conditions[0].status == used


def test_a_cache_is_not_in_use_before_it_has_pods():
    first = plan_for(resource(), *IPTABLES)
    just_made = plan_for(resource(), *IPTABLES, children_of(first)["DaemonSet", NAME])
    assert [each.conditions[0].reason for each in (first, just_made)] == ["NoPods", "NoPods"]


def test_the_corefile_the_probes_and_the_flag_agree_on_the_health_port():
    daemon_set, corefile = rendered(plan_for(resource(healthPort=8099), *IPTABLES))
    assert "health 169.254.20.10:8099\n" in corefile
    assert flags_of(daemon_set)["-health-port"] == "8099"
    for probe in ("livenessProbe", "readinessProbe"):
        assert container_of(daemon_set)[probe]["httpGet"]["port"] == 8099


def test_an_ipv6_address_has_brackets_only_where_a_port_follows():
    dual_stack = service("kube-dns", "10.96.0.10", "fd00:10:96::a")
    plan = plan_for(resource(dnsIP="FD00:0::A"), dual_stack, UPSTREAM, kube_proxy(""))
    daemon_set, corefile = rendered(plan)
    assert "health [fd00::a]:8080\n" in corefile
    assert "bind fd00::a fd00:10:96::a\n" in corefile
    assert container_of(daemon_set)["livenessProbe"]["httpGet"]["host"] == "fd00::a"


def test_forward_all_sends_every_zone_to_the_cluster():
    _, corefile = rendered(plan_for(resource(forwardAll=True), *IPTABLES))
    assert corefile.count("forward . __PILLAR__CLUSTER__DNS__ {") == corefile.count("forward") == 4


@pytest.mark.parametrize(
    ("spec", "reason", "cause"),
    [
        ({"dnsIP": "fd00::a"}, "MixedFamilies", "10.96.0.10 (Service kube-system/kube-dns)"),
        ({"clusterIP": "fd00:10:96::a"}, "MixedFamilies", "set spec.dnsIP, such as fd00::a"),
        ({"dnsIP": "10.96.0.10"}, "InvalidSpec", "must differ"),
        ({"dnsIP": "0.0.0.0"}, "InvalidSpec", "spec.dnsIP"),
        ({"dnsIP": "fe80::1%x {\n}"}, "InvalidSpec", "spec.dnsIP"),
        ({"clusterIP": "10.96.7.7"}, "InvalidSpec", "that of kube-dns-upstream"),
        ({"dnsDomain": "a {\n  import /etc\n}"}, "InvalidSpec", "spec.dnsDomain"),
        ({"dnsDomain": "in-addr.arpa"}, "InvalidSpec", "spec.dnsDomain"),
        ({"version": "9.9.9"}, "InvalidSpec", "choose from 1.23.1"),
        ({"channel": "beta"}, "InvalidSpec", "only stable"),
    ],
)
def test_a_bad_spec_stalls_and_leaves_the_children_alone(spec, reason, cause):
    plan = plan_for(resource(**spec), *IPTABLES)
    assert (type(plan.outcome), plan.outcome.reason, plan.stages) == (Stalled, reason, None)
    assert cause in plan.outcome.message


@pytest.mark.parametrize(
    ("spec", "tag"),
    [
        ({}, "k8s-dns-node-cache:1.26.4"),
        ({"version": "1.25.0", "channel": "ignored"}, "k8s-dns-node-cache:1.25.0"),
        ({"version": "1.15.0"}, "k8s-dns-node-cache:1.26.4"),
        ({"version": "9.9.9", "image": "mirror.example/cache:1"}, "mirror.example/cache:1"),
    ],
)
def test_the_image(spec, tag):
    assert container_of(rendered(plan_for(resource(**spec), *IPTABLES))[0])["image"].endswith(tag)


@pytest.mark.parametrize("around", [[], [service("kube-dns", "None")]])
def test_the_cluster_dns_address_is_waited_for_and_never_guessed(around):
    plan = plan_for(resource(), *around)
    assert (type(plan.outcome), plan.stages) == (Waiting, None)
    assert plan.status.detected.cluster_ip is None


def test_the_upstream_service_copies_the_service_that_has_the_cluster_address():
    other = service("rke2-coredns", "10.43.0.10", selector={"app": "rke2"})
    plan = plan_for(resource(clusterIP="10.43.0.10"), other, KUBE_DNS)
    spec = children_of(plan)["Service", "kube-dns-upstream"]["spec"]
    assert spec["selector"] == {"app": "rke2"}
    assert [port["targetPort"] for port in spec["ports"]] == [1053, 1053]


def test_the_domain_comes_from_the_first_source_that_has_one():
    kubelet = config_map("kubelet-config", {"kubelet": "clusterDomain: Kubelet.Test.\n"})
    corefile = ".:53 {\n  # kubernetes old.test\n  kubernetes in-addr.arpa core.test {\n  }\n}\n"
    coredns = config_map("coredns", {"Corefile": corefile})

    def domain(subject, *around):
        found = plan_for(subject, *around, flags=["--cluster-domain=flag.test"])
        return found.status.detected.dns_domain.value

    assert domain(resource(dnsDomain="spec.test"), kubelet, coredns) == "spec.test"
    assert domain(resource(), kubelet, coredns) == "kubelet.test"
    assert (
        domain(resource(), config_map("kubelet-config", {"kubelet": "["}), coredns) == "core.test"
    )
    assert domain(resource()) == "flag.test"


@pytest.mark.parametrize(
    ("stubs", "reasons"),
    [
        ({"corp.example": ["192.0.2.53", "[2001:db8::1]:5353"]}, []),
        ({"consul": ["consul-dns.consul.svc.cluster.local"]}, ["StubServerByName"]),
        ({"in-addr.arpa": ["192.0.2.53"]}, ["StubDomainClash"]),
        ({"corp.example": []}, ["InvalidStubDomains"]),
    ],
)
def test_stub_domains_that_the_cache_cannot_load_are_warned_of(stubs, reasons):
    config = config_map("kube-dns", {"stubDomains": json.dumps(stubs)})
    plan = plan_for(resource(), config, *IPTABLES)
    assert [warning.reason for warning in plan.warnings] == reasons
    assert plan.status.warnings == tuple(warning.message for warning in plan.warnings)
    assert plan.stages


def test_no_pod_starts_before_the_upstream_address_is_known():
    assert ("DaemonSet", NAME) not in children_of(plan_for(resource(), KUBE_DNS))


def installed(**status):
    daemon_set, _ = rendered(plan_for(resource(), *IPTABLES))
    daemon_set["metadata"]["generation"] = 2
    counts = {"desiredNumberScheduled": 3, "updatedNumberScheduled": 3, "numberAvailable": 3}
    return daemon_set | {"status": {"observedGeneration": 2} | counts | status}


def test_the_pods_are_left_alone_while_the_upstream_service_is_made_again():
    plan = plan_for(resource(), KUBE_DNS, kube_proxy(""), installed())
    assert rendered(plan)[0]["spec"] == installed()["spec"]


@pytest.mark.parametrize(
    ("spec", "status", "outcome"),
    [
        ({}, {}, Ready),
        ({"healthPort": 8099}, {}, Progressing),
        ({}, {"observedGeneration": 1}, Progressing),
        ({}, {"updatedNumberScheduled": 2}, Progressing),
        ({}, {"numberAvailable": 2}, Waiting),
    ],
)
def test_only_a_finished_rollout_of_the_current_spec_is_ready(spec, status, outcome):
    assert type(plan_for(resource(**spec), installed(**status), *IPTABLES).outcome) is outcome


def test_an_adopted_selector_stays_with_the_labels_that_satisfy_it():
    found = installed()
    expression = {"key": "tier", "operator": "In", "values": ["dns"]}
    selector = {"matchLabels": {"k8s-app": "nodelocaldns"}, "matchExpressions": [expression]}
    labels = {"k8s-app": "nodelocaldns", "tier": "dns"}
    found["spec"]["selector"] = selector
    found["spec"]["template"]["metadata"]["labels"] = labels | {"chart": "old"}
    children = children_of(plan_for(resource(), found, *IPTABLES))
    spec = children["DaemonSet", NAME]["spec"]
    assert (spec["selector"], spec["template"]["metadata"]["labels"]) == (selector, labels)
    assert children["Service", NAME]["spec"]["selector"] == labels


def test_of_two_resources_of_one_age_the_one_with_the_children_is_first():
    a, b = resource("a"), resource("b")
    for each in (a, b):
        each["metadata"] |= {"uid": each["metadata"]["name"], "creationTimestamp": "2026-01-01"}
    assert plan_for(b, a, *IPTABLES).outcome.reason == "Duplicate"
    owned = installed()
    owner = {"apiVersion": "", "kind": "", "name": "b", "uid": "b", "controller": True}
    owned["metadata"]["ownerReferences"] = [owner]
    assert plan_for(b, a, owned, *IPTABLES).stages
    assert "kube-system/b" in plan_for(a, b, owned, *IPTABLES).outcome.message
