"""The types of flags' values."""

import ipaddress
import math
import re
from collections.abc import Callable
from typing import Any

import click
import durationpy

from api.names import LABEL
from dataplane.address import Address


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


def list_of(
    name: str, parse: Callable[[str], Any], *, most: float = math.inf, may_be_blank: bool = False
) -> Parsed:
    """The type of a comma-separated list, in which `none` is the empty one."""

    def parse_all(text: str) -> tuple[Any, ...]:
        words = [word.strip() for word in text.split(",") if word.strip()]
        if not (words or may_be_blank):  # such as a variable that was not set
            raise ValueError("it is empty; for an empty list, write none")
        if len(words) > most:
            raise ValueError(f"at most {most} {name} are allowed")
        return () if words == ["none"] else tuple(dict.fromkeys(map(parse, words)))

    return Parsed(name, parse_all)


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
