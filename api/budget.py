"""Limits over several named amounts: what objects take, and whether they fit together."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

from msgspec.structs import astuple

from api.meta import Value


class Amounts(Value):
    """What one object takes. Each field of a subclass is a count, or a set of what is counted once.

    Every field defaults to nothing.
    """

    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self:
        columns = zip(astuple(cls()), *map(astuple, parts), strict=True)
        return cls(*(_combined(sum, column) for column in columns))

    def __add__(self, other: Self) -> Self:
        return self.total([self, other])

    def larger(self, other: Self) -> Self:
        """The room for either of the two: the larger of each amount."""
        columns = zip(astuple(self), astuple(other), strict=True)
        return type(self)(*(_combined(max, column) for column in columns))

    def exceeds(self, other: Self) -> bool:
        """Whether this takes more of anything."""
        return other.larger(self) != other

    def count(self, field: str) -> int:
        value: int | frozenset[object] = getattr(self, field)
        return value if isinstance(value, int) else len(value)


def _combined(counts: Callable[[Any], int], column: tuple[Any, ...]) -> Any:
    return counts(column) if isinstance(column[0], int) else frozenset().union(*column)


class Limit(NamedTuple):
    most: int
    unit: str
    """What is counted, as it reads after a number."""

    def __str__(self) -> str:
        return f"{self.most:,} {self.unit}"


class Excess(NamedTuple):
    amount: int
    limit: Limit

    def __str__(self) -> str:
        return f"{self.amount:,} {self.limit.unit}, and the limit is {self.limit.most:,}"


class Budget:
    """A limit for each field of one kind of `Amounts`."""

    def __init__(self, **limits: Limit) -> None:
        self.limits = limits

    def excess(
        self, total: Amounts, *, before: Amounts | None = None, headroom: float = 1
    ) -> Excess | None:
        """The first limit that `total` passes, after each is multiplied by `headroom`.

        An amount that has not grown since `before` passes none.
        """
        for field, limit in self.limits.items():
            amount = total.count(field)
            if amount > max(limit.most * headroom, before.count(field) if before else 0):
                return Excess(amount, limit)
        return None
