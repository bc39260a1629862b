"""DNSPolicies: for whom their rules apply, what they cannot do, and what says so."""

import itertools
import random

import dns.flags
import dns.message
import msgspec
import pytest
import yaml

from api.dnsconfig import DnsConfig, parse_config
from api.dnspolicy.spec import DNS_POLICY_CRD
from api.schema.validate import admit
from controllers.agent.names.answers import resolution_in
from controllers.dns.delegation import Delegations
from controllers.dns.policy.guard import ClusterNames
from controllers.dns.policy.reach import Surroundings
from controllers.dns.policy.teams import TeamSelector
from controllers.dns.watches import DOMAINS_ANNOTATION, NAMESPACES
from dataplane.dns.message.names import from_text
from dataplane.dns.policy.claims import Claims
from dataplane.dns.request import Asker
from tests.support.dns import service
from tests.support.dns_policy import (
    answer,
    general,
    in_force,
    packed,
    policy,
    rewrite,
    rule,
    stored,
    team_policy,
)
from tests.support.dns_server import explainer, namespace, without_sockets
from tests.support.tools import report

WEB = "web.shop.svc.cluster.local"
GIVEN = {"corp": "example.com", "shop": "shop.example.com, Lan."}
PODS = {"shop": "10.1.0.1", "corp": "10.1.0.2", "dev": "10.1.0.3", "": "10.1.0.4"}
CONFIG = parse_config(
    {"hosts": "192.0.2.9 nas.lan", "stubDomains": '{"stub.example": ["192.0.2.53"]}'},
    "cluster.local",
)
OBJECTS = [
    namespace("shop"),
    service("shop", "web", clusterIP="10.96.0.7", externalIPs=["192.0.2.80"]),
]
ZONE = explainer(OBJECTS, CONFIG, dns_upstreams=(("192.0.2.53", 53),))
NO_RULES = in_force()
TLS = {"servers": ["192.0.2.1"], "transport": "TLS", "exceptStubDomains": True}


def delegations(given):
    """The earlier a namespace is listed, the older it is."""
    metadata = (
        {"name": name, "creationTimestamp": str(age), "annotations": {DOMAINS_ANNOTATION: text}}
        for age, (name, text) in enumerate(given.items())
    )
    found = [msgspec.convert({"metadata": each}, NAMESPACES.type) for each in metadata]
    return Delegations(reversed(found), ["cluster.local"])


def around(cluster=NO_RULES, behind_cache=False, config=CONFIG):
    return Surroundings(ClusterNames(), delegations(GIVEN), cluster, config, behind_cache)


def enforce(pipeline, *documents, cluster=NO_RULES):
    verdicts, teams = TeamSelector().select(map(stored, documents), around(cluster))
    assert [each.fault for each in verdicts.values() if each.fault] == []
    pipeline.enforce(cluster, teams)
    askers = {packed(address): Asker(name) for name, address in PODS.items()}
    pipeline.askers.know_pods(askers.get)


def answers(name, *documents, cluster=NO_RULES):
    """What a pod of shop, of corp and of dev gets, and a client that is no pod."""
    zone = ZONE.under(NO_RULES)
    enforce(zone.pipeline, *documents, cluster=cluster)
    found = (zone.explain(name, "A", packed(each)) for each in PODS.values())
    return [it.records[-1].value.rpartition(".")[2] if it.records else it.rcode for it in found]


def verdict(*rules, space="dev", **surroundings):
    found, _ = TeamSelector().select([stored(team_policy(space, *rules))], around(**surroundings))
    return found[f"{space}/own"]


def gives(number, **match):
    return answer(f"A 192.0.2.{number}", **match)


SHOP = team_policy("shop", gives(1, domains=".", exceptDomains="cluster.local"))
CORP = team_policy("corp", gives(2, domains="example.com"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a.shop.example.com", ["1", "1", "1", "1"]),  # also for corp, which has the wider domain
        ("shop.example.com", ["1", "1", "1", "1"]),
        ("myshop.example.com", ["1", "2", "2", "2"]),
        ("example.org", ["1", None, None, None]),
        ("printer.lan", ["1", "1", "1", "1"]),
        ("nas.lan", ["9", "9", "9", "9"]),  # a host of the ConfigMap
        (WEB, ["7", "7", "7", "7"]),
    ],
)
def test_rules_apply_to_the_namespaces_pods_and_to_everyone_within_its_domains(name, expected):
    assert answers(name, SHOP, CORP) == expected


