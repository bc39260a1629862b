"""Reading queries and writing replies (RFC 1035, RFC 6891). No I/O."""

import struct
from collections.abc import Sequence

import msgspec

from dataplane.dns.message.marks import TEAM_MARK
from dataplane.dns.message.names import MAX_LABEL, MAX_NAME, ROOT, Name
from dataplane.dns.message.records import (
    AXFR,
    BADVERS,
    FORMERR,
    IN,
    IXFR,
    NOERROR,
    NOTIMP,
    OPT,
    REFUSED,
    SRV,
    TSIG,
    Answer,
    Cause,
    Record,
    srv_target,
)

QR, OPCODE, AA, TC, RD, RA, AD, CD = 0x8000, 0x7800, 0x400, 0x200, 0x100, 0x80, 0x20, 0x10
RCODE = 0xF
DO = 0x8000

HEADER = struct.Struct("!6H")
FIELDS = struct.Struct("!HHIH")
"""What stands between a record's name and its data: type, class, TTL and the data's length."""
PAIR = struct.Struct("!HH")

MIN_UDP_SIZE = 512
MAX_UDP_SIZE = 4096
MAX_TCP_SIZE = 65535

_POINTER = 0xC000
_MAX_POINTER_TARGET = 0x3FFF
_MAX_JUMPS = 16
_MAX_QUERY_RECORDS = 8
_EXTENDED_ERROR = 15
_UPDATE = 5 << 11


class Malformed(Exception):
    """The peer's bytes are not a DNS message."""


class Query(msgspec.Struct, gc=False):
    id: int
    flags: int
    question: bytes = b""
    """As it was sent, to be echoed. Empty if it could not be read."""
    name: Name = ROOT
    type: int = 0
    edns: bool = False
    options: Sequence[tuple[int, bytes]] = ()
    """The code and the value of each EDNS option."""
    dnssec_ok: bool = False
    udp_size: int = MIN_UDP_SIZE
    rejection: int = NOERROR
    """The code to reply with, if the query is not one that we serve."""
    our_udp_size: int = MAX_UDP_SIZE

    @property
    def echoed_flags(self) -> int:
        return QR | RA | self.flags & (OPCODE | RD | CD)

    @property
    def understands_ad(self) -> bool:
        return self.dnssec_ok or bool(self.flags & AD)  # RFC 6840 5.8

    def limit(self, tcp: bool) -> int:
        return MAX_TCP_SIZE if tcp else self.udp_size


def read_name(packet: bytes, offset: int, lower: bool = True) -> tuple[Name, int]:
    """Returns the name at `offset` and the offset after it. Raises Malformed or IndexError."""
    name, start, after = b"", offset, 0
    for _ in range(_MAX_JUMPS):
        while 0 < (length := packet[offset]) <= MAX_LABEL:
            offset += length + 1
        name += packet[start:offset]
        if len(name) >= MAX_NAME:
            break
        if length == 0:
            return (name.lower() if lower else name) + ROOT, after or offset + 1
        after = after or offset + 2
        target = (length << 8 | packet[offset + 1]) - _POINTER
        if not HEADER.size <= target < start:
            break
        start = offset = target
    raise Malformed


def parse_query(packet: bytes, udp_size: int = MAX_UDP_SIZE) -> Query | None:
    """Reads a query. Returns None for what must get no reply: a response, or less than a header.

    `udp_size` is the most that we send in a datagram, whatever the client can take.
    """
    if len(packet) < HEADER.size:
        return None
    id_, flags, questions, answers, authority, additional = HEADER.unpack_from(packet)
    if flags & QR:
        return None
    query = Query(id_, flags, our_udp_size=udp_size)
    try:
        if questions > _MAX_QUERY_RECORDS:
            raise Malformed
        end = HEADER.size
        for _ in range(questions):  # all of them, since even a FORMERR must answer an OPT
            name, end = read_name(packet, end)
            type_, class_ = PAIR.unpack_from(packet, end)
            end += PAIR.size
        if questions == 1:
            query.name, query.type, query.question = name, type_, packet[HEADER.size : end]
        if questions != 1 or type_ in (OPT, TSIG):
            query.rejection = FORMERR
        elif class_ != IN or type_ in (AXFR, IXFR):
            query.rejection = REFUSED
        _read_records(query, packet, end, answers + authority, additional)
    except (Malformed, IndexError, struct.error):
        query.rejection = FORMERR
    if flags & OPCODE:
        query.rejection = NOTIMP
        if flags & OPCODE == _UPDATE:  # it has a zone where others have a question
            query.question = b""
    return query


