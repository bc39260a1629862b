"""Lists in a few words, for status and Events. No I/O."""

import heapq
from collections.abc import Collection, Iterator, Sequence
from itertools import islice


def some(values: Collection[object]) -> str:
    """The first three values, and how many more there are."""
    return _listed([*islice(values, 3)], len(values))


def some_names(names: Collection[str]) -> str:
    """The first five names in sorted order, so that the same state gives the same status."""
    return _listed(heapq.nsmallest(5, names), len(names))


def _listed(shown: Sequence[object], total: int) -> str:
    more = f" and {total - len(shown)} more" if total > len(shown) else ""
    return ", ".join(map(str, shown)) + more


def list_changes(field: str, old: Collection[str], new: Collection[str]) -> Iterator[str]:
    """What a list gains and loses. Its order does not count."""
    for verb, these, others in (("added", new, set(old)), ("removed", old, set(new))):
        if found := [each for each in these if each not in others]:
            yield f"{field}: {verb} {some(found)}"
