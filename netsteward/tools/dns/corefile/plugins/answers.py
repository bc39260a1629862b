"""The plugins that become a policy's own answers: template, file and dns64. No I/O."""

import re

from api.dnspolicy.parse import parse_regex
from api.meta import Json
from netsteward.tools.dns.corefile.blocks import Block
from netsteward.tools.dns.corefile.plugins.cluster import passed_on
from netsteward.tools.dns.corefile.syntax import Directive
from netsteward.tools.dns.corefile.translation import NOT_GIVEN, Translation
from netsteward.tools.dns.corefile.zones import covers

FAIL = {"answer": {"rcode": "SERVFAIL"}}

_ACTION = re.compile(r"\{\{-?\s*(.*?)\s*-?\}\}")
_RECORD = re.compile(
    r"\s*(?P<owner>\S+)\s+(?:IN\s+)?(?:(?P<ttl>[0-9]+)\s+)?(?:IN\s+)?(?P<type>\w+)\s+(?P<value>.+)",
    re.IGNORECASE,
)
_ASKED = "{0}"
_DEFAULT_TTL = 3600


def template(plugin: Directive, block: Block, result: Translation) -> None:
    if len(plugin.values) < 2 or plugin.values[0] not in ("IN", "ANY"):
        raise ValueError("it must name the class IN or ANY, and a type")
    _, type_, *named = plugin.values
    types, zones = [] if type_ == "ANY" else [type_], block.zones_for(named)
    if not block.within(zones):
        result.note(plugin, "left out, since no query reaches it")
    patterns = [word for option in plugin.named("match") for word in option.values]
    for pattern in patterns or [""]:
        answer = _answer(plugin, {".Class": "IN", ".Type": type_}, zones, pattern, result)
        for scope in block.scopes(zones):
            result.add_rule(plugin, scope, {"answer": answer}, types=types, regex=pattern)
    for scope in block.scopes(zones, but=passed_on(plugin)) if patterns else ():
        result.add_rule(plugin, scope, FAIL, types=types)
        result.note(plugin, "without fallthrough, the names that do not match get SERVFAIL")
    if not patterns and not types:
        block.taken += zones
    for option in plugin.named("authority"):
        if "SOA" not in " ".join(option.arguments).upper().split():
            result.note(option, "left out: a rule's answer refers to no other server", "template")
    result.options(
        plugin,
        additional=result.noting(plugin, "left out: clients ask for these records themselves"),
        ederror=result.noting(plugin, "the reply has no extended error"),
        **dict.fromkeys(("match", "answer", "authority", "rcode", "fallthrough", "upstream")),
    )


def _answer(
    plugin: Directive, known: dict[str, str], zones: list[str], pattern: str, result: Translation
) -> Json:
    known = known | {".Name": _ASKED} | _groups(pattern)
    if len(zones) == 1:
        known[".Zone"] = f"{zones[0]}."
    records: list[Json] = []
    ttls = []
    for option in plugin.named("answer"):
        for text in option.values:
            record = _RECORD.fullmatch(_ACTION.sub(lambda it: _fill(it[1], known), text))
            if record is None:
                raise ValueError(f"{text!r} is not a record")
            if record["owner"].removesuffix(".") != _ASKED:
                if records:
                    raise ValueError("all of an answer's records must be of the asked name")
                result.note(option, "the record is given under the name that was asked", "template")
            if _ASKED in record["value"]:
                raise ValueError("a record's value cannot hold the asked name")
            records.append({"type": record["type"].upper(), "value": record["value"].strip()})
            ttls.append(int(record["ttl"] or _DEFAULT_TTL))
    rcode = next((option.value for option in plugin.named("rcode")), "NOERROR")
    if records and rcode == "NOERROR":
        return {"ttl": min(ttls), "records": records}
    # Our denials have a SOA of their own. Its TTL is what matters to a client.
    authority = " ".join(word for it in plugin.named("authority") for word in it.arguments)
    ttl = re.search(r"\s([0-9]+)\s+IN\s+SOA\s", authority)
    return {"rcode": rcode} | ({"ttl": int(ttl[1])} if ttl else {})


def _groups(pattern: str) -> dict[str, str]:
    """How a template may write each group of the pattern, and how a policy does."""
    compiled = parse_regex(pattern)
    numbers = {str(number): number for number in range(1, compiled.groups + 1)}
    known = {f"index .Match {name}": f"{{{name}}}" for name in numbers}
    named = {name.decode(): number for name, number in compiled.groupindex.items()}
    for name, number in (numbers | named).items():
        known[f".Group.{name}"] = known[f'index .Group "{name}"'] = f"{{{number}}}"
    return known


def _fill(action: str, known: dict[str, str]) -> str:
    if (key := " ".join(action.split())) not in known:
        raise ValueError(f"{{{{ {key} }}}} has no equivalent in a policy")
    return known[key]


def zone_file(plugin: Directive, block: Block, result: Translation) -> None:
    if not plugin.values:
        raise ValueError("it needs a file")
    path, *named = plugin.values
    if (text := result.sources.read(block.path_of(path))) is None:
        raise ValueError(NOT_GIVEN)
    for origin in block.zones_for(named):
        if not block.within([origin]):
            result.note(plugin, f"left out for {origin}, since no query reaches it")
        elif not block.gets(origin):
            raise ValueError(f"its block gets only a part of {origin or '.'}")
        # Of two files, the one with the longer zone answers.
        zones = (it for each in block.named("file") for it in block.zones_for(each.arguments[1:]))
        narrower = [zone for zone in zones if zone != origin and covers(origin, zone)]
        for scope in block.scopes([origin], but=narrower):
            result.add_rule(plugin, scope, {"zone": {"file": text}})
    if re.search("[CD]NAME", text, re.IGNORECASE) and block.named(
        "acl", "hosts", "rewrite", "template"
    ):
        result.note(plugin, "the block's other plugins now apply to the target of a CNAME too")
    result.options(plugin, reload=None, upstream=None)


def take_zones(plugin: Directive, block: Block, result: Translation) -> None:
    if plugin.values and result.sources.read(block.path_of(plugin.values[0])) is not None:
        block.taken += block.zones_for(plugin.values[1:])


def dns64(plugin: Directive, block: Block, result: Translation) -> None:
    prefixes = [*plugin.values, *(option.value for option in plugin.named("prefix"))]
    action: Json = {"prefix": prefixes[-1] if prefixes else "64:ff9b::/96"}
    if plugin.named("translate_all"):
        action["translateAll"] = True
    sources = [] if plugin.named("allow_ipv4") else ["::/0"]
    for scope in block.scopes(block.zones):
        result.add_rule(plugin, scope, {"dns64": action}, sources=sources)
    result.options(plugin, prefix=None, translate_all=None, allow_ipv4=None)
