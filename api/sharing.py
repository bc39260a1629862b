"""Holds equal values once, so that a cache of thousands of like objects stays small."""

from functools import lru_cache
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, ref

import msgspec

T = TypeVar("T")

_in_use: WeakKeyDictionary[Any, ref[Any]] = WeakKeyDictionary()


def shared(value: T) -> T:
    """An equal value that is in use already, or else this one. Nothing is kept alive for it."""
    first: T | None = _in_use.setdefault(value, ref(value))()
    return value if first is None else first


@lru_cache(maxsize=8192)
def recent(value: Any) -> Any:
    """An equal value that was seen lately, or else this one: for what has no weak references."""
    return value


def share_text(*structs: msgspec.Struct | None) -> None:
    """Replaces each text field of these structs with an equal one that was seen lately."""
    for struct in filter(None, structs):
        for field in struct.__struct_fields__:
            if type(value := getattr(struct, field)) is str:
                setattr(struct, field, recent(value))
