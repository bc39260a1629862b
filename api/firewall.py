"""ClusterFirewall, and the NodeFirewalls that it is fanned out to."""

import hashlib
import ipaddress
import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Annotated, ClassVar, Literal

import msgspec

from api.crd import Column, CustomResource
from api.kind import Kind
from api.meta import Json, Model, Object
from api.rollout import Rollout, RolloutStatus
from api.schema import Field, Rule, keyed_by
from api.selector import Labels, LabelSelector
from api.sharing import share_text, shared
from api.status import InventoryStatus, Status

CLUSTER_FIREWALL = Kind(
    "netsteward.dev", "v1alpha1", "ClusterFirewall", "clusterfirewalls", namespaced=False
)
NODE_FIREWALL = Kind(
    "netsteward.dev", "v1alpha1", "NodeFirewall", "nodefirewalls", namespaced=False
)
FINALIZER = "netsteward.dev/firewall"
ENFORCED = "Enforced"
BYPASSED = "Bypassed"
"""A NodeFirewall has this condition while a rule names a port that it cannot close."""
MAX_RULES = 1000
MAX_ENTRIES = 20_000
"""Of the longest addresses, this many leave room for a full status in what etcd accepts."""
RULES_VERSION = 2
"""Version 2 added sets, IP protocols, ICMP types, interface prefixes and `log`."""
PROTOCOL_NUMBERS = {"IGMP": 2, "IPIP": 4, "GRE": 47, "ESP": 50, "AH": 51, "OSPF": 89, "VRRP": 112}
"""The protocols that a NodeFirewall holds by number."""

_LISTS = "ports", "sources", "destinations", "interfaces"
_WITH_PORTS = "TCP", "UDP", "SCTP"
_PORTS_NEED = "ports need protocol TCP, UDP or SCTP"
_WITH_TYPES = "ICMP", "ICMPv6"
_TYPES_NEED = "icmpTypes need protocol ICMP or ICMPv6"
_NUMBER_NEEDS = "give protocol or protocolNumber, not both"
_PORT = "([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
_INTERFACE = "^[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}$|^[A-Za-z0-9_][A-Za-z0-9_.-]{0,13}[*]$"
_SET_NAME = "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"

Port = Annotated[int | str, Field(minimum=1, maximum=65535, pattern=f"^{_PORT}(-{_PORT})?$")]
# Formats and not CEL: no CEL rule fits the API server's cost budget for lists of this size.
AddressRange = Annotated[
    str, Field(maxLength=49, anyOf=[{"format": "cidr"}, {"format": "ipv4"}, {"format": "ipv6"}])
]
Address = AddressRange  # its released name
_GUARD_TEXT = "needs a newer netsteward agent"
Interface = Annotated[str, Field(pattern=f"{_INTERFACE}|^{_GUARD_TEXT}$")]
SetName = Annotated[str, Field(maxLength=253, pattern=_SET_NAME)]
Byte = Annotated[int, Field(minimum=0, maximum=255)]
Protocol = Literal[
    "TCP", "UDP", "SCTP", "ICMP", "ICMPv6", "Any",
    "IPIP", "GRE", "ESP", "AH", "VRRP", "OSPF", "IGMP",
]  # fmt: skip
Priority = Annotated[
    int,
    Field("Order between firewalls: lower first, then by name.", minimum=-(10**6), maximum=10**6),
]
Mode = Annotated[Literal["Enforce", "Audit"], Field("Audit counts and logs, and drops nothing.")]


class _Version2(Model, kw_only=True, weakref=True, gc=True):
    """Keyword-only, so that these come after the positional fields of every kind of rule."""

    source_sets: Annotated[
        tuple[SetName, ...], Field("AddressSets that add to sources.", maxItems=8)
    ] = ()
    destination_sets: Annotated[
        tuple[SetName, ...], Field("AddressSets that add to destinations.", maxItems=8)
    ] = ()
    protocol_number: Annotated[
        Byte | None, Field("An IP protocol that `protocol` has no name for.")
    ] = None
    icmp_types: Annotated[
        tuple[Byte, ...], Field("Such as 8, for ping. Need ICMP or ICMPv6.", maxItems=32)
    ] = ()
    log: Annotated[bool | None, Field("Write matches to the kernel's log, at a limited rate.")] = (
        None
    )


