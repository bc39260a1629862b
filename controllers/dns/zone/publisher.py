"""Brings the served records in line with cached objects, touching only what changed. No I/O.

Work that can be long is a generator, which yields where queries may be answered in between.
"""

from collections.abc import Generator, Sequence
from contextlib import suppress

import msgspec

from api.dnsconfig import DnsConfig
from api.meta import Key
from api.node import NodeState
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import Service, Slice, service_of
from controllers.dns.zone.pod_names import serve_pod_names
from controllers.dns.zone.records import (
    TOO_MANY_SRV,
    Records,
    alias_warning,
    members,
    srv_fits,
)
from dataplane.dns.message.names import Name, from_text
from dataplane.dns.message.records import PTR, Record
from dataplane.dns.message.reverse import reverse_name, reverse_zones
from dataplane.dns.zone.authority import Authority
from manager.kube.store import Store

Steps = Generator[None, None, None]

_AT_ONCE = 500  # records that one step may change


class _Published(msgspec.Struct, gc=False):
    """What a Service's records were made from, and so can be made from again to remove them."""

    service: Service | None
    slices: dict[tuple[int, str], Slice]
    has_srv: bool = True


_NOTHING = _Published(None, {})


class Publisher:
    """Owns the zone. Each `now` is in seconds since 1970, and gives the SOA serials."""

    def __init__(self, settings: DnsSettings, now: float) -> None:
        domain = from_text(settings.cluster_domain)
        reverse = reverse_zones(settings.dns_reverse_cidrs)
        aliases = [from_text(each) for each in settings.cluster_domain_aliases]
        external = [from_text(each) for each in settings.dns_load_balancer_domains]
        whole = [] if settings.dns_load_balancer_fallthrough else external
        self.authority = Authority(domain, reverse, settings.dns_ttl, int(now), aliases, whole)
        self.records = Records(domain, settings.dns_ttl, external)
        self._nodes: dict[str, list[Record]] = {}
        self._namespaces: set[str] = set()
        self._published: dict[Key, _Published] = {}
        self._hosts: dict[Name, list[Record]] = {}
        self._served_hosts: dict[Name, list[Record]] = {}
        self._node_names: set[Name] = set()
        self.authority.update(self.records.fixed(), ())
        serve_pod_names(self.authority, settings, None)

    def namespace(self, name: str, exists: bool, now: float) -> None:
        if exists != (name in self._namespaces):
            records = self.records.of_namespace(name)
            if exists:
                self._namespaces.add(name)
                self.authority.update(records, (), now)
            else:
                self._namespaces.remove(name)
                self.authority.update((), records, now)

    def service(
        self, key: Key, service: Service | None, stores: Sequence[Store[Slice]], now: float
    ) -> Steps:
        """Publishes a Service with its slices as they are now. If it fails, the old ones stay."""
        slices = {}
        if service is not None and service.is_headless:
            for position, store in enumerate(stores):
                for item in store.by(service_of, key):
                    slices[position, item.metadata.name] = item
        new = _Published(service, slices or _NOTHING.slices, srv_fits(slices.values()))
        old = self._published.get(key, _NOTHING)
        added, removed = self.records.of_service(service), self.records.of_service(old.service)
        if (new.slices or old.slices) and (name := self.records.name_of(key)):
            for source in new.slices | old.slices:
                after, before = new.slices.get(source), old.slices.get(source)
                if after is not before or new.has_srv != old.has_srv:
                    come, gone = set(members(after)), set(members(before))
                    for records, changed in ((added, come - gone), (removed, gone - come)):
                        for member in changed:
                            records += self.records.of_member(name, member)
                            yield
                    added += self.records.srv_of_slice(name, after if new.has_srv else None)
                    removed += self.records.srv_of_slice(name, before if old.has_srv else None)
                    yield
        self._published[key] = new
        if service is None:
            del self._published[key]
        yield from self._change(added, removed, now)

    def warning(self, key: Key) -> str | None:
        """What the owner of a published Service should know."""
        published = self._published.get(key, _NOTHING)
        if not published.has_srv:
            return TOO_MANY_SRV
        return alias_warning(published.service) if published.service else None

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

    def _change(self, added: list[Record], removed: list[Record], now: float) -> Steps:
        """Makes a small change at once. A large one adds first, so no lasting name is denied."""
        while len(added) > _AT_ONCE:
            self.authority.update(added[-_AT_ONCE:], (), now)
            del added[-_AT_ONCE:]
            yield
        self.authority.update(added, removed[:_AT_ONCE], now)
        for start in range(_AT_ONCE, len(removed), _AT_ONCE):
            yield
            self.authority.update((), removed[start : start + _AT_ONCE], now)
