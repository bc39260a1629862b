"""What one forward directive says. No I/O."""

import re
from dataclasses import dataclass, replace

from api.dnsconfig import Server, parse_server
from api.meta import Json
from dataplane.dns.forward.resolvconf import nameservers
from netsteward.tools.dns.corefile.blocks import Block
from netsteward.tools.dns.corefile.syntax import Directive
from netsteward.tools.dns.corefile.translation import NOT_GIVEN, Translation

MAX_CONCURRENT = 1000
"""The forwarder's limit, repeated here since importing it would slow the command down."""

_ORDERS = {
    "sequential": "Sequential",
    "first": "Sequential",
    "random": "Random",
    "round_robin": "RoundRobin",
}
_TLS_NAME = re.compile(r"%([^:\]]+)")
_HEALTH = "a server that fails is asked last, and probed each second"


@dataclass(frozen=True)
class Upstreams:
    servers: tuple[str, ...]
    """Addresses, with `#NAME` if their names differ, and files that only the pod can read."""
    transport: str = "UDP"
    server_name: str = ""
    ca_bundle: str = ""
    order: str = "Sequential"

    @property
    def has_file(self) -> bool:
        return any("/" in server for server in self.servers)

    @property
    def is_plain(self) -> bool:
        """Whether a stub domain can say as much."""
        return self == Upstreams(self.servers) and not self.has_file

    def for_flags(self) -> "Upstreams":
        """Returns what flags can say of them: no CA, and the servers that have the first's name."""
        named = [server.partition("#")[::2] for server in self.servers]
        first = named[0][1] if named else ""
        servers = tuple(server for server, name in named if name == first)
        return replace(self, servers=servers, server_name=first or self.server_name, ca_bundle="")

    def flags(self) -> dict[str, str]:
        flags = {
            "--dns-upstreams": ",".join(self.servers),
            "--dns-upstream-transport": self.transport,
            "--dns-upstream-tls-server-name": self.server_name,
            "--dns-upstream-order": self.order,
        }
        return _without_defaults(flags)

    def action(self) -> Json:
        """The fields of a rule's `forward`."""
        if self.has_file:
            raise ValueError("write addresses: only the default upstreams can come from a file")
        tls = _without_defaults({"serverName": self.server_name, "caBundle": self.ca_bundle})
        fields = _without_defaults({"transport": self.transport, "order": self.order})
        return {"servers": list(self.servers), **fields, **({"tls": tls} if tls else {})}


def _without_defaults(fields: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in fields.items() if value not in ("", "UDP", "Sequential")}


def read(plugin: Directive, block: Block, result: Translation) -> Upstreams:
    if len(plugin.values) < 2:
        raise ValueError("it needs a zone and a server")
    schemes, _, targets = zip(*(word.rpartition("://") for word in plugin.values[1:]), strict=True)
    if set(schemes) == {"tls"}:
        found = _over_tls(plugin, targets, block, result)
    elif set(schemes) <= {"", "dns"}:
        servers = tuple(each for target in targets for each in _servers(target, plugin, result))
        found = Upstreams(servers, "TCP" if plugin.named("force_tcp") else "UDP")
    else:
        raise ValueError("its servers must all be plain, or all be tls://")

    def policy(option: Directive) -> None:
        nonlocal found
        if option.value not in _ORDERS:
            raise ValueError(f"the order is one of {', '.join(_ORDERS)}")
        if len(found.servers) > 1 or found.has_file:
            found = replace(found, order=_ORDERS[option.value])

    def max_concurrent(option: Directive) -> None:
        if option.value != str(MAX_CONCURRENT):
            result.note(option, f"the limit is fixed at {MAX_CONCURRENT}", plugin.name)

    result.options(
        plugin,
        policy=policy,
        max_concurrent=max_concurrent,
        failover=result.noting(plugin, "SERVFAIL and REFUSED always move on to the next server"),
        **dict.fromkeys(
            ("health_check", "max_fails", "fail_timeout", "failfast_all_unhealthy_upstreams"),
            result.noting(plugin, _HEALTH),
        ),
        **dict.fromkeys(("except", "force_tcp", "prefer_udp", "tls", "tls_servername")),
        **dict.fromkeys(("expire", "max_idle_conns", "max_connect_attempts")),
    )
    return found


def _servers(target: str, plugin: Directive, result: Translation) -> list[str]:
    if "/" not in target:
        return [str(parse_server(target, scoped=True))]
    if target == "/etc/resolv.conf":
        return [target]
    if (text := result.sources.read(target)) is None:
        result.note(plugin, f"netsteward's pods need {target} too, or write its addresses")
        return [target]
    return [str(Server(*each)) for each in nameservers(text.encode())]


def _over_tls(
    plugin: Directive, targets: tuple[str, ...], block: Block, result: Translation
) -> Upstreams:
    common = next((option.value for option in plugin.named("tls_servername")), "")
    names = {
        str(parse_server(_TLS_NAME.sub("", each), names=False, port=853)): (
            found[1] if (found := _TLS_NAME.search(each)) else common
        )
        for each in targets
    }
    files = [word for option in plugin.named("tls") for word in option.values]
    if len(files) > 1:
        raise ValueError("a client certificate cannot be sent")
    roots = result.sources.read(block.path_of(files[0])) if files else ""
    if roots is None and not files[0].startswith("/etc/ssl/certs/ca-"):  # the system's own
        raise ValueError(f"{files[0]}: {NOT_GIVEN}")
    if len(distinct := set(names.values())) == 1:
        return Upstreams(tuple(names), "TLS", distinct.pop(), roots or "")
    servers = tuple(f"{server}#{name}".removesuffix("#") for server, name in names.items())
    return Upstreams(servers, "TLS", "", roots or "")
