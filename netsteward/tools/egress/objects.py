"""The links that are objects in the cluster. No I/O."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from api.egress.spec import RULES_KEY, EgressPort, NetworkEgress, PortStatus
from api.meta import show_key
from api.status import READY
from controllers.egress import egress_plan, isolation, takeover
from controllers.egress.routers import Router, find_router
from controllers.egress.routes import fault_of, routes_of, service_of
from controllers.egress.watches import COPIES, Endpoint, copy_for, endpoints_in
from manager.kube.store import View
from manager.runtime.plan import Outcome
from netsteward.tools.egress.links import Link
from netsteward.tools.shared.output import count

_REFUSALS = "RouterNotFound", "NamespaceNotAllowed", "TargetNotAllowed"
_NO_RULE = "NameTaken", "NotIsolated", "PortShareUsed", "PortRangeFull"
_NO_PODS = "NoReadyEndpoints"
_ASK_THE_MANAGER = "check with `netsteward status` that the egress controller runs"


class Use(NamedTuple):
    """One client's use of one port. What concerns only the other ports is then no fault."""

    namespace: str
    """Empty for a client on the host's network."""
    protocol: str
    port: int

    def takes(self, port: EgressPort | PortStatus) -> bool:
        return (port.protocol, port.port) == (self.protocol, self.port)


class Objects:
    """Judges each link. If `hidden` says why the router cannot be read, status stands in for it."""

    def __init__(self, egress: NetworkEgress, view: View, hidden: str, use: Use | None) -> None:
        self.egress, self._view, self._hidden, self._use = egress, view, hidden, use
        self._copies = view[COPIES].by(copy_for, egress.metadata.key)
        self.router: Router | None = find_router(egress.router, view)
        ready = egress.status.condition(READY)
        self._reported = Outcome(ready.reason, ready.message) if ready else Outcome("", "")
        self._outcome = self._reported if hidden else egress_plan.plan(egress, view).outcome
        self.ports: Sequence[PortStatus] = egress.status.ports
        if self.router:
            self.ports = egress_plan.port_statuses(egress, self.router, routes_of(egress, view))
        if use:
            self.ports = list(filter(use.takes, self.ports))

    def links(self) -> Iterator[Link]:
        """The links up to the first broken one, since each rests on those before it."""
        checks = self._resource, self._router, self._service, self._rules, self._slices
        for check in (*checks, self._policy, self._pods):
            if link := check():
                yield link
                if link.state == "broken":
                    return

    def relays(self) -> list[str]:
        """The pods that the Service sends traffic to, or the address of what is no pod."""
        return sorted({_name(each) for each in endpoints_in(self._copies) if each.is_ready})

    def _resource(self) -> Link:
        if fault := fault_of(self.egress, self._view):
            return Link("resource", "broken", fault.message)
        routes = routes_of(self.egress, self._view).values()
        return Link("resource", "ok", ", ".join(" ".join(route) for route in routes))

    def _router(self) -> Link:
        outcome = self._outcome
        is_spared = self._use and any(map(self._use.takes, self.egress.status.ports))
        if is_spared and outcome.reason == self._reported.reason == "TargetNotAllowed":
            return Link("router", "ok", "it refuses only another port")
        if outcome.reason in _REFUSALS:
            return Link("router", "broken", outcome.message)
        if self._hidden:
            return Link("router", "unknown", f"only the egress's status is known: {self._hidden}")
        if outcome.reason == takeover.OTHER_CONTROLLER:
            return Link("router", "unknown", outcome.message)
        if self.router and (fault := self.router.fault()):
            return Link("router", "ok", f"it keeps what runs, but admits nothing new: {fault}")
        return Link("router", "ok", f"{show_key(self.egress.router)} admits this egress")

    def _service(self) -> Link:
        service = service_of(self.egress, self._view)
        if service is None and self._reported.reason == "NameTaken":
            return Link("service", "broken", self._reported.message)
        if service is None or not egress_plan.serves(service, self.egress):
            fault = "has other ports than the spec, or a selector" if service else "does not exist"
            return Link("service", "broken", self._unwritten(f"the Service {fault}"))
        addresses = ", ".join(service.spec.get("clusterIPs", ()))
        return Link("service", "ok", f"{show_key(service.metadata.key)} is at {addresses}")

    def _rules(self) -> Link:
        if len(self.ports) == (1 if self._use else len(self.egress.spec.ports)):
            numbers = ", ".join(f"{port.name} on {port.forwarder_port}" for port in self.ports)
            return Link("rules", "ok", f"{RULES_KEY} has {numbers}")
        if self._outcome.reason in _NO_RULE:
            return Link("rules", "broken", self._outcome.message)
        if self._hidden:
            return Link("rules", "unknown", "status does not list every port")
        return Link("rules", "broken", self._unwritten(f"{RULES_KEY} lacks a rule of this egress"))

    def _slices(self) -> Link:
        if self._outcome.reason == _NO_PODS and not self._copies:
            return Link("slices", "ok", "the router has none to copy")
        wanted = {(port.name, port.forwarder_port) for port in self.ports}
        used = ({(port.name, port.port) for port in copy.ports or ()} for copy in self._copies)
        if not self._copies or not all(wanted <= ports for ports in used):
            fault = "do not lead to the rules' ports" if self._copies else "do not exist"
            return Link("slices", "broken", self._unwritten(f"the EndpointSlices {fault}"))
        if self.router:
            ready = {
                _name(it) for it in endpoints_in(self.router.sources(self._view)) if it.is_ready
            }
            if ready != set(self.relays()):
                return Link("slices", "broken", self._unwritten("their endpoints are out of date"))
        return Link("slices", "ok", f"{count(len(self._copies), 'slice')}, with the rules' ports")

    def _policy(self) -> Link | None:
        router, namespace = self.router, (self._use or self.egress.metadata).namespace
        if router is None or not isolation.is_wanted(router, self._view):
            return None
        advice = f"see the Events of Service {router.service}"
        if exposure := isolation.not_isolated(router, self._view):
            confirmed = self._reported.reason == exposure.reason  # we may lack the right to see it
            return Link("policy", "broken" if confirmed else "unknown", exposure.message)
        if not namespace:
            return Link("policy", "unknown", "the NetworkPolicy names no pod on the host's network")
        if not isolation.opens(router, namespace, self.ports, self._view):
            if namespace != self.egress.metadata.namespace:
                advice = "give that namespace an egress of its own"
            return Link("policy", "broken", f"the NetworkPolicy keeps {namespace} out: {advice}")
        return Link("policy", "ok", f"the NetworkPolicy lets namespace {namespace} in")

    def _pods(self) -> Link:
        waiting = sorted({_name(each) for each in endpoints_in(self._copies) if not each.is_ready})
        others = f"; not ready: {', '.join(waiting)}" if waiting else ""
        if self._outcome.reason == _NO_PODS:
            return Link("pods", "broken", self._outcome.message + others)
        if not self.relays():  # the outcome names only the first fault
            return Link("pods", "broken", f"the router has no ready pod{others}")
        return Link("pods", "ok", f"ready: {', '.join(self.relays())}{others}")

    def _unwritten(self, fault: str) -> str:
        reported = self._reported
        if reported.reason in ("", "Forwarding"):
            return f"{fault}: {_ASK_THE_MANAGER}"
        return f"{fault}; status says {reported.reason}: {reported.message}; {_ASK_THE_MANAGER}"


def _name(endpoint: Endpoint) -> str:
    return (endpoint.target_ref or {}).get("name") or endpoint.addresses[0]
