"""The DNS configuration, and how it is read from kube-dns's ConfigMap. No I/O."""

import ipaddress
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any

from api.names import LABEL

MAX_UPSTREAMS = 3
MAX_STUB_DOMAINS = 1000
MAX_STUB_SERVERS = 15
MAX_FEDERATIONS = 100
MAX_WILDCARDS = 250
MAX_HOSTS_TTL = 86400

_LOOSE_LABEL = "[a-z0-9_](?:[-a-z0-9_]{0,61}[a-z0-9_])?"  # as in _msdcs.corp.example
_SERVER = re.compile(r"(?:\[(?P<v6>[^]]*)\]|(?P<host>[^:]*))(?::(?P<port>[0-9]{1,9}))?")
_SCOPE = re.compile(r"%[-\w.]{1,15}$", re.ASCII)


@dataclass(frozen=True)
class Server:
    host: str
    """A normalised IP address, or a lower-case host name."""
    port: int = 53

    @property
    def is_address(self) -> bool:
        return _address(self.host.partition("%")[0]) is not None

    def __str__(self) -> str:
        if self.port == 53:
            return self.host
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class DnsConfig:
    """The parsed ConfigMap; by default, an empty one. Names are lower case, without a final dot."""

    version: str = ""
    """The resourceVersion of the ConfigMap that it was read from."""
    federations: Mapping[str, str] = field(default_factory=dict)
    stub_domains: Mapping[str, tuple[Server, ...]] = field(default_factory=dict)
    upstream_nameservers: tuple[Server, ...] = ()
    hosts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each name's addresses. Both are in the order of the file."""
    wildcard_hosts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The addresses of all names below each domain."""
    hosts_ttl: int | None = None
    """None means that of the cluster's names."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, Mapping):
                object.__setattr__(self, name, MappingProxyType(dict(value)))

    def same_content(self, other: "DnsConfig") -> bool:
        return self is other or (
            replace(self, version=other.version) == other
            and list(self.hosts) == list(other.hosts)  # order decides PTR answers
        )


class InvalidConfig(ValueError):
    """A ConfigMap that cannot be used. `faults` has the cause for each key that is wrong."""

    def __init__(self, faults: Mapping[str, str]) -> None:
        super().__init__("; ".join(f"{key}: {cause}" for key, cause in faults.items()))
        self.faults = faults


def parse_config(
    data: Mapping[str, str],
    cluster_domain: str,
    version: str = "",
    binary: Iterable[str] = (),
    aliases: Iterable[str] = (),
) -> DnsConfig:
    """Reads a ConfigMap's `data`, or raises InvalidConfig.

    `binary` is its binaryData's keys, and `aliases` are the cluster's further domains.
    """
    domains = [_clean(each) for each in (cluster_domain, *aliases)]
    faults = {key: "is under binaryData: save it as UTF-8 text" for key in binary if key in KEYS}
    values: dict[str, Any] = {}
    for key, (name, parse) in _PARSERS.items():
        text = data.get(key, "").removeprefix("\ufeff")
        try:
            if text.strip():
                values[name] = parse(text, domains)
        except ValueError as error:
            faults[key] = str(error)
    if faults:
        raise InvalidConfig(faults)
    return DnsConfig(version, **values)


def parse_server(text: str, *, names: bool = True, port: int = 53, scoped: bool = False) -> Server:
    """Reads `IP`, `IP:port`, `[IPv6]:port`, or with `names` a host name in place of the address.

    `port` is the default. With `scoped`, an IPv6 address may name an interface: `fe80::53%eth0`.
    """
    host = text = text.strip()
    if found := _SERVER.fullmatch(text):
        host, port = found["v6"] or found["host"] or "", int(found["port"] or port)
    if not 0 < port < 65536:
        raise ValueError(f"{_quote(text)}: the port must be within 1-65535")
    interface = found[0] if scoped and ":" in host and (found := _SCOPE.search(host)) else ""
    if address := _address(host.removesuffix(interface)):
        if address.is_unspecified or address.is_multicast:
            raise ValueError(f"{_quote(text)} is not the address of one server")
        return Server(f"{address}{interface}", port)
    name = _clean(host)
    # A last label of digits is a mistyped address, never a host.
    if names and "[" not in text and _is_name(name) and not name.rpartition(".")[2].isdigit():
        return Server(name, port)
    forms = "IP, IP:port, [IPv6]:port or a host name" if names else "IP, IP:port or [IPv6]:port"
    raise ValueError(f"{_quote(text)} is not a server: write {forms}")


def is_within(name: str, domain: str) -> bool:
    return name == domain or name.endswith(f".{domain}")


def _federations(text: str, _: Sequence[str]) -> dict[str, str]:
    federations: dict[str, str] = {}
    for pair in filter(None, map(str.strip, re.split("[,\n]", text))):
        name, equals, domain = map(_clean, pair.partition("="))
        if not equals:
            raise ValueError(f"{_quote(pair)} is not of the form name=domain")
        if not re.fullmatch(LABEL, name):
            raise ValueError(f"the name {_quote(name)} is not a DNS label")
        if not _is_name(domain, LABEL):
            raise ValueError(f"{name}: {_quote(domain)} is not a domain")
        if federations.setdefault(name, domain) != domain:
            raise ValueError(f"{name} is given two different domains")
        _at_most(MAX_FEDERATIONS, len(federations), "federations")
    return federations


