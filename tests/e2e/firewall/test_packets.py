"""Real TCP, UDP and ICMP through the rendered table."""

import re
import socket
import struct
from ipaddress import ip_network

import pytest

from dataplane.nft.compile import render
from dataplane.nft.model.failsafes import DEFAULT_PORTS, PROBE_MARK, Failsafes
from dataplane.nft.model.rules import Firewall, Match, Rule
from dataplane.nft.netlink import changes, kernel
from tests.e2e.firewall.site import (
    DROPPED,
    GATEWAY,
    NODE,
    OFFICE,
    PASSES,
    POD,
    REFUSED,
    STRANGER,
    connect,
    listening,
    open_socket,
    ping,
    tcp,
    udp,
)
from tests.support.firewall import firewall, rule

both_families = pytest.mark.parametrize("family", [4, 6])
DENY_IN, DENY_OUT = rule("in", protocol="Any"), rule("out", protocol="Any", direction="Egress")


def load(site, *firewalls, **failsafes):
    sections = [render.section(render.section_key(each.name), each) for each in firewalls]
    commit(site, render.table(sections, Failsafes(**failsafes)))


def commit(site, objects):
    with site.node.entered():
        kernel.commit(changes.replacement(objects, {}))


@both_families
@pytest.mark.parametrize(("action", "outcome"), [("Deny", DROPPED), ("Reject", REFUSED)])
def test_the_first_match_decides_for_each_protocol(site, family, action, outcome):
    overlapping = ["198.51.100.0/25", OFFICE[4], "198.51.100.0/26", "2001:db8:1::/120", OFFICE[6]]
    office = rule("office", "Allow", "Any", sources=overlapping)
    ports = [8080, "8000-8100", "8090-8200"]
    stops = [rule(each, action, each, ports=ports) for each in ("TCP", "UDP")]
    stops += [rule(each, action, each) for each in ("ICMP", "ICMPv6")]
    load(site, firewall("a", office, *stops))
    to_node = site.outside, site.node, NODE[family]
    for send in (tcp, udp):
        assert send(*to_node, 8200, OFFICE[family]) == PASSES
        assert send(*to_node, 8200, STRANGER[family]) == outcome
        assert send(*to_node, 8201, STRANGER[family]) == PASSES
    assert ping(site.outside, NODE[family], OFFICE[family]) == PASSES
    assert ping(site.outside, NODE[family], STRANGER[family]) == outcome


@both_families
def test_egress_rules_stop_what_the_node_starts(site, family):
    to_stranger = {"direction": "Egress", "destinations": list(STRANGER.values())}
    refuse = rule("refuse", "Reject", ports=[25], **to_stranger)
    load(site, firewall("a", refuse, rule("drop", protocol="Any", **to_stranger)))
    assert tcp(site.node, site.outside, STRANGER[family], 25) == REFUSED
    assert tcp(site.node, site.outside, STRANGER[family], 80) == DROPPED
    assert udp(site.node, site.outside, STRANGER[family], 53) == DROPPED
    assert ping(site.node, STRANGER[family]) == DROPPED
    assert tcp(site.node, site.outside, OFFICE[family], 80) == PASSES
    assert tcp(site.outside, site.node, NODE[family], 80, STRANGER[family]) == PASSES


@both_families
def test_a_node_port_is_judged_before_its_dnat(site, family):
    site.node.nft(f"""table inet proxy {{ chain nat {{
        type nat hook prerouting priority dstnat
        tcp dport {{ 30080, 30081 }} dnat ip to {POD[4]}:80
        tcp dport {{ 30080, 30081 }} dnat ip6 to [{POD[6]}]:80
    }}; }}""")
    load(site, firewall("a", rule(ports=[30080, 80])))
    with listening(site.pod, POD[family], 80):
        assert connect(site.outside, NODE[family], 30080) == DROPPED
        assert connect(site.outside, NODE[family], 30081) == PASSES


@both_families
def test_denying_everything_spares_what_only_passes_through(site, family):
    service = {4: "10.96.0.10", 6: "fd00:10:96::a"}[family]
    header = {4: "ip", 6: "ip6"}[family]
    site.node.nft(f"""table inet proxy {{ chain nat {{
        type nat hook prerouting priority dstnat
        {header} daddr {service} dnat {header} to {OFFICE[family]}
    }}; }}""")
    load(site, firewall("a", DENY_IN, DENY_OUT))
    assert tcp(site.pod, site.outside, OFFICE[family], 80) == PASSES
    assert udp(site.outside, site.pod, POD[family], 53) == PASSES
    with listening(site.outside, OFFICE[family], 80):
        assert connect(site.pod, service, 80) == PASSES
    assert tcp(site.pod, site.node, GATEWAY[family], 80) == DROPPED
    assert tcp(site.node, site.node, NODE[family], 80) == PASSES


