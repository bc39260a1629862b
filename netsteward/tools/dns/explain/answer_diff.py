"""Which known names get another answer under other policies, and for whom. No I/O."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from ipaddress import ip_network
from itertools import chain, product

from msgspec.structs import replace

from api.dnspolicy.parse import parse_zone
from api.dnspolicy.spec import ClusterDNSPolicySpec, PolicyRule
from api.wording import some
from controllers.dns.explain import Explainer, Explanation
from dataplane.dns.message.names import to_text
from dataplane.dns.message.records import type_name
from dataplane.dns.policy.ranges import RangeIndex
from dataplane.dns.policy.rule import Match
from netsteward.tools.shared import output
from netsteward.tools.shared.output import Report, count

_MAX_LOOKUPS = 400_000  # about half a minute
_ROWS_SHOWN = 50
_ADDRESS_TYPES = "A", "AAAA"
_ELSEWHERE = b"\0"  # an address that no range holds

Names = Mapping[str, Collection[str]]
"""Names with a final dot, and the types beyond addresses that are worth asking for."""
_Group = tuple[str, ...]
"""Namespaces, or ranges, that all rules treat alike. The empty group is all others."""


class AnswerChange(Report):
    name: str
    types: list[str]
    clients: str
    before: str
    after: str
    audit: bool = False
    """Whether it is only what a policy in Audit would do."""


class AnswerDiff(Report):
    changes: list[AnswerChange]
    untried: int = 0
    """Names that were too many to try."""
    alias_rules: tuple[str, ...] = ()
    """New, changed or removed rules with `aliases`. Only upstreams know the names they take."""

    def show(self) -> None:
        rows = [
            (it.name, ",".join(it.types), it.clients, it.before, it.after + " (audit)" * it.audit)
            for it in self.changes
        ]
        output.table(("NAME", "TYPES", "FOR", "BEFORE", "AFTER"), rows[:_ROWS_SHOWN])
        names = {each.name for each in self.changes if not each.audit}
        hidden = "; -o json lists all" if len(rows) > _ROWS_SHOWN else ""
        untried = f"; {count(self.untried, 'name')} too many to try" if self.untried else ""
        output.line(f"{count(len(names), 'known name')} would get another answer{hidden}{untried}")
        if self.alias_rules:
            rules = some(self.alias_rules)
            output.line(f"Not shown: names whose CNAMEs lead to {rules}. mode: Audit counts those.")


def edited_names(old: ClusterDNSPolicySpec, new: ClusterDNSPolicySpec) -> Names:
    """The names that either spec mentions. If only their lists differ, those that differ."""
    if _without_lists(old) != _without_lists(new):
        return mentioned([*old.rules, *new.rules])
    edited = []
    for was, rule in zip(old.rules, new.rules, strict=True):
        names = tuple(set(was.match.names) ^ set(rule.match.names))
        domains = tuple(set(was.match.domains) ^ set(rule.match.domains))
        if names or domains:
            edited.append(_with_lists(rule, names, domains))
    return mentioned(edited)


def mentioned(rules: Iterable[PolicyRule]) -> Names:
    """The names that the rules mention. `*.example.` stands for the names below a domain."""
    found: defaultdict[str, set[str]] = defaultdict(set)
    for rule in rules:
        match, records = rule.match, rule.answer.records if rule.answer else ()
        domains = [each.removesuffix(".") for each in (*match.domains, *match.except_domains)]
        below = (f"*.{each}" for each in domains or ([] if match.names else [""]))
        types = [each.upper() for each in (*match.types, *(it.type for it in records))]
        for name in filter(None, (*match.names, *domains, *below)):
            found[name.lower().removesuffix(".") + "."].update(types)
        if rule.zone:
            for record in (it for top in match.domains for it in parse_zone(rule.zone.file, top)):
                found[to_text(record.name)].add(type_name(record.type))
    return dict(sorted(found.items()))


def answer_diff(
    before: Explainer, after: Explainer, names: Names, *, audit: bool = False
) -> AnswerDiff:
    rules = (it for each in (before, after) for it in each.pipeline.policy.in_force.rules)
    matches = [rule.match for rule in rules if not rule.would]
    lookups = _Lookups(before, after, [*matches, *_team_matches(before, after)])
    changes: list[AnswerChange] = []
    tried = 0
    for name, types in names.items():
        if lookups.made > _MAX_LOOKUPS:
            break
        tried += 1
        rows: defaultdict[tuple[str, str, str], list[str]] = defaultdict(list)
        for type_ in dict.fromkeys((*_ADDRESS_TYPES, *sorted(types))):
            with suppress(ValueError):  # too long, with a star before it
                for change in lookups.changes(name, type_):
                    rows[change].append(type_)
        changes += (AnswerChange(name, it, *row, audit) for row, it in rows.items())
    return AnswerDiff(changes, len(names) - tried)


def _team_matches(before: Explainer, after: Explainer) -> Iterator[Match]:
    """Yields what sets clients apart for DNSPolicies: each namespace, and what its rules name."""
    for explainer in (before, after):
        for namespace, rules in explainer.pipeline.policy.teams.rules.items():
            yield Match(namespaces=frozenset([namespace]))
            yield from (rule.match for rule in rules if rule.match.depends_on_client)


class _Lookups:
    """Asks both explainers, as one client of each kind that the rules tell apart."""

    def __init__(self, before: Explainer, after: Explainer, matches: Sequence[Match]) -> None:
        self.made = 0
        self._explainers = before, after
        self._namespaces, self._places = _namespace_groups(matches), _range_groups(matches)
        private = (it.pipeline.policy.claims.private.values() for it in self._explainers)
        apart = set[str]().union(*chain(*private))
        if any(match.any_namespace for match in matches):
            apart.update(after.namespaces)
        if apart:
            self._namespaces = [(), *((each,) for each in sorted(apart.union(*self._namespaces)))]

    def changes(self, name: str, type_: str) -> Iterator[tuple[str, str, str]]:
        """Yields clients in words, with their old answer and their new one."""
        clients = defaultdict(list)
        for client in product(self._namespaces, self._places):
            old, new = (self._explain(each, name, type_, *client) for each in self._explainers)
            clients[_show_answers(old, new)].append(client)
            if not (old.depends_on_client or new.depends_on_client):
                break
        for (was, now), some_clients in clients.items():
            if was != now:
                whom = "everyone" if len(clients) == 1 else self._show_clients(some_clients)
                yield whom, was, now

    def _explain(
        self, explainer: Explainer, name: str, type_: str, namespaces: _Group, ranges: _Group
    ) -> Explanation:
        self.made += 1
        explainer.know_namespace(min(namespaces, default=""))
        return explainer.explain(name, type_, self._places[ranges])

    def _show_clients(self, clients: Iterable[tuple[_Group, _Group]]) -> str:
        places_of: defaultdict[_Group, list[_Group]] = defaultdict(list)
        for namespaces, ranges in clients:
            places_of[namespaces].append(ranges)
        alike: defaultdict[tuple[_Group, ...], list[_Group]] = defaultdict(list)
        for namespaces, places in places_of.items():
            alike[tuple(places)].append(namespaces)
        phrases = (
            [*_phrase(groups, self._namespaces, "namespace "), *self._show_places(where)]
            for where, groups in alike.items()
        )
        return "; ".join(f"clients {' and '.join(each)}" for each in phrases)

    def _show_places(self, chosen: Collection[_Group]) -> Iterator[str]:
        """Words for the chosen ranges, and for narrower ones that are an exception to them."""
        is_outside = () in chosen
        listed = [group for group in self._places if (group in chosen) != is_outside]
        index = RangeIndex([frozenset(ip_network(each) for group in listed for each in group)])
        rest = (it for it, at in self._places.items() if it not in listed and index.holding(at))
        inner = some([each for group in rest for each in group])
        for phrase in _phrase(chosen, self._places, ""):
            yield f"{phrase} (apart from {inner})" if inner else phrase


def _with_lists(rule: PolicyRule, names: tuple[str, ...], domains: tuple[str, ...]) -> PolicyRule:
    return replace(rule, match=replace(rule.match, names=names, domains=domains))


def _without_lists(spec: ClusterDNSPolicySpec) -> ClusterDNSPolicySpec:
    """Blanks each list whose entries stand for themselves: a rule's only one, and no origin."""
    rules = (
        _with_lists(rule, ("",) * bool(rule.match.names), ("",) * bool(rule.match.domains))
        if not rule.zone and not (rule.match.names and rule.match.domains)
        else rule
        for rule in spec.rules
    )
    return replace(spec, rules=tuple(rules))


