"""A cache that follows the API server: a paged list, then a watch from that version."""

import asyncio
import contextlib
import random
import time
from collections.abc import Callable, Iterator
from typing import Generic

import msgspec
import structlog
import tenacity
from prometheus_client import Counter

from api.meta import Key, ObjectMeta
from manager.kube.client import Client, retry_after
from manager.kube.errors import ApiError, Expired, Forbidden, KubeError, NotFound, api_error
from manager.kube.listing import Unreadable, current_version, decode, identify, pages
from manager.kube.store import Store
from manager.kube.version import blame_version
from manager.kube.watch import T, Watch
from manager.pacing import Pacer

log = structlog.get_logger()

NOT_LISTED = "not listed yet"
_MIN_WATCH_INTERVAL = 0.5
_BACKOFF = tenacity.wait_random_exponential(multiplier=0.2, min=0.1, max=5)

LISTS = Counter("netsteward_watch_lists", "Full lists, the first included.", ["watch"])
ERRORS = Counter("netsteward_watch_errors", "Lists and watches that failed.", ["watch"])

Handler = Callable[[T | None, T | None], None]
"""Takes the old and the new object; None stands for absent. It must not block."""


class _Event(msgspec.Struct):
    type: str
    object: msgspec.Raw


class _Failure(msgspec.Struct):
    code: int = 500
    message: str = ""


_decode_event = msgspec.json.Decoder(_Event).decode


