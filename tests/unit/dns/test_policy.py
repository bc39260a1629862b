"""What each kind of rule does, asked over the wire by an independent client."""

import dns.message
import dns.name
import dns.query
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from api.dnsconfig import DnsConfig, Server
from api.dnspolicy.advice import policy_warnings
from api.dnspolicy.faults import policy_faults
from api.dnspolicy.parse import parse_regex, parse_zone, regex_is_valid
from controllers.dns.explain import Explainer
from dataplane.dns.message.names import from_text
from dataplane.dns.message.records import Record
from dataplane.dns.message.wire import Question
from dataplane.dns.policy.rule import Match, Rule, regex_subject
from dataplane.dns.policy.ruleset import RuleSet
from dataplane.dns.policy.suffixes import domain_of_regex
from dataplane.dns.policy.zonefile import ZoneFile
from dataplane.dns.request import Asker, Trace
from tests.support.dns import alias, code, endpoint, endpoint_slice, headless, service, values
from tests.support.dns_policy import answer, in_force, lines, packed, policy, rewrite, rule, typed
from tests.support.dns_routes import NO_RETRIES
from tests.support.dns_server import (
    Running,
    dns_settings,
    explainer,
    general_reply,
    namespace,
    view_of,
    without_sockets,
)
from tests.support.dns_tls import Certificate, StreamUpstream
from tests.support.dns_upstream import Upstream, answering, denial, reply_to
from tests.support.waiting import eventually_equal

Z = "default.svc.cluster.local"
OBJECTS = [
    namespace("default"),
    service("default", "web", clusterIP="10.96.0.7"),
    alias("default", "out", "git.corp.example"),
    headless("default", "db"),
    endpoint_slice("default", "db", "db", [endpoint("10.1.0.1"), endpoint("10.1.0.2")]),
]
ZONE = """\ufeff; as saved on Windows\r
$TTL 300\r
@       SOA ns hostmaster 1 2 3 4 20\r
WWW     A 192.0.2.80\r
ftp     CNAME www\r
shop    CNAME web.default.svc.cluster.local.\r
*.dyn   A 192.0.2.81\r
a.b.dyn TXT "deep"\r
"""


def outside(query):
    name = str(query.question[0].name)
    if name == "cdn.example.":
        return reply_to(query, "20 CNAME edge.example.", "edge.example. 10 A 192.0.2.5")
    if name == "dual.example.":
        return answering("30 A 192.0.2.6", "30 AAAA 2001:db8::6")(query)
    return denial(query) if name == "gone.example." else answering("30 A 192.0.2.33")(query)


@pytest.fixture(scope="module")
def running():
    with Upstream(outside) as upstream, Running(OBJECTS, [upstream]) as server:
        yield server


@pytest.fixture
def under(running):
    """Puts rules in force. Each question is asked twice, and so on both paths."""

    def ask(name, type_="A", source="127.0.0.1"):
        query = dns.message.make_query(name, type_)
        first, second = (
            dns.query.udp(query, "127.0.0.1", 20, running.port, source=source) for _ in range(2)
        )
        assert (code(first), values(first.answer)) == (code(second), values(second.answer))
        return first

    def enforce(*rules, first=()):
        compiled = in_force(policy("p", *rules)).rules
        running.call(running.server.enforce, RuleSet([*first, *compiled]))
        running.call(running.server.locator.refresh)
        return ask

    finished = []
    with running.server.observed_by(finished.append):
        yield enforce
    by_fast_path = {each.seconds == 0 for each in finished if not each.is_error}
    assert by_fast_path in ({True, False}, set())


def forward_to(*servers, **more):
    return rule("forward", {"servers": list(servers), **more}, names="a.test")


def zone_of(text, origin="z"):
    return rule("zone", {"file": text}, domains=origin)


def data(reply):
    return [code(reply), *values(reply.answer)]


