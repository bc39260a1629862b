import json
import threading

import pytest

from tests.support.cluster import unique
from tests.support.contract import conditions
from tests.support.egress import Router, copies, egress, port, slice_ports, wait_for_rest
from tests.support.isolation import admitted, relay_ports
from tests.support.waiting import eventually, eventually_equal

pytestmark = pytest.mark.usefixtures("manager")
SELECTOR = {"app": "relay"}


@pytest.fixture
def router(cluster):
    made = Router(cluster, selector=SELECTOR)
    yield made
    cluster.delete("Service", made.service, made.namespace)


@pytest.fixture
def other(cluster):
    name = cluster.new_namespace()
    yield name
    cluster.request("DELETE", cluster.path("NetworkEgress", None, name))


def refusal(cluster, name, namespace, reason="TargetNotAllowed"):
    found = cluster.wait_for("NetworkEgress", name, namespace, status="False", reason=reason)
    return conditions(found)["Ready"]["message"]


def policy(router):
    return router.cluster.get("NetworkPolicy", router.service, router.namespace)


def dests(router):
    return {dest for _, dest in router.ports()}


def test_a_namespace_reaches_only_its_targets_even_where_another_has_the_rule(
    cluster, namespace, other, router
):
    router.annotate("allowed-targets", {namespace: ["192.0.2.0/24"], other: ["*.b.example"]})
    router.add("db", namespace)
    cluster.create(egress("db", other, router))
    assert f"namespace {other} reach 192.0.2.5:443" in refusal(cluster, "db", other)
    router.add("own", other, "db.b.example")
    assert copies(cluster, "db", other) == []
    assert "ports" not in cluster.get("NetworkEgress", "db", other)["status"]


def test_taking_a_target_away_removes_its_rule_and_no_other(cluster, namespace, router):
    ports = router.add("db", namespace, ports=[port("a", 1), port("b", 2)])
    router.annotate("allowed-targets", {namespace: ["192.0.2.5:1"]})
    assert "192.0.2.5:2" in refusal(cluster, "db", namespace)
    eventually_equal(router.ports, {("TCP", "192.0.2.5:1"): ports["a"]})
    eventually_equal(lambda: slice_ports(cluster, "db", namespace), {"a": ports["a"]})
    router.annotate("allowed-targets", {})
    eventually_equal(lambda: (router.rules(), copies(cluster, "db", namespace)), ([], []))
    router.annotate("allowed-targets", None)
    cluster.wait_for("NetworkEgress", "db", namespace)


@pytest.mark.parametrize(
    ("name", "text"),
    [("allowed-targets", '{"a": ['), ("isolate", "yes")],
    ids=["targets", "isolate"],
)
def test_an_annotation_that_does_not_parse_admits_nothing_new_and_keeps_what_runs(
    cluster, namespace, other, router, name, text
):
    router.annotate("isolate", "true")
    ports = router.add("db", namespace)
    before = router.ports(), copies(cluster, "db", namespace)
    service = router.annotate(name, text)
    eventually(lambda: [e for e in cluster.events(service) if e["reason"] == "InvalidAnnotation"])
    cluster.create(egress("new", namespace, router, "192.0.2.6"))
    cluster.create(egress("same-rule", other, router))
    assert f"netsteward.dev/{name}" in refusal(cluster, "new", namespace)
    refusal(cluster, "same-rule", other)
    cluster.delete("ConfigMap", router.service, router.namespace)
    eventually_equal(lambda: (router.ports(), copies(cluster, "db", namespace)), before)
    cluster.wait_for("NetworkEgress", "db", namespace)
    assert relay_ports(policy(router), namespace) == {*ports.values()}
    assert relay_ports(policy(router), other) == set()
    router.annotate(name, None)
    cluster.wait_for("NetworkEgress", "new", namespace)


