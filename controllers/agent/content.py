"""What our table holds, as parts that can change one by one. No I/O."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from dataplane.nft import render
from dataplane.nft.failsafes import Failsafes
from dataplane.nft.objects import Object
from dataplane.nft.render import Section

Sections = Mapping[str, Section]
AddressSets = Mapping[str, Sequence[Object]]

FAILSAFES = "failsafes"
"""Their key, among the keys of sections and AddressSets."""


@dataclass(frozen=True)
class Content:
    objects: Sequence[Object] = ()
    sections: Sections = field(default_factory=dict)
    failsafes: Failsafes | None = None
    """None in a table that an earlier agent left."""
    sets: AddressSets = field(default_factory=dict)

    @classmethod
    def of(
        cls, sections: Sections, failsafes: Failsafes, sets: AddressSets | None = None
    ) -> "Content":
        """Of `sets`, it keeps those that a section needs."""
        needed = {key for each in sections.values() for key in each.needs}
        sets = {key: objects for key, objects in (sets or {}).items() if key in needed}
        shared = (item for objects in sets.values() for item in objects)
        return cls(render.table(sections.values(), failsafes, shared), sections, failsafes, sets)

    @classmethod
    def inherited(cls, objects: Sequence[Object]) -> "Content":
        sections = {each.key: each for each in render.sections_in(objects)}
        return cls(objects, sections, None, render.address_sets_in(objects))


@dataclass(frozen=True)
class Wanted:
    sections: Sections
    failsafes: Failsafes
    sets: AddressSets = field(default_factory=dict)
    """A set that is not here keeps its members for as long as a section needs it."""

    def lacking_in(self, held: Content) -> set[str]:
        """The keys of the parts that are not as wanted."""
        sections = {*self.sections, *held.sections}
        keys = {key for key in sections if self.sections.get(key) is not held.sections.get(key)}
        keys |= {
            key for key, members in held.sets.items() if self.sets.get(key, members) != members
        }
        if held.objects and held.failsafes != self.failsafes:
            keys.add(FAILSAFES)
        return keys

    def applied_to(self, held: Content, keys: Set[str]) -> Content:
        sections = {key: each for key, each in held.sections.items() if key not in keys}
        sections |= {key: each for key, each in self.sections.items() if key in keys}
        kept_sets = {key: each for key, each in held.sets.items() if key not in keys}
        failsafes = held.failsafes if held.objects and FAILSAFES not in keys else None
        return Content.of(sections, failsafes or self.failsafes, {**self.sets, **kept_sets})
