"""From a match to the tests of kernel rules, and the sets that those look in. No I/O."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod

from dataplane.nft.model.rules import (
    ADDRESS_BITS,
    AddressSet,
    Match,
    Network,
    every_address,
    fits,
    spans_of,
)
from dataplane.nft.model.spans import Span, Spans
from dataplane.nft.netlink import expressions as ex
from dataplane.nft.netlink.expressions import Code, Field
from dataplane.nft.netlink.objects import Set

MANY_SETS = 16
SHORT_LIST = 24
"""Ranges. A kernel rule holds 128 expressions and 4 KiB, which is room for three such lists."""


def digest(text: str, size: int = 6) -> str:
    return hashlib.blake2b(text.encode(), digest_size=size).hexdigest()


def address_set_key(name: str) -> str:
    """Starts the names of an AddressSet's sets in the kernel, one for each family."""
    return f"set{digest(name)}"


def address_set(addresses: AddressSet) -> list[Set]:
    return [
        Set.of(_set_name(addresses, family), ex.ADDRESS[family].source.type, spans)
        for family, spans in addresses.spans.items()
    ]


@dataclass(frozen=True)
class NameList:
    """Names that are allowed, and for whom. The agent fills its sets as they are looked up."""

    clients: str
    """The key of the set of pods. Empty for the node."""
    names: tuple[str, ...]

    @cached_property
    def id(self) -> str:
        """Follows from its content, so that no address outlasts the removal of its name."""
        return f"names{digest(repr((self.clients, self.names)), size=10)}"

    @staticmethod
    def set_name(id_: str, family: int) -> str:
        return f"{id_}_{family}"

    def sets(self) -> Iterator[Set]:
        """Being dynamic, they are never read as if their elements were part of the rules."""
        for family in ADDRESS_BITS if self.names else ():
            key = ex.concatenation(self.key(family))
            yield Set(self.set_name(self.id, family), key, ("dynamic", "timeout"))

    def key(self, family: int) -> Sequence[Field]:
        """What one pod has looked up is open to it alone."""
        return ex.ADDRESS[family] if self.clients else [ex.ADDRESS[family].destination]


class Conditions:
    """Turns matches into tests, and collects the sets that those refer to.

    A list is one test, a look-up in a set, so that lists never multiply rules. But the kernel finds
    a set by walking all of them, and its time to load a table grows with their square. So equal
    lists share a set, and once there are many sets, a short list is compared range by range.
    """

    def __init__(self, pods: AddressSet | None = None) -> None:
        """Takes the pods that the matches are for, or None for the node."""
        self.sets: dict[str, Set] = {}
        self.name_lists: dict[NameList, None] = {}
        self._pods = pods

    def of(self, match: Match, *, reverse: bool = False) -> Iterator[Code]:
        """The tests of each kernel rule that a match needs. A packet matches if it passes any one.

        That is one rule for each family, and more only where AddressSets add to a list. With
        `reverse`, they match the packets that travel the other way.
        """
        sides = (
            (match.sources, match.source_sets, None),
            (match.destinations, match.destination_sets, self._name_list(match)),
        )
        # Each pair repeats the tests, so the more there are, the sooner a list gets a set.
        pairs = prod(
            max(1, bool(ranges) + len(sets) + bool(names)) for ranges, sets, names in sides
        )
        short = SHORT_LIST // pairs
        common = b"".join(self._besides_addresses(match, reverse, short))
        if not any(map(any, sides)) and len(match.families) > 1:
            yield common
            return
        for family in match.protocol_families:
            fields = reversed(ex.ADDRESS[family]) if reverse else ex.ADDRESS[family]
            ways = (
                self._address_in(field, family, *side, short)
                for field, side in zip(fields, sides, strict=True)
            )
            yield from (b"".join((ex.IS_FAMILY[family], common, *it)) for it in product(*ways))

    def one_of(self, field: Field, values: Iterable[int], short: int = 1) -> Code:
        return self._within(field, Spans((each, each) for each in values), short)

    def _besides_addresses(self, match: Match, reverse: bool, short: int) -> Iterator[Code]:
        if match.interfaces:
            yield self._named(ex.INTERFACE[match.direction], set(match.interfaces))
        if match.number is not None:
            yield ex.PROTOCOL.equals(match.number)
        if match.icmp_types:
            (family,) = match.protocol_families
            yield self.one_of(ex.ICMP_TYPE[family], match.icmp_types, short)
        if match.ports:
            port = ex.PORT.source if reverse else ex.PORT.destination
            yield self._within(port, match.port_spans, short)

    def _address_in(
        self,
        field: Field,
        family: int,
        nets: Sequence[Network],
        sets: Sequence[AddressSet],
        names: NameList | None,
        short: int,
    ) -> list[Code]:
        spans = spans_of(nets, family)
        if not (nets or sets or names) or list(spans) == [every_address(family)]:
            return [b""]
        tests = [field.is_in(_set_name(each, family)) for each in sets]
        if names:
            self.name_lists[names] = None
            tests.append(ex.is_in(NameList.set_name(names.id, family), names.key(family)))
        return [*tests, self._within(field, spans, short)] if spans else tests

    def _name_list(self, match: Match) -> NameList | None:
        if not match.destination_names:
            return None
        pods = self._pods
        if pods and len(match.source_sets) == 1 and match.source_sets[0].name.startswith("pods:"):
            (pods,) = match.source_sets
        names = tuple(sorted(set(match.destination_names)))
        return NameList(address_set_key(pods.name) if pods else "", names)

    def _named(self, field: Field, names: set[str]) -> Code:
        """Tests for interfaces. Ranges of names cannot be printed, so a list always needs a set."""
        prefixes = {name for name in names if name.endswith("*")}
        widest = [it for it in names if not any(fits(it, each) for each in prefixes - {it})]
        size = field.type.size
        starts = sorted(
            name[:-1].encode() if name in prefixes else name.encode().ljust(size, b"\0")
            for name in widest
        )
        if len(starts) == 1:
            return field.starts_with(starts[0])
        ends = ((each.ljust(size, b"\0"), each.ljust(size, b"\xff")) for each in starts)
        return self._in_set(field, [(int.from_bytes(a), int.from_bytes(b)) for a, b in ends])

    def _within(self, field: Field, spans: Spans, short: int) -> Code:
        if len(spans) == 1 or (len(spans) <= short and len(self.sets) >= MANY_SETS):
            return field.is_within(list(spans))
        return self._in_set(field, list(spans))

    def _in_set(self, field: Field, spans: list[Span]) -> Code:
        # Named by its content, so that an edit of one rule reloads no other rule's sets.
        name = f"list{digest(repr((field.type.id, spans)), size=10)}"
        if name not in self.sets:
            self.sets[name] = Set.of(name, field.type, spans)
        return field.is_in(name)


def _set_name(addresses: AddressSet, family: int) -> str:
    return f"{address_set_key(addresses.name)}_{family}"
