"""The addresses that the relay never dials. No I/O."""

import ipaddress
from collections.abc import Iterable, Iterator
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network

Range = IPv4Network | IPv6Network

_BUILT_IN = {
    "loopback": "127.0.0.0/8 ::1 0.0.0.0/8",
    "link-local": "169.254.0.0/16 fe80::/10",  # where most clouds have their metadata service
    "a cloud's metadata address": (
        "100.100.100.200 168.63.129.16 192.0.0.192 "  # Alibaba, Azure, and Oracle's former one
        "fd00:ec2::/32 fd20:ce::254 fd00:c1::a9fe:a9fe "  # AWS, Google, Oracle
        "fd00:a9fe:a9fe::1 fd00:42::42"  # Akamai, Scaleway
    ),
}
_MAPPED = IPv6Network("::ffff:0:0/96")
_ENDS_IN_IPV4 = (
    IPv6Network("64:ff9b::/96"),  # NAT64, RFC 6052
    IPv6Network("64:ff9b:1::/48"),  # NAT64 for local use, RFC 8215
    IPv6Network("::ffff:0:0:0/96"),  # translated, RFC 2765
    IPv6Network("::/96"),  # compatible, RFC 4291
)
_LOOPBACK: dict[int, IPv4Address | IPv6Address] = {
    4: IPv4Address("127.0.0.1"),
    6: IPv6Address("::1"),
}


def parse_ranges(text: str) -> tuple[Range, ...]:
    """Reads addresses and ranges, between commas or spaces. Raises ValueError with the cause."""
    return tuple(_as_dialled(ipaddress.ip_network(it)) for it in text.replace(",", " ").split())


class Denied:
    """Denies the built-in ranges but for those in `allowed`, and all of `denied`."""

    def __init__(self, denied: Iterable[Range], allowed: Iterable[Range]) -> None:
        self._denied, self._allowed = tuple(denied), tuple(allowed)
        self._built_in = {it: what for what, text in _BUILT_IN.items() for it in parse_ranges(text)}
        self.why = lru_cache(maxsize=16384)(self._why)
        """Why an address is denied. Empty if it is not."""

    def _why(self, host: str) -> str:
        for address in _reached_by(ipaddress.ip_address(host)):
            if denied := _containing(self._denied, address):
                return f"{host} is denied by {denied} in --deny-destinations"
            built_in = _containing(self._built_in, address)
            if built_in and not _containing(self._allowed, address):
                return f"{host} is {self._built_in[built_in]}, and not in --allow-destinations"
        return ""


def _containing(ranges: Iterable[Range], address: IPv4Address | IPv6Address) -> Range | None:
    return next((it for it in ranges if address in it), None)


def _as_dialled(network: Range) -> Range:
    if isinstance(network, IPv6Network) and network.subnet_of(_MAPPED):
        return IPv4Network((network.network_address.packed[-4:], network.prefixlen - 96))
    return network


def _reached_by(address: IPv4Address | IPv6Address) -> Iterator[IPv4Address | IPv6Address]:
    """Every address at which a packet to this one may arrive."""
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    yield address
    if address.is_unspecified:  # Linux connects to the host itself
        yield _LOOPBACK[address.version]
    elif isinstance(address, IPv6Address) and not address.is_loopback:
        if address.sixtofour:
            yield address.sixtofour
        elif any(address in prefix for prefix in _ENDS_IN_IPV4):
            yield IPv4Address(address.packed[-4:])
