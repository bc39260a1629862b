"""The frames of all replicas as one stream, while replicas and pods come and go."""

import asyncio
import contextlib
import signal
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Generic, TypeVar

import aiohttp
import msgspec

from dataplane.dns.observe.frames import Frame
from manager import logs
from manager.kube.client import Client
from manager.kube.connection import Connection
from manager.kube.errors import KubeError
from manager.kube.informer import NOT_LISTED
from manager.kube.informers import Informers
from manager.kube.store import Store
from netsteward.tools.dns.settings import ReplicaSettings
from netsteward.tools.shared import debug, output
from netsteward.tools.shared.debug import Target
from netsteward.tools.shared.installed import find_manager
from netsteward.tools.shared.objects import UNFINISHED_PODS, Pod

F = TypeVar("F", bound=Frame)
L = TypeVar("L", bound=ReplicaSettings, covariant=True)
S = TypeVar("S", bound=ReplicaSettings)
R = TypeVar("R")

_LOOK_AGAIN_SECONDS = 3.0
_TICK_SECONDS = 0.1
_MAX_FRAME_BYTES = 2**23


class Session(contextlib.AsyncExitStack, Generic[L]):
    """The connection of a live view, and the pods that it follows."""

    def __init__(self, flags: L) -> None:
        super().__init__()
        self.pods: Store[Pod] = Store()
        self.why_no_pods = ""
        self.interrupted = False
        self.flags = flags
        self._client: Client | None = None

    async def connect(self) -> None:
        """Starts to follow the pods. Replicas that are given by address need no cluster."""
        flags = self.flags
        try:
            connection = Connection(flags.kubeconfig, flags.context)
            await self.enter_async_context(connection)
        except KubeError as error:
            if not flags.replica:
                raise
            self.why_no_pods = str(error)
            return
        self._client = Client(connection, timeout=flags.request_timeout)
        informer = self.enter_context(Informers(self._client).use(UNFINISHED_PODS))
        self.pods = informer.store
        await informer.until(lambda: informer.problem != NOT_LISTED)
        self.why_no_pods = informer.problem or ""

    async def replicas(self) -> list[Target]:
        if self.flags.replica or self._client is None:
            return [Target(address) for address in self.flags.replica]
        return await debug.find_replicas(self._client, await find_manager(self._client, self.flags))


def in_session(flags: S, work: Callable[[Session[S]], Awaitable[R]]) -> R:
    """Runs `work`. Ctrl-C then ends only its feed, so that it can still report."""
    logs.configure("error", "text")

    async def main() -> R:
        async with Session(flags) as session:
            await session.connect()
            asyncio.get_running_loop().add_signal_handler(
                signal.SIGINT, setattr, session, "interrupted", True
            )
            return await work(session)

    try:
        return asyncio.run(main())
    except KubeError as error:
        output.fail(str(error))


class Feed(Generic[F]):
    """One view of every replica. `query` may change: the streams then start again."""

    def __init__(
        self,
        session: Session[ReplicaSettings],
        path: str,
        type_: type[F],
        query: Callable[[], Mapping[str, str]],
    ) -> None:
        self.problems: dict[Target, str] = {}
        """Why each replica that is left out could not be read."""
        self.heard: set[Target] = set()
        self._session = session
        self._path = path
        self._decode = msgspec.json.Decoder(type_).decode
        self._query = query
        self._readers: dict[Target, asyncio.Task[None]] = {}
        self._frames: asyncio.Queue[tuple[Target, F]] = asyncio.Queue(16)

    async def ticks(self, seconds: float) -> AsyncIterator[list[tuple[Target, F]]]:
        """Yields the frames that have come, ten times a second; 0 seconds means until Ctrl-C."""
        targets, query = await self._session.replicas(), self._query()
        self._start(targets, query)
        started = looked = time.monotonic()
        try:
            while not self._session.interrupted:
                await asyncio.sleep(_TICK_SECONDS)
                if not self.heard and len(self.problems) == len(targets):
                    raise KubeError("; ".join(self.problems.values()))
                yield [self._frames.get_nowait() for _ in range(self._frames.qsize())]
                now = time.monotonic()
                if not self.heard:
                    started = now
                elif seconds and now - started >= seconds:
                    return
                if query != (query := self._query()):
                    self._start([], query)
                    self._start(targets, query)
                elif now - looked >= _LOOK_AGAIN_SECONDS:
                    with contextlib.suppress(KubeError):  # those that we have will do
                        targets = await self._session.replicas()
                    self._start(targets, query)
                    looked = now
        finally:
            readers = list(self._readers.values())
            for reader in readers:
                reader.cancel()
            await asyncio.gather(*readers, return_exceptions=True)

    def _start(self, targets: list[Target], query: Mapping[str, str]) -> None:
        for gone in self._readers.keys() - set(targets):
            self._readers.pop(gone).cancel()
            self.problems.pop(gone, None)
        for target in targets:
            if target not in self._readers or self._readers[target].done():
                self._readers[target] = asyncio.create_task(self._read(target, query))

    async def _read(self, target: Target, query: Mapping[str, str]) -> None:
        try:
            async with debug.opened(target, self._path, query) as response:
                self.problems.pop(target, None)
                self.heard.add(target)
                while line := await response.content.readline(max_line_length=_MAX_FRAME_BYTES):
                    await self._frames.put((target, self._decode(line)))
                raise aiohttp.ClientError("it has stopped")
        except (debug.Unreadable, KubeError) as error:
            self.problems[target] = str(error)
