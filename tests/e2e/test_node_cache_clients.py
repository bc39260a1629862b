"""Pods behind real CoreDNS, which runs the Corefile that the controller has written."""

import contextlib
import itertools
import json
import subprocess
import threading
from types import SimpleNamespace

import dns.edns
import dns.message
import dns.query
import dns.rcode
import msgspec
import pytest

from api.meta import Object
from api.nodelocaldns import client_addresses
from controllers.dns.watches import DOMAINS_ANNOTATION
from dataplane.dns.message.marks import TEAM_SET
from dataplane.dns.resolve.node_cache import KEY_OPTION
from netsteward.demo import binaries
from netsteward.demo.process import free_port, netsteward
from tests.e2e.harness.lookups import resolve
from tests.e2e.harness.node_cache import cache_on, caches, holding
from tests.e2e.harness.outside import resolver_of
from tests.support import released
from tests.support.cluster import running_cluster
from tests.support.dns_policy import answer, packed, policy, team_policy
from tests.support.dns_upstream import Upstream, answering, reply_to
from tests.support.netns import Host
from tests.support.nodelocaldns import (
    NAME,
    children_of,
    kube_proxy,
    own_service,
    plan_for,
    resource,
    service,
)
from tests.support.pods import add_pod
from tests.support.replica import Replica
from tests.support.tools import report
from tests.support.waiting import eventually

POLICY, CACHE = "ClusterDNSPolicy", "NodeLocalDNS"
NODE, REPLICA, MASQUERADED = "10.244.0.1", "10.96.7.7", "10.96.7.8"
LOCAL = "169.254.20.10", "fd00::a"
SANDBOX, SHOP = ("10.244.0.10", "fd00:244::10"), ("10.244.0.11", "fd00:244::11")
FOUND, REFUSED = ["NOERROR", "192.0.2.1"], ["REFUSED"]
SITE = policy(
    "site",
    answer(rcode="REFUSED", names="example.org", namespaces="sandbox"),
    answer(rcode="NXDOMAIN", names="missing.example.org", namespaces="sandbox"),
    answer(rcode="SERVFAIL", names="failing.example.org", namespaces="sandbox"),
    answer(names="empty.example.org", namespaces="sandbox"),
    answer("A 192.0.2.7", names="bare.example.org", namespaces="sandbox"),
    answer("A 192.0.2.7", names="own.example.org", sources=["10.244.0.10/32", "fd00:244::10/128"]),
    answer("CNAME own.example.org", names="alias.example.org"),
    answer(rcode="REFUSED", names="nodes.example.org", exceptSources=["10.96.0.0/16"]),
    answer("A 192.0.2.8", names="shared.example.org"),
)
RESULTS = {  # for the sandbox, and for others
    "example.org": (REFUSED, FOUND),
    "missing.example.org": (["NXDOMAIN"], FOUND),
    "failing.example.org": (["SERVFAIL"], FOUND),
    "empty.example.org": (["NOERROR"], FOUND),
    "bare.example.org": (["NOERROR", "192.0.2.7"], ["NOERROR"]),
    "own.example.org": (["NOERROR", "192.0.2.7"], FOUND),
    "alias.example.org": (
        ["NOERROR", "own.example.org.", "192.0.2.7"],
        ["NOERROR", "own.example.org.", "192.0.2.1"],
    ),
}


