"""When the cache passes pods' addresses on, and what a policy that needs them is told."""

import re
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from api.meta import Object
from api.nodelocaldns import LOAD_TIME, client_addresses
from controllers.dns.node_cache import TOPIC, NodeCache, confirmation
from controllers.nodelocaldns.scope import Scope
from manager.kube.store import Store, View
from manager.replicas.registry import Entry, ServingReplica
from manager.runtime.plan import Progressing, Waiting
from tests.support.dns_policy import answer, policy
from tests.support.nodelocaldns import (
    KEY,
    NAME,
    children_of,
    config_map,
    container_patch,
    flags_of,
    installed,
    kube_proxy,
    own_service,
    plan_for,
    pod_patch,
    resource,
    service,
)

LABELS = {"k8s-app": "kube-dns"}
AROUND = (
    service("kube-dns", "10.96.0.10", selector=LABELS),
    service("kube-dns-upstream", "10.96.7.7"),
    kube_proxy(""),
)
SITE = policy("site", answer(rcode="REFUSED", domains="example.org", namespaces="sandbox"))
USUAL = {"cluster.local", "in-addr.arpa", "ip6.arpa"}


def pod(name, **labels):
    metadata = {"name": name, "namespace": "kube-system", "labels": LABELS | labels}
    return {"kind": "Pod", "metadata": metadata}


COREDNS, OURS = pod("coredns-0"), pod("ours", **{"app.kubernetes.io/component": "manager"})


def planned(*others, key=KEY, **spec):
    return plan_for(resource(**spec), *AROUND, own_service(), OURS, *others, key=key)


def corefile(plan):
    return children_of(plan)["ConfigMap", NAME]["data"]["Corefile"]


def with_address(plan):
    blocks = re.findall(r"^(\S+):53 \{\n(.*?)^\}", corefile(plan), re.M | re.S)
    return {zone for zone, body in blocks if "edns0" in body}


def corefile_patch(text):
    return {"kind": "ConfigMap", "metadata": {"name": NAME}, "data": {"Corefile": text}}


def obstacle(objects, *domains, later=timedelta(0), replicas_have_key=True, by_client=True):
    """What a policy for these domains is told."""
    cache = NodeCache()
    stores = {
        watch: Store(msgspec.convert(it, Object) for it in objects if it["kind"] == watch.kind.name)
        for watch in cache.watches
    }
    passed = client_addresses(next(iter(stores[cache.config_map].all()), None))
    holds = {TOPIC: confirmation(passed)} if replicas_have_key else {}
    now = datetime.now(UTC) + later
    members = [ServingReplica("a", Entry("a", 1, now, 1, holds))]
    return cache.obstacle(domains, by_client, members, View(stores, now))


def test_the_address_goes_only_to_netsteward():
    stubs = config_map("kube-dns", {"stubDomains": '{"_a.corp.example": ["192.0.2.53"]}'})
    plan = planned(SITE, stubs)
    assert with_address(plan) == USUAL | {"example.org"}
    assert "_a.corp.example:53" in corefile(plan)
    assert obstacle(installed(plan), "example.org", "shop.svc.cluster.local") is None


def test_the_key_is_made_once_and_stands_only_in_the_config_map():
    first = planned(key="f" * 32)
    again = planned(*installed(first))
    assert corefile(again) == corefile(first)
    assert [each[0] for each, body in children_of(again).items() if "f" * 32 in str(body)] == [
        "ConfigMap"
    ]
    assert "f" * 32 not in str(again.status) and Scope(None).new_key() != Scope(None).new_key()


def test_a_key_that_coredns_may_have_sent_upstream_is_not_used_again():
    passing = planned(key="a" * 32)
    beside = planned(COREDNS, *installed(passing), key="b" * 32)
    still_beside = planned(COREDNS, *installed(beside), key="c" * 32)
    alone_again = planned(*installed(still_beside), key="d" * 32)
    assert set(re.findall("[a-d]{32}", corefile(alone_again))) == {"b" * 32}


ELSEWHERE = {"name": "config-volume", "configMap": {"name": "mine"}}
OTHER_SERVERS = {
    "kind": "Service",
    "metadata": {"name": "kube-dns-upstream"},
    "spec": {"selector": {"app": "unbound"}},
}


