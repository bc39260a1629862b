"""One link that joins the nodes to their gateway, and a pod network over VXLAN, like Flannel's."""

import contextlib
from ipaddress import ip_network

from tests.support.netns import Host

GATEWAY, GATEWAY_V6 = "10.0.0.1", "fd00:10::1"
OUTSIDE_RANGE = "198.18.0.0/15"
POD_RANGES = "10.244.0.0/16,fd00:10:244::/56"
VXLAN_PORT, POD_MTU = 8472, 1450

_MASQUERADE = "table inet pods {{ chain out {{ type nat hook postrouting priority 100; {} }}; }}"


@contextlib.contextmanager
def gateway():
    """The host behind the nodes. It holds all of the outside range, and forwards nothing."""
    with Host() as host:
        host.ip(
            f"link add switch address {_mac(0, 1)} up type bridge",
            f"address add {GATEWAY}/24 dev switch",
            f"address add {GATEWAY_V6}/64 dev switch",
            f"route add local {OUTSIDE_RANGE} dev lo",
        )
        yield host


def addresses(number):
    return f"10.0.0.{10 + number}", f"fd00:10::{10 + number}"


def plug_in(node, outside):
    outside.link(node.name, node.host, "eth0")
    outside.ip(f"link set {node.name} master switch")
    node.host.ip(
        "link set lo up",
        f"address add {node.ip}/24 dev eth0",
        f"address add {node.ipv6}/64 dev eth0",
        f"route add default via {GATEWAY}",
        f"route add default via {GATEWAY_V6}",
    )
    bridged = "bridge/bridge-nf-call-iptables", "bridge/bridge-nf-call-ip6tables"
    for setting in ("ipv4/ip_forward", "ipv6/conf/all/forwarding", *bridged):
        node.host.sysctl(setting, 1)


def join_pod_network(node, peers):
    """Gives the node its bridge and its end of the tunnel, and routes to and from its peers."""
    tunnel = f"type vxlan id 1 local {node.ip} dev eth0 dstport {VXLAN_PORT} nolearning"
    node.host.ip(
        # A fixed MAC keeps the bridge's from changing as pods come and go.
        f"link add cni0 address {_mac(1, node.number)} up type bridge",
        f"link add flannel.1 address {_mac(2, node.number)} up {tunnel}",
    )
    for pods in map(ip_network, node.pod_ranges):
        node.host.ip(
            f"address add {pods[1]}/{pods.prefixlen} dev cni0",
            f"address add {pods[0]}/{pods.max_prefixlen} dev flannel.1",
        )
    node.host.nft(_MASQUERADE.format("iifname cni0 oifname eth0 masquerade;"))
    for peer in peers:
        _route(node, peer)
        _route(peer, node)


def _route(node, to):
    mac = _mac(2, to.number)
    node.host.run("bridge", "fdb", "add", mac, "dev", "flannel.1", "dst", to.ip)
    for pods in map(ip_network, to.pod_ranges):
        node.host.ip(
            f"neighbour add {pods[0]} lladdr {mac} dev flannel.1",
            f"route add {pods} via {pods[0]} dev flannel.1 onlink",
        )


def _mac(kind, number):
    return f"02:00:00:00:{kind:02x}:{number:02x}"
