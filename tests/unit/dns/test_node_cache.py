"""Queries that a node cache sends for a pod: whose they are, and whether it may keep the reply."""

import itertools
import socket
import time

import dns.edns
import dns.flags
import dns.message
import dns.query
import pytest

from dataplane.dns.limits import Limits
from dataplane.dns.message.wire import parse_query
from dataplane.dns.request import ANONYMOUS, Asker
from dataplane.dns.resolve.node_cache import KEY_OPTION, USUAL_QUERY
from tests.support.dns import service
from tests.support.dns_policy import answer, in_force, lines, packed, policy, rewrite, rule
from tests.support.dns_server import Running, namespace
from tests.support.dns_upstream import Upstream, answering, denial, reply_to
from tests.support.waiting import eventually

KEY = bytes(range(16))
NODE, LISTENING = "127.0.2.1", "169.254.20.10"
SANDBOX, SANDBOX_V6, SHOP = "127.0.1.1", "fd00::1", "127.0.1.2"
PODS = {SANDBOX: "sandbox", SANDBOX_V6: "sandbox", SHOP: "shop"}
WEB = "web.shop.svc.cluster.local"
FOUND = ["NOERROR", "example.org. 0 A 192.0.2.1"]
RULES = [
    answer(rcode="REFUSED", domains="example.org", namespaces="sandbox"),
    answer(rcode="SERVFAIL", names="failing.example", namespaces="sandbox"),
    answer(rcode="NXDOMAIN", names="missing.example", sources=f"{SANDBOX}/32"),
    answer(names="typed.example", types="AAAA", namespaces="sandbox"),
    answer(rcode="REFUSED", names="nodes.example", exceptSources=f"{NODE}/32"),
    answer("CNAME example.org", names="alias.example"),
    answer("CNAME chain.example", names="long.example"),
    rewrite("long.example", names="renamed.example"),
    answer("A 192.0.2.7", names="fixed.example"),
    rule("pass", names="empty.example", namespaces="sandbox"),
]


def outside(query):
    name = str(query.question[0].name)
    if name == "chain.example.":
        return reply_to(query, "30 CNAME example.org.", "example.org. 30 A 192.0.2.1")
    if name == "empty.example.":
        return reply_to(query)
    return denial(query) if name == "gone.example." else answering("30 A 192.0.2.1")(query)


def prepare(running):
    askers = {packed(address): Asker(name, True) for address, name in PODS.items()}
    server = running.server
    server.pipeline.askers.know_pods(lambda address: askers.get(address, ANONYMOUS))
    server.pipeline.search_in(())
    server.resolver.node_caches.keys = {KEY: {packed(LISTENING)}}
    running.call(server.enforce, in_force(policy("site", *RULES)))


@pytest.fixture(scope="module")
def rig():
    objects = *map(namespace, ("shop", "sandbox")), service("shop", "web", clusterIP="10.96.0.7")
    with Upstream(outside) as upstream, Running(objects, [upstream]) as running:
        prepare(running)
        running.upstream = upstream
        yield running


def subnet(address, bits=None):
    return dns.edns.ECSOption(address, bits or 8 * len(packed(address)))


def key(value=KEY):
    return dns.edns.GenericOption(KEY_OPTION, value)


def query_for(name, *options, type_="A"):
    return dns.message.make_query(name, type_, use_edns=0, options=options)


def ask(rig, query, source=NODE, send=dns.query.tcp):
    return send(query, rig.address[0], 20, rig.port, source)


def ttls(reply):
    return {each.ttl for section in (reply.answer, reply.authority) for each in section}


@pytest.mark.parametrize("send", [dns.query.udp, dns.query.tcp])
def test_rules_and_observers_see_the_pod_on_both_paths(rig, stack, send):
    seen = []
    stack.enter_context(rig.server.observed_by(seen.append))
    wanted = [(SHOP, FOUND), (SANDBOX, ["REFUSED"]), (SANDBOX_V6, ["REFUSED"])] * 2
    for pod, result in wanted:
        assert lines(ask(rig, query_for("example.org", key(), subnet(pod)), send=send)) == result
    eventually(lambda: [each.client for each in seen] == [packed(pod) for pod, _ in wanted])
    assert [each.seconds for each in seen[3:]] == [0] * 3  # as only the fast path reports it
    assert rig.upstream.seen and not any(each.query.options for each in rig.upstream.seen)


@pytest.mark.parametrize(
    ("source", "options", "client"),
    [
        (NODE, [subnet(SHOP)], NODE),  # a pod's own query, masqueraded
        (NODE, [key(bytes(16)), subnet(SHOP)], NODE),
        (NODE, [key()], NODE),
        (NODE, [key(), subnet(SHOP, 31)], NODE),
        (NODE, [key(), subnet(LISTENING)], NODE),
        (NODE, [subnet(SANDBOX), subnet(SHOP), key()], SANDBOX),
        (NODE, [key(), dns.edns.GenericOption(10, bytes(8)), key(b""), subnet(SHOP)], SHOP),
        (SANDBOX, [subnet(SHOP)], SANDBOX),
        (SANDBOX, [key(), subnet(SHOP)], SANDBOX),
    ],
)
@pytest.mark.parametrize("send", [dns.query.udp, dns.query.tcp])
def test_only_a_node_with_the_key_is_believed(rig, stack, send, source, options, client):
    seen = []
    stack.enter_context(rig.server.observed_by(seen.append))
    reply = ask(rig, query_for("nodes.example", *options), source, send)
    assert lines(reply)[0] == ("NOERROR" if client == NODE else "REFUSED")
    eventually(lambda: [each.client for each in seen] == [packed(client)])


