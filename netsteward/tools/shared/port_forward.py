"""One TCP connection to a pod's loopback, through the API server and the kubelet."""

import contextlib
from collections.abc import AsyncIterator

import aiohttp

from api.kind import POD
from api.meta import Key
from manager.kube.client import path_of
from manager.kube.connection import Connection

_CONNECT_SECONDS = 10.0
# The kubelet's protocol: a message starts with its channel, and a channel with the port's number.
_PROTOCOL = "v4.channel.k8s.io"
_DATA, _ERROR = b"\0", b"\1"


class Stream:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self.failure = ""
        """What the kubelet said went wrong, such as that nothing listens."""
        self._socket = socket
        self._started: set[bytes] = set()

    async def send(self, data: bytes) -> None:
        await self._socket.send_bytes(_DATA + data)

    async def receive(self) -> bytes:
        """Returns the next bytes, none at the end. Raises ConnectionError if the kubelet fails."""
        async for message in self._socket:
            if message.type is not aiohttp.WSMsgType.BINARY:
                break
            channel, data = message.data[:1], bytes(message.data[1:])
            if channel not in self._started:
                self._started.add(channel)
            elif data and channel == _ERROR:
                self.failure = data.decode(errors="replace")
                raise ConnectionError(self.failure)
            elif data:
                return data
        return b""


@contextlib.asynccontextmanager
async def port_forward(connection: Connection, pod: Key, port: int) -> AsyncIterator[Stream]:
    """Connects to a pod's port. Raises aiohttp's ClientError or TimeoutError if it cannot."""
    endpoint = await connection.endpoint()
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_CONNECT_SECONDS)) as session:
        try:
            socket = await session.ws_connect(
                f"{endpoint.server}{path_of(POD, *pod, 'portforward')}?ports={port}",
                protocols=[_PROTOCOL],
                headers=endpoint.headers,
                ssl=endpoint.tls,
                server_hostname=endpoint.server_name,
                proxy=endpoint.proxy,
            )
        except aiohttp.WSServerHandshakeError as error:
            cause = f"the API server answered {error.status} to a port-forward"
            if error.status == 403:
                cause += f": you need get and create on pods/portforward in namespace {pod[0]}"
            raise aiohttp.ClientError(cause) from error
        async with socket:
            yield Stream(socket)
