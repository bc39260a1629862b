"""The fields of a ClusterDNSPolicy and of a DNSPolicy, and what admission asks of them."""

from typing import Annotated, ClassVar, Literal

import msgspec

from api.crd import Column, CustomResource
from api.dnspolicy.parse import ANY_NAMES, MAX_RECORDS, regex_is_valid, regex_takes_every_name
from api.firewall.rule import AddressRange
from api.kind import Kind
from api.meta import Json, Key, Model, Object
from api.names import LABEL_OF_ANY_LENGTH
from api.schema import Field, Rule, RuleName, keyed_by
from api.status import Status

MAX_RULES = 2000
MAX_ENTRIES = 10_000
"""In one list of a rule's match."""
MAX_ZONE_CHARACTERS = 256 * 1024
ACTIONS = "pass", "rewrite", "answer", "zone", "forward", "dns64", "ttl", "discover"
TEAM_ACTIONS = "pass", "rewrite", "answer", "zone"
MAX_TEAM_RULES = 64
"""In all DNSPolicies of a namespace."""
SAY_EVERY_NAME = 'this rule would take every name; if you mean that, say domains: ["."]'

_DNS_LABEL = "[A-Za-z0-9_-]{1,63}"
_NAME = rf"{_DNS_LABEL}(\.{_DNS_LABEL})*\.?"
_NARROWING = "names", "domains", "types", "namespaces", "sources"

NamePattern = Annotated[str, Field(maxLength=254, pattern=rf"^(\*\.)?{_NAME}$")]
Domain = Annotated[str, Field(maxLength=254, pattern=rf"^(\.|{_NAME})$")]
RecordType = Annotated[str, Field(maxLength=16, pattern="^[A-Za-z][A-Za-z0-9-]*$")]
NamespaceName = Annotated[str, Field(maxLength=63, pattern=f"^{LABEL_OF_ANY_LENGTH}$")]
_TTL = Field(minimum=0, maximum=604800)
Seconds = Annotated[int | None, Field(minimum=0, maximum=86400)]


def _list(description: str, most: int = MAX_ENTRIES) -> Field:
    """Describes a list that is never empty: a template's slip must not widen its rule."""
    return Field(description, minItems=1, maxItems=most)


def _narrows(match: Json) -> bool:
    if any(field in match for field in _NARROWING):
        return True
    return "regex" in match and not regex_takes_every_name(match["regex"])


_HAS_NARROWING = " || ".join(f"has(self.{field})" for field in _NARROWING)
_FITS_ANY_NAME = " && ".join(f"'{name}'.matches(self.regex)" for name in ANY_NAMES)


class Match(Model):
    """The queries that a rule takes: those that fit every field, and any one entry of a list."""

    names: Annotated[
        tuple[NamePattern, ...], _list("Exact names, or *.NAME for every name below NAME.")
    ] = ()
    domains: Annotated[
        tuple[Domain, ...], _list('Each domain and all names below it. "." is every name.')
    ] = ()
    regex: Annotated[
        str,
        Field(
            "An RE2 expression, searched for in the lower-case name with its final dot.",
            Rule("'.'.matches(self) in [true, false]", "is not a valid regex", regex_is_valid),
            minLength=1,
            maxLength=512,
        ),
    ] = ""
    types: Annotated[tuple[RecordType, ...], _list("Record types, such as AAAA.", 64)] = ()
    namespaces: Annotated[
        tuple[NamespaceName, ...], _list("The namespace of the pod that asks.")
    ] = ()
    sources: Annotated[
        tuple[AddressRange, ...],
        _list("Ranges of the client's address. A bare address is one host."),
    ] = ()
    except_domains: Annotated[
        tuple[Domain, ...], _list("Domains whose names the rule leaves to later rules.")
    ] = ()
    except_types: Annotated[
        tuple[RecordType, ...], _list("Types that the rule leaves to later rules.", 64)
    ] = ()
    except_sources: Annotated[
        tuple[AddressRange, ...], _list("Ranges whose clients the rule leaves to later rules.")
    ] = ()
    aliases: Annotated[
        bool, Field("Also take these names where an upstream's CNAME leads to them.")
    ] = False

    validations: ClassVar = (
        Rule(
            f"{_HAS_NARROWING} || (has(self.regex) && !({_FITS_ANY_NAME}))",
            SAY_EVERY_NAME,
            _narrows,
        ),
        Rule(
            "!has(self.aliases) || !self.aliases || has(self.names) || has(self.domains) "
            "|| has(self.regex)",
            "aliases needs names, domains or a regex",
            lambda match: (
                not match.get("aliases") or bool({"names", "domains", "regex"} & {*match})
            ),
        ),
    )


class Pass(Model):
    """Resolves the name as if there were no policy."""


