"""Generated rules and packets, from pools small enough that they often meet."""

import random
from ipaddress import ip_address, ip_network

from hypothesis import strategies as st

from dataplane.nft.model.failsafes import Failsafes, Peer
from dataplane.nft.model.rules import DIRECTIONS, AddressSet, Firewall, Match, Packet, Rule

LOCAL = [
    ip_address(each) for each in ("198.51.100.1", "198.51.100.64", "2001:db8::1", "2001:db8::40")
]
REMOTE = [
    ip_address(f"{prefix}{last}")
    for prefix, lasts in (
        ("198.51.100.", (2, 3, 63, 65, 127, 128)),
        ("203.0.113.", (7,)),
        ("2001:db8::", ("2", "3", "3f", "41", "7f", "80", "1:7")),
    )
    for last in lasts
]
INTERFACES = ["eth0", "eth1", "eth10", "cali7"]
_PATTERNS = [*INTERFACES, "eth", "eth*", "eth0*", "eth1*", "cali*"]
_OTHERS = ["IPIP", "GRE", "VRRP", "IGMP"]
_NUMBERS = [1, 4, 6, 58, 253]
_PORTS = [1, 21, 22, 23, 53, 67, 68, 80, 443, 546, 547, 65535]
_WITH_PORTS = ["TCP", "UDP", "SCTP"]
_ICMP = {4: ("ICMP", [0, 3, 8, 11]), 6: ("ICMPv6", [1, 2, 128, 129, 135, 138, 143])}

_networks = st.builds(
    lambda address, bits: ip_network((address, max(0, address.max_prefixlen - bits)), strict=False),
    st.sampled_from(LOCAL + REMOTE),
    st.sampled_from([0, 1, 6, 7, 8, 24, 128]),
)
_spans = st.lists(st.sampled_from(_PORTS), min_size=1, max_size=2).map(lambda x: (min(x), max(x)))


def _some(elements, most):
    return st.just(()) | st.lists(elements, min_size=1, max_size=most).map(tuple)


@st.composite
def _matches(draw, sets):
    protocol = draw(st.sampled_from(["Any"] * 4 + [*_WITH_PORTS, "ICMP", "ICMPv6"] * 2 + _OTHERS))
    numbers = st.sampled_from([None] * 6 + _NUMBERS)
    types = [kind for name, kinds in _ICMP.values() if name == protocol for kind in kinds]
    return Match(
        draw(st.sampled_from(DIRECTIONS)),
        protocol,
        draw(_some(_spans, 4)) if protocol in _WITH_PORTS else (),
        draw(_some(_networks, 8)),
        draw(_some(_networks, 8)),
        draw(_some(st.sampled_from(_PATTERNS), 3)),
        draw(numbers) if protocol == "Any" else None,
        draw(_some(st.sampled_from(types), 3)) if types else (),
        draw(_some(st.sampled_from(sets), 2)),
        draw(_some(st.sampled_from(sets), 1)),
    )


@st.composite
def firewalls(draw):
    sets = [AddressSet(name, draw(_some(_networks, 6))) for name in ("left", "right")]

    def rules():
        matches = draw(st.lists(_matches(sets), min_size=2, max_size=6))
        actions = st.sampled_from(["Deny", "Allow", "Reject"])
        return tuple(
            Rule(f"r{at}", draw(actions), match, draw(st.booleans()))
            for at, match in enumerate(matches)
        )

    names = draw(st.lists(st.sampled_from(["a", "a-b", "b"]), min_size=1, unique=True))
    audit = st.sampled_from([False, False, True])
    return [Firewall(name, rules(), draw(st.integers(-1, 1)), draw(audit)) for name in names]


def failsafes():
    ports, protocols = st.sampled_from(_PORTS), st.sampled_from(["TCP", "UDP"])
    peers = st.builds(Peer, st.sampled_from(REMOTE), ports, protocols)
    services = st.sampled_from(LOCAL[1::2]).map(ip_network)
    fields = _some(ports, 4), _some(_networks, 4), _some(peers, 3), _some(services, 1)
    return st.builds(Failsafes, *fields, _some(st.sampled_from(LOCAL), 2))


def batches(size):
    def batch(seed):
        chance = random.Random(seed)
        return [_packet(chance) for _ in range(size)]

    return st.integers().map(batch)


def _packet(chance):
    local, direction = chance.choice(LOCAL), chance.choice(DIRECTIONS)
    remote = chance.choice([each for each in REMOTE if each.version == local.version])
    ends = (remote, local) if direction == "Ingress" else (local, remote)
    icmp, types = _ICMP[local.version]
    protocol = chance.choice([*_WITH_PORTS, "TCP", "UDP", icmp, "Any", chance.choice(_OTHERS)])
    fields = {"protocol_number": 253} if protocol == "Any" else {}
    if protocol in _WITH_PORTS:
        fields = {"port": chance.choice(_PORTS), "source_port": chance.choice(_PORTS)}
    elif protocol == icmp:
        fields = {"icmp_type": chance.choice(types), "icmp_code": chance.choice([0, 4])}
    return Packet(direction, protocol, *ends, interface=chance.choice(INTERFACES), **fields)
