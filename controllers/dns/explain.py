"""What a replica would answer and why, from objects read once. No I/O."""

import copy
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from api.dnsconfig import DnsConfig
from api.dnspolicy.changes import show_ttl
from api.dnspolicy.spec import kind_of
from api.meta import ConfigMap, Key
from controllers.dns.delegation import Delegations
from controllers.dns.discover.egresses import mark_router
from controllers.dns.discover.publisher import ClaimPublisher
from controllers.dns.discover.saved import order_in
from controllers.dns.forward.routing import forwarding_table
from controllers.dns.pods.index import PodIndex
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import (
    ALL_SLICES,
    NAMESPACES,
    NODE_ADDRESSES,
    WHILE_FEDERATED,
)
from controllers.dns.zone.federation import Federations
from controllers.dns.zone.name_server import name_server_addresses, name_server_watches
from controllers.dns.zone.pod_names import serve_pod_names
from controllers.dns.zone.publisher import Publisher
from controllers.dns.zone.reasons import ZoneReasons
from controllers.dns.zone.services import sources
from dataplane.address import Address, show
from dataplane.dns.message.names import (
    ROOT,
    Name,
    closest,
    from_text,
    to_text,
)
from dataplane.dns.message.records import (
    CNAME,
    DNAME,
    PTR,
    REFUSED,
    SERVFAIL,
    Answer,
    Cause,
    Record,
    rcode_name,
    type_code,
    type_name,
)
from dataplane.dns.message.wire import Question
from dataplane.dns.policy.rule import Discover
from dataplane.dns.policy.ruleset import RuleSet
from dataplane.dns.policy.teams import Teams
from dataplane.dns.request import (
    Asker,
    BoundTtl,
    Forward,
    Request,
    Rewrite,
    Search,
    Trace,
    Translate,
    audited,
    enforced,
)
from dataplane.dns.resolve.pipeline import Pipeline
from dataplane.dns.zone.authority import MAX_ALIASES
from manager.kube.store import Store, View
from manager.kube.watch import NODES, Watch


@dataclass(frozen=True)
class Forwarded:
    name: str
    domain: str
    """The stub domain, or "." for the default upstreams."""
    source: str
    """`stubDomains`, `upstreamNameservers`, `--dns-upstreams`, or a rule."""
    servers: tuple[Address, ...]
    """Empty if there are none, or if they are in a file that only the replicas can read."""
    transport: str = "UDP"
    own_names: tuple[tuple[Address, str], ...] = ()

    def show_servers(self) -> list[str]:
        names = dict(self.own_names)
        return [show(it) + (f"#{names[it]}" if it in names else "") for it in self.servers]


@dataclass(frozen=True)
class Explanation:
    rcode: str | None
    """None where an upstream decides."""
    records: tuple[Record, ...]
    """Aliases first. `str()` of each is its line in a zone file."""
    objects: tuple[tuple[str, str, str], ...]
    """The kind, namespace and name of each object behind the answer."""
    reason: str
    """Why there is no answer, or what is worth knowing of the one there is."""
    forwarded: Forwarded | None = None
    rules: tuple[str, ...] = ()
    """Each `policy/rule` that took the query, or a name that it led to."""
    is_rewritten: bool = False
    audit: tuple[str, ...] = ()
    """What the rules of policies that audit would do."""
    detours: tuple[str, ...] = ()
    """The decisions that the records do not show."""
    depends_on_client: bool = False
    last_name: Name = ROOT
    """The one at which aliases and rewrites ended."""
    is_team_set: bool = False
    """Whether a team could choose the addresses."""


def watches(config: DnsConfig, settings: DnsSettings) -> list[Watch[Any]]:
    """What an Explainer's view must hold."""
    federated = WHILE_FEDERATED if config.federations else ()
    nodes = [NODE_ADDRESSES] if settings.dns_node_names else ()
    services = (watch for each in sources(settings) for watch in (each.services, *each.slices))
    return [NAMESPACES, *services, *federated, *nodes, *name_server_watches(settings)]


