"""What an upstream sent: checked, freed of what concerned only us, and kept as bytes. No I/O."""

import re
import struct
from bisect import bisect_right

import msgspec

from dataplane.address import Address
from dataplane.dns.message.aliases import chain
from dataplane.dns.message.names import Name
from dataplane.dns.message.rdata import ADDRESS_SIZES, can_pass_on, expanded
from dataplane.dns.message.records import (
    ANY,
    CNAME,
    DNAME,
    IN,
    MAX_TTL,
    NOERROR,
    NS,
    NSEC,
    NSEC3,
    NXDOMAIN,
    OPT,
    RRSIG,
    SOA,
    TSIG,
    YXDOMAIN,
    Answer,
    Cause,
    Record,
    failure,
)
from dataplane.dns.message.template import TO_QUESTION, Template
from dataplane.dns.message.wire import (
    AA,
    AD,
    FIELDS,
    HEADER,
    MAX_TCP_SIZE,
    PAIR,
    RA,
    RCODE,
    TC,
    Malformed,
    Query,
    encode_reply,
    read_name,
    reply_opt,
)

_DNSSEC_TYPES = frozenset((RRSIG, NSEC, NSEC3))
_TTL = struct.Struct("!I")
_ADDRESS_RECORDS = {
    type_: (TO_QUESTION + PAIR.pack(type_, IN), size.to_bytes(2), 12 + size)
    for type_, size in ADDRESS_SIZES.items()
}
_OPT_START = re.compile(rb"\0\0\x29..\0.{5}", re.DOTALL)  # with no extended code


class Unusable(Malformed):
    """A well-formed reply that settles nothing. Its text says what it was."""


class Response(msgspec.Struct, gc=False):
    """An upstream's answer or denial, which is also an entry of the cache."""

    name: Name
    template: Template
    ttl_offsets: tuple[int, ...]
    ttl: int
    """The least of its records', and 0 if it must not be cached."""
    denial: bool
    unfinished: bool = False
    """Whether it ends in an alias that the upstream, which does not recurse, did not follow."""
    has_aliases: bool = False
    # What the cache keeps with it:
    expires: float = 0.0
    current_until: float = 0.0
    retry_at: float = 0.0
    max_ttl: int = 0
    client: bytes = b""
    """Who asked for it first."""
    server: Address | None = None
    """The upstream that gave it."""
    size: int = 0
    cause: Cause | None = None
    """Set once it is served stale."""

    @property
    def rcode(self) -> int:
        return self.template.flags & RCODE

    def reply(self, query: Query, limit: int) -> bytes:
        """Makes a client's reply from the upstream's bytes, as far as it has room for them."""
        template, opt = self.template, reply_opt(query, cause=self.cause)
        room = limit - HEADER.size - len(query.question) - len(opt)
        fitted = template if len(template.body) <= room else self._cut(room)
        flags = query.echoed_flags | fitted.flags & (~0 if query.understands_ad else ~AD)
        counts = fitted.answers, fitted.authority, fitted.additional + query.edns
        reply = HEADER.pack(query.id, flags, 1, *counts) + query.question + fitted.body + opt
        if template.stride:
            template.rotate()
        return reply

    def _cut(self, room: int) -> Template:
        """Keeps the first records that fit (RFC 2181 9). Pointers only lead back, so they hold."""
        whole = self.template
        required = whole.answers + whole.authority
        count = bisect_right(self.ttl_offsets, room, hi=required, key=self._end_of_record)
        body = whole.body[: self._end_of_record(self.ttl_offsets[count - 1])] if count else b""
        answers = min(count, whole.answers)
        return Template(whole.flags | TC * (count < required), answers, count - answers, 0, body)

    def _end_of_record(self, ttl_offset: int) -> int:
        data = ttl_offset + 6
        return data + int.from_bytes(self.template.body[data - 2 : data])

    def set_ttl(self, seconds: int) -> None:
        template, offsets = self.template, self.ttl_offsets
        if len(offsets) == 1:  # at a low rate, most answers from the cache pay for this
            body, at = template.body, offsets[0]
            template.body = body[:at] + _TTL.pack(seconds) + body[at + 4 :]
            return
        changed = bytearray(template.body)
        for offset in offsets:
            _TTL.pack_into(changed, offset, seconds)
        template.body = bytes(changed)

    def expire_within(self, seconds: int) -> None:
        """Makes a cached response expire at most this long after it came."""
        if self.expires and seconds < self.ttl:
            self.expires -= self.ttl - seconds
            self.ttl, self.current_until = seconds, 0

    def answer(self) -> Answer:
        """Returns its records, or a failure if they cannot be read."""
        try:
            return self.decode()
        except (Malformed, IndexError, struct.error):
            return failure("an upstream sent a malformed reply")

    def decode(self) -> Answer:
        """Reads its records. Raises if a name points into bytes that were not kept as they came."""
        template = self.template
        packet = bytes(HEADER.size) + self.name + bytes(PAIR.size) + template.body
        offset = len(packet) - len(template.body)
        sections: list[list[Record]] = [[], [], []]
        counts = template.answers, template.authority, template.additional
        for section, count in zip(sections, counts, strict=True):
            for _ in range(count):
                if packet.startswith(TO_QUESTION, offset):
                    owner, offset = self.name, offset + 2
                else:
                    owner, offset = read_name(packet, offset)
                type_, _, ttl, length = FIELDS.unpack_from(packet, offset)
                start = offset + FIELDS.size
                offset = start + length
                section.append(Record(owner, type_, ttl, expanded(packet, type_, start, offset)))
        records, authority, additional = sections
        answer = Answer(self.rcode, records, authority, additional, cause=self.cause)
        answer.authentic, answer.unfinished = bool(template.flags & AD), self.unfinished
        return answer


