"""From a spec without faults to the rules of the pipeline. No I/O."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from ipaddress import IPv6Network

from api.dnspolicy import parse, spec
from api.dnspolicy.changes import show_action
from api.dnspolicy.limits import Usage
from api.egress.spec import NETWORK_EGRESS
from api.firewall.faults import network
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.message.names import Name, from_text
from dataplane.dns.message.records import NOERROR, NXDOMAIN, PTR, REFUSED, SERVFAIL, Record
from dataplane.dns.message.reverse import reverse_zones
from dataplane.dns.policy.actions import FixedAnswer, Rewriting
from dataplane.dns.policy.dns64 import Reversing
from dataplane.dns.policy.packed import NameSet
from dataplane.dns.policy.rule import Action, Discover, Match, Rule, Unroutable
from dataplane.dns.policy.zonefile import ZoneFile
from dataplane.dns.request import BoundTtl, Forward, Translate

_RCODES = {"NOERROR": NOERROR, "NXDOMAIN": NXDOMAIN, "REFUSED": REFUSED, "SERVFAIL": SERVFAIL}
_DISCOVERED_TYPES = "A", "AAAA", "CNAME", "HTTPS", "SVCB", "ANY"
"""Those that lead to addresses. A claim must not hide a name's mail, ACME or zone records."""


def rules_of(policy: str, valid: spec.ClusterDNSPolicySpec) -> list[Rule]:
    """Compiles a policy's rules. The name of a DNSPolicy is NAMESPACE/NAME."""
    rules = []
    for each in valid.rules:
        would = show_action(each) if valid.mode == "Audit" else ""
        label, is_team_set = f"{policy}/{each.name}", "/" in policy or each.discover is not None
        rules.append(rule := Rule(label, _match(each), _action(each), would, 0, is_team_set))
        if isinstance(rule.action, Translate):
            rules.append(_reversing(rule, rule.action.prefix))
    return rules


def _reversing(rule: Rule, prefix: IPv6Network) -> Rule:
    """The half of a `dns64` rule that answers its clients' reverse lookups."""
    match = Match(
        domains=reverse_zones([prefix]),
        except_domains=rule.match.except_domains,
        types=frozenset([PTR]),
        namespaces=rule.match.namespaces,
        sources=rule.match.sources,
        except_sources=rule.match.except_sources,
    )
    return replace(rule, match=match, action=Reversing(prefix))


def compiled_usage(rule: Rule) -> Usage:
    """Measures what only a compiled rule shows."""
    usage, zone = Usage(regex_size=rule.match.regex_size), rule.action
    if isinstance(zone, ZoneFile):
        usage += Usage.of_zone(zone.sizes(), len(zone.forwardings))
    return usage


def except_for(rule: Rule, domains: Iterable[str]) -> Rule:
    """The rule as if its `exceptDomains` had these too."""
    excepted = NameSet([*rule.match.except_domains, *map(from_text, domains)])
    return replace(rule, match=replace(rule.match, except_domains=excepted))


def without_pods(rule: Rule) -> Rule:
    """The rule for a replica that may not read pods, and so must not pick an upstream by them."""
    way = rule.action.forwarding if isinstance(rule.action, Forward) else None
    if rule.would or not (rule.match.namespaces and way and way.servers):
        return rule
    return replace(rule, match=replace(rule.match, namespaces=frozenset()), action=Unroutable())


def _match(rule: spec.PolicyRule) -> Match:
    match = rule.match
    regex = parse.parse_regex(match.regex) if match.regex else None
    types = match.types or (_DISCOVERED_TYPES if rule.discover else ())
    return Match(
        names=_names(each for each in match.names if not each.startswith("*.")),
        below=_names(each[2:] for each in match.names if each.startswith("*.")),
        domains=_names(match.domains),
        except_domains=_names(match.except_domains),
        regex=regex,
        regex_size=parse.regex_size(regex) if regex else 0,
        types=frozenset(map(parse.parse_type, types)),
        except_types=frozenset(map(parse.parse_type, match.except_types)),
        namespaces=frozenset(match.namespaces),
        sources=frozenset(map(network, match.sources)),
        except_sources=frozenset(map(network, match.except_sources)),
        any_namespace=bool(rule.rewrite and rule.rewrite.needs_namespace),
        aliases=match.aliases,
    )


def _names(texts: Iterable[str]) -> Collection[Name]:
    return NameSet(map(from_text, texts)) or ()


def _action(rule: spec.PolicyRule) -> Action:
    if rule.rewrite:
        return Rewriting(rule.rewrite.to, rule.rewrite.once)
    if answer := rule.answer:
        records = [_record(each) for each in answer.records]
        return FixedAnswer(_RCODES[answer.rcode], answer.ttl, records, parse.parse_data)
    if rule.zone:
        (origin,) = rule.match.domains
        found = parse.parse_zone(rule.zone.file, origin)
        return ZoneFile(from_text(origin), (Record(*each) for each in found))
    if rule.forward:
        return Forward(_forwarding(rule.forward), rule.forward.except_stub_domains)
    if rule.dns64:
        return Translate(parse.parse_prefix(rule.dns64.prefix), rule.dns64.translate_all)
    if rule.discover:
        kinds = frozenset(rule.discover.kinds)
        return Discover(kinds, rule.discover.cluster_ip, NETWORK_EGRESS.name in kinds)
    if rule.ttl:
        return BoundTtl(rule.ttl.min or 0, rule.ttl.max)
    return None


def _record(record: spec.FixedRecord) -> tuple[int, bytes | str]:
    type_, value = parse.parse_type(record.type), record.value
    return type_, value if parse.PLACEHOLDER.search(value) else parse.parse_data(type_, value)


def _forwarding(forward: spec.Forward) -> Forwarding:
    servers = (parse.parse_upstream(each, forward.transport) for each in forward.servers)
    port_for = Forwarding(transport=forward.transport).port_for
    names = {(server.host, port_for(server.port)): name for server, name in servers}
    tls = forward.tls or spec.Tls()
    return Forwarding(
        servers=tuple(names),
        transport=forward.transport,
        server_name=tls.server_name.removesuffix("."),
        ca_bundle=tls.ca_bundle,
        order=forward.order,
        max_ttl=forward.max_ttl,
        max_denial_ttl=forward.max_denial_ttl,
        own_names=tuple((server, name) for server, name in names.items() if name),
    )
