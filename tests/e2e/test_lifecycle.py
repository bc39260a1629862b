"""The steps of docs/install.md that replace or remove the install, run as they are written."""

import contextlib
import json

import pytest

from netsteward.demo.control_plane import KubectlFailed
from netsteward.install import DEFAULT_NAMESPACE as HOME
from netsteward.install.agent import METRICS_PORT
from netsteward.install.bundle import Install
from netsteward.install.yaml_text import dump
from tests.e2e.harness.lookups import resolve, steady_lookups
from tests.e2e.harness.outside import resolver_of
from tests.support import released
from tests.support.firewall import cluster_firewall, rule
from tests.support.helm import HELM_3, HelmFailed, Release
from tests.support.install import alert_groups, follow, selectors
from tests.support.nodelocaldns import config_map
from tests.support.tools import tool
from tests.support.waiting import eventually, eventually_equal

pytestmark = pytest.mark.last


@pytest.fixture(scope="module")
def coredns(node):
    node.start_coredns()
    with resolver_of(node):
        yield


def command(node, *arguments, code=0):
    with node.network():
        return tool(*arguments, f"--kubeconfig={node.plane.kubeconfig}", code=code).stdout


def check_a_patch_of_the_flags(node):
    """A replica that listens on another port than its container's never gets a query."""
    container = {"name": "manager", "args": ["run", "--dns-bind-address=:1053"]}
    patch = json.dumps({"spec": {"template": {"spec": {"containers": [container]}}}})
    node.kubectl("--namespace=kube-system", "patch", "deployment/netsteward", f"--patch={patch}")

    def strayed():
        pods = node.list("Pod", "kube-system", labelSelector="k8s-app=kube-dns")
        [pod] = (it for it in pods if it["spec"]["containers"][0]["args"] == container["args"])
        return pod

    def thinks_itself_ready():
        path = f"/api/v1/namespaces/kube-system/pods/{strayed()['metadata']['name']}:8081/proxy"
        with contextlib.suppress(KubectlFailed):
            return node.kubectl("get", "--raw", f"{path}/readyz") == "ok"

    eventually(lambda: len(node.list("Pod", "kube-system", labelSelector="k8s-app=kube-dns")) == 3)
    eventually(thinks_itself_ready, interval=0.5)
    assert "Go." in command(node, "takeover", "--direct")
    assert not strayed()["status"]["containerStatuses"][0]["started"]


def test_kube_dns_is_taken_over_and_given_back_without_a_failed_lookup(node, coredns):
    def wait_until_served_by(deployment):
        def behind_kube_dns():
            pods = node.list("Pod", "kube-system", labelSelector="k8s-app=kube-dns")
            return {pod["metadata"]["name"].partition("-")[0] for pod in pods}

        eventually_equal(behind_kube_dns, {deployment})

    service = node.get("Service", "kube-dns", "kube-system")
    namespace = node.new_namespace()
    node.start_pod("client", namespace)
    eventually(lambda: resolve(node, "client", namespace, "kubernetes.default"))

    with steady_lookups(node):
        follow(node, "Take over kube-dns")
        wait_until_served_by("netsteward")
        with pytest.raises(KubectlFailed, match="only netsteward serves"):
            node.kubectl("--namespace=kube-system", "delete", "deployment/netsteward")
        node.kubectl("create", "service", "clusterip", "new", "--tcp=80", "-n", namespace)
        address = node.get("Service", "new", namespace)["spec"]["clusterIP"]
        eventually_equal(lambda: resolve(node, "client", namespace, "new"), [address])

        check_a_patch_of_the_flags(node)

        follow(node, "The way back")
        wait_until_served_by("coredns")

    assert node.get("Service", "kube-dns", "kube-system") == service
    node.wait_for_rollout("deployment/netsteward", HOME)


@pytest.fixture(scope="module")
def agent(node):
    for each in Install().agent():
        node.apply(each)
    node.wait_for_rollout("daemonset/netsteward-agent", "netsteward-agent")


def test_the_agent_exports_each_metric_that_its_alerts_name(node, agent):
    exported = node.kubectl(
        "get", "--raw", f"/api/v1/nodes/{node.name}:{METRICS_PORT}/proxy/metrics"
    )
    for alert in alert_groups()["netsteward-agent"]:
        [metric] = selectors(alert["expr"])
        assert f"\n{metric} " in exported


def test_uninstalling_leaves_no_finalizer_pod_or_kernel_rule(node, agent):
    node.create(cluster_firewall("left-in-place", rule(ports=[23])))
    node.wait_for("ClusterFirewall", "left-in-place", type="Enforced")
    assert "netsteward" in node.run("nft", "list", "tables")

    follow(node, "Uninstall")

    assert "netsteward" not in node.run("nft", "list", "tables")
    eventually_equal(lambda: node.list("CustomResourceDefinition"), [])
    kinds = "pods,clusterroles,clusterrolebindings,roles,validatingadmissionpolicies"
    eventually(lambda: "netsteward" not in node.kubectl("get", kinds, "-A", "--output=name"))


def test_helm_adopts_upgrades_rolls_back_and_leaves_without_a_failed_lookup(node, coredns):
    def scale_coredns(replicas):
        node.kubectl("-nkube-system", "scale", "deployment/coredns", f"--replicas={replicas}")
        node.wait_for_rollout("deployment/coredns", "kube-system")

    release = Release(node, HELM_3)
    values = {"kubeDNS": {"enabled": True}, "agent": {"enabled": True}}
    last = released.objects("manifests", "--kube-dns", f"--image={node.image}")
    node.kubectl("apply", "-f-", stdin=dump(last))
    node.wait_for_rollout("deployment/netsteward", "kube-system")
    node.apply(config_map("kube-dns", {"hosts": "192.0.2.7 printer.example"}))
    assert "printer.example" in command(node, "takeover", code=1)
    assert "Go." in command(node, "takeover", "--direct", "--accept-differences")

    with steady_lookups(node):
        scale_coredns(0)
        release.adopt(values)
        node.wait_for_rollout("deployment/netsteward", "kube-system")
        with pytest.raises(HelmFailed, match="only netsteward serves kube-dns"):
            release.upgrade({"kubeDNS": {"enabled": False}})
        release.upgrade(values | {"extraArgs": ["--dns-ttl=7"]}, "--wait")
        release.helm("rollback", "netsteward", "--wait")
        with pytest.raises(HelmFailed, match="only netsteward serves kube-system/kube-dns"):
            release.helm("uninstall", "netsteward")

        node.create(cluster_firewall("left-in-place", rule(ports=[23])))
        node.wait_for("ClusterFirewall", "left-in-place", type="Enforced")
        scale_coredns(1)
        release.helm("uninstall", "netsteward")
        eventually_equal(lambda: node.list("Pod", "netsteward-agent"), [], timeout=60)

    assert "netsteward" in node.run("nft", "list", "tables")
    assert "rules stay in the kernel of 1 node (node)" in command(node, "status", code=1)
    follow(node, "If it was one commit", "guides/gitops.md")
    assert "netsteward" not in node.run("nft", "list", "tables")
    assert node.list("ClusterFirewall") == node.list("NodeFirewall") == []
