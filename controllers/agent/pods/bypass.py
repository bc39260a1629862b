"""Finds out whether the data path takes pods' traffic past netfilter's forward hook."""

from collections.abc import Iterable

from controllers.agent.ebpf import CALICO_INTERFACE, CILIUM_INTERFACE, has_interface, switched_on
from controllers.agent.watch import CILIUM_CONFIG, ConfigMap
from controllers.agent.watches import Watches

_ADVICE = "use the network plugin's own policy"


def by_the_plugin(watches: Watches) -> str:
    """Why no pod's traffic is seen, if that is so."""
    if has_interface(CALICO_INTERFACE):
        return f"Calico's eBPF mode routes pods' traffic past the rules: {_ADVICE}"
    if not has_interface(CILIUM_INTERFACE):
        return ""
    found = watches.read(CILIUM_CONFIG)
    if isinstance(found, str) or not len(found):
        unread = f"Cilium, whose ConfigMap {CILIUM_CONFIG.name} cannot be read,"
        return f"{unread} may route pods' traffic past the rules"
    return by_cilium(found.all())


def by_cilium(configs: Iterable[ConfigMap]) -> str:
    """Cilium leaves out the host's routing once it replaces kube-proxy and masquerading."""
    for on in map(switched_on, configs):
        replaces = on & {"kube-proxy-replacement", "enable-node-port"}
        masquerades = on & {"enable-ipv4-masquerade", "enable-ipv6-masquerade"}
        needs_netfilter = masquerades and "enable-bpf-masquerade" not in on
        if replaces and not needs_netfilter and "enable-host-legacy-routing" not in on:
            advice = f"set its bpf.hostLegacyRouting, or {_ADVICE}"
            return f"Cilium's eBPF host routing takes pods' traffic past the rules: {advice}"
    return ""
