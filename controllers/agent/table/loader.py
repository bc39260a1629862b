"""Brings the table to what is wanted, and takes back what cuts the node off from the API server.

A part of the table changes only to what is wanted, or back to what it was when the server last
answered, and back only once the probe has shown that the rules are in the way.

A change of rules is a trial: probe, load, probe. Failsafes and the members of sets are loaded at
once and reviewed a few ticks later, since failsafes may be the cure, and thousands of nodes get
new members at the same moment. A table that cannot stop the way needs no probe at all.
"""

from collections.abc import Awaitable, Callable, Collection, Iterator, Set

import structlog
from prometheus_client import Counter

from controllers.agent.table.content import FAILSAFES, KUBELET, PROBES, AddressSets, Content, Wanted
from controllers.agent.table.loaded import Table
from controllers.agent.table.probe import Reach
from controllers.agent.table.saved import SavedTable
from dataplane.netlink.interfaces import has_tunnel
from dataplane.nft.compile.render import Section
from dataplane.nft.model.failsafes import Failsafes
from dataplane.nft.netlink.kernel import NftError
from manager.runtime.plan import Failed, Outcome, Stalled

log = structlog.get_logger()

ROLLBACKS = Counter("netsteward_firewall_rollbacks", "Changes that were taken back.")
FIRST_REVIEW, LAST_REVIEW = 3, 100
"""Ticks until a review. The wait doubles while the API server stays silent."""

_ROLLED_BACK = Stalled(
    "RolledBack",
    "rolled back, because with this change the rules stopped new connections to the API server: "
    "allow that traffic or the tunnel that carries it, or name the server in the agent's "
    "--failsafe-egress",
)

Probe = Callable[[], Awaitable[Reach]]


