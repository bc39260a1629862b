"""A cluster's life with netsteward, on three real nodes and then a fourth.

A pod on every node looks names up and connects from the first step to the last, and none may fail.
"""

import json
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network

import dns.rdatatype
import pytest

from api.nodelocaldns import CLIENT_ADDRESSES
from netsteward.install.agent import STATE_DIR
from tests.e2e.harness import node_cache
from tests.e2e.harness.cluster import RealCluster
from tests.e2e.harness.images import RELEASED_IMAGE
from tests.e2e.harness.network import VXLAN_PORT
from tests.e2e.harness.outside import FIXED, MIRROR, OTHER
from tests.e2e.harness.traffic import KINDS, Lost, Traffic
from tests.support import released
from tests.support.helm import HELM_3, Release
from tests.support.install import documented, follow, run_shell
from tests.support.nodelocaldns import NAME as CACHE
from tests.support.nodelocaldns import kube_proxy
from tests.support.waiting import eventually, eventually_equal

SYSTEM, AGENTS = "kube-system", "netsteward-agent"
NODES_GUIDE, NAMES_GUIDE = "guides/default-deny.md", "guides/outbound-by-name.md"
BESIDE = {"agent": {"enabled": True}}
BEHIND_KUBE_DNS = BESIDE | {"kubeDNS": {"enabled": True}}
MANAGER = "app.kubernetes.io/component=manager"
KUBE_PROXY_PORT = 10256
_UNASKED = ip_network("198.19.128.0/17").hosts()
_CLIENT = """
import concurrent.futures, socket
def reach(target):
    try:
        socket.create_connection((socket.gethostbyname(target[0]), target[1]), {patience}).close()
        return "open"
    except TimeoutError:
        return "dropped"
print(*concurrent.futures.ThreadPoolExecutor().map(reach, {targets}))
"""


def helm(cluster, values, **options):
    Release(cluster, HELM_3).upgrade(values, "--wait", **options)
    cluster.wait_for_rollout("daemonset/netsteward-agent", AGENTS)


def pods(cluster, namespace, selector=""):
    return cluster.list("Pod", namespace, labelSelector=selector)


def wait_until_all_run(cluster, image):
    def images():
        ours = pods(cluster, None, "app.kubernetes.io/name=netsteward")
        return [pod["spec"]["containers"][0]["image"] for pod in ours]

    eventually(lambda: images() == [image] * (2 + len(cluster.nodes)), interval=0.5)
    script = "from importlib.metadata import version; print(version('netsteward'))"
    agent = pods(cluster, AGENTS)[0]["metadata"]["name"]
    assert image.endswith(f":{cluster.python(agent, AGENTS, script).strip()}")


def wait_until_served_by(cluster, deployment):
    def servers():
        behind = pods(cluster, SYSTEM, "k8s-app=kube-dns")
        return {pod["metadata"]["name"].partition("-")[0] for pod in behind}

    eventually(lambda: servers() == {deployment}, interval=0.5)


def guide(cluster, page, heading, block=0):
    """Runs a block as it is written, but for its pauses."""
    commands = documented(heading, "sh", page)[block].replace('"1m"', '"1s"').replace("30m", "2m")
    return run_shell(cluster, commands, folder=cluster.plane.folder)


def assert_unwanted_traffic_is(outcome, cluster, nodes):
    """Tries each node from outside, and the outside from each node and from its client."""
    patience = 2 if outcome == "dropped" else 20

    def connect(host, *target):
        try:
            with host.entered():
                socket.create_connection(target, patience).close()
        except TimeoutError:
            return "dropped"
        return "open"

    def from_pod(node):
        [pod] = cluster.list("Pod", "ci", fieldSelector=f"spec.nodeName={node.name}")
        targets = [(f"{OTHER}.", 443), (f"{MIRROR}.", 8443)]
        script = _CLIENT.format(targets=targets, patience=patience)
        return " and ".join(set(cluster.python(pod["metadata"]["name"], "ci", script).split()))

    ways = {
        "into": lambda node: connect(cluster.outside, node.ip, KUBE_PROXY_PORT),
        "out of": lambda node: connect(node.host, FIXED[OTHER], 443),
        "out of the pod on": from_pod,
    }
    with ThreadPoolExecutor(len(ways) * len(nodes)) as pool:
        tried = {f"{way} {it.name}": pool.submit(ways[way], it) for way in ways for it in nodes}
    assert {way: it.result() for way, it in tried.items()} == dict.fromkeys(tried, outcome)


