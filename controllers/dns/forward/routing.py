"""Which servers are asked for which domain. No I/O."""

from msgspec.structs import replace

from api.dnsconfig import DnsConfig, Server
from dataplane.address import Address
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.message.names import ROOT, Name, closest, from_text


def routing_table(
    config: DnsConfig, defaults: tuple[Address, ...]
) -> dict[Name, tuple[Address, ...]]:
    """`defaults` are the servers of --dns-upstreams."""
    stubs = {from_text(domain): servers for domain, servers in config.stub_domains.items()}
    table = {domain: _addresses(servers) for domain, servers in stubs.items()}
    table[ROOT] = _addresses(config.upstream_nameservers) or defaults
    for domain, servers in stubs.items():
        if not any(server.is_address for server in servers):
            for host in (from_text(server.host) for server in servers):
                # ns.corp.example, as the only way into corp.example, cannot be found there.
                if host != domain and closest(host, stubs) == domain:
                    table[host] = table[ROOT]
    return table


def forwarding_table(
    config: DnsConfig, defaults: tuple[Address, ...], how: Forwarding
) -> dict[Name, Forwarding]:
    """`how` has the transport and order of the default upstreams. Stub domains keep to UDP."""
    stubs = set(map(from_text, config.stub_domains))
    return {
        domain: Forwarding(servers) if domain in stubs else replace(how, servers=servers)
        for domain, servers in routing_table(config, defaults).items()
    }


def _addresses(servers: tuple[Server, ...]) -> tuple[Address, ...]:
    return tuple((server.host, server.port) for server in servers)