def test_isolation_opens_each_port_to_its_users_and_leaves_probes_and_scrapes_open(
    cluster, manager, namespace, other, router
):
    shared = router.add("db", namespace)["https"]
    assert policy(router) is None
    router.annotate("allowed-targets", {"*": ["192.0.2.5"]})  # limits imply it
    eventually(lambda: policy(router))
    router.add("db", other)
    own = router.add("dns", other, ports=[port("dns", 53, "UDP")])["dns"]
    written = policy(router)
    assert written["spec"]["podSelector"] == {"matchLabels": SELECTOR}
    everybody = admitted(written, "monitoring")
    assert {("TCP", "metrics"), ("TCP", "probes"), ("TCP", 8080), ("TCP", 8081)} <= everybody
    assert admitted(written, namespace) - everybody == {("TCP", shared)}
    assert admitted(written, other) - everybody == {("TCP", shared), ("UDP", own)}

    for edit in {"ingress": [{}]}, {"podSelector": {"matchLabels": {"no": "pod"}}}:
        cluster.patch("NetworkPolicy", router.service, {"spec": edit}, router.namespace)
        eventually_equal(lambda: policy(router)["spec"], written["spec"])
    before = wait_for_rest(manager)
    assert manager.terminate() == 0
    manager.start()
    passes = "controller_runtime_reconcile_total"
    eventually(lambda: manager.metric(passes, controller="egress-isolation"))
    assert wait_for_rest(manager) == before

    router.annotate("isolate", "false")
    cluster.wait_gone("NetworkPolicy", router.service, router.namespace)


def history(cluster, kind, router, since):
    """Each version of the router's object of this kind, with its revision."""
    query = {"watch": "1", "resourceVersion": since, "timeoutSeconds": "1"}
    url = cluster.plane.server + cluster.path(kind, None, router.namespace)
    events = map(json.loads, cluster.http.get(url, params=query, timeout=60).text.splitlines())
    objects = (it["object"] for it in events if it["object"]["metadata"]["name"] == router.service)
    return [(int(each["metadata"]["resourceVersion"]), each) for each in objects]


def test_at_no_moment_is_a_port_open_to_a_namespace_that_it_is_not_for(
    cluster, namespace, other, router
):
    eventually_equal(router.rules, [])
    since = router.annotate("isolate", "true")["metadata"]["resourceVersion"]
    whole_range = [port(f"p{number}", number) for number in range(1, 7)]
    hosts = {namespace: "a.example", other: "b.example"}
    router.add("db", namespace, hosts[namespace], whole_range)
    cluster.create(egress("db", other, router, hosts[other], whole_range))
    refusal(cluster, "db", other, "PortRangeFull")
    cluster.delete("NetworkEgress", "db", namespace)
    cluster.wait_for("NetworkEgress", "db", other)

    versions = [
        it
        for kind in ("ConfigMap", "NetworkPolicy")
        for it in history(cluster, kind, router, since)
    ]
    in_force, rules, opened = None, [], set()
    for _, each in sorted(versions, key=lambda version: version[0]):
        if each["kind"] == "ConfigMap":
            rules = json.loads(each["data"]["rules.json"])
        else:
            in_force = each
        for rule in rules:
            assert in_force, "a rule was saved before the policy existed"
            for tenant, host in hosts.items():
                if ("TCP", rule["port"]) in admitted(in_force, tenant):
                    assert rule["dest"].startswith(host)
                    opened.add((tenant, rule["port"]))
    assert len(opened) == 12


