"""`check --diff`, `explain packet` and `status` in a cluster with pods, sets and reports."""

import contextlib
from pathlib import Path

import pytest
import yaml

from dataplane.nft.model.failsafes import LOCAL_DNS
from tests.support.config_maps import config_map
from tests.support.firewall import address_set, report_as_agent, set_node_status
from tests.support.replica import Replica
from tests.support.tools import firewall, report, rule, tool
from tests.support.waiting import eventually

SAMPLES = Path(__file__).parents[3] / "config/samples/default-deny"
NODES = ["fleet-1", "fleet-2"]
PEERS = address_set("fleet-peers", addresses=["192.0.2.0/24"], nodes={})
OVERLAY = firewall(
    "fleet-overlay",
    rule("ipip", "Allow", protocol="IPIP", sourceSets=["fleet-peers"]),
    rule("pods", "Allow", interfaces=["cali*"]),
    rule("other", "Allow", protocolNumber=253, log=True),
    rule("ping", "Allow", protocol="ICMP", icmpTypes=[8]),
    priority=1,
)
REST = firewall("fleet-rest", rule("rest"))


@contextlib.contextmanager
def existing(cluster, *objects):
    try:
        for each in objects:
            made = cluster.create(each)
            if each["kind"] == "Pod" and "status" in each:
                name, namespace = made["metadata"]["name"], made["metadata"]["namespace"]
                cluster.patch("Pod", name, {"status": each["status"]}, namespace, "status")
        yield
    finally:
        for each in reversed(objects):
            key = each["kind"], each["metadata"]["name"], each["metadata"].get("namespace")
            cluster.delete(*key, gracePeriodSeconds=0)
            cluster.wait_gone(*key)


def node(number):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": f"fleet-{number}"},
        "spec": {"podCIDRs": [f"10.244.{number}.0/24"]},
        "status": {"addresses": [{"type": "InternalIP", "address": f"10.0.0.{number}"}]},
    }


def pod(name, address, container=(), **spec):
    spec |= {"nodeName": "fleet-1", "containers": [{"name": "a", "image": "a", **dict(container)}]}
    metadata = {"name": name, "namespace": "default"}
    body = {"metadata": metadata, "spec": spec, "status": {"podIPs": [{"ip": address}]}}
    return {"apiVersion": "v1", "kind": "Pod", **body}


