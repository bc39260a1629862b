"""Pods on the site's node, started as a kubelet does: the object, the network, and then status."""

import contextlib
import itertools
import re
import socket
import struct
from ipaddress import ip_address

from tests.e2e.firewall.site import NODE, PASSES, connect, ping
from tests.support.cluster import unique
from tests.support.netns import Host

POD_RANGES = "10.77.0.0/16", "fd77::/64"
GATEWAY = {4: "10.77.0.1", 6: "fd77::1"}
BRIDGE = "pods0"
_serial = itertools.count(2)


def add_pod_network(site):
    """Pods with a veth of their own get host routes, and all others are on the bridge."""
    site.node.ip(
        f"link add {BRIDGE} up address 02:00:00:00:00:01 type bridge",
        f"address add {GATEWAY[4]}/16 dev {BRIDGE}",
        f"address add {GATEWAY[6]}/64 dev {BRIDGE}",
    )
    for family in ("ip", "ip6"):  # as kube-proxy needs it
        site.node.sysctl(f"bridge/bridge-nf-call-{family}tables", 1)
    for each, family in zip(POD_RANGES, (4, 6), strict=True):
        site.outside.ip(f"route add {each} via {NODE[family]}")
    outward = f"oifname eth0 ip saddr {POD_RANGES[0]} masquerade"
    chain = f"chain post {{ type nat hook postrouting priority srcnat; {outward}; }}"
    site.node.nft(f"table ip plugin {{ {chain}; }}")


def plug_in(node, number, addresses, bridged):
    """A new pod's namespace."""
    veth, host = f"veth{number}", Host()
    node.link(veth, host, "eth0")
    if bridged:
        node.ip(f"link set {veth} master {BRIDGE}")
    for family, address in addresses.items():
        if not bridged:
            node.ip(f"address add {GATEWAY[family]} dev {veth}", f"route add {address} dev {veth}")
        host.ip(
            f"address add {address} dev eth0",
            f"route add {GATEWAY[family]} dev eth0",
            f"route add default via {GATEWAY[family]}",
        )
    return host


def send_as(host, source, target, data, *, tagged=False):
    """Sends a datagram from any address and port, as NET_RAW allows, and maybe in VLAN 0."""

    def checksum(*parts):
        words = b"".join(parts)
        return (0xFFFF - int.from_bytes(words + bytes(len(words) % 2)) % 0xFFFF).to_bytes(2)

    ends = ip_address(source[0]).packed + ip_address(target[0]).packed
    family, size = ip_address(source[0]).version, 8 + len(data)
    udp = struct.pack("!3H", source[1], target[1], size)
    udp += checksum(ends, struct.pack("!2H", socket.IPPROTO_UDP, size), udp, data) + data
    if family == 4:
        start = struct.pack("!BBHIBB", 0x45, 0, 20 + size, 0, 64, socket.IPPROTO_UDP)
        header = b"\x08\x00" + start + checksum(start, ends)
    else:
        header = b"\x86\xdd" + struct.pack("!IHBB", 6 << 28, size, socket.IPPROTO_UDP, 64)
    assert ping(host, GATEWAY[family], patience=30) == PASSES
    gateway = re.search(r"lladdr (\S+)", host.ip(f"neighbour show {GATEWAY[family]}"))[1]
    with host.entered(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as wire:
        wire.bind(("eth0", 0))
        macs = bytes.fromhex(gateway.replace(":", "")) + wire.getsockname()[4]
        wire.send(macs + b"\x81\0\0\0" * tagged + header + ends + udp)


class Pod(contextlib.AbstractContextManager):
    """It is scheduled at once. `like` is an earlier pod, whose addresses it gets."""

    def __init__(self, edge, namespace, *, bridged=False, like=None, **metadata):
        self._edge, self._bridged, self.host = edge, bridged, None
        self.namespace, self.name, self._number = namespace, unique("pod"), next(_serial)
        own = {4: f"10.77.{self._number // 250}.{self._number % 250 + 2}"}
        self.addresses = like.addresses if like else own | {6: f"fd77::{self._number:x}"}
        metadata |= {"name": self.name, "namespace": namespace}
        account = {"apiVersion": "v1", "kind": "ServiceAccount"}
        edge.cluster.apply(account | {"metadata": {"name": "default", "namespace": namespace}})
        spec = {"nodeName": edge.name, "containers": [{"name": "main", "image": "none"}]}
        edge.cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})

    def __exit__(self, *_):
        self.stop()
        self.delete()

    def start(self):
        """Gives it its network, of which the API server knows nothing yet."""
        self.host = plug_in(self._edge.site.node, self._number, self.addresses, self._bridged)
        return self

    def report(self):
        status = {"phase": "Running", "podIPs": [{"ip": it} for it in self.addresses.values()]}
        status["podIP"] = self.addresses[4]
        self._edge.cluster.patch("Pod", self.name, {"status": status}, self.namespace, "status")
        return self

    def stop(self):
        if self.host:
            self._edge.site.node.ip(f"link delete veth{self._number}")
            self.host.__exit__()
            self.host = None

    def delete(self):
        flags = f"--namespace={self.namespace}", "--force", "--ignore-not-found", "--wait=false"
        self._edge.cluster.kubectl("delete", "pod", self.name, *flags)

    def reach(self, address, port, patience=0.15):
        return connect(self.host, address, port, patience=patience)
