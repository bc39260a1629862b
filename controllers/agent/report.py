"""What a NodeFirewall's status says. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from msgspec.structs import replace

from api.firewall.node import BYPASSED, NodeFirewallStatus, Reporter
from api.status import Condition
from controllers.agent.firewalls.received import RawNodeFirewall
from dataplane.nft.model import analysis
from dataplane.nft.model.failsafes import Failsafe, Failsafes
from dataplane.nft.model.rules import Firewall
from manager.runtime.conditions import next_status
from manager.runtime.plan import Outcome, Ready

_NAMED = 3


@dataclass(frozen=True)
class Gaps:
    """The traffic that passes a loaded firewall, whatever its rules say."""

    overridden: dict[str, list[str]]
    """By rule, the failsafes that pass some of what it stops."""
    bypassed: str
    """Which rules name a port that they cannot close, or which pods they do not see, and why."""
    reason: str = "PortStaysOpen"

    @classmethod
    def of(cls, firewall: Firewall, failsafes: Failsafes, others: Sequence[Failsafe]) -> "Gaps":
        """Finds the gaps. The name of each of the `others` says why its traffic passes."""
        passing = [*others, *map(_explained, failsafes.entries)]
        found = islice(analysis.bypassed(firewall, passing), _NAMED)
        causes = (f"rule {rule.name} names a port that stays open: {it.name}" for rule, it in found)
        return cls(analysis.overridden(firewall, failsafes), "; ".join(dict.fromkeys(causes)))


@dataclass(frozen=True)
class Report:
    judged: RawNodeFirewall
    outcome: Outcome
    digest: str = ""
    """The digest of its rules that are in the kernel, if they are known."""
    gaps: Gaps | None = None

    def status(self, old: NodeFirewallStatus, by: Reporter, now: datetime) -> NodeFirewallStatus:
        overridden = tuple(self.gaps.overridden) if self.gaps else old.overridden_rules
        fields = NodeFirewallStatus(overridden_rules=overridden, agent=by, rules_digest=self.digest)
        extra = []
        if self.gaps and self.gaps.bypassed:
            extra.append(Condition(BYPASSED, "True", self.gaps.reason, self.gaps.bypassed))
        else:
            old = replace(old, conditions=tuple(it for it in old.conditions if it.type != BYPASSED))
        return next_status(self.judged.metadata, old, self.outcome, now, fields, extra)


def in_kernel(firewall: Firewall, gaps: Gaps, problem: str | None) -> Ready:
    remarks = [f"{len(firewall.rules)} rule(s) are in the kernel"]
    if firewall.audit:
        remarks.append("Audit mode drops nothing")
    if problem:
        remarks.append(problem)
    for rule, failsafes in gaps.overridden.items():
        remarks.append(f"failsafes override rule {rule} for {', '.join(failsafes)}")
    return Ready("InKernel", "; ".join(remarks))


def _explained(failsafe: Failsafe) -> Failsafe:
    advice = "leave the port out of the rule"
    if failsafe.match.direction == "Ingress":
        advice += ", or narrow the agent's --failsafe-sources or --failsafe-ports"
    return Failsafe(f"{failsafe.name} is a failsafe ({advice})", failsafe.match)