def plugin(container, **env):
    variables = [{"name": name, "value": value} for name, value in env.items()]
    containers = [{"name": container, "image": "a", "env": variables}]
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": containers}}
    template["spec"]["nodeSelector"] = {"no": "node"}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    metadata = {"name": container, "namespace": "default"}
    return {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": spec}


CALICO = plugin("calico-node", CALICO_IPV4POOL_IPIP="Always", CLUSTER_TYPE="k8s,bgp")


@pytest.fixture(scope="module", autouse=True)
def fleet(cluster):
    eventually(lambda: cluster.get("ServiceAccount", "default", "default"))
    probed = {
        "readinessProbe": {"httpGet": {"port": "web"}},
        "ports": [{"name": "web", "containerPort": 80}],
    }
    objects = node(1), node(2), pod("fleet-web", "192.168.0.7", probed), PEERS, OVERLAY, REST
    with Replica(cluster, "firewall"), existing(cluster, *objects):
        for each in (OVERLAY, REST):
            cluster.wait_for("ClusterFirewall", each["metadata"]["name"])
        yield


@pytest.fixture
def check(connection):
    def run(*objects, flags=()):
        files = ["-"] if objects else []
        return report(
            "check", "--diff", connection, *flags, *files, stdin=yaml.safe_dump_all(objects)
        )

    return run


@pytest.fixture
def explain(connection):
    return lambda flags: report("explain", "packet", connection, "--node=fleet-1", *flags.split())


def changes(found):
    return [tuple(each.values()) for each in found["diff"]]


def cut(found):
    return " ".join(each["message"] for each in found["findings"])


def test_what_is_applied_has_no_diff(check):
    found = check(PEERS, OVERLAY, REST)
    assert (found["diff"], found["findings"]) == ([], [])


def test_a_changed_set_is_shown_at_the_rules_that_name_it(check):
    edited = address_set("fleet-peers", addresses=["192.0.2.0/24", "10.0.0.1/32", "10.1.0.0/16"])
    detail = "set fleet-peers gains 10.1.0.0/16; set fleet-peers loses 10.0.0.2"
    assert changes(check(edited)) == [("fleet-overlay", "change", "ipip", detail, NODES)]
    held = changes(check(flags=["--delete=addressset/fleet-peers"]))
    assert [each[:3] for each in held] == [("fleet-overlay", "held", "ipip")]
    missing = check(firewall("new", rule("a", ports=[1], sourceSets=["typo"])))
    assert "there is no AddressSet typo" in cut(missing)


def test_an_edit_that_would_empty_a_set_in_use_is_shown_as_held(check):
    nobody = {"selector": {"matchLabels": {"role": "wroker"}}}
    typo = check(address_set("fleet-peers", nodes=nobody))
    assert changes(typo) == []
    assert "fleet-peers would keep its members" in cut(typo)
    assert changes(check(address_set("fleet-peers", nodes=nobody, allowEmpty=True)))


def test_a_deletion_and_a_smaller_set_show_what_they_expose(cluster, connection, check):
    with existing(cluster, CALICO):
        found = check(flags=["--delete=clusterfirewall/fleet-overlay"])
        smaller = check(address_set("fleet-peers", addresses=["10.0.0.1"]))
    lost = "Allow Ingress IPIP from set fleet-peers"
    assert changes(found)[0] == ("fleet-overlay", "lose", "ipip", lost, NODES)
    for result in (found, smaller):
        (warning,) = result["findings"]
        assert (warning["file"], warning["object"]) == ("<cluster>", "ClusterFirewall fleet-rest")
        assert warning["message"].startswith("rule rest would cut Calico's IP-in-IP (IPIP), on ")
    result = tool("check", connection, "--delete=nope", code=1)
    assert "there is no ClusterFirewall nope to delete" in result.output


def test_a_deny_all_is_tried_on_what_the_cluster_needs(cluster, check):
    exporter = pod(
        "fleet-exporter", "10.0.0.1", {"ports": [{"containerPort": 9100}]}, hostNetwork=True
    )
    service = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "shop", "namespace": "default"},
    }
    service["spec"] = {"type": "NodePort", "ports": [{"port": 80, "nodePort": 30080}]}
    balancers = rule("lb", "Allow", [30080], sources=["203.0.113.0/24"])
    with existing(cluster, CALICO, exporter, service):
        inbound = cut(check(REST))
        outbound = cut(check(firewall("out", rule("all", direction="Egress"))))
        narrowed = cut(
            check(firewall("fleet-rest", balancers, rule("bgp", ports=[179]), rule("rest")))
        )
        audited = cut(check(firewall("fleet-rest", rule("rest"), mode="Audit")))
    # The exporter can still be reached by pods, and IP-in-IP is allowed.
    assert inbound == (
        "rule rest would cut Calico's BGP (TCP 179), Service default/shop (TCP 30080), on 2 nodes"
    )
    assert "kubelet" not in outbound  # its probes and its way to the API server are failsafes
    assert "the node's DNS lookups" in outbound
    assert narrowed == audited == ""


def test_a_deny_all_that_leaves_dns_only_udp_would_cut_the_node_cache(cluster, check):
    lookups = rule("dns", "Allow", [53], protocol="UDP", direction="Egress")
    only_udp = firewall("out", lookups, rule("all", direction="Egress"))
    cache = labelled("fleet-cache", "10.0.0.1", {"k8s-app": "node-local-dns"}, hostNetwork=True)
    with existing(cluster, cache):
        assert "the node cache's way to cluster DNS (TCP 53)" in cut(check(only_udp))
    assert "DNS" not in cut(check(only_udp))


@pytest.mark.parametrize(
    ("name", "installed", "need"),
    [
        ("calico", CALICO, "Calico's BGP (TCP 179)"),
        (
            "cilium",
            config_map("default", "cilium-config", {"tunnel-protocol": "geneve"}),
            "UDP 6081",
        ),
        ("flannel", plugin("kube-flannel"), "Flannel's vxlan backend (UDP 8472)"),
    ],
)
def test_each_sample_lets_its_network_plugin_through(cluster, check, name, installed, need):
    sample = list(yaml.safe_load_all((SAMPLES / f"{name}.yaml").read_text()))
    for each in sample:
        cluster.create(each, dryRun="All", fieldValidation="Strict")
    sample[-1]["spec"]["mode"] = "Enforce"
    alone = [f"--delete={each}" for each in ("fleet-overlay", "fleet-rest")]
    with existing(cluster, installed):
        assert check(*sample, flags=alone)["findings"] == []
        del sample[-1]["spec"]["clusterRules"][:-1]
        assert need in cut(check(*sample, flags=alone))