def parse_response(packet: bytes, name: Name, type_: int, dnssec_ok: bool) -> Response:
    """Checks and reads a reply whose question is known to match. Raises Malformed."""
    try:
        if response := _only_addresses(packet, name, type_):
            return response
        response, is_fit = _scan(packet, name, type_, dnssec_ok)
        if not is_fit:
            packet = _repaired(response, type_, dnssec_ok, int.from_bytes(packet[2:4]))
            response, _ = _scan(packet, name, type_, dnssec_ok)
    except (IndexError, struct.error) as error:
        raise Malformed from error
    return response


def _only_addresses(packet: bytes, name: Name, asked: int) -> Response | None:
    """Reads the most common reply, which is also the largest, without a loop over its records.

    They are all of the name and type that were asked, with one TTL. A property test holds the
    result equal to that of `_scan`.
    """
    if (form := _ADDRESS_RECORDS.get(asked)) is None:
        return None
    before_ttl, after_ttl, stride = form
    _, flags, _, count, authority, additional = HEADER.unpack_from(packet)
    start = len(name) + 16
    end = start + count * stride
    body = packet[start:end]
    if flags & RCODE or authority or end > len(packet) or not body.startswith(before_ttl):
        return None
    ttl = int.from_bytes(body[6:10])
    if body[10:12] != after_ttl or ttl > MAX_TTL:
        return None
    if additional and not _OPT_START.match(packet, end):
        return None
    if count == 1:
        return Response(name, Template(flags & AD, 1, 0, 0, body, 0, 0, stride), (6,), ttl, False)
    if any(body[at::stride].count(body[at]) != count for at in range(12)):
        return None
    template = Template(flags & AD, count, 0, 0, body, stride, 0, len(body))
    return Response(name, template, tuple(range(6, len(body), stride)), ttl, False)


