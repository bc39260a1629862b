"""DNS over UDP.

At the rates of most clusters, each query wakes the process and finds the processor's caches cold.
Its cost then follows the amount of code that it passes, so a lone packet has a short way.

A batch is answered from the fast path as it is read, and the rest goes to the general path in its
clients' turns. All clients share the kernel's queue, which drops anyone's packets when it is full.
So once it grows long, batches are only sorted into the clients' own queues, which is much quicker.
"""

import asyncio
import socket
from collections import Counter, defaultdict
from functools import partial
from itertools import repeat
from time import monotonic

import msgspec

from dataplane.dns.limits import Limits
from dataplane.dns.listen.datagrams import BATCH, Datagrams
from dataplane.dns.listen.responder import PACKET_OVERHEAD, Responder


class UdpListener:
    def __init__(
        self,
        listener: socket.socket,
        responder: Responder,
        limits: Limits,
        limits_reached: Counter[str],
    ) -> None:
        self.datagrams = Datagrams(listener)
        self._limits = limits
        self._limits_reached = limits_reached
        self._outbox: list[tuple[bytes, bytes]] = []
        self._loop = asyncio.get_running_loop()
        self._responder = responder
        self._at_once, self._durations = responder.at_once, responder.tally.durations
        self._node_caches = responder.node_caches
        self._scheduler = responder.scheduler

    def readable(self) -> None:
        datagrams = self.datagrams
        if self._scheduler.left <= 0 and self._sort_backlog(monotonic()):  # a flood goes on
            return
        if datagrams.receive() != 1:
            self._answer_batches()
            return
        received_at = monotonic()
        packet, source = datagrams.first()
        if (reply := self._at_once(packet, received_at, source)) is None:
            client = _Client(self, datagrams.peer(0), is_alone=True)
            self._responder.pass_on(packet, client, received_at, source)
            return
        if not datagrams.reply_to_first(reply):
            self._limits_reached["send_buffer"] += 1
        self._durations.observe(monotonic() - received_at)

    def send(self, peer: bytes, reply: bytes, at_once: bool = False) -> None:
        """Sends a late reply, at once or together with the others of this round of the loop."""
        outbox = self._outbox
        outbox.append((peer, reply))
        if at_once or len(outbox) == BATCH:
            self._flush()
        elif len(outbox) == 1:
            self._loop.call_soon(self._flush)

    def _answer_batches(self) -> None:
        """Answers the batch that was received, and further ones for one turn."""
        datagrams, now = self.datagrams, monotonic()
        turn_ends = now + self._limits.turn_seconds
        while packets := datagrams.packets():
            received_at, sources = now, datagrams.sources()
            replies = list(map(self._at_once, packets, repeat(now), sources))
            left = replies.count(None)
            if answered := len(packets) - left:
                if lost := datagrams.reply(replies):
                    self._limits_reached["send_buffer"] += lost
                now = monotonic()
                self._durations.observe(now - received_at, answered)
            if left:
                for position, packet in enumerate(packets):
                    if replies[position] is None:
                        client = _Client(self, datagrams.peer(position))
                        self._responder.pass_on(packet, client, received_at, sources[position])
                now = monotonic()
            if len(packets) < BATCH:
                break
            if now > turn_ends:
                self._sort_backlog(now)
                break
            datagrams.receive()

    def _sort_backlog(self, now: float) -> bool:
        """Sorts the kernel's queue into the clients' own, if it is long. Returns whether it was."""
        datagrams = self.datagrams
        if not datagrams.is_backed_up(self._limits.backlog_bytes):
            return False
        while monotonic() < now + self._limits.sorting_seconds and datagrams.receive():
            by_source = defaultdict(list)
            packets, senders = datagrams.packets(), datagrams.sources()
            if self._node_caches.keys:  # sorting must outrun a flood, so it saves each call it can
                senders = list(map(self._node_caches.sender_of, packets, senders))
            for position, source in enumerate(senders):
                by_source[source].append(position)
            for source, positions in by_source.items():
                theirs = [packets[position] for position in positions]
                peers = list(map(datagrams.peer, positions))
                size = sum(map(len, theirs)) + PACKET_OVERHEAD * len(theirs)
                job = partial(self._answer_sorted, theirs, peers, now, source)
                self._scheduler.queue(source, job, size, len(theirs))
        return True

    def _answer_sorted(
        self, packets: list[bytes], peers: list[bytes], received_at: float, source: bytes
    ) -> None:
        responder, now, answered = self._responder, monotonic(), 0
        for packet, peer in zip(packets, peers, strict=True):
            if (reply := responder.at_once(packet, now, source)) is None:
                responder.in_turn(packet, _Client(self, peer), received_at, source)
            else:
                self.send(peer, reply)
                answered += 1
        self._durations.observe(monotonic() - received_at, answered)

    def _flush(self) -> None:
        if lost := self.datagrams.send(self._outbox):
            self._limits_reached["send_buffer"] += lost
        self._outbox.clear()


class _Client(msgspec.Struct, gc=False):
    listener: UdpListener
    peer: bytes
    is_alone: bool = False

    @property
    def address(self) -> str:
        return self.listener.datagrams.show(self.peer)

    def send(self, reply: bytes) -> None:
        self.listener.send(self.peer, reply, self.is_alone)
