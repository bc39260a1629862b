"""What the agent takes from DNS packets, and whose addresses they become."""

import struct
from ipaddress import ip_address

import dnslib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from controllers.agent.names.answers import Resolution, resolution_in
from controllers.agent.names.exchanges import Exchanges, Segment, segment_of
from controllers.agent.names.ledger import NODE, Ledger, Limits
from dataplane.dns.message.names import from_text
from dataplane.nft.compile import lookups
from dataplane.nft.compile.conditions import NameList
from dataplane.nft.compile.lookups import Pod
from tests.support.agent import Node, received
from tests.support.firewall import rule

DOMAIN = from_text("cluster.local")
BUILDERS, OTHERS = NameList("builders", ("*.example",)), NameList("others", ("other.test",))
A, B, A6 = (ip_address(each) for each in ("10.0.0.1", "10.0.0.2", "fd00::1"))
CLIENT, SERVER = A.packed, B.packed


def reply(*lines, **header):
    made = dnslib.DNSRecord.question("a.example").reply()
    made.add_answer(*dnslib.RR.fromZone("\n".join(lines)))
    for name, value in header.items():
        setattr(made.header, name, value)
    return bytes(made.pack())


CHAIN = reply("a.example 9 CNAME b.example.", "b.example 7 A 192.0.2.1", "b.example 7 A 192.0.2.2")


@pytest.mark.parametrize("header", [{"tc": 1}, {"rcode": 2}, {"qr": 0}, {"opcode": 5}])
def test_only_a_whole_answer_is_read(header):
    assert resolution_in(reply("a.example 1 A 192.0.2.1"), DOMAIN).ttl == 1
    assert resolution_in(reply("a.example 1 A 192.0.2.1", **header), DOMAIN) is None


@settings(max_examples=400)
@given(
    st.lists(st.tuples(st.integers(0, len(CHAIN)), st.integers(0, 2), st.binary(max_size=2))),
)
def test_a_damaged_reply_gives_no_address_that_it_does_not_hold(edits):
    damaged = bytearray(CHAIN)
    for at, length, new in edits[:3]:
        damaged[at : at + length] = new
    if found := resolution_in(bytes(damaged), DOMAIN):
        assert all(len(each) in (4, 16) and each in damaged for each in found.addresses)


@given(st.sampled_from([b"\x45" + bytes(8), b"\x60" + bytes(5)]), st.binary(max_size=80))
def test_no_packet_is_a_reply_to_a_client_that_has_not_asked(start, rest):
    for protocol in b"\x06", b"\x11":
        if segment := segment_of(start + protocol + rest):
            assert Exchanges(8).replies_in(segment, 0) == []


def connected(first):
    exchanges = Exchanges(8)
    exchanges.sent(Segment(CLIENT, SERVER, 999, 53, b"", 0, 0x02), 0)
    exchanges.replies_in(from_server(b"", first - 1, flags=0x12), 0)
    return exchanges


def from_server(data, sequence, flags=0x10):
    return Segment(SERVER, CLIENT, 53, 999, data, sequence and sequence % 2**32, flags)


@given(st.lists(st.binary(max_size=20), max_size=4), st.sampled_from([7, 2**32 - 9]), st.randoms())
def test_tcp_gives_each_message_once_however_its_segments_come(messages, first, chance):
    data = b"".join(struct.pack("!H", len(each)) + each for each in messages)
    spans = [(at, at + chance.randint(5, 9)) for at in range(0, len(data), 5)] * 2
    chance.shuffle(spans)
    exchanges = connected(first)
    found = (exchanges.replies_in(from_server(data[a:b], first + a), 0) for a, b in spans)
    assert [each for some in found for each in some] == messages


def test_a_connection_whose_start_was_missed_is_not_read():
    assert connected(1).replies_in(from_server(b"\0\1x", 1), 0) == [b"x"]
    assert Exchanges(8).replies_in(from_server(b"\0\1x", 1), 0) == []


def test_a_pod_on_a_bridge_cannot_answer_itself():
    exchanges = Exchanges(8)
    exchanges.sent(Segment(CLIENT, SERVER, 999, 53, CHAIN), bridge_port=5)
    assert exchanges.replies_in(from_server(CHAIN, None), bridge_port=5) == []
    assert exchanges.replies_in(from_server(CHAIN, None), bridge_port=6) == [CHAIN]


