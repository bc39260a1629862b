"""What a NodeLocalDNS should have, and what its status should say. No I/O."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import msgspec

from api.dnspolicy.coverage import covered_domains
from api.kind import CONFIG_MAP, DAEMON_SET
from api.meta import Json
from api.nodelocaldns import (
    CLIENT_ADDRESSES,
    DEFAULT_HEALTH_PORT,
    ClientAddresses,
    Detected,
    NodeLocalDNS,
    NodeLocalDNSSpec,
    NodeLocalDNSStatus,
    client_addresses,
)
from controllers.nodelocaldns import advice, clients, discovery, routes, running
from controllers.nodelocaldns.corefile import CacheConfig
from controllers.nodelocaldns.faults import (
    KUBELETS_ASK,
    address_in_use,
    address_problem,
    refusal_of,
)
from controllers.nodelocaldns.foreign_fields import has_foreign_fields
from controllers.nodelocaldns.manifests import Existing, Target, manifests
from controllers.nodelocaldns.patches import Patched, apply_patches
from controllers.nodelocaldns.rollout import SPEC_DIGEST, rollout
from controllers.nodelocaldns.scope import (
    FIREWALLS,
    KUBE_DNS,
    NAME,
    POLICIES,
    TEAM_POLICIES,
    UPSTREAM,
    Scope,
    cached,
)
from manager.kube.diff import digest_of
from manager.kube.store import View
from manager.kube.watch import Watch
from manager.runtime.plan import Child, Outcome, Plan, Progressing, Ready, Stalled, Waiting


def plan(scope: Scope, resource: NodeLocalDNS, view: View) -> Plan:
    if refusal := refusal_of(scope, resource, view):
        return Plan(refusal)
    detected = discovery.detect(resource.spec, scope, view)
    asked = discovery.address_of_kubelets(resource.spec, scope, view)
    if problem := address_problem(scope, detected) or address_in_use(
        resource.spec, detected, asked
    ):
        return Plan(problem, status=NodeLocalDNSStatus(detected=detected))
    planned = _install(scope, resource, view, detected)
    if resource.metadata.deletion_timestamp:  # it is planned only while it is needed
        held = f"the deletion waits, for {KUBELETS_ASK.format(asked)}"
        return replace(planned, outcome=Waiting("KubeletsUseIt", held))
    return planned


def is_needed(scope: Scope, resource: NodeLocalDNS, view: View) -> bool:
    """Whether deleting the resource's children would leave pods without DNS."""
    pods = cached(view, scope.daemon_set)
    owner = pods.metadata.controller if pods else None
    is_owner = owner is not None and owner.uid == resource.metadata.uid
    stays = "orphan" in resource.metadata.finalizers
    return (
        is_owner and not stays and bool(discovery.address_of_kubelets(resource.spec, scope, view))
    )


def _install(scope: Scope, resource: NodeLocalDNS, view: View, detected: Detected) -> Plan:
    assert detected.image and detected.dns_domain and detected.kube_proxy_mode
    assert detected.dns_ip and detected.cluster_ip
    spec = resource.spec
    kube_dns = discovery.dns_service(spec, scope, view)
    existing = Existing(
        kube_dns,
        served_by_us=discovery.is_served_by_us(kube_dns, view),
        upstream=cached(view, scope.services, UPSTREAM),
        metrics=cached(view, scope.services, NAME),
        daemon_set=cached(view, scope.daemon_set),
    )
    if kube_dns and kube_dns is existing.upstream:
        return Plan(Stalled("InvalidSpec", f"spec.clusterIP is that of {UPSTREAM}, not {KUBE_DNS}"))
    obstacle = advice.why_not_intercept(detected.kube_proxy_mode, kube_dns, scope.namespace)
    domain = detected.dns_domain.value
    written = cached(view, scope.stub_domains)
    aliases = scope.settings.cluster_domain_aliases
    parsed = routes.read(written, cached(view, scope.config_map), domain, aliases)
    found_routes, mounts_ours = _routes(scope, view, existing, parsed, domain)
    settings = CacheConfig(
        image=detected.image.value,
        domain=domain,
        dns_ip=detected.dns_ip.value,
        cluster_ip=detected.cluster_ip.value,
        intercepts=obstacle is None,
        health_port=spec.health_port or DEFAULT_HEALTH_PORT,
        forward_all=bool(spec.forward_all)
        or (existing.served_by_us and scope.settings.has_own_upstreams),
        routes=found_routes,
        mounts_ours=mounts_ours,
        secondary_addresses=discovery.secondary_addresses(spec, None if obstacle else kube_dns),
    )
    try:
        bodies, outcome, passed = _children(scope, view, spec, settings, existing)
    except ValueError as error:  # it fits a new install, but not what was adopted
        return Plan(Stalled("InvalidPatch", str(error)))
    in_use = advice.in_use(
        settings, obstacle, discovery.kubelet_first_server(view), existing.daemon_set
    )
    if isinstance(outcome, Ready) and in_use.status != "True":
        outcome = replace(outcome, message=f"{outcome.message}; {in_use.message}")
    warnings = [
        *advice.address_warnings(settings, kube_dns),
        *advice.family_warnings(settings, kube_dns),
        *advice.stub_warnings(written, parsed, existing.served_by_us),
        *advice.client_warnings(passed, scope.settings.dns_autopath),
        *advice.firewall_warnings(view[FIREWALLS].all()),
    ]
    if refused := advice.pod_security(cached(view, scope.own_namespace)):
        warnings.append(refused)
        if outcome.reason != "RolledOut":  # pods that run already, or are exempt, are no fault
            outcome = refused
    return Plan(
        outcome,
        stages=_stages(scope, view, bodies, existing),
        status=NodeLocalDNSStatus(
            detected=detected, warnings=tuple(warning.message for warning in warnings)
        ),
        conditions=[in_use],
        warnings=warnings,
    )


