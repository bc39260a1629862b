"""A firewall's rules, as ClusterFirewalls and NodeFirewalls hold them."""

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, ClassVar, Literal

import msgspec

from api.firewall.pods import CLUSTER_SET, PodSelector
from api.meta import Json, Model
from api.schema import Field, Rule, RuleName
from api.selector import Labels
from api.sharing import shared

MAX_RULES = 1000
MAX_ENTRIES = 20_000
"""Of the longest addresses, this many leave room for a full status in what etcd accepts."""
PROTOCOL_NUMBERS = {"IGMP": 2, "IPIP": 4, "GRE": 47, "ESP": 50, "AH": 51, "OSPF": 89, "VRRP": 112}
"""The protocols that a NodeFirewall holds by number."""

LISTS = {"ports": 1, "sources": 1, "destinations": 1, "interfaces": 1, "destinationNames": 5}
"""The lists that count towards that, with the weight of an entry."""
_PORT = "([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
INTERFACE = "^[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}$|^[A-Za-z0-9_][A-Za-z0-9_.-]{0,13}[*]$"
DNS_NAME = r"^(\*\.)?[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?$"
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
Pods = Annotated[
    PodSelector | None,
    Field("Makes the rules see these pods' connections out of the cluster, and not the node's."),
]
Mode = Annotated[Literal["Enforce", "Audit"], Field("Audit counts and logs, and drops nothing.")]


class FirewallRule(Model, weakref=True, gc=True):
    """Decides the packets that match all of its fields. An empty field matches every packet."""

    name: RuleName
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
    destination_names: Annotated[
        tuple[Annotated[str, Field(maxLength=254, pattern=DNS_NAME)], ...],
        Field(
            'DNS names whose addresses add to destinations. "*.example.com" is every name below.',
            minItems=1,  # a list that a template left empty must not allow every destination
            maxItems=256,
        ),
    ] = ()
    pods: Annotated[PodSelector | None, Field("Narrows the firewall's pods for this rule.")] = None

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
        Rule(
            "!has(self.destinationNames) || (self.action == 'Allow' && self.direction == 'Egress')",
            "destinationNames need action Allow and direction Egress",
            lambda rule: (
                "destinationNames" not in rule
                or (rule["action"], rule["direction"]) == ("Allow", "Egress")
            ),
        ),
        Rule(
            "!has(self.pods) || !(has(self.sources) || has(self.sourceSets))",
            "give pods, or sources and sourceSets, not both",
            lambda rule: "pods" not in rule or not rule.keys() & {"sources", "sourceSets"},
        ),
    )

    def __hash__(self) -> int:
        return hash(
            (self.name, self.ports, self.sources, self.destinations, self.destination_names)
        )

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
        for name in ("ports", "sources", "destinations", "interfaces", "destination_names"):
            setattr(self, name, getattr(rule, name))
        return rule


def ordered_rules(spare: int = 0) -> Field:
    """The schema of a list of rules, with room for `spare` rules of one entry past its limits."""

    def within_limit(rules: list[Json]) -> bool:
        entries = sum(n * len(rule.get(it, ())) for rule in rules for it, n in LISTS.items())
        return entries <= MAX_ENTRIES + spare

    entries = " + ".join(f"(has(r.{it}) ? {n} * size(r.{it}) : 0)" for it, n in LISTS.items())
    return Field(
        "In order: the first match decides, and a packet that matches none passes.",
        Rule(
            f"self.map(r, {entries}).sum() <= {MAX_ENTRIES + spare}",
            f"at most {MAX_ENTRIES} addresses, ports and interfaces in all, with a name counting "
            "as 5: split the firewall",
            within_limit,
        ),
        maxItems=MAX_RULES + spare,
    )


def pod_validations(rules: str) -> tuple[Rule, ...]:
    """What must hold between a spec's `pods` and its list of rules, which has this name."""
    return (
        Rule(
            f"!has(self.pods) || !has(self.{rules})"
            f" || self.{rules}.all(r, r.direction == 'Egress')",
            "with pods, every rule needs direction Egress",
            lambda spec: (
                "pods" not in spec or all(it["direction"] == "Egress" for it in spec.get(rules, ()))
            ),
        ),
        Rule(
            f"has(self.pods) || !has(self.{rules}) || self.{rules}.all(r, !has(r.pods))",
            "a rule's pods narrow those of the firewall: give spec.pods too",
            lambda spec: "pods" in spec or all("pods" not in it for it in spec.get(rules, ())),
        ),
    )


def sets_needed(rules: Iterable[FirewallRule], pods: PodSelector | None) -> frozenset[str]:
    """The AddressSets without which a firewall cannot be loaded."""
    named = frozenset(name for rule in rules for name in rule.sets)
    return named | {CLUSTER_SET} if pods else named
