"""Imported Services, and the flags that change the cluster's names: both paths and `explain`."""

import click
import dns.message
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controllers.dns.zone.publisher import Publisher
from dataplane.dns.message.records import SOA
from netsteward.process.roles import RUN
from tests.support.dns import alias, endpoint, endpoint_slice, headless, result, service, values
from tests.support.dns_fuzzing import check_query
from tests.support.dns_objects import SHOP, balanced, imported_slice, of_pod, service_import
from tests.support.dns_server import (
    dns_settings,
    explainer,
    general_reply,
    namespace,
    view_of,
    without_sockets,
)

OURS = {"app.kubernetes.io/component": "manager"}
DNS = [{"name": "dns", "port": 53, "protocol": "UDP"}]
OBJECTS = [
    *map(namespace, ("shop", "empty", "dns")),
    *SHOP,
    endpoint_slice("shop", "web-2", "web", [of_pod("x" * 64, "10.1.0.8")]),
    service_import("shop", "api", "10.42.0.1", "fd42::1"),
    imported_slice("shop", "api", "east", endpoint("10.2.0.9", hostname="api-0")),
    service_import("shop", "derived", "10.96.0.11"),
    service_import("shop", "pending"),
    service_import("shop", "db", type="Headless"),
    imported_slice("shop", "db", "east", endpoint("10.2.0.1", hostname="db-0")),
    imported_slice(
        "shop", "db", "West.eu", endpoint("10.3.0.1"), endpoint("10.3.0.2", ready=False)
    ),
    service_import("shop", "down", type="Headless"),
    {"kind": "Pod", "metadata": {"name": "replica", "namespace": "system", "labels": OURS}},
    service("system", "ours", ports=DNS, selector=OURS, externalIPs=["192.0.2.53"]),
    service("system", "metrics", selector=OURS, externalIPs=["192.0.2.54"]),
    service("system", "other", ports=DNS, selector={"app": "b"}, externalIPs=["192.0.2.55"]),
    service("system", "manual", ports=DNS, externalIPs=["192.0.2.56"]),
    service("dns", "ns1", ports=DNS, selector=OURS, externalIPs=["192.0.2.57"]),
]
BALANCERS = {"dns_load_balancer_domains": ("lb.test",), "leader_elect_resource_namespace": "system"}
SETTINGS = {
    "imports": {"dns_multicluster": True},
    "pods": {"dns_endpoint_pod_names": True},
    "empty": {"dns_ignore_empty_services": True, "dns_multicluster": True, **BALANCERS},
    "balancers": BALANCERS,
    "headless": {"dns_load_balancer_headless": True, **BALANCERS},
    "through": {
        "cluster_domain_aliases": ("k8s.test",),
        "dns_cluster_fallthrough": ("svc.cluster.local", "empty.svc.k8s.test"),
    },
}
SET, OWN = "shop.svc.clusterset.local", "shop.svc.cluster.local"
NO_UPSTREAM = "REFUSED"
CASES = {
    "imports": [
        ("dns-version.clusterset.local", "TXT", ['"1.0.0"'], ""),
        (f"api.{SET}", "A", ["10.42.0.1"], ""),
        (f"api.{SET}", "AAAA", ["fd42::1"], ""),
        (f"_http._tcp.api.{SET}", "SRV", [f"0 100 80 api.{SET}."], ""),
        ("1.0.42.10.in-addr.arpa", "PTR", [f"api.{SET}."], ""),
        ("11.0.96.10.in-addr.arpa", "PTR", [f"web.{OWN}."], ""),
        (f"east.api.{SET}", "A", "NXDOMAIN", "only a headless ServiceImport"),
        (f"pending.{SET}", "A", "NXDOMAIN", "ServiceImport has no usable address"),
        (f"db.{SET}", "A", ["10.2.0.1", "10.3.0.1"], ""),
        (f"db-0.east.db.{SET}", "A", ["10.2.0.1"], ""),
        (f"east.db.{SET}", "A", [], "no A record"),
        (f"db-0.db.{SET}", "A", "NXDOMAIN", "no ready endpoint named db-0"),
        (
            f"_http._tcp.db.{SET}",
            "SRV",
            [f"0 100 8080 10-3-0-1.west.eu.db.{SET}.", f"0 100 8080 db-0.east.db.{SET}."],
            "",
        ),
        ("1.0.2.10.in-addr.arpa", "PTR", [f"db-0.east.db.{SET}."], ""),
        (f"down.{SET}", "A", "NXDOMAIN", "no endpoints"),
        (f"web.{SET}", "A", "NXDOMAIN", "no ServiceImport named web"),
        (f"api.{OWN}", "A", "NXDOMAIN", "no Service named api"),
        ("empty.svc.clusterset.local", "A", [], "no A record"),
        ("api.clusterset.local", "A", "NXDOMAIN", "NAMESPACE.svc.clusterset.local"),
    ],
    "pods": [
        (f"db-abc.db.{OWN}", "A", ["10.1.0.4"], ""),
        (f"db-def.db.{OWN}", "A", "NXDOMAIN", "no ready endpoint named db-def"),
        (f"10-1-0-8.web.{OWN}", "A", ["10.1.0.8"], ""),
        (f"web.{OWN}", "A", ["10.96.0.11"], ""),
        (f"web.{OWN}", "SRV", [f"0 100 80 web.{OWN}."], ""),
        ("1.0.1.10.in-addr.arpa", "PTR", [f"web-abc.web.{OWN}."], ""),
        (f"idle-abc.idle.{OWN}", "A", "NXDOMAIN", "idle-abc is not ready"),
        (f"api.{SET}", "A", NO_UPSTREAM, "in no stub domain"),
    ],
    "empty": [
        (f"web.{OWN}", "A", ["10.96.0.11"], ""),
        (f"web-abc.web.{OWN}", "A", "NXDOMAIN", "only a headless Service"),
        (f"idle.{OWN}", "A", "NXDOMAIN", "1 endpoint, none ready"),
        (f"_http._tcp.new.{OWN}", "SRV", "NXDOMAIN", "no endpoints"),
        ("idle.shop.lb.test", "A", ["192.0.2.12"], ""),
        (f"api.{SET}", "A", ["10.42.0.1"], ""),
        (f"derived.{SET}", "A", "NXDOMAIN", "no endpoints"),
    ],
    "balancers": [
        ("lb.test", "NS", ["ns1.dns.lb.test."], ""),
        ("ns1.dns.lb.test", "A", ["192.0.2.53"], "bring port 53"),
        ("cloud.shop.lb.test", "SRV", ["0 100 80 lb.cloud.example."], ""),
        ("_http._tcp.cloud.shop.lb.test", "SRV", ["0 100 80 lb.cloud.example."], ""),
        ("cloud.shop.lb.test", "CNAME", ["lb.cloud.example."], ""),
        ("db.shop.lb.test", "A", "NXDOMAIN", "--dns-load-balancer-headless"),
    ],
    "headless": [
        ("db.shop.lb.test", "A", ["10.1.0.4", "10.1.0.5", "10.1.0.6"], ""),
        ("primary.db.shop.lb.test", "A", ["10.1.0.5"], ""),
        (
            "_http._tcp.db.shop.lb.test",
            "SRV",
            [f"0 100 8080 {it}.db.shop.lb.test." for it in ("10-1-0-4", "10-1-0-6", "primary")],
            "",
        ),
        ("5.0.1.10.in-addr.arpa", "PTR", [f"primary.db.{OWN}."], ""),
        ("pinned.shop.lb.test", "A", ["192.0.2.14"], ""),
    ],
    "through": [
        (f"web.{OWN}", "A", ["10.96.0.11"], ""),
        (f"web.{OWN}", "AAAA", [], "no AAAA"),
        (f"nope.{OWN}", "A", NO_UPSTREAM, "no Service named nope in namespace shop, so it falls"),
        ("nope.cluster.local", "A", "NXDOMAIN", "Services are named"),
        ("nope.shop.svc.k8s.test", "A", "NXDOMAIN", "no Service named nope"),
        ("nope.empty.svc.k8s.test", "A", NO_UPSTREAM, "falls through"),
    ],
}