def test_a_rewrite_answers_under_the_name_that_was_asked(under):
    ask = under(
        rule("pass", names="status.apps.example"),
        rewrite(f"{{1}}.{Z}", names="*.apps.example"),
        rewrite("{2}.{1}", regex=r"^([a-z]+)\.([a-z]+)\.back\.$"),
    )
    assert lines(ask("Web.Apps.example")) == ["NOERROR", "Web.Apps.example. 5 A 10.96.0.7"]
    assert data(ask("db.apps.example")) == ["NOERROR", "10.1.0.1", "10.1.0.2"]
    assert data(ask("_http._tcp.web.apps.example", "SRV")) == ["NOERROR", f"0 100 80 web.{Z}."]
    assert data(ask("nope.apps.example")) == ["NXDOMAIN"]
    assert data(ask("status.apps.example")) == data(ask("apps.example")) == data(ask("x.test"))
    assert lines(ask("example.cdn.back")) == ["NOERROR", "example.cdn.back. 10 A 192.0.2.5"]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([rewrite("b.test", names="a.test"), rewrite("a.test", names="b.test")], ["SERVFAIL"]),
        ([rewrite("x.{1}.test", names="*.test")], ["SERVFAIL"]),
        ([answer("CNAME a.test", names="a.test")], ["SERVFAIL"]),
        ([rewrite("{1}.example", regex="^(x*)a")], ["SERVFAIL"]),
        ([rewrite("x.{1}.test", once=True, names="*.test")], ["NOERROR", "192.0.2.33"]),
        ([rewrite("lb.test", names="*.test")], ["NOERROR", "192.0.2.33"]),
        (
            [rewrite("b.test", once=True, names="*.test"), answer("A 192.0.2.9", names="b.test")],
            ["NOERROR", "192.0.2.9"],
        ),
    ],
)
def test_only_a_true_loop_fails(under, rules, expected):
    assert data(under(*rules)("a.test")) == expected


def test_fixed_answers(under):
    ask = under(
        answer("A 192.0.2.7", "MX 10 mail.example", "TXT v=DKIM1; k=rsa", names="printer.test"),
        answer('CAA 0 issue "ca.example"', r"TYPE65280 \# 1 ff", names="odd.test"),
        answer(f"CNAME Web.{Z}", names="shop.test"),
        answer("A 10.0.{1}.{2}", regex=r"^ip-([0-9]+)-(.+)\.test\.$"),
        answer(rcode="NXDOMAIN", domains="ads.example"),
        answer(types="AAAA"),
    )
    assert lines(ask("printer.test")) == ["NOERROR", "printer.test. 60 A 192.0.2.7"]
    assert data(ask("printer.test", "MX")) == ["NOERROR", "10 mail.example."]
    assert data(ask("printer.test", "TXT")) == ["NOERROR", '"v=DKIM1; k=rsa"']
    assert data(ask("odd.test", "ANY")) == ["NOERROR", '0 issue "ca.example"', r"\# 1 ff"]
    assert data(ask("shop.test")) == ["NOERROR", "10.96.0.7", f"web.{Z}."]
    assert data(ask("ip-3-4.test")) == ["NOERROR", "10.0.3.4"]
    assert data(ask("ip-3-999.test")) == data(ask(r"ip-3-4\;x.test")) == ["SERVFAIL"]
    for reply, rcode in (
        (ask("printer.test", "SRV"), "NOERROR"),
        (ask("dual.example", "AAAA"), "NOERROR"),
        (ask("x.ads.example"), "NXDOMAIN"),
    ):
        assert data(reply) == [rcode]
        assert [(each.ttl, each[0].minimum) for each in reply.authority] == [(60, 60)]


