import pytest
import yaml
from click.testing import CliRunner

from api.dnspolicy.spec import DNS_POLICY_CRD
from api.firewall.cluster import CLUSTER_FIREWALL_CRD
from netsteward import __version__
from netsteward.cli import main
from netsteward.install import kustomize
from netsteward.install.rbac import team_roles
from netsteward.process.controllers import CONTROLLER_NAMES
from netsteward.process.roles import RUN
from tests.support import released
from tests.support.install import CONFIG, manifests

HOME = "netsteward-system"


@pytest.fixture(scope="module")
def default():
    return manifests()


def pod_of(objects, namespace=HOME):
    return objects["Deployment", namespace, "netsteward"]["spec"]["template"]["spec"]


def names(objects, *kinds):
    return {name for kind, _, name in objects if kind in kinds}


def rules(objects):
    for (_, namespace, _), each in objects.items():
        for rule in each.get("rules", ()):
            yield namespace, rule


def test_the_generated_part_of_config_is_current():
    found, wanted = kustomize.generated_files(CONFIG), kustomize.wanted_files()
    stale = [name for name in found | wanted if found.get(name) != wanted.get(name)]
    assert not stale, "run `make generate`"


def test_generating_removes_stale_files_and_spares_written_ones(tmp_path):
    (tmp_path / "stale.yaml").write_text(kustomize.HEADER)
    (tmp_path / "mine.yaml").write_text("kind: ConfigMap\n")
    kustomize.write(tmp_path)
    assert [path.name for path in tmp_path.glob("*.yaml")] == ["mine.yaml"]
    assert kustomize.generated_files(tmp_path) == kustomize.wanted_files()


def test_crds_prints_the_definitions_alone(default):
    crds = manifests("--crds")
    assert {name: default[name] for name in crds} == crds
    assert {name for _, _, name in crds} == {
        "addresssets.netsteward.dev",
        "clusterdnspolicies.netsteward.dev",
        "dnspolicies.netsteward.dev",
        "clusterfirewalls.netsteward.dev",
        "nodefirewalls.netsteward.dev",
        "networkegresses.netbird.io",
        "nodelocaldns.addons.x-k8s.io",
    }


def test_no_tool_deletes_a_crd_in_passing():
    for crd in manifests("--crds").values():
        notes = crd["metadata"]["annotations"]
        assert notes["helm.sh/resource-policy"] == "keep"
        assert notes["kustomize.toolkit.fluxcd.io/prune"] == "disabled"
        assert notes["argocd.argoproj.io/sync-options"] == "Prune=false,Delete=false"


def test_each_controller_has_a_role_of_its_own(default):
    wanted = {f"netsteward-{name}" for name in (*CONTROLLER_NAMES, "election")}
    assert names(default, "RoleBinding", "ClusterRoleBinding") == wanted


def test_a_resource_that_every_team_may_write_joins_edit_and_a_cluster_wide_one_has_no_role():
    _, editor = team_roles(DNS_POLICY_CRD)
    assert editor["metadata"]["labels"] == {"rbac.authorization.k8s.io/aggregate-to-edit": "true"}
    assert list(team_roles(CLUSTER_FIREWALL_CRD)) == []


