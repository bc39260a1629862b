"""Flags and wiring of the dns controller, and of dnsconfig, which feeds it."""

import ipaddress
import itertools
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dataplane.address import Address
from manager.flag_types import ADDRESS, DURATION, Parsed, parse_name
from netsteward.settings import RunFlags
from netsteward.wiring import dnsconfig

if TYPE_CHECKING:
    from controllers.dns.settings import Settings
    from manager.runtime.declaration import Controller

_MAX_DOMAIN = 128  # leaves room for the names below it
_MAX_REVERSE_CIDRS = 64
_MAX_DOMAINS = 16


def _domain(text: str) -> str:
    if len(domain := text.strip().lower().removesuffix(".")) > _MAX_DOMAIN:
        raise ValueError(f"the cluster domain may have at most {_MAX_DOMAIN} characters")
    try:
        return parse_name(domain)
    except ValueError:
        raise ValueError(f"{text!r} is not a domain such as cluster.local") from None


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def _log_kinds(text: str) -> tuple[str, ...]:
    kinds = () if text.strip() == "none" else tuple(_words(text))
    if not {"errors", "denials"}.issuperset(kinds):
        raise ValueError(f"{text!r} is not errors, denials, errors,denials or none")
    return kinds


def _domains(text: str) -> tuple[str, ...]:
    words = [] if text.strip() == "none" else _words(text)
    if len(words) > _MAX_DOMAINS:
        raise ValueError(f"at most {_MAX_DOMAINS} domains are allowed")
    return tuple(dict.fromkeys(map(_domain, words)))


def _cidrs(text: str) -> tuple[ipaddress.IPv4Network | ipaddress.IPv6Network, ...]:
    words = [] if text.strip() == "none" else _words(text)
    if len(words) > _MAX_REVERSE_CIDRS:
        raise ValueError(f"at most {_MAX_REVERSE_CIDRS} ranges are allowed")
    return tuple(ipaddress.ip_network(word, strict=False) for word in words)


def _upstreams(text: str) -> Path | tuple[Address | Path, ...]:
    """Reads no file: `manifests` parses these flags on another machine than they are meant for."""
    if text.strip() == "none":
        return ()
    listed = tuple(dict.fromkeys(map(_upstream, _words(text))))
    if not listed:
        raise ValueError("give a file, addresses, or none")
    return listed[0] if len(listed) == 1 and isinstance(listed[0], Path) else listed


def _upstream(word: str) -> Address | Path:
    from api.dnsconfig import parse_server

    if word.startswith("tls://"):
        raise ValueError(f"write {word[6:]!r}, and add --dns-upstream-transport=TLS")
    if ("/" in word and "://" not in word) or word.endswith(".conf"):
        return Path(word)
    try:
        server = parse_server(word, names=False, scoped=True)
    except ValueError as error:
        raise ValueError(f"{error}; or give a file's path, such as ./upstreams, or none") from None
    return server.host, server.port


def _server_name(text: str) -> str:
    name = text.strip().lower().removesuffix(".")
    try:
        return name and parse_name(name)
    except ValueError:
        raise ValueError(f"{text!r} is not a host name such as dns.example.com") from None