def test_a_query_must_fit_every_field(under):
    match = {"domains": "example", "regex": "^[a-c]", "sources": ["127.0.1.0/24", "127.0.2.1"]}
    ask = under(
        answer(
            rcode="REFUSED",
            exceptDomains="b.example",
            exceptSources="127.0.1.128/25",
            exceptTypes="TXT",
            **match,
        )
    )
    taken = ["a.example", "A", "127.0.1.1"]
    assert code(ask(*taken)) == code(ask("c.x.example", "MX", "127.0.2.1")) == "REFUSED"
    others = (
        ["a.test", "d.example", "b.example", r"a\.example"],
        ["TXT"],
        ["127.0.0.1", "127.0.1.200"],
    )
    for position, choices in enumerate(others):
        for choice in choices:
            assert code(ask(*taken[:position], choice, *taken[position + 1 :])) == "NOERROR"


def test_forward_takes_the_targets_of_aliases_and_never_our_own_names(under, upstream):
    corp = upstream(answering("600 A 192.0.2.53"))
    ask = under(
        rule("forward", {"maxTTL": 3}, names="brief.example"),
        rule("forward", {"servers": [str(corp)], "maxTTL": 300}, domains="."),
        answer("A 192.0.2.9", names=f"db.{Z}"),
    )
    assert lines(ask("a.example")) == ["NOERROR", "a.example. 300 A 192.0.2.53"]
    assert lines(ask("brief.example")) == ["NOERROR", "brief.example. 3 A 192.0.2.33"]
    assert data(ask(f"out.{Z}")) == ["NOERROR", "192.0.2.53", "git.corp.example."]
    assert data(ask(f"nope.{Z}")) == ["NXDOMAIN"]
    assert data(ask(f"db.{Z}")) == ["NOERROR", "192.0.2.9"]
    assert [str(each.query.question[0].name) for each in corp.seen] == [
        "a.example.",
        "git.corp.example.",
    ]


def test_a_zone_file(under):
    ask = under(rule("zone", {"file": ZONE}, domains="Example.org."))
    assert lines(ask("www.example.org")) == ["NOERROR", "www.example.org. 300 A 192.0.2.80"]
    assert data(ask("ftp.example.org")) == ["NOERROR", "192.0.2.80", "www.example.org."]
    assert data(ask("shop.example.org")) == ["NOERROR", "10.96.0.7", f"web.{Z}."]
    assert lines(ask("x.y.dyn.example.org"))[1] == "x.y.dyn.example.org. 300 A 192.0.2.81"
    assert data(ask("b.dyn.example.org")) == ["NOERROR"]  # it exists, so the star does not apply
    assert data(ask("x.b.dyn.example.org")) == ["NXDOMAIN"]
    assert [(str(each.name), each.ttl) for each in ask("no.example.org").authority] == [
        ("example.org.", 20)
    ]


def test_a_name_below_a_delegation_stays_within_the_zones_servers():
    text = "\n".join(
        [
            *("sub NS ns.sub", "ns.sub A 192.0.2.53", "ns.sub AAAA 2001:db8::53"),
            *("lame NS ns.lame", "far NS ns.example.net.", "own NS ns.own", "stub NS ns.stub"),
        ]
    )
    rules = in_force(
        policy(
            "p",
            rule("zone", {"file": text}, domains="example.org"),
            rule("zone", {"file": "cluster NS ns.cluster"}, domains="local"),
            rule("forward", {"servers": ["192.0.2.1"]}, domains="own.example.org"),
        )
    )
    config = DnsConfig(stub_domains={"stub.example.org": (Server("192.0.2.3"),)})
    explain = Explainer(view_of(OBJECTS), dns_settings(), config).under(rules).explain

    def servers(name):
        return [host for host, _ in explain(f"host.{name}.example.org").forwarded.servers]

    assert servers("sub") == ["192.0.2.53", "2001:db8::53"]
    assert servers("far") == ["ns.example.net"]
    assert explain("host.lame.example.org").rcode == "SERVFAIL"
    assert (servers("own"), servers("stub")) == (["192.0.2.1"], ["192.0.2.3"])
    assert explain(f"web.{Z}").records[0].value == "10.96.0.7"


