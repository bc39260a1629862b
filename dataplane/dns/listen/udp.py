"""DNS over UDP on a busy server.

A batch is answered from the fast path as it is read, and the rest goes to the general path in its
clients' turns. All clients share the kernel's queue, which drops anyone's packets when it is full.
So once it grows long, batches are only sorted into the clients' own queues, which is much quicker.
"""

import asyncio
import socket
import time
from collections import Counter, defaultdict
from functools import partial

import msgspec

from dataplane.dns.limits import Limits
from dataplane.dns.listen.datagrams import BATCH, Datagrams
from dataplane.dns.listen.responder import PACKET_OVERHEAD, Responder


class BatchReader:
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
        self._node_caches = responder.node_caches
        self._scheduler = responder.scheduler

    def read(self) -> int:
        """Reads for one turn, and returns the number of packets; a whole batch in a flood."""
        responder, datagrams, count = self._responder, self.datagrams, 0
        now = started = time.monotonic()
        if self._scheduler.left <= 0 and self._sort_backlog(now):  # a flood goes on
            return BATCH
        while packets := datagrams.receive():
            count += len(packets)
            replies = responder.all_at_once(packets, now, datagrams.sources)
            left, received_at = replies.count(None), now
            if answered := len(packets) - left:
                if lost := datagrams.reply(replies):
                    self._limits_reached["send_buffer"] += lost
                now = time.monotonic()
                responder.tally.durations.observe(now - received_at, answered)
            if left:
                self._pass_on(packets, replies, received_at)
                now = time.monotonic()
            if len(packets) < BATCH:
                break
            if now > started + self._limits.turn_seconds:
                self._sort_backlog(now)
                break
        return count

    def send(self, peer: bytes, reply: bytes) -> None:
        """Sends a late reply, together with the others of this round of the event loop."""
        outbox = self._outbox
        if not outbox:
            self._loop.call_soon(self._flush)
        outbox.append((peer, reply))
        if len(outbox) == BATCH:
            self._flush()

    def _pass_on(self, packets: list[bytes], replies: list[bytes | None], at: float) -> None:
        pass_on, peer = self._responder.pass_on, self.datagrams.peer
        for position, source in enumerate(self.datagrams.sources()):
            if replies[position] is None:
                pass_on(packets[position], _Client(self, peer(position)), at, source)

    def _sort_backlog(self, now: float) -> bool:
        """Sorts the kernel's queue into the clients' own, if it is long. Returns whether it was."""
        datagrams = self.datagrams
        if not datagrams.is_backed_up(self._limits.backlog_bytes):
            return False
        while time.monotonic() < now + self._limits.sorting_seconds and (
            packets := datagrams.receive()
        ):
            by_source, senders = defaultdict(list), datagrams.sources()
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
        responder, now, answered = self._responder, time.monotonic(), 0
        for packet, peer in zip(packets, peers, strict=True):
            if (reply := responder.at_once(packet, now, source)) is None:
                responder.in_turn(packet, _Client(self, peer), received_at, source)
            else:
                self.send(peer, reply)
                answered += 1
        responder.tally.durations.observe(time.monotonic() - received_at, answered)

    def _flush(self) -> None:
        if lost := self.datagrams.send(self._outbox):
            self._limits_reached["send_buffer"] += lost
        self._outbox.clear()


class _Client(msgspec.Struct, gc=False):
    reader: BatchReader
    peer: bytes

    @property
    def address(self) -> str:
        return self.reader.datagrams.show(self.peer)

    def send(self, reply: bytes) -> None:
        self.reader.send(self.peer, reply)
