"""`netsteward explain`: why a query gets its answer, or a packet its verdict."""

import contextlib
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Unpack

import click
from click.core import ParameterSource

from controllers.agent.settings import FailsafeSettings
from dataplane.nft.model.rules import PROTOCOL_NUMBERS
from manager.flag_types import NAME, NAMESPACE, NAMESPACED_NAME, Parsed
from manager.flags import options_of
from netsteward.commands.explain.egress import egress
from netsteward.tools.shared import options
from netsteward.tools.shared.settings import ExplainDnsFlags, ExplainPacketFlags

_PORT = click.IntRange(1, 65535)
_WITH_PORTS = "TCP", "UDP", "SCTP"
_ICMP_FAMILY = {"ICMP": 4, "ICMPv6": 6}


def _address(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text.strip())
    return getattr(address, "ipv4_mapped", None) or address  # as dual-stack servers log IPv4


def _name(text: str) -> str:
    from dataplane.dns.message.names import from_text

    with contextlib.suppress(ValueError):
        return f"{_address(text).reverse_pointer}."
    if not (name := text.strip()):
        raise ValueError("it is empty")
    from_text(name)  # for the cause, if it is no name
    return name


def _type(text: str) -> str:
    from dataplane.dns.message.records import type_code, type_name

    return type_name(type_code(text))


@click.group("explain", epilog="Example: netsteward explain dns web --namespace shop")
def command() -> None:
    """Say why a DNS query gets its answer, a packet its verdict, or an egress no reply."""


command.add_command(egress)


@command.command(
    params=[
        click.Argument(["name"], type=Parsed("name", _name)),
        click.Argument(["type"], type=Parsed("type", _type), required=False),
        click.Option(
            ["-n", "--namespace"],
            type=NAMESPACE,
            help="Look NAME up as a pod of this namespace would, through its search path.",
        ),
        click.Option(
            ["--ndots"],
            type=click.IntRange(0, 15),
            default=5,
            help="That pod tries a name with this many dots as it is, before the search path.",
        ),
        click.Option(
            ["--pod"],
            type=NAMESPACED_NAME,
            help="Look NAME up as this pod would: from its address, through its search path.",
        ),
        click.Option(
            ["--live"],
            is_flag=True,
            help="Also let each replica resolve it, upstreams included, by port-forward.",
        ),
        options.REPLICAS,
        options.OUTPUT,
        *options.CONNECTION,
        options.MANAGER_NAMESPACE,
        *options.of_run(*options.OF_THE_ZONE, "dns_ttl", "dns_upstreams", "dns_autopath"),
    ],
    epilog="Example: netsteward explain dns _grpc._tcp.api SRV --namespace shop",
)
def dns(**flags: Unpack[ExplainDnsFlags]) -> None:
    """Show the answer to a query and the objects behind it, or why there is none.

    TYPE is A by default, and PTR where NAME is an IP address. No query is sent without --live.
    Flags of `run` that you do not give are read from the manager's Deployment.
    """
    if flags["pod"] and flags["namespace"]:
        raise click.UsageError("give --pod or --namespace, not both")
    if flags["replica"] and not flags["live"]:
        raise click.UsageError("--replica needs --live")
    from netsteward.tools.dns.explain.lookup import explain_dns
    from netsteward.tools.shared.cluster import with_cluster
    from netsteward.tools.shared.output import emit

    explained = with_cluster(flags, lambda client: explain_dns(client, flags))
    emit(explained, flags["output"])
    if any(each.error for each in explained.live or ()):
        raise SystemExit(1)


@command.command(
    params=[
        click.Option(["--node"], type=NAME, required=True, help="The node that judges it."),
        click.Option(
            ["--from", "source"],
            type=Parsed("ip", _address),
            help="The source address. For Egress, the node's own by default.",
        ),
        click.Option(
            ["--to", "destination"],
            type=Parsed("ip", _address),
            help="The destination, before any DNAT. For Ingress, the node's own by default.",
        ),
        click.Option(["--port"], type=_PORT, help="The destination port."),
        click.Option(
            ["--protocol"],
            type=click.Choice(list(PROTOCOL_NUMBERS), case_sensitive=False),
            default="TCP",
            help="The protocol that IP carries.",
        ),
        click.Option(
            ["--protocol-number"], type=click.IntRange(0, 255), help="In place of --protocol."
        ),
        click.Option(
            ["--direction"],
            type=click.Choice(["Ingress", "Egress"], case_sensitive=False),
            default="Ingress",
            help="To the node, or from it.",
        ),
        click.Option(["--interface"], metavar="NAME", help="The one that it enters or leaves by."),
        click.Option(["--source-port"], type=_PORT, help="Matters to the DHCP failsafe only."),
        click.Option(
            ["--icmp-type"], type=click.IntRange(0, 255), help="An echo request by default."
        ),
        click.Option(["--icmp-code"], type=click.IntRange(0, 255), default=0, help="Its code."),
        options.OUTPUT,
        *options.CONNECTION,
        *options_of(FailsafeSettings),
    ],
    epilog="Example: netsteward explain packet --node edge-1 --from 203.0.113.9 --port 443",
)
def packet(**flags: Unpack[ExplainPacketFlags]) -> None:
    """Show the verdict on a new connection, and the rule or failsafe that decides it.

    Failsafe flags that you do not give are read from the agent's DaemonSet.
    """
    if (number := flags["protocol_number"]) is not None:
        if (
            click.get_current_context().get_parameter_source("protocol")
            is not ParameterSource.DEFAULT
        ):
            raise click.UsageError("give --protocol or --protocol-number, not both")
        named = (name for name, each in PROTOCOL_NUMBERS.items() if each == number)
        flags["protocol"] = next(named, "Any")
    _check_packet(flags)
    from netsteward.tools.firewall.explain import explain_packet
    from netsteward.tools.shared.cluster import with_cluster
    from netsteward.tools.shared.output import emit

    emit(with_cluster(flags, lambda client: explain_packet(client, flags)), flags["output"])


def _check_packet(flags: ExplainPacketFlags) -> None:
    protocol, ingress = flags["protocol"], flags["direction"] == "Ingress"
    if flags["source" if ingress else "destination"] is None:
        raise click.UsageError(f"Missing option '{'--from' if ingress else '--to'}'.")
    if protocol in _WITH_PORTS and flags["port"] is None:
        raise click.UsageError("Missing option '--port'.")
    if protocol not in _ICMP_FAMILY and flags["icmp_type"] is not None:
        raise click.UsageError("--icmp-type needs --protocol ICMP or ICMPv6")
    if protocol not in _WITH_PORTS and flags["port"] is not None:
        raise click.UsageError(f"--port does not go with --protocol {protocol}")
    families = {each.version for each in (flags["source"], flags["destination"]) if each}
    if len(families) > 1:
        raise click.UsageError("--from and --to must be of one address family")
    if protocol in _ICMP_FAMILY and families != {_ICMP_FAMILY[protocol]}:
        raise click.UsageError(f"--protocol {protocol} needs IPv{_ICMP_FAMILY[protocol]} addresses")
