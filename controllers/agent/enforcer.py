"""From a node's NodeFirewalls to its kernel, and from the kernel to what their status says."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

import structlog

from api.meta import ObjectMeta
from controllers.agent import catalogue
from controllers.agent.catalogue import Entry, Resource, edition
from controllers.agent.compiler import Compiled, refusal
from controllers.agent.content import FAILSAFES
from controllers.agent.rollout import Probe, Rollout
from controllers.agent.saved import Saved
from controllers.agent.table import Table
from dataplane.nft import render
from dataplane.nft.analysis import overridden
from dataplane.nft.conditions import address_set_key
from dataplane.nft.failsafes import Failsafes
from dataplane.nft.model import Firewall, Rule
from dataplane.nft.objects import Count, Object
from manager.runtime.plan import Outcome, Ready, Stalled

__all__ = ["Enforcer", "Finding", "Members", "edition"]

log = structlog.get_logger()

Members = Mapping[str, Sequence[Object] | str]
"""By an AddressSet's name: its kernel sets, or why they are not known."""
LookUp = Callable[[Set[str]], Awaitable[Members | None]]
"""None while the answer is still on its way."""


@dataclass(frozen=True)
class Finding:
    """What to write in one NodeFirewall's status."""

    judged: ObjectMeta
    outcome: Outcome
    overridden: tuple[str, ...] = ()


async def _no_sets(names: Set[str]) -> Members:
    return dict.fromkeys(names, "is not watched")


class Enforcer:
    def __init__(
        self, table: Table, probe: Probe, look_up: LookUp = _no_sets, saved: Saved | None = None
    ) -> None:
        self.findings: list[Finding] = []
        self.in_kernel: dict[str, Compiled] = {}
        """Those sections of the table that this agent compiled, by their keys."""
        self.has_enforced = False
        self._table = table
        self._rollout = Rollout(table, probe, saved)
        self._look_up = look_up
        self._entries: dict[str, Entry] = {}
        self._members: Members | None = None
        self._failsafes: Failsafes | None = None
        self._overridden: dict[str, tuple[Compiled, Failsafes, dict[str, list[str]]]] = {}

    def is_due(self, resources: Sequence[Resource], failsafes: Failsafes) -> bool:
        known = {edition(entry.resource) for entry in self._entries.values()}
        changed = known != set(map(edition, resources)) or failsafes != self._failsafes
        return changed or self._members is None or self._rollout.must_retry

    async def enforce(self, resources: Sequence[Resource], failsafes: Failsafes) -> None:
        """`resources` are all of the node's: the rules of any other are removed."""
        held = self._table.content.sections
        entries = await asyncio.to_thread(catalogue.updated, self._entries, resources, held)
        self._entries = entries
        self._members = await self._look_up({name for it in entries.values() for name in it.sets})
        if self._members is None:  # a Deny must not come before the Allow that waits for its set
            await self.hold(failsafes)
            return
        wanted = {key: held[key] for key in entries.keys() & held.keys()} | {
            key: compiled.section
            for key, entry in entries.items()
            if isinstance(compiled := self._loadable(entry), Compiled)
        }
        sets = {
            address_set_key(name): objects
            for name, objects in self._members.items()
            if not isinstance(objects, str)
        }
        await self._rollout.run(wanted, failsafes, frozenset(), sets)
        self._failsafes, self.has_enforced = failsafes, True
        self._judge()

    async def hold(self, failsafes: Failsafes) -> None:
        """Keeps the rules that are in the kernel, and brings only the failsafes up to date."""
        if failsafes != self._failsafes or FAILSAFES in self._rollout.refused:
            await self._rollout.run(self._table.content.sections, failsafes, frozenset())
            self._failsafes = failsafes
        self._judge()

    async def tick(self) -> None:
        await self._rollout.tick()
        self._judge()

    def failsafe_problem(self) -> str | None:
        refused = self._rollout.refused.get(FAILSAFES)
        return f"the failsafes are not loaded: {refused.message}" if refused else None

    def problem(self) -> str | None:
        """A refused removal has no status to be reported in."""
        refused, held = self._rollout.refused, self._table.content.sections
        for key in sorted((refused.keys() & held.keys()) - self._entries.keys()):
            return (
                f"the rules of the deleted firewall {held[key].name} stay: {refused[key].message}"
            )
        return None

    def counts(self) -> Iterator[tuple[Firewall, Rule, Count]]:
        self._table.refresh_counts()
        for key, compiled in self.in_kernel.items():
            for rule in compiled.firewall.rules:
                count = self._table.counts.get(render.counter_name(key, rule), Count())
                yield compiled.firewall, rule, count

    def _loadable(self, entry: Entry) -> Compiled | Stalled:
        if isinstance(entry.compiled, Compiled) and self._members:
            for name in sorted(entry.sets):
                if isinstance(cause := self._members[name], str):
                    return refusal("MissingSet", f"the AddressSet {name} {cause}")
        return entry.compiled

    def _judge(self) -> None:
        held = self._table.content.sections
        current = {key: entry.compiled for key, entry in self._entries.items()}
        self.in_kernel = {
            key: each
            for key, each in (*self.in_kernel.items(), *current.items())
            if isinstance(each, Compiled) and held.get(key) is each.section
        }
        self._overridden = {key: it for key, it in self._overridden.items() if key in held}
        if self._members is None:
            return
        told = {(it.judged.uid, it.judged.generation, it.outcome) for it in self.findings}
        self.findings = [self._finding(key, entry) for key, entry in self._entries.items()]
        for found in self.findings:
            meta, outcome = found.judged, found.outcome
            if (meta.uid, meta.generation, outcome) not in told:
                say = log.info if isinstance(outcome, Ready) else log.warning
                say(outcome.message, name=meta.name, generation=meta.generation)

    def _finding(self, key: str, entry: Entry) -> Finding:
        judged, compiled, refused = entry.metadata, self._loadable(entry), self._rollout.refused
        if isinstance(compiled, Stalled):
            return Finding(judged, compiled)
        parts = {key: "", FAILSAFES: "the failsafes: "}
        parts |= {address_set_key(name): f"the AddressSet {name}: " for name in sorted(entry.sets)}
        for part, subject in parts.items():
            if outcome := refused.get(part):
                return Finding(judged, type(outcome)(outcome.reason, subject + outcome.message))
        passed = self._passed(key, compiled)
        remarks = [f"{len(compiled.firewall.rules)} rule(s) are in the kernel"]
        if compiled.firewall.audit:
            remarks.append("Audit mode drops nothing")
        if problem := self.problem():
            remarks.append(problem)
        remarks += (
            f"failsafes override rule {rule} for {', '.join(passed[rule])}" for rule in passed
        )
        return Finding(judged, Ready("InKernel", "; ".join(remarks)), tuple(passed))

    def _passed(self, key: str, compiled: Compiled) -> dict[str, list[str]]:
        """`overridden`, which is too costly to work out at each tick."""
        failsafes, known = self._table.content.failsafes or Failsafes(), self._overridden.get(key)
        if known is None or known[0] is not compiled or known[1] != failsafes:
            known = compiled, failsafes, overridden(compiled.firewall, failsafes)
            self._overridden[key] = known
        return known[2]
