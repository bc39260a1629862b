"""What objects claim, who wins a name, and what both paths then answer."""

import asyncio
import itertools
from collections import defaultdict

import dns.message
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from api.dnspolicy.advice import policy_warnings
from api.dnspolicy.spec import CLUSTER_DNS_POLICY_CRD
from api.meta import ConfigMap, ObjectMeta
from api.schema.validate import admit
from controllers.dns.discover.publisher import MAX_CLAIMS, ClaimPublisher
from controllers.dns.discover.saved import order_in, text_of
from controllers.dns.discover.sources import KINDS, watches_for
from dataplane.dns.message.names import from_text
from dataplane.dns.policy.rule import Discover
from manager.kube.store import Store
from manager.pacing import paced
from tests.support.dns import headless, result, service
from tests.support.dns_discovery import (
    annotated,
    discover,
    gateway,
    ingress,
    listener,
    listener_set,
    load_balancer,
    route,
)
from tests.support.dns_fuzzing import essence, sample_authority
from tests.support.dns_policy import answer, general, in_force, packed, policy, typed
from tests.support.dns_server import without_sockets

ONE, TWO, LATER = "192.0.2.1", "192.0.2.2", "203.0.113.9"
CLIENT = packed("10.0.0.1")
OTHERS = {"MX": "10 mail.example.", "TXT": '"token"', "CAA": '0 issue "ca.example"'}


class Rig:
    """Objects are as old as the order in which they are first given. Unclaimed names get LATER."""

    def __init__(self, server, *rules, limit=MAX_CLAIMS):
        self.server, self.warnings, self._changed = server, [], []
        self.claims = server.pipeline.policy.claims
        self._responder = server.responder(tcp=False)
        self._stores = {watch: Store() for watch in watches_for(KINDS)}
        self._ages = defaultdict(itertools.count(1000).__next__)
        self._publisher = ClaimPublisher(
            self.claims,
            "cluster.local",
            self._changed.append,
            lambda claim, reason, message: self.warnings.append((claim.name, reason)),
            limit,
        )
        self._publisher.follow(KINDS, self._stores)
        later = answer(
            f"A {LATER}", *(f"{each} {it}" for each, it in OTHERS.items()), domains=["com", "net"]
        )
        server.enforce(in_force(policy("p", *(rules or [discover(*KINDS)]), later)))

    def put(self, *objects, gone=False):
        for item in objects:
            age = self._ages[
                item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]
            ]
            item = item | {"metadata": item["metadata"] | {"creationTimestamp": str(age)}}
            for watch, store in self._stores.items():
                if watch.kind.type_meta.items() <= item.items():
                    new = msgspec.convert(item, watch.type)
                    old = store.remove(new.metadata.key)
                    if not gone:
                        store.put(new)
                    self._publisher.note(watch, old, None if gone else new)
        list(self._publisher.publish())
        while self._changed:
            name = self._changed.pop()
            self.claims.note_order(name, self.server.pipeline.policy.kinds_for(name))
            self.server.pipeline.changed()
        return self

    def restore(self, other, is_partial=False):
        self.claims.restore(saved(other.claims.order), is_partial=is_partial)
        self.server.pipeline.changed()
        return self

    def ask(self, name, type_="A"):
        """Gives the answer's values, which the fast path must have too once it was asked."""
        packet = dns.message.make_query(name, type_).to_wire()
        early = self._responder.at_once(packet, 0.0)
        slow = general(self._responder, packet, CLIENT)
        fast = self._responder.at_once(packet, 0.0)
        assert essence(early or slow) == essence(fast) == essence(slow)
        return " ".join(result(dns.message.from_wire(slow))[1:])

    def found(self, *hosts):
        return [self.ask(f"{host}.example.com") for host in hosts]

    def losers(self, name):
        found = self.claims.losers(from_text(name), Discover(frozenset(KINDS), False, True))
        return sorted((loser.name, winner and winner.name) for loser, winner in found)


