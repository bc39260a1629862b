"""The hosts plugin: the ConfigMap's `hosts` where that gives the same answers, else rules."""

import contextlib
import ipaddress
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from api.meta import Json
from api.wording import some_names
from netsteward.tools.dns.corefile.blocks import Block, Server
from netsteward.tools.dns.corefile.plugins.answers import FAIL
from netsteward.tools.dns.corefile.plugins.cluster import passed_on
from netsteward.tools.dns.corefile.policy import chunks
from netsteward.tools.dns.corefile.syntax import Directive
from netsteward.tools.dns.corefile.translation import NO_EQUIVALENT, NOT_GIVEN, Translation
from netsteward.tools.dns.corefile.zones import closest, covers, is_reverse

_NODES = "NodeHosts"  # k3s keeps this key current
_NAME = re.compile(r"(\*\.)?([-\w]{1,63}\.)*[-\w]{1,63}", re.ASCII)


@dataclass
class _Listed:
    """What one name resolves to: addresses, or for a reverse name, names."""

    plugin: Directive
    block: Block
    values: dict[str, None] = field(default_factory=dict)


def entries_of(text: str) -> Iterator[tuple[str, str]]:
    """Each address and name of a hosts file. Like CoreDNS, it passes over other lines."""
    for line in text.splitlines():
        address, *names = line.partition("#")[0].split() or [""]
        with contextlib.suppress(ValueError):
            parsed = ipaddress.ip_address(address.partition("%")[0])
            mapped = parsed.ipv4_mapped if parsed.version == 6 else None
            for name in names:
                yield str(mapped or parsed), name.lower().removesuffix(".")