@both_families
def test_service_addresses_that_the_node_holds_can_be_left_alone(site, family):
    service = {4: "10.96.0.10", 6: "fd00:10:96::a"}[family]
    site.node.ip(f"address add {service} dev eth0")
    load(site, firewall("a", DENY_IN))
    assert tcp(site.pod, site.node, service, 80) == DROPPED
    load(site, firewall("a", DENY_IN), service_ranges=(ip_network(service),))
    assert tcp(site.pod, site.node, service, 80) == PASSES


def test_link_local_and_broadcast_traffic_is_judged(site):
    site.node.ip("address add fe80::1/64 dev eth0")
    site.outside.ip("address add fe80::2/64 dev eth0")
    with (
        open_socket(site.node, NODE[4], socket.SOCK_DGRAM) as receiver,
        open_socket(site.outside, NODE[4], socket.SOCK_DGRAM) as sender,
    ):
        receiver.bind(("", 9))
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        assert ping(site.outside, "fe80::1%eth0", patience=30) == PASSES
        assert ping(site.node, "fe80::2%eth0", patience=30) == PASSES
        load(site, firewall("a", DENY_IN, DENY_OUT))
        sender.sendto(b"denied", ("198.51.100.255", 9))
        assert ping(site.outside, "fe80::1%eth0") == DROPPED
        assert ping(site.node, "fe80::2%eth0") == DROPPED
        load(site)
        sender.sendto(b"allowed", ("198.51.100.255", 9))
        assert receiver.recv(100) == b"allowed"


@both_families
def test_the_reply_to_a_query_arrives_though_all_inbound_udp_is_denied(site, family):
    load(site, firewall("a", rule(protocol="UDP")))
    assert udp(site.node, site.outside, OFFICE[family], 53) == PASSES
    assert udp(site.outside, site.node, NODE[family], 53) == DROPPED


@both_families
def test_failsafes_and_essentials_survive_denying_everything(site, family):
    load(site, firewall("a", DENY_IN, DENY_OUT))
    for host in (site.node, site.outside):
        host.ip("neighbour flush all")
    with listening(site.node, NODE[family], 22):
        assert connect(site.outside, NODE[family], 22, STRANGER[family], patience=30) == PASSES
    to_node = site.outside, site.node, NODE[family]
    for port in DEFAULT_PORTS:
        assert tcp(*to_node, port, STRANGER[family]) == PASSES
    assert tcp(*to_node, 23, STRANGER[family]) == DROPPED
    client, server = {4: (68, 67), 6: (546, 547)}[family]
    assert udp(*to_node, client, STRANGER[family], server) == PASSES
    assert udp(*to_node, client, STRANGER[family], 5000) == DROPPED
    assert udp(site.node, site.outside, STRANGER[family], server, source_port=client) == PASSES


@both_families
def test_failsafes_can_be_narrowed(site, family):
    load(site, firewall("a", DENY_IN), ports=(22,), sources=tuple(map(ip_network, OFFICE.values())))
    to_node = site.outside, site.node, NODE[family]
    assert tcp(*to_node, 22, OFFICE[family]) == PASSES
    assert tcp(*to_node, 22, STRANGER[family]) == DROPPED
    assert tcp(*to_node, 6443, OFFICE[family]) == DROPPED


def test_a_failsafe_connection_that_is_older_than_connection_tracking_lives_on(site):
    with (
        listening(site.node, NODE[4], 22) as server,
        open_socket(site.outside, NODE[4], socket.SOCK_STREAM) as client,
    ):
        client.settimeout(30)
        client.connect((NODE[4], 22))
        with server.accept()[0] as session:
            load(site, firewall("a", DENY_IN, DENY_OUT))
            session.send(b"still here")
            assert client.recv(100) == b"still here"
    with open_socket(site.node, NODE[4], socket.SOCK_STREAM) as disguised:
        disguised.bind((NODE[4], 2379))
        disguised.settimeout(0.2)
        with listening(site.outside, OFFICE[4], 80), pytest.raises(TimeoutError):
            disguised.connect((OFFICE[4], 80))


