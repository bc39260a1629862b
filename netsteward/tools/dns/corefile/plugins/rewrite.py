"""The rewrite plugin. No I/O."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile

from api.dnspolicy.parse import parse_regex
from api.meta import Json
from netsteward.tools.dns.corefile.blocks import Block
from netsteward.tools.dns.corefile.plugins.caches import Cache
from netsteward.tools.dns.corefile.syntax import Directive, literal
from netsteward.tools.dns.corefile.translation import Translation
from netsteward.tools.dns.corefile.zones import covers, overlap

_WORDS_BEFORE_ZONES = {
    "acl": 0,
    "dns64": 1,
    "file": 1,
    "hosts": 1,
    "k8s_external": 0,
    "template": 2,
}
_MAX_CHAINED = 200
_CLIENT_NAMESPACE = "{kubernetes/client-namespace}"
_NOT_A_GROUP = re.compile(r"\{(?!namespace\})[^0-9{}][^{}]*\}")
_TTL_RANGE = re.compile(r"([0-9]*)-([0-9]*)")
_THIS_SERVER = re.compile(r"(dns://)?(127\.0\.0\.1|::1|\[::1\]|localhost)(:53)?")


@dataclass(frozen=True)
class Rewrite:
    kind: str
    old: str
    new: str
    """Both as CoreDNS keeps them: in lower case with a final dot, but for a regex."""
    goes_on: bool
    answer: list[str]
    ttl: str = ""
    """The seconds, or their range, of a rule that changes TTLs and has no new name."""

    @property
    def regex(self) -> str:
        quoted = re.sub(r"([^-\w])", r"\\\1", self.old)
        forms = {"prefix": "^{}(.*)$", "suffix": "^(.*){}$", "substring": "^(.*?){}(.*)$"}
        return self.old if self.kind == "regex" else forms.get(self.kind, "^{}$").format(quoted)

    @property
    def to(self) -> str:
        forms = {"prefix": "{}{{1}}", "suffix": "{{1}}{}", "substring": "{{1}}{}{{2}}"}
        return forms.get(self.kind, "{}").format(self.new)

    @property
    def old_zone(self) -> str:
        """The narrowest zone that is known to hold all names that it takes."""
        if self.kind == "suffix":
            return self.old.partition(".")[2].removesuffix(".")
        return self.old.removesuffix(".") if self.kind == "exact" else ""

    @property
    def new_zone(self) -> str:
        """The narrowest zone that holds its new names. A suffix or substring counts as a domain."""
        if self.kind == "prefix":
            return ""
        _, group, rest = self.new.rpartition("}")
        return (rest.partition(".")[2] if group else rest).strip(".")


def _mode_and_words(plugin: Directive) -> tuple[str, list[str]]:
    words = literal([*plugin.arguments, *(word for it in plugin.options for word in it.words)])
    mode = words.pop(0).lower() if words and words[0].lower() in ("stop", "continue") else "stop"
    return mode, words


def read(plugin: Directive) -> Rewrite:
    mode, words = _mode_and_words(plugin)
    if len(words) < 3 or words[0].lower() not in ("name", "ttl"):
        raise ValueError("only names and TTLs are rewritten")
    kind, old, new, *answer = words[1:] if len(words) > 3 else ["exact", *words[1:]]
    if (kind := kind.lower()) not in ("exact", "prefix", "suffix", "substring", "regex"):
        raise ValueError(f"{kind} is not one of exact, prefix, suffix, substring and regex")
    old = old if kind == "regex" else _normal(old)
    if words[0].lower() == "ttl":
        return Rewrite(kind, old, "", mode == "continue", [], new)
    new = _normal(new).replace(_CLIENT_NAMESPACE, "{namespace}")
    return Rewrite(kind, old, new, mode == "continue", answer)


def carry(plugin: Directive, block: Block, result: Translation) -> None:
    if [word.upper() for word in _mode_and_words(plugin)[1]] != ["TYPE", "AAAA", "A"]:
        _carry_rule(read(plugin), plugin, block, result)
        return
    # The usual way to turn IPv6 off: clients ignore the A records that they get instead.
    for scope in block.scopes(block.zones):
        result.add_rule(plugin, scope, {"answer": {"rcode": "NOERROR"}}, types=["AAAA"])
    result.note(plugin, "each AAAA query gets an empty answer, whether or not the name exists")


def _carry_rule(rule: Rewrite, plugin: Directive, block: Block, result: Translation) -> None:
    zones = block.within([rule.old_zone])
    if not zones or (rule.kind == "exact" and not block.gets(rule.old_zone)):
        result.note(plugin, "left out, since no query reaches it")
        return
    action = (_ttl_action if rule.ttl else _name_action)(rule, plugin, block, result)
    if rule.kind == "exact":
        result.add_rule(plugin, {}, action, names=[rule.old_zone])
    for scope in () if rule.kind == "exact" else block.scopes(zones):
        if rule.old == f".{rule.old_zone}." and scope["domains"] == [rule.old_zone]:
            result.add_rule(
                plugin, scope | {"domains": [], "names": [f"*.{rule.old_zone}"]}, action
            )
        else:
            result.add_rule(plugin, scope, action, regex=rule.regex)
    (_check_later_rules if rule.ttl else _check_name)(rule, plugin, block, result)


def _ttl_action(rule: Rewrite, plugin: Directive, block: Block, result: Translation) -> Json:
    found = _TTL_RANGE.fullmatch(rule.ttl if "-" in rule.ttl else f"{rule.ttl}-{rule.ttl}")
    if found is None:
        raise ValueError(f"{rule.ttl[:80]} is neither a number of seconds nor a range of them")
    bounds = {key: int(it) for key, it in zip(("min", "max"), found.groups(), strict=True) if it}
    for cache in block.named("cache")[:1]:  # up to CoreDNS 1.14.6, it sees the rewritten TTL
        most = Cache(cache, block, result).bounds_of(rule.old_zone).success
        if 0 < most < max(bounds.values(), default=0):
            result.note(plugin, f"the block's cache keeps the TTL at {most} at most")
            bounds = {key: min(seconds, most) for key, seconds in bounds.items()}
    return {"ttl": bounds}


def _check_later_rules(rule: Rewrite, plugin: Directive, block: Block, result: Translation) -> None:
    """Reports where a policy differs: it goes on to rewrites after a TTL, but to no other TTL."""
    plugins = block.named("rewrite")[: _MAX_CHAINED + 1]
    for each in list(dropwhile(lambda it: it is not plugin, plugins))[1:]:
        with contextlib.suppress(ValueError):
            later = read(each)
            if bool(later.ttl) != rule.goes_on or not overlap([rule.old_zone], [later.old_zone]):
                continue
            effect = "this TTL stands" if later.ttl else "that name is now rewritten too"
            exact, other = (rule, later) if rule.kind == "exact" else (later, rule)
            if exact.kind != "exact":
                result.note(plugin, f"if line {each.line} takes one of its names, {effect}")
            elif parse_regex(other.regex).search(exact.old.encode()):
                result.lose(plugin, f"line {each.line} takes one of its names", effect=effect)


def _name_action(rule: Rewrite, plugin: Directive, block: Block, result: Translation) -> Json:
    if unknown := _NOT_A_GROUP.search(rule.new):
        raise ValueError(f"a new name can take a group such as {{1}}, but not {unknown[0][:80]}")
    once = {} if rule.goes_on and _goes_on(rule, plugin, block, result) else {"once": True}
    return {"rewrite": {"to": rule.to.removesuffix(".")} | once}


def _check_name(rule: Rewrite, plugin: Directive, block: Block, result: Translation) -> None:
    if "{namespace}" in rule.new:
        reason = (
            "CoreDNS does not fill the namespace in, so pods get these answers only from now on"
        )
        result.note(plugin, reason)
    if rule.kind != "exact" and not {"auto", "name"}.intersection(rule.answer):
        result.note(plugin, "the answer is under the name that was asked, not the new one")
    if {"auto", "value"}.intersection(rule.answer):
        result.note(plugin, "the targets of CNAME and SRV records keep their own names")
    if rule.kind == "substring":
        result.note(plugin, "in a name that has it twice, only the first is replaced")
    _check_destination(rule, plugin, block, result)


def _goes_on(rule: Rewrite, plugin: Directive, block: Block, result: Translation) -> bool:
    """Whether to rewrite the new name again. CoreDNS lets later rules; a policy, all or none."""
    effect = "the name is rewritten only once"
    if len(plugins := block.named("rewrite")) > _MAX_CHAINED:
        result.lose(plugin, f"`continue` is followed among {_MAX_CHAINED} at most", effect=effect)
        return False
    is_later, takers = False, set()
    for each in plugins:
        with contextlib.suppress(ValueError):
            if _may_take(read(each), rule):
                takers.add(is_later)
        is_later = is_later or each is plugin
    if takers == {True, False}:
        reason = "a later rewrite may take the new name, but so may this or an earlier one"
        result.lose(plugin, reason, effect=effect)
    return takers == {True}


def _may_take(taker: Rewrite, rule: Rewrite) -> bool:
    if "{" not in rule.to:
        return bool(parse_regex(taker.regex).search(rule.to.encode()))
    if taker.kind == "exact":
        return covers(rule.new_zone, taker.old_zone)
    return bool(overlap([taker.old_zone], [rule.new_zone]))


def _check_destination(rule: Rewrite, plugin: Directive, block: Block, result: Translation) -> None:
    """Reports where the new name resolves otherwise than in this block, where CoreDNS keeps it."""
    zone = rule.new_zone
    owner = block.server.block_of(zone)
    if any(covers(domain, zone) for domain in result.cluster_domains):
        if owner is not block and not block.named("kubernetes"):
            reason = "the cluster answers the new name, as it did only if this block forwards to it"
            result.note(plugin, reason)
    elif owner is block:
        if "{" in rule.to and (ceded := block.ceded(zone)):
            result.note(plugin, f"a new name within {ceded[0]} is resolved like any query for it")
        if _splits_labels(rule, block) and not block.gets(zone.partition(".")[2]):
            result.note(plugin, f"a new name such as x{zone} is resolved like any query for it")
    elif not _resolves_alike(zone, block, owner):
        effect = f"the new name is resolved like any query for {zone or 'it'}"
        reason = "CoreDNS keeps the new name in this block (a stub domain can do the same)"
        result.lose(plugin, reason, effect=effect)


def _splits_labels(rule: Rewrite, block: Block) -> bool:
    """Whether it can match within a label, as the suffix example.com fits myexample.com."""
    is_partial = rule.kind in ("suffix", "substring") and not rule.old.startswith(".")
    return is_partial and block.gets(f"x{rule.old}".removesuffix("."))


def _resolves_alike(zone: str, block: Block, other: Block | None) -> bool:
    """Whether both blocks only forward the zone's names, and in the same way."""
    ours = _forwards(block)
    if any(_THIS_SERVER.fullmatch(word) for line in ours for word in line[2:]):
        return True
    if other is None or not other.directive.options:  # the root's block is not in the input
        return ours == [["forward", ".", "/etc/resolv.conf"]]
    answered = [it for each in (block, other) for it in _answered_zones(each)]
    return ours == _forwards(other) and not overlap([zone], answered)


def _forwards(block: Block) -> list[list[str]]:
    plugins = block.named("forward", "proxy")
    return [it.words for each in plugins for it in (each, *each.named("except", "force_tcp"))]


def _answered_zones(block: Block) -> Iterator[str]:
    for plugin in block.named(*_WORDS_BEFORE_ZONES):
        if not "".join(plugin.arguments[:1]).endswith("/NodeHosts"):
            yield from block.zones_for(plugin.arguments[_WORDS_BEFORE_ZONES[plugin.name] :])


def _normal(name: str) -> str:
    return f"{name.lower().removesuffix('.')}."
