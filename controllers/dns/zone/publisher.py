"""Owns the zone, and brings it in line with namespaces, nodes and the ConfigMap. No I/O."""

from collections.abc import Sequence
from contextlib import suppress

from api.dnsconfig import DnsConfig
from api.node import NodeState
from controllers.dns.settings import DnsSettings
from controllers.dns.zone.pod_names import serve_pod_names
from controllers.dns.zone.records import name_server
from controllers.dns.zone.services import ServicePublisher, Steps, sources
from dataplane.dns.message.names import Name, from_text
from dataplane.dns.message.records import PTR, Record
from dataplane.dns.message.reverse import reverse_name, reverse_zones
from dataplane.dns.zone.authority import Authority


class Publisher:
    """Publishes what is no Service. Each `now` is in seconds since 1970, and gives the serials."""

    def __init__(self, settings: DnsSettings, now: float) -> None:
        own, *others = found = sources(settings)
        self.records = own.records
        delegated = [from_text(each) for each in settings.delegated_domains]
        self.authority = Authority(
            own.records.domain,
            reverse_zones(settings.dns_reverse_cidrs),
            settings.dns_ttl,
            int(now),
            aliases=[from_text(each) for each in settings.cluster_domain_aliases],
            others=[*delegated, *(each.records.domain for each in others)],
            servers={each: name_server(each) for each in delegated},
            fallthrough=[from_text(each) for each in settings.dns_cluster_fallthrough],
            team_set=[*map(from_text, settings.own_domains[1:]), *own.records.external],
        )
        hides_empty = settings.dns_ignore_empty_services
        self.domains = [ServicePublisher(each, self.authority, hides_empty) for each in found]
        self._name_server: list[Record] = []
        self._nodes: dict[str, list[Record]] = {}
        self._namespaces: set[str] = set()
        self._hosts: dict[Name, list[Record]] = {}
        self._served_hosts: dict[Name, list[Record]] = {}
        self._node_names: set[Name] = set()
        serve_pod_names(self.authority, settings, None)

    def namespace(self, name: str, exists: bool, now: float) -> None:
        if exists != (name in self._namespaces):
            records = [it for each in self.domains for it in each.source.records.of_namespace(name)]
            if exists:
                self._namespaces.add(name)
                self.authority.update(records, (), now)
            else:
                self._namespaces.remove(name)
                self.authority.update((), records, now)

    def name_server(self, addresses: Sequence[str], now: float) -> None:
        old, self._name_server = self._name_server, self.records.of_name_server(addresses)
        self.authority.update(self._name_server, old, now)

    def node(self, name: str, node: NodeState | None, now: float) -> None:
        records = self.records.of_node(node)
        self.authority.update(records, self._nodes.pop(name, ()), now)
        if records:
            self._nodes[name] = records
        with suppress(ValueError):  # a node's name may be none that DNS can carry
            host = from_text(name)
            (self._node_names.add if records else self._node_names.discard)(host)
            for record in self._hosts.get(host, ()):
                self._serve_host(host, now)
                self._serve_host(reverse_name(record.data), now)

    def configured(self, config: DnsConfig, now: float) -> Steps:
        """Publishes the hosts and the wildcard hosts of the ConfigMap."""
        wildcards: dict[Name, list[Record]] = {}
        for record in self.records.of_hosts(config.wildcard_hosts, config.hosts_ttl):
            if record.type != PTR:
                wildcards.setdefault(record.name, []).append(record)
            yield
        self.authority.set_wildcards(wildcards)
        wanted: dict[Name, list[Record]] = {}
        for record in self.records.of_hosts(config.hosts, config.hosts_ttl):
            wanted.setdefault(record.name, []).append(record)
            yield
        self._hosts = wanted
        for name in wanted | self._served_hosts:
            self._serve_host(name, now)
            yield

    def _serve_host(self, name: Name, now: float) -> None:
        """Serves what `hosts` has at this name, but not for a node, which knows its address."""
        wanted, old = self._hosts.get(name, ()), self._served_hosts.pop(name, [])
        new = [it for it in wanted if (it.data if it.type == PTR else name) not in self._node_names]
        if new != old:  # replaced whole, to keep the order of the file
            self.authority.update((), old, now)
            self.authority.update(new, (), now)
        if new:
            self._served_hosts[name] = new
