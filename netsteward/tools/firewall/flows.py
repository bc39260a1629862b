"""What each Deny and Reject rule caught, summed over the fleet."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import NamedTuple

import click

from api.kind import POD
from api.wording import some, some_names
from controllers.agent.flows import Flows
from controllers.firewall.watches import AGENT_PODS
from dataplane.nft.model.rules import IpAddress
from manager.kube.client import Client
from manager.kube.watch import Watch
from netsteward.tools.firewall.directory import Directory, read_directory
from netsteward.tools.firewall.pods import PodGroup
from netsteward.tools.firewall.ports import Port
from netsteward.tools.firewall.settings import WhichFlowsSettings
from netsteward.tools.shared import debug, output
from netsteward.tools.shared.command import with_cluster
from netsteward.tools.shared.objects import Pod
from netsteward.tools.shared.output import Report, count

_ANY_ADDRESS = ip_address("::")
_BATCH = 128  # so that the reports of a large fleet are not all held at once


class FlowKey(NamedTuple):
    """Flows that differ only in the node that saw them."""

    firewall: str
    rule: str
    action: str
    mode: str
    direction: str
    peer: IpAddress
    """The source for Ingress, the destination for Egress."""
    port: Port
    pod: str
    """The sender as namespace/name, in a firewall for pods."""
    names: tuple[str, ...]
    """What the sender looked up, and so came to the peer."""


@dataclass
class Tally:
    packets: int = 0
    bytes: int = 0
    nodes: set[str] = field(default_factory=set)


class Overflow(Report):
    node: str
    firewall: str
    packets: int


@dataclass
class FleetFlows:
    flows: dict[FlowKey, Tally] = field(default_factory=dict)
    overflow: list[Overflow] = field(default_factory=list)
    groups: dict[str, PodGroup] = field(default_factory=dict)
    """The workload of each sending pod, which may have gone by now."""
    agents: int = 0
    unreadable: list[str] = field(default_factory=list)

    def add(self, report: Flows, firewalls: tuple[str, ...] = ()) -> None:
        self.agents += 1
        for pod, labels in report.pods.items():
            self.groups[pod] = PodGroup.of(pod.partition("/")[0], labels)
        for it in report.flows:
            if firewalls and it.firewall not in firewalls:
                continue
            peer = ip_address(it.source if it.direction == "Ingress" else it.destination)
            port = Port(it.protocol_number, it.icmp_type if it.port is None else it.port)
            rule = it.firewall, it.rule, it.action, it.mode, it.direction
            key = FlowKey(*rule, peer, port, it.pod, tuple(it.names))
            tally = self.flows.setdefault(key, Tally())
            tally.packets += it.packets
            tally.bytes += it.bytes
            tally.nodes.add(report.node)
        self.overflow += (
            Overflow(report.node, it.firewall, it.packets)
            for it in report.overflow
            if not firewalls or it.firewall in firewalls
        )

    @property
    def gaps(self) -> list[str]:
        """Why there may be more flows than these."""
        gaps = []
        for name in sorted({each.firewall for each in self.overflow}):
            lost = {each.node: each.packets for each in self.overflow if each.firewall == name}
            gaps.append(
                f"firewall {name} caught {count(sum(lost.values()), 'more packet')} than are "
                f"listed: its table of flows is full on {some_names(lost)}"
            )
        if self.unreadable:
            agents = count(len(self.unreadable), "agent")
            gaps.append(f"{agents} could not be read: {some_names(self.unreadable)}")
        return gaps


class Row(Report):
    firewall: str
    rule: str
    action: str
    mode: str
    direction: str
    source: str | None
    """None where it is the node itself or `pod`, as `destination` is for Ingress."""
    destination: str | None
    peer: str
    """Who has that address, if it is known."""
    protocol: str
    protocol_number: int
    port: int | None
    icmp_type: int | None
    service: str
    packets: int
    bytes: int
    nodes: list[str]
    pod: str
    names: list[str]
    other_destinations: list[str]
    """The further addresses that those names led to. The counts include them."""

    def cells(self) -> tuple[object, ...]:
        address = self.source or self.destination
        if self.names:
            far, known_as = some_names(self.names), some([address, *self.other_destinations], 1)
        else:
            far, known_as = str(address), self.peer
        who = f"{self.pod} {'from' if self.source else 'to'} {far}".lstrip()
        port = Port(self.protocol_number, self.icmp_type if self.port is None else self.port)
        return (
            f"{self.firewall}/{self.rule}",
            f"would {self.action}" if self.mode == "Audit" else self.action,
            f"{who} ({known_as})" if known_as else who,
            f"{port} ({self.service})" if self.service else port,
            self.packets,
            some_names(self.nodes),
        )


class FlowReport(Report):
    agents: int
    flows: list[Row]
    overflow: list[Overflow]
    unreadable: list[str]
    notes: list[str]

    def show(self) -> None:
        headers = "RULE", "VERDICT", "PEER", "TRAFFIC", "PACKETS", "NODES"
        output.table(headers, (row.cells() for row in self.flows))
        if not self.flows:
            output.line(f"No rule has caught a packet on the {count(self.agents, 'node')} read.")
        output.fields(("Note", note) for note in self.notes)


def read_with_names(flags: WhichFlowsSettings) -> tuple[FleetFlows, Directory]:
    """Reads the flows, and who has their addresses. With --agent, no cluster need answer."""

    async def from_pods(client: Client) -> tuple[FleetFlows, Directory]:
        return await read_flows(client, flags), await read_directory(client)

    if not flags.agents:
        return with_cluster(flags, from_pods)
    seen = asyncio.run(read_flows(None, flags))
    try:
        return seen, with_cluster(flags, read_directory)
    except click.ClickException as error:
        return seen, Directory(notes=[f"peers have no names: {error.message}"])


async def read_flows(client: Client | None, flags: WhichFlowsSettings) -> FleetFlows:
    """Sums the flows of the agents that --agent names, or else of the cluster's."""
    targets = [debug.Target(address) for address in flags.agents]
    nodes = set(flags.nodes)
    if client and not targets:
        found = await debug.find_targets(client, "agent", Watch(POD, Pod, labels=AGENT_PODS.labels))
        targets = [each for each in found if not nodes or each.node in nodes]
        if missing := nodes - {each.node for each in targets}:
            output.fail(f"no agent's pod runs on {some_names(missing)}")
        if not targets:
            output.fail("no agent's pod runs; for an agent outside a pod, give --agent HOST:PORT")
    seen = FleetFlows()
    for start in range(0, len(targets), _BATCH):
        for report in await debug.read_views(targets[start : start + _BATCH], "/flows", Flows):
            if isinstance(report, debug.Unreadable):
                seen.unreadable.append(str(report))
            elif not nodes or report.node in nodes:
                seen.add(report, flags.firewalls)
    if not seen.agents:
        output.fail(
            some_names(seen.unreadable) or f"none of these agents is on {some_names(nodes)}"
        )
    return seen


