"""config/default on a cluster of its own, with a manager under the installed ServiceAccount."""

import contextlib

import pytest

from netsteward.demo.control_plane import KubectlFailed
from netsteward.demo.process import Process, free_port
from netsteward.install import DEFAULT_NAMESPACE as HOME
from tests.support.cluster import Refused, unique
from tests.support.dns import ask, result
from tests.support.egress import Router
from tests.support.install import CONFIG, follow, kustomized, manifests
from tests.support.replica import Account, Role
from tests.support.tools import tool
from tests.support.waiting import eventually, eventually_equal

pytestmark = pytest.mark.own_cluster

SAMPLES = CONFIG / "samples"


class InstalledAccount(Account):
    def __init__(self, cluster):
        self.cluster, self.namespace, self.name = cluster, HOME, "netsteward"
        self.user = f"system:serviceaccount:{HOME}:netsteward"


@pytest.fixture
def installed(cluster):
    cluster.kubectl("apply", "--warnings-as-errors", "--kustomize", str(CONFIG / "default"))
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")


def pod_from(objects, name):
    template = objects["Deployment", HOME, "netsteward"]["spec"]["template"]
    metadata = template["metadata"] | {"name": name, "namespace": HOME}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}


@pytest.mark.parametrize("flags", [[], ["--", "--dns-bind-address=:53"]], ids=["1053", "53"])
def test_the_pods_meet_the_restricted_level_that_the_namespace_enforces(cluster, installed, flags):
    pod = pod_from(manifests(*flags), "probe")
    cluster.create(pod, dryRun="All")
    del pod["spec"]["securityContext"]["seccompProfile"]
    with pytest.raises(Refused, match="restricted"):
        cluster.create(pod, dryRun="All")


def test_the_scheduler_spreads_the_replicas_even_onto_a_small_control_plane_node(
    cluster, installed
):
    taint = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
    for name, cores, taints in [("large", 64, []), ("small", 1, [taint])]:
        labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
        room = {"cpu": str(cores), "memory": f"{cores}Gi", "pods": "10"}
        node = {"metadata": {"name": name, "labels": labels}, "status": {"allocatable": room}}
        cluster.create({"apiVersion": "v1", "kind": "Node", **node})
        cluster.patch("Node", name, {"spec": {"taints": taints}})  # drops not-ready
    for name in ("a", "b"):
        cluster.create(pod_from(manifests(), name))

    def nodes():
        return {pod["spec"].get("nodeName") for pod in cluster.list("Pod", HOME)}

    plane = cluster.plane
    flags = [f"--kubeconfig={plane.kubeconfig}", "--leader-elect=false", "--secure-port=0"]
    scheduler = Process([plane.bin / "kube-scheduler", *flags], plane.folder / "scheduler.log")
    try:
        eventually_equal(nodes, {"large", "small"})
    finally:
        scheduler.stop()
        cluster.kubectl("delete", "pods,nodes", "--all", f"--namespace={HOME}", "--force")


def test_a_team_reads_its_egresses_and_writes_them_once_it_is_given_the_role(cluster, installed):
    def may(user, verb, *what):
        with contextlib.suppress(KubectlFailed):
            return bool(cluster.kubectl("auth", "can-i", verb, *what, f"--as={user}", f"-n{team}"))
        return False

    def bind(user, role):
        options = f"--clusterrole={role}", f"--user={user}", f"--namespace={team}"
        cluster.kubectl("create", "rolebinding", unique("team"), *options)

    team, plane = cluster.new_namespace(), cluster.plane
    bind("ada", "admin")
    bind("vic", "view")
    flags = [f"--kubeconfig={plane.kubeconfig}", "--leader-elect=false", "--secure-port=0"]
    flags.append("--controllers=clusterrole-aggregation-controller")
    aggregator = Process(
        [plane.bin / "kube-controller-manager", *flags], plane.folder / "roles.log"
    )
    try:
        eventually(lambda: all(may(user, "list", "networkegresses") for user in ("ada", "vic")))
    finally:
        aggregator.stop()
    assert not may("ada", "create", "networkegresses")
    bind("ada", "netsteward-networkegress-editor")
    eventually(lambda: may("ada", "create", "networkegresses"))
    assert not may("ada", "patch", "networkegresses", "--subresource=status")
    assert not may("ada", "create", "nodelocaldns")


