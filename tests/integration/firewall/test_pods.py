"""Rules for pods, in the real manager."""

from api.firewall.pods import CLUSTER_SET
from tests.support.firewall import address_set, cluster_firewall, node, rule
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
