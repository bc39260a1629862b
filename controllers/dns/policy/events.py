"""The Events that tell how the policies in force have changed. No I/O."""

from collections.abc import Iterable, Iterator

from api.dnspolicy.changes import spec_changes
from api.dnspolicy.spec import ClusterDNSPolicySpec
from api.dnspolicy.stored import PackedSpec, StoredPolicy
from api.meta import ObjectMeta
from controllers.dns.policy.verdict import Verdicts

Change = tuple[ObjectMeta, str, str, str]
"""The policy, a reason, a message, and what names this change on every replica."""


def changes(
    policies: Iterable[StoredPolicy], before: Verdicts, after: Verdicts
) -> Iterator[Change]:
    """Lists what came into force. A spec that is held back is left to the leader's warning."""
    for policy in policies:
        meta, new = policy.metadata, policy.packed
        was = before.get(meta.uid)
        if after[meta.uid].fault or (was and not was.fault and was.digest == new.digest):
            continue
        # A replica that has just started tells of what was edited while none ran.
        saved = policy.status.last_good
        if not was and saved and saved.generation == meta.generation:
            continue
        old = was.in_force.packed if was and was.in_force else PackedSpec.from_status(saved)
        edits = _edits(old, new.unpack()) or "no rule is changed"
        message = f"generation {meta.generation}: {edits}"
        yield meta, "Changed" if old else "Created", message, f"{meta.generation} {new.digest}"
    for uid, gone in before.items():
        if uid not in after:
            rules = gone.in_force.packed.unpack().rules if gone.in_force else ()
            removed = spec_changes(ClusterDNSPolicySpec(rules=rules), ClusterDNSPolicySpec())
            edits = "; ".join(removed)
            yield gone.policy, "Deleted", edits or "it had no rule in force", "deleted"


def _edits(old: PackedSpec | None, new: ClusterDNSPolicySpec) -> str:
    if old is None:
        added = spec_changes(ClusterDNSPolicySpec(new.priority, new.mode), new)
        return "; ".join([f"mode {new.mode}, priority {new.priority}", *added])
    return "; ".join(spec_changes(old.unpack(), new))
