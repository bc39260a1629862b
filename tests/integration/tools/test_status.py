import pytest

from netsteward.install.bundle import Install
from tests.support.config_maps import config_map
from tests.support.replica import Replica
from tests.support.tools import firewall, report, rule, tool
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("crds")


@pytest.fixture
def deploy(cluster, namespace):
    """The shipped Deployment. Nothing here runs it, so the test plays its pods."""

    def create(*flags):
        (deployment,) = (each for each in Install().objects() if each["kind"] == "Deployment")
        deployment["metadata"]["namespace"] = namespace
        pod = deployment["spec"]["template"]["spec"]
        pod["containers"][0]["args"] += flags
        here = {"name": "HERE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}
        pod["containers"][0].setdefault("env", []).append(here)
        pod.pop("priorityClassName")
        account = {"name": pod["serviceAccountName"], "namespace": namespace}
        cluster.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})
        cluster.create(deployment)
        labels = deployment["spec"]["template"]["metadata"]["labels"]
        for name in ("first", "second"):
            metadata = {"name": name, "namespace": namespace, "labels": labels}
            cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod})

    yield create
    cluster.delete("Deployment", "netsteward", namespace)
    cluster.request("DELETE", cluster.path("Pod", None, namespace))


def test_a_manager_outside_the_cluster_is_found_by_its_lease(cluster, namespace, connection):
    flags = "--controllers=dnsconfig,firewall", f"--dns-config-map={namespace}/dns"

    def status(code):
        return report("status", connection, *flags, code=code)

    good = cluster.create(config_map(namespace, "dns", {"hosts": "::1 a"}))["metadata"]
    with Replica(cluster, "dnsconfig,firewall", flags[1]) as manager:
        cluster.create(firewall("status", rule("a", nodeSelector={"no": "node"})))
        cluster.wait_for("ClusterFirewall", "status")
        lease = cluster.get("Lease", "netsteward", manager.namespace)
        found = status(0)
        assert found["leader"]["identity"] == lease["spec"]["holderIdentity"]
        assert found["dnsConfig"]["version"] == good["resourceVersion"]
        assert [(each["name"], each["ready"]) for each in found["resources"]] == [
            ("status", "True")
        ]

        eventually(lambda: cluster.get("ConfigMap", "netsteward-dnsconfig", manager.namespace))
        cluster.patch("ConfigMap", "dns", {"data": {"hosts": "a ::1"}}, namespace)
        shown = tool("status", connection, *flags, code=1).stdout
        assert "is rejected (hosts: line 1: 'a' is not an IP address)" in shown
        assert f"version {good['resourceVersion']} is in force" in shown
        cluster.delete("ConfigMap", "dns", namespace)
        assert status(0)["dnsConfig"]["version"] == ""

        backwards = {"spec": {"clusterRules": [rule("a", ports=["9-1"])]}}
        cluster.patch("ClusterFirewall", "status", backwards)
        cluster.wait_for("ClusterFirewall", "status", status="False")
        assert status(1)["resources"][0]["reason"] == "InvalidRules"
        cluster.delete("ClusterFirewall", "status")
        cluster.wait_gone("ClusterFirewall", "status")
        assert manager.terminate() == 0
    assert "nobody holds the Lease" in status(1)["leader"]["message"]


def test_a_ready_condition_for_an_older_spec_does_not_count(cluster, connection):
    flags = "status", connection, "--controllers=firewall", "--no-leader-elect"
    cluster.create(firewall("old"))
    ready = {"type": "Ready", "status": "True", "reason": "A", "message": "a"}
    status = {"conditions": [ready | {"observedGeneration": 1}]}
    cluster.patch("ClusterFirewall", "old", {"status": status}, subresource="status")
    assert report(*flags)["ready"]
    cluster.patch("ClusterFirewall", "old", {"spec": {"priority": 1}})
    assert report(*flags, code=1)["resources"][0]["reason"] == "NotObserved"
    cluster.delete("ClusterFirewall", "old")


def test_the_deployment_gives_the_flags_and_the_replicas(cluster, namespace, connection, deploy):
    deploy(
        "--controllers=dns,dnsconfig",
        "--dns-config-map=$(HERE)/dns",
        "--leader-elect-retry-period=10ms",
        "--leader-elect-resource-name=other",
        "--flag-of-a-later-version=1",
    )

    def mark_ready(pod):
        status = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
        cluster.patch("Pod", pod, status, namespace, "status")

    def hold(seconds):
        spec = {"holderIdentity": "first_1", "renewTime": "2020-01-01T00:00:00.000000Z"}
        lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"}
        metadata = {"name": "other", "namespace": namespace}
        cluster.apply(
            lease | {"metadata": metadata, "spec": spec | {"leaseDurationSeconds": seconds}}
        )

    hold(2**31 - 1)
    mark_ready("first")
    found = report("status", connection, code=1)
    assert found["flagsFrom"] == f"Deployment {namespace}/netsteward"
    assert found["dnsConfig"]["configMap"] == f"{namespace}/dns"
    assert [(each["ready"], each["leader"], each["message"]) for each in found["replicas"]] == [
        (True, True, ""),
        (False, False, "Pending"),
    ]
    mark_ready("second")
    assert "Replicas: 2 of 2 ready" in tool("status", connection, "--controllers=egress").stdout
    given = report("status", connection, "--dns-config-map=a/b", code=1)
    assert given["dnsConfig"]["configMap"] == "a/b"
    assert "first reports nothing" in given["dnsConfig"]["message"]

    hold(15)
    assert "has not renewed" in report("status", connection, code=1)["leader"]["message"]
