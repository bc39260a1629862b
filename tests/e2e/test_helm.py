"""Real Helm and the GitOps guide, on a control plane in a network namespace. No pod runs here."""

import contextlib
import json
import subprocess

import pytest
import yaml

from api.egress.spec import NETWORK_EGRESS
from manager.kube.diff import FIELD_MANAGER
from netsteward.demo import binaries
from netsteward.install import DEFAULT_NAMESPACE as HOME
from netsteward.install.bundle import DEFAULT_IMAGE
from netsteward.install.yaml_text import dump
from netsteward.process.roles import FORWARD
from tests.support import netbird_install, released
from tests.support.cluster import Refused, running_cluster
from tests.support.egress import egress
from tests.support.firewall import cluster_firewall, rule
from tests.support.helm import HELM_3, HELM_4, HelmFailed, Release
from tests.support.install import documented, follow, kustomized, manifests
from tests.support.kube_dns import ALONE, SYSTEM, add_kube_dns, serve
from tests.support.netns import Host
from tests.support.nodelocaldns import config_map, resource, service
from tests.support.replica import Replica
from tests.support.tools import report
from tests.support.waiting import eventually, eventually_equal

GUIDE = "guides/gitops.md"
LUA = "lua==5.5.0"
AGENTS = "DaemonSet", "netsteward-agent", "netsteward-agent"
NARROW = "--failsafe-sources=10.0.0.0/8"


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    for packages in (binaries.CONTROL_PLANE, [HELM_3], [HELM_4], [LUA]):
        binaries.fetch(*packages)  # the namespace has no way out
    with Host() as host, host.entered(), running_cluster(tmp_path_factory.mktemp("helm")) as it:
        yield it


@pytest.fixture
def cluster(plane):
    yield plane
    policies = "validatingadmissionpolicies,validatingadmissionpolicybindings"
    plane.kubectl("delete", f"{policies},crds", "--all")
    plane.kubectl("-nkube-system", "delete", "endpointslices,pdb,services", "--all")
    plane.kubectl("delete", "namespace", HOME, "netsteward-agent", "--ignore-not-found")


def container(cluster, kind, name, namespace):
    return cluster.get(kind, name, namespace)["spec"]["template"]["spec"]["containers"][0]


def fields_of(crd):
    schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    return set(schema["properties"]["spec"]["properties"])


@pytest.mark.parametrize(("package", "force"), [(HELM_3, []), (HELM_4, ["--force-conflicts"])])
def test_the_released_install_is_adopted_upgraded_rolled_back_and_removed(cluster, package, force):
    release = Release(cluster, package)
    cluster.kubectl("apply", "-f-", stdin=dump(released.objects("manifests", "--agent")))
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    stored = cluster.create(cluster_firewall("ssh", rule(ports=[22])))
    step = {"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": NARROW}
    patch = "--type=json", "--patch", json.dumps([step])
    cluster.kubectl("--namespace=netsteward-agent", "patch", "daemonset/netsteward-agent", *patch)

    with pytest.raises(HelmFailed, match=f"the agents run with {NARROW}"):
        release.upgrade({"agent": {"enabled": True}}, "--take-ownership", *force)
    values = {"agent": {"enabled": True, "failsafes": {"sources": ["10.0.0.0/8"]}}}
    release.upgrade(values, "--take-ownership", *force)
    assert NARROW in container(cluster, *AGENTS)["args"]
    assert container(cluster, "Deployment", "netsteward", HOME)["env"]
    for (_, _, name), wanted in manifests("--crds").items():
        assert fields_of(cluster.get("CustomResourceDefinition", name)) == fields_of(wanted)

    release.upgrade({"controllers": ["dns", "dnsconfig"], "autoscaling": {"enabled": True}}, *force)
    assert cluster.get("ClusterRole", "netsteward-firewall") is cluster.get(*AGENTS) is None
    assert cluster.get("HorizontalPodAutoscaler", "netsteward", HOME)

    release.helm("rollback", "netsteward", *force)
    assert cluster.get("ClusterRole", "netsteward-firewall")
    assert NARROW in container(cluster, *AGENTS)["args"]

    release.helm("uninstall", "netsteward")
    assert "netsteward" not in cluster.kubectl("get", "clusterroles,roles,deployments", "-Aoname")
    assert cluster.get("ClusterFirewall", "ssh")["metadata"]["uid"] == stored["metadata"]["uid"]
    follow(cluster, "Uninstall")
    eventually_equal(lambda: cluster.list("CustomResourceDefinition"), [])
    assert cluster.get("Namespace", "netsteward-agent")["status"]["phase"] == "Active"


def dns_objects(cluster):
    """What the pods behind kube-dns need, but for the rules of their roles."""
    bindings = cluster.list("ClusterRoleBinding") + cluster.list("RoleBinding")
    return (
        cluster.get("Deployment", "netsteward", SYSTEM)["spec"],
        cluster.get("ServiceAccount", "netsteward", SYSTEM)["metadata"]["uid"],
        [each["subjects"] for each in bindings if "netsteward" in each["metadata"]["name"]],
    )