def upstream_sees_the_pods(cluster, traffic):
    """Whether the options that the caches add get out, in a reverse lookup from each node."""
    traffic.upstream_queries.clear()
    for pod in pods(cluster, "ci"):
        script = f"import socket; socket.getfqdn('{next(_UNASKED)}')"
        cluster.python(pod["metadata"]["name"], "ci", script)
    reverse = [it for it in traffic.upstream_queries if it.question[0].rdtype == dns.rdatatype.PTR]
    assert len(reverse) >= len(cluster.nodes)
    return any(query.options for query in reverse)


def install_the_last_release(cluster, _):
    helm(cluster, BESIDE, chart=released.tree() / "config/chart")
    wait_until_all_run(cluster, RELEASED_IMAGE)


def take_over_from_coredns(cluster, _):
    helm(cluster, BEHIND_KUBE_DNS, chart=released.tree() / "config/chart")
    switch = documented("Take over kube-dns", "sh")[0].splitlines()[-1]
    assert "Go." in run_shell(cluster, f"export PYTHONPATH={released.tree()}; {switch}")
    wait_until_served_by(cluster, "netsteward")


def upgrade(cluster, _):
    helm(cluster, BEHIND_KUBE_DNS)
    wait_until_all_run(cluster, cluster.image)
    eventually(lambda: run_shell(cluster, "netsteward status"))


def add_the_node_cache(cluster, _):
    cluster.apply(kube_proxy("nftables"))
    cluster.create(node_cache.runnable(cluster.image))
    cluster.wait_for("NodeLocalDNS", "default", SYSTEM, reason="RolledOut")
    cluster.wait_for("NodeLocalDNS", "default", SYSTEM, type="InUse", reason="Intercepting")
    assert_caches_answer(cluster.nodes)
    assert_unwanted_traffic_is("open", cluster, cluster.nodes)


def assert_caches_answer(nodes):
    def answers(node):
        with node.host.entered(), socket.create_connection(("127.0.0.1", 9253), 20) as metrics:
            metrics.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            return b"coredns_cache_hits_total{" in metrics.makefile("rb").read()

    eventually(lambda: all(map(answers, nodes)), interval=0.5)


def deny_by_default_on_the_nodes(cluster, _):
    """The guide closes Ingress. One more rule in its audit closes Egress too."""
    guide(cluster, NODES_GUIDE, "Audit first")
    rules = cluster.get("ClusterFirewall", "base")["spec"]["clusterRules"]
    rules.append({"name": "rest-out", "action": "Deny", "direction": "Egress"})
    cluster.patch("ClusterFirewall", "base", {"spec": {"clusterRules": rules}})
    cluster.wait_for("ClusterFirewall", "base", type="Enforced")

    def shows_the_overlay():
        flows = guide(cluster, NODES_GUIDE, "See what would be dropped")
        return all(re.search(f"base/{it['name']} .* UDP {VXLAN_PORT}", flows) for it in rules)

    eventually(shows_the_overlay)
    guide(cluster, NODES_GUIDE, "Turn that into rules")
    guide(cluster, NODES_GUIDE, "Turn that into rules", 1)
    guide(cluster, NODES_GUIDE, "Enforce it in steps")


def deny_by_default_for_the_pods(cluster, traffic):
    guide(cluster, NAMES_GUIDE, "Audit the namespace")
    traffic.check()  # the pods' usual work
    assert MIRROR in guide(cluster, NAMES_GUIDE, "Learn the names")
    guide(cluster, NAMES_GUIDE, "Learn the names", 1)
    guide(cluster, NAMES_GUIDE, "Enforce it in steps")
    assert_unwanted_traffic_is("dropped", cluster, cluster.nodes)


def drain_a_node(cluster, _):
    """That of the leader, which also answers DNS."""

    def leader():
        lease = cluster.get("Lease", "netsteward", "netsteward-system")
        holder = lease["spec"].get("holderIdentity") or "nobody"
        return cluster.get("Pod", holder.partition("_")[0], SYSTEM)

    former = eventually(leader)
    name = former["spec"]["nodeName"]
    evicted = cluster.kubectl("drain", name, "--ignore-daemonsets", "--timeout=150s")
    assert f"pod/{former['metadata']['name']} evicted" in evicted
    assert "pod/web-" in evicted
    cluster.wait_for_rollout("deployment/netsteward", SYSTEM)
    assert len({pod["spec"]["nodeName"] for pod in pods(cluster, SYSTEM, MANAGER)} - {name}) == 2
    eventually(leader, interval=0.5)


