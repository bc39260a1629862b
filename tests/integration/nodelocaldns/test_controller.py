import json
from pathlib import Path

import pytest
import yaml

from tests import golden
from tests.support.cluster import Refused, unique
from tests.support.contract import conditions
from tests.support.nodelocaldns import (
    NAME,
    config_map,
    container_of,
    container_patch,
    flags_of,
    kube_proxy,
    pod_patch,
    resource,
    service,
)
from tests.support.replica import Replica
from tests.support.waiting import eventually, eventually_equal

KIND = "NodeLocalDNS"
CHILDREN = [
    ("ServiceAccount", NAME),
    ("Service", "kube-dns-upstream"),
    ("Service", NAME),
    ("ConfigMap", NAME),
    ("DaemonSet", NAME),
]
SAMPLE = Path(__file__).parents[3] / "config/samples/nodelocaldns.yaml"


class Site:
    """The namespace that the manager serves."""

    def __init__(self, cluster, namespace, manager):
        self.cluster, self.namespace, self.manager = cluster, namespace, manager

    def create(self, name="default", **spec):
        return self.cluster.create(resource(name, self.namespace, **spec))

    def install(self, **spec):
        self.create(**spec)
        return self.wait()

    def edit(self, **spec):
        self.cluster.patch(KIND, "default", {"spec": spec}, self.namespace)

    def wait(self, name="default", **condition):
        return self.cluster.wait_for(KIND, name, self.namespace, **condition)

    def get(self, kind, name=NAME):
        return self.cluster.get(kind, name, self.namespace)

    def pod(self):
        return self.get("DaemonSet")["spec"]["template"]["spec"]

    def add_kube_dns(self):
        return self.cluster.create(service("kube-dns", namespace=self.namespace))["spec"]

    def child_writes(self):
        plurals = ("serviceaccounts", "services", "configmaps", "daemonsets")
        return [write for write in self.manager.writes() if write.resource in plurals]

    def remove(self, name="default"):
        self.cluster.delete(KIND, name, self.namespace)
        self.cluster.wait_gone(KIND, name, self.namespace)


@pytest.fixture(scope="module")
def served(cluster):
    namespace = cluster.new_namespace()
    flags = f"--nodelocaldns-namespace={namespace}", "--leader-elect-retry-period=100ms"
    with Replica(cluster, "nodelocaldns", *flags) as manager:
        yield Site(cluster, namespace, manager)


@pytest.fixture
def site(cluster, served):
    served.kube_dns = served.add_kube_dns()
    cluster.apply(kube_proxy(""))
    yield served
    for each in cluster.list(KIND, served.namespace):
        served.remove(each["metadata"]["name"])
    cluster.delete("Service", "kube-dns", served.namespace)
    cluster.delete("ConfigMap", "kube-dns", served.namespace)
    cluster.delete("ConfigMap", "kube-proxy", "kube-system")


@pytest.mark.parametrize("case", golden.CASES)
def test_the_api_server_accepts_each_golden_file(cluster, served, namespace, case):
    for each in (golden.inputs(case)[0], *golden.outputs(case)):
        each["metadata"]["namespace"] = namespace
        cluster.create(each, dryRun="All", fieldValidation="Strict")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"dnsIP": "fd00::a", "clusterIP": "10.96.0.10"}, "one address family"),
        ({"dnsIP": "169.254.20"}, "spec.dnsIP"),
        ({"dnsDomain": "a b"}, "spec.dnsDomain"),
        ({"healthPort": 9253}, "the node cache itself uses"),
        ({"kubeProxyMode": "userspace"}, "spec.kubeProxyMode"),
    ],
)
def test_admission_refuses_a_bad_spec(served, spec, cause):
    with pytest.raises(Refused, match=cause):
        served.create(**spec)


def test_the_operators_resources_apply_unchanged(cluster, site):
    bare = resource(namespace=site.namespace)
    del bare["spec"]
    cluster.create(bare)
    assert "spec" not in site.wait()
    blanks = dict.fromkeys(["channel", "dnsDomain", "dnsIP", "clusterIP"], "")
    site.edit(version="1.15.0", patches=[], **blanks)
    assert "1.15.0" in site.wait()["status"]["detected"]["image"]["source"]


