"""Records of many types as an old server sends them: with every name in their data compressed."""

import struct

import dns.name
import dns.rdata
import dns.rdatatype

HOST = b"\4Host\7example\0"
_SIGNED = struct.pack("!HBBIIIH", 1, 13, 2, 60, 2**31, 2**30, 1)
# The parts of each type's data, where None is a name.
_PARTS = {
    **{type_: [None] for type_ in ("NS", "MD", "MF", "CNAME", "MB", "MG", "MR", "PTR", "DNAME")},
    **{type_: [b"\0\7", None] for type_ in ("MX", "AFSDB", "RT", "KX")},
    **{type_: [None, None] for type_ in ("MINFO", "RP")},
    **{type_: [b"\0\1", None, b"\0\1\0\3\2h2"] for type_ in ("SVCB", "HTTPS")},
    **{type_: [_SIGNED, None, b"\xc0\x0c"] for type_ in ("SIG", "RRSIG")},
    "NXT": [None, b"\x40"],
    "NSEC": [None, b"\0\1\x40"],
    "SOA": [None, None, bytes(range(20))],
    "PX": [b"\0\7", None, None],
    "SRV": [bytes(range(6)), None],
    "NAPTR": [b"\0\1\0\2\1U\2\xc0\x0c\1\xff", None],
    "TXT": [b"\2\xc0\x0c"],  # it only looks like a pointer
    "TYPE65280": [b"\4Host\xc0\x0c"],
    "TYPE65281": [],
}
TYPES = list(_PARTS)


def data_of(type_, name=HOST):
    return b"".join(name if part is None else part for part in _PARTS[type_])


def compressing(query):
    """Answers a question for a name that ends in `example.` with one record of its type."""
    (question,) = query.question
    asked = question.name.to_wire() + struct.pack("!HH", question.rdtype, 1)
    to_example = 0xC000 + 12 + len(asked) - 4 - len(b"\7example\0")
    data = data_of(dns.rdatatype.to_text(question.rdtype), b"\4Host" + to_example.to_bytes(2))
    record = struct.pack("!3HIH", 0xC00C, question.rdtype, 1, 60, len(data)) + data
    return struct.pack("!6H", query.id, 0x8180, 1, 1, 0, 0) + asked + record
