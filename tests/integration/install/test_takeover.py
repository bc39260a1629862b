"""The kube-dns of each provider, with the labels and ports of its published manifest.

No pod runs here, so nothing answers. tests/e2e/test_lifecycle.py has the queries.
"""

import pytest

from manager.replicas.registry import ReplicaRegistry
from netsteward.install import DEFAULT_NAMESPACE as HOME
from tests.support.cluster import running_cluster
from tests.support.install import manifests
from tests.support.tools import report, tool
from tests.support.waiting import eventually_equal

SYSTEM = "kube-system"
USUAL = {"k8s-app": "kube-dns"}
CHART = {
    "k8s-app": "coredns",
    "app.kubernetes.io/name": "coredns",
    "app.kubernetes.io/instance": "coredns",
}
SITES = {  # the selector, the target ports, and the marks on CoreDNS's Deployment
    "kubeadm": (USUAL, (53, 53), {}),
    "EKS": (USUAL, (53, 53), {"labels": {"eks.amazonaws.com/component": "coredns"}}),
    "k3s": (USUAL, (53, 53), {"labels": {"objectset.rio.cattle.io/hash": "0a"}}),
    "Helm": (CHART, (53,), {"annotations": {"meta.helm.sh/release-name": "coredns"}}),
    "Gardener": (USUAL, (8053, 8053), {}),
    "named ports": (USUAL, ("udp-53", "tcp-53"), {}),
}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("takeover")) as running:
        running.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node"}})
        account = {"name": "netsteward", "namespace": SYSTEM}
        running.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})
        yield running


@pytest.fixture
def cluster(plane, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(plane.plane.kubeconfig))
    yield plane
    plane.kubectl(
        "delete", "deployments,pods,pdb,services,configmaps", "--all", "--force", "-n", SYSTEM
    )


def add_kube_dns(cluster, selector, targets, marks):
    ports = [
        {"name": protocol.lower(), "port": 53, "protocol": protocol, "targetPort": target}
        for protocol, target in zip(("UDP", "TCP"), targets, strict=False)
    ]
    metadata = {"name": "kube-dns", "namespace": SYSTEM}
    spec = {"selector": selector, "ports": ports}
    cluster.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
    if selector:
        add_deployment(cluster, {"name": "coredns", **marks}, selector)


def add_deployment(cluster, metadata, labels, *arguments):
    container = {"name": "main", "image": "unused", "args": arguments}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    spec = {"selector": {"matchLabels": labels}, "template": pod}
    metadata = {"namespace": SYSTEM, **metadata}
    cluster.create(
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}
    )


def install(cluster, *flags):
    """Applies the workload, and makes its pods as a kubelet would report them."""
    objects = manifests("--kube-dns", *flags)
    cluster.apply(objects["PodDisruptionBudget", SYSTEM, "netsteward"])
    template = cluster.apply(objects["Deployment", SYSTEM, "netsteward"])["spec"]["template"]
    for number in (1, 2):
        metadata = template["metadata"] | {"name": f"netsteward-{number}", "namespace": SYSTEM}
        spec = template["spec"] | {"nodeName": "node"}
        cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        status = {
            "podIP": f"10.244.0.{number}",
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        cluster.patch("Pod", metadata["name"], {"status": status}, SYSTEM, "status")
    return template["spec"]["containers"][0]


def failures():
    checks = report("takeover", code=1)["checks"]
    return {each["name"]: each["message"] for each in checks if not each["passed"]}


@pytest.mark.parametrize("site", SITES)
def test_the_pods_become_endpoints_on_the_port_where_they_listen(cluster, site):
    add_kube_dns(cluster, *SITES[site])
    container = install(cluster, "--from-cluster")
    eventually_equal(lambda: list(failures()), ["ports"])
    [found] = cluster.list(
        "EndpointSlice", SYSTEM, labelSelector="kubernetes.io/service-name=kube-dns"
    )
    [port] = {each["port"] for each in found["ports"]}
    assert f"--dns-bind-address=:{port}" in container["args"]
    warnings = report("takeover", code=1)["warnings"]
    assert [site in each for each in warnings] == [True] * bool(SITES[site][2])


@pytest.mark.parametrize(("site", "check"), [("Helm", "selector"), ("named ports", "endpoints")])
def test_pods_that_do_not_fit_are_a_no_go(cluster, site, check):
    add_kube_dns(cluster, *SITES[site])
    install(cluster)
    assert "--from-cluster" in failures()[check]
    assert "scale deployment" not in tool("takeover", code=1).stdout


@pytest.mark.parametrize("key", ["name", "component"])
def test_each_replica_is_awaited_once_whichever_of_our_labels_kube_dns_takes(cluster, key):
    add_kube_dns(cluster, {f"app.kubernetes.io/{key}": "coredns"}, (53, 53), {})
    install(cluster, "--from-cluster")
    watches = ReplicaRegistry((HOME, "netsteward-replicas")).pods
    pods = [
        pod for it in watches for pod in cluster.list("Pod", it.namespace, labelSelector=it.labels)
    ]
    assert [pod["metadata"]["name"] for pod in pods] == ["netsteward-1", "netsteward-2"]


def test_a_takeover_that_forgets_the_corefile_is_refused(cluster):
    def apply(name, data):
        metadata = {"name": name, "namespace": SYSTEM}
        cluster.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})

    add_kube_dns(cluster, *SITES["kubeadm"])
    apply(
        "coredns", {"Corefile": ".:53 {\nkubernetes cluster.local\nforward . /etc/resolv.conf\n}"}
    )
    assert manifests("--kube-dns", "--from-cluster")
    own = (
        ".:53 {\nkubernetes k8s.example\nforward . 192.0.2.1\n}\ncorp:53 {\nforward . 192.0.2.2\n}"
    )
    apply("coredns", {"Corefile": own})
    refusal = tool("manifests", "--kube-dns", "--from-cluster", code=1).stderr
    flags = ["--cluster-domain=k8s.example", "--dns-upstreams=192.0.2.1"]
    assert all(each in refusal for each in (*flags, "stub domains"))
    apply("kube-dns", {"stubDomains": '{"corp": ["192.0.2.2"]}'})
    assert manifests("--kube-dns", "--from-cluster", "--", *flags)


