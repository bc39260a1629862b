"""Finds out whether an eBPF program takes NodePort traffic before nftables sees it."""

import socket

from api.firewall import port_range
from controllers.agent.watch import CILIUM_CONFIG
from controllers.agent.watches import Watches
from dataplane.nft.failsafes import Failsafe
from dataplane.nft.model import Firewall, Match

_USUAL_PORTS = 30000, 32767
_CALICO_INTERFACE = "bpfin.cali"
"""Calico makes it only in its eBPF mode, which always replaces kube-proxy."""
_CILIUM_INTERFACE = "cilium_host"
"""Cilium makes it in every mode, so its configuration must tell."""
_CILIUM_SWITCHES = "kube-proxy-replacement", "enable-node-port"
_ON = "true", "strict", "probe"


def may_matter(firewall: Firewall) -> bool:
    stopped = (rule.match for rule in firewall.rules if rule.action != "Allow")
    return any(each.ports and each.direction == "Ingress" for each in stopped)


def node_ports(watches: Watches) -> list[Failsafe]:
    """The traffic that no rule sees, if there is any."""
    if _has(_CALICO_INTERFACE):
        return [_taken_by("Calico's eBPF mode takes", _USUAL_PORTS)]
    if not _has(_CILIUM_INTERFACE):
        return []
    found = watches.read(CILIUM_CONFIG)
    if isinstance(found, str) or not len(found):
        cause = f"Cilium, whose ConfigMap {CILIUM_CONFIG.name} cannot be read, may take"
        return [_taken_by(cause, _USUAL_PORTS)]
    return [
        _taken_by("Cilium's kube-proxy replacement takes", _ports(config.data))
        for config in found.all()
        if any(config.data.get(switch, "").lower() in _ON for switch in _CILIUM_SWITCHES)
    ]


def _ports(config: dict[str, str]) -> tuple[int, int]:
    try:
        return port_range(config["node-port-range"].replace(",", "-"))
    except (KeyError, ValueError):
        return _USUAL_PORTS


def _taken_by(cause: str, ports: tuple[int, int]) -> Failsafe:
    why = f"{cause} NodePorts before any rule sees them: use the network plugin's own policy"
    return Failsafe(why, Match("Ingress", ports=(ports,)))


def _has(interface: str) -> bool:
    try:
        return bool(socket.if_nametoindex(interface))
    except OSError:
        return False
