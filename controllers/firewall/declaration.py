"""The firewall controller's declaration."""

from api.firewall import addressset
from api.firewall.addressset import ADDRESS_SET_CRD
from api.firewall.cluster import CLUSTER_FIREWALL_CRD, FINALIZER
from api.firewall.node import NODE_FIREWALL_CRD
from api.firewall.pods import CLUSTER_SET
from controllers.firewall import sets, triggers
from controllers.firewall.cached import CACHED_FIREWALLS
from controllers.firewall.cluster_set import ClusterSet
from controllers.firewall.limits import Limits
from controllers.firewall.metrics import FirewallMetrics
from controllers.firewall.planner import Planner
from controllers.firewall.pod_health import PODS
from controllers.firewall.revisions import revisions_in
from controllers.firewall.watches import (
    AGENT_PODS,
    NAMESPACES,
    NETWORKED_PODS,
    NODE_FIREWALLS,
    NODE_STATES,
    SETS,
)
from manager.runtime.declaration import Controller, Owns, Reads, Reconciler, Shared, every
from manager.settings import ManagerSettings


def declare(settings: ManagerSettings, _: Shared) -> Controller:
    revisions = revisions_in(settings.leader_elect_resource_namespace)
    planner, anyone = Planner(revisions, Limits()), every(CACHED_FIREWALLS)
    firewalls = Reconciler(
        "firewall",
        subject=CACHED_FIREWALLS,
        plan=planner.plan_firewall,
        owns=[Owns(NODE_FIREWALLS, status_delay=0.5), Owns(revisions, listed=False)],
        reads=[
            Reads(NODE_STATES, triggers.firewalls_on_node, triggers.unless_same_standing),
            Reads(AGENT_PODS, triggers.firewalls_of_pod, delay=0.5),
            Reads(SETS, triggers.firewalls_naming, triggers.unless_only_members),
            triggers.room_in(CACHED_FIREWALLS, triggers.room_of_firewall),
            Reads(PODS, triggers.firewalls_judging, delay=1, on_demand=True),
            # Each pass of a rollout reads anew which nodes run its pods.
            *(Reads(it, lambda *_: (), on_demand=True) for it in (NETWORKED_PODS, NAMESPACES)),
            # For a firewall that waits for another.
            Reads(CACHED_FIREWALLS, anyone, triggers.unless_same_intent, 0.2, on_demand=True),
            Reads(NODE_FIREWALLS, anyone, triggers.unless_same_rules, 0.2, on_demand=True),
            Reads(revisions, anyone, delay=0.2, on_demand=True),
        ],
        finalizer=FINALIZER,
    )
    address_sets = Reconciler(
        "addressset",
        subject=SETS,
        plan=planner.plan_set,
        reads=[
            Reads(NODE_STATES, triggers.sets_of_node, triggers.unless_same_addresses, delay=0.1),
            Reads(
                NETWORKED_PODS,
                triggers.sets_of_pod,
                triggers.unless_same_pod_addresses,
                delay=0.5,
                on_demand=True,
            ),
            Reads(CACHED_FIREWALLS, triggers.sets_held_by_users),
            Reads(revisions, triggers.sets_held_by_users),
            triggers.room_in(SETS, lambda it: it.status.size),
        ],
        finalizer=addressset.FINALIZER,
        # The cluster's set may go, since it is made anew.
        in_use=lambda it, view: (
            it.metadata.name != CLUSTER_SET and bool(sets.users(it.metadata.name, view, revisions))
        ),
    )
    return Controller(
        "firewall",
        reconcilers=[firewalls, address_sets],
        tasks=[FirewallMetrics(), ClusterSet(revisions)],
        crds=(CLUSTER_FIREWALL_CRD, NODE_FIREWALL_CRD, ADDRESS_SET_CRD),
    )