def test_an_upgrade_that_forgets_the_takeover_is_refused(cluster):
    add_kube_dns(cluster, *SITES["kubeadm"])
    assert tool("manifests", "--from-cluster").stdout
    install(cluster)
    assert "add --kube-dns" in tool("manifests", "--from-cluster", "--agent", code=1).stderr


def test_flags_that_cannot_work_are_refused_with_a_cluster_too(cluster):
    refusal = tool("manifests", "--from-cluster", "--", "--health-probe-bind-address=0", code=2)
    assert "--health-probe-bind-address must stay on" in refusal.stderr


def test_a_second_budget_is_a_no_go_and_an_autoscaler_a_warning(cluster):
    add_kube_dns(cluster, *SITES["kubeadm"])
    install(cluster)
    budget = "pdb", "coredns", "--selector=k8s-app in (kube-dns)", "--max-unavailable=1"
    cluster.kubectl("create", *budget, f"--namespace={SYSTEM}")
    add_deployment(cluster, {"name": "scaler"}, {"app": "scaler"}, "--target=Deployment/coredns")
    assert "delete pdb netsteward`" in failures()["budgets"]
    assert ("PodDisruptionBudget", SYSTEM, "netsteward") not in manifests(
        "--kube-dns", "--from-cluster"
    )
    cluster.delete("PodDisruptionBudget", "netsteward", SYSTEM)
    assert "budgets" not in failures()
    for least, most in (2, None), ("51%", None), (None, 0):
        strict = {"spec": {"minAvailable": least, "maxUnavailable": most}}
        cluster.patch("PodDisruptionBudget", "coredns", strict, SYSTEM)
        assert "coredns needs every replica" in failures()["budgets"]
    assert "the Deployment scaler scales it" in tool("takeover", code=1).stdout


@pytest.mark.parametrize(
    ("site", "cause"),
    [
        (None, "it does not exist"),
        ((None, (53, 53), {}), "it has no selector"),
        ((USUAL, (53, 5353), {}), "a replica has one port"),
    ],
)
def test_a_service_that_no_pod_could_serve_is_refused(cluster, site, cause):
    if site:
        add_kube_dns(cluster, *site)
    result = tool("manifests", "--kube-dns", "--from-cluster", code=1)
    assert (result.stdout, cause in result.stderr) == ("", True)


def test_status_says_when_nothing_is_left_behind_kube_dns(cluster):
    add_kube_dns(cluster, *SITES["kubeadm"])
    cluster.patch("Deployment", "coredns", {"spec": {"replicas": 0}}, SYSTEM)
    [left] = report("status", code=1)["leftovers"]
    cluster.kubectl(*left["command"].split()[1:])
    assert report("status", code=1)["leftovers"] == []
