"""Holds each DNS reply until its addresses are in the kernel's sets."""

import contextlib
import select
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from ipaddress import ip_address
from itertools import islice, product
from pathlib import Path

import structlog
from prometheus_client import Counter

from controllers.agent.names import bridges
from controllers.agent.names.answers import resolution_in
from controllers.agent.names.exchanges import segment_of
from controllers.agent.names.ledger import NODE, Changes, Client, Ledger, Limits
from controllers.agent.names.saved import SavedLookups
from dataplane.dns.message.names import Name, to_text
from dataplane.netlink.framing import Message
from dataplane.nft.compile import lookups
from dataplane.nft.compile.conditions import NameList
from dataplane.nft.compile.lookups import Scope
from dataplane.nft.model.failsafes import PROBE_MARK
from dataplane.nft.model.rules import ADDRESS_BITS
from dataplane.nft.netlink import kernel
from dataplane.nft.netlink.kernel import NftError
from dataplane.nft.netlink.objects import timed_elements
from dataplane.nft.netlink.queue import Copied, Held, Queue
from dataplane.nft.netlink.uapi import NF_ACCEPT

log = structlog.get_logger()

REPLIES = Counter(
    "netsteward_firewall_dns_replies",
    "DNS replies for rules by name: held until read, read late as the agent was stuck, skipped "
    "in a client's flood, forged by a pod on a bridge, or with addresses that the kernel refused.",
    ["result"],
)
_HELD, _LATE, _SKIPPED, _REFUSED = map(REPLIES.labels, ("held", "late", "skipped", "refused"))
_FORGED = REPLIES.labels("forged")
_MOST_BYTES_AT_ONCE = 64 << 10
"""Of one client's replies that wait together, so that its flood hardly delays the others'."""
_BEAT_SECONDS = lookups.ALIVE_SECONDS / 4
_LAST_BATCHES = 8  # more than the queue holds. Copies could keep coming.
_LOOPBACK = b"\x7f", ip_address("::1").packed

Names = Mapping[tuple[bytes, bytes], Collection[str]]
"""The names that led each client to each address."""