@pytest.mark.parametrize("package", [HELM_3, HELM_4])
def test_no_rollback_or_uninstall_takes_dns_away_from_the_last_releases_chart_on(cluster, package):
    def status():
        return json.loads(release.helm("status", "netsteward", "-ojson"))["info"]["status"]

    release, last = Release(cluster, package), released.tree() / "config/chart"
    taken_over = {"kubeDNS": {"enabled": True}}
    add_kube_dns(cluster)
    release.upgrade({}, chart=last)
    release.upgrade(taken_over, chart=last)
    release.upgrade({}, "--reuse-values")
    serve(cluster, "netsteward")
    before = dns_objects(cluster)
    assert container(cluster, "Deployment", "netsteward", SYSTEM)["image"] == DEFAULT_IMAGE

    everything = cluster.kubectl("get", "clusterroles,services,pdb", "-Aoname")
    with pytest.raises(HelmFailed, match=ALONE):
        release.helm("uninstall", "netsteward")
    release.helm("rollback", "netsteward", "3")
    assert status() == "deployed"
    with pytest.raises(HelmFailed, match=ALONE):
        release.helm("rollback", "netsteward", "1")
    assert dns_objects(cluster) == before
    assert cluster.kubectl("get", "clusterroles,services,pdb", "-Aoname") == everything
    release.upgrade(taken_over)
    assert (status(), dns_objects(cluster)) == ("deployed", before)

    release.helm("rollback", "netsteward", "2")
    assert container(cluster, "Deployment", "netsteward", SYSTEM)["image"] != DEFAULT_IMAGE
    with pytest.raises(HelmFailed):  # that chart has no hook, so Helm gets halfway
        release.helm("uninstall", "netsteward")
    assert dns_objects(cluster)[1] == before[1]
    assert cluster.get("ClusterRoleBinding", "netsteward-dns")

    serve(cluster, "netsteward", "coredns")
    release.helm("uninstall", "netsteward")
    assert cluster.list("Deployment") == []


@pytest.mark.parametrize("package", [HELM_3, HELM_4])
def test_turning_autoscaling_on_and_upgrading_under_it_keep_the_replicas(cluster, package):
    def replicas():
        return cluster.get("Deployment", "netsteward", HOME)["spec"]["replicas"]

    release, values = Release(cluster, package), {"controllers": ["dns", "dnsconfig"]}
    release.upgrade(values | {"replicaCount": 6})
    values["autoscaling"] = {"enabled": True, "minReplicas": 6}
    release.upgrade(values)
    assert replicas() == 6
    cluster.kubectl("scale", "deployment/netsteward", "--replicas=8", f"--namespace={HOME}")
    release.upgrade(values)
    assert replicas() == 8
    release.helm("uninstall", "netsteward")


