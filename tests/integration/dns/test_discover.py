"""`discover`, from real Ingresses and routes into a replica that has only the derived rights."""

from types import SimpleNamespace

import pytest
import yaml

from api.dnspolicy.spec import CLUSTER_DNS_POLICY
from tests.support.dns import ask, result
from tests.support.dns_discovery import (
    GROUP,
    crd,
    create_with_status,
    discover,
    gateway,
    ingress,
    route,
)
from tests.support.dns_policy import answer, policy
from tests.support.replica import Replica
from tests.support.tools import report
from tests.support.waiting import eventually, eventually_equal

KIND = CLUSTER_DNS_POLICY.name
ONE, TWO, LATER = "192.0.2.1", "192.0.2.2", "203.0.113.9"


def site(*kinds):
    return policy("site", *[discover(*kinds)] * bool(kinds), answer(f"A {LATER}", domains="com"))


@pytest.fixture(scope="module")
def rig(cluster):
    with Replica(cluster, "dns") as replica:
        where = (
            f"--kubeconfig={cluster.plane.kubeconfig}",
            f"--manager-namespace={replica.namespace}",
        )

        def enforce(*kinds, **wanted):
            cluster.apply(site(*kinds))
            return cluster.wait_for(KIND, "site", **wanted)

        def found(host):
            return result(ask(replica.dns_port, f"{host}.example.com"))[-1]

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
    assert event["reason"] == "NameTaken" and f"the older Ingress {first}/web" in event["message"]

    given = {"metadata": {"annotations": {"netsteward.dev/dns-domains": "shop.example.com"}}}
    cluster.patch("Namespace", second, given)
    eventually_equal(lambda: rig.found("a.shop"), TWO)
    (event,) = eventually(lambda: cluster.events(owner))
    assert f"was given to the namespace {second}" in event["message"]
    cluster.delete("Ingress", "web", second)
    eventually_equal(lambda: rig.found("a.shop"), LATER)
    rig.enforce()
    eventually(lambda: not rig.watches("ingresses"))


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
