"""The firewall controller, in the real manager. Here the tests report for the nodes' agents."""

import contextlib

import pytest

from tests.support.cluster import Refused, unique
from tests.support.contract import conditions
from tests.support.firewall import children_of, cluster_firewall, node, node_firewall, rule
from tests.support.waiting import eventually, eventually_equal

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
SSH = rule("ssh", ports=[22])


@pytest.fixture(autouse=True)
def clean(cluster, manager):
    yield
    for kind in ("ClusterFirewall", "NodeFirewall", "Node"):
        cluster.delete(kind, None)
        eventually_equal(lambda kind=kind: cluster.list(kind), [])


def add_nodes(cluster, *names, **labels):
    for name in names:
        cluster.create(node(name, labels))


def fan_out(cluster, name, *rules, **spec):
    cluster.apply(cluster_firewall(name, *rules, **spec))
    return cluster.wait_for("ClusterFirewall", name)


def rules_by_node(cluster, name):
    return {at: child["spec"]["rules"] for at, child in children_of(cluster, name).items()}


def message(resource, type="Ready"):
    return conditions(resource)[type]["message"]


def label(cluster, name, **labels):
    cluster.patch("Node", name, {"metadata": {"labels": labels}})


def test_each_node_gets_its_own_rules_in_order_without_their_selectors(cluster):
    add_nodes(cluster, "edge", role="edge", zone="a")
    add_nodes(cluster, "master", **{CONTROL_PLANE: ""})
    add_nodes(cluster, "half", role="edge")
    add_nodes(cluster, "plain")
    first, etcd, last = rule("z-first"), rule("etcd", ports=["2379-2380"]), rule("a-last")
    firewall = fan_out(
        cluster,
        "fw",
        first | {"nodeSelector": {"role": "edge", "zone": "a"}},
        etcd | {"nodeSelector": {CONTROL_PLANE: ""}},
        last | {"nodeSelector": {"zone": "a"}},
        priority=7,
        mode="Audit",
    )
    assert rules_by_node(cluster, "fw") == {"edge": [first, last], "master": [etcd]}
    child = cluster.get("NodeFirewall", "fw-master")
    assert child["spec"] == {"nodeName": "master", "priority": 7, "mode": "Audit", "rules": [etcd]}
    (owner,) = child["metadata"]["ownerReferences"]
    assert (owner["uid"], owner["controller"]) == (firewall["metadata"]["uid"], True)
    assert firewall["metadata"]["finalizers"] == ["netsteward.dev/firewall"]
    assert "annotations" not in firewall["metadata"]
    assert firewall["status"]["nodes"] == {"matched": 2, "enforced": 0}
    assert firewall["status"]["inventory"]["entries"] == [
        {"id": f"_fw-{name}_netsteward.dev_NodeFirewall", "v": "v1alpha1"}
        for name in ("edge", "master")
    ]
    assert cluster.list("NodeFirewall", fieldSelector="spec.nodeName=master") == [child]


def test_a_child_follows_its_node(cluster):
    def follows(*rules):
        eventually_equal(lambda: rules_by_node(cluster, "fw").get("n", []), list(rules))

    web = rule("web")
    selected = SSH | {"nodeSelector": {"ssh": "no"}}, web | {"nodeSelector": {"web": "no"}}
    assert "no node matches" in message(fan_out(cluster, "fw", *selected))
    add_nodes(cluster, "n", ssh="no")
    follows(SSH)
    label(cluster, "n", web="no")
    follows(SSH, web)
    label(cluster, "n", ssh=None, web="yes")
    follows()
    label(cluster, "n", web="no")
    follows(web)
    cluster.delete("Node", "n")
    follows()
    done = cluster.wait_for("ClusterFirewall", "fw", reason="NoMatchingNodes")
    assert done["status"]["nodes"] == {"matched": 0, "enforced": 0}


@pytest.mark.parametrize(
    "edit",
    [
        {"spec": {"rules": [SSH | {"sources": ["198.51.100.1"]}]}},
        {"spec": {"rules": [rule("open", "Allow"), SSH]}},
        {"spec": {"mode": "Audit", "priority": 5, "nodeName": "elsewhere"}},
        {"metadata": {"ownerReferences": None}},
        None,
    ],
    ids=["narrowed", "preceded", "defaults", "disowned", "deleted"],
)
def test_an_edited_or_deleted_child_is_repaired(cluster, edit):
    add_nodes(cluster, "n")
    fan_out(cluster, "fw", SSH)
    wanted = cluster.get("NodeFirewall", "fw-n")["spec"]
    if edit:
        cluster.patch("NodeFirewall", "fw-n", edit)
    else:
        cluster.delete("NodeFirewall", "fw-n")
    eventually_equal(lambda: children_of(cluster, "fw").get("n", {}).get("spec"), wanted)
    assert len(cluster.list("NodeFirewall")) == 1


