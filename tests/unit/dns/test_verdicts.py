"""Which version of each policy comes into force, and that no rule takes the cluster's DNS away."""

import json
import random
from itertools import islice

import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from api.budget import Budget, Limit
from api.dnspolicy.coverage import covered_domains
from api.dnspolicy.limits import Usage
from api.dnspolicy.spec import ClusterDNSPolicyStatus, LastGood
from api.dnspolicy.stored import PackedSpec
from api.status import STALLED, Condition
from controllers.dns.policy import selection
from controllers.dns.policy.guard import ClusterNames
from controllers.dns.policy.selection import PodsNeeded, VersionSelector
from dataplane.dns.message.names import from_text
from dataplane.dns.policy.packed import NameIndex, NameSet
from dataplane.dns.policy.ruleset import RuleSet
from netsteward.tools.dns.explain.answer_diff import answer_diff
from tests.support import released
from tests.support.dns import service
from tests.support.dns_policy import answer, in_force, packed, policy, rewrite, rule, stored
from tests.support.dns_server import explainer, namespace
from tests.support.tools import report

WEB = "web.shop.svc.cluster.local"
ZONE = explainer([namespace("shop"), service("shop", "web", clusterIP="10.96.0.7")])
KEEP = rule("pass", domains="cluster.local")


def deny(**match):
    return answer(rcode="NXDOMAIN", **match)


def at(generation, document, saved=None, judged=-1):
    """`saved` is a policy that `at` made."""
    found = stored(document)
    found.metadata.generation = generation
    last_good = saved and saved.packed.to_status(saved.metadata.generation)
    found.status = ClusterDNSPolicyStatus(judged, last_good=last_good)
    return found


def accepted(document):
    return at(1, document, at(1, document), judged=1)


def fault(*rules, cluster=None, pods=()):
    found = (
        VersionSelector(cluster or ClusterNames())
        .select([stored(policy("p", *rules))], pods)["p"]
        .fault
    )
    return found and found.message


def resolves(selector, name=WEB):
    return [each.value for each in ZONE.under(selector.rule_set()).explain(name).records]


@pytest.mark.parametrize(
    "rules",
    [
        *([deny(domains=each)] for each in ("local", ".", "Cluster.Local.", "svc.cluster.local")),
        *([deny(names=each)] for each in ("*.local", "*.svc.cluster.local")),
        *([deny(regex=each)] for each in ("local", r"\.local\.$", r"^[a-z]+\.[a-z]+\.svc")),
        [deny(regex="^[a-j]"), deny(regex="^[l-z]")],
        [deny(names="kubernetes.default.svc.cluster.local")],
        [deny(domains="local", exceptDomains="cluster.lcoal")],
        [deny(domains="local", exceptDomains="default.svc.cluster.local")],
        [answer(types="A")],
        [deny(domains="local", types=["PTR", "SRV", "TXT"])],
        [answer(domains=".", exceptTypes="TXT")],
        [deny(sources="0.0.0.0/0")],
        [deny(sources=["0.0.0.0/1", "128.0.0.0/1"])],
        [deny(domains=".", exceptSources="::/0")],
        [deny(sources="10.0.0.0/8"), deny(domains=".", exceptSources="10.0.0.0/8")],
        [answer(rcode="REFUSED", domains="local")],
        [answer(rcode="SERVFAIL", domains="local")],
        [answer("A 192.0.2.1", domains=".")],
        [answer("CNAME lb.example", domains="local")],
        [rewrite("lb.example", names="*.local")],
        [rewrite("{1}.corp.example", names="*.local")],
        [rule("zone", {"file": "nas A 192.0.2.1"}, domains="local")],
        [rule("forward", {"servers": ["192.0.2.1"]}, domains="."), deny(domains="local")],
        [rule("dns64", domains="."), deny(domains="local")],
        [rule("pass", domains="cluster.local", types="AAAA"), deny(domains="local")],
        [deny(domains="local"), KEEP],
    ],
)
def test_each_way_to_take_the_clusters_names_is_held_back_and_the_advice_mends_it(rules):
    assert fault(*rules).endswith('from every client: add exceptDomains: ["cluster.local"]')
    mended = [it | {"match": it["match"] | {"exceptDomains": ["cluster.local"]}} for it in rules]
    assert fault(*mended) is None


