"""DNS over UDP where there is no recvmmsg, as in the demo on macOS.

The kernel picks each reply's source, and clients take turns only on the general path.
"""

import socket
from collections import Counter
from time import monotonic
from typing import Any

import msgspec

from dataplane.address import show
from dataplane.dns.listen.responder import Responder
from dataplane.dns.listen.sockets import packed_host
from dataplane.dns.message.wire import MAX_UDP_SIZE


class PortableUdpListener(msgspec.Struct):
    socket: socket.socket
    responder: Responder
    limits_reached: Counter[str]

    def readable(self) -> None:
        try:
            packet, peer = self.socket.recvfrom(MAX_UDP_SIZE)
        except OSError:
            return
        client, received_at, source = _Client(self, peer), monotonic(), packed_host(peer)
        if (reply := self.responder.at_once(packet, received_at, source)) is None:
            self.responder.pass_on(packet, client, received_at, source)
        else:
            client.send(reply)
            self.responder.tally.durations.observe(monotonic() - received_at)


class _Client(msgspec.Struct, gc=False):
    listener: PortableUdpListener
    peer: Any

    @property
    def address(self) -> str:
        return show(self.peer[:2])

    def send(self, reply: bytes) -> None:
        try:
            self.listener.socket.sendto(reply, self.peer)
        except OSError:
            self.listener.limits_reached["send_buffer"] += 1