@both_families
@pytest.mark.parametrize(("mark", "passes"), [(PROBE_MARK, True), (PROBE_MARK | 0x4000, False)])
def test_only_the_whole_mark_of_the_probe_passes(site, family, mark, passes):
    load(site, firewall("a", DENY_IN, DENY_OUT | {"action": "Reject"}))
    with (
        listening(site.outside, OFFICE[family], 80),
        open_socket(site.node, OFFICE[family], socket.SOCK_STREAM) as probe,
    ):
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_MARK, mark)
        probe.settimeout(30)
        assert (probe.connect_ex((OFFICE[family], 80)) == 0) == passes


def test_a_segment_outside_the_window_does_not_get_its_connection_rejected(site):
    load(site, firewall("a", rule("web", "Allow", ports=[80]), rule("rest", "Reject", "Any")))
    with (
        listening(site.node, NODE[4], 80) as server,
        open_socket(site.outside, NODE[4], socket.SOCK_STREAM) as client,
        open_socket(site.outside, NODE[4], socket.SOCK_RAW, socket.IPPROTO_TCP) as raw,
    ):
        client.settimeout(30)
        client.connect((NODE[4], 80))
        with server.accept()[0] as session:
            acknowledged, sent = struct.unpack_from("!II", raw.recv(100), 24)  # the SYN-ACK
            load(site, firewall("a", rule("rest", "Reject", "Any")))
            far_ahead, ack = (sent + (1 << 30)) % (1 << 32), 0x10
            segment = client.getsockname()[1], 80, far_ahead, acknowledged + 1, 5 << 4, ack, 1024
            start, rest = struct.pack("!HHIIBBH", *segment), b"\0\0late"
            ends = socket.inet_aton(client.getsockname()[0]) + socket.inet_aton(NODE[4])
            pseudo = ends + struct.pack("!HH", socket.IPPROTO_TCP, len(start + rest) + 2)
            checksum = -int.from_bytes(pseudo + start + rest) % 0xFFFF  # or it gets no reset anyway
            raw.sendto(start + checksum.to_bytes(2) + rest, (NODE[4], 0))
            with site.node.entered():
                assert sum(each.packets for each in kernel.counts().values()) == 1
            client.send(b"still here")
            assert session.recv(100) == b"still here"


def test_audit_counts_and_logs_but_neither_drops_nor_allows(site):
    rules = rule("trusted", "Allow", ports=[81]), rule("rest", protocol="Any")
    audit = firewall("trial", *rules, priority=1, mode="Audit")
    load(site, audit, firewall("real", rule(ports=[81])))
    assert tcp(site.outside, site.node, NODE[4], 81) == DROPPED
    for port in range(1000, 1020):  # more than the log's limit
        assert udp(site.outside, site.node, NODE[4], port) == PASSES
    with site.node.entered():
        counts = kernel.read().counts
    key = render.section_key("trial")
    assert [counts[render.counter_name(key, each)].packets for each in audit.rules] == [1, 20]
    assert re.search(
        'limit rate 10/minute.* log prefix "netsteward audit Deny trial/', site.table()
    )


def test_text_stays_text_and_other_tables_stay_as_they_are(site):
    site.node.nft("table inet other { chain c { tcp dport 1 drop; }; }")
    other = site.node.nft("list table inet other")
    text = 'x"; flush ruleset; $y\n' * 20
    load(site, Firewall(text, (Rule(text, "Deny", Match()),), audit=True))
    site.node.nft(site.table())  # as at boot, where a ruleset was saved
    load(site)
    assert site.node.nft("list ruleset") == other


def test_a_table_that_is_read_back_can_be_loaded_again_whole_or_by_section(site):
    rules = [
        rule("a", "Reject", "SCTP", ports=[1, "5-9"], sources=["10.0.0.0/8", "12.0.0.1", "::1"]),
        rule("b", "Allow", "ICMPv6", direction="Egress", interfaces=["eth0", "cni0"]),
    ]
    load(site, firewall("x", *rules), firewall("y", *rules, mode="Audit", priority=-3))
    before = site.table()
    with site.node.entered():
        objects = kernel.objects()
    commit(site, objects)
    assert site.table() == before
    commit(site, render.table(render.sections_in(objects), Failsafes()))
    assert sorted(site.table().split("\n")) == sorted(before.split("\n"))
    assert re.findall(r'jump .* (-?\d+ \w)"', site.table()) == ["-3 y", "100 x"] * 2