def _namespace_groups(matches: Sequence[Match]) -> list[_Group]:
    lists: defaultdict[str, list[int]] = defaultdict(list)
    for position, match in enumerate(matches):
        for namespace in match.namespaces:
            lists[namespace].append(position)
    groups: defaultdict[tuple[int, ...], list[str]] = defaultdict(list)
    for namespace in sorted(lists):
        groups[tuple(lists[namespace])].append(namespace)
    return [(), *map(tuple, groups.values())]


def _range_groups(matches: Sequence[Match]) -> dict[_Group, bytes]:
    """Groups the ranges that all rules treat alike, each with an address of its own."""
    lists = {each for match in matches for each in (match.sources, match.except_sources)}
    index, tried = RangeIndex(lists), set[bytes]()
    groups: dict[object, tuple[list[str], bytes]] = {}
    for each in sorted(set().union(*lists), key=lambda it: (-it.prefixlen, str(it))):
        addresses = [each[at].packed for at in (0, each.num_addresses // 2, -1)]
        if address := next((it for it in addresses if it not in tried), None):
            groups.setdefault(index.holding(address), ([], address))[0].append(str(each))
        tried.update(addresses)
    return {(): _ELSEWHERE} | {tuple(ranges): address for ranges, address in groups.values()}


def _show_answers(old: Explanation, new: Explanation) -> tuple[str, str]:
    """Puts both in words, with their TTLs if nothing else differs."""
    was, now = _show_answer(old), _show_answer(new)
    if was != now or not old.records:
        return was, now
    before, after = (min(record.ttl for record in each.records) for each in (old, new))
    return f"{was} (TTL {before})", f"{now} (TTL {after})"


def _show_answer(found: Explanation) -> str:
    records = sorted(f"{type_name(each.type)} {each.value}" for each in found.records)
    if (sent := found.forwarded) is None:
        rcode = [] if found.rcode == "NOERROR" else [str(found.rcode)]
        return ", ".join(records + rcode) or "no records"
    servers = ", ".join(sent.show_servers()) or "the default upstreams"
    over = "" if sent.transport == "UDP" else f" over {sent.transport}"
    return ", ".join([*records, *found.detours, f"forwarded to {servers}{over}"])


def _phrase(chosen: Collection[_Group], groups: Collection[_Group], noun: str) -> Iterator[str]:
    if () not in chosen:
        yield f"in {noun}{some([each for group in chosen for each in group])}"
    elif others := [each for group in groups if group not in chosen for each in group]:
        yield f"outside {noun}{some(others)}"