FLAGS: list[click.Parameter] = [
    click.Option(
        ["--dns-bind-address"],
        type=ADDRESS,
        default=":1053",
        help="Where to answer DNS, on UDP and TCP. No host means every IPv4 and IPv6 address.",
    ),
    click.Option(
        ["--cluster-domain"],
        type=Parsed("domain", _domain),
        default="cluster.local",
        help="The domain of the cluster's own names, as the kubelets have it.",
    ),
    click.Option(
        ["--cluster-domain-aliases"],
        type=Parsed("domains", _domains),
        default="none",
        help="Comma-separated further domains that have the same names as --cluster-domain.",
    ),
    click.Option(
        ["--dns-node-names/--no-dns-node-names"],
        default=False,
        help="Answer each node's name with its internal addresses.",
    ),
    click.Option(
        ["--dns-load-balancer-domains"],
        type=Parsed("domains", _domains),
        default="none",
        help="Comma-separated domains in which SERVICE.NAMESPACE has its external addresses.",
    ),
    click.Option(
        ["--dns-load-balancer-fallthrough/--no-dns-load-balancer-fallthrough"],
        default=False,
        help="Forward the other names of those domains, instead of denying them.",
    ),
    click.Option(
        ["--dns-ttl"],
        type=click.IntRange(0, 3600),
        default=5,
        help="Seconds for which clients may keep the cluster's records and denials.",
    ),
    click.Option(
        ["--dns-reverse-cidrs"],
        type=Parsed("ranges", _cidrs),
        default="none",
        help="Comma-separated ranges whose reverse zones are ours, and so never forwarded.",
    ),
    click.Option(
        ["--dns-pods"],
        type=click.Choice(["insecure", "verified", "disabled"]),
        default="insecure",
        help="Whether 192-0-2-1.NAMESPACE.pod resolves: always, only for a real pod, or never.",
    ),
    click.Option(
        ["--dns-autopath/--no-dns-autopath"],
        default=False,
        help="Walk a pod's search path for it, so that an outside lookup takes one query.",
    ),
    click.Option(
        ["--dns-upstreams"],
        type=Parsed("upstreams", _upstreams),
        default="/etc/resolv.conf",
        help="Where other names go: comma-separated IP[:port] and resolv.conf files, or none.",
    ),
    click.Option(
        ["--dns-upstream-transport"],
        type=click.Choice(["UDP", "TCP", "TLS"]),
        default="UDP",
        help="How the default upstreams are asked. With TLS, port 53 means 853.",
    ),
    click.Option(
        ["--dns-upstream-tls-server-name"],
        type=Parsed("name", _server_name),
        default="",
        help="The name in the default upstreams' certificates. Without it, their addresses.",
    ),
    click.Option(
        ["--dns-upstream-order"],
        type=click.Choice(["Sequential", "Random", "RoundRobin"]),
        default="Sequential",
        help="Which of the default upstreams is asked first. Healthy ones always come first.",
    ),
    click.Option(
        ["--dns-cache-size"],
        type=click.IntRange(0, 4096),
        default=8,
        help="MiB of upstreams' answers to keep; 0 turns the cache off.",
    ),
    click.Option(
        ["--dns-cache-max-ttl"],
        type=click.IntRange(1, 86400),
        default=30,
        help="The most seconds for which we, and clients, keep an upstream's answer.",
    ),
    click.Option(
        ["--dns-cache-max-denial-ttl"],
        type=click.IntRange(0, 86400),
        help="The same for NXDOMAIN and empty answers; 0 keeps none. Default: --dns-cache-max-ttl.",
    ),
    click.Option(
        ["--dns-cache-min-ttl"],
        type=click.IntRange(0, 86400),
        default=0,
        help="Raise an upstream's shorter TTLs to this, but not past the most. 0 stays 0.",
    ),
    click.Option(
        ["--dns-cache-prefetch/--no-dns-cache-prefetch"],
        default=False,
        help="Renew a cached answer that is asked for in the last tenth of its TTL.",
    ),
    click.Option(
        ["--dns-udp-size"],
        type=click.IntRange(512, 4096),
        default=4096,
        help="The most bytes in a UDP reply, ours or an upstream's. Larger answers go over TCP.",
    ),
    click.Option(
        ["--dns-log-queries/--no-dns-log-queries"],
        default=False,
        help="Log each query with its client and result. It costs most of the speed.",
    ),
    click.Option(
        ["--dns-log"],
        type=Parsed("kinds", _log_kinds),
        default="none",
        help="Log only these queries, at full speed: errors, denials, or both with a comma.",
    ),
    click.Option(
        ["--dns-identify/--no-dns-identify"],
        default=False,
        help="Answer `dig CH TXT hostname.bind`, and id.server, with the pod's name.",
    ),
    click.Option(
        ["--dns-lameduck"],
        type=DURATION,
        default="5s",
        help="How long to keep answering after SIGTERM.",
    ),
    *dnsconfig.FLAGS,
]


def settings(flags: RunFlags) -> "Settings":
    from controllers.dns.settings import Settings
    from dataplane.dns.forward.forwarding import Forwarding

    transport, server_name = flags["dns_upstream_transport"], flags["dns_upstream_tls_server_name"]
    if server_name and transport != "TLS":
        raise click.UsageError("--dns-upstream-tls-server-name needs --dns-upstream-transport=TLS")
    _check_apart(flags)
    return Settings(
        address=flags["dns_bind_address"],
        domain=flags["cluster_domain"],
        ttl=flags["dns_ttl"],
        reverse_cidrs=flags["dns_reverse_cidrs"],
        pods=flags["dns_pods"] != "disabled",
        upstreams=flags["dns_upstreams"],
        cache_bytes=flags["dns_cache_size"] * 2**20,
        cache_max_ttl=flags["dns_cache_max_ttl"],
        log_queries=flags["dns_log_queries"],
        lameduck=flags["dns_lameduck"],
        forwarding=Forwarding((), transport, server_name, order=flags["dns_upstream_order"]),
        cache_max_denial_ttl=flags["dns_cache_max_denial_ttl"],
        cache_min_ttl=flags["dns_cache_min_ttl"],
        cache_prefetch=flags["dns_cache_prefetch"],
        log=flags["dns_log"],
        verify_pods=flags["dns_pods"] == "verified",
        autopath=flags["dns_autopath"],
        udp_size=flags["dns_udp_size"],
        aliases=flags["cluster_domain_aliases"],
        node_names=flags["dns_node_names"],
        load_balancer_domains=flags["dns_load_balancer_domains"],
        load_balancer_fallthrough=flags["dns_load_balancer_fallthrough"],
        identify=flags["dns_identify"],
    )


def _check_apart(flags: RunFlags) -> None:
    """A Service's name in one domain must not be another's in a second."""
    from api.dnsconfig import is_within

    further = *flags["cluster_domain_aliases"], *flags["dns_load_balancer_domains"]
    for inner, outer in itertools.permutations((flags["cluster_domain"], *further), 2):
        if is_within(inner, outer):
            raise click.UsageError(
                f"{inner} is within {outer}: the domains of --cluster-domain, "
                "--cluster-domain-aliases and --dns-load-balancer-domains must not overlap"
            )


def build(flags: RunFlags) -> list["Controller"]:
    from api.dnsconfig import DnsConfig
    from controllers.dns.controller import declare
    from manager.runtime.channel import Channel
    from manager.runtime.roll_call import RollCall

    channel: Channel[DnsConfig] = Channel()
    roll_call = RollCall(dnsconfig.roll(flags))
    dns = declare(settings(flags), channel, roll_call, flags["nodelocaldns_namespace"])
    if "dns" in flags["controllers"]:
        roll_call.serves = lambda: not any(task.not_ready() for task in dns.tasks)
    return [
        replace(dns, tasks=[*dns.tasks, roll_call]),
        dnsconfig.controller(flags, channel, roll_call),
    ]
