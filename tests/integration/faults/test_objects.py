"""Rights, CRDs, namespaces and owners that come and go under a running manager."""

import pytest

from api.firewall.cluster import CLUSTER_FIREWALL_CRD
from tests.integration.faults.world import FORWARDER
from tests.support.cluster import unique
from tests.support.contract import conditions
from tests.support.waiting import eventually


def children_of(rig, firewall):
    found = (child["metadata"] for child in rig.cluster.list("NodeFirewall"))
    return [child for child in found if child["name"].startswith(firewall)]


def test_a_right_is_revoked_and_restored(rig):
    for replica in rig.replicas:
        role = rig.cluster.get("ClusterRole", f"{replica.account.name}-firewall")
        for rule in role["rules"]:
            if rule["resources"] == ["nodefirewalls"]:
                rule["verbs"].remove("patch")
        rig.cluster.patch("ClusterRole", role["metadata"]["name"], {"rules": role["rules"]})
    rig.world.churn()
    firewall = rig.cluster.wait_for("ClusterFirewall", "churn", status="False", reason="Forbidden")
    needed = "grant patch and create on nodefirewalls.netsteward.dev"
    assert needed in conditions(firewall)["Ready"]["message"]
    assert any(needed in replica.log for replica in rig.replicas)
    for replica in rig.replicas:
        replica.account.grant(replica.rbac)
    rig.settle()


def test_the_right_to_set_finalizers_is_revoked_and_restored(rig):
    refusals = rig.inject("PATCH .*/clusterfirewalls/", status=403)
    name = unique("early")
    rig.world.put_firewall(name, "edge", 22)
    eventually(lambda: sum(fault.hits for fault in refusals) >= 2)
    assert children_of(rig, name) == [], "no child before the finalizer"
    rig.heal()
    rig.settle()


def test_a_crd_is_deleted_and_installed_late(rig):
    crd = CLUSTER_FIREWALL_CRD.definition()
    rig.cluster.delete("CustomResourceDefinition", crd["metadata"]["name"])
    rig.cluster.wait_gone("CustomResourceDefinition", crd["metadata"]["name"])
    rig.world.firewalls.clear()
    assert rig.cluster.list("NodeFirewall") == []

    def reports_it():
        return "install its CRD" in rig.leader()[0].http("/readyz?verbose").text

    eventually(reports_it)
    with rig.killed(rig.leader()[0]):
        pass  # the next leader has never seen the CRD
    eventually(reports_it)
    assert rig.leader()[0].metric("netsteward_controller_up", name="firewall") == 0
    name = unique("meanwhile")
    rig.world.put_egress(name, 999)
    rig.cluster.wait_for("NetworkEgress", name, rig.world.namespace)

    rig.cluster.install_crds([crd])
    rig.cluster.restart_garbage_collector()
    rig.world.churn()
    rig.settle()


def test_a_namespace_terminates_under_an_egress(rig):
    cluster, doomed = rig.cluster, rig.cluster.new_namespace("doomed")
    egress = cluster.list("NetworkEgress", rig.world.namespace)[0]
    egress["metadata"] = {"name": "held", "namespace": doomed, "finalizers": ["example.com/hold"]}
    egress["spec"]["ports"][0]["port"] = 998
    cluster.create(egress)
    cluster.wait_for("NetworkEgress", "held", doomed)
    cluster.delete("Namespace", doomed)
    cluster.wait_gone("Service", "held", doomed)
    rig.world.churn()
    rig.settle()
    cluster.patch("NetworkEgress", "held", {"metadata": {"finalizers": None}}, doomed)
    cluster.wait_gone("Namespace", doomed)


def test_owners_are_deleted_and_made_again_while_nobody_looks(rig):
    world, name = rig.world, unique("again")
    world.put_egress(name, 997)
    rig.settle()
    rig.inject("GET .*/(networkegresses|clusterfirewalls)", status=503)
    for replica in rig.replicas:
        replica.proxy.stall_open_watches()
    world.delete_egress(name)
    world.put_egress(name, 996)
    world.delete_firewall("churn")
    rig.cluster.patch("ClusterFirewall", "churn", {"metadata": {"finalizers": None}})
    world.put_firewall("churn", "edge", 23)
    rig.heal()
    rig.settle()


def test_a_deleted_rules_file_comes_back_with_the_same_ports(rig):
    before = rig.cluster.get("ConfigMap", FORWARDER, rig.world.namespace)
    rig.cluster.delete("ConfigMap", FORWARDER, rig.world.namespace)
    after = eventually(lambda: rig.cluster.get("ConfigMap", FORWARDER, rig.world.namespace))
    assert after["data"] == before["data"]
    rig.settle()


@pytest.mark.parametrize("policy", ["Background", "Foreground"])
def test_cascading_deletion_leaves_no_child_and_no_finalizer(rig, policy):
    name = unique("cascade")
    rig.world.put_firewall(name, "edge", 22)
    rig.world.put_egress(name, 995)
    eventually(rig.world.check_converged)
    rig.world.delete_firewall(name, propagationPolicy=policy)
    rig.world.delete_egress(name, propagationPolicy=policy)
    rig.settle()


def test_orphan_deletion_keeps_the_children_for_the_next_owner(rig):
    name = unique("orphan")
    rig.world.put_firewall(name, "edge", 22)
    rig.world.put_egress(name, 994)
    eventually(rig.world.check_converged)

    def uids():
        service = rig.cluster.get("Service", name, rig.world.namespace)
        return {child["uid"] for child in (*children_of(rig, name), service["metadata"])}

    before = uids()
    rig.world.delete_firewall(name, propagationPolicy="Orphan")
    rig.world.delete_egress(name, propagationPolicy="Orphan")
    rig.cluster.wait_gone("ClusterFirewall", name)
    rig.cluster.wait_gone("NetworkEgress", name, rig.world.namespace)
    assert uids() == before
    rig.world.put_firewall(name, "edge", 23)
    rig.world.put_egress(name, 994)
    rig.settle()
    assert uids() == before