class Explainer:
    def __init__(self, view: View, settings: DnsSettings, config: DnsConfig) -> None:
        self._settings, self.config = settings, config
        publisher = Publisher(settings, now := view.now.timestamp())
        self.authority = publisher.authority
        self._owners = Delegations(view[NAMESPACES].all(), settings.own_domains).owners
        self.namespaces = [name for _, name in view[NAMESPACES].all_keys()]
        for namespace in self.namespaces:
            publisher.namespace(namespace, True, now)
        for domain in publisher.domains:
            stores = [view[each] for each in domain.source.slices]
            for service in view[domain.source.services].all():
                deque(domain.publish(service.metadata.key, service, stores, now), maxlen=0)
        if stores := [view[each] for each in name_server_watches(settings)]:
            publisher.name_server(name_server_addresses(stores), now)
        deque(publisher.configured(config, now), maxlen=0)
        for addressed in view[NODE_ADDRESSES].all() if settings.dns_node_names else ():
            publisher.node(addressed.metadata.name, addressed, now)
        serve_pod_names(self.authority, settings, lambda namespace, address: True)
        self._reasons = ZoneReasons(view, settings, config, publisher)
        federations = Federations(publisher, settings.dns_ttl)
        if federations.configure(config.federations):
            federations.know(view[ALL_SLICES], view[NODES].all())
        self.authority.complete = True
        addresses = tuple(each for each in settings.dns_upstreams if isinstance(each, tuple))
        self._routes = forwarding_table(config, addresses, settings.forwarding)
        self._claim_stores: Mapping[Watch[Any], Store[Any]] = {}
        self.pipeline = self._pipeline()

    def under(self, rules: RuleSet, teams: Teams | None = None) -> "Explainer":
        """Returns an explainer that has the same names and other rules."""
        other = copy.copy(self)
        other.pipeline = self._pipeline()
        other.pipeline.enforce(rules, teams)
        return other

    def _pipeline(self) -> Pipeline:
        return Pipeline(
            self.authority, lambda name: self._routes[self._domain_of(name)], self.authority.lookup
        )

    def know_claims(self, stores: Mapping[Watch[Any], Store[Any]], saved: ConfigMap | None) -> None:
        """Takes the stores of `watches_for` the kinds that its rules discover."""
        policy, domain = self.pipeline.policy, self._settings.cluster_domain
        policy.claims.delegate(self._owners)
        policy.claims.restore(order_in(saved), is_partial=False)
        self._claim_stores = stores
        publisher = ClaimPublisher(policy.claims, domain, lambda name: None, lambda *fault: None)
        publisher.follow(policy.in_force.kinds, stores)
        deque(publisher.publish(), maxlen=0)

    def know_pods(self, pods: PodIndex) -> None:
        """Tells clients apart by these pods. Autopath lacks the nodes' search domains here."""
        self._know_askers(pods.asker_at)
        self.pipeline.search_in(() if self._settings.dns_autopath else None)
        serve_pod_names(self.authority, self._settings, pods.has_pod)

    def know_namespace(self, namespace: str) -> None:
        """Takes every client for a pod of this namespace."""
        self._know_askers(lambda address: Asker(namespace))

    def _know_askers(self, asker_at: Callable[[bytes], Asker]) -> None:
        self.pipeline.askers.know_pods(lambda at: mark_router(self._claim_stores, asker_at(at), at))

    def names(self) -> dict[str, list[str]]:
        """Every stored name, with its types. Pod and federation names are made up on demand."""
        return {
            to_text(name): sorted(
                {type_name(each.type) for each in self.authority.records_of(name)}
            )
            for name in self.authority.names
        }

    def explain(self, text: str, type_: str = "A", client: bytes = b"") -> Explanation:
        """Looks a name up from a packed address. Raises ValueError for a bad name or type."""
        question = Question(from_text(text), type_code(type_))
        request = Request(question, client, self.pipeline.askers[client])
        found = self._resolved(request)
        rules = tuple(enforced(request.trace.rules))
        names = [name for name, _, _ in request.trace.decisions]
        names += [each.data for each in found.records if each.type == PTR]
        objects = [(kind_of(key).name, *key) for key in map(policy_of, rules)]
        objects += self._claimants(request)
        objects += [item for name in names for item in self._reasons.objects_behind(name)]
        detours = _detours(request.trace)
        reason = "; ".join(filter(None, (*detours, found.reason)))
        return replace(
            found,
            objects=tuple(dict.fromkeys(objects)),
            reason=reason,
            rules=rules,
            detours=detours,
            last_name=request.trace.decisions[-1][0],
            depends_on_client=request.trace.depends_on_client,
            is_team_set=request.trace.is_team_set,
            audit=tuple(audited(request.trace.rules)),
            is_rewritten=any(isinstance(it, Rewrite) for _, _, it in request.trace.decisions),
        )

    def _claimants(self, request: Request) -> Iterator[tuple[str, str, str]]:
        """Yields the objects whose claims a `discover` rule has answered."""
        policy, trace = self.pipeline.policy, request.trace
        for name in (name for name, step, _ in trace.decisions if step is policy):
            for rule in policy.rules_of(name):
                if isinstance(rule.action, Discover) and rule in trace.rules and not rule.would:
                    for claim in policy.claims.winners(name, rule.action, request.asker):
                        yield claim.kind, claim.namespace, claim.name

    def _resolved(self, request: Request) -> Explanation:
        """Runs the pipeline up to the first name that an upstream would decide."""
        resolution = self.pipeline.carry_out(request, self.pipeline.decide(request))
        try:
            onward, decision = next(resolution)
            while True:
                found = self._forwarded(onward.question.name, decision, request.trace)
                if found.forwarded:
                    return found
                onward, decision = resolution.send(Answer(REFUSED, cause=Cause.NOT_AUTHORITATIVE))
        except StopIteration as end:
            return self._answered(request, end.value)

    def _answered(self, request: Request, answer: Answer) -> Explanation:
        trace, type_ = request.trace, request.question.type
        name, step, last = trace.decisions[-1]
        if len(trace.decisions) > MAX_ALIASES and answer.rcode == SERVFAIL:
            what = "aliases and rewrites" if enforced(trace.rules) else "aliases"
            reason = f"the {what} form a loop, or a chain of more than {MAX_ALIASES}"
            return Explanation("SERVFAIL", _aliases(trace), (), reason)
        if isinstance(last, Forward):
            reason = self._forwarded(name, last, trace).reason
        elif step is self.pipeline.policy:
            reason = f"the rule {enforced(trace.rules)[-1]} answers"
        else:
            assert isinstance(last, Answer)  # any other decision leads to a further one
            reason = self._reasons.reason_for(name, type_, last)
        return Explanation(rcode_name(answer.rcode), tuple(answer.records), (), reason)

    def _forwarded(self, name: Name, decision: Forward, trace: Trace) -> Explanation:
        aliases = _aliases(trace)
        if (way := decision.forwarding) and way.servers:
            rule = enforced(trace.rules)[-1]
            forwarded = Forwarded(
                to_text(name), ".", rule, way.servers, way.transport, way.own_names
            )
            return Explanation(None, aliases, (), f"the rule {rule} forwards it", forwarded)
        domain = self._domain_of(name)
        if to_text(domain)[:-1] in self.config.stub_domains:
            source, reason = "stubDomains", f"within the stub domain {to_text(domain)[:-1]}"
        else:
            source = (
                "upstreamNameservers" if self.config.upstream_nameservers else "--dns-upstreams"
            )
            reason = "not the cluster's name, and in no stub domain"
        if self.authority.apex_of(name):
            reason = f"{self._reasons.why_absent(name)}, so it falls through"
        way = self._routes[domain]
        servers = tuple((host, way.port_for(port)) for host, port in way.servers)
        forwarded = Forwarded(to_text(name), to_text(domain), source, servers, way.transport)
        if not servers and not self._settings.dns_upstreams:
            return Explanation("REFUSED", aliases, (), f"{reason}; --dns-upstreams is none")
        return Explanation(None, aliases, (), reason, forwarded)

    def _domain_of(self, name: Name) -> Name:
        return closest(name, self._routes) or ROOT


def policy_of(label: str) -> Key:
    """Finds the policy in a rule's label, or in a sentence that starts with one."""
    *namespace, name, _ = label.partition(" ")[0].split("/")
    return "".join(namespace), name


def _aliases(trace: Trace) -> tuple[Record, ...]:
    answers = (decision for _, _, decision in trace.decisions if isinstance(decision, Answer))
    found = (each for answer in answers for each in answer.records if each.type in (CNAME, DNAME))
    return tuple(dict.fromkeys(found))


def _detours(trace: Trace) -> tuple[str, ...]:
    found = []
    for _, _, decision in trace.decisions:
        match decision:
            case Rewrite(name):
                found.append(f"rewritten to {to_text(name)}")
            case Translate(prefix):
                found.append(f"DNS64 applies, with {prefix}")
            case BoundTtl(least, most):
                found.append(f"a rule says to {show_ttl(least, most)}")
            case Search():
                found.append("autopath tries the rest of the pod's search path")
    return tuple(dict.fromkeys(found))
