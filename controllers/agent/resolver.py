"""From a server's URL to all that the node must reach in order to call it."""

import asyncio
import contextlib
import socket
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import structlog

from dataplane.dns.forward.resolvconf import nameservers
from dataplane.nft.model.failsafes import Peer
from dataplane.nft.model.rules import IpAddress

log = structlog.get_logger()

_LOOKUP_SECONDS = 3.0
RESOLV_CONF = Path("/etc/resolv.conf")


class PeerResolver:
    """Resolves URLs and keeps the answers, so that only the first question waits for DNS."""

    def __init__(self) -> None:
        self._addresses: dict[tuple[str, int], set[Peer]] = {}
        self._name_servers: list[Peer] = []

    async def peers(self, url: str) -> tuple[Peer, ...]:
        """The server; if it has a name, also the resolvers that look it up."""
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or (80 if parts.scheme == "http" else 443)
        with contextlib.suppress(ValueError):
            return (Peer(_address(host), port),)
        if (host, port) not in self._addresses:
            await self._look_up(host, port)
        return tuple(sorted({*self._addresses[host, port], *self._name_servers}, key=str))

    async def refresh(self) -> None:
        for host, port in list(self._addresses):
            await self._look_up(host, port)

    async def _look_up(self, host: str, port: int) -> None:
        self._name_servers = await asyncio.to_thread(name_servers, RESOLV_CONF)
        try:
            async with asyncio.timeout(_LOOKUP_SECONDS):
                loop = asyncio.get_running_loop()
                found = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            self._addresses[host, port] = {Peer(_address(str(it[4][0])), port) for it in found}
        except (OSError, UnicodeError) as error:  # the last answer stands
            self._addresses.setdefault((host, port), set())
            log.warning("cannot resolve the API server", host=host, error=str(error))


def name_servers(resolv_conf: Path) -> list[Peer]:
    try:
        servers = nameservers(resolv_conf.read_bytes())
    except OSError:
        return []
    return [Peer(_address(host), port, each) for host, port in servers for each in ("UDP", "TCP")]


def _address(text: str) -> IpAddress:
    return ip_address(text.partition("%")[0])