def _children(
    scope: Scope, view: View, spec: NodeLocalDNSSpec, settings: CacheConfig, existing: Existing
) -> tuple[dict[Target, Patched], Outcome, ClientAddresses]:
    """The patched children, how far they are rolled out, and how they pass pods' addresses on."""
    ours, present = cached(view, scope.config_map), existing.daemon_set
    before = client_addresses(ours) or ClientAddresses(scope.new_key())
    ending = running.corefile_ending(settings, present)
    settings = replace(settings, key=before.key, corefile_ending=ending)
    other = discovery.other_server(existing.kube_dns, view)

    generated = manifests(settings, existing, scope.namespace)
    bodies = apply_patches(generated, spec.patches)
    hidden = clients.why_not_pass(settings, existing.kube_dns, existing.served_by_us, other)
    if hidden := hidden or clients.why_rerouted(generated, bodies):
        generated = manifests(replace(settings, key=""), existing, scope.namespace)
        bodies = apply_patches(generated, spec.patches)
        if ours and not before.hidden:  # until the pods reload, another server gets the old key
            settings = replace(settings, key=scope.new_key())
    daemon_set, config_map = bodies[DAEMON_SET, NAME].body, bodies[CONFIG_MAP, NAME].body
    hidden = hidden or clients.why_left_out(settings, config_map["data"])

    _annotate(daemon_set, SPEC_DIGEST, digest := digest_of(daemon_set["spec"]))
    outcome = rollout(present, digest)
    kept = ours.data if ours and isinstance(outcome, Progressing) else {}
    config_map["data"] = running.with_mounted_keys(config_map["data"], ending, kept)
    zones = clients.loaded_by(settings, before.zones, view.now, outcome if present else None)
    passed = ClientAddresses(
        settings.key,
        listening=(*settings.addresses, *settings.secondary_addresses),
        zones={} if hidden else zones,
        hidden=hidden,
        asks_others=other is not None and not existing.served_by_us,
    )
    _annotate(config_map, CLIENT_ADDRESSES, msgspec.json.encode(passed).decode())
    return bodies, outcome, passed


def _annotate(body: Json, key: str, value: str) -> None:
    annotations = body["metadata"].get("annotations", {}) | {key: value}
    body["metadata"] = body["metadata"] | {"annotations": annotations}


def _routes(
    scope: Scope, view: View, existing: Existing, parsed: routes.ParsedConfig, domain: str
) -> tuple[routes.Routes, bool]:
    """The routes, and whether the pods must mount our ConfigMap to get them."""
    # One zone for all DNSPolicies, so that no team's edit rewrites the Corefile of every node.
    for_teams = [routes.EVERYTHING] if existing.served_by_us and len(view[TEAM_POLICIES]) else []
    own = scope.settings.further_domains
    further = chain(for_teams, own, covered_domains(view[POLICIES].all()))
    found = routes.routes_of(parsed, further, domain, served_by_us=existing.served_by_us)
    # Changing the mount restarts every pod. So it changes once at most, and never for a bad edit,
    # through which running pods keep what they have.
    if existing.mounts_ours or (parsed.fault and existing.daemon_set):
        return found, existing.mounts_ours
    if scope.settings.config_map != (scope.namespace, KUBE_DNS):
        return found, True
    written = cached(view, scope.stub_domains)
    return found, not found.is_as_written(written.data if written else {})


def _stages(
    scope: Scope, view: View, bodies: Mapping[Target, Patched], existing: Existing
) -> list[list[Child]]:
    def child(watch: Watch[Any], name: str = NAME) -> Child:
        patched, found = bodies[watch.kind, name], cached(view, watch, name)
        return Child(
            watch,
            patched.body,
            adopt=True,
            replace_spec=has_foreign_fields(getattr(found, "spec", None), patched.body.get("spec")),
            origin=", ".join(patched.by),
        )

    # The account goes alone, so that of two resources made at once only one gets any further.
    stages = [
        [child(scope.service_account)],
        [child(scope.services, UPSTREAM), child(scope.services)],
    ]
    config, pods = [child(scope.config_map)], [child(scope.daemon_set)]
    if existing.daemon_set is None:
        # The pods wait for the pass that knows kube-dns-upstream's address.
        return [*stages, config, pods] if existing.upstream else [*stages, config]
    # Running pods load a new Corefile at once, so it waits until their new spec is accepted.
    return [*stages, pods, config]