def test_an_install_waits_for_kube_dns_follows_what_it_discovered_and_is_removed(cluster, site):
    cluster.delete("Service", "kube-dns", site.namespace)
    eventually(lambda: site.get("Service", "kube-dns") is None)
    spec = yaml.safe_load(SAMPLE.read_text())["spec"]
    site.create(**spec)
    waiting = site.wait(status="False", reason="NoClusterDNS")["status"]
    assert (waiting["healthy"], len(waiting["errors"]), site.get("DaemonSet")) == (False, 1, None)

    address = site.add_kube_dns()["clusterIP"]
    ready = site.wait()
    assert (ready["spec"], ready["status"]["healthy"]) == (spec, True)
    assert "errors" not in ready["status"]
    assert ready["metadata"]["finalizers"] == ["netsteward.dev/nodelocaldns"]
    assert ready["status"]["detected"]["clusterIP"] == {
        "value": address,
        "source": f"Service {site.namespace}/kube-dns",
    }
    assert flags_of(site.get("DaemonSet"))["-localip"] == f"169.254.20.10,{address}"
    assert site.get("DaemonSet")["metadata"]["generation"] == 1
    versions = [int(site.get(*child)["metadata"]["resourceVersion"]) for child in CHILDREN]
    assert versions[-1] == max(versions)

    cluster.apply(kube_proxy("ipvs"))
    eventually_equal(lambda: flags_of(site.get("DaemonSet"))["-localip"], "169.254.20.10")
    eventually(lambda: "kubelet's clusterDNS" in conditions(site.wait())["Ready"]["message"])

    stubs = json.dumps({"consul": ["consul-dns.consul.svc.cluster.local"]})
    cluster.create(config_map("kube-dns", {"stubDomains": stubs}, site.namespace))
    eventually(lambda: "StubServerByName" in [each["reason"] for each in cluster.events(ready)])
    eventually(lambda: "by host name" in str(site.wait()["status"].get("warnings")))

    site.remove()
    assert [child for child in CHILDREN if site.get(*child)] == []


