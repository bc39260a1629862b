"""What one firewall's plan starts from: both editions of its rules, and each node's. No I/O."""

from collections.abc import Generator
from dataclasses import dataclass

from api.firewall.cluster import ClusterFirewall
from api.firewall.node import NodeFirewall
from api.firewall.rollout import RolloutStatus
from api.status import REQUESTED_AT
from controllers.firewall import revisions
from controllers.firewall.cached import CachedFirewall
from controllers.firewall.nodes import NodePlan, plan_nodes
from controllers.firewall.recovery import recover
from controllers.firewall.revisions import NO_RULES, Edition, Revision
from controllers.firewall.shares import Shares
from controllers.firewall.watches import NODE_FIREWALLS
from manager.kube.store import View, controller_uid
from manager.kube.watch import Watch


@dataclass(frozen=True)
class FirewallState:
    cached: CachedFirewall
    firewall: ClusterFirewall
    view: View
    saved_in: Watch[Revision]
    saved: Revision | None
    children: list[NodeFirewall]
    new: Edition
    good: Edition | None
    """The last good rules."""
    shares: Shares
    good_shares: Shares
    nodes: list[NodePlan]

    @property
    def is_good(self) -> bool:
        """Whether the new rules are the last good ones."""
        return self.new.is_saved_as(self.good)

    @property
    def is_proven(self) -> bool:
        """Whether the new rules may go to all nodes at once."""
        return self.is_good or self.is_going_back

    @property
    def is_going_back(self) -> bool:
        """Whether the new rules are those that the last good ones replaced."""
        return not self.is_good and self.good is not None and self.good.replaced == self.new.digest

    @property
    def under_way(self) -> RolloutStatus | None:
        """The rollout of the new rules, unless it is halted and another try was asked for."""
        meta, status = self.firewall.metadata, self.firewall.status
        if status.rollout is None or status.rollout.revision != self.new.digest:
            return None
        handled = status.last_handled_reconcile_at
        again = meta.annotations.get(REQUESTED_AT, handled) != handled
        return None if status.rollout.halted and again else status.rollout


def read_state(
    cached: CachedFirewall, view: View, saved_in: Watch[Revision]
) -> Generator[None, None, FirewallState]:
    firewall = ClusterFirewall(cached.metadata, cached.spec, cached.status)
    saved, new = revisions.saved(cached, view[saved_in]), Edition.of(firewall.spec)
    children = view[NODE_FIREWALLS].by(controller_uid, cached.metadata.uid)
    good = saved.data if saved else (yield from recover(firewall, new, children, view))
    if good is None and firewall.spec.rollout:  # or its first step would pass for them
        good = NO_RULES
    shares, before = Shares(firewall.spec), good or NO_RULES
    good_shares = shares if new.is_saved_as(good) else Shares(before.spec)
    nodes = yield from plan_nodes(firewall, view, shares, good_shares, before)
    return FirewallState(
        cached, firewall, view, saved_in, saved, children, new, good, shares, good_shares, nodes
    )
