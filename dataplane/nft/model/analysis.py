"""Rules that do less than they say: shadowed by earlier ones, or overridden by a failsafe."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from dataplane.nft.model.failsafes import Failsafe, Failsafes
from dataplane.nft.model.rules import Firewall, Match, Rule, every_address, in_order
from dataplane.nft.model.verdict import Hit

_ALL_PORTS = [(0, 65535)], [(1, 65535)]


@dataclass(frozen=True)
class Shadowed:
    hit: Hit
    by: tuple[Hit, ...]
    """One earlier rule, or one for each family. Empty where the rule's own fields exclude each
    other, as IPv4 sources and IPv6 destinations do."""


def shadowed(firewalls: Iterable[Firewall]) -> Iterator[Shadowed]:
    """The rules that no packet reaches. One that only several rules hide together is not found."""
    deciding: list[Hit] = []
    for firewall in in_order(firewalls):
        earlier = list(deciding) if firewall.audit else deciding
        for rule in firewall.rules:
            hit = Hit(firewall, rule)
            covers = [_first_cover(earlier, rule.match, family) for family in rule.match.families]
            if all(covers):
                yield Shadowed(hit, tuple({str(each): each for each in covers if each}.values()))
            earlier.append(hit)


def overridden(firewall: Firewall, failsafes: Failsafes) -> dict[str, list[str]]:
    """The Deny and Reject rules that match packets which a failsafe passes, with its names."""
    found = {
        rule.name: [each.name for each in failsafes.entries if _overlap(rule.match, each.match)]
        for rule in firewall.rules
        if rule.action != "Allow"
    }
    return {rule: names for rule, names in found.items() if names}


def bypassed(firewall: Firewall, passing: Sequence[Failsafe]) -> Iterator[tuple[Rule, Failsafe]]:
    """The Deny and Reject rules that name a port, and cannot close it to anyone whom they name.

    A rule for all ports is meant for the rest, and a narrowed failsafe is a meant exception.
    """
    allowed: list[Match] = []
    for rule in () if firewall.audit else firewall.rules:
        match = rule.match
        if rule.action == "Allow":
            if not (match.source_sets or match.destination_sets):  # their members may change
                allowed.append(match)
        elif list(match.port_spans) not in _ALL_PORTS:
            yield from ((rule, each) for each in passing if _voids(each.match, match, allowed))


def _voids(failsafe: Match, rule: Match, allowed: Sequence[Match]) -> bool:
    """Whether a failsafe passes all that a rule would stop on the failsafe's one range of ports."""
    if rule.direction != failsafe.direction or not rule.port_spans.overlaps(failsafe.port_spans):
        return False
    [(low, high)] = failsafe.ports
    ports = [(max(a, low), min(b, high)) for a, b in rule.port_spans if a <= high and b >= low]
    part = replace(rule, ports=tuple(ports))
    return any(
        _covers(failsafe, part, family) and not any(_covers(it, part, family) for it in allowed)
        for family in part.families
    )


def _first_cover(earlier: Sequence[Hit], match: Match, family: int) -> Hit | None:
    return next((hit for hit in earlier if _covers(hit.rule.match, match, family)), None)


def _covers(wide: Match, narrow: Match, family: int) -> bool:
    return (
        wide.direction == narrow.direction
        and wide.number in (None, narrow.number)
        and (not wide.icmp_types or set() < set(narrow.icmp_types) <= set(wide.icmp_types))
        and family in wide.families
        and wide.port_spans.covers(narrow.port_spans)
        and wide.families[family].sources.covers(narrow.families[family].sources)
        and wide.families[family].destinations.covers(narrow.families[family].destinations)
        and (
            all(map(wide.takes_name, narrow.destination_names))
            or list(wide.families[family].destinations) == [every_address(family)]
        )
        and all(map(wide.takes_interface, narrow.interfaces or ["*"]))
    )


def _overlap(rule: Match, failsafe: Match) -> bool:
    """Whether some packet fits both. A failsafe names one protocol, and no interface."""
    return (
        rule.direction == failsafe.direction
        and rule.number in (None, failsafe.number)
        and rule.port_spans.overlaps(failsafe.port_spans)
        and any(
            ours.sources.overlaps(theirs.sources)
            and ours.destinations.overlaps(theirs.destinations)
            for family, ours in rule.families.items()
            if (theirs := failsafe.families.get(family))
        )
    )
