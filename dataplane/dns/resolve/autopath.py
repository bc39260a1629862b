"""The step that walks a pod's search path for it, so that an outside lookup takes one query.

A query does not say whether its name came from the search path. So the step leaves alone all names
that a client may well have asked for as they are. No I/O.
"""

from collections.abc import Sequence

from dataplane.dns.message.names import MAX_NAME, ROOT, Name, child, lineage, parent
from dataplane.dns.message.records import AAAA, NXDOMAIN, A
from dataplane.dns.policy.step import Policy
from dataplane.dns.request import Asker, Request, Search
from dataplane.dns.zone.authority import Authority

_NDOTS = 5  # what kubelet gives a pod without a dnsConfig


class Autopath:
    def __init__(self, authority: Authority, policy: Policy) -> None:
        self.on = False
        self._node_domains: Sequence[Name] = ()
        self._authority = authority
        self._policy = policy
        self._services = child("svc", authority.domain)

    def follow(self, node_domains: Sequence[Name] | None) -> None:
        """Takes the search domains of the nodes, which end each pod's path. None turns it off."""
        self.on, self._node_domains = node_domains is not None, node_domains or ()

    def decide(self, request: Request) -> Search | None:
        name, type_, asker = request.question.name, request.question.type, request.asker
        if not self.on or request.depth or not self.may_search(name, type_, asker):
            return None
        typed = name[: -len(child(asker.namespace, self._services))]
        path = self._services, self._authority.domain, *self._node_domains, ROOT
        names = tuple(typed + domain for domain in path)
        denial = self._authority.lookup(name, type_)
        if denial is None or denial.rcode != NXDOMAIN or max(map(len, names)) > MAX_NAME:
            return None
        if self._policy.treats_families_apart((name, *names), asker):
            return None
        return Search(names, denial)

    def depends_on_client(self, name: Name, type_: int) -> bool:
        """Whether the step may search from this name for the pods of some namespace."""
        if self.on and name.endswith(self._services):
            for above in lineage(name):
                if parent(above) == self._services and above in self._authority.names:
                    namespace = above[1 : 1 + above[0]].decode()
                    return self.may_search(name, type_, Asker(namespace, searches=True))
        return False

    def may_search(self, name: Name, type_: int, asker: Asker) -> bool:
        """Whether this looks like the first query of a search for a name with dots in it."""
        if not asker.searches or type_ not in (A, AAAA):
            return False
        first = b"%c%b%b" % (len(asker.namespace), asker.namespace.encode(), self._services)
        if not name.endswith(first):
            return False
        for labels in range(1, _NDOTS + 1):
            if (above := parent(name)) == first:
                # One label is the name of a Service, and so are more below a Service that exists.
                return labels > 1 and name not in self._authority.names
            name = above or ROOT
        return False
