"""Tells whether a pod on a bridge has sent a packet in another's name.

The table's check of the route cannot, as all those pods are behind one interface. With NET_RAW, a
pod can forge any header and take over another's MAC address, but it cannot give itself an address.
"""

from ipaddress import ip_address
from pathlib import Path

from dataplane.netlink import interfaces

_NAMES_PORTS = {
    4: Path("/proc/sys/net/bridge/bridge-nf-call-iptables"),
    6: Path("/proc/sys/net/bridge/bridge-nf-call-ip6tables"),
}
"""While this is on, netfilter knows the port by which a packet entered a bridge."""


def is_forged(in_index: int, bridge_port: int, packed_source: bytes) -> bool:
    source = ip_address(packed_source)
    try:
        if bridge_port:
            own = interfaces.addresses_behind(bridge_port)
            return own is not None and source not in own
        # A frame with the tag of VLAN 0 hides its port, and is delivered all the same.
        is_bridged = bool(in_index) and interfaces.interface_at(in_index).kind == "bridge"
        return is_bridged and _NAMES_PORTS[source.version].read_text().strip() == "1"
    except FileNotFoundError:  # br_netfilter is not loaded
        return False
    except OSError:  # the sender is gone already
        return True
