"""The flags of `netsteward agent`."""

from collections.abc import Callable, Sequence
from ipaddress import ip_address
from pathlib import Path
from typing import TypeVar, cast

import click

from dataplane.nft.model.failsafes import DEFAULT_PORTS, Failsafes, Peer
from dataplane.nft.model.rules import Network
from manager.flag_types import NAME, SERVER_FLAGS, Parsed, parse_address
from netsteward.settings import AgentFlags, FailsafeFlags

T = TypeVar("T")

POD_VARIABLES = {
    "NETSTEWARD_POD_NAMESPACE": "metadata.namespace",
    "NETSTEWARD_POD_NAME": "metadata.name",
    "NETSTEWARD_POD_UID": "metadata.uid",
}
"""How an agent learns of its pod: each variable, and the field that the downward API puts in it."""


def _list_of(name: str, parse: Callable[[str], T]) -> Parsed:
    def parse_all(text: str) -> tuple[T, ...]:
        words = [word.strip() for word in text.split(",") if word.strip()]
        if not words:  # such as a variable that was not set, which must not close SSH
            raise ValueError("it is empty; for an empty list, write none")
        return () if words == ["none"] else tuple(dict.fromkeys(map(parse, words)))

    return Parsed(name, parse_all)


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


FAILSAFE_FLAGS: list[click.Parameter] = [
    click.Option(
        ["--failsafe-ports"],
        type=_list_of("ports", _port),
        default=",".join(map(str, DEFAULT_PORTS)),
        help="Inbound TCP ports that no rule can close, or none.",
    ),
    click.Option(
        ["--failsafe-sources"],
        type=_list_of("cidrs", _range),
        default="0.0.0.0/0,::/0",
        help="The ranges for which those ports stay open.",
    ),
    click.Option(
        ["--failsafe-egress"],
        type=_list_of("addresses", _peer),
        default="none",
        help="Servers, as IP:port, that the node can always reach by TCP. "
        "The agent's own way to the API server is added.",
    ),
    click.Option(
        ["--service-cidrs"],
        type=_list_of("cidrs", _range),
        default="none",
        help="Service addresses, which rules leave alone. Needed where the node holds them as "
        "its own, as with kube-proxy's IPVS mode.",
    ),
]


PARSER = click.Command(
    "agent",
    params=[
        click.Option(["--node-name"], type=NAME, help="The node whose firewalls to enforce."),
        click.Option(
            ["--cleanup"], is_flag=True, help="Remove the rules and exit. Needs no cluster."
        ),
        click.Option(
            ["--state-dir"],
            type=click.Path(file_okay=False, path_type=Path),
            help="A folder that outlasts a reboot. The last good rules are kept there, and are "
            "loaded at start if the kernel has none.",
        ),
        *FAILSAFE_FLAGS,
        *SERVER_FLAGS,
    ],
    help="Enforce this node's NodeFirewalls with nftables.",
    epilog="Example: netsteward agent --node-name edge-1 --failsafe-sources 10.0.0.0/8",
)


def parse(arguments: Sequence[str]) -> AgentFlags:
    """The flags that `netsteward agent` would see."""
    return cast(AgentFlags, PARSER.make_context("agent", list(arguments)).params)


def failsafes_of(flags: FailsafeFlags) -> Failsafes:
    """From the values of `FAILSAFE_FLAGS`."""
    sources = flags["failsafe_sources"]
    ports = flags["failsafe_ports"] if sources else ()  # open to nobody is closed
    return Failsafes(ports, sources, flags["failsafe_egress"], flags["service_cidrs"])
