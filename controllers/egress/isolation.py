"""The NetworkPolicy that lets each namespace reach only its own relay ports. No I/O.

It closes every port that it does not name, and `rules_plan` hands out a port only while the policy
exists and does not name that port. So a new port starts closed, and a freed one is not inherited.

A relay keeps its last rules for as long as it runs, so the policy must stay on its pod: the pods
own it beside the Service, and it does not follow a selector that would leave them.
"""

from collections.abc import Iterable, Iterator, Mapping

from api.egress.router import ISOLATE, ISOLATED
from api.egress.spec import PortStatus
from api.meta import Json, Object, OwnerReference
from controllers.egress import takeover
from controllers.egress.routers import Router, find_router
from controllers.egress.slices_plan import ports_of
from controllers.egress.watches import POLICIES, POLICY_LABEL, Policy, endpoints_in, router_served
from manager.kube.diff import DIGEST
from manager.kube.store import View
from manager.runtime.plan import Child, Plan, Planning, Ready, Waiting

_SELECTOR = "netsteward.dev/selector"
"""On the policy: the labels that we gave its `podSelector`, which someone may have edited since."""
_NAMESPACE_NAME = "kubernetes.io/metadata.name"
_OPEN_TO_ALL: tuple[tuple[str, int | str], ...] = (
    # The relay's own, by the sample's names and by their default numbers.
    ("TCP", "metrics"),
    ("TCP", "probes"),
    ("TCP", 8080),
    ("TCP", 8081),
    ("UDP", 51820),  # WireGuard, so that peers can still connect directly
)

Grant = tuple[str, int]
"""A protocol and a port."""


def plan(forwarder: Object, view: View) -> Planning:
    router = find_router(router_served(forwarder)[0], view)
    assert router is not None  # the runtime plans for no deleted subject
    unwanted = Plan(Ready("NotIsolated", "the router asks for no NetworkPolicy"), stages=())
    if router.forwarder.metadata.uid != forwarder.metadata.uid:
        return unwanted
    existing = _existing(router, view)
    # A deleted Service of this name may have left one, which must be adopted to be pruned.
    left = existing and not existing.metadata.controller and DIGEST in existing.metadata.annotations
    if not (is_wanted(router, view) or left):
        return unwanted
    selector = _selector(router, existing)
    if not selector:
        return Plan(Waiting("NoSelector", "the router's pods are unknown"))

    grants: dict[str, set[Grant]] = {}
    for egress in router.egresses(view):
        for (protocol, _), port in ports_of(egress, router, view).values():
            grants.setdefault(egress.metadata.namespace, set()).add((protocol, port))
        yield
    if existing and router.tenancy.faults:  # what runs is then read from slices, which teams write
        before = set(grants_in(existing))
        grants = {team: {it for it in grants[team] if (team, it) in before} for team in grants}
    stages = [[_policy(router, selector, grants, _pods(router, existing, view))]]
    return Plan(Ready("Isolated", "the NetworkPolicy is written"), stages)


def is_wanted(router: Router, view: View) -> bool:
    """Whether the router is to be isolated. One that is stays so if the annotation has a fault."""
    stays = ISOLATE in router.tenancy.faults and (was_isolated(router) or _existing(router, view))
    return router.tenancy.isolate or bool(stays)


def was_isolated(router: Router) -> bool:
    """Whether the saved rules have been served behind a policy."""
    return bool(takeover.annotations_of(router.rules_map, ISOLATED))


def policy_of(router: Router, view: View) -> Policy | None:
    """The policy of a router that is to have one, if it covers the router's pods."""
    policy = _existing(router, view) if is_wanted(router, view) else None
    selector = router.forwarder.spec.selector
    if policy is None or not selector:
        return policy
    return policy if policy.spec.pod_selector.match_labels.items() <= selector.items() else None


