"""What applying some DNS policies, and deleting others, would do to a cluster."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from api.dnspolicy.spec import ClusterDNSPolicy, ClusterDNSPolicySpec, kind_of
from api.dnspolicy.stored import StoredPolicy
from api.meta import Key, ObjectMeta, show_key
from controllers.dns.explain import Explainer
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
from netsteward.tools.dns.snapshot import DnsSnapshot, read_snapshot
from netsteward.tools.shared.output import fail
from netsteward.tools.shared.settings import ManagerSearchSettings

_AFTER_ALL_OTHERS = "9999"  # as a time of creation


@dataclass(frozen=True)
class Preview:
    verdicts: list[Verdict]
    """On the given policies, and on others that they would bring a fault to."""
    diff: AnswerDiff
    left_out: str
    """What a team's rights do not let it take into account."""


async def preview(
    client: Client,
    flags: ManagerSearchSettings,
    given: Sequence[ClusterDNSPolicy],
    deleted: Collection[Key],
) -> Preview:
    named = {each.metadata.key for each in given}
    namespaces = {namespace for namespace, _ in (*named, *deleted)}
    is_teams = "" not in namespaces
    snapshot = await read_snapshot(client, flags, namespaces if is_teams else ())

    async def outcome(policies: Sequence[ClusterDNSPolicy]) -> tuple[Verdicts, Explainer]:
        found = await snapshot.under(_applied(snapshot.policies, policies, deleted))
        if snapshot.unseen and not is_teams:
            fail(snapshot.left_out)
        return found

    now = snapshot.verdicts
    then, after = await outcome(given)
    for key in set(deleted) - {each.metadata.key for each in snapshot.policies}:
        fail(f"there is no {kind_of(key).name} {show_key(key)} to delete")
    diff = answer_diff(snapshot.explainer, after, _known_names(snapshot, after, now, then))
    if any(each.spec.mode == "Audit" for each in given):
        enforcing = [replace(it, spec=replace(it.spec, mode="Enforce")) for it in given]
        later, enforced = await outcome(enforcing)
        audit = answer_diff(
            after, enforced, _known_names(snapshot, enforced, then, later), audit=True
        )
        diff = AnswerDiff(diff.changes + audit.changes, diff.untried + audit.untried)
    diff.alias_rules = tuple(sorted({*_edited_alias_rules(now, then)}))
    news = [
        verdict
        for uid, verdict in then.items()
        if verdict.policy.key in named or verdict.problem != now[uid].problem
    ]
    return Preview(news, diff, snapshot.left_out)


def _applied(
    stored: Iterable[StoredPolicy], given: Iterable[ClusterDNSPolicy], deleted: Collection[Key]
) -> list[StoredPolicy]:
    policies = {each.metadata.key: each for each in stored}
    for each in given:
        namespace, name = key = each.metadata.key
        if old := policies.get(key):
            meta = replace(old.metadata, generation=old.metadata.generation + 1)
            policies[key] = StoredPolicy(meta, each.spec, old.status)
        else:
            meta = ObjectMeta(
                name,
                namespace,
                uid=show_key(key),
                generation=1,
                creation_timestamp=_AFTER_ALL_OTHERS,
            )
            policies[key] = StoredPolicy(meta, each.spec)
    return [each for key, each in policies.items() if key not in deleted]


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
