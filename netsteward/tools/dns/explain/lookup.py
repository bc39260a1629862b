"""What a lookup gives, and why."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

from api.kind import SERVICE
from api.meta import show_key
from api.status import READY
from api.wording import some
from controllers.agent.names.answers import believed
from controllers.dns.explain import Explanation, policy_of
from dataplane.dns.message.names import (
    child,
    closest,
    from_text,
    labels_below,
    pack_address,
    to_text,
)
from dataplane.dns.message.records import CNAME, type_name
from dataplane.dns.message.reverse import missing_digits
from manager.kube.client import Client
from manager.kube.errors import Forbidden
from netsteward.process.roles import RunSettings
from netsteward.tools.dns.explain.replicas import LiveAnswer, ask_replicas, show_live
from netsteward.tools.dns.explain.resolver import Resolver, as_pod, in_namespace, pods_at
from netsteward.tools.dns.settings import ExplainDnsSettings
from netsteward.tools.dns.snapshot import DnsSnapshot, read_snapshot
from netsteward.tools.shared import output
from netsteward.tools.shared.confirmations import confirmations
from netsteward.tools.shared.debug import Target, find_replicas
from netsteward.tools.shared.output import Report

_FORWARDED, UNKNOWN = "FORWARDED", "UNKNOWN"
_NO_RANGE = b"\0"  # as the address of a pod of which only the namespace is given


class Record(Report):
    name: str
    ttl: int
    type: str
    value: str


class Origin(Report):
    kind: str
    namespace: str
    name: str


class Route(Report):
    name: str
    domain: str
    source: str
    servers: list[str]
    file: str | None
    """Where the replicas find servers that are not known here."""
    transport: str = "UDP"

    def __str__(self) -> str:
        in_file = [f"the servers in the replica's {self.file}"] if self.file else []
        servers = ", ".join([*self.servers, *in_file])
        over = "" if self.transport == "UDP" else f", {self.transport}"
        return f"{self.name} to {servers} ({self.source}{over})"


class Query(Report):
    name: str
    result: str
    """A response code, FORWARDED where an upstream decides, or UNKNOWN for lack of rights."""
    reason: str
    records: list[Record]
    objects: list[Origin]
    forwarded: Route | None
    rules: tuple[str, ...] = ()
    """Each `policy/rule` that took it, the deciding one first."""
    audit: tuple[str, ...] = ()
    """What the rules of policies that audit would do."""
    service: str = ""
    """The NAMESPACE/NAME of the Service that would have this name."""
    for_firewalls: str = ""
    """The name by which a firewall's rule can allow the addresses, if there is one."""


class LookupExplained(Report):
    type: str
    answer: Query
    tried: list[Query]
    flags_from: str
    notes: list[str]
    live: list[LiveAnswer] | None = None
    in_hosts_file: Sequence[str] = ()
    """What the pod's /etc/hosts has for the name."""
    asks_others: str = ""
    """Whom the pod asks, if that is not the cluster's DNS."""

    def show(self) -> None:
        answer = self.answer
        if len(self.tried) > 1:
            rows = ((it.name, it.result, it.reason) for it in self.tried)
            output.table(("TRIED", "RESULT", "REASON"), rows)
            output.line()
        objects = (f"{it.kind} {show_key((it.namespace, it.name))}" for it in answer.objects)
        output.fields(
            [
                ("Query", f"{answer.name} {self.type}"),
                ("Result", answer.result),
                ("Rule", ", then ".join(answer.rules)),
                ("Reason", answer.reason),
                ("Sends", str(answer.forwarded or "")),
                *(("Audit", f"{each} for {it.name}") for it in self.tried for each in it.audit),
                *(("" if index else "Objects", each) for index, each in enumerate(objects)),
                ("Flags", self.flags_from),
                *(("Note", note) for note in self.notes),
            ]
        )
        if answer.records:
            output.line()
        records = ((it.name, it.ttl, it.type, it.value) for it in answer.records)
        output.table(("NAME", "TTL", "TYPE", "VALUE"), records)
        if self.live:
            output.line()
            show_live(self.live)


