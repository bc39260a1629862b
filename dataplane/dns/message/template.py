"""Precompiled replies: everything but what each query brings with it."""

import msgspec

from dataplane.dns.message.names import Name
from dataplane.dns.message.records import AAAA, IN, A, Answer, Record
from dataplane.dns.message.wire import AA, FIELDS, MAX_TCP_SIZE, Sections

TO_QUESTION = b"\xc0\x0c"


class Template(msgspec.Struct, gc=False):
    flags: int
    answers: int
    authority: int
    additional: int
    body: bytes
    """The sections that follow the question."""
    stride: int = 0
    """The size of each of the address records in `body[first:last]`, which take turns to lead."""
    first: int = 0
    last: int = 0

    def rotate(self) -> None:
        body, first, last = self.body, self.first, self.last
        second = first + self.stride
        self.body = body[:first] + body[second:last] + body[first:second] + body[last:]


def compile_answer(name: Name, answer: Answer) -> Template | None:
    """Makes the template of an answer of our own, or None if no message can hold it."""
    records = answer.records
    if records[0].type == records[-1].type in (A, AAAA):
        # Of any length: the fast path can cut it, because its records are of one size.
        start = TO_QUESTION + FIELDS.pack(records[0].type, IN, records[0].ttl, len(records[0].data))
        body = start + start.join([record.data for record in records])
        stride = len(body) // len(records) if len(records) > 1 else 0
        return Template(AA, len(records), 0, 0, body, stride, 0, len(body))
    sections = Sections(name, answer, MAX_TCP_SIZE)
    answers, authority, additional = sections.counts
    if answers < len(records):
        return None
    return Template(AA, answers, authority, additional, bytes(sections.body))


def denial_body(soa: Record) -> bytes:
    """Encodes an SOA without pointers, so that it can follow any question."""
    return soa.name + FIELDS.pack(soa.type, IN, soa.ttl, len(soa.data)) + soa.data
