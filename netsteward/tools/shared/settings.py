"""The parsed flags of the tools.

A flag that a tool only lays over those of a running role is left out: `options.overrides` finds it.
"""

from typing import TYPE_CHECKING, TypedDict

from dataplane.address import Address

if TYPE_CHECKING:
    from api.meta import Key
    from dataplane.nft.model.rules import Direction, IpAddress, Protocol


class OutputFlags(TypedDict):
    output: str


class ConnectionFlags(TypedDict):
    kubeconfig: str | None
    context: str | None
    request_timeout: float


class ManagerSearchFlags(ConnectionFlags):
    manager_namespace: str | None


class NodeFlags(TypedDict):
    node: str


class CheckFlags(ManagerSearchFlags, OutputFlags):
    files: tuple[str, ...]
    diff: bool
    deleted: tuple[tuple[str, str], ...]
    cluster_domain: str
    cluster_domain_aliases: tuple[str, ...]
    dns_config_map: "Key"


class CleanupFlags(ManagerSearchFlags):
    parts: tuple[str, ...]
    all: bool
    yes: bool
    image: str | None
    image_pull_secrets: tuple[str, ...]
    namespace: str
    timeout: float
    skip_nodes: bool


class StatusFlags(ManagerSearchFlags, OutputFlags):
    all: bool


class TakeoverFlags(ManagerSearchFlags, OutputFlags):
    direct: bool
    names: tuple[str, ...]
    accept_differences: bool
    timeout: float


class CompareFlags(ManagerSearchFlags, OutputFlags):
    servers: tuple[Address, ...]
    timeout: float
    corefiles: tuple[str, ...]
    names: tuple[str, ...]
    ignore_known: bool


class ImportFlags(OutputFlags):
    corefile: tuple[str, ...]
    strict: bool
    dns_config_map: "Key"


class LiveFlags(ManagerSearchFlags, OutputFlags):
    replica: tuple[Address, ...]
    duration: float


class TopFlags(LiveFlags):
    by: str
    limit: int


class TapFlags(LiveFlags):
    pod: "Key | None"
    namespace: str | None
    name: str
    rcodes: list[int]


class ExplainDnsFlags(ManagerSearchFlags, OutputFlags):
    name: str
    type: str | None
    namespace: str | None
    ndots: int
    pod: "Key | None"
    live: bool
    replica: tuple[Address, ...]


class ExplainEgressFlags(ConnectionFlags, OutputFlags):
    egress: "Key"
    dial: bool
    relay: tuple[Address, ...]


class ExplainPacketFlags(ConnectionFlags, OutputFlags, NodeFlags):
    source: "IpAddress | None"
    destination: "IpAddress | None"
    port: int | None
    protocol: "Protocol"
    protocol_number: int | None
    direction: "Direction"
    interface: str | None
    source_port: int | None
    icmp_type: int | None
    icmp_code: int


class WhichFlowsFlags(ConnectionFlags, OutputFlags):
    nodes: tuple[str, ...]
    agents: tuple[Address, ...]
    firewalls: tuple[str, ...]


class FlowsFlags(WhichFlowsFlags):
    limit: int | None
