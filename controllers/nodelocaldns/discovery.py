"""Fills in what the spec leaves out, from the cluster's own objects. No I/O."""

from api.meta import ConfigMap, Key, Object, show_key
from api.nodelocaldns import (
    DEFAULT_DNS_IP,
    Detected,
    NodeLocalDNSSpec,
    Sourced,
    parse_address,
    parse_domain,
)
from controllers.nodelocaldns import components, running
from controllers.nodelocaldns.releases import image_of
from controllers.nodelocaldns.scope import (
    COREDNS,
    DNS_PODS,
    EKS_KUBE_PROXY,
    KUBE_DNS,
    KUBE_PROXY,
    KUBELET,
    NAME,
    OWN_PODS,
    OWN_SERVICES,
    SYSTEM,
    SYSTEM_KUBE_DNS,
    Scope,
    Service,
    cached,
)
from manager.kube.store import View
from manager.kube.watch import Watch

UNKNOWN = "unknown"
_OURS = {("app.kubernetes.io/component", "manager"), ("netsteward.dev/role", "manager")}


def detect(spec: NodeLocalDNSSpec, scope: Scope, view: View) -> Detected:
    """The values in use, for a spec without faults. Only the cluster DNS address can be None."""
    dns_ip = _dns_ip(spec, scope, view)
    return Detected(
        image=image_of(spec),
        dns_domain=_domain(spec, scope, view),
        dns_ip=dns_ip,
        cluster_ip=_cluster_ip(spec, dns_service(spec, scope, view), dns_ip.value),
        kube_proxy_mode=_proxy_mode(spec, view),
    )


def dns_service(spec: NodeLocalDNSSpec, scope: Scope, view: View) -> Service | None:
    """The Service that has the address in the spec, whatever its name; else kube-dns."""
    if spec.cluster_ip:
        address = parse_address(spec.cluster_ip)
        for service in (*view[scope.services].all(), *view[OWN_SERVICES].all()):
            if address in addresses_of(service):
                return service
    return cached(view, scope.services, KUBE_DNS) or cached(view, SYSTEM_KUBE_DNS)


def addresses_of(service: Service | None) -> list[str]:
    listed = service.spec.get("clusterIPs", ()) if service else ()
    return [address for address in listed if address != "None"]


def secondary_addresses(spec: NodeLocalDNSSpec, intercepted: Service | None) -> tuple[str, ...]:
    if not spec.secondary_dns_ip:
        return ()
    local = parse_address(spec.secondary_dns_ip)
    theirs = (each for each in addresses_of(intercepted) if is_ipv6(each) == is_ipv6(local))
    return tuple(dict.fromkeys((local, *theirs)))


def is_served_by_us(service: Service | None, view: View) -> bool:
    """Whether the Service leads to our pods, which run where our own Service stands."""
    if not service or not view[OWN_SERVICES].get((service.metadata.namespace, "netsteward-dns")):
        return False
    # In kube-system they may also run beside CoreDNS.
    pods = [pod for watch in OWN_PODS for pod in view[watch].all()]
    return service.metadata.namespace != SYSTEM or not pods or bool(_selected(service, pods))


def other_server(service: Service | None, view: View) -> str | None:
    """A pod behind the Service that is not ours, as CoreDNS's are until they are scaled down."""
    if not service or service.metadata.namespace != SYSTEM:
        return None
    others = [pod for pod in view[DNS_PODS].all() if _OURS.isdisjoint(pod.metadata.labels.items())]
    return min(map(show_key, _selected(service, others)), default=None)


def _selected(service: Service, pods: list[Object]) -> list[Key]:
    selector = (service.spec.get("selector") or {}).items()
    return [pod.metadata.key for pod in pods if selector <= pod.metadata.labels.items()]


def is_ipv6(address: str) -> bool:
    return ":" in address


def running_addresses(spec: NodeLocalDNSSpec, scope: Scope, view: View) -> list[str]:
    """The addresses that only the present cache answers on."""
    services = *view[scope.services].all(), *view[OWN_SERVICES].all()
    others = {spec.cluster_ip, *(address for each in services for address in addresses_of(each))}
    return [it for it in running.addresses(cached(view, scope.daemon_set)) if it not in others]


def address_of_kubelets(spec: NodeLocalDNSSpec, scope: Scope, view: View) -> str | None:
    """The address that kubelets give to pods, if only the present cache answers on it."""
    address = kubelet_first_server(view)
    return address if address in running_addresses(spec, scope, view) else None


def kubelet_first_server(view: View) -> str | None:
    return components.kubelet_first_server(_text(view, KUBELET, "kubelet") or "")


def _dns_ip(spec: NodeLocalDNSSpec, scope: Scope, view: View) -> Sourced:
    if spec.dns_ip:
        return Sourced(parse_address(spec.dns_ip), "spec.dnsIP")
    address = next(iter(running_addresses(spec, scope, view)), DEFAULT_DNS_IP)
    if address != DEFAULT_DNS_IP:  # kubelets may point at it
        return Sourced(address, f"-localip of DaemonSet {scope.namespace}/{NAME}")
    return Sourced(DEFAULT_DNS_IP, "default")


def _cluster_ip(spec: NodeLocalDNSSpec, service: Service | None, dns_ip: str) -> Sourced | None:
    if spec.cluster_ip:
        return Sourced(parse_address(spec.cluster_ip), "spec.clusterIP")
    if service is None or not (addresses := addresses_of(service)):
        return None
    address = next((each for each in addresses if is_ipv6(each) == is_ipv6(dns_ip)), addresses[0])
    return Sourced(address, f"Service {show_key(service.metadata.key)}")


def _domain(spec: NodeLocalDNSSpec, scope: Scope, view: View) -> Sourced:
    if spec.dns_domain:
        return Sourced(parse_domain(spec.dns_domain), "spec.dnsDomain")
    for watch, key, read in (
        (KUBELET, "kubelet", components.kubelet_domain),
        (COREDNS, "Corefile", components.coredns_domain),
    ):
        if domain := read(_text(view, watch, key) or ""):
            return Sourced(domain, _place(watch, key))
    return Sourced(scope.settings.cluster_domain, "the manager's --cluster-domain")


def _proxy_mode(spec: NodeLocalDNSSpec, view: View) -> Sourced:
    if spec.kube_proxy_mode:
        return Sourced(spec.kube_proxy_mode, "spec.kubeProxyMode")
    places = (KUBE_PROXY, "config.conf"), (EKS_KUBE_PROXY, "config")
    for watch, key in places:
        if (text := _text(view, watch, key)) is not None:
            try:
                return Sourced(components.proxy_mode(text), _place(watch, key))
            except ValueError as error:
                return Sourced(UNKNOWN, f"{_place(watch, key)} {error}")
    return Sourced(UNKNOWN, f"there is no {' and no '.join(_place(*each) for each in places)}")


def _text(view: View, watch: Watch[ConfigMap], key: str) -> str | None:
    found = cached(view, watch)
    return found.data.get(key) if found else None


def _place(watch: Watch[ConfigMap], key: str) -> str:
    return f"{key} in ConfigMap {watch.namespace}/{watch.name}"
