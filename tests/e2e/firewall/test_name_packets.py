"""Rules by name, with real lookups and connections. No test here needs an API server."""

import socket
import time
from itertools import pairwise
from pathlib import Path

import dnslib
import pytest
from prometheus_client import REGISTRY

from controllers.agent.firewalls.compiler import Compiled
from controllers.agent.flows import read_flows
from controllers.agent.names.ledger import Limits
from dataplane.dns.message.marks import TEAM_SET
from dataplane.dns.message.names import to_text
from dataplane.nft.compile import lookups
from dataplane.nft.model.rules import Firewall, Match, Rule
from dataplane.nft.netlink import kernel
from dataplane.nft.netlink.expressions import expressions_in
from dataplane.nft.netlink.queue import Queue
from tests.e2e.firewall.names import (
    PORT,
    Loaded,
    Resolver,
    fetch,
    look_up,
    mirrors,
    new_address,
    redirect,
    reply_to,
)
from tests.e2e.firewall.nft_versions import RELEASES, nft
from tests.e2e.firewall.pods import add_pod_network, plug_in, send_as
from tests.e2e.firewall.site import (
    DROPPED,
    NODE,
    OFFICE,
    PASSES,
    POD,
    STRANGER,
    connect,
    listening,
    open_socket,
)
from tests.support.waiting import eventually, eventually_equal

MARK = f'{to_text(TEAM_SET)} 0 TXT "x"'
CLUSTER_IP, STUB, CACHE = "100.127.0.10", "127.0.0.53", "169.254.20.10"


def allowing(*names, **fields):
    ports = ((PORT, PORT + 1),)
    named = Rule("named", "Allow", Match("Egress", "TCP", ports, destination_names=names))
    rest = Rule("rest", "Deny", Match("Egress", "TCP", ports))
    return Firewall("f", (named, rest) if names else (rest,), **fields)


MIRROR = allowing("mirror.example", "*.cdn.example")


@pytest.fixture
def dns(site):
    with mirrors(site), Resolver(site.outside, OFFICE[4]) as made:
        yield made


@pytest.fixture
def agent(site, dns, tmp_path):
    with Loaded(site.node, folder=tmp_path) as made:
        made.load(MIRROR)
        yield made


def test_the_first_connection_passes_in_each_family_and_by_each_transport(site, dns, agent):
    with Resolver(site.outside, OFFICE[6]):
        for server in OFFICE.values():
            for family in (4, 6):
                for tcp in (False, True):
                    how = family, server, tcp
                    assert fetch(site.node, "Mirror.Example", *how) == PASSES
                    assert fetch(site.node, "a.b.cdn.example", *how) == PASSES
    for name in "cdn.example", "a.mirror.example", "xcdn.example":
        assert fetch(site.node, name) == DROPPED
    assert connect(site.node, new_address(), PORT) == DROPPED


def test_a_reply_in_many_segments_or_fragments_is_read_whole(site, dns, agent):
    for tcp, piece in (True, 1), (True, 1 << 16), (False, 0):
        count, dns.piece = 3 if piece == 1 else 200, piece
        dns.zone["mirror.example"] = [f"mirror.example 0 A {new_address()}" for _ in range(count)]
        assert fetch(site.node, "mirror.example", tcp=tcp) == PASSES


@pytest.mark.parametrize(
    ("names", "outcome"),
    [
        (["mirror.example", "a.example", "b.example"], PASSES),
        (["mirror.example.ci.svc.cluster.local", "mirror.example", "a.example"], PASSES),
        (["hostile.example", "mirror.example"], DROPPED),
        (["mirror.example", "own.team.svc.cluster.local"], DROPPED),
    ],
)
def test_a_chain_counts_for_the_name_that_was_asked(site, dns, agent, names, outcome):
    aliases = [f"{name} 30 CNAME {target}." for name, target in pairwise(names)]
    stray = new_address()
    addresses = f"stray.example 30 A {stray}", f"{names[-1]} 30 A {new_address()}"
    dns.zone[names[0]] = [*aliases, *addresses]
    assert fetch(site.node, names[0]) == outcome
    assert connect(site.node, stray, PORT) == DROPPED


