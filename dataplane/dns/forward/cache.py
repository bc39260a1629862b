"""Caches answers and denials (RFC 2308), and keeps them past their time for outages (RFC 8767)."""

import math
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.message.names import Name
from dataplane.dns.message.records import NXDOMAIN, Cause
from dataplane.dns.message.response import Response
from dataplane.dns.message.wire import CD, Question

STALE_SECONDS = 86400
STALE_TTL = 30
_ENTRY_OVERHEAD = 600  # of Python's objects, as measured
_RECORD_OVERHEAD = 40
_SPARED_SECONDS = 600  # past its end; then an entry's client is taken to be gone
_HEAVY_PART = 16  # a client that holds over a sixteenth of the cache has filled much of it
_NO_BOUNDS = Forwarding()


def key_suffix(type_: int, flags: int, dnssec_ok: bool) -> bytes:
    """Returns what follows the name in a key. DO and CD change what an upstream says."""
    return (type_ << 8 | flags & CD | dnssec_ok).to_bytes(3)


def read_key(key: bytes, name: Name) -> tuple[Question, bytes]:
    """Returns a key's question, and the tag of its rule."""
    suffix = int.from_bytes(key[len(name) : len(name) + 3])
    return Question(name, suffix >> 8, suffix & CD, bool(suffix & 1)), key[len(name) + 3 :]


@dataclass(frozen=True, slots=True)
class CacheOptions:
    capacity: int
    """In bytes."""
    max_ttl: int
    max_denial_ttl: int | None = None
    min_ttl: int = 0
    prefetch: bool = False


class Cache:
    """Holds responses up to a number of bytes, and drops the least recently used first.

    An entry counts towards the client that asked for it first. A client that has filled much of
    the cache cannot push out the entries of those that hold less than half as much.
    """

    def __init__(self, options: CacheOptions, refresh: Callable[[bytes, Response], None]) -> None:
        """Starts empty. With `prefetch`, `refresh` gets entries used in their last tenth."""
        self.size = 0
        self.counts = [0, 0]
        """Entries, and below hits, by whether they are denials."""
        self.hits = [0, 0]
        self.misses = 0
        self.served_stale = 0
        self._options = options
        self._refresh = refresh
        self._has_ruled_alias: Callable[[Response], bool] | None = None
        self._held: dict[bytes, int] = {}
        self._entries: OrderedDict[bytes, Response] = OrderedDict()

    def check_aliases(self, has_ruled_alias: Callable[[Response], bool] | None) -> None:
        """Takes the test of whether rules concern a response's aliases, also for those it has."""
        self._has_ruled_alias = has_ruled_alias
        for entry in self._entries.values() if has_ruled_alias else ():
            if entry.has_aliases:
                entry.current_until = 0

    def needs_steps(self, response: Response) -> bool:
        """Whether its aliases must go through the pipeline before any client gets it."""
        is_ruled = self._has_ruled_alias
        return response.has_aliases and (
            response.unfinished or (is_ruled is not None and is_ruled(response))
        )

    def fresh(self, key: bytes, now: float, for_steps: bool = False) -> Response | None:
        """Returns the entry with the TTL that it has left, unless that `needs_steps`."""
        entry = self._entries.get(key)
        if entry is not None and now >= entry.current_until:  # once a second at most
            needs_steps = entry.has_aliases and self.needs_steps(entry)
            if now >= entry.expires or (needs_steps and not for_steps):
                return None
            left = math.ceil(entry.expires - now)
            entry.set_ttl(left)
            if not needs_steps:
                entry.current_until = entry.expires - left + 1
            self._entries.move_to_end(key)
            if self._options.prefetch and left <= math.ceil(entry.ttl / 10):
                self._refresh(key, entry)
        return entry

    def unattended_until(self, entry: Response) -> float:
        """Until when a fresh entry may be served with nothing done but its TTL counted down."""
        return entry.expires - math.ceil(entry.ttl / 10) * self._options.prefetch

    def stale(self, key: bytes, now: float) -> Response | None:
        entry = self._entries.get(key)
        if entry is None or not entry.expires <= now < entry.expires + STALE_SECONDS:
            return None
        if entry.cause is None:  # not yet served stale
            entry.set_ttl(min(STALE_TTL, entry.max_ttl))
        self._entries.move_to_end(key)
        return entry

    def serve_stale(self, entry: Response, clients: int = 1) -> Response:
        """Marks an expired entry as stale for its clients, and counts them."""
        self.served_stale += clients
        entry.cause = Cause.STALE_NXDOMAIN if entry.rcode == NXDOMAIN else Cause.STALE_ANSWER
        return entry

    def would_answer(self, key: bytes, now: float) -> bool:
        """Whether it would answer without asking: with a fresh entry, or one that just failed."""
        entry = self._entries.get(key)
        return entry is not None and (now < entry.expires or now < entry.retry_at)

    def put(
        self, key: bytes, response: Response, now: float, bounds: Forwarding = _NO_BOUNDS
    ) -> None:
        """Keeps a response for its bounded TTL. An older entry ends even if this is not kept."""
        options = self._options
        if key in self._entries:
            self._discount(self._entries.pop(key))
        most = options.max_ttl if bounds.max_ttl is None else bounds.max_ttl
        if response.denial:
            if bounds.max_denial_ttl is not None:
                most = bounds.max_denial_ttl
            elif (inherited := options.max_denial_ttl) is not None:
                most = inherited if bounds.max_ttl is None else min(most, inherited)
        if not most:  # not kept, and passed on with the upstream's own TTLs
            return
        ttl = response.ttl
        if 0 < ttl < options.min_ttl:
            ttl = options.min_ttl
        if ttl > most:
            ttl = most
        response.set_ttl(ttl)
        if ttl:
            response.ttl, response.max_ttl = ttl, most
            response.expires, response.current_until = now + ttl, now + 1
            if response.has_aliases and self.needs_steps(response):
                response.current_until = now  # so that `fresh` looks at it each time
            self.adopt(key, response)

    def adopt(self, key: bytes, entry: Response) -> None:
        """Takes an entry as it is, unless there is one."""
        entries, held, capacity = self._entries, self._held, self._options.capacity
        if entries.setdefault(key, entry) is entry:
            records = _RECORD_OVERHEAD * len(entry.ttl_offsets) + len(entry.template.body)
            entry.size = size = _ENTRY_OVERHEAD + 2 * len(entry.name) + records
            self.size += size
            self.counts[entry.denial] += 1
            held[entry.client] = held.get(entry.client, 0) + size
        while self.size > capacity:
            oldest_key, oldest = entries.popitem(False)
            own = held.get(entry.client, 0)
            if (
                held[oldest.client] * 2 < own
                and own * _HEAVY_PART > capacity
                and oldest.expires + _SPARED_SECONDS > entry.current_until
            ):
                entries[oldest_key] = oldest
            else:
                self._discount(oldest)

    def take_all(self) -> OrderedDict[bytes, Response]:
        """Empties the cache at once, however large it is."""
        entries, self._entries = self._entries, OrderedDict()
        self.size, self.counts, self._held = 0, [0, 0], {}
        return entries

    def _discount(self, entry: Response) -> None:
        self.size -= entry.size
        self.counts[entry.denial] -= 1
        if self._held[entry.client] == entry.size:
            del self._held[entry.client]
        else:
            self._held[entry.client] -= entry.size
