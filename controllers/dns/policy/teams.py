"""Selects the DNSPolicies of each namespace by themselves, under limits of their own. No I/O."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from api.dnspolicy.limits import MAX_NAMESPACES, NAMESPACE_BUDGET
from api.dnspolicy.stored import StoredPolicy
from api.wording import some
from controllers.dns.policy.reach import Surroundings
from controllers.dns.policy.selection import VersionSelector, oldest_first
from controllers.dns.policy.verdict import Fault, Reach, Verdict, Verdicts
from dataplane.dns.message.names import to_text
from dataplane.dns.policy.rule import Rule
from dataplane.dns.policy.teams import Teams


class TeamSelector:
    """Works again only for the namespaces whose policies, or surroundings, have changed."""

    def __init__(self, max_namespaces: int = MAX_NAMESPACES) -> None:
        self._max_namespaces = max_namespaces
        self._teams: dict[str, _Team] = {}
        self._in_force: Teams | None = None
        self._inputs: object = None

    def select(
        self, policies: Iterable[StoredPolicy], around: Surroundings
    ) -> tuple[Verdicts, Teams]:
        """Decides on all policies. The rules are the same object for as long as they are equal."""
        by_namespace = defaultdict(list)
        # What is in force keeps its room, whichever namespaces come.
        for it in sorted(policies, key=lambda it: (not it.status.last_good, oldest_first(it))):
            by_namespace[it.metadata.namespace].append(it)
        before, self._teams, verdicts = self._teams, {}, dict[str, Verdict]()
        for namespace, own in by_namespace.items():
            if len(self._teams) < self._max_namespaces:
                team = self._teams[namespace] = before.get(namespace) or _Team(namespace, around)
                verdicts |= team.select(own, around)
                continue
            cause = f"at most {self._max_namespaces:,} namespaces can have DNSPolicies"
            for it in own:
                fault = Fault("InvalidSpec", f"spec: {cause}")
                verdicts[it.metadata.uid] = Verdict(it.metadata, it.packed.digest, fault, None)
        rules = {namespace: team.rules for namespace, team in self._teams.items() if team.rules}
        owners = around.delegations.owners
        if self._in_force is None or self._inputs != (rules, owners):
            self._in_force, self._inputs = Teams(rules, owners, around.domain), (rules, owners)
        return verdicts, self._in_force


class _Team:
    def __init__(self, namespace: str, around: Surroundings) -> None:
        self.rules: list[Rule] = []
        self._namespace = namespace
        self._selector = VersionSelector(around.cluster, NAMESPACE_BUDGET)
        self._verdicts: Verdicts = {}
        self._inputs: object = None

    def select(self, policies: Sequence[StoredPolicy], around: Surroundings) -> Verdicts:
        if self._inputs == (policies, around):
            return self._verdicts
        if self._selector.cluster != around.cluster:
            self._selector = VersionSelector(around.cluster, NAMESPACE_BUDGET)
        verdicts = self._selector.select(policies)
        compiled = self._selector.rules()
        self.rules = [rule for rule in compiled if not around.is_too_wide(rule)]
        owners = around.delegations.owners
        domains = sorted(to_text(it)[:-1] for it in owners if owners[it] == self._namespace)
        content = sorted(
            (uid, it.in_force.packed.digest) for uid, it in verdicts.items() if it.in_force
        )
        digest = hashlib.sha256(repr((content, domains, len(self.rules))).encode()).digest()
        token = base64.urlsafe_b64encode(digest)[:6].decode()  # the Lease has little room
        self._verdicts = {
            uid: replace(it, reach=self._reach(it, compiled, domains, token, around))
            for uid, it in verdicts.items()
        }
        self._inputs = policies, around
        return self._verdicts

    def _reach(
        self,
        verdict: Verdict,
        compiled: Sequence[Rule],
        domains: Sequence[str],
        token: str,
        around: Surroundings,
    ) -> Reach | None:
        if verdict.in_force is None:
            return None
        namespace, prefix = self._namespace, f"{verdict.in_force.name}/"
        own = [(at, rule) for at, rule in enumerate(compiled) if rule.label.startswith(prefix)]
        local = [it.label.removeprefix(prefix) for _, it in own if around.is_local(it, namespace)]
        obstacles = (
            f"spec.rules[{position}].match: rule {rule.label.removeprefix(prefix)} "
            f"cannot apply: {why}"
            for position, (at, rule) in enumerate(own)
            if (why := around.obstacle(rule, namespace, compiled[:at]))
        )
        clients = f"for the pods of {namespace}"
        if domains:
            clients = f"for every client within {some(domains)}"
            if local:
                clients += f"; outside that, {some(local)} only for the pods of {namespace}"
        needs_pods = bool(local) or verdict.in_force.summary.depends_on_client
        fault = around.delegations.faults.get(namespace)
        return Reach(token, clients, needs_pods, next(obstacles, None), fault)
