"""One run of kopf, for one finalizer, on a thread and a loop of its own.

On a shared loop kopf would take over SIGTERM and cancel our tasks when it stops.
"""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, cast

import aiohttp
import kopf

from manager.kube.client import REQUEST_TIMEOUT, Client, count_request, only_metadata
from manager.kube.diff import FIELD_MANAGER
from manager.kube.watch import Watch

R = TypeVar("R")

_HOLD_SECONDS = 5.0


class _NoDiffBase(kopf.DiffBaseStorage):
    """Keeps no copy of the spec in an annotation: only change handlers would need it."""

    def fetch(self, *, body: kopf.Body) -> None:
        return None

    def store(self, *, body: kopf.Body, patch: kopf.Patch, essence: kopf.BodyEssence) -> None:
        return None


class KopfThread:
    def __init__(
        self,
        subjects: Watch[Any],
        finalizer: str,
        client: Client,
        until_released: Callable[[str], Coroutine[Any, Any, None]],
    ) -> None:
        self._subjects = subjects
        self._finalizer = finalizer
        self._client = client
        self._until_released = until_released
        self._home = asyncio.get_running_loop()
        self._loop = asyncio.SelectorEventLoop()
        self._stop = asyncio.Event()
        self._sessions: list[aiohttp.ClientSession] = []

    def start(self) -> asyncio.Future[str | None]:
        """Returns a future of why kopf failed, or of None once it has stopped."""
        ended: asyncio.Future[str | None] = self._home.create_future()

        def report(problem: str | None) -> None:
            if not ended.done():
                ended.set_result(problem)

        def main() -> None:
            problem = None
            try:
                with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                    runner.run(self._operate())
            except (Exception, asyncio.CancelledError) as error:
                problem = repr(error)
            with contextlib.suppress(RuntimeError):  # the process is exiting
                self._home.call_soon_threadsafe(report, problem)

        threading.Thread(target=main, name=f"kopf {self._finalizer}", daemon=True).start()
        return ended

    def stop(self) -> None:
        with contextlib.suppress(RuntimeError):  # it has ended by itself
            self._loop.call_soon_threadsafe(self._stop.set)

    async def _operate(self) -> None:
        kind, namespace = self._subjects.kind, self._subjects.namespace
        registry = kopf.OperatorRegistry()
        kopf.on.login(id="login", registry=registry)(self._log_in)
        kopf.on.delete(kind.group, kind.version, kind.plural, id="children", registry=registry)(
            self._hold
        )
        try:
            await kopf.operator(
                registry=registry,
                settings=self._settings(),
                standalone=True,
                # Or it looks up our host name in DNS, and our uid, which a pod's passwd lacks.
                identity=cast(Any, FIELD_MANAGER),
                clusterwide=not namespace,
                namespaces=[namespace] if namespace else [],
                stop_flag=self._stop,
            )
        finally:
            for session in self._sessions:
                await session.close()

    def _settings(self) -> kopf.OperatorSettings:
        settings = kopf.OperatorSettings()
        settings.process.ultimate_exiting_timeout = None  # or it schedules a SIGKILL
        settings.scanning.disabled = True
        settings.posting.enabled = False
        settings.queueing.exit_timeout = 0.1
        settings.networking.request_timeout = REQUEST_TIMEOUT
        settings.persistence.finalizer = self._finalizer
        settings.persistence.diffbase_storage = _NoDiffBase()
        settings.persistence.progress_storage = kopf.AnnotationsProgressStorage(
            prefix="kopf.netsteward.dev"
        )
        return settings

    async def _hold(self, **cause: Any) -> None:
        try:
            async with asyncio.timeout(_HOLD_SECONDS):
                await self._at_home(self._until_released(cause["uid"]))
        except TimeoutError:
            raise kopf.TemporaryError("its children are not gone yet", delay=1) from None

    async def _log_in(self, **_: Any) -> kopf.AiohttpSession:
        connection = self._client.connection
        if self._sessions:  # kopf asks again after a 401
            await asyncio.sleep(1)
            await self._at_home(connection.reload())
        endpoint = await self._at_home(connection.endpoint())

        async def guard(
            request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
        ) -> aiohttp.ClientResponse:
            request.server_hostname = endpoint.server_name
            if request.method == "GET" and request.url.name == self._subjects.kind.plural:
                # kopf would decode every spec at once, and needs none.
                request.headers.update(only_metadata(listed="watch" not in request.url.query))
            limit = None if request.method == "GET" else self._client.fence.remaining()
            async with asyncio.timeout(limit and min(limit, REQUEST_TIMEOUT)):
                response = await send(request)
            count_request(str(response.status), request.method, endpoint.server)
            return response

        headers = endpoint.headers
        headers["User-Agent"] = FIELD_MANAGER
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=endpoint.tls),
            headers=headers,
            proxy=endpoint.proxy,
            middlewares=(guard,),
        )
        self._sessions.append(session)
        return kopf.AiohttpSession(server=endpoint.server, aiohttp_session=session)

    async def _at_home(self, work: Coroutine[Any, Any, R]) -> R:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._home))