def _read_records(query: Query, packet: bytes, offset: int, before: int, additional: int) -> None:
    if before + additional > _MAX_QUERY_RECORDS:
        raise Malformed
    for position in range(before + additional):
        at_root = packet[offset] == 0
        _, offset = read_name(packet, offset)
        type_, size, ttl, length = FIELDS.unpack_from(packet, offset)
        offset += FIELDS.size + length
        if type_ == OPT:
            repeated, query.edns = query.edns, True
            if repeated or not at_root or position < before:
                raise Malformed
            query.udp_size = min(max(size, MIN_UDP_SIZE), query.our_udp_size)
            query.dnssec_ok = bool(ttl & DO)
            if ttl >> 16 & 0xFF:
                query.rejection = BADVERS
            else:
                query.options = _read_options(packet, offset - length, offset)
    if offset != len(packet):
        raise Malformed


def _read_options(packet: bytes, offset: int, end: int) -> list[tuple[int, bytes]]:
    options = []
    while offset < end:
        code, length = PAIR.unpack_from(packet, offset)
        offset += PAIR.size + length
        options.append((code, packet[offset - length : offset]))
    if offset != end:
        raise Malformed
    return options


def opt_record(size: int, dnssec_ok: bool, rcode: int = 0, cause: Cause | None = None) -> bytes:
    options = b"" if cause is None else struct.pack("!3H", _EXTENDED_ERROR, 2, cause)
    return ROOT + FIELDS.pack(OPT, size, rcode >> 4 << 24 | DO * dnssec_ok, len(options)) + options


def reply_opt(query: Query, rcode: int = 0, cause: Cause | None = None) -> bytes:
    return opt_record(query.our_udp_size, query.dnssec_ok, rcode, cause) if query.edns else b""


def encode_reply(query: Query, answer: Answer, limit: int) -> bytes:
    """Encodes as much as fits, with TC unless only additional records are left out (RFC 2181 9)."""
    opt = reply_opt(query, answer.rcode, answer.cause)
    sections = Sections(query.name, answer, limit - len(opt))
    flags = query.echoed_flags | answer.rcode & RCODE
    flags |= AA * answer.authoritative | AD * (answer.authentic and query.understands_ad)
    answers, authority, additional = sections.counts
    lacks_mark = not additional and TEAM_MARK in answer.additional  # it would pass for an admin's
    if answers < len(answer.records) or authority < len(answer.authority) or lacks_mark:
        flags |= TC
    header = HEADER.pack(
        query.id, flags, bool(query.question), answers, authority, additional + query.edns
    )
    return header + query.question + sections.body + opt


class Sections:
    """The records of an answer as they follow a question for `name`, up to a message's limit."""

    def __init__(self, name: Name, answer: Answer, limit: int) -> None:
        self._start = HEADER.size + len(name) + PAIR.size
        self._room = limit - self._start
        self._offsets: dict[Name, int] = {}
        self._remember(name, HEADER.size)
        self.body = bytearray()
        self.counts = [0, 0, 0]
        for position, records in enumerate((answer.records, answer.authority)):
            self.counts[position] = self._write(records)
            if self.counts[position] < len(records):
                return
        required = len(self.body)
        if self._write(answer.additional) == len(answer.additional):
            self.counts[2] = len(answer.additional)
        else:  # part of a set of records would pass for the whole
            del self.body[required:]

    def _write(self, records: Sequence[Record]) -> int:
        body = self.body
        for count, record in enumerate(records):
            before = len(body)
            body += self._compressed(record.name)
            body += FIELDS.pack(record.type, IN, record.ttl, len(record.data))
            body += record.data
            if len(body) > self._room:
                del body[before:]
                return count
            if record.type == SRV:  # the owner of additional records
                target = srv_target(record)
                self._remember(target, self._start + len(body) - len(target))
        return len(records)

    def _compressed(self, name: Name) -> bytes:
        if (offset := self._offsets.get(name)) is not None:
            return (_POINTER | offset).to_bytes(2)
        self._remember(name, self._start + len(self.body))
        return name

    def _remember(self, name: Name, offset: int) -> None:
        if offset <= _MAX_POINTER_TARGET and name != ROOT:
            self._offsets.setdefault(name, offset)


class Question(msgspec.Struct, frozen=True, gc=False):
    """All that an upstream learns of a client's query."""

    name: Name
    type: int
    flags: int = 0
    dnssec_ok: bool = False
