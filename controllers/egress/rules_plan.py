"""A forwarder Service's `rules.json`. No I/O."""

from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence

from api.egress.router import ISOLATED, OWN_ADDRESSES
from api.egress.spec import RULES_KEY, NetworkEgress
from api.meta import Object
from controllers.egress import isolation, saved_ports, takeover
from controllers.egress.ports import Allocation, Demand, Route, allocate
from controllers.egress.routers import Router, age, find_router
from controllers.egress.routes import routes_of, service_of
from controllers.egress.settings import EgressSettings
from controllers.egress.takeover import ASKED, REPAIRS, TAKEN, annotations_of
from controllers.egress.watches import (
    COPIES,
    EGRESS_SERVICES,
    RULES_LABEL,
    RULES_MAPS,
    copy_for,
    endpoints_in,
    router_labelled,
    router_served,
    service_named,
)
from manager.kube.store import View, controller_uid
from manager.runtime.plan import Child, Plan, Planning, Ready, Waiting

_MAX_ADDRESSES_BYTES = 200 * 1024  # an object's annotations may take 256 KiB


def plan(settings: EgressSettings, forwarder: Object, view: View) -> Planning:
    router = find_router(router_served(forwarder)[0], view)
    assert router is not None  # the runtime plans for no deleted subject
    if router.forwarder.metadata.uid != forwarder.metadata.uid:
        first = router.forwarder.metadata.name
        unused = Waiting("DuplicateRouter", f"unused: the older Service {first} has the same label")
        return Plan(unused, stages=(), warnings=[unused])

    if clash := router.name_clash():
        return Plan(clash, warnings=[clash])

    served = {egress.metadata.key: egress for egress in router.egresses(view)}
    contested = view[COPIES].by(takeover.router_contested, router.key)
    contested = [copy for copy in contested if served.keys() & copy_for(copy)]
    rules_map = router.rules_map
    writes = takeover.competing_writes(rules_map, contested)
    whole = takeover.router_write(rules_map, writes)
    step = takeover.Step()
    # The oldest first, so that a team which keeps writing does not put off another's takeover.
    if write := whole or min(writes, default=None):
        step = takeover.next_step(write, rules_map, view.now, settings.egress_takeover_after)
    if whole and step.wait is not None:
        return _wait_for_takeover(router, whole, step)
    notes = annotations_of(rules_map, TAKEN, *([ASKED] if step.wait else []))
    notes |= step.notes or {}

    egresses = sorted(served.values(), key=age)
    exposed = isolation.not_isolated(router, view) is not None
    if isolation.is_wanted(router, view) and (not exposed or isolation.was_isolated(router)):
        notes[ISOLATED] = "true"
    # Rules that have lost their policy are withdrawn. The slices remember their ports.
    admitted = [] if exposed and ISOLATED in notes else egresses
    allocation = yield from _allocate(router, admitted, settings.egress_port_range, view)
    notes |= saved_ports.allocation_annotations(allocation, settings.egress_port_range)
    notes |= takeover.repair_annotation(rules_map)
    notes[OWN_ADDRESSES] = yield from _own_addresses(router, egresses, view)
    warnings = []
    if fault := saved_ports.saved_in(rules_map).fault:
        warnings = [Waiting("RulesRebuilt", f"{RULES_KEY} was rebuilt from the slices: {fault}")]
    if fault := router.fault():
        warnings.append(Waiting("InvalidAnnotation", f"{fault}; nothing new is admitted"))
    return Plan(
        Ready("RulesSaved", f"{len(allocation.ports)} rules are saved"),
        stages=[[_rules_map(router, saved_ports.write_rules(allocation.ports.items()), notes)]],
        warnings=warnings,
        again_after=step.wait,
    )


