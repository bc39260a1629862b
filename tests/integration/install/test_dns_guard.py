"""The admission policy that keeps the cluster's DNS, against kubectl. tests/e2e has Helm."""

import pytest

from netsteward.demo.control_plane import KubectlFailed
from netsteward.install import DEFAULT_NAMESPACE as HOME
from netsteward.install.yaml_text import dump
from tests.support.install import manifests
from tests.support.kube_dns import ALONE, SYSTEM, add_kube_dns, serve

pytestmark = pytest.mark.own_cluster

UNLABEL = '{"spec": {"template": {"metadata": {"labels": {"k8s-app": null}}}}}'
LOSSES = [
    ["delete", "deployment/netsteward"],
    ["delete", "serviceaccount/netsteward"],
    ["delete", "clusterrole/netsteward-dns"],
    ["delete", "rolebinding/netsteward-dnsconfig"],
    ["delete", f"namespace/{HOME}"],
    ["scale", "deployment/netsteward", "--replicas=0"],
    ["patch", "deployment/netsteward", '--patch={"spec": {"replicas": 0}}'],
    ["patch", "deployment/netsteward", f"--patch={UNLABEL}"],
]
HARMLESS = [
    ["scale", "deployment/netsteward", "--replicas=1"],
    ["set", "image", "deployment/netsteward", "manager=netsteward:next"],
    ["delete", "clusterrole/netsteward-firewall"],
    ["label", "clusterrolebinding/netsteward-dns", "team=platform"],
]


def apply(cluster, *flags):
    cluster.kubectl(
        "apply", "-f-", stdin=dump(manifests("--controllers=*,-egress", *flags).values())
    )


def refusal(cluster, command, namespace=SYSTEM):
    try:
        cluster.kubectl(*command, "--dry-run=server", f"--namespace={namespace}")
    except KubectlFailed as error:
        return str(error)
    return ""


def test_nothing_takes_the_last_server_from_kube_dns(cluster):
    add_kube_dns(cluster)
    apply(cluster, "--kube-dns")
    serve(cluster, "netsteward", unready=["coredns"])
    assert [each for each in LOSSES if ALONE not in refusal(cluster, each)] == []
    assert [refusal(cluster, each) for each in HARMLESS] == [""] * len(HARMLESS)

    serve(cluster, "netsteward", "coredns")
    assert [refusal(cluster, each) for each in LOSSES] == [""] * len(LOSSES)
    with pytest.raises(KubectlFailed, match="add --kube-dns"):
        apply(cluster)
    assert cluster.list("Deployment", HOME) == cluster.list("Service", HOME) == []
    for name in ("netsteward-dns", "netsteward-firewall"):
        assert cluster.get("ClusterRoleBinding", name)["subjects"][0]["namespace"] == SYSTEM

    serve(cluster, unready=["netsteward"])
    assert refusal(cluster, LOSSES[0]) == "", "an install that is broken can be replaced"


def test_nor_from_our_own_service_once_kubelets_may_point_at_it(cluster):
    serve(cluster, "coredns")
    apply(cluster, "--cluster-ip=10.96.0.53")
    serve(cluster, "netsteward", service="netsteward-dns", namespace=HOME)
    for kind in ("deployment/netsteward", "service/netsteward-dns"):
        assert ALONE in refusal(cluster, ["delete", kind], HOME)
