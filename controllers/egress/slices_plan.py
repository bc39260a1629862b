"""An egress Service's copies of its router's slices. No I/O.

A port reaches a slice only from the saved `rules.json`. So the rule is always written first,
wherever the process is killed.
"""

import hashlib
from collections.abc import Mapping

from api.egress.spec import NetworkEgress
from api.kind import SERVICE_NAME_LABEL
from controllers.egress import saved_ports, takeover
from controllers.egress.ports import Route
from controllers.egress.routers import Router, find_router
from controllers.egress.routes import routes_of, service_of
from controllers.egress.watches import (
    COPIES,
    EGRESSES,
    MANAGED_BY,
    MANAGED_BY_LABEL,
    Port,
    Service,
    SourceSlice,
    copy_for,
)
from manager.kube.store import View
from manager.runtime.plan import Child, Plan, Ready, Waiting

_Ports = Mapping[str, tuple[Route, int]]


def plan(service: Service, view: View) -> Plan:
    egress = view[EGRESSES].get(service.metadata.key)
    if egress is None or egress.metadata.deletion_timestamp or not service_of(egress, view):
        return Plan(Ready("NoEgress", "no NetworkEgress owns this Service"), stages=())
    router = find_router(egress.router, view)
    rules_map = router.rules_map if router else None
    copies = view[COPIES].by(copy_for, service.metadata.key)
    if router and (write := takeover.competing_write(rules_map, copies)):
        return Plan(write.as_outcome())
    if router is None or not router.allows(egress):
        return Plan(Waiting("NoRouter", "no router serves this egress"), stages=())

    ports = ports_of(egress, router, view)
    sources = router.sources(view) if ports else []
    children = [_copy(source, service, ports, view) for source in sources]
    return Plan(Ready("Copied", "the router's endpoints are copied"), stages=[children])


def ports_of(egress: NetworkEgress, router: Router, view: View) -> _Ports:
    """The ports that an egress may use. Another namespace's rule is no permission."""
    admits = router.admission(egress, view)
    ports = _saved_or_kept(egress, router, view)
    return {name: (route, number) for name, (route, number) in ports.items() if admits(route)}


def _saved_or_kept(egress: NetworkEgress, router: Router, view: View) -> _Ports:
    """Gives each port its saved rule. Until it has one, it keeps what it had where that is safe."""
    routes, saved = routes_of(egress, view), saved_ports.saved_in(router.rules_map)
    valid = bool(routes)
    ports = {
        name: (route, saved.ports[route]) for name, route in routes.items() if route in saved.ports
    }
    if valid and len(ports) == len(routes):
        return ports
    damaged = saved_ports.may_lack_rules(router.rules_map)
    for name, (route, number) in saved_ports.in_slices(egress, view):
        if valid and name not in routes:
            continue
        still_saved = saved.ports.get(route) == number
        being_restored = damaged and routes.get(name, route) == route and number not in saved.taken
        if still_saved or being_restored:
            ports.setdefault(name, (route, number))
    return ports


def _copy(source: SourceSlice, service: Service, ports: _Ports, view: View) -> Child:
    namespace, service_name = service.metadata.key
    # An address type cannot change, so a source that comes back with another gets a new copy.
    origin = f"{source.metadata.name}/{source.address_type}".encode()
    name = f"{service_name}-{hashlib.sha256(origin).hexdigest()[:10]}"
    app_protocols = {port.name: port.app_protocol for port in service.ports}
    record = {saved_ports.RULES_USED: saved_ports.write_rules(set(ports.values()))}
    ours = {SERVICE_NAME_LABEL: service_name, MANAGED_BY_LABEL: MANAGED_BY}
    body = {
        "metadata": {
            "name": name,
            "namespace": namespace,
            "labels": service.metadata.labels | ours,
            "annotations": record | takeover.repair_annotation(view[COPIES].get((namespace, name))),
        },
        "addressType": source.address_type,
        "endpoints": source.endpoints or (),
        "ports": [
            Port(port, number, protocol, app_protocols.get(port))
            for port, ((protocol, _), number) in sorted(ports.items())
        ],
    }
    return Child(COPIES, body)
