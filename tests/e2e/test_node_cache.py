"""Each golden Corefile in real CoreDNS, in front of netsteward, in a network namespace.

The node cache is CoreDNS with a wrapper that fills in the Corefile and sets up the addresses. The
tests do the wrapper's part, and put netsteward on the one address that the cache should ask.
"""

import contextlib
import json

import dns.message
import dns.query
import dns.rcode
import pytest
import requests

from netsteward.demo import binaries
from tests import golden
from tests.e2e.harness.node_cache import caches, coredns, holding
from tests.support.cluster import running_cluster
from tests.support.dns_policy import answer, policy
from tests.support.netns import Host
from tests.support.nodelocaldns import (
    NAME,
    children_of,
    config_map,
    container_of,
    flags_of,
    kube_proxy,
    plan_for,
    resource,
    service,
)
from tests.support.replica import Replica
from tests.support.waiting import eventually_equal

NODE_RESOLVER, CLUSTER_RESOLVER = "198.51.100.1", "198.51.100.2"
OUTSIDE = "outside.example", "www.corp.example", "dc._msdcs.ad.example", "www.named.example"


@pytest.fixture(scope="module")
def host():
    with Host() as made:
        yield made


@pytest.fixture(scope="module")
def cluster(host, tmp_path_factory):
    for packages in (binaries.CONTROL_PLANE, ["coredns==1.8.4"]):
        binaries.fetch(*packages)  # the namespace has no way out
    folder = tmp_path_factory.mktemp("node-cache")
    # Two outside resolvers. Each answers with its own address, which shows the way a query took.
    resolvers = "".join(
        f".:53 {{\n bind {address}\n hosts {{\n  {address} {' '.join(OUTSIDE)}\n }}\n}}\n"
        for address in (NODE_RESOLVER, CLUSTER_RESOLVER)
    )
    with (
        host.entered(),
        holding(host, NODE_RESOLVER, CLUSTER_RESOLVER),
        coredns(folder, resolvers),
        running_cluster(folder) as running,
    ):
        running.create(service("web", "10.96.0.80", namespace="default"))
        yield running


def ask(server, name, type_, send=dns.query.udp):
    reply = send(dns.message.make_query(name, type_), server, timeout=20)
    return dns.rcode.to_text(reply.rcode()), [str(each) for rrs in reply.answer for each in rrs]


def get(address, port, path):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(f"http://{with_port(address, port)}{path}", timeout=20)


def with_port(address, port):
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


@pytest.mark.parametrize("case", golden.CASES)
def test_the_corefile_loads_and_resolves_through_netsteward(host, cluster, tmp_path, case):
    subject, *around = golden.inputs(case)
    services = {
        each["metadata"]["name"]: each["spec"]["clusterIP"]
        for each in around
        if each["kind"] == "Service" and "spec" in each
    }
    children = {each["kind"]: each for each in golden.outputs(case)}
    flags = flags_of(children["DaemonSet"])
    listening = flags["-localip"].split(",")
    upstream = services[flags["-upstreamsvc"]]
    behind = upstream if services["kube-dns"] in listening else services["kube-dns"]
    domain = "corp.internal" if case == "nftables" else "cluster.local"

    (tmp_path / "resolv.conf").write_text(f"nameserver {NODE_RESOLVER}\n")
    corefile = children["ConfigMap"]["data"]["Corefile"]
    corefile = corefile.replace("__PILLAR__CLUSTER__DNS__", upstream)
    corefile = corefile.replace("__PILLAR__UPSTREAM__SERVERS__", str(tmp_path / "resolv.conf"))
    manager = Replica(
        cluster,
        "dns",
        f"--dns-bind-address={with_port(behind, 53)}",
        f"--dns-upstreams={CLUSTER_RESOLVER}",
        f"--cluster-domain={domain}",
    )
    with holding(host, behind, *listening), manager, coredns(tmp_path, corefile):
        web = f"web.default.svc.{domain}."
        outside = CLUSTER_RESOLVER if subject["spec"].get("forwardAll") else NODE_RESOLVER
        for address in listening:
            assert ask(address, web, "A") == ("NOERROR", ["10.96.0.80"])
            assert ask(address, web, "A", dns.query.tcp) == ("NOERROR", ["10.96.0.80"])
            assert ask(address, f"no-{web}", "A") == ("NXDOMAIN", [])
            assert ask(address, "80.0.96.10.in-addr.arpa.", "PTR") == ("NOERROR", [web])
            assert ask(address, "outside.example.", "A") == ("NOERROR", [outside])
        assert manager.metric("coredns_dns_requests_total", proto="udp") == 0

        probe = container_of(children["DaemonSet"])["livenessProbe"]["httpGet"]
        assert get(probe["host"], probe["port"], probe["path"]).ok
        (metrics,) = (
            each["spec"]["ports"][-1]["targetPort"]
            for each in golden.outputs(case)
            if (each["kind"], each["metadata"]["name"]) == ("Service", NAME)
        )
        assert "coredns_dns_requests_total" in get("127.0.0.1", metrics, "/metrics").text


def test_both_families_resolve_stub_domains_hosts_and_policies(host, cluster, tmp_path):
    behind, listening = "10.96.7.7", ["169.254.20.10", "10.96.0.10", "fd00::a", "fd00:10:96::a"]
    stubs = dict.fromkeys(("Corp.Example.", "_msdcs.ad.example"), (CLUSTER_RESOLVER,))
    keys = {
        "stubDomains": json.dumps(stubs | {"named.example": ["resolver.example"]}),
        "upstreamNameservers": "",
        "hosts": f"192.0.2.7 printer.example\n{CLUSTER_RESOLVER} resolver.example",
    }
    config = config_map("kube-dns", keys)
    site = policy("site", answer("A 192.0.2.8", names="app.corp.example"))
    around = service("kube-dns", *listening[1::2]), service("kube-dns-upstream", behind)
    subject = resource(secondaryDNSIP="fd00::a")
    children = children_of(plan_for(subject, *around, kube_proxy(""), config, site))
    (tmp_path / "resolv.conf").write_text(f"nameserver {NODE_RESOLVER}\n")
    wanted = dict.fromkeys(OUTSIDE, CLUSTER_RESOLVER) | {
        "outside.example": NODE_RESOLVER,
        "printer.example": "192.0.2.7",
        "app.corp.example": "192.0.2.8",
    }

    flags = f"--dns-bind-address={behind}:53", f"--dns-upstreams={CLUSTER_RESOLVER}"
    manager = Replica(cluster, "dns,dnsconfig", *flags)
    cluster.create(config)
    cluster.create(site)
    with contextlib.ExitStack() as stack:
        stack.enter_context(holding(host, behind, *listening))
        stack.enter_context(manager)
        for name in ("www.named.example", "app.corp.example"):
            eventually_equal(lambda name=name: ask(behind, name, "A")[1], [wanted[name]])
        stack.enter_context(caches(children, tmp_path, behind, tmp_path / "resolv.conf"))
        for address in listening:
            assert {name: ask(address, name, "A")[1] for name in wanted} == {
                name: [found] for name, found in wanted.items()
            }
