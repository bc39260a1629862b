"""The flags of `firewall flows`, `firewall suggest` and `explain packet`."""

import contextlib

import click

from api.meta import Key
from controllers.agent.settings import FailsafeSettings
from dataplane.address import Address
from dataplane.nft.model.rules import PROTOCOL_NUMBERS, Direction, IpAddress, Protocol
from manager.flag_types import ADDRESS, NAME, NAMESPACED_NAME, Parsed
from manager.flags import flag, options_of
from netsteward.tools.firewall.ports import Port
from netsteward.tools.shared.settings import ConnectionSettings, OutputSettings, parse_ip, was_given

_PORT = click.IntRange(1, 65535)
_WITH_PORTS = "TCP", "UDP", "SCTP"
ICMP_FAMILY = {"ICMP": 4, "ICMPv6": 6}


def _address_or_name(text: str) -> IpAddress | str:
    with contextlib.suppress(ValueError):
        return parse_ip(text)
    from netsteward.tools.firewall.wildcards import is_host_name

    if not is_host_name(name := text.strip().lower().removesuffix(".")):
        raise ValueError(f"{text!r} is neither an IP address nor a DNS name")
    return name


class WhichFlowsSettings(OutputSettings, ConnectionSettings):
    nodes: tuple[str, ...] = flag(
        "Read only this node. Repeatable.", type=NAME, multiple=True, names=["--node"]
    )
    agents: tuple[Address, ...] = flag(
        "An agent's debug address, in place of the agents' pods. Repeatable.",
        type=ADDRESS,
        metavar="HOST:PORT",
        multiple=True,
        names=["--agent"],
    )
    firewalls: tuple[str, ...] = flag(
        "Read only this firewall's flows. Repeatable.",
        type=NAME,
        multiple=True,
        names=["--firewall"],
    )


class FlowsSettings(WhichFlowsSettings):
    limit: int | None = flag(
        "Show only this many of the busiest; 0 shows all.",
        type=click.IntRange(0),
        show_default="50, or all with -o json",
    )


class ExplainPacketSettings(OutputSettings, ConnectionSettings):
    node: str | None = flag("The node that judges it.", type=NAME)
    pod: Key | None = flag("The pod that sends it, in place of --node.", type=NAMESPACED_NAME)
    source: IpAddress | None = flag(
        "The source address. For Egress, the node's own by default.",
        type=Parsed("ip", parse_ip),
        names=["--from"],
    )
    to: tuple[IpAddress | str, ...] = flag(
        "The destination before any DNAT, or the name that the sender looked up; give it twice "
        "for both. For Ingress, the node's own address by default.",
        type=Parsed("ip|name", _address_or_name),
        multiple=True,
    )
    port: int | None = flag("The destination port.", type=_PORT)
    protocol_name: Protocol = flag(
        "The protocol that IP carries.",
        "TCP",
        click.Choice(list(PROTOCOL_NUMBERS), case_sensitive=False),
        names=["--protocol"],
    )
    protocol_number: int | None = flag("In place of --protocol.", type=click.IntRange(0, 255))
    direction_given: Direction = flag(
        "To the node, or from it. With --pod or a name it is Egress.",
        "Ingress",
        click.Choice(["Ingress", "Egress"], case_sensitive=False),
        names=["--direction"],
    )
    interface: str | None = flag("The one that it enters or leaves by.", metavar="NAME")
    source_port: int | None = flag("Matters to the DHCP failsafe only.", type=_PORT)
    icmp_type: int | None = flag("An echo request by default.", type=click.IntRange(0, 255))
    icmp_code: int = flag("Its code.", 0, click.IntRange(0, 255))

    of_roles = tuple(str(each.name) for each in options_of(FailsafeSettings))

    @property
    def destination(self) -> IpAddress | None:
        return next((each for each in self.to if not isinstance(each, str)), None)

    @property
    def name(self) -> str | None:
        return next((each for each in self.to if isinstance(each, str)), None)

    @property
    def direction(self) -> Direction:
        return "Egress" if self.pod or self.name else self.direction_given

    @property
    def protocol(self) -> Protocol:
        number = self.protocol_number
        return self.protocol_name if number is None else Port(number).protocol

    def check(self) -> None:
        protocol, ingress = self.protocol, self.direction == "Ingress"
        if was_given("protocol_name") and self.protocol_number is not None:
            raise ValueError("give --protocol or --protocol-number, not both")
        if bool(self.node) == bool(self.pod):
            raise ValueError("give either --node or --pod")
        if self.pod and self.source:
            raise ValueError("--pod is the source: leave --from out")
        if was_given("direction_given") and self.direction != self.direction_given:
            raise ValueError("--pod, and a name in --to, need --direction Egress")
        if len(self.to) > bool(self.name) + bool(self.destination):
            raise ValueError("--to takes one address and one name at most")
        if not (self.source if ingress else self.to):
            raise ValueError(f"Missing option '{'--from' if ingress else '--to'}'.")
        if protocol in _WITH_PORTS and self.port is None:
            raise ValueError("Missing option '--port'.")
        if protocol not in ICMP_FAMILY and self.icmp_type is not None:
            raise ValueError("--icmp-type needs --protocol ICMP or ICMPv6")
        if protocol not in _WITH_PORTS and self.port is not None:
            raise ValueError(f"--port does not go with --protocol {protocol}")
        families = {each.version for each in (self.source, self.destination) if each}
        if len(families) > 1:
            raise ValueError("--from and --to must be of one address family")
        if protocol in ICMP_FAMILY and families - {ICMP_FAMILY[protocol]}:
            raise ValueError(f"--protocol {protocol} needs IPv{ICMP_FAMILY[protocol]} addresses")
