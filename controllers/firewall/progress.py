"""How far a ClusterFirewall's rules have come, from what its nodes' agents report. No I/O."""

from api.firewall.cluster import ENFORCED, NodeCounts
from api.firewall.node import BYPASSED
from api.status import Condition
from api.wording import some_names
from controllers.firewall.liveness import FAILING, LAGGING, NOT_REPORTED, NotEnforcedReason
from controllers.firewall.nodes import NodePlan
from controllers.firewall.shares import Share


class Progress:
    def __init__(self, empty: Share) -> None:
        self._empty = empty
        self._unloading: set[str] = set()
        """Nodes that are no longer selected, and may still have the rules."""
        self._matched = 0
        self._lagging: dict[str, NotEnforcedReason] = {}
        self._overridden: set[str] = set()
        self._bypassed: dict[str, Condition] = {}
        self._any_agent = False

    def add(self, node: NodePlan) -> None:
        if node.new is None:
            if node.may_keep_rules(self._empty):
                self._unloading.add(node.name)
            return
        child, cause = node.child, node.why_not_enforced(node.new)
        self._matched += 1
        self._any_agent |= bool(child and child.status.conditions)
        if cause or not child:
            self._lagging[node.name] = cause or NOT_REPORTED
            return
        self._overridden.update(child.status.overridden_rules)
        bypassed = child.status.condition(BYPASSED)
        if bypassed and bypassed.observed_generation == child.metadata.generation:
            self._bypassed[node.name] = bypassed

    @property
    def counts(self) -> NodeCounts:
        return NodeCounts(self._matched, self._matched - len(self._lagging))

    def enforced(self, *, audit: bool) -> Condition:
        if not self._matched:
            return Condition(ENFORCED, "False", "NoMatchingNodes", "no node matches any rule")
        if self._lagging:
            return Condition(ENFORCED, "False", *self._why_not())
        if self._unloading:
            message = (
                f"no longer selected, and may still have the rules: {some_names(self._unloading)}"
            )
            return Condition(ENFORCED, "False", LAGGING, message)
        if self._bypassed:
            first = self._bypassed[min(self._bypassed)]
            message = f"on {some_names(self._bypassed)}: {first.message}"
            return Condition(ENFORCED, "False", first.reason, message)
        message = f"the rules are in the kernel of {self._matched} node(s), as their agents report"
        if audit:
            message += ", in Audit mode: nothing is dropped"
        if self._overridden:
            message += (
                f"; failsafes pass some of what these rules stop: {some_names(self._overridden)}"
            )
        return Condition(ENFORCED, "True", "InKernel", message)

    def _why_not(self) -> tuple[str, str]:
        lag = f"{len(self._lagging)} of {self._matched} node(s) lag: {some_names(self._lagging)}"
        node, cause = min(self._lagging.items(), key=_most_telling)
        if cause.reason != LAGGING:
            return cause.reason, f"on {node}: {cause.message}; {lag}"
        if self._any_agent:
            return LAGGING, lag
        advice = "if none is installed, add --agent to your `netsteward manifests` command"
        return "NoAgentReported", f"no agent has reported yet ({advice}); {lag}"


def _most_telling(item: tuple[str, NotEnforcedReason]) -> tuple[bool, bool, str]:
    node, cause = item
    return cause.reason == LAGGING, cause.reason != FAILING, node