def not_isolated(router: Router, view: View) -> Waiting | None:
    """Why the ports of a router that is to be isolated would be open to all, if they would."""
    if not is_wanted(router, view) or policy_of(router, view):
        return None
    if _existing(router, view):
        why = (
            "covers other pods than the Service selects: restore the Service's selector, or "
            "delete the policy once the former pods are gone"
        )
    else:
        why = (
            "does not exist: see the Events of the Service of that name, and check that the "
            "manager has the right to NetworkPolicies"
        )
    message = f"the router is to be isolated, but NetworkPolicy {router.service} {why}"
    return Waiting("NotIsolated", message)


def opens(router: Router, namespace: str, ports: Iterable[PortStatus], view: View) -> bool:
    """Whether the router's policy, if it has one, lets a namespace reach these relay ports."""
    policy = policy_of(router, view)
    if policy is None:
        return True
    granted = {grant for _, grant in grants_in(policy, namespace)}
    return all((port.protocol, port.forwarder_port) in granted for port in ports)


def grants_in(policy: Policy, only: str = "") -> Iterator[tuple[str, Grant]]:
    """What each namespace, or only one, may reach. The empty namespace is everybody."""
    for rule in policy.spec.ingress:
        selector = rule.sources[0].namespace_selector if rule.sources else None
        namespace = selector.match_labels.get(_NAMESPACE_NAME, "") if selector else ""
        if only in ("", namespace):
            for each in rule.ports:
                if isinstance(each.port, int):
                    yield namespace, (each.protocol, each.port)


def _existing(router: Router, view: View) -> Policy | None:
    return view[POLICIES].get(router.forwarder.metadata.key)


def _selector(router: Router, existing: Policy | None) -> Mapping[str, str]:
    """The Service's selector, unless that may leave out a pod which the policy covers now."""
    wanted = router.forwarder.spec.selector
    if existing is None:
        return wanted
    pairs = existing.metadata.annotations.get(_SELECTOR, "").split(",")
    written = dict(pair.split("=", 1) for pair in pairs if "=" in pair)
    held = written or existing.spec.pod_selector.match_labels or wanted
    return wanted if wanted and wanted.items() <= held.items() else held


def _pods(router: Router, existing: Policy | None, view: View) -> list[OwnerReference]:
    """The router's pods, past and present. Kubernetes takes off the list those that are gone."""
    owners = existing.metadata.owner_references if existing else ()
    names = {owner.uid: owner.name for owner in owners if owner.kind == "Pod"}
    here = "Pod", router.forwarder.metadata.namespace
    for pod in filter(None, (it.target_ref for it in endpoints_in(router.sources(view)))):
        if (pod.get("kind"), pod.get("namespace")) == here and {"uid", "name"} <= pod.keys():
            names[pod["uid"]] = pod["name"]
    return [OwnerReference("v1", "Pod", name, uid) for uid, name in sorted(names.items())]


def _policy(
    router: Router,
    selector: Mapping[str, str],
    grants: Mapping[str, set[Grant]],
    pods: list[OwnerReference],
) -> Child:
    relayed = set().union(*grants.values())
    ingress: list[Json] = [{"ports": [_port(*it) for it in _OPEN_TO_ALL if it not in relayed]}]
    for tenant, ports in sorted(grants.items()):
        source = {"namespaceSelector": {"matchLabels": {_NAMESPACE_NAME: tenant}}}
        if ports:  # a rule without any would open all
            ingress.append({"from": [source], "ports": [_port(*it) for it in sorted(ports)]})
    namespace, name = router.forwarder.metadata.key
    body = {
        "metadata": {
            "name": name,
            "namespace": namespace,
            "labels": {POLICY_LABEL: "true"},
            "annotations": {_SELECTOR: ",".join(map("=".join, sorted(selector.items())))},
            "ownerReferences": pods,
        },
        "spec": {
            "podSelector": {"matchLabels": selector},
            "policyTypes": ["Ingress"],
            "ingress": ingress,
        },
    }
    return Child(POLICIES, body)


def _port(protocol: str, port: int | str) -> Json:
    return {"protocol": protocol, "port": port}
