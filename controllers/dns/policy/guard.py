"""Finds the rules that would take the cluster's own names from every client. No I/O.

It does not judge how a rule is written. It tries sample names on the rules, as each kind of client.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice, product

from api.dnspolicy.spec import ClusterDNSPolicySpec
from dataplane.dns.message.names import Name, from_text
from dataplane.dns.message.records import AAAA, SRV, A, Answer
from dataplane.dns.policy.ranges import RangeIndex
from dataplane.dns.policy.rule import Match, Rule
from dataplane.dns.policy.teams import takes_name
from dataplane.dns.request import Asker, Rewrite

_API_SERVER = "kubernetes.default"
# Unlike each other, so that no rule about one Service or one namespace takes half of them.
_SERVICES = (
    *("alder.north", "kiln.quay", "tq.vale", "yarrow.estuary"),
    *("fern-gate.dune-works", "mill-race.low-moor", "p7.zone9", "husk-0.husk.brook"),
)
_PORTS = tuple(f"_web._tcp.{each}" for each in _SERVICES)
_GROUPS = (_API_SERVER,), _SERVICES, _PORTS
_ANY_NAMESPACE = "heath"
_MAX_ASKERS = 50_000

Pod = tuple[str, bytes]
"""Its namespace and its packed address."""


@dataclass(frozen=True)
class ClusterNames:
    """What decides which names are the cluster's own, and how they are asked for."""

    domains: tuple[str, ...] = ("cluster.local",)
    is_ipv6: bool = False
    """Whether that is the first family of its Services."""

    @classmethod
    def guessed(
        cls, domains: Iterable[str], specs: Iterable[ClusterDNSPolicySpec]
    ) -> "ClusterNames":
        """Guesses without a cluster: IPv4, unless the rules name only IPv6 clients."""
        matches = [rule.match for spec in specs for rule in spec.rules]
        families = {":" in it for each in matches for it in (*each.sources, *each.except_sources)}
        return cls(tuple(domains), is_ipv6=families == {True})

    @cached_property
    def samples(self) -> dict[Name, str]:
        """Each sample name, in each domain, with its part before `.svc`."""
        return {
            _name(service, domain): service
            for service in chain(*_GROUPS)
            for domain in self.domains
        }


@dataclass(frozen=True, eq=False)
class SampledRule:
    """A rule that decides some of the sample names."""

    label: str
    position: int
    """In the spec."""
    clients: Match
    """Only the fields about clients."""
    takes: dict[Name, bool]
    """False for a name that it lets resolve."""


def sample_rules(rules: Sequence[Rule], cluster: ClusterNames) -> Iterator[SampledRule]:
    positions: dict[str, int] = {}
    for rule in rules:
        match, position = rule.match, positions.setdefault(rule.label, len(positions))
        outcomes = ((name, _takes(rule, name, cluster)) for name in cluster.samples)
        if takes := {name: taken for name, taken in outcomes if taken is not None}:
            clients = Match(
                namespaces=match.namespaces,
                sources=match.sources,
                except_sources=match.except_sources,
                any_namespace=match.any_namespace,
            )
            yield SampledRule(rule.label, position, clients, takes)


def depends_on_pods(sampled: Sequence[SampledRule]) -> bool:
    """Whether it takes the cluster's pods to tell if these rules leave any client its names."""
    return any(each.clients.depends_on_client for each in sampled) and any(
        True in each.takes.values() for each in sampled
    )


def offenders(
    sampled: Sequence[SampledRule], cluster: ClusterNames, pods: Collection[Pod] = ()
) -> list[SampledRule]:
    """Lists the rules, in order, that take names from every address or from all of `pods`."""
    ranges = RangeIndex(
        listed for each in sampled for listed in (each.clients.sources, each.clients.except_sources)
    )
    size = 16 if cluster.is_ipv6 else 4
    addresses = dict.fromkeys(map(ranges.holding, sorted(_range_edges(sampled, size))))
    # A namespace that no rule names, and one of each rule that lets some namespaces resolve.
    exempt = (each.clients.namespaces for each in sampled if False in each.takes.values())
    namespaces = {min(each, default="") for each in (frozenset[str](), *exempt)}
    # Many rules with both could make this product huge. A part of it errs toward holding back.
    pairs = islice(product(sorted(namespaces), addresses), _MAX_ASKERS)
    anyone = [Asker(space, within=within) for space, within in pairs]
    present = {Asker(space, within=ranges.holding(at)) for space, at in pods if len(at) == size}
    found: set[SampledRule] = set()
    while True:  # a rule that is set aside may uncover the next
        rest = [each for each in sampled if each not in found]
        if not (takers := _takers(rest, anyone, cluster) or _takers(rest, present, cluster)):
            return [each for each in sampled if each in found]
        found |= takers


def _takes(rule: Rule, name: Name, cluster: ClusterNames) -> bool | None:
    """Whether the rule keeps the name from resolving. None if it leaves it to later rules."""
    match, service = rule.match, cluster.samples[name]
    type_ = SRV if service in _PORTS else AAAA if cluster.is_ipv6 else A
    if not (match.fits(type_, None) and takes_name(match, name)):
        return None
    if not callable(rule.action):
        return False if rule.action is None else None
    decision = rule.action(name, type_, partial(match.groups, name, _ANY_NAMESPACE))
    if decision is None:
        return None
    if service == _API_SERVER:  # like any one name it may point elsewhere, but it must resolve
        return isinstance(decision, Answer) and not decision.records
    return not (isinstance(decision, Rewrite) and cluster.samples.get(decision.name) == service)


def _range_edges(sampled: Iterable[SampledRule], size: int) -> Iterator[bytes]:
    """One address of each stretch in which the same ranges hold."""
    yield bytes(size)
    for rule in sampled:
        for each in rule.clients.sources | rule.clients.except_sources:
            if each.max_prefixlen == 8 * size:
                yield each.network_address.packed
                yield ((int(each.broadcast_address) + 1) % 256**size).to_bytes(size)


def _takers(
    sampled: Sequence[SampledRule], askers: Collection[Asker], cluster: ClusterNames
) -> set[SampledRule]:
    """Finds the rules by which all askers lose half of a group of samples, or more."""
    found: set[SampledRule] = set()
    for domain, group in product(cluster.domains, _GROUPS):
        names = (_name(service, domain) for service in group)
        lost = [takers for name in names if (takers := _takers_of(name, sampled, askers))]
        if 2 * len(lost) >= len(group):
            found.update(*lost)
    return found


def _takers_of(
    name: Name, sampled: Sequence[SampledRule], askers: Iterable[Asker]
) -> set[SampledRule]:
    """Finds the rules that take the name from the askers; none if any of them resolves it."""
    deciding = [each for each in sampled if name in each.takes]
    found = set()
    for asker in askers:
        first = next((each for each in deciding if each.clients.fits(A, asker)), None)
        if first is None or not first.takes[name]:
            return set()
        found.add(first)
    return found


def _name(service: str, domain: str) -> Name:
    return from_text(f"{service}.svc.{domain}")
