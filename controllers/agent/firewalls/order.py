"""Which changes must wait, so that no Deny is loaded without the Allow before it. No I/O."""

from collections.abc import Container, Mapping
from dataclasses import dataclass

import msgspec

from api.firewall.node import NodeFirewallSpec
from api.firewall.traffic import PODS, Traffic, allowed_and_denied, for_pods, overlap
from dataplane.nft.compile.conditions import digest
from dataplane.nft.model.rules import DIRECTIONS


@dataclass(frozen=True)
class Effect:
    """What a firewall may allow and stop, whatever the addresses."""

    place: tuple[int, str]
    allows: list[Traffic]
    stops: list[Traffic]
    allow_rules: str = ""
    """A digest of its Allow rules."""

    @classmethod
    def of(cls, place: tuple[int, str], spec: NodeFirewallSpec | None) -> "Effect":
        """The effect of a spec. One that cannot be read might allow anything."""
        if spec is None:
            return cls(place, list(map(Traffic, (*DIRECTIONS, PODS))), [])
        rules = spec.rules if spec.mode == "Enforce" else ()
        allowing = [rule for rule in rules if rule.action == "Allow"]
        content = msgspec.json.encode((spec.priority, spec.pods, allowing)).decode()
        return cls(place, *allowed_and_denied(for_pods(rules, spec.pods)), digest(content))


def waiting(
    changes: Mapping[str, Effect], left_out: Container[str], harmless: Container[str]
) -> dict[str, str]:
    """Each change that needs an earlier one which is left out, with the key of that one.

    Leaving a `harmless` one out withholds no Allow.
    """
    found, lacking = {}, list[str]()
    for key, effect in sorted(changes.items(), key=lambda item: item[1].place):
        if key not in left_out:
            needed = (it for it in lacking if overlap(changes[it].allows, effect.stops))
            if (first := next(needed, None)) is None:
                continue
            found[key] = first
        if key not in harmless:
            lacking.append(key)
    return found