def add_a_node(cluster, traffic):
    """Its client starts under the rules: an address that it looked up earlier would stay closed."""
    node = cluster.add_node("node-4")

    def enforced_on(firewall):
        return cluster.wait_for("ClusterFirewall", firewall, type="Enforced")["status"]["nodes"]

    for firewall in ("base", "ci"):
        eventually_equal(lambda it=firewall: enforced_on(it), {"matched": 4, "enforced": 4})
    traffic.start_on(node)
    traffic.check()
    cluster.wait_for_rollout(f"daemonset/{CACHE}", SYSTEM)
    assert_caches_answer([node])
    assert_unwanted_traffic_is("dropped", cluster, [node])
    eventually(lambda: run_shell(cluster, "netsteward status"))


def hand_dns_back(cluster, traffic):
    def key():
        annotations = cluster.get("ConfigMap", CACHE, SYSTEM)["metadata"]["annotations"]
        return json.loads(annotations[CLIENT_ADDRESSES])["key"]

    assert not upstream_sees_the_pods(cluster, traffic)
    former = key()
    run_shell(cluster, "\n".join(documented("The way back", "sh")[0].splitlines()[:2]))
    helm(cluster, BESIDE)
    wait_until_served_by(cluster, "coredns")
    eventually(lambda: not upstream_sees_the_pods(cluster, traffic))
    eventually(lambda: key() != former)


def uninstall(cluster, _):
    """The firewall with names goes first, as the manual says. The other is left to `cleanup`."""
    cluster.kubectl("delete", "clusterfirewall", "ci", "--timeout=60s")
    for node in cluster.nodes:
        eventually(lambda it=node: "builder-https" not in it.run("nft", "list", "ruleset"))
    Release(cluster, HELM_3).helm("uninstall", "netsteward", "--wait")
    follow(cluster, "Uninstall")

    def left():
        kinds = "pods,services,configmaps,clusterroles,roles,crds,validatingadmissionpolicies"
        names = cluster.kubectl("get", kinds, "--all-namespaces", "--output=name").split()
        return [it for it in names if "netsteward" in it or CACHE in it or "upstream" in it]

    eventually_equal(left, [], timeout=90)
    for node in cluster.nodes:
        tables = {line.split()[-1] for line in node.run("nft", "list", "tables").splitlines()}
        assert tables <= {"pods", "kube-proxy", "filter", "mangle", "nat"}, node.name
        assert "nodelocaldns" not in node.run("ip", "link")
        assert node.run("ls", "--almost-all", STATE_DIR) == ""
    assert_unwanted_traffic_is("open", cluster, cluster.nodes)


STEPS = (
    install_the_last_release,
    take_over_from_coredns,
    upgrade,
    add_the_node_cache,
    deny_by_default_on_the_nodes,
    deny_by_default_for_the_pods,
    drain_a_node,
    add_a_node,
    hand_dns_back,
    uninstall,
)


def assert_that_a_loss_would_show(cluster, traffic):
    for node in cluster.nodes:
        node.host.ip("link set cni0 down")
    unseen = {(node.name, kind) for node in cluster.nodes for kind in KINDS}
    while unseen:
        with pytest.raises(Lost) as caught:
            traffic.check()
        unseen -= {(each.node, each.kind) for each in caught.value.attempts}


@pytest.fixture
def cluster(tmp_path_factory, stock):
    folder = tmp_path_factory.mktemp("story")
    with RealCluster(folder, stock, "node-1", "node-2", "node-3") as running:
        yield running


@pytest.mark.alone
@pytest.mark.timeout(900, func_only=True)
def test_no_lookup_or_connection_is_lost_from_install_to_uninstall(cluster):
    cluster.start_coredns()
    traffic = Traffic(cluster)
    traffic.start_on(*cluster.nodes)
    traffic.check()
    for step in STEPS:
        start = time.monotonic()
        step(cluster, traffic)
        print(f"{step.__name__}, {time.monotonic() - start:.0f} s: {traffic.check()}")
    assert_that_a_loss_would_show(cluster, traffic)
