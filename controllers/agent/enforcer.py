"""From a node's NodeFirewalls to its kernel, and from the kernel to what their status says."""

import asyncio
from collections.abc import Iterator, Sequence, Set
from functools import cached_property

import structlog

from controllers.agent import ebpf, kubelet, report
from controllers.agent.firewalls import catalogue, order, orphans
from controllers.agent.firewalls.address_sets import AddressSets, Members
from controllers.agent.firewalls.catalogue import Entry
from controllers.agent.firewalls.compiler import Compiled, refusal
from controllers.agent.firewalls.received import RawNodeFirewall
from controllers.agent.names.part import DnsPart
from controllers.agent.pods.tracker import PodTracker
from controllers.agent.report import Gaps, Report
from controllers.agent.resolver import PeerResolver
from controllers.agent.table.content import ENDPOINTS, FAILSAFES, KUBELET, Sections, Wanted
from controllers.agent.table.loaded import Table
from controllers.agent.table.loader import Loader, Probe
from controllers.agent.table.saved import SavedTable
from controllers.agent.watches import Watches
from dataplane.nft.compile import lookups, render
from dataplane.nft.compile.conditions import address_set_key
from dataplane.nft.compile.pods import SENDERS
from dataplane.nft.model.failsafes import Failsafe, Failsafes, Peer
from dataplane.nft.model.rules import Firewall, Rule
from dataplane.nft.netlink.objects import Count, Object
from manager.runtime.plan import Failed, Outcome, Progressing, Ready, Waiting

log = structlog.get_logger()

_NO_NAMES = "CannotLearnNames"


