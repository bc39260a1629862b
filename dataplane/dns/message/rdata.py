"""Finds the names in records' data, so that a record can leave the message that it came in.

The data of any other type is opaque (RFC 3597 3). No I/O.
"""

from dataplane.dns.message.records import (
    AAAA,
    CNAME,
    DNAME,
    HTTPS,
    NS,
    NSEC,
    NXT,
    PTR,
    RRSIG,
    SIG,
    SOA,
    SRV,
    SVCB,
    A,
)
from dataplane.dns.message.wire import Malformed, read_name

ADDRESS_SIZES = {A: 4, AAAA: 16}

_MD, _MF, _MB, _MG, _MR, _MINFO, _MX = 3, 4, 7, 8, 9, 14, 15
_RP, _AFSDB, _RT, _PX, _NAPTR, _KX = 17, 18, 21, 26, 35, 36
_NAPTR_TEXTS = 3

# Of each type: the bytes before its names, the number of names, and the bytes after them if that is
# fixed. RFC 3597 4 allows compression only in the first group, but old servers compress more.
_COMPRESSIBLE: dict[int, tuple[int, int, int | None]] = {
    **dict.fromkeys((NS, _MD, _MF, CNAME, _MB, _MG, _MR, PTR), (0, 1, 0)),
    SOA: (0, 2, 20),
    _MINFO: (0, 2, 0),
    _MX: (2, 1, 0),
}
_LAYOUTS = _COMPRESSIBLE | {
    DNAME: (0, 1, 0),
    _RP: (0, 2, 0),
    **dict.fromkeys((_AFSDB, _RT, _KX), (2, 1, 0)),
    _PX: (2, 2, 0),
    _NAPTR: (4, 1, 0),
    SRV: (6, 1, 0),
    **dict.fromkeys((NXT, NSEC), (0, 1, None)),
    **dict.fromkeys((SVCB, HTTPS), (2, 1, None)),
    **dict.fromkeys((SIG, RRSIG), (18, 1, None)),
}


def can_pass_on(packet: bytes, type_: int, start: int, end: int) -> bool:
    """Checks a record's data. False if it has a compressed name where none may be sent.

    Raises Malformed or IndexError.
    """
    if type_ in ADDRESS_SIZES:
        if end - start != ADDRESS_SIZES[type_]:
            raise Malformed
        return True
    if type_ not in _LAYOUTS:
        return True
    data = expanded(packet, type_, start, end)
    return type_ in _COMPRESSIBLE or data == packet[start:end]


def expanded(packet: bytes, type_: int, start: int, end: int) -> bytes:
    """Reads a record's data, with its names in full and in their own case.

    Raises Malformed or IndexError.
    """
    if type_ not in _LAYOUTS:
        return packet[start:end]
    before, names, after = _LAYOUTS[type_]
    offset = start + before
    if type_ == _NAPTR:
        for _ in range(_NAPTR_TEXTS):
            offset += 1 + packet[offset]
    data = packet[start:offset]
    for _ in range(names):
        name, offset = read_name(packet, offset, False)
        data += name
    if offset > end or (after != end - offset and after is not None):
        raise Malformed
    return data + packet[offset:end]
