"""Turns a destination into the addresses to try, without blocking."""

import asyncio
import contextlib
import errno
import queue
import socket
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from dataplane.relay.rules import split_destination

_MAX_RUNNING = {False: 256, None: 768, True: 1024}
"""The limit on lookups, by whether a name's last one succeeded: those that hang leave threads."""
_REMEMBERED_NAMES = 16384
_THREAD_IDLE_SECONDS = 10

SocketAddress = tuple[socket.AddressFamily, tuple[Any, ...]]
Lookup = Callable[[str], Sequence[SocketAddress]]
_Result = Sequence[SocketAddress] | OSError


def system_lookup(host: str, flags: int = 0) -> list[SocketAddress]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=flags)
    return [(family, address) for family, _, _, _, address in found]


@lru_cache(maxsize=16384)
def literal(dest: str) -> Sequence[SocketAddress]:
    """The one address of a destination that is no name. Empty for a name."""
    host, port = split_destination(dest)
    try:
        return _with_port(system_lookup(host, socket.AI_NUMERICHOST)[:1], port)
    except socket.gaierror:
        return ()


class Resolver:
    """Resolves a name anew for each connection. Those that wait for one name share a lookup.

    Each lookup has a thread at once, so a name that hangs holds up no other. The threads are
    daemons, unlike an executor's, so it does not hold up the exit either.
    """

    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._running: dict[str, asyncio.Future[_Result]] = {}
        self._succeeded: dict[str, bool] = {}
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._idle_threads = threading.Semaphore(0)

    async def resolve(self, dest: str) -> list[SocketAddress]:
        if known := literal(dest):
            return list(known)
        host, port = split_destination(dest)
        found = await asyncio.shield(self._running.get(host) or self._start(host))
        if isinstance(found, OSError):
            raise type(found)(*found.args)  # a shared one would gather every waiter's traceback
        return _with_port(found, port)

    def close(self) -> None:
        for lookup in self._running.values():
            lookup.cancel()

    def _start(self, host: str) -> asyncio.Future[_Result]:
        loop = asyncio.get_running_loop()

        def look_up() -> None:
            result: _Result
            try:
                result = self._lookup(host)
            except OSError as error:
                result = error
            with contextlib.suppress(RuntimeError):  # the loop has closed meanwhile
                loop.call_soon_threadsafe(self._finish, host, result)

        if len(self._running) >= _MAX_RUNNING[self._succeeded.get(host)]:
            raise socket.gaierror(errno.EAGAIN, "too many other names are waiting for an answer")
        if not self._idle_threads.acquire(blocking=False):
            try:
                threading.Thread(target=self._work, name="resolver", daemon=True).start()
            except RuntimeError as error:
                raise socket.gaierror(errno.EAGAIN, str(error)) from error
        self._jobs.put(look_up)
        lookup = self._running[host] = loop.create_future()
        return lookup

    def _finish(self, host: str, result: _Result) -> None:
        self._succeeded.pop(host, None)
        if len(self._succeeded) >= _REMEMBERED_NAMES:
            del self._succeeded[next(iter(self._succeeded))]
        self._succeeded[host] = not isinstance(result, OSError)
        lookup = self._running.pop(host)
        if not lookup.cancelled():
            lookup.set_result(result)

    def _work(self) -> None:
        while True:
            try:
                self._jobs.get(timeout=_THREAD_IDLE_SECONDS)()
                self._idle_threads.release()
            except queue.Empty:
                if self._idle_threads.acquire(blocking=False):  # else a job is on its way
                    return


def _with_port(found: Sequence[SocketAddress], port: int) -> list[SocketAddress]:
    return [(family, (address[0], port, *address[2:])) for family, address in found]