def test_the_cluster_comes_first_then_the_askers_namespace_and_then_the_owner():
    name = "a.shop.example.com"
    assert answers(name, SHOP, team_policy("dev", gives(3, names=name))) == ["1", "1", "3", "1"]
    listed = team_policy("dev", rule("pass", names=name), answer(rcode="REFUSED", domains="com"))
    assert answers(name, SHOP, listed) == ["1"] * 4
    assert answers(name, SHOP, cluster=in_force(policy("p", gives(5, names=name)))) == ["5"] * 4
    assert (
        answers(name, SHOP, cluster=in_force(policy("p", rule("pass", names=name)))) == [None] * 4
    )
    assert answers(WEB, team_policy("dev", gives(3, names=WEB))) == ["7", "7", "3", "7"]
    split = team_policy("shop", gives(3, names=name, namespaces="dev"), gives(1, names=name))
    assert answers(name, split) == ["1", "1", "3", "1"]
    ranged = team_policy("shop", gives(3, names=name, sources=PODS[""]))
    assert answers(name, ranged) == [None, None, None, "3"]
    assert answers(name, team_policy("shop", gives(1, names=name), mode="Audit")) == [None] * 4


def test_a_domain_goes_to_the_older_namespace_and_a_bad_entry_to_none():
    found = delegations(
        {"z": "a.example,*.b.example,c.example", "y": "a.example", "x": "svc.cluster.local"}
    )
    assert found.owners == {from_text("a.example"): "z", from_text("c.example"): "z"}
    assert "'*.b.example' is not a DNS name" in found.faults["z"]
    assert "older namespace z" in found.faults["y"] and "cluster domain" in found.faults["x"]
    many = delegations({"a": ",".join(f"d{each}.example" for each in range(65))})
    assert len(many.owners) == 64 and "at most 64" in many.faults["a"]


_MATCHES = [
    {"names": WEB},
    {"names": "*.shop.example.com"},
    {"domains": "example.com"},
    {"domains": "shop.svc.cluster.local"},
    {"domains": "local", "exceptDomains": "cluster.local"},
    {"domains": ".", "exceptDomains": "cluster.local"},
    {"types": "AAAA"},
    {"regex": r"^a\..*\.example\.com\.$"},
    {"regex": r"^x\."},
    {"domains": "com", "namespaces": "dev"},
]
_NAMES = WEB, "x.shop.svc.cluster.local", "a.shop.example.com", "x.example.com", "a.local", "x.org"


@pytest.mark.parametrize("seed", range(25))
def test_no_team_changes_anothers_answers_and_both_paths_know_who_differs(seed):
    rng = random.Random(seed)
    documents = [
        team_policy(space, *(gives(10 + at, **each) for each in rng.sample(_MATCHES, 2)))
        for at, space in enumerate(("shop", "corp", "dev"))
    ]
    given, at_once = Claims(ttl=0), 0
    given.delegate(delegations(GIVEN).owners)
    with without_sockets(explainer(OBJECTS, CONFIG).authority) as server:
        enforce(server.pipeline, *documents)
        responder, zone = server.responder(tcp=False), ZONE.under(NO_RULES)
        enforce(zone.pipeline, *documents)
        for name, type_ in itertools.product(_NAMES, ("A", "AAAA")):
            found = {it: zone.explain(name, type_, packed(PODS[it])) for it in PODS}
            for space, each in found.items():
                deciding = {label.partition("/")[0] for label in each.rules}
                assert deciding <= {space, given.owner_of(from_text(name))}
                assert each.depends_on_client or len({it.rules for it in found.values()}) == 1
            packet = dns.message.make_query(name, type_).to_wire()
            slow = {it: general(responder, packet, packed(PODS[it])) for it in PODS}
            for space, reply in slow.items():
                source = packed(PODS[space])
                fast = responder.at_once(packet, 0.0, source)
                assert fast in (None, reply)
                at_once += bool(fast and found[space].rules)
    assert at_once


def test_a_name_that_only_its_owner_decides_is_the_same_for_all_and_so_are_services():
    zone = ZONE.under(NO_RULES)
    mdns = answer(rcode="NXDOMAIN", domains="local", exceptDomains="cluster.local")
    enforce(zone.pipeline, CORP, team_policy("dev", mdns, answer(types="AAAA")))
    assert not any(zone.explain(each).depends_on_client for each in ("a.example.com", WEB))
    enforce(zone.pipeline, CORP, SHOP)
    assert not zone.pipeline.policy.concerns(from_text(WEB))
    assert not verdict(gives(1, domains="a.lan"), space="shop").reach.needs_pods
    assert verdict(gives(1, domains="a.lan")).reach.needs_pods


