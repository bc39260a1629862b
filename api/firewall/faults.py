"""Parses the entries of rules, and finds the faults that admission may have missed."""

import ipaddress
import re
from collections.abc import Iterator, Sequence

from api.firewall.rule import (
    _NUMBER_NEEDS,
    _PORTS_NEED,
    _TYPES_NEED,
    _WITH_PORTS,
    _WITH_TYPES,
    INTERFACE,
    LISTS,
    FirewallRule,
)


def port_range(port: int | str) -> tuple[int, int]:
    """The first and last port of `22` or `"8000-8100"`."""
    first, _, last = str(port).partition("-")
    low, high = int(first), int(last or first)
    if not 1 <= low <= high <= 65535:
        raise ValueError(f"{port!r} is not a port, or a rising range, within 1-65535")
    return low, high


def network(address: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    """The range that an entry of `sources` or `destinations` stands for."""
    try:
        if "%" in address:
            raise ValueError("a zone")
        if ":" not in address:
            return ipaddress.IPv4Network(address, strict=False)
        found = ipaddress.IPv6Network(address, strict=False)
    except ValueError:
        raise ValueError(f"{address!r} is not an IP address or a CIDR range") from None
    # No packet carries ::ffff:192.0.2.1, but logs of dual-stack servers spell IPv4 that way.
    mapped = found.network_address.ipv4_mapped
    return ipaddress.IPv4Network((mapped, found.prefixlen - 96)) if mapped else found


def rule_faults(rules: Sequence[FirewallRule], path: str) -> Iterator[str]:
    """Each fault as `path: cause`. Admission cannot afford some checks, and a CRD may be older."""
    return filter(None, rule_checks(rules, path))


def rule_checks(rules: Sequence[FirewallRule], path: str) -> Iterator[str | None]:
    """A fault or None for each entry, so that a caller can pause between them."""
    parsers = port_range, network, network, _interface
    for position, rule in enumerate(rules):
        if rule.ports and rule.protocol not in _WITH_PORTS:
            yield f"{path}[{position}]: {_PORTS_NEED}"
        if rule.icmp_types and rule.protocol not in _WITH_TYPES:
            yield f"{path}[{position}]: {_TYPES_NEED}"
        if rule.protocol_number is not None and rule.protocol != "Any":
            yield f"{path}[{position}]: {_NUMBER_NEEDS}"
        for field, parse in zip(LISTS, parsers, strict=True):
            for index, value in enumerate(getattr(rule, field)):
                try:
                    parse(value)
                except ValueError as error:
                    yield f"{path}[{position}].{field}[{index}]: {error}"
                else:
                    yield None


def _interface(name: str) -> str:
    if not re.fullmatch(INTERFACE, name):
        raise ValueError(f"{name!r} is not the name of an interface")
    return name
