"""A NetworkEgress's Service, and how far its traffic would get. No I/O."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from api.egress.router import ALLOWED_NAMESPACES, ALLOWED_TARGETS, PORTS_PER_NAMESPACE
from api.egress.spec import (
    FORWARDER_LABEL,
    ROUTER_NAME_LABEL,
    ROUTER_NAMESPACE_LABEL,
    RULES_KEY,
    EgressPort,
    NetworkEgress,
    NetworkEgressStatus,
    PortStatus,
)
from api.meta import Json, show_key
from api.status import READY, RECONCILING, STALLED
from controllers.egress import isolation, saved_ports, takeover
from controllers.egress.ports import Route
from controllers.egress.routers import Router, find_router
from controllers.egress.routes import fault_of, routes_of, service_of, target_ports_annotation
from controllers.egress.watches import (
    COPIES,
    EGRESS_SERVICES,
    CopiedSlice,
    Port,
    Service,
    SourceSlice,
    copy_for,
    endpoints_in,
)
from manager.kube.store import View
from manager.runtime.plan import Child, Outcome, Plan, Progressing, Ready, Stalled, Waiting

_DIVERSIONS = frozenset({"selector", "externalName"})
_UNDER_WAY = Progressing(
    "Progressing",
    f"saving {RULES_KEY} and copying the router's endpoints; if this lasts, see the Events of "
    "this egress's Service and of the forwarder Service",
)
_OPENING = Progressing(
    "Progressing",
    "opening the ports in the router's NetworkPolicy; if this lasts, see the Events of the "
    "forwarder Service",
)


def plan(egress: NetworkEgress, view: View) -> Plan:
    planned = _plan(egress, view)
    outcome = planned.outcome
    return replace(
        planned,
        warnings=[outcome] if isinstance(outcome, Waiting) else (),
        leave_status=_was_contradicted(egress, outcome),
    )


def _plan(egress: NetworkEgress, view: View) -> Plan:
    if fault := fault_of(egress, view):
        return Plan(Stalled(fault.reason, f"{fault.message}; what was last valid stays in place"))
    router, service = find_router(egress.router, view), service_of(egress, view)
    stages = [[_service(egress, service)]]
    if router is None or not router.allows(egress):
        return Plan(_refusal(egress, router), stages, NetworkEgressStatus())
    copies = view[COPIES].by(copy_for, egress.metadata.key)
    if write := takeover.competing_write(router.rules_map, copies):
        return Plan(write.as_outcome())

    routes, admits = routes_of(egress, view), router.admission(egress, view)
    ports = port_statuses(egress, router, {name: it for name, it in routes.items() if admits(it)})
    outcome: Outcome
    if refused := next((route for route in routes.values() if not admits(route)), None):
        outcome = _not_admitted(egress, router, refused)
    elif exposure := isolation.not_isolated(router, view):
        outcome = exposure
    elif len(ports) == len(egress.spec.ports):
        outcome = _reachability(egress, service, router.sources(view), copies, ports)
        namespace = egress.metadata.namespace
        if isinstance(outcome, Ready) and not isolation.opens(router, namespace, ports, view):
            outcome = _OPENING
    elif obstacle := router.name_clash() or _no_room(egress, router):
        outcome = obstacle
    else:  # status keeps its ports, which help to restore a lost file
        return Plan(_UNDER_WAY, stages)
    return Plan(outcome, stages, NetworkEgressStatus(ports=ports))


def _was_contradicted(egress: NetworkEgress, outcome: Outcome) -> bool:
    """Whether we have said this already, and NetBird's operator has put its own Ready back.

    It would do so every time. The condition that it leaves alone still gives our reason.
    """
    ready = egress.status.condition(READY)
    ours = egress.status.condition(STALLED if isinstance(outcome, Stalled) else RECONCILING)
    if not (ours and ready and ours.observed_generation == egress.metadata.generation):
        return False
    return ours.reason == outcome.reason != ready.reason


def _service(egress: NetworkEgress, existing: Service | None) -> Child:
    namespace, name = egress.metadata.key
    labels = {ROUTER_NAMESPACE_LABEL: egress.router[0], ROUTER_NAME_LABEL: egress.router[1]}
    ports: list[Json] = [
        {"name": port.name, "port": port.port, "protocol": port.protocol}
        for port in egress.spec.ports
    ]
    metadata: Json = {"name": name, "namespace": namespace, "labels": labels}
    if annotation := target_ports_annotation(egress):
        metadata["annotations"] = annotation
    if existing is None or not _diverts(existing, egress):
        return Child(EGRESS_SERVICES, {"metadata": metadata, "spec": {"ports": ports}})

    # An apply removes nothing that another manager holds, such as a port set by NetBird's operator.
    app_protocols = {port.name: port.app_protocol for port in existing.ports}
    for port in ports:
        if app_protocol := app_protocols.get(port["name"]):
            port["appProtocol"] = app_protocol
    spec = {field: value for field, value in existing.spec.items() if field not in _DIVERSIONS}
    if spec.get("type") == "ExternalName":
        del spec["type"]
    body = {"metadata": metadata, "spec": spec | {"ports": ports}}
    return Child(EGRESS_SERVICES, body, replace_spec=True)


def serves(service: Service, egress: NetworkEgress) -> bool:
    """Whether the Service has the egress's ports, and sends them nowhere else."""
    missing = _identities(egress.spec.ports) - _identities(service.ports)
    return not (missing or _diverts(service, egress))