class Rewrite(Model):
    """Answers with the records of another name, under the name that was asked."""

    to: Annotated[
        str,
        Field(
            "The whole new name. {1} is what the star or the regex's first group took, and "
            "{namespace} is that of the pod that asks.",
            maxLength=254,
            pattern=r"^([A-Za-z0-9_.-]|\{([0-9]|namespace)\})+$",
        ),
    ]
    once: Annotated[bool, Field("No rewrite or ttl rule takes the new name.")] = False

    @property
    def needs_namespace(self) -> bool:
        return "{namespace}" in self.to


class FixedRecord(Model):
    """One record, under the name that was asked."""

    type: Annotated[RecordType, Field("Such as A, MX or TXT.")]
    value: Annotated[
        str,
        Field("As in a zone file, with whole names. {1} is as in a rewrite.", maxLength=4096),
    ]


class FixedAnswer(Model):
    """Answers with these records, or with none. A CNAME is followed."""

    rcode: Annotated[
        Literal["NOERROR", "NXDOMAIN", "REFUSED", "SERVFAIL"], Field("The response code.")
    ] = "NOERROR"
    ttl: Annotated[int, Field("Seconds for which clients may keep the answer."), _TTL] = 30
    records: Annotated[
        tuple[FixedRecord, ...], Field("Other types get an empty answer.", maxItems=MAX_RECORDS)
    ] = ()

    validations: ClassVar = (
        Rule(
            "!has(self.records) || size(self.records) == 0 || self.rcode == 'NOERROR'",
            "records need the rcode NOERROR",
            lambda answer: not answer.get("records") or answer["rcode"] == "NOERROR",
        ),
    )


class ZoneFile(Model):
    """Answers from a zone file, whose origin is the rule's one domain."""

    file: Annotated[str, Field("The text of the file.", minLength=1, maxLength=MAX_ZONE_CHARACTERS)]


class Tls(Model):
    """How the servers' certificates are verified."""

    server_name: Annotated[
        str,
        Field(
            "The name in the certificates of servers without a #NAME. By default, the address.",
            maxLength=253,
            pattern=f"^{_NAME}$",
        ),
    ] = ""
    ca_bundle: Annotated[
        str, Field("Roots, as PEM text. By default, the system's.", maxLength=65536)
    ] = ""


class Forward(Model):
    """Asks these servers. It never takes the cluster's own names."""

    servers: Annotated[
        tuple[Annotated[str, Field(maxLength=340)], ...],
        _list(
            "IP, IP:port or [IPv6]:port; with TLS, #NAME after it is the name in its certificate. "
            "By default, those that the name has without a rule.",
            15,
        ),
    ] = ()
    transport: Annotated[
        Literal["UDP", "TCP", "TLS"], Field("With TLS the default port is 853.")
    ] = "UDP"
    tls: Tls | None = None
    order: Annotated[
        Literal["Sequential", "Random", "RoundRobin"], Field("Which healthy server is asked first.")
    ] = "Sequential"
    max_ttl: Annotated[
        Seconds, Field("The most seconds for which an answer is kept, in place of the flag's.")
    ] = msgspec.field(default=None, name="maxTTL")
    max_denial_ttl: Annotated[Seconds, Field("The same for NXDOMAIN and empty answers.")] = (
        msgspec.field(default=None, name="maxDenialTTL")
    )
    except_stub_domains: Annotated[
        bool, Field("Leave the names of a stub domain below match.domains to later rules.")
    ] = False

    validations: ClassVar = (
        Rule(
            "!has(self.tls) || self.transport == 'TLS'",
            "tls needs transport: TLS",
            lambda forward: "tls" not in forward or forward["transport"] == "TLS",
        ),
        Rule(
            "has(self.servers) || (self.transport == 'UDP' && self.order == 'Sequential')",
            "transport and order need servers",
            lambda forward: (
                "servers" in forward
                or (forward["transport"], forward["order"]) == ("UDP", "Sequential")
            ),
        ),
    )


class Dns64(Model):
    """Makes AAAA records from the A records of a name that has none. Later rules still apply."""

    prefix: Annotated[
        str, Field("An IPv6 range of /32, /40, /48, /56, /64 or /96.", maxLength=49, format="cidr")
    ] = "64:ff9b::/96"
    translate_all: Annotated[bool, Field("Also where the name has AAAA records.")] = False


class TtlBounds(Model):
    """Keeps the TTLs of the answer within these bounds. Later rules still apply."""

    min: Annotated[int | None, Field("Lower TTLs are raised to this."), _TTL] = None
    max: Annotated[int | None, Field("Higher ones are lowered, in the cache too."), _TTL] = None

    validations: ClassVar = (
        Rule("has(self.min) || has(self.max)", "give min, max or both", bool),
        Rule(
            "!has(self.min) || !has(self.max) || self.min <= self.max",
            "min must not be above max",
            lambda ttl: "max" not in ttl or ttl.get("min", 0) <= ttl["max"],
        ),
    )


