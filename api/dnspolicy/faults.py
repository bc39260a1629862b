"""What makes a policy invalid though admission lets it in. No I/O."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import msgspec

from api.dnsconfig import Server
from api.dnspolicy import parse
from api.dnspolicy.spec import (
    TEAM_ACTIONS,
    ClusterDNSPolicy,
    ClusterDNSPolicySpec,
    DNSPolicy,
    FixedAnswer,
    Forward,
    Match,
    PolicyRule,
)
from api.firewall.faults import network

MAX_BYTES = 512 * 1024
"""Of a spec as JSON. This leaves room in etcd for its copy in status, and for managed fields."""
MAX_REGEX_SIZE = 10_000
"""RE2 instructions in one policy. Matching takes at most this times the length of the name."""

_NS, _CNAME = 2, 5
_MAX_NAME = 253

Check = tuple[str, Callable[[], Any]]
"""A path within a rule, and what raises ValueError if the value there is wrong."""


def policy_faults(policy: ClusterDNSPolicy) -> Iterator[str]:
    return spec_faults(policy.spec, of_team=isinstance(policy, DNSPolicy))


def spec_faults(spec: ClusterDNSPolicySpec, *, of_team: bool) -> Iterator[str]:
    """Each fault as `path: cause`, with the name of its rule."""
    if len(msgspec.json.encode(spec)) > MAX_BYTES:
        yield f"spec: is larger than {MAX_BYTES // 1024} KiB as JSON: split the policy"
        return
    regex_size = 0
    for position, rule in enumerate(spec.rules):
        where, named = f"spec.rules[{position}]", f"(rule {rule.name})"
        if rule.match.regex:
            try:
                regex = parse.parse_regex(rule.match.regex)
            except ValueError as error:
                yield f"{where}.match.regex: {error} {named}"
                continue
            regex_size += parse.regex_size(regex)
            if regex_size > MAX_REGEX_SIZE:
                too_many = f"more than {MAX_REGEX_SIZE} RE2 instructions in one policy"
                yield f"{where}.match.regex: {too_many}: use fewer or simpler regexes {named}"
                return
        for path, check in chain(_checks(rule), _team_checks(rule) if of_team else ()):
            try:
                check()
            except ValueError as error:
                yield f"{where}.{path}: {error} {named}"


def _checks(rule: PolicyRule) -> Iterator[Check]:
    yield from _match_checks(rule.match)
    if rule.rewrite:
        yield "rewrite.to", partial(_check_placeholders, rule.rewrite.to, rule.match)
        yield "rewrite.to", partial(_check_name, parse.PLACEHOLDER.sub("x", rule.rewrite.to))
    if rule.answer:
        yield from _answer_checks(rule.answer, rule.match)
    if rule.zone:
        yield "zone.file", partial(_check_zone, rule.zone.file, rule.match)
    if rule.forward:
        yield from _forward_checks(rule.forward)
    if rule.dns64:
        yield "dns64.prefix", partial(parse.parse_prefix, rule.dns64.prefix)


def _team_checks(rule: PolicyRule) -> Iterator[Check]:
    """Refuses what would let a team steer, or slow, the server's own queries."""
    if rule.action not in TEAM_ACTIONS:  # admission knows this too, but not of a saved spec
        yield rule.action, _only_for_admins
    if rule.match.aliases:
        yield "match.aliases", _only_for_admins
    if rule.zone and len(rule.match.domains) == 1:
        yield "zone.file", partial(_check_no_delegation, rule.zone.file, rule.match.domains[0])


def _only_for_admins() -> None:
    raise ValueError("only a ClusterDNSPolicy can have this")


def _check_no_delegation(text: str, origin: str) -> None:
    try:
        records = parse.parse_zone(text, origin)
    except ValueError:
        return  # `_check_zone` tells of it
    apex_size = len(origin.removesuffix(".")) + 2
    if any(each.type == _NS and len(each.name) > apex_size for each in records):
        raise ValueError("only a ClusterDNSPolicy can delegate a name to other servers")


def _match_checks(match: Match) -> Iterator[Check]:
    lists: list[tuple[str, tuple[str, ...], Callable[[str], Any]]] = [
        ("names", match.names, _check_name),
        ("domains", match.domains, _check_domain),
        ("exceptDomains", match.except_domains, _check_domain),
        ("types", match.types, parse.parse_type),
        ("exceptTypes", match.except_types, parse.parse_type),
        ("sources", match.sources, network),
        ("exceptSources", match.except_sources, network),
    ]
    for field, values, check in lists:
        are_names = check in (_check_name, _check_domain)
        for index, value in enumerate(values):
            is_plain = are_names and 0 < len(value) < 64 and value[0] != "." and ".." not in value
            if not is_plain:  # lists can be very long
                yield f"match.{field}[{index}]", partial(check, value)


def _answer_checks(answer: FixedAnswer, match: Match) -> Iterator[Check]:
    for index, record in enumerate(answer.records):
        path = f"answer.records[{index}]"
        yield path, partial(_check_record, record.type, record.value, len(answer.records))
        yield f"{path}.value", partial(_check_placeholders, record.value, match)


def _forward_checks(forward: Forward) -> Iterator[Check]:
    names: dict[Server, str] = {}

    def check_server(text: str) -> None:
        server, name = parse.parse_upstream(text, forward.transport)
        if names.setdefault(server, name) != name:
            raise ValueError(f"{server} is listed twice, with different names")

    for index, text in enumerate(forward.servers):
        yield f"forward.servers[{index}]", partial(check_server, text)
    if forward.tls and forward.tls.ca_bundle:
        yield "forward.tls.caBundle", partial(parse.check_roots, forward.tls.ca_bundle)


def _check_name(text: str) -> None:
    name = text.removesuffix(".")
    if len(name) > _MAX_NAME or not all(0 < len(label) < 64 for label in name.split(".")):
        raise ValueError(f"a name has at most {_MAX_NAME} characters, in labels of 1 to 63")


def _check_domain(text: str) -> None:
    if text != ".":
        _check_name(text)


def _check_record(type_: str, value: str, records: int) -> None:
    code = parse.parse_type(type_)
    if code == _CNAME and records > 1:
        raise ValueError("a CNAME must be the only record")
    if not parse.PLACEHOLDER.search(value):  # else only a query can show whether it is valid
        parse.parse_data(code, value)


def _check_placeholders(text: str, match: Match) -> None:
    if match.regex:
        groups = parse.parse_regex(match.regex).groups
    else:
        groups = bool(match.names) and all(name.startswith("*.") for name in match.names)
    for number in parse.PLACEHOLDER.findall(text):
        if int(number) > groups:
            source = "the regex has no such group" if match.regex else "not every name has a star"
            raise ValueError(f"nothing fills {{{number}}}: {source}")


def _check_zone(text: str, match: Match) -> None:
    if len(match.domains) != 1:
        raise ValueError("a zone needs exactly one entry in match.domains, which is its origin")
    parse.parse_zone(text, match.domains[0])
