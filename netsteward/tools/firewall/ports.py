"""What is commonly behind a port of a node, and how to write a protocol and a port."""

from dataclasses import dataclass

from dataplane.nft.model.rules import PROTOCOL_NUMBERS, PROTOCOLS, Protocol

_NODE_PORTS = range(30000, 32768)
_BETWEEN_ALL_NODES = {
    ("TCP", 179): "bgp",
    ("TCP", 4240): "cilium-health",
    ("TCP", 5473): "calico-typha",
    ("TCP", 7946): "memberlist",
    ("UDP", 7946): "memberlist",
    ("UDP", 4789): "vxlan",
    ("UDP", 6081): "geneve",
    ("UDP", 8285): "flannel-udp",
    ("UDP", 8472): "vxlan",
    ("UDP", 51820): "wireguard",
    ("UDP", 51821): "wireguard",
    ("UDP", 51871): "wireguard",
    ("IPIP", None): "ipip",
    ("ESP", None): "esp",
}
_NAMES = _BETWEEN_ALL_NODES | {
    ("TCP", 22): "ssh",
    ("TCP", 53): "dns",
    ("UDP", 53): "dns",
    ("TCP", 80): "http",
    ("UDP", 123): "ntp",
    ("TCP", 443): "https",
    ("TCP", 2049): "nfs",
    ("TCP", 2379): "etcd",
    ("TCP", 2380): "etcd",
    ("TCP", 3260): "iscsi",
    ("TCP", 4244): "hubble",
    ("TCP", 6443): "kube-apiserver",
    ("TCP", 9100): "node-exporter",
    ("TCP", 9641): "netsteward-agent",
    ("TCP", 9962): "cilium-metrics",
    ("TCP", 10249): "kube-proxy",
    ("TCP", 10250): "kubelet",
    ("TCP", 10256): "kube-proxy",
    ("TCP", 10257): "kube-controller-manager",
    ("TCP", 10259): "kube-scheduler",
    ("ICMP", 8): "ping",
    ("ICMPv6", 128): "ping",
}


@dataclass(frozen=True)
class Port:
    protocol_number: int
    number: int | None = None
    """For ICMP, the type."""

    @property
    def protocol(self) -> Protocol:
        return PROTOCOLS.get(self.protocol_number, "Any")

    @property
    def protocol_name(self) -> str:
        return PROTOCOLS.get(self.protocol_number, f"protocol {self.protocol_number}")

    @property
    def is_icmp(self) -> bool:
        return self.protocol in ("ICMP", "ICMPv6")

    @property
    def name(self) -> str:
        """Names its usual use, if it is well known."""
        is_node_port = self.number in _NODE_PORTS and not self.is_icmp
        return _NAMES.get((self.protocol, self.number), "node-ports" if is_node_port else "")

    @property
    def is_mesh(self) -> bool:
        """Whether any node may need it, though only some have been seen to."""
        return (self.protocol, self.number) in _BETWEEN_ALL_NODES

    def __str__(self) -> str:
        if self.number is None:
            return self.protocol_name
        return f"{self.protocol_name} {'type ' * self.is_icmp}{self.number}"


def port(protocol: Protocol, number: int | None = None) -> Port:
    return Port(PROTOCOL_NUMBERS[protocol], number)
