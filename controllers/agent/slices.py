"""The servers that EndpointSlices list. No I/O."""

import contextlib
from collections.abc import Iterable, Iterator
from ipaddress import ip_address
from typing import Literal

from api.meta import Identity, Model
from dataplane.nft.model.failsafes import Peer


class _Endpoint(Model):
    addresses: tuple[str, ...] = ()


class _SlicePort(Model):
    port: int = 0


class ServerSlice(Model):
    metadata: Identity
    address_type: Literal["IPv4", "IPv6"]
    endpoints: tuple[_Endpoint, ...] | None = None
    ports: tuple[_SlicePort, ...] | None = None


def endpoints(slices: Iterable[ServerSlice]) -> Iterator[Peer]:
    for each in slices:
        addresses = (it for endpoint in each.endpoints or () for it in endpoint.addresses)
        yield from peers_at(addresses, [it.port for it in each.ports or () if it.port])


def peers_at(addresses: Iterable[str], ports: list[int]) -> Iterator[Peer]:
    for address in addresses:
        with contextlib.suppress(ValueError):  # old servers admit leading zeros
            yield from [Peer(ip_address(address), port) for port in ports]