class FirewallRule(_Version2):
    """Decides the packets that match all of its fields. An empty field matches every packet."""

    name: Annotated[
        str,
        Field(
            "Names the rule in status, metrics and logs.",
            maxLength=63,
            pattern="^[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?$",
        ),
    ]
    action: Annotated[
        Literal["Allow", "Deny", "Reject"], Field("Deny drops in silence; Reject tells the sender.")
    ]
    direction: Annotated[Literal["Ingress", "Egress"], Field("To the node, or from it.")] = (
        "Ingress"
    )
    protocol: Annotated[Protocol, Field("The protocol that IP carries.")] = "Any"
    ports: Annotated[
        tuple[Port, ...],
        Field('Destination ports, such as 22 or "8000-8100". Need TCP, UDP or SCTP.', maxItems=256),
    ] = ()
    sources: Annotated[
        tuple[AddressRange, ...],
        Field("Source ranges. A bare address is one host.", maxItems=MAX_ENTRIES),
    ] = ()
    destinations: Annotated[
        tuple[AddressRange, ...],
        Field("Destination ranges. A bare address is one host.", maxItems=MAX_ENTRIES),
    ] = ()
    interfaces: Annotated[
        tuple[Interface, ...],
        Field('The interfaces that packets enter or leave by. "cali*" is a prefix.', maxItems=64),
    ] = ()

    validations: ClassVar = (
        Rule(
            "!has(self.ports) || size(self.ports) == 0 || self.protocol in ['TCP', 'UDP', 'SCTP']",
            _PORTS_NEED,
            lambda rule: not rule.get("ports") or rule["protocol"] in _WITH_PORTS,
        ),
        Rule(
            "!has(self.icmpTypes) || size(self.icmpTypes) == 0"
            " || self.protocol in ['ICMP', 'ICMPv6']",
            _TYPES_NEED,
            lambda rule: not rule.get("icmpTypes") or rule["protocol"] in _WITH_TYPES,
        ),
        Rule(
            "!has(self.protocolNumber) || self.protocol == 'Any'",
            _NUMBER_NEEDS,
            lambda rule: "protocolNumber" not in rule or rule["protocol"] == "Any",
        ),
    )

    def __hash__(self) -> int:
        return hash((self.name, self.ports, self.sources, self.destinations))

    @property
    def sets(self) -> tuple[str, ...]:
        return self.source_sets + self.destination_sets


_GUARD = FirewallRule("needs-newer-agent", "Allow", interfaces=(_GUARD_TEXT,))
"""A stored NodeFirewall may end in this marker. It is no rule, and is dropped in decoding."""


class ClusterRule(FirewallRule, dict=True):
    """A rule, and the nodes that it is for. An empty field matches every packet."""

    node_selector: Annotated[
        Labels,
        Field("Labels that must all be present and equal. Empty selects all.", maxProperties=32),
    ] = msgspec.field(default_factory=dict)

    @cached_property
    def for_nodes(self) -> FirewallRule:
        """As a NodeFirewall holds it. From here on, the two use the same lists in memory."""
        fields = {name: getattr(self, name) for name in FirewallRule.__struct_fields__}
        fields["log"] = self.log or None
        if self.protocol in PROTOCOL_NUMBERS:
            fields |= {"protocol": "Any", "protocol_number": PROTOCOL_NUMBERS[self.protocol]}
        rule = shared(FirewallRule(**fields))
        for name in _LISTS:
            setattr(self, name, getattr(rule, name))
        return rule


def _ordered_rules(spare: int = 0) -> Field:
    def within_limit(rules: list[Json]) -> bool:
        entries = sum(len(rule.get(field, ())) for rule in rules for field in _LISTS)
        return entries <= MAX_ENTRIES + spare

    entries = " + ".join(f"(has(r.{field}) ? size(r.{field}) : 0)" for field in _LISTS)
    return Field(
        "In order: the first match decides, and a packet that matches none passes.",
        Rule(
            f"self.map(r, {entries}).sum() <= {MAX_ENTRIES + spare}",
            f"at most {MAX_ENTRIES} addresses, ports and interfaces in all: split the firewall",
            within_limit,
        ),
        maxItems=MAX_RULES + spare,
    )


