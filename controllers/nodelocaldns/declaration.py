"""The nodelocaldns controller's declaration."""

from functools import partial

from api.meta import Key
from api.nodelocaldns import FINALIZER, NODE_LOCAL_DNS_CRD, NodeLocalDNS
from controllers.nodelocaldns.plan import is_needed, plan
from controllers.nodelocaldns.scope import NAME, RESOURCES, UPSTREAM, Scope
from controllers.nodelocaldns.settings import NodeLocalDnsSettings
from manager.kube.store import View
from manager.runtime.declaration import Controller, Owns, Reads, Reconciler, Shared, every


def declare(settings: NodeLocalDnsSettings, _: Shared) -> Controller:
    scope = Scope(settings)
    inputs = (Reads(each, every(RESOURCES)) for each in scope.inputs)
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
        reads=[Reads(RESOURCES, _successors), *inputs],
        finalizer=FINALIZER,
        in_use=partial(is_needed, scope),
    )
    return Controller("nodelocaldns", reconcilers=[reconciler], crds=(NODE_LOCAL_DNS_CRD,))


def _successors(resource: NodeLocalDNS, view: View) -> list[Key]:
    """The resources to plan again when one is deleted, so that another takes over."""
    resources = view[RESOURCES]
    return [] if resources.get(resource.metadata.key) else resources.all_keys()
