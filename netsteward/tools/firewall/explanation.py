"""What `explain packet` says: the verdict, and what it takes for granted. No I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from api.firewall.node import BYPASSED, NodeFirewall
from api.meta import show_key
from controllers.agent.firewalls.rules import firewall_name
from dataplane.nft.model.rules import Firewall, Packet, in_order
from dataplane.nft.model.verdict import Hit, Verdict
from netsteward.tools.firewall.ports import Port
from netsteward.tools.firewall.settings import ExplainPacketSettings
from netsteward.tools.shared import output
from netsteward.tools.shared.objects import Pod
from netsteward.tools.shared.output import Report

UNKNOWN = "Unknown"


class MatchedRule(Report):
    firewall: str
    rule: str
    priority: int
    text: str

    @property
    def label(self) -> str:
        return f"{self.firewall}/{self.rule}"

    def __str__(self) -> str:
        return f"firewall {self.firewall} (priority {self.priority}), rule {self.rule}: {self.text}"


class PacketExplained(Report):
    node: str
    packet: str
    verdict: str
    decided_by: MatchedRule | None
    failsafe: str | None
    overridden: MatchedRule | None
    audited: list[MatchedRule]
    flags_from: str
    notes: list[str]
    rules_say: str = ""
    """The verdict if the node enforces its rules. `verdict` is Unknown where that is in doubt."""
    enforced: bool = False
    """Whether the rules are known to be in the node's kernel now."""
    unseen: str | None = None
    """Why no rule sees the packet."""
    only_if_held: str | None = None
    """An address that the node may not hold. If it does not, the packet passes unseen."""
    doubt: str | None = None
    """The first reason why the kernel may not act as the rules say."""
    unless: MatchedRule | None = None
    """An earlier rule that decides otherwise for some addresses or interfaces, if none is given."""

    def show(self) -> None:
        failsafe = self.failsafe and f"failsafe: {self.failsafe}"
        unseen = self.unseen and f"No rule sees this packet: {self.unseen}"
        verdict = self.verdict
        if self.only_if_held:
            verdict = f"Allow, unless the node holds {self.only_if_held}; then {self.rules_say}"
        elif verdict == UNKNOWN:
            verdict += ": the node is not known to enforce its rules"
        elif self.decided_by and not self.enforced:
            verdict += ", once the node enforces its rules"
        output.fields(
            [
                ("Packet", f"{self.packet} on {self.node}"),
                ("Verdict", verdict),
                ("Decided by", str(self.decided_by or failsafe or unseen or "no rule matches")),
                ("Unless", str(self.unless or "")),
                ("Overrides", str(self.overridden or "")),
                *(("Audited by", str(match)) for match in self.audited),
                ("Failsafes", self.flags_from),
                *(("Note", note) for note in self.notes),
            ]
        )


def in_words(packet: Packet, given: ExplainPacketSettings, pod: Pod | None) -> str:
    source, destination = (
        "the node" if each.is_unspecified else each for each in (packet.source, packet.destination)
    )
    if pod:
        source = f"pod {show_key(pod.metadata.key)}"
    if given.name:
        destination = f"{given.name} ({given.destination})" if given.destination else given.name
    what = f" type {packet.icmp_type}" if packet.icmp_type is not None else ""
    what += f" port {packet.port}" if packet.port else ""
    via = f" via {packet.interface}" if packet.interface else ""
    protocol = Port(packet.number or 0).protocol_name
    return f"{packet.direction} {protocol} from {source} to {destination}{what}{via}"


def could_decide(
    given: ExplainPacketSettings, seeing: Sequence[Firewall], packet: Packet, result: Verdict
) -> Hit | None:
    """Finds an earlier rule with another action, which only what was not given keeps from it."""
    for firewall in in_order(it for it in seeing if not it.audit and not result.failsafe):
        for rule in firewall.rules:
            if Hit(firewall, rule) == result.decided_by:
                return None
            match = rule.match if given.interface else replace(rule.match, interfaces=())
            by_address = match.destinations or match.destination_sets
            if by_address and packet.direction == "Egress" and not given.destination:
                match = replace(match, destinations=(), destination_sets=(), destination_names=())
            if rule.action != result.action and match.takes(packet):
                return Hit(firewall, rule)
    return None


def assumptions(
    resources: Sequence[NodeFirewall], seeing: Sequence[Firewall], packet: Packet, action: str
) -> Iterator[str]:
    """Lists what the verdict takes for granted."""
    if not resources:
        yield "this node has no NodeFirewall for its own traffic"
    rules = [
        it.match for each in seeing for it in each.rules if it.match.direction == packet.direction
    ]
    for each in resources:
        if bypassed := each.status.condition(BYPASSED):
            yield f"in firewall {firewall_name(each)}, {bypassed.message}"
    if not packet.interface and any(rule.interfaces for rule in rules):
        yield "rules that name interfaces are taken not to match: give --interface"
    if packet.destination.is_unspecified and any(
        it.destinations or it.destination_sets for it in rules
    ):
        yield "some rules name destinations, and the node's address is unknown: give --to"
    if packet.source.is_unspecified and any(it.sources or it.source_sets for it in rules):
        yield "some rules name sources, and the node's address is unknown: give --from"
    if packet.direction == "Egress" and action != "Allow" and not packet.from_pod:
        yield "the API server's load balancer passes too, where the agent or the kubelet uses one"


def assumptions_of_names(
    given: ExplainPacketSettings, seeing: Sequence[Firewall], packet: Packet, result: Verdict
) -> Iterator[str]:
    """Lists what the verdict takes for granted of the destination's name and address."""
    matches = [rule.match for each in seeing for rule in each.rules]
    deciding = result.decided_by.rule.match if result.decided_by else None
    if deciding and any(map(deciding.takes_name, packet.names)):
        yield "the name is taken to be freshly looked up, at a trusted resolver, and set by no team"
    if (
        packet.direction == "Egress"
        and not given.name
        and any(it.destination_names for it in matches)
    ):
        yield "rules by name are taken not to match: add --to NAME"
    if (
        given.name
        and not given.destination
        and any(it.destinations or it.destination_sets for it in matches)
    ):
        yield "rules that name some destinations are taken not to match: add --to ADDRESS"
