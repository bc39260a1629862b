"""`rules.json`, in NetBird's format: which port leads where. No I/O."""

import ipaddress
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, Literal

import msgspec

_DESTINATION = re.compile(r"(?:\[([^\]]{2,64})\]|([-\w.]{1,254})):([0-9]{1,5})", re.ASCII)


class BadRules(ValueError):
    """The text is no list of rules. The message says where and why."""


class Rule(msgspec.Struct, frozen=True, gc=False):
    protocol: Literal["TCP", "UDP"]
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)]
    dest: str
    """`host:port`, or `[address]:port` for IPv6."""


_decode = msgspec.json.Decoder(list[Rule] | None).decode  # Go writes an empty list as null


def parse_rules(text: str) -> list[Rule]:
    """Reads all of the rules or none: a file that is wrong in one place is trusted in no other."""
    try:
        rules: list[Rule] = _decode(text.removeprefix("\ufeff")) or []
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadRules(str(error)) from None
    listeners = set()
    for rule in rules:
        split_destination(rule.dest)
        if (rule.protocol, rule.port) in listeners:
            raise BadRules(f"two rules have {rule.protocol} port {rule.port}")
        listeners.add((rule.protocol, rule.port))
    return rules


def dump_rules(rules: Iterable[Rule]) -> str:
    return msgspec.json.encode(sorted(rules, key=lambda rule: (rule.dest, rule.protocol))).decode()


@lru_cache(maxsize=16384)  # a file is read again whenever one of its rules changes
def split_destination(dest: str) -> tuple[str, int]:
    """The host, without brackets, and the port."""
    found = _DESTINATION.fullmatch(dest)
    if found and 1 <= int(found[3]) <= 65535:
        host = found[1] or found[2]
        if _is_ipv6(host) if found[1] else _is_name(host):
            return host, int(found[3])
    raise BadRules(f"dest {dest[:80]!r} is not host:port or [IPv6 address]:port")


def _is_name(host: str) -> bool:
    return all(0 < len(label) < 64 for label in host.removesuffix(".").split("."))


def _is_ipv6(host: str) -> bool:
    try:
        ipaddress.IPv6Address(host)
    except ValueError:
        return False
    return True
