"""Flags that several commands share, and the types of their values."""

import ipaddress
import re
from collections.abc import Callable, Mapping
from typing import Any

import click
import durationpy

from api.names import LABEL
from dataplane.address import Address

Flags = Mapping[str, Any]
"""Parsed flags whose names are known only at run time. `settings` has the types of the others."""


class Parsed(click.ParamType):  # type: ignore[type-arg]
    """A flag's type, from a function that raises ValueError with the cause."""

    def __init__(self, name: str, parse: Callable[[str], Any]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except ValueError as error:
            self.fail(str(error), param, ctx)


def _duration(text: str) -> float:
    if not re.fullmatch(r"0|((\d{1,9}(\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h))+", text):
        raise ValueError(f"{text!r} is not a duration such as 500ms, 15s or 1m30s")
    return float(durationpy.from_str(text).total_seconds())


def parse_address(text: str) -> Address:
    """`:8080`, `127.0.0.1:8080` or `[::1]:8080`. An empty host means every address."""
    found = re.fullmatch(r"(?:\[(.+)\]|([^:]*)):([0-9]{1,5})", text)
    if not found or not 0 < int(found[3]) < 65536:
        raise ValueError(f"{text!r} is not an address such as :8080, 127.0.0.1:8080 or [::1]:8080")
    host = found[1] or found[2]
    if host == "localhost":
        host = "127.0.0.1"
    return host and str(ipaddress.ip_address(host)), int(found[3])


def _loopback_address(text: str) -> Address | None:
    if text == "0":
        return None
    host, port = parse_address(text)
    if host and not ipaddress.ip_address(host).is_loopback:
        raise ValueError(f"{text!r} is not on loopback: live views are private, and have no login")
    return host or "127.0.0.1", port


def _matching(pattern: str, what: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if len(text) > 253 or not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} is not {what}: use lower-case letters, digits and hyphens")
        return text

    return parse


parse_namespace = _matching(LABEL, "a namespace")
parse_name = _matching(rf"{LABEL}(\.{LABEL})*", "an object's name")


def _namespaced_name(text: str) -> tuple[str, str]:
    namespace, slash, name = text.strip().partition("/")
    if not slash:
        raise ValueError(f"{text!r} is not NAMESPACE/NAME, such as kube-system/kube-dns")
    return parse_namespace(namespace), parse_name(name)


DURATION = Parsed("duration", _duration)
ADDRESS = Parsed("address", parse_address)
OPTIONAL_ADDRESS = Parsed("address", lambda text: None if text == "0" else parse_address(text))
NAMESPACE = Parsed("namespace", parse_namespace)
NAME = Parsed("name", parse_name)
NAMESPACED_NAME = Parsed("namespace/name", _namespaced_name)

CLUSTER_FLAGS: list[click.Parameter] = [
    click.Option(
        ["--kubeconfig"],
        metavar="FILE",
        help="Credentials. Without it: KUBECONFIG, ~/.kube/config, then the pod's own.",
    ),
    click.Option(["--context"], metavar="NAME", help="The kubeconfig context to use."),
]

SERVER_FLAGS: list[click.Parameter] = [
    *CLUSTER_FLAGS,
    click.Option(
        ["--metrics-bind-address"],
        type=OPTIONAL_ADDRESS,
        default=":8080",
        help="Where to serve /metrics; 0 turns it off.",
    ),
    click.Option(
        ["--health-probe-bind-address"],
        type=OPTIONAL_ADDRESS,
        default=":8081",
        help="Where to serve /healthz and /readyz; 0 turns them off.",
    ),
    click.Option(
        ["--debug-bind-address"],
        type=Parsed("address", _loopback_address),
        default="0",
        help="Where to serve the live views that the tools read, on loopback; 0 turns them off.",
    ),
    click.Option(
        ["--watch-timeout"],
        type=DURATION,
        default="30s",
        help="How often each watch is renewed. One that is silent for 5s longer is replaced.",
    ),
    click.Option(
        ["--log-level"],
        type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
        default="info",
        help="The least severe level to log.",
    ),
    click.Option(
        ["--log-format"],
        type=click.Choice(["text", "json"]),
        default="text",
        help="The form of the log, on standard error.",
    ),
]
"""What the long-running roles take: `run`, `agent` and `forward`."""
