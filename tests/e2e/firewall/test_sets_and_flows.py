"""AddressSets, and the flows that the kernel counts, through the real agent."""

import socket

from dataplane.nft.compile.flows import MAX_WITH_PORTS
from tests.e2e.firewall.edge import flows, message
from tests.e2e.firewall.site import DROPPED, NODE, OFFICE, PASSES, STRANGER, open_socket, ping, udp
from tests.support.firewall import address_set, rule
from tests.support.waiting import eventually_equal


def resolve(cluster, name, *addresses):
    """As the manager does."""
    cluster.apply(address_set(name, addresses=list(addresses)))
    cluster.patch("AddressSet", name, {"status": {"addresses": addresses}}, subresource="status")


def test_a_set_changes_alone_and_a_missing_one_neither_widens_nor_drops_a_rule(cluster, edge):
    def outcomes():
        return [edge.inbound(80, source) for source in (OFFICE[4], STRANGER[4])]

    def handles():
        listed = edge.site.node.run("nft", "--handle", "list", "table", "inet", "netsteward")
        return [line.split()[-1] for line in listed.splitlines() if "# handle" in line]

    resolve(cluster, "unrelated", "192.0.2.1")
    resolve(cluster, "friends")
    rules = rule("friends", "Allow", sourceSets=["friends"]), rule("rest", ports=[80])
    edge.enforce("a", *rules)
    assert outcomes() == [DROPPED, DROPPED]

    before, version = handles(), edge.wait_for("a")["metadata"]["resourceVersion"]
    resolve(cluster, "friends", OFFICE[4], OFFICE[6], "255.255.255.0/24")
    eventually_equal(outcomes, [PASSES, DROPPED])
    resolve(cluster, "friends", OFFICE[4], "198.51.100.3", "198.51.100.128/25")
    eventually_equal(outcomes, [PASSES, PASSES])
    resolve(cluster, "friends", OFFICE[4])
    eventually_equal(outcomes, [PASSES, DROPPED])
    assert (handles(), edge.wait_for("a")["metadata"]["resourceVersion"]) == (before, version)

    cluster.delete("AddressSet", "friends")
    missing = edge.wait_for("a", type="Stalled", reason="MissingSet")
    assert "the AddressSet friends does not exist" in message(missing)
    edge.agent.kill()
    edge.agent.start()
    edge.enforce("b", rule(ports=[81]))
    assert outcomes() == [PASSES, DROPPED]

    resolve(cluster, "friends", STRANGER[4])
    edge.wait_for("a")
    assert outcomes() == [DROPPED, PASSES]
    asked = {each["requestURI"] for each in cluster.audit(edge.agent.account.user)}
    assert all("metadata.name%3Dfriends" in uri for uri in asked if "addresssets" in uri)


def test_flows_outlast_a_restart_and_a_flood_is_bounded_and_reported(edge):
    def seen():
        found = flows(edge).flows
        return {
            (it.rule, it.source, it.protocol, it.port, it.icmp_type, it.packets) for it in found
        }

    site = edge.site
    edge.enforce("a", rule("rest", protocol="Any", log=True), mode="Audit")
    for _ in range(2):
        assert udp(site.outside, site.node, NODE[4], 123, STRANGER[4]) == PASSES
    assert ping(site.outside, NODE[6], OFFICE[6]) == PASSES
    expected = {
        ("rest", STRANGER[4], "UDP", 123, None, 2),
        ("rest", OFFICE[6], "ICMPv6", None, 128, 1),
    }
    assert (seen(), flows(edge).overflow) == (expected, [])
    edge.agent.kill()
    edge.agent.start()
    edge.enforce("b", rule(ports=[81]))
    assert seen() == expected

    edge.enforce("a", rule("rest", protocol="Any"))
    with open_socket(site.outside, NODE[4], socket.SOCK_DGRAM) as scanner:
        for port in range(1000, 1100 + MAX_WITH_PORTS):
            scanner.sendto(b"scan", (NODE[4], port))
    assert udp(site.outside, site.node, NODE[4], 123) == DROPPED
    assert ping(site.outside, NODE[4]) == DROPPED
    found = flows(edge)
    listed = sum(each.protocol == "UDP" for each in found.flows)
    [overflow] = found.overflow
    assert listed <= MAX_WITH_PORTS
    assert (overflow.firewall, listed + overflow.packets) == ("a", MAX_WITH_PORTS + 101)
    assert [each.icmp_type for each in found.flows if each.protocol == "ICMP"] == [8]
