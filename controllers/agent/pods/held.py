"""The packets that the table holds, because it does not know their senders."""

import asyncio
import time
from collections.abc import Callable, Container
from ipaddress import ip_address

from dataplane.netlink.neighbours import Link
from dataplane.nft.compile.pods import QUEUE
from dataplane.nft.model.rules import IpAddress
from dataplane.nft.netlink.queue import Held, Queue
from dataplane.nft.netlink.uapi import NF_DROP, NF_REPEAT

_SECONDS = 30.0
_PER_LINK = 256
"""So that one sender cannot fill the queue."""
_SOURCE = {4: slice(12, 16), 6: slice(8, 24)}

Sender = tuple[IpAddress, Link]


class HeldPackets:
    def __init__(self, wake: Callable[[], None]) -> None:
        """Takes the queue, or raises OSError. `wake` hears of each sender that begins to wait."""
        self._wake = wake
        self._queue = Queue(QUEUE, fail_open=False)
        self._waiting: dict[Link, dict[int, tuple[IpAddress, float]]] = {}
        asyncio.get_running_loop().add_reader(self._queue, self._receive)

    @property
    def senders(self) -> set[Sender]:
        return {(it, link) for link, held in self._waiting.items() for it, _ in held.values()}

    def release(self, known: Container[Sender]) -> None:
        """Sends these senders' packets through the table again, and drops what has waited long."""
        oldest = time.monotonic() - _SECONDS
        for link, held in list(self._waiting.items()):
            free = [id_ for id_, (address, _) in held.items() if (address, link) in known]
            self._decide(link, free, NF_REPEAT)
            self._decide(link, [id_ for id_, (_, at) in held.items() if at < oldest], NF_DROP)
            if not held:
                del self._waiting[link]

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._queue)
        self._queue.close()

    def _decide(self, link: Link, ids: list[int], verdict: int) -> None:
        self._queue.decide(ids, verdict)
        for each in ids:
            del self._waiting[link][each]

    def _receive(self) -> None:
        for packet in (each for each in self._queue.receive() if isinstance(each, Held)):
            address = ip_address(packet.payload[_SOURCE[packet.payload[0] >> 4]])
            held = self._waiting.setdefault(Link(packet.in_index, packet.hardware_address), {})
            if len(held) >= _PER_LINK:
                self._queue.decide([packet.id], NF_DROP)
                continue
            if all(each != address for each, _ in held.values()):
                self._wake()
            held[packet.id] = address, time.monotonic()
