"""The action that answers from the records of a zone file (RFC 1034 4.3.2, RFC 4592, RFC 6672)."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.message.aliases import implied_cname
from dataplane.dns.message.names import (
    MAX_NAME,
    Name,
    closest,
    lineage,
    parent,
    show_address,
    to_text,
)
from dataplane.dns.message.records import (
    AAAA,
    ANY,
    CNAME,
    DNAME,
    NOERROR,
    NS,
    NXDOMAIN,
    SERVFAIL,
    SOA,
    YXDOMAIN,
    A,
    Answer,
    Cause,
    Record,
)
from dataplane.dns.policy.actions import made_up_soa
from dataplane.dns.policy.claims import STAR
from dataplane.dns.policy.rule import Groups
from dataplane.dns.request import Forward

_DENIAL_TTL = 30  # for a file without an SOA
_MAX_SERVERS = 15  # of a delegation, as of a `forward`
_HOST = re.compile(r"([a-z0-9_-]+\.)+")


class ZoneFile:
    def __init__(self, apex: Name, records: Iterable[Record], port: int = 53) -> None:
        """Indexes the records. `port` is that of the servers of its delegations."""
        self.apex = apex
        self._names: dict[Name, list[Record]] = {apex: []}
        """Also those that exist only because a name below them does."""
        self._dnames: dict[Name, Record] = {}
        cuts: set[Name] = set()
        for record in records:
            for name in lineage(record.name):
                if len(name) > len(apex):
                    self._names.setdefault(name, [])
            self._names[record.name].append(record)
            if record.type == NS and record.name != apex:
                cuts.add(record.name)
            elif record.type == DNAME:
                self._dnames[record.name] = record
        self._delegated = {cut: self._servers(cut, port) for cut in cuts}
        self.forwardings = set(filter(None, self._delegated.values()))
        soa = next((each for each in self._names[apex] if each.type == SOA), None)
        if soa is None:
            self._names[apex].append(soa := made_up_soa(apex, _DENIAL_TTL))
        self._soa = replace(soa, ttl=min(soa.ttl, int.from_bytes(soa.data[-4:])))  # RFC 2308 3

    def __call__(self, name: Name, type_: int, groups: Groups) -> Answer | None:
        if closest(name, self._delegated):
            return None  # a later rule may name it; else `delegate` decides
        if above := closest(parent(name), self._dnames):
            return _redirected(name, self._dnames[above])
        owner = name if name in self._names else STAR + (closest(name, self._names) or name)
        if owner not in self._names:
            return Answer(NXDOMAIN, (), [self._soa], authoritative=True)
        records = [
            replace(each, name=name)
            for each in self._names[owner]
            if type_ in (each.type, ANY) or each.type == CNAME
        ]
        return Answer(NOERROR, records, () if records else [self._soa], authoritative=True)

    def delegate(self, name: Name) -> Forward | Answer:
        """Forwards a name below a delegation to its servers: a pod cannot follow a referral."""
        if way := self._delegated[closest(name, self._delegated) or name]:
            return Forward(way)
        return Answer(SERVFAIL, cause=Cause.NO_REACHABLE_AUTHORITY)

    def sizes(self) -> Iterator[int]:
        """Yields the bytes of each name and of each record."""
        for name, records in self._names.items():
            yield len(name)
            yield from (len(name) + len(each.data) for each in records)

    def _servers(self, cut: Name, port: int) -> Forwarding | None:
        """Lists a delegation's servers by their glue, or else by name if that is outside it."""
        servers: list[str] = []
        for host in (each.data for each in self._names[cut] if each.type == NS):
            glue = [each.data for each in self._names.get(host, ()) if each.type in (A, AAAA)]
            servers += map(show_address, glue[:_MAX_SERVERS])
            if not glue and cut not in lineage(host) and _HOST.fullmatch(text := to_text(host)):
                servers.append(text.removesuffix("."))
        listed = tuple((each, port) for each in dict.fromkeys(servers))
        return Forwarding(listed[:_MAX_SERVERS]) if listed else None


def _redirected(name: Name, dname: Record) -> Answer:
    """Answers a name below a DNAME with that, and with the CNAME that it implies (RFC 6672 3.2)."""
    cname = implied_cname(name, dname)
    if len(cname.data) > MAX_NAME:
        return Answer(YXDOMAIN, [dname], authoritative=True)
    return Answer(NOERROR, [dname, cname], authoritative=True)
