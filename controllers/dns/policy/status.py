"""The status of a policy: what the replicas have confirmed, and its last good spec. No I/O."""

from collections.abc import Set
from functools import partial
from typing import Any

from api.dnspolicy.coverage import covered_domains
from api.dnspolicy.spec import ClusterDNSPolicyStatus, LastGood
from api.dnspolicy.stored import StoredPolicy
from controllers.dns.node_cache import CACHE_UPDATING, CLIENTS_HIDDEN, RECHECK_SECONDS, NodeCache
from controllers.dns.policy.verdict import Results, Verdict, Verdicts
from manager.kube.store import View
from manager.kube.watch import Watch
from manager.replicas.registry import ReplicaRegistry, ServingReplica, awaited
from manager.runtime.channel import Channel
from manager.runtime.declaration import Reads, Reconciler, every
from manager.runtime.plan import Outcome, Plan, Progressing, Ready, Stalled, Waiting

TOPIC, TEAM_TOPIC = "policies", "teams"
_WITHOUT_PODS, _WITHOUT_OBJECTS = "-no-pods", "-unread"


def confirmation(verdicts: Verdicts, unread: Set[str], *, knows_pods: bool) -> dict[str, str]:
    """What a replica says of the policies that it has in force. It names their content."""
    found = {}
    for uid, verdict in verdicts.items():
        if version := verdict.in_force:
            is_blind = not knows_pods and version.summary.names_namespaces
            lacks = _WITHOUT_OBJECTS * bool(unread & version.summary.kinds)
            found[_short(uid)] = _short(version.packed.digest) + (_WITHOUT_PODS * is_blind or lacks)
            found[_short(uid)] += f"-{len(verdict.excepted)}" if verdict.excepted else ""
    return found


def team_confirmation(verdicts: Verdicts, knows_pods: bool) -> dict[str, str]:
    """What a replica says of the DNSPolicies in force: one token for each namespace."""
    reaches = [it.reach for it in verdicts.values() if it.reach]
    blind = {it.token for it in reaches if it.needs_pods and not knows_pods}
    return {it.token: _WITHOUT_PODS if it.token in blind else "" for it in reaches}


def reconciler(
    name: str,
    policies: Watch[Any],
    results: Channel[Results],
    registry: ReplicaRegistry,
    cache: NodeCache,
) -> Reconciler[StoredPolicy]:
    """Reports the verdicts of the leader's own server, so that no spec is compiled twice."""
    reads = [*registry.reads(policies), *(Reads(each, every(policies)) for each in cache.watches)]
    return Reconciler(name, policies, partial(_plan, registry, cache), reads=reads, results=results)


def _plan(registry: ReplicaRegistry, cache: NodeCache, policy: StoredPolicy, view: View) -> Plan:
    verdict: Verdict | None = view.results.get(policy.metadata.key)
    if verdict is None or not verdict.is_about(policy):
        return Plan(Progressing("Reading", "the rules are being read"), leave_status=True)
    saved = _to_save(verdict, policy.status.last_good)
    members = registry.members(view)
    outcome = _outcome(verdict, members)
    if verdict.in_force and isinstance(outcome, Ready):
        domains, by_client = covered_domains([policy]), verdict.in_force.summary.depends_on_client
        if verdict.reach:  # beside any DNSPolicy, the cache sends all names to the cluster's DNS
            domains, by_client = iter(["."]), verdict.reach.needs_pods
        outcome = cache.obstacle(domains, by_client, members, view) or outcome
    return Plan(
        outcome,
        status=ClusterDNSPolicyStatus(last_good=saved),
        warnings=[outcome] if outcome.reason == CLIENTS_HIDDEN else [],
        again_after=RECHECK_SECONDS if outcome.reason == CACHE_UPDATING else None,
    )


def _to_save(verdict: Verdict, saved: LastGood | None) -> LastGood | None:
    """Keeps what is saved if it is the version in force, however it was compressed."""
    if (version := verdict.in_force) is None or (saved and saved == verdict.saved):
        return saved
    return version.packed.to_status(version.generation)


def _outcome(verdict: Verdict, members: list[ServingReplica]) -> Outcome:
    if verdict.fault:
        return Stalled(verdict.fault.reason, f"{verdict.fault.message}; {_kept(verdict)}")
    assert verdict.in_force is not None
    topic, key, content = TOPIC, _short(verdict.policy.uid), _short(verdict.digest)
    if reach := verdict.reach:
        topic, key, content = TEAM_TOPIC, reach.token, ""
    held = {each.name: each.holds(topic).get(key) for each in members}
    is_audit = verdict.in_force.summary.is_audit
    # A release without Audit ignores the mode. It confirms a generation, and not content.
    unaware = [name for name in held if held[name] == str(verdict.policy.generation)]
    if is_audit and unaware:
        return Waiting(
            "NotAudited",
            f"{unaware[0]} runs a release without mode Audit, and enforces these rules: "
            "delete the policy until all replicas are upgraded",
        )
    if blind := [name for name in held if held[name] == content + _WITHOUT_PODS]:
        return Waiting(
            "PodsUnknown",
            f"{blind[0]} may not list and watch pods, so no rule for a namespace applies there: "
            "apply the RBAC of `netsteward manifests`",
        )
    if blind := [name for name in held if held[name] == content + _WITHOUT_OBJECTS]:
        return Waiting(
            "ObjectsUnread",
            f"{blind[0]} cannot list all that discover needs, so some names lack their holders "
            "there: apply the RBAC of `netsteward manifests`, or see that replica's log",
        )
    if why := awaited(members, topic, key, content):
        return Progressing("Spreading", why)
    replicas = f"{len(members)} replica{'s' * (len(members) != 1)}"
    if reach and reach.obstacle:
        return Stalled("RuleCannotApply", f"{reach.obstacle}; the other rules are in force")
    if reach and reach.domains_fault:
        return Waiting("InvalidDomains", f"{reach.domains_fault}; in force {reach.clients}")
    replicas += f", {reach.clients}" if reach else ""
    if not is_audit:
        return Ready("InForce", f"in force on {replicas}")
    auditing = f"counted on {replicas}, and no answer is changed"
    if verdict.if_enforced:
        auditing += f"; with mode Enforce it would be held back: {verdict.if_enforced.message}"
    return Ready("Auditing", auditing)


def _kept(verdict: Verdict) -> str:
    if verdict.in_force is None:
        return "none of its rules is in force"
    generation = verdict.in_force.generation
    if verdict.excepted:
        return f"generation {generation} is in force, but not for the cluster's own names"
    return f"generation {generation}, the last good one, is kept"


def _short(text: str) -> str:
    """Shortens a uid or a digest, since the Lease has little room."""
    return text[:8]
