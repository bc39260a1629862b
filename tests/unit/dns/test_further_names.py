"""Further cluster domains, load balancers and wildcards, on both paths and in `explain`."""

import click
import dns.message
import msgspec
import pytest

from api.dnsconfig import parse_config
from api.node import NodeState
from controllers.dns.zone.publisher import Publisher
from dataplane.dns.message.names import from_text
from dataplane.dns.message.records import A
from netsteward.process.roles import RUN
from tests.support.dns import alias, endpoint, endpoint_slice, headless, result, service
from tests.support.dns_fuzzing import check_query
from tests.support.dns_server import (
    dns_settings,
    explainer,
    general_reply,
    namespace,
    without_sockets,
)


def balanced(name, *ingress, **spec):
    made = service("shop", name, type="LoadBalancer", clusterIP="10.0.0.9", **spec)
    return made | {"status": {"loadBalancer": {"ingress": list(ingress)}}}


OBJECTS = [
    namespace("shop"),
    service("shop", "web", clusterIP="10.0.0.1"),
    alias("shop", "www", "web.shop.svc.cluster.local"),
    headless("shop", "db"),
    endpoint_slice("shop", "db-a", "db", [endpoint("10.1.0.1", hostname="db-0")]),
    balanced("edge", {"ip": "192.0.2.1"}, {"ip": "2001:db8::1"}, externalIPs=["192.0.2.2"]),
    balanced("cloud", {"hostname": "nas.lan"}),
    balanced("pending"),
]
DATA = {
    "hosts": "192.0.2.7 nas.lan status.apps.example",
    "wildcardHosts": "192.0.2.8 *.apps.example *.local\n2001:db8::9 *.six.apps.example",
    "hostsTTL": "600",
}
EXPLAINER = explainer(
    OBJECTS,
    parse_config(DATA, "cluster.local"),
    cluster_domain_aliases=("k8s.example",),
    dns_load_balancer_domains=("lb.example",),
)
ONLY_GENERAL = (
    *("10-0-0-5.shop.pod.k8s.example", "www.shop.svc.k8s.example", "db.shop.svc.k8s.example"),
    *("cloud.shop.lb.example", "apps.example"),
)
CASES = [
    ("web.shop.svc.k8s.example", "A", ["NOERROR", "10.0.0.1"], ""),
    ("web.shop.svc.k8s.example", "AAAA", ["NOERROR"], "no AAAA"),
    ("nope.shop.svc.k8s.example", "A", ["NXDOMAIN"], "no Service named nope"),
    ("10-0-0-5.shop.pod.k8s.example", "A", ["NOERROR", "10.0.0.5"], ""),
    ("www.shop.svc.k8s.example", "A", ["NOERROR", "10.0.0.1", "web.shop.svc.cluster.local."], ""),
    ("db.shop.svc.k8s.example", "SRV", ["NOERROR", "0 100 8080 db-0.db.shop.svc.k8s.example."], ""),
    ("1.0.0.10.in-addr.arpa", "PTR", ["NOERROR", "web.shop.svc.cluster.local."], ""),
    ("edge.shop.lb.example", "A", ["NOERROR", "192.0.2.1", "192.0.2.2"], ""),
    ("edge.shop.lb.example", "AAAA", ["NOERROR", "2001:db8::1"], ""),
    ("_http._tcp.edge.shop.lb.example", "SRV", ["NOERROR", "0 100 80 edge.shop.lb.example."], ""),
    ("cloud.shop.lb.example", "A", ["NOERROR", "192.0.2.7", "nas.lan."], "hosts key"),
    ("pending.shop.lb.example", "A", ["NXDOMAIN"], "no load balancer's address"),
    ("nope.shop.lb.example", "A", ["NXDOMAIN"], "no Service named nope"),
    ("a.b.apps.example", "A", ["NOERROR", "192.0.2.8"], "wildcardHosts"),
    ("a.apps.example", "AAAA", ["NOERROR"], "no AAAA"),
    ("a.six.apps.example", "A", ["NOERROR"], "no A"),
    ("a.six.apps.example", "ANY", ["NOERROR", "2001:db8::9"], "wildcardHosts"),
    ("status.apps.example", "A", ["NOERROR", "192.0.2.7"], "the hosts key"),
    ("apps.example", "A", ["REFUSED"], "in no stub domain"),
    ("nope.cluster.local", "A", ["NXDOMAIN"], "Services are named"),
]


