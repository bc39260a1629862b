"""Whether a firewall's new rules can be used: they fit, are valid and have their sets. No I/O."""

from collections.abc import Generator

from msgspec.structs import asdict

from api.firewall.cluster import FirewallUsage
from api.firewall.faults import rule_checks
from controllers.firewall.cached import CACHED_FIREWALLS, CachedFirewall
from controllers.firewall.limits import (
    FIREWALL_LIMITS,
    MAX_TOTAL_MIB,
    Ledger,
    usage_of,
    usage_of_both,
)
from controllers.firewall.revisions import Edition
from controllers.firewall.sets import missing_set
from controllers.firewall.state import FirewallState
from manager.runtime.plan import Outcome, Stalled

_LEDGER = Ledger[CachedFirewall](
    FIREWALL_LIMITS, lambda it: asdict(it.status.usage or FirewallUsage())
)
_FAULTS: dict[str, str | None] = {}
"""The first fault of each edition that was checked lately, by its digest. A check is slow."""
_MAX_FAULTS = 4096


class Acceptance:
    def __init__(self, state: FirewallState) -> None:
        self._state = state
        self._new_usage = usage_of(state.new.spec, (node.new for node in state.nodes))
        self.usage = state.firewall.status.usage
        """The room that the firewall has taken."""

    def refusal(self) -> Generator[None, None, Outcome | None]:
        """Why the new rules cannot be used. Their size comes first: that check is the quickest."""
        state = self._state
        if too_large := self._too_large() or self.no_room(take=False):
            return too_large
        if not state.is_good and (fault := (yield from _first_fault(state.new))):
            return Stalled("InvalidRules", fault)
        return missing_set(state.firewall.spec, state.view)

    def no_room(self, *, take: bool) -> Outcome | None:
        """Why the new rules do not fit beside the others. With `take`, they get room if they do."""
        state, usage = self._state, self._new_usage
        spec = state.firewall.spec
        if state.good and not state.is_good and (spec.rollout or spec.suspend):
            usage = usage_of_both(usage, self._usage_of(state.good))
        in_force = state.is_good or state.under_way is not None
        if limit := self._claim(usage, in_force=in_force, take=take):
            return Stalled("TooLarge", f"there is no room beside the other firewalls: {limit}")
        return None

    def take_room_for(self, good: Edition) -> bool:
        """Takes room for the last good rules alone. False if there is not enough."""
        return self._claim(self._usage_of(good), in_force=True, take=True) is None

    def _too_large(self) -> Outcome | None:
        usage = self._new_usage
        if usage.bytes_on_nodes <= MAX_TOTAL_MIB << 20:
            return None
        return Stalled(
            "TooLarge",
            f"the rules would take {usage.bytes_on_nodes >> 20} MiB on {usage.node_firewalls} "
            f"nodes, and the limit is {MAX_TOTAL_MIB} MiB: select fewer nodes, or move long "
            "lists into an AddressSet",
        )

    def _usage_of(self, good: Edition) -> FirewallUsage:
        return usage_of(good.spec, (node.good for node in self._state.nodes))

    def _claim(self, usage: FirewallUsage, *, in_force: bool, take: bool) -> str | None:
        everyone, firewall = self._state.view[CACHED_FIREWALLS], self._state.cached
        limit = _LEDGER.claim(everyone, firewall, asdict(usage), in_force=in_force, take=take)
        if take and limit is None:
            self.usage = usage
        return limit


def _first_fault(edition: Edition) -> Generator[None, None, str | None]:
    if edition.digest not in _FAULTS:
        fault = None
        for fault in rule_checks(edition.spec.cluster_rules, "spec.clusterRules"):
            if fault:
                break
            yield
        if len(_FAULTS) >= _MAX_FAULTS:
            _FAULTS.clear()
        _FAULTS[edition.digest] = fault
    return _FAULTS[edition.digest]
