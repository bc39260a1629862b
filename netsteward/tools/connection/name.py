"""What the host resolves to for the pod, by `explain dns`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from api.kind import SERVICE
from api.meta import show_key
from api.wording import some
from dataplane.nft.model.rules import IpAddress
from manager.kube.client import Client
from netsteward.tools.connection.links import Destination, Link
from netsteward.tools.connection.settings import ExplainConnectionSettings
from netsteward.tools.dns.explain.lookup import UNKNOWN, LookupExplained, Query, explain_dns
from netsteward.tools.dns.explain.replicas import LiveAnswer
from netsteward.tools.dns.settings import ExplainDnsSettings
from netsteward.tools.egress.links import State
from netsteward.tools.shared.objects import first_address, parse_addresses

_TYPES = {4: "A", 6: "AAAA"}


@dataclass(frozen=True)
class Resolved:
    link: Link
    destination: Destination | None
    """None if there is nothing to follow."""
    notes: Sequence[str]


async def resolve(
    client: Client, given: ExplainConnectionSettings, families: Iterable[int]
) -> Resolved:
    """Looks the host up in each of the pod's families, until it may have an address."""
    tried = []
    for family in sorted(families):
        lookup = given.for_tool(
            ExplainDnsSettings,
            name=given.to[0],
            type=_TYPES[family],
            pod=given.pod,
            live=given.live,
            replica=given.replica,
            manager_namespace=given.manager_namespace,
        )
        tried.append(_resolved(await explain_dns(client, lookup), given))
        if tried[-1].link.state != "broken":
            return tried[-1]
    return tried[0]


def _resolved(found: LookupExplained, given: ExplainConnectionSettings) -> Resolved:
    host, port = given.to
    if found.in_hosts_file:
        link = Link("name", "ok", f"{host} is {some(found.in_hosts_file)}, by the pod's /etc/hosts")
        return Resolved(link, Destination(port, first_address(found.in_hosts_file)), ())
    query, meant = _deciding(found, host)
    addresses = _addresses(it.value for it in query.records)
    state, finding = _in_words(query, addresses)
    if meant and meant is not query:
        finding = f"{meant.reason}; {finding}"
    answers = [it for it in found.live or () if not it.error]
    failed = next((it for it in answers if not _answered(it)), None)
    is_outside = bool(query.forwarded)
    if found.asks_others:
        ours = f"; by the cluster's DNS, {finding}" if query.service else ""
        state, finding = "unknown", found.asks_others + ours
        addresses, is_outside = addresses if ours else [], "." in host and not ours
    elif answers and not failed:
        query = next((it for it in found.tried if it.name == answers[0].name), query)
        state, finding = _in_words(query, addresses := _answered(answers[0]))
    elif failed and state != "broken":
        cause = f" ({failed.cause})" if failed.cause else ""
        state, finding = "broken", f"the replica {failed.replica} says {failed.result}{cause}"
    elif is_outside and not given.live:
        finding += ": add --live"
    details = f"netsteward explain dns {host} {found.type} --pod {show_key(given.pod)}"
    link = Link("name", state, finding, details + " --live" * given.live)
    to = Destination(port, addresses[0] if addresses else None, query.for_firewalls)
    return Resolved(link, to if addresses or is_outside else None, [*_notes(found, addresses)])


def _notes(found: LookupExplained, addresses: Sequence[IpAddress]) -> Iterator[str]:
    yield from (note for note in found.notes if note != found.asks_others)
    yield from (it.error for it in found.live or () if it.error)
    earlier = [it.name[:-1] for it in found.tried[:-1] if it.forwarded]
    if earlier and found.answer.records and not found.live:
        yield f"the pod tries {some(earlier)} first, which is taken not to exist upstream"
    if len(addresses) > 1:
        yield f"of the name's {len(addresses)} addresses, {addresses[0]} is followed"


def _deciding(found: LookupExplained, host: str) -> tuple[Query, Query | None]:
    """Picks the tried name that decides, and the cluster's name that the user may have meant."""
    answer = found.answer
    if answer.records:
        return answer, None
    itself = next(it for it in found.tried if it.name[:-1] == host.removesuffix("."))
    service = next((it for it in found.tried if it.service), None)
    if service and any(it.kind == SERVICE.name for it in service.objects):
        return service, None
    if itself.rules:
        return itself, None
    meant = answer if answer.objects and not answer.forwarded else service
    if "." in host and not host.endswith(".svc"):
        return itself, meant if itself.forwarded or itself.result == "REFUSED" else None
    # No upstream has such a name, unless a search domain completes it.
    completed = (it for it in found.tried if it.forwarded and it is not itself)
    return next(completed, meant or itself), meant


def _in_words(query: Query, addresses: Sequence[IpAddress]) -> tuple[State, str]:
    name, rule = query.name[:-1], f", by the rule {query.rules[0]}" if query.rules else ""
    if addresses:
        return "ok", f"{name} is {some(addresses)}{rule}"
    if route := query.forwarded:
        alias = f" leads to {route.name[:-1]}{rule}, which" if route.name != query.name else ""
        return "unknown", f"{name}{alias} is left to an upstream ({route.source})"
    if query.result == UNKNOWN:
        return "unknown", query.reason
    return "broken", f"{name} has no address: {query.reason}"


def _answered(answer: LiveAnswer) -> list[IpAddress]:
    return _addresses(record.split()[-1] for record in answer.records)


def _addresses(texts: Iterable[str]) -> list[IpAddress]:
    """Sorted, since the server rotates them."""
    return sorted(parse_addresses(texts))
