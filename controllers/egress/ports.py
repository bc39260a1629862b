"""Which port of a router each route gets. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from api.egress.spec import MAX_PORTS, Protocol

Route = tuple[Protocol, str]
"""A protocol and a destination. Egresses with the same route share its port."""

REMEMBERED_FREED = 1024
MAX_RULES_BYTES = 900 * 1024
"""Below the 1 MiB of a ConfigMap, which one egress too many must not make unwritable."""
_RULE_BYTES = len('{"protocol":"TCP","port":65535,"dest":""},')


class Demand(NamedTuple):
    """What one egress asks of its router."""

    routes: Collection[Route]
    may_grow: bool
    """If not, it keeps the ports that it has, and gets no new one."""
    namespace: str
    """Whose share it counts against."""


@dataclass(frozen=True)
class Allocation:
    ports: dict[Route, int]
    freed: list[int]
    """Ports that were given up, the oldest first."""
    full: bool
    """Whether some demand did not fit."""
    over_share: Collection[str]
    """The namespaces with a demand that would have fitted, but for their share."""


class _Shares:
    """What each namespace holds. A rule that two of them use counts for both.

    Without a stated share, the last eighth of the ports and of the file is kept for namespaces
    that hold less than an eighth. A range too small to spare a whole egress keeps nothing.
    """

    def __init__(self, stated: int | None, allowed: range) -> None:
        self._stated = stated
        self._kept_ports = len(allowed) // 8 if len(allowed) // 8 >= MAX_PORTS else 0
        self._routes: defaultdict[str, set[Route]] = defaultdict(set)
        self._bytes: Counter[str] = Counter()

    def add(self, namespace: str, routes: Iterable[Route]) -> None:
        new = set(routes) - self._routes[namespace]
        self._routes[namespace] |= new
        self._bytes[namespace] += _size(new)

    def allow(self, demand: Demand, ports_left: int, bytes_left: int) -> bool:
        """Whether the demand is within its share, if it leaves the router this much room."""
        held = self._routes[demand.namespace]
        new = set(demand.routes) - held
        ports, size = len(held) + len(new), self._bytes[demand.namespace] + _size(new)
        if self._stated is not None:
            return ports <= self._stated
        kept_ports, kept_bytes = self._kept_ports, MAX_RULES_BYTES // 8
        ports_fair = ports_left >= kept_ports or ports <= kept_ports
        return ports_fair and (bytes_left >= kept_bytes or size <= kept_bytes)


def allocate(
    demands: Sequence[Demand],
    saved: Mapping[Route, int],
    claims: Iterable[tuple[Route, int]],
    *,
    in_slices: set[int],
    freed: Sequence[int],
    allowed: range,
    share: int | None,
) -> Allocation:
    """Keeps each saved port, restores lost ones from `claims`, and only then hands out new ones.

    A demand gets all of its new ports or none. A port that a slice still sends traffic to goes to
    no other route, and neither does one that this very allocation takes away.
    """
    ports = _kept({route for demand in demands for route in demand.routes}, saved, claims)
    growing = [demand for demand in demands if demand.may_grow]
    shares, askers = _Shares(share, allowed), {demand.namespace for demand in growing}
    for demand in demands:
        if demand.namespace in askers:
            shares.add(demand.namespace, (route for route in demand.routes if route in ports))

    spare = _spare(allowed, in_slices.union(saved.values(), ports.values()), freed)
    unused = len(allowed) - sum(port in allowed for port in ports.values())
    room = MAX_RULES_BYTES - _size(ports)
    offered: list[int] = []
    full = False
    over_share = set()
    for demand in growing:
        missing = [route for route in dict.fromkeys(demand.routes) if route not in ports]
        while len(offered) < len(missing) and (port := next(spare, 0)):
            offered.append(port)
        if len(offered) < len(missing) or _size(missing) > max(room, 0):
            full = True
            continue
        left = unused - len(missing), room - _size(missing)
        if missing and not shares.allow(demand, *left):
            over_share.add(demand.namespace)
            continue
        unused, room = left
        shares.add(demand.namespace, demand.routes)
        ports.update((route, offered.pop(0)) for route in missing)

    in_use = set(ports.values())
    idle = [port for port in dict.fromkeys(chain(freed, saved.values())) if port not in in_use]
    return Allocation(ports, idle[-REMEMBERED_FREED:], full, over_share)


def _kept(
    wanted: set[Route], saved: Mapping[Route, int], claims: Iterable[tuple[Route, int]]
) -> dict[Route, int]:
    ports = {route: port for route, port in saved.items() if route in wanted}
    taken = set(saved.values())
    if len(ports) < len(wanted):
        for route, port in claims:
            if route in wanted and route not in ports and port not in taken:
                ports[route] = port
                taken.add(port)
    return ports


def _spare(allowed: range, busy: set[int], freed: Sequence[int]) -> Iterator[int]:
    """The free ports: upwards from the highest ever seen, then from the bottom, freed ones last."""
    seen = busy.union(freed)
    start = max((port + 1 for port in seen if port in allowed), default=allowed.start)
    upwards = chain(range(start, allowed.stop), range(allowed.start, start))
    yield from (port for port in upwards if port not in seen)
    yield from (port for port in dict.fromkeys(freed) if port in allowed and port not in busy)


def _size(routes: Iterable[Route]) -> int:
    return sum(_RULE_BYTES + len(dest) for _, dest in routes)
