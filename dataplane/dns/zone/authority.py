"""The names that we answer for ourselves: one model, from name to records. No I/O, no clock."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from dataplane.dns.message.names import (
    Name,
    child,
    closest,
    is_well_formed,
    parent,
)
from dataplane.dns.message.records import (
    AAAA,
    ANY,
    CNAME,
    EXISTS,
    NOERROR,
    NS,
    NXDOMAIN,
    PTR,
    SERVFAIL,
    SOA,
    SRV,
    TXT,
    A,
    Answer,
    Cause,
    Record,
    soa_record,
    srv_target,
)
from dataplane.dns.message.reverse import missing_digits
from dataplane.dns.message.template import Template, compile_answer, denial_body
from dataplane.dns.message.wire import AA
from dataplane.dns.zone.aliases import moved, moved_records
from dataplane.dns.zone.kept import WIDE, Kept
from dataplane.dns.zone.record_sets import RecordSets
from dataplane.dns.zone.srv import exceeds, spelt_out
from dataplane.dns.zone.wildcards import Wildcard, wildcard_of

STORED_TYPES = (SOA, NS, CNAME, A, AAAA, SRV, PTR, TXT)
MAX_ALIASES = 16
_OVERFULL = 4500  # a record has at least 15 bytes
_MAX_TARGETS = 1000  # no message has room for more SRV records and their addresses too

Rule = Callable[[Name], Sequence[Record] | Answer | None]
"""Makes up names on demand: their records, why they cannot be known now, or None for no name."""


@dataclass
class Zone:
    soa: Record
    serial: int
    no_data: Template = field(default_factory=lambda: Template(AA, 0, 1, 0, b""))
    no_name: Template = field(default_factory=lambda: Template(AA | NXDOMAIN, 0, 1, 0, b""))


class Authority:
    """Whole zones, and single names outside them. A record added twice must be removed twice."""

    def __init__(
        self,
        domain: Name,
        reverse: Sequence[Name],
        ttl: int,
        serial: int,
        aliases: Sequence[Name] = (),
        others: Sequence[Name] = (),
    ) -> None:
        """`aliases` have the same names as `domain`. `others` are further zones."""
        self.domain = domain
        self.aliases = tuple(aliases)
        self.derived = self.aliases
        """The domains whose names are not stored, but have templates: see `compile_derived`."""
        self._wildcards: dict[Name, Wildcard] = {}
        self.complete = False
        """Until this is set, nothing is denied."""
        self.version = 0
        """Rises whenever an answer may have changed."""
        self.names: dict[Name, int] = {}
        """Every name that exists, with the number of records and children that make it so."""
        self._kept = Kept()
        self.compiled = self._kept.templates
        self.zones: dict[Name, Zone] = {}
        self.ruled: tuple[Name, ...] = ()
        """The names below which a rule applies."""
        self._rules: dict[Name, Rule] = {}
        self._ttl = ttl
        self._sets = {each: RecordSets() for each in STORED_TYPES}
        self._server = child("ns", child("dns", domain))
        self._mailbox = child("hostmaster", domain)
        for apex in (domain, *aliases, *others, *reverse):
            self.zones[apex] = zone = Zone(self._soa(apex, serial), serial)
            zone.no_data.body = zone.no_name.body = denial_body(zone.soa)
            self._add(zone.soa)
            self._add(Record(apex, NS, ttl, self._server))
        self._add(Record(self._server, EXISTS, ttl))
        for apex in reverse:
            self.set_rule(apex, lambda name: () if missing_digits(name) else None)

    def update(self, added: Iterable[Record], removed: Iterable[Record], now: float = 0) -> bool:
        """Returns whether any answer changed. `now` keeps serials rising across restarts."""
        changed = {record.name for record in added if self._add(record)}
        changed.update(record.name for record in removed if self._remove(record))
        # The first lists are no change, and would run the serials far ahead of the clock.
        for apex in {self.apex_of(name) for name in changed} if self.complete else ():
            if apex is not None:
                self.advance_serial(apex, now)
        self.version += bool(changed)
        return bool(changed)

    def advance_serial(self, apex: Name, now: float) -> None:
        self.version += 1
        for alias in self.aliases if apex == self.domain else ():
            self.advance_serial(alias, now)
        zone = self.zones[apex]
        zone.serial = max(zone.serial + 1, int(now))
        old, zone.soa = zone.soa, self._soa(apex, zone.serial)
        self._add(zone.soa)
        self._remove(old)
        zone.no_data.body = zone.no_name.body = denial_body(zone.soa)

    def set_rule(self, top: Name, rule: Rule | None) -> None:
        """The rule is asked about `top` and the names below it, unless they are stored."""
        if rule is None:
            del self._rules[top]
        else:
            self._rules[top] = rule
        self.ruled = tuple(self._rules)
        self.version += 1

    def set_wildcards(self, addresses: Mapping[Name, Sequence[Record]]) -> None:
        """Gives each domain's addresses to the names below it that are not otherwise ours."""
        self._wildcards = {
            domain: Wildcard(records, self._soa(domain, 1)) for domain, records in addresses.items()
        }
        self.derived = (*self.aliases, *addresses)
        self.version += 1

    def has(self, name: Name) -> bool:
        """Whether the name is ours to answer or deny."""
        is_ours = name in self.names or self.apex_of(name) is not None
        return is_ours or wildcard_of(name, self._wildcards) is not None

    def in_domain(self, name: Name) -> Name:
        """The name that this one stands for, if it is within an alias."""
        alias = closest(name, self.aliases) if self.aliases else None
        return name if alias is None else moved(name, alias, self.domain)

    def apex_of(self, name: Name) -> Name | None:
        return closest(name, self.zones)

    def records_of(self, name: Name, type_: int = ANY) -> list[Record]:
        """All addresses, because they take turns; of other types, more than a message holds."""
        if type_ == ANY:
            return [record for each in STORED_TYPES for record in self.records_of(name, each)]
        found = self._sets[type_].of(name) if type_ in self._sets else ()
        if type_ == SRV:
            return spelt_out(found)
        return list(found if type_ in (A, AAAA) else islice(found, _OVERFULL))

    def lookup(self, name: Name, type_: int) -> Answer | None:
        """None if the name is not ours. An alias is returned, not followed."""
        apex = self.apex_of(name)
        if name in self.names:
            stored = self._stored(name, CNAME if name in self._sets[CNAME] else type_)
            return stored or self._denial(NOERROR, apex or name)
        if apex is None:
            if wildcard := wildcard_of(name, self._wildcards):
                return wildcard.answer(name, type_)
            may_be_ours = not self.complete and missing_digits(name) == 0
            return Answer(SERVFAIL, cause=Cause.NOT_READY) if may_be_ours else None
        if apex in self.aliases:
            return self._in_alias(name, type_, apex)
        top = closest(name, self._rules)
        made = self._rules[top](name) if top else None
        if made is None:
            return self._denial(NXDOMAIN, apex)
        if isinstance(made, Answer):
            return made
        records = [each for each in made if type_ in (each.type, ANY) or each.type == CNAME]
        return self._answer(records) or self._denial(NOERROR, apex)

    def compile(self, name: Name, type_: int) -> Template | None:
        """Compiles a stored name's answer and keeps it until a change touches it.

        None for what a template cannot express, and for a wide answer: `lookup` compiles that,
        since its callers wait for their turn and the fast path does not.
        """
        if not self.complete or name in self._sets[CNAME] or self._is_wide(name, type_):
            return None
        return self._compile(name, type_, self._answer(self.records_of(name, type_)))

    def _compile(self, name: Name, type_: int, answer: Answer | None) -> Template | None:
        records = answer.records if answer else ()
        if len(records) > _MAX_TARGETS and type_ not in (A, AAAA):
            return None
        if answer:
            template = compile_answer(name, answer)
        else:
            apex = self.apex_of(name)
            template = None if apex is None else self.zones[apex].no_data
        if template is not None:
            self._kept.template(name, type_, template, records)
        return template

    def compile_derived(self, name: Name, type_: int) -> Template | None:
        """For a name from the wire that is not stored. None for what a template cannot express."""
        if not self.complete or not is_well_formed(name):
            return None
        if (apex := self.apex_of(name)) is None:
            wildcard = wildcard_of(name, self._wildcards)
            return wildcard.template(type_) if wildcard else None
        if apex not in self.aliases or type_ not in (A, AAAA):  # only these name no domain
            return None
        if (twin := moved(name, apex, self.domain)) not in self.names:
            return None if twin.endswith(self.ruled) else self.zones[apex].no_name
        template = self.compiled.get(twin, {}).get(type_) or self.compile(twin, type_)
        return self.zones[apex].no_data if template is self.zones[self.domain].no_data else template

    def _stored(self, name: Name, type_: int) -> Answer | None:
        """It may be kept, so callers must not change it."""
        if kept := self._kept.wide(name, type_):
            return kept
        answer = self._answer(self.records_of(name, type_))
        if answer and self.complete and self._is_wide(name, type_):
            self._kept.keep_wide(name, type_, answer)
            self._compile(name, type_, answer)
        return answer

    def _answer(self, records: list[Record]) -> Answer | None:
        if not records:
            return None
        return Answer(NOERROR, records, (), self._addresses_for(records), authoritative=True)

    def _is_wide(self, name: Name, type_: int) -> bool:
        return type_ in (SRV, ANY) and exceeds(self._sets[SRV].of(name), WIDE)

    def _in_alias(self, name: Name, type_: int, alias: Name) -> Answer:
        twin = moved(name, alias, self.domain)
        answer = None if twin == name else self.lookup(twin, type_)
        if answer is None:
            return self._denial(NXDOMAIN, alias)
        if not answer.records:
            return answer if answer.cause else self._denial(answer.rcode, alias)
        records, additional = (
            moved_records(each, self.domain, alias) for each in (answer.records, answer.additional)
        )
        return Answer(NOERROR, records, (), additional, authoritative=True)

    def _denial(self, rcode: int, apex: Name) -> Answer:
        if not self.complete:
            return Answer(SERVFAIL, cause=Cause.NOT_READY)
        # A name outside our zones stands for a zone of its own, so that the denial can be cached.
        soa = self.zones[apex].soa if apex in self.zones else self._soa(apex, 1)
        return Answer(rcode, (), (soa,), authoritative=True)

    def _addresses_for(self, records: Sequence[Record]) -> list[Record]:
        if len(records) > _MAX_TARGETS:
            return []
        targets = dict.fromkeys(srv_target(each) for each in records if each.type == SRV)
        addresses = (
            record
            for target in targets
            for type_ in (A, AAAA)
            for record in self._sets[type_].of(target)
        )
        return [each for each in addresses if each.name != records[0].name or each not in records]

    def _soa(self, apex: Name, serial: int) -> Record:
        return soa_record(apex, self._ttl, self._server, self._mailbox, serial)

    def _add(self, record: Record) -> bool:
        if record.type == EXISTS:
            return self._hold(record.name)
        if is_new := self._sets[record.type].add(record):
            self._hold(record.name)
            self._kept.forget(record.name)
        return is_new

    def _remove(self, record: Record) -> bool:
        if record.type == EXISTS:
            return self._release(record.name)
        if is_gone := self._sets[record.type].remove(record):
            self._release(record.name)
            self._kept.forget(record.name)
        return is_gone

    def _hold(self, name: Name) -> bool:
        """Returns whether the name is new. Its ancestors in the zone then exist too (RFC 8020)."""
        self.names[name] = count = self.names.get(name, 0) + 1
        if count == 1 and self.apex_of(above := parent(name)):
            self._hold(above)
        return count == 1

    def _release(self, name: Name) -> bool:
        self.names[name] -= 1
        if self.names[name]:
            return False
        del self.names[name]
        self._kept.forget(name)
        if self.apex_of(above := parent(name)):
            self._release(above)
        return True