class Informer(Generic[T]):
    """Keeps `store` current, and tells subscribers of each change to a field that `T` declares."""

    def __init__(self, client: Client, watch: Watch[T], seconds: float) -> None:
        self.watch = watch
        self.store: Store[T] = watch.store() if watch.store else Store()
        self.synced = asyncio.Event()
        self.settled = asyncio.Event()
        """Clear while a list is due or under way: the store may then mix two moments."""
        self.connected = asyncio.Event()
        """Clear from a break in the watch until the store is known to be of the server's history.

        A missing right or CRD is no break: no wait would mend it.
        """
        self.problem: str | None = NOT_LISTED
        self.is_forbidden = False
        """Whether the right to it is missing, which is no `problem` for an optional watch."""
        self.heard_at = self.failing_since = time.monotonic()
        self._client = client
        self._seconds = seconds
        self._handlers: list[Handler[T]] = []
        self._wakes: list[asyncio.Event] = []
        self._version = ""
        self._ahead: dict[Key, int] = {}  # our own writes, which the watch has yet to reach
        self._connected_at = 0.0  # the last moment at which a list or watch is known to have worked
        self._interrupted = False  # whether a watch has failed or ended early since then

    @contextlib.contextmanager
    def subscribed(self, handler: Handler[T]) -> Iterator[None]:
        """Calls `handler` for changes from now on. What came before is in `store`."""
        self._handlers.append(handler)
        try:
            yield
        finally:
            self._handlers.remove(handler)

    @contextlib.contextmanager
    def waking(self, event: asyncio.Event) -> Iterator[None]:
        """Sets `event` whenever `synced`, `settled` or `problem` may have changed."""
        self._wakes.append(event)
        try:
            yield
        finally:
            self._wakes.remove(event)

    async def until(self, condition: Callable[[], object]) -> None:
        """Waits for a condition on `synced`, `settled` and `problem`."""
        with self.waking(changed := asyncio.Event()):
            while not condition():
                await changed.wait()
                changed.clear()

    def _wake(self) -> None:
        for event in self._wakes:
            event.set()

    async def absorb(self, reply: bytes) -> T | None:
        """Takes in the reply to a write, so that the next plan need not wait for the watch."""
        item = await decode(self.watch, reply)
        if isinstance(item, Unreadable):
            return None
        key, version = item.metadata.key, _ordinal(item.metadata.resource_version)
        if version > max(_ordinal(self._version), self._ahead.get(key, 0)):
            self._ahead[key] = version
            self._put(item)
        elif self._holds(item):
            self._put(item)
        return item

    def forget(self, deleted: ObjectMeta) -> None:
        """Takes in a deletion of ours, so that the next plan need not wait for the watch."""
        cached = self.store.get(deleted.key)
        if cached is not None and cached.metadata.resource_version == deleted.resource_version:
            self._ahead[deleted.key] = _ordinal(deleted.resource_version) + 1
            self._notify(self.store.remove(deleted.key), None)

    async def run(self) -> None:
        while True:
            # A new retrier for each round, so that one good watch resets the back-off.
            await tenacity.AsyncRetrying(
                retry=tenacity.retry_if_exception_type(Exception),
                wait=lambda state: max(_BACKOFF(state), retry_after(state)),
            )(self._round)

    async def _round(self) -> None:
        try:
            if not self.settled.is_set():
                await self._list()
            await self._follow()
        except Exception as error:
            self._interrupted = True
            # 504 is "resource version too large": the server is behind us.
            if isinstance(error, ApiError) and error.code in (404, 410, 504):
                self.settled.clear()
                self._wake()
            withheld = await self._is_withheld(error)
            (self.connected.set if withheld else self.connected.clear)()
            self.is_forbidden = withheld and isinstance(error, Forbidden)
            if self.watch.foreign and isinstance(error, NotFound):
                for key in self.store.all_keys():
                    self._notify(self.store.remove(key), None)
            if withheld and self.watch.optional and not len(self.store):
                self._heard()
                self.synced.set()
            else:
                self._report(await blame_version(self._client, self.watch, error))
            self._wake()
            raise

    async def _is_withheld(self, error: Exception) -> bool:
        """Whether the kind's CRD, or our right to it, is really missing.

        A server that is starting forbids everything until it has read its roles.
        """
        if not isinstance(error, Forbidden):
            return isinstance(error, NotFound)
        with contextlib.suppress(KubeError):
            await self._client.request("GET", "/readyz")
            try:
                await current_version(self._client, self.watch)
            except Forbidden:
                return True
        return False

    async def _list(self) -> None:
        self._ahead.clear()  # a list is consistent: it includes every write made before it
        missing = self.store.names()
        pacer = Pacer()
        async for page in pages(self._client, self.watch):
            self._version = page.version
            for item in page.items:
                missing[item.metadata.namespace].discard(item.metadata.name)
                self._take(item.metadata.key, item)
                await pacer.pace()
        for namespace, names in missing.items():
            for name in names:
                self._take((namespace, name), None)
                await pacer.pace()
        LISTS.labels(str(self.watch)).inc()
        self._heard()
        self._connected_at, self._interrupted = time.monotonic(), False
        self.is_forbidden = False
        self.settled.set()
        self.connected.set()
        self.synced.set()
        self._wake()

    async def _follow(self) -> None:
        seconds = max(1, round(self._seconds * random.uniform(0.7, 1)))
        started, pacer = time.monotonic(), Pacer()
        lines = self._client.watch(self.watch, self._version, seconds)
        async with contextlib.aclosing(lines):
            await anext(lines)
            accepted = time.monotonic()
            await self._rule_out_restore()
            self._heard()
            try:
                async for line in lines:
                    await self._handle(_decode_event(line))
                    self._heard()
                    await pacer.pace()
            finally:
                # Past its time, a watch was silent or we were frozen: it proves no connection.
                self._connected_at = min(time.monotonic(), accepted + seconds)
        self._heard()
        self._interrupted = time.monotonic() < started + seconds
        if self._interrupted and self.watch.kind.is_custom:
            # Its last events were still pruned by the former schema.
            raise Expired(410, "the watch ended early, as it does when the CRD changes")
        # A server that is shutting down ends each watch at once.
        await asyncio.sleep(started + _MIN_WATCH_INTERVAL - time.monotonic())

    async def _rule_out_restore(self) -> None:
        """Raises Expired unless the server still has the history that led to our version.

        After a restore of etcd, the server accepts a watch from a version that it has lost, and
        sends only what follows once its counter gets there again. That may already have happened,
        so after a long interruption only a new list can tell.
        """
        shortest = self._client.connection.limits.shortest_restore_seconds
        long_gap = time.monotonic() - self._connected_at > shortest
        if self._interrupted and long_gap:
            raise Expired(410, "the watch was down for long enough to miss a restore of etcd")
        if self._interrupted or long_gap:
            version = await current_version(self._client, self.watch)
            if _ordinal(version) < _ordinal(self._version):
                raise Expired(410, f"the server went back from version {self._version}")
        self._interrupted = self.is_forbidden = False
        self.connected.set()

    async def _handle(self, event: _Event) -> None:
        if event.type == "ERROR":
            failure = msgspec.json.decode(event.object, type=_Failure)
            raise api_error(failure.code, failure.message)
        changed = event.type in ("ADDED", "MODIFIED")
        item = await decode(self.watch, event.object) if changed else identify(event.object)
        self._version = item.metadata.resource_version
        if event.type != "BOOKMARK":
            self._take(item.metadata.key, item if changed else None)

    def _take(self, key: Key, item: T | Unreadable | None) -> None:
        """Records what the server held at `_version`, unless a write of ours is newer."""
        if key in self._ahead:
            if self._ahead[key] > _ordinal(self._version):
                return
            del self._ahead[key]
            if item is not None and self._holds(item):
                return
        if item is None:
            if (old := self.store.remove(key)) is not None:
                self._notify(old, None)
        elif not isinstance(item, Unreadable):  # else the last good version stays
            self._put(item)

    def _holds(self, item: T | Unreadable) -> bool:
        """Whether the store has this very version, from the watch or from the reply to our write.

        The reply then counts: just after a CRD changes, a watch prunes by the former schema.
        """
        cached = self.store.get(item.metadata.key)
        return bool(cached and cached.metadata.resource_version == item.metadata.resource_version)

    def _put(self, item: T) -> None:
        old = self.store.get(item.metadata.key)
        if old is not None:
            version = old.metadata.resource_version
            old.metadata.resource_version = item.metadata.resource_version
            if old == item:
                return
            old.metadata.resource_version = version  # a plan that read it must meet a conflict
        self.store.put(item)
        self._notify(old, item)

    def _notify(self, old: T | None, new: T | None) -> None:
        for handler in self._handlers:
            try:
                handler(old, new)
            except Exception:
                log.exception("a subscriber failed", watch=str(self.watch))

    def _heard(self) -> None:
        self.heard_at = time.monotonic()
        if self.problem and self.synced.is_set():
            log.info("watch recovered", watch=str(self.watch))
            self._wake()
        self.problem = None

    def _report(self, error: Exception) -> None:
        if isinstance(error, Expired):
            log.info("listing again", watch=str(self.watch), cause=str(error))
            return
        ERRORS.labels(str(self.watch)).inc()
        if self.problem is None:
            self.failing_since = time.monotonic()
        problem = str(error)
        if isinstance(error, NotFound):
            problem = (
                f"{self.watch.kind.resource} is not served: install its CRD with "
                "`netsteward manifests --crds | kubectl apply -f -`"
            )
        if problem != self.problem:  # once per cause, not once per attempt
            unexpected = not isinstance(error, KubeError)
            log.warning("watch failed", watch=str(self.watch), error=problem, exc_info=unexpected)
        self.problem = problem


def _ordinal(version: str) -> int:
    """A version as a number: they rise on any server that is backed by etcd."""
    return int(version) if version.isdecimal() else 0
