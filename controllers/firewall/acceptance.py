"""Whether a firewall's new rules can be used now, and what room it takes. No I/O."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field

from api.firewall.cluster import FirewallUsage
from api.firewall.faults import rule_checks
from controllers.firewall import node_room, order
from controllers.firewall.limits import Limits, usage_of, usage_of_both, why_no_room
from controllers.firewall.sets import missing_set
from controllers.firewall.state import FirewallState
from manager.runtime.plan import Outcome, Stalled


@dataclass(frozen=True)
class Verdict:
    usage: FirewallUsage | None
    """The room that the firewall has, of the limits over all firewalls."""
    on_nodes: node_room.Reserved = field(default_factory=dict)
    """The room that new rules have on each node, until they are the last good ones."""
    checked: Mapping[str, str | None] = field(default_factory=dict)
    """By their digest, the first fault of the rules that were checked last. A check is slow."""
    refusal: Outcome | None = None
    """Why every node is to have the last good rules."""
    wait: Outcome | None = None
    """Why a rollout that is under way may reach no further node."""
    serves_new_nodes: bool = True
    """Whether there is room to give the last good rules to nodes that have joined."""


def judge(
    state: FirewallState, verdicts: Mapping[str, Verdict], limits: Limits
) -> Generator[None, None, Verdict]:
    """Judges the new rules, beside the last verdict on each firewall.

    Those may change at each pause. None lies between the last look at them and the return.
    """
    spec, uid, good = state.firewall.spec, state.firewall.metadata.uid, state.good
    last = verdicts.get(uid, Verdict(None))
    new_usage = usage = usage_of(spec, (node.new for node in state.nodes))
    good_usage = usage_of((good or state.new).spec, (node.good for node in state.nodes))
    if good and not state.is_good and (spec.rollout or spec.suspend):
        usage = usage_of_both(new_usage, good_usage)

    def no_room(wanted: FirewallUsage, *, in_force: bool) -> Outcome | None:
        granted = {key: each.usage for key, each in verdicts.items() if each.usage}
        cause = why_no_room(limits.firewalls, granted, uid, wanted, in_force=in_force)
        message = f"there is no room beside the other firewalls: {cause}"
        return Stalled("TooLarge", message) if cause else None

    in_force = state.is_good or state.under_way is not None
    # The size comes first, since that check is the quickest.
    refusal = _too_large(new_usage, limits) or no_room(usage, in_force=in_force)
    checked, wait = last.checked, None
    if not refusal and not state.is_good:
        if (digest := state.new.digest) not in checked:
            checked = {digest: (yield from _first_fault(state))}
        if fault := checked[digest]:
            refusal = Stalled("InvalidRules", fault)
    refusal = refusal or missing_set(spec, state.view)
    if not (refusal or state.is_proven or spec.suspend):
        wait = yield from order.why_rules_wait(state)
        refusal = None if spec.rollout and state.under_way else wait
    if not refusal:
        reserved = yield from node_room.reserve(
            state, lambda: {key: it.on_nodes for key, it in verdicts.items() if key != uid}
        )
        if isinstance(reserved, Outcome):
            refusal = reserved
        elif not (refusal := no_room(usage, in_force=in_force)):
            return Verdict(usage, reserved, checked, wait=wait)
    if not (good and good.spec.cluster_rules):
        return Verdict(last.usage, {}, checked, refusal)
    fits = not no_room(good_usage, in_force=True)
    return Verdict(good_usage if fits else last.usage, {}, checked, refusal, serves_new_nodes=fits)


def _too_large(usage: FirewallUsage, limits: Limits) -> Outcome | None:
    if usage.bytes_on_nodes <= limits.firewall_mib << 20:
        return None
    return Stalled(
        "TooLarge",
        f"the rules would take {usage.bytes_on_nodes >> 20} MiB on {usage.node_firewalls} "
        f"nodes, and the limit is {limits.firewall_mib} MiB: select fewer nodes, or move long "
        "lists into an AddressSet",
    )


def _first_fault(state: FirewallState) -> Generator[None, None, str | None]:
    for fault in rule_checks(state.new.spec.cluster_rules, "spec.clusterRules"):
        if fault:
            return fault
        yield
    return None
