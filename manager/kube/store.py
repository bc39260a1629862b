"""Cached objects, as plans read them. No I/O."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from datetime import datetime
from typing import Any, Generic

from api.meta import Key, Object
from manager.kube.watch import T, Watch

Index = Callable[[T], Iterable[Hashable]]
"""The values under which an object is found. Use a module-level function: it names the index."""


class Store(Generic[T]):
    """Objects by key and by index. Readers get snapshots, and must not change the objects."""

    def __init__(self, objects: Iterable[T] = ()) -> None:
        self._objects = {item.metadata.key: item for item in objects}
        self._indexes: dict[Index[T], dict[Hashable, dict[Key, T]]] = {}

    def __len__(self) -> int:
        return len(self._objects)

    def get(self, key: Key) -> T | None:
        return self._objects.get(key)

    def all_keys(self) -> list[Key]:
        return list(self._objects)

    def names(self) -> defaultdict[str, set[str]]:
        """The objects' names, by namespace."""
        found = defaultdict(set)
        for namespace, name in self._objects:
            found[namespace].add(name)
        return found

    def all(self) -> list[T]:
        return list(self._objects.values())

    def by(self, index: Index[T], value: Hashable) -> list[T]:
        """The objects that `index` files under `value`. The first use builds the index."""
        if index not in self._indexes:
            self._indexes[index] = {}
            for key, item in self._objects.items():
                self._file(index, key, item)
        return list(self._indexes[index].get(value, {}).values())

    def put(self, item: T) -> None:
        key = item.metadata.key
        self.remove(key)
        self._objects[key] = item
        for index in self._indexes:
            self._file(index, key, item)

    def remove(self, key: Key) -> T | None:
        item = self._objects.pop(key, None)
        if item is not None:
            for index, buckets in self._indexes.items():
                for value in set(index(item)):
                    del buckets[value][key]
                    if not buckets[value]:
                        del buckets[value]
        return item

    def _file(self, index: Index[T], key: Key, item: T) -> None:
        for value in index(item):
            self._indexes[index].setdefault(value, {})[key] = item


class View:
    """All that a plan may know: the stores of its watches, and the time of the pass."""

    def __init__(
        self,
        stores: Mapping[Watch[Any], Store[Any]],
        now: datetime,
        results: Mapping[Key, Any] | None = None,
    ) -> None:
        self._stores = stores
        self.now = now
        self.results = results or {}
        """The latest of the reconciler's `results`."""

    def __getitem__(self, watch: Watch[T]) -> Store[T]:
        return self._stores[watch]

    def on_demand(self, watch: Watch[T]) -> Store[T] | None:
        """The store of an on-demand watch; None until it is listed, and while it fails."""
        return self._stores.get(watch)


def controller_uid(item: Object) -> tuple[str, ...]:
    """An index of children by their controlling owner."""
    owner = item.metadata.controller
    return (owner.uid,) if owner else ()
