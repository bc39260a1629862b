"""What rules mean. That the kernel agrees is shown in tests/e2e/firewall."""

from ipaddress import ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from api.firewall.faults import network
from dataplane.nft.model.analysis import overridden, shadowed
from dataplane.nft.model.failsafes import Failsafes, Peer
from dataplane.nft.model.rules import Packet
from dataplane.nft.model.spans import Spans
from dataplane.nft.model.verdict import verdict
from tests.support import packets
from tests.support.firewall import firewall, rule

_spans = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)).map(sorted), max_size=4)


def inbound(port, **fields):
    ends = ip_address("192.0.2.7"), ip_address("198.51.100.1")
    return Packet("Ingress", "TCP", *ends, port, **fields)


@given(_spans, _spans)
def test_spans_behave_as_sets(one, other):
    def members(spans):
        return {member for first, last in spans for member in range(first, last + 1)}

    assert {n for n in range(32) if n in Spans(one)} == members(Spans(one)) == members(one)
    assert Spans(one).covers(Spans(other)) == (members(one) >= members(other))
    assert Spans(one).overlaps(Spans(other)) == bool(members(one) & members(other))


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("192.0.2.7", "192.0.2.7/32"),
        ("192.0.2.7/24", "192.0.2.0/24"),
        ("2001:DB8::1", "2001:db8::1/128"),
        ("::ffff:192.0.2.0/120", "192.0.2.0/24"),
    ],
)
def test_addresses_are_read_as_meant(text, meant):
    assert network(text) == ip_network(meant)


@pytest.mark.parametrize("text", ["010.0.0.1", "fe80::1%eth0", "192.0.2.1-192.0.2.9", ""])
def test_doubtful_addresses_are_refused(text):
    with pytest.raises(ValueError, match="is not an IP address or a CIDR range"):
        network(text)


def test_order_is_priority_then_name_then_position():
    firewalls = [
        firewall("b", rule("all")),
        firewall("a", rule("first", "Allow", ports=[80, 81]), rule("second", ports=[80])),
        firewall("z", rule("urgent", "Reject", ports=[81]), priority=1),
    ]
    decided = [
        str(verdict(firewalls, Failsafes(), inbound(port)).decided_by) for port in (80, 81, 82)
    ]
    assert decided == ["a/first", "z/urgent", "b/all"]


def test_an_audit_firewall_counts_but_does_not_decide():
    firewalls = [
        firewall("a", rule("seen", "Allow"), mode="Audit"),
        firewall("b", rule(ports=[80])),
    ]
    stopped, passed = (verdict(firewalls, Failsafes(), inbound(port)) for port in (80, 81))
    assert (stopped.action, [str(hit) for hit in stopped.audited]) == ("Deny", ["a/seen"])
    assert (passed.action, passed.decided_by, passed.failsafe) == ("Allow", None, None)


@pytest.mark.parametrize(
    ("packet", "failsafe"),
    [
        (inbound(22), "inbound TCP 22"),
        (inbound(80, interface="lo"), "loopback"),
    ],
)
def test_a_failsafe_names_itself_and_the_rule_that_it_overrides(packet, failsafe):
    found = verdict([firewall("a", rule())], Failsafes(), packet)
    assert (found.action, found.failsafe, str(found.overridden)) == ("Allow", failsafe, "a/block")


def test_only_rules_that_meet_a_failsafe_are_overridden():
    rules = firewall(
        "a",
        rule("range", ports=["20-30"]),
        rule("strangers", ports=[22], sources=["203.0.113.0/24"]),
        rule("udp", protocol="UDP"),
        rule("allow", "Allow"),
        rule("out", "Reject", "Any", direction="Egress"),
    )
    api = Peer(ip_address("2001:db8::1"), 443)
    failsafes = Failsafes(sources=(ip_network("10.0.0.0/8"),), peers=(api,))
    assert overridden(rules, failsafes) == {
        "range": ["inbound TCP 22"],
        "out": ["outbound TCP [2001:db8::1]:443"],
    }


def test_shadowed_rules_are_found_with_what_hides_them():
    halves = ["10.0.0.0/9", "10.128.0.0/9"]
    firewalls = [
        firewall("audit", rule("all", protocol="Any"), mode="Audit", priority=0),
        firewall("a", rule("v4", sources=halves), rule("v6", sources=["::/0"])),
        firewall(
            "b",
            rule("both", ports=[80], sources=["10.0.0.0/8", "2001:db8::1"]),
            rule("wider", sources=["10.0.0.0/7"]),
            rule("never", sources=["10.0.0.1"], destinations=["::1"]),
        ),
    ]
    found = {str(each.hit): [str(by) for by in each.by] for each in shadowed(firewalls)}
    assert found == {"b/both": ["a/v4", "a/v6"], "b/never": []}


@given(packets.firewalls(), packets.failsafes(), packets.batches(60))
def test_the_analyses_agree_with_the_verdict(firewalls, failsafes, batch):
    hidden = {str(each.hit) for each in shadowed(firewalls)}
    names = {each.name for each in failsafes.entries}
    for packet in batch:
        found = verdict(firewalls, failsafes, packet)
        assert not hidden & {str(found.decided_by), *map(str, found.audited)}
        if found.overridden and found.failsafe in names:
            hit = found.overridden
            assert found.failsafe in overridden(hit.firewall, failsafes)[hit.rule.name]