@pytest.mark.parametrize("pod", [SANDBOX, SANDBOX_V6])
def test_the_shortcut_for_the_usual_query_reads_what_the_parser_reads(rig, pod):
    def compare():
        responder, node = rig.server.responder(tcp=False), packed(NODE)
        usual = query_for(WEB, key(), subnet(pod)).to_wire()
        assert USUAL_QUERY.fullmatch(usual) and responder.at_once(usual, 0.0, node)
        for at, value in itertools.product(range(len(usual)), (0, 1, 8, 32)):
            packet = usual[:at] + bytes([value]) + usual[at + 1 :]
            if (query := parse_query(packet)) and not query.rejection:
                caches = responder.node_caches
                assert caches.sender_of(packet, node) == caches.client_of(query, node)
            else:
                assert responder.at_once(packet, 0.0, node) is None

    rig.call(compare)


def test_an_odd_query_is_still_the_pods(rig):
    query = query_for("\\000.example.org", key(), subnet(SANDBOX))
    query.additional = reply_to(query, "0 TXT a").answer
    assert lines(ask(rig, query)) == ["REFUSED"]


@pytest.mark.parametrize(
    ("name", "type_", "may_be_kept"),
    [
        (WEB, "A", True),
        (f"no-{WEB}", "A", True),
        ("fixed.example", "A", True),
        ("other.example", "A", True),
        ("typed.example", "A", True),
        ("typed.example", "AAAA", False),
        ("example.org", "A", False),
        ("example.org", "TXT", False),
        ("missing.example", "A", False),
        ("empty.example", "A", False),
        ("alias.example", "A", False),
        ("long.example", "A", False),
        ("renamed.example", "A", False),
        ("www.example.shop.svc.cluster.local", "A", False),
        ("www.example.shop.svc.cluster.local", "AAAA", False),
        ("gone.example.shop.svc.cluster.local", "A", False),
        ("www.example.sandbox.svc.cluster.local", "A", False),
        ("www.example.shop.svc.cluster.local", "TXT", True),
        ("www.example.\\200.svc.cluster.local", "A", True),
    ],
)
def test_only_an_answer_that_is_the_same_for_all_may_be_kept(rig, name, type_, may_be_kept):
    direct = ask(rig, query_for(name, type_=type_), SHOP)
    for option in (key(), key(), key(bytes(16))):
        reply = ask(rig, query_for(name, option, subnet(SHOP), type_=type_))
        assert ttls(reply) and (0 not in ttls(reply) if may_be_kept else ttls(reply) == {0})
        if option == key():
            assert (reply.rcode(), reply.answer) == (direct.rcode(), direct.answer)


def test_a_failure_for_one_pod_is_marked_so_that_it_is_not_kept(rig):
    reply = ask(rig, query_for("failing.example", key(), subnet(SANDBOX)))
    assert lines(reply) == ["SERVFAIL"] and reply.flags & dns.flags.TC
    assert not ask(rig, query_for("failing.example"), SANDBOX).flags & dns.flags.TC


def test_a_pod_that_asks_by_itself_keeps_its_ttl(rig):
    assert ttls(ask(rig, query_for("missing.example"), SANDBOX)) == {60}


@pytest.mark.parametrize("send", [dns.query.udp, dns.query.tcp])
def test_each_pod_has_its_own_turns(serve, monkeypatch, send):
    prepare(rig := serve())  # on the shared one, the end of an earlier connection takes a turn too
    clients, turns = [], rig.server.scheduler
    run = turns.run
    monkeypatch.setattr(turns, "run", lambda *given: (clients.append(given[0]), run(*given)))
    for pod in (SHOP, SANDBOX):
        name = f"{pod}.{send.__name__}.example"  # a new one, which takes the general path
        ask(rig, query_for(name, key(), subnet(pod)), send=send)
    assert list(dict.fromkeys(clients)) == [packed(SHOP), packed(SANDBOX)]


def test_a_pod_that_takes_many_connections_of_the_cache_loses_its_own(serve, stack):
    prepare(server := serve(limits=Limits(tcp_connections=12, tcp_displace_seconds=60)))

    def connect():
        return stack.enter_context(socket.create_connection(server.address, 20, (NODE, 0)))

    def ask_on(connection, pod):
        dns.query.send_tcp(connection, query_for("fixed.example", key(), subnet(pod)))
        return lines(dns.query.receive_tcp(connection, time.time() + 20)[0])[0]

    assert ask_on(quiet := connect(), SHOP) == "NOERROR"
    for _ in range(30):
        ask_on(connect(), SANDBOX)
    assert ask_on(quiet, SHOP) == ask_on(connect(), SHOP) == "NOERROR"