def test_a_dname_redirects_the_names_below_it(under):
    long = ".".join(["x" * 60] * 4)
    text = f"$TTL 60\nsvc DNAME {Z}.\nlong DNAME {long}.\nloop DNAME a.loop"
    ask = under(zone_of(text), zone_of("@ 60 DNAME example.\n@ NS ns.test.", "top"))
    moved = f"svc.z. 60 DNAME {Z}.", f"web.svc.z. 60 CNAME web.{Z}."
    assert lines(ask("web.svc.z")) == ["NOERROR", *moved, f"web.{Z}. 5 A 10.96.0.7"]
    assert lines(ask("web.svc.z", "CNAME")) == ["NOERROR", *moved]
    assert lines(ask("svc.z")) == ["NOERROR"]  # its own name is not redirected (RFC 6672 2.3)
    assert code(ask("gone.top")) == "NXDOMAIN" and "192.0.2.33" in data(ask("a.b.top"))
    assert lines(ask(f"{'y' * 20}.long.z")) == ["YXDOMAIN", f"long.z. 60 DNAME {long}."]
    assert code(ask("x.loop.z")) == "SERVFAIL"


def test_ttl_bounds_any_answer_and_later_rules_still_apply(under):
    ask = under(
        rule("ttl", {"min": 20}, names=[f"web.{Z}", "a.test"]),
        rule("ttl", {"max": 2}, domains="test"),
        answer("A 192.0.2.7", names=["a.test", "b.test"]),
        answer(rcode="NXDOMAIN", names="c.test"),
    )
    assert [ask(it).answer[0].ttl for it in (f"web.{Z}", "a.test", "b.test")] == [20, 60, 2]
    assert ask("c.test").authority[0].ttl == 2


def test_a_ttls_maximum_holds_for_the_cache_too(serve, upstream):
    server = serve(upstreams=[mock := upstream(answering("600 A 192.0.2.1"))], max_ttl=600)
    server.call(server.server.enforce, in_force(policy("p", rule("ttl", {"max": 1}, domains="."))))
    assert lines(server.ask("a.example")) == ["NOERROR", "a.example. 1 A 192.0.2.1"]
    mock.behaviour = answering("600 A 192.0.2.2")
    eventually_equal(lambda: data(server.ask("a.example")), ["NOERROR", "192.0.2.2"])


def test_a_ttls_minimum_leaves_autopath_on_and_its_alias_unshared(serve, upstream):
    server = serve(OBJECTS, [upstream(outside)])
    server.server.pipeline.askers.know_pods(lambda _: Asker("default", searches=True))
    server.server.pipeline.search_in(())
    server.call(server.server.enforce, in_force(policy("p", rule("ttl", {"min": 60}, domains="."))))
    assert lines(server.ask(f"a.example.{Z}"))[1] == f"a.example.{Z}. 0 CNAME a.example."


def test_a_rewrite_can_name_the_namespace_of_the_pod_that_asks(running, under):
    pods = {packed("127.0.0.2"): Asker("default"), packed("127.0.0.3"): Asker("shop")}
    running.server.pipeline.askers.know_pods(lambda address: pods.get(address, Asker()))
    ask = under(rewrite("{1}.{namespace}.svc.cluster.local", names="*.dev.example"))
    found = [data(ask("web.dev.example", source=f"127.0.0.{each}")) for each in (2, 3, 4)]
    running.server.pipeline.askers.know_pods(None)
    assert found == [["NOERROR", "10.96.0.7"], ["NXDOMAIN"], ["NOERROR", "192.0.2.33"]]