class Hosts:
    """Translates all blocks' hosts together, since a name and its PTR may go to different ones."""

    def __init__(self, server: Server, result: Translation) -> None:
        self._server, self._result = server, result
        self._forward: dict[str, _Listed] = {}
        self._reverse: dict[str, _Listed] = {}
        self._unreached: dict[Block, list[str]] = {}
        self._plugins: list[tuple[Directive, Block]] = []

    def read(self, plugin: Directive, block: Block, result: Translation) -> None:
        if plugin is not block.named("hosts")[0]:
            raise ValueError("a block has one hosts plugin, and CoreDNS refuses a second too")
        zones = set(block.zones_for(plugin.values[1:]))
        passed_on(plugin)  # refuses a variable before anything is kept
        inline, reverses = self._inline(plugin), not plugin.named("no_reverse")
        for address, name in (*self._file_of(plugin, block, bool(inline)), *inline):
            if not _NAME.fullmatch(name):
                result.note(plugin, f"{name[:80]} is left out, since it is not a DNS name")
            elif closest(name, zones) is not None:
                if block.gets(name.removeprefix("*.")):
                    self._forward.setdefault(name, _Listed(plugin, block)).values[address] = None
                else:
                    self._unreached.setdefault(block, []).append(name)
                if reverses and "*" not in name and block.gets(_pointer(address)):
                    self._reverse.setdefault(address, _Listed(plugin, block)).values[name] = None
        self._plugins.append((plugin, block))

    @contextlib.contextmanager
    def coming_first(self) -> Iterator[None]:
        """Adds the entries. A policy comes before `hosts`, so the rules within must let them by."""
        rules = self._result.rules
        plain = self._add_entries()
        position = len(rules)
        self._add_wildcards()
        for plugin, block in self._plugins:
            with self._result.carrying(plugin):
                self._deny_the_rest(plugin, block)
            # Where all blocks share one file, the name's own block has it too.
            if dead := [it for it in self._unreached.get(block, ()) if it not in self._forward]:
                self._result.note(
                    plugin, f"left out for {some_names(set(dead))}, which no query reaches"
                )
        yield
        later = rules[position:]
        del rules[position:]
        answering = (rule["match"] for rule in later if "forward" not in rule)
        zones = {zone.removesuffix(".") for match in answering for zone in match["domains"]}
        hidden = [name for name in plain if closest(name, zones) is not None]
        for names in chunks(hidden):
            self._result.add_rule(self._plugins[0][0], {}, {"pass": {}}, names=names)
        rules += later

    def _inline(self, plugin: Directive) -> list[tuple[str, str]]:
        entries = []
        for option in plugin.options:
            with self._result.carrying(option, plugin.name):
                if found := list(entries_of(" ".join([option.name, *option.values]))):
                    entries += found
                elif option.name == "ttl":
                    self._result.validate("hostsTTL", option.value)
                elif option.name not in ("fallthrough", "reload", "no_reverse"):
                    raise ValueError(NO_EQUIVALENT)
        return entries

    def _file_of(self, plugin: Directive, block: Block, inline: bool) -> list[tuple[str, str]]:
        result = self._result
        path = block.path_of((plugin.values or ["/etc/hosts"])[0])
        text = None if path == "/etc/hosts" else result.sources.read(path)
        entries = list(entries_of(text or ""))
        if posixpath.basename(path) == _NODES:
            result.set_flag("--dns-node-names")
            # k3d and Colima add other machines to the file, and no line says which it is.
            if entries:
                names = some_names({name for _, name in entries})
                reason = (
                    "nodes are watched, but the file may list other machines, so its names go "
                    f"under hosts ({names}); take the nodes out there, or one that leaves still "
                    "resolves"
                )
                result.note(plugin, reason)
            elif text is None:
                result.note(plugin, "it is taken to list only nodes; put other names under hosts")
        elif path == "/etc/hosts":
            if not inline:  # else it is there only because the plugin needs a file
                result.note(plugin, "the pod's /etc/hosts is left out: put hostAliases under hosts")
        elif text is None and not posixpath.isabs(path):
            result.note(plugin, f"CoreDNS finds no {path} in its working folder either")
        elif text is None and path != "/dev/null":
            result.lose(plugin, NOT_GIVEN, effect="the names in it are not answered")
        return entries

    def _add_entries(self) -> list[str]:
        """Adds the entries as `hosts` or as rules. Returns the names that `hosts` answers."""
        result = self._result
        plain: dict[str, list[str]] = {}
        ruled: dict[tuple[int, tuple[str, ...]], list[str]] = {}
        for name, listed in self._forward.items():
            if self._is_plain(name, listed):
                for address in listed.values:
                    plain.setdefault(address, []).append(name)
            elif "*" not in name:
                ruled.setdefault((id(listed.plugin), tuple(listed.values)), []).append(name)
        for address, names in plain.items():
            result.hosts.append(" ".join((address, *names)))
        for same in ruled.values():
            listed = self._forward[same[0]]
            with result.carrying(listed.plugin):
                for names in chunks(same):
                    result.add_rule(listed.plugin, {}, _addresses(listed), names=names)
        for address, listed in self._reverse.items():
            if set(listed.values) != set(plain.get(address, ())):
                records = [{"type": "PTR", "value": f"{name}."} for name in listed.values]
                with result.carrying(listed.plugin, effect=f"{address} lacks PTR records"):
                    answer = _answer(listed, records)
                    result.add_rule(listed.plugin, {}, answer, names=[_pointer(address)])
        if plain:
            ttls = [ttl for plugin, _ in self._plugins if (ttl := _ttl_of(plugin)) is not None]
            result.hosts_ttl = str(min(ttls)) if ttls else ""
        names = [name for each in plain.values() for name in each]
        return list(dict.fromkeys([*names, *map(_pointer, plain)]))

    def _is_plain(self, name: str, listed: _Listed) -> bool:
        """Whether `hosts` can hold the name: it always adds a PTR, and takes no cluster name."""
        try:
            self._result.validate("hosts", f"::1 {name}")
        except ValueError:
            return False
        pointers = (self._reverse.get(address) for address in listed.values)
        return all(each and name in each.values for each in pointers)

    def _add_wildcards(self) -> None:
        for name, listed in self._forward.items():
            if name.startswith("*."):
                self._result.note(listed.plugin, "`*.` stands for one label, as in new CoreDNS")
                regex = r"^[^.]+" + name[1:].replace(".", r"\.") + r"\.$"
                with self._result.carrying(listed.plugin):
                    for scope in listed.block.scopes([name[2:]]):
                        self._result.add_rule(listed.plugin, scope, _addresses(listed), regex=regex)

    def _deny_the_rest(self, plugin: Directive, block: Block) -> None:
        zones, through = block.zones_for(plugin.values[1:]), passed_on(plugin)
        denied = [it for it in block.within(zones) if not any(covers(zone, it) for zone in through)]
        if any(covers(zone, domain) for zone in denied for domain in self._result.cluster_domains):
            reason = "without fallthrough, CoreDNS fails every other name, even the cluster's"
            self._result.note(plugin, f"{reason}: netsteward resolves them as usual")
            return
        for scope in block.scopes(zones, but=through):
            passed = ["PTR"] if any(map(is_reverse, denied)) else []  # whatever fallthrough says
            self._result.add_rule(plugin, scope, FAIL, exceptTypes=passed)
        if not through:
            block.taken += [zone for zone in denied if not is_reverse(zone)]


def _ttl_of(plugin: Directive) -> int | None:
    words = [word for option in plugin.named("ttl") for word in option.arguments[:1]]
    return int(words[-1]) if words and re.fullmatch("[0-9]{1,5}", words[-1]) else None


def _addresses(listed: _Listed) -> Json:
    records = [{"type": "AAAA" if ":" in each else "A", "value": each} for each in listed.values]
    return _answer(listed, records)


def _answer(listed: _Listed, records: list[dict[str, str]]) -> Json:
    ttl = _ttl_of(listed.plugin)
    return {"answer": ({} if ttl is None else {"ttl": ttl}) | {"records": records}}


def _pointer(address: str) -> str:
    return ipaddress.ip_address(address).reverse_pointer
