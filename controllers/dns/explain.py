"""What a replica would answer and why, from objects read once. No I/O."""

import copy
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from api.dnsconfig import DnsConfig
from api.dnspolicy.spec import CLUSTER_DNS_POLICY
from api.kind import ENDPOINT_SLICE, NAMESPACE, NODE, SERVICE
from api.meta import Key
from controllers.dns.forward.routing import forwarding_table
from controllers.dns.pods.index import PodIndex
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import (
    ALL_SLICES,
    ALWAYS,
    NAMESPACES,
    NODE_ADDRESSES,
    SERVICES,
    SLICES,
    WHILE_FEDERATED,
    Service,
    Slice,
    service_of,
)
from controllers.dns.zone.federation import Federations
from controllers.dns.zone.publisher import Publisher
from dataplane.address import Address
from dataplane.dns.message.names import (
    ROOT,
    Name,
    closest,
    from_text,
    labels_below,
    lineage,
    to_text,
)
from dataplane.dns.message.records import (
    CNAME,
    NOERROR,
    NXDOMAIN,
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
from dataplane.dns.policy.ruleset import RuleSet
from dataplane.dns.request import (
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
from manager.kube.store import View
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


def watches(config: DnsConfig, node_names: bool = False) -> list[Watch[Any]]:
    """What an Explainer's view must hold."""
    federated = WHILE_FEDERATED if config.federations else ()
    return [*ALWAYS, *federated, *([NODE_ADDRESSES] if node_names else ())]


class Explainer:
    def __init__(
        self,
        view: View,
        settings: DnsSettings,
        config: DnsConfig,
        rules: RuleSet | None = None,
    ) -> None:
        self._view, self._settings, self.config = view, settings, config
        self._publisher = publisher = Publisher(settings, now := view.now.timestamp())
        self.authority = publisher.authority
        for _, namespace in view[NAMESPACES].all_keys():
            publisher.namespace(namespace, True, now)
        stores = [view[each] for each in SLICES]
        for service in view[SERVICES].all():
            deque(publisher.service(service.metadata.key, service, stores, now), maxlen=0)
        deque(publisher.configured(config, now), maxlen=0)
        self._nodes: dict[Name, str] = {}
        for addressed in view[NODE_ADDRESSES].all() if settings.dns_node_names else ():
            publisher.node(node_name := addressed.metadata.name, addressed, now)
            self._nodes |= {each.name: node_name for each in publisher.records.of_node(addressed)}
        federations = Federations(publisher, settings.dns_ttl)
        if federations.configure(config.federations):
            for item in view[ALL_SLICES].all():
                federations.slice_changed(None, item)
            for node in view[NODES].all():
                federations.node_changed(None, node)
        federations.synced = self.authority.complete = True
        addresses = tuple(each for each in settings.dns_upstreams if isinstance(each, tuple))
        self._routes = forwarding_table(config, addresses, settings.forwarding)
        self.pipeline = self._pipeline(rules or RuleSet())

    def under(self, rules: RuleSet) -> "Explainer":
        """One that has the same names and other rules."""
        other = copy.copy(self)
        other.pipeline = self._pipeline(rules)
        return other

    def _pipeline(self, rules: RuleSet) -> Pipeline:
        pipeline = Pipeline(self.authority, lambda name: self._routes[self._domain_of(name)])
        pipeline.enforce(rules)
        return pipeline

    def know_pods(self, pods: PodIndex) -> None:
        """The search domains of nodes are not known here, so autopath leaves them out."""
        self.pipeline.askers.know_pods(pods.asker_at)
        self.pipeline.autopath.follow(() if self._settings.dns_autopath else None)
        if self._settings.dns_pods == "verified":
            self._publisher.has_pod = pods.has_pod

    def names(self) -> dict[str, list[str]]:
        """Every stored name, with its types. Pod and federation names are made up on demand."""
        return {
            to_text(name): sorted(
                {type_name(each.type) for each in self.authority.records_of(name)}
            )
            for name in self.authority.names
        }

    def explain(self, text: str, type_: str = "A", client: bytes = b"") -> Explanation:
        """Raises ValueError for what is not a name or a type. `client` is a packed address."""
        question = Question(from_text(text), type_code(type_))
        request = Request(question, client, self.pipeline.askers[client])
        found = self._resolved(request)
        rules = tuple(enforced(request.trace.rules))
        names = [name for name, _, _ in request.trace.decisions]
        names += [each.data for each in found.records if each.type == PTR]
        objects = [(CLUSTER_DNS_POLICY.name, "", rule.partition("/")[0]) for rule in rules]
        objects += [item for name in names for item in self._behind(name)]
        detours = _detours(request.trace)
        reason = "; ".join(filter(None, (*detours, found.reason)))
        return replace(
            found,
            objects=tuple(dict.fromkeys(objects)),
            reason=reason,
            rules=rules,
            detours=detours,
            depends_on_client=request.trace.depends_on_client,
            audit=tuple(audited(request.trace.rules)),
            is_rewritten=any(isinstance(it, Rewrite) for _, _, it in request.trace.decisions),
        )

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
            reason = self._reason(name, type_, last)
        return Explanation(rcode_name(answer.rcode), tuple(answer.records), (), reason)

    def _forwarded(self, name: Name, decision: Forward, trace: Trace) -> Explanation:
        aliases = _aliases(trace)
        if (way := decision.forwarding) and way.servers:
            rule = enforced(trace.rules)[-1]
            forwarded = Forwarded(to_text(name), ".", rule, way.servers, way.transport)
            return Explanation(None, aliases, (), f"the rule {rule} forwards it", forwarded)
        domain = self._domain_of(name)
        if to_text(domain)[:-1] in self.config.stub_domains:
            source, reason = "stubDomains", f"within the stub domain {to_text(domain)[:-1]}"
        else:
            source = (
                "upstreamNameservers" if self.config.upstream_nameservers else "--dns-upstreams"
            )
            reason = "not the cluster's name, and in no stub domain"
        way = self._routes[domain]
        servers = tuple((host, way.port_for(port)) for host, port in way.servers)
        forwarded = Forwarded(to_text(name), to_text(domain), source, servers, way.transport)
        if not servers and not self._settings.dns_upstreams:
            return Explanation("REFUSED", aliases, (), f"{reason}; --dns-upstreams is none")
        return Explanation(None, aliases, (), reason, forwarded)

    def _domain_of(self, name: Name) -> Name:
        return closest(name, self._routes) or ROOT

    def _below_services(self, name: Name) -> list[str] | None:
        """Also in a further cluster domain, or in a domain of load balancers."""
        name = self.authority.in_domain(name)
        top = closest(name, [self._publisher.records.services, *self._publisher.records.external])
        return labels_below(name, top) if top else None

    def _slices(self, key: Key) -> list[Slice]:
        return [item for each in SLICES for item in self._view[each].by(service_of, key)]

    def _behind(self, name: Name) -> Iterator[tuple[str, str, str]]:
        labels = self._below_services(name) or []
        if name in self._nodes:
            yield NODE.name, "", self._nodes[name]
        elif len(labels) == 1 and self._view[NAMESPACES].get(("", labels[0])):
            yield NAMESPACE.name, "", labels[0]
        elif len(labels) > 1 and (service := self._view[SERVICES].get((labels[-1], labels[-2]))):
            yield SERVICE.name, *service.metadata.key
            for item in self._slices(service.metadata.key) if service.is_headless else ():
                yield ENDPOINT_SLICE.name, *item.metadata.key

    def _reason(self, name: Name, type_: int, answer: Answer) -> str:
        labels = self._below_services(name) or []
        service = self._view[SERVICES].get((labels[-1], labels[-2])) if len(labels) > 1 else None
        if answer.rcode == SERVFAIL:
            return "no ready endpoint here, and no node's zone and region make a federated name"
        if answer.rcode == NXDOMAIN:
            return self._why_absent(name, labels, service)
        if answer.rcode == NOERROR and not answer.records:
            types = sorted({type_name(each.type) for each in self.authority.records_of(name)})
            others = f", only {', '.join(types)}" if types else ""
            return f"the name exists, but has no {type_name(type_)} record{others}"
        host = answer.records[0].data if answer.records[0].type == PTR else name
        if (text := to_text(host)[:-1]) in self.config.hosts and self._nodes.get(host) != text:
            return "from the hosts key of the ConfigMap"
        if name not in self.authority.names and self.authority.apex_of(name) is None:
            return "from the wildcardHosts key of the ConfigMap"
        return (service and self._publisher.warning(service.metadata.key)) or ""

    def _why_absent(self, name: Name, labels: list[str], service: Service | None) -> str:
        apex = self.authority.apex_of(name := self.authority.in_domain(name))
        if apex in self._publisher.records.external:
            return self._why_not_external(labels, service)
        if apex != self.authority.domain:
            return "in one of our reverse zones, but no Service or ready endpoint has this address"
        if self._publisher.pods in lineage(name):
            if self._settings.dns_pods == "disabled":
                return "pod records are off: --dns-pods is disabled"
            if self._settings.dns_pods == "verified":
                return "no pod of that namespace has this address, and --dns-pods is verified"
            return "a pod's name is its dashed address and a namespace that exists"
        if not labels:
            return f"Services are named SERVICE.NAMESPACE.svc.{self._settings.cluster_domain}"
        if service is not None:
            return self._why_absent_below(service, labels[:-2])
        if labels[-1] in self.config.federations:
            return "a federated name is SERVICE.NAMESPACE.FEDERATION.svc"
        if self._view[NAMESPACES].get(("", labels[-1])) is None:
            return f"no namespace named {labels[-1]}"
        return f"no Service named {labels[-2]} in namespace {labels[-1]}"

    def _why_not_external(self, labels: list[str], service: Service | None) -> str:
        if len(labels) < 2:
            return "the names in this domain are SERVICE.NAMESPACE"
        if service is None:
            return f"no Service named {labels[-2]} in namespace {labels[-1]}"
        if len(labels) > 2:
            return self._why_absent_below(service, labels[:-2])
        return "the Service has no load balancer's address, and no externalIPs"

    def _why_absent_below(self, service: Service, labels: list[str]) -> str:
        warning = self._publisher.warning(service.metadata.key)
        if service.is_alias:
            return warning or "an ExternalName Service has no names below it"
        slices = self._slices(service.metadata.key) if service.is_headless else []
        endpoints = [each for item in slices for each in item.endpoints or ()]
        if service.is_headless and not any(each.is_ready for each in endpoints):
            count = len(endpoints)
            return f"{count} endpoint{'s' * (count != 1)}, none ready" if count else "no endpoints"
        if not labels:
            return "the Service has no usable address"
        if len(labels) == 2 and all(label.startswith("_") for label in labels):
            ports = [port for item in slices for port in item.ports or ()] or service.spec.ports
            for port in ports:
                if port.name == labels[0][1:] and f"_{port.protocol.lower()}" != labels[1]:
                    return f"the port named {port.name} is {port.protocol}"
            return warning or f"no port named {labels[0][1:]}"
        if not service.is_headless:
            return "only a headless Service has names for its endpoints"
        if any([each.hostname] == labels for each in endpoints):
            return f"the endpoint {labels[0]} is not ready"
        return f"no ready endpoint named {'.'.join(labels)}"


def _aliases(trace: Trace) -> tuple[Record, ...]:
    answers = (decision for _, _, decision in trace.decisions if isinstance(decision, Answer))
    found = (each for answer in answers for each in answer.records if each.type == CNAME)
    return tuple(dict.fromkeys(found))


def _detours(trace: Trace) -> tuple[str, ...]:
    found = []
    for _, _, decision in trace.decisions:
        match decision:
            case Rewrite(name):
                found.append(f"rewritten to {to_text(name)}")
            case Translate(prefix):
                found.append(f"DNS64 applies, with {prefix}")
            case Search():
                found.append("autopath tries the rest of the pod's search path")
    return tuple(dict.fromkeys(found))
