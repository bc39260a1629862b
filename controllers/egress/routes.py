"""The routes that an egress asks for, and why it may ask for none. No I/O."""

from collections.abc import Mapping
from functools import lru_cache

from api.egress.spec import NetworkEgress, NetworkEgressSpec, destination, spec_faults
from api.status import STALLED
from controllers.egress.ports import Route
from controllers.egress.watches import COPIES, EGRESS_SERVICES, Service, copy_for
from manager.kube.store import View
from manager.runtime.plan import Stalled

TARGET_PORTS = "netsteward.dev/target-ports"
"""On an egress's Service: the generation of the egress, and the ports that had a `targetPort`."""

_DROPPED = (
    "but a CRD without that field, such as NetBird's, has dropped it: install netsteward's CRD, "
    "and apply this egress again"
)
_PROTOCOL_LOST = Stalled("ProtocolLost", f"spec.ports: a port had `protocol: UDP`, {_DROPPED}")
_TARGET_PORT_LOST = Stalled("TargetPortLost", f"spec.ports: a port had a `targetPort`, {_DROPPED}")


def routes_of(egress: NetworkEgress, view: View) -> Mapping[str, Route]:
    """The route of each port, by its name. An egress with a fault has none."""
    return {} if _lost_field(egress, view) else routes_in_spec(egress)


def routes_in_spec(egress: NetworkEgress) -> Mapping[str, Route]:
    return _routes(egress.metadata.name, egress.spec)


def fault_of(egress: NetworkEgress, view: View) -> Stalled | None:
    if lost := _lost_field(egress, view):
        return lost
    fault = next(spec_faults(egress.metadata.name, egress.spec), None)
    return Stalled("InvalidSpec", fault) if fault else None


def target_ports_annotation(egress: NetworkEgress) -> dict[str, str]:
    names = [port.name for port in egress.spec.ports if port.target_port]
    return {TARGET_PORTS: ",".join([str(egress.metadata.generation), *names])} if names else {}


def service_of(egress: NetworkEgress, view: View) -> Service | None:
    """The egress's Service, and never a stranger's of the same name."""
    service = view[EGRESS_SERVICES].get(egress.metadata.key)
    owner = service and service.metadata.controller
    return service if owner and owner.uid == egress.metadata.uid else None


@lru_cache(maxsize=16384)  # each pass of a router asks about all of its egresses
def _routes(name: str, spec: NetworkEgressSpec) -> Mapping[str, Route]:
    if any(spec_faults(name, spec)):
        return {}
    return {
        port.name: (port.protocol, destination(spec.target, port.target_port or port.port))
        for port in spec.ports
    }


def _lost_field(egress: NetworkEgress, view: View) -> Stalled | None:
    if _lost_protocol(egress, view):
        return _PROTOCOL_LOST
    return _TARGET_PORT_LOST if _lost_target_port(egress, view) else None


def _is_reported(lost: Stalled, egress: NetworkEgress) -> bool:
    stalled = egress.status.condition(STALLED)
    current = stalled and stalled.observed_generation == egress.metadata.generation
    return bool(stalled and current and stalled.reason == lost.reason)


def _lost_target_port(egress: NetworkEgress, view: View) -> bool:
    """Whether a port lacks its `targetPort` though nobody edited it, or under NetBird's CRD."""
    if any(port.target_port for port in egress.spec.ports):
        return False
    if _is_reported(_TARGET_PORT_LOST, egress):
        return True
    service = service_of(egress, view)
    record = service.metadata.annotations.get(TARGET_PORTS, "") if service else ""
    generation, *names = record.split(",")
    unedited = generation == str(egress.metadata.generation)
    return any(
        it.name in names and (unedited or not it.stated_protocol) for it in egress.spec.ports
    )


def _lost_protocol(egress: NetworkEgress, view: View) -> bool:
    """Whether a port reads as TCP only because a CRD has dropped its protocol.

    The Service remembers that it was UDP. Under that CRD the port has no protocol. Under ours, TCP
    is then filled in, which differs from an edit in that the generation stays.
    """
    ports = egress.spec.ports
    if any(port.protocol == "UDP" for port in ports):
        return False
    if _is_reported(_PROTOCOL_LOST, egress):
        return True
    service = service_of(egress, view)
    served = service.spec.get("ports", ()) if service else ()
    were_udp = {port.get("name") for port in served if port.get("protocol") == "UDP"}
    if not were_udp:
        return False
    # A port that the slices have as TCP was edited on the Service instead.
    for copy in view[COPIES].by(copy_for, egress.metadata.key):
        were_udp -= {port.name for port in copy.ports or () if port.protocol == "TCP"}
    unedited = egress.status.observed_generation == egress.metadata.generation
    return any(port.name in were_udp and (unedited or not port.stated_protocol) for port in ports)