@pytest.fixture(scope="module")
def responder():
    with without_sockets(EXPLAINER.authority) as server:
        yield server.responder(tcp=False)


def reply_to(responder, name, type_="A"):
    return dns.message.from_wire(general_reply(responder, query(name, type_)))


def query(name, type_):
    return dns.message.make_query(name, type_).to_wire()


@pytest.mark.parametrize(("name", "type_", "expected", "reason"), CASES)
def test_both_paths_and_explain_agree(responder, name, type_, expected, reason):
    assert check_query(responder, query(name, type_)) or name in ONLY_GENERAL or type_ == "ANY"
    assert result(reply_to(responder, name, type_)) == expected
    explained = EXPLAINER.explain(name, type_)
    assert [explained.rcode, *sorted(each.value for each in explained.records)] == expected
    assert reason in explained.reason


@pytest.mark.parametrize(
    "name", ["web.shop.svc.k8s.example", "x.y.shop.svc.k8s.example", "a.apps.example"]
)
def test_what_pods_ask_most_takes_the_fast_path(responder, name):
    assert all(check_query(responder, query(name, type_)) for type_ in ("A", "AAAA"))


def test_a_further_domain_denies_with_its_own_soa_and_adds_its_own_addresses(responder):
    assert str(reply_to(responder, "nope.k8s.example").authority[0].name) == "k8s.example."
    (added,) = reply_to(responder, "db.shop.svc.k8s.example", "SRV").additional
    assert str(added.name) == "db-0.db.shop.svc.k8s.example."
    assert EXPLAINER.explain("web.shop.svc.k8s.example").objects == (("Service", "shop", "web"),)


def test_hosts_have_their_own_ttl(responder):
    names = "nas.lan", "a.apps.example", "web.shop.svc.cluster.local"
    assert [reply_to(responder, name).answer[0].ttl for name in names] == [600, 600, 5]


def test_with_fallthrough_a_domain_of_load_balancers_is_shared():
    shared = explainer(
        OBJECTS, dns_load_balancer_domains=("example.org",), dns_load_balancer_fallthrough=True
    )
    assert shared.explain("edge.shop.example.org").rcode == "NOERROR"
    assert "in no stub domain" in shared.explain("www.example.org").reason


@pytest.mark.parametrize(
    "flag", ["--cluster-domain-aliases=local", "--dns-load-balancer-domains=svc.cluster.local"]
)
def test_domains_that_overlap_are_refused(flag):
    with pytest.raises(click.UsageError, match="must not overlap"):
        RUN.parse([flag])


def test_hosts_give_way_to_a_node_of_that_name_but_not_to_its_hostname():
    def served():
        names = "one", "db", "1.2.0.192.in-addr.arpa"
        found = (publisher.authority.records_of(from_text(name)) for name in names)
        return [sorted(each.value for each in records) for records in found]

    addresses = [
        {"type": "InternalIP", "address": "192.0.2.9"},
        {"type": "Hostname", "address": "db"},
    ]
    node = msgspec.convert(
        {"metadata": {"name": "one"}, "status": {"addresses": addresses}}, NodeState
    )
    config = parse_config({"hosts": "192.0.2.1 one db"}, "cluster.local")
    publisher = Publisher(dns_settings(dns_node_names=True), 0)
    list(publisher.configured(config, 0))
    before = served()
    assert before == [["192.0.2.1"], ["192.0.2.1"], ["db.", "one."]]
    publisher.node("one", node, 0)
    for _ in ("the node came", "the hosts came again"):
        assert served() == [["192.0.2.9"], ["192.0.2.1", "192.0.2.9"], ["db."]]
        list(publisher.configured(config, 0))
    publisher.node("one", None, 0)
    assert served() == before


def test_a_failure_keeps_its_cause_in_a_further_domain():
    config = parse_config({"federations": "east=east.example"}, "cluster.local")
    authority = explainer(OBJECTS, config, cluster_domain_aliases=("k8s.example",)).authority
    first, further = (
        authority.lookup(from_text(f"web.shop.east.svc.{domain}"), A)
        for domain in ("cluster.local", "k8s.example")
    )
    assert "zone and region" in first.why
    assert further == first
