import json

import pytest

from tests.support.cluster import Refused
from tests.support.contract import conditions
from tests.support.egress import (
    Router,
    copies,
    egress,
    port,
    rules_map,
    slice_addresses,
    slice_ports,
    wait_for_rest,
)
from tests.support.waiting import eventually, eventually_equal

pytestmark = pytest.mark.usefixtures("manager")
HTTPS = ("TCP", "192.0.2.5:443")


def not_ready(cluster, name, namespace, reason):
    found = cluster.wait_for("NetworkEgress", name, namespace, status="False", reason=reason)
    return conditions(found)["Ready"]["message"]


def owner(resource):
    (reference,) = resource["metadata"]["ownerReferences"]
    assert reference["controller"]
    return reference["uid"]


def test_an_egress_gets_a_service_a_rule_and_slices_in_netbirds_formats(
    cluster, manager, namespace, router
):
    endpoint = {
        "addresses": ["198.51.100.1"],
        "conditions": {"ready": True, "serving": True, "terminating": False},
        "nodeName": "node-1",
        "zone": "a",
        "hints": {"forZones": [{"name": "a"}], "forNodes": [{"name": "node-1"}]},
        "targetRef": {"kind": "Pod", "name": "relay", "namespace": router.namespace, "uid": "1"},
    }
    router.set_endpoints([endpoint])
    router.set_endpoints([{"addresses": ["2001:db8::1"]}], "b", "IPv6")
    eventually_equal(router.rules, [])
    before = len(manager.writes())
    assert router.add("db", namespace, "db.example.com", [port("sql", 5432)]) == {"sql": 10000}

    resource = cluster.get("NetworkEgress", "db", namespace)
    way = {"name": "sql", "port": 5432, "protocol": "TCP"}
    assert resource["status"]["ports"] == [
        way | {"forwarderPort": 10000, "dest": "db.example.com:5432"}
    ]
    service = cluster.get("Service", "db", namespace)
    labels = {
        "netbird.io/egress-router-name": "office",
        "netbird.io/egress-router-namespace": router.namespace,
    }
    assert service["metadata"]["labels"] == labels
    assert service["spec"]["ports"] == [way | {"targetPort": 5432}]
    assert "selector" not in service["spec"]
    assert owner(service) == resource["metadata"]["uid"]

    saved = router.config_map()
    text = '[{"protocol":"TCP","port":10000,"dest":"db.example.com:5432"}]'
    assert saved["data"] == {"rules.json": text}
    assert (
        owner(saved) == cluster.get("Service", router.service, router.namespace)["metadata"]["uid"]
    )

    eventually(lambda: len(copies(cluster, "db", namespace)) == 2)
    four, six = sorted(copies(cluster, "db", namespace), key=lambda copy: copy["addressType"])
    assert four["endpoints"] == [endpoint]
    assert (six["addressType"], six["endpoints"][0]["addresses"]) == ("IPv6", ["2001:db8::1"])
    assert four["ports"] == [{"name": "sql", "port": 10000, "protocol": "TCP"}]
    assert four["metadata"]["labels"] == labels | {
        "kubernetes.io/service-name": "db",
        "endpointslice.kubernetes.io/managed-by": "netbird-operator.netbird.io",
    }
    assert owner(four) == service["metadata"]["uid"]
    order = [write.resource for write in manager.writes()[before:]]
    assert order.index("configmaps") < order.index("endpointslices")

    cluster.delete("NetworkEgress", "db", namespace)
    eventually_equal(router.rules, [])
    eventually_equal(lambda: copies(cluster, "db", namespace), [])


def test_nothing_is_written_at_rest_or_after_a_restart(cluster, manager, namespace, router):
    router.set_endpoints([], "empty")
    ports = router.add("db", namespace)
    before = wait_for_rest(manager)
    assert manager.terminate() == 0
    manager.start()
    eventually(lambda: manager.metric("controller_runtime_reconcile_total", controller="egress"))
    assert wait_for_rest(manager) == before
    assert slice_ports(cluster, "db", namespace) == ports


def test_egresses_to_one_destination_share_a_rule_until_the_last_is_gone(
    cluster, namespace, router
):
    for name in "ab":
        cluster.create(egress(name, namespace, router))
    assert router.add("a", namespace) == router.add("b", namespace) == {"https": 10000}
    cluster.delete("NetworkEgress", "a", namespace)
    router.add("c", namespace, "2001:DB8:0::5")
    assert router.ports() == {HTTPS: 10000, ("TCP", "[2001:db8::5]:443"): 10001}