def _scan(packet: bytes, name: Name, asked: int, dnssec_ok: bool) -> tuple[Response, bool]:
    """Checks each record. Also returns whether the bytes can go on to a client as they are."""
    _, flags, _, answers, authority, additional = HEADER.unpack_from(packet)
    template = Template(flags & (AD | RCODE), answers, authority, additional, b"")
    start = offset = HEADER.size + len(name) + PAIR.size
    ttl_offsets, types, least, is_fit = [], [], MAX_TTL, True
    for position in range(answers + authority + additional):
        at = offset + 2 if packet.startswith(TO_QUESTION, offset) else read_name(packet, offset)[1]
        type_, class_, ttl, length = FIELDS.unpack_from(packet, at)
        if type_ in (OPT, TSIG):
            if position < answers + authority:
                raise Malformed
            if type_ == OPT and ttl >> 24:  # RFC 6891 6.1.3
                raise Unusable(f"answered with the extended code {ttl >> 24 << 4 | flags & RCODE}")
            template.additional = position - answers - authority  # pointers only lead back
            break
        end = at + FIELDS.size + length
        if class_ != IN or end > len(packet):
            raise Malformed
        is_fit &= can_pass_on(packet, type_, end - length, end)
        if type_ == SOA and position >= answers:
            ttl = min(ttl, int.from_bytes(packet[end - 4 : end]))  # RFC 2308 5
        if position < answers and type_ in ADDRESS_SIZES and at == offset + 2:
            _extend_rotation(template, packet, start, offset, end)
        least = min(least, ttl if ttl <= MAX_TTL else 0)  # RFC 2181 8
        ttl_offsets.append(at + 4 - start)
        types.append(type_)
        offset = end
    template.body = packet[start:offset]
    if template.last - template.first == template.stride:
        template.stride = 0
    if not (dnssec_ok or _DNSSEC_TYPES.isdisjoint(types)) or DNAME in types:
        is_fit = False
    rcode = flags & RCODE
    denial = rcode != NOERROR or not (asked in types[:answers] or (asked == ANY and answers > 0))
    response = Response(name, template, tuple(ttl_offsets), least, denial, False, CNAME in types)
    if denial and (rcode == YXDOMAIN or SOA not in types[answers : answers + authority]):
        _classify(response, flags, types[:answers], types[answers : answers + authority])
    return response, is_fit


def _classify(response: Response, flags: int, answers: list[int], authority: list[int]) -> None:
    """Tells an open alias and a referral from a denial that is not to be kept (RFC 2308 2, 5)."""
    if not flags & (RCODE | RA):
        if CNAME in answers:
            response.denial, response.unfinished = False, True
            return
        if NS in authority and not flags & AA and DNAME not in answers:
            raise Unusable("sent a referral, and does not recurse")
    response.ttl = 0


def _extend_rotation(template: Template, packet: bytes, start: int, offset: int, end: int) -> None:
    """Notes the latest run of address records that share an owner and a type."""
    leader = start + template.first
    continues = template.stride and start + template.last == offset
    if not (continues and packet[leader : leader + 4] == packet[offset : offset + 4]):
        template.first, template.stride = offset - start, end - offset
    template.last = end - start


def _repaired(response: Response, asked: int, dnssec_ok: bool, flags: int) -> bytes:
    """Writes the reply anew, with names in data in full and with the CNAMEs that DNAMEs imply.

    DNSSEC's records go only to those who set DO or ask for them by type (RFC 4035 3.2.1).
    """
    answer = response.decode()
    if response.rcode in (NOERROR, NXDOMAIN):
        steps = (each for _, step in chain(response.name, answer.records) for each in step)
        answer.records = list(dict.fromkeys((*steps, *answer.records)))
    if not dnssec_ok:
        answer.records, answer.authority, answer.additional = (
            [each for each in section if each.type == asked or each.type not in _DNSSEC_TYPES]
            for section in (answer.records, answer.authority, answer.additional)
        )
    query = Query(0, AD, response.name + PAIR.pack(asked, IN), response.name, asked)
    packet = encode_reply(query, answer, MAX_TCP_SIZE)
    if int.from_bytes(packet[2:4]) & TC:
        raise Malformed
    return packet[:2] + flags.to_bytes(2) + packet[4:]