async def explain_dns(client: Client, given: ExplainDnsSettings) -> LookupExplained:
    namespace = given.own_namespace
    try:
        snapshot = await read_snapshot(client, given, [namespace] if namespace else ())
    except Forbidden as error:
        output.fail(f"{error}; with the rights of one namespace, give --namespace or --pod")
    flags, name = snapshot.manager.flags, given.name
    type_ = given.type or ("PTR" if missing_digits(from_text(name)) == 0 else "A")
    resolver = await _resolver_of(client, snapshot, given)
    names, address = (
        resolver.candidates(name),
        pack_address(resolver.address) or _NO_RANGE * bool(namespace),
    )
    queries = []
    for candidate in names:
        found = snapshot.explainer.explain(candidate, type_, address)
        queries.append(_query(candidate, _as_far_as_seen(found, snapshot), flags))
        if queries[-1].records:
            break
    answer = max(queries, key=_relevance)
    notes = [
        *_pod_notes(resolver, given, type_),
        *_notes(snapshot, given, answer),
        *_policy_notes(snapshot, given, queries),
    ]
    if "dnsconfig" in flags.controllers and (why := await _unconfirmed(client, flags)):
        notes.append(f"the DNS configuration may not be in force: {why}")
    live = None
    if given.live:
        targets = [*map(Target, given.replica)] or await find_replicas(client, snapshot.manager)
        live = await ask_replicas(targets, names, type_, resolver.address)
    own = resolver.in_hosts_file(name, type_), resolver.asks_others
    return LookupExplained(type_, answer, queries, snapshot.manager.origin, notes, live, *own)


async def _resolver_of(
    client: Client, snapshot: DnsSnapshot, given: ExplainDnsSettings
) -> Resolver:
    """The resolver of the client that is asked about. Tells the explainer of pods that matter."""
    flags = snapshot.manager.flags
    resolver = in_namespace(given.namespace, flags.cluster_domain, given.ndots)
    if pod := given.pod:
        resolver = await as_pod(client, pod, flags.cluster_domain, given.ndots)
    own = given.own_namespace
    if flags.dns_pods == "verified" and "pod" in given.name.lower().split("."):
        snapshot.explainer.know_pods(await pods_at(client, "", own))
    elif resolver.address:
        snapshot.explainer.know_pods(await pods_at(client, resolver.address, own))
    if given.namespace:
        snapshot.explainer.know_namespace(given.namespace)
    return resolver


def _as_far_as_seen(found: Explanation, snapshot: DnsSnapshot) -> Explanation:
    """Takes back the denial of a name in a namespace whose Services the user may not list."""
    if found.rcode != "NXDOMAIN" or SERVICE.plural not in snapshot.unseen:
        return found
    authority = snapshot.explainer.authority
    name, services = authority.in_domain(found.last_name), child("svc", authority.domain)
    labels = labels_below(name, services) if closest(name, [services]) else []
    if len(labels) < 2 or labels[-1] in snapshot.explainer.namespaces:
        return found
    reason = f"you may not list Services in a namespace {labels[-1]}"
    return replace(found, rcode=UNKNOWN, reason=reason)


async def _unconfirmed(client: Client, flags: RunSettings) -> str | None:
    """Says why a replica may lack the DNS configuration, if the user has the right to look."""
    with suppress(Forbidden):
        found = await confirmations(client, flags)
        return found.awaited if found.members else None
    return None


def _relevance(query: Query) -> tuple[bool, ...]:
    """Ranks the tried names. If none has records, the user most likely meant a Service's."""
    of_a_service = any(each.kind == SERVICE.name for each in query.objects)
    may_be_one = query.result == UNKNOWN and query.service
    ranks = query.records, of_a_service, query.rules, may_be_one, query.forwarded, query.service
    return tuple(map(bool, ranks))


