"""The flags, ConfigMap keys and rules gathered from a Corefile, and what was left behind."""

import contextlib
import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import click

from api.dnsconfig import MAX_STUB_DOMAINS, parse_config
from api.meta import Json
from api.names import CLUSTERSET
from netsteward.process.roles import RUN
from netsteward.tools.dns.corefile.effects import effect_of
from netsteward.tools.dns.corefile.policy import check_rule, held_back
from netsteward.tools.dns.corefile.sources import Sources
from netsteward.tools.dns.corefile.syntax import Directive
from netsteward.tools.dns.corefile.zones import overlap

NO_EQUIVALENT = "netsteward has no equivalent"
NOT_GIVEN = "that file is not in the input (give it, or its ConfigMap, as a further FILE)"

_RULED = "acl", "dns64", "file", "forward", "hosts", "proxy", "rewrite", "template"
_OPTIONS = {flag: option for option in RUN.parser.params for flag in option.opts}


@dataclass(frozen=True, order=True)
class Remark:
    line: int
    directive: str
    reason: str
    file: str = ""
    """Empty for the Corefile itself."""

    def __str__(self) -> str:
        return f"{self.file} line {self.line}: {self.directive}: {self.reason}".lstrip()


@dataclass
class Translation:
    """The result of an import.

    It takes only what the manager's own parsers accept, and raises ValueError for the rest.
    """

    sources: Sources
    flags: dict[str, str | None] = field(default_factory=dict)
    stub_domains: dict[str, list[str]] = field(default_factory=dict)
    federations: dict[str, str] = field(default_factory=dict)
    hosts: list[str] = field(default_factory=list)
    reverse_zones: list[str] = field(default_factory=list)
    fallthrough: list[str] = field(default_factory=list)
    """The parts of the cluster's domains whose missing names are forwarded."""
    lost: set[Remark] = field(default_factory=set)
    notes: set[Remark] = field(default_factory=set)
    hosts_ttl: str = ""
    rules: list[Json] = field(default_factory=list)
    """Of ClusterDNSPolicy, in order."""
    domains: list[str] = field(default_factory=list)
    """The cluster's. There is none in a piece of a Corefile, such as one stub domain."""
    _rule_names: Counter[str] = field(default_factory=Counter)
    _origins: dict[str, Directive] = field(default_factory=dict)

    @property
    def cluster_domains(self) -> list[str]:
        return self.domains or [str(_OPTIONS["--cluster-domain"].default)]

    @property
    def own_domains(self) -> list[str]:
        return self.cluster_domains + [CLUSTERSET] * ("--dns-multicluster" in self.flags)

    @property
    def closed_zones(self) -> list[str]:
        """The zones of which no name is forwarded."""
        zones = *self.own_domains, *self.reverse_zones
        return [zone for zone in zones if not overlap([zone], self.fallthrough)]

    def set_flag(self, flag: str, value: str | None = None) -> None:
        """Sets a flag, or a switch if there is no value. A second, different value is an error."""
        check_flag(flag, value)
        if (earlier := self.flags.setdefault(flag, value)) != value:
            raise ValueError(f"one value holds for all zones, and that is {flag}={earlier}")

    def extend_flag(self, flag: str, values: list[str]) -> None:
        earlier = (self.flags.get(flag) or "").split(",")
        if joined := ",".join(dict.fromkeys(filter(None, (*earlier, *values)))):
            check_flag(flag, joined)
            self.flags[flag] = joined

    def add_stub(self, domain: str, servers: list[str]) -> None:
        self.validate("stubDomains", json.dumps({domain: servers}))
        if len(self.stub_domains) >= MAX_STUB_DOMAINS:
            raise ValueError(f"at most {MAX_STUB_DOMAINS} stub domains are allowed")
        self.stub_domains[domain] = servers

    def add_rule(self, directive: Directive, scope: Json, action: Json, **narrower: object) -> None:
        """Adds a rule whose `match` is `scope` and `narrower`, without their empty fields."""
        match = {key: value for key, value in (scope | narrower).items() if value}
        rule = {"name": "rule", "match": match, **action}
        check_rule(rule)
        plugin = directive.name if directive.name in _RULED else "block"
        name = f"{plugin}-line-{directive.line}"
        self._rule_names[name] += 1
        count = self._rule_names[name]
        name = name if count == 1 else f"{name}-{count}"
        self.rules.append(rule | {"name": name})
        self._origins[name] = directive

    def drop_held_back_rules(self) -> None:
        """Drops rules that take the cluster's own names, which keeps a policy out of force."""
        names = held_back(self.rules, self.cluster_domains)
        self.rules = [rule for rule in self.rules if rule["name"] not in names]
        for name in names:
            reason = "it would take the cluster's own names from every client"
            self.lose(self._origins[name], reason, effect="it is left out")

    @contextlib.contextmanager
    def carrying(self, directive: Directive, within: str = "", effect: str = "") -> Iterator[None]:
        """Reports the directive as a loss if a ValueError is raised within."""
        try:
            yield
        except ValueError as error:
            self.lose(directive, str(error), within, effect)

    def options(self, plugin: Directive, **known: Callable[[Directive], object] | None) -> None:
        """Hands each option to its function. None is for one that needs nothing here."""
        for option in plugin.options:
            with self.carrying(option, plugin.name):
                if option.name not in known:
                    raise ValueError(NO_EQUIVALENT)
                if carry := known[option.name]:
                    carry(option)

    def noting(self, plugin: Directive, reason: str) -> Callable[[Directive], None]:
        """Returns a function for `options` that only notes its option."""
        return lambda option: self.note(option, reason, plugin.name)

    def lose(self, directive: Directive, reason: str, within: str = "", effect: str = "") -> None:
        effect = effect or effect_of(directive.name, within)
        self.lost.add(_remark(directive, f"{reason}; so {effect}", within))

    def note(self, directive: Directive, reason: str, within: str = "") -> None:
        self.notes.add(_remark(directive, reason, within))

    def validate(self, key: str, text: str) -> None:
        try:
            parse_config({key: text}, self.cluster_domains[0], aliases=self.domains[1:])
        except ValueError as error:
            raise ValueError(str(error).removeprefix(f"{key}: ").removeprefix("line 1: ")) from None


def check_flag(flag: str, value: str | None) -> None:
    try:
        _OPTIONS[flag].type.convert(True if value is None else value, None, None)
    except click.BadParameter as error:
        raise ValueError(f"{flag}: {error.message}") from None


def _remark(directive: Directive, reason: str, within: str) -> Remark:
    text = " ".join(directive.words)[:100]
    shown = f"{within} {{ {text} }}" if within else text
    return Remark(directive.line, shown, reason, directive.file)