@pytest.mark.parametrize(
    ("first", "own", "shadowed"),
    [
        (gives(5, domains="example.org"), {"names": "*.a.example.org"}, True),
        (rule("pass", domains="org"), {"domains": "example.org"}, True),
        (rule("forward", TLS, domains="."), {"domains": "example.org"}, True),
        (gives(5, domains="org", namespaces="dev"), {"domains": "example.org"}, True),
        (gives(5, domains="org", types="A"), {"names": "a.org", "types": "A"}, True),
        (gives(5, domains="org", types="A"), {"names": "a.org"}, False),
        (gives(5, domains="org", namespaces="shop"), {"names": "a.org"}, False),
        (gives(5, domains="org", sources="10.0.0.0/8"), {"names": "a.org"}, False),
        (gives(5, names="a.org"), {"domains": "a.org"}, False),
        (gives(5, domains="org", exceptDomains="x.a.org"), {"domains": "a.org"}, False),
        (rule("forward", TLS, domains="."), {"names": "a.stub.example"}, False),
        (rule("forward", TLS, domains="."), {"names": WEB}, False),
        (rule("forward", TLS, domains="."), {"types": "AAAA"}, False),
        (rule("dns64", domains="."), {"names": "a.org"}, False),
    ],
)
def test_a_rule_that_an_earlier_one_shadows_says_so(first, own, shadowed):
    found = verdict(gives(1, **own), cluster=in_force(policy("site", first))).reach.obstacle
    said = (
        "spec.rules[0].match: rule r0 cannot apply: site/r0 comes first, and takes all its queries"
    )
    assert found == (said if shadowed else None)


def test_other_rules_that_cannot_apply_say_so_too():
    assert "dev/own/r0 comes first" in verdict(*[gives(1, names="a.org")] * 2).reach.obstacle
    for_corp = gives(1, domains="com", namespaces="corp")
    assert "was given none of these names" in verdict(for_corp).reach.obstacle
    assert verdict(for_corp, space="shop").reach.obstacle is None
    wide, narrow = answer(types="AAAA"), gives(1, regex=r"^a+\.example\.org\.$")
    assert verdict(wide).reach.obstacle is None
    documents = [stored(team_policy("dev", narrow, wide))]
    verdicts, teams = TeamSelector().select(documents, around(behind_cache=True))
    assert "rule r1 cannot apply: for so many names, the node" in verdicts["dev/own"].reach.obstacle
    assert [each.label for each in teams.rules["dev"]] == ["dev/own/r0"]


@pytest.mark.parametrize(
    ("space", "match", "why"),
    [
        ("corp", {"names": "a.shop.example.com"}, "its names were given to the namespace shop"),
        ("corp", {"domains": "shop.example.com"}, "its names were given to the namespace shop"),
        ("corp", {"names": ["a.shop.example.com", "a.example.com"]}, None),
        ("corp", {"domains": "example.com"}, None),
        ("dev", {"names": "a.shop.example.com"}, None),
        ("shop", {"names": "nas.lan"}, "the ConfigMap's hosts have its names"),
        ("shop", {"names": "*.apps.lan"}, "the ConfigMap's hosts have its names"),
        ("shop", {"domains": "nas.lan"}, None),
        ("dev", {"names": "nas.lan"}, None),
    ],
)
def test_a_rule_for_a_part_of_its_domain_that_the_team_has_no_say_in_says_so(space, match, why):
    hosts = {"hosts": "192.0.2.9 nas.lan", "wildcardHosts": "192.0.2.9 *.apps.lan"}
    found = verdict(gives(1, **match), space=space, config=parse_config(hosts, "cluster.local"))
    assert found.reach.obstacle == (why and f"spec.rules[0].match: rule r0 cannot apply: {why}")


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ([rule("zone", {"file": "sub NS ns.example."}, domains="a.org")], "can delegate"),
        ([gives(1, names="a.org", aliases=True)], "match.aliases: only a ClusterDNSPolicy"),
        ([answer(rcode="NXDOMAIN", domains="local")], "from every pod of its namespace"),
        ([gives(1, names=[f"n{each}" for each in range(1001)])], "1,001 listed names"),
        ([gives(1, names="a", sources=[f"10.0.{it}.0/24" for it in range(33)])], "33 address"),
        ([gives(1, regex="a.{500}z")], "RE2 instructions"),
        ([gives(1, names=[random.Random(it).randbytes(30).hex() for it in range(3000)])], "64 KiB"),
    ],
)
def test_what_a_team_may_not_have_is_held_back(rules, cause):
    found = verdict(*rules)
    assert cause in found.fault.message and found.in_force is None


def test_no_dnspolicy_forwards_whatever_its_status_holds():
    forward = rule("forward", {"servers": ["192.0.2.1"]}, domains="a.org")
    assert admit(DNS_POLICY_CRD.schema, team_policy("dev", forward))[1]
    found = stored(team_policy("dev", answer("A bad", names="a.org")))
    found.status.last_good = stored(policy("p", forward)).packed.to_status(1)
    assert TeamSelector().select([found], around())[1].rules == {}
    assert verdict(rule("zone", {"file": "@ NS ns.example."}, domains="a.org.")).fault is None


