"""Finds a router's objects in the caches. No I/O."""

from collections.abc import Callable
from dataclasses import dataclass

from api.egress.router import Tenancy, read_tenancy
from api.egress.spec import RULES_KEY, NetworkEgress
from api.meta import Key, Object, show_key
from controllers.egress import saved_ports
from controllers.egress.ports import Route
from controllers.egress.watches import (
    EGRESSES,
    FORWARDERS,
    RULES_MAPS,
    SOURCES,
    Forwarder,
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
    """A router's forwarder Service, with its annotations and its ConfigMap."""

    key: Key
    forwarder: Forwarder
    rules_map: RulesMap | None
    tenancy: Tenancy

    @property
    def service(self) -> str:
        """The forwarder Service, as messages name it."""
        return show_key(self.forwarder.metadata.key)

    def allows(self, egress: NetworkEgress) -> bool:
        allowed = self.tenancy.namespaces
        return allowed is None or egress.metadata.namespace in allowed

    def admission(self, egress: NetworkEgress, view: View) -> Callable[[Route], bool]:
        """Tests whether the egress may have a route. A faulty annotation admits no new one."""
        targets, namespace = self.tenancy.targets, egress.metadata.namespace
        running = self._running(egress, view) if self.tenancy.faults else None

        def admits(route: Route) -> bool:
            listed = targets is None or targets.allows(namespace, route[1])
            return listed and (running is None or route in running)

        return admits

    def fault(self) -> str:
        """The first annotation that cannot be followed, and why."""
        faults = self.tenancy.faults.items()
        return next((f"{name} on Service {self.service}: {cause}" for name, cause in faults), "")

    def egresses(self, view: View) -> list[NetworkEgress]:
        """The egresses that it serves."""
        using = view[EGRESSES].by(router_used, self.key)
        return [it for it in using if self.allows(it) and not it.metadata.deletion_timestamp]

    def name_clash(self) -> Waiting | None:
        """Refuses to adopt an unrelated ConfigMap, which would be deleted with the Service."""
        found = self.rules_map
        if found is None or found.text is not None or found.metadata.controller:
            return None
        if not found.data and found.binary_data is None:
            return None
        return Waiting(
            "NameTaken",
            f"ConfigMap {self.service} exists and has no {RULES_KEY}: "
            "delete it, or give the forwarder Service another name",
        )

    def sources(self, view: View) -> list[SourceSlice]:
        key = self.forwarder.metadata.key
        return [source for watch in SOURCES for source in view[watch].by(service_named, key)]

    def _running(self, egress: NetworkEgress, view: View) -> set[Route]:
        """The routes in use: by status, which outlasts a lost file, and by the slices."""
        saved = saved_ports.saved_in(self.rules_map).ports
        used = (use for _, use in saved_ports.in_slices(egress, view))
        reported = {(port.protocol, port.dest) for port in egress.status.ports}
        return reported | {route for route, port in used if saved.get(route) == port}


def find_router(key: Key, view: View) -> Router | None:
    """Finds the oldest Service with the router's label, so that a new one moves nothing."""
    labelled = view[FORWARDERS].by(router_served, key)
    living = [service for service in labelled if not service.metadata.deletion_timestamp]
    if not living:
        return None
    forwarder = min(living, key=age)
    annotations, selector = forwarder.metadata.annotations, forwarder.spec.selector
    tenancy = read_tenancy(annotations, has_selector=bool(selector))
    return Router(key, forwarder, view[RULES_MAPS].get(forwarder.metadata.key), tenancy)


def age(item: Object) -> tuple[str, Key]:
    """Sorts the oldest first."""
    return item.metadata.creation_timestamp or "", item.metadata.key
