"""What one firewall's plan starts from: both editions of its rules, and each node's. No I/O."""

from collections.abc import Generator

from api.firewall.cluster import ClusterFirewall
from api.firewall.rollout import RolloutStatus
from api.status import REQUESTED_AT
from controllers.firewall import revisions
from controllers.firewall.cached import CachedFirewall
from controllers.firewall.nodes import NodePlan, plan_nodes
from controllers.firewall.progress import Progress
from controllers.firewall.recovery import recover
from controllers.firewall.revisions import NO_RULES, Edition, Revision
from controllers.firewall.shares import Shares
from controllers.firewall.watches import NODE_FIREWALLS
from manager.kube.store import View, controller_uid
from manager.kube.watch import Watch


class FirewallState:
    """It is complete once `take` has run."""

    def __init__(self, cached: CachedFirewall, view: View, saved_in: Watch[Revision]) -> None:
        self.cached = cached
        self.firewall = ClusterFirewall(cached.metadata, cached.spec, cached.status)
        self.view = view
        self.saved_in = saved_in
        self.saved = revisions.saved(cached, view[saved_in])
        self.children = view[NODE_FIREWALLS].by(controller_uid, cached.metadata.uid)
        self.new = Edition.of(self.firewall.spec)
        self.good = self.saved.data if self.saved else None
        """The last good rules."""
        self.shares = Shares(self.firewall)
        self.good_shares = self.shares
        self.nodes: list[NodePlan] = []
        self.progress = Progress()

    @property
    def is_good(self) -> bool:
        """Whether the new rules are the last good ones."""
        good = self.good
        return good is not None and good.digest == self.new.digest and not good.recovered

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

    def take(self) -> Generator[None, None, None]:
        firewall, view = self.firewall, self.view
        if self.good is None:
            self.good = yield from recover(firewall, self.new, self.children, view)
        if self.good is None and firewall.spec.rollout:  # or its first step would pass for them
            self.good = NO_RULES
        good = self.good or NO_RULES
        shares = self.good_shares = self.shares if self.is_good else Shares(good.spec)
        self.nodes = yield from plan_nodes(
            firewall, view, self.shares, shares, guessed=good.recovered
        )
        for node in self.nodes:
            if node.name in good.passed_over:
                node.good = None
            if node.new:
                current, doubt = node.holds(node.new), node.doubt(node.new)
                self.progress.add(node.name, node.child, current=current, doubt=doubt)
            elif node.may_keep_rules(self.shares.empty):
                self.progress.unloading.add(node.name)
            yield
