"""The real agent under ordinary trouble: it neither opens its node nor reports what is not so."""

import socket
from functools import partial

import pytest

from tests.e2e.firewall.agent import API_PORT, Agent, api_on_the_outside
from tests.e2e.firewall.edge import Edge, message, nothing_gets_through, sending
from tests.e2e.firewall.site import (
    DROPPED,
    NODE,
    OFFICE,
    PASSES,
    POD,
    STRANGER,
    Relay,
    listening,
    tcp,
)
from tests.e2e.firewall.test_sets_and_flows import resolve
from tests.support import etcd, released
from tests.support.firewall import cluster_firewall, node, node_firewall, rule
from tests.support.pods import add_pod
from tests.support.proxy import Proxy
from tests.support.replica import Replica
from tests.support.waiting import eventually, eventually_equal

CLOSED = rule("closed", protocol="UDP", ports=[8080])
NO_UDP_OUT = rule("no-udp-out", protocol="UDP", direction="Egress")
NO_WAY_OUT = rule("no-way-out", direction="Egress")
PROBE = "GET /version"


@pytest.fixture
def proxy(cluster):
    with Proxy(cluster.plane) as running:
        yield running
    cluster.delete("NodeFirewall", None)


def egress_is_stopped_all_along(site):
    """So that the counters of an Egress Deny rise, through no fault of the probe."""
    return sending(site.node, OFFICE[4], 9)


def test_a_slow_api_server_never_opens_a_fresh_node(cluster, proxy):
    with Edge(cluster, proxy=proxy) as edge, egress_is_stopped_all_along(edge.site):
        proxy.inject("", delay=3.5)
        edge.write("a", CLOSED)
        eventually(edge.site.table)
        with nothing_gets_through(edge.site, 8080):
            for name in ("first", "edited"):  # long enough for any review of the table
                edge.enforce("b", NO_UDP_OUT | {"name": name})
        assert edge.agent.metric("netsteward_firewall_rollbacks_total") == 0


@pytest.mark.parametrize("local_balancer", [False, True])
def test_no_lost_probe_and_no_outage_is_held_against_a_harmless_change(
    cluster, proxy, local_balancer
):
    def fails_once_loaded(name, **fault):
        """From the moment at which the rule of this name is in the kernel."""
        injected = proxy.inject(PROBE, **fault)
        takes = injected.takes
        injected.takes = lambda line: name in edge.site.table() and takes(line)
        edge.enforce("a", CLOSED, NO_UDP_OUT | {"name": name})
        assert injected.hits
        proxy.heal()

    with (
        Edge(cluster, proxy=proxy, local_balancer=local_balancer) as edge,
        egress_is_stopped_all_along(edge.site),
    ):
        fails_once_loaded("one-is-lost", times=1, hang=True)
        fails_once_loaded("all-fail", status=503)
        assert edge.agent.metric("netsteward_firewall_rollbacks_total") == 0


def test_the_first_firewall_is_rolled_back_if_it_stops_a_local_load_balancer(cluster, proxy):
    with Edge(cluster, local_balancer=True) as edge:
        edge.write("a", NO_WAY_OUT | {"action": "Reject"})
        edge.wait_for("a", type="Stalled", reason="RolledBack")
        assert tcp(edge.site.node, edge.site.outside, OFFICE[4], 80) == PASSES


def test_a_change_is_rolled_back_if_the_agents_calls_are_redirected_past_its_failsafe(
    cluster, site
):
    """As an eBPF program does, before any rule sees them."""
    site.node.nft(f"""table ip service {{
        chain o {{ type filter hook output priority raw; tcp dport 443 tcp dport set {API_PORT}; }}
        chain i {{ type filter hook input priority 0; tcp sport {API_PORT} tcp sport set 443; }}
    }}""")
    agent = Agent(cluster, site, "redirected", server=f"{OFFICE[4]}:443")
    with api_on_the_outside(site, cluster), agent:
        cluster.apply(node_firewall("redirected", "redirected", NO_WAY_OUT))
        cluster.wait_for("NodeFirewall", "redirected", type="Stalled", reason="RolledBack")
        assert tcp(site.node, site.outside, OFFICE[4], 80) == PASSES


