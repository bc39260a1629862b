"""A firewall's rules, as ClusterFirewalls and NodeFirewalls hold them."""

from functools import cached_property
from typing import Annotated, ClassVar, Literal

import msgspec

from api.meta import Json, Model
from api.schema import Field, Rule
from api.selector import Labels
from api.sharing import shared

MAX_RULES = 1000
MAX_ENTRIES = 20_000
"""Of the longest addresses, this many leave room for a full status in what etcd accepts."""
PROTOCOL_NUMBERS = {"IGMP": 2, "IPIP": 4, "GRE": 47, "ESP": 50, "AH": 51, "OSPF": 89, "VRRP": 112}
"""The protocols that a NodeFirewall holds by number."""

LISTS = "ports", "sources", "destinations", "interfaces"
_PORT = "([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
INTERFACE = "^[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}$|^[A-Za-z0-9_][A-Za-z0-9_.-]{0,13}[*]$"
_SET_NAME = "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"

Port = Annotated[int | str, Field(minimum=1, maximum=65535, pattern=f"^{_PORT}(-{_PORT})?$")]
# Formats and not CEL: no CEL rule fits the API server's cost budget for lists of this size.
AddressRange = Annotated[
    str, Field(maxLength=49, anyOf=[{"format": "cidr"}, {"format": "ipv4"}, {"format": "ipv6"}])
]
_GUARD_TEXT = "needs a newer netsteward agent"
Interface = Annotated[str, Field(pattern=f"{INTERFACE}|^{_GUARD_TEXT}$")]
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


class FirewallRule(Model, weakref=True, gc=True):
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

    validations: ClassVar = (
        Rule(
            "!has(self.ports) || size(self.ports) == 0 || self.protocol in ['TCP', 'UDP', 'SCTP']",
            "ports need protocol TCP, UDP or SCTP",
            lambda rule: not rule.get("ports") or rule["protocol"] in ("TCP", "UDP", "SCTP"),
        ),
        Rule(
            "!has(self.icmpTypes) || size(self.icmpTypes) == 0"
            " || self.protocol in ['ICMP', 'ICMPv6']",
            "icmpTypes need protocol ICMP or ICMPv6",
            lambda rule: not rule.get("icmpTypes") or rule["protocol"] in ("ICMP", "ICMPv6"),
        ),
        Rule(
            "!has(self.protocolNumber) || self.protocol == 'Any'",
            "give protocol or protocolNumber, not both",
            lambda rule: "protocolNumber" not in rule or rule["protocol"] == "Any",
        ),
    )

    def __hash__(self) -> int:
        return hash((self.name, self.ports, self.sources, self.destinations))

    @property
    def sets(self) -> tuple[str, ...]:
        return self.source_sets + self.destination_sets


GUARD = FirewallRule("needs-newer-agent", "Allow", interfaces=(_GUARD_TEXT,))
"""A stored NodeFirewall may end in this marker. It is no rule, and is dropped in decoding."""


class ClusterRule(FirewallRule, dict=True):
    """A rule, and the nodes that it is for. An empty field matches every packet."""

    node_selector: Annotated[
        Labels,
        Field("Labels that must all be present and equal. Empty selects all.", maxProperties=32),
    ] = msgspec.field(default_factory=dict)

    @cached_property
    def for_nodes(self) -> FirewallRule:
        """The rule as a NodeFirewall holds it. The two then share their lists in memory."""
        fields = {name: getattr(self, name) for name in FirewallRule.__struct_fields__}
        fields["log"] = self.log or None
        if self.protocol in PROTOCOL_NUMBERS:
            fields |= {"protocol": "Any", "protocol_number": PROTOCOL_NUMBERS[self.protocol]}
        rule = shared(FirewallRule(**fields))
        for name in LISTS:
            setattr(self, name, getattr(rule, name))
        return rule


def ordered_rules(spare: int = 0) -> Field:
    """The schema of a list of rules, with room for `spare` rules of one entry past its limits."""

    def within_limit(rules: list[Json]) -> bool:
        entries = sum(len(rule.get(field, ())) for rule in rules for field in LISTS)
        return entries <= MAX_ENTRIES + spare

    entries = " + ".join(f"(has(r.{field}) ? size(r.{field}) : 0)" for field in LISTS)
    return Field(
        "In order: the first match decides, and a packet that matches none passes.",
        Rule(
            f"self.map(r, {entries}).sum() <= {MAX_ENTRIES + spare}",
            f"at most {MAX_ENTRIES} addresses, ports and interfaces in all: split the firewall",
            within_limit,
        ),
        maxItems=MAX_RULES + spare,
    )
