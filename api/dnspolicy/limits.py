"""What a policy takes of the limits that policies share. No I/O.

Memory is estimated from the spec alone, so that every replica comes to the same figure.
"""

from collections.abc import Iterable
from typing import Self

import msgspec

from api.budget import Amounts, Budget, Limit
from api.dnspolicy.spec import MAX_TEAM_RULES, ClusterDNSPolicySpec, PolicyRule

# Bytes of memory, rounded up from measurements.
_PER_JSON_BYTE = 4  # the compiled form, and packed copies in the caches and in status
_PER_RULE = 3000
_PER_NAME = 16
_PER_RANGE = 1000
_PER_OBJECT = 300  # a namespace, a type, a server or a record
_PER_TLS_RULE = 32 * 1024


class Usage(Amounts):
    policies: int = 0
    rules: int = 0
    regex_size: int = 0
    memory: int = 0
    names: int = 0
    ranges: int = 0

    @classmethod
    def of(cls, spec: ClusterDNSPolicySpec) -> Self:
        """Measures all but the regexes and the records of zone files, which need compiling."""
        memory = _PER_JSON_BYTE * len(msgspec.json.encode(spec)) + sum(map(_memory, spec.rules))
        matches = [rule.match for rule in spec.rules]
        names = sum(len(it.names) + len(it.domains) + len(it.except_domains) for it in matches)
        ranges = sum(len(it.sources) + len(it.except_sources) for it in matches)
        memory += _PER_NAME * names + _PER_RANGE * ranges
        return cls(1, len(spec.rules), 0, memory, names, ranges)

    @classmethod
    def of_zone(cls, record_sizes: Iterable[int], delegations: int) -> Self:
        return cls(memory=sum(_PER_OBJECT + it for it in record_sizes) + _PER_RULE * delegations)


CLUSTER_BUDGET = Budget(
    policies=Limit(500, "policies"),
    rules=Limit(10_000, "rules"),
    regex_size=Limit(20_000, "RE2 instructions"),
    memory=Limit(256 * 2**20, "bytes in memory"),  # a quarter of the default memory limit
)
NAMESPACE_BUDGET = Budget(
    policies=Limit(16, "policies"),
    rules=Limit(MAX_TEAM_RULES, "rules"),
    regex_size=Limit(400, "RE2 instructions"),  # so that no name is costly
    names=Limit(1000, "listed names and domains"),
    ranges=Limit(32, "address ranges"),
    memory=Limit(256 * 1024, "bytes in memory"),
)
"""For the DNSPolicies of each namespace. They share nothing with those of another."""
MAX_NAMESPACES = 1000
MAX_TEAM_BYTES = NAMESPACE_BUDGET.limits["memory"].most // _PER_JSON_BYTE
"""No larger DNSPolicy can fit."""


def _memory(rule: PolicyRule) -> int:
    match, forward = rule.match, rule.forward
    objects = [match.namespaces, match.types, match.except_types]
    return (
        _PER_RULE
        + _PER_OBJECT * sum(map(len, objects))
        + _PER_OBJECT * (len(rule.answer.records) if rule.answer else 0)
        + _PER_OBJECT * (len(forward.servers) if forward else 0)
        + _PER_TLS_RULE * bool(forward and forward.tls and forward.tls.ca_bundle)
    )