def _query(name: str, found: Explanation, flags: RunSettings) -> Query:
    route = None
    if sent := found.forwarded:
        listed = flags.dns_upstreams if sent.source == "--dns-upstreams" else ()
        file = ", ".join(str(each) for each in listed if isinstance(each, Path)) or None
        servers = sent.show_servers()
        route = Route(sent.name, sent.domain, sent.source, servers, file, sent.transport)
    labels = name.removesuffix(f".svc.{flags.cluster_domain}.").split(".")
    chained = [from_text(name), *(it.data for it in found.records if it.type == CNAME)]
    names = [] if found.is_team_set else believed(chained, from_text(flags.cluster_domain))
    return Query(
        name,
        found.rcode or _FORWARDED,
        found.reason,
        [Record(to_text(it.name), it.ttl, type_name(it.type), it.value) for it in found.records],
        [Origin(*each) for each in found.objects],
        route,
        found.rules,
        found.audit,
        f"{labels[1]}/{labels[0]}" if len(labels) == 2 and all(labels) else "",
        to_text(names[0])[:-1] if names else "",
    )


def _pod_notes(resolver: Resolver, given: ExplainDnsSettings, type_: str) -> Iterator[str]:
    if addresses := resolver.in_hosts_file(given.name, type_):
        yield f"the pod sends no query: its /etc/hosts has {some(addresses)} for this name"
    if resolver.asks_others:
        yield resolver.asks_others
    elif given.pod and not resolver.address:
        yield "the pod has no address yet, so no rule can know it"


def _notes(snapshot: DnsSnapshot, given: ExplainDnsSettings, answer: Query) -> Iterator[str]:
    if "dns" not in snapshot.manager.flags.controllers:
        yield "this manager does not run the dns controller"
    if snapshot.rejection:
        yield f"the DNS ConfigMap is invalid, so the last good one applies: {snapshot.rejection}"
    is_short = given.name.count(".") < 2
    if is_short and not (given.namespace or given.pod or answer.records):
        yield "a pod would try its search path first: give --namespace to follow that"


def _policy_notes(
    snapshot: DnsSnapshot, given: ExplainDnsSettings, queries: list[Query]
) -> Iterator[str]:
    if snapshot.unseen:
        yield f"{snapshot.left_out}, and the others could change this answer"
    step = snapshot.explainer.pipeline.policy
    rules, names = step.in_force, [from_text(query.name) for query in queries]
    by_client = [
        rule.label
        for name in names
        for rule in rules.concerning(name)
        if rule.match.depends_on_client or (rule.reads_namespace and name in step.claims.private)
    ]
    for name, namespace in product(names, step.teams.rules):
        is_given = namespace in step.teams.owners_of(name)
        if is_given or given.own_namespace in (None, namespace):
            is_open = not is_given and (given.live or not given.namespace)
            own = step.teams.concerning(namespace, name)
            by_client += (rule.label for rule in own if is_open or rule.match.depends_on_client)
    # Where a node cache hides the pod, such a rule can take the query though it does not here.
    taken = (rule for query in queries for rule in query.rules + query.audit)
    involved = set(map(policy_of, (*taken, *by_client)))
    for policy in snapshot.policies:
        meta, ready = policy.metadata, policy.status.condition(READY)
        if meta.key not in involved and meta.namespace != given.own_namespace:
            continue
        if ready is None or ready.observed_generation != meta.generation:
            yield f"no replica has confirmed the policy {show_key(meta.key)} yet"
        elif ready.status != "True":
            yield f"the policy {show_key(meta.key)} is not Ready: {ready.message}"
    alias_rules = [rule.label for rule in rules.rules if rule.match.aliases]
    if alias_rules and not given.live and any(query.forwarded for query in queries):
        yield f"the upstream's CNAMEs may lead to a name of {some(alias_rules)}: give --live"
    if by_client and not given.pod:
        yield f"the rule {by_client[0]} depends on who asks: give --pod"
