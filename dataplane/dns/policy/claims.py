"""The names that objects claim, and the action `discover`, which answers them. No I/O."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

import msgspec

from dataplane.dns.message.names import ROOT, Name, closest, lineage, parent, to_text
from dataplane.dns.message.records import ANY, CNAME, NOERROR, Answer, Record, address_record
from dataplane.dns.policy.actions import made_up_soa
from dataplane.dns.policy.rule import Discover
from dataplane.dns.request import Asker

STAR = b"\x01*"
_MAX_JOINED = 16  # objects of one namespace whose addresses make up an answer


class Target(msgspec.Struct, frozen=True, gc=False):
    """Where a name leads: to packed addresses, or else to another name, or nowhere yet."""

    addresses: tuple[bytes, ...] = ()
    alias: Name = b""


class Claim(msgspec.Struct, frozen=True, gc=False):
    """What one object wants for its names."""

    kind: str
    namespace: str
    name: str
    uid: str
    created: str
    target: Target
    inside: Target
    """The target with `clusterIP`."""
    one_label: bool = False
    """Whether its star stands for one label, and not for any number."""
    only_for: str = ""
    """The one namespace whose pods see it, and for which it comes before all other claims."""


class Claims:
    """Gives each name to one namespace.

    In a domain that a namespace was given, only that one counts. Elsewhere the most specific claim
    wins, and of equal ones the first: as saved, or else as seen here, or else the oldest object's.
    An object without an address holds its name too.
    """

    def __init__(self, ttl: int) -> None:
        self._ttl = ttl
        self._held: dict[tuple[Name, str], dict[Claim, int]] = {}
        """How often each claim was added, by its name, which may have a star, and by `only_for`."""
        self.private: dict[Name, set[str]] = {}
        """The namespaces that have a name for themselves."""
        self.order: dict[Name, tuple[str, ...]] = {}
        """The namespaces that claim a name, in the order in which they began to."""
        self._saved: Mapping[str, str] = {}
        self._is_partial = False
        self._owners: Mapping[Name, str] = {}
        self._first: dict[Hashable, list[Claim]] = {}
        """A memo, so that a name with many claims costs a query no more than another."""

    def add(self, name: Name, claim: Claim) -> None:
        """Counts a claim in. An object that two API versions serve makes the same one twice."""
        held = self._held.setdefault((name, claim.only_for), {})
        held[claim] = held.get(claim, 0) + 1
        if claim.only_for:
            self.private.setdefault(name, set()).add(claim.only_for)
        self._first.clear()

    def remove(self, name: Name, claim: Claim) -> None:
        held = self._held[name, claim.only_for]
        held[claim] -= 1
        if not held[claim]:
            del held[claim]
        if not held:
            del self._held[name, claim.only_for]
            self.private.get(name, set()).discard(claim.only_for)
            if not self.private.get(name):
                self.private.pop(name, None)
        self._first.clear()

    def delegate(self, owners: Mapping[Name, str]) -> None:
        """Takes the namespace that each domain was given to."""
        self._owners = owners

    def restore(self, saved: Mapping[str, str], *, is_partial: bool) -> None:
        """Takes the saved order as text. While claims are missing, its holders keep their names."""
        self._saved, self._is_partial = saved, is_partial
        self._first.clear()

    def note_order(self, name: Name, kinds: frozenset[str]) -> bool:
        """Brings `order` in line with the claims of these kinds. Returns whether it has changed."""
        fitting = (it for it in self._held.get((name, ""), ()) if it.kind in kinds)
        old = self.order.pop(name, ())
        if new := tuple(dict.fromkeys(it.namespace for it in self._ranked(name, fitting, old))):
            self.order[name] = new
        self._first.clear()
        return new != old

    def names(self) -> list[Name]:
        return list(dict.fromkeys(name for name, _ in self._held))

    def owner_of(self, name: Name) -> str:
        return self._owners.get(closest(name, self._owners) or b"", "")

    def depends_on_client(self, name: Name, how: Discover) -> bool:
        return how.by_namespace and name in self.private

    def winners(self, name: Name, how: Discover, asker: Asker) -> list[Claim]:
        """Lists the claims that answer the name. A router must not be sent to itself."""
        namespace = "" if asker.is_router else asker.namespace
        if namespace and (own := self._first_of(name, namespace, how.kinds, "", far=False)):
            return [each for each in own[:1] if each.target.addresses]  # another has other ports
        owner = self.owner_of(name)
        for depth, above in enumerate(lineage(name)):
            found = self._first_of(STAR + above if depth else name, "", how.kinds, owner, depth > 1)
            if found:
                if leading := [each for each in found if _leads_on(name, each.target)]:
                    return leading
                owner = found[0].namespace  # it holds the name against others' wildcards too
        return []

    def losers(self, name: Name, how: Discover) -> Iterator[tuple[Claim, Claim | None]]:
        """Yields each claim that has lost the name to another target, with the winner if any."""
        first = self._first_of(name, "", how.kinds, owner := self.owner_of(name), far=False)
        holder, targets = first[0].namespace if first else owner, {it.target for it in first}
        for claim in tuple(self._held.get((name, ""), ())) if holder else ():
            if (
                claim.kind in how.kinds
                and claim.namespace != holder
                and claim.target not in targets
            ):
                yield claim, None if owner else first[0]
        for namespace in tuple(self.private.get(name, ())):
            own = self._first_of(name, namespace, how.kinds, "", far=False)
            yield from ((claim, own[0]) for claim in own[1:])

    def answer(self, name: Name, type_: int, how: Discover, asker: Asker) -> Answer:
        """Joins the winners' addresses. Without any, the answer is the oldest one's alias."""
        winners = self.winners(name, how, asker)
        targets = [each.inside if how.cluster_ip else each.target for each in winners]
        addresses = dict.fromkeys(each for target in targets for each in target.addresses)
        records = [address_record(name, self._ttl, each) for each in addresses]
        records = [each for each in records if type_ in (each.type, ANY)]
        if not addresses:
            records = [Record(name, CNAME, self._ttl, targets[0].alias)]
        soa = [] if records else [made_up_soa(parent(name) or ROOT, self._ttl)]
        return Answer(NOERROR, records, soa, authoritative=True)

    def _first_of(
        self, name: Name, only_for: str, kinds: frozenset[str], owner: str, far: bool
    ) -> list[Claim]:
        """Lists the claims of the owner, or else of the first namespace, oldest first."""
        if (held := self._held.get((name, only_for))) is None:
            return []
        if (key := (name, only_for, kinds, owner, far)) not in self._first:
            fitting = (it for it in held if it.kind in kinds and not (far and it.one_label))
            ranked = self._ranked(name, fitting, self.order.get(name, ()))
            if self._is_partial and not (owner or only_for):
                owner = next(iter(self._saved_for(name)), "")
            theirs = [it for it in ranked if it.namespace == (owner or ranked[0].namespace)]
            theirs.sort(key=lambda it: it.target == Target())
            self._first[key] = theirs[:_MAX_JOINED]
        return self._first[key]

    def _ranked(self, name: Name, claims: Iterable[Claim], seen: Sequence[str]) -> list[Claim]:
        known = dict.fromkeys((*self._saved_for(name), *seen))
        places = {namespace: place for place, namespace in enumerate(known)}
        by_age = sorted(claims, key=_oldest_first)
        return sorted(by_age, key=lambda it: places.get(it.namespace, len(places)))

    def _saved_for(self, name: Name) -> list[str]:
        return self._saved.get(to_text(name), "").split()


def _oldest_first(claim: Claim) -> tuple[object, ...]:
    """Orders all claims, so that replicas agree on those of one second too."""
    return claim.created, claim.namespace, claim.name, claim.kind, repr(claim.target)


def _leads_on(name: Name, target: Target) -> bool:
    """Whether there is a target. A wildcard leaves alone the host name of its own balancer."""
    return bool(target.addresses) or target.alias not in (b"", name)
