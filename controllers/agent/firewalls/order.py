"""Which changes must wait, so that no Deny is loaded without the Allow before it. No I/O."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from itertools import product

import msgspec

from api.firewall.faults import port_range
from api.firewall.node import NodeFirewallSpec
from api.firewall.rule import FirewallRule
from dataplane.nft.compile.conditions import digest
from dataplane.nft.model.rules import DIRECTIONS, PROTOCOL_NUMBERS
from dataplane.nft.model.spans import Span, Spans

_ALL_PORTS = 0, 65535

Traffic = Mapping[tuple[str, int | None], Spans]
"""Ports, by direction and IP protocol. None is every protocol."""


@dataclass(frozen=True)
class Effect:
    """What a firewall may allow and stop, whatever the addresses."""

    place: tuple[int, str]
    allows: Traffic
    stops: Traffic
    allow_rules: str = ""
    """A digest of its Allow rules."""

    @classmethod
    def of(cls, place: tuple[int, str], spec: NodeFirewallSpec | None) -> "Effect":
        """The effect of a spec. One that cannot be read might allow anything."""
        if spec is None:
            return cls(place, {(each, None): Spans([_ALL_PORTS]) for each in DIRECTIONS}, {})
        rules = spec.rules if spec.mode == "Enforce" else ()
        allowing = [rule for rule in rules if rule.action == "Allow"]
        stops = _traffic(rule for rule in rules if rule.action != "Allow")
        content = msgspec.json.encode((spec.priority, allowing)).decode()
        return cls(place, _traffic(allowing), stops, digest(content))


def waiting(
    changes: Mapping[str, Effect], left_out: Container[str], harmless: Container[str]
) -> dict[str, str]:
    """Each change that needs an earlier one which is left out, with the key of that one.

    Leaving a `harmless` one out withholds no Allow.
    """
    found, lacking = {}, list[str]()
    for key, effect in sorted(changes.items(), key=lambda item: item[1].place):
        if key not in left_out:
            needed = (it for it in lacking if _overlap(changes[it].allows, effect.stops))
            if (first := next(needed, None)) is None:
                continue
            found[key] = first
        if key not in harmless:
            lacking.append(key)
    return found


def _traffic(rules: Iterable[FirewallRule]) -> Traffic:
    spans: dict[tuple[str, int | None], list[Span]] = defaultdict(list)
    for rule in rules:
        number = PROTOCOL_NUMBERS.get(rule.protocol, rule.protocol_number)
        try:
            ports = list(map(port_range, rule.ports))
        except ValueError:
            ports = []
        spans[rule.direction, number] += ports or [_ALL_PORTS]
    return {kind: Spans(each) for kind, each in spans.items()}


def _overlap(one: Traffic, other: Traffic) -> bool:
    return any(
        a[0] == b[0] and (a[1] == b[1] or None in (a[1], b[1])) and one[a].overlaps(other[b])
        for a, b in product(one, other)
    )