def test_every_sample_is_listed():
    listed = (SAMPLES / "kustomization.yaml").read_text()
    unlisted = [path.name for path in SAMPLES.glob("*.yaml") if path.name not in listed]
    assert unlisted == ["kustomization.yaml"]


def test_the_samples_work_and_the_documented_uninstall_leaves_only_what_is_not_its_own(
    cluster, installed
):
    kubectl, port = cluster.kubectl, free_port()
    cluster.plane.stop("kube-controller-manager")  # else it takes 30 s to notice new kinds
    cluster.plane.start("kube-controller-manager")
    kubectl("create", "namespace", "netbird")
    Router(cluster, "office", namespace="netbird")
    kubectl("create", "service", "clusterip", "kube-dns", "--tcp=53", "--namespace=kube-system")
    mode = "--from-literal=config.conf=mode: iptables"
    kubectl("create", "configmap", "kube-proxy", mode, "--namespace=kube-system")
    flags = [
        f"--leader-elect-resource-namespace={HOME}",
        f"--dns-bind-address=127.0.0.1:{port}",
        "--dns-upstreams=none",
    ]

    with Role(InstalledAccount(cluster), "run", *flags) as manager:
        kubectl("apply", "--warnings-as-errors", "--kustomize", str(SAMPLES))
        resources = [key for key in kustomized(SAMPLES) if key[0] != "ConfigMap"]
        assert {key[0] for key in resources} >= {"ClusterFirewall", "NetworkEgress", "NodeLocalDNS"}
        for kind, namespace, name in resources:
            cluster.wait_for(kind, name, namespace)
        eventually_equal(lambda: result(ask(port, "wiki.example")), ["NOERROR", "198.51.100.80"])
        cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "worker"}})
        eventually(lambda: cluster.list("DaemonSet", "kube-system"))
        assert "missing RBAC right" not in manager.log

        refused = tool("cleanup", "--all", f"--kubeconfig={cluster.plane.kubeconfig}", code=1)
        assert "needs the pods gone" in refused.stderr
        manager.terminate()
    kubectl("create", "configmap", "mine", f"--namespace={HOME}")

    follow(cluster, "Uninstall")

    eventually_equal(lambda: cluster.list("CustomResourceDefinition"), [])
    eventually_equal(lambda: cluster.list("DaemonSet"), [])
    assert cluster.get("ConfigMap", "mine", HOME)
    eventually_equal(
        lambda: {service["metadata"]["name"] for service in cluster.list("Service")},
        {"kubernetes", "kube-dns", "networkrouter-office-forwarder"},
    )
    kinds = "clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,pdb,quota"
    kinds += ",validatingadmissionpolicies,validatingadmissionpolicybindings"
    assert "netsteward" not in kubectl("get", kinds, "--all-namespaces", "--output=name")


def test_the_documented_rescue_frees_resources_whose_manager_is_gone(cluster, installed):
    kubectl = cluster.kubectl
    held = [("ClusterFirewall", "node-exporter"), ("NodeLocalDNS", "default", "kube-system")]
    kubectl("apply", "--kustomize", str(SAMPLES))
    for kind, name, *namespace in held:
        cluster.patch(kind, name, {"metadata": {"finalizers": ["netsteward.dev/held"]}}, *namespace)
        cluster.delete(kind, name, *namespace)
        assert cluster.get(kind, name, *namespace)
    follow(cluster, "If the manager was removed first")
    assert not any(cluster.get(*each) for each in held)
