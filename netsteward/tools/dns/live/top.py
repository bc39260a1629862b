"""`dns top`: who asks how much, and for what."""

import contextlib
import heapq
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

from rich.console import Console, Group
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from dataplane.dns.message.names import Name, to_text
from dataplane.dns.observe.frames import Counts, TopFrame
from manager.text import printable
from netsteward.tools.dns.live.pods import sender_at
from netsteward.tools.dns.live.session import Feed, Session
from netsteward.tools.dns.settings import TopSettings
from netsteward.tools.shared import output
from netsteward.tools.shared.output import Report

K = TypeVar("K")

_WINDOW_SECONDS = 5.0
_MAX_KEYS = 50_000
_HEADERS = "QUERIES/S", "NXDOMAIN", "SERVFAIL", "SEARCH NOISE", "MEAN MS"


class Row(Report, kw_only=True):
    queries: int
    per_second: float
    nxdomain: float
    """This and the next two are shares of the queries, from 0 to 1."""
    servfail: float
    search_noise: float
    mean_milliseconds: float

    def cells(self) -> list[str]:
        shares = (f"{share:.0%}" for share in (self.nxdomain, self.servfail, self.search_noise))
        return [f"{self.per_second:,.1f}", *shares, f"{self.mean_milliseconds:.1f}"]


class ClientRow(Row, kw_only=True):
    address: str
    pod: str | None
    node: str | None


class NamespaceRow(Row, kw_only=True):
    namespace: str | None
    """None for all clients that are no known pod."""


class NameRow(Row, kw_only=True):
    name: str


class Top(Report):
    by: str
    seconds: float
    replicas: list[str]
    queries: int
    sampled: bool
    notes: list[str]
    clients: list[ClientRow]
    namespaces: list[NamespaceRow]
    names: list[NameRow]

    def headline(self) -> str:
        rate, replicas = self.queries / self.seconds, output.count(len(self.replicas), "replica")
        return f"{rate:,.0f} queries a second on {replicas}, over {self.seconds:.0f} s"

    def grid(self) -> tuple[Sequence[str], list[list[str]]]:
        """The headers, and the cells of each row."""
        if self.by == "name":
            return ("NAME", *_HEADERS), [[row.name, *row.cells()] for row in self.names]
        if self.by == "namespace":
            rows = [[row.namespace or "(no pod)", *row.cells()] for row in self.namespaces]
            return ("NAMESPACE", *_HEADERS), rows
        return ("POD", "ADDRESS", *_HEADERS), [
            [row.pod or (f"(node {row.node})" if row.node else "-"), row.address, *row.cells()]
            for row in self.clients
        ]

    def show(self) -> None:
        for text in (self.headline(), *self.notes):
            output.line(text)
        output.table(*self.grid())


