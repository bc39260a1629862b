"""Which servers are asked for which domain. No I/O."""

from msgspec.structs import replace

from api.dnsconfig import DnsConfig, Server
from dataplane.address import Address
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.message.names import ROOT, Name, closest, from_text


def forwarding_table(
    config: DnsConfig, defaults: tuple[Address, ...], how: Forwarding
) -> dict[Name, Forwarding]:
    """Gives each stub domain its servers, over UDP, and the root the default upstreams.

    `defaults` are the servers of --dns-upstreams, and `how` has their transport and order.
    """
    stubs = {from_text(domain): servers for domain, servers in config.stub_domains.items()}
    table = {domain: Forwarding(_addresses(servers)) for domain, servers in stubs.items()}
    table[ROOT] = replace(how, servers=_addresses(config.upstream_nameservers) or defaults)
    for domain, servers in stubs.items():
        if not any(server.is_address for server in servers):
            for host in (from_text(server.host) for server in servers):
                # ns.corp.example, as the only way into corp.example, cannot be found there.
                if host != domain and closest(host, stubs) == domain:
                    table[host] = table[ROOT]
    return table


def _addresses(servers: tuple[Server, ...]) -> tuple[Address, ...]:
    return tuple((server.host, server.port) for server in servers)