def test_a_cache_may_ask_for_only_the_end_of_a_chain_that_it_has_seen(site, dns, agent):
    assert fetch(site.node, "edge.example") == DROPPED
    dns.zone["mirror.example"] = ["mirror.example 300 CNAME edge.example."]
    look_up(site.node, "mirror.example")
    agent.learner.stop()
    agent.start()
    assert fetch(site.node, "edge.example") == PASSES


def test_what_a_team_has_set_opens_nothing_even_once_a_stub_has_dropped_the_mark(site, dns, agent):
    agent.load(MIRROR, trusted=[OFFICE[4], STUB])
    with Resolver(site.node, STUB) as stub:
        assert fetch(site.node, "mirror.example", server=STUB) == PASSES
        stub.zone["mirror.example"] = [f"mirror.example 30 A {new_address()}"]
        dns.zone["mirror.example"] = [*stub.zone["mirror.example"], MARK]
        assert fetch(site.node, "mirror.example") == DROPPED
        assert fetch(site.node, "mirror.example", server=STUB) == DROPPED


def test_a_resolver_counts_by_the_address_that_was_asked(site, dns, agent):
    site.node.ip(f"address add {CACHE} dev lo")
    site.node.nft(f"""table ip others {{
        chain raw {{ type filter hook output priority raw;
            ip daddr {CACHE} notrack; ip saddr {CACHE} notrack; }}
        chain nat {{ type nat hook output priority -100;
            ip daddr {CLUSTER_IP} meta l4proto {{ tcp, udp }} dnat to {STRANGER[4]}:1053; }}
    }}""")
    with Resolver(site.outside, STRANGER[4], 1053), Resolver(site.node, CACHE):
        for trusted, outcome in ([OFFICE[4], STRANGER[4]], DROPPED), ([CLUSTER_IP, CACHE], PASSES):
            agent.load(MIRROR, trusted=trusted, endpoints=[(STRANGER[4], 1053)])
            for server in CLUSTER_IP, CACHE:
                for tcp in False, True:
                    assert fetch(site.node, "mirror.example", 4, server, tcp) == outcome


@pytest.mark.parametrize("family", [4, 6])
def test_a_service_that_takes_a_resolvers_address_opens_nothing(site, agent, family):
    resolver, pod, other_node = OFFICE[family], POD[family], STRANGER[family]
    servers = {
        (site.pod, pod, 1053): PASSES,
        (site.pod, pod, 53): DROPPED,
        (site.outside, other_node, 1053): DROPPED,
        (site.outside, resolver, 30053): DROPPED,  # a NodePort of a node that is trusted
    }
    agent.load(MIRROR, endpoints=[(pod, 1053)])
    for server, outcome in servers.items():
        redirect(site.node, resolver, *server[1:])
        with Resolver(*server):
            for tcp in False, True:
                assert fetch(site.node, "mirror.example", 4, resolver, tcp) == outcome, server


def test_a_resolver_may_lead_to_a_process_of_the_node_as_dockers_does(site, agent):
    redirect(site.node, OFFICE[4], "127.0.0.11", 1053)
    with Resolver(site.node, "127.0.0.11", 1053):
        assert fetch(site.node, "mirror.example") == PASSES


@pytest.mark.parametrize("family", [4, 6])
@pytest.mark.parametrize("way", ["routed", "bridged", "tagged"])
def test_a_pod_cannot_answer_in_the_name_of_the_dns_pod_beside_it(site, agent, family, way):
    endpoint, other = ({4: f"10.77.0.{last}", 6: f"fd77::{last}"} for last in (2, 3))
    query = dnslib.DNSRecord.question("mirror.example").pack()
    forged, true = reply_to(query, {}), reply_to(query, {})
    add_pod_network(site)
    redirect(site.node, OFFICE[family], endpoint[family])
    agent.load(MIRROR, endpoints=[(endpoint[family], 53)])
    with (
        plug_in(site.node, 2, endpoint, way != "routed") as dns_pod,
        plug_in(site.node, 3, other, way != "routed") as forger,
        open_socket(dns_pod, OFFICE[family], socket.SOCK_DGRAM) as server,
        open_socket(site.node, OFFICE[family], socket.SOCK_DGRAM) as client,
    ):
        server.bind((endpoint[family], 53))
        server.settimeout(30), client.settimeout(30)
        client.sendto(query, (OFFICE[family], 53))
        _, origin = server.recvfrom(512)
        send_as(forger, (endpoint[family], 53), origin, forged, tagged=way == "tagged")
        assert client.recv(512) == forged
        server.sendto(true, origin)
        assert client.recv(512) == true
    addresses = (socket.inet_ntoa(each[-4:]) for each in (forged, true))
    assert [connect(site.node, each, PORT) for each in addresses] == [DROPPED, PASSES]


