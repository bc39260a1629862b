"""Questions whose answers depend on a Corefile's directives, carried over or not. No I/O."""

import contextlib
import ipaddress
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product

from api.dnspolicy.parse import parse_regex, parse_zone
from dataplane.dns.message.names import to_text
from dataplane.dns.message.records import DNAME, type_name
from netsteward.tools.dns.corefile.blocks import Block, Server
from netsteward.tools.dns.corefile.plugins import process, rewrite
from netsteward.tools.dns.corefile.plugins.hosts import entries_of
from netsteward.tools.dns.corefile.sources import Sources
from netsteward.tools.dns.corefile.syntax import Directive
from netsteward.tools.dns.corefile.translation import Translation
from netsteward.tools.dns.corefile.zones import covers, is_reverse, zones_of

Probe = tuple[str, str]
"""A name and a type."""

_LABEL = "netsteward-probe"
_DOMAIN = re.compile(r"([-\w]+\.)+([a-z][-\w]*\.?)?", re.ASCII)
_FILLERS = _LABEL, "kubernetes", "kubernetes.default", "kubernetes-default", "192-0-2-1", "a.b.c.d"
_SAMPLES = 3


def probes(sources: Sources, cluster_names: Sequence[str]) -> Iterator[Probe]:
    """Yields questions for each directive.

    `cluster_names` have no final dot. They show what a rewrite must give to be of any use.
    """
    for block in Server(sources.directives(), Translation(sources)).blocks:
        yield from _of_zones(block.zones)
        for plugin in block.directive.options:
            with contextlib.suppress(ValueError):  # what CoreDNS would refuse answers nothing
                if plugin.name == "hosts":
                    yield from _of_hosts(plugin, block, sources)
                elif plugin.name == "file":
                    yield from _of_zone_file(plugin, block, sources)
                elif plugin.name == "rewrite":
                    yield from _of_rewrite(plugin, block, cluster_names)
                elif plugin.name == "template":
                    yield from _of_template(plugin, block)
                elif plugin.name not in process.PLUGINS:
                    yield from _of_other(plugin, block, cluster_names)


def _addresses(names: Iterable[str]) -> Iterator[Probe]:
    return product(names, ("A", "AAAA"))


def _of_zones(zones: Iterable[str]) -> Iterator[Probe]:
    """Questions for whole zones. An SOA shows who answers, even where no name is known."""
    for zone in zones:
        if is_reverse(zone):
            whole = 6 if zone.endswith("in-addr.arpa") else 34
            yield "1." * (whole - zone.count(".") - 1) + zone, "PTR"
        else:
            yield zone, "SOA"
            yield from _addresses(filter(None, (zone, f"{_LABEL}.{zone}")))


def _of_hosts(plugin: Directive, block: Block, sources: Sources) -> Iterator[Probe]:
    path, *zones = plugin.arguments or ["/etc/hosts"]
    lines = [
        sources.read(block.path_of(path)) or "",
        *(" ".join(it.words) for it in plugin.options),
    ]
    for address, name in entries_of("\n".join(lines)):
        yield from _addresses([name.replace("*", _LABEL)])
        yield ipaddress.ip_address(address).reverse_pointer, "PTR"
    yield from _of_zones(zones_of(zones))


def _of_zone_file(plugin: Directive, block: Block, sources: Sources) -> Iterator[Probe]:
    origins = block.zones_for(plugin.arguments[1:])
    yield from _of_zones(origins)
    for path, origin in product(plugin.arguments[:1], origins):
        for record in parse_zone(sources.read(block.path_of(path)) or "", f"{origin}."):
            yield to_text(record.name).replace("*", _LABEL), type_name(record.type)
            if record.type == DNAME:
                yield from _addresses([f"{_LABEL}.{to_text(record.name)}"])


def _of_rewrite(plugin: Directive, block: Block, cluster_names: Sequence[str]) -> Iterator[Probe]:
    rule = rewrite.read(plugin)
    ending = f".{rule.new_zone}"
    leading = (name.removesuffix(ending) for name in cluster_names if name.endswith(ending))
    fillers = [*islice(leading, _SAMPLES), *_FILLERS]
    yield from _addresses(_samples(rule.regex, fillers, block.zones))


def _of_template(plugin: Directive, block: Block) -> Iterator[Probe]:
    zones = block.zones_for(plugin.arguments[2:])
    names = [f"{_LABEL}.{zone}" for zone in zones]
    for pattern in (word for option in plugin.named("match") for word in option.arguments):
        names += _samples(pattern, _FILLERS, zones)
    yield from _addresses(names)
    yield from product(names, set(plugin.arguments[1:2]) - {"ANY"})


def _of_other(plugin: Directive, block: Block, cluster_names: Sequence[str]) -> Iterator[Probe]:
    """Questions for any other plugin. A word that looks like a domain is taken for one."""
    lines = [plugin, *plugin.named("except", "fallthrough", "disable")]
    words = [word.lower() for each in lines for word in each.arguments]
    zones = zones_of(word for word in words if _DOMAIN.fullmatch(word))
    if plugin.name in ("forward", "proxy"):
        zones += zones_of(plugin.arguments[:1])
    yield from _of_zones(zones)
    if plugin.name in ("kubernetes", "k8s_external"):
        services = [name.partition(".svc.")[0] for name in cluster_names]
        services = [each for each in services if each.count(".") == 1]
        for zone in block.zones_for(plugin.arguments):
            if plugin.name == "k8s_external":
                yield from _addresses(f"{each}.{zone}" for each in services)
            elif not is_reverse(zone):
                yield from _addresses(f"{each}.svc.{zone}" for each in services[:_SAMPLES])


def _samples(pattern: str, fillers: Sequence[str], zones: list[str]) -> list[str]:
    """Names that fit: the pattern's plain start and end, around each filler."""
    regex = parse_regex(pattern)
    plain = re.sub(r"\\\.\??|\[\.\]", ".", pattern).replace("\\-", "-").strip("^$")
    start, end = re.split(r"[^-\w.]", plain)[0], re.split(r"[^-\w.]", plain)[-1]
    start = start.removesuffix(".") if plain[len(start) :].startswith(("*", "+")) else start
    ends = [end, *(f"{end}.{zone}" for zone in zones), *zones]
    joined = (f"{start}{filler}.{each}" for filler in fillers for each in ends)
    glued = (f"{start}{filler}{end}" for filler in fillers)
    names = (".".join(filter(None, each.split("."))) for each in (plain, *joined, *glued))
    fitting = (
        name
        for name in dict.fromkeys(names)
        if re.fullmatch(r"[-\w.]+", name)
        and any(covers(zone, name) for zone in zones)
        and regex.search(f"{name}.".encode())
    )
    return list(islice(fitting, 2 * _SAMPLES))
