"""The flags of `netsteward forward`."""

import ipaddress

import click

from dataplane.relay.denied import parse_ranges
from dataplane.relay.limits import Limits
from manager.flag_types import DURATION, NAME, NAMESPACE, SERVER_FLAGS, Parsed

_DEFAULT = Limits()


def _host(text: str) -> str:
    try:
        return text and str(ipaddress.ip_address(text.removeprefix("[").removesuffix("]")))
    except ValueError:
        raise ValueError(f"{text!r} is not an IP address; the ports come from the rules") from None


def _positive(_: click.Context, __: click.Parameter, seconds: float) -> float:
    if seconds <= 0:
        raise click.BadParameter("must be above 0")
    return seconds


_FLAGS: list[click.Parameter] = [
    click.Option(
        ["--configmap-name"], type=NAME, required=True, help="The ConfigMap that has rules.json."
    ),
    click.Option(["--configmap-namespace"], type=NAMESPACE, required=True, help="Its namespace."),
    click.Option(
        ["--bind-address"],
        type=Parsed("ip", _host),
        default="",
        show_default="every address of both families",
        help="The address to listen on.",
    ),
    click.Option(
        ["--deny-destinations"],
        type=Parsed("ranges", parse_ranges),
        multiple=True,
        help="Addresses and ranges, between commas, that are never dialled, whatever a name "
        "resolves to. They add to loopback, link-local and the clouds' metadata addresses. Repeat "
        "it to add more.",
    ),
    click.Option(
        ["--allow-destinations"],
        type=Parsed("ranges", parse_ranges),
        multiple=True,
        help="Loopback, link-local and metadata addresses or ranges, between commas, that may be "
        "dialled after all. --deny-destinations wins. Repeat it to add more.",
    ),
    click.Option(
        ["--allow-interfaces"],
        type=Parsed("names", lambda text: tuple(text.replace(",", " ").split())),
        default="",
        help="Tunnel interfaces, between commas, that carry the cluster's own clients. A client "
        "that comes through any other tunnel is refused.",
    ),
    click.Option(
        ["--max-connections"],
        type=click.IntRange(min=1),
        default=_DEFAULT.connections,
        help="TCP connections over all rules. One more is reset.",
    ),
    click.Option(
        ["--max-udp-sessions"],
        type=click.IntRange(min=1),
        default=_DEFAULT.sessions,
        help="UDP clients over all rules. The longest idle one makes room for one more.",
    ),
    click.Option(
        ["--connect-timeout"],
        type=DURATION,
        default=f"{_DEFAULT.connect_seconds:g}s",
        callback=_positive,
        help="How long resolving a destination and connecting to it may take.",
    ),
    click.Option(
        ["--udp-idle-timeout"],
        type=DURATION,
        default=f"{_DEFAULT.session_idle_seconds:g}s",
        callback=_positive,
        help="How long a silent UDP session is kept.",
    ),
    click.Option(
        ["--drain-timeout"],
        type=DURATION,
        default=f"{_DEFAULT.drain_seconds:g}s",
        help="How long open connections may go on after SIGTERM.",
    ),
]


PARSER = click.Command(
    "forward",
    params=[*_FLAGS, *SERVER_FLAGS],
    help="Relay the ports in a router's rules.json, beside a NetBird peer.",
    epilog="\b\nExample: netsteward forward --configmap-name networkrouter-office-forwarder "
    "--configmap-namespace netbird",
)