def test_heartbeats_cause_no_work_and_one_change_writes_one_child(cluster, manager):
    add_nodes(cluster, "a", "b")
    firewall = fan_out(cluster, "fw", SSH, rule("web", nodeSelector={"web": "no"}))
    eventually(lambda: cluster.events(firewall))
    manager.wait_for_renewals(4)
    writes, passes = manager.writes(), manager.metric("controller_runtime_reconcile_total")
    for second in range(5):
        beat = {
            "type": "Ready",
            "status": "True",
            "lastHeartbeatTime": f"2030-01-01T00:00:0{second}Z",
        }
        cluster.patch("Node", "a", {"status": {"conditions": [beat]}}, subresource="status")
    manager.wait_for_renewals(4)
    assert manager.metric("controller_runtime_reconcile_total") == passes
    assert manager.writes() == writes

    label(cluster, "b", web="no")
    eventually(lambda: len(cluster.events(firewall)) == 2)
    since = manager.writes()[len(writes) :]
    assert [each.name for each in since if each.resource == "nodefirewalls"] == ["fw-b"]


def test_names_that_collide_or_are_too_long_get_a_hash_and_keep_it(cluster):
    long = "n" * 253
    for name in ("b-c", "c", "taken", long):
        cluster.create(node(name, {"is": name[:5]}))
    stranger = cluster.create(node_firewall("a-taken", "taken", rule("mine")))
    cluster.create(cluster_firewall("a-b", SSH | {"nodeSelector": {"is": "c"}}))
    fan_out(cluster, "a", SSH)
    cluster.wait_for("ClusterFirewall", "a-b")

    def names():
        found = [*children_of(cluster, "a").values(), *children_of(cluster, "a-b").values()]
        return sorted(child["metadata"]["name"] for child in found)

    assert rules_by_node(cluster, "a") == {at: [SSH] for at in ("b-c", "c", "taken", long)}
    assert rules_by_node(cluster, "a-b") == {"c": [SSH]}
    assert cluster.get("NodeFirewall", "a-taken") == stranger
    before = names()
    cluster.delete("NodeFirewall", "a-taken")
    fan_out(cluster, "a", rule("changed"))
    assert names() == before


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"ports": ["90-80"]}, "ports[0]: '90-80'"), ({"sources": ["010.0.0.0/8"]}, "sources[0]")],
)
def test_invalid_rules_stall_and_leave_the_last_good_children(cluster, fields, cause):
    add_nodes(cluster, "n")
    fan_out(cluster, "fw", SSH)
    cluster.apply(cluster_firewall("fw", rule("fine"), rule(**fields)))
    stalled = cluster.wait_for("ClusterFirewall", "fw", type="Stalled", reason="InvalidRules")
    assert f"spec.clusterRules[1].{cause}" in message(stalled)
    assert conditions(stalled)["Enforced"]["status"] == "False"
    assert rules_by_node(cluster, "fw") == {"n": [SSH]}
    eventually(lambda: "InvalidRules" in [event["reason"] for event in cluster.events(stalled)])
    fan_out(cluster, "fw", rule("fine"))
    assert rules_by_node(cluster, "fw") == {"n": [rule("fine")]}


def test_suspend_holds_every_change_back_and_says_so(cluster):
    add_nodes(cluster, "a", "b")
    fan_out(cluster, "fw", SSH)
    assert "suspended" in message(fan_out(cluster, "fw", SSH, suspend=True))
    cluster.delete("Node", "b")
    assert "removal" in message(cluster.wait_for("ClusterFirewall", "fw", type="Stalled"))
    add_nodes(cluster, "c")
    cluster.apply(cluster_firewall("fw", rule("new"), suspend=True))
    eventually(
        lambda: "on a, c" in message(cluster.wait_for("ClusterFirewall", "fw", type="Stalled"))
    )
    assert rules_by_node(cluster, "fw") == {"a": [SSH], "b": [SSH], "c": [SSH]}
    fan_out(cluster, "fw", rule("new"))
    assert rules_by_node(cluster, "fw") == {"a": [rule("new")], "c": [rule("new")]}


def test_deletion_finds_the_children_without_the_inventory(cluster, manager):
    add_nodes(cluster, "a", "b")
    name = unique("fw")
    fan_out(cluster, name, SSH)
    cluster.patch("NodeFirewall", f"{name}-a", {"metadata": {"finalizers": ["test.dev/hold"]}})
    manager.terminate()
    cluster.patch("ClusterFirewall", name, {"status": {"inventory": None}}, subresource="status")
    cluster.delete("ClusterFirewall", name)
    manager.start()
    cluster.wait_gone("NodeFirewall", f"{name}-b")
    cluster.wait_for("ClusterFirewall", name, status="Unknown", reason="Deleting")
    cluster.patch("NodeFirewall", f"{name}-a", {"metadata": {"finalizers": None}})
    cluster.wait_gone("ClusterFirewall", name)
    assert cluster.list("NodeFirewall") == []