def outside(query):
    is_bare = str(query.question[0].name) == "bare.example.org."  # no records, and no SOA
    return reply_to(query) if is_bare else answering("30 A 192.0.2.1")(query)


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clients")
    for packages in (binaries.CONTROL_PLANE, ["coredns==1.8.4"]):
        binaries.fetch(*packages)  # the namespace has no way out
    with contextlib.ExitStack() as stack:
        node, pods = (stack.enter_context(Host()) for _ in range(2))
        node.link("cni0", pods, "eth0")
        node.ip(f"address add {NODE}/24 dev cni0", "address add fd00:244::1/64 dev cni0")
        for old, new in (SANDBOX, SHOP):
            pods.ip(f"address add {old}/24 dev eth0", f"address add {new}/64 dev eth0")
        pods.ip(f"route add default via {NODE}", "route add default via fd00:244::1")
        node.nft(f"""table ip proxy {{
            chain to {{ type nat hook prerouting priority -100; ip daddr {MASQUERADED} dnat to {REPLICA}; }}
            chain from {{ type nat hook input priority 100; ct status dnat snat to {NODE}; }}
        }}""")  # noqa: E501
        stack.enter_context(node.entered())
        stack.enter_context(holding(node, REPLICA, "10.96.0.10", *LOCAL))
        cluster = stack.enter_context(running_cluster(folder))
        upstream = stack.enter_context(Upstream(outside, port=53))
        (folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")
        for name, addresses in (("sandbox", SANDBOX), ("shop", SHOP)):
            cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
            add_pod(cluster, name, "a", addresses[0])
            status = {"podIPs": [{"ip": each} for each in addresses]}
            cluster.patch("Pod", "a", {"status": status}, name, "status")
        services = service("kube-dns", "10.96.0.10"), service("kube-dns-upstream", REPLICA)
        for each in (*services, own_service(), kube_proxy("")):
            cluster.create(each)

        debug = f"127.0.0.1:{free_port()}"
        flags = f"--dns-upstreams={upstream}", f"--debug-bind-address={debug}"
        replica = Replica(cluster, "dns,nodelocaldns", f"--dns-bind-address={REPLICA}:53", *flags)
        stack.enter_context(replica)
        cluster.create(SITE)
        cluster.create(resource(secondaryDNSIP=LOCAL[1]))
        cluster.wait_for(CACHE, "default", "kube-system")
        cluster.wait_for(POLICY, "site")
        children = {
            (it, NAME): cluster.get(it, NAME, "kube-system") for it in ("ConfigMap", "DaemonSet")
        }
        stack.enter_context(caches(children, folder, REPLICA, folder / "resolv.conf"))
        yield SimpleNamespace(**locals())


def exchange(rig, source, name, server=None, send=dns.query.udp, **options):
    server = server or LOCAL[":" in source]
    with rig.pods.entered():
        return send(dns.message.make_query(name, "A", **options), server, 20, source=source)


def result(reply):
    return [dns.rcode.to_text(reply.rcode()), *(str(it) for each in reply.answer for it in each)]


def ask(*arguments, **options):
    return result(exchange(*arguments, **options))


def posing_as(address):
    subnet = dns.edns.ECSOption(address, 8 * len(packed(address)))
    return {"use_edns": 0, "options": [subnet, dns.edns.GenericOption(KEY_OPTION, bytes(16))] * 2}


@pytest.mark.parametrize("name", RESULTS)
def test_no_pod_gets_anothers_answer(rig, name):
    for family, send, _ in itertools.product((0, 1), (dns.query.udp, dns.query.tcp), "ab"):
        found = tuple(ask(rig, pod[family], name, send=send) for pod in (SANDBOX, SHOP))
        assert found == RESULTS[name]


def test_an_answer_that_is_the_same_for_all_is_still_kept(rig):
    before = rig.replica.metric("netsteward_dns_rule_queries_total")
    for pod in (SANDBOX, SHOP, SHOP):
        assert ask(rig, pod[0], "shared.example.org") == ["NOERROR", "192.0.2.8"]
    assert rig.replica.metric("netsteward_dns_rule_queries_total") == before + 1


def test_no_pod_can_pose_as_another(rig):
    for family in (0, 1):
        assert ask(rig, SANDBOX[family], "example.org", **posing_as(SHOP[family])) == REFUSED
    assert ask(rig, SANDBOX[0], "example.org", REPLICA, **posing_as(SHOP[0])) == REFUSED
    # Masqueraded, even the pod that a rule names is the node.
    for options in ({}, posing_as(SANDBOX[0])):
        assert ask(rig, SANDBOX[0], "own.example.org", MASQUERADED, **options) == FOUND


def test_a_client_on_the_nodes_own_network_is_the_node(rig):
    assert ask(rig, SHOP[0], "nodes.example.org") == REFUSED
    query = dns.message.make_query("nodes.example.org", "A")
    for address in LOCAL:
        assert result(dns.query.udp(query, address, 20)) == FOUND


def test_neither_pods_nor_upstreams_see_what_the_cache_adds(rig):
    for name in ("example.org", "new.example.org", "failing.example.org", "outside.example"):
        assert exchange(rig, SANDBOX[0], name).opt is None
        assert not exchange(rig, SANDBOX[0], f"edns.{name}", use_edns=0).options
    assert rig.upstream.asked("new.example.org") and rig.upstream.asked("outside.example")
    assert not any(each.query.options for each in rig.upstream.seen)


@contextlib.contextmanager
def asking_steadily(rig, source, name):
    done = threading.Event()

    def ask_until_done():
        while not done.wait(0.02):
            ask(rig, source, name)

    (thread := threading.Thread(target=ask_until_done)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_the_tools_name_the_pod(rig):
    where = f"--replica={rig.debug}", f"--kubeconfig={rig.cluster.plane.kubeconfig}"

    def view(*arguments):
        command = netsteward("dns", *arguments, "--duration=1s", "--output=json", *where)
        return subprocess.check_output(command, text=True, timeout=120)

    with asking_steadily(rig, SANDBOX[1], "example.org"):
        assert [each["pod"] for each in json.loads(view("top"))["clients"]] == ["sandbox/a"]
        assert json.loads(view("tap", "--pod=sandbox/a").splitlines()[0])["rule"] == "site/r0"
    explained = report("explain", "dns", "example.org.", "--pod=sandbox/a", "--live", *where)
    assert explained["answer"]["result"] == explained["live"][0]["result"] == "REFUSED"
    assert not any("not Ready" in note for note in explained["notes"])


def other_cache(rig, folder, local, upstream, *around, **options):
    around = service("kube-dns", upstream), service("kube-dns-upstream"), *around
    children = children_of(plan_for(resource(dnsIP=local, healthPort=8081), *around, **options))
    data = children["ConfigMap", NAME]["data"]
    data["Corefile"] = data["Corefile"].replace(":9253", ":9255")
    return caches(children, folder, "", rig.folder / "resolv.conf")


def test_a_cache_with_an_old_corefile_lets_no_pod_pose(rig, tmp_path):
    local = "169.254.20.11"
    with holding(rig.node, local), other_cache(rig, tmp_path, local, REPLICA, SITE):
        assert ask(rig, SHOP[0], "own.example.org", local, **posing_as(SANDBOX[0])) == FOUND


def test_a_replica_of_the_last_release_answers_the_cache_and_passes_nothing_on(rig, tmp_path):
    local, behind = "169.254.20.11", "10.96.7.9"
    flags = f"--dns-bind-address={behind}:53", f"--dns-upstreams={rig.upstream}"
    old = Replica(rig.cluster, "dns", *flags, namespace=rig.replica.namespace, crds=False)
    with holding(rig.node, local, behind), released.running(old):
        with other_cache(rig, tmp_path, local, behind, SITE, own_service()):
            assert ask(rig, SHOP[0], "old.missing.example.org", local) == FOUND
        (seen,) = rig.upstream.asked("old.missing.example.org")
        assert not seen.query.options
        rig.cluster.wait_for(POLICY, "site", status="Unknown", reason="Spreading")
        old.terminate()
    rig.cluster.wait_for(POLICY, "site")


def test_a_teams_rules_hold_behind_the_cache_and_leave_it_to_the_others(rig, tmp_path):
    given = {"metadata": {"annotations": {DOMAINS_ANNOTATION: "shop.example"}}}
    rig.cluster.patch("Namespace", "shop", given)
    rules = (
        answer("A 192.0.2.9", domains=["shop.example", "vendor.example"]),
        answer(types="A", exceptDomains="cluster.local"),
    )
    rig.cluster.create(team_policy("shop", *rules))
    stalled = rig.cluster.wait_for("DNSPolicy", "own", "shop", type="Stalled")
    assert "rule r1 cannot apply: for so many names" in str(stalled["status"])

    def written():
        corefile = rig.cluster.get("ConfigMap", NAME, "kube-system")["data"]["Corefile"]
        return "__PILLAR__UPSTREAM__SERVERS__" not in corefile

    eventually(written)
    local, own = "169.254.20.11", ["NOERROR", "192.0.2.9"]
    around = own_service(), team_policy("shop", *rules)
    key = client_addresses(msgspec.convert(rig.children["ConfigMap", NAME], Object)).key
    with holding(rig.node, local), other_cache(rig, tmp_path, local, REPLICA, *around, key=key):
        for pod, expected in [(SANDBOX, FOUND), (SHOP, own)] * 2:
            assert ask(rig, pod[0], "vendor.example", local) == expected
        before = rig.replica.metric("netsteward_dns_team_rule_queries_total")
        for pod in (SANDBOX, SHOP, SHOP):
            reply = exchange(rig, pod[0], "a.shop.example", local)
            assert result(reply) == own
            assert [each.name.to_wire() for each in reply.additional] == [TEAM_SET]
        assert rig.replica.metric("netsteward_dns_team_rule_queries_total") == before + 1
        assert exchange(rig, SHOP[0], "kept.example", local).answer[0].ttl > 0
    rig.cluster.delete("DNSPolicy", "own", "shop")


def test_a_policy_is_not_ready_while_a_patch_hides_the_addresses(rig):
    def patch_with(*patches):
        rig.cluster.patch(CACHE, "default", {"spec": {"patches": patches}}, "kube-system")

    data = {"Corefile": ".:53 {\n  forward . __PILLAR__CLUSTER__DNS__\n}\n"}
    patch_with({"kind": "ConfigMap", "metadata": {"name": NAME}, "data": data})
    hidden = rig.cluster.wait_for(POLICY, "site", status="False", reason="ClientsHidden")
    assert "a patch leaves" in str(hidden["status"]["conditions"])
    kubeconfig = f"--kubeconfig={rig.cluster.plane.kubeconfig}"
    for pod in ("sandbox/a", "shop/a"):
        explained = report("explain", "dns", "example.org.", f"--pod={pod}", kubeconfig)
        assert "hides the addresses of pods" in str(explained["notes"])
    patch_with()
    rig.cluster.wait_for(POLICY, "site")


ASKING = """
import contextlib, socket, time
while not time.sleep(0.05):
    with contextlib.suppress(OSError):
        socket.gethostbyname("example.org.")
"""


def test_on_a_real_node_a_rule_holds_behind_the_cache(node):
    sandbox, shop = node.new_namespace(), node.new_namespace()
    with contextlib.ExitStack() as stack:
        stack.enter_context(resolver_of(node))
        node.create(
            policy("behind", answer(rcode="REFUSED", domains="example.org", namespaces=sandbox))
        )
        stack.callback(node.delete, POLICY, "behind")
        through = stack.enter_context(cache_on(node))
        for namespace in (sandbox, shop):
            stack.callback(node.delete, "Namespace", namespace)
            node.start_pod("a", namespace, ASKING, **through)
        node.wait_for(POLICY, "behind")

        eventually(lambda: resolve(node, "a", shop, "example.org.") == ["198.51.100.7"])
        assert resolve(node, "a", sandbox, "example.org.") == []
        command = netsteward("dns", "top", "--duration=2s", "--output=json")

        def top_names_both():
            with node.network():
                top = subprocess.check_output([*command, f"--kubeconfig={node.plane.kubeconfig}"])
            named = {each["pod"] for each in json.loads(top)["clients"]}
            assert named >= {f"{sandbox}/a", f"{shop}/a"}
            return True

        eventually(top_names_both)  # a pod may still wait for a query from before the cache ran
