"""What the node's Deny and Reject rules stopped, or in Audit mode would have, as `/flows` tells."""

import time
from collections.abc import Iterable, Iterator
from ipaddress import ip_address
from itertools import takewhile

import msgspec

from controllers.agent.firewalls.compiler import Compiled
from controllers.agent.names.learner import Names
from controllers.agent.names.ledger import NODE
from controllers.agent.pods.history import Holder, Holders, holder_at
from dataplane.nft.compile.flows import IDLE_SECONDS, SHAPES, overflow_counter
from dataplane.nft.model.rules import PROTOCOLS, Action, Direction, Firewall, Packet, Protocol
from dataplane.nft.netlink import kernel
from dataplane.nft.netlink.objects import Count

_SECONDS_TO_LOAD = 2
"""For a pod that has become known to be in the kernel's sets, as far as flows' times can tell."""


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
    pod: str = ""
    """The pod that had the source, as `namespace/name`, if the firewall is for pods."""


class Overflow(msgspec.Struct):
    """Packets that a firewall stopped and that are in no flow, because a set was full."""

    firewall: str
    packets: int


class Flows(msgspec.Struct):
    node: str
    flows: list[Flow]
    overflow: list[Overflow]
    pods: dict[str, dict[str, str]] = msgspec.field(default_factory=dict)
    """The labels of each flow's pod, which may be gone by now."""


def read_flows(node: str, loaded: Iterable[Compiled], names: Names, holders: Holders) -> Flows:
    """Reads the flows from the kernel. The busiest come first."""
    found, counts = Flows(node, [], []), kernel.counts()
    for compiled in loaded:
        for flow in _flows_of(compiled, names):
            pods, last_seen = compiled.firewall.pods, time.monotonic() - flow.idle_seconds + 1
            if pods and (holder := holder_at(holders, ip_address(flow.source), last_seen)):
                # An audit counts a new pod until it is known, as if it had no labels or lookups.
                is_early = compiled.firewall.audit and last_seen < holder.since + _SECONDS_TO_LOAD
                if pods.name not in holder.sets or (
                    is_early and _is_allowed(flow, holder, compiled.firewall)
                ):
                    continue
                flow.pod, found.pods[holder.name] = holder.name, holder.labels
            found.flows.append(flow)
        if packets := counts.get(overflow_counter(compiled.section.flows), Count()).packets:
            found.overflow.append(Overflow(compiled.firewall.name, packets))
    found.flows.sort(key=lambda flow: -flow.packets)
    return found


def _is_allowed(flow: Flow, holder: Holder, firewall: Firewall) -> bool:
    """Whether an earlier rule lets this pod's flow pass. AddressSets' members are not at hand."""
    ends, names = (ip_address(flow.source), ip_address(flow.destination)), tuple(flow.names)
    packet = Packet(
        "Egress", flow.protocol, *ends, flow.port or 0, icmp_type=flow.icmp_type, names=names
    )
    for rule in takewhile(lambda it: it.name != flow.rule, firewall.rules):
        match = rule.match
        is_ours = all(each.name in holder.sets for each in match.source_sets)
        is_certain = not match.destination_sets or any(map(match.takes_name, names))
        if is_ours and is_certain and match.takes(packet):
            return rule.action == "Allow"
    return False


def _flows_of(compiled: Compiled, names: Names) -> Iterator[Flow]:
    firewall = compiled.firewall
    for shape in SHAPES:
        for packed, seconds, count in kernel.elements_in(shape.set_name(compiled.section.flows)):
            if count is None:  # it was added by hand
                continue
            key = shape.decode(packed)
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
                count.packets,
                count.bytes,
                IDLE_SECONDS - int(seconds),
                sorted(looked_up) if rule.match.direction == "Egress" else [],
            )
