"""CoreDNS's options for the cluster's names beside the real CoreDNS, and imported Services.

All runs in a network namespace, since CoreDNS finds its own Service only if it binds no address.
"""

import contextlib
from types import SimpleNamespace

import dns.reversename
import pytest

from netsteward.demo import binaries
from netsteward.demo.process import free_port
from tests.e2e.harness.node_cache import caches
from tests.support.cluster import running_cluster
from tests.support.dns import ask, endpoint, endpoint_slice, result, service, values
from tests.support.dns_objects import SERVICE_IMPORT_CRD, SHOP, imported_slice, service_import
from tests.support.dns_upstream import Upstream, answering
from tests.support.imports import connection_of, coredns, installed
from tests.support.netns import Host
from tests.support.nodelocaldns import children_of, own_service, plan_for, resource
from tests.support.nodelocaldns import service as dns_service
from tests.support.pods import add_pod
from tests.support.replica import Replica
from tests.support.tools import report
from tests.support.waiting import eventually_equal

SERVER, CACHE = "10.244.0.1", "10.244.0.3"
OUTSIDE = ["NOERROR", "192.0.2.99"]
COREFILE = """\
.:{port} {{
    kubernetes cluster.local in-addr.arpa ip6.arpa {{
        {connection}
        endpoint_pod_names
        ignore empty_service
        fallthrough svc.cluster.local in-addr.arpa ip6.arpa
    }}
    k8s_external lb.test
    forward . {upstream}
}}
"""
OWN = "shop.svc.cluster.local"
QUESTIONS = [
    *((f"{name}.{OWN}", "A") for name in ("web", "idle", "new", "db", "nope", "x.web")),
    *((f"{name}.{OWN}", "A") for name in ("web-abc.web", "10-1-0-1.web", "10-1-0-2.web")),
    *((f"{name}.db.{OWN}", "A") for name in ("db-abc", "db-def", "primary", "10-1-0-6")),
    *((f"_http._tcp.{name}.{OWN}", "SRV") for name in ("web", "idle", "db")),
    *((str(dns.reversename.from_address(f"10.1.0.{n}")), "PTR") for n in range(1, 7)),
    (str(dns.reversename.from_address("10.96.0.12")), "PTR"),
    (f"web.{OWN}", "AAAA"),
    *((name, "A") for name in ("nope.cluster.local", "a.nope.svc.cluster.local", OWN)),
    *((f"{name}.shop.lb.test", "A") for name in ("idle", "pinned", "cloud", "db", "web")),
    ("_http._tcp.idle.shop.lb.test", "SRV"),
    *((f"{name}lb.test", "A") for name in ("", "dns.", "ns1.dns.", "shop.", "nope.")),
    ("ns1.dns.lb.test", "AAAA"),
    ("lb.test", "NS"),
    ("lb.test", "SOA"),
]


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("options")
    binaries.fetch(*binaries.CONTROL_PLANE)
    binaries.fetch("coredns==1.8.4")
    with contextlib.ExitStack() as stack:
        node = stack.enter_context(Host())
        node.ip(*(f"address add {each}/32 dev lo" for each in (SERVER, CACHE)))
        stack.enter_context(node.entered())
        cluster = stack.enter_context(running_cluster(folder))
        upstream = stack.enter_context(Upstream(answering("30 A 192.0.2.99", "30 PTR outside.")))
        cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})
        for each in SHOP:
            cluster.create(each)
            if status := each.get("status"):
                cluster.patch("Service", "cloud", {"status": status}, "shop", "status")
        yield SimpleNamespace(cluster=cluster, upstream=upstream, folder=folder)


def outcome(port, name, type_):
    """The code, the answer and the added addresses, without SRV weights and an SOA's numbers."""
    reply = ask(port, name, type_)
    kept = {"SRV": slice(2, None), "SOA": slice(2)}.get(type_, slice(None))
    answers = sorted(each.split()[kept] for each in values(reply.answer))
    added = [each for each in reply.additional if str(each.name) != "team-set.netsteward.invalid."]
    return result(reply)[0], answers, values(added)


