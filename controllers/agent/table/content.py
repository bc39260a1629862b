"""What our table holds, as parts that can change one by one. No I/O."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property

from dataplane.nft.compile import lookups, render
from dataplane.nft.compile.render import Section
from dataplane.nft.model.failsafes import Failsafes
from dataplane.nft.netlink.objects import Object

Sections = Mapping[str, Section]
AddressSets = Mapping[str, Sequence[Object]]

FAILSAFES = "failsafes"
"""The key of the failsafes, among the keys of sections and AddressSets."""
PROBES, ENDPOINTS, PUBLISHED = "fwprobes", "fwendpoints", "fwpublished"
KUBELET = {
    PROBES: "probes of the kubelet",
    ENDPOINTS: "endpoints of the API server",
    PUBLISHED: "published address of the API server",
}
"""The names of the sections that hold the kubelet's failsafes, by their keys."""


@dataclass(frozen=True)
class Content:
    objects: Sequence[Object] = ()
    sections: Sections = field(default_factory=dict)
    failsafes: Failsafes | None = None
    """None in a table that an earlier agent left."""
    sets: AddressSets = field(default_factory=dict)

    @classmethod
    def of(cls, sections: Sections, failsafes: Failsafes, sets: AddressSets) -> "Content":
        """The table with these sections, and with those of the sets that they need."""
        needed = {key for each in sections.values() for key in each.needs}
        needed.update(*(each.selection.needs for each in sections.values() if each.selection))
        needed |= {lookups.KEY for each in sections.values() if each.name_lists}
        sets = {key: objects for key, objects in sets.items() if key in needed}
        shared = (item for objects in sets.values() for item in objects)
        return cls(render.table(sections.values(), failsafes, shared), sections, failsafes, sets)

    @classmethod
    def inherited(cls, objects: Sequence[Object]) -> "Content":
        sections = {each.key: each for each in render.sections_in(objects)}
        return cls(objects, sections, None, render.address_sets_in(objects))

    @cached_property
    def scope(self) -> lookups.Scope:
        lists = frozenset(it for each in self.sections.values() for it in each.name_lists)
        part = self.sets.get(lookups.KEY, ())
        return lookups.Scope(lists, lookups.pods_in(part), bool(part))

    @property
    def egress_stops(self) -> list[str]:
        return [name for each in self.sections.values() for name in each.egress_stops]


@dataclass(frozen=True)
class Wanted:
    sections: Sections
    failsafes: Failsafes
    sets: AddressSets = field(default_factory=dict)
    """A set that is not here keeps its members for as long as a section needs it."""
    waiting: Callable[[Set[str]], Mapping[str, str]] = lambda left_out: {}
    """Given the parts that a change leaves out: the sections that need one, with its key."""

    def differences_from(self, old: "Wanted") -> set[str]:
        """The keys of the parts that were not wanted like this before."""
        keys = _differences(self.sections, old.sections)
        keys |= {key for key, members in self.sets.items() if old.sets.get(key) != members}
        return keys if self.failsafes == old.failsafes else keys | {FAILSAFES}

    def lacking_in(self, held: Content) -> set[str]:
        """The keys of the parts that are not as wanted."""
        keys = _differences(self.sections, held.sections)
        keys |= {
            key for key, members in held.sets.items() if self.sets.get(key, members) != members
        }
        if held.scope.lists and lookups.KEY in self.sets.keys() - held.sets.keys():
            keys.add(lookups.KEY)
        if held.objects and held.failsafes != self.failsafes:
            keys.add(FAILSAFES)
        return keys

    def applied_to(self, held: Content, keys: Set[str]) -> Content:
        sections = {key: each for key, each in held.sections.items() if key not in keys}
        sections |= {key: each for key, each in self.sections.items() if key in keys}
        kept_sets = {key: each for key, each in held.sets.items() if key not in keys}
        failsafes = held.failsafes if held.objects and FAILSAFES not in keys else None
        return Content.of(sections, failsafes or self.failsafes, {**self.sets, **kept_sets})


def _differences(one: Sections, other: Sections) -> set[str]:
    return {key for key in {*one, *other} if one.get(key) is not other.get(key)}
