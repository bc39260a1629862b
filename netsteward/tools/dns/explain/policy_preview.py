"""What applying some ClusterDNSPolicies, and deleting others, would do to a cluster."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from api.dnspolicy.spec import CLUSTER_DNS_POLICY, ClusterDNSPolicy, ClusterDNSPolicySpec
from api.dnspolicy.stored import StoredPolicy
from api.meta import ObjectMeta
from controllers.dns.explain import Explainer
from controllers.dns.policy.reading import select_versions
from controllers.dns.policy.verdict import Verdict, Verdicts
from dataplane.dns.message.names import to_text
from manager.kube.client import Client
from netsteward.tools.dns.explain.answer_diff import (
    AnswerDiff,
    Names,
    answer_diff,
    edited_names,
    mentioned,
)
from netsteward.tools.dns.snapshot import DnsSnapshot, read_claims, read_snapshot
from netsteward.tools.shared.output import fail
from netsteward.tools.shared.settings import ManagerSearchSettings

_AFTER_ALL_OTHERS = "9999"  # as a time of creation


@dataclass(frozen=True)
class Preview:
    verdicts: list[Verdict]
    """On the given policies, and on others that they would bring a fault to."""
    diff: AnswerDiff


async def preview(
    client: Client,
    flags: ManagerSearchSettings,
    given: Sequence[ClusterDNSPolicy],
    deleted: Collection[str],
) -> Preview:
    snapshot = await read_snapshot(client, flags)
    if unread := snapshot.unread or snapshot.unread_claims:
        fail(unread)
    for name in set(deleted) - {each.metadata.name for each in snapshot.policies}:
        fail(f"there is no {CLUSTER_DNS_POLICY.name} {name} to delete")

    async def outcome(policies: Sequence[ClusterDNSPolicy]) -> tuple[Verdicts, Explainer]:
        applied = _applied(snapshot.policies, policies, deleted)
        verdicts = await select_versions(snapshot.selector, applied, client)
        explainer = snapshot.explainer.under(snapshot.selector.rule_set())
        if unread := await read_claims(client, explainer):
            fail(unread)
        return verdicts, explainer

    now = snapshot.selector.verdicts
    then, after = await outcome(given)
    diff = answer_diff(snapshot.explainer, after, _known_names(snapshot, after, now, then))
    if any(each.spec.mode == "Audit" for each in given):
        enforcing = [replace(it, spec=replace(it.spec, mode="Enforce")) for it in given]
        later, enforced = await outcome(enforcing)
        audit = answer_diff(
            after, enforced, _known_names(snapshot, enforced, then, later), audit=True
        )
        diff = AnswerDiff(diff.changes + audit.changes, diff.untried + audit.untried)
    diff.alias_rules = tuple(sorted({*_edited_alias_rules(now, then)}))
    named = {each.metadata.name for each in given}
    news = [
        verdict
        for uid, verdict in then.items()
        if verdict.policy.name in named or verdict.fault != now[uid].fault
    ]
    return Preview(news, diff)


def _applied(
    stored: Iterable[StoredPolicy], given: Iterable[ClusterDNSPolicy], deleted: Collection[str]
) -> list[StoredPolicy]:
    policies = {each.metadata.name: each for each in stored}
    for each in given:
        name = each.metadata.name
        if old := policies.get(name):
            meta = replace(old.metadata, generation=old.metadata.generation + 1)
            policies[name] = StoredPolicy(meta, each.spec, old.status)
        else:
            meta = ObjectMeta(name, uid=name, generation=1, creation_timestamp=_AFTER_ALL_OTHERS)
            policies[name] = StoredPolicy(meta, each.spec)
    return [each for name, each in policies.items() if name not in deleted]


def _known_names(snapshot: DnsSnapshot, edited: Explainer, old: Verdicts, new: Verdicts) -> Names:
    """The cluster's own, stub domains, claimed ones, and those of rules that change or lead on."""
    sources: list[Names] = [dict(sorted(snapshot.explainer.names().items()))]
    sources.append({f"{domain}.": () for domain in snapshot.explainer.config.stub_domains})
    for explainer in (snapshot.explainer, edited):
        sources.append({to_text(name): () for name in explainer.pipeline.policy.claims.names()})
    for uid in {**old, **new}:
        before, after = _in_force(old, uid), _in_force(new, uid)
        leading = (it for it in after.rules if it.rewrite or (it.answer and it.answer.records))
        sources += edited_names(before, after), mentioned(leading)
    found: dict[str, set[str]] = {}
    for names in sources:
        for name, types in names.items():
            found.setdefault(name, set()).update(types)
    return found


def _edited_alias_rules(old: Verdicts, new: Verdicts) -> Iterator[str]:
    for uid, verdict in {**old, **new}.items():
        specs = _in_force(old, uid), _in_force(new, uid)
        before, after = (
            {rule.name: (spec.mode, rule) for rule in spec.rules if rule.match.aliases}
            for spec in specs
        )
        edited = (name for name in before | after if before.get(name) != after.get(name))
        yield from (f"{verdict.policy.name}/{name}" for name in edited)


def _in_force(verdicts: Mapping[str, Verdict], uid: str) -> ClusterDNSPolicySpec:
    version = verdicts[uid].in_force if uid in verdicts else None
    return version.packed.unpack() if version else ClusterDNSPolicySpec()
