"""An edit in words, for Events. No I/O."""

from collections.abc import Collection, Iterable, Iterator, Mapping

_SHOWN = 3


def some(values: Collection[object]) -> str:
    """The first few, and how many more there are."""
    shown = [str(each) for each, _ in zip(values, range(_SHOWN), strict=False)]
    more = len(values) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "")


def list_changes(field: str, old: Iterable[object], new: Iterable[object]) -> Iterator[str]:
    """What a list gains and loses. Its order does not count."""
    return map_changes(field, dict.fromkeys(map(str, old)), dict.fromkeys(map(str, new)))


def map_changes(field: str, old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    """The keys that a map gains and loses, and those whose values change."""
    keys = {
        "added": [key for key in new if key not in old],
        "removed": [key for key in old if key not in new],
        "changed": [key for key in new if key in old and old[key] != new[key]],
    }
    return (f"{field}: {verb} {some(found)}" for verb, found in keys.items() if found)
