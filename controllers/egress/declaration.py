"""The egress controller's declaration: four reconcilers, each with one kind of child.

NetworkEgress -> its Service -> the copied slices, and forwarder Service -> rules.json and
the NetworkPolicy.
"""

from functools import partial
from typing import Any

from api.egress.spec import NETWORK_EGRESS_CRD
from controllers.egress import egress_plan, isolation, rules_plan, slices_plan, triggers
from controllers.egress.settings import EgressSettings
from controllers.egress.watches import (
    COPIES,
    EGRESS_SERVICES,
    EGRESSES,
    FORWARDERS,
    POLICIES,
    RULES_MAPS,
    SOURCES,
)
from manager.runtime.declaration import Controller, Owns, Reads, Reconciler, Shared

_GATHER = 0.1  # a router's pass reads all its egresses, so a burst of them shares one


def declare(settings: EgressSettings, _: Shared) -> Controller:
    router: list[Reads[Any]] = [
        Reads(FORWARDERS, triggers.egresses_of_forwarder),
        Reads(RULES_MAPS, triggers.egresses_of_router_child, triggers.egresses_of_changed_rules),
        Reads(COPIES, triggers.service_of_slice),
        *(Reads(watch, triggers.egresses_of_source) for watch in SOURCES),
    ]
    egresses = Reconciler(
        "egress",
        subject=EGRESSES,
        plan=egress_plan.plan,
        owns=[Owns(EGRESS_SERVICES)],
        reads=[
            *router,
            Reads(POLICIES, triggers.egresses_of_router_child, triggers.egresses_of_changed_policy),
        ],
    )
    users: list[Reads[Any]] = [
        Reads(FORWARDERS, triggers.forwarders_alike),
        Reads(RULES_MAPS, triggers.itself),
        Reads(EGRESSES, triggers.forwarders_of_egress, triggers.unless_only_status, _GATHER),
        Reads(COPIES, triggers.forwarders_of_copy, triggers.unless_only_endpoints, _GATHER),
        Reads(EGRESS_SERVICES, triggers.forwarders_of_service, delay=_GATHER),
        *(Reads(watch, triggers.service_of_slice, delay=_GATHER) for watch in SOURCES),
    ]
    rules = Reconciler(
        "egress-rules",
        subject=FORWARDERS,
        plan=partial(rules_plan.plan, settings),
        owns=[Owns(RULES_MAPS)],
        reads=[*users, Reads(POLICIES, triggers.itself, delay=_GATHER)],
    )
    policies = Reconciler(
        "egress-isolation",
        subject=FORWARDERS,
        plan=isolation.plan,
        owns=[Owns(POLICIES)],
        reads=users,
    )
    slices = Reconciler(
        "egress-slices",
        subject=EGRESS_SERVICES,
        plan=slices_plan.plan,
        owns=[Owns(COPIES)],
        reads=[Reads(EGRESSES, triggers.itself, triggers.unless_only_status), *router],
    )
    return Controller("egress", [egresses, rules, slices, policies], crds=[NETWORK_EGRESS_CRD])
