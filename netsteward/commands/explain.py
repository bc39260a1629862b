"""`netsteward explain`: where a connection breaks, and why."""

import click

from netsteward.tools.connection.settings import ExplainConnectionSettings
from netsteward.tools.dns.settings import ExplainDnsSettings
from netsteward.tools.egress.settings import ExplainEgressSettings
from netsteward.tools.firewall.settings import ExplainPacketSettings
from netsteward.tools.shared.command import emit, tool, with_cluster


@tool(
    "connection", ExplainConnectionSettings, "netsteward explain connection shop/checkout-0 db:5432"
)
def connection(flags: ExplainConnectionSettings) -> None:
    """Follow a pod's connection, and name the first broken link.

    It asks the other three: what HOST resolves to, what the firewalls do, and whether an egress
    holds. HOST is a name, an address, or an IPv6 address in brackets. Nothing is sent without
    --live or --dial. The exit code is 1 if a link is broken.
    """
    from netsteward.tools.connection.explain import explain_connection

    found = with_cluster(flags, lambda client: explain_connection(client, flags))
    emit(found, flags.output, failed=found.first_broken is not None)


@tool("dns", ExplainDnsSettings, "netsteward explain dns _grpc._tcp.api SRV --namespace shop")
def dns(flags: ExplainDnsSettings) -> None:
    """Show the answer to a query and the objects behind it, or why there is none.

    TYPE is A by default, and PTR where NAME is an IP address. No query is sent without --live.
    Flags of `run` that you do not give are read from the manager's Deployment.
    """
    from netsteward.tools.dns.explain.lookup import explain_dns

    explained = with_cluster(flags, lambda client: explain_dns(client, flags))
    emit(explained, flags.output)
    if any(each.error for each in explained.live or ()):
        raise SystemExit(1)


@tool(
    "packet",
    ExplainPacketSettings,
    "netsteward explain packet --node edge-1 --from 203.0.113.9 --port 443",
)
def packet(flags: ExplainPacketSettings) -> None:
    """Show the verdict on a new connection, and the rule or failsafe that decides it.

    With --pod it is a connection of that pod. No name is looked up. Failsafe flags that you
    do not give are read from the agent's DaemonSet.
    """
    from netsteward.tools.firewall.explain import explain_packet

    emit(with_cluster(flags, lambda client: explain_packet(client, flags)), flags.output)


@tool("egress", ExplainEgressSettings, "netsteward explain egress shop/db --dial")
def egress(flags: ExplainEgressSettings) -> None:
    """Follow a NetworkEgress to its target, and name the first broken link.

    It shows each relay's rule and how its last dial ended, and dials nothing without --dial. The
    exit code is 1 if a link is broken.
    """
    from netsteward.tools.egress.explain import explain_egress

    chain = with_cluster(flags, lambda client: explain_egress(client, flags))
    emit(chain, flags.output, failed=chain.first_broken is not None)


@click.group(
    "explain",
    commands=[connection, dns, packet, egress],
    epilog="Example: netsteward explain connection shop/checkout-0 db:5432",
)
def command() -> None:
    """Say where a connection breaks, or look closer at its name, packet or egress."""