class Learner:
    """Follows the table: it runs only while that hands lookups over. Its calls block.

    It has a thread of its own, so that no work of the event loop delays a reply.
    """

    def __init__(self, cluster_domain: Name, limits: Limits, folder: Path | None) -> None:
        self.problem: str | None = None
        """Why replies cannot be held, though the table asks for it."""
        self._cluster_domain = cluster_domain
        self._ledger = Ledger(limits)
        self._saved = SavedLookups(folder)
        self._scope = Scope()
        self._is_forged = lru_cache(maxsize=1024)(bridges.is_forged)
        self._lock = threading.Lock()  # for the ledger, and for the sets that mirror it
        self._serving: tuple[threading.Thread, threading.Event] | None = None

    def inherit(self, scope: Scope) -> None:
        """Takes over the table that an earlier agent left, and what that one knew."""
        with self._lock:
            self._saved.read(self._ledger)
            self._adopt(scope)
        self.check()

    def commit(self, messages: Iterable[Message], scope: Scope, *, replaces: bool) -> None:
        """Loads a table, and in the same transaction the addresses that it allows."""
        messages = list(messages)
        if scope.has_part:
            self._start()
        with self._lock:
            before, changes = self._scope, self._follow(scope)
            try:
                changes = self._ledger.elements() if replaces else changes
                kernel.commit([*messages, *_encode(changes)])
            except NftError:
                self._adopt(before)
                raise
        if self._serving:
            _beat()

    def check(self) -> None:
        """Starts, stops and saves. Call it every few seconds."""
        self._is_forged.cache_clear()  # a new interface may get the index of an old one
        if self._scope.has_part:
            self._start()
            self._saved.write(self._ledger, self._lock)
        else:
            self.stop()

    def stop(self) -> None:
        self.problem = None
        if self._serving:
            (thread, stopping), self._serving = self._serving, None
            stopping.set()
            thread.join()
            self._saved.write(self._ledger, self._lock, at_once=True)

    def names(self) -> Names:
        with self._lock:
            known = list(self._ledger.all_lookups())
        texts = {name: to_text(name).removesuffix(".") for name in {each[2] for each in known}}
        found = defaultdict(set)
        for source, address, name in known:
            found[source, address].add(texts[name])
        return found

    def _follow(self, scope: Scope) -> Changes:
        self._scope = scope
        return self._ledger.follow(scope.lists, scope.pods, time.monotonic())

    def _adopt(self, scope: Scope) -> None:
        """Brings the ledger and the sets of the kernel's table in line, in both directions."""
        changes, now = self._follow(scope), time.monotonic()
        with contextlib.suppress(NftError):  # the table is gone, and will be replaced
            for each, family in product(scope.lists, ADDRESS_BITS):
                for key, seconds, _ in kernel.elements_in(NameList.set_name(each.id, family)):
                    source = key[: -ADDRESS_BITS[family] // 8]
                    changes |= self._ledger.adopt((each.id, key), source, now + seconds)
                    if changes.get((each.id, key)):
                        del changes[each.id, key]
            if changes:
                kernel.commit(_encode(changes))

    def _start(self) -> None:
        if self._serving and self._serving[0].is_alive():
            return
        try:
            queue = Queue(lookups.QUEUE, fail_open=True)
        except OSError as error:
            self.problem = (
                f"cannot take netfilter's queue and log group {lookups.QUEUE}, which another "
                f"program may have: {error.strerror}"
            )
            return
        _beat()
        stopping = threading.Event()
        thread = threading.Thread(target=self._serve, args=(queue, stopping), daemon=True)
        self._serving, self.problem = (thread, stopping), None
        thread.start()

    def _serve(self, queue: Queue, stopping: threading.Event) -> None:
        poller, next_beat = select.poll(), 0.0
        poller.register(queue, select.POLLIN)
        with queue, kernel.Writer() as writer:
            while not stopping.is_set():
                if time.monotonic() >= next_beat:
                    next_beat = time.monotonic() + _BEAT_SECONDS
                    _beat()
                poller.poll(1000 * _BEAT_SECONDS)
                self._take(queue, queue.receive(), writer)
            queue.hold_no_more()  # closing it would drop what it holds
            for packets in islice(iter(queue.receive, []), _LAST_BATCHES):
                self._take(queue, packets, writer)

    def _take(self, queue: Queue, packets: list[Held | Copied], writer: kernel.Writer) -> None:
        try:
            with self._lock:
                if changes := self._learn(packets):
                    writer.commit(list(_encode(changes)))
        except NftError as error:
            _REFUSED.inc()
            log.warning("cannot open the addresses of a name", error=str(error))
        except Exception:  # whatever is wrong here, lookups go on
            log.exception("cannot read a DNS packet")
        queue.decide((each.id for each in packets if isinstance(each, Held)), NF_ACCEPT)

    def _learn(self, packets: list[Held | Copied]) -> Changes:
        ledger, changes, read = self._ledger, Changes(), defaultdict[Client, int](int)
        for packet in packets:
            if (segment := segment_of(packet.payload)) is None:
                continue
            if isinstance(packet, Copied) and packet.label != lookups.LATE_REPLY:
                sender = NODE if packet.label == lookups.NODE_ASKS else segment.source
                ledger.sender_at(sender).exchanges.sent(segment, packet.bridge_port)
                continue
            if self._is_forged(packet.in_index, packet.bridge_port, segment.source):
                _FORGED.inc()
                continue
            by_stub = segment.source.startswith(_LOOPBACK)
            for client in filter(None, map(ledger.client_at, (segment.destination, NODE))):
                for reply in client.exchanges.replies_in(segment, packet.bridge_port):
                    if read[client] > _MOST_BYTES_AT_ONCE:
                        _SKIPPED.inc()
                        continue
                    read[client] += len(reply)
                    (_HELD if isinstance(packet, Held) else _LATE).inc()
                    if found := resolution_in(reply, self._cluster_domain):
                        changes |= ledger.learn(client, found, time.monotonic(), by_stub=by_stub)
        return changes


def _encode(changes: Changes) -> Iterator[Message]:
    now, by_set = time.monotonic(), defaultdict[str, dict[bytes, float]](dict)
    for (id_, key), until in changes.items():
        family = 4 if len(key) < ADDRESS_BITS[6] // 8 else 6
        by_set[NameList.set_name(id_, family)][key] = until - now
    for name, seconds in by_set.items():
        yield from timed_elements(name, seconds)


def _beat() -> None:
    """Tells the table that the agent is alive. A transaction would make iptables start over."""
    # The table drops the datagram, which the sender hears of.
    with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_MARK, PROBE_MARK)
        sender.sendto(b"", lookups.HEARTBEAT)
