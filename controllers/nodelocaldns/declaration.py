"""The nodelocaldns controller's declaration."""

from functools import partial
from pathlib import Path
from typing import Any

from api.meta import Key
from api.nodelocaldns import FINALIZER, NODE_LOCAL_DNS_CRD, NodeLocalDNS
from controllers.nodelocaldns.plan import is_needed, plan
from controllers.nodelocaldns.scope import (
    COREDNS,
    DNS_PODS,
    EKS_KUBE_PROXY,
    FIREWALLS,
    KUBE_PROXY,
    KUBELET,
    NAME,
    OWN_PODS,
    OWN_SERVICES,
    POLICIES,
    RESOURCES,
    SYSTEM_KUBE_DNS,
    UPSTREAM,
    Scope,
)
from controllers.nodelocaldns.settings import NodeLocalDnsSettings
from manager.kube.store import View
from manager.kube.watch import Watch
from manager.runtime.declaration import Controller, Owns, Reads, Reconciler, Shared, every


def declare(settings: NodeLocalDnsSettings, _: Shared) -> Controller:
    as_on_nodes = (Path("/etc/resolv.conf"),), "UDP"
    upstreams = settings.dns_upstreams, settings.dns_upstream_transport
    scope = Scope(
        settings.nodelocaldns_namespace,
        settings.cluster_domain,
        dns_config_map=settings.dns_config_map if "dnsconfig" in settings.controllers else None,
        further_domains=(*settings.cluster_domain_aliases, *settings.dns_load_balancer_domains),
        unusual_upstreams=upstreams != as_on_nodes or settings.dns_node_names,
        autopath=settings.dns_autopath,
        aliases=settings.cluster_domain_aliases,
    )
    return controller(scope)


def controller(scope: Scope) -> Controller:
    inputs: list[Watch[Any]] = [
        *(KUBE_PROXY, EKS_KUBE_PROXY, KUBELET, COREDNS, scope.stub_domains),
        *(SYSTEM_KUBE_DNS, OWN_SERVICES, *OWN_PODS, DNS_PODS, scope.services),
        *(POLICIES, FIREWALLS, scope.own_namespace, scope.daemon_sets),
    ]
    reconciler = Reconciler(
        "nodelocaldns",
        subject=RESOURCES,
        plan=partial(plan, scope),
        owns=[
            Owns(scope.service_account),
            Owns(scope.config_map),
            Owns(scope.services, names=(NAME, UPSTREAM)),
            Owns(scope.daemon_set, status_delay=0.5),
        ],
        reads=[Reads(RESOURCES, _successors), *(Reads(each, every(RESOURCES)) for each in inputs)],
        finalizer=FINALIZER,
        in_use=partial(is_needed, scope),
    )
    return Controller("nodelocaldns", reconcilers=[reconciler], crds=(NODE_LOCAL_DNS_CRD,))


def _successors(resource: NodeLocalDNS, view: View) -> list[Key]:
    """When the first resource goes, the second takes over."""
    resources = view[RESOURCES]
    return [] if resources.get(resource.metadata.key) else resources.all_keys()
