"""Which spec of each policy is in force: its own, or the last good one if that is held back.

A spec is held back if it is invalid, if it does not fit beside the others, or if it would take the
cluster's own names. The verdicts follow from the stored objects, so all replicas agree. No I/O.
"""

import json
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from api.budget import Budget
from api.dnspolicy.faults import spec_faults
from api.dnspolicy.limits import CLUSTER_BUDGET, MAX_TEAM_BYTES, NAMESPACE_BUDGET, Usage
from api.dnspolicy.stored import PackedSpec, StoredPolicy
from api.meta import Key, show_key
from api.status import STALLED
from controllers.dns.policy import guard
from controllers.dns.policy.compile import compiled_usage, except_for, rules_of, without_pods
from controllers.dns.policy.guard import ClusterNames, Pod, SampledRule
from controllers.dns.policy.verdict import Fault, Summary, Verdict, Verdicts, Version
from dataplane.dns.policy.rule import Rule, kinds_of
from dataplane.dns.policy.ruleset import RuleSet

T = TypeVar("T")


class PodsNeeded(Exception):
    """Raised where only the pods can tell if a rule takes the cluster's names from everyone."""


_TAKES = "TakesClusterNames"

_Versions = Mapping[str, Version]


class VersionSelector:
    """Picks the versions, and remembers its work: an edit costs only the policy that changed."""

    def __init__(self, cluster: ClusterNames, budget: Budget = CLUSTER_BUDGET) -> None:
        self._budget = budget
        self.cluster = cluster
        self.verdicts: Verdicts = {}
        self._pods: Collection[Pod] | None = None
        self._compiled: dict[tuple[str, str], list[Rule]] = {}
        self._memo: dict[Hashable, Any] = {}
        self._used: set[Hashable] = set()

    def select(
        self, policies: Iterable[StoredPolicy], pods: Collection[Pod] | None = ()
    ) -> Verdicts:
        """Decides on all policies. With None for `pods`, it raises PodsNeeded if they matter."""
        self._pods, self._used = pods, set()
        ordered = sorted(policies, key=oldest_first)
        chosen: dict[str, Version] = {}
        for policy in ordered:  # what was accepted keeps its room, whatever others grow to
            if version := self._saved(policy, chosen):
                chosen[policy.metadata.uid] = version
        faults: dict[str, Fault | None] = {}
        waiting = ordered
        while waiting:  # one edit can clear the way for another
            for policy in waiting:
                faults[policy.metadata.uid] = self._update(policy, chosen)
            held = [policy for policy in waiting if faults[policy.metadata.uid]]
            waiting = held if len(held) < len(waiting) else []
        self.verdicts = {it.metadata.uid: self._verdict(it, faults, chosen) for it in ordered}
        in_force = {version.key for version in chosen.values()}
        self._compiled = {key: it for key, it in self._compiled.items() if key in in_force}
        self._memo, self._pods = {key: self._memo[key] for key in self._used}, None
        return self.verdicts

    def rule_set(self, *, knows_pods: bool = True, before: RuleSet | None = None) -> RuleSet:
        rules = self.rules()
        return RuleSet(rules if knows_pods else list(map(without_pods, rules)), before=before)

    def rules(self) -> list[Rule]:
        """Lists the rules of the last verdicts, in order."""
        found = []
        excepted = {label for it in self.verdicts.values() for label in it.excepted}
        for version in _in_order(it.in_force for it in self.verdicts.values() if it.in_force):
            if version.key not in self._compiled:
                self._compiled[version.key] = rules_of(version.name, version.packed.unpack())
            for rule in self._compiled[version.key]:
                is_excepted = rule.label in excepted
                found.append(except_for(rule, self.cluster.domains) if is_excepted else rule)
        return found

    def _saved(self, policy: StoredPolicy, chosen: _Versions) -> Version | None:
        """The version in status, if it is valid and fits."""
        saved, packed = policy.status.last_good, self._restored(policy)
        version = saved and packed and self._version(policy, saved.generation, packed, chosen)
        return version if isinstance(version, Version) else None

    def _restored(self, policy: StoredPolicy) -> PackedSpec | None:
        """The spec in status, if it can be read."""
        if (saved := policy.status.last_good) is None:
            return None

        def restored() -> PackedSpec | None:
            is_own = saved == policy.packed.to_status(saved.generation)
            return policy.packed if is_own else PackedSpec.from_status(saved)

        packed = self._remembered(saved.spec, restored)
        if packed and packed.digest == policy.packed.digest:  # one copy: the cache's newest
            packed = self._memo[saved.spec] = policy.packed
        return packed

    def _update(self, policy: StoredPolicy, chosen: dict[str, Version]) -> Fault | None:
        """Puts the policy's own spec among the chosen, or says why not."""
        meta = policy.metadata
        fault = self._adopt(policy, meta.generation, policy.packed, chosen)
        ours = before.in_force if (before := self.verdicts.get(meta.uid)) else None
        if fault and ours:
            # The leader may not have saved our version yet. Once it has judged, its version wins.
            saved, judged = chosen.get(meta.uid), policy.status.observed_generation
            if saved is None or (
                judged != meta.generation and saved.generation < ours.generation < meta.generation
            ):
                self._adopt(policy, ours.generation, ours.packed, chosen)
        return fault

    def _adopt(
        self, policy: StoredPolicy, generation: int, packed: PackedSpec, chosen: dict[str, Version]
    ) -> Fault | None:
        uid = policy.metadata.uid
        if (old := chosen.get(uid)) and old.packed.digest == packed.digest:
            chosen[uid] = replace(old, generation=generation, packed=packed)
            return None
        version = self._version(policy, generation, packed, chosen)
        if isinstance(version, Fault):
            return version
        fault = _held_for_pods(policy, version)
        if fault := fault or self._names_taken(version, uid, chosen, by_pods=True):
            self._compiled.pop(version.key, None)
            return fault
        chosen[uid] = version
        return None

    def _version(
        self, policy: StoredPolicy, generation: int, packed: PackedSpec, chosen: _Versions
    ) -> Version | Fault:
        """Compiles a spec only if it may fit in the place of the policy's chosen one."""
        name, uid = show_key(policy.metadata.key), policy.metadata.uid
        if not packed.data:
            return Fault(
                "InvalidSpec", f"spec: is larger than {MAX_TEAM_BYTES // 1024} KiB as JSON"
            )
        others = Usage.total(it.summary.usage for key, it in chosen.items() if key != uid)
        least = self._remembered(("usage", packed.digest), lambda: Usage.of(packed.unpack()))
        if fault := self._no_room(others + least):
            return fault
        summary = self._remembered((name, packed.digest), lambda: self._summary(name, packed))
        if isinstance(summary, Fault):
            return summary
        if fault := self._no_room(others + summary.usage):
            self._compiled.pop((name, packed.digest), None)
            return fault
        return Version(name, generation, packed, summary)

    def _no_room(self, total: Usage) -> Fault | None:
        excess = self._budget.excess(total)
        whose = "the namespace's" if self._budget is NAMESPACE_BUDGET else "all"
        return excess and Fault("InvalidSpec", f"spec.rules: {whose} policies would have {excess}")

    def _summary(self, name: str, packed: PackedSpec) -> Summary | Fault:
        spec = packed.unpack()
        try:
            if fault := next(spec_faults(spec, of_team="/" in name), None):
                return Fault("InvalidSpec", fault)
            rules = rules_of(name, spec)
            sampled = tuple(guard.sample_rules(rules, self.cluster))
        except Exception as error:  # one policy must not keep the others out of force
            return Fault("InvalidSpec", f"spec: cannot be read: {error!r}")
        self._compiled[name, packed.digest] = rules
        return Summary(
            spec.priority,
            is_audit=spec.mode == "Audit",
            names_namespaces=any(rule.reads_namespace for rule in rules),
            depends_on_client=any(it.reads_namespace or it.match.depends_on_client for it in rules),
            usage=Usage.total([Usage.of(spec), *map(compiled_usage, rules)]),
            sampled=sampled,
            kinds=kinds_of(rules),
        )

    def _names_taken(
        self, version: Version, uid: str, chosen: _Versions, *, by_pods: bool = False
    ) -> Fault | None:
        """A fault if, with this version, a rule takes the cluster's names that did not before."""
        if not any(each and each.summary.sampled for each in (version, chosen.get(uid))):
            return None
        after = self._offenders({**chosen, uid: version}, by_pods=by_pods)
        before = self._offenders(chosen, by_pods=by_pods) if after else []
        new = [each for each in after if each not in before]
        return self._fault_for(version, new) if new else None

    def _offenders(self, versions: _Versions, *, by_pods: bool = False) -> list[SampledRule]:
        enforced = (
            it for it in versions.values() if it.summary.sampled and not it.summary.is_audit
        )
        sampled = tuple(rule for it in _in_order(enforced) for rule in it.summary.sampled)
        by_pods = by_pods and guard.depends_on_pods(sampled)

        def find() -> list[SampledRule]:
            if by_pods and self._pods is None:
                raise PodsNeeded
            return guard.offenders(sampled, self.cluster, (by_pods and self._pods) or ())

        return self._remembered((sampled, by_pods), find)

    def _fault_for(self, version: Version, offenders: Sequence[SampledRule]) -> Fault:
        whom = "every pod of its namespace" if "/" in version.name else "every client"
        harm = f"would take the cluster's own names from {whom}"
        remedy = f"add exceptDomains: {json.dumps(self.cluster.domains)}"
        if own := [each for each in offenders if each in version.summary.sampled]:
            where, rule = f"spec.rules[{own[0].position}].match", own[0].label.rpartition("/")[2]
            beside = next((f", with {it.label}," for it in offenders if it is not own[0]), "")
            return Fault(_TAKES, f"{where}: rule {rule}{beside} {harm}: {remedy}")
        exposed = f"with these rules, {offenders[0].label} {harm}: {remedy} to that rule"
        return Fault(_TAKES, f"spec.rules: {exposed}")

    def _verdict(
        self, policy: StoredPolicy, faults: Mapping[str, Fault | None], chosen: _Versions
    ) -> Verdict:
        """Gives the verdict. An accepted rule can offend too, once a `pass` before it is gone."""
        uid = policy.metadata.uid
        version, saved = chosen.get(uid), policy.status.last_good
        held = saved and (packed := self._restored(policy)) and (saved.generation, packed.digest)
        if version is None or held != (version.generation, version.packed.digest):
            saved = None
        verdict = Verdict(policy.metadata, policy.packed.digest, faults[uid], version, saved)
        if version is None or not version.summary.sampled:
            return verdict
        if version.summary.is_audit:
            enforced = replace(version, summary=replace(version.summary, is_audit=False))
            return replace(verdict, if_enforced=self._names_taken(enforced, uid, chosen))
        offenders = self._offenders(chosen)
        if excepted := tuple(it.label for it in offenders if it in version.summary.sampled):
            fault = verdict.fault or self._fault_for(version, offenders)
            return replace(verdict, fault=fault, excepted=excepted)
        return verdict

    def _remembered(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Works a value out once, and keeps it until a selection does not ask for it."""
        if key not in self._memo:
            self._memo[key] = work_out()
        self._used.add(key)
        found: T = self._memo[key]
        return found


def _held_for_pods(policy: StoredPolicy, version: Version) -> Fault | None:
    """Repeats the leader's fault until the next edit, so replicas agree as pods come and go."""
    held = policy.status.condition(STALLED)
    if held is None or (held.reason, held.observed_generation) != (_TAKES, version.generation):
        return None
    depends_on_pods = guard.depends_on_pods(version.summary.sampled)
    return Fault(_TAKES, held.message.partition("; ")[0]) if depends_on_pods else None


def oldest_first(policy: StoredPolicy) -> tuple[str, Key]:
    return policy.metadata.creation_timestamp or "", policy.metadata.key


def _in_order(versions: Iterable[Version]) -> list[Version]:
    return sorted(versions, key=lambda each: (each.summary.priority, each.name))
