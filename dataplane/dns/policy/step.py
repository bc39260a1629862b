"""The step in which the first rule that fits a query decides it."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from dataplane.dns.message.aliases import chain
from dataplane.dns.message.names import MAX_NAME, ROOT, Name, closest
from dataplane.dns.message.records import AAAA, EXISTS, A, Answer
from dataplane.dns.message.response import Response
from dataplane.dns.policy.actions import FixedAnswer, Rewriting
from dataplane.dns.policy.claims import STAR, Claims
from dataplane.dns.policy.rule import Discover, Rule, Unroutable, kinds_of
from dataplane.dns.policy.ruleset import RuleSet
from dataplane.dns.policy.teams import Teams
from dataplane.dns.policy.zonefile import ZoneFile
from dataplane.dns.request import Asker, BoundTtl, Decision, Forward, Request, Trace, Translate
from dataplane.dns.zone.authority import Authority

_MAX_REMEMBERED = 65_536
_MAX_STEPS_OUT_OF_TURN = 100_000  # under a millisecond
_RULES_PER_NAME = 16  # that take as much memory as one more name
_SPARING = Forward, Unroutable, Discover


class Policy:
    def __init__(self, authority: Authority, route_for: Callable[[Name], object]) -> None:
        self.in_force = RuleSet()
        self.teams = Teams({}, {}, authority.domain)
        self.claims = Claims(authority.soas[authority.domain].ttl)
        self._concerning: dict[Name, tuple[Rule, ...]] = {}
        """The rules of the names that were asked lately, and that `suffixes` may match."""
        self._weight = 0
        self._authority = authority
        self._route_for = route_for

    def enforce(self, rules: RuleSet, teams: Teams) -> None:
        hits = self.hits()
        self.in_force, self.teams = rules, teams
        for rule in self._all_rules():
            rule.hits = hits.pop((rule.label, bool(rule.would)), 0)
        self._forget()

    def _all_rules(self) -> Iterator[Rule]:
        return itertools.chain(self.in_force.rules, *self.teams.rules.values())

    def hits(self) -> Counter[tuple[str, bool]]:
        """Counts queries by a rule's label, which rules may share, and by whether it audits."""
        hits: Counter[tuple[str, bool]] = Counter()
        for rule in self._all_rules():
            hits[rule.label, bool(rule.would)] += rule.hits
        return hits

    @property
    def is_on(self) -> bool:
        return bool(self.in_force.rules or self.teams.rules)

    def concerns(self, name: Name) -> bool:
        if self.teams.rules and self.teams.concerns(name):
            return True
        ends = self.in_force.suffixes
        if name[ends.cut :] in ends.tails or name in ends.exact:  # `may_match`, without its call
            return len(name) > MAX_NAME or self.is_costly(name) or bool(self.rules_of(name))
        return self.in_force.for_any_name != ()

    def decide(self, request: Request) -> Decision | None:
        name, type_ = request.question.name, request.question.type
        delegating: tuple[Rule, ZoneFile] | None = None
        for rule in self._fitting(name, type_, request.asker, request.trace):
            if delegating and rule in self.rules_of(delegating[1].apex):
                continue  # only a rule for a part of the zone may take the name from its servers
            if rule.would:
                request.trace.note(rule)
                continue
            decision: Decision | None
            if callable(rule.action):
                groups = partial(rule.match.groups, name, request.asker.namespace)
                decision = rule.action(name, type_, groups)
                if decision is None:
                    if isinstance(rule.action, ZoneFile) and not self._is_ours(name):
                        delegating = rule, rule.action
                    continue
            elif isinstance(rule.action, Discover):
                decision = self.claims.answer(name, type_, rule.action, request.asker)
            else:
                decision = rule.action
            if not isinstance(decision, request.barred):
                request.trace.note(rule)
                if rule.is_team_set and not (isinstance(decision, Answer) and not decision.records):
                    request.trace.is_team_set = True
                return decision
        return self._delegated(request, *delegating) if delegating else None

    def has_ruled_alias(self, response: Response) -> bool:
        """Whether a rule with `aliases` may take one of its aliases, for some type and asker."""
        return any(
            self.is_costly(name) or any(rule.match.aliases for rule in self.rules_of(name))
            for name, _ in chain(response.name, response.answer().records)
        )

    def first_ruled_alias(self, request: Request, aliases: Sequence[Name]) -> Name | None:
        """Finds the first of an upstream's aliases that a rule with `aliases` takes.

        A `pass` for a name exempts all that it leads to from the rules after that `pass`.
        """
        type_, asker, positions = request.question.type, request.asker, self.in_force.positions
        if not any(rule.match.aliases for name in aliases for rule in self.rules_of(name)):
            return None
        passes: list[Rule] = []
        for is_alias, name in enumerate((request.question.name, *aliases)):
            for rule in self._fitting(name, type_, asker, request.trace):
                if rule not in positions or any(
                    positions[it] <= positions[rule] and _holds_for(it, rule) for it in passes
                ):
                    continue
                if rule.action is None:
                    passes.append(rule)
                elif is_alias and rule.would:
                    request.trace.note(rule)
                elif is_alias:
                    return name
        return None

    def _delegated(self, request: Request, rule: Rule, zone: ZoneFile) -> Decision | None:
        name = request.question.name
        route = self._route_for(name)
        if route is None or route is not self._route_for(zone.apex):
            return None  # a stub domain within the zone has it, or may turn out to
        request.trace.note(rule)
        return zone.delegate(name)

    def _fitting(self, name: Name, type_: int, asker: Asker, trace: Trace) -> Iterator[Rule]:
        """Yields the rules that fit: the cluster's, the asker's namespace's, the name's owner's."""
        yield from self._fitting_among(self.rules_of(name), name, type_, asker, trace)
        if not (self.teams.rules and self.teams.concerns(name)):
            return
        # A namespace has no say in a part of its domain that was given to another.
        owners = self.teams.owners_of(name)
        for enforces in self.teams.own_rules_for(name, type_, owners):
            trace.note_client(changes_answer=enforces)
        namespaces = [] if asker.namespace in owners else [asker.namespace]
        for namespace in namespaces if self._is_ours(name) else namespaces + owners[:1]:
            rules = self.teams.concerning(namespace, name)
            for rule in self._fitting_among(rules, name, type_, asker, trace):
                if rule.action is None and not rule.would:  # it ends only its namespace's rules
                    trace.note(rule)
                    break
                yield rule

    def _fitting_among(
        self, rules: Iterable[Rule], name: Name, type_: int, asker: Asker, trace: Trace
    ) -> Iterator[Rule]:
        """Yields the rules that fit. Of a policy that audits, only up to the one that decides."""
        audited = ""
        for rule in rules:
            if not rule.match.fits(type_, None):
                continue
            if isinstance(rule.action, _SPARING) and self._is_spared(name, rule):
                continue
            if isinstance(rule.action, Translate) and type_ != AAAA:
                continue
            if rule.match.depends_on_client:
                trace.note_client(changes_answer=not rule.would)
                if not rule.match.fits(type_, asker):
                    continue
            if isinstance(rule.action, Discover) and not self._is_claimed(name, rule, asker, trace):
                continue
            if rule.would:
                policy = rule.label.rpartition("/")[0]
                if policy == audited or _passes_on(rule, name, asker):
                    continue
                if not isinstance(rule.action, Translate | BoundTtl):  # later rules still apply
                    audited = policy
            yield rule

    def _is_claimed(self, name: Name, rule: Rule, asker: Asker, trace: Trace) -> bool:
        assert isinstance(rule.action, Discover)
        if self.claims.depends_on_client(name, rule.action):
            trace.note_client(changes_answer=not rule.would)
        return bool(self.claims.winners(name, rule.action, asker))

    def _enforced(self, name: Name, type_: int, asker: Asker) -> Iterator[Rule]:
        fitting = self._fitting(name, type_, asker, Trace())
        return (
            rule for rule in fitting if not rule.would and not isinstance(rule.action, BoundTtl)
        )

    def treats_families_apart(self, path: Sequence[Name], asker: Asker) -> bool:
        """Whether searches for A and for AAAA could end at different names of the path."""
        if not self.is_on:
            return False
        old, new = (
            [next(self._enforced(name, type_, asker), None) for name in path] for type_ in (A, AAAA)
        )
        return old[:-1] != new[:-1] and not (_hides_all(old) or _hides_all(new))

    def rules_of(self, name: Name) -> tuple[Rule, ...]:
        """Returns the rules that take the name for some type and asker."""
        if not self.in_force.suffixes.may_match(name):
            return self.in_force.for_any_name
        rules = self._concerning.get(name)
        if rules is None:
            if self._weight >= _MAX_REMEMBERED:
                self._forget()
            self._concerning[name] = rules = self.in_force.concerning(name)
            self._weight += 1 + len(rules) // _RULES_PER_NAME
        return rules

    def kinds_for(self, name: Name) -> frozenset[str]:
        """Returns the kinds whose claims to the name count. A wildcard can reach into any rule."""
        rules = self.rules_of(name)
        # What is only audited must not get a place in line before what is answered.
        kinds = kinds_of(rule for rule in rules if not rule.would) or kinds_of(rules)
        return kinds or (self.in_force.kinds if name.startswith(STAR) else frozenset())

    def is_costly(self, name: Name) -> bool:
        """Whether the regexes could take so long over this name that it must wait for its turn."""
        steps = len(name) * self.in_force.regex_size
        if steps <= _MAX_STEPS_OUT_OF_TURN or name in self._concerning:
            return False
        return self.in_force.suffixes.may_match(name)

    def _forget(self) -> None:
        self._concerning.clear()
        self._weight = 0

    def _is_spared(self, name: Name, rule: Rule) -> bool:
        """Whether `forward` or `discover` leaves the name alone, as ours or a stub domain's."""
        if isinstance(rule.action, Forward) and rule.action.except_stub_domains:
            route = self._route_for(name)  # None while the stub domains are not known
            domain = closest(name, rule.match.domains) or ROOT
            if route is None or route is not self._route_for(domain):
                return True
        return self._is_ours(name)

    def _is_ours(self, name: Name) -> bool:
        authority = self._authority
        if authority.has(name):
            return True
        return not authority.complete and authority.lookup(name, EXISTS) is not None


def _passes_on(rule: Rule, name: Name, asker: Asker) -> bool:
    """Whether it would rewrite the name to itself, and so leave it to later rules."""
    action = rule.action
    groups = partial(rule.match.groups, name, asker.namespace)
    return isinstance(action, Rewriting) and action(name, A, groups) is None


def _holds_for(rule: Rule, other: Rule) -> bool:
    """Whether a rule has an effect on another. One that audits has, only within its policy."""
    return not rule.would or rule.label.rpartition("/")[0] == other.label.rpartition("/")[0]


def _hides_all(rules: Sequence[Rule | None]) -> bool:
    return all(it and isinstance(it.action, FixedAnswer) and not it.action.records for it in rules)
