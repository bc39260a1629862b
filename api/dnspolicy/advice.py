"""What is valid in a policy, but most likely not meant. No I/O."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

from api.dnspolicy.spec import ClusterDNSPolicy, Match, PolicyRule
from api.meta import Key
from api.schema.validate import Fault

_ENDS_WITHOUT_DOT = re.compile(r"(?<!\\)[a-z0-9]\$$")

Scope = tuple[str, str]
"""A name, and whether it stands for `itself` or for the names `below` it."""


def policy_warnings(policies: Iterable[ClusterDNSPolicy]) -> Iterator[tuple[Key, Fault]]:
    """Finds slips and shadowed rules in valid policies that are in force together."""
    earlier: defaultdict[Scope, list[tuple[str, PolicyRule]]] = defaultdict(list)
    for policy in sorted(policies, key=lambda it: (it.spec.priority, it.metadata.name)):
        name = policy.metadata.name
        for position, rule in enumerate(policy.spec.rules):
            for cause in (*_slips(rule), *_shadows(rule, earlier)):
                fault = Fault(("spec", "rules", position), f"rule {rule.name} {cause}")
                yield policy.metadata.key, fault
            if policy.spec.mode == "Enforce" and _takes_all_in_scope(rule):
                for scope in _scopes(rule.match):
                    earlier[scope].append((name, rule))


def team_warnings(policies: Iterable[ClusterDNSPolicy]) -> Iterator[tuple[Key, Fault]]:
    """Does the same for DNSPolicies, of which only those of one namespace shadow each other."""
    ordered = sorted(policies, key=lambda it: it.metadata.key)
    for _, together in groupby(ordered, lambda it: it.metadata.namespace):
        yield from policy_warnings(together)


def _slips(rule: PolicyRule) -> Iterator[str]:
    match = rule.match
    is_narrowed = match.names or match.regex or match.types or rule.dns64 or rule.ttl
    if "." in match.domains and not (is_narrowed or _spares_stub_domains(rule)):
        if rule.discover:
            yield "lets any namespace take any outside name"
        elif rule.forward or match.except_domains:
            yield "takes every outside name, those of stub domains too"
        else:
            yield "takes every name, the cluster's own too"
    if _ENDS_WITHOUT_DOT.search(match.regex):
        yield r"has a regex that ends without the name's final dot: end it with \.$"


def _shadows(rule: PolicyRule, earlier: dict[Scope, list[tuple[str, PolicyRule]]]) -> Iterator[str]:
    """Names the earlier rules that certainly take all that this one could, if there are such."""
    takers: dict[str, None] = {}
    for scope in _scopes(rule.match):
        covering = (each for wider in _covers(scope) for each in earlier.get(wider, ()))
        first = next((each for each in covering if _outdoes(each[1], rule)), None)
        if first is None:
            return
        takers[f"{first[0]}/{first[1].name}"] = None
    yield f"never decides: it is shadowed by {', '.join(list(takers)[:3])}"


def _takes_all_in_scope(rule: PolicyRule) -> bool:
    match = rule.match
    narrowed = match.except_domains or (match.names and match.domains) or _spares_stub_domains(rule)
    leaves_some = rule.rewrite and (rule.rewrite.once or rule.rewrite.needs_namespace)
    return not (narrowed or leaves_some or rule.dns64 or rule.ttl or rule.discover)


def _spares_stub_domains(rule: PolicyRule) -> bool:
    return rule.forward is not None and rule.forward.except_stub_domains


def _outdoes(first: PolicyRule, later: PolicyRule) -> bool:
    if first.forward and not (later.forward or later.discover):
        return False  # it leaves the cluster's names to later rules
    ours, theirs = first.match, later.match
    if theirs.aliases and not (ours.aliases or first.pass_):
        return False
    if first.rewrite and (_plain(first.rewrite.to), "itself") in _scopes(theirs):
        return False  # a name that is rewritten to itself goes on to later rules
    lists = (
        ([each.upper() for each in ours.types], [each.upper() for each in theirs.types]),
        (ours.namespaces, theirs.namespaces),
        (ours.sources, theirs.sources),
    )
    return (
        ours.regex in ("", theirs.regex)
        and set(ours.except_sources) <= set(theirs.except_sources)
        and set(ours.except_types) <= set(theirs.except_types)
        and all(not wide or (narrow and set(narrow) <= set(wide)) for wide, narrow in lists)
    )


def _scopes(match: Match) -> list[Scope]:
    if match.names:
        names = map(_plain, match.names)
        return [(name[2:], "below") if name[0] == "*" else (name, "itself") for name in names]
    domains = map(_plain, match.domains or ["."])
    return [(domain, part) for domain in domains for part in ("itself", "below")]


def _covers(scope: Scope) -> Iterator[Scope]:
    """The scope, and each that holds it."""
    yield scope
    name = scope[0]
    while name:
        name = name.partition(".")[2]
        yield name, "below"


def _plain(name: str) -> str:
    return name.lower().removesuffix(".")
