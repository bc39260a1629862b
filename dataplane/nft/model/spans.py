"""Sets of integers, such as ports or addresses, as sorted ranges."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from operator import itemgetter

Span = tuple[int, int]
"""The first and the last member."""


class Spans:
    """Sorted ranges. Those that overlap or touch are merged, as nftables requires."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans: list[Span] = []
        for first, last in sorted(spans):
            if self._spans and first <= self._spans[-1][1] + 1:
                start, end = self._spans[-1]
                self._spans[-1] = start, max(end, last)
            else:
                self._spans.append((first, last))

    def __iter__(self) -> Iterator[Span]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)

    def __contains__(self, member: int) -> bool:
        return self._reach(member) >= member

    def covers(self, other: "Spans") -> bool:
        return all(self._reach(first) >= last for first, last in other)

    def overlaps(self, other: "Spans") -> bool:
        return any(self._reach(last) >= first for first, last in other)

    def _reach(self, member: int) -> int:
        """The end of the last range that starts at or before `member`."""
        position = bisect_right(self._spans, member, key=itemgetter(0))
        return self._spans[position - 1][1] if position else -1
