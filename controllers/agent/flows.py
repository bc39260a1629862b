"""What the node's Deny and Reject rules stopped, or in Audit mode would have, as `/flows` tells."""

from collections.abc import Iterable, Iterator

import msgspec

from controllers.agent.firewalls.compiler import Compiled
from controllers.agent.names.learner import Names
from controllers.agent.names.ledger import NODE
from dataplane.nft.compile.flows import IDLE_SECONDS, SHAPES, overflow_counter
from dataplane.nft.model.rules import PROTOCOLS, Action, Direction, Protocol
from dataplane.nft.netlink import kernel
from dataplane.nft.netlink.objects import Count


class Flow(msgspec.Struct, rename="camel"):
    firewall: str
    rule: str
    action: Action
    mode: str
    direction: Direction
    source: str
    destination: str
    protocol: Protocol
    """`Any` where only the number names it."""
    protocol_number: int
    port: int | None
    icmp_type: int | None
    packets: int
    bytes: int
    idle_seconds: int
    names: list[str] = msgspec.field(default_factory=list)
    """The names that the source looked up, and that led to the destination."""


class Overflow(msgspec.Struct):
    """Packets that a firewall stopped and that are in no flow, because a set was full."""

    firewall: str
    packets: int


class Flows(msgspec.Struct):
    node: str
    flows: list[Flow]
    overflow: list[Overflow]


def read_flows(node: str, loaded: Iterable[Compiled], names: Names) -> Flows:
    """Reads the flows from the kernel. The busiest come first."""
    found, counts = Flows(node, [], []), kernel.counts()
    for compiled in loaded:
        found.flows += _flows_of(compiled, names)
        if packets := counts.get(overflow_counter(compiled.section.flows), Count()).packets:
            found.overflow.append(Overflow(compiled.firewall.name, packets))
    found.flows.sort(key=lambda flow: -flow.packets)
    return found


def _flows_of(compiled: Compiled, names: Names) -> Iterator[Flow]:
    firewall = compiled.firewall
    for shape in SHAPES:
        for counted in kernel.counted_in(shape.set_name(compiled.section.flows)):
            key = shape.decode(counted.key)
            rule = firewall.rules[key.rule]
            client = key.source.packed if firewall.pods else NODE
            looked_up = names.get((client, key.destination.packed), ())
            yield Flow(
                firewall.name,
                rule.name,
                rule.action,
                "Audit" if firewall.audit else "Enforce",
                rule.match.direction,
                str(key.source),
                str(key.destination),
                PROTOCOLS.get(key.protocol, "Any"),
                key.protocol,
                key.port,
                key.icmp_type,
                counted.count.packets,
                counted.count.bytes,
                IDLE_SECONDS - counted.seconds_left,
                sorted(looked_up) if rule.match.direction == "Egress" else [],
            )
