"""A small cluster as the release leaves it, and the way to put that back into etcd."""

import json
import tempfile
from pathlib import Path

from tests.support import etcd, released
from tests.support.cluster import running_cluster
from tests.support.config_maps import config_map
from tests.support.contract import conditions
from tests.support.dns_policy import answer, policy
from tests.support.egress import Router, port, wait_for_rest
from tests.support.firewall import (
    address_set,
    children_of,
    cluster_firewall,
    node,
    report_as_agent,
    rule,
    set_node_status,
)
from tests.support.nodelocaldns import container_patch, kube_proxy, resource, service
from tests.support.replica import Replica
from tests.support.waiting import eventually

HOME, ROUTERS, TEAM = "netsteward-system", "routers", "team"
SUBJECTS = "ClusterFirewall", "AddressSet", "ClusterDNSPolicy", "NetworkEgress", "NodeLocalDNS"
_BUILT_IN = {  # with their folders in etcd
    "Node": "minions",
    "Service": "services/specs",
    "EndpointSlice": "endpointslices",
    "ConfigMap": "configmaps",
    "ServiceAccount": "serviceaccounts",
    "DaemonSet": "daemonsets",
    "ControllerRevision": "controllerrevisions",
    "NetworkPolicy": "networkpolicies",
}


def prepare(cluster):
    """With the release's CRDs, and without Kubernetes' own controllers."""
    cluster.plane.stop("kube-controller-manager")
    cluster.install_crds(released.objects("manifests", "--crds"))
    for name in (HOME, ROUTERS, TEAM):
        cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})


def manager(cluster, crds):
    return Replica(cluster, "*", "--leader-elect-retry-period=100ms", namespace=HOME, crds=crds)


def written_by_the_release():
    with tempfile.TemporaryDirectory() as folder, running_cluster(Path(folder)) as cluster:
        prepare(cluster)
        with released.running(manager(cluster, crds=False)) as release:
            _use(cluster)
            wait_for_rest(release)
        return objects(cluster)


def objects(cluster):
    """Without those that the API server and the test's own set-up make."""
    found = []
    for kind in (*SUBJECTS, "NodeFirewall", *_BUILT_IN):
        listed = cluster.request("GET", cluster.path(kind))
        for each in listed["items"]:
            name, namespace = each["metadata"]["name"], each["metadata"].get("namespace")
            accounts = kind == "ServiceAccount" and (namespace == HOME or name == "default")
            if namespace != "default" and "apiserver" not in name and not accounts:
                del each["metadata"]["resourceVersion"]
                found.append({"apiVersion": listed["apiVersion"], "kind": kind} | each)
    return found


def restore(cluster, stored):
    """The API server would give each object a new uid and new field managers."""
    for each in stored:
        kind, metadata = each["kind"], each["metadata"]
        group, plural = each["apiVersion"].partition("/")[0], cluster.path(kind).split("/")[-1]
        folder = _BUILT_IN.get(kind, f"{group}/{plural}")
        key = "/".join(filter(None, ("/registry", folder, metadata.get("namespace"))))
        etcd.put(cluster.plane, f"{key}/{metadata['name']}", json.dumps(each))


def _use_firewalls(cluster):
    for number, (name, role) in enumerate((("edge-1", "edge"), ("db-1", "db")), 1):
        cluster.create(node(name, {"role": role}))
        address = {"type": "InternalIP", "address": f"192.0.2.{number}"}
        set_node_status(cluster, name, addresses=[address])
    office = rule("office", "Allow", ports=[443, "8000-8100"], sources=["198.51.100.0/24", "::1"])
    rest = rule("rest", "Reject", ports=[443], interfaces=["eth0"], nodeSelector={"role": "edge"})
    out = rule("out", protocol="Any", direction="Egress", destinations=["203.0.113.9"])
    cluster.create(cluster_firewall("web", office, rest, priority=10))
    cluster.create(cluster_firewall("trial", out, mode="Audit"))

    cluster.create(address_set("peers", addresses=["2001:db8::/64"], nodes={}))
    peers = rule("peers", "Allow", "ICMP", icmpTypes=[8], sourceSets=["peers"], log=True)
    cluster.apply(cluster_firewall("typo", peers, priority=200))
    cluster.wait_for("ClusterFirewall", "typo")
    cluster.apply(cluster_firewall("typo", peers | {"sourceSets": ["pers"]}, priority=200))

    def staged(port):
        rollout = {"steps": [1], "pause": "0s"}
        return cluster_firewall("staged", rule(ports=[port]), priority=50, rollout=rollout)

    def rolled_out():
        for child in cluster.list("NodeFirewall"):
            report_as_agent(cluster, child["metadata"]["name"])
        return (
            conditions(cluster.get("ClusterFirewall", "staged")).get("Ready", {}).get("status")
            == "True"
        )

    cluster.apply(staged(8080))
    eventually(rolled_out, interval=0.5)
    cluster.apply(staged(9090))  # the first node never reports it
    eventually(lambda: "9090" in str(children_of(cluster, "staged")))


def _use(cluster):
    _use_firewalls(cluster)
    cluster.apply(policy("site", answer("A 192.0.2.81", domains="fixed.example")))
    cluster.wait_for("ClusterDNSPolicy", "site")
    cluster.apply(policy("site", answer("MX no-preference", domains="fixed.example")))

    router = Router(cluster, namespace=ROUTERS, selector={"app": "router"})
    limits = {
        "allowed-namespaces": TEAM,
        "allowed-targets": json.dumps({TEAM: ["*.example.com", "192.0.2.0/24", "2001:db8::/64"]}),
        "isolate": "true",
        "ports-per-namespace": "100",
    }
    notes = {f"netsteward.dev/{name}": value for name, value in limits.items()}
    cluster.patch("Service", router.service, {"metadata": {"annotations": notes}}, ROUTERS)
    router.add("gone", TEAM, "192.0.2.1")  # so that the ports are not those of a fresh start
    router.add("db", TEAM, "db.example.com", [port("sql", 5432), port("dns", 53, "UDP")])
    router.add("api", TEAM, "2001:db8::5")
    cluster.delete("NetworkEgress", "gone", TEAM)
    cluster.wait_gone("NetworkEgress", "gone", TEAM)

    good = {"hosts": "192.0.2.80 wiki.example", "stubDomains": '{"corp.example": ["127.0.0.1:1"]}'}
    cluster.create(config_map("kube-system", "kube-dns", good))
    cluster.create(kube_proxy(""))
    cluster.create(service("kube-dns", "10.96.0.10"))
    cluster.create(resource(patches=[container_patch(resources={"requests": {"memory": "30Mi"}})]))
    eventually(lambda: cluster.get("DaemonSet", "node-local-dns", "kube-system"))
    eventually(lambda: cluster.get("ConfigMap", "netsteward-dnsconfig", HOME))
    cluster.patch("ConfigMap", "kube-dns", {"data": {"hosts": "not valid"}}, "kube-system")
