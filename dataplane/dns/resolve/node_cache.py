"""Queries that a node cache sends for a pod, and the replies that it must not keep. No I/O.

The cache adds two EDNS options: the pod's address as a client subnet (RFC 7871), and a key that
only the nodes are given. A source address alone cannot prove that a node asks. A node's queries
come from bridge and tunnel addresses that no API lists, and kube-proxy can masquerade a pod's own
query to the same ones.
"""

import re

from dataplane.dns.message.names import ROOT
from dataplane.dns.message.records import NOERROR, NOTIMP, OPT, SERVFAIL, SOA
from dataplane.dns.message.template import denial_body
from dataplane.dns.message.wire import (
    FIELDS,
    HEADER,
    PAIR,
    RCODE,
    TC,
    Query,
    parse_query,
    read_name,
)
from dataplane.dns.policy.actions import made_up_soa
from dataplane.dns.resolve.askers import Askers

KEY_OPTION = 0xFDF3  # for local use (RFC 6891 9)
KEY_BYTES = 16
KEY_HEADER = PAIR.pack(KEY_OPTION, KEY_BYTES)
"""A packet without these bytes is not from a node cache."""
USUAL_QUERY = re.compile(
    rb".{4} \0\x01 \0{5}\x01 [^\0]*\0 .{4}"  # a header and one question
    rb"\0\0\x29 .{8} \xfd\xf3\0\x10 (?P<key>.{16})"  # an OPT record, and the key
    rb"\0\x08 (?: \0\x08\0\x01\x20\0 (?P<ipv4>.{4}) | \0\x14\0\x02\x80\0 (?P<ipv6>.{16}) )",
    re.DOTALL | re.VERBOSE,
)
"""A node cache's query for a pod that added no option of its own."""

_SUBNET_OPTION = 8
_WHOLE_ADDRESS = {4: b"\0\1\x20\0", 16: b"\0\2\x80\0"}  # family, prefix length, scope
_SOA_FOR_NO_TIME = denial_body(made_up_soa(ROOT, 0))


class NodeCaches:
    def __init__(self, askers: Askers) -> None:
        self.keys: dict[bytes, set[bytes]] = {}
        """The keys that count, each with the addresses on which its caches listen."""
        self._askers = askers

    def client_of(self, query: Query, source: bytes) -> bytes:
        """Returns the address that a node cache has passed on, or else the source."""
        # Of several options with one code, the cache overwrites only the first.
        options = dict(reversed(query.options))
        subnet = options.get(_SUBNET_OPTION, b"")
        if subnet[:4] != _WHOLE_ADDRESS.get(len(subnet) - 4):
            return source
        return self._believed(options.get(KEY_OPTION, b""), subnet[4:], source)

    def sender_of(self, packet: bytes, source: bytes) -> bytes:
        """Does `client_of` for a packet that has not been read yet."""
        if not self.keys or KEY_HEADER not in packet:
            return source
        if usual := USUAL_QUERY.fullmatch(packet):
            return self._believed(usual["key"], usual["ipv4"] or usual["ipv6"], source)
        return self.client_of(query, source) if (query := parse_query(packet)) else source

    def _believed(self, key: bytes, address: bytes, source: bytes) -> bytes:
        """Returns the address if the key proves that a node passes it on, or else the source."""
        listening = self.keys.get(key)
        # On the node's own network, a client asks from the address that it asks.
        if listening is None or address in listening:
            return source
        return source if self._askers[source].namespace else address  # a pod has the key


def has_key(query: Query) -> bool:
    """Whether a node cache may keep the reply. That is so even if the key is not known here."""
    return any(code == KEY_OPTION for code, _ in query.options)


def uncacheable(reply: bytes) -> bytes:
    """Puts a reply in a form that a node cache hands on but does not keep.

    It obeys a TTL of 0. But it keeps a failure for 5 s unless that is truncated, and an empty
    answer unless that has an SOA.
    """
    id_, flags, _, answers, authority, additional = HEADER.unpack_from(reply)
    if flags & RCODE in (SERVFAIL, NOTIMP):
        return PAIR.pack(id_, flags | TC) + reply[PAIR.size :]
    changed, has_soa, opt = bytearray(reply), False, b""
    offset = question_end = read_name(reply, HEADER.size)[1] + PAIR.size
    for position in range(answers + authority + additional):
        start, offset = offset, read_name(reply, offset)[1]
        type_, class_, _, length = FIELDS.unpack_from(reply, offset)
        if type_ == OPT:
            opt = reply[start:]
            break
        FIELDS.pack_into(changed, offset, type_, class_, 0, length)
        has_soa |= type_ == SOA and position < answers + authority
        offset += FIELDS.size + length
    if flags & RCODE != NOERROR or answers or has_soa:
        return bytes(changed)
    header = HEADER.pack(id_, flags, 1, 0, 1, bool(opt))
    return header + reply[HEADER.size : question_end] + _SOA_FOR_NO_TIME + opt