class ClusterFirewallSpec(Model):
    """The rules, and how they are applied."""

    priority: Priority = 100
    mode: Mode = "Enforce"
    suspend: Annotated[bool, Field("Leave the NodeFirewalls as they are until unset.")] = False
    cluster_rules: Annotated[tuple[ClusterRule, ...], _ordered_rules(), keyed_by("name")] = ()
    node_selector: Annotated[
        LabelSelector | None,
        Field("The nodes that the whole firewall is for. A rule's own selector narrows it."),
    ] = None
    rollout: Rollout | None = None

    def __post_init__(self) -> None:
        self.cluster_rules = tuple(map(shared, self.cluster_rules))

    @property
    def sets(self) -> set[str]:
        return {name for rule in self.cluster_rules for name in rule.sets}


class NodeCounts(Model):
    """How far the rules have come."""

    matched: Annotated[int, Field("Nodes that at least one rule selects.")]
    enforced: Annotated[int, Field("Of those, the nodes that are known to hold the current rules.")]


class Usage(Model):
    """What this firewall counts towards the limits over all firewalls."""

    firewalls: Annotated[int, Field("One, if it has rules in force.")] = 0
    rules: Annotated[int, Field("Its rules.")] = 0
    entries: Annotated[int, Field("Addresses, ports and all other items of lists.")] = 0
    node_firewalls: Annotated[int, Field("Its NodeFirewalls.")] = 0
    rules_on_nodes: Annotated[int, Field("Its rules, summed over its nodes.")] = 0
    bytes_on_nodes: Annotated[int, Field("The size of its rules, summed over its nodes.")] = 0


class ClusterFirewallStatus(InventoryStatus):
    """What the controller last observed."""

    nodes: NodeCounts | None = None
    revision: Annotated[
        str, Field("A digest of the last good rules, which a node that joins gets.")
    ] = ""
    rollout: RolloutStatus | None = None
    usage: Usage | None = None


class ClusterFirewall(Object):
    """Firewall rules for the nodes of the cluster, selected by label."""

    spec: ClusterFirewallSpec
    status: ClusterFirewallStatus = msgspec.field(default_factory=ClusterFirewallStatus)


class NodeFirewallSpec(Model):
    """The rules of one ClusterFirewall that select one node."""

    node_name: Annotated[str, Field("The node.", minLength=1, maxLength=253)]
    priority: Priority = 100
    mode: Mode = "Enforce"
    rules: Annotated[tuple[FirewallRule, ...], _ordered_rules(spare=1)] = ()  # for the guard

    def __post_init__(self) -> None:
        rules = self.rules[:-1] if self.rules[-1:] == (_GUARD,) else self.rules
        self.rules = _shared_list(tuple(map(shared, rules)))

    def digest(self) -> str:
        """Names the rules by their content. Every release must arrive at the same name."""
        content = msgspec.json.encode((self.priority, self.mode, self.rules), order="sorted")
        return hashlib.sha256(content).hexdigest()[:16]


@lru_cache(maxsize=4)
def _shared_list(rules: tuple[FirewallRule, ...]) -> tuple[FirewallRule, ...]:
    """The first equal value seen, so that a cache holds the rules of 5,000 nodes once."""
    return rules


class AgentPod(Model):
    """The pod that an agent runs in."""

    namespace: Annotated[str, Field("Its namespace.", maxLength=63)]
    name: Annotated[str, Field("Its name.", maxLength=253)]
    uid: Annotated[str, Field("Its UID.", maxLength=64)] = ""


class Reporter(Model, weakref=True, gc=True):
    """The agent that wrote this status. The status counts only while these facts still hold."""

    boot_id: Annotated[
        str, Field("The kernel's boot id. A reboot changes it, and empties nftables.", maxLength=64)
    ] = msgspec.field(default="", name="bootID")
    pod: Annotated[AgentPod | None, Field("Absent if the agent runs outside a pod.")] = None
    rules_version: Annotated[
        int, Field("The newest version of the rule format that the agent understands.")
    ] = 1

    def __hash__(self) -> int:
        return hash((self.boot_id, self.pod and self.pod.name))


