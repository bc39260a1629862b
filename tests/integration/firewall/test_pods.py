"""Rules for pods, in the real manager."""

from api.firewall.pods import CLUSTER_SET
from controllers.firewall import rollout
from tests.support.firewall import (
    address_set,
    children_of,
    cluster_firewall,
    node,
    report_as_agent,
    rule,
    set_node_status,
)
from tests.support.pods import add_pod
from tests.support.waiting import eventually, eventually_equal

REST = rule("rest", protocol="Any", direction="Egress")
CI = {"namespaceSelector": {"matchLabels": {"team": "ci"}}}


def members(cluster):
    found = [it for it in cluster.list("AddressSet") if it["metadata"]["name"] == CLUSTER_SET]
    return found[0]["status"].get("addresses") if found else None


def test_the_clusters_set_follows_pods_while_it_is_needed_and_edits_of_a_child_are_undone(
    cluster, manager, namespace
):
    def selector():
        return cluster.get("NodeFirewall", "fw-a")["spec"].get("pods", {}).get("namespaceSelector")

    cluster.create(node("a") | {"spec": {"podCIDRs": ["10.1.0.0/24"]}})
    add_pod(cluster, namespace, "within", "10.1.0.5", nodeName="a")
    cluster.apply(cluster_firewall("fw", REST, pods=CI))
    cluster.wait_for("ClusterFirewall", "fw")
    assert members(cluster) == ["10.1.0.0/24"]
    add_pod(cluster, namespace, "beyond", "10.9.0.5", nodeName="a")
    eventually_equal(lambda: members(cluster), ["10.1.0.0/24", "10.9.0.5"])

    set_node_status(cluster, "a", addresses=[{"type": "ExternalIP", "address": "192.0.2.1"}])
    eventually(lambda: "192.0.2.1" in members(cluster))
    set_node_status(cluster, "a", addresses=[])

    narrowed = {"pods": {"namespaceSelector": {"matchLabels": {"no": "one"}}}}
    cluster.patch("NodeFirewall", "fw-a", {"spec": narrowed})
    eventually_equal(selector, CI["namespaceSelector"])

    cluster.apply(cluster_firewall("fw", REST))
    eventually_equal(selector, None)
    eventually_equal(lambda: members(cluster), None)

    cluster.apply(address_set(CLUSTER_SET, addresses=["10.9.0.0/16"]))
    cluster.apply(cluster_firewall("fw", REST, pods=CI))
    eventually_equal(lambda: members(cluster), ["10.9.0.0/16", "10.1.0.0/24"])
    cluster.delete("ClusterFirewall", "fw")
    cluster.wait_gone("ClusterFirewall", "fw")
    assert eventually(lambda: members(cluster))  # the admin's ranges stay
    cluster.delete("AddressSet", CLUSTER_SET)
    cluster.wait_gone("AddressSet", CLUSTER_SET)
    cluster.delete("Node", "a")


def test_a_rollout_starts_on_the_node_that_runs_a_selected_pod(cluster, manager, namespace):
    cluster.patch("Namespace", namespace, {"metadata": {"labels": {"team": "ci"}}})
    for name in "bcd":
        cluster.create(node(name))
    last = max("bcd", key=lambda name: rollout.order(name, {}))
    add_pod(cluster, namespace, "builder", "10.9.0.6", nodeName=last)
    cluster.apply(cluster_firewall("fw", REST, pods=CI, rollout={"steps": [1], "pause": "0"}))
    eventually_equal(lambda: [*children_of(cluster, "fw")], [last])
    report_as_agent(cluster, f"fw-{last}")
    eventually_equal(lambda: len(children_of(cluster, "fw")), 3)
    for kind in ("ClusterFirewall", "Node"):
        cluster.delete(kind, None)
    cluster.wait_gone("AddressSet", CLUSTER_SET)