class Loader:
    """Loads changes, and takes them back. Make it once the table has been read from the kernel."""

    def __init__(self, table: Table, probe: Probe, saved: SavedTable) -> None:
        self.refused: dict[str, Outcome] = {}
        """Why a part is not as wanted, by its key. One that only waits for another is not here."""
        self._table = table
        self._probe = probe
        self._saved = saved
        self._wanted = Wanted(table.content.sections, Failsafes())
        self._proven: Content | None = saved.proven or table.content
        """The last table with which the server answered, unless it is known to block it now."""
        self._patience, self._ticks_left = FIRST_REVIEW, 1

    @property
    def pending(self) -> set[str]:
        """The keys of the parts that are not as wanted."""
        return self._wanted.lacking_in(self._table.content)

    async def run(self, wanted: Wanted) -> None:
        """Makes as many of the changes as are safe."""
        fresh, self._wanted = wanted.differences_from(self._wanted), wanted
        pending, sets = self.pending, {*wanted.sets, *self._table.content.sets}
        if at_once := (pending & {FAILSAFES, *KUBELET, *sets}) - self.refused.keys():
            await self._load(at_once)
        # A change of rules or failsafes may have made one harmless that was rolled back.
        again = pending if fresh - {PROBES, *sets} else fresh
        self.refused = {key: it for key, it in self.refused.items() if key in pending - again}
        await self._try_all(fresh)

    async def hold(self, failsafes: Failsafes, sets: AddressSets) -> None:
        """Leaves the firewalls as they are, and brings the rest up to date."""
        sections = self._wanted.sections
        firewalls = dict.fromkeys({*sections, *self._table.content.sections} - KUBELET.keys(), "")
        await self.run(Wanted(sections, failsafes, sets, lambda _: firewalls))

    async def tick(self) -> None:
        """Reviews a table that is not proven. Call it every few seconds."""
        if self._table.content is self._proven and FAILSAFES not in self.refused:
            self._patience = self._ticks_left = FIRST_REVIEW
            return
        self._ticks_left -= 1
        if self._ticks_left > 0:
            return
        self._patience = self._ticks_left = min(2 * self._patience, LAST_REVIEW)
        if await self._check() is Reach.BLOCKED:
            if self._proven and self._proven is not self._table.content:
                await self._roll_back(self._proven)
            self.refused.clear()  # trials will tell which part is guilty
            await self._try_all(frozenset())
        await self._saved.write(self._table.content, self._proven)

    async def _try_all(self, fresh: Set[str]) -> None:
        due = {key for key in self.pending if not isinstance(self.refused.get(key), Stalled)}
        failed: list[Set[str]] = []
        for group in self._groups(due, fresh):
            keys = group & self.pending
            keys -= self._wanted.waiting(self.pending - keys).keys()
            if not keys or keys in failed:
                continue
            if (outcome := await self._try(keys)) is None:
                failed.clear()  # with these in place, what failed may work
                continue
            failed.append(keys)
            if len(keys) == 1:
                self.refused |= dict.fromkeys(keys, outcome)
        self.refused = {key: it for key, it in self.refused.items() if key in self.pending}
        await self._saved.write(self._table.content, self._proven)

    def _groups(self, due: Set[str], fresh: Set[str]) -> Iterator[Set[str]]:
        """The changes to try together. New ones come first, so that a bad one holds up no other."""
        yield due & {FAILSAFES}
        yield due & fresh
        yield due
        # One by one, an Allow comes before a later Deny, and goes after it.
        wanted, held = self._wanted.sections, self._table.content.sections
        removed = [held[key] for key in held.keys() - wanted.keys()]
        sections = *sorted(wanted.values(), key=_place), *sorted(removed, key=_place, reverse=True)
        keys = [*sorted(due - wanted.keys() - held.keys()), *(each.key for each in sections)]
        for key in 2 * keys:  # twice, since one may need another that comes after it
            if key in due:
                yield {key}

    async def _try(self, keys: Set[str]) -> Outcome | None:
        """Makes a change, or says why the table is as it was."""
        before = self._table.content
        coming = (section for key, section in self._wanted.sections.items() if key in keys)
        may_block = _may_block([*before.sections.values(), *coming])
        reach = await self._probe() if may_block else Reach.OPEN
        if reach is Reach.OPEN:
            self._proven = before
            await self._saved.write(before, before)  # to go back to, if the agent is killed
        elif reach is Reach.BLOCKED and before is self._proven:
            log.error("the rules in the kernel stop new connections to the API server")
            self._proven = None
        if failure := await self._load(keys):
            return failure
        after = await self._check()
        # What was blocked before is not this change's fault.
        if after is Reach.BLOCKED and reach is not Reach.BLOCKED:
            await self._roll_back(before)
            return _ROLLED_BACK
        # A stopped tunnel takes the marked probe too, so only the timing can show it.
        if after is Reach.SILENT and reach is Reach.OPEN:
            await self._roll_back(before)
            return _ROLLED_BACK if await self._probe() is Reach.OPEN else await self._load(keys)
        return None

    async def _check(self) -> Reach:
        """Probes the table, and notes it as proven if the server answers."""
        may_block = _may_block(self._table.content.sections.values())
        reach = await self._probe() if may_block else Reach.OPEN
        if reach is Reach.OPEN:
            self._proven = self._table.content
        return reach

    async def _load(self, keys: Set[str]) -> Outcome | None:
        try:
            await self._table.load(self._wanted.applied_to(self._table.content, keys))
        except NftError as error:
            return Failed("LoadFailed", f"{error}; the last good rules stay in place")
        self._ticks_left = min(self._ticks_left, FIRST_REVIEW)
        if not _may_block(self._table.content.sections.values()):
            self._proven = self._table.content
        return None

    async def _roll_back(self, content: Content) -> None:
        """Loads an earlier table. After an NftError, the next review tries again."""
        await self._table.load(content)
        ROLLBACKS.inc()
        log.error("rolled back a change that stopped new connections to the API server")


def _may_block(sections: Collection[Section]) -> bool:
    """Whether these could stop the API server. Its replies pass, unless a tunnel wraps them."""
    if any(each.egress_stops for each in sections):
        return True
    return any(each.ingress_stops for each in sections) and has_tunnel()


def _place(section: Section) -> tuple[int, str]:
    return section.priority, section.name