def test_a_strangers_policy_of_the_same_name_is_left_alone_and_opens_no_port(
    cluster, namespace, router
):
    router.add("old", namespace)
    metadata = {"name": router.service, "namespace": router.namespace}
    header = {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy"}
    theirs = cluster.create({**header, "metadata": metadata, "spec": {"podSelector": {}}})
    service = router.annotate("isolate", "true")
    eventually(lambda: [e for e in cluster.events(service) if e["reason"] == "NameTaken"])
    cluster.create(egress("new", namespace, router, "192.0.2.6"))
    for name in "old", "new":
        refusal(cluster, name, namespace, "NotIsolated")
    cluster.delete("NetworkEgress", "old", namespace)
    eventually_equal(router.rules, [])
    assert policy(router) == theirs


def test_a_router_with_limits_and_no_selector_admits_nothing_new_until_its_owner_decides(
    cluster, namespace
):
    router = Router(cluster)
    router.add("old", namespace)
    router.allow(namespace)
    cluster.create(egress("new", namespace, router, "192.0.2.6"))
    assert "needs a selector" in refusal(cluster, "new", namespace)
    assert dests(router) == {"192.0.2.5:443"}
    router.annotate("isolate", "false")
    cluster.wait_for("NetworkEgress", "new", namespace)


def add_pod(cluster, router):
    """A relay pod, as its slice shows it. Its labels do not fit, so Kubernetes makes no slice."""
    eventually(lambda: cluster.get("ServiceAccount", "default", router.namespace))
    where = {"name": "relay", "namespace": router.namespace}
    spec = {"containers": [{"name": "relay", "image": "none"}]}
    pod = cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": where, "spec": spec})
    target = where | {"kind": "Pod", "uid": pod["metadata"]["uid"]}
    router.set_endpoints([{"addresses": ["198.51.100.1"], "targetRef": target}])


def owners(router):
    return sorted(owner["kind"] for owner in policy(router)["metadata"]["ownerReferences"])


@pytest.mark.parametrize("then", ["the pod ends", "a router without limits comes"])
def test_the_policy_outlives_the_service_while_a_relay_runs(cluster, namespace, then):
    router = Router(cluster, selector=SELECTOR)
    router.allow(namespace)
    add_pod(cluster, router)
    router.add("db", namespace)
    eventually_equal(lambda: owners(router), ["Pod", "Service"])
    cluster.delete("Service", router.service, router.namespace)
    eventually_equal(lambda: owners(router), ["Pod"])
    assert relay_ports(policy(router), "another-team") == set()
    if then == "the pod ends":
        cluster.delete("Pod", "relay", router.namespace)
    else:
        cluster.create(router.body)
    cluster.wait_gone("NetworkPolicy", router.service, router.namespace)


def test_the_policy_stays_on_its_pods_when_the_selector_changes(cluster, namespace, router):
    def select(app):
        change = {"spec": {"selector": {"app": app}}}
        cluster.patch("Service", router.service, change, router.namespace)

    router.allow(namespace)
    ports = router.add("db", namespace)
    select("realy")
    assert "covers other pods" in refusal(cluster, "db", namespace, "NotIsolated")
    eventually_equal(router.rules, [])
    assert policy(router)["spec"]["podSelector"] == {"matchLabels": SELECTOR}
    cluster.delete("NetworkPolicy", router.service, router.namespace)
    cluster.wait_for("NetworkEgress", "db", namespace)
    assert policy(router)["spec"]["podSelector"] == {"matchLabels": {"app": "realy"}}
    assert router.ports() == {("TCP", "192.0.2.5:443"): ports["https"]}


def hand_made(copy, numbers=None, **metadata):
    """A copy of an egress's slice, as a team would save and edit it."""
    kept = {part: copy["metadata"][part] for part in ("namespace", "labels")}
    ports = [port(f"p{number}", number) for number in numbers] if numbers else copy["ports"]
    return {
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": unique("mine")} | kept | metadata,
        "addressType": "IPv4",
        "endpoints": [{"addresses": ["198.51.100.1"]}],
        "ports": ports,
    }


def test_a_team_that_keeps_rewriting_a_slice_affects_only_that_egress(
    cluster, namespace, other, router
):
    router.annotate("allowed-targets", {"*": ["192.0.2.0/24"]})
    router.add("db", namespace)
    router.add("once", other, "192.0.2.6")
    mine, stop = hand_made(copies(cluster, "db", namespace)[0]), threading.Event()

    def rewrite():
        for host in range(2, 250):
            cluster.apply(mine | {"endpoints": [{"addresses": [f"198.51.100.{host}"]}]}, "team")
            if stop.wait(0.3):
                return

    team = threading.Thread(target=rewrite)
    team.start()
    try:
        refusal(cluster, "db", namespace, "OtherController")
        cluster.apply(hand_made(copies(cluster, "once", other)[0]), "team")
        refusal(cluster, "once", other, "OtherController")
        router.annotate("allowed-targets", {other: ["192.0.2.0/24"]})
        router.add("new", other, "192.0.2.7")
        assert dests(router) == {"192.0.2.6:443", "192.0.2.7:443"}
        cluster.wait_for("NetworkEgress", "once", other)
        assert team.is_alive()
    finally:
        stop.set()
        team.join()


def test_hand_made_slices_hold_no_port_and_win_no_rule(cluster, namespace, other, router):
    router.allow(f"{namespace},{other}")
    router.annotate("ports-per-namespace", "1")
    router.add("db", namespace)
    cluster.create(egress("more", namespace, router, "192.0.2.6"))
    refusal(cluster, "more", namespace, "PortShareUsed")
    copy = copies(cluster, "db", namespace)[0]
    record = json.dumps([{"protocol": "TCP", "port": 10003, "dest": "192.0.2.6:443"}])
    claim = hand_made(
        copy,
        labels=copy["metadata"]["labels"] | {"kubernetes.io/service-name": "more"},
        annotations=copy["metadata"]["annotations"] | {"netsteward.dev/rules": record},
    )
    cluster.create(claim | {"ports": [port("https", 10003)]})
    cluster.create(
        hand_made(copy, range(10000, 10006), annotations=copy["metadata"]["annotations"])
    )
    router.add("db", other, "192.0.2.7")
    assert dests(router) == {"192.0.2.5:443", "192.0.2.7:443"}
    assert relay_ports(policy(router), namespace) == {10000}


def test_a_namespace_past_its_share_waits_and_another_does_not(cluster, namespace, other, router):
    router.annotate("ports-per-namespace", "2")
    router.add("two", namespace, ports=[port("a", 1), port("b", 2)])
    cluster.create(egress("third", namespace, router, "192.0.2.6"))
    assert "(2 ports)" in refusal(cluster, "third", namespace, "PortShareUsed")
    router.add("db", other, "192.0.2.7")
    assert "192.0.2.6:443" not in dests(router)
    router.annotate("ports-per-namespace", "3")
    cluster.wait_for("NetworkEgress", "third", namespace)


def test_ready_does_not_claim_that_the_target_answers(cluster, namespace, router):
    router.add("db", namespace)
    message = conditions(cluster.get("NetworkEgress", "db", namespace))["Ready"]["message"]
    assert "the target is not checked" in message
    assert f"netsteward explain egress {namespace}/db" in message


def test_without_the_right_to_policies_only_a_router_that_isolates_waits(
    cluster, manager, namespace, router
):
    isolated = Router(cluster, selector=SELECTOR)
    isolated.allow(namespace)
    ports = isolated.add("isolated", namespace)
    assert manager.terminate() == 0
    cluster.delete("NetworkPolicy", isolated.service, isolated.namespace)
    try:
        manager.without("networkpolicies").start()
        eventually_equal(isolated.rules, [])
        refusal(cluster, "isolated", namespace, "NotIsolated")
        router.add("db", namespace)
        assert "networkpolicies" not in manager.http("/readyz?verbose").text
        service = router.annotate("isolate", "true")
        eventually(lambda: [e for e in cluster.events(service) if e["reason"] == "Forbidden"])
        cluster.create(egress("new", namespace, router, "192.0.2.6"))
        assert "right to NetworkPolicies" in refusal(cluster, "new", namespace, "NotIsolated")
        assert dests(router) == {"192.0.2.5:443"}
    finally:
        manager.account.grant(manager.rbac)
    cluster.wait_for("NetworkEgress", "new", namespace)
    assert isolated.add("isolated", namespace) == ports
