"""Which pod had each address, and until when: a flow outlasts its pod. No I/O."""

import math
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from dataplane.nft.model.rules import IpAddress

_REMEMBERED = 8192


class Holder(NamedTuple):
    name: str
    """As `namespace/name`."""
    labels: dict[str, str]
    sets: frozenset[str]
    """The names of the sets of pods that it is in."""
    since: float = 0
    """When it became known."""


Holders = Mapping[IpAddress, list[tuple[float, Holder]]]
"""Each holder of each address, the earliest first, after the time at which it left."""


class History:
    def __init__(self) -> None:
        self._present: Mapping[IpAddress, Holder] = {}
        self._past = deque[tuple[IpAddress, float, Holder]](maxlen=_REMEMBERED)

    def note(self, present: Mapping[IpAddress, Holder], now: float) -> None:
        since = dict.fromkeys(present, now)
        for address, holder in self._present.items():
            if address in present and present[address].name == holder.name:
                since[address] = holder.since
            else:
                self._past.append((address, now, holder))
        self._present = {at: it._replace(since=since[at]) for at, it in present.items()}

    def holders(self) -> Holders:
        found: dict[IpAddress, list[tuple[float, Holder]]] = {}
        present = ((address, math.inf, holder) for address, holder in self._present.items())
        for address, until, holder in (*self._past, *present):
            found.setdefault(address, []).append((until, holder))
        return found


def holder_at(holders: Holders, address: IpAddress, time: float) -> Holder | None:
    known = holders.get(address, ())
    return next((it for until, it in known if time <= until), known[-1][1] if known else None)