def query(name, type_):
    return dns.message.make_query(name, type_).to_wire()


@pytest.mark.parametrize("flags", CASES)
def test_both_paths_and_explain_agree(flags):
    explaining = explainer(OBJECTS, **SETTINGS[flags])
    with without_sockets(explaining.authority) as server:
        responder = server.responder(tcp=False)
        for name, type_, wanted, reason in CASES[flags]:
            expected = [wanted] if isinstance(wanted, str) else ["NOERROR", *wanted]
            is_fast = check_query(responder, query(name, type_))
            assert is_fast or not (isinstance(wanted, list) and type_ == "A"), name
            reply = dns.message.from_wire(general_reply(responder, query(name, type_)))
            assert result(reply) == expected, name
            explained = explaining.explain(name, type_)
            assert [explained.rcode, *sorted(it.value for it in explained.records)] == expected
            assert reason in explained.reason, name


def test_explain_names_the_import_and_its_slices():
    explain = explainer(OBJECTS, dns_multicluster=True).explain
    assert explain("1.0.42.10.in-addr.arpa", "PTR").objects == (("ServiceImport", "shop", "api"),)
    names = [name for _, _, name in explain(f"db.{SET}").objects]
    assert names == ["db", "db-east", "db-west.eu"]


def test_the_name_servers_address_comes_with_the_ns_record_and_follows_changes():
    publisher = Publisher(dns_settings(**BALANCERS), 0)
    publisher.authority.complete = True
    with without_sockets(publisher.authority) as server:
        responder = server.responder(tcp=False)
        for addresses in ([], ["192.0.2.1"], ["192.0.2.2", "2001:db8::2"], []):
            publisher.name_server(addresses, 0)
            reply = dns.message.from_wire(check_query(responder, query("lb.test", "NS")))
            assert values(reply.additional) == addresses