class NodeFirewallStatus(Status):
    """What the node's agent last observed. Ready means that this generation is in the kernel."""

    overridden_rules: Annotated[
        tuple[str, ...], Field("Deny and Reject rules that match traffic which a failsafe passes.")
    ] = ()
    agent: Reporter | None = None
    rules_digest: Annotated[
        str, Field("A digest of the priority, mode and rules that are in the kernel.", maxLength=64)
    ] = ""


class NodeFirewall(Object):
    """One node's share of a ClusterFirewall. Edit that one: changes made here are undone."""

    spec: NodeFirewallSpec
    status: NodeFirewallStatus = msgspec.field(default_factory=NodeFirewallStatus)

    def __post_init__(self) -> None:
        share_text(*self.metadata.owner_references, self.status, *self.status.conditions)
        if self.status.agent:  # the same in each firewall of a node
            self.status.agent = shared(self.status.agent)


CLUSTER_FIREWALL_CRD = CustomResource(
    CLUSTER_FIREWALL,
    ClusterFirewall,
    short_names=("cfw",),
    columns=(
        Column("Mode", ".spec.mode"),
        Column("Nodes", ".status.nodes.matched", "integer"),
        Column("Enforced", ".status.nodes.enforced", "integer"),
        Column("Rollout", ".status.rollout.progress"),
    ),
)
NODE_FIREWALL_CRD = CustomResource(
    NODE_FIREWALL,
    NodeFirewall,
    short_names=("nfw",),
    columns=(Column("Node", ".spec.nodeName"),),
    selectable_fields=(".spec.nodeName",),
)


def port_range(port: int | str) -> tuple[int, int]:
    """The first and last port of `22` or `"8000-8100"`."""
    first, _, last = str(port).partition("-")
    low, high = int(first), int(last or first)
    if not 1 <= low <= high <= 65535:
        raise ValueError(f"{port!r} is not a port, or a rising range, within 1-65535")
    return low, high


def network(address: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    """The range that an entry of `sources` or `destinations` stands for."""
    try:
        if "%" in address:
            raise ValueError("a zone")
        if ":" not in address:
            return ipaddress.IPv4Network(address, strict=False)
        found = ipaddress.IPv6Network(address, strict=False)
    except ValueError:
        raise ValueError(f"{address!r} is not an IP address or a CIDR range") from None
    # No packet carries ::ffff:192.0.2.1, but logs of dual-stack servers spell IPv4 that way.
    mapped = found.network_address.ipv4_mapped
    return ipaddress.IPv4Network((mapped, found.prefixlen - 96)) if mapped else found


def rule_faults(rules: Sequence[FirewallRule], path: str) -> Iterator[str]:
    """Each fault as `path: cause`. Admission cannot afford some checks, and a CRD may be older."""
    return filter(None, rule_checks(rules, path))


def rule_checks(rules: Sequence[FirewallRule], path: str) -> Iterator[str | None]:
    """A fault or None for each entry, so that a caller can pause between them."""
    parsers = port_range, network, network, _interface
    for position, rule in enumerate(rules):
        if rule.ports and rule.protocol not in _WITH_PORTS:
            yield f"{path}[{position}]: {_PORTS_NEED}"
        if rule.icmp_types and rule.protocol not in _WITH_TYPES:
            yield f"{path}[{position}]: {_TYPES_NEED}"
        if rule.protocol_number is not None and rule.protocol != "Any":
            yield f"{path}[{position}]: {_NUMBER_NEEDS}"
        for field, parse in zip(_LISTS, parsers, strict=True):
            for index, value in enumerate(getattr(rule, field)):
                try:
                    parse(value)
                except ValueError as error:
                    yield f"{path}[{position}].{field}[{index}]: {error}"
                else:
                    yield None


def _interface(name: str) -> str:
    if not re.fullmatch(_INTERFACE, name):
        raise ValueError(f"{name!r} is not the name of an interface")
    return name
