"""The routes that an egress asks for, and why it may ask for none. No I/O."""

from collections.abc import Mapping
from functools import lru_cache

from api.egress.spec import NetworkEgress, NetworkEgressSpec, destination, spec_faults
from api.status import STALLED
from controllers.egress.ports import Route
from controllers.egress.watches import COPIES, EGRESS_SERVICES, Service, copy_for
from manager.kube.store import View
from manager.runtime.plan import Stalled

_LOST = Stalled(
    "ProtocolLost",
    "spec.ports: a port was UDP, but a CRD without the field `protocol`, such as NetBird's, has "
    "dropped that: install netsteward's CRD, and apply this egress again",
)


def routes_of(egress: NetworkEgress, view: View) -> Mapping[str, Route]:
    """The route of each port, by its name. An egress with a fault has none."""
    return {} if _lost_protocol(egress, view) else routes_in_spec(egress)


def routes_in_spec(egress: NetworkEgress) -> Mapping[str, Route]:
    return _routes(egress.metadata.name, egress.spec)


def fault_of(egress: NetworkEgress, view: View) -> Stalled | None:
    if _lost_protocol(egress, view):
        return _LOST
    fault = next(spec_faults(egress.metadata.name, egress.spec), None)
    return Stalled("InvalidSpec", fault) if fault else None


def service_of(egress: NetworkEgress, view: View) -> Service | None:
    """The egress's Service, and never a stranger's of the same name."""
    service = view[EGRESS_SERVICES].get(egress.metadata.key)
    owner = service and service.metadata.controller
    return service if owner and owner.uid == egress.metadata.uid else None


@lru_cache(maxsize=16384)  # each pass of a router asks about all of its egresses
def _routes(name: str, spec: NetworkEgressSpec) -> Mapping[str, Route]:
    if any(spec_faults(name, spec)):
        return {}
    return {port.name: (port.protocol, destination(spec.target, port.port)) for port in spec.ports}


def _lost_protocol(egress: NetworkEgress, view: View) -> bool:
    """Whether a port reads as TCP only because a CRD has dropped its protocol.

    The Service remembers that it was UDP. Under that CRD the port has no protocol. Under ours, TCP
    is then filled in, which differs from an edit in that the generation stays.
    """
    ports, status, generation = egress.spec.ports, egress.status, egress.metadata.generation
    if any(port.protocol == "UDP" for port in ports):
        return False
    stalled = status.condition(STALLED)
    if stalled and (stalled.reason, stalled.observed_generation) == (_LOST.reason, generation):
        return True
    service = service_of(egress, view)
    served = service.spec.get("ports", ()) if service else ()
    were_udp = {port.get("name") for port in served if port.get("protocol") == "UDP"}
    if not were_udp:
        return False
    # A port that the slices have as TCP was edited on the Service instead.
    for copy in view[COPIES].by(copy_for, egress.metadata.key):
        were_udp -= {port.name for port in copy.ports or () if port.protocol == "TCP"}
    unedited = status.observed_generation == generation
    return any(port.name in were_udp and (unedited or not port.stated_protocol) for port in ports)