def test_this_release_has_a_version_and_an_image_of_its_own(default):
    last = yaml.safe_load((released.tree() / "config/chart/Chart.yaml").read_text())
    chart = yaml.safe_load((CONFIG / "chart/Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == __version__ != last["version"]
    assert pod_of(default)["containers"][0]["image"] == f"netsteward:{__version__}"
    assert CliRunner().invoke(main, ["--version"]).stdout == f"netsteward {__version__}\n"


def test_no_right_is_a_wildcard_or_reaches_secrets_or_rbac():
    granted = [rule for _, rule in rules(manifests("--agent"))]
    words = {word for rule in granted for field in rule.values() for word in field}
    assert {"services", "nodefirewalls/status"} <= words
    assert not [word for word in words if "*" in word]
    assert not words & {"secrets", "rbac.authorization.k8s.io", "escalate", "bind", "impersonate"}


def test_leases_and_workloads_are_written_in_one_namespace_each(default):
    def scopes(resource):
        return {namespace for namespace, rule in rules(default) if resource in rule["resources"]}

    assert scopes("leases") == {HOME}
    assert scopes("daemonsets") == {"kube-system"}


def test_a_dns_only_install_has_two_crds_and_writes_only_their_status_cluster_wide():
    objects = manifests("--controllers", "dns,dnsconfig")
    assert names(objects, "CustomResourceDefinition") == {
        "clusterdnspolicies.netsteward.dev",
        "dnspolicies.netsteward.dev",
    }
    assert names(objects, "Role", "ClusterRole") == {
        "netsteward-dns",
        "netsteward-dnsconfig",
        "netsteward-dnspolicy-editor",
        "netsteward-dnspolicy-viewer",
        "netsteward-election",
    }
    everywhere = [rule for namespace, rule in rules(objects) if namespace is None]
    writes = [rule for rule in everywhere if set(rule["verbs"]) - {"get", "list", "watch"}]
    assert everywhere
    assert {each for rule in writes for each in rule["resources"]} == {
        "events",
        "clusterdnspolicies/status",
        "dnspolicies/status",
        "dnspolicies",  # in the role for teams, which the manager does not get
    }
    assert pod_of(objects)["containers"][0]["args"] == ["run", "--controllers=dns,dnsconfig"]


def test_an_install_without_dns_has_no_dns_service():
    assert names(manifests("--controllers", "firewall"), "Service") == {"netsteward-metrics"}


def test_the_deployment_is_fit_for_cluster_dns(default):
    deployment, pod = default["Deployment", HOME, "netsteward"], pod_of(default)
    [container] = pod["containers"]
    assert deployment["spec"]["replicas"] == 2
    assert deployment["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
    assert (pod["dnsPolicy"], pod["priorityClassName"]) == ("Default", "system-cluster-critical")
    assert container["securityContext"]["readOnlyRootFilesystem"]
    targets = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert [
        (port["protocol"], port["port"], targets[port["targetPort"]])
        for port in default["Service", HOME, "netsteward-dns"]["spec"]["ports"]
    ] == [("UDP", 53, 1053), ("TCP", 53, 1053)]


def test_a_stopping_pod_is_seen_as_unready_while_it_still_answers(default):
    probe = pod_of(default)["containers"][0]["readinessProbe"]
    for_kube_proxy = 3
    noticed = probe["periodSeconds"] * probe["failureThreshold"] + for_kube_proxy
    assert noticed <= RUN.parse([]).dns_lameduck


def test_run_flags_reach_the_pods_and_shape_the_roles_ports_and_probes():
    flags = [
        "--dns-config-map=infra/resolver",
        "--dns-bind-address=:5353",
        "--dns-lameduck=1m",
        "--health-probe-bind-address=:9000",
        "--metrics-bind-address=0",
    ]
    objects = manifests("--", *flags)
    pod = pod_of(objects)
    [container] = pod["containers"]
    assert container["args"] == ["run", *flags]
    assert {port["containerPort"] for port in container["ports"]} == {5353}
    assert container["readinessProbe"]["httpGet"]["port"] == 9000
    assert pod["terminationGracePeriodSeconds"] > 60
    assert names(objects, "Service") == {"netsteward-dns"}
    watch = objects["Role", "infra", "netsteward-dnsconfig"]["rules"][0]
    assert (watch["resources"], watch["resourceNames"]) == (["configmaps"], ["resolver"])


def test_the_kubelet_expands_nothing_in_a_flag():
    [container] = pod_of(manifests("--", "--dns-upstreams=/etc/$(HOME)"))["containers"]
    assert container["args"][1] == "--dns-upstreams=/etc/$$(HOME)"


def test_another_namespace_leaves_no_trace_of_the_default():
    objects = manifests("--namespace=net", "--agent")
    assert names(objects, "Namespace") == {"net", "net-agent"}
    assert HOME not in str(objects)


@pytest.mark.parametrize("namespace", ["kube-system", "default"])
def test_a_built_in_namespace_is_neither_labelled_nor_deleted_with_the_install(namespace):
    objects = manifests(f"--namespace={namespace}", "--agent")
    assert not names(objects, "Namespace", "ResourceQuota")
    assert ("DaemonSet", namespace, "netsteward-agent") in objects


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--controllers=dnss"], "--controllers"),
        (["--namespace=Net"], "--namespace"),
        (["--image="], "--image"),
        (["--image=a b"], "--image"),
        (["--image=https://registry.example.com/netsteward"], "--image"),
        (["--agent", "--controllers=dns"], "--agent"),
        (["--agent-arg=--failsafe-ports=22"], "--agent-arg needs --agent"),
        (["--agent", "--agent-arg=--failsafe-ports=ssh"], "--failsafe-ports"),
        (["--agent", "--agent-arg=--cleanup"], "decides --cleanup"),
        (["--agent", "--failsafe-ports=22"], "write --agent-arg=--failsafe-ports=VALUE"),
        (["--context=prod"], "--from-cluster"),
        (["--", "--metrics-bind-address=:8082"], "live views"),
        (["--kube-dns", "--controllers=firewall"], "--kube-dns"),
        (["--kube-dns", "--", "--dns-bind-address=:1053"], "--kube-dns"),
        (["--cluster-domain=corp.example"], "--cluster-domain is a flag of `run`"),
        (["--", "--dns-tll=1"], "--dns-tll"),
        (["--", "--kubeconfig=x"], "--kubeconfig"),
        (["--", "--leader-elect=false"], "--leader-elect"),
        (["--", "--leader-elect-renew-deadline=1m"], "--leader-elect-renew-deadline"),
        (["--", "--health-probe-bind-address=0"], "--health-probe-bind-address"),
        (["--", "--dns-bind-address=127.0.0.1:1053"], "--dns-bind-address"),
        (["--", "--dns-bind-address=:8080"], "--dns-bind-address"),
    ],
)
def test_an_install_that_could_not_work_is_refused(arguments, named):
    result = CliRunner().invoke(main, ["manifests", *arguments])
    assert (result.exit_code, result.stdout) == (2, "")
    assert named in result.stderr.partition("Error:")[2]
