"""The step that walks a pod's search path for it, so that an outside lookup takes one query.

A query does not say whether its name came from the search path. So the step leaves alone all names
that a client may well have asked for as they are. No I/O.
"""

from collections.abc import Sequence

from dataplane.dns.message.names import MAX_NAME, ROOT, Name, child
from dataplane.dns.message.records import AAAA, NXDOMAIN, A
from dataplane.dns.policy.step import Policy
from dataplane.dns.request import Request, Search
from dataplane.dns.zone.authority import Authority

_NDOTS = 5  # what kubelet gives a pod without a dnsConfig


class Autopath:
    def __init__(self, authority: Authority, policy: Policy) -> None:
        self.node_domains: Sequence[Name] | None = None
        """The search domains of the nodes, which end each pod's path. None turns the step off."""
        self._names = authority.names
        self._authority = authority
        self._policy = policy
        self._services = child("svc", authority.domain)

    @property
    def is_on(self) -> bool:
        return self.node_domains is not None

    def concerns(self, name: Name) -> bool:
        return name not in self._names and self._first_domain(name) is not None

    def decide(self, request: Request) -> Search | None:
        name, type_, asker = request.question.name, request.question.type, request.asker
        if request.depth or type_ not in (A, AAAA) or (first := self._first_domain(name)) is None:
            return None
        request.trace.note_client()
        if not asker.searches or first[1 : 1 + first[0]] != asker.namespace.encode():
            return None
        path = self._services, self._authority.domain, *(self.node_domains or ()), ROOT
        names = tuple(name[: -len(first)] + domain for domain in path)
        denial = self._authority.lookup(name, type_)
        if denial is None or denial.rcode != NXDOMAIN or max(map(len, names)) > MAX_NAME:
            return None
        if self._policy.treats_families_apart((name, *names), asker):
            return None
        return Search(names, denial)

    def _first_domain(self, name: Name) -> Name | None:
        """Finds `NAMESPACE.svc.DOMAIN`, if a search for a name with dots may have added it."""
        if not name.endswith(self._services):
            return None
        starts, offset, end = [], 0, len(name) - len(self._services)
        while offset < end:
            starts.append(offset)
            offset += name[offset] + 1
        # One label is the name of a Service, and so are more below a Service that exists.
        if offset != end or not 1 < len(starts) - 1 <= _NDOTS or name[starts[-2] :] in self._names:
            return None
        return name[starts[-1] :] if name[starts[-1] :] in self._names else None