@pytest.mark.parametrize(
    ("first_name", "answered_by"), [("one", "192.0.2.1"), ("two", "192.0.2.2")]
)
def test_each_tls_server_is_verified_by_its_own_name(
    serve, stack, tmp_path, first_name, answered_by
):
    certificates = [Certificate(tmp_path / it, f"DNS:{it}.example") for it in ("one", "two")]
    one, two = (
        stack.enter_context(StreamUpstream(answering(f"60 A 192.0.2.{number}"), each)).address[1]
        for number, each in enumerate(certificates, 1)
    )
    servers = [f"127.0.0.1:{one}#{first_name}.example.", f"127.0.0.1:{two}"]
    tls = {"serverName": "two.example", "caBundle": "".join(it.pem for it in certificates)}
    rules = in_force(policy("p", forward_to(*servers, transport="TLS", tls=tls)))
    server = serve(limits=NO_RETRIES)
    server.call(server.server.enforce, rules)
    assert data(server.ask("a.test")) == ["NOERROR", answered_by]
    shown = explainer().under(rules).explain("a.test").forwarded.show_servers()
    assert shown == [each.removesuffix(".") for each in servers]


def test_a_tls_server_that_is_written_with_port_53_keeps_its_name_on_853():
    rules = in_force(policy("p", forward_to("192.0.2.1:53#one.example", transport="TLS")))
    with without_sockets(explainer().authority) as server:
        server.enforce(rules)
        (route,) = server.forwarder.routes.of_rules.values()
    (upstream,) = route.upstreams
    assert (upstream.address, upstream.streams.server_name) == (("192.0.2.1", 853), "one.example")
    shown = explainer().under(rules).explain("a.test").forwarded.show_servers()
    assert shown == ["192.0.2.1:853#one.example"]


def test_a_delegation_is_asked_and_the_default_upstream_is_not(under, upstream):
    child, default = upstream(answering("60 A 192.0.2.54")), upstream(answering("60 A 192.0.2.1"))
    text = "sub NS ns.sub\nns.sub A 127.0.0.1\nnamed NS ns.test.\nlame NS ns.lame"
    apex, records = from_text("example.org"), parse_zone(text, "example.org")
    zone = ZoneFile(apex, (Record(*each) for each in records), port=child.address[1])
    ask = under(
        answer("A 127.0.0.1", names="ns.test"),
        rule("forward", {"servers": [str(default)]}, domains="."),
        first=[Rule("p/zone", Match(domains=[apex]), zone)],
    )
    assert data(ask("host.sub.example.org")) == ["NOERROR", "192.0.2.54"]
    assert data(ask("host.named.example.org")) == ["NOERROR", "192.0.2.54"]
    assert data(ask("ns.test")) == ["NOERROR", "127.0.0.1"]
    assert data(ask("host.lame.example.org")) == ["SERVFAIL"]
    assert default.seen == []


@pytest.mark.parametrize(
    ("prefix", "address"),
    [  # the examples of RFC 6052 2.4, for 192.0.2.33
        ("2001:db8::/32", "2001:db8:c000:221::"),
        ("2001:db8:100::/40", "2001:db8:1c0:2:21::"),
        ("2001:db8:122::/48", "2001:db8:122:c000:2:2100::"),
        ("2001:db8:122:300::/56", "2001:db8:122:3c0:0:221::"),
        ("2001:db8:122:344::/64", "2001:db8:122:344:c0:2:2100:0"),
        ("64:ff9b::/96", "64:ff9b::c000:221"),
    ],
)
def test_dns64_addresses(under, prefix, address):
    ask = under(rule("dns64", {"prefix": prefix}, domains="."))
    assert data(ask("old.example", "AAAA")) == ["NOERROR", address]


def test_dns64_only_fills_gaps_and_leaves_the_name_to_later_rules(under):
    ask = under(rule("dns64", domains="."), answer("A 192.0.2.7", names="printer.test"))
    assert data(ask("dual.example", "AAAA")) == ["NOERROR", "2001:db8::6"]
    assert data(ask("gone.example", "AAAA")) == ["NXDOMAIN"]
    assert data(ask("printer.test", "AAAA")) == ["NOERROR", "64:ff9b::c000:207"]
    assert data(ask("printer.test")) == ["NOERROR", "192.0.2.7"]
    ask = under(rule("dns64", {"translateAll": True}, domains="."))
    assert data(ask("dual.example", "AAAA")) == ["NOERROR", "64:ff9b::c000:206"]


