"""The records of each kind of object, by Kubernetes' DNS specifications. No I/O."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import msgspec

from api.meta import Key
from api.node import NodeState
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import Endpoint, Port, Service, Slice
from dataplane.dns.message.names import (
    MAX_NAME,
    ROOT,
    Name,
    child,
    from_text,
    lineage,
    pack_address,
    show_address,
)
from dataplane.dns.message.records import (
    CNAME,
    EXISTS,
    PTR,
    Record,
    address_record,
    srv_record,
    txt_record,
)
from dataplane.dns.message.reverse import reverse_name
from dataplane.dns.zone.srv import srv_set

MAX_SRV = 50_000
TOO_MANY_SRV = (
    f"its endpoints' addresses times their ports exceed {MAX_SRV:,}, so it has no SRV records; "
    "its addresses still resolve"
)
_PROTOCOLS = [child(each, ROOT)[:-1] for each in ("_tcp", "_udp", "_sctp")]

Member = tuple[str, str, str]
"""One address of a ready endpoint, with the endpoint's label and cluster, or else empty texts."""


class Group(NamedTuple):
    """A name below which a Service's endpoints have theirs."""

    name: Name
    is_headless: bool
    """Whether the name itself has their addresses and SRV records."""
    has_pointers: bool


def srv_fits(slices: Iterable[Slice]) -> bool:
    """Whether addresses times ports are few enough: an answer may have to pass over each pair."""
    return sum(len(each.ports or ()) * each.address_count for each in slices) <= MAX_SRV


def dashed(packed: bytes) -> str:
    """An address as a label, which may neither begin nor end with a hyphen."""
    text = show_address(packed)
    if len(packed) == 16 and "." in text:  # ::ffff:192.0.2.1 would not read back
        text = f"{text.rpartition(':')[0]}:{packed[12:14].hex()}:{packed[14:].hex()}"
    text = f"{'0' * text.startswith(':')}{text}{'0' * text.endswith(':')}"
    return text.replace(".", "-").replace(":", "-")


def undashed(label: str) -> bytes | None:
    if "." in label or ":" in label:
        return None
    return pack_address(label.replace("-", ".")) or pack_address(label.replace("-", ":"))


def alias_warning(service: Service) -> str | None:
    """What the owner of an ExternalName Service should know."""
    target = service.spec.external_name
    if not service.is_alias:
        return None
    if pack_address(target.removesuffix(".")):
        return (
            f"externalName {target} is an address, not a name. It is answered as an A record, "
            "which Kubernetes does not promise: use a headless Service with an EndpointSlice"
        )
    try:
        from_text(target)
    except ValueError as error:
        return f"externalName is not a DNS name, so this Service does not resolve: {error}"
    return None


