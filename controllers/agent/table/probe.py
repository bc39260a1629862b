"""The agent's own way to the API server, and whether the node's rules close it.

No rule is taken out to learn that. A request on a new connection is compared with one that the
table always lets through, so a server that is slow or down is never held against the rules.
"""

import asyncio
import contextlib
import socket
import time
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import aiohttp

from controllers.agent.resolver import PeerResolver
from dataplane.netlink.interfaces import has_tunnel
from dataplane.nft.model.failsafes import PROBE_MARK, Peer
from manager.kube.connection import Connection
from manager.waiting import is_set_within

_REQUEST_SECONDS = 10.0
_CONNECT_SECONDS = 3.5
"""Long enough for three SYNs."""
_ROUNDS = 3
_HEAD_START_SECONDS, _GRACE_SECONDS = 0.5, 1.0
"""Together, long enough for a lost SYN to be sent again."""
_KEEP_OPEN_SECONDS = 120.0
_GATEWAY_ERRORS = 502, 503, 504


class Reach(Enum):
    OPEN = auto()
    BLOCKED = auto()  # by this node's rules
    UNKNOWN = auto()  # the server does not answer, and nothing shows that the rules are why
    SILENT = auto()  # no SYN is answered, and rules stop packets that may be a tunnel's


class Stopped(NamedTuple):
    """The packets that Deny and Reject rules have counted."""

    egress: int
    ingress: int


class ApiProbe(contextlib.AbstractAsyncContextManager["ApiProbe"]):
    def __init__(self, connection: Connection, resolver: PeerResolver) -> None:
        self._connection = connection
        self._resolver = resolver
        self._kept = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=1, keepalive_timeout=_KEEP_OPEN_SECONDS)
        )
        self._has_answered = False
        self._is_silent = False  # whether no connection of this probe has been accepted or refused

    async def __aexit__(self, *_: object) -> None:
        await self._kept.close()

    async def peers(self) -> tuple[Peer, ...]:
        return await self._resolver.peers(self._connection.route.proxy or self._connection.server)

    async def keep_open(self) -> None:
        """Keeps a connection ready as the second request, where a mark would not do."""
        if await self._is_relayed():
            await self._answers(self._kept)

    async def reach(self, stopped: Callable[[], Stopped]) -> Reach:
        """Probes the server.

        The rules are blamed only if, in each of several rounds, no new connection is answered,
        the second request is, and a rule stops packets.
        """
        answered, attempts = asyncio.Event(), list[asyncio.Task[None]]()
        at_first, self._is_silent = stopped(), True

        async def attempt() -> None:
            if await self._answers_anew():
                answered.set()

        async def blames_the_rules() -> bool:
            before = stopped().egress
            attempts.append(asyncio.create_task(attempt()))
            if await is_set_within(answered, _HEAD_START_SECONDS):
                return False
            started = time.monotonic()
            if not await self._answers_past_the_rules(attempts[0]):
                await attempts[-1]
                return False
            slowness = time.monotonic() - started
            is_answered = await is_set_within(answered, _GRACE_SECONDS + slowness)
            return not is_answered and stopped().egress > before

        try:
            for _ in range(_ROUNDS):
                if not await blames_the_rules():
                    break
            else:
                return Reach.BLOCKED
        finally:
            for each in attempts:
                each.cancel()
        if not answered.is_set():
            may_be_a_tunnel = self._is_silent and stopped() != at_first and has_tunnel()
            return Reach.SILENT if may_be_a_tunnel else Reach.UNKNOWN
        await self.keep_open()
        return Reach.OPEN

    async def _is_relayed(self) -> bool:
        """Whether a program on the node, such as a load balancer, opens connections for us."""
        return any(peer.address.is_loopback for peer in await self.peers())

    async def _answers_past_the_rules(self, first_attempt: asyncio.Task[None]) -> bool:
        if not await self._is_relayed():
            return await self._answers_anew(aiohttp.TCPConnector(socket_factory=_marked_socket))
        if self._has_answered:
            return await self._answers(self._kept)  # established connections always pass
        # An agent that started behind a bad table has no connection, so the counters must decide.
        await first_attempt
        return True

    async def _answers_anew(self, connector: aiohttp.TCPConnector | None = None) -> bool:
        async with aiohttp.ClientSession(connector=connector) as session:
            return await self._answers(session)

    async def _answers(self, session: aiohttp.ClientSession) -> bool:
        """Sends a whole request, since a load balancer accepts whatever lies behind it."""
        route = self._connection.route
        try:
            async with (
                asyncio.timeout(_REQUEST_SECONDS),
                session.get(
                    f"{route.server}/version",
                    ssl=route.tls,
                    server_hostname=route.server_name,
                    proxy=route.proxy,
                    allow_redirects=False,
                    timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
                ) as response,
            ):
                await response.read()
        except (aiohttp.ClientError, OSError) as error:
            self._is_silent &= isinstance(error, aiohttp.ConnectionTimeoutError)
            return False
        self._is_silent = False
        is_the_server = response.status not in _GATEWAY_ERRORS  # even a 401 or a 429 is
        self._has_answered |= is_the_server
        return is_the_server


def _marked_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_MARK, PROBE_MARK)
    return made
