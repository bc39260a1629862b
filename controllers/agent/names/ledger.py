"""Who looked up which name, and which elements of the kernel's sets follow from that. No I/O.

Each client has room of its own, and only its own lookups push its older ones out. Lookups are kept
whether or not a rule allows the name: they name flows, and fill the sets of a later rule.
Times are those of the monotonic clock.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import msgspec

from controllers.agent.names.answers import Resolution
from controllers.agent.names.exchanges import Exchanges
from controllers.agent.names.recent import Recent
from dataplane.dns.message.names import Name, from_text, lineage, parent
from dataplane.nft.compile.conditions import NameList
from dataplane.nft.compile.lookups import Pod

NODE = b""
"""Stands for the node, where a pod has an address."""
_MOST_ORIGINS = 8
_STUB_SECONDS = 5  # for a stub resolver to pass a reply on
_SLACK = 0.2
"""An element gets this much more of the grace period, so that not every reply must renew it."""

Element = tuple[str, bytes]
"""The id of a list of names, and a key in its sets."""
Changes = dict[Element, float]
"""Until when each element is to stay. At 0, it is to go."""
Lookup = tuple[Name, bytes]
"""A name, and one of its addresses."""
PastLookup = tuple[bytes, bytes, Name]
"""The client's address, the address that it got, and the name."""


@dataclass(frozen=True)
class Limits:
    grace: float
    """Seconds for which an address stays open past its TTL."""
    per_pod: int = 1024
    """Open addresses. The same number bounds its lookups, aliases and open queries."""
    node: int = 16_384
    strangers: int = 256
    """Senders that are not known as pods yet."""
    history: int = 32_768
    """Lookups that have lost their room or their pod, and only name flows."""


class SavedClient(msgspec.Struct, array_like=True):
    uid: str
    addresses: tuple[bytes, ...]
    lookups: list[tuple[Lookup, float]]
    aliases: list[tuple[Name, dict[Name, float]]]


class Client:
    """The node, or a pod."""

    def __init__(self, address: bytes, limit: int) -> None:
        self.uid = ""
        self.addresses: tuple[bytes, ...] = (address,)
        self.lists: frozenset[str] = frozenset()
        self.exchanges = Exchanges(limit)
        self.lookups = Recent[Lookup, float](limit)
        self.elements = Recent[Element, float](limit)
        self.aliases = Recent[Name, dict[Name, float]](limit)
        """The names that led to each name. A client's own cache asks for only that one later."""

    def source_towards(self, address: bytes) -> bytes | None:
        return next((it for it in self.addresses if len(it) in (0, len(address))), None)