class _Sum:
    """The sum of frames. A sampled query stands for its share of those that were not looked at."""

    def __init__(self, frames: Iterable[TopFrame] = ()) -> None:
        self.total = self.seen = 0
        self.clients: defaultdict[str, Counts] = defaultdict(Counts)
        self.names: defaultdict[Name, Counts] = defaultdict(Counts)
        self.overflowed = False
        for frame in frames:
            self.add(frame)

    def add(self, frame: TopFrame) -> None:
        self.total += frame.total
        self.seen += frame.seen
        weight = frame.total / max(frame.seen, 1)
        self._merge(self.clients, frame.clients, weight)
        self._merge(self.names, frame.names, weight)

    def _merge(self, sums: dict[K, Counts], more: Mapping[K, Counts], weight: float) -> None:
        for key, counts in more.items():
            sums[key].add(counts, weight)
        if len(sums) > _MAX_KEYS:
            kept = _busiest(sums, _MAX_KEYS // 2)
            sums.clear()
            sums.update(kept)
            self.overflowed = True


async def top(session: Session[TopSettings], *, live: bool) -> Top:
    """The totals of the whole run. With `live`, the last seconds are shown meanwhile."""
    feed = Feed(session, "/dns/top", TopFrame, dict)
    whole, recent = _Sum(), deque[tuple[float, TopFrame]]()
    started = drawn = time.monotonic()
    screen = Live(auto_refresh=False, screen=True)
    with screen if live else contextlib.nullcontext():
        async for frames in feed.ticks(session.flags.duration):
            now = time.monotonic()
            if not feed.heard:
                started = now
            for _, frame in frames:
                whole.add(frame)
                recent.append((now, frame))
            while recent and recent[0][0] < now - _WINDOW_SECONDS:
                recent.popleft()
            if live and now - drawn >= 1:
                window = _Sum(frame for _, frame in recent)
                seconds = min(now - started, _WINDOW_SECONDS)
                report = _report(session, feed, window, seconds, screen.console.height)
                screen.update(drawing(report, screen.console), refresh=True)
                drawn = now
    return _report(session, feed, whole, time.monotonic() - started, session.flags.limit)


def drawing(report: Top, console: Console) -> Group:
    """The report for the screen, as `Text` throughout, so that no name is taken for markup."""
    headers, rows = report.grid()
    labels = len(headers) - len(_HEADERS)
    # The first column gives way, since a figure that is cut is a wrong one.
    table = Table(Column(headers[0], no_wrap=True, ratio=1), box=None, pad_edge=False, expand=True)
    for position, header in enumerate(headers[1:], start=1):
        table.add_column(header, justify="left" if position < labels else "right", no_wrap=True)
    for row in rows[: max(console.height - len(report.notes) - 3, 1)]:
        table.add_row(*(Text(printable(cell)) for cell in row))
    notes = (Text(printable(note), "yellow") for note in report.notes)
    return Group(Text(report.headline(), "bold"), *notes, Text(), table)


def _report(
    session: Session[TopSettings], feed: Feed[TopFrame], sums: _Sum, seconds: float, rows: int
) -> Top:
    seconds = max(seconds, 0.1)
    senders = {address: sender_at(session.pods, address) for address in sums.clients}
    namespaces: defaultdict[str | None, Counts] = defaultdict(Counts)
    for address, counts in sums.clients.items():
        namespaces[senders[address].namespace].add(counts)
    return Top(
        session.flags.by,
        round(seconds, 3),
        sorted(str(target) for target in feed.heard if target not in feed.problems),
        sums.total,
        sums.seen < sums.total,
        _notes(session, feed, sums),
        [
            ClientRow(**asdict(senders[address]), **_figures(counts, seconds))
            for address, counts in _busiest(sums.clients, rows)
        ],
        [
            NamespaceRow(namespace=namespace, **_figures(counts, seconds))
            for namespace, counts in _busiest(namespaces, rows)
        ],
        [
            NameRow(name=to_text(name), **_figures(counts, seconds))
            for name, counts in _busiest(sums.names, rows)
        ],
    )


def _notes(session: Session[TopSettings], feed: Feed[TopFrame], sums: _Sum) -> list[str]:
    notes = [f"left out {problem}" for problem in feed.problems.values()]
    if sums.seen < sums.total:
        notes.append(f"sampling: rows are estimated from {sums.seen:,} of {sums.total:,} queries")
    if sums.overflowed:
        notes.append(f"over {_MAX_KEYS:,} different clients or names: the rarest are dropped")
    if session.why_no_pods:
        notes.append(f"pods are not named: {session.why_no_pods}")
    return notes


def _figures(counts: Counts, seconds: float) -> dict[str, Any]:
    queries = counts.queries
    return {
        "queries": round(queries),
        "per_second": round(queries / seconds, 1),
        "nxdomain": round(counts.nxdomain / queries, 3),
        "servfail": round(counts.servfail / queries, 3),
        "search_noise": round(counts.noise / queries, 3),
        "mean_milliseconds": round(1000 * counts.seconds / queries, 3),
    }


def _busiest(sums: Mapping[K, Counts], count: int) -> list[tuple[K, Counts]]:
    return heapq.nlargest(count, sums.items(), key=lambda item: item[1].queries)
