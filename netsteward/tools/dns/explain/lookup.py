"""What a lookup gives, and why."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from api.kind import SERVICE
from api.meta import show_key
from api.status import READY
from api.wording import some
from controllers.dns.explain import Explanation
from dataplane.dns.message.names import from_text, pack_address, to_text
from dataplane.dns.message.records import type_name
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

_FORWARDED = "FORWARDED"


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
    """A response code, or FORWARDED where an upstream decides."""
    reason: str
    records: list[Record]
    objects: list[Origin]
    forwarded: Route | None
    rules: tuple[str, ...] = ()
    """Each `policy/rule` that took it, the deciding one first."""
    audit: tuple[str, ...] = ()
    """What the rules of policies that audit would do."""


class LookupExplained(Report):
    type: str
    answer: Query
    tried: list[Query]
    flags_from: str
    notes: list[str]
    live: list[LiveAnswer] | None = None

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
    snapshot = await read_snapshot(client, given)
    flags, name = snapshot.manager.flags, given.name
    type_ = given.type or ("PTR" if missing_digits(from_text(name)) == 0 else "A")
    resolver = await _resolver_of(client, snapshot, given)
    names, address = resolver.candidates(name), pack_address(resolver.address) or b""
    queries = []
    for candidate in names:
        queries.append(
            _query(candidate, snapshot.explainer.explain(candidate, type_, address), flags)
        )
        if queries[-1].records:
            break
    answer = max(queries, key=_relevance)
    notes = [
        *filter(None, [resolver.note]),
        *_notes(snapshot, given, answer),
        *_policy_notes(snapshot, given, queries),
    ]
    if "dnsconfig" in flags.controllers and (why := await _unconfirmed(client, flags)):
        notes.append(f"the DNS configuration may not be in force: {why}")
    live = None
    if given.live:
        targets = [*map(Target, given.replica)] or await find_replicas(client, snapshot.manager)
        live = await ask_replicas(targets, names, type_, resolver.address)
    return LookupExplained(type_, answer, queries, snapshot.manager.origin, notes, live)


async def _resolver_of(
    client: Client, snapshot: DnsSnapshot, given: ExplainDnsSettings
) -> Resolver:
    """The resolver of the client that is asked about. Tells the explainer of pods that matter."""
    flags = snapshot.manager.flags
    resolver = in_namespace(given.namespace, flags.cluster_domain, given.ndots)
    if pod := given.pod:
        resolver = await as_pod(client, pod, flags.cluster_domain, given.ndots)
    if flags.dns_pods == "verified" and "pod" in given.name.lower().split("."):
        snapshot.explainer.know_pods(await pods_at(client, ""))
    elif resolver.address:
        snapshot.explainer.know_pods(await pods_at(client, resolver.address))
    return resolver


async def _unconfirmed(client: Client, flags: RunSettings) -> str | None:
    """Says why a replica may lack the DNS configuration, if the user has the right to look."""
    with suppress(Forbidden):
        found = await confirmations(client, flags)
        return found.awaited if found.members else None
    return None


def _relevance(query: Query) -> tuple[bool, ...]:
    """Ranks the tried names. If none has records, the user most likely meant a Service's."""
    of_a_service = any(each.kind == SERVICE.name for each in query.objects)
    return bool(query.records), of_a_service, bool(query.rules), query.forwarded is not None


def _query(name: str, found: Explanation, flags: RunSettings) -> Query:
    route = None
    if sent := found.forwarded:
        listed = flags.dns_upstreams if sent.source == "--dns-upstreams" else ()
        file = ", ".join(str(each) for each in listed if isinstance(each, Path)) or None
        servers = sent.show_servers()
        route = Route(sent.name, sent.domain, sent.source, servers, file, sent.transport)
    return Query(
        name,
        found.rcode or _FORWARDED,
        found.reason,
        [Record(to_text(it.name), it.ttl, type_name(it.type), it.value) for it in found.records],
        [Origin(*each) for each in found.objects],
        route,
        found.rules,
        found.audit,
    )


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
    if snapshot.unread:
        yield f"policies are left out: {snapshot.unread}"
    if snapshot.unread_claims:
        yield f"discovered names are left out: {snapshot.unread_claims}"
    involved = {rule.partition("/")[0] for query in queries for rule in query.rules + query.audit}
    step = snapshot.explainer.pipeline.policy
    rules = step.in_force
    by_client = [
        rule.label
        for name in (from_text(query.name) for query in queries)
        for rule in rules.concerning(name)
        if rule.match.depends_on_client or (rule.reads_namespace and name in step.claims.private)
    ]
    # Where a node cache hides the pod, such a rule can take the query though it does not here.
    involved |= {label.partition("/")[0] for label in by_client}
    for policy in snapshot.policies:
        meta, ready = policy.metadata, policy.status.condition(READY)
        if meta.name not in involved:
            continue
        if ready is None or ready.observed_generation != meta.generation:
            yield f"no replica has confirmed the policy {meta.name} yet"
        elif ready.status != "True":
            yield f"the policy {meta.name} is not Ready: {ready.message}"
    alias_rules = [rule.label for rule in rules.rules if rule.match.aliases]
    if alias_rules and not given.live and any(query.forwarded for query in queries):
        yield f"the upstream's CNAMEs may lead to a name of {some(alias_rules)}: give --live"
    if by_client and not given.pod:
        yield f"the rule {by_client[0]} depends on who asks: give --pod"