@pytest.mark.parametrize(
    "rules",
    [
        [KEEP, deny(domains=".")],
        [answer(types="AAAA")],
        [deny(domains="printer.local")],
        [deny(domains="shop.svc.cluster.local")],
        [deny(regex=r"^ads\.")],
        [deny(domains=".", namespaces="sandbox")],
        [rule("pass", namespaces="shop"), deny(domains=".")],
        [deny(domains=".", exceptSources="10.0.0.0/8")],
        [deny(sources="::/0")],
        [rewrite("lb.example", names="kubernetes.default.svc.cluster.local")],
        [rewrite("{1}.new.svc.cluster.local", names="*.old.svc.cluster.local")],
        [rewrite("{1}.local", names="*.local")],
        [rule("forward", {"servers": ["192.0.2.1"]}, domains=".")],
        [rule("dns64", {"translateAll": True}, domains=".")],
        [rule("zone", {"file": "cluster NS ns.example."}, domains="local")],
    ],
)
def test_what_leaves_them_to_some_client_is_accepted(rules):
    assert fault(*rules) is None


def test_the_clusters_domains_family_and_pods_count():
    six, two = ClusterNames(is_ipv6=True), ClusterNames(("cluster.local", "k8s.example"))
    assert fault(answer(types="AAAA"), cluster=six) and fault(deny(sources="::/0"), cluster=six)
    assert fault(answer(types="A"), cluster=six) is None
    assert fault(deny(domains="example"), cluster=two).endswith('["cluster.local", "k8s.example"]')
    assert fault(rewrite("{1}.cluster.local", names="*.k8s.example"), cluster=two) is None
    pods = [("shop", packed("10.1.0.1")), ("jobs", packed("10.2.0.1"))]
    assert fault(deny(sources="10.0.0.0/8"), pods=pods)
    assert fault(deny(namespaces=["shop", "jobs"]), pods=pods)
    assert fault(deny(sources="10.1.0.0/16"), pods=pods) is None
    assert fault(deny(sources="10.0.0.0/8", domains="example"), pods=None) is None
    with pytest.raises(PodsNeeded):
        fault(deny(sources="10.0.0.0/8"), pods=None)


def test_a_replica_that_starts_among_other_pods_keeps_to_the_leaders_verdict():
    found = at(1, policy("p", deny(sources="10.0.0.0/8")))
    held = (
        VersionSelector(ClusterNames()).select([found], [("shop", packed("10.1.0.1"))])["p"].fault
    )
    stalled = Condition(STALLED, "True", held.reason, f"{held.message}; none is in force", None, 1)
    found.status.conditions = (stalled,)
    assert VersionSelector(ClusterNames()).select([found], None)["p"].fault == held
    found.metadata.generation = 2
    assert (
        VersionSelector(ClusterNames()).select([found], [("shop", packed("192.0.2.1"))])["p"].fault
        is None
    )


def test_of_several_policies_the_one_that_changes_is_held_back():
    low, high = (policy(it, deny(sources=f"{it}.0.0.0/1")) for it in ("0", "128"))
    verdicts = VersionSelector(ClusterNames()).select([stored(low), accepted(high)])
    assert "rule r0, with 128/r0, would take" in verdicts["0"].fault.message
    assert verdicts["128"].fault is None

    keep, rest = policy("keep", KEEP, priority=1), policy("all", deny(domains="."))
    selector = VersionSelector(ClusterNames())
    assert [each.fault for each in selector.select(map(stored, (keep, rest))).values()] == [
        None
    ] * 2
    verdicts = selector.select([at(2, policy("keep"), at(1, keep)), accepted(rest)])
    assert "with these rules, all/r0 would take" in verdicts["keep"].fault.message
    assert resolves(selector) == ["10.96.0.7"]
    assert selector.select([accepted(rest)])["all"].excepted == ("all/r0",)
    assert resolves(selector) == ["10.96.0.7"]


def test_what_the_last_release_saved_opens_and_keeps_all_but_the_clusters_names():
    document = policy("p", answer("A 192.0.2.7", names="a.example"), deny(domains="local"))
    script = """
import msgspec, sys
from api.dnspolicy.saved import save
from api.dnspolicy.spec import ClusterDNSPolicySpec
print(save(1, msgspec.json.decode(sys.argv[1], type=ClusterDNSPolicySpec)).spec)"""
    saved = LastGood(1, released.python("-c", script, json.dumps(document["spec"])).strip())
    assert PackedSpec.from_status(saved).digest == stored(document).packed.digest
    for found in (at(1, document), at(2, policy("p", answer("A bad", names="a")))):
        found.status.last_good = saved
        selector = VersionSelector(ClusterNames())
        assert selector.select([found])["p"].fault
        assert (resolves(selector), resolves(selector, "a.example")) == (
            ["10.96.0.7"],
            ["192.0.2.7"],
        )
        assert ZONE.under(selector.rule_set()).explain("nas.local").rcode == "NXDOMAIN"