def test_a_dns_pod_counts_on_a_bridge_that_names_no_ports(site, agent):
    add_pod_network(site)
    site.node.sysctl("bridge/bridge-nf-call-iptables", 0)
    agent.load(MIRROR, trusted=["10.77.0.2"])
    with plug_in(site.node, 2, {4: "10.77.0.2"}, True) as pod, Resolver(pod, "10.77.0.2"):
        assert fetch(site.node, "mirror.example", 4, "10.77.0.2") == PASSES


def test_a_reply_counts_only_for_the_query_that_was_sent(site, agent):
    asked = dnslib.DNSRecord.question("mirror.example")
    other_id = dnslib.DNSRecord(dnslib.DNSHeader(id=asked.header.id ^ 1), q=asked.q)
    other_name = dnslib.DNSRecord(asked.header, q=dnslib.DNSQuestion("a.cdn.example"))
    agent.load(MIRROR, trusted=[STRANGER[4]])
    with (
        open_socket(site.outside, NODE[4], socket.SOCK_DGRAM) as server,
        open_socket(site.node, NODE[4], socket.SOCK_DGRAM) as client,
    ):
        server.bind((STRANGER[4], 53))
        client.sendto(asked.pack(), (STRANGER[4], 53))
        _, origin = server.recvfrom(512)
        outcomes = []
        for query in other_id, other_name, asked, asked:
            server.sendto(reply_to(query.pack(), {}), origin)
            address = str(dnslib.DNSRecord.parse(client.recv(512)).a.rdata)
            outcomes.append(connect(site.node, address, PORT))
    assert outcomes == [DROPPED, DROPPED, PASSES, DROPPED]


def test_an_address_closes_after_its_grace_unless_renewed_and_no_connection_breaks(site, dns):
    short, renewed = new_address(), new_address()
    with Loaded(site.node, Limits(grace=1)) as agent, listening(site.outside, "::", 444) as server:
        agent.load(MIRROR)
        dns.zone["a.cdn.example"] = [f"a.cdn.example 1 A {each}" for each in (renewed, short)]
        started = time.monotonic()
        look_up(site.node, "a.cdn.example")
        with open_socket(site.node, short, socket.SOCK_STREAM) as client:
            client.connect((short, 444))
            dns.zone["a.cdn.example"] = [f"a.cdn.example 300 A {renewed}"]
            look_up(site.node, "a.cdn.example")
            eventually_equal(lambda: connect(site.node, short, PORT), DROPPED)
            assert time.monotonic() - started > 2
            client.send(b"still")
            with server.accept()[0] as accepted:
                assert accepted.recv(9) == b"still"
        assert connect(site.node, renewed, PORT) == PASSES


def test_addresses_follow_edits_and_outlast_a_flush(site, agent):
    mirror, cdn, late = (
        look_up(site.node, name)[0] for name in ("mirror.example", "a.cdn.example", "late.example")
    )

    def outcomes():
        return [connect(site.node, each, PORT) for each in (mirror, cdn, late)]

    agent.load(allowing("mirror.example", "late.example"))
    assert outcomes() == [PASSES, DROPPED, PASSES]
    site.node.nft("flush ruleset")
    agent.run(agent.table.check())
    assert outcomes() == [PASSES, DROPPED, PASSES]


def test_a_new_agent_goes_on_from_the_table_alone_and_within_the_same_bound(site, dns):
    with Loaded(site.node, Limits(grace=300, node=2)) as agent:
        agent.load(allowing("mirror.example", *(f"{n}{'x' * 50}.example" for n in range(9))))
        first, second = (look_up(site.node, "mirror.example")[0] for _ in range(2))
        agent.learner.stop()
        assert fetch(site.node, "mirror.example") == DROPPED
        assert [connect(site.node, each, PORT) for each in (first, second)] == [PASSES, PASSES]
        agent.start()
        assert fetch(site.node, "mirror.example") == PASSES
        assert sorted(connect(site.node, it, PORT) for it in (first, second)) == [DROPPED, PASSES]


