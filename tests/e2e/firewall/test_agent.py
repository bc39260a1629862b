"""The agent's process, with only NET_ADMIN, between a real API server and a real kernel."""

import contextlib
import subprocess

import pytest

from netsteward.demo.process import netsteward
from tests.e2e.firewall.agent import API_PORT, Agent, api_on_the_outside
from tests.e2e.firewall.edge import Edge, message, nothing_gets_through
from tests.e2e.firewall.site import (
    DROPPED,
    NODE,
    OFFICE,
    PASSES,
    udp,
)
from tests.support.firewall import cluster_firewall, node, node_firewall, rule
from tests.support.replica import Replica
from tests.support.waiting import eventually, eventually_equal

NO_WAY_OUT = rule("no-way-out", "Reject", direction="Egress")


def test_a_cluster_firewall_reaches_the_kernel_and_says_so(cluster, edge):
    cluster.create(node(edge.name))
    cluster.create(node("agentless"))
    with Replica(cluster, "firewall"):
        cluster.apply(cluster_firewall("web", rule("closed", ports=[80, 22])))
        lagging = cluster.wait_for(
            "ClusterFirewall", "web", type="Enforced", status="False", reason="NodesLagging"
        )
        assert message(lagging, "Enforced") == "1 of 2 node(s) lag: agentless"
        assert (edge.inbound(80), edge.inbound(22)) == (DROPPED, PASSES)

        cluster.delete("Node", "agentless")
        bypassed = cluster.wait_for(
            "ClusterFirewall", "web", type="Enforced", status="False", reason="PortStaysOpen"
        )
        assert "rule closed names a port that stays open: inbound TCP 22 is a failsafe" in message(
            bypassed, "Enforced"
        )
        child = edge.wait_for("web")
        assert child["status"]["overriddenRules"] == ["closed"]
        assert "failsafes override rule closed for inbound TCP 22" in message(child)

        cluster.apply(cluster_firewall("web", rule("closed", ports=[81])))
        done = cluster.wait_for("ClusterFirewall", "web", type="Enforced")
        assert (edge.inbound(80), edge.inbound(81)) == (PASSES, DROPPED)
        assert done["status"]["nodes"] == {"matched": 1, "enforced": 1}
        assert "overriddenRules" not in edge.wait_for("web")["status"]

        cluster.delete("ClusterFirewall", "web")
        cluster.wait_gone("ClusterFirewall", "web")
    asked = {each["requestURI"] for each in cluster.audit(edge.agent.account.user)}
    own = f"spec.nodeName%3D{edge.name}", "/status?", "metadata.name%3Dweb", f"name%3D{edge.name}"
    assert all(any(each in uri for each in own) for uri in asked)


def test_firewalls_are_ordered_by_priority_then_by_their_own_name(edge):
    # As NodeFirewalls, a-b-node comes before a-node.
    edge.enforce("a-b", rule(ports=[80, 81]))
    edge.enforce("a", rule("open", "Allow", ports=[80, 81]))
    edge.enforce("z", rule(ports=[81]), priority=99)
    assert (edge.inbound(80), edge.inbound(81)) == (PASSES, DROPPED)


def test_an_invalid_edit_leaves_the_last_good_rules_and_other_firewalls_alone(edge):
    edge.enforce("a", rule(ports=[80]))
    edge.write("a", rule(ports=["90-81"]))
    assert "spec.rules[0].ports[0]" in message(edge.wait_for("a", type="Stalled"))
    edge.enforce("b", rule(ports=[82]))
    assert (edge.inbound(80), edge.inbound(82)) == (DROPPED, DROPPED)


def test_the_api_server_stays_in_reach_when_everything_is_denied(edge):
    everything = rule("in", protocol="Any"), rule("out", protocol="Any", direction="Egress")
    assert edge.enforce("all", *everything)["status"]["overriddenRules"] == ["in", "out"]
    edge.site.node.ip("neighbour flush all")
    edge.api.cut()
    edge.api.down = False
    edge.enforce("more", rule("open", "Allow", ports=[80]), priority=1)
    assert (edge.inbound(80), edge.inbound(81)) == (PASSES, DROPPED)


def test_counters_are_metrics_and_outlast_a_reload(edge):
    def counted():
        labels = {"firewall": "a", "rule": "block", "action": "Deny", "mode": "Audit"}
        return edge.agent.metric("netsteward_firewall_rule_packets_total", **labels)

    edge.enforce("a", rule(protocol="UDP"), mode="Audit")
    for port in range(1000, 1003):
        assert udp(edge.site.outside, edge.site.node, NODE[4], port) == PASSES
        edge.enforce("b", rule(ports=[port]))
    eventually_equal(counted, 3)


