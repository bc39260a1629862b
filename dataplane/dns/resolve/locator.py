"""Keeps the addresses of upstreams that are given by host name current."""

import asyncio
import contextlib
import time
from collections import defaultdict, deque
from functools import partial

from dataplane.dns.forward.route import Route
from dataplane.dns.message.names import Name, child, from_text, show_address
from dataplane.dns.message.records import AAAA, NOERROR, NXDOMAIN, A, Answer
from dataplane.dns.message.response import Response
from dataplane.dns.message.wire import Question
from dataplane.dns.request import Trace
from dataplane.dns.resolve.resolver import Resolver

_LOOKUPS_PER_TURN = 16


class Locator:
    """Asks our own resolver, so a Service's name works and other names are cached as usual."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._most = resolver.limits.host_lookups
        self._routes: list[Route] = []
        self._users: dict[str, list[Route]] = {}
        self._found: dict[str, dict[int, list[str]]] = {}
        self._due: dict[tuple[str, int], float] = {}
        """When each lookup is next made. One that is queued or under way is not in it."""
        self._queue: deque[tuple[str, int]] = deque()
        self._asking = 0
        self._scheduled = False

    @property
    def missing(self) -> list[str]:
        return [host for host, by_type in self._found.items() if not any(by_type.values())]

    def refresh(self) -> None:
        """Makes the lookups that are due. Call it each second, and when routes change."""
        routes = [route for route in self._resolver.forwarder.routes.all() if route.hosts]
        now = time.monotonic()
        if routes != self._routes:
            self._adopt(routes)
            now = float("inf")  # a name may have moved to other servers
        # Until an upstream's answer expires, asking again would only find it in the cache. A name
        # without an address may be that of a Service which has just been made.
        missing = set(self.missing)
        for lookup in [each for each, due in self._due.items() if due <= now or each[0] in missing]:
            del self._due[lookup]
            self._queue.append(lookup)
        self._ask_some()

    def _adopt(self, routes: list[Route]) -> None:
        users = defaultdict(list)
        for route in routes:
            for host in route.hosts:
                users[host].append(route)
        new = [host for host in users if host not in self._found]
        self._queue.extendleft((host, type_) for host in new for type_ in (AAAA, A))
        self._found = {host: self._found.get(host) or {A: [], AAAA: []} for host in users}
        self._due = {lookup: due for lookup, due in self._due.items() if lookup[0] in users}
        for route in set(routes).difference(self._routes):
            self._apply(route)
        self._routes, self._users = routes, users

    def _ask_some(self) -> None:
        self._scheduled = False
        for _ in range(min(len(self._queue), self._most - self._asking, _LOOKUPS_PER_TURN)):
            host, type_ = self._queue.popleft()
            if host in self._found:
                self._asking += 1
                question = Question(self._full_name(host), type_)
                self._resolver.resolve(question, partial(self._answered, host, type_), b"", Trace())
        self._go_on()

    def _go_on(self) -> None:
        if self._queue and self._asking < self._most and not self._scheduled:
            self._scheduled = True
            asyncio.get_running_loop().call_soon(self._ask_some)

    def _full_name(self, host: str) -> Name:
        """Completes `consul.tools` or `consul.tools.svc`, as a pod would, to a Service's name."""
        authority = self._resolver.pipeline.authority
        for origin in (child("svc", authority.domain), authority.domain):
            with contextlib.suppress(ValueError):
                if (name := from_text(host, origin)) in authority.names:
                    return name
        return from_text(host)

    def _answered(self, host: str, type_: int, outcome: Response | Answer) -> None:
        self._asking -= 1
        self._go_on()
        if host not in self._found:
            return
        answer = outcome.answer() if isinstance(outcome, Response) else outcome
        found = self._found[host]
        if answer.rcode in (NOERROR, NXDOMAIN):  # else the last ones stay
            addresses = sorted(
                show_address(each.data) for each in answer.records if each.type == type_
            )
            if addresses != found[type_]:
                found[type_] = addresses
                for route in self._users[host]:
                    self._apply(route)
        self._due[host, type_] = outcome.expires if isinstance(outcome, Response) else 0

    def _apply(self, route: Route) -> None:
        found = self._found
        route.locate({host: found[host][A] + found[host][AAAA] for host in route.hosts})