def test_one_more_egress_replans_no_other(cluster, manager, namespace, router):
    for number in range(20):
        cluster.create(egress(f"db-{number}", namespace, router))
    router.add("db-19", namespace)
    wait_for_rest(manager)
    before = manager.metric("controller_runtime_reconcile_total", controller="egress-slices")
    router.add("new", namespace, "192.0.2.6")
    after = manager.metric("controller_runtime_reconcile_total", controller="egress-slices")
    assert after - before < 10


def test_tcp_and_udp_to_one_port_are_two_rules(namespace, router):
    ports = router.add("dns", namespace, ports=[port("tcp", 53), port("udp", 53, "UDP")])
    assert router.rules() == [
        {"protocol": "TCP", "port": ports["tcp"], "dest": "192.0.2.5:53"},
        {"protocol": "UDP", "port": ports["udp"], "dest": "192.0.2.5:53"},
    ]
    assert ports["tcp"] != ports["udp"]


def test_routers_of_one_name_in_two_namespaces_never_mix(cluster, namespace, router):
    other = Router(cluster, addresses=["198.51.100.2"])
    router.add("a", namespace)
    other.add("b", namespace, "192.0.2.6")
    assert slice_addresses(cluster, "a", namespace) == ["198.51.100.1"]
    assert slice_addresses(cluster, "b", namespace) == ["198.51.100.2"]
    assert list(router.ports()) == [HTTPS]


def test_copies_follow_the_slices_that_kubernetes_makes(cluster, namespace):
    router = Router(cluster, addresses=(), selector={"app": "relay"})
    cluster.create(egress("db", namespace, router))
    not_ready(cluster, "db", namespace, "NoReadyEndpoints")
    eventually(lambda: cluster.get("ServiceAccount", "default", router.namespace))
    metadata = {"name": "relay", "namespace": router.namespace, "labels": {"app": "relay"}}
    spec = {"containers": [{"name": "relay", "image": "none"}], "nodeName": "egress-node"}
    cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "egress-node"}})
    try:
        cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        status = {"podIP": "198.51.100.7", "conditions": [{"type": "Ready", "status": "True"}]}
        cluster.patch("Pod", "relay", {"status": status}, router.namespace, "status")
        cluster.wait_for("NetworkEgress", "db", namespace)
        assert slice_addresses(cluster, "db", namespace) == ["198.51.100.7"]
        cluster.delete("Pod", "relay", router.namespace, gracePeriodSeconds=0)
        not_ready(cluster, "db", namespace, "NoReadyEndpoints")
        eventually_equal(lambda: slice_addresses(cluster, "db", namespace), [])
    finally:
        cluster.delete("Node", "egress-node")


def test_ready_follows_the_router_its_permission_and_its_endpoints(cluster, namespace):
    home = cluster.new_namespace("router")
    cluster.create(egress("db", namespace, (home, "office")))
    assert "forwarder-router-name=office" in not_ready(cluster, "db", namespace, "RouterNotFound")
    router = Router(cluster, namespace=home)
    cluster.wait_for("NetworkEgress", "db", namespace)

    router.annotate("isolate", "false")
    router.allow("other, another")
    assert namespace in not_ready(cluster, "db", namespace, "NamespaceNotAllowed")
    eventually_equal(lambda: (router.rules(), copies(cluster, "db", namespace)), ([], []))
    router.allow(f"other, {namespace}\n")
    cluster.wait_for("NetworkEgress", "db", namespace)

    router.set_endpoints([{"addresses": ["2001:db8::1"]}], "b", "IPv6")
    router.set_endpoints([{"addresses": ["198.51.100.1"], "conditions": {"ready": False}}])
    assert "IPv4" in not_ready(cluster, "db", namespace, "NoReadyEndpoints")
    cluster.delete("EndpointSlice", f"{router.service}-a", home)
    eventually_equal(lambda: slice_addresses(cluster, "db", namespace), ["2001:db8::1"])

    cluster.delete("Service", router.service, home)
    not_ready(cluster, "db", namespace, "RouterNotFound")
    eventually_equal(lambda: copies(cluster, "db", namespace), [])
    cluster.wait_gone("ConfigMap", router.service, home)


def test_a_second_forwarder_service_moves_nothing(cluster, namespace, router):
    router.add("db", namespace)
    second = cluster.create(router.body | {"metadata": router.body["metadata"] | {"name": "z"}})
    eventually(lambda: [e for e in cluster.events(second) if e["reason"] == "DuplicateRouter"])
    assert cluster.get("ConfigMap", "z", router.namespace) is None
    assert slice_addresses(cluster, "db", namespace) == ["198.51.100.1"]
    cluster.delete("Service", "z", router.namespace)


