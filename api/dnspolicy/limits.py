"""What a policy takes of the limits that policies share. No I/O.

Memory is estimated from the spec alone, so that every replica comes to the same figure.
"""

from collections.abc import Iterable
from typing import Self

import msgspec

from api.budget import Amounts, Budget, Limit
from api.dnspolicy.spec import ClusterDNSPolicySpec, PolicyRule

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

    @classmethod
    def of(cls, spec: ClusterDNSPolicySpec) -> Self:
        """Measures all but the regexes and the records of zone files, which need compiling."""
        memory = _PER_JSON_BYTE * len(msgspec.json.encode(spec)) + sum(map(_memory, spec.rules))
        return cls(1, len(spec.rules), memory=memory)

    @classmethod
    def of_zone(cls, record_sizes: Iterable[int], delegations: int) -> Self:
        return cls(memory=sum(_PER_OBJECT + it for it in record_sizes) + _PER_RULE * delegations)


CLUSTER_BUDGET = Budget(
    policies=Limit(500, "policies"),
    rules=Limit(10_000, "rules"),
    regex_size=Limit(20_000, "RE2 instructions"),
    memory=Limit(256 * 2**20, "bytes in memory"),  # a quarter of the default memory limit
)


def _memory(rule: PolicyRule) -> int:
    match, forward = rule.match, rule.forward
    objects = [match.namespaces, match.types, match.except_types]
    return (
        _PER_RULE
        + _PER_NAME * (len(match.names) + len(match.domains) + len(match.except_domains))
        + _PER_RANGE * (len(match.sources) + len(match.except_sources))
        + _PER_OBJECT * sum(map(len, objects))
        + _PER_OBJECT * (len(rule.answer.records) if rule.answer else 0)
        + _PER_OBJECT * (len(forward.servers) if forward else 0)
        + _PER_TLS_RULE * bool(forward and forward.tls and forward.tls.ca_bundle)
    )
