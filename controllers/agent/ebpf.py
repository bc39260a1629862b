"""Finds out which ports, and whose traffic, an eBPF program takes before nftables sees them."""

import socket
from collections.abc import Iterable, Iterator

from api.firewall.faults import port_range
from api.meta import ConfigMap
from controllers.agent.kubelet import ProbedPod, pods_of
from controllers.agent.watch import CILIUM_CONFIG
from controllers.agent.watches import Watches
from dataplane.nft.model.failsafes import Failsafe
from dataplane.nft.model.rules import Firewall, Match, Protocol
from dataplane.nft.model.spans import Span

_USUAL_PORTS = 30000, 32767
_CALICO_INTERFACE = "bpfin.cali"
"""Calico makes it only in its eBPF mode, which always replaces kube-proxy."""
_CILIUM_INTERFACE = "cilium_host"
"""Cilium makes it in every mode, so its configuration must tell."""
_ON = "true", "strict", "probe"
_UNREAD = f"Cilium, whose ConfigMap {CILIUM_CONFIG.name} cannot be read,"
_ADVICE = "use the network plugin's own policy"


def may_matter(firewall: Firewall) -> bool:
    """Whether an Ingress Deny or Reject rule names ports."""
    stopped = (rule.match for rule in firewall.rules if rule.action != "Allow")
    return any(each.ports and each.direction == "Ingress" for each in stopped)


def taken_ports(node: str, watches: Watches) -> Iterator[Failsafe]:
    """The traffic that no rule sees, each named by the reason."""
    if has_interface(_CALICO_INTERFACE):
        yield _taken("Calico's eBPF mode takes NodePorts", _USUAL_PORTS)
    elif has_interface(_CILIUM_INTERFACE):
        if configs := _cilium_configs(watches):
            yield from taken_by_cilium(configs, _pods(node, watches))
        else:
            yield _taken(f"{_UNREAD} may take NodePorts", _USUAL_PORTS)


def taken_by_cilium(configs: Iterable[ConfigMap], pods: Iterable[ProbedPod]) -> Iterator[Failsafe]:
    """The traffic that Cilium takes on a node with these pods. Reads them only if they matter."""
    takes = "Cilium's kube-proxy replacement takes"
    for config in configs:
        on = _switched_on(config)
        if on & {"kube-proxy-replacement", "enable-node-port"}:
            yield _taken(f"{takes} NodePorts", _node_ports(config.data))
        if on & {"kube-proxy-replacement", "enable-host-port"}:
            for port, protocol in sorted(_host_ports(pods)):
                yield _taken(f"{takes} host ports", (port, port), protocol)


def why_pods_pass(watches: Watches) -> str:
    """Why no pod's traffic reaches netfilter's forward hook, if that is so."""
    if has_interface(_CALICO_INTERFACE):
        return f"Calico's eBPF mode routes pods' traffic past the rules: {_ADVICE}"
    if not has_interface(_CILIUM_INTERFACE):
        return ""
    if configs := _cilium_configs(watches):
        return why_pods_pass_with_cilium(configs)
    return f"{_UNREAD} may route pods' traffic past the rules"


def why_pods_pass_with_cilium(configs: Iterable[ConfigMap]) -> str:
    """The same for Cilium, which routes by itself once it replaces kube-proxy and masquerading."""
    for on in map(_switched_on, configs):
        replaces = on & {"kube-proxy-replacement", "enable-node-port"}
        masquerades = on & {"enable-ipv4-masquerade", "enable-ipv6-masquerade"}
        needs_netfilter = masquerades and "enable-bpf-masquerade" not in on
        if replaces and not needs_netfilter and "enable-host-legacy-routing" not in on:
            advice = f"set its bpf.hostLegacyRouting, or {_ADVICE}"
            return f"Cilium's eBPF host routing takes pods' traffic past the rules: {advice}"
    return ""


def why_lookups_pass() -> str:
    """Why pods' lookups open no address. In every mode, Cilium translates cluster IPs itself."""
    cause = f"Cilium takes pods' DNS lookups past the rules, so names open nothing: {_ADVICE}"
    return cause if has_interface(_CILIUM_INTERFACE) else ""


def _cilium_configs(watches: Watches) -> list[ConfigMap]:
    found = watches.read(CILIUM_CONFIG)
    return [] if isinstance(found, str) else found.all()


def _switched_on(config: ConfigMap) -> set[str]:
    return {key for key, value in config.data.items() if value.lower() in _ON}


def _node_ports(config: dict[str, str]) -> Span:
    try:
        return port_range(config["node-port-range"].replace(",", "-"))
    except (KeyError, ValueError):
        return _USUAL_PORTS


def _pods(node: str, watches: Watches) -> Iterator[ProbedPod]:
    if not isinstance(pods := watches.read(pods_of(node)), str):
        yield from pods.all()


def _host_ports(pods: Iterable[ProbedPod]) -> set[tuple[int, Protocol]]:
    specs = (each.spec for each in pods)
    ports = (
        it for spec in specs if not spec.host_network for c in spec.containers for it in c.ports
    )
    return {(each.host_port, each.protocol) for each in ports if each.host_port}


def _taken(cause: str, ports: Span, protocol: Protocol = "Any") -> Failsafe:
    why = f"{cause} before any rule sees them: {_ADVICE}"
    return Failsafe(why, Match("Ingress", protocol, (ports,)))


def has_interface(interface: str) -> bool:
    try:
        return bool(socket.if_nametoindex(interface))
    except OSError:
        return False
