"""Where the cache must send each name, so that it resolves what cluster DNS resolves. No I/O.

The cache reads stub domains more strictly than we do, and drops them all for one that it dislikes.
So wherever it would read the user's ConfigMap differently, it is given what we have understood.
"""

import contextlib
import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from api.dnsconfig import DnsConfig, InvalidConfig, Server, is_within, parse_config
from api.meta import ConfigMap
from api.nodelocaldns import REVERSE_ZONES

EVERYTHING = "."
MAX_ZONES = 64
"""Each zone costs every node a cache of its own. Past this, all names go to cluster DNS."""
STUBS, UPSTREAMS = "stubDomains", "upstreamNameservers"
"""The keys of our ConfigMap that the cache reads."""

_OTHER_STUBS = "otherStubDomains"
_HOSTS = "hosts", "wildcardHosts"
_MAX_HOSTS_TEXT = 16 * 1024  # a longer one would hold up the event loop in each pass

Stubs = Mapping[str, Sequence[Server]]


@dataclass(frozen=True)
class Routes:
    to_cluster: tuple[str, ...] = ()
    """Zones that only cluster DNS can answer, or `EVERYTHING`."""
    stubs: Stubs = field(default_factory=dict)
    """Those that the cache asks itself."""
    config: DnsConfig = field(default_factory=DnsConfig)

    @property
    def corefile_stubs(self) -> Stubs:
        """The stub domains with an underscore, which CoreDNS takes but the cache's reader not."""
        return {domain: servers for domain, servers in self.stubs.items() if "_" in domain}

    @property
    def data(self) -> dict[str, str]:
        """The keys for our ConfigMap. They have every stub domain, and so are a last good copy."""
        written = {domain: list(map(str, it)) for domain, it in self.config.stub_domains.items()}
        read = self.stubs.keys() - self.corefile_stubs.keys()
        values = {
            STUBS: {domain: written[domain] for domain in written if domain in read},
            _OTHER_STUBS: {domain: written[domain] for domain in written if domain not in read},
            UPSTREAMS: list(map(str, self.config.upstream_nameservers)),
        }
        return {key: json.dumps(value) for key, value in values.items() if value}

    def is_as_written(self, data: Mapping[str, str]) -> bool:
        """Whether the cache would take these routes from the user's own keys."""
        ours = self.data
        try:
            return not (_OTHER_STUBS in ours or data.get("federations")) and all(
                (json.loads(data.get(key, "null")) or None) == json.loads(ours.get(key, "null"))
                for key in (STUBS, UPSTREAMS)
            )
        except ValueError:  # such as an empty text
            return False


@dataclass(frozen=True)
class ParsedConfig:
    """The user's ConfigMap as we understand it, or the last good one and the fault."""

    config: DnsConfig
    fault: str = ""
    whole: bool = True
    """Whether `config` has all the hosts that cluster DNS has."""


def read(
    found: ConfigMap | None, ours: ConfigMap | None, domain: str, aliases: Iterable[str]
) -> ParsedConfig:
    data, binary = (found.data, found.binary_data) if found else ({}, {})
    long = [key for key in _HOSTS if len(data.get(key, "")) > _MAX_HOSTS_TEXT]
    try:
        short = {key: text for key, text in data.items() if key not in long}
        return ParsedConfig(parse_config(short, domain, "", binary, aliases), whole=not long)
    except InvalidConfig as error:
        return ParsedConfig(_last_good(ours.data if ours else {}, domain), str(error), whole=False)


def routes_of(
    parsed: ParsedConfig, further: Iterable[str], domain: str, *, served_by_us: bool
) -> Routes:
    """Decides which zones go to cluster DNS, and which stub domains the cache asks itself.

    `further` are other zones that cluster DNS decides. If that is not ours, it knows no stubs.
    """
    config = parsed.config
    stubs = config.stub_domains
    named = [stub for stub in stubs if not all(server.is_address for server in stubs[stub])]
    unknown = not parsed.whole and (served_by_us or not parsed.fault)
    wanted = itertools.chain(
        [EVERYTHING] * unknown, named, config.hosts, config.wildcard_hosts, further
    )
    zones = _outermost(wanted, besides=(domain, *REVERSE_ZONES))
    if EVERYTHING in zones:
        return Routes((EVERYTHING,), {}, config)
    # Cluster DNS looks for a Service's or a host's address before it asks a reverse stub domain.
    taken = (*zones, *REVERSE_ZONES) if served_by_us else zones
    direct = {
        stub: servers
        for stub, servers in stubs.items()
        if stub not in (*named, *REVERSE_ZONES) and not is_within_any(stub, taken)
    }
    return Routes(zones, direct, config)


def _outermost(zones: Iterable[str], besides: Sequence[str]) -> tuple[str, ...]:
    found: set[str] = set()
    for zone in zones:
        if not is_within_any(zone, (*besides, *found)):
            found = {each for each in found if not is_within(each, zone)} | {zone}
        if zone == EVERYTHING or len(found) > MAX_ZONES:
            return (EVERYTHING,)
    return tuple(sorted(found))


def is_within_any(name: str, zones: Iterable[str]) -> bool:
    return any(zone == EVERYTHING or is_within(name, zone) for zone in zones)


def _last_good(data: Mapping[str, str], domain: str) -> DnsConfig:
    with contextlib.suppress(ValueError, TypeError):  # someone has edited our ConfigMap
        stubs = json.loads(data.get(STUBS, "{}")) | json.loads(data.get(_OTHER_STUBS, "{}"))
        return parse_config({STUBS: json.dumps(stubs), UPSTREAMS: data.get(UPSTREAMS, "")}, domain)
    return DnsConfig()
