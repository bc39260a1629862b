"""The rules of namespaces, which only their own pods and the names of their domains ever meet.

They are not in a `RuleSet`, so that no query is tried on the rules of a third namespace.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from dataplane.dns.message.names import ROOT, Name, closest, lineage
from dataplane.dns.policy.ranges import RangeIndex
from dataplane.dns.policy.rule import Match, Rule, regex_subject
from dataplane.dns.policy.suffixes import domain_of_regex

_EVERY_TYPE = -1


class Teams:
    def __init__(
        self, rules: Mapping[str, Sequence[Rule]], owners: Mapping[Name, str], domain: Name
    ) -> None:
        """Takes each namespace's rules in order, each given domain's owner, and the cluster's."""
        self.rules = rules
        self._owners = owners
        self._domain = domain
        matches = (rule.match for each in rules.values() for rule in each)
        self.ranges = RangeIndex(it for m in matches for it in (m.sources, m.except_sources))
        self._listed: tuple[dict[bool, _Listed], dict[bool, _Listed]] = {}, {}
        """By whether a name is in the cluster's domain, and then by whether the rules enforce."""
        for namespace, listed in rules.items():
            alone = frozenset([namespace])
            for rule in listed:
                self._file(rule, alone)

    def _file(self, rule: Rule, namespace: frozenset[str]) -> None:
        match, enforces = rule.match, not rule.would
        for is_exact, names in ((True, match.names), (False, tops_of(match))):
            for name in names:
                sides = {name.endswith(self._domain)}
                if not is_exact and holds(name, self._domain, match):
                    sides.add(True)
                for side in sides:
                    listed = self._listed[side].setdefault(enforces, _Listed())
                    listed.add(name, is_exact, match.types, namespace)

    def concerns(self, name: Name) -> bool:
        """Whether a rule may take the name. A True can be wrong, but a False cannot."""
        for each in self._listed[name.endswith(self._domain)].values():
            if each.types_of_any_name or name in each.exact or closest(name, each.within):
                return True
        return False

    def owners_of(self, name: Name) -> list[str]:
        """Lists the namespaces that were given a domain with this name in it, the closest first."""
        return [self._owners[each] for each in lineage(name) if each in self._owners]

    def own_rules_for(self, name: Name, type_: int, owners: Collection[str]) -> Iterator[bool]:
        """Yields True if a rule for one namespace's pods may take a query, False if one audits."""
        listed = self._listed[name.endswith(self._domain)]
        return (enforces for enforces, it in listed.items() if it.has(name, type_, owners))

    def concerning(self, namespace: str, name: Name) -> Iterator[Rule]:
        """Yields the namespace's rules that take the name for some type and asker, in order."""
        return (rule for rule in self.rules.get(namespace, ()) if takes_name(rule.match, name))


class _Listed:
    """The names that some rules list, with the namespaces of those rules."""

    def __init__(self) -> None:
        self.exact: dict[Name, frozenset[str]] = {}
        self.within: dict[Name, frozenset[str]] = {}
        self.types_of_any_name: set[int] = set()

    def add(
        self, name: Name, is_exact: bool, types: Collection[int], namespace: frozenset[str]
    ) -> None:
        if name == ROOT:
            self.types_of_any_name.update(types or [_EVERY_TYPE])
        else:
            index = self.exact if is_exact else self.within
            index[name] = index[name] | namespace if name in index else namespace

    def has(self, name: Name, type_: int, besides: Collection[str]) -> bool:
        if not self.types_of_any_name.isdisjoint((type_, _EVERY_TYPE)):
            return True
        listing = self.exact.get(name), *map(self.within.get, lineage(name))
        return any(namespace not in besides for each in listing for namespace in each or ())


def takes_name(match: Match, name: Name) -> bool:
    regex = match.regex
    return match.fits_name(name) and (regex is None or bool(regex.search(regex_subject(name))))


def tops_of(match: Match) -> Collection[Name]:
    """Lists domains that hold all names which fit, apart from the exact ones."""
    if match.names or match.below:
        return match.below
    if match.domains and ROOT not in match.domains:
        return match.domains
    return [ROOT if match.regex is None else domain_of_regex(match.regex.pattern.decode())]


def holds(top: Name, domain: Name, match: Match) -> bool:
    """Whether one of a match's tops has the whole of a domain in it, which is not excepted."""
    return top in lineage(domain) and not closest(domain, match.except_domains)
