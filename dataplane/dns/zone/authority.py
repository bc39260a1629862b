"""The names that we answer for ourselves: one model, from name to records. No I/O, no clock."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice

from msgspec.structs import replace

from dataplane.dns.message.names import Name, child, closest, parent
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
)
from dataplane.dns.message.reverse import missing_digits
from dataplane.dns.zone.aliases import moved, moved_records
from dataplane.dns.zone.record_sets import RecordSets
from dataplane.dns.zone.srv import exceeds, hosts_in, spelt_out

STORED_TYPES = (SOA, NS, CNAME, A, AAAA, SRV, PTR, TXT)
MAX_ALIASES = 16
_OVERFULL = 4500  # a record has at least 15 bytes
MAX_TARGETS = 1000  # no message has room for more SRV records and their addresses too
_SERIAL_FROM_END = 20  # of an SOA's data

Rule = Callable[[Name], Sequence[Record] | Answer | None]
"""Makes up names on demand: their records, why they cannot be known now, or None for no name."""


class Authority:
    """Whole zones, and single names outside them. A record added twice must be removed twice."""

    def __init__(
        self,
        domain: Name,
        reverse: Sequence[Name],
        ttl: int,
        serial: int,
        aliases: Sequence[Name],
        others: Sequence[Name],
        servers: Mapping[Name, Name],
        fallthrough: Sequence[Name],
        team_set: Sequence[Name],
    ) -> None:
        """Makes empty zones. `aliases` have the names of `domain`, and `others` their own.

        `servers` gives a zone a name server of its own. Within `fallthrough`, a name that does not
        exist is not ours.
        """
        self.domain = domain
        self.aliases = tuple(aliases)
        self.team_set = frozenset(team_set)
        """The domains besides `domain` in which Services have names, and so teams choose them."""
        self.further = self._further_zones = (*aliases, *others)
        """The domains besides `domain`, and besides the reverse zones, whose names are ours."""
        self.complete = False
        """Until this is set, nothing is denied."""
        self.version = 0
        """Rises whenever any answer of the server may have changed, here or in a step."""
        self.names: dict[Name, int] = {}
        """Every name that exists, with the number of records and children that make it so."""
        self.soas: dict[Name, Record] = {}
        """By the apex of each zone."""
        self._subscribers: list[Callable[[Name], None]] = []
        self._wildcards: Mapping[Name, Sequence[Record]] = {}
        self.ruled = self._fallthrough = tuple(fallthrough)
        """The names below which one that is not stored is not simply denied."""
        self._rules: dict[Name, Rule] = {}
        self._ttl = ttl
        self._sets = {each: RecordSets() for each in STORED_TYPES}
        self._server = child("ns", child("dns", domain))
        self._servers, self._others = servers, tuple(others)
        self._apexes = (domain, *aliases, *others, *reverse)
        for apex in self._apexes:
            self.soas[apex] = self._soa(apex, serial)
            self._add(self.soas[apex])
            self._add(Record(apex, NS, ttl, servers.get(apex, self._server)))
        for server in (self._server, *servers.values()):
            self._add(Record(server, EXISTS, ttl))
        for apex in reverse:
            self.set_rule(apex, lambda name: () if missing_digits(name) else None)

    def update(self, added: Iterable[Record], removed: Iterable[Record], now: float = 0) -> bool:
        """Changes the records, and returns whether any answer changed.

        `now` keeps serials rising across restarts.
        """
        changed = {record.name for record in added if self._add(record)}
        changed.update(record.name for record in removed if self._remove(record))
        # The first lists are no change, and would run the serials far ahead of the clock.
        for apex in {self.apex_of(name) for name in changed} if self.complete else ():
            if apex is not None:
                self.advance_serial(apex, now)
        self.version += bool(changed)
        return bool(changed)

    def subscribe(self, changed: Callable[[Name], None]) -> None:
        """Tells of each name whose records change, and of each wildcard's domain."""
        self._subscribers.append(changed)

    def serial(self, apex: Name) -> int:
        return int.from_bytes(self.soas[apex].data[-_SERIAL_FROM_END:][:4])

    def advance_serial(self, apex: Name, now: float) -> None:
        self.version += 1
        if apex == self.domain:
            for alias in self.aliases:
                self.advance_serial(alias, now)
        old = self.soas[apex]
        self.soas[apex] = self._soa(apex, max(self.serial(apex) + 1, int(now)))
        self._add(self.soas[apex])
        self._remove(old)

    def set_rule(self, top: Name, rule: Rule | None) -> None:
        """Lets the rule make up `top` and the names below it, unless they are stored."""
        if rule is None:
            del self._rules[top]
        else:
            self._rules[top] = rule
        self.ruled = (*self._fallthrough, *self._rules)
        self.version += 1

    def set_wildcards(self, addresses: Mapping[Name, Sequence[Record]]) -> None:
        """Gives each domain's addresses to the names below it that are not otherwise ours."""
        for domain in self._wildcards:
            self._changed(domain)
        self._wildcards = addresses
        self.further = (*self._further_zones, *addresses)
        self.version += 1

    def wildcard_of(self, name: Name) -> Name | None:
        """Finds the longest domain above the name that has a wildcard."""
        return closest(parent(name), self._wildcards) if self._wildcards else None

    def has(self, name: Name) -> bool:
        """Whether the name is ours to answer or deny."""
        if self._fallthrough and closest(name, self._fallthrough):
            return self.lookup(name, EXISTS) is not None
        return name in self.names or bool(self.apex_of(name) or self.wildcard_of(name))

    def in_domain(self, name: Name) -> Name:
        """Returns the name that this one stands for, if it is within an alias."""
        alias = closest(name, self.aliases) if self.aliases else None
        return name if alias is None else moved(name, alias, self.domain)

    def apex_of(self, name: Name) -> Name | None:
        return closest(name, self.soas) if name.endswith(self._apexes) else None

    def records_of(self, name: Name, type_: int = ANY) -> list[Record]:
        """Lists all addresses, as they take turns. Of other types, more than a message holds."""
        if type_ == ANY:
            return [record for each in STORED_TYPES for record in self.records_of(name, each)]
        found = self._sets[type_].of(name) if type_ in self._sets else ()
        if type_ == SRV:
            return spelt_out(found)
        if type_ == PTR and any(each.data.endswith(self.domain) for each in found):
            # An address with a name in the cluster gets no second one from another zone.
            found = [each for each in found if not each.data.endswith(self._others)]
        return list(found if type_ in (A, AAAA) else islice(found, _OVERFULL))

    def lookup(self, name: Name, type_: int) -> Answer | None:
        """Answers for a name, or gives None if it is not ours. An alias is not followed."""
        answer = self._lookup(name, type_)
        is_absent = answer is not None and answer.rcode == NXDOMAIN
        return None if is_absent and closest(name, self._fallthrough) else answer

    def _lookup(self, name: Name, type_: int) -> Answer | None:
        apex = self.apex_of(name)
        if name in self.names:
            is_alias = name in self._sets[CNAME] and name not in self._sets.get(type_, ())
            stored = self.records_of(name, CNAME if is_alias else type_)
            return self._answer(stored) or self._denial(NOERROR, apex or name)
        if apex is None:
            if domain := self.wildcard_of(name):
                fitting = (it for it in self._wildcards[domain] if type_ in (it.type, ANY))
                answer = self._answer([replace(each, name=name) for each in fitting])
                return answer or Answer(NOERROR, (), (self._soa(domain, 1),), authoritative=True)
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

    def has_more_srv(self, name: Name, count: int) -> bool:
        """Whether the name has more SRV records than `count`, without making them."""
        return exceeds(self._sets[SRV].of(name), count)

    def _answer(self, records: list[Record]) -> Answer | None:
        if not records:
            return None
        return Answer(NOERROR, records, (), self._addresses_for(records), authoritative=True)

    def _in_alias(self, name: Name, type_: int, alias: Name) -> Answer:
        twin = moved(name, alias, self.domain)
        answer = None if twin == name else self._lookup(twin, type_)
        if answer is None:
            return self._denial(NXDOMAIN, alias)
        if not answer.records:
            return answer if answer.rcode == SERVFAIL else self._denial(answer.rcode, alias)
        records, additional = (
            moved_records(each, self.domain, alias) for each in (answer.records, answer.additional)
        )
        return Answer(NOERROR, records, (), additional, authoritative=True)

    def _denial(self, rcode: int, apex: Name) -> Answer:
        if not self.complete:
            return Answer(SERVFAIL, cause=Cause.NOT_READY)
        # A name outside our zones stands for a zone of its own, so that the denial can be cached.
        soa = self.soas.get(apex) or self._soa(apex, 1)
        return Answer(rcode, (), (soa,), authoritative=True)

    def _addresses_for(self, records: Sequence[Record]) -> list[Record]:
        if len(records) > MAX_TARGETS:
            return []
        targets = dict.fromkeys(hosts_in(records))
        addresses = (
            record
            for target in targets
            for type_ in (A, AAAA)
            for record in self._sets[type_].of(target)
        )
        return [each for each in addresses if each.name != records[0].name or each not in records]

    def _soa(self, apex: Name, serial: int) -> Record:
        server = self._servers.get(apex, self._server)
        mailbox = child("hostmaster", parent(server) if apex in self._servers else self.domain)
        return soa_record(apex, self._ttl, server, mailbox, serial)

    def _add(self, record: Record) -> bool:
        if record.type == EXISTS:
            return self._hold(record.name)
        if is_new := self._sets[record.type].add(record):
            self._hold(record.name)
            self._changed(record.name)
        return is_new

    def _remove(self, record: Record) -> bool:
        if record.type == EXISTS:
            return self._release(record.name)
        if is_gone := self._sets[record.type].remove(record):
            self._release(record.name)
            self._changed(record.name)
        return is_gone

    def _changed(self, name: Name) -> None:
        for subscriber in self._subscribers:
            subscriber(name)

    def _hold(self, name: Name) -> bool:
        """Makes the name exist, and so its ancestors (RFC 8020). Returns whether it is new."""
        self.names[name] = count = self.names.get(name, 0) + 1
        if count == 1 and self.apex_of(above := parent(name)):
            self._hold(above)
        return count == 1

    def _release(self, name: Name) -> bool:
        self.names[name] -= 1
        if self.names[name]:
            return False
        del self.names[name]
        self._changed(name)
        if self.apex_of(above := parent(name)):
            self._release(above)
        return True