def saved(order, *room):
    text = asyncio.run(paced(text_of(order, *room)))
    return order_in(ConfigMap(ObjectMeta(), {"claims": text}))


@pytest.fixture
def rig(stack):
    return lambda *rules, **options: Rig(
        stack.enter_context(without_sockets(sample_authority())), *rules, **options
    )


def test_an_ingress_gives_its_hosts_its_addresses_within_the_match(rig):
    shop = ingress("shop/a", "a.example.com *.w.example.com a.example.net", ONE, "2001:db8::1")
    shop["spec"]["tls"] = [{"hosts": ["*.example.com"]}]
    rig = rig().put(shop)
    assert rig.found("a", "x.w", "x.y.w", "w", "b") == [ONE, ONE, LATER, LATER, LATER]
    assert [rig.ask("a.example.com", each) for each in ("AAAA", "HTTPS")] == ["2001:db8::1", ""]
    assert rig.ask("a.example.net") == LATER
    assert rig.put(ingress("shop/a", "a.example.com", TWO)).found("a", "x.w") == [TWO, LATER]
    assert rig.put(shop, gone=True).found("a") == [LATER]


@pytest.mark.parametrize("balancer", [ONE, "lb.example.net"])
def test_a_claim_hides_no_other_records_unless_the_rule_lists_their_type(rig, balancer):
    apex = ingress("shop/a", "example.com", balancer)
    usual, listing = rig().put(apex), rig(discover("Ingress", domains="com", types="MX")).put(apex)
    assert {each: usual.ask("example.com", each) for each in OTHERS} == OTHERS
    assert listing.ask("example.com", "MX") != OTHERS["MX"]


def test_a_rule_takes_only_its_kinds_and_never_the_clusters_own_names(rig):
    own = "web.default.svc.cluster.local"
    rig = rig(discover("Ingress", domains=".")).put(
        ingress("shop/a", f"{own} host.example a.example.com", ONE),
        gateway("edge/gw", TWO),
        route("shop/b", "b.example.com"),
    )
    assert [rig.ask(own), rig.ask("host.example")] == ["10.96.0.7", "192.0.2.1"]
    assert rig.found("a", "b") == [ONE, LATER]


def test_a_balancer_with_only_a_host_name_gives_an_alias_but_not_to_itself(rig):
    rig = rig().put(ingress("shop/a", "*.example.com", "lb.example.com"))
    assert rig.found("a", "lb") == [f"{LATER} lb.example.com.", LATER]


@pytest.mark.parametrize(
    ("services", "expected"),
    [
        ([("10.96.0.1", ONE, 443)], "10.96.0.1"),
        ([("10.96.0.1", ONE, 443), ("10.96.0.2", ONE, 5432)], "10.96.0.1"),
        ([("10.96.0.2", ONE, 5432)], ONE),
        ([("10.96.0.1", ONE, 443), ("10.96.0.2", ONE, 80)], ONE),
        ([("10.96.0.1", TWO, 443)], ONE),
    ],
)
def test_cluster_ip_is_that_of_the_one_service_with_the_address_and_the_port(
    rig, services, expected
):
    rig = rig(discover("Ingress", cluster_ip=True)).put(ingress("shop/a", "a.example.com", ONE))
    made = [load_balancer(f"edge/lb{number}", *each) for number, each in enumerate(services)]
    assert rig.put(*made).found("a") == [expected]
    assert rig.put(*made, gone=True).found("a") == [ONE]


def test_a_service_claims_the_names_of_its_annotation(rig):
    objects = (
        annotated(load_balancer("shop/a", "10.96.0.1", ONE), "A.example.com., *.a.example.com,a b"),
        annotated(
            service("shop", "b", clusterIP="10.96.0.2"),
            "b.example.com",
            "external-dns.kubernetes.io/hostname",
        ),
        annotated(headless("default", "db"), "db.example.com"),
    )
    outside, inside = (
        rig(discover("Service", cluster_ip=it)).put(*objects) for it in (False, True)
    )
    assert outside.found("a", "x.y.a", "b") == [ONE, ONE, "10.96.0.2"]
    assert inside.found("a") == ["10.96.0.1"]
    assert inside.ask("db.example.com", "CNAME") == "db.default.svc.cluster.local."
    assert inside.warnings == [("a", "InvalidHostName")]


