"""An edit in words, for Events. No I/O."""

import heapq
from collections.abc import Collection, Iterator
from itertools import islice

_SHOWN = 3


def some(values: Collection[object]) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(values) - _SHOWN} more" if len(values) > _SHOWN else ""
    return ", ".join(map(str, islice(values, _SHOWN))) + more


def list_changes(field: str, old: Collection[str], new: Collection[str]) -> Iterator[str]:
    """What a list gains and loses. Its order does not count."""
    for verb, these, others in (("added", new, set(old)), ("removed", old, set(new))):
        if found := [each for each in these if each not in others]:
            yield f"{field}: {verb} {some(found)}"


_NAMED = 5


def some_names(names: Collection[str]) -> str:
    """The first few, in a fixed order, so that the same state gives the same status."""
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(heapq.nsmallest(_NAMED, names)) + more