@pytest.mark.parametrize(
    ("flags", "deciding"),
    [
        ("--from 10.0.0.2 --protocol ipip", "Allow Ingress IPIP from set fleet-peers"),
        ("--from 10.0.0.2 --protocol-number 4", "Allow Ingress IPIP from set fleet-peers"),
        ("--from 10.0.0.3 --protocol IPIP", "Deny Ingress Any"),
        ("--from 10.0.0.3 --protocol-number 253", "Allow Ingress protocol 253 logged"),
        ("--from 10.0.0.3 --protocol ICMP", "Allow Ingress ICMP types 8"),
        ("--from 10.0.0.3 --protocol ICMP --icmp-type 13", "Deny Ingress Any"),
        ("--from 192.168.0.7 --port 80 --interface cali12", "Allow Ingress Any via cali*"),
        ("--from 192.168.0.7 --to 10.244.1.1 --port 80", "Deny Ingress Any"),
    ],
)
def test_explain_knows_every_field(explain, flags, deciding):
    assert explain(flags)["decidedBy"]["text"] == deciding


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        ("--from 10.244.2.5 --to 192.168.0.7", "goes to pod default/fleet-web"),
        ("--from 10.244.2.5 --to 10.244.1.9", "goes to pod range of fleet-1"),
        ("--from 10.244.1.9 --to 10.0.0.2", "goes to node fleet-2"),
        ("--from 10.244.1.9 --to 10.96.0.1", "goes to Service default/kubernetes"),
        (
            "--from 192.168.0.7 --to 192.0.2.1 --direction Egress",
            "comes from pod default/fleet-web",
        ),
        ("--from 10.0.0.1", "sends it to itself"),
    ],
)
def test_no_rule_sees_what_the_node_only_forwards(explain, flags, why):
    found = explain(f"{flags} --port 80")
    assert (found["verdict"], found["decidedBy"]) == ("Allow", None)
    assert why in found["unseen"]


def test_an_address_that_the_node_may_not_hold_is_not_said_to_be_denied(
    cluster, connection, explain
):
    metadata = {"name": "shop", "namespace": "default"}
    spec = {"type": "LoadBalancer", "ports": [{"port": 80}]}
    service = {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}
    status = {"status": {"loadBalancer": {"ingress": [{"ip": "203.0.113.5"}]}}}
    packet = "--from 198.51.100.1 --port 80 --to"
    with existing(cluster, service):
        cluster.patch("Service", "shop", status, "default", "status")
        for address, whose in ("203.0.113.5", "default/shop"), ("203.0.113.6", "not listed"):
            flags = "--node=fleet-1", *packet.split(), address
            text = tool("explain", "packet", connection, *flags).stdout
            assert f"Allow, unless the node holds {address}; then Deny\n" in text
            assert whose in text
            assert explain(f"{packet} {address}")["verdict"] == "Unknown"
        with existing(
            cluster, config_map("kube-system", "kube-proxy", {"config.conf": "mode: ipvs"})
        ):
            for address in "203.0.113.5", "10.96.0.1":
                assert explain(f"{packet} {address}")["verdict"] == "Deny"


def test_the_kubelets_probes_pass_an_egress_deny(cluster, explain):
    with existing(cluster, firewall("fleet-out", rule("all", direction="Egress"))):
        cluster.wait_for("ClusterFirewall", "fleet-out")
        to_the_pod = "--direction Egress --to 192.168.0.7 --port"
        assert [explain(f"{to_the_pod} {it}")["verdict"] for it in (80, 81)] == ["Allow", "Deny"]


