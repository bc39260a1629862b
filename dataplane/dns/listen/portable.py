"""DNS over UDP, one packet at a time until more than one waits.

At the rates of most clusters, each query wakes the process and finds the processor's caches cold.
Its cost then follows the amount of code that it passes, so `readable` is kept flat.
"""

import select
import socket
from collections import Counter
from time import monotonic
from typing import Any

import msgspec

from dataplane.address import show
from dataplane.dns.limits import Limits
from dataplane.dns.listen.batches import BatchReader
from dataplane.dns.listen.datagrams import CONTROL_BYTES, HAS_BATCHES
from dataplane.dns.listen.responder import Responder
from dataplane.dns.message.wire import MAX_UDP_SIZE

_Control = list[tuple[int, int, bytes]]


class UdpListener:
    """Without batches there is no control data: the kernel picks a reply's source."""

    def __init__(
        self,
        listener: socket.socket,
        responder: Responder,
        limits: Limits,
        limits_reached: Counter[str],
    ) -> None:
        self._socket, self._family = listener, int(listener.family)
        self._responder, self._scheduler = responder, responder.scheduler
        self._limits_reached = limits_reached
        self._batches = (
            BatchReader(listener, responder, limits, limits_reached) if HAS_BATCHES else None
        )
        self._is_busy = False
        self._waiting = select.poll()
        self._waiting.register(listener, select.POLLIN)
        self._asked_at: _Control = []
        """The last packet's control data, which names the address that it was sent to."""
        self._reply_from: _Control = []

    def readable(self) -> None:
        if (self._is_busy or self._scheduler.left <= 0) and self._batches:
            self._is_busy = self._batches.read() > 1
            return
        try:
            packet, control, _, peer = self._socket.recvmsg(MAX_UDP_SIZE, CONTROL_BYTES)
        except OSError:
            return
        responder, received_at = self._responder, monotonic()
        if control != self._asked_at:
            self._asked_at, self._reply_from = control, _on_any_interface(control)
        source = socket.inet_pton(self._family, peer[0])
        if (reply := responder.at_once(packet, received_at, source)) is None:
            responder.pass_on(packet, _Client(self, peer, self._reply_from), received_at, source)
        else:
            self.send(reply, self._reply_from, peer)
            responder.tally.durations.observe(monotonic() - received_at)
        # A round of a busy loop is long, so what waits cannot be left for the next.
        if self._waiting.poll(0) and self._batches:
            self._is_busy = self._batches.read() > 1

    def send(self, reply: bytes, control: _Control, peer: Any) -> None:
        try:
            self._socket.sendmsg((reply,), control, 0, peer)
        except OSError:
            self._limits_reached["send_buffer"] += 1


class _Client(msgspec.Struct, gc=False):
    listener: UdpListener
    peer: Any
    control: _Control

    @property
    def address(self) -> str:
        return show(self.peer[:2])

    def send(self, reply: bytes) -> None:
        self.listener.send(reply, self.control, self.peer)


def _on_any_interface(control: _Control) -> _Control:
    """Clears the interface of an in_pktinfo or an in6_pktinfo: routing picks the way back."""
    return [
        (level, kind, bytes(4) + info[4:] if level == socket.IPPROTO_IP else info[:16] + bytes(4))
        for level, kind, info in control
    ]