def test_a_change_is_rolled_back_if_it_stops_the_tunnel_to_the_api_server(cluster, site):
    ends = (site.node, "192.0.2.1", OFFICE[4]), (site.outside, "192.0.2.2", NODE[4])
    for host, inner, remote in ends:
        host.ip(
            f"link add overlay up type vxlan id 1 dstport 4789 remote {remote}",
            f"address add {inner}/30 dev overlay",
        )
    dial = partial(socket.create_connection, ("127.0.0.1", cluster.plane.port))
    agent = Agent(cluster, site, "tunnelled", server=f"192.0.2.2:{API_PORT}")
    with Relay(listening(site.outside, "192.0.2.2", API_PORT), dial), agent:
        cluster.apply(node_firewall("tunnelled", "tunnelled", CLOSED))
        cluster.wait_for("NodeFirewall", "tunnelled")
        with nothing_gets_through(site, 8080):
            cluster.apply(node_firewall("tunnelled", "tunnelled", rule(protocol="UDP")))
            cluster.wait_for("NodeFirewall", "tunnelled", type="Stalled", reason="RolledBack")


def test_an_agent_that_is_only_throttled_is_not_ready_and_says_so_where_it_can(cluster, proxy):
    resolve(cluster, "throttled", STRANGER[4])
    friends = rule("friends", "Allow", sourceSets=["throttled"])
    with Edge(cluster, "--watch-timeout=1s", proxy=proxy) as edge:
        edge.enforce("a", friends, rule(ports=[80]))
        throttled = proxy.inject("GET .*/addresssets", status=429)
        eventually(lambda: throttled.hits)
        resolve(cluster, "throttled")
        failing = edge.wait_for("a", status="False", reason="WatchFailing")
        assert "addresssets" in message(failing)
        assert (edge.inbound(80), edge.agent.is_ready()) == (PASSES, False)
        proxy.heal()
        edge.wait_for("a")
        assert (edge.inbound(80), edge.agent.is_ready()) == (DROPPED, True)


def test_the_kubelet_reaches_its_probes_and_the_api_server_under_an_egress_deny(cluster, edge):
    def outbound():
        site = edge.site
        to_pod = [tcp(site.node, site.pod, POD[4], port) for port in (8080, 8081)]
        return to_pod + [tcp(site.node, site.outside, STRANGER[4], it) for it in (6443, 8443, 443)]

    published = f"clusters: [{{cluster: {{server: 'https://{STRANGER[4]}:8443'}}}}]"
    info = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"kubeconfig": published}}
    cluster.apply(info | {"metadata": {"name": "cluster-info", "namespace": "kube-public"}})
    servers = {"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4"}
    servers |= {"endpoints": [{"addresses": [STRANGER[4]]}], "ports": [{"port": 6443}]}
    cluster.apply(servers | {"metadata": {"name": "kubernetes", "namespace": "default"}})
    namespace = cluster.new_namespace()
    for name, at, port in (("here", edge.name, 8080), ("elsewhere", "other", 8081)):
        probed = {"name": "main", "image": "none", "readinessProbe": {"httpGet": {"port": port}}}
        add_pod(cluster, namespace, name, POD[4], nodeName=at, containers=[probed])

    version = edge.enforce("a", NO_WAY_OUT)["metadata"]["resourceVersion"]
    assert outbound() == [PASSES, DROPPED, PASSES, PASSES, DROPPED]
    cluster.patch("Pod", "here", {"status": {"phase": "Succeeded"}}, namespace, "status")
    eventually_equal(outbound, [DROPPED, DROPPED, PASSES, PASSES, DROPPED])
    assert edge.wait_for("a")["metadata"]["resourceVersion"] == version
    cluster.delete("ConfigMap", "cluster-info", "kube-public")
    cluster.delete("EndpointSlice", "kubernetes", "default")


