"""Parses the entries of rules, and finds the faults that admission may have missed."""

import ipaddress
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

from api.firewall.rule import DNS_NAME, INTERFACE, LISTS, FirewallRule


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


def dns_name(name: str) -> str:
    """An entry of `destinationNames`, in lower case and without a final dot."""
    plain = name.lower().removesuffix(".")
    if not re.fullmatch(DNS_NAME, name) or len(plain) > 253:
        raise ValueError(f"{name!r} is not a DNS name, or `*.` and one")
    if plain.rpartition(".")[2].isdigit():
        raise ValueError(f"{name!r} is not a DNS name: put an address in destinations")
    return plain


def rule_faults(rules: Sequence[FirewallRule], path: str) -> Iterator[str]:
    """Each fault as `path: cause`. Admission cannot afford some checks, and a CRD may be older."""
    return filter(None, rule_checks(rules, path))


def rule_checks(rules: Sequence[FirewallRule], path: str) -> Iterator[str | None]:
    """A fault or None for each entry, so that a caller can pause between them."""
    parsers = port_range, network, network, _interface, dns_name
    for position, rule in enumerate(rules):
        plain = msgspec.to_builtins(rule) | {"protocol": rule.protocol, "direction": rule.direction}
        for validation in rule.validations:
            if validation.holds and not validation.holds(plain):
                yield f"{path}[{position}]: {validation.message}"
        for field, parse in zip(LISTS, parsers, strict=True):
            yield from entry_checks(plain.get(field, ()), parse, f"{path}[{position}].{field}")


def entry_checks(
    entries: Sequence[Any], parse: Callable[[Any], object], path: str
) -> Iterator[str | None]:
    """A fault for each entry that `parse` refuses, and None for each other."""
    for index, entry in enumerate(entries):
        try:
            parse(entry)
        except ValueError as error:
            yield f"{path}[{index}]: {error}"
        else:
            yield None


def _interface(name: str) -> str:
    if not re.fullmatch(INTERFACE, name):
        raise ValueError(f"{name!r} is not the name of an interface")
    return name