def test_labelled_services_without_an_egress_affect_no_other(cluster, namespace, router):
    router.add("orphan", namespace, "192.0.2.6")
    labels = cluster.get("Service", "orphan", namespace)["metadata"]["labels"]
    metadata = {"name": "stray", "namespace": namespace, "labels": labels}
    spec = {"ports": [{"port": 80}]}
    cluster.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
    cluster.delete("NetworkEgress", "orphan", namespace)
    router.add("db", namespace)
    eventually_equal(lambda: list(router.ports()), [HTTPS])
    eventually_equal(lambda: copies(cluster, "orphan", namespace), [])
    assert copies(cluster, "stray", namespace) == []


def test_a_users_service_of_the_same_name_is_left_alone(cluster, namespace, router):
    metadata, spec = {"name": "db", "namespace": namespace}, {"ports": [{"port": 80}]}
    theirs = cluster.create(
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}
    )
    cluster.create(egress("db", namespace, router, "192.0.2.6"))
    assert f"Service {namespace}/db exists" in not_ready(cluster, "db", namespace, "NameTaken")
    router.add("other", namespace)
    assert cluster.get("Service", "db", namespace) == theirs
    assert copies(cluster, "db", namespace) == []
    assert list(router.ports()) == [HTTPS]


def test_edited_and_deleted_children_are_repaired_with_the_same_port(cluster, namespace, router):
    ports = router.add("db", namespace)
    name = copies(cluster, "db", namespace)[0]["metadata"]["name"]
    edit = {"endpoints": [{"addresses": ["198.51.100.9"]}], "ports": [{"name": "https", "port": 1}]}
    cluster.patch("EndpointSlice", name, edit, namespace)
    eventually_equal(lambda: slice_addresses(cluster, "db", namespace), ["198.51.100.1"])
    for kind, victim in (("EndpointSlice", name), ("Service", "db")):
        cluster.delete(kind, victim, namespace)
        service = eventually(lambda: cluster.get("Service", "db", namespace))["metadata"]["uid"]
        eventually_equal(lambda: list(map(owner, copies(cluster, "db", namespace))), [service])
        assert slice_ports(cluster, "db", namespace) == ports


def test_what_a_user_sets_on_the_service_stays_unless_it_diverts_traffic(
    cluster, namespace, router
):
    router.add("db", namespace)
    ports = [port("https", 443) | {"appProtocol": "https"}, port("extra", 80)]
    edit = {"ports": ports, "selector": {"a": "b"}, "sessionAffinity": "ClientIP"}
    address = cluster.patch("Service", "db", {"spec": edit}, namespace)["spec"]["clusterIP"]
    eventually(lambda: "selector" not in cluster.get("Service", "db", namespace)["spec"])
    number = router.add("db", namespace, ports=[port("https", 8443)])["https"]

    wanted = [{"name": "https", "port": number, "protocol": "TCP", "appProtocol": "https"}]
    eventually_equal(lambda: [copy["ports"] for copy in copies(cluster, "db", namespace)], [wanted])
    spec = cluster.get("Service", "db", namespace)["spec"]
    assert [each["port"] for each in spec["ports"]] == [8443]
    assert (spec["clusterIP"], spec["sessionAffinity"]) == (address, "ClientIP")


def test_a_protocol_that_is_edited_on_the_service_is_put_back(cluster, namespace, router):
    def protocol():
        return cluster.get("Service", "db", namespace)["spec"]["ports"][0]["protocol"]

    router.add("db", namespace)
    cluster.patch("Service", "db", {"spec": {"ports": [port("https", 443, "UDP")]}}, namespace)
    eventually_equal(protocol, "TCP")


def test_a_service_turned_into_an_alias_is_turned_back(cluster, namespace, router):
    router.add("db", namespace)
    alias = {"spec": {"type": "ExternalName", "externalName": "other.example.com"}}
    cluster.patch("Service", "db", alias, namespace)
    eventually_equal(lambda: cluster.get("Service", "db", namespace)["spec"]["type"], "ClusterIP")
    cluster.wait_for("NetworkEgress", "db", namespace)


def test_a_config_map_for_something_else_is_not_adopted(cluster, namespace):
    home = cluster.new_namespace("router")
    body = rules_map("networkrouter-office-forwarder", home, []) | {"data": {"mine": "1"}}
    cluster.create(body)
    router = Router(cluster, namespace=home)
    cluster.create(egress("db", namespace, router))
    assert "ConfigMap" in not_ready(cluster, "db", namespace, "NameTaken")
    assert router.config_map()["data"] == {"mine": "1"}
    assert "ownerReferences" not in router.config_map()["metadata"]
    cluster.delete("ConfigMap", router.service, home)
    cluster.wait_for("NetworkEgress", "db", namespace)


