"""What a policy takes of the limits that all policies share. No I/O.

Memory is estimated from the spec alone, so that every replica comes to the same figure.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import msgspec

from api.dnspolicy import faults
from api.dnspolicy.spec import ClusterDNSPolicySpec, PolicyRule
from dataplane.dns.policy.rule import Rule
from dataplane.dns.policy.zonefile import ZoneFile

# Bytes of memory, rounded up from measurements.
_PER_JSON_BYTE = 4  # the compiled form, and packed copies in the caches and in status
_PER_RULE = 3000
_PER_NAME = 16
_PER_RANGE = 1000
_PER_OBJECT = 300  # a namespace, a type, a server or a record
_PER_TLS_RULE = 32 * 1024


class Usage(NamedTuple):
    policies: int
    rules: int
    regex_size: int
    memory: int

    @classmethod
    def of(cls, spec: ClusterDNSPolicySpec, compiled: Sequence[Rule] = ()) -> Self:
        """Without the compiled rules it leaves out regexes and the records of zone files."""
        memory = _PER_JSON_BYTE * len(msgspec.json.encode(spec)) + sum(map(_memory, spec.rules))
        for zone in (rule.action for rule in compiled if isinstance(rule.action, ZoneFile)):
            memory += sum(_PER_OBJECT + size for size in zone.sizes())
            memory += _PER_RULE * len(zone.forwardings)
        return cls(1, len(spec.rules), sum(rule.match.regex_size for rule in compiled), memory)


LIMITS = Usage(
    faults.MAX_POLICIES,
    faults.MAX_RULES_IN_ALL,
    faults.MAX_REGEX_SIZE_IN_ALL,
    faults.MAX_MEMORY_IN_ALL,
)


def fit_together(usages: Iterable[Usage]) -> bool:
    return all(sum(used) <= limit for limit, *used in zip(LIMITS, *usages, strict=True))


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
