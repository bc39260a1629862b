"""How far a ClusterFirewall's rules have come, from what its nodes' agents report. No I/O."""

from api.firewall.cluster import ENFORCED, NodeCounts
from api.firewall.node import BYPASSED, NodeFirewall
from api.status import Condition
from api.wording import some_names
from controllers.firewall.liveness import FAILING, LAGGING, NOT_REPORTED, NotEnforcedReason


class Progress:
    def __init__(self) -> None:
        self.unloading: set[str] = set()
        """Nodes that are no longer selected, and may still have the rules."""
        self._matched = 0
        self._doubts: dict[str, NotEnforcedReason] = {}
        self._overridden: set[str] = set()
        self._bypassed: dict[str, Condition] = {}
        self._any_agent = False

    def add(
        self,
        node: str,
        child: NodeFirewall | None,
        *,
        current: bool,
        doubt: NotEnforcedReason | None = None,
    ) -> None:
        """Counts a node. `doubt` says why it is not known to hold the rules."""
        self._matched += 1
        self._any_agent |= bool(child and child.status.conditions)
        if doubt or not (current and child):
            self._doubts[node] = doubt or NOT_REPORTED
            return
        self._overridden.update(child.status.overridden_rules)
        bypassed = child.status.condition(BYPASSED)
        if bypassed and bypassed.observed_generation == child.metadata.generation:
            self._bypassed[node] = bypassed

    @property
    def counts(self) -> NodeCounts:
        return NodeCounts(self._matched, self._matched - len(self._doubts))

    def enforced(self, *, audit: bool) -> Condition:
        if not self._matched:
            return Condition(ENFORCED, "False", "NoMatchingNodes", "no node matches any rule")
        if self._doubts:
            return Condition(ENFORCED, "False", *self._why_not())
        if self.unloading:
            message = (
                f"no longer selected, and may still have the rules: {some_names(self.unloading)}"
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
        lag = f"{len(self._doubts)} of {self._matched} node(s) lag: {some_names(self._doubts)}"
        node, doubt = min(self._doubts.items(), key=_most_telling)
        if doubt.reason != LAGGING:
            return doubt.reason, f"on {node}: {doubt.message}; {lag}"
        if self._any_agent:
            return LAGGING, lag
        advice = "if none is installed, add --agent to your `netsteward manifests` command"
        return "NoAgentReported", f"no agent has reported yet ({advice}); {lag}"


def _most_telling(item: tuple[str, NotEnforcedReason]) -> tuple[bool, bool, str]:
    node, doubt = item
    return doubt.reason == LAGGING, doubt.reason != FAILING, node
