"""A pod's packets through the table and the queue, with no API server, as `make kernels` needs."""

import asyncio
import select
import socket
from ipaddress import ip_address, ip_network

import pytest

from controllers.agent.pods.held import HeldPackets
from controllers.agent.table.content import Content
from dataplane.netlink.neighbours import neighbours
from dataplane.nft.compile import conditions, pods, render
from dataplane.nft.model.failsafes import Failsafes
from dataplane.nft.model.rules import AddressSet, Firewall, Match, Rule
from dataplane.nft.netlink import queue
from tests.e2e.firewall.names import Loaded
from tests.e2e.firewall.site import DROPPED, OFFICE, PASSES, POD, STRANGER, open_socket, tcp

SELECTED = AddressSet("pods:ci", tuple(map(ip_network, POD.values())))
TO_OFFICE = Match("Egress", "Any", destinations=tuple(map(ip_network, OFFICE.values())))
RULES = Rule("office", "Allow", TO_OFFICE), Rule("rest", "Deny", Match("Egress", "Any"))


async def load(table, known):
    section = render.section(render.section_key("f"), Firewall("f", RULES, pods=SELECTED))
    uplinks, hold = [socket.if_nametoindex("eth0")], queue.hold(pods.QUEUE, bypass=False)
    sets = {
        it.name: conditions.address_set(it) for it in (SELECTED, AddressSet("netsteward-cluster"))
    }
    sets[pods.SENDERS] = pods.senders(known, uplinks, hold)
    parts = {conditions.address_set_key(name): objects for name, objects in sets.items()}
    await table.load(Content.of({section.key: section}, Failsafes(), parts))


@pytest.mark.parametrize("family", [4, 6])
def test_a_new_pods_packets_wait_until_it_is_known_and_then_meet_its_rules(site, family):
    address = ip_address(POD[family])

    async def send_first_packets(table):
        await load(table, {})
        waiting = asyncio.Event()
        held = HeldPackets(waiting.set)
        for target in STRANGER, OFFICE:
            client.sendto(target[family].encode(), (target[family], 7000))
        await asyncio.wait_for(waiting.wait(), 30)
        assert held.senders == {(address, neighbours()[address])}
        assert not select.select([server], [], [], 0)[0]
        await load(table, dict(held.senders))
        held.release(held.senders)
        held.close()

    with (
        Loaded(site.node) as agent,
        open_socket(site.pod, POD[family], socket.SOCK_DGRAM) as client,
        open_socket(site.outside, POD[family], socket.SOCK_DGRAM) as server,
    ):
        server.bind(("", 7000))
        server.settimeout(30)
        agent.run(send_first_packets(agent.table))
        assert server.recv(100).decode() == OFFICE[family]
        assert tcp(site.pod, site.outside, OFFICE[family], 443) == PASSES
        assert tcp(site.pod, site.outside, STRANGER[family], 443) == DROPPED
