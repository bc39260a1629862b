"""Whether a Service has the port, and endpoints behind it."""

from api.egress.spec import NETWORK_EGRESS
from api.meta import show_key
from api.wording import some
from manager.kube.client import Client
from manager.kube.errors import Forbidden
from netsteward.tools.connection.links import Destination, Link
from netsteward.tools.shared.cluster import read_all
from netsteward.tools.shared.objects import Service, parse_addresses, slices_of
from netsteward.tools.shared.output import count


def is_an_egress(service: Service) -> bool:
    owner = service.metadata.controller
    return owner is not None and owner.kind == NETWORK_EGRESS.name


async def service_link(
    client: Client, service: Service, to: Destination, protocol: str, node: str
) -> tuple[Link, list[Destination]]:
    """Judges the Service, and lists the endpoints that a client on this node can be sent to."""
    key, wanted = service.metadata.key, f"{protocol} {to.port}"
    name, details = show_key(key), "kubectl -n {} describe service {}".format(*key)
    ports = {f"{it.protocol} {it.port}": it.name for it in service.spec.ports}
    if wanted not in ports:
        finding = f"{name} has no port {wanted}, only {some(ports, 5)}"
        return Link("service", "broken", finding, details), []
    if is_an_egress(service):
        return Link("service", "ok", f"{name} has {wanted}, and is an egress's", details), []
    try:
        slices = await read_all(client, slices_of(*key))
    except Forbidden:
        return Link("service", "unknown", f"you may not list the endpoints of {name}"), []
    is_local = service.spec.internal_traffic_policy == "Local"
    ready = [
        Destination(port.port, address)
        for each in slices
        for port in each.ports or ()
        if port.name == ports[wanted]
        for endpoint in each.endpoints or ()
        if endpoint.conditions.ready and (not is_local or endpoint.node_name == node)
        for address in parse_addresses(endpoint.addresses[:1])
        if to.address and address.version == to.address.version
    ]
    where = f" on {node}, as its internalTrafficPolicy asks" if is_local else ""
    finding = f"{name} has {count(len(ready), 'ready endpoint')} for {wanted}{where}"
    return Link("service", "ok" if ready else "broken", finding, details), ready
