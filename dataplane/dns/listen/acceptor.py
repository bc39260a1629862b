"""Takes new TCP connections from the kernel's queue, and sets them up in their clients' turns."""

import asyncio
import contextlib
import socket
from collections import deque

from dataplane.dns.listen.responder import Responder
from dataplane.dns.listen.sockets import packed_host
from dataplane.dns.listen.tcp import Connection, Connections

_BACKLOG = 4096
_ACCEPTED_PER_TURN = 64
_SERVED_PER_TURN = 8
_MAX_WAITING = 1000
_PAUSE_SECONDS = 0.1


class Acceptor:
    """Accepts by hand: the loop's server sets each connection up, at ten times a refusal's cost."""

    def __init__(
        self, listener: socket.socket, responder: Responder, connections: Connections
    ) -> None:
        self._listener = listener
        self._responder = responder
        self._connections = connections
        self._loop = asyncio.get_running_loop()
        self._starting: set[asyncio.Task[None]] = set()
        self._waiting: dict[bytes, deque[socket.socket]] = {}
        """By client, and the next to be served comes first."""
        self._pause: asyncio.TimerHandle | None = None
        listener.listen(_BACKLOG)
        self._resume()

    def close(self) -> None:
        self._loop.remove_reader(self._listener.fileno())
        for each in filter(None, (self._pause, *self._starting)):
            each.cancel()
        while self._waiting:
            self._next_in_turn()[1].close()

    def _resume(self) -> None:
        self._loop.add_reader(self._listener.fileno(), self._accept_some)

    def _accept_some(self) -> None:
        room = _MAX_WAITING - sum(map(len, self._waiting.values()))
        for _ in range(min(_ACCEPTED_PER_TURN, room)):
            try:
                accepted, peer = self._listener.accept()
            except (BlockingIOError, ConnectionAbortedError):
                break
            except OSError:  # out of files or memory, and the socket stays readable
                self._loop.remove_reader(self._listener.fileno())
                self._pause = self._loop.call_later(_PAUSE_SECONDS, self._resume)
                break
            if self._connections.turns_away(client := packed_host(peer)):
                accepted.close()
            else:
                self._waiting.setdefault(client, deque()).append(accepted)
        self._start_some()

    def _next_in_turn(self) -> tuple[bytes, socket.socket]:
        client = next(iter(self._waiting))
        theirs = self._waiting.pop(client)
        if len(theirs) > 1:
            self._waiting[client] = theirs
        return client, theirs.popleft()

    def _start_some(self) -> None:
        while self._waiting and len(self._starting) < _SERVED_PER_TURN:
            client, accepted = self._next_in_turn()
            if self._connections.turns_away(client):  # the limit was reached while it waited
                accepted.close()
            else:
                task = self._loop.create_task(self._start(accepted))
                self._starting.add(task)
                task.add_done_callback(self._started)

    def _started(self, task: asyncio.Task[None]) -> None:
        self._starting.remove(task)
        self._start_some()

    async def _start(self, accepted: socket.socket) -> None:
        with contextlib.suppress(OSError):  # the client has already gone
            await self._loop.connect_accepted_socket(
                lambda: Connection(self._responder, self._connections), accepted
            )
