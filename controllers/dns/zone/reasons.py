"""Which objects stand behind one of the cluster's own names, and why it is absent. No I/O."""

from collections.abc import Iterator

from api.dnsconfig import DnsConfig
from api.kind import ENDPOINT_SLICE, NAMESPACE, NODE, SERVICE
from api.meta import Key
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import (
    NAMESPACES,
    NODE_ADDRESSES,
    SERVICES,
    SLICES,
    Service,
    Slice,
    service_of,
)
from controllers.dns.zone.publisher import Publisher
from dataplane.dns.message.names import Name, child, closest, labels_below, lineage, to_text
from dataplane.dns.message.records import NOERROR, NXDOMAIN, PTR, SERVFAIL, Answer, type_name
from manager.kube.store import View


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

    def _below_services(self, name: Name) -> list[str] | None:
        """Returns the labels before `svc` in any cluster domain, or a load balancers' domain."""
        name = self._authority.in_domain(name)
        top = closest(name, [self._publisher.records.services, *self._publisher.records.external])
        return labels_below(name, top) if top else None

    def _slices(self, key: Key) -> list[Slice]:
        return [item for each in SLICES for item in self._view[each].by(service_of, key)]

    def objects_behind(self, name: Name) -> Iterator[tuple[str, str, str]]:
        """Lists the kind, namespace and name of each object that gives this name."""
        labels = self._below_services(name) or []
        if name in self._nodes:
            yield NODE.name, "", self._nodes[name]
        elif len(labels) == 1 and self._view[NAMESPACES].get(("", labels[0])):
            yield NAMESPACE.name, "", labels[0]
        elif len(labels) > 1 and (service := self._view[SERVICES].get((labels[-1], labels[-2]))):
            yield SERVICE.name, *service.metadata.key
            for item in self._slices(service.metadata.key) if service.is_headless else ():
                yield ENDPOINT_SLICE.name, *item.metadata.key

    def reason_for(self, name: Name, type_: int, answer: Answer) -> str:
        """Says why there is no answer, or what is worth knowing of the one there is."""
        labels = self._below_services(name) or []
        service = self._view[SERVICES].get((labels[-1], labels[-2])) if len(labels) > 1 else None
        if answer.rcode == SERVFAIL:
            return "no ready endpoint here, and no node's zone and region make a federated name"
        if answer.rcode == NXDOMAIN:
            return self._why_absent(name, labels, service)
        if answer.rcode == NOERROR and not answer.records:
            types = sorted({type_name(each.type) for each in self._authority.records_of(name)})
            others = f", only {', '.join(types)}" if types else ""
            return f"the name exists, but has no {type_name(type_)} record{others}"
        host = answer.records[0].data if answer.records[0].type == PTR else name
        if (text := to_text(host)[:-1]) in self._config.hosts and self._nodes.get(host) != text:
            return "from the hosts key of the ConfigMap"
        if name not in self._authority.names and self._authority.apex_of(name) is None:
            return "from the wildcardHosts key of the ConfigMap"
        return (service and self._publisher.warning(service.metadata.key)) or ""

    def _why_absent(self, name: Name, labels: list[str], service: Service | None) -> str:
        apex = self._authority.apex_of(name := self._authority.in_domain(name))
        if apex in self._publisher.records.external:
            return self._why_not_external(labels, service)
        if apex != self._authority.domain:
            return "in one of our reverse zones, but no Service or ready endpoint has this address"
        if child("pod", apex) in lineage(name):
            if self._settings.dns_pods == "disabled":
                return "pod records are off: --dns-pods is disabled"
            if self._settings.dns_pods == "verified":
                return "no pod of that namespace has this address, and --dns-pods is verified"
            return "a pod's name is its dashed address and a namespace that exists"
        if not labels:
            return f"Services are named SERVICE.NAMESPACE.svc.{self._settings.cluster_domain}"
        if service is not None:
            return self._why_absent_below(service, labels[:-2])
        if labels[-1] in self._config.federations:
            return "a federated name is SERVICE.NAMESPACE.FEDERATION.svc"
        if self._view[NAMESPACES].get(("", labels[-1])) is None:
            return f"no namespace named {labels[-1]}"
        return f"no Service named {labels[-2]} in namespace {labels[-1]}"

    def _why_not_external(self, labels: list[str], service: Service | None) -> str:
        if len(labels) < 2:
            return "the names in this domain are SERVICE.NAMESPACE"
        if service is None:
            return f"no Service named {labels[-2]} in namespace {labels[-1]}"
        if len(labels) > 2:
            return self._why_absent_below(service, labels[:-2])
        return "the Service has no load balancer's address, and no externalIPs"

    def _why_absent_below(self, service: Service, labels: list[str]) -> str:
        warning = self._publisher.warning(service.metadata.key)
        if service.is_alias:
            return warning or "an ExternalName Service has no names below it"
        slices = self._slices(service.metadata.key) if service.is_headless else []
        endpoints = [each for item in slices for each in item.endpoints or ()]
        if service.is_headless and not any(each.is_ready for each in endpoints):
            count = len(endpoints)
            return f"{count} endpoint{'s' * (count != 1)}, none ready" if count else "no endpoints"
        if not labels:
            return "the Service has no usable address"
        if len(labels) == 2 and all(label.startswith("_") for label in labels):
            ports = [port for item in slices for port in item.ports or ()] or service.spec.ports
            for port in ports:
                if port.name == labels[0][1:] and f"_{port.protocol.lower()}" != labels[1]:
                    return f"the port named {port.name} is {port.protocol}"
            return warning or f"no port named {labels[0][1:]}"
        if not service.is_headless:
            return "only a headless Service has names for its endpoints"
        if any([each.hostname] == labels for each in endpoints):
            return f"the endpoint {labels[0]} is not ready"
        return f"no ready endpoint named {'.'.join(labels)}"
