"""Lists in a few words, for status and Events. No I/O."""

from collections.abc import Collection, Iterator
from itertools import islice


def some(values: Collection[object], shown: int = 3, between: str = ", ") -> str:
    """The first few values, and how many more there are."""
    more = f" and {len(values) - shown} more" if len(values) > shown else ""
    return between.join(map(str, islice(values, shown))) + more


def some_names(names: Collection[str]) -> str:
    """The first five names in sorted order, so that the same state gives the same status."""
    return some(sorted(names), 5)


def list_changes(field: str, old: Collection[str], new: Collection[str]) -> Iterator[str]:
    """What a list gains and loses. Its order does not count."""
    for verb, these, others in (("added", new, set(old)), ("removed", old, set(new))):
        if found := [each for each in these if each not in others]:
            yield f"{field}: {verb} {some(found)}"
