"""An egress under its target's name, for pods that are addresses on loopback."""

from types import SimpleNamespace

import dns.message
import dns.query
import pytest
import yaml

from netsteward.demo.process import free_port
from tests.support.dns import result
from tests.support.dns_discovery import create_with_status, discover, ingress
from tests.support.dns_policy import answer, policy
from tests.support.egress import Router, egress, port
from tests.support.pods import add_pod
from tests.support.replica import Replica
from tests.support.tools import report
from tests.support.waiting import eventually, eventually_equal

WIKI, PUBLIC, LATER = "wiki.b.example.com", "192.0.2.1", "203.0.113.9"
OWN, OTHER, STRANGER = "127.0.3.1", "127.0.3.2", "127.0.3.3"
ELSE = answer(f"A {LATER}", domains="com")
SITE = policy("egresses", discover("NetworkEgress", "Ingress"), ELSE)


@pytest.fixture(scope="module")
def rig(cluster):
    team, other = cluster.new_namespace(), cluster.new_namespace()
    debug = f"127.0.0.1:{free_port()}"
    with Replica(cluster, "dns,egress", f"--debug-bind-address={debug}") as replica:
        add_pod(cluster, team, "own", OWN)
        add_pod(cluster, other, "other", OTHER)
        router = Router(cluster, namespace=team)
        where = (
            f"--kubeconfig={cluster.plane.kubeconfig}",
            f"--manager-namespace={replica.namespace}",
        )

        def add(name, host):
            router.add(name, team, host)
            return cluster.get("Service", name, team)["spec"]["clusterIP"]

        def found(host, *clients):
            query, server = dns.message.make_query(host, "A"), ("127.0.0.1", 20, replica.dns_port)
            replies = (dns.query.udp(query, *server, source=each) for each in clients)
            return [" ".join(result(reply)[1:]) for reply in replies]

        def name_link(name):
            links = report("explain", "egress", f"{team}/{name}", *where, code=None)["links"]
            return [f"{it['state']}: {it['finding']}" for it in links if it["link"] == "name"]

        def enforce(body):
            cluster.apply(body)
            cluster.wait_for("ClusterDNSPolicy", "egresses")

        yield SimpleNamespace(**locals())
        assert "Traceback" not in replica.log
        cluster.delete("ClusterDNSPolicy", "egresses")
        cluster.request("DELETE", cluster.path("NetworkEgress", None, team))
        cluster.delete("Service", router.service, team)


def test_only_the_namespaces_own_pods_get_the_service_and_the_tools_say_so(rig, cluster, tmp_path):
    service = rig.add("wiki", "Wiki.B.example.com.")
    rig.enforce(policy("egresses", ELSE))
    assert rig.name_link("wiki") == []
    (file := tmp_path / "site.yaml").write_text(yaml.dump(SITE))
    changes = report("check", "--diff", file, *rig.where)["dnsDiff"]["changes"]
    (change,) = (it for it in changes if it["name"] == f"{WIKI}.")  # other files leave Ingresses
    assert service in str(change) and f"namespace {rig.team}" in str(change)

    rig.enforce(SITE)
    assert rig.found(WIKI, *[OWN, OTHER, STRANGER] * 3) == [service, LATER, LATER] * 3
    create_with_status(cluster, ingress(f"{rig.other}/web", WIKI, PUBLIC))
    eventually_equal(lambda: rig.found(WIKI, OWN, OTHER), [service, PUBLIC])

    explained = report("explain", "dns", WIKI, f"--pod={rig.team}/own", *rig.where)["answer"]
    assert {"kind": "NetworkEgress", "namespace": rig.team, "name": "wiki"} in explained["objects"]
    assert "give --pod" in str(report("explain", "dns", WIKI, *rig.where)["notes"])
    assert rig.name_link("wiki")[0].startswith("ok")

    younger = cluster.create(egress("wiki2", rig.team, rig.router, WIKI, [port("ssh", 22)]))
    eventually(lambda: "NameTaken" in [each["reason"] for each in cluster.events(younger)])
    assert rig.found(WIKI, OWN) == [service]
    cluster.wait_for("NetworkEgress", "wiki2", rig.team)
    assert "broken: wiki.b.example.com leads to the older egress wiki" in rig.name_link("wiki2")[0]
    for name in "wiki", "wiki2":
        cluster.delete("NetworkEgress", name, rig.team)
    eventually_equal(lambda: rig.found(WIKI, OWN), [PUBLIC])


def test_a_routers_pod_gets_the_ordinary_answer_and_no_other_team_can_make_it_one(rig, cluster):
    """The API server admits no loopback address in a slice, so these pods ask by the live view."""
    host, address = "db.example.com", "198.51.100.1"
    rig.enforce(SITE)
    service = rig.add("db", host)
    add_pod(cluster, rig.team, "router", address)
    add_pod(cluster, rig.team, "client", "198.51.100.2")
    Router(cluster, addresses=["198.51.100.2"], namespace=rig.other)

    def answers(pod):
        flags = f"--pod={rig.team}/{pod}", "--live", f"--replica={rig.debug}", *rig.where
        found = report("explain", "dns", f"{host}.", *flags)
        (record,) = found["answer"]["records"]
        assert record["value"] in str(found["live"])
        return record["value"]

    eventually_equal(lambda: (answers("router"), answers("client")), (LATER, service))
    rig.router.set_endpoints([{"addresses": ["198.51.100.2"]}])
    eventually_equal(lambda: (answers("router"), answers("client")), (service, LATER))
    for name in ("router", "client"):  # other files take their addresses for outside ones
        cluster.delete("Pod", name, rig.team)


def test_a_service_that_is_not_the_egresss_own_gets_no_name(rig, cluster):
    labels = {"netbird.io/egress-router-name": "office"}
    metadata = {"name": "taken", "namespace": rig.team, "labels": labels}
    spec = {"ports": [{"port": 80}]}
    cluster.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
    cluster.create(egress("taken", rig.team, rig.router, "taken.example.com"))
    rig.enforce(SITE)
    service = rig.add("after", "after.example.com")
    eventually_equal(lambda: rig.found("after.example.com", OWN), [service])
    assert rig.found("taken.example.com", OWN) == [LATER]
