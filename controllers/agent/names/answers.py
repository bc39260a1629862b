"""What a DNS reply says about the name that was looked up, as far as that is believed. No I/O."""

import struct
from typing import NamedTuple

from dataplane.dns.message.aliases import chain
from dataplane.dns.message.marks import TEAM_SET
from dataplane.dns.message.names import Name, lineage
from dataplane.dns.message.rdata import ADDRESS_SIZES
from dataplane.dns.message.response import parse_response
from dataplane.dns.message.wire import (
    HEADER,
    OPCODE,
    PAIR,
    QR,
    RCODE,
    TC,
    Malformed,
    read_name,
)

MAX_TTL = 24 * 3600
# However a cache orders the records or compresses their names, this label stands in the bytes.
_MARK = TEAM_SET[: TEAM_SET[0] + 1]


class Resolution(NamedTuple):
    names: list[Name]
    """The name that was looked up, and then each that its CNAMEs lead to."""
    addresses: list[bytes]
    ttl: int
    """The longest for which a client may keep an address."""
    alias_ttl: int
    """The same for a CNAME."""
    is_team_set: bool
    """Whether the cluster's DNS says that a team could choose these addresses."""


def resolution_in(reply: bytes, cluster_domain: Name) -> Resolution | None:
    """Reads a reply, unless it is faulty or leads to a name within the cluster.

    A chain may start within the cluster, as with autopath: the cluster's DNS has then looked up the
    first name outside. That name is the only one that a rule can allow, for whoever owns it also
    chooses what stands behind it in the reply.
    """
    try:
        _, flags, questions, *_ = HEADER.unpack_from(reply)
        asked, end = read_name(reply, HEADER.size)
        type_, _ = PAIR.unpack_from(reply, end)
        if flags & (QR | OPCODE | TC | RCODE) != QR or questions != 1 or type_ not in ADDRESS_SIZES:
            return None
        records = parse_response(reply, asked, type_, dnssec_ok=True).decode().records
    except (Malformed, IndexError, struct.error):
        return None

    chained, alias_ttl = [asked], 0
    if records and (records[0].name, records[0].type) != (asked, type_):
        for target, step in chain(asked, records):
            chained.append(target)
            alias_ttl = max(alias_ttl, *(each.ttl for each in step))
    if not (names := believed(chained, cluster_domain)):
        return None
    addresses, ttl = [], 0
    for each in records:
        if (each.name, each.type, len(each.data)) == (names[-1], type_, ADDRESS_SIZES[type_]):
            addresses.append(each.data)
            ttl = max(ttl, each.ttl)
    return Resolution(names, addresses, min(ttl, MAX_TTL), min(alias_ttl, MAX_TTL), _MARK in reply)


def believed(chained: list[Name], cluster_domain: Name) -> list[Name]:
    """The names of a chain of aliases from where it leaves the cluster; none if it returns."""
    names: list[Name] = []
    for name in chained:
        if not (name.endswith(cluster_domain) and cluster_domain in lineage(name)):
            names.append(name)
        elif names:
            return []
    return names
