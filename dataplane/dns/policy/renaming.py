"""Moves an answer from the name that a rewrite led to, to the name that was asked. No I/O."""

from msgspec.structs import replace

from dataplane.dns.message.aliases import last_name
from dataplane.dns.message.names import ROOT, Name, lineage, parent
from dataplane.dns.message.records import (
    ANY,
    CDS,
    CNAME,
    DS,
    HTTPS,
    NSEC,
    NSEC3,
    NXT,
    RRSIG,
    SIG,
    SOA,
    SVCB,
    YXDOMAIN,
    ZONEMD,
    Answer,
    Record,
    failure,
)
from dataplane.dns.message.wire import Question

# Signatures, digests and proofs of absence, which are false under any other name.
_TIED_TO_OWNER = frozenset((SIG, NXT, DS, RRSIG, NSEC, NSEC3, CDS, ZONEMD))
_ALIAS_MODE = bytes(2)  # as an SVCB record's priority


def renamed(answer: Answer, asked: Question, target: Name, same_addresses: bool) -> Answer:
    """Returns what the target's aliases lead to, as records or a denial of the name that was asked.

    `same_addresses` says whether A and AAAA queries for that name lead to the target too.
    """
    if answer.rcode == YXDOMAIN:  # it needs its DNAME as proof (RFC 6672 2.2)
        return failure("a DNAME makes the rewritten name too long")
    owner = target if asked.type in (CNAME, ANY) else last_name(target, answer.records)
    soas = [each for each in answer.authority if each.type == SOA]
    ttl = min((each.ttl for each in (*answer.records, *soas)), default=0)
    records = [
        Record(asked.name, each.type, ttl, each.data if same_addresses else _naming_owner(each))
        for each in answer.records
        if each.name == owner and asked.type in (each.type, ANY) and each.type not in _TIED_TO_OWNER
    ]
    soas = [Record(_apex(asked.name, each.name), SOA, ttl, each.data) for each in soas]
    return replace(answer, records=records, authority=soas, authentic=False)


def _naming_owner(record: Record) -> bytes:
    """Returns its data, with the owner spelt out where SVCB's "." means it (RFC 9460 2.5.2)."""
    priority, target, rest = record.data[:2], record.data[2:3], record.data[3:]
    if record.type in (SVCB, HTTPS) and target == ROOT and priority != _ALIAS_MODE:
        return priority + record.name + rest
    return record.data


def _apex(name: Name, of_target: Name) -> Name:
    """Returns the owner of a denial's SOA, which must be above the name (RFC 2308 3)."""
    return of_target if of_target in lineage(name) else parent(name) or ROOT