def test_check_gives_an_error_with_the_domain_to_except_and_in_audit_a_warning():
    def findings(*flags, code, **spec):
        text = yaml.safe_dump(policy("p", KEEP | {"match": {"names": ["a"]}}, mdns, **spec))
        found = report("check", *flags, "-", stdin=text, code=code)["findings"]
        return [(each["severity"], each["field"], each["message"]) for each in found]

    mdns, field = deny(domains="local"), "spec.rules[1].match"
    cause = "rule r1 would take the cluster's own names from every client: add exceptDomains: "
    assert findings(code=1) == [("error", field, cause + '["cluster.local"]')]
    assert findings("--cluster-domain=k8s.example", code=0) == []
    assert findings("--cluster-domain=k8s.local", mode="Audit", code=0) == [
        ("warning", field, f'with mode Enforce, {cause}["k8s.local"]')
    ]
    mdns["match"]["sources"] = ["10.0.0.0/8"]
    assert [each[:2] for each in findings(code=0)] == [("warning", field)]


def test_replicas_settle_on_one_good_version_and_trust_no_generation_that_they_have_seen():
    def of(generation, address, saved=None, judged=-1):
        return at(generation, policy("p", answer(f"A {address}", names="a")), saved, judged)

    def after(second, then):
        selector = VersionSelector(ClusterNames())
        selector.select([second])
        selector.select([then])
        return resolves(selector, "a")

    one, two, three = (of(each, f"192.0.2.{each}") for each in (1, 2, 3))
    assert after(two, of(4, "bad", one)) == ["192.0.2.2"]  # the leader may not have seen either
    assert after(two, of(4, "bad", one, judged=4)) == ["192.0.2.1"]
    assert after(two, of(4, "bad", three)) == ["192.0.2.3"]
    assert after(two, of(2, "192.0.2.9", one)) == ["192.0.2.9"]
    assert after(three, of(2, "bad", one)) == ["192.0.2.1"]
    for junk in ("AAAA", "?é", ""):
        spoilt = of(4, "bad", judged=4)
        spoilt.status.last_good = LastGood(3, junk)
        assert (after(two, spoilt), after(spoilt, spoilt)) == (["192.0.2.2"], [])


def blocklist(name, size):
    return policy(name, deny(domains=[f"{each}.{name}.example" for each in range(size)]))


def test_past_the_limit_of_memory_every_replica_refuses_the_same_and_compiles_them_not(monkeypatch):
    each = Usage.of(stored(blocklist("a", 100)).spec).memory
    budget = Budget(memory=Limit(int(3.5 * each), "bytes in memory"))
    compiled, rules_of = [], selection.rules_of
    monkeypatch.setattr(selection, "rules_of", lambda *it: compiled.append(it[0]) or rules_of(*it))
    grown = at(2, blocklist("c", 1000), at(1, blocklist("c", 100)), judged=2)
    policies = [stored(blocklist("a", 100)), stored(blocklist("b", 100)), grown]
    policies.append(accepted(blocklist("d", 100)))

    def outcome(selector, some):
        return {
            uid: (bool(it.in_force), bool(it.fault)) for uid, it in selector.select(some).items()
        }

    expected = {"a": (True, False), "b": (False, True), "c": (True, True), "d": (True, False)}
    selector = VersionSelector(ClusterNames(), budget)
    assert outcome(selector, policies) == outcome(selector, policies) == expected
    assert sorted(compiled) == ["a", "c", "d"]
    assert "bytes in memory" in selector.verdicts["b"].fault.message
    for seed in range(5):
        arriving = random.Random(seed).sample(policies, len(policies))
        late = VersionSelector(ClusterNames(), budget)
        assert [outcome(late, arriving[:count]) for count in range(1, 5)][-1] == expected
    assert outcome(selector, policies[1:])["b"] == (True, False)


def test_a_cache_holds_a_policy_packed():
    found = stored(blocklist("a", 10_000))
    assert len(msgspec.msgpack.encode(found)) < 5 * len(found.spec.rules[0].match.domains)


_NAMES = st.lists(st.sampled_from([b"a", b"b", b"ab", b"\xff", b"a\0\xff\1a"]), max_size=3).map(
    lambda labels: b"".join(bytes([len(each)]) + each for each in labels) + b"\0"
)


@given(st.sets(_NAMES.filter(bytes.isascii)), _NAMES)
def test_a_packed_set_is_exact(names, asked):
    found = NameSet(names)
    assert (asked in found, set(found), len(found)) == (asked in names, names, len(names))


@given(st.lists(st.lists(st.integers(0, 5), max_size=6), min_size=2, max_size=5))
def test_an_index_follows_each_edit_and_leaves_the_one_before_as_it_was(editions):
    names = [from_text(f"n{each}.example") for each in range(60)]
    lists = [NameSet(names[start : start + 35]) for start in range(0, 30, 5)]
    indexes = [None]
    for edition in editions:
        indexes.append(NameIndex([*enumerate(lists[each] for each in edition)], indexes[-1]))
    for edition, index in zip(editions, indexes[1:], strict=True):
        for name in names:
            holders = {at for at, each in enumerate(edition) if name in lists[each]}
            assert holders <= set(index.positions(name)) <= set(range(len(edition)))
        assert sum(map(len, index._buckets)) == 35 * len(set(edition))


