"""`discover`, from real Ingresses and routes into a replica that has only the derived rights."""

from types import SimpleNamespace

import pytest
import yaml

from api.dnspolicy.spec import CLUSTER_DNS_POLICY
from tests.support.dns import ask, result, service
from tests.support.dns_discovery import (
    GROUP,
    annotated,
    crd,
    create_with_status,
    discover,
    gateway,
    ingress,
    route,
)
from tests.support.dns_policy import answer, policy, team_policy
from tests.support.dns_upstream import Upstream, answering
from tests.support.proxy import Proxy
from tests.support.replica import Replica
from tests.support.tools import report
from tests.support.waiting import eventually, eventually_equal

KIND = CLUSTER_DNS_POLICY.name
ONE, TWO, LATER = "192.0.2.1", "192.0.2.2", "203.0.113.9"


def site(*kinds):
    return policy("site", *[discover(*kinds)] * bool(kinds), answer(f"A {LATER}", domains="com"))


def behind(proxy, replica):
    replica.account.kubeconfig(proxy.server)
    return replica


@pytest.fixture(scope="module")
def rig(cluster):
    with (
        Proxy(cluster.plane) as proxy,
        Upstream(answering("60 A 198.51.100.1")) as upstream,
        behind(proxy, Replica(cluster, "dns", f"--dns-upstreams={upstream}")) as replica,
    ):
        where = (
            f"--kubeconfig={cluster.plane.kubeconfig}",
            f"--manager-namespace={replica.namespace}",
        )

        def enforce(*kinds, **wanted):
            cluster.apply(site(*kinds))
            return cluster.wait_for(KIND, "site", **wanted)

        def found(host, on=replica):
            return result(ask(on.dns_port, f"{host}.example.com"))[-1]

        def saved(host):
            stored = cluster.get("ConfigMap", "netsteward-claims", replica.namespace)
            lines = map(str.split, stored["data"]["claims"].splitlines() if stored else ())
            return next((rest for name, *rest in lines if name == f"{host}.example.com."), [])

        def watches(resource):
            running = (
                it.labels.get("watch", "") for it in replica.samples() if "objects" in it.name
            )
            return any(each.startswith(resource) for each in running)

        yield SimpleNamespace(**locals())
        cluster.delete(KIND, "site")


def test_an_ingress_is_answered_explained_and_kept_from_other_namespaces(rig, cluster, tmp_path):
    first, second = sorted(cluster.new_namespace() for _ in "ab")  # of one second, the first wins
    owner = create_with_status(cluster, ingress(f"{first}/web", "a.shop.example.com", ONE))
    rival = create_with_status(cluster, ingress(f"{second}/web", "a.shop.example.com", TWO))
    rig.enforce()
    assert not rig.watches("ingresses")
    (file := tmp_path / "site.yaml").write_text(yaml.dump(site("Ingress")))
    assert ONE in str(report("check", "--diff", file, *rig.where))

    rig.enforce("Ingress")
    assert rig.found("a.shop") == ONE and not rig.watches("httproutes")
    explained = report("explain", "dns", "a.shop.example.com", *rig.where)["answer"]
    assert {"kind": "Ingress", "namespace": first, "name": "web"} in explained["objects"]
    (event,) = eventually(lambda: cluster.events(rival))
    assert event["reason"] == "NameTaken" and f"Ingress {first}/web holds" in event["message"]

    given = {"metadata": {"annotations": {"netsteward.dev/dns-domains": "shop.example.com"}}}
    cluster.patch("Namespace", second, given)
    eventually_equal(lambda: rig.found("a.shop"), TWO)
    (event,) = eventually(lambda: cluster.events(owner))
    assert f"was given to the namespace {second}" in event["message"]
    cluster.delete("Ingress", "web", second)
    eventually_equal(lambda: rig.found("a.shop"), LATER)
    rig.enforce()
    eventually(lambda: not rig.watches("ingresses"))


def test_the_first_claim_outlasts_edits_restarts_and_leaders(rig, cluster):
    old, young = sorted(cluster.new_namespace() for _ in "ab")
    rival = create_with_status(cluster, ingress(f"{old}/web", "old.example.com", TWO))
    create_with_status(cluster, ingress(f"{young}/web", "b.example.com c.example.com", ONE))
    rig.enforce("Ingress")
    eventually_equal(lambda: rig.saved("c"), [young])

    def edit(hosts):
        cluster.patch("Ingress", "web", {"spec": ingress("a/b", hosts)["spec"]}, old)

    edit("b.example.com")
    eventually_equal(lambda: rig.saved("b"), [young, old])
    assert rig.found("b") == ONE
    eventually(lambda: [it for it in cluster.events(rival) if it["reason"] == "NameTaken"])
    rig.replica.terminate()
    edit("b.example.com c.example.com")
    with Replica(cluster, "dns", namespace=rig.replica.namespace, crds=False) as leader:
        assert [rig.found(host, leader) for host in "bc"] == [ONE, ONE]
        eventually_equal(lambda: rig.saved("c"), [young, old])
        rig.replica.start()
        assert rig.found("c") == ONE
        explained = report("explain", "dns", "c.example.com", *rig.where)["answer"]
        assert [each["value"] for each in explained["records"]] == [ONE]
        cluster.delete("Ingress", "web", young)
        eventually_equal(lambda: (rig.found("c"), rig.found("c", leader)), (TWO, TWO))
        eventually_equal(lambda: rig.saved("c"), [old])
        leader.terminate()