def test_a_port_that_no_rule_can_close_is_not_said_to_be_denied(cluster, check, explain):
    metadata = {"name": "shop", "namespace": "default"}
    spec = {"type": "NodePort", "ports": [{"port": 80, "nodePort": 30080}]}
    service = {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}
    cilium = config_map("default", "cilium-config", {"kube-proxy-replacement": "true"})
    host_port = {"containerPort": 80, "hostPort": 8080}
    closing, packet = firewall("new", rule("shop", ports=[30080])), "--from 192.0.2.1 --port"
    assert "inbound TCP 22 is a failsafe" in cut(check(firewall("new", rule("ssh", ports=[22]))))
    with existing(cluster, service):
        assert (explain(f"{packet} 30080")["verdict"], cut(check(closing))) == ("Deny", "")
        with existing(cluster, cilium, pod("hosted", "192.168.0.8", {"ports": [host_port]})):
            assert "takes host ports" in explain(f"{packet} 8080")["unseen"]
            assert "Cilium's kube-proxy replacement" in explain(f"{packet} 30080")["unseen"]
            assert explain(f"{packet} 30081")["verdict"] == "Deny"
            assert "it would not be Enforced: rule shop" in cut(check(closing))


def test_the_diff_counts_what_a_node_holds_already(check):
    sets = [address_set(f"s{n}", addresses=["192.0.2.1"]) for n in range(64)]
    rules = (rule(f"r{n}", ports=[1000 + n], sourceSets=[f"s{n}"]) for n in range(64))
    found = cut(check(*sets, firewall("new", *rules)))
    assert found == "the node fleet-1 would hold 65 AddressSets, and the limit is 64"


def test_queries_to_the_node_cache_pass_a_deny_all(cluster, explain):
    cache = plugin("node-cache")
    cache["metadata"]["labels"] = {"k8s-app": "node-local-dns"}
    [container] = cache["spec"]["template"]["spec"]["containers"]
    container |= {"command": ["/node-cache", "-localip"], "args": ["169.254.20.10"]}
    query = "--from 192.168.0.7 --to 169.254.20.10 --protocol UDP --port 53"
    assert explain(query)["rulesSay"] == "Deny"
    with existing(cluster, cache):
        assert explain(query)["failsafe"] == LOCAL_DNS


def test_a_node_that_has_rebooted_is_not_said_to_deny(cluster, connection, explain):
    packet, status = "--from 192.0.2.1 --port 80", ("status", connection, "--controllers=firewall")
    set_node_status(cluster, "fleet-1", nodeInfo={"bootID": "first"})
    for name in ("fleet-overlay", "fleet-rest"):
        report_as_agent(cluster, f"{name}-fleet-1", bootID="first")
    assert (explain(packet)["verdict"], explain(packet)["enforced"]) == ("Deny", True)

    set_node_status(cluster, "fleet-1", nodeInfo={"bootID": "second"})
    found = explain(packet)
    assert (found["verdict"], found["rulesSay"], found["enforced"]) == ("Unknown", "Deny", False)
    assert "the node has rebooted" in found["notes"][0]
    assert explain("--from 192.0.2.1 --port 22")["verdict"] == "Allow"
    rows = {each["name"]: each["reason"] for each in report(*status, code=1)["resources"]}
    assert rows["fleet-rest-fleet-1"] == "NodeRebooted"


OUT = {"direction": "Egress"}
WEB = {"podSelector": {"matchLabels": {"app": "web"}}}
MIRRORS = rule("mirrors", "Allow", [443], destinationNames=["*.Mirror.example."], pods=WEB, **OUT)
PRIVATE = rule("private", destinations=["172.16.0.0/12", "1.0.0.0/8"], **OUT)
IN_DEFAULT = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "default"}}}
FOR_PODS = firewall("fleet-pods", PRIVATE, MIRRORS, rule("rest", **OUT), pods=IN_DEFAULT)


def labelled(name, address, labels, **spec):
    made = pod(name, address, **spec)
    made["metadata"]["labels"] = labels
    return made


@pytest.fixture(scope="class")
def with_pods(cluster):
    pods = [
        labelled("fleet-app", "192.168.0.8", {"app": "web"}),
        labelled("fleet-host", "10.0.0.1", {"app": "web"}, hostNetwork=True),
    ]
    with existing(cluster, *pods, FOR_PODS):
        cluster.wait_for("ClusterFirewall", "fleet-pods")
        yield


