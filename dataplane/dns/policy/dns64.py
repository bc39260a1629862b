"""AAAA records made from A records (RFC 6147), with addresses as in RFC 6052.

Bare section numbers are those of RFC 6147.
"""

from dataclasses import dataclass
from ipaddress import IPv6Network

from msgspec.structs import replace

from dataplane.dns.message.aliases import chain, last_name
from dataplane.dns.message.names import Name, labels_below
from dataplane.dns.message.records import AAAA, NOERROR, NXDOMAIN, RRSIG, SOA, A, Answer, Record
from dataplane.dns.message.reverse import IP6_ARPA, missing_digits, reverse_name
from dataplane.dns.message.wire import CD, Question
from dataplane.dns.policy.rule import Groups
from dataplane.dns.request import Rewrite, Translate

_MAPPED = bytes(10) + b"\xff\xff"
_TTL_WITHOUT_SOA = 600  # 5.1.7
_SIGNS_AAAA = AAAA.to_bytes(2)


def validates(question: Question) -> bool:
    """Whether the client checks signatures itself, and so gets the data as it is (5.5)."""
    return question.dnssec_ok and bool(question.flags & CD)


def without_mapped(native: Answer) -> Answer:
    """Leaves out the addresses in ::ffff:0:0/96, and the signature that covered them (5.1.4)."""
    kept = [it for it in native.records if not (it.type == AAAA and it.data.startswith(_MAPPED))]
    if len(kept) == len(native.records):
        return native
    kept = [it for it in kept if not (it.type == RRSIG and it.data.startswith(_SIGNS_AAAA))]
    return replace(native, records=kept, authentic=False)


def is_needed(native: Answer, how: Translate) -> bool:
    """Whether to make records. Any error but NXDOMAIN counts as an empty answer (5.1.2)."""
    found = any(each.type == AAAA for each in native.records)
    return native.rcode != NXDOMAIN and (how.always or not found)


def synthesised(name: Name, old: Answer, native: Answer, how: Translate) -> Answer:
    """Makes the AAAA answer from `old`, the answer for A, in place of the `native` one."""
    if old.rcode != NOERROR:  # 5.1.6
        return replace(old, authentic=False)
    owner = last_name(name, old.records)
    most = min((it.ttl for it in native.authority if it.type == SOA), default=_TTL_WITHOUT_SOA)
    addresses = [
        Record(owner, AAAA, min(each.ttl, most), _embedded(how.prefix, each.data))
        for each in old.records
        if each.type == A and each.name == owner
    ]
    if not addresses:  # 5.4
        return native
    aliases = dict.fromkeys(each for _, step in chain(name, old.records) for each in step)  # 5.1.5
    return replace(old, records=[*aliases, *addresses], authentic=False)


@dataclass(frozen=True)
class Reversing:
    """The action that gives a made address the PTR of its IPv4 address (5.3.1)."""

    prefix: IPv6Network

    def __call__(self, name: Name, type_: int, groups: Groups) -> Rewrite | None:
        if missing_digits(name) != 0:
            return None
        packed = bytes.fromhex("".join(reversed(labels_below(name, IP6_ARPA))))
        start = self.prefix.prefixlen // 8
        address = packed[12:] if start == 12 else (packed[:8] + packed[9:])[start : start + 4]
        return Rewrite(reverse_name(address)) if _embedded(self.prefix, address) == packed else None


def _embedded(prefix: IPv6Network, address: bytes) -> bytes:
    packed = prefix.network_address.packed[: prefix.prefixlen // 8] + address
    if prefix.prefixlen < 96:
        packed = packed[:8] + b"\0" + packed[8:]  # bits 64 to 71 stay zero
    return packed.ljust(16, b"\0")