class Kernel:
    """A ledger, and the sets that its changes make."""

    def __init__(self):
        self.ledger, self.elements = Ledger(Limits(grace=100, per_pod=3)), {}

    def apply(self, changes):
        self.elements = {key: until for key, until in (self.elements | changes).items() if until}
        assert self.elements == self.ledger.elements()
        return changes

    def run(self, *pods, now=0):
        pods = [Pod(uid, addresses, frozenset([group])) for uid, group, *addresses in pods]
        self.apply(self.ledger.follow([BUILDERS, OTHERS], pods, now))

    def look_up(self, client, name, address, now=0):
        found = Resolution([from_text(name)], [ip_address(address).packed], 10, 0, False)
        sender = self.ledger.sender_at(client and client.packed)
        return self.apply(self.ledger.learn(sender, found, now, by_stub=False))

    def open_to(self, client):
        size = len(client.packed)
        keys = (key for _, key in self.elements if len(key) == 2 * size)
        return {str(ip_address(key[size:])) for key in keys if key.startswith(client.packed)}


def test_a_name_opens_only_for_the_pod_that_asked_and_may_and_in_either_family():
    kernel = Kernel()
    kernel.run(("a", "builders", A, A6), ("b", "others", B))
    for client in A, B, NODE:
        kernel.look_up(client, "x.example", "192.0.2.1")
    kernel.look_up(A, "x.example", "2001:db8::1")
    assert [kernel.open_to(each) for each in (A, A6, B)] == [{"192.0.2.1"}, {"2001:db8::1"}, set()]
    assert len(kernel.elements) == 2


def test_a_pod_pushes_out_only_its_own_oldest_and_flows_keep_their_names():
    kernel = Kernel()
    kernel.run(("a", "builders", A), ("b", "builders", B))
    kernel.look_up(B, "x.example", "192.0.2.0")
    for last in range(10):
        kernel.look_up(A, "x.example", f"192.0.2.{last}")
        kernel.look_up(A, "denied.test", f"198.51.100.{last}")
    assert kernel.open_to(A) == {"192.0.2.7", "192.0.2.8", "192.0.2.9"}
    assert kernel.open_to(B) == {"192.0.2.0"}
    kernel.run()
    assert (kernel.elements, len(set(kernel.ledger.all_lookups()))) == ({}, 21)


def test_a_new_pod_keeps_what_it_asked_before_it_was_known_and_the_next_starts_clean():
    kernel = Kernel()
    kernel.look_up(A, "x.example", "192.0.2.1")
    kernel.look_up(A, "x.example", "192.0.2.2", now=-200)
    assert kernel.elements == {}
    for uid in "", "first":
        kernel.run((uid, "builders", A))
        assert kernel.open_to(A) == {"192.0.2.1"}
    kernel.run(("second", "builders", A))
    assert kernel.elements == {}


def test_a_repeated_answer_needs_a_transaction_only_before_the_grace_would_fall_short():
    kernel = Kernel()
    kernel.run(("a", "builders", A))
    changes = [kernel.look_up(A, "x.example", "192.0.2.1", now) for now in (0, 20, 21)]
    assert [list(each.values()) for each in changes] == [[130], [], [151]]


def test_the_table_says_which_pods_it_is_for():
    selected = [Pod(str(n) * 36, (A + n, A6 + n), frozenset(["builders"])) for n in range(9)]
    pods = [*selected, Pod("other", (B + 99,), frozenset(["others"]))]
    assert lookups.pods_in(lookups.part(b"", [], [BUILDERS], pods)) == selected


async def test_names_wait_for_the_part_that_holds_replies_and_an_audit_does_not():
    node, out = Node(), {"direction": "Egress"}
    audit = received("audit", rule(**out), mode="Audit")
    named = received("named", rule("a", "Allow", destinationNames=["a.example"], **out))
    node.dns.lacks = "no queue"
    assert await node.want(audit, named) == {"named": "CannotLearnNames"}
    assert (node.loaded, node.content.scope.has_part) == ({"audit"}, False)
    node.dns.lacks = None
    assert (await node.want(audit), node.content.scope.has_part) == ({}, True)
    node.dns.lacks = "the resolvers cannot be listed any more"
    assert await node.want(audit, named) == {}
    node.dns.fault = "another program has the queue"
    assert await node.want(audit, named) == {"named": "CannotLearnNames"}
