"""The records of each kind of object, by the Kubernetes DNS specification 1.1.0. No I/O."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec

from api.meta import Key
from api.node import NodeState
from controllers.dns.watches import Port, Service, Slice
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

SPECIFICATION = "1.1.0"
MAX_SRV = 50_000
TOO_MANY_SRV = (
    f"its endpoints' addresses times their ports exceed {MAX_SRV:,}, so it has no SRV records; "
    "its addresses still resolve"
)
_PROTOCOLS = [child(each, ROOT)[:-1] for each in ("_tcp", "_udp", "_sctp")]

Member = tuple[str, str]
"""One address of a ready endpoint, with the endpoint's hostname."""


def srv_fits(slices: Iterable[Slice]) -> bool:
    """Whether addresses times ports are few enough: an answer may have to pass over each pair."""
    return sum(len(each.ports or ()) * each.address_count for each in slices) <= MAX_SRV


def members(item: Slice | None) -> Iterator[Member]:
    if item and item.address_type != "FQDN":
        for endpoint in item.endpoints or ():
            if endpoint.is_ready:
                yield from ((address, endpoint.hostname) for address in endpoint.addresses)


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

    def __init__(self, domain: Name, ttl: int, external: Sequence[Name]) -> None:
        self.external = external
        """The domains in which Services have their outside addresses."""
        self.services = child("svc", domain)
        self._domain = domain
        self._ttl = ttl

    def fixed(self) -> list[Record]:
        version = txt_record(child("dns-version", self._domain), self._ttl, SPECIFICATION)
        return [version, Record(self.services, EXISTS, self._ttl)]

    def name_of(self, service: Key) -> Name | None:
        namespace, name = service
        try:
            return child(name, child(namespace, self.services))
        except ValueError:
            return None

    def of_namespace(self, namespace: str) -> list[Record]:
        return [Record(child(namespace, self.services), EXISTS, self._ttl)]

    def of_service(self, service: Service | None) -> list[Record]:
        """Returns a Service's own records. Those of a headless one are its members'."""
        name = service and self.name_of(service.metadata.key)
        if not service or not name or service.is_headless:
            return []
        spec = service.spec
        if service.is_alias:
            return self._of_alias(name, spec.external_name)
        records: list[Record] = []
        for packed in filter(None, map(pack_address, spec.cluster_ips or (spec.cluster_ip,))):
            records += self._of_address(name, packed)
        if records:
            records += self._of_ports(name, spec.ports, name)
        for domain in self.external:
            if outside := _below(domain, f"{service.metadata.name}.{service.metadata.namespace}"):
                records += self._of_load_balancer(outside, service)
        return records

    def of_member(self, service: Name, member: Member) -> list[Record]:
        address, hostname = member
        if (packed := pack_address(address)) is None:
            return []
        records = [address_record(service, self._ttl, packed)]
        if name := _target(service, address, hostname):
            records += self._of_address(name, packed)
            records += self._of_ports(service, (), name)  # only `_tcp` and its like
        return records

    def srv_of_slice(self, service: Name, item: Slice | None) -> list[Record]:
        """One set of SRV records for all ports, and one for each port that has a name."""
        if item is None or not item.ports:
            return []
        names = (_target(service, address, hostname) for address, hostname in members(item))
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
        names = dict.fromkeys(_below(ROOT, each) for each in (node.metadata.name, *hostnames))
        addresses = [pack_address(each.address) for each in found if each.type == "InternalIP"]
        return [
            record
            for name in names
            if name and name != ROOT and self.services not in lineage(name)
            for packed in filter(None, addresses)
            for record in self._of_address(name, packed)
        ]

    def _of_load_balancer(self, name: Name, service: Service) -> list[Record]:
        """Returns the outside addresses, or else an alias of the load balancer's host name."""
        addresses = (*service.spec.external_ips, *(each.ip for each in service.ingress))
        records = [address_record(name, self._ttl, it) for it in map(pack_address, addresses) if it]
        if records:
            return [*records, *self._of_ports(name, service.spec.ports, name)]
        hostnames = [each.hostname for each in service.ingress if each.hostname]
        return self._of_alias(name, hostnames[0]) if hostnames else []

    def _of_alias(self, name: Name, target: str) -> list[Record]:
        if packed := pack_address(target.removesuffix(".")):
            return [address_record(name, self._ttl, packed)]
        try:
            return [Record(name, CNAME, self._ttl, from_text(target))]
        except ValueError:
            return []

    def _of_address(self, name: Name, packed: bytes) -> tuple[Record, Record]:
        pointer = Record(reverse_name(packed), PTR, self._ttl, name)
        return address_record(name, self._ttl, packed), pointer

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
            if port.name and (name := _below(service, f"_{port.name}._{port.protocol}")):
                yield name, number


def _target(service: Name, address: str, hostname: str) -> Name | None:
    """The name of one endpoint."""
    try:
        packed = pack_address(address)
        return child(hostname or dashed(packed), service) if packed else None
    except ValueError:
        return None


def _below(origin: Name, labels: str) -> Name | None:
    try:
        return from_text(labels, origin)
    except ValueError:
        return None
