"""The fast path only remembers: over every step, it gives the general path's message and counts."""

from collections import Counter

import dns.message
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dataplane.dns.forward.cache import key_suffix
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.message.names import ROOT, from_text, to_text
from dataplane.dns.message.records import address_record
from dataplane.dns.message.response import parse_response
from dataplane.dns.request import ANONYMOUS, Asker
from tests.support.dns_fuzzing import essence, sample_authority
from tests.support.dns_policy import answer, general, in_force, packed, policy, rewrite, rule
from tests.support.dns_server import without_sockets
from tests.support.dns_upstream import answering

Z = "default.svc.cluster.local"
OUTSIDE = "a.example", "b.a.example", "x.test"
NAMES = *OUTSIDE, f"web.{Z}", f"db.{Z}", f"out.{Z}", f"new.{Z}", f"a.example.{Z}", "host.example"
TYPES = "A", "AAAA", "SRV", "TXT", "ANY"
PODS = {packed("10.0.0.1"): Asker("default", True), packed("10.0.1.1"): Asker("other", True)}
CLIENTS = *PODS, packed("fd00::1")
NEW_SERVICE = [address_record(from_text(f"new.{Z}"), 5, packed("10.96.0.9"))]

names = st.sampled_from(NAMES)
matches = st.builds(
    dict.__or__,
    st.sampled_from(
        [
            {"names": "*.example"},
            {"domains": "."},
            {"regex": "^[ab]"},
            {"regex": r"\.a\.example\.$"},
        ]
    )
    | st.builds(dict, names=st.lists(names, min_size=1, max_size=4)),
    st.sampled_from(
        [
            *[{}] * 3,
            {"types": "A"},
            {"exceptDomains": "a.example"},
            {"namespaces": "other"},
            {"sources": "10.0.0.0/24"},
            {"exceptSources": "::/0"},
        ]
    ),
)
actions = st.builds(rewrite, names, st.booleans()) | st.sampled_from(
    [
        rule("pass"),
        rule("dns64"),
        rule("ttl", {"min": 7, "max": 20}),
        rewrite("web.{namespace}.svc.cluster.local"),
        rule("forward", {"maxTTL": 5}),
        answer(rcode="NXDOMAIN"),
        answer(rcode="REFUSED"),
        answer("A 192.0.2.7", "A 192.0.2.8", f"TXT {'x' * 600}"),
        answer(f"CNAME db.{Z}"),
        answer("CNAME x.test"),
    ]
)
rules = st.builds(
    lambda action, match: action | {"match": rule("pass", **match)["match"]}, actions, matches
)
zone = rule("zone", {"file": f"@ A 192.0.2.9\n* CNAME web.{Z}."}, domains="a.example")
rule_lists = st.lists(rules | st.just(zone), max_size=4)
policies = st.builds(
    lambda audited, enforced: [policy("a", *audited, mode="Audit"), policy("p", *enforced)],
    st.just([]) | rule_lists,
    rule_lists,
)
forms = st.sampled_from([{}, {"payload": 1232}, {"want_dnssec": True}])

NOW = 1e12  # ahead of the general path's clock, so that no TTL counts down


def fill_cache(server, dnssec_ok, forwarding=None):
    """Each route has other answers, so that a mix-up shows."""
    upstream = answering("30 A 192.0.2.1", f"30 A 192.0.2.{3 if forwarding else 2}")
    for name in OUTSIDE:
        for type_ in TYPES:
            query = dns.message.make_query(name, type_)
            wire_name, code = from_text(name), int(query.question[0].rdtype)
            entry = parse_response(upstream(query).to_wire(), wire_name, code, dnssec_ok)
            key = (
                wire_name + key_suffix(code, 0, dnssec_ok) + server.forwarder.routes.tag(forwarding)
            )
            server.cache.put(key, entry, NOW)


def one_by_one(rules, name):
    """The rules that concern a name, found without any index."""
    fitting = (each for each in rules if each.match.fits_name(name))
    text = to_text(name).encode()
    return tuple(it for it in fitting if it.match.regex is None or it.match.regex.search(text))


def test_both_paths_agree_while_rules_and_names_change():
    compare_paths(ran := Counter())
    assert set(ran) == {"repeat", "kept answer", "asked steps", "zone", "cache"}, ran


def counting_shortcuts(responder, ran):
    """Returns a function that offers a packet, and counts where its reply came from."""
    fast_path, made, steps = responder._fast_path, [], []
    compose = fast_path._compose
    fast_path._compose = lambda *given: (made.append(given), compose(*given))[1]
    step_result = fast_path._step_result
    fast_path._step_result = lambda *given: (steps.append(step_result(*given)), steps[-1])[1]

    def offer(packet, client):
        made.clear()
        steps.clear()
        hits = sum(fast_path._cache.hits)
        found = responder.at_once(packet, NOW, client)
        if found and not made:
            ran["repeat"] += 1
        elif found and steps:
            ran["kept answer" if steps[0].template else "asked steps"] += 1
        elif found:
            ran["cache" if sum(fast_path._cache.hits) > hits else "zone"] += 1
        return found

    return offer