SAME, ONLY_GRPC = {"namespaces": {"from": "Same"}}, {"kinds": [{"kind": "GRPCRoute"}]}
TLS = listener(protocol="TLS")
TWO_LISTENERS = [listener("a.example.com", "one"), listener("b.example.com", "two", port=8443)]


@pytest.mark.parametrize(
    ("listeners", "hosts", "options", "claimed"),
    [
        ([listener()], "a.example.com", {}, "a"),
        ([listener()], "", {}, ""),
        ([listener()], "*.b.example.com", {}, "x.b x.y.b"),
        ([listener("*.b.example.com")], "", {}, "x.b x.y.b"),
        ([listener("*.b.example.com")], "a.example.com b.example.com x.b.example.com", {}, "x.b"),
        ([listener("*.b.example.com")], "*.example.com", {}, "x.b x.y.b"),
        ([listener("*.example.com")], "*.y.b.example.com", {}, "x.y.b"),
        (TWO_LISTENERS, "*.example.com", {}, "a b"),
        (TWO_LISTENERS, "*.example.com", {"sectionName": "one"}, "a"),
        (TWO_LISTENERS, "*.example.com", {"port": 8443}, "b"),
        (TWO_LISTENERS, "*.example.com", {"sectionName": "one", "port": 8443}, ""),
        ([listener("a.example.com"), listener("b.example.com", **SAME)], "", {}, "a"),
        ([listener(**ONLY_GRPC)], "a.example.com", {}, ""),
        ([listener(**ONLY_GRPC)], "a.example.com", {"of": "GRPCRoute"}, "a"),
        ([TLS], "a.example.com", {}, ""),
        ([TLS], "a.example.com", {"of": "TLSRoute"}, "a"),
        ([TLS], "a.example.com", {"of": "TLSRoute", "version": "v1alpha2"}, "a"),
        ([listener()], "a.example.com", {"accepted": "False"}, ""),
        ([listener()], "a.example.com", {"group": "", "kind": "Service"}, ""),
        ([listener()], "a.example.com", {"namespace": "shop"}, ""),
    ],
)
def test_a_route_claims_what_it_has_in_common_with_its_listeners(
    rig, listeners, hosts, options, claimed
):
    rig = rig().put(route("shop/r", hosts, **options), gateway("edge/gw", ONE, *listeners))
    tried = "a", "b", "x.b", "x.y.b"
    assert rig.found(*tried) == [ONE if each in claimed.split() else LATER for each in tried]


def test_a_route_that_two_versions_serve_keeps_its_name_until_both_have_lost_it(rig):
    old, new = (
        route("shop/r", "a.example.com", of="TLSRoute", version=it) for it in ("v1alpha2", "v1")
    )
    rig = rig().put(gateway("edge/gw", ONE, TLS), old, new)
    assert rig.put(old, gone=True).found("a") == [ONE]
    assert rig.put(new, gone=True).found("a") == [LATER]