class Discover(Model):
    """Gives addresses to the names that objects claim. Other queries go on to later rules."""

    kinds: Annotated[
        tuple[
            Literal["Ingress", "HTTPRoute", "GRPCRoute", "TLSRoute", "Service", "NetworkEgress"],
            ...,
        ],
        _list(
            "Whose names count. A Service claims those in external-dns's annotation, and a "
            "NetworkEgress its target's, for the pods of its own namespace.",
            16,
        ),
    ]
    cluster_ip: Annotated[
        bool, Field("Answer with the ClusterIP of the Service that has the balancer's address.")
    ] = msgspec.field(default=False, name="clusterIP")


def _one_of(actions: tuple[str, ...]) -> Rule:
    return Rule(
        " + ".join(f"(has(self.{action}) ? 1 : 0)" for action in actions) + " == 1",
        f"a rule needs exactly one of {', '.join(actions)}; pass is written pass: {{}}",
        lambda rule: sum(action in rule for action in actions) == 1,
    )


class PolicyRule(Model):
    """Some queries, and exactly one action for them."""

    name: RuleName
    match: Match
    pass_: Pass | None = msgspec.field(default=None, name="pass")
    rewrite: Rewrite | None = None
    answer: FixedAnswer | None = None
    zone: ZoneFile | None = None
    forward: Forward | None = None
    dns64: Dns64 | None = None
    ttl: TtlBounds | None = None
    discover: Discover | None = None

    @property
    def action(self) -> str:
        """The name of the action's field."""
        return next((each for each in ACTIONS if getattr(self, each, None)), "pass")

    validations: ClassVar[tuple[Rule, ...]] = (
        _one_of(ACTIONS),
        Rule(
            "!has(self.discover) || has(self.match.domains) || has(self.match.names)",
            "discover needs match.domains or match.names, within which objects may claim names",
            lambda rule: "discover" not in rule or bool({"domains", "names"} & set(rule["match"])),
        ),
    )


class ClusterDNSPolicySpec(Model):
    """The rules, and their place among those of other policies."""

    priority: Annotated[
        int,
        Field(
            "Order between policies: lower first, then by name.", minimum=-(10**6), maximum=10**6
        ),
    ] = 100
    mode: Annotated[
        Literal["Enforce", "Audit"],
        Field("Audit counts and shows what the rules would do, and changes no answer."),
    ] = "Enforce"
    rules: Annotated[
        tuple[PolicyRule, ...],
        Field("In order: the first match decides.", maxItems=MAX_RULES),
        keyed_by("name"),
    ] = ()


class LastGood(Model):
    """The last accepted spec, which replicas serve while the present one is held back."""

    generation: Annotated[int, Field("Its generation.")]
    spec: Annotated[str, Field("Its JSON, compressed with gzip, in base64.")]


class ClusterDNSPolicyStatus(Status):
    """Ready means that this generation is in force on every replica that serves."""

    last_good: LastGood | None = None


class ClusterDNSPolicy(Object):
    """Rules that rewrite, answer or forward the DNS queries of the cluster."""

    spec: ClusterDNSPolicySpec
    status: ClusterDNSPolicyStatus = msgspec.field(default_factory=ClusterDNSPolicyStatus)


class TeamRule(PolicyRule):
    """Some queries, and exactly one action for them. It cannot make the server ask another."""

    omitted: ClassVar = tuple(each for each in ACTIONS if each not in TEAM_ACTIONS)
    validations: ClassVar = (_one_of(TEAM_ACTIONS),)


class DNSPolicySpec(ClusterDNSPolicySpec):
    """The rules, and their place among those of the namespace's other policies."""

    rules: Annotated[
        tuple[TeamRule, ...],
        Field("In order: the first match decides.", maxItems=MAX_TEAM_RULES),
        keyed_by("name"),
    ] = ()


class DNSPolicy(ClusterDNSPolicy):
    """DNS rules for the pods of a namespace. Within the domains in the Namespace's annotation
    netsteward.dev/dns-domains, they are for every client. ClusterDNSPolicies come first."""

    spec: DNSPolicySpec


_COLUMNS = Column("Priority", ".spec.priority", "integer"), Column("Mode", ".spec.mode")
DNS_POLICY = Kind("netsteward.dev", "v1alpha1", "DNSPolicy", "dnspolicies")
DNS_POLICY_CRD = CustomResource(DNS_POLICY, DNSPolicy, _COLUMNS, written_by="every team")
CLUSTER_DNS_POLICY = Kind(
    "netsteward.dev", "v1alpha1", "ClusterDNSPolicy", "clusterdnspolicies", namespaced=False
)
CLUSTER_DNS_POLICY_CRD = CustomResource(
    CLUSTER_DNS_POLICY, ClusterDNSPolicy, _COLUMNS, short_names=("cdp",)
)


def kind_of(policy: Key) -> Kind:
    return DNS_POLICY if policy[0] else CLUSTER_DNS_POLICY