def test_the_agent_works_with_only_the_rights_of_the_last_release(cluster, site):
    agent = Agent(cluster, site, "restricted")
    [role] = (
        each
        for each in released.objects("manifests", "--agent")
        if (each["kind"], each["metadata"]["name"]) == ("ClusterRole", "netsteward-agent")
    )
    agent.account.grant([role | {"metadata": {"name": agent.account.name}}])
    with api_on_the_outside(site, cluster), agent:
        cluster.apply(node_firewall("restricted", "restricted", NO_WAY_OUT))
        cluster.wait_for("NodeFirewall", "restricted")
        cluster.delete("NodeFirewall", "restricted")
        eventually_equal(site.table, "")


def test_a_node_port_that_cilium_takes_is_reported(cluster, edge):
    config = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"kube-proxy-replacement": "true"}}
    cluster.apply(config | {"metadata": {"name": "cilium-config", "namespace": "kube-system"}})
    edge.site.node.ip("link add cilium_host type veth")
    reported = edge.enforce("a", rule(ports=[30080]))
    assert "kube-proxy replacement takes NodePorts" in message(reported, "Bypassed")


def test_a_deleted_node_keeps_its_rules_until_they_are_no_longer_asked_for(cluster, tmp_path):
    def register():
        cluster.create(node(edge.name, {"kept": "yes"}))
        for name in ("kept", "deleted"):
            edge.wait_for(name)

    selector = {"matchLabels": {"kept": "yes"}}
    with Edge(cluster, f"--state-dir={tmp_path}") as edge, Replica(cluster, "firewall"):
        cluster.apply(cluster_firewall("kept", CLOSED, nodeSelector=selector))
        cluster.apply(cluster_firewall("deleted", rule(ports=[81]), nodeSelector=selector))
        register()
        with nothing_gets_through(edge.site, 8080):
            cluster.delete("Node", edge.name)
            eventually(lambda: edge.agent.log.count("keeping the rules") == 2)
            edge.agent.kill()
            edge.agent.start()
            register()
            cluster.delete("Node", edge.name)
            cluster.wait_gone("NodeFirewall", f"kept-{edge.name}")
            cluster.delete("ClusterFirewall", "deleted")
            eventually_equal(lambda: edge.inbound(81), PASSES)
        edge.agent.kill()
        edge.site.node.nft("flush ruleset")
        edge.agent.start()
        assert '"closed"' in edge.site.table()

        cluster.create(node(edge.name, {"kept": "yes"}))
        edge.wait_for("kept")
        cluster.patch("Node", edge.name, {"metadata": {"labels": {"kept": None}}})
        eventually_equal(edge.site.table, "")
        cluster.delete("ClusterFirewall", "kept")
        cluster.wait_gone("ClusterFirewall", "kept")
        cluster.delete("Node", edge.name)


def test_after_a_restore_the_report_is_of_what_is_loaded(cluster, site):
    def write(port):
        cluster.apply(cluster_firewall("a", rule(ports=[port], nodeSelector={"restored": "yes"})))

    def enforce(port):
        write(port)
        cluster.wait_for("ClusterFirewall", "a", type="Enforced")
        return cluster.get("NodeFirewall", "a-n")["status"]["rulesDigest"]

    def closed():
        ports = 7777, 8080, 9999
        return [it for it in ports if tcp(site.outside, site.node, NODE[4], it) == DROPPED]

    with (
        api_on_the_outside(site, cluster) as api,
        Replica(cluster, "firewall"),
        Agent(cluster, site, "n"),
    ):
        cluster.create(node("n", {"restored": "yes"}))
        digests = {enforce(8080)}
        saved = etcd.snapshot(cluster.plane)
        digests.add(enforce(9999))
        api.cut()  # the agent sees nothing of the first generation's return
        etcd.restore(cluster.plane, saved)
        write(7777)
        eventually(lambda: cluster.get("NodeFirewall", "a-n")["metadata"]["generation"] == 2)
        api.down = False
        digests.add(enforce(7777))
        assert (closed(), len(digests)) == ([7777], 3)
        cluster.delete("ClusterFirewall", "a")
        cluster.wait_gone("ClusterFirewall", "a")
        cluster.delete("Node", "n")