def test_a_name_stays_with_its_holder_while_the_api_server_is_gone_or_slow(rig, cluster):
    old, young = sorted(cluster.new_namespace() for _ in "ab")
    cluster.create(service(old, "web"))
    create_with_status(cluster, ingress(f"{young}/web", "d.example.com", ONE))
    rig.enforce("Ingress", "Service")
    eventually_equal(lambda: rig.saved("d"), [young])

    rig.proxy.cut()
    cluster.patch("Service", "web", annotated({"metadata": {}}, "d.example.com"), old)
    eventually(lambda: rig.replica.metric("netsteward_watch_errors_total") > 20)
    assert rig.found("d") == ONE
    rig.proxy.heal()
    eventually_equal(lambda: rig.saved("d"), [young, old])
    assert rig.found("d") == ONE

    rig.replica.terminate()
    slow = rig.proxy.inject("GET .*/ingresses", delay=1, status=503)
    rig.replica.start(wait=False)
    eventually(lambda: slow.hits > 1)
    assert rig.found("d") == "SERVFAIL" and not rig.replica.is_ready()
    eventually(rig.replica.is_ready)
    cluster.wait_for(KIND, "site", type="Reconciling", reason="ObjectsUnread")
    assert rig.found("d") == LATER and rig.saved("d") == [young, old]
    rig.proxy.heal()
    eventually_equal(lambda: rig.found("d"), ONE)
    assert not rig.upstream.seen


def test_a_leader_that_cannot_save_the_order_is_degraded_until_it_can(rig, cluster):
    def is_up():
        return rig.replica.metric("netsteward_controller_up", name="dns/SaveClaims")

    namespace = cluster.new_namespace()
    rig.enforce("Ingress")
    rig.proxy.inject("PATCH .*/netsteward-claims", status=403)
    create_with_status(cluster, ingress(f"{namespace}/web", "e.example.com", ONE))
    eventually(lambda: "degraded: cannot save who" in rig.replica.http("/readyz?verbose").text)
    assert rig.replica.is_ready() and not is_up()
    rig.proxy.heal()
    eventually(is_up)
    assert rig.saved("e") == [namespace]


def test_a_teams_policy_gets_the_names_of_its_domain_that_it_has_not_claimed(rig, cluster):
    team, other = (cluster.new_namespace() for _ in "ab")
    given = {"metadata": {"annotations": {"netsteward.dev/dns-domains": "team.example.com"}}}
    cluster.patch("Namespace", team, given)
    create_with_status(cluster, ingress(f"{other}/web", "b.team.example.com", TWO))
    create_with_status(cluster, ingress(f"{team}/web", "a.team.example.com", ONE))
    cluster.apply(policy("site", discover("Ingress")))
    own = answer(f"A {LATER}", 'TXT "token"', domains="team.example.com")
    cluster.apply(team_policy(team, own))
    cluster.wait_for("DNSPolicy", "own", team)
    eventually_equal(lambda: [rig.found("a.team"), rig.found("b.team")], [ONE, LATER])
    assert result(ask(rig.replica.dns_port, "a.team.example.com", "TXT"))[-1] == '"token"'
    cluster.delete("DNSPolicy", "own", team)


def test_the_crds_of_routes_may_come_and_go(rig, cluster):
    namespace = cluster.new_namespace()
    rig.enforce("HTTPRoute", "TLSRoute")
    cluster.install_crds([crd("Gateway"), crd("HTTPRoute")])
    create_with_status(cluster, gateway(f"{namespace}/gw", ONE))
    create_with_status(cluster, route(f"{namespace}/r", "r.example.com", namespace=namespace))
    eventually_equal(lambda: rig.found("r"), ONE)

    # An upgrade stops serving a version without deleting its objects.
    versions = [crd("HTTPRoute")["spec"]["versions"][0] | {"served": False}]
    cluster.patch(
        "CustomResourceDefinition", f"httproutes.{GROUP}", {"spec": {"versions": versions}}
    )
    eventually_equal(lambda: rig.found("r"), LATER)
    for plural in ("gateways", "httproutes"):
        cluster.delete("CustomResourceDefinition", f"{plural}.{GROUP}")
    rig.enforce("HTTPRoute")
    assert rig.replica.is_ready()


def test_status_says_so_while_a_kind_is_forbidden(rig, cluster):
    rig.enforce()
    eventually(lambda: not rig.watches("ingresses"))
    create_with_status(cluster, ingress(f"{cluster.new_namespace()}/web", "f.example.com", ONE))
    rig.replica.without("ingresses")
    rig.enforce("Ingress", type="Reconciling", reason="ObjectsUnread")
    rig.replica.account.grant(rig.replica.rbac)
    cluster.wait_for(KIND, "site")
    assert rig.found("f") == ONE
