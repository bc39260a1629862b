"""How the kernel counts what a firewall stops, so that no packet reaches the agent. No I/O.

A firewall has a bounded set for each family and each shape of flow, so that a port scan does not
crowd out the flows of other protocols.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import ip_address

from dataplane.nft.compile.conditions import Conditions
from dataplane.nft.model.rules import PROTOCOL_NUMBERS, IpAddress, Match
from dataplane.nft.netlink import expressions as ex
from dataplane.nft.netlink.expressions import Code, Field
from dataplane.nft.netlink.objects import Set
from dataplane.nft.netlink.uapi import NFT_REG32_SIZE

IDLE_SECONDS = 24 * 3600
"""A flow is forgotten after this long without a packet. A nightly job is still there by day."""
MAX_WITH_PORTS, MAX_OTHERS = 8192, 1024

_WITH_PORTS = tuple(PROTOCOL_NUMBERS[name] for name in ("TCP", "UDP", "SCTP"))


@dataclass(frozen=True)
class FlowKey:
    rule: int
    """Its position in the firewall."""
    source: IpAddress
    destination: IpAddress
    protocol: int
    port: int | None = None
    icmp_type: int | None = None


@dataclass(frozen=True)
class Shape:
    """What one set holds."""

    name: str
    family: int
    protocols: tuple[int, ...]
    size: int = MAX_OTHERS
    detail: Field | None = None
    """The key's last part."""
    inverted: bool = False
    """It is for all protocols but those."""

    def fits(self, match: Match) -> bool:
        return self.family in match.families and (
            match.number is None or (match.number in self.protocols) != self.inverted
        )

    def definition(self, prefix: str) -> Set:
        key = ex.concatenation(self._key(0))
        return Set(self.set_name(prefix), key, ("dynamic", "timeout"), self.size, IDLE_SECONDS)

    def set_name(self, prefix: str) -> str:
        return f"{prefix}_{self.name}{self.family}"

    def counting(self, prefix: str, position: int, match: Match, conditions: Conditions) -> Code:
        """Counts a packet of this shape for the rule at `position`. Fails if the set is full."""
        code = ex.IS_FAMILY[self.family]
        if match.number is None and self.inverted:
            code += ex.PROTOCOL.is_none_of(*self.protocols)
        elif match.number is None or self.name == "icmp":  # nft needs it, to print the type
            code += conditions.one_of(ex.PROTOCOL, self.protocols)
        return code + ex.update(self.set_name(prefix), self._key(position), ex.COUNTER)

    def decode(self, key: bytes) -> FlowKey:
        parts = []
        for field in self._key(0):
            parts.append(key[: field.type.size])
            key = key[NFT_REG32_SIZE * field.type.registers :]
        rule, source, destination, protocol = parts[:4]
        return FlowKey(
            int.from_bytes(rule, sys.byteorder) - 1,
            ip_address(source),
            ip_address(destination),
            int.from_bytes(protocol),
            int.from_bytes(parts[-1]) if self.name == "ports" else None,
            int.from_bytes(parts[-1]) if self.name == "icmp" else None,
        )

    def _key(self, position: int) -> list[Field]:
        # nft can print no plain constant in a key. This is one, and it changes no mark.
        rule = ex.MARK.masked(0, xor=position + 1)
        return [rule, *ex.ADDRESS[self.family], ex.PROTOCOL, *filter(None, [self.detail])]


def _shapes(family: int, icmp: int) -> Iterator[Shape]:
    yield Shape("ports", family, _WITH_PORTS, MAX_WITH_PORTS, ex.PORT.destination)
    yield Shape("icmp", family, (icmp,), detail=ex.ICMP_TYPE[family])
    yield Shape("other", family, (*_WITH_PORTS, icmp), inverted=True)


SHAPES = (*_shapes(4, PROTOCOL_NUMBERS["ICMP"]), *_shapes(6, PROTOCOL_NUMBERS["ICMPv6"]))


def overflow_counter(prefix: str) -> str:
    return f"{prefix}_overflow"
