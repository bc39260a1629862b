"""All rules in force, indexed so that finding those of a name does not depend on their number."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.message.names import ROOT, Name, lineage
from dataplane.dns.policy.packed import NameIndex
from dataplane.dns.policy.ranges import RangeIndex
from dataplane.dns.policy.rule import Match, Rule, kinds_of, regex_subject
from dataplane.dns.policy.suffixes import SuffixFilter
from dataplane.dns.policy.zonefile import ZoneFile
from dataplane.dns.request import Forward

_SET_INSTRUCTIONS = 10_000  # RE2's default memory is ample for a set of this size


class RuleSet:
    def __init__(
        self,
        rules: Sequence[Rule] = (),
        max_suffixes: int = 20_000,
        before: "RuleSet | None" = None,
    ) -> None:
        """Indexes the rules. With `before`, only the lists of names that it lacks cost time."""
        self.rules = rules
        matches = [rule.match for rule in rules]
        self.ranges = RangeIndex(
            ranges for match in matches for ranges in (match.sources, match.except_sources)
        )
        self.for_aliases = any(match.aliases for match in matches)
        self.positions = {
            rule: position
            for position, rule in enumerate(rules if self.for_aliases else ())
            if rule.match.aliases or rule.action is None
        }
        """Of the rules that take aliases, and of each `pass` that could exempt a name from them."""
        self.kinds = kinds_of(rules)
        self.regex_size = sum(match.regex_size for match in matches)
        self.forwardings = {each for rule in rules if not rule.would for each in _forwardings(rule)}
        self._regex_sets = list(_regex_sets(rules))
        # A rule with a regex is found by its regex alone.
        plain = [(position, it) for position, it in enumerate(matches) if it.regex is None]
        exact, within = (before._exact, before._within) if before else (None, None)
        self._exact: NameIndex = NameIndex([(at, match.names) for at, match in plain], exact)
        self._within: NameIndex = NameIndex([(at, _tops(match)) for at, match in plain], within)
        self.suffixes = SuffixFilter(matches, max_suffixes)
        self.for_any_name = tuple(rules[position] for position, it in plain if ROOT in _tops(it))
        """The rules that concern a name which `suffixes` rules out."""

    def concerning(self, name: Name) -> tuple[Rule, ...]:
        """Returns the rules that take this name for some type and asker, in order."""
        positions = set(self._exact.positions(name))
        for ancestor in lineage(name):
            positions.update(self._within.positions(ancestor))
        if self._regex_sets:
            subject = regex_subject(name)
            for regexes, members in self._regex_sets:
                if found := regexes.Match(subject):
                    positions.update(members[index] for index in found)
        if not positions:
            return ()
        rules = (self.rules[position] for position in sorted(positions))
        return tuple(rule for rule in rules if rule.match.fits_name(name))


def _forwardings(rule: Rule) -> Collection[Forwarding]:
    if isinstance(rule.action, Forward) and rule.action.forwarding:
        return [rule.action.forwarding]
    return rule.action.forwardings if isinstance(rule.action, ZoneFile) else ()


def _tops(match: Match) -> Collection[Name]:
    """Returns domains that hold all names which fit, apart from the exact ones."""
    return match.below if match.names or match.below else match.domains or (ROOT,)


def _regex_sets(rules: Sequence[Rule]) -> Iterator[tuple[Any, list[int]]]:
    """Yields automata that each try many regexes in one pass, with their rules' positions."""
    batches: defaultdict[int, list[int]] = defaultdict(list)
    instructions = 0
    for position, rule in enumerate(rules):
        if rule.match.regex is not None:
            instructions += rule.match.regex_size
            batches[instructions // _SET_INSTRUCTIONS].append(position)
    for members in batches.values():
        import re2

        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        regexes = re2.Set.SearchSet(options)
        for position in members:
            regexes.Add(rules[position].match.regex.pattern)
        regexes.Compile()
        yield regexes, members
