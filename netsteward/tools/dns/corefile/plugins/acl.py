"""The acl plugin. A policy cannot skip some rules only, so `allow` narrows the later lines."""

import ipaddress
from collections.abc import Iterator

from api.meta import Json
from netsteward.tools.dns.corefile.blocks import Block
from netsteward.tools.dns.corefile.syntax import Directive
from netsteward.tools.dns.corefile.translation import Translation
from netsteward.tools.dns.corefile.zones import covers, overlap, topmost, zones_of

_CODES = {"block": "REFUSED", "drop": "REFUSED", "filter": "NOERROR"}
_MAX_RULES_OF_A_LINE = 64


def carry(plugin: Directive, block: Block, result: Translation) -> None:
    """Translates one acl. The first line that fits decides, over all of the block's acls."""
    zones = block.zones_for(plugin.values)
    for line in plugin.options:
        action = line.name.lower()
        effect = "later lines may block these queries" if action == "allow" else ""
        with result.carrying(line, plugin.name, effect):
            if action == "allow":
                block.allowed.append({"domains": zones, **_clients(line)})
                continue
            if action not in _CODES:
                raise ValueError("a line begins with allow, block, filter or drop")
            matches = [scope | _clients(line) for scope in block.scopes(zones)]
            for allowed in block.allowed:
                matches = [rest for match in matches for rest in _without(match, allowed)]
                if len(matches) > _MAX_RULES_OF_A_LINE:
                    raise ValueError("the lines that allow before it are too many and too unlike")
            for match in matches:
                result.add_rule(plugin, match, {"answer": {"rcode": _CODES[action]}})
            if action == "drop":
                result.note(line, "these queries are REFUSED, not left unanswered", plugin.name)
            if block.named("rewrite"):
                result.note(plugin, "it holds both for the asked name and for a rewritten one")


def _clients(line: Directive) -> Json:
    sections: dict[str, list[str]] = {}
    section = None
    for word in line.values:
        if word.lower() in ("type", "net"):
            section = sections.setdefault(word.lower(), [])
        elif section is None:
            raise ValueError(f"{word} follows neither type nor net")
        else:
            section.append(word)
    if not all(sections.values()):
        raise ValueError("nothing follows type or net")
    types, nets = (sections.get(name, ["*"]) for name in ("type", "net"))
    fields = {} if "*" in types else {"types": types}
    if "*" not in nets:
        fields["sources"] = [str(ipaddress.ip_network(each, strict=False)) for each in nets]
    return fields


def _without(match: Json, allowed: Json) -> Iterator[Json]:
    """Matches for the queries that fit the one, and miss the other in at least one field."""
    zones = zones_of(match["domains"])
    types = [it for it in match.get("types", ()) if it not in allowed.get("types", ())]
    shared = overlap(zones, allowed["domains"])
    if not shared or ("types" in allowed and types and types == match["types"]):
        yield match
        return
    if rest := [zone or "." for zone in zones if not any(covers(it, zone) for it in shared)]:
        holes = topmost([*match.get("exceptDomains", ()), *overlap(zones_of(rest), shared)])
        yield match | {"domains": rest, "exceptDomains": holes}
    if "sources" in allowed:
        yield match | {"exceptSources": [*match.get("exceptSources", ()), *allowed["sources"]]}
    if "types" in allowed and "types" not in match:
        yield match | {"exceptTypes": [*match.get("exceptTypes", ()), *allowed["types"]]}
    elif "types" in allowed and types:
        yield match | {"types": types}
