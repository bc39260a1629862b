"""For whom the rules of a DNSPolicy apply, and why one of them cannot. No I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from api.dnsconfig import DnsConfig
from controllers.dns.delegation import Delegations
from controllers.dns.policy.guard import ClusterNames
from dataplane.dns.message.names import ROOT, Name, child, closest, from_text, lineage, to_text
from dataplane.dns.message.records import A
from dataplane.dns.policy.actions import FixedAnswer, Rewriting
from dataplane.dns.policy.rule import Match, Rule
from dataplane.dns.policy.ruleset import RuleSet
from dataplane.dns.policy.teams import holds, takes_name, tops_of
from dataplane.dns.policy.zonefile import ZoneFile
from dataplane.dns.request import Forward

_ANY_LABEL = b"\1*"  # which no rule can list


@dataclass(frozen=True)
class Surroundings:
    """All beyond its own policies that decides what a namespace's rules do."""

    cluster: ClusterNames
    delegations: Delegations
    cluster_rules: RuleSet
    config: DnsConfig
    behind_cache: bool

    @cached_property
    def domain(self) -> Name:
        return from_text(self.cluster.domains[0])

    def is_local(self, rule: Rule, namespace: str) -> bool:
        """Whether the rule takes names that were not given to its namespace."""
        return not all(self._is_given(each, namespace) for each in _listed(rule.match))

    def is_too_wide(self, rule: Rule) -> bool:
        """Whether it would leave the node cache nothing to keep, for the pods of any namespace."""
        match, services = rule.match, child("svc", self.domain)
        return self.behind_cache and any(
            top in (ROOT, services) or holds(top, self.domain, match) for top in tops_of(match)
        )

    def obstacle(self, rule: Rule, namespace: str, earlier: Sequence[Rule]) -> str | None:
        """Says why a rule can take no query, if that is certain. `earlier` are its namespace's."""
        if self.is_too_wide(rule):
            return (
                "for so many names, the node cache could keep no answer for any namespace: "
                "list names or domains, or ask for the rule in a ClusterDNSPolicy"
            )
        tops = set(tops_of(rule.match))
        given = (it for it, owner in self.delegations.owners.items() if owner == namespace)
        holds_given = any(closest(each, tops) for each in given)
        is_shared = holds_given or any(self._is_given(it, namespace) for it in _listed(rule.match))
        if not is_shared and namespace not in (rule.match.namespaces or [namespace]):
            return f"match.namespaces lacks {namespace}, and that was given none of these names"
        causes = []
        for name, top in self._samples(rule.match):
            if not holds_given and (why := self._why_withheld(name, namespace)):
                causes.append(why)
                continue
            before = [*self.cluster_rules.concerning(name)]
            before += (each for each in earlier if takes_name(each.match, name))
            for other in before:
                clients = other.match.namespaces
                is_asked = not clients or (namespace in clients and not is_shared)
                if is_asked and _covers(other.match, rule.match, top) and self._ends(other, name):
                    causes.append(f"{other.label} comes first, and takes all its queries")
                    break
            else:
                return None
        return next(iter(causes), None)

    def _why_withheld(self, name: Name, namespace: str) -> str | None:
        """Says why a namespace has no say in a name of its own domain, even for its own pods."""
        if not self._is_given(name, namespace):
            return None
        owners, config = self.delegations.owners, self.config
        if (owner := owners[closest(name, owners) or ROOT]) != namespace:
            return f"its names were given to the namespace {owner}"
        host, *above = (to_text(each)[:-1] for each in lineage(name))
        is_host = host in config.hosts or any(each in config.wildcard_hosts for each in above)
        return "the ConfigMap's hosts have its names" if is_host else None

    def _is_given(self, name: Name, namespace: str) -> bool:
        return any(self.delegations.owners.get(each) == namespace for each in lineage(name))

    def _samples(self, match: Match) -> Iterator[tuple[Name, Name | None]]:
        """Yields a name for each that is listed, and one with its domain for those below that."""
        yield from ((name, None) for name in match.names)
        for top in tops_of(match):
            if not match.below:
                yield top, None
            yield _ANY_LABEL + top, top
            if holds(top, self.domain, match):
                yield _ANY_LABEL + self.domain, self.domain

    def _ends(self, rule: Rule, name: Name) -> bool:
        """Whether no later rule sees a query that fits this one."""
        action = rule.action
        if rule.would or action is None:
            return not rule.would
        if isinstance(action, Forward):
            is_stub = action.except_stub_domains and closest(name, self._stub_domains)
            return not (is_stub or closest(name, self._own_names))
        groups = partial(rule.match.groups, name, "any")
        is_final = isinstance(action, FixedAnswer | ZoneFile | Rewriting)
        return is_final and callable(action) and action(name, A, groups) is not None

    @cached_property
    def _stub_domains(self) -> set[Name]:
        return set(map(from_text, self.config.stub_domains))

    @cached_property
    def _own_names(self) -> set[Name]:
        texts = *self.cluster.domains, *self.config.hosts, *self.config.wildcard_hosts
        return set(map(from_text, texts))


def _listed(match: Match) -> list[Name]:
    return [*match.names, *tops_of(match)]


def _covers(first: Match, later: Match, top: Name | None) -> bool:
    """Whether a match that fits one name also fits all queries of `later`, below `top` if given."""
    if first.sources or first.except_sources or first.any_namespace:
        return False
    if top and (first.regex or any(top in lineage(each) for each in first.except_domains)):
        return False
    if later.types:
        return all(first.fits(each, None) for each in later.types)
    return not first.types and first.except_types <= later.except_types
