"""What a rule does, and what an edit of a policy changes, in words. No I/O."""

from collections.abc import Iterator

import msgspec

from api.dnspolicy.spec import ClusterDNSPolicySpec, Match, PolicyRule
from api.wording import list_changes, some

_MATCH_FIELDS = msgspec.structs.fields(Match)


def show_action(rule: PolicyRule) -> str:
    """Puts the action into words that can follow "would", as in "would answer NXDOMAIN"."""
    if rule.rewrite:
        return f"rewrite to {rule.rewrite.to}"
    if rule.answer and rule.answer.records:
        return f"answer {some([f'{it.type} {it.value[:60]}' for it in rule.answer.records])}"
    if rule.answer:
        return f"answer {rule.answer.rcode}"
    if rule.discover:
        return f"answer for the {' or '.join(rule.discover.kinds)} that claims the name"
    if rule.zone:
        return "answer from a zone file"
    if rule.ttl:
        return show_ttl(rule.ttl.min, rule.ttl.max)
    if rule.forward:
        servers = some(rule.forward.servers) or "the usual servers"
        return f"forward to {servers} over {rule.forward.transport}"
    return f"make AAAA records in {rule.dns64.prefix}" if rule.dns64 else "pass"


def show_ttl(least: int | None, most: int | None) -> str:
    bounds = [f"at least {least} s"] * bool(least) + [f"at most {most} s"] * (most is not None)
    return f"keep TTLs {' and '.join(bounds) or 'as they are'}"


def spec_changes(old: ClusterDNSPolicySpec, new: ClusterDNSPolicySpec) -> Iterator[str]:
    for field in ("mode", "priority"):
        if getattr(old, field) != getattr(new, field):
            yield f"{field} {getattr(old, field)} becomes {getattr(new, field)}"
    before, after = ({rule.name: rule for rule in each.rules} for each in (old, new))
    yield from (f"removed rule {_show_rule(it)}" for it in old.rules if it.name not in after)
    for rule in new.rules:
        if rule.name not in before:
            yield f"added rule {_show_rule(rule)}"
        elif rule != before[rule.name]:
            edits = "; ".join(_rule_changes(before[rule.name], rule)) or "a list is reordered"
            yield f"changed rule {rule.name} ({edits})"
    if [name for name in before if name in after] != [name for name in after if name in before]:
        yield f"the rules are reordered: {some(after)}"


def _show_rule(rule: PolicyRule) -> str:
    lists = ((it.encode_name, _entries(rule.match, it.name)) for it in _MATCH_FIELDS)
    match = "; ".join(f"{field} {some(entries)}" for field, entries in lists if entries)
    return f"{rule.name} ({match}: {show_action(rule)})"


def _rule_changes(old: PolicyRule, new: PolicyRule) -> Iterator[str]:
    for field in _MATCH_FIELDS:
        before, after = _entries(old.match, field.name), _entries(new.match, field.name)
        yield from list_changes(field.encode_name, before, after)
    if show_action(old) != show_action(new):
        yield f"{show_action(old)} becomes {show_action(new)}"
    elif old.zone and new.zone:
        yield from list_changes("zone", old.zone.file.splitlines(), new.zone.file.splitlines())
    elif action := getattr(new, new.action, None):
        for field in msgspec.structs.fields(action):
            if getattr(action, field.name) != getattr(getattr(old, new.action), field.name):
                yield f"{new.action}.{field.encode_name} is changed"


def _entries(match: Match, field: str) -> tuple[str, ...]:
    value: bool | str | tuple[str, ...] = getattr(match, field)
    if isinstance(value, tuple):
        return value
    return ("true" if value is True else value,) if value else ()
