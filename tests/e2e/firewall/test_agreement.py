"""The verdict function says what the kernel does, for generated rules and packets."""

import asyncio
import contextlib
import re
import socket
import struct
from collections import Counter
from unittest import mock

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from controllers.agent.firewalls.compiler import Compiled
from controllers.agent.flows import read_flows
from controllers.agent.table.content import Content
from controllers.agent.table.loaded import Table
from controllers.agent.table.saved import SavedTable
from dataplane.nft.compile import conditions, render
from dataplane.nft.model.verdict import verdict
from dataplane.nft.netlink import kernel
from tests.e2e.firewall.nft_versions import RELEASES, nft
from tests.e2e.firewall.site import SOCKET_FAMILY
from tests.support import packets
from tests.support.netns import Host

_TTL, _SHORTEST = 77, 100
_MAC = bytes.fromhex("020000000001")
# Before our table, it drops what the kernel sends of its own accord. After it, it notes each packet
# by its length, and drops it so that no flow is tracked.
_WITNESS = f"""
table inet witness {{
    set passed {{ typeof meta length; flags dynamic; }}
    chain note {{
        ip ttl {_TTL} add @passed {{ meta length }} drop
        ip6 hoplimit {_TTL} add @passed {{ meta length }} drop
    }}
    chain only_ours {{ ip ttl != {_TTL} drop; ip6 hoplimit != {_TTL} drop; }}
    chain early_arriving {{ type filter hook prerouting priority -160; jump only_ours; }}
    chain early_leaving {{ type filter hook output priority -160; jump only_ours; }}
    chain arriving {{ type filter hook prerouting priority -120; jump note; }}
    chain leaving {{ type filter hook output priority -120; jump note; }}
}}"""


@pytest.fixture(scope="module")
def rig():
    with Host() as node, Host() as outside:
        for interface in packets.INTERFACES:
            node.link(interface, outside, interface)
        node.ip(*(f"address add {each} dev eth0" for each in packets.LOCAL))
        for metric, interface in enumerate(packets.INTERFACES, 1):
            node.ip(
                f"link set {interface} address {_MAC.hex(':')}",
                f"route add 0.0.0.0/0 dev {interface} metric {metric}",
                f"route add ::/0 dev {interface} metric {metric}",
            )
        node.nft(_WITNESS)
        node.sysctl("netfilter/nf_conntrack_checksum", 0)
        with outside.entered():
            wire = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
        with wire:
            yield node, wire, Table(SavedTable(None))


def _transport(packet, length):
    ports = struct.pack("!HH", packet.source_port, packet.port)
    header = {
        "TCP": ports + struct.pack("!IIBBH", 1, 0, 5 << 4, 0x02, 1024),
        "UDP": ports + struct.pack("!H", length),
        "SCTP": ports,
    }.get(packet.protocol, b"")
    if packet.icmp_type is not None:
        header = bytes([packet.icmp_type, packet.icmp_code])
    return header.ljust(length, b"\0")


def _encode(packet, length):
    addresses = packet.source.packed + packet.destination.packed
    protocol = packet.number
    if packet.source.version == 6:
        header = struct.pack("!IHBB", 6 << 28, length - 40, protocol, _TTL) + addresses
        return header + _transport(packet, length - 40)
    start = struct.pack("!BBHIBB", 0x45, 0, length, 0, _TTL, protocol)
    checksum = -int.from_bytes(start + addresses) % 0xFFFF
    return start + checksum.to_bytes(2) + addresses + _transport(packet, length - 20)


def _send(node, wire, packet, length):
    version = packet.source.version
    if packet.direction == "Ingress":
        ethertype = {4: 0x0800, 6: 0x86DD}[version]
        wire.sendto(_encode(packet, length), (packet.interface, ethertype, 0, 0, _MAC))
        return
    with (
        node.entered(),
        socket.socket(SOCKET_FAMILY[version], socket.SOCK_RAW, socket.IPPROTO_RAW) as raw,
        contextlib.suppress(PermissionError),
    ):
        raw.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, packet.interface.encode())
        raw.sendto(_encode(packet, length), (str(packet.destination), 0))


def _content(firewalls, failsafes, many_sets):
    """With `many_sets` at 0, lists are compared range by range, as in a very large firewall."""
    with mock.patch.object(conditions, "MANY_SETS", many_sets):
        sections = [render.section(render.section_key(each.name), each) for each in firewalls]
    matches = [rule.match for each in firewalls for rule in each.rules]
    sets = {
        conditions.address_set_key(each.name): conditions.address_set(each)
        for match in matches
        for each in match.source_sets + match.destination_sets
    }
    return Content.of({each.key: each for each in sections}, failsafes, sets)


def _observe(node, content, firewalls):
    """The bytes of each rule's counter, and of each flow."""
    loaded = map(Compiled, firewalls, content.sections.values(), [None] * len(firewalls))
    with node.entered():
        counts, flows = kernel.read().counts, read_flows("node", loaded, {}, {}).flows
    found = Counter({name: count.bytes for name, count in counts.items()})
    for it in flows:
        flow = it.source, it.destination, it.protocol_number, it.port or 0, it.icmp_type
        found[it.firewall, it.rule, *flow] = it.bytes
    return found


@settings(max_examples=120, phases=[Phase.generate])  # shrinking would take minutes
@given(packets.firewalls(), packets.failsafes(), packets.batches(60), st.sampled_from([0, 64]))
def test_the_kernel_agrees_with_the_verdict(rig, firewalls, failsafes, batch, many_sets):
    """Each table is made by editing the one before it."""
    node, wire, table = rig
    content = _content(firewalls, failsafes, many_sets)
    node.nft("flush set inet witness passed")
    with node.entered(), mock.patch("controllers.agent.table.loaded.log") as log:
        asyncio.run(table.load(content))
    assert not log.warning.called
    before = _observe(node, content, firewalls)

    passing, counted = {}, Counter()
    by_length = dict(enumerate(batch, _SHORTEST))
    for length, packet in by_length.items():
        _send(node, wire, packet, length)
        expected = verdict(firewalls, failsafes, packet)
        if expected.action == "Allow":
            passing[length] = packet
        flow = str(packet.source), str(packet.destination), packet.number, packet.port
        for hit in filter(None, (*expected.audited, expected.decided_by)):
            counted[render.counter_name(render.section_key(hit.firewall.name), hit.rule)] += length
            if hit.rule.action != "Allow":
                counted[hit.firewall.name, hit.rule.name, *flow, packet.icmp_type] += length

    passed = re.findall(r"\b\d{3}\b", node.nft("list set inet witness passed"))
    assert {int(length): by_length[int(length)] for length in passed} == passing
    assert _observe(node, content, firewalls) - before == counted


@pytest.mark.parametrize("version", RELEASES)
@settings(max_examples=20, phases=[Phase.generate])
@given(packets.firewalls(), packets.failsafes(), st.sampled_from([0, 64]))
def test_each_nft_can_list_the_table_and_load_that_again(version, firewalls, failsafes, many_sets):
    with Host() as node, Host() as other:
        with node.entered():
            asyncio.run(Table(SavedTable(None)).load(_content(firewalls, failsafes, many_sets)))
        node.run(nft(version), "--json", "list", "ruleset")
        other.run(nft(version), "--file", "-", stdin=node.run(nft(version), "list", "ruleset"))