@pytest.mark.parametrize(
    ("plan", "why"),
    [
        (planned(COREDNS), "the pod kube-system/coredns-0 serves cluster DNS"),
        (plan_for(resource(), *AROUND), "not known to be the server at 10.96.0.10"),
        (planned(clusterIP="10.96.0.11", kubeProxyMode="ipvs"), "the server at 10.96.0.11"),
        (planned(image="mirror.example:5000/node-cache:1.22.13"), "older than 1.23"),
        (planned(patches=[pod_patch(volumes=[ELSEWHERE])]), "spec.patches[0] gives the pods"),
        (planned(patches=[container_patch(args=["-localip=169.254.20.10"])]), "gives the pods"),
        (planned(patches=[container_patch(command=5)]), "gives the pods"),
        (planned(patches=[OTHER_SERVERS]), "spec.patches[0] gives kube-dns-upstream other"),
        (planned(patches=[corefile_patch(". {\n whoami\n}")]), "out of the zone cluster.local"),
    ],
)
def test_otherwise_it_goes_nowhere_and_a_policy_says_why(plan, why):
    assert with_address(plan) == set()
    found = obstacle(installed(plan))
    assert isinstance(found, Waiting) and found.reason == "ClientsHidden"
    assert why in found.message and KEY not in found.message


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("errors", "errors\n  log # each query", None),
        ("rewrite edns0", "# rewrite edns0", "`rewrite edns0 subnet set 32 128`"),
        (KEY, "0" * 32, "0xKEY`"),
        ("9984 30 0", "9984 30", "`cache {"),
        ("9984 5 0", "9984 5 0\n serve_stale", "`cache {"),
        ("example.org:53", "example.net:53", "the zone example.org"),
        ("\n.:53", "\nwww.example.org. .:53", "the zone www.example.org"),
    ],
)
def test_a_patched_corefile_counts_while_it_keeps_the_directives(old, new, why):
    patch = corefile_patch(corefile(planned(SITE)).replace(old, new))
    found = obstacle(installed(planned(SITE, patches=[patch])), "example.org")
    assert (why in found.message and KEY not in found.message) if why else found is None


def test_other_patches_hide_nothing():
    flags = flags_of(children_of(planned())["DaemonSet", NAME])
    arguments = ["-skipteardown", *map("=".join, flags.items())]
    patch = container_patch(args=arguments, resources={"limits": {"memory": "30Mi"}})
    assert obstacle(installed(planned(patches=[patch], image="mirror.example/cache:mine"))) is None


def test_a_cache_that_asks_only_coredns_hides_nothing_from_netsteward():
    plan = plan_for(resource(), *AROUND, COREDNS, flags=["--dns-autopath"])
    assert (with_address(plan), obstacle(installed(plan)), plan.warnings) == (set(), None, [])


def test_autopath_is_warned_of_only_where_the_address_is_hidden():
    for others, reasons in (([], []), ([COREDNS], ["ClientsHidden"])):
        around = *AROUND, own_service(), OURS, *others
        plan = plan_for(resource(), *around, flags=["--dns-autopath"])
        assert [each.reason for each in plan.warnings] == reasons


@pytest.mark.parametrize("name", [NAME, "nodelocaldns"])
def test_a_hand_made_cache_hides_them(name):
    theirs = {"kind": "DaemonSet", "metadata": {"name": name, "namespace": "kube-system"}}
    assert f"kube-system/{name} hides the addresses" in obstacle([theirs]).message
    assert obstacle([theirs], by_client=False) is None
    theirs["metadata"]["name"] = "kube-proxy"
    assert obstacle([theirs]) is None


def test_a_policy_waits_for_replicas_and_for_running_pods():
    running = installed(planned())
    waiting = obstacle(running, "cluster.local", replicas_have_key=False)
    assert isinstance(waiting, Progressing) and "waiting for a" in waiting.message
    assert "for example.org yet" in obstacle(running, "example.org").message

    running = installed(planned(SITE, *running))
    assert obstacle(running, "cluster.local") is None
    assert obstacle(running, "example.org", by_client=False).reason == "CacheUpdating"
    assert obstacle(running, "www.example.org", later=LOAD_TIME) is None
    assert installed(planned(SITE, *running)) == running


def test_the_wait_starts_when_the_pods_have_been_replaced():
    old = installed(plan_for(resource(), *AROUND))
    del old[0]["metadata"]["annotations"]  # as the last release wrote it
    assert "of this release" in obstacle(old).message
    rolling = installed(planned(*old, version="1.26.7"), updated=1)
    assert obstacle(rolling, "cluster.local", later=10 * LOAD_TIME).reason == "CacheUpdating"
    done = installed(planned(*installed(planned(*rolling, version="1.26.7")), version="1.26.7"))
    assert obstacle(done, "cluster.local").reason == "CacheUpdating"
    assert obstacle(done, "cluster.local", later=LOAD_TIME) is None


def test_forward_all_covers_new_domains_at_once_unless_a_stub_domain_bypasses_it():
    assert obstacle(installed(planned(forwardAll=True)), "example.org") is None
    stubs = config_map("kube-dns", {"stubDomains": '{"a.example.org": ["192.0.2.53"]}'})
    assert obstacle(installed(planned(stubs, forwardAll=True)), "example.org")
