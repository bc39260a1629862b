"""What passes before any rule is asked, so that no rule can lock a node out."""

from dataclasses import dataclass
from functools import cached_property
from ipaddress import ip_network

from dataplane.nft.model.rules import (
    PROTOCOL_NUMBERS,
    Direction,
    IpAddress,
    Match,
    Network,
    Packet,
    Protocol,
)

LOOPBACK = "lo"
LOCAL_DNS = "NodeLocal DNS"
PROBE_MARK = 0x6E
"""Packets of the node's sockets with exactly this mark pass. It has none of the bits that
kube-proxy, Calico, Cilium or the AWS plugin route or filter by."""
DEFAULT_PORTS = (22, 6443, 2379, 2380, 10250, 10257, 10259)
"""SSH, the API server, etcd's clients and peers, kubelet, controller-manager and scheduler."""


@dataclass(frozen=True)
class Essential:
    """Traffic without which IP itself stops working. No flag turns it off."""

    name: str
    family: int
    protocol: Protocol
    directions: tuple[Direction, ...] = ("Ingress", "Egress")
    icmp_types: tuple[int, ...] = ()
    icmp_code: int | None = None
    ports: tuple[int, int] | None = None
    """Source and destination."""

    def takes(self, packet: Packet) -> bool:
        return (
            (packet.source.version, packet.number) == (self.family, PROTOCOL_NUMBERS[self.protocol])
            and packet.direction in self.directions
            and (not self.icmp_types or packet.icmp_type in self.icmp_types)
            and self.icmp_code in (None, packet.icmp_code)
            and self.ports in (None, (packet.source_port, packet.port))
        )


ESSENTIALS = (
    # With multicast listener discovery, or a snooping switch stops passing solicitations on.
    Essential("neighbour discovery", 6, "ICMPv6", icmp_types=(*range(130, 138), 143)),
    Essential("path MTU discovery", 4, "ICMP", icmp_types=(3,), icmp_code=4),
    Essential("path MTU discovery", 6, "ICMPv6", icmp_types=(2,)),
    Essential("DHCP", 4, "UDP", ("Ingress",), ports=(67, 68)),
    Essential("DHCP", 4, "UDP", ("Egress",), ports=(68, 67)),
    Essential("DHCP", 6, "UDP", ("Ingress",), ports=(547, 546)),
    Essential("DHCP", 6, "UDP", ("Egress",), ports=(546, 547)),
)


@dataclass(frozen=True)
class Peer:
    """A server that the node must always be able to reach."""

    address: IpAddress
    port: int
    protocol: Protocol = "TCP"

    def __str__(self) -> str:
        host = f"[{self.address}]" if self.address.version == 6 else self.address
        return f"{self.protocol} {host}:{self.port}"


@dataclass(frozen=True)
class Failsafe:
    name: str
    match: Match


@dataclass(frozen=True)
class Failsafes:
    """What passes on one node. The defaults are the agent's, less its way to the API server."""

    ports: tuple[int, ...] = DEFAULT_PORTS
    """Inbound TCP."""
    sources: tuple[Network, ...] = ()
    """Who may reach those ports. Empty is everyone."""
    peers: tuple[Peer, ...] = ()
    service_ranges: tuple[Network, ...] = ()
    """Addresses that the node holds only on behalf of Services, as with kube-proxy's IPVS mode."""
    local_dns: tuple[IpAddress, ...] = ()
    """Where the node's DNS cache listens. Its queries and replies pass."""

    @cached_property
    def entries(self) -> list[Failsafe]:
        inbound = [
            Failsafe(f"inbound TCP {port}", Match("Ingress", "TCP", ((port, port),), self.sources))
            for port in self.ports
        ]
        return inbound + [
            Failsafe(
                f"outbound {peer}",
                Match(
                    "Egress",
                    peer.protocol,
                    ((peer.port, peer.port),),
                    destinations=(ip_network(peer.address),),
                ),
            )
            for peer in self.peers
        ]

    @cached_property
    def service_traffic(self) -> list[Match]:
        if not self.service_ranges:
            return []
        return [
            Match("Ingress", destinations=self.service_ranges),
            Match("Egress", sources=self.service_ranges),
        ]

    @cached_property
    def local_dns_traffic(self) -> list[Match]:
        """The queries to the node's DNS cache."""
        if not (addresses := tuple(map(ip_network, self.local_dns))):
            return []
        protocols: tuple[Protocol, ...] = "UDP", "TCP"
        return [Match("Ingress", each, ((53, 53),), destinations=addresses) for each in protocols]

    def passing(self, packet: Packet) -> str | None:
        """The name of what lets the packet pass whatever the rules say, if anything does."""
        if packet.interface == LOOPBACK:
            return "loopback"
        if any(match.takes(packet) for match in self.service_traffic):
            return "Service addresses"
        query = packet if packet.direction == "Ingress" else _answered_by(packet)
        if any(match.takes(query) for match in self.local_dns_traffic):
            return LOCAL_DNS
        names = (
            *(essential.name for essential in ESSENTIALS if essential.takes(packet)),
            *(failsafe.name for failsafe in self.entries if failsafe.match.takes(packet)),
        )
        return names[0] if names else None


def _answered_by(reply: Packet) -> Packet:
    return Packet("Ingress", reply.protocol, reply.destination, reply.source, reply.source_port)