def _diverts(service: Service, egress: NetworkEgress) -> bool:
    stray_ports = _identities(service.ports) - _identities(egress.spec.ports)
    return bool(stray_ports or service.spec.keys() & _DIVERSIONS)


def _identities(ports: Iterable[Port | EgressPort]) -> set[tuple[str, int, str]]:
    return {(port.name, port.port, port.protocol) for port in ports}


def port_statuses(
    egress: NetworkEgress, router: Router, routes: Mapping[str, Route]
) -> tuple[PortStatus, ...]:
    saved = saved_ports.saved_in(router.rules_map).ports
    return tuple(
        PortStatus(port.name, port.port, port.protocol, saved[route], route[1])
        for port in egress.spec.ports
        if (route := routes.get(port.name)) and route in saved
    )


def _refusal(egress: NetworkEgress, router: Router | None) -> Waiting:
    namespace, name = egress.router
    if router is None:
        return Waiting(
            "RouterNotFound",
            f"no Service in namespace {namespace} has the label {FORWARDER_LABEL}={name}: "
            "deploy the router, or label its forwarder Service",
        )
    return Waiting(
        "NamespaceNotAllowed",
        f"router {namespace}/{name} does not allow namespace {egress.metadata.namespace}: add "
        f"it to {ALLOWED_NAMESPACES} on Service {router.service}",
    )


def _not_admitted(egress: NetworkEgress, router: Router, route: Route) -> Waiting:
    if fault := router.fault():
        why = f"admits nothing new until this is fixed: {fault}"
    else:
        why = (
            f"does not let namespace {egress.metadata.namespace} reach {route[1]}: add it to "
            f"{ALLOWED_TARGETS} on Service {router.service}"
        )
    return Waiting("TargetNotAllowed", f"router {show_key(router.key)} {why}")


def _no_room(egress: NetworkEgress, router: Router) -> Waiting | None:
    notes = takeover.annotations_of(router.rules_map, saved_ports.FULL, saved_ports.OVER_SHARE)
    namespace, share = egress.metadata.namespace, router.tenancy.ports_per_namespace
    if namespace in notes.get(saved_ports.OVER_SHARE, "").split(","):
        limit = "the rest is kept for other namespaces" if share is None else f"{share} ports"
        return Waiting(
            "PortShareUsed",
            f"namespace {namespace} has used its share of router {show_key(egress.router)} "
            f"({limit}): delete an egress, or set a larger {PORTS_PER_NAMESPACE} on Service "
            f"{router.service}",
        )
    full = notes.get(saved_ports.FULL)
    if full is None:
        return None
    return Waiting(
        "PortRangeFull",
        f"router {show_key(egress.router)} has no room left in ports {full} or in {RULES_KEY}: "
        "widen --egress-port-range, delete an egress, or use another router",
    )


def _reachability(
    egress: NetworkEgress,
    service: Service | None,
    sources: Sequence[SourceSlice],
    copies: Sequence[CopiedSlice],
    ports: Sequence[PortStatus],
) -> Outcome:
    """Judges whether a connection to the Service would arrive at a relay."""
    if service is None or not serves(service, egress):
        return _UNDER_WAY
    router, families = show_key(egress.router), service.spec.get("ipFamilies", ())
    relays = _ready_addresses(sources, families)
    if not relays:
        return Waiting(
            "NoReadyEndpoints",
            f"router {router} has no ready {' or '.join(families)} endpoint: check its pods",
        )
    wanted = {(port.name, port.forwarder_port, port.protocol) for port in ports}
    current = all(_identities(copy.ports or ()) == wanted for copy in copies)
    if not (current and relays & _ready_addresses(copies, families)):
        return _UNDER_WAY
    return Ready(
        "Forwarding",
        f"the rules are saved and router {router} has a ready relay; the target is not checked: "
        f"see `netsteward explain egress {show_key(egress.metadata.key)}`",
    )


def _ready_addresses(
    slices: Iterable[SourceSlice | CopiedSlice], families: Sequence[str]
) -> set[str]:
    endpoints = endpoints_in(it for it in slices if it.address_type in families)
    return {address for it in endpoints if it.is_ready for address in it.addresses}