@pytest.mark.parametrize(
    "damage",
    [
        "flush ruleset",
        "insert rule inet netsteward prerouting accept",
        "add table inet netsteward { flags dormant; }",
    ],
)
def test_a_damaged_table_is_repaired(edge, damage):
    edge.enforce("a", rule(ports=[80, 90]))
    repairs, writes = edge.agent.metric("netsteward_firewall_repairs_total"), edge.agent.writes()
    edge.site.node.nft(damage)
    eventually_equal(lambda: edge.agent.metric("netsteward_firewall_repairs_total"), repairs + 1)
    assert edge.inbound(80) == DROPPED
    assert len(edge.agent.writes()) <= len(writes) + 1  # the audit log may lag by one entry


def test_rules_outlive_the_agent_and_the_api_server_until_cleanup(cluster):
    with Edge(cluster) as edge:
        agent = edge.agent
        edge.enforce("a", rule(protocol="UDP", ports=[53]), rule("web", ports=[80]))
        edge.enforce("gone", rule(ports=[81]))
        with nothing_gets_through(edge.site, 53):
            assert agent.terminate() == 0
            edge.delete("gone")
            edge.api.cut()
            agent.start(wait=False)
            eventually(lambda: agent.log.count("watch failed"))
            assert not agent.is_ready()
        assert edge.inbound(81) == DROPPED

        edge.site.node.nft("flush ruleset")
        eventually_equal(lambda: edge.inbound(80), DROPPED)

        writes = agent.writes()
        with nothing_gets_through(edge.site, 53):
            edge.api.down = False
            eventually(agent.is_ready)
            assert edge.inbound(81) == PASSES
            assert agent.terminate() == 0
        assert agent.writes() == writes

        edge.site.node.nft("add table inet other")
        for _ in range(2):
            edge.site.node.run(*netsteward("agent", "--cleanup"))
        assert edge.site.node.nft("list tables") == "table inet other\n"


def test_a_change_that_cuts_the_api_server_off_is_rolled_back(cluster):
    with Edge(cluster, local_balancer=True) as edge:
        agent = edge.agent
        edge.enforce("a", rule(ports=[80]))
        edge.write("a", rule(ports=[81]), NO_WAY_OUT | {"action": "Deny"})
        stalled = edge.wait_for("a", type="Stalled", reason="RolledBack")
        assert "the rules stopped new connections to the API server" in message(stalled)
        assert (edge.inbound(80), edge.inbound(81)) == (DROPPED, PASSES)
        assert agent.metric("netsteward_firewall_rollbacks_total") == 1

        # A new agent knows the last good rules only from the kernel.
        agent.kill()
        edge.write("a", rule(ports=[81]), NO_WAY_OUT)
        edge.write("b", rule(ports=[82]))
        agent.start()
        edge.wait_for("a", type="Stalled", reason="RolledBack")
        edge.wait_for("b")
        assert [edge.inbound(port) for port in (80, 81, 82)] == [DROPPED, PASSES, DROPPED]

        edge.enforce("api", rule("api", "Allow", direction="Egress", ports=[API_PORT]), priority=1)
        edge.wait_for("a")
        assert (edge.inbound(80), edge.inbound(81)) == (PASSES, DROPPED)

        edge.delete("api")
        eventually(lambda: "the deleted firewall api stay" in message(edge.wait_for("a")))

        agent.kill()
        agent.arguments.append(f"--failsafe-egress={OFFICE[4]}:{API_PORT}")
        agent.start()
        assert 'comment "api"' not in edge.site.table()
        eventually(lambda: "deleted" not in message(edge.wait_for("a")))


def test_without_the_capability_the_agent_says_what_it_lacks(cluster, site):
    powerless = ["setpriv", "--bounding-set=-all"]
    cluster.apply(node_firewall("powerless", "powerless", rule()))
    with api_on_the_outside(site, cluster), contextlib.ExitStack() as stack:
        agent = stack.push(Agent(cluster, site, "powerless")).start(wait=False, prefix=powerless)
        failed = cluster.wait_for("NodeFirewall", "powerless", status="False", reason="LoadFailed")
        assert "NET_ADMIN" in message(failed)
        assert not agent.is_ready()
    with site.node.entered():
        cleanup = subprocess.run(
            [*powerless, *netsteward("agent", "--cleanup")], capture_output=True, text=True
        )
    assert (cleanup.returncode, "NET_ADMIN" in cleanup.stderr) == (1, True)
