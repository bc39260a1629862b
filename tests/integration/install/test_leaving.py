"""A controller is dropped and pruned while its resources exist, as a GitOps tool would do it."""

import json

import pytest

from netsteward.install import DEFAULT_NAMESPACE as HOME
from tests.support.cluster import Refused
from tests.support.firewall import cluster_firewall, rule
from tests.support.install import manifests
from tests.support.nodelocaldns import resource, service
from tests.support.replica import Replica
from tests.support.tools import report, tool
from tests.support.waiting import eventually, eventually_equal

pytestmark = pytest.mark.own_cluster

AGENTS = "DaemonSet", "netsteward-agent", "netsteward-agent"


@pytest.fixture(autouse=True)
def kubeconfig(cluster, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(cluster.plane.kubeconfig))


def apply(cluster, *flags):
    for each in manifests(*flags).values():
        cluster.apply(each)


def leftovers():
    return {each["part"]: each for each in report("status", code=1)["leftovers"]}


def test_status_names_what_is_left_and_its_command_clears_it(cluster):
    apply(cluster)
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    cluster.restart_garbage_collector()
    cluster.create(service("kube-dns"))
    flags = "firewall,nodelocaldns", "--leader-elect-retry-period=100ms"
    with Replica(cluster, *flags, crds=False):
        cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "edge"}})
        cluster.create(cluster_firewall("ssh", rule(ports=[22])))
        cluster.create(resource())
        child = eventually(lambda: cluster.get("NodeFirewall", "ssh-edge"))
        eventually(lambda: cluster.list("DaemonSet"))
        cluster.wait_for("NodeLocalDNS", "default", "kube-system", type="InUse", status="Unknown")
        assert leftovers() == {}
        assert "firewall still runs" in tool("cleanup", "firewall", "--yes", code=1).stderr
    loaded = {"type": "Ready", "status": "True", "reason": "InKernel", "message": "loaded"}
    loaded |= {
        "lastTransitionTime": child["metadata"]["creationTimestamp"],
        "observedGeneration": 1,
    }
    status = {"status": {"observedGeneration": 1, "conditions": [loaded]}}
    cluster.patch("NodeFirewall", "ssh-edge", status, subresource="status")
    theirs = resource("theirs", "default")
    theirs["metadata"]["finalizers"] = ["addons.example/other-operator"]
    cluster.create(theirs)

    apply(cluster, "--controllers=dns,dnsconfig,egress")
    cluster.delete("ClusterFirewall", "ssh")
    left = leftovers()
    assert list(left) == ["agent", "firewall", "nodelocaldns"]
    assert "1 node (edge)" in left["agent"]["message"]
    assert "1 ClusterFirewall (ssh)" in left["firewall"]["message"]
    assert "1 of them cannot finish" in left["firewall"]["message"]
    assert "1 NodeLocalDNS (kube-system/default)" in left["nodelocaldns"]["message"]
    assert "netsteward cleanup firewall" in tool("status", code=1).stdout

    assert "kubelets may point at the cache" in tool("cleanup", "--yes", code=1).stderr
    tool("cleanup", "firewall", stdin="n\n", code=1)
    tool(*left["nodelocaldns"]["command"].split()[1:], stdin="y\n")
    assert list(leftovers()) == ["agent", "firewall"]
    eventually_equal(lambda: cluster.list("DaemonSet"), [])
    assert [each["metadata"]["name"] for each in cluster.list("NodeLocalDNS")] == ["theirs"]

    # No kubelet runs here, so the node is never cleared, and the record of its rules must stay.
    cluster.patch("Node", "edge", {"metadata": {"labels": {"kubernetes.io/os": "linux"}}})
    assert "not cleared yet" in tool("cleanup", "--yes", "--timeout=1s", code=1).stderr
    assert (list(leftovers()), cluster.list("DaemonSet")) == (["agent", "firewall"], [])
    tool("cleanup", "firewall", "--yes", "--skip-nodes")
    assert leftovers() == {}
    assert cluster.list("ClusterFirewall") == cluster.list("NodeFirewall") == []
    assert cluster.get("ClusterRole", "netsteward-firewall") is None
    assert cluster.get("Deployment", "netsteward", HOME)
    assert tool("cleanup").stdout == "Nothing is left.\n"


def test_an_upgrade_keeps_failsafes_that_were_patched_in(cluster):
    def arguments(*flags):
        daemon_set = manifests("--agent", *flags)[AGENTS]
        return daemon_set["spec"]["template"]["spec"]["containers"][0]["args"]

    apply(cluster, "--agent")
    usual = arguments()
    services = "--service-cidrs=10.96.0.0/12"
    patched = [*usual, services, "--failsafe-sources", "10.0.0.0/8", "--failsafe-ports=6443"]
    step = {"op": "replace", "path": "/spec/template/spec/containers/0/args", "value": patched}
    change = "--type=json", "--patch", json.dumps([step])
    cluster.kubectl("--namespace=netsteward-agent", "patch", "daemonset/netsteward-agent", *change)

    def refusal(*flags):
        try:
            cluster.apply(manifests("--agent", *flags)[AGENTS], dryRun="All")
        except Refused as error:
            return str(error)

    assert "this would drop --service-cidrs" in eventually(refusal)
    assert "this would drop --failsafe-sources" in refusal(f"--agent-arg={services}")
    assert arguments("--from-cluster", "--agent-arg=--failsafe-ports=22") == [
        *usual,
        "--failsafe-sources=10.0.0.0/8",
        services,
        "--failsafe-ports=22",
    ]
    apply(cluster, "--agent", "--from-cluster")
    assert refusal() is None, "a flag that the install declared may be dropped"


def test_dnsconfig_is_not_taken_for_left_when_it_runs_without_dns(cluster):
    apply(cluster)
    apply(cluster, "--controllers=*,-dns")
    assert list(leftovers()) == ["dns"]