def test_an_edit_reads_only_the_lists_that_changed(monkeypatch):
    selector = VersionSelector(ClusterNames())
    others = [stored(blocklist(name, 10_000)) for name in "abc"]
    selector.select([*others, stored(policy("d", deny(domains="old.example")))])
    before, read, read_all = selector.rule_set(), [], NameSet.__iter__
    selector.select([*others, stored(policy("d", deny(domains="new.example")))])
    monkeypatch.setattr(NameSet, "__iter__", lambda it: read.append(len(it)) or read_all(it))
    after = selector.rule_set(before=before)
    assert sum(read) == 20_002  # the filter takes that many in full, however many follow
    found = [
        [bool(rules.concerning(from_text(f"{name}.example"))) for name in ("old", "new", "7.c")]
        for rules in (before, after)
    ]
    assert found == [[True, False, True], [False, True, True]]


def test_long_lists_match_exactly_though_the_filter_gets_coarser():
    listed = [f"n{each}.t{each % 7}" for each in range(0, 3000, 2)]
    rules = in_force(policy("p", deny(domains=listed[:1000]), deny(names=listed[1000:])))
    rules = RuleSet(rules.rules, max_suffixes=10)
    assert len(rules.suffixes.tails) <= 10
    for each in range(3000):
        name = from_text(f"n{each}.t{each % 7}")
        assert rules.suffixes.may_match(name) or each % 2
        assert [it.label for it in rules.concerning(name)] == [f"p/r{each // 2000}"][each % 2 :]


def test_a_verdict_knows_whether_status_holds_the_version_in_force():
    old, new = blocklist("a", 1), blocklist("a", 2)
    for found, is_saved in (
        (accepted(old), True),
        (at(1, old), False),
        (at(2, new, at(1, old)), False),
        (at(1, new, at(1, old)), False),
        (at(3, old, at(1, old)), False),
        (at(2, policy("a", deny(domains=".")), at(1, old)), True),
    ):
        verdict = VersionSelector(ClusterNames()).select([found])["a"]
        assert verdict.saved is (found.status.last_good if is_saved else None)


def test_a_node_cache_unpacks_only_as_many_policies_as_it_reads():
    unreadable = stored(blocklist("z", 1))
    unreadable.packed = PackedSpec("", b"not gzip")
    held = at(2, policy("a", deny(names="*.New.example.")), at(1, blocklist("a", 1)))
    assert set(islice(covered_domains([unreadable, held]), 2)) == {"new.example", "0.a.example"}


def test_a_node_cache_is_sent_every_name_for_a_long_list_which_is_not_unpacked():
    long = stored(blocklist("a", 2001))
    assert "." in covered_domains([at(2, blocklist("a", 1), at(1, blocklist("a", 2001)))])
    long.packed = msgspec.structs.replace(long.packed, data=b"not gzip")
    assert list(covered_domains([long])) == ["."]


@pytest.mark.parametrize(
    ("match", "whom"),
    [
        ({}, "everyone"),
        ({"namespaces": ["b", "a"]}, "clients in namespace a, b"),
        ({"exceptSources": "10.0.0.0/8"}, "clients outside 10.0.0.0/8"),
        (
            {"sources": "10.0.0.0/8", "exceptSources": "10.0.0.0/16"},
            "clients in 10.0.0.0/8 (apart from 10.0.0.0/16)",
        ),
    ],
)
def test_a_diff_says_for_whom_a_name_changes_also_behind_a_rewrite(match, whom):
    moved = rewrite(WEB, names="shop.example")
    before, after = (
        ZONE.under(in_force(policy("p", moved, *more))) for more in ([], [deny(names=WEB, **match)])
    )
    found = answer_diff(before, after, {"shop.example.": (), "other.example.": ()}).changes
    assert [(it.name, it.clients, it.before, it.after) for it in found] == [
        ("shop.example.", whom, old, "NXDOMAIN") for old in ("A 10.96.0.7", "no records")
    ]


def test_a_diff_shows_a_ttl_and_each_namespace_of_a_rewrite():
    def changes(taken, name):
        found = answer_diff(ZONE, ZONE.under(in_force(policy("p", taken))), {f"{name}.": ()})
        return [(it.clients, it.after) for it in found.changes if "A" in it.types]

    assert changes(rule("ttl", {"min": 60}, names=WEB), WEB) == [
        ("everyone", "A 10.96.0.7 (TTL 60)")
    ]
    assert changes(rule("ttl", {"max": 60}, names=WEB), WEB) == []
    own = rewrite("web.{namespace}.svc.cluster.local", names="web.example")
    assert changes(own, "web.example") == [("clients in namespace shop", "A 10.96.0.7")]