def test_a_namespace_has_its_own_limits_and_its_edit_costs_the_others_nothing():
    greedy = [stored(team_policy("a", gives(1, names="a"), name=f"p{it:02}")) for it in range(20)]
    modest, late = (stored(team_policy(each, gives(1, names="a"))) for each in "cb")
    modest.status.last_good = modest.packed.to_status(1)
    selector, same = TeamSelector(max_namespaces=2), around(config=DnsConfig())
    before, teams = selector.select([*greedy, modest, late], same)
    held = {uid: each.fault.message for uid, each in before.items() if each.fault}
    assert sorted(held) == ["a/p16", "a/p17", "a/p18", "a/p19", "b/own"]
    assert "the namespace's policies would have 17 policies" in held["a/p16"]
    assert "at most 2 namespaces" in held["b/own"]
    assert selector.select([*greedy, modest, late], same)[1] is teams
    after, _ = selector.select([*greedy[1:], modest], same)
    assert after["c/own"] is before["c/own"] and after["a/p16"].fault is None
    assert after["a/p01"].reach.token != before["a/p01"].reach.token


def is_marked(reply):
    return [str(each.name) for each in dns.message.from_wire(reply).additional] == [
        "team-set.netsteward.invalid."
    ]


@pytest.mark.parametrize(
    ("name", "marked"),
    [
        ("fixed.example.com", True),
        ("moved.example.com", True),
        ("alias.example.com", True),
        ("to-team.example", True),
        ("to-service.example", True),
        ("shows-service.example", False),  # an agent sees that name for itself
        ("admin.example", False),
        ("to-host.example", False),
        (WEB, False),
        ("web.shop.svc.k8s.example", True),
        ("web.shop.lb.example", True),
    ],
)
def test_addresses_that_a_team_could_choose_are_marked_for_the_firewall(name, marked):
    cluster = policy(
        "site",
        gives(5, names="admin.example"),
        answer("CNAME fixed.example.com", names="to-team.example"),
        rewrite(WEB, names="to-service.example"),
        answer(f"CNAME {WEB}", names="shows-service.example"),
        rewrite("nas.lan", names="to-host.example"),
    )
    team = team_policy(
        "corp",
        gives(1, names="fixed.example.com"),
        rewrite("admin.example", names="moved.example.com"),
        answer("CNAME admin.example", names="alias.example.com"),
    )
    further = {
        "cluster_domain_aliases": ("k8s.example",),
        "dns_load_balancer_domains": ("lb.example",),
    }
    with without_sockets(explainer(OBJECTS, CONFIG, **further).authority) as server:
        enforce(server.pipeline, team, cluster=in_force(cluster))
        responder, source = server.responder(tcp=False), packed(PODS["dev"])
        packet = dns.message.make_query(name, "A").to_wire()
        reply = general(responder, packet, source)
        assert dns.message.from_wire(reply).answer and is_marked(reply) == marked
        assert responder.at_once(packet, 0.0, source) == reply
        learned = resolution_in(reply, from_text("cluster.local"))
        assert (learned is None or learned.is_team_set) == (
            marked or "service" in name or name == WEB
        )


def test_no_size_of_reply_leaves_the_mark_out_unless_it_is_truncated():
    many = answer(*(f"A 192.0.2.{each}" for each in range(40)), names="a.example.com")
    with without_sockets(explainer(OBJECTS).authority) as server:
        enforce(server.pipeline, team_policy("corp", many))
        responder, source, seen = server.responder(tcp=False), packed(PODS["dev"]), set()
        for size in range(660, 740):
            packet = dns.message.make_query("a.example.com", "A", payload=size).to_wire()
            replies = general(responder, packet, source), responder.at_once(packet, 0.0, source)
            for reply in filter(None, replies):
                seen.add((is_marked(reply), bool(int.from_bytes(reply[2:4]) & dns.flags.TC)))
        assert seen == {(True, False), (False, True)}


def test_check_judges_each_namespace_by_itself_without_a_cluster():
    def findings(*documents, code):
        found = report("check", "-", stdin=yaml.safe_dump_all(documents), code=code)["findings"]
        return [(each["object"], each["message"]) for each in found]

    listed = gives(1, names=[f"n{each}.example" for each in range(600)])
    assert findings(team_policy("a", listed), team_policy("b", listed), code=0) == []
    found = findings(team_policy("a", listed), team_policy("a", listed, name="two"), code=1)
    assert {each[0] for each in found} == {"DNSPolicy a/two"} and "1,200 listed" in str(found)
    mdns = team_policy("a", answer(rcode="NXDOMAIN", domains="local"))
    del mdns["metadata"]["namespace"]
    ((where, message),) = findings(mdns, code=1)
    assert where == "DNSPolicy own" and "add exceptDomains" in message