@settings(max_examples=30, deadline=None)
@given(
    st.lists(policies, min_size=2, max_size=2), forms, st.booleans(), st.booleans(), st.randoms()
)
def compare_paths(ran, history, form, tcp, pods, random):
    authority = sample_authority()
    with without_sockets(authority) as server:
        list(server.route({ROOT: Forwarding((("no-address.example", 53),))}))
        fill_cache(server, bool(form.get("want_dnssec")))
        if pods:
            server.pipeline.askers.know_pods(lambda client: PODS.get(client, ANONYMOUS))
            server.pipeline.search_in(())
        responder = server.responder(tcp)
        # The same queries each time, so that what was remembered of them could outlive its cause.
        queries = [
            (dns.message.make_query(name.upper(), type_, **form).to_wire(), client)
            for name in NAMES
            for type_ in ("A", random.choice(TYPES))
            for client in random.sample(CLIENTS, 2)
        ]

        in_a_batch = counting_shortcuts(responder, ran)

        def counted(path, *arguments):
            for each in server.pipeline.policy.in_force.rules:
                each.hits = 0
            return path(*arguments), [each.hits for each in server.pipeline.policy.in_force.rules]

        def enforce(documents):
            server.enforce(rules := in_force(*documents))
            for forwarding in rules.forwardings:
                fill_cache(server, bool(form.get("want_dnssec")), forwarding)

            for name in map(from_text, NAMES):
                assert server.pipeline.policy.rules_of(name) == one_by_one(rules.rules, name)

        def compare():
            for packet, client in queries:
                early = counted(in_a_batch, packet, client)
                slow, hits = counted(general, responder, packet, client)
                late = [counted(in_a_batch, packet, client) for _ in range(2)]
                for fast, fast_hits in (early, *late):
                    if fast is not None and fast != slow:
                        assert essence(fast) == essence(slow)
                    assert fast_hits == (hits if fast else [0] * len(hits))

        enforce(history[0])
        compare()
        authority.update(NEW_SERVICE, ())
        compare()
        enforce(history[1])
        compare()


@settings(max_examples=30, deadline=None)
@given(rule_lists, rule_lists, st.sampled_from(["a", "z"]))
def test_audit_changes_no_answer_and_counts_the_rule_that_would_decide(audited, enforced, name):
    def run(*documents):
        """For each query its reply, and the first rule that took it or would have."""
        server.enforce(rules := in_force(policy("p", *enforced), *documents))
        for forwarding in rules.forwardings:
            fill_cache(server, False, forwarding)
        seen = []
        with server.observed_by(seen.append):
            for packet, client in queries:
                general(responder, packet, client)
        return [essence(each.reply) for each in seen], [it.rules[:1] for it in seen]

    queries = [
        (dns.message.make_query(each, type_).to_wire(), client)
        for each in NAMES
        for type_, client in zip(("A", "AAAA", "A"), CLIENTS, strict=True)
    ]
    with without_sockets(sample_authority()) as server:
        list(server.route({ROOT: Forwarding((("no-address.example", 53),))}))
        fill_cache(server, False)
        server.pipeline.askers.know_pods(lambda client: PODS.get(client, ANONYMOUS))
        server.pipeline.search_in(())
        responder = server.responder(tcp=True)
        replies, first = run(policy(name, *audited, mode="Audit"))
        assert replies == run()[0]
        really = run(policy(name, *audited))[1]
    assert [[it.label for it in each] for each in first] == [
        [it.label for it in each] for each in really
    ]


@pytest.mark.parametrize(
    "taken",
    [
        rule("pass", names=f"web.{Z}"),
        rewrite(f"db.{Z}", names="a.example"),
        rewrite("x.test", names="a.example", namespaces="default"),
        answer("CNAME x.test", names="a.example"),
        answer(rcode="REFUSED", names="a.example", sources="10.0.0.0/8"),
        zone | {"match": {"domains": ["a.example"], "names": ["a.example"]}},
    ],
)
def test_the_second_query_for_a_rule_takes_the_fast_path_and_is_observed(taken):
    packet = dns.message.make_query(taken["match"]["names"][0], "A").to_wire()
    with without_sockets(sample_authority()) as server:
        list(server.route({ROOT: Forwarding((("no-address.example", 53),))}))
        fill_cache(server, False)
        server.pipeline.askers.know_pods(PODS.get)
        server.enforce(in_force(policy("p", taken)))
        responder, seen = server.responder(tcp=True), []
        with server.observed_by(seen.append):
            general(responder, packet, CLIENTS[0])
            assert responder.at_once(packet, 0.0, CLIENTS[0]) is not None
    told = {(each.client, *each.question, each.rule) for each in seen}
    assert len(seen) == 2
    assert told == {(CLIENTS[0], from_text(taken["match"]["names"][0]), 1, "p/r0")}


def test_a_rule_for_all_clients_is_remembered_for_a_listener_that_reads_no_sources():
    packet = dns.message.make_query("a.example", "A").to_wire()
    with without_sockets(sample_authority()) as server:
        server.enforce(in_force(policy("p", rewrite(f"web.{Z}", names="a.example"))))
        responder = server.responder(tcp=False)
        assert not server.pipeline.askers.matter
        assert general(responder, packet, CLIENTS[0]) == responder.at_once(packet, 0.0)


def test_a_query_that_is_only_audited_keeps_the_fast_path_and_counts_once_for_each_policy():
    blocked = answer(rcode="NXDOMAIN", domains="example")
    documents = policy("a", blocked, blocked, mode="Audit"), policy("b", blocked, mode="Audit")
    with without_sockets(sample_authority()) as server:
        fill_cache(server, False)
        server.enforce(rules := in_force(*documents))
        assert server.responder(tcp=False).at_once(
            dns.message.make_query("a.example", "A").to_wire(), 0.0
        )
    assert [each.hits for each in rules.rules] == [1, 0, 1]
