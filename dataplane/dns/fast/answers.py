"""The answers of rules and of autopath, kept as templates for the fast path. No I/O, no clock."""

import msgspec

from dataplane.dns.forward.cache import key_suffix
from dataplane.dns.message.records import IN, Answer
from dataplane.dns.message.response import parse_response
from dataplane.dns.message.template import Template
from dataplane.dns.message.wire import (
    AA,
    AD,
    MAX_TCP_SIZE,
    PAIR,
    TC,
    Malformed,
    Query,
    Question,
    encode_reply,
)
from dataplane.dns.request import Asker, MatchedRule, Request

_CAPACITY = 8 * 2**20
_ENTRY_OVERHEAD = 450  # of Python's objects


class Remembered(msgspec.Struct, gc=False):
    template: Template
    rules: tuple[MatchedRule, ...]
    version: int
    """Of the pipeline, when it began to work on the answer."""
    until: float
    """When the TTL of an upstream's record in it next counts down."""
    depends_on_client: bool


class AnswerTemplates(dict[tuple[bytes, Asker], Remembered]):
    """By a key as in the cache, and the asker. A reader must check `version` and `until`."""

    _size = 0

    def keep(self, request: Request, answer: Answer, version: int, until: float) -> None:
        question, trace = request.question, request.trace
        if answer.cause is not None or (template := _compiled(request, answer)) is None:
            return
        key = key_of(question)
        if (old := self.pop((key, request.asker), None)) is not None:
            self._size -= _size(key, old)
        entry = Remembered(template, tuple(trace.rules), version, until, trace.depends_on_client)
        if self._size + _size(key, entry) > _CAPACITY:
            self.clear()
            self._size = 0
        self[key, request.asker] = entry
        self._size += _size(key, entry)


def key_of(question: Question) -> bytes:
    return question.name + key_suffix(question.type, question.flags, question.dnssec_ok)


def _size(key: bytes, entry: Remembered) -> int:
    return _ENTRY_OVERHEAD + len(key) + len(entry.template.body)


def _compiled(request: Request, answer: Answer) -> Template | None:
    """Reads our own reply as if an upstream had sent it. None if no message can hold it."""
    name, type_ = request.question.name, request.question.type
    reply = encode_reply(
        Query(0, AD, name + PAIR.pack(type_, IN), name, type_), answer, MAX_TCP_SIZE
    )
    if int.from_bytes(reply[2:4]) & TC:
        return None
    try:
        template = parse_response(reply, name, type_, dnssec_ok=True).template
    except Malformed:  # a rule may hold any bytes as the data of a record
        return None
    template.flags |= AA * answer.authoritative
    return template
