"""What the kernel does with a packet, worked out without a kernel."""

from collections.abc import Iterable
from dataclasses import dataclass

from dataplane.nft.model.failsafes import Failsafes
from dataplane.nft.model.rules import Action, Firewall, Packet, Rule, in_order


@dataclass(frozen=True)
class Hit:
    """A rule, and the firewall that it is in."""

    firewall: Firewall
    rule: Rule

    def __str__(self) -> str:
        return f"{self.firewall.name}/{self.rule.name}"


@dataclass(frozen=True)
class Verdict:
    """What becomes of a packet. With neither `decided_by` nor `failsafe`, no rule matches it."""

    action: Action
    decided_by: Hit | None = None
    failsafe: str | None = None
    overridden: Hit | None = None
    """The rule that would have stopped the packet but for the failsafe."""
    audited: tuple[Hit, ...] = ()
    """The rules of Audit firewalls that count the packet on its way."""


def verdict(firewalls: Iterable[Firewall], failsafes: Failsafes, packet: Packet) -> Verdict:
    by_rules = _by_rules([each for each in firewalls if each.sees(packet)], packet)
    if not packet.from_pod and (failsafe := failsafes.passing(packet)):
        stopped = by_rules.decided_by if by_rules.action != "Allow" else None
        return Verdict("Allow", failsafe=failsafe, overridden=stopped)
    return by_rules


def _by_rules(firewalls: Iterable[Firewall], packet: Packet) -> Verdict:
    audited: list[Hit] = []
    for firewall in in_order(firewalls):
        rule = next((rule for rule in firewall.rules if rule.match.takes(packet)), None)
        if rule is None:
            continue
        if not firewall.audit:
            return Verdict(rule.action, Hit(firewall, rule), audited=tuple(audited))
        audited.append(Hit(firewall, rule))
    return Verdict("Allow", audited=tuple(audited))