def flow_report(seen: FleetFlows, directory: Directory, limit: int) -> FlowReport:
    """Lists the busiest flows first, a name's addresses as one. A `limit` of 0 is none."""
    alike: dict[FlowKey, dict[FlowKey, Tally]] = defaultdict(dict)
    for key, tally in sorted(seen.flows.items(), key=lambda it: (-it[1].packets, str(it[0]))):
        alike[key._replace(peer=_ANY_ADDRESS) if key.names else key][key] = tally
    busiest = sorted(alike.values(), key=lambda flows: -sum(it.packets for it in flows.values()))
    rows = [_row(flows, directory) for flows in busiest[: limit or None]]
    notes = [*seen.gaps, *directory.notes]
    if hidden := len(busiest) - len(rows):
        notes.append(f"{count(hidden, 'quieter flow')} not shown: --limit 0 shows all")
    return FlowReport(seen.agents, rows, seen.overflow, seen.unreadable, notes)


def _row(flows: dict[FlowKey, Tally], directory: Directory) -> Row:
    (caught, *others), tallies = flows, flows.values()
    port, ingress = caught.port, caught.direction == "Ingress"
    return Row(
        *caught[:5],
        source=str(caught.peer) if ingress else None,
        destination=None if ingress else str(caught.peer),
        peer=str(directory.holder(caught.peer) or ""),
        protocol=port.protocol,
        protocol_number=port.protocol_number,
        port=None if port.is_icmp else port.number,
        icmp_type=port.number if port.is_icmp else None,
        service=port.name,
        packets=sum(each.packets for each in tallies),
        bytes=sum(each.bytes for each in tallies),
        nodes=sorted({node for each in tallies for node in each.nodes}),
        pod=caught.pod,
        names=list(caught.names),
        other_destinations=[str(each.peer) for each in others],
    )