@pytest.mark.usefixtures("with_pods")
class TestNamesAndPods:
    @pytest.mark.parametrize(
        ("flags", "verdict", "deciding"),
        [
            ("--pod default/fleet-app --to eu.mirror.example", "Allow", "mirrors"),
            ("--pod default/fleet-app --to mirror.example", "Deny", "rest"),
            ("--pod default/fleet-app --to eu.mirror.example --to 172.16.0.1", "Deny", "private"),
            ("--pod default/fleet-app --to 198.51.100.1", "Deny", "rest"),
            ("--pod default/fleet-app --to 192.168.0.7", "Allow", None),
            ("--pod default/fleet-app --to 224.0.0.251", "Allow", None),
            ("--pod default/fleet-web --to eu.mirror.example", "Deny", "rest"),
            ("--pod default/fleet-host --to other.example", "Allow", None),
            ("--node fleet-1 --to other.example", "Allow", None),
            ("--node fleet-1 --from 192.168.0.8 --to other.example", "Deny", "rest"),
        ],
    )
    def test_explain_judges_a_pod_by_the_rules_for_it(self, connection, flags, verdict, deciding):
        found = report("explain", "packet", connection, "--port=443", *flags.split())
        assert (found["rulesSay"], (found["decidedBy"] or {}).get("rule")) == (verdict, deciding)

    def test_a_pods_packet_to_a_node_meets_that_nodes_rules(self, connection):
        flags = "--pod=default/fleet-app", "--to=10.0.0.2", "--port=443"
        found = report("explain", "packet", connection, *flags)
        assert (found["node"], found["decidedBy"]["firewall"]) == ("fleet-2", "fleet-rest")

    @pytest.mark.parametrize(("mode", "verdict"), [("VIP", "Allow"), ("Proxy", "Deny")])
    def test_a_load_balancer_that_proxies_is_outside(self, cluster, connection, mode, verdict):
        spec = {"type": "LoadBalancer", "ports": [{"port": 443}]}
        metadata = {"name": "fleet-balanced", "namespace": "default"}
        status = {"loadBalancer": {"ingress": [{"ip": "198.51.100.7", "ipMode": mode}]}}
        flags = "--pod=default/fleet-app", "--to=198.51.100.7", "--port=443"
        service = {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}
        with existing(cluster, service):
            cluster.patch("Service", "fleet-balanced", {"status": status}, "default", "status")
            assert report("explain", "packet", connection, *flags)["rulesSay"] == verdict

    def test_the_diff_gives_a_set_the_addresses_of_pods(self, check):
        nodes = {"types": ["InternalIP", "PodIP"]}
        found = check(address_set("fleet-peers", addresses=["192.0.2.0/24"], nodes=nodes))
        assert [it["detail"] for it in found["diff"]] == [
            "set fleet-peers gains 192.168.0.7,192.168.0.8"
        ]

    def test_the_diff_counts_the_clusters_set_towards_a_nodes_limit(self, check):
        rules = (rule(f"r{a}", sourceSets=[f"s{a}{b}" for b in range(7)]) for a in range(9))
        assert "the node fleet-1 would hold" in cut(check(firewall("new", *rules)))

    def test_the_diff_names_the_names_and_the_pods(self, check):
        assert check(FOR_PODS)["diff"] == []
        rules = [PRIVATE, MIRRORS | {"destinationNames": ["a.example"]}, rule("rest", **OUT)]
        found = check(firewall("fleet-pods", *rules, pods=WEB))
        assert [(each["change"], each["detail"]) for each in found["diff"]] == [
            ("change", "destinations gain a.example; destinations lose *.mirror.example"),
            ("change", "is for pods app=web, and no longer for all pods in namespace default"),
            ("lose", "1 pod: default/fleet-web"),
        ]
        assert found["findings"] == []

    def test_the_diff_warns_of_a_misspelt_label_and_of_cutting_the_clusters_dns(
        self, cluster, check
    ):
        typo = {"podSelector": {"matchLabels": {"app": "wbe"}}}
        assert cut(check(firewall("new", PRIVATE, pods=typo))) == "selects no running pod"
        assert "none of the firewall's" in cut(
            check(firewall("new", PRIVATE | {"pods": typo}, pods={}))
        )
        lookups = rule("dns", "Allow", [53], **OUT) | {"protocol": "UDP"}
        with existing(cluster, labelled("fleet-dns", "192.168.0.9", {"k8s-app": "kube-dns"})):
            assert "cut the cluster DNS's way to its upstreams" in cut(check(FOR_PODS))
            assert cut(check(firewall("fleet-pods", lookups, rule("rest", **OUT), pods={}))) == ""
