"""Moves one direction of a TCP connection, by copy while messages are small, else by splice."""

import contextlib
import fcntl
import os
import socket
from typing import NamedTuple

PIPES = 32
_PIPE_BYTES = 1 << 20
_COPY_BYTES = 1 << 18
_SMALL_BYTES = 1 << 14  # below this, a copy is cheaper than a way through a pipe
_ROUNDS = 4  # then other connections get their turn


class _Pipe(NamedTuple):
    outlet: int
    inlet: int


class Buffers:
    """The scratch buffer and pipes of all connections. A pipe is lent only while it has bytes."""

    def __init__(self) -> None:
        self.scratch = memoryview(bytearray(_COPY_BYTES))
        self._spare: list[_Pipe] = []
        self._unmade = PIPES

    def borrow(self) -> _Pipe | None:
        """An empty pipe, or None while slow readers have them all."""
        if self._spare:
            return self._spare.pop()
        if not self._unmade:
            return None
        try:
            pipe = _Pipe(*os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC))
        except OSError:
            return None
        self._unmade -= 1
        with contextlib.suppress(OSError):  # past the user's quota; a small pipe works too
            fcntl.fcntl(pipe.inlet, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        return pipe

    def give_back(self, empty: _Pipe) -> None:
        self._spare.append(empty)

    def destroy(self, pipe: _Pipe) -> None:
        os.close(pipe.outlet)
        os.close(pipe.inlet)
        self._unmade += 1

    def close(self) -> None:
        while self._spare:
            self.destroy(self._spare.pop())


class Pump:
    """Moves bytes from source to sink. It reads only what the sink takes, give or take a pipe."""

    def __init__(
        self,
        source: socket.SocketType,
        sink: socket.SocketType,
        buffers: Buffers,
        totals: list[int],
        way: int,
    ) -> None:
        self._source, self._sink = source, sink
        self._buffers = buffers
        self._totals, self._way = totals, way
        self._pipe: _Pipe | None = None
        self._held = 0
        self._bulk = False
        self._unsent = b""
        self.stalled = False
        """Whether it waits for the sink, and not for the source."""
        self.may_splice = True
        """False after urgent data, which stops splice. Telnet, FTP and Oracle clients send it."""
        self.ended = False

    def run(self) -> bool:
        """Moves what it can, and returns whether more may be ready. Raises what the sockets do."""
        try:
            for _ in range(_ROUNDS):
                if self.ended:
                    return False
                self._move()
        except BlockingIOError:
            return False
        return not self.ended

    def run_once(self, closing: bool = False) -> bool:
        """`run` in two system calls, for a source that epoll will report again if more comes.

        A short read has emptied it. If it is `closing`, that was also the end of the stream.
        """
        if self._bulk or self.ended or self.stalled or not self.may_splice:
            return self.run()
        try:
            data = self._source.recv(_SMALL_BYTES)
        except BlockingIOError:
            return False
        self._bulk = len(data) == _SMALL_BYTES
        last = not data or (closing and not self._bulk)
        if data:
            try:
                self._send(data, socket.MSG_MORE if last else 0)  # the FIN goes in the same packet
            except BlockingIOError:
                return False
        if self._bulk or self.stalled:
            return self.run()
        if last:
            self._end()
        return False

    def close(self) -> None:
        self.ended = True
        if self._pipe:
            self._buffers.destroy(self._pipe)
            self._pipe = None

    def _send(self, data: bytes, flags: int = 0) -> None:
        self._unsent, self.stalled = data, True
        sent = self._sink.send(data, flags)
        self._totals[self._way] += sent
        self._unsent, self.stalled = data[sent:], sent < len(data)

    def _end(self) -> None:
        self.ended = True
        self._sink.shutdown(socket.SHUT_WR)

    def _move(self) -> None:
        if self._unsent:
            self._send(self._unsent)
            return
        pipe = self._pipe or self._fill()
        if pipe is None:
            self._copy()
            return
        self._pipe, self.stalled = pipe, True
        sent = os.splice(pipe.outlet, self._sink.fileno(), self._held)
        self._totals[self._way] += sent
        self._held -= sent
        if not self._held:
            self._buffers.give_back(pipe)
            self._pipe = None

    def _fill(self) -> _Pipe | None:
        """A pipe with the source's next bytes. None also where the stream seems to end."""
        self.stalled = False
        pipe = self._buffers.borrow() if self._bulk and self.may_splice else None
        if pipe is not None:
            try:
                self._held = os.splice(self._source.fileno(), pipe.inlet, _PIPE_BYTES)
                self._bulk = self._held >= _SMALL_BYTES
            finally:
                if not self._held:
                    self._buffers.give_back(pipe)
        return pipe if self._held else None

    def _copy(self) -> None:
        """Moves bytes without a pipe: it peeks, sends, and consumes only what was sent."""
        scratch = self._buffers.scratch
        size = self._source.recv_into(scratch, 0, socket.MSG_PEEK)
        if not size:
            self._end()
            return
        self._bulk, self.stalled = size >= _SMALL_BYTES, True
        sent = self._sink.send(scratch[:size])
        self._source.recv_into(scratch, sent, socket.MSG_TRUNC)
        self._totals[self._way] += sent