def test_ready_and_healthy_follow_the_rollout(cluster, site):
    node = unique("node")
    metadata = {"name": node, "labels": {"kubernetes.io/os": "linux"}}
    taint = {"key": "any", "effect": "NoSchedule"}
    cluster.create(
        {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": {"taints": [taint]}}
    )

    def start_pod(port):
        """Does the kubelet's part."""

        def current():
            pods = cluster.list("Pod", site.namespace)
            return [pod for pod in pods if port in pod["spec"]["containers"][0]["args"]]

        running = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        name = eventually(current)[0]["metadata"]["name"]
        cluster.patch("Pod", name, {"status": running}, site.namespace, "status")

    try:
        site.create()
        assert not site.wait(status="False", reason="PodsUnavailable")["status"]["healthy"]
        start_pod("8080")
        assert site.wait(reason="RolledOut")["status"]["healthy"]
        site.edit(healthPort=8099)
        assert not site.wait(status="False", reason="PodsUnavailable")["status"]["healthy"]
        start_pod("8099")
        assert site.wait(reason="RolledOut")["status"]["healthy"]
    finally:
        cluster.delete("Node", node)
        site.remove()
        cluster.request("DELETE", cluster.path("Pod", None, site.namespace))


def test_drift_is_repaired_and_then_nothing_is_written_even_after_a_restart(cluster, site):
    site.install(patches=golden.inputs("patches")[0]["spec"]["patches"])
    pod, corefile = site.pod(), site.get("ConfigMap")["data"]
    for drift in (
        container_patch(image="example.invalid/other"),
        container_patch(securityContext={"privileged": True}),
        container_patch(livenessProbe=None),
        pod_patch(nodeSelector={"node-role.kubernetes.io/control-plane": ""}),
        pod_patch(containers=[{"name": "sidecar", "image": "example.invalid/sidecar"}]),
    ):
        path = cluster.path("DaemonSet", NAME, site.namespace)
        cluster.request("PATCH", path, drift, "application/strategic-merge-patch+json")
        eventually_equal(site.pod, pod)
    cluster.patch("ConfigMap", NAME, {"data": {"Corefile": "broken"}}, site.namespace)
    eventually_equal(lambda: site.get("ConfigMap")["data"], corefile)
    narrowed = {"spec": {"selector": {"extra": "x"}}}
    cluster.patch("Service", "kube-dns-upstream", narrowed, site.namespace)
    eventually(lambda: site.get(*CHILDREN[1])["spec"]["selector"] == site.kube_dns["selector"])
    cluster.delete("DaemonSet", NAME, site.namespace)
    eventually(lambda: site.get("DaemonSet") and site.pod() == pod)
    site.wait()

    assert site.manager.terminate() == 0
    before = site.child_writes()
    site.manager.start()
    eventually(lambda: site.manager.metric("controller_runtime_reconcile_total"))
    site.manager.wait_for_renewals(3)
    assert site.child_writes() == before


def test_the_pods_restart_when_the_upstream_address_changes_or_a_user_asks(cluster, site):
    def annotations():
        return site.get("DaemonSet")["spec"]["template"]["metadata"]["annotations"]

    def address():
        upstream = site.get("Service", "kube-dns-upstream")
        return upstream and upstream["spec"]["clusterIP"]

    site.install()
    uid, old = site.get("DaemonSet")["metadata"]["uid"], address()
    assert annotations()["netsteward.dev/upstream-address"] == old
    cluster.kubectl("-n", site.namespace, "rollout", "restart", f"daemonset/{NAME}")
    cluster.delete("Service", "kube-dns-upstream", site.namespace)
    new = eventually(lambda: address() != old and address())
    eventually_equal(lambda: annotations()["netsteward.dev/upstream-address"], new)
    assert "kubectl.kubernetes.io/restartedAt" in annotations()
    metadata = site.get("DaemonSet")["metadata"]
    assert (metadata["uid"], metadata["generation"]) == (uid, 3)


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        (pod_patch(containers=[{"image": "x"}]), "needs a name"),
        (pod_patch(nodeSelecter={"a": "b"}), "nodeSelecter"),
        (container_patch(imagePullPolicy="Sometimes"), "Sometimes"),
        (container_patch(resources={"limits": {"memory": "lots"}}), "quantities must match"),
    ],
)
def test_a_bad_patch_stalls_names_itself_and_changes_nothing(site, patch, cause):
    site.install()
    pod, corefile = site.pod(), site.get("ConfigMap")["data"]
    site.edit(healthPort=8099, patches=[{"kind": "Service", "metadata": {"name": NAME}}, patch])
    status = site.wait(type="Stalled")["status"]
    (error,) = status["errors"]
    assert error.startswith("spec.patches[1]")
    assert cause in error
    assert not status["healthy"]
    assert (site.pod(), site.get("ConfigMap")["data"]) == (pod, corefile)
    site.edit(patches=None)
    site.wait()


@pytest.mark.parametrize(
    ("flags", "removal"), [(["--server-side"], None), ([], {"$patch": "delete"})]
)
def test_a_patch_can_remove_a_field_however_it_is_applied(cluster, site, flags, removal):
    patched = resource(namespace=site.namespace, patches=[container_patch(readinessProbe=removal)])
    cluster.kubectl("apply", *flags, "-f-", stdin=json.dumps(patched))
    site.wait()
    assert "readinessProbe" not in container_of(site.get("DaemonSet"))


def test_an_orphaned_cache_stays_and_is_taken_up_again_without_a_rollout(cluster, site):
    site.install()
    before = site.get("DaemonSet")["metadata"]
    cluster.delete(KIND, "default", site.namespace, propagationPolicy="Orphan")
    cluster.wait_gone(KIND, "default", site.namespace)
    owner = site.install()["metadata"]["uid"]
    after = site.get("DaemonSet")["metadata"]
    assert (after["uid"], after["generation"]) == (before["uid"], before["generation"])
    assert [each["uid"] for each in after["ownerReferences"]] == [owner]