class Enforcer:
    def __init__(
        self,
        node: str,
        table: Table,
        saved: SavedTable,
        probe: Probe,
        watches: Watches,
        resolver: PeerResolver,
        dns: DnsPart,
        pods: PodTracker,
    ) -> None:
        self.reports: list[Report] = []
        self.has_enforced = False
        self._node = node
        self._table = table
        self._saved = saved
        self._probe = probe
        self._watches = watches
        self._resolver = resolver
        self._dns = dns
        self._pods = pods
        self._dns_objects: Sequence[Object] | str = ()
        self._sets = AddressSets(watches)
        self._entries: dict[str, Entry] = {}
        self._loaded: dict[str, Entry] = {}  # those in the kernel, unless they were inherited
        self._members: Members = {}
        self._learnt: dict[str, list[Peer] | str] = {}
        self._orphans: set[str] = set()
        self._passing: list[Failsafe] = []  # what no rule sees, besides the configured failsafes
        self._gaps: dict[str, tuple[object, Gaps]] = {}

    @cached_property
    def _loader(self) -> Loader:
        return Loader(self._table, self._probe, self._saved)

    @property
    def in_kernel(self) -> dict[str, Compiled]:
        """Those sections of the table that this agent compiled, by their keys."""
        found = {key: entry.compiled for key, entry in self._loaded.items()}
        return {key: each for key, each in found.items() if isinstance(each, Compiled)}

    async def enforce(
        self,
        resources: Sequence[RawNodeFirewall] | None,
        failsafes: Failsafes,
        *,
        tick: bool = False,
    ) -> None:
        """Makes one pass. `resources` are all of the node's, or None while they are not known.

        Until all that they depend on is known too, the firewalls in the kernel stay as they are.
        """
        if resources is not None:
            with self._watches.one_pass():
                await self._look_up(resources)
        sets = {
            address_set_key(name): objects
            for name, objects in self._members.items()
            if not isinstance(objects, str)
        }
        if self._dns_objects and not isinstance(self._dns_objects, str):
            sets[lookups.KEY] = self._dns_objects
        is_known = resources is not None and not self._watches.is_listing
        if is_known:
            await self._loader.run(Wanted(self._wanted(), failsafes, sets, self._waiting))
        else:
            await self._loader.hold(failsafes, sets)
        self._pods.release(self._table.content.sets)
        if tick:
            await self._loader.tick()
        held = self._table.content.sections
        self._loaded = {
            key: entry
            for key, entry in (*self._loaded.items(), *self._entries.items())
            if isinstance(entry.compiled, Compiled) and held.get(key) is entry.compiled.section
        }
        if is_known:
            self.has_enforced = True
            self._judge()

    def failsafe_problem(self) -> str | None:
        refused = self._loader.refused.get(FAILSAFES)
        return f"the failsafes are not loaded: {refused.message}" if refused else None

    def problem(self) -> str | None:
        """A refused removal, which has no status to be reported in."""
        if not self.has_enforced:
            return None
        refused, held = self._loader.refused, self._table.content.sections
        for key in sorted((refused.keys() & held.keys()) - self._entries.keys() - KUBELET.keys()):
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

    async def _look_up(self, resources: Sequence[RawNodeFirewall]) -> None:
        """Compiles the resources, and reads from the watches what they depend on."""
        held = self._table.content.sections
        known = {it.metadata.name: it.resource.edition for it in self._entries.values()}
        if known != {each.metadata.name: each.edition for each in resources}:
            self._entries = await asyncio.to_thread(
                catalogue.updated, self._entries, resources, held
            )
        entries = self._entries.values()
        compiled = [it.compiled for it in entries if isinstance(it.compiled, Compiled)]
        self._members = await self._sets.look_up({name for it in entries for name in it.sets})
        self._learnt, self._passing = {}, []
        if self._table.content.egress_stops or any(it.section.egress_stops for it in compiled):
            self._learnt = await kubelet.learn(self._node, self._watches, self._resolver)
            self._passing += kubelet.ways_to_the_server(self._learnt)
        if any(ebpf.may_matter(each.firewall) for each in compiled):
            self._passing += ebpf.taken_ports(self._node, self._watches)
        lists = self._table.content.scope.lists.union(*(it.section.name_lists for it in compiled))
        sections = *held.values(), *(each.section for each in compiled)
        selections = {each.selection for each in sections if each.selection}
        self._members = {**self._members, **await self._pods.look_up(selections)}
        if isinstance(cause := self._members.get(SENDERS), str) and any(it.clients for it in lists):
            self._dns_objects = cause
        else:
            self._dns_objects = self._dns.objects(lists, self._pods.clients) if lists else ()
        self._find_orphans(held, {each.firewall.name for each in compiled})

    def _find_orphans(self, held: Sections, succeeded: Set[str]) -> None:
        """Finds rules that outlast their NodeFirewall. `succeeded` have one, by whatever name."""
        found = set()
        for key in held.keys() - self._entries.keys() - KUBELET.keys():
            if held[key].name in succeeded:
                continue
            created = self._loaded[key].metadata.creation_timestamp if key in self._loaded else None
            if orphans.is_still_asked_for(held[key].name, self._node, created, self._watches):
                found.add(key)
        if not self._watches.is_listing:
            for key in found - self._orphans:
                log.info("keeping the rules of a deleted NodeFirewall", firewall=held[key].name)
            self._orphans = found

    def _wanted(self) -> Sections:
        held = self._table.content.sections
        wanted = {key: held[key] for key in (*self._entries, *self._orphans) if key in held}
        for key, entry in self._entries.items():
            if isinstance(compiled := self._loadable(entry), Compiled):
                wanted[key] = compiled.section
        for key, peers in self._learnt.items():
            # A server that restarts leaves its endpoints, and must be reached once it is back.
            if key in held and (isinstance(peers, str) or (key == ENDPOINTS and not peers)):
                wanted[key] = held[key]
            elif not isinstance(peers, str):
                wanted[key] = kubelet.section(key, frozenset(peers))
        return wanted

    def _loadable(self, entry: Entry) -> Compiled | Outcome:
        if not isinstance(entry.compiled, Compiled):
            return entry.compiled
        for name in sorted(entry.sets):
            if isinstance(cause := self._members[name], str):
                return refusal("MissingSet", f"the AddressSet {name} {cause}")
        if entry.compiled.firewall.pods and isinstance(cause := self._members[SENDERS], str):
            return Waiting("PodsUnknown", f"{cause}; the last good rules stay in place")
        if entry.compiled.section.egress_stops:
            for key, learnt in self._learnt.items():
                if isinstance(learnt, str) and key not in self._table.content.sections:
                    return Waiting("FailsafesUnknown", f"cannot learn the {KUBELET[key]}: {learnt}")
        needs_part = entry.compiled.section.allows_names and not self._table.content.scope.has_part
        if needs_part and isinstance(cause := self._dns_objects, str):
            return Waiting(_NO_NAMES, f"{cause}; the last good rules stay in place")
        return entry.compiled

    def _waiting(self, left_out: Set[str]) -> dict[str, str]:
        """The firewalls that must wait for one that is left out or refused, with its key."""
        held, changes, lacking = self._table.content.sections, {}, set(left_out)
        for key, entry in self._entries.items():
            if not isinstance(self._loadable(entry), Compiled):
                lacking.add(key)
            if not isinstance(it := entry.compiled, Compiled) or held.get(key) is not it.section:
                changes[key] = entry
        if not (lacking & changes.keys() and changes.keys() - lacking):
            return {}
        # Last good rules stand in, unless they are known to allow something else.
        harmless = {
            key
            for key in changes.keys() & held.keys()
            if self._loaded.get(key, changes[key]).effect.allow_rules
            == changes[key].effect.allow_rules
        }
        return order.waiting({key: it.effect for key, it in changes.items()}, lacking, harmless)

    def _judge(self) -> None:
        told = {(it.judged.metadata.uid, it.digest, it.outcome) for it in self.reports}
        loaded, pending = self.in_kernel, self._loader.pending
        waiting = self._waiting(self._loader.refused.keys())
        self._gaps = {key: it for key, it in self._gaps.items() if key in loaded}
        self.reports = []
        for key, entry in self._entries.items():
            outcome, gaps = self._why_not_loaded(key, pending, waiting.get(key)), None
            if outcome is None:
                gaps = self._gaps_of(key, loaded[key])
                outcome = report.in_kernel(loaded[key].firewall, gaps, self.problem())
            digest, meta = loaded[key].digest if key in loaded else "", entry.metadata
            self.reports.append(Report(entry.resource, outcome, digest, gaps))
            if (meta.uid, digest, outcome) not in told:
                say = log.info if isinstance(outcome, Ready) else log.warning
                say(outcome.message, name=meta.name, generation=meta.generation)

    def _why_not_loaded(self, key: str, pending: Set[str], needs: str | None) -> Outcome | None:
        entry = self._entries[key]
        if not isinstance(compiled := self._loadable(entry), Compiled):
            return compiled
        if needs:
            return Waiting(
                "WaitingForAllow",
                f"it waits for {self._entries[needs].metadata.name}, which is not loaded and may "
                "allow some of what it stops; the last good rules stay in place",
            )
        parts = {key: "", FAILSAFES: "the failsafes: "}
        parts |= {address_set_key(name): f"the AddressSet {name}: " for name in sorted(entry.sets)}
        if selection := compiled.section.selection:
            parts |= dict.fromkeys(selection.needs - parts.keys(), "the addresses of the pods: ")
        if compiled.section.allows_names:
            parts[lookups.KEY] = "the rules that hold DNS replies: "
        for part, subject in parts.items():
            if part in pending:
                outcome = self._loader.refused.get(part, Progressing("Loading", "not loaded yet"))
                return type(outcome)(outcome.reason, subject + outcome.message)
        if compiled.section.allows_names and (problem := self._dns.problem()):
            return Failed(_NO_NAMES, problem)
        return None

    def _gaps_of(self, key: str, compiled: Compiled) -> Gaps:
        """What passes a loaded firewall. It is remembered, as each tick cannot afford it."""
        if pods := compiled.firewall.pods:
            of_names = ebpf.why_lookups_pass() if compiled.section.allows_names else ""
            return Gaps({}, self._pods.unseen(pods.name) or of_names, "PodsNotSeen")
        failsafes = self._table.content.failsafes or Failsafes()
        question = compiled.digest, failsafes, self._passing
        if key not in self._gaps or self._gaps[key][0] != question:
            self._gaps[key] = question, Gaps.of(compiled.firewall, failsafes, self._passing)
        return self._gaps[key][1]
