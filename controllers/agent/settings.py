"""The flags of `netsteward agent`."""

from ipaddress import ip_address
from pathlib import Path

import click

from dataplane.nft.model.failsafes import DEFAULT_PORTS, Failsafes, Peer
from dataplane.nft.model.rules import Network
from manager.flag_types import DURATION, NAME, NAMESPACE, Parsed, list_of, parse_address, parse_name
from manager.flags import Settings, flag
from manager.settings import ServerSettings

POD_VARIABLES = {
    "NETSTEWARD_POD_NAMESPACE": "metadata.namespace",
    "NETSTEWARD_POD_NAME": "metadata.name",
    "NETSTEWARD_POD_UID": "metadata.uid",
}
"""How an agent learns of its pod: each variable, and the field that the downward API puts in it."""


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise ValueError(f"{text!r} is not a port within 1-65535")
    return int(text)


def _range(text: str) -> Network:
    from api.firewall.faults import network

    return network(text)


def _peer(text: str) -> Peer:
    host, port = parse_address(text)
    if not host:
        raise ValueError(f"{text!r} lacks an address: write it as 192.0.2.1{text}")
    return Peer(ip_address(host), port)


class FailsafeSettings(Settings):
    """The flags that the tools need too, to judge a packet as an agent would."""

    failsafe_ports: tuple[int, ...] = flag(
        "Inbound TCP ports that no rule can close, or none.",
        ",".join(map(str, DEFAULT_PORTS)),
        list_of("ports", _port),
    )
    failsafe_sources: tuple[Network, ...] = flag(
        "The ranges for which those ports stay open.", "0.0.0.0/0,::/0", list_of("cidrs", _range)
    )
    failsafe_egress: tuple[Peer, ...] = flag(
        "Servers, as IP:port, that the node can always reach by TCP. "
        "The agent's own way to the API server is added.",
        "none",
        list_of("addresses", _peer),
    )
    service_cidrs: tuple[Network, ...] = flag(
        "Service addresses, which rules leave alone. Needed where the node holds them as "
        "its own, as with kube-proxy's IPVS mode.",
        "none",
        list_of("cidrs", _range),
    )

    @property
    def failsafes(self) -> Failsafes:
        ports = self.failsafe_ports if self.failsafe_sources else ()  # open to nobody is closed
        return Failsafes(ports, self.failsafe_sources, self.failsafe_egress, self.service_cidrs)


class AgentSettings(FailsafeSettings, ServerSettings):
    node_name: str | None = flag("The node whose firewalls to enforce.", type=NAME)
    cleanup: bool = flag("Remove the rules and exit. Needs no cluster.", False, is_flag=True)
    state_dir: Path | None = flag(
        "A folder that outlasts a reboot. The last good rules are kept there, and are "
        "loaded at start if the kernel has none.",
        type=click.Path(file_okay=False, path_type=Path),
    )
    trusted_resolvers: tuple[Network | None, ...] = flag(
        "The addresses or ranges of the DNS servers whose answers count for rules by name. The "
        "word default stands for the node's resolvers, the cluster's DNS and the node cache.",
        "default",
        list_of("addresses", lambda text: None if text == "default" else _range(text)),
    )
    manager_namespace: str = flag(
        "Where the Service netsteward-dns is, which counts as the cluster's DNS.",
        "netsteward-system",
        NAMESPACE,
    )
    name_grace_period: float = flag(
        "How long an address of an allowed name stays open past its TTL.", "5m", DURATION
    )
    cluster_domain: str = flag(
        "The cluster's DNS domain. Teams choose the addresses within it, so none of them counts "
        "for a rule by name.",
        "cluster.local",
        Parsed("domain", lambda text: parse_name(text.lower().removesuffix("."))),
    )

    def check(self) -> None:
        if self.name_grace_period < 1:
            raise ValueError("--name-grace-period must be at least 1s, as a TTL may be 0")
