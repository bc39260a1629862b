"""Whose plans a change concerns. An egress and its Service have the same key. No I/O."""

from collections.abc import Iterable

from api.egress.spec import NetworkEgress
from api.meta import Key, Object
from controllers.egress import isolation, takeover
from controllers.egress.ports import Route
from controllers.egress.routes import routes_in_spec
from controllers.egress.saved_ports import FULL, OVER_SHARE, may_lack_rules, saved_in
from controllers.egress.watches import (
    COPIES,
    EGRESSES,
    FORWARDERS,
    CopiedSlice,
    Policy,
    RulesMap,
    SourceSlice,
    router_labelled,
    router_served,
    router_used,
    service_named,
)
from manager.kube.store import View


def itself(item: Object, _: View) -> list[Key]:
    return [item.metadata.key]


def service_of_slice(slice_: SourceSlice | CopiedSlice, _: View) -> list[Key]:
    return service_named(slice_)


def egresses_of_forwarder(forwarder: Object, view: View) -> list[Key]:
    (router,) = router_served(forwarder)
    return [egress.metadata.key for egress in view[EGRESSES].by(router_used, router)]


def egresses_of_source(source: SourceSlice, view: View) -> list[Key]:
    return _egresses_behind(service_named(source)[0], view)


def egresses_of_router_child(child: RulesMap | Policy, view: View) -> list[Key]:
    return _egresses_behind(child.metadata.key, view)


def egresses_of_changed_rules(old: RulesMap, new: RulesMap, view: View) -> list[Key] | None:
    """The egresses with a rule that differs, so that one more egress replans no other."""
    forwarder = view[FORWARDERS].get(new.metadata.key)
    if forwarder is None or _common_state(old) != _common_state(new):
        return None
    (router,) = router_served(forwarder)
    changed = saved_in(old).ports.items() ^ saved_in(new).ports.items()
    asking = (it for route, _ in changed for it in view[EGRESSES].by(_asks_for, (router, route)))
    return [it.metadata.key for it in asking] + _sending(router, (it for _, it in changed), view)


def egresses_of_changed_policy(old: Policy, new: Policy, view: View) -> list[Key] | None:
    """The egresses whose slices use a port that was opened or closed."""
    forwarder = view[FORWARDERS].get(new.metadata.key)
    if forwarder is None or old.spec.pod_selector != new.spec.pod_selector:
        return None
    (router,) = router_served(forwarder)
    changed = set(isolation.grants_in(old)) ^ set(isolation.grants_in(new))
    return _sending(router, (port for _, (_, port) in changed), view)


def forwarders_of_egress(egress: NetworkEgress, view: View) -> list[Key]:
    return _forwarders(router_used(egress), view)


def forwarders_of_service(service: Object, view: View) -> list[Key]:
    egress = view[EGRESSES].get(service.metadata.key)
    return forwarders_of_egress(egress, view) if egress else []


def forwarders_of_copy(copy: CopiedSlice, view: View) -> list[Key]:
    return _forwarders(router_labelled(copy), view)


def forwarders_alike(forwarder: Object, view: View) -> list[Key]:
    return _forwarders(router_served(forwarder), view)


def unless_only_status(old: NetworkEgress, new: NetworkEgress, _: View) -> list[Key] | None:
    """Ignores a change of status. A restore or another CRD changes a spec within a generation."""
    before, after = (
        (it.metadata.uid, it.metadata.deletion_timestamp, it.spec) for it in (old, new)
    )
    return [] if before == after and old.metadata.generation == new.metadata.generation else None


def unless_only_endpoints(old: CopiedSlice, new: CopiedSlice, _: View) -> list[Key] | None:
    same = old.ports == new.ports and router_labelled(old) == router_labelled(new)
    return [] if same and not takeover.competing_write(None, (old, new)) else None


def _egresses_behind(forwarder_key: Key, view: View) -> list[Key]:
    forwarder = view[FORWARDERS].get(forwarder_key)
    return egresses_of_forwarder(forwarder, view) if forwarder else []


def _sending(router: Key, ports: Iterable[int], view: View) -> list[Key]:
    copies = (copy for port in ports for copy in view[COPIES].by(_sends_to, (router, port)))
    return [key for copy in copies for key in service_named(copy)]


def _forwarders(routers: Iterable[Key], view: View) -> list[Key]:
    found = (service for key in routers for service in view[FORWARDERS].by(router_served, key))
    return [service.metadata.key for service in found]


def _common_state(rules_map: RulesMap) -> object:
    """What every egress reads from the ConfigMap besides its own rules."""
    write = takeover.competing_write(rules_map, ())
    notes = takeover.annotations_of(rules_map, takeover.TAKEN, FULL, OVER_SHARE)
    return write and write.manager, notes, rules_map.data.keys(), may_lack_rules(rules_map)


def _asks_for(egress: NetworkEgress) -> list[tuple[Key, Route]]:
    return [(egress.router, route) for route in routes_in_spec(egress).values()]


def _sends_to(copy: CopiedSlice) -> list[tuple[Key, int]]:
    return [(router, port.port) for router in router_labelled(copy) for port in copy.ports or ()]