def test_netbirds_install_survives_ours_and_is_then_replaced_as_the_manual_says(
    cluster, tmp_path, monkeypatch
):
    def left():
        found = report("status", code=1)["leftovers"]
        return [each["message"] for each in found if each["part"] == "NetBird"]

    def new_pod():
        pod = {"metadata": {"name": "new"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
        pod["metadata"]["namespace"] = SYSTEM
        with contextlib.suppress(Refused):
            return cluster.create({"apiVersion": "v1", "kind": "Pod", **pod}, dryRun="All")

    monkeypatch.setenv("KUBECONFIG", str(cluster.plane.kubeconfig))
    release, crd = Release(cluster, HELM_3), ("CustomResourceDefinition", NETWORK_EGRESS.resource)
    chart = netbird_install.chart(tmp_path)
    release.helm("install", "netbird-operator", chart, "--create-namespace", namespace="netbird")
    netbird_install.add_router(cluster, "office")
    stored = cluster.create(egress("db", "default", ("netbird", "office")))
    theirs = cluster.get(*crd)

    release.upgrade({})
    assert (crd[0], None, crd[1]) not in manifests("--from-cluster")
    release.helm("uninstall", "netsteward")
    ours = {"status": {"observedGeneration": 1}}
    cluster.patch("NetworkEgress", "db", ours, "default", "status", fieldManager=FIELD_MANAGER)
    follow(cluster, "Uninstall")
    assert cluster.get(*crd) == theirs

    release.upgrade({})
    cluster.kubectl("-nnetbird", "scale", "deployment/netbird-operator", "--replicas=0")
    webhook, forwarder = left()
    assert "new pods are refused" in webhook
    assert "netbird/networkrouter-office runs NetBird's forwarder" in forwarder
    assert not new_pod()

    follow(cluster, "Replace NetBird's operator", "egress.md", programs=[release.folder])
    eventually(new_pod)
    assert left() == []
    pod = cluster.get("Deployment", "networkrouter-office", "netbird")["spec"]["template"]["spec"]
    [relay] = (each for each in pod["containers"] if each["image"] == DEFAULT_IMAGE)
    flags = FORWARD.parser.make_context("forward", [*relay["command"][2:], *relay["args"]]).params
    account = f"--as=system:serviceaccount:netbird:{pod['serviceAccountName']}"
    for verb in ("list", "watch"):
        cluster.kubectl(
            "auth", "can-i", verb, f"cm/{flags['configmap_name']}", account, "-nnetbird"
        )

    release.upgrade({"crds": {"adopt": True}}, "--take-ownership")
    assert cluster.get(*crd)["spec"]["versions"] != theirs["spec"]["versions"]
    release.helm("uninstall", "netsteward")
    follow(cluster, "Uninstall")
    assert (
        cluster.get("NetworkEgress", "db", "default")["metadata"]["uid"]
        == stored["metadata"]["uid"]
    )


def test_values_that_do_not_fit_kube_dns_are_refused_and_a_second_budget_is_left_out(cluster):
    release = Release(cluster, HELM_3)
    cluster.create(service("kube-dns"))
    values = {"enabled": True}
    with pytest.raises(HelmFailed, match=r'set kubeDNS\.selector to {"app":"dns"}'):
        release.upgrade({"kubeDNS": values})
    values["selector"] = {"app": "dns"}
    with pytest.raises(HelmFailed, match=r"set kubeDNS\.targetPorts\.udp to 1053"):
        release.upgrade({"kubeDNS": values})
    budget = "pdb", "coredns", "--selector=app in (dns),!other", "--max-unavailable=1"
    cluster.kubectl("create", *budget, f"--namespace={SYSTEM}")
    values["targetPorts"] = {"udp": 1053}
    cluster.create(config_map("coredns", {"Corefile": ".:53 {\nkubernetes k8s.example\n}"}))
    with pytest.raises(HelmFailed, match="add --cluster-domain"):
        release.upgrade({"kubeDNS": values})
    release.upgrade({"kubeDNS": values, "extraArgs": ["--cluster-domain=k8s.example"]})
    cluster.delete("ConfigMap", "coredns", SYSTEM)
    assert cluster.get("PodDisruptionBudget", "netsteward", SYSTEM) is None
    release.helm("uninstall", "netsteward")


def as_lua(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"[ [[{key}]] ]={as_lua(it)}" for key, it in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ",".join(map(as_lua, value)) + "}"
    return f"[====[{value}]====]" if isinstance(value, str) else json.dumps(value)


def health(found):
    """As Argo CD would judge it, with the guide's script."""
    config = yaml.safe_load(documented("Argo CD", "yaml", GUIDE)[1])
    scripts = yaml.safe_load(config["data"]["resource.customizations"])
    group = found["apiVersion"].partition("/")[0]
    script = (scripts.get(f"{group}/{found['kind']}") or scripts[f"{group}/*"])["health.lua"]
    program = f"obj = {as_lua(found)}\nprint((function()\n{script}\nend)().status)"
    lua = binaries.fetch(LUA) / "lua"
    return subprocess.check_output([lua, "-"], input=program, text=True).strip()


def test_the_gitops_guide_installs_reports_health_and_leaves(cluster, tmp_path):
    flux = yaml.safe_load(documented("Flux", "yaml", GUIDE)[0])["spec"]
    argo, network = yaml.safe_load_all(documented("Argo CD", "yaml", GUIDE)[0])
    assert flux["values"] == argo["spec"]["source"]["helm"]["valuesObject"]
    assert network["spec"]["syncPolicy"]["automated"] == {"prune": True, "allowEmpty": True}
    (tmp_path / "kustomization.yaml").write_text(
        documented("Switch off, or leave", "yaml", GUIDE)[0]
    )
    assert kustomized(tmp_path) == {}
    release = Release(cluster, HELM_4)
    release.upgrade(flux["values"])
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")

    assert health(cluster.create(cluster_firewall("ssh", rule(ports=[22])))) == "Progressing"
    cluster.create(resource(namespace="default"))
    flags = "firewall,nodelocaldns", "--leader-elect-retry-period=100ms"
    with Replica(cluster, *flags, crds=False) as manager:
        assert health(cluster.wait_for("ClusterFirewall", "ssh")) == "Healthy"
        misplaced = cluster.wait_for("NodeLocalDNS", "default", "default", type="Stalled")
        assert health(misplaced) == "Degraded"
        cluster.kubectl("delete", "clusterfirewalls,nodelocaldns", "--all", "-A", "--wait=false")
        follow(cluster, "Switch off, or leave", GUIDE)
        assert cluster.list("ClusterFirewall") == cluster.list("NodeLocalDNS") == []

        cluster.create(cluster_firewall("ssh", rule(ports=[22])))
        cluster.wait_for("ClusterFirewall", "ssh")
        manager.terminate()
    release.helm("uninstall", "netsteward")
    cluster.delete("ClusterFirewall", "ssh")
    assert cluster.get("ClusterFirewall", "ssh")
    follow(cluster, "If it was one commit", GUIDE)
    assert cluster.list("ClusterFirewall") == []
