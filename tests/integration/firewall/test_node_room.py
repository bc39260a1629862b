"""A node's limits, with a real API server."""

from tests.support.firewall import address_set, children_of, cluster_firewall, node, rule


def test_a_firewall_gets_its_node_once_another_has_made_room(cluster, manager):
    sets = [f"room{n}" for n in range(8)]
    here = {"nodeSelector": {"matchLabels": {"room": "short"}}}
    rules = [rule(f"r{n}", sourceSets=sets, destinationSets=sets) for n in range(40)]
    cluster.create(node("crowded", {"room": "short"}))
    for name in sets:
        cluster.create(address_set(name, addresses=["192.0.2.1"]))
    cluster.create(cluster_firewall("tenant", *rules, **here))
    cluster.wait_for("ClusterFirewall", "tenant")
    cluster.create(cluster_firewall("waiting", *rules, **here))
    refused = cluster.wait_for("ClusterFirewall", "waiting", type="Stalled", reason="TooLarge")
    assert "the node crowded would hold 5,120 rules" in str(refused["status"])
    assert children_of(cluster, "waiting") == {}

    cluster.delete("ClusterFirewall", "tenant")
    cluster.wait_for("ClusterFirewall", "waiting")
    assert children_of(cluster, "waiting").keys() == {"crowded"}
    for kind, name in ("ClusterFirewall", "waiting"), *(("AddressSet", each) for each in sets):
        cluster.delete(kind, name)
        cluster.wait_gone(kind, name)
    cluster.delete("Node", "crowded")
