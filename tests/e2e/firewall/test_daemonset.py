"""The agent's DaemonSet on a real node, with kube-proxy and pods."""

import json

from netsteward.demo.process import netsteward
from netsteward.install.agent import STATE_DIR
from tests.support.firewall import cluster_firewall, rule
from tests.support.install import CONFIG
from tests.support.waiting import eventually_equal

NODE_PORT = 30080
_SERVER = """
import socket
server = socket.create_server(("", 8080))
while True:
    server.accept()[0].close()
"""
_CLIENT = """
import socket
for target in {targets}:
    try:
        socket.create_connection(target, timeout=5).close()
        print("passes")
    except OSError as error:
        print(type(error).__name__)
"""


def test_the_daemon_set_closes_a_node_port_and_leaves_the_cluster_working(node, agents):
    namespace = node.new_namespace()
    node.start_pod("server", namespace, _SERVER, labels={"app": "server"})
    node.start_pod("client", namespace)
    node.wait_for_rollout("daemonset/netsteward-agent", "netsteward-agent")

    # kube-proxy runs the host's nft, and must program a Service that comes after our sets.
    lists = rule("lists", ports=[9200, 9300], sources=["192.0.2.1", "198.51.100.0/24"])
    node.kubectl("apply", f"--filename={CONFIG / 'samples/clusterfirewall.yaml'}")
    node.apply(cluster_firewall("lists", lists))
    node.wait_for("ClusterFirewall", "lists", type="Enforced")
    assert "9200, 9300" in node.run("nft", "list", "ruleset")
    [pod] = node.list("Pod", "netsteward-agent")
    reporter = node.get("NodeFirewall", f"lists-{node.name}")["status"]["agent"]
    assert reporter["pod"]["uid"] == pod["metadata"]["uid"]
    assert node.run("ls", STATE_DIR).split() == ["table.msgpack"]

    port = {"port": 80, "targetPort": 8080, "nodePort": NODE_PORT}
    spec = {"type": "NodePort", "selector": {"app": "server"}, "ports": [port]}
    metadata = {"name": "server", "namespace": namespace}
    node.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})

    def outcomes():
        targets = [(node.ip, NODE_PORT), (f"server.{namespace}.svc.cluster.local.", 80)]
        return node.python("client", namespace, _CLIENT.format(targets=targets)).split()

    eventually_equal(outcomes, ["passes", "passes"])

    node.apply(cluster_firewall("lockdown", rule("everything", "Reject", "Any")))
    enforced = node.wait_for("ClusterFirewall", "lockdown", type="Enforced")
    assert enforced["status"]["nodes"] == {"matched": 1, "enforced": 1}
    assert outcomes() == ["ConnectionRefusedError", "passes"]
    kubeconfig = f"--kubeconfig={node.plane.kubeconfig}"
    flows = json.loads(node.run(*netsteward("firewall", "flows", "--output=json", kubeconfig)))
    refused = {(each["firewall"], each["port"]) for each in flows["flows"]}
    assert (flows["agents"], ("lockdown", NODE_PORT) in refused) == (1, True)

    # Without the failsafes, this pod's probe would never pass.
    node.apply(cluster_firewall("no-way-out", rule("everything", "Reject", direction="Egress")))
    node.wait_for("ClusterFirewall", "no-way-out", type="Enforced")
    probe = {"tcpSocket": {"port": 8080}, "periodSeconds": 1}
    probed = {"name": "main", "image": node.image, "command": ["python", "-c", _SERVER]}
    node.start_pod("probed", namespace, containers=[probed | {"readinessProbe": probe}])
    servers = node.run("nft", "list chain inet netsteward fwendpoints_egress")
    assert f"ip daddr {node.ip} " in servers
    node.delete("Namespace", namespace)