def expose(cluster, namespace):
    """A replica's pod, and a Service that leads to it from outside."""
    labels = {"app.kubernetes.io/component": "manager"}
    add_pod(cluster, namespace, "replica", SERVER)
    cluster.patch("Pod", "replica", {"metadata": {"labels": labels}}, namespace)
    ports = [{"name": "dns", "port": 53, "protocol": "UDP"}]
    outside = {"externalIPs": ["192.0.2.53"], "selector": labels, "ports": ports}
    cluster.create(service(namespace, "dns", **outside))
    cluster.create(endpoint_slice(namespace, "dns", "dns", [endpoint(SERVER)], ports))


def test_the_import_answers_as_coredns_does_before_and_after_a_change(rig):
    cluster, port = rig.cluster, free_port()
    fields = {"port": port, "upstream": rig.upstream}
    found = report("dns", "import", "-", "--strict", stdin=COREFILE.format(connection="", **fields))
    theirs = COREFILE.format(connection=connection_of(cluster), **fields)

    def differences():
        both = ((it, outcome(port, *it), outcome(replica.dns_port, *it)) for it in QUESTIONS)
        return [each for each in both if each[1] != each[2]]

    def expect(name, expected):
        for each in (port, replica.dns_port):
            eventually_equal(lambda at=each: result(ask(at, name)), expected)

    with coredns(theirs, rig.folder), installed(cluster, found) as replica:
        expose(cluster, replica.namespace)
        expect("ns1.dns.lb.test", ["NOERROR", "192.0.2.53"])
        expect(f"new.{OWN}", OUTSIDE)
        assert differences() == []
        cluster.create(endpoint_slice("shop", "new", "new", [endpoint("10.1.0.9")]))
        cluster.delete("EndpointSlice", "web", "shop")
        expect(f"new.{OWN}", ["NOERROR", "10.96.0.13"])
        expect(f"web.{OWN}", OUTSIDE)
        assert differences() == []


def test_imported_services_resolve_behind_the_node_cache_while_their_crd_comes_and_goes(rig):
    cluster, flags = rig.cluster, ["--dns-multicluster"]
    around = (dns_service(name, SERVER) for name in ("kube-dns", "kube-dns-upstream"))
    children = children_of(plan_for(resource(dnsIP=CACHE), own_service(), *around, flags=flags))
    api, db = (f"{name}.shop.svc.clusterset.local" for name in ("api", "db-0.east.db"))

    def expect(name, *expected):
        eventually_equal(lambda: result(ask(53, name, host=SERVER)), list(expected))

    def explained():
        kubeconfig = f"--kubeconfig={cluster.plane.kubeconfig}"
        return report("explain", "dns", kubeconfig, *flags, api)["answer"]

    replica = Replica(cluster, "dns", f"--dns-bind-address={SERVER}:53", *flags)
    with replica.without("serviceimports"), caches(children, rig.folder, "", rig.upstream):
        assert "may not list and watch serviceimports" in replica.http("/readyz?verbose").text
        replica.account.grant(replica.rbac)
        expect(api, "NXDOMAIN")
        assert "no ServiceImport named api" in explained()["reason"]
        cluster.create(imported_slice("shop", "db", "east", endpoint("10.2.0.1", hostname="db-0")))
        cluster.install_crds([SERVICE_IMPORT_CRD])
        cluster.create(service_import("shop", "api", "10.42.0.1"))
        cluster.create(service_import("shop", "db", type="Headless"))
        expect(api, "NOERROR", "10.42.0.1")
        expect(db, "NOERROR", "10.2.0.1")
        assert result(ask(53, api, host=CACHE)) == ["NOERROR", "10.42.0.1"]
        assert result(ask(53, "www.example", host=CACHE)) == OUTSIDE
        behind = {"kind": "ServiceImport", "namespace": "shop", "name": "api"}
        assert explained()["objects"] == [behind]
        cluster.delete("EndpointSlice", "db-east", "shop")
        expect(db, "NXDOMAIN")
        cluster.delete("CustomResourceDefinition", SERVICE_IMPORT_CRD["metadata"]["name"])
        expect(api, "NXDOMAIN")
        assert replica.is_ready() and "may not" not in replica.http("/readyz?verbose").text