def test_a_stuck_agent_stops_no_lookup_and_catches_up(site, agent):
    def answered():
        try:
            return look_up(site.node, "mirror.example", patience=0.3)
        except TimeoutError:
            return None

    with agent.learner._lock:
        (address,) = eventually(answered)
        assert connect(site.node, address, PORT) == DROPPED
    eventually_equal(lambda: connect(site.node, address, PORT), PASSES)


def test_a_flood_of_large_replies_is_read_only_in_part(site, dns, agent):
    def large(query):
        name = dnslib.DNSRecord.parse(query).q.qname
        lines = [f"{name} 0 A {new_address()}" for _ in range(250)]
        return reply_to(query, {str(name).removesuffix("."): lines})

    queries = [dnslib.DNSRecord.question(f"{n}.cdn.example").pack() for n in range(40)]
    replies = [large(each) for each in queries]
    agent.load(MIRROR, trusted=[STRANGER[4]])
    with (
        open_socket(site.outside, NODE[4], socket.SOCK_DGRAM) as server,
        open_socket(site.node, NODE[4], socket.SOCK_DGRAM) as client,
    ):
        server.bind((STRANGER[4], 53))
        with agent.learner._lock:  # so that they wait together
            for query, reply in zip(queries, replies, strict=True):
                client.sendto(query, (STRANGER[4], 53))
                server.sendto(reply, server.recvfrom(512)[1])
        client.recv(8192)
    eventually(
        lambda: REGISTRY.get_sample_value(
            "netsteward_firewall_dns_replies_total", {"result": "skipped"}
        )
    )
    assert connect(site.node, str(dnslib.DNSRecord.parse(replies[0]).a.rdata), PORT) == PASSES


def test_a_queue_that_another_program_has_is_named_and_taken_once_it_is_free(site, dns):
    with Loaded(site.node) as agent, site.node.entered():
        with Queue(lookups.QUEUE, fail_open=True):
            agent.load(MIRROR)
            assert "another program" in agent.learner.problem
        agent.learner.check()
        assert (agent.learner.problem, fetch(site.node, "mirror.example")) == (None, PASSES)


def test_an_audit_names_its_flows_also_after_a_restart(site, dns, agent):
    audit, shared = allowing(audit=True), new_address()
    agent.load(audit)
    for name in "a.example", "b.example":
        dns.zone[name] = [f"{name} 0 CNAME edge.example.", f"edge.example 0 A {shared}"]
        assert fetch(site.node, name) == PASSES
    connect(site.node, unnamed := new_address(), PORT)
    loaded = [Compiled(audit, *agent.table.content.sections.values(), "")]
    agent.learner.stop()
    agent.start()
    with site.node.entered():
        flows = read_flows("node", loaded, agent.learner.names(), {}).flows
    named = {each.destination: each.names for each in flows}
    assert named == {shared: ["a.example", "b.example"], unnamed: []}


def test_a_table_without_names_or_an_audit_holds_nothing(site, agent):
    agent.load(allowing())
    assert lookups.KEY not in site.table()


@pytest.mark.parametrize("version", RELEASES)
def test_each_nft_lists_the_table(site, agent, version):
    (address,) = look_up(site.node, "mirror.example")
    site.node.run(nft(version), "--json", "list", "ruleset")
    listed = site.node.run(nft(version), "list", "ruleset")
    assert address in listed
    # Where only iptables' target can queue, nft cannot load that one rule.
    lines = [each for each in listed.splitlines() if "queue" not in each.lower()]
    site.pod.run(nft(version), "--file", "-", stdin="\n".join(lines) + "\n")


def test_a_kernel_that_has_the_statement_queue_needs_no_target_of_iptables(site, agent):
    with site.node.entered():
        code = b"".join(getattr(each, "code", b"") for each in kernel.objects())
    used = {name for name, _ in expressions_in(code)} & {"queue", "target"}
    has_statement = " nft_queue_eval" in Path("/proc/kallsyms").read_text()
    assert used == {"queue" if has_statement else "target"}
