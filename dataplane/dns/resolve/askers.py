"""From a client's address to what the steps may know of it. No I/O."""

from collections.abc import Callable

from msgspec.structs import replace

from dataplane.dns.policy.ranges import RangeIndex, Ranges
from dataplane.dns.request import ANONYMOUS, Asker

_SERVER = Asker(is_server=True)
_MAX_REMEMBERED = 16_384


class Askers(dict[bytes, Asker]):
    """The asker at each packed address. Whoever knows the pods drops an address that changes."""

    def __init__(self) -> None:
        self.matter = False
        """Whether any two clients can get different answers."""
        self._ranges: list[RangeIndex] = []
        self._pod_at: Callable[[bytes], Asker] | None = None

    def tell_apart(self, *ranges: RangeIndex) -> None:
        self._ranges = list(filter(None, ranges))
        self._reset()

    def know_pods(self, pod_at: Callable[[bytes], Asker] | None) -> None:
        self._pod_at = pod_at
        self._reset()

    def _reset(self) -> None:
        self.clear()
        self.matter = bool(self._ranges) or self._pod_at is not None

    def __missing__(self, client: bytes) -> Asker:
        # While askers do not matter, the fast path is given no address either.
        asker = _SERVER if self.matter and not client else ANONYMOUS
        if client and self._pod_at:
            asker = self._pod_at(client)
        if within := frozenset[Ranges]().union(*(each.holding(client) for each in self._ranges)):
            asker = replace(asker, within=within)
        if len(self) >= _MAX_REMEMBERED:
            self.clear()
        self[client] = asker
        return asker
