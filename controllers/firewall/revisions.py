"""A firewall's last good rules, kept in a ControllerRevision that it owns. No I/O.

They are what a node gets while the spec is refused, and what a rollout starts from and goes back
to. They are not in the firewall's status, because etcd could not store the largest rules twice.
"""

from functools import cached_property

import msgspec

from api.firewall.cluster import ClusterFirewall, ClusterFirewallSpec
from api.kind import Kind
from api.meta import Model, Object
from controllers.firewall.cached import CachedFirewall
from controllers.firewall.changes import Change, reach_of
from manager.kube.diff import digest_of
from manager.kube.store import Store, controller_uid
from manager.kube.watch import Watch
from manager.runtime.plan import Child, Keep

CONTROLLER_REVISION = Kind("apps", "v1", "ControllerRevision", "controllerrevisions")
_LABEL = "netsteward.dev/firewall-revision"


def rules_of(spec: ClusterFirewallSpec) -> ClusterFirewallSpec:
    """The spec without the fields that only say how it is applied."""
    return msgspec.structs.replace(spec, suspend=False, rollout=None)


class Edition(Model, dict=True, gc=True):
    """One edition of a firewall's rules."""

    spec: ClusterFirewallSpec
    digest: str
    replaced: str = ""
    """The digest of the last good rules before these."""
    recovered: bool = False
    """They were worked out from the children. So they count only for nodes that have none."""
    passed_over: frozenset[str] = frozenset()
    """Nodes that had no rules, and to which the recovered ones would bring a rollout's change."""

    @classmethod
    def of(cls, spec: ClusterFirewallSpec) -> "Edition":
        rules = rules_of(spec)
        return cls(rules, digest_of({"spec": rules}))

    @cached_property
    def reach(self) -> Change:
        return reach_of(self.spec)

    def is_saved_as(self, good: "Edition | None") -> bool:
        """Whether these last good rules are known to be the same rules."""
        return good is not None and good.digest == self.digest and not good.recovered

    def after(self, earlier: "Edition | None") -> "Edition":
        """These rules, as they take the place of the `earlier` last good ones."""
        if earlier and self.is_saved_as(earlier):
            return earlier
        return msgspec.structs.replace(self, replaced=earlier.digest if earlier else "")


NO_RULES = Edition.of(ClusterFirewallSpec())


class Revision(Object):
    revision: int
    """At least the firewall's generation, or 0 for recovered rules. The highest counts."""
    data: Edition


def revisions_in(namespace: str) -> Watch[Revision]:
    return Watch(CONTROLLER_REVISION, Revision, namespace, labels=_LABEL)


def saved(firewall: CachedFirewall, revisions: Store[Revision]) -> Revision | None:
    """The revision that holds the firewall's last good rules."""
    owned = revisions.by(controller_uid, firewall.metadata.uid)
    # After a downgrade, a release that saves none may have carried out later generations.
    oldest = 0 if firewall.status.revision else firewall.status.observed_generation
    trusted = (each for each in owned if each.revision >= oldest)
    # A new firewall's rollout starts from no rules, and ends within the same generation.
    return max(trusted, key=lambda each: (each.revision, bool(each.data.replaced)), default=None)


def saving(
    good: Edition, firewall: ClusterFirewall, watch: Watch[Revision], held: Revision | None
) -> Child | Keep:
    """The child that holds `good`. Its data cannot be changed, so each edition has a new name."""
    if held and held.data is good:
        return Keep(watch, held.metadata.key)
    meta = firewall.metadata
    # After a restore of etcd, the generation may be behind that of a revision which is still there.
    revision = 0 if good.recovered else max(meta.generation, held.revision + 1 if held else 0)
    suffix = digest_of({"uid": meta.uid, "revision": revision, "data": good})[:10]
    metadata = {
        "name": f"{meta.name[:200].rstrip('.-')}-{suffix}",
        "namespace": watch.namespace,
        "labels": {_LABEL: "true"},
    }
    return Child(watch, {"metadata": metadata, "revision": revision, "data": good})