def labelled(name, **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def test_a_route_follows_its_listener_set_its_gateway_and_its_namespaces_labels(rig):
    public = {"from": "Selector", "selector": {"matchLabels": {"public": "yes"}}}
    listeners = listener("a.example.com", namespaces=public)
    rig = rig().put(
        route("shop/r", "", kind="ListenerSet", name="more"),
        listener_set("edge/more", listeners),
        gateway("edge/gw", ONE),
        labelled("shop"),
    )
    assert rig.found("a") == [LATER]
    assert rig.put(labelled("shop", public="yes")).found("a") == [ONE]
    assert rig.put(gateway("edge/gw", TWO)).found("a") == [TWO]
    assert rig.put(listener_set("edge/more", listeners, accepted="False")).found("a") == [LATER]


def test_the_first_namespace_holds_a_name_even_without_an_address(rig):
    first = ingress("shop/first", "a.example.com", ONE)
    rig = rig().put(first, ingress("other/second", "a.example.com", TWO))
    rig.put(ingress("same/shared", "a.example.com", ONE))
    assert rig.found("a") == [ONE] and rig.losers("a.example.com") == [("second", "first")]
    assert rig.put(ingress("shop/first", "a.example.com")).found("a") == [LATER]
    rig.put(first, ingress("shop/third", "a.example.com", "192.0.2.3"))
    assert rig.found("a") == [f"{ONE} 192.0.2.3"]
    assert rig.put(first, gone=True).found("a") == ["192.0.2.3"]
    assert rig.put(ingress("shop/third", "")).found("a") == [TWO]


@pytest.mark.parametrize("host", ["a.example.com", "*.example.com"])
def test_an_old_object_that_is_edited_waits_its_turn_also_after_a_restart(rig, host):
    def start():
        return rig(discover("Ingress", "Service", names="a.example.com"))

    old, holder = ingress("old/a", host, "192.0.2.3"), ingress("shop/a", host, ONE)
    second = annotated(load_balancer("next/a", "10.96.0.1", TWO), host)
    running = start().put(ingress("old/a", ""), holder).put(second).put(old)
    restarted = start().put(old, holder, second)
    assert restarted.found("a") == ["192.0.2.3"]
    for each in running, restarted.restore(running):
        assert each.found("a") == [ONE] and len(each.losers(host)) == 2
    partial = start().put(old).restore(running, is_partial=True)
    assert partial.found("a") == [LATER] and not partial.losers(host)
    for each in running, restarted:
        assert each.put(holder, gone=True).found("a") == [TWO]
    assert running.put(holder).found("a") == [TWO]


def test_a_kind_that_the_names_rule_leaves_out_keeps_no_place_in_line(rig):
    rig = rig(discover("Ingress"), discover("Service", domains="example.net"))
    rig.put(annotated(service("old", "a", clusterIP="10.96.0.1"), "a.example.com"))
    rig.put(ingress("shop/a", "a.example.com", ONE))
    assert rig.put(ingress("old/a", "a.example.com", TWO)).found("a") == [ONE]


def test_a_kind_that_is_only_audited_keeps_no_place_in_line(rig):
    rig, audit = rig(), policy("q", discover("Service"), mode="Audit")
    rig.server.enforce(in_force(policy("p", discover("Ingress")), audit))
    rig.put(annotated(service("old", "a", clusterIP="10.96.0.1"), "a.example.com"))
    rig.put(ingress("shop/a", "a.example.com", ONE))
    assert rig.put(ingress("old/a", "a.example.com", TWO)).found("a") == [ONE]


def test_only_its_holders_wildcard_answers_a_name_that_has_no_address(rig):
    rig = rig().put(ingress("other/all", "*.example.com", TWO), ingress("shop/a", "a.example.com"))
    rig.put(ingress("other/b", "b.example.com"))
    assert rig.found("a", "b") == [LATER, TWO]


def test_holders_share_the_room_of_the_saved_order_and_contested_names_come_first():
    order = {from_text(f"{number:03}.example"): ["big"] for number in range(500)}
    order[from_text("z.example")] = ["big", *"abcdefghij"]
    small = {f"{number}.shop.example.": "shop" for number in range(5)}
    kept = saved(order | {from_text(name): ["shop"] for name in small}, 300)
    assert small.items() <= kept.items() and kept["z.example."] == "big a b c d e f g"
    assert 280 < sum(len(f"{name} {it}\n") for name, it in kept.items()) <= 300


def test_a_wildcard_takes_no_name_that_is_claimed_or_given_to_another(rig):
    rig = rig().put(
        annotated(service("edge", "all", clusterIP="10.96.0.1"), "*.example.com"),
        ingress("other/thief", "a.shop.example.com b.shop.example.com c.example.com", TWO),
        ingress("shop/own", "a.shop.example.com", ONE),
    )
    hosts = "a.shop", "b.shop", "c.shop", "c", "d"
    assert rig.found(*hosts) == [TWO, TWO, "10.96.0.1", TWO, "10.96.0.1"]
    rig.claims.delegate({from_text("shop.example.com"): "shop"})
    rig.server.pipeline.changed()
    assert rig.found(*hosts) == [ONE, LATER, LATER, TWO, "10.96.0.1"]
    assert rig.losers("a.shop.example.com") == rig.losers("b.shop.example.com") == [("thief", None)]


def test_a_namespace_past_its_limit_costs_no_other_and_recovers(rig):
    first = ingress("shop/first", "a.example.com b.example.com", ONE)
    rig = rig(limit=3).put(first, ingress("shop/second", "c.example.com d.example.com", ONE))
    rig.put(ingress("other/e", "e.example.com", TWO))
    assert rig.found("a", "c", "e") == [ONE, LATER, TWO]
    assert rig.warnings == [("second", "TooManyNames")]
    assert rig.put(first, gone=True).found("a", "c") == [LATER, ONE]


def test_audit_counts_only_the_names_that_are_claimed(rig):
    rig = rig().put(ingress("shop/a", "a.example.com", ONE))
    later = policy("q", answer(f"A {LATER}", domains="com"))
    rig.server.enforce(rules := in_force(policy("p", discover("Ingress"), mode="Audit"), later))
    assert rig.found("b") == [LATER] and rules.rules[0].hits == 0
    assert rig.found("a") == [LATER] and rules.rules[0].hits > 0


paths = st.sampled_from(["shop/a", "shop/b", "edge/a"])
hosts = st.sampled_from(["", "a.example.com", "*.example.com b.example.com"])
addresses = st.sampled_from([ONE, TWO, "lb.example.net"])
objects = st.one_of(
    st.builds(ingress, paths, hosts, addresses),
    st.builds(route, paths, hosts),
    st.builds(
        gateway, st.just("edge/gw"), addresses, st.sampled_from([*TWO_LISTENERS, listener()])
    ),
    st.builds(annotated, st.builds(load_balancer, paths, st.just("10.96.0.1"), addresses), hosts),
)


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(objects, st.sampled_from([False, False, True])), min_size=5, max_size=12))
def test_any_history_ends_like_a_fresh_start_with_the_saved_order(history):
    with without_sockets(sample_authority()) as one, without_sockets(sample_authority()) as other:
        old, new = (Rig(each, discover(*KINDS, cluster_ip=True)) for each in (one, other))
        last = {}
        for item, gone in history:
            old.put(item, gone=gone).found("a")
            last[item["kind"], *map(item["metadata"].get, ("namespace", "name"))] = item, gone
        new.put(*(item for item, gone in last.values() if not gone)).restore(old)
        assert old.found("a", "b", "c") == new.found("a", "b", "c")
        assert set(old.claims.names()) == set(new.claims.names())
        old.put(*(item for item, _ in last.values()), gone=True)
        assert not old.claims.order
        assert not (old.claims.names() or old._publisher._readers or old._publisher._counts)


def test_check_wants_domains_and_knows_that_unclaimed_names_go_on():
    _, (fault,) = admit(CLUSTER_DNS_POLICY_CRD.schema, policy("p", discover("Ingress", types="A")))
    assert "discover needs match.domains or match.names" in str(fault)
    rules = discover("Ingress"), answer(domains="example.com"), discover("Service", domains=".")
    (warning,) = (str(it) for _, it in policy_warnings([typed(policy("p", *rules))]))
    assert "r2 lets any namespace take any outside name" in warning