def test_ports_of_an_existing_file_are_adopted_in_range_or_not(cluster, namespace):
    home = cluster.new_namespace("router")
    rules = [
        {"protocol": "TCP", "port": 45000, "dest": "192.0.2.5:443"},
        {"protocol": "TCP", "port": 10000, "dest": "gone.example.com:1"},
    ]
    text = "\ufeff" + json.dumps(rules, indent=2) + "\r\n"
    body = rules_map("networkrouter-office-forwarder", home, text)
    body["data"]["note"] = "mine"
    cluster.create(body)
    cluster.create(egress("db", namespace, (home, "office")))
    not_ready(cluster, "db", namespace, "RouterNotFound")
    router = Router(cluster, namespace=home)
    assert router.add("db", namespace) == {"https": 45000}
    assert router.add("new", namespace, "192.0.2.6") == {"https": 10001}
    assert sorted(router.ports().values()) == [10001, 45000]
    assert router.config_map()["data"]["note"] == "mine"


@pytest.mark.parametrize(
    "damage",
    [
        {"data": {"rules.json": '[{"protocol":"TC'}},
        {"data": {"rules.json": "[]"}},
        {"data": None},
        {"metadata": {"labels": None}},
        "delete",
    ],
    ids=["corrupt", "emptied", "key removed", "label removed", "deleted"],
)
def test_a_lost_file_is_rebuilt_without_touching_a_slice(cluster, namespace, router, damage):
    router.add("z", namespace, "192.0.2.9")
    router.add("a", namespace, "192.0.2.1", [port("a", 1), port("b", 2, "UDP")])
    ports, slices = router.ports(), cluster.list("EndpointSlice", namespace)
    if damage == "delete":
        cluster.delete("ConfigMap", router.service, router.namespace)
    else:
        cluster.patch("ConfigMap", router.service, damage, router.namespace)
    assert router.add("new", namespace) == {"https": 10003}
    assert router.ports() == ports | {HTTPS: 10003}
    assert copies(cluster, "a", namespace) + copies(cluster, "z", namespace) == slices


def test_a_freed_port_is_reused_last_and_a_full_range_stops_only_the_newcomer(
    cluster, manager, namespace, router
):
    assert router.add("a", namespace, "192.0.2.1") == {"https": 10000}
    assert router.add("a", namespace, "192.0.2.2") == {"https": 10001}
    four = [port(f"p{number}", number) for number in range(1, 5)]
    assert sorted(router.add("b", namespace, ports=four).values()) == [10002, 10003, 10004, 10005]
    assert router.add("c", namespace, "192.0.2.3") == {"https": 10000}

    cluster.create(egress("late", namespace, router, "192.0.2.4"))
    assert "10000-10005" in not_ready(cluster, "late", namespace, "PortRangeFull")
    assert router.add("sharing", namespace, "192.0.2.3") == {"https": 10000}
    wait_for_rest(manager)
    cluster.delete("NetworkEgress", "a", namespace)
    assert router.add("late", namespace, "192.0.2.4") == {"https": 10001}


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("db", {"target": {}}, "exactly one of ip and fqdn"),
        ("db", {"target": {"ip": {"address": "192.0.2.0/24"}}}, "spec.target.ip.address"),
        ("db", {"target": {"fqdn": {"hostname": "*.example.com"}}}, "spec.target.fqdn.hostname"),
        ("db", {"ports": []}, "at least 1"),
        ("db", {"ports": [port("a", 0)]}, "greater than or equal to 1"),
        ("db", {"ports": [port("a", 1, "SCTP")]}, "Unsupported value"),
        ("db", {"ports": [port("a", 1), port("a", 2)]}, "Duplicate value"),
        ("db", {"ports": [port("a", 1), port("b", 1)]}, "same number and protocol"),
        ("db.example", {}, "also a Service's"),
    ],
)
def test_a_bad_spec_is_refused_at_admission(cluster, name, change, cause):
    body = egress(name, "default", ("netbird", "office"))
    body["spec"] |= change
    with pytest.raises(Refused, match=cause):
        cluster.create(body, dryRun="All")


def test_the_router_cannot_be_changed(cluster, namespace):
    cluster.create(egress("db", namespace, ("netbird", "office")))
    with pytest.raises(Refused, match="immutable"):
        cluster.apply(egress("db", namespace, ("netbird", "lab")))