def test_a_hand_made_install_becomes_what_a_new_one_would_be(cluster, site):
    site.install()
    new = site.get("DaemonSet")["spec"]
    site.remove()
    cluster.kubectl(
        "-n", site.namespace, "apply", "-f", str(Path(__file__).parent / "hand_made.yaml")
    )
    before = {child: site.get(*child) for child in CHILDREN}

    owner = site.install()["metadata"]["uid"]
    for child, old in before.items():
        metadata = site.get(*child)["metadata"]
        assert metadata["ownerReferences"][0]["uid"] == owner
        assert old is None or metadata["uid"] == old["metadata"]["uid"]
    upstream = site.get("Service", "kube-dns-upstream")["spec"]
    assert upstream["clusterIP"] == before[CHILDREN[1]]["spec"]["clusterIP"]
    assert upstream["selector"] == site.kube_dns["selector"]
    assert [port["port"] for port in upstream["ports"]] == [53, 53]

    labels = {"k8s-app": "nodelocaldns"}
    new["selector"]["matchLabels"] = new["template"]["metadata"]["labels"] = labels
    annotations = new["template"]["metadata"]["annotations"]
    annotations["netsteward.dev/upstream-address"] = upstream["clusterIP"]
    adopted = site.get("DaemonSet")
    assert adopted["spec"] == new
    assert adopted["metadata"]["generation"] == 2  # one rollout, and no mixture on the way
    assert adopted["metadata"]["labels"]["team"] == "network"
    assert site.get("Service")["spec"]["selector"] == labels


def test_a_deletion_waits_while_kubelets_point_at_the_cache(cluster, site):
    site.install()
    kubelets = config_map("kubelet-config", {"kubelet": "clusterDNS: [169.254.20.10]"})
    cluster.create(kubelets)
    try:
        site.edit(kubeProxyMode="ipvs")
        site.wait(type="InUse", reason="KubeletConfigured")
        cluster.delete(KIND, "default", site.namespace)
        site.wait(status="False", reason="KubeletsUseIt")
        assert all(site.get(*child) for child in CHILDREN)
    finally:
        cluster.delete("ConfigMap", "kubelet-config", "kube-system")
    cluster.wait_gone(KIND, "default", site.namespace)
    assert not site.get("DaemonSet")


def test_a_second_resource_names_the_first_and_takes_over_from_it(site):
    site.install()
    second = site.create("another")
    stalled = site.wait("another", type="Stalled", reason="Duplicate")
    assert f"{site.namespace}/default" in stalled["status"]["errors"][0]
    site.remove()
    site.wait("another")
    owner = site.get("DaemonSet")["metadata"]["ownerReferences"][0]
    assert owner["uid"] == second["metadata"]["uid"]


def test_another_namespace_is_told_so_and_is_out_of_reach(cluster, site, namespace):
    cluster.create(resource(namespace=namespace))
    stalled = cluster.wait_for(KIND, "default", namespace, type="Stalled", reason="WrongNamespace")
    assert site.namespace in stalled["status"]["errors"][0]
    cluster.delete(KIND, "default", namespace)
    cluster.wait_gone(KIND, "default", namespace)

    def may(verb, where, name=NAME):
        asked = {"group": "apps", "resource": "daemonsets", "verb": verb, "name": name}
        spec = {
            "user": site.manager.account.user,
            "resourceAttributes": asked | {"namespace": where},
        }
        review = {"kind": "SubjectAccessReview", "metadata": {}, "spec": spec}
        return cluster.create(review)["status"]["allowed"]

    for verb in ("get", "list", "watch", "create", "patch", "delete"):
        assert may(verb, site.namespace)
        assert not may(verb, namespace)
        assert not may(verb, "kube-system")
        assert may(verb, site.namespace, "kube-proxy") == (verb in ("list", "watch"))
