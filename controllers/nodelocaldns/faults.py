"""Why a resource cannot be installed as it is. No I/O."""

from collections.abc import Iterator

from api.meta import show_key
from api.nodelocaldns import (
    DEFAULT_DNS_IP,
    Detected,
    NodeLocalDNS,
    NodeLocalDNSSpec,
    is_node_cache,
    spec_faults,
)
from controllers.nodelocaldns import discovery
from controllers.nodelocaldns.corefile import CacheConfig
from controllers.nodelocaldns.manifests import Existing, manifests
from controllers.nodelocaldns.patches import apply_patches
from controllers.nodelocaldns.releases import image_of
from controllers.nodelocaldns.scope import KUBE_DNS, NAME, RESOURCES, SYSTEM, Scope, cached
from manager.kube.store import View
from manager.runtime.plan import Outcome, Stalled, Waiting


def faults(resource: NodeLocalDNS) -> Iterator[str]:
    """What is wrong with a resource in any cluster: each fault as `path: cause`."""
    spec = resource.spec
    yield from spec_faults(spec)
    try:
        # Whether a patch fits depends on the children's shape, and on none of these values.
        settings = CacheConfig(image_of(spec).value, "cluster.local", DEFAULT_DNS_IP, "", True)
        children = manifests(settings, Existing(), resource.metadata.namespace or SYSTEM)
        apply_patches(children, spec.patches)
    except ValueError as error:
        yield str(error)


KUBELETS_ASK = (
    "ConfigMap kubelet-config points pods at {}: point the kubelets at the cluster DNS address, "
    "restart the pods, and then change clusterDNS in that ConfigMap"
)


def refusal_of(scope: Scope, resource: NodeLocalDNS, view: View) -> Outcome | None:
    if resource.metadata.namespace != scope.namespace:
        return Stalled(
            "WrongNamespace",
            f"only the namespace {scope.namespace} is served: create this resource there, "
            "or change the manager's --nodelocaldns-namespace",
        )
    first = _first_resource(scope, view)
    if first.metadata.uid != resource.metadata.uid:
        return Stalled(
            "Duplicate",
            f"NodeLocalDNS {show_key(first.metadata.key)} already manages the cache, "
            "and a node can run only one: delete either",
        )
    if fault := next(faults(resource), None):
        return Stalled("InvalidPatch" if fault.startswith("spec.patches") else "InvalidSpec", fault)
    others = (it.metadata for it in view[scope.daemon_sets].all() if is_node_cache(it))
    other = min((it.key for it in others if it.name != NAME), default=None)
    if other and cached(view, scope.daemon_set) is None:
        return Waiting(
            "OtherCache",
            f"the DaemonSet {show_key(other)} is a node cache, whose interface and ports this one "
            "would take: set spec.dnsIP to its address, and delete it",
        )
    return None


def _first_resource(scope: Scope, view: View) -> NodeLocalDNS:
    """The resource that has the children, or else the oldest. Ages are kept to the second."""
    rivals = {
        each.metadata.uid: each
        for each in view[RESOURCES].all()
        if each.metadata.namespace == scope.namespace
    }
    for child in (cached(view, scope.daemon_set), cached(view, scope.service_account)):
        if child and (owner := child.metadata.controller) and owner.uid in rivals:
            return rivals[owner.uid]
    return min(
        rivals.values(), key=lambda each: (each.metadata.creation_timestamp, each.metadata.name)
    )


def address_problem(scope: Scope, detected: Detected) -> Outcome | None:
    local, cluster = detected.dns_ip, detected.cluster_ip
    if local is None or cluster is None:
        return Waiting(
            "NoClusterDNS",
            f"waiting for a Service {scope.namespace}/{KUBE_DNS} with a cluster IP: "
            "create it, or set spec.clusterIP",
        )
    both = (
        f"the local address {local.value} ({local.source}) and "
        f"the cluster DNS address {cluster.value} ({cluster.source})"
    )
    if local.value == cluster.value:
        return Stalled("InvalidSpec", f"{both} must differ: dnsIP is the cache's own address")
    if discovery.is_ipv6(local.value) != discovery.is_ipv6(cluster.value):
        example = "fd00::a" if discovery.is_ipv6(cluster.value) else DEFAULT_DNS_IP
        return Stalled(
            "MixedFamilies", f"{both} must be of one family: set spec.dnsIP, such as {example}"
        )
    return None


def address_in_use(spec: NodeLocalDNSSpec, detected: Detected, asked: str | None) -> Stalled | None:
    """Refuses to give up the address that pods ask."""
    assert detected.dns_ip
    if asked in (None, detected.dns_ip.value, *discovery.secondary_addresses(spec, None)):
        return None
    return Stalled("KubeletsUseIt", f"the address must stay, for {KUBELETS_ASK.format(asked)}")
