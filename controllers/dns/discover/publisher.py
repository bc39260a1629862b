"""Brings the server's claims in line with cached objects, touching only what changed. No I/O."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Generator, Hashable, Mapping
from typing import Any

import msgspec
import structlog

from api.meta import Key
from controllers.dns.discover.reader import Reader, read_as
from controllers.dns.discover.sources import SOURCES, Source
from controllers.dns.zone.services import Steps
from dataplane.dns.message.names import Name, from_text
from dataplane.dns.policy.claims import Claim, Claims
from manager.kube.store import Store
from manager.kube.watch import Watch

log = structlog.get_logger()

MAX_CLAIMS = 20_000
"""Of one namespace. The objects that would pass it claim nothing."""

_AT_ONCE = 100  # claims, whose change no query sees half done
_HOST = re.compile(r"(?=.{,253}\Z)(\*\.)?([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")

_Subject = tuple[Source, Key]
_Claims = dict[tuple[Name, Claim], None]


class _Published(msgspec.Struct, gc=False):
    claims: tuple[tuple[Name, Claim], ...] = ()
    read: tuple[Hashable, ...] = ()


class ClaimPublisher:
    """Tells `changed` of each name whose claims it has changed, and `warn` of an object's fault."""

    def __init__(
        self,
        claims: Claims,
        domain: str,
        changed: Callable[[Name], None],
        warn: Callable[[Claim, str, str], None],
        limit: int = MAX_CLAIMS,
    ) -> None:
        self._claims = claims
        self._domain = domain
        self._changed = changed
        self._warn = warn
        self._limit = limit
        self._sources: list[Source] = []
        self._stores: Mapping[Watch[Any], Store[Any]] = {}
        self._published: dict[_Subject, _Published] = {}
        self._readers: defaultdict[Hashable, set[_Subject]] = defaultdict(set)
        self._due: dict[_Subject, None] = {}
        self._counts: Counter[str] = Counter()
        self._refused: defaultdict[str, dict[_Subject, int]] = defaultdict(dict)
        """By namespace, the objects that wait for room, and how much each needs."""

    def follow(self, kinds: Collection[str], stores: Mapping[Watch[Any], Store[Any]]) -> None:
        """Takes the kinds to publish from now on, and the stores of `watches_for` them."""
        self._sources = [each for each in SOURCES if each.watch.kind.name in kinds]
        self._stores = stores
        self._due = dict.fromkeys(self._published)
        for source in self._sources:
            self._due |= dict.fromkeys((source, key) for key in stores[source.watch].all_keys())

    def note(self, watch: Watch[Any], old: Any, new: Any) -> None:
        """Notes the change of an object, for the next `publish`."""
        for item in filter(None, (old, new)):
            for source in self._sources:
                if source.watch is watch:
                    self._due[source, item.metadata.key] = None
            for each in read_as(watch, item):
                self._due.update(dict.fromkeys(self._readers.get(each, ())))

    def publish(self) -> Steps:
        while self._due:
            due, self._due = self._due, {}
            for subject in due:
                yield from self._publish(subject)
                yield

    def _publish(self, subject: _Subject) -> Steps:
        (source, key), reader = subject, Reader(self._stores, self._domain)
        namespace, old = key[0], self._published.pop(subject, _Published())
        for each in old.read:
            self._readers[each].discard(subject)
            if not self._readers[each]:
                del self._readers[each]
        item = self._stores[source.watch].get(key) if source in self._sources else None
        try:
            new = (yield from self._claims_of(subject, item, reader)) if item else {}
        except Exception:  # one object must not cost the cluster its DNS
            log.exception("cannot read an object's names", kind=source.watch.kind.name, key=key)
            new = dict.fromkeys(old.claims)
        self._note_reads(subject, reader)
        self._refused[namespace].pop(subject, None)
        if self._counts[namespace] - len(old.claims) + len(new) > self._limit:
            limit = f"the objects of a namespace may claim at most {self._limit} names"
            self._warn(next(iter(new))[1], "TooManyNames", f"no name is answered: {limit}")
            self._refused[namespace][subject], new = len(new), {}
        self._counts[namespace] += len(new) - len(old.claims)
        if len(new) < len(old.claims):
            room = self._limit - self._counts[namespace]
            self._due.update(
                (it, None) for it, size in self._refused[namespace].items() if size <= room
            )
        if not self._counts[namespace] and not self._refused[namespace]:
            del self._counts[namespace], self._refused[namespace]
        if new or reader.read:
            self._published[subject] = _Published(tuple(new), tuple(reader.read))
        come, gone = new.keys() - old.claims, set(old.claims) - new.keys()
        # Adding comes first, so that a name which stays is never without its claim.
        for change, pairs in ((self._claims.add, come), (self._claims.remove, gone)):
            for name, claim in pairs:
                change(name, claim)
                self._changed(name)
                if len(pairs) > _AT_ONCE:
                    yield

    def _claims_of(
        self, subject: _Subject, item: Any, reader: Reader
    ) -> Generator[None, None, _Claims]:
        found: _Claims = {}
        for hosts, claim in subject[0].claims(item, reader):
            self._note_reads(subject, reader)  # before a pause, in which they may change
            yield
            for host in hosts:
                if _HOST.fullmatch(host):
                    found[from_text(host), claim] = None
                else:
                    self._warn(claim, "InvalidHostName", f"{host[:80]!r} is not a host name")
                if len(found) > self._limit:
                    return found
                yield
        return found

    def _note_reads(self, subject: _Subject, reader: Reader) -> None:
        for each in reader.read:
            self._readers[each].add(subject)
