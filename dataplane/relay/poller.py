"""Edge-triggered readiness for the relay's sockets, as one reader of the event loop."""

import asyncio
import select
import time
from collections.abc import Callable, Sized
from socket import SocketType

_BATCH = 256
_LINGER_SECONDS = 0.002
_READABLE = select.EPOLLET | select.EPOLLIN
_STREAM = _READABLE | select.EPOLLOUT | select.EPOLLPRI | select.EPOLLRDHUP

Ready = Callable[[int], None]
"""Takes epoll's event bits. It must use the socket until it would block, or come back itself."""


class Poller:
    """Calls a handler for each ready socket. It registers once, so back-pressure costs no call.

    The loop's own readers would not do: uvloop drops one for good at the socket's first error.
    After an event it waits a moment for the next one itself, which saves a round of the loop and
    a second epoll call for each message. It does not while any of `tasks`, or a callback of
    `soon`, needs the loop.
    """

    def __init__(self, tasks: Sized) -> None:
        self._epoll = select.epoll()
        self._handlers: dict[int, Ready] = {}
        self._tasks = tasks
        self._callbacks = 0
        self._loop = asyncio.get_running_loop()
        self.later = self._loop.call_later
        self._loop.add_reader(self._epoll.fileno(), self._dispatch)

    def watch(self, sock: SocketType, handler: Ready, *, stream: bool = False) -> None:
        descriptor = sock.fileno()
        self._epoll.register(descriptor, _STREAM if stream else _READABLE)
        self._handlers[descriptor] = handler

    def discard(self, sock: SocketType) -> None:
        """Closes the socket, watched or not."""
        self._handlers.pop(sock.fileno(), None)
        sock.close()

    def soon(self, callback: Callable[..., object], *arguments: object) -> asyncio.Handle:
        self._callbacks += 1
        self._loop.call_soon(self._count_down)  # also if the callback is cancelled
        return self._loop.call_soon(callback, *arguments)

    def close(self) -> None:
        self._loop.remove_reader(self._epoll.fileno())
        self._epoll.close()

    def _count_down(self) -> None:
        self._callbacks -= 1

    def _dispatch(self) -> None:
        poll, handler_of, now = self._epoll.poll, self._handlers.get, time.monotonic
        linger_until = now() + _LINGER_SECONDS
        batch = poll(0, _BATCH)
        while batch:
            # Looked up first: a handler may close a socket, and another open one with its number.
            for handler, events in [(handler_of(fd), events) for fd, events in batch]:
                try:
                    if handler:
                        handler(events)
                except Exception as error:  # the rest of the batch would never be reported again
                    context = {"message": "relay failed", "exception": error}
                    self._loop.call_exception_handler(context)
            if self._tasks or self._callbacks or now() > linger_until:
                return
            batch = poll(_LINGER_SECONDS, _BATCH)
