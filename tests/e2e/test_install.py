"""The image and config/default on a real node."""

import json

import pytest

from netsteward.install import DEFAULT_NAMESPACE as HOME
from tests.e2e.harness.lookups import resolve, steady_lookups
from tests.e2e.harness.outside import resolver_of
from tests.support.firewall import cluster_firewall, rule
from tests.support.waiting import eventually, eventually_equal

MANAGER = "app.kubernetes.io/component=manager"


@pytest.fixture(scope="module")
def namespace(node):
    """Has a pod named client."""
    name = node.new_namespace()
    node.start_pod("client", name)
    yield name
    node.delete("Namespace", name)


def managers(node):
    return node.list("Pod", HOME, labelSelector=MANAGER)


def in_manager(node, script):
    return node.python(managers(node)[0]["metadata"]["name"], HOME, script)


def test_both_replicas_are_ready_and_covered_by_the_budget(node):
    statuses = [pod["status"]["containerStatuses"][0] for pod in managers(node)]
    assert [(status["ready"], status["restartCount"]) for status in statuses] == [(True, 0)] * 2
    eventually_equal(
        lambda: node.get("PodDisruptionBudget", "netsteward", HOME)["status"]["disruptionsAllowed"],
        1,
    )


def test_the_manager_is_not_root_and_cannot_write_its_root(node):
    script = "import os; print(os.getuid(), bool(os.statvfs('/').f_flag & os.ST_RDONLY))"
    assert in_manager(node, script).split() == ["65532", "True"]


def test_the_image_has_all_bytecode_but_no_nft_demo_or_tests(node, namespace):
    script = """if True:
        import importlib, importlib.util, json, os, pkgutil, shutil, sys
        for top in ("api", "controllers", "dataplane", "manager", "netsteward"):
            for found in pkgutil.walk_packages(importlib.import_module(top).__path__, top + "."):
                if found.name != "netsteward.__main__":
                    importlib.import_module(found.name)
        cached = [vars(module).get("__cached__") for module in list(sys.modules.values())]
        extras = ("netsteward.demo", "netsteward.commands.demo", "tests", "pytest", "rattler")
        print(json.dumps({
            "user": os.getuid(),
            "nft": bool(shutil.which("nft")),
            "uncompiled": [path for path in cached if path and not os.path.exists(path)],
            "extras": [name for name in extras if importlib.util.find_spec(name)],
        }))
    """
    found = json.loads(node.python("client", namespace, script))
    assert found == {"user": 65532, "nft": False, "uncompiled": [], "extras": []}


def test_glibc_resolves_services_through_the_search_path(node, namespace):
    node.kubectl("create", "service", "clusterip", "web", "--tcp=80", f"--namespace={namespace}")
    address = node.get("Service", "web", namespace)["spec"]["clusterIP"]
    eventually_equal(lambda: resolve(node, "client", namespace, "web"), [address])
    assert resolve(node, "client", namespace, f"web.{namespace}") == [address]
    assert resolve(node, "client", namespace, "kubernetes.default") == ["10.96.0.1"]


def test_glibc_resolves_a_real_pod_behind_a_headless_service(node, namespace):
    headless = ["clusterip", "db", "--clusterip=None", f"--namespace={namespace}"]
    node.kubectl("create", "service", *headless)
    pod = node.start_pod("db-0", namespace, labels={"app": "db"}, hostname="db-0", subdomain="db")
    eventually_equal(
        lambda: resolve(node, "client", namespace, "db-0.db"), [pod["status"]["podIP"]]
    )


def test_a_pod_gets_both_families_from_a_server_that_it_asks_over_ipv6(node, namespace):
    spec = {"ipFamilyPolicy": "RequireDualStack", "ports": [{"port": 80}]}
    metadata = {"name": "both", "namespace": namespace}
    both = node.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
    _, server = node.get("Service", "netsteward-dns", HOME)["spec"]["clusterIPs"]
    node.start_pod("six", namespace, dnsPolicy="None", dnsConfig={"nameservers": [server]})
    eventually_equal(
        lambda: resolve(node, "six", namespace, f"both.{namespace}.svc.cluster.local"),
        both["spec"]["clusterIPs"],
    )


def test_other_names_go_to_the_nodes_own_resolver(node, namespace):
    with resolver_of(node):
        assert resolve(node, "client", namespace, "www.example.com") == ["198.51.100.7"]


def test_the_metrics_service_reaches_a_manager(node, namespace):
    url = f"http://netsteward-metrics.{HOME}:8080/metrics"
    script = f"import urllib.request; print(urllib.request.urlopen({url!r}).read().decode())"
    assert "netsteward_watch_objects" in node.python("client", namespace, script)


def test_a_cluster_firewall_turns_ready(node):
    node.create(cluster_firewall("telnet", rule(ports=[23])))
    node.wait_for("ClusterFirewall", "telnet")
    assert node.get("NodeFirewall", f"telnet-{node.name}")["spec"]["nodeName"] == node.name
    node.kubectl("delete", "clusterfirewall", "telnet", "--timeout=60s")


def test_a_rolling_restart_under_steady_queries_fails_no_lookup(node):
    def pods():
        return {pod["metadata"]["name"] for pod in managers(node)}

    old = pods()
    with steady_lookups(node):
        node.kubectl("rollout", "restart", "deployment/netsteward", f"--namespace={HOME}")
        node.wait_for_rollout("deployment/netsteward", HOME)
        eventually(lambda: not old & pods(), interval=0.5)
    holder = node.get("Lease", "netsteward", HOME)["spec"]["holderIdentity"]
    assert holder.partition("_")[0] in pods()
