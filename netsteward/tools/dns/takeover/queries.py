"""Asks the pods behind kube-dns, at their own addresses or by port-forward."""

import contextlib
import secrets
from collections import defaultdict

import aiohttp

from dataplane.dns.message.records import IN
from dataplane.dns.message.wire import HEADER, PAIR, RD, Question
from manager.kube.connection import Connection
from netsteward.install.kube_dns import NAMESPACE
from netsteward.tools.dns.compare.comparison import ask_once
from netsteward.tools.dns.takeover.backends import Endpoint
from netsteward.tools.shared.port_forward import Stream, port_forward


class Direct(contextlib.AsyncExitStack):
    """Asks pods at their own addresses, from a machine that can reach them."""

    protocols: tuple[str, ...] = ("UDP", "TCP")

    async def ask(self, endpoint: Endpoint, question: Question) -> bytes:
        """Waits for the reply until it is cancelled. Raises OSError."""
        return await ask_once(endpoint.address, question, tcp=endpoint.protocol == "TCP")


class Forwarded(Direct):
    """Asks pods by port-forward, which carries only TCP. One is slow to open, so it is reused."""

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
        header = HEADER.pack(secrets.randbits(16), RD, 1, 0, 0, 0)
        query = header + question.name + PAIR.pack(question.type, IN)
        await stream.send(len(query).to_bytes(2) + query)
        received = b""
        while len(received) < 2 + int.from_bytes(received[:2]):
            if not (more := await stream.receive()):
                raise ConnectionError("the connection was closed")
            received += more
        self._idle[endpoint].append(stream)
        return received[2:]
