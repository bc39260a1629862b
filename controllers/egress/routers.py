"""Finds a router's objects in the caches. No I/O."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from api.egress.router import Tenancy, read_tenancy
from api.egress.spec import ALLOWED_NAMESPACES, RULES_KEY, NetworkEgress
from api.meta import Key, Object, show_key
from controllers.egress import saved_ports
from controllers.egress.ports import Route
from controllers.egress.watches import (
    EGRESSES,
    FORWARDERS,
    RULES_MAPS,
    SOURCES,
    RulesMap,
    SourceSlice,
    router_served,
    router_used,
    service_named,
)
from manager.kube.store import View
from manager.runtime.plan import Waiting


@dataclass(frozen=True)
class Router:
    forwarder: Object
    rules_map: RulesMap | None
    allowed: frozenset[str] | None
    """The namespaces that may use it. None is all."""
    tenancy: Tenancy = field(default_factory=Tenancy)
    selector: Mapping[str, str] = field(default_factory=dict)

    def allows(self, egress: NetworkEgress) -> bool:
        return self.allowed is None or egress.metadata.namespace in self.allowed

    def admission(self, egress: NetworkEgress, view: View) -> Callable[[Route], bool]:
        """Whether the egress may have a route. Past a faulty annotation, only one that it has."""
        targets, namespace = self.tenancy.targets, egress.metadata.namespace
        running = self._running(egress, view) if self.tenancy.faults else None

        def admits(route: Route) -> bool:
            listed = targets is None or targets.allows(namespace, route[1])
            return listed and (running is None or route in running)

        return admits

    def fault(self) -> str:
        """The first annotation that cannot be followed, and why."""
        service = show_key(self.forwarder.metadata.key)
        faults = self.tenancy.faults.items()
        return next((f"{name} on Service {service}: {cause}" for name, cause in faults), "")

    def egresses(self, view: View) -> list[NetworkEgress]:
        """Those that it serves."""
        (key,) = router_served(self.forwarder)
        return [
            egress
            for egress in view[EGRESSES].by(router_used, key)
            if self.allows(egress) and not egress.metadata.deletion_timestamp
        ]

    def name_clash(self) -> Waiting | None:
        """A ConfigMap for something else is not adopted: it would be deleted with the Service."""
        found = self.rules_map
        if found is None or found.text is not None or found.metadata.controller:
            return None
        if not found.data and found.binary_data is None:
            return None
        return Waiting(
            "NameTaken",
            f"ConfigMap {show_key(found.metadata.key)} exists and has no {RULES_KEY}: "
            "delete it, or give the forwarder Service another name",
        )

    def sources(self, view: View) -> list[SourceSlice]:
        key = self.forwarder.metadata.key
        return [source for watch in SOURCES for source in view[watch].by(service_named, key)]

    def _running(self, egress: NetworkEgress, view: View) -> set[Route]:
        """Status outlasts a lost file, and the slices serve where the CRD has no `status.ports`."""
        saved = saved_ports.saved_in(self.rules_map).ports
        used = (use for _, use in saved_ports.in_slices(egress, view))
        reported = {(port.protocol, port.dest) for port in egress.status.ports}
        return reported | {route for route, port in used if saved.get(route) == port}


def find_router(key: Key, view: View) -> Router | None:
    """Of several Services with its label the oldest counts, so a new one moves nothing."""
    labelled = view[FORWARDERS].by(router_served, key)
    living = [service for service in labelled if not service.metadata.deletion_timestamp]
    if not living:
        return None
    forwarder = min(living, key=age)
    annotations, selector = forwarder.metadata.annotations, forwarder.spec.selector
    listed = annotations.get(ALLOWED_NAMESPACES)
    allowed = None if listed is None else frozenset(listed.replace(",", " ").split())
    tenancy = read_tenancy(annotations, has_selector=bool(selector))
    rules_map = view[RULES_MAPS].get(forwarder.metadata.key)
    return Router(forwarder, rules_map, allowed, tenancy, selector)


def age(item: Object) -> tuple[str, Key]:
    """Sorts the oldest first."""
    return item.metadata.creation_timestamp or "", item.metadata.key