@contextlib.contextmanager
def always_refused(cluster, child):
    def refused():
        try:
            cluster.delete("NodeFirewall", child, dryRun="All")
        except Refused:
            return True
        return False

    name = unique("keep")
    writes = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["UPDATE", "DELETE"]}
    specs = {
        "ValidatingAdmissionPolicy": {
            "matchConstraints": {"resourceRules": [writes | {"resources": ["nodefirewalls"]}]},
            "validations": [{"expression": f"request.name != '{child}'", "message": "keep it"}],
        },
        "ValidatingAdmissionPolicyBinding": {"policyName": name, "validationActions": ["Deny"]},
    }
    header = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": name}}
    with contextlib.ExitStack() as stack:
        for kind, spec in specs.items():
            cluster.create({**header, "kind": kind, "spec": spec})
            stack.callback(cluster.delete, kind, name)
        eventually(refused)
        yield


def test_a_prune_that_fails_halfway_stays_on_record_and_is_retried(cluster):
    add_nodes(cluster, "a", "b", "c")
    fan_out(cluster, "fw", SSH)
    with always_refused(cluster, "fw-b"):
        cluster.apply(cluster_firewall("fw", SSH | {"nodeSelector": {"no": "node"}}))
        failed = cluster.wait_for("ClusterFirewall", "fw", status="False")
        assert "keep it" in message(failed)
        assert "Reconciling" in conditions(failed)
        assert list(children_of(cluster, "fw")) == ["b"]
        entries = failed["status"]["inventory"]["entries"]
        assert "_fw-b_netsteward.dev_NodeFirewall" in [entry["id"] for entry in entries]
    cluster.wait_for("ClusterFirewall", "fw", reason="NoMatchingNodes")
    assert cluster.list("NodeFirewall") == []


def test_a_child_that_is_always_refused_keeps_no_other_from_being_pruned(cluster, manager):
    add_nodes(cluster, "a", "b", role="edge")
    edge = {"nodeSelector": {"role": "edge"}}
    fan_out(cluster, "fw", SSH | edge)
    with always_refused(cluster, "fw-b"):
        cluster.apply(cluster_firewall("fw", rule("new") | edge))
        assert "keep it" in message(cluster.wait_for("ClusterFirewall", "fw", status="False"))
        assert len(cluster.list("ControllerRevision", manager.namespace)) == 1
        label(cluster, "a", role=None)
        eventually_equal(lambda: rules_by_node(cluster, "fw"), {"b": [SSH]})


def report(cluster, child, status="True", why="loaded"):
    generation = cluster.get("NodeFirewall", child)["metadata"]["generation"]
    common = {
        "reason": "Reported",
        "message": why,
        "observedGeneration": generation,
        "lastTransitionTime": "2030-01-01T00:00:00Z",
    }
    found = [{"type": "Ready", "status": status, **common}]
    if status == "False":
        found.append({"type": "Stalled", "status": "True", **common})
    change = {"status": {"observedGeneration": generation, "conditions": found}}
    cluster.patch("NodeFirewall", child, change, subresource="status")


def test_enforced_sums_up_what_the_agents_report(cluster):
    def enforced(status, reason, count):
        found = cluster.wait_for(
            "ClusterFirewall", "fw", type="Enforced", status=status, reason=reason
        )
        assert found["status"]["nodes"] == {"matched": 2, "enforced": count}
        assert conditions(found)["Ready"]["status"] == "True"
        return message(found, "Enforced")

    add_nodes(cluster, "a", "b")
    fan_out(cluster, "fw", SSH)
    assert "add --agent" in enforced("False", "NoAgentReported", 0)
    report(cluster, "fw-a")
    assert enforced("False", "NodesLagging", 1) == "1 of 2 node(s) lag: b"
    report(cluster, "fw-b", "False", "rolled back")
    assert enforced("False", "NodesFailing", 1).startswith("on b: rolled back")
    report(cluster, "fw-b")
    enforced("True", "InKernel", 2)
    edited = fan_out(cluster, "fw", rule("new"))  # not for an instant do old reports count
    assert edited["status"]["nodes"] == {"matched": 2, "enforced": 0}


def test_the_reports_of_many_agents_are_batched(cluster, manager):
    nodes = [f"n{number}" for number in range(40)]
    add_nodes(cluster, *nodes)
    fan_out(cluster, "fw", SSH)
    before, renewals = len(manager.writes()), len(manager.writes(ignore=()))
    for name in nodes:
        report(cluster, f"fw-{name}")
    cluster.wait_for("ClusterFirewall", "fw", type="Enforced")
    written = len(manager.writes()) - before
    renewals = len(manager.writes(ignore=())) - renewals - written
    assert written <= 4 + renewals  # by the leader's own clock, so on a slow machine too
