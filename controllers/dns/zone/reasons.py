"""Which objects stand behind one of the cluster's own names, and why it is absent. No I/O."""

from collections.abc import Iterator
from typing import NamedTuple

from api.dnsconfig import DnsConfig
from api.kind import ENDPOINT_SLICE, NAMESPACE, NODE
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import (
    NAMESPACES,
    NODE_ADDRESSES,
    Service,
    Slice,
    service_of,
)
from controllers.dns.zone.publisher import Publisher
from controllers.dns.zone.records import name_server
from controllers.dns.zone.services import ServicePublisher
from dataplane.dns.message.names import Name, child, closest, labels_below, lineage, to_text
from dataplane.dns.message.records import NOERROR, NXDOMAIN, PTR, SERVFAIL, Answer, type_name
from manager.kube.store import View


class _Place(NamedTuple):
    """Where a name lies among the Services."""

    domain: ServicePublisher
    labels: list[str]
    """Those before `svc`, or before a load balancers' domain."""
    service: Service | None
    slices: list[Slice]

    @property
    def kind(self) -> str:
        return self.domain.source.services.kind.name

    @property
    def warning(self) -> str | None:
        return self.domain.warning(self.service.metadata.key) if self.service else None


class ZoneReasons:
    def __init__(
        self, view: View, settings: DnsSettings, config: DnsConfig, publisher: Publisher
    ) -> None:
        self._view, self._settings, self._config = view, settings, config
        self._publisher, self._authority = publisher, publisher.authority
        nodes = view[NODE_ADDRESSES].all() if settings.dns_node_names else ()
        self._nodes = {
            record.name: it.metadata.name
            for it in nodes
            for record in publisher.records.of_node(it)
        }

    def _locate(self, name: Name) -> _Place:
        name = self._authority.in_domain(name)
        for domain in self._publisher.domains:
            source = domain.source
            if top := closest(name, [source.records.services, *source.records.external]):
                labels = labels_below(name, top)
                key = (labels[-1], labels[-2]) if len(labels) > 1 else ("", "")
                service = self._view[source.services].get(key)
                watches = source.slices if domain.reads_slices(service) else ()
                slices = [item for each in watches for item in self._view[each].by(service_of, key)]
                return _Place(domain, labels, service, slices)
        return _Place(self._publisher.domains[0], [], None, [])

    def objects_behind(self, name: Name) -> Iterator[tuple[str, str, str]]:
        """Lists the kind, namespace and name of each object that gives this name."""
        _, labels, service, slices = place = self._locate(name)
        if name in self._nodes:
            yield NODE.name, "", self._nodes[name]
        elif len(labels) == 1 and self._view[NAMESPACES].get(("", labels[0])):
            yield NAMESPACE.name, "", labels[0]
        elif service:
            yield place.kind, *service.metadata.key
            for item in slices:
                yield ENDPOINT_SLICE.name, *item.metadata.key

    def reason_for(self, name: Name, type_: int, answer: Answer) -> str:
        """Says why there is no answer, or what is worth knowing of the one there is."""
        if answer.rcode == SERVFAIL:
            return "no ready endpoint here, and no node's zone and region make a federated name"
        if answer.rcode == NXDOMAIN:
            return self.why_absent(name)
        if name in map(name_server, self._publisher.records.external):
            return "it has the outside addresses of the Services that bring port 53 to netsteward"
        if answer.rcode == NOERROR and not answer.records:
            types = sorted({type_name(each.type) for each in self._authority.records_of(name)})
            others = f", only {', '.join(types)}" if types else ""
            return f"the name exists, but has no {type_name(type_)} record{others}"
        host = answer.records[0].data if answer.records[0].type == PTR else name
        if (text := to_text(host)[:-1]) in self._config.hosts and self._nodes.get(host) != text:
            return "from the hosts key of the ConfigMap"
        if name not in self._authority.names and self._authority.apex_of(name) is None:
            return "from the wildcardHosts key of the ConfigMap"
        return self._locate(name).warning or ""

    def why_absent(self, name: Name) -> str:
        apex = self._authority.apex_of(name := self._authority.in_domain(name))
        _, labels, service, _ = place = self._locate(name)
        if apex in self._publisher.records.external:
            return self._why_not_external(place)
        if apex not in [each.source.records.domain for each in self._publisher.domains]:
            return "in one of our reverse zones, but no Service or ready endpoint has this address"
        if child("pod", self._authority.domain) in lineage(name):
            if self._settings.dns_pods == "disabled":
                return "pod records are off: --dns-pods is disabled"
            if self._settings.dns_pods == "verified":
                return "no pod of that namespace has this address, and --dns-pods is verified"
            return "a pod's name is its dashed address and a namespace that exists"
        if not labels:
            return f"Services are named SERVICE.NAMESPACE.svc.{to_text(apex or name)[:-1]}"
        if service is not None:
            return self._why_absent_below(place, service)
        if labels[-1] in self._config.federations:
            return "a federated name is SERVICE.NAMESPACE.FEDERATION.svc"
        if self._view[NAMESPACES].get(("", labels[-1])) is None:
            return f"no namespace named {labels[-1]}"
        return f"no {place.kind} named {labels[-2]} in namespace {labels[-1]}"

    def _why_not_external(self, place: _Place) -> str:
        _, labels, service, _ = place
        if len(labels) < 2:
            return "the names in this domain are SERVICE.NAMESPACE"
        if service is None:
            return f"no Service named {labels[-2]} in namespace {labels[-1]}"
        if service.is_headless and not self._settings.dns_load_balancer_headless:
            return "a headless Service has this name only with --dns-load-balancer-headless"
        if len(labels) > 2 or service.is_headless:
            return self._why_absent_below(place, service)
        return "the Service has no load balancer's address, and no externalIPs"

    def _why_absent_below(self, place: _Place, service: Service) -> str:
        labels, slices, warning = place.labels[:-2], place.slices, place.warning
        if service.is_alias:
            return warning or "an ExternalName Service has no names below it"
        endpoints = [each for item in slices for each in item.endpoints or ()]
        needs_one = service.is_headless or self._settings.dns_ignore_empty_services
        if needs_one and not any(each.is_ready for each in endpoints):
            count = len(endpoints)
            return f"{count} endpoint{'s' * (count != 1)}, none ready" if count else "no endpoints"
        if not labels:
            return f"the {place.kind} has no usable address"
        if len(labels) == 2 and all(label.startswith("_") for label in labels):
            ports = [port for item in slices for port in item.ports or ()] or service.spec.ports
            for port in ports:
                if port.name == labels[0][1:] and f"_{port.protocol.lower()}" != labels[1]:
                    return f"the port named {port.name} is {port.protocol}"
            return warning or f"no port named {labels[0][1:]}"
        records = place.domain.source.records
        if not records.groups_of(service):
            return f"only a headless {place.kind} has names for its endpoints"
        if any(records.label_of(each) == labels[0] and not each.is_ready for each in endpoints):
            return f"the endpoint {labels[0]} is not ready"
        return f"no ready endpoint named {'.'.join(labels)}"