def _wait_for_takeover(router: Router, write: takeover.Write, step: takeover.Step) -> Plan:
    """Changes no rule. It writes the ConfigMap only to see whether the other controller reacts."""
    stages = None
    if step.notes:
        rules_map = router.rules_map
        kept = saved_ports.FREED, ISOLATED, OWN_ADDRESSES, REPAIRS, TAKEN
        notes = annotations_of(rules_map, *kept)
        text = rules_map.text if rules_map else None
        stages = [[_rules_map(router, text, {**notes, **step.notes})]]
    outcome = write.as_outcome()
    return Plan(outcome, stages, warnings=[outcome], again_after=step.wait)


def _rules_map(router: Router, text: str | None, notes: Mapping[str, str]) -> Child:
    namespace, name = router.forwarder.metadata.key
    metadata = {
        "name": name,
        "namespace": namespace,
        "labels": {RULES_LABEL: "true"},
        "annotations": notes,
    }
    body = {"metadata": metadata, "data": {} if text is None else {RULES_KEY: text}}
    version = router.rules_map.metadata.resource_version if router.rules_map else ""
    return Child(RULES_MAPS, body, adopt=True, based_on=version)


def _allocate(
    router: Router, egresses: Sequence[NetworkEgress], allowed: range, view: View
) -> Generator[None, None, Allocation]:
    saved = saved_ports.saved_in(router.rules_map).ports
    may_grow = isolation.not_isolated(router, view) is None
    demands, unsaved = [], []
    for egress in egresses:
        asked = routes_of(egress, view).values()
        # An egress whose spec has a fault asks for nothing, and its last good state stays.
        in_use = (route for _, (route, _) in saved_ports.in_slices(egress, view))
        routes = list(filter(router.admission(egress, view), asked or in_use))
        grows = False
        if may_grow and any(route not in saved for route in routes):
            unsaved.append(egress)
            grows = len(routes) == len(asked) and bool(service_of(egress, view))
        demands.append(Demand(routes, grows, egress.metadata.namespace))
        yield
    busy = (yield from _in_our_slices(router, view)) if unsaved else set()
    if unsaved and (policy := isolation.policy_of(router, view)):
        busy.update(port for _, (_, port) in isolation.grants_in(policy))
    return allocate(
        demands,
        saved,
        _claims(unsaved, view) if saved_ports.may_lack_rules(router.rules_map) else (),
        in_slices=busy,
        freed=saved_ports.freed_in(router.rules_map),
        allowed=allowed,
        share=router.tenancy.ports_per_namespace,
    )


def _in_our_slices(router: Router, view: View) -> Generator[None, None, set[int]]:
    """The ports in the slices that we keep current. Those that a team controls hold no port."""
    ports: set[int] = set()
    for name in {service_named(copy)[0] for copy in view[COPIES].by(router_labelled, router.key)}:
        service, copies = view[EGRESS_SERVICES].get(name), view[COPIES].by(copy_for, name)
        if service and not takeover.competing_writes(router.rules_map, copies):
            for copy in view[COPIES].by(controller_uid, service.metadata.uid):
                if not copy.metadata.deletion_timestamp:
                    ports.update(port.port for port in copy.ports or ())
        yield
    return ports


def _own_addresses(
    router: Router, egresses: Sequence[NetworkEgress], view: View
) -> Generator[None, None, str]:
    """The router's pods and its egresses' Services. The largest teams' are the first not to fit."""
    found = sorted(address for it in endpoints_in(router.sources(view)) for address in it.addresses)
    sizes = Counter(egress.metadata.namespace for egress in egresses)
    for egress in sorted(egresses, key=lambda egress: sizes[egress.metadata.namespace]):
        if service := service_of(egress, view):
            found += (it for it in service.spec.get("clusterIPs", ()) if it != "None")
        yield
    text = ",".join(found)
    return f"{text},"[:_MAX_ADDRESSES_BYTES].rpartition(",")[0]


def _claims(egresses: Sequence[NetworkEgress], view: View) -> Iterator[tuple[Route, int]]:
    """The ports that these egresses had, by the best evidence first."""
    for egress in egresses:
        yield from (use for _, use in saved_ports.in_slices(egress, view))
    for egress in egresses:
        for port in egress.status.ports:
            if 1 <= port.forwarder_port <= 65535:
                yield (port.protocol, port.dest), port.forwarder_port
