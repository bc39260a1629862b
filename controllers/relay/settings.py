"""The flags of `netsteward forward`."""

import ipaddress

from click import IntRange

from dataplane.relay.denied import Range, parse_ranges
from dataplane.relay.limits import Limits
from manager.flag_types import DURATION, NAME, NAMESPACE, Parsed
from manager.flags import flag
from manager.settings import ServerSettings


def _host(text: str) -> str:
    try:
        return text and str(ipaddress.ip_address(text.removeprefix("[").removesuffix("]")))
    except ValueError:
        raise ValueError(f"{text!r} is not an IP address; the ports come from the rules") from None


class RelaySettings(ServerSettings):
    configmap_name: str = flag("The ConfigMap that has rules.json.", type=NAME, required=True)
    configmap_namespace: str = flag("Its namespace.", type=NAMESPACE, required=True)
    bind_address: str = flag(
        "The address to listen on.",
        "",
        Parsed("ip", _host),
        show_default="every address of both families",
    )
    deny_destinations: tuple[tuple[Range, ...], ...] = flag(
        "Addresses and ranges, between commas, that are never dialled, whatever a name "
        "resolves to. They add to loopback, link-local and the clouds' metadata addresses. Repeat "
        "it to add more.",
        type=Parsed("ranges", parse_ranges),
        multiple=True,
    )
    allow_destinations: tuple[tuple[Range, ...], ...] = flag(
        "Loopback, link-local and metadata addresses or ranges, between commas, that may be "
        "dialled after all. --deny-destinations wins. Repeat it to add more.",
        type=Parsed("ranges", parse_ranges),
        multiple=True,
    )
    allow_interfaces: tuple[str, ...] = flag(
        "Tunnel interfaces, between commas, that carry the cluster's own clients. A client "
        "that comes through any other tunnel is refused.",
        "",
        Parsed("names", lambda text: tuple(text.replace(",", " ").split())),
    )
    max_connections: int = flag(
        "TCP connections over all rules. One more is reset.", Limits.connections, IntRange(min=1)
    )
    max_udp_sessions: int = flag(
        "UDP clients over all rules. The longest idle one makes room for one more.",
        Limits.sessions,
        IntRange(min=1),
    )
    connect_timeout: float = flag(
        "How long resolving a destination and connecting to it may take.",
        f"{Limits.connect_seconds:g}s",
        DURATION,
    )
    udp_idle_timeout: float = flag(
        "How long a silent UDP session is kept.", f"{Limits.session_idle_seconds:g}s", DURATION
    )
    drain_timeout: float = flag(
        "How long open connections may go on after SIGTERM.", f"{Limits.drain_seconds:g}s", DURATION
    )

    @property
    def limits(self) -> Limits:
        return Limits(
            connections=self.max_connections,
            sessions=self.max_udp_sessions,
            connect_seconds=self.connect_timeout,
            session_idle_seconds=self.udp_idle_timeout,
            drain_seconds=self.drain_timeout,
            denied=sum(self.deny_destinations, ()),
            allowed=sum(self.allow_destinations, ()),
            allowed_interfaces=self.allow_interfaces,
        )

    def check(self) -> None:
        if not (self.connect_timeout and self.udp_idle_timeout):
            raise ValueError("--connect-timeout and --udp-idle-timeout must be above 0")
