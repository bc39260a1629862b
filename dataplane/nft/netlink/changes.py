"""The messages that turn one table into another. No I/O."""

from collections.abc import Iterator, Mapping, Sequence

from dataplane.netlink.framing import Message
from dataplane.nft.netlink.objects import Chain, Count, Counter, Object, Rule, Set, Table

REMOVAL = (*Table().add(), Table().delete())
"""Removes the table. Adding it first makes that succeed where there is none."""


class _Index:
    def __init__(self, objects: Sequence[Object]) -> None:
        self.named: dict[tuple[type, str], Table | Chain | Set | Counter] = {}
        self.rules: dict[str, list[Rule]] = {}
        for each in objects:
            if isinstance(each, Rule):
                self.rules.setdefault(each.chain, []).append(each)
            else:
                self.named[type(each), each.name] = each


def replacement(objects: Sequence[Object], counts: Mapping[str, Count]) -> Iterator[Message]:
    """Replaces whatever the kernel holds. The counters start from `counts`."""
    resumed = [
        Counter(each.name, counts.get(each.name, Count())) if isinstance(each, Counter) else each
        for each in objects
    ]
    yield from REMOVAL
    yield from changes((), resumed)


def changes(old_objects: Sequence[Object], new_objects: Sequence[Object]) -> Iterator[Message]:
    """Edits a table that stays, and leaves alone what is equal."""
    old, new = _Index(old_objects), _Index(new_objects)
    for chain, rules in old.rules.items():
        if new.rules.get(chain) != rules:
            yield Chain(chain).flush()
    yield from (each.delete() for key, each in old.named.items() if key not in new.named)
    for key, each in new.named.items():
        if each == (before := old.named.get(key)):
            continue
        if isinstance(each, Set) and isinstance(before, Set):
            yield from each.change_from(before)
        else:
            yield from each.add()
    for chain, rules in new.rules.items():  # after all that they refer to
        if old.rules.get(chain) != rules:
            yield from (rule.append() for rule in rules)
