"""Asks the pods behind kube-dns, at their own addresses or by port-forward."""

import contextlib
import secrets
from collections import defaultdict
from collections.abc import Sequence

import aiohttp

from dataplane.address import Address
from dataplane.dns.message.records import IN
from dataplane.dns.message.wire import HEADER, PAIR, RD, Question
from manager.kube.connection import Connection
from netsteward.install.kube_dns import NAMESPACE
from netsteward.tools.dns.compare.comparison import Comparison, ask_once
from netsteward.tools.dns.takeover.backends import Endpoint
from netsteward.tools.shared.port_forward import Stream, port_forward


class Direct(contextlib.AsyncExitStack):
    """For a machine that can reach pods."""

    protocols: tuple[str, ...] = ("UDP", "TCP")

    async def ask(self, endpoint: Endpoint, question: Question) -> bytes:
        """Waits until it is cancelled. Raises OSError."""
        reply = await ask_once(endpoint.address, question, tcp=endpoint.protocol == "TCP")
        if reply is None:
            raise ConnectionError("the query was refused")
        return reply


class Forwarded(Direct):
    """A port-forward carries only TCP. It is slow to open, so it is used again."""

    protocols = ("TCP",)

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection = connection
        self._idle: dict[Endpoint, list[Stream]] = defaultdict(list)

    async def ask(self, endpoint: Endpoint, question: Question) -> bytes:
        idle = self._idle[endpoint]
        while idle:
            with contextlib.suppress(ConnectionError):  # a server may close an idle one
                return await self._ask_over(idle.pop(), endpoint, question)
        way = port_forward(self._connection, (NAMESPACE, endpoint.pod), endpoint.address[1])
        try:
            stream = await self.enter_async_context(way)
        except aiohttp.ClientError as error:
            raise ConnectionError(str(error)) from error
        return await self._ask_over(stream, endpoint, question)

    async def _ask_over(self, stream: Stream, endpoint: Endpoint, question: Question) -> bytes:
        reply = await _round_trip(stream, question)
        self._idle[endpoint].append(stream)
        return reply


async def _round_trip(stream: Stream, question: Question) -> bytes:
    header = HEADER.pack(secrets.randbits(16), RD, 1, 0, 0, 0)
    query = header + question.name + PAIR.pack(question.type, IN)
    await stream.send(len(query).to_bytes(2) + query)
    received = b""
    while len(received) < 2 + int.from_bytes(received[:2]):
        if not (more := await stream.receive()):
            raise ConnectionError("the connection was closed")
        received += more
    return received[2:]


class PodComparison(Comparison):
    def __init__(self, way: Direct, endpoints: Sequence[Endpoint], timeout: float) -> None:
        self._way = way
        self._endpoints = {each.address: each for each in endpoints}
        super().__init__(list(self._endpoints), timeout)

    async def exchange(self, server: Address, question: Question) -> bytes | None:
        return await self._way.ask(self._endpoints[server], question)
