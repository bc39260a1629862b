"""The flags of `explain connection`."""

import re
from typing import Literal

import click

from api.meta import Key
from dataplane.address import Address
from manager.flag_types import NAMESPACED_NAME, Parsed
from manager.flags import argument, flag, switch
from netsteward.tools.dns.settings import ExplainDnsSettings, ReplicaSettings
from netsteward.tools.egress.settings import RelayAddressSettings
from netsteward.tools.firewall.settings import ExplainPacketSettings
from netsteward.tools.shared.settings import parse_ip


def _host_and_port(text: str) -> Address:
    from dataplane.dns.message.names import from_text

    found = re.fullmatch(r"(?:\[(.*:.*)\]|([\w.-]+)):(\d+)", text.strip(), re.ASCII)
    if not found:
        raise ValueError(f"{text!r} is not HOST:PORT, such as db:5432 or [2001:db8::1]:443")
    host, port = found[1] or found[2], int(found[3])
    if not 0 < port < 65536:
        raise ValueError(f"{port} is not a port within 1-65535")
    if found[1] or re.fullmatch(r"[\d.]+", host):
        return str(parse_ip(host)), port
    from_text(host)  # for the cause, if it is no name
    return host.lower(), port


class ExplainConnectionSettings(RelayAddressSettings, ReplicaSettings):
    pod: Key = argument(NAMESPACED_NAME, metavar="NAMESPACE/POD")
    to: Address = argument(Parsed("host:port", _host_and_port), metavar="HOST:PORT")
    protocol: Literal["TCP", "UDP", "SCTP"] = flag(
        "The connection's protocol.",
        "TCP",
        click.Choice(["TCP", "UDP", "SCTP"], case_sensitive=False),
    )
    live: bool = switch("Let each DNS replica resolve HOST, upstreams included, by port-forward.")
    dial: bool = switch("For an egress, have each relay connect to the target now.")

    of_roles = *ExplainDnsSettings.of_roles, *ExplainPacketSettings.of_roles

    def check(self) -> None:
        if self.replica and not self.live:
            raise ValueError("--replica needs --live")