@pytest.mark.parametrize(
    ("taken", "fault"),
    [
        (answer("A 192.0.2.1\n192.0.2.2", names="a"), "an entry of its own"),
        (answer("AXFR x", names="a"), "cannot be served"),
        (answer("B 1", names="a"), "'B' is not a record type"),
        (answer("CNAME b", "A 192.0.2.1", names="a"), "a CNAME must be the only record"),
        (rewrite("{1}.b", names=["*.a", "a"]), "nothing fills {1}: not every name has a star"),
        (rewrite("{2}.b", regex="^(a)b"), "nothing fills {2}: the regex has no such group"),
        (rewrite("a..b", names="a"), "labels of 1 to 63"),
        (rule("zone", {"file": "a A 192.0.2.1"}, names="a"), "exactly one entry in match.domains"),
        (rule("zone", {"file": "www. A 192.0.2.1"}, domains="a"), "www. is outside the zone a"),
        (rule("zone", {"file": "$INCLUDE /etc/hosts"}, domains="a"), "'$INCLUDE' is not allowed"),
        (rule("zone", {"file": "$GENERATE 1-9 $ A 10.0.0.$"}, domains="a"), "is not allowed"),
        (rule("forward", {"servers": ["dns.example"]}, names="a"), "is not a server"),
        (
            rule(
                "forward",
                {"servers": ["::1"], "transport": "TLS", "tls": {"caBundle": "LS0t"}},
                names="a",
            ),
            "not PEM text",
        ),
        (
            rule("zone", {"file": "".join(f"@ TXT {n}\n" for n in range(257))}, domains="a"),
            "a. has more than 256 records of one type",
        ),
        (rule("zone", {"file": "; to do"}, domains="a"), "the file holds no record"),
        (rule("dns64", {"prefix": "64:ff9b::/80"}, names="a"), "is not an IPv6 range of"),
        (forward_to("::1#a.example"), "needs transport: TLS"),
        (forward_to("::1#", transport="TLS"), "is not a host name"),
        (forward_to("::1#a.example:853", transport="TLS"), "write IP#NAME or IP:port#NAME"),
        (forward_to("::1#a", "[::1]:853#b", transport="TLS"), "listed twice"),
        (
            zone_of("old DNAME a.\nx.y.old A 192.0.2.1"),
            "x.y.old.z. is hidden by the DNAME of old.z.",
        ),
        (zone_of("old DNAME a.\nold DNAME b."), "two DNAME records"),
        (zone_of("old DNAME a.\nold CNAME b."), "CNAME"),
        (zone_of("old DNAME a.\nold NS b."), "is delegated"),
        (zone_of("* DNAME a."), "is a wildcard"),
        (rule("pass", regex="^a" + "[a-z]{999}" * 11), "more than 10000 RE2 instructions"),
    ],
)
def test_a_fault_names_its_cause_and_its_rule(taken, fault):
    (found,) = policy_faults(typed(policy("p", taken)))
    assert fault in found
    assert found.startswith("spec.rules[0].") and found.endswith("(rule r0)")


@pytest.mark.parametrize(
    ("first", "later", "warning"),
    [
        (rule("pass", domains="a"), answer(names=["x.a", "*.y.a"]), "is shadowed by first/r0"),
        (rule("pass", names="*.a"), answer(domains="x.a", types="A"), "is shadowed by first/r0"),
        (answer(types="AAAA"), answer(regex="^x", types="aaaa"), "is shadowed by first/r0"),
        (rule("pass", names="*.a"), answer(domains="a"), None),
        (rule("pass", domains="a", types="A"), answer(names="a"), None),
        (rule("pass", domains="a", exceptSources="::/0"), answer(names="a"), None),
        (rule("forward", domains="local"), answer(names=f"web.{Z}"), None),
        (rewrite("lb.a", names="*.a"), answer(names="lb.a"), None),
        (rule("pass", names="a"), answer(domains="."), "takes every name"),
        (rule("pass", names="a"), answer(regex=r"\.example$"), "without the name's final dot"),
    ],
)
def test_warnings(first, later, warning):
    policies = [typed(policy("a-later", later)), typed(policy("first", first, priority=1))]
    found = [(key[1], warning in fault.cause) for key, fault in policy_warnings(policies)]
    assert found == ([("a-later", True)] if warning else [])