def _stub_domains(text: str, domains: Sequence[str]) -> dict[str, tuple[Server, ...]]:
    pairs = _json(text, tuple, 'a JSON map such as {"corp.example": ["192.0.2.53"]}')
    _at_most(MAX_STUB_DOMAINS, len(pairs), "domains")
    stubs: dict[str, tuple[Server, ...]] = {}
    for written, listed in pairs:
        if written.strip() == ".":
            raise ValueError("'.' is every name: use upstreamNameservers for that")
        domain = outside_name(written, domains)
        try:
            if not isinstance(listed, list):
                raise ValueError('the servers must be a list such as ["192.0.2.53"]')
            if not listed:
                raise ValueError("the list of servers is empty")
            servers = _servers(listed, MAX_STUB_SERVERS, names=True)
        except ValueError as error:
            raise ValueError(f"{domain}: {error}") from None
        if stubs.setdefault(domain, servers) != servers:
            raise ValueError(f"{domain} is given two different lists of servers")
    return stubs


def _upstreams(text: str, _: Sequence[str]) -> tuple[Server, ...]:
    listed = _json(text, list, 'a JSON list such as ["192.0.2.53"]')
    return _servers(listed, MAX_UPSTREAMS, names=False)


def _hosts(text: str, domains: Sequence[str]) -> dict[str, tuple[str, ...]]:
    def read(name: str) -> str:
        if name.startswith("*."):  # a release without wildcards would reject the whole ConfigMap
            raise ValueError(f"{_quote(name)} is not a DNS name: put it under wildcardHosts")
        return outside_name(name, domains)

    return _hosts_file(text, read)


def _wildcard_hosts(text: str, domains: Sequence[str]) -> dict[str, tuple[str, ...]]:
    def read(name: str) -> str:
        if not name.startswith("*."):
            raise ValueError(f"{_quote(name)} does not begin with '*.': put it under hosts")
        return outside_name(name[2:], domains)

    wildcards = _hosts_file(text, read)
    _at_most(MAX_WILDCARDS, len(wildcards), "wildcards")
    return wildcards


def _hosts_ttl(text: str, _: Sequence[str]) -> int:
    found = re.fullmatch(r"\s*([0-9]{1,9})s?\s*", text)
    if not found or int(found[1]) > MAX_HOSTS_TTL:
        raise ValueError(
            f"{_quote(text.strip())} is not a number of seconds, up to {MAX_HOSTS_TTL}"
        )
    return int(found[1])


def _hosts_file(text: str, read_name: Callable[[str], str]) -> dict[str, tuple[str, ...]]:
    hosts: dict[str, dict[str, None]] = {}
    for number, line in enumerate(re.split("\r\n|\r|\n", text), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        try:
            address = _address(words[0].partition("%")[0])  # a zone means nothing to other hosts
            if address is None:
                raise ValueError(f"{_quote(words[0])} is not an IP address")
            if len(words) == 1:
                raise ValueError(f"no name follows {address}")
            for name in words[1:]:
                hosts.setdefault(read_name(name), {})[str(address)] = None
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    return {name: tuple(addresses) for name, addresses in hosts.items()}


_PARSERS: dict[str, tuple[str, Callable[[str, Sequence[str]], Any]]] = {
    "federations": ("federations", _federations),
    "stubDomains": ("stub_domains", _stub_domains),
    "upstreamNameservers": ("upstream_nameservers", _upstreams),
    "hosts": ("hosts", _hosts),
    "wildcardHosts": ("wildcard_hosts", _wildcard_hosts),
    "hostsTTL": ("hosts_ttl", _hosts_ttl),
}
KEYS = tuple(_PARSERS)


def _json(text: str, type_: type, wanted: str) -> Any:
    """Decodes JSON, with maps as tuples of pairs so that a repeated key is seen; null is empty."""
    try:
        value = json.loads(text, object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise ValueError(f"must be {wanted} ({where}: {error.msg})") from None
    except (RecursionError, ValueError):  # nested, or a number, beyond the parser's limits
        raise ValueError(f"must be {wanted}") from None
    if value is not None and not isinstance(value, type_):
        raise ValueError(f"must be {wanted}")
    return value or ()


def _servers(listed: list[Any], limit: int, *, names: bool) -> tuple[Server, ...]:
    _at_most(limit, len(listed), "servers")
    if not all(isinstance(each, str) for each in listed):
        raise ValueError("each server must be a string")
    return tuple(dict.fromkeys(parse_server(each, names=names) for each in listed))


def outside_name(written: str, domains: Sequence[str]) -> str:
    """Reads a name that must be outside the cluster's domains. Raises ValueError."""
    name = _clean(written)
    if not _is_name(name):
        raise ValueError(f"{_quote(written)} is not a DNS name")
    for domain in domains:
        if is_within(name, domain):
            raise ValueError(
                f"{name} is within the cluster domain {domain}, which only the cluster answers"
            )
    return name


def _at_most(limit: int, count: int, what: str) -> None:
    if count > limit:
        raise ValueError(f"at most {limit} {what} are allowed, not {count}")


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return None if "%" in text else ipaddress.ip_address(text)
    except ValueError:
        return None


def _clean(name: str) -> str:
    return name.strip().lower().removesuffix(".")


def _is_name(name: str, label: str = _LOOSE_LABEL) -> bool:
    return len(name) <= 253 and bool(re.fullmatch(rf"{label}(?:\.{label})*", name))


def _quote(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:77]}...")
