import pytest

from api.dnsconfig import parse_config
from tests.support.dns import alias, endpoint, endpoint_slice, headless, service
from tests.support.dns_server import explainer, namespace

Z = "default.svc.cluster.local"
DATA = {"stubDomains": '{"corp": ["192.0.2.53"]}', "hosts": "192.0.2.1 nas.example"}
EXPLAINER = explainer(
    [
        namespace("default"),
        service("default", "web", clusterIP="10.96.0.7"),
        headless("default", "down"),
        endpoint_slice(
            "default", "d", "down", [endpoint(f"10.1.0.{n}", ready=False) for n in "123"]
        ),
        headless("default", "db"),
        endpoint_slice(
            "default",
            "db-x",
            "db",
            [endpoint("10.2.0.1"), endpoint("10.2.0.2", hostname="b", ready=False)],
        ),
        alias("default", "out", "a.corp"),
        alias("default", "dangling", f"nope.{Z}"),
        alias("default", "loop", f"loop.{Z}"),
    ],
    parse_config(DATA, "cluster.local"),
)


@pytest.mark.parametrize(
    ("name", "type_", "rcode", "reason"),
    [
        (f"web.{Z}", "a", "NOERROR", ""),
        (f"web.{Z}", "AAAA", "NOERROR", "the name exists, but has no AAAA record, only A, SRV"),
        (f"down.{Z}", "A", "NXDOMAIN", "3 endpoints, none ready"),
        (f"b.db.{Z}", "A", "NXDOMAIN", "the endpoint b is not ready"),
        (f"c.db.{Z}", "A", "NXDOMAIN", "no ready endpoint named c"),
        (f"c.web.{Z}", "A", "NXDOMAIN", "only a headless Service has names for its endpoints"),
        (f"_grpc._tcp.web.{Z}", "SRV", "NXDOMAIN", "no port named grpc"),
        (f"_http._udp.db.{Z}", "SRV", "NXDOMAIN", "the port named http is TCP"),
        (f"dangling.{Z}", "A", "NXDOMAIN", "no Service named nope in namespace default"),
        ("a.b.svc.cluster.local", "A", "NXDOMAIN", "no namespace named b"),
        (f"loop.{Z}", "A", "SERVFAIL", "the aliases form a loop, or a chain of more than 16"),
        ("1.2.0.192.in-addr.arpa", "PTR", "NOERROR", "from the hosts key of the ConfigMap"),
        (f"out.{Z}", "A", None, "within the stub domain corp"),
    ],
)
def test_reasons(name, type_, rcode, reason):
    found = EXPLAINER.explain(name, type_)
    assert (found.rcode, found.reason) == (rcode, reason)


def test_records_objects_and_routes():
    found = EXPLAINER.explain("1.0.2.10.in-addr.arpa.", "PTR")
    assert list(map(str, found.records)) == [f"1.0.2.10.in-addr.arpa. 5 IN PTR 10-2-0-1.db.{Z}."]
    assert found.objects == (("Service", "default", "db"), ("EndpointSlice", "default", "db-x"))
    assert EXPLAINER.explain(f"out.{Z}").forwarded.servers == (("192.0.2.53", 53),)
    assert EXPLAINER.explain("a.example").rcode == "REFUSED"
    assert EXPLAINER.names()[f"_http._tcp.web.{Z}."] == ["SRV"]


def test_default_upstreams_over_tls_are_named_as_they_are_asked():
    settings = {"dns_upstreams": (("192.0.2.1", 53),), "dns_upstream_transport": "TLS"}
    sent = explainer(**settings).explain("a.example").forwarded
    assert (sent.servers, sent.transport) == ((("192.0.2.1", 853),), "TLS")


@pytest.mark.parametrize(("name", "type_"), [("a..b", "A"), ("é.example", "A"), ("a", "NOPE")])
def test_what_is_no_question_is_refused(name, type_):
    with pytest.raises(ValueError, match=r"label|record type"):
        EXPLAINER.explain(name, type_)