def test_a_bundle_of_roots_may_have_comments_in_any_script(tmp_path):
    tls = {"caBundle": f"# Főtanúsítvány\n{Certificate(tmp_path).pem}"}
    forward = rule("forward", {"servers": ["::1"], "transport": "TLS", "tls": tls}, names="a")
    assert in_force(policy("p", forward)).forwardings


_PIECES = [
    r"a",
    r"b",
    r"\.",
    r"\.",
    r".",
    r".*",
    r"(",
    r")",
    r"|",
    r"(a|b)",
    r"[|(]",
    r"[^.]+",
    r"[]|]",
    r"\|",
    r"\\",
    r"^",
    r"$",
    r"?",
    r"(?i)",
    r"\Q",
    r"\E",
    r"[[:alpha:]|]",
]
labels = st.lists(st.sampled_from([b"a", b"b", b"a.b", b"|"]), min_size=1, max_size=4)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(_PIECES), max_size=5), st.lists(labels, min_size=8, max_size=8))
@example(["a", "|"], [[b"a"]])
@example([r"[(]", "|", "a", "|", r"[)]"], [[b"a"]])
def test_the_screen_never_hides_a_name_from_a_regex(pieces, names):
    pattern = "".join(pieces) + r"\.a\.b\.$"
    if regex_is_valid(pattern):
        domain = domain_of_regex(pattern)
        for name in (dns.name.Name([*each, b""]).to_wire() for each in names):
            assert name.endswith(domain) or not parse_regex(pattern).search(regex_subject(name))


def test_the_screen_knows_the_domain_of_a_usual_regex():
    assert domain_of_regex(r"^(a|[^.]+)\.old\.example\.$") == b"\3old\7example\0"


def test_a_rule_about_clients_leaves_the_servers_own_lookups_alone(running, under):
    assert (
        code(under(answer(rcode="REFUSED", domains=".", exceptSources="::/0"))(f"web.{Z}"))
        == "REFUSED"
    )
    found = []
    running.call(
        running.server.resolver.resolve,
        Question(from_text(f"web.{Z}"), 1),
        found.append,
        b"",
        Trace(),
    )
    assert [each.value for each in found[0].records] == ["10.96.0.7"]


def test_the_largest_regexes_that_are_allowed_fit_into_one_automaton():
    wide = [rule("pass", regex="x" + f"[a-z]{{{998 - n}}}" * 10) for n in range(2)]
    assert in_force(policy("a", wide[0]), policy("b", wide[1])).concerning(b"\1x\0") == ()
    literal = [rule("pass", regex=f"^{n}{'x' * 500}") for n in range(30)]
    assert "RE2 instructions" in next(policy_faults(typed(policy("p", *literal))))


def test_a_name_that_regexes_could_take_long_over_is_left_to_the_general_path():
    rules = in_force(policy("p", *(rule("pass", regex=f"a.{{{200 + n}}}z") for n in range(20))))
    packet = dns.message.make_query(f"{'a' * 60}.{Z}", "A").to_wire()
    with without_sockets(explainer(OBJECTS).authority) as server:
        server.enforce(rules)
        responder = server.responder(tcp=False)
        assert responder.at_once(packet, 0.0) is None
        assert general_reply(responder, packet) == responder.at_once(packet, 0.0)