class Records:
    """Makes records. A name that is too long for DNS is left out, and nothing else with it."""

    def __init__(self, domain: str, settings: DnsSettings, external: Iterable[str]) -> None:
        self.domain = from_text(domain)
        self.external = [from_text(each) for each in external]
        """The domains in which Services have their outside addresses."""
        self.services = child("svc", self.domain)
        self._settings = settings
        self._ttl = settings.dns_ttl

    def fixed(self, specification: str) -> list[Record]:
        version = txt_record(child("dns-version", self.domain), self._ttl, specification)
        return [version, Record(self.services, EXISTS, self._ttl)]

    def name_of(self, service: Key) -> Name | None:
        namespace, name = service
        try:
            return child(name, child(namespace, self.services))
        except ValueError:
            return None

    def of_namespace(self, namespace: str) -> list[Record]:
        zones = self.external if self._settings.delegated_domains else ()
        return [Record(child(namespace, it), EXISTS, self._ttl) for it in (self.services, *zones)]

    def of_service(self, service: Service | None, is_hidden: bool) -> list[Record]:
        """Returns a Service's records, apart from its endpoints'. A hidden one loses its name."""
        name = service and self.name_of(service.metadata.key)
        if not service or not name:
            return []
        spec = service.spec
        records = [it for each in self._outside(service) for it in self._of_balancer(each, service)]
        if service.is_alias:
            return records + self._of_alias(name, spec.external_name)
        texts = () if service.is_headless else spec.cluster_ips or (spec.cluster_ip,)
        addresses = list(filter(None, map(pack_address, texts)))
        records += (self._pointer(name, each) for each in addresses)
        if addresses and not is_hidden:
            records += (address_record(name, self._ttl, each) for each in addresses)
            records += self._of_ports(name, spec.ports, name)
        return records

    def groups_of(self, service: Service | None) -> list[Group]:
        """Lists where a Service's endpoints have names."""
        settings = self._settings
        if not service or service.is_alias:
            return []
        if not (service.is_headless or settings.dns_endpoint_pod_names):
            return []
        name = self.name_of(service.metadata.key)
        groups = [Group(name, service.is_headless, True)] if name else []
        is_balanced = service.spec.external_ips or service.ingress
        if service.is_headless and settings.dns_load_balancer_headless and not is_balanced:
            groups += (Group(each, True, False) for each in self._outside(service))
        return groups

    def members(self, item: Slice | None) -> Iterator[Member]:
        if item is None or item.address_type == "FQDN":
            return
        for endpoint in item.endpoints or ():
            for address in endpoint.addresses if endpoint.is_ready else ():
                yield address, self.label_of(endpoint), item.cluster

    def label_of(self, endpoint: Endpoint) -> str:
        """Returns an endpoint's own label. Without one, it is named by its address."""
        pod_name = endpoint.pod_name if self._settings.dns_endpoint_pod_names else ""
        return endpoint.hostname or pod_name

    def of_member(self, group: Group, member: Member) -> list[Record]:
        if (packed := pack_address(member[0])) is None:
            return []
        records = [address_record(group.name, self._ttl, packed)] if group.is_headless else []
        if name := _target(group.name, member):
            records.append(address_record(name, self._ttl, packed))
            records += [self._pointer(name, packed)] if group.has_pointers else ()
            records += self._of_ports(group.name, (), name)  # only `_tcp` and its like
        return records

    def srv_of_slice(self, service: Name, item: Slice | None) -> list[Record]:
        """One set of SRV records for all ports, and one for each port that has a name."""
        if item is None or not item.ports:
            return []
        names = (_target(service, member) for member in self.members(item))
        targets = b"".join(dict.fromkeys(filter(None, names)))
        numbers: dict[Name, list[int]] = {}
        for name, number in _port_names(service, item.ports if targets else ()):
            numbers.setdefault(name, []).append(number)
        return [srv_set(name, self._ttl, ports, targets) for name, ports in numbers.items()]

    def of_hosts(self, hosts: Mapping[str, Sequence[str]], ttl: int | None) -> Iterator[Record]:
        for host, addresses in hosts.items():
            for packed in filter(None, map(pack_address, addresses)):
                for record in self._of_address(from_text(host), packed):
                    yield record if ttl is None else msgspec.structs.replace(record, ttl=ttl)

    def of_node(self, node: NodeState | None) -> list[Record]:
        """Returns a node's records. It writes its own status, so that may not take any name."""
        if node is None:
            return []
        found = node.status.addresses
        hostnames = (it.address for it in found if it.type == "Hostname" and "." not in it.address)
        names = dict.fromkeys(name_below(ROOT, each) for each in (node.metadata.name, *hostnames))
        addresses = [pack_address(each.address) for each in found if each.type == "InternalIP"]
        return [
            record
            for name in names
            if name and name != ROOT and self.services not in lineage(name)
            for packed in filter(None, addresses)
            for record in self._of_address(name, packed)
        ]

    def of_name_server(self, addresses: Iterable[str]) -> list[Record]:
        pairs = product(self.external, filter(None, map(pack_address, addresses)))
        return [address_record(name_server(zone), self._ttl, packed) for zone, packed in pairs]

    def _outside(self, service: Service) -> Iterator[Name]:
        """Yields a Service's names in the load balancers' domains. None is the name server's."""
        for domain in self.external:
            name = name_below(domain, f"{service.metadata.name}.{service.metadata.namespace}")
            if name and name != name_server(domain):
                yield name

    def _of_balancer(self, name: Name, service: Service) -> list[Record]:
        """Returns the outside addresses, or else an alias of the load balancer's host name."""
        addresses = filter(None, map(pack_address, service.outside_addresses))
        if records := [address_record(name, self._ttl, each) for each in addresses]:
            return [*records, *self._of_ports(name, service.spec.ports, name)]
        texts = (each.hostname for each in service.ingress if each.hostname)
        hosts = [host for text in texts if (host := name_below(ROOT, text))]
        records += (Record(name, CNAME, self._ttl, host) for host in hosts[:1])
        for host in hosts:  # an SRV's target must not be an alias (RFC 2782)
            records += self._of_ports(name, service.spec.ports, host)
        return records

    def _of_alias(self, name: Name, target: str) -> list[Record]:
        if packed := pack_address(target.removesuffix(".")):
            return [address_record(name, self._ttl, packed)]
        host = name_below(ROOT, target)
        return [Record(name, CNAME, self._ttl, host)] if host else []

    def _of_address(self, name: Name, packed: bytes) -> tuple[Record, Record]:
        return address_record(name, self._ttl, packed), self._pointer(name, packed)

    def _pointer(self, name: Name, packed: bytes) -> Record:
        return Record(reverse_name(packed), PTR, self._ttl, name)

    def _of_ports(self, service: Name, ports: Iterable[Port], target: Name) -> Iterator[Record]:
        for protocol in _PROTOCOLS:
            if len(name := protocol + service) <= MAX_NAME:
                yield Record(name, EXISTS, self._ttl)
        for name, number in _port_names(service, ports):
            yield srv_record(name, self._ttl, number, target)


def _port_names(service: Name, ports: Iterable[Port]) -> Iterator[tuple[Name, int]]:
    for port in ports:
        if 0 < (number := port.port or 0) < 2**16:  # the API server checks no slice's port
            yield service, number
            if port.name and (name := name_below(service, f"_{port.name}._{port.protocol}")):
                yield name, number


def name_server(zone: Name) -> Name:
    """The name server of a load balancers' domain, named as in CoreDNS."""
    return from_text("ns1.dns", zone)


def _target(service: Name, member: Member) -> Name | None:
    """The name of one endpoint."""
    address, label, cluster = member
    try:
        packed = pack_address(address)
        return child(label or dashed(packed), from_text(cluster, service)) if packed else None
    except ValueError:
        return None


def name_below(origin: Name, labels: str) -> Name | None:
    """Puts labels before a name. None if DNS cannot carry the result."""
    try:
        return from_text(labels, origin)
    except ValueError:
        return None
