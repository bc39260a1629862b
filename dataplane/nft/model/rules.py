"""Firewalls, rules and packets."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from itertools import chain
from typing import Literal

from dataplane.nft.model.spans import Span, Spans

IpAddress = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network
Action = Literal["Allow", "Deny", "Reject"]
Direction = Literal["Ingress", "Egress"]
Protocol = Literal[
    "TCP", "UDP", "SCTP", "ICMP", "ICMPv6", "Any",
    "IPIP", "GRE", "ESP", "AH", "VRRP", "OSPF", "IGMP",
]  # fmt: skip

DIRECTIONS: tuple[Direction, ...] = ("Ingress", "Egress")
ADDRESS_BITS = {4: 32, 6: 128}
PROTOCOL_NUMBERS: dict[Protocol, int] = {
    "ICMP": 1,
    "IGMP": 2,
    "IPIP": 4,
    "TCP": 6,
    "UDP": 17,
    "GRE": 47,
    "ESP": 50,
    "AH": 51,
    "ICMPv6": 58,
    "OSPF": 89,
    "VRRP": 112,
    "SCTP": 132,
}
PROTOCOLS = {number: name for name, number in PROTOCOL_NUMBERS.items()}
_FAMILIES = {"ICMP": (4,), "ICMPv6": (6,)}


@dataclass(frozen=True)
class Packet:
    """A connection's first packet, to the node (Ingress) or from it (Egress), before any DNAT."""

    direction: Direction
    protocol: Protocol
    """`Any` stands for the protocol in `protocol_number`, or else for one that no rule names."""
    source: IpAddress
    destination: IpAddress
    port: int = 0
    interface: str = ""
    source_port: int = 0
    icmp_type: int | None = None
    icmp_code: int = 0
    protocol_number: int | None = None
    names: tuple[str, ...] = ()
    """The names that its sender looked up, and that led to the destination."""
    from_pod: bool = False
    """Whether a pod sends it out of the cluster. Then only the firewalls for pods see it."""

    @property
    def number(self) -> int | None:
        return PROTOCOL_NUMBERS.get(self.protocol, self.protocol_number)


@dataclass(frozen=True)
class AddressSet:
    """Ranges that rules share by name. Unlike an empty field, an empty set matches nothing."""

    name: str
    networks: tuple[Network, ...] = ()

    @cached_property
    def spans(self) -> dict[int, Spans]:
        """The members, by IP version."""
        return {family: spans_of(self.networks, family) for family in ADDRESS_BITS}


@dataclass(frozen=True)
class Addresses:
    """The sources and destinations that a match takes in one family."""

    sources: Spans
    destinations: Spans


@dataclass(frozen=True)
class Match:
    """The packets that fit every field. An empty field fits all."""

    direction: Direction = "Ingress"
    protocol: Protocol = "Any"
    ports: tuple[Span, ...] = ()
    sources: tuple[Network, ...] = ()
    destinations: tuple[Network, ...] = ()
    interfaces: tuple[str, ...] = ()
    """A name that ends in `*` is a prefix."""
    protocol_number: int | None = None
    """In place of `protocol`, which is then `Any`."""
    icmp_types: tuple[int, ...] = ()
    source_sets: tuple[AddressSet, ...] = ()
    """They add to `sources`, as `destination_sets` do to `destinations`."""
    destination_sets: tuple[AddressSet, ...] = ()
    destination_names: tuple[str, ...] = ()
    """They add to `destinations` too. Each is in lower case, and `*.` is every name below."""

    @property
    def number(self) -> int | None:
        """The number of the IP protocol. None fits all."""
        return PROTOCOL_NUMBERS.get(self.protocol, self.protocol_number)

    @property
    def protocol_families(self) -> Iterable[int]:
        """The IP versions that have this protocol."""
        return _FAMILIES.get(self.protocol, ADDRESS_BITS)

    @cached_property
    def port_spans(self) -> Spans:
        return Spans(self.ports or [(0, 65535)])

    @cached_property
    def families(self) -> dict[int, Addresses]:
        """The addresses by IP version, leaving out one in which no packet can match.

        Names add none to them.
        """
        named, found = bool(self.destination_names), {}
        for family in self.protocol_families:
            sources = _side(self.sources, self.source_sets, family, named=False)
            destinations = _side(self.destinations, self.destination_sets, family, named=named)
            if sources and (destinations or named):
                found[family] = Addresses(sources, destinations)
        return found

    def takes(self, packet: Packet) -> bool:
        addresses = self.families.get(packet.source.version)
        return (
            addresses is not None
            and packet.direction == self.direction
            and self.number in (None, packet.number)
            and (not self.icmp_types or packet.icmp_type in self.icmp_types)
            and packet.port in self.port_spans
            and int(packet.source) in addresses.sources
            and (
                int(packet.destination) in addresses.destinations
                or any(map(self.takes_name, packet.names))
            )
            and self.takes_interface(packet.interface)
        )

    def takes_name(self, name: str) -> bool:
        """Whether it takes this name, or every name that this wildcard stands for."""
        return any(
            name.endswith(each[1:]) if each.startswith("*.") else name == each
            for each in self.destination_names
        )

    def takes_interface(self, name: str) -> bool:
        """Whether it takes this interface, or every interface that has this prefix."""
        return not self.interfaces or any(fits(name, each) for each in self.interfaces)


@dataclass(frozen=True)
class Rule:
    name: str
    action: Action
    match: Match
    log: bool = False


@dataclass(frozen=True)
class Firewall:
    name: str
    rules: tuple[Rule, ...]
    priority: int = 100
    audit: bool = False
    """Count and log. Such a firewall decides nothing, not even with an Allow."""
    pods: AddressSet | None = None
    """Those whose traffic it is for. Without them, it is for the node's own."""

    def sees(self, packet: Packet) -> bool:
        if self.pods is None or not packet.from_pod:
            return self.pods is None and not packet.from_pod
        return int(packet.source) in self.pods.spans[packet.source.version]


def in_order(firewalls: Iterable[Firewall]) -> list[Firewall]:
    return sorted(firewalls, key=lambda firewall: (firewall.priority, firewall.name))


def every_address(family: int) -> Span:
    return 0, (1 << ADDRESS_BITS[family]) - 1


def fits(interface: str, pattern: str) -> bool:
    return interface.startswith(pattern[:-1]) if pattern.endswith("*") else interface == pattern


def spans_of(networks: Iterable[Network], family: int) -> Spans:
    return Spans(_span(network) for network in networks if network.version == family)


def _side(
    networks: tuple[Network, ...], sets: tuple[AddressSet, ...], family: int, *, named: bool
) -> Spans:
    if not (networks or sets or named):
        return Spans([every_address(family)])
    if not networks and len(sets) == 1:  # many rules may name one large set
        return sets[0].spans[family]
    return Spans(chain(spans_of(networks, family), *(each.spans[family] for each in sets)))


def _span(network: Network) -> Span:
    first = int(network.network_address)
    return first, first + (1 << network.max_prefixlen - network.prefixlen) - 1