class Ledger:
    def __init__(self, limits: Limits) -> None:
        self.history = Recent[PastLookup, None](limits.history)
        self.version = 0
        """Rises with each reply that is noted."""
        self._limits = limits
        self._clients = {NODE: Client(NODE, limits.node)}
        self._strangers = Recent[bytes, Client](limits.strangers)
        self._team_set = Recent[Lookup, float](limits.node)
        self._lists: set[NameList] = set()
        self._exactly: dict[Name, set[str]] = {}
        self._below: dict[Name, set[str]] = {}

    def client_at(self, address: bytes) -> Client | None:
        return self._clients.get(address) or self._strangers.get(address)

    def sender_at(self, address: bytes) -> Client:
        """The client at an address. A new pod asks before the API server knows its address."""
        client = self.client_at(address) or Client(address, self._limits.per_pod)
        if address not in self._clients:
            self._strangers.put(address, client)
        return client

    def learn(self, client: Client, found: Resolution, now: float, *, by_stub: bool) -> Changes:
        """Notes a reply. A stub on the node drops the mark of what a team has set."""
        changes, (name, *targets) = Changes(), found.names
        if found.is_team_set:
            for address in found.addresses:
                self._team_set.put((found.names[-1], address), now + found.ttl + _STUB_SECONDS)
            return changes
        until = now + self._limits.grace
        self.version += 1
        origins = [name, *(it for it, end in client.aliases.get(name, {}).items() if end > now)]
        for target in targets:
            known = [each for each in client.aliases.get(target, {}).items() if each[0] != name]
            known += ((each, until + found.alias_ttl) for each in reversed(origins))
            client.aliases.put(target, dict(known[-_MOST_ORIGINS:]))
        for address in found.addresses:
            if by_stub and self._team_set.get((found.names[-1], address), 0) > now:
                continue
            for lookup in ((each, address) for each in origins):
                self._note(client, lookup, until + found.ttl)
                self._open(client, lookup, until + found.ttl, changes)
        return changes

    def follow(self, lists: Iterable[NameList], pods: Iterable[Pod], now: float) -> Changes:
        """Takes in the lists and the pods of a new table."""
        self._index(set(lists))
        changes, before, self._clients = Changes(), self._clients, {}
        askers = [(it.uid, tuple(a.packed for a in it.addresses), it.sets) for it in pods]
        for uid, addresses, sets in ("", (NODE,), frozenset([""])), *askers:
            found = (self._strangers.pop(it, None) or before.get(it) for it in addresses)
            same = list(dict.fromkeys(it for it in found if it and it.uid in ("", uid)))
            client = same[0] if same else Client(addresses[0], self._limits.per_pod)
            for other in same[1:]:  # it has asked from both of its addresses
                for lookup, until in other.lookups.items():
                    self._note(client, lookup, until)
            self._clients |= dict.fromkeys(addresses, client)
            ids = frozenset(each.id for each in self._lists if each.clients in sets)
            if (client.uid, client.addresses, client.lists) != (uid, addresses, ids):
                client.uid, client.addresses, client.lists = uid, addresses, ids
                self._reopen(client, now, changes)
        for client in set(before.values()) - set(self._clients.values()):
            changes = dict.fromkeys(client.elements, 0.0) | changes
            for lookup in client.lookups:
                self._retire(client, lookup)
        ids = frozenset(each.id for each in self._lists)
        return {element: until for element, until in changes.items() if element[0] in ids}

    def adopt(self, element: Element, source: bytes, until: float) -> Changes:
        """Takes in an element that the kernel holds, or has it removed if it is nobody's."""
        client = self._clients.get(source)
        if client is None or element[0] not in client.lists:
            return {element: 0}
        dropped = client.elements.put(element, until)
        return {dropped: 0} if dropped else {}

    def elements(self) -> Changes:
        """All that the kernel's sets should hold."""
        return {key: until for it in self._distinct() for key, until in it.elements.items()}

    def all_lookups(self) -> Iterator[PastLookup]:
        yield from self.history
        for client in self._distinct():
            for name, address in client.lookups:
                if (source := client.source_towards(address)) is not None:
                    yield source, address, name

    def save(self) -> list[SavedClient]:
        return [
            SavedClient(it.uid, it.addresses, list(it.lookups.items()), list(it.aliases.items()))
            for it in self._distinct()
        ]

    def restore(self, saved: Iterable[SavedClient], history: Iterable[PastLookup]) -> None:
        """Takes in what an earlier agent knew. `follow` then tells whose it still is."""
        for lookup in history:
            self.history.put(lookup, None)
        for each in saved:
            client = self._clients.get(each.addresses[0]) or Client(NODE, self._limits.per_pod)
            client.uid, client.addresses = each.uid, each.addresses
            client.lookups.update(each.lookups)
            client.aliases.update(each.aliases)
            self._clients |= dict.fromkeys(each.addresses, client)

    def _distinct(self) -> Iterable[Client]:
        return dict.fromkeys(self._clients.values())

    def _index(self, lists: set[NameList]) -> None:
        if lists == self._lists:
            return
        self._lists, self._exactly, self._below = lists, defaultdict(set), defaultdict(set)
        for each in lists:
            for name in each.names:
                index = self._below if name.startswith("*.") else self._exactly
                index[from_text(name.removeprefix("*."))].add(each.id)

    def _note(self, client: Client, lookup: Lookup, until: float) -> None:
        if dropped := client.lookups.put(lookup, max(until, client.lookups.get(lookup, 0))):
            self._retire(client, dropped)

    def _retire(self, client: Client, lookup: Lookup) -> None:
        name, address = lookup
        if (source := client.source_towards(address)) is not None:
            self.history.put((source, address, name), None)

    def _open(self, client: Client, lookup: Lookup, until: float, changes: Changes) -> None:
        name, address = lookup
        if (source := client.source_towards(address)) is None:
            return
        above = (self._below.get(each, ()) for each in lineage(parent(name)))
        for id_ in client.lists.intersection(chain(self._exactly.get(name, ()), *above)):
            element = id_, source + address
            if (end := client.elements.get(element, 0)) < until:
                end = changes[element] = until + _SLACK * self._limits.grace
            if dropped := client.elements.put(element, end):
                changes[dropped] = 0

    def _reopen(self, client: Client, now: float, changes: Changes) -> None:
        """Brings a client's elements in line with its lists and its addresses."""
        for id_, key in list(client.elements):
            if id_ not in client.lists or not key.startswith(client.addresses):
                del client.elements[id_, key]
                changes.setdefault((id_, key), 0)
        for lookup, until in client.lookups.items():
            if until > now:
                self._open(client, lookup, until, changes)
