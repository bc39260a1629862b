"""Finds the route of a name: that of a rule, or that of its closest domain."""

import itertools
from collections.abc import Iterable, Mapping

from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.forward.prober import Prober
from dataplane.dns.forward.route import Route
from dataplane.dns.limits import Limits
from dataplane.dns.message.names import ROOT, Name, closest

Table = Mapping[Name, Forwarding]
"""How the names of each domain are forwarded. The root stands for all other names."""

_TAG_BYTES = 5


class RouteTable:
    """All routes. One whose `Forwarding` stays the same across a change is kept."""

    def __init__(self, prober: Prober, limits: Limits) -> None:
        self.of_domains: dict[Name, Route] = {}
        """Empty until it is configured, and then nothing is forwarded."""
        self.of_rules: dict[Forwarding, Route] = {}
        self.by_tag: dict[bytes, Route] = {}
        self._tags = itertools.count()
        self._prober = prober
        self._limits = limits

    def all(self) -> list[Route]:
        return [*self.of_domains.values(), *self.of_rules.values()]

    def route_for(self, name: Name, forwarding: Forwarding | None = None) -> Route | None:
        if forwarding is not None and forwarding.servers:
            return self.of_rules.get(forwarding)
        routes = self.of_domains
        return routes.get((len(routes) > 1 and closest(name, routes)) or ROOT)

    def tag(self, forwarding: Forwarding | None) -> bytes:
        """Returns what follows `key_suffix` in the cache keys of a declared rule."""
        return b"" if forwarding is None else self.of_rules[forwarding].tag

    def set_domains(self, table: Table) -> None:
        old = dict(self.of_domains)
        self.of_domains = {
            domain: old.pop(domain)
            if domain in old and old[domain].forwarding == forwarding
            else Route(domain, forwarding, b"", self._prober, self._limits)
            for domain, forwarding in table.items()
        }
        for route in old.values():
            route.close()

    def set_rules(self, forwardings: Iterable[Forwarding]) -> None:
        """Replaces the routes of rules. No tag is used twice, so removed ones' answers are lost."""
        old = self.of_rules
        self.of_rules = {
            each: old.pop(each)
            if each in old
            else Route(
                ROOT, each, next(self._tags).to_bytes(_TAG_BYTES), self._prober, self._limits
            )
            for each in dict.fromkeys(forwardings)
        }
        self.by_tag = {route.tag: route for route in self.of_rules.values()}
        for route in old.values():
            route.close()
