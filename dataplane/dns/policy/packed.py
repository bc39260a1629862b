"""Sets and indexes of names that hold no Python object for each name.

A name in a `set` costs about 100 bytes, and a list of blocked domains can have a million.
"""

from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence

from dataplane.dns.message.names import Name

_SEPARATOR = b"\xff"  # in no name of a policy, which is ASCII
_NAMES_PER_BUCKET = 16
_POSITION_BITS = 15  # enough for all rules that a cluster holds
_POSITION_MASK = 2**_POSITION_BITS - 1
_HASH_MASK = (2**32 - 1) ^ _POSITION_MASK


class NameSet(Collection[Name]):
    """An exact set. Each bucket is one string of names, with a separator before each.

    A name ends with its root label, so one that is found after a separator is a whole entry.
    """

    __slots__ = "_buckets", "_size"

    def __init__(self, names: Iterable[Name]) -> None:
        unique = set(names)
        buckets = [[b""] for _ in range(1 + len(unique) // _NAMES_PER_BUCKET)]
        for name in unique:
            buckets[hash(name) % len(buckets)].append(name)
        self._buckets = tuple(map(_SEPARATOR.join, buckets))
        self._size = len(unique)

    def __contains__(self, name: object) -> bool:
        bucket = self._buckets[hash(name) % len(self._buckets)]
        return isinstance(name, bytes) and name != b"" and _SEPARATOR + name in bucket

    def __iter__(self) -> Iterator[Name]:
        for bucket in self._buckets:
            yield from bucket.split(_SEPARATOR)[1:]

    def __len__(self) -> int:
        return self._size


class NameIndex:
    """Finds the positions that are filed under a name, and rarely one more.

    An entry is 32 bits: a position, and a part of the name's hash.
    """

    def __init__(self, filed: Sequence[tuple[int, Collection[Name]]]) -> None:
        size = sum(len(names) for _, names in filed)
        self._buckets = buckets = [array("I") for _ in range(1 + size // _NAMES_PER_BUCKET)]
        for position, names in filed:
            for code in map(hash, names):
                buckets[(code >> 32) % len(buckets)].append(code & _HASH_MASK | position)

    def positions(self, name: Name) -> list[int]:
        code = hash(name)
        bucket, part = self._buckets[(code >> 32) % len(self._buckets)], code & _HASH_MASK
        return [entry & _POSITION_MASK for entry in bucket if entry & _HASH_MASK == part]
