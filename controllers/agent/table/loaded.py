"""Keeps the kernel's table as it was last loaded."""

import asyncio
import contextlib
import time
from collections.abc import Iterable

import structlog
from prometheus_client import Counter, Histogram

from controllers.agent.names.learner import Learner
from controllers.agent.table.content import Content
from controllers.agent.table.probe import Stopped
from controllers.agent.table.saved import SavedTable
from dataplane.netlink.framing import Message
from dataplane.nft.netlink import kernel
from dataplane.nft.netlink.changes import changes, replacement
from dataplane.nft.netlink.kernel import NftError, Reading
from dataplane.nft.netlink.objects import Count, Rule

log = structlog.get_logger()

REPAIRS = Counter("netsteward_firewall_repairs", "Times that the table was found changed.")
LOAD_SECONDS = Histogram(
    "netsteward_firewall_load_seconds",
    "Time that the kernel took for a change.",
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
)

_READING_SHARE = 0.003
"""Of one CPU, at most, for reading the whole table while others keep changing theirs."""


class Table:
    def __init__(self, saved: SavedTable, learner: Learner | None = None) -> None:
        """Takes where to save the table, and what fills its sets of names, if anything."""
        self.content = Content()
        self.counts: dict[str, Count] = {}
        self.is_known = False
        """Whether the kernel has been read once. Until then, `content` says nothing."""
        self._saved = saved
        self._learner = learner
        self._shape: str | None = None
        self._outline: object = None
        self._generation = 0  # at which the table was last read
        self._next_reading = 0.0

    async def load(self, content: Content) -> None:
        """Changes only what differs. If this fails, the kernel holds what it held before."""
        is_edit = content.objects and self.content.objects and await self._is_intact()
        if not (is_edit and await self._edit(content)):
            self.refresh_counts()
            await self._commit(replacement(content.objects, self.counts), content, replaces=True)
        self.content, self._shape = content, None
        with contextlib.suppress(NftError):  # then the next check loads it again
            await self._remember()

    async def _restore(self, content: Content) -> None:
        """Replaces the whole table. If this fails, the next `check` tries again."""
        self.content, self._shape = content, None
        await self.load(content)

    async def _remember(self) -> None:
        """Notes how the kernel lists what was just loaded, to tell later edits by."""
        self._outline = kernel.outline()
        reading = await self._read()
        self.counts = reading.counts
        # A flush in the instant between must not become the shape to keep.
        if reading.rules == sum(isinstance(each, Rule) for each in self.content.objects):
            self._shape = reading.shape

    async def check(self) -> None:
        """Repairs the table. The first look trusts what it finds, or else what was saved."""
        if not self.is_known:
            await self._inherit()
            return
        may_wait = self._shape is not None and time.monotonic() < self._next_reading
        if (may_wait and kernel.outline() == self._outline) or await self._is_intact():
            return
        log.warning("the table is not as it was loaded; restoring it")
        await self._restore(self.content)
        REPAIRS.inc()

    def refresh_counts(self) -> None:
        """Reads the counters. If the kernel has lost one, its last value stands."""
        with contextlib.suppress(NftError):
            self.counts |= kernel.counts()

    def stopped(self) -> Stopped:
        self.refresh_counts()
        ingress = [name for each in self.content.sections.values() for name in each.ingress_stops]
        return Stopped(self._packets(self.content.egress_stops), self._packets(ingress))

    def _packets(self, counters: Iterable[str]) -> int:
        return sum(self.counts.get(name, Count()).packets for name in counters)

    async def _inherit(self) -> None:
        self._outline = kernel.outline()
        reading, objects = await self._read(), await asyncio.to_thread(kernel.objects)
        # An agent that ran nft saved nothing, so a file is older than its table.
        saved = None if reading.written_by_nft else await self._saved.read()
        self.content, self._shape = Content.inherited(objects), reading.shape
        if self._learner:
            await asyncio.to_thread(self._learner.inherit, self.content.scope)
        self.is_known = True
        if reading.written_by_nft or reading.dormant:
            log.info("loading the table again, awake and in a form that every nft can read")
            await self._restore(self.content)
        elif saved and saved.sections and not self.content.sections:
            log.info("loading the saved rules", firewalls=len(saved.sections))
            await self._restore(saved)

    async def _is_intact(self) -> bool:
        if self._shape is not None and kernel.generation() != self._generation:
            shape, self._shape = self._shape, None
            if (await self._read()).shape == shape:
                self._shape = shape
        return self._shape is not None

    async def _edit(self, content: Content) -> bool:
        try:
            edits = changes(self.content.objects, content.objects)
            await self._commit(edits, content, replaces=False)
        except NftError as error:
            log.warning("cannot edit the table; replacing it", error=str(error))
            return False
        return True

    async def _read(self) -> Reading:
        generation, started = kernel.generation(), time.process_time()
        reading = await asyncio.to_thread(kernel.read)
        self._generation = generation
        self._next_reading = time.monotonic() + (time.process_time() - started) / _READING_SHARE
        return reading

    async def _commit(self, messages: Iterable[Message], of: Content, *, replaces: bool) -> None:
        with LOAD_SECONDS.time():
            if self._learner:
                await asyncio.to_thread(self._learner.commit, messages, of.scope, replaces=replaces)
            else:
                await asyncio.to_thread(kernel.commit, messages)
