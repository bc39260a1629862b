"""Sets and indexes of names that hold no Python object for each name.

A name in a `set` costs about 100 bytes, and a list of blocked domains can have a million.
"""

import sys
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import count

from dataplane.dns.message.names import Name

_SEPARATOR = b"\xff"  # in no name of a policy, which is ASCII
_NAMES_PER_BUCKET, _ENTRIES_PER_BUCKET = 16, 64
_END_BYTES = 6  # as many as `local` has, with the root's label
_NUMBER_MASK, _HASH_MASK = 0xFFFF, 0xFFFF_0000  # numbers for all rules that a cluster holds


class NameSet(Collection[Name]):
    """An exact set. Each bucket is one string of names, with a separator before each.

    A name ends with its root label, so one that is found after a separator is a whole entry.
    """

    __slots__ = "_buckets", "_ends", "_size"

    def __init__(self, names: Iterable[Name]) -> None:
        unique = set(names)
        size = 1 + len(unique) // _NAMES_PER_BUCKET
        buckets = [[b""] for _ in range(size)]
        for name in unique:
            buckets[hash(name) % size].append(name)
        self._buckets = tuple(map(_SEPARATOR.join, buckets))
        self._ends = _SEPARATOR.join([b"", *{name[-_END_BYTES:] for name in unique}])
        self._size = len(unique)

    def ends(self) -> list[bytes]:
        """Lists the last few bytes of the names, of which a long list has far fewer."""
        return self._ends.split(_SEPARATOR)[1:]

    def __contains__(self, name: object) -> bool:
        bucket = self._buckets[hash(name) % len(self._buckets)]
        return isinstance(name, bytes) and name != b"" and _SEPARATOR + name in bucket

    def __iter__(self) -> Iterator[Name]:
        return iter(b"".join(self._buckets).split(_SEPARATOR)[1:])

    def __len__(self) -> int:
        return self._size


class NameIndex:
    """Finds the positions that are filed under a name, and rarely one more.

    An entry is 32 bits: the number of a list, and a part of the name's hash. A list keeps its
    number from one index to the next, so an edit costs only the names of the lists that changed.
    """

    def __init__(
        self, filed: Sequence[tuple[int, Collection[Name]]], before: "NameIndex | None"
    ) -> None:
        """Takes each position's list. `before` is left as it is, since queries still use it."""
        lists = {id(names): names for _, names in filed if names}
        wanted = 1 + sum(map(len, lists.values())) // _ENTRIES_PER_BUCKET
        self._buckets: list[array[int]]
        self._lists: dict[int, Collection[Name]]
        if before and wanted / 2 <= len(before._buckets) <= 2 * wanted:
            self._buckets, self._lists = [each[:] for each in before._buckets], dict(before._lists)
        else:
            self._buckets, self._lists = [array("I") for _ in range(wanted)], {}
        for number, names in list(self._lists.items()):
            if lists.pop(id(names), None) is None:
                self._change(array.remove, number, self._lists.pop(number))
        unused = (number for number in count() if number not in self._lists)
        for names, number in zip(lists.values(), unused, strict=False):
            self._lists[number] = names
            self._change(array.append, number, names)
        numbers = {id(names): number for number, names in self._lists.items()}
        self._positions: dict[int, list[int]] = {number: [] for number in self._lists}
        for position, names in filed:
            if names:
                self._positions[numbers[id(names)]].append(position)

    def _change(
        self, change: Callable[["array[int]", int], None], number: int, names: Iterable[Name]
    ) -> None:
        buckets, size = self._buckets, len(self._buckets)
        for code in map(hash, names):
            change(buckets[(code >> 32) % size], code & _HASH_MASK | number)

    def positions(self, name: Name) -> list[int]:
        code = hash(name)
        bucket, part = self._buckets[(code >> 32) % len(self._buckets)], code & _HASH_MASK
        if (part >> 16).to_bytes(2, sys.byteorder) not in bucket.tobytes():  # as for most names
            return []
        return [
            position
            for entry in bucket
            if entry & _HASH_MASK == part
            for position in self._positions[entry & _NUMBER_MASK]
        ]
