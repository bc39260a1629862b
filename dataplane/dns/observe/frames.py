"""What a replica sends to `dns top` and `dns tap`: one frame for each sample. No I/O."""

from collections import defaultdict
from collections.abc import Collection, Container, Generator, Sequence
from dataclasses import dataclass

import msgspec

from dataplane.dns.finished import FinishedQuery
from dataplane.dns.message.names import (
    ROOT,
    Name,
    child,
    closest,
    parent,
    show_address,
    to_text,
)
from dataplane.dns.message.records import NXDOMAIN, SERVFAIL, rcode_name, type_name
from dataplane.dns.message.wire import HEADER

TOP_PER_SECOND = 1000
TAP_PER_SECOND = 20_000
"""It looks at more than `top`, since most queries do not fit its filter and then cost little."""
MAX_TAPPED = 100
"""In one frame, and so about 500 a second."""
_STEP = 50  # queries between two chances to pause


class Counts(msgspec.Struct, array_like=True, gc=False):
    queries: float = 0
    nxdomain: float = 0
    servfail: float = 0
    noise: float = 0
    seconds: float = 0
    """The sum over the queries."""

    def add(self, other: "Counts", weight: float = 1) -> None:
        self.queries += other.queries * weight
        self.nxdomain += other.nxdomain * weight
        self.servfail += other.servfail * weight
        self.noise += other.noise * weight
        self.seconds += other.seconds * weight


class Frame(msgspec.Struct):
    total: int
    """The queries that were answered."""
    seen: int
    """Those of them that were looked at."""


class TopFrame(Frame):
    clients: dict[str, Counts]
    names: dict[bytes, Counts]
    """As on the wire: the viewer spells out the few that it shows."""


class Tapped(msgspec.Struct, gc=False):
    client: str
    protocol: str
    name: str
    type: str
    rcode: str
    seconds: float
    rule: str
    upstream: str
    audit: str = ""
    cause: str = ""


class TapFrame(Frame):
    queries: list[Tapped]
    left_out: int
    """Queries that fitted the filter, beyond `MAX_TAPPED`."""


@dataclass(frozen=True)
class Filter:
    """An empty field fits every query."""

    clients: Collection[bytes] = ()
    domain: Name = ROOT
    rcodes: Collection[int] = ()

    @property
    def fits_all(self) -> bool:
        return not self.clients and not self.rcodes and self.domain == ROOT

    def fits(self, finished: FinishedQuery) -> bool:
        if self.clients and finished.client not in self.clients:
            return False
        if self.rcodes and finished.rcode not in self.rcodes:
            return False
        if self.domain == ROOT:
            return True
        reply, offset = finished.reply.lower(), HEADER.size
        at = reply.find(self.domain, offset) if reply[5] else -1  # else it has no question
        while offset < at and (length := reply[offset]):
            offset += length + 1
            if offset > at:  # it was found inside a label
                at = reply.find(self.domain, offset)
        return offset == at


def top_frame(
    queries: Sequence[FinishedQuery], total: int, domain: Name, existing: Container[Name]
) -> Generator[None, None, TopFrame]:
    """Sums queries up by client and by name. `existing` are the names in the cluster's `domain`."""
    services = child("svc", domain)
    clients: defaultdict[bytes, Counts] = defaultdict(Counts)
    names: defaultdict[Name, Counts] = defaultdict(Counts)
    for finished in queries:
        name, absent = finished.name, finished.rcode == NXDOMAIN
        noise = absent and _is_search_noise(name, services, existing)
        counts = Counts(1, absent, finished.rcode == SERVFAIL, noise, finished.seconds)
        clients[finished.client].add(counts)
        names[name].add(counts)
        yield
    by_address = {_shown(client): counts for client, counts in clients.items()}
    return TopFrame(total, len(queries), by_address, dict(names))


def tap_frame(
    queries: Sequence[FinishedQuery], total: int, wanted: Filter
) -> Generator[None, None, TapFrame]:
    seen = total if wanted.fits_all else len(queries)  # the rest is then known to fit, unread
    frame = TapFrame(total, seen, [], seen - len(queries))
    for first in range(0, len(queries), _STEP):
        fitting = list(filter(wanted.fits, queries[first : first + _STEP]))
        shown = fitting[: MAX_TAPPED - len(frame.queries)]
        frame.queries += map(_tapped, shown)
        frame.left_out += len(fitting) - len(shown)
        yield
    return frame


def _is_search_noise(name: Name, services: Name, existing: Container[Name]) -> bool:
    """Whether a name that does not exist is another name with a search domain put after it.

    `web.shop.svc.DOMAIN` is a missing Service, but `example.com.shop.svc.DOMAIN` is noise.
    """
    above = closest(name, existing)
    if above in (services, parent(services)):
        return True
    return above is not None and parent(above) == services and parent(name) != above


def _tapped(finished: FinishedQuery) -> Tapped:
    name, type_ = finished.question
    return Tapped(
        _shown(finished.client),
        "tcp" if finished.tcp else "udp",
        to_text(name),
        type_name(type_),
        rcode_name(finished.rcode),
        finished.seconds,
        finished.rule if finished.rules else "",
        finished.upstream,
        finished.audit if finished.rules else "",
        finished.cause,
    )


def _shown(client: bytes) -> str:
    return show_address(client) if client else ""