_ENDPOINTS = of_pod("p", "10.1.0.1"), of_pod("q", "10.1.0.1"), of_pod("r", "10.1.0.2", ready=False)
_OBJECTS = st.tuples(
    st.sampled_from(
        [
            namespace("no-service"),
            service("a", "b", clusterIP="10.96.0.1"),
            balanced(service("a", "b", clusterIP="10.96.0.1"), {"hostname": "lb.example"}),
            headless("a", "b"),
            headless("a", "b", externalIPs=["192.0.2.1"]),
            alias("a", "b", "c.example"),
        ]
    ),
    st.lists(st.sampled_from(_ENDPOINTS)).map(lambda it: endpoint_slice("a", "s", "b", it)),
    st.sampled_from(
        [service_import("a", "b", "10.96.0.1"), service_import("a", "b", type="Headless")]
    ),
    st.builds(
        imported_slice,
        *map(st.just, "ab"),
        st.sampled_from(["east", "EAST", ""]),
        st.sampled_from(_ENDPOINTS),
    ),
)


@given(st.lists(_OBJECTS, min_size=2, max_size=5), st.sets(st.sampled_from(list(SETTINGS))))
def test_any_history_ends_in_the_records_of_a_fresh_start(history, chosen):
    settings = dns_settings(**{key: it for each in chosen for key, it in SETTINGS[each].items()})

    def content(states):
        publisher = Publisher(settings, 0)
        for view in (view_of(objects, settings) for objects in states):
            for domain in publisher.domains:
                slices = [view[each] for each in domain.source.slices]
                list(
                    domain.publish(
                        ("a", "b"), view[domain.source.services].get(("a", "b")), slices, 0
                    )
                )
        records_of = publisher.authority.records_of
        return {
            name: {each for each in records_of(name) if each.type != SOA}
            for name in publisher.authority.names
        }

    assert content(history) == content(history[-1:])
    assert content([*history, []]) == content([])


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (["--dns-multicluster", "--cluster-domain-aliases=clusterset.local"], "must not overlap"),
        (["--dns-cluster-fallthrough=local"], "local is in no cluster domain"),
    ],
)
def test_flags_that_contradict_each_other_are_refused(flags, error):
    with pytest.raises(click.UsageError, match=error):
        RUN.parse(flags)
