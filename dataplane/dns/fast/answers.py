"""Keeps what the steps made of each query, with their answers as templates. No I/O, no clock."""

from collections.abc import Hashable, Sequence

import msgspec

from dataplane.dns.forward.cache import key_suffix
from dataplane.dns.message.names import Name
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
from dataplane.dns.request import MatchedRule, Request, Trace

_CAPACITY = 8 * 2**20
_ENTRY_OVERHEAD = 600  # of Python's objects


class StepResult(msgspec.Struct, gc=False):
    """What the steps made of a query, and what that depends on."""

    rules: Sequence[MatchedRule]
    depends_on_client: bool
    is_shared: bool
    """Whether every client gets this answer, and counts towards these rules."""
    version: int
    tag: bytes
    """What ends its key in the cache, if a rule forwards it."""
    template: Template | None
    """None if the steps leave the name to our zones or to the cache."""
    until: float
    """When the TTL of an upstream's record in the template next counts down."""

    @classmethod
    def of(
        cls, trace: Trace, version: int, tag: bytes, template: Template | None, until: float
    ) -> "StepResult":
        return cls(
            trace.rules, trace.depends_on_client, trace.is_shared, version, tag, template, until
        )


class AnswerTemplates:
    def __init__(self) -> None:
        self.by_name: dict[Name, dict[Hashable, StepResult]] = {}
        """Then by `key_suffix`, paired with the asker unless the result is shared."""
        self._size = 0
        """Of all that was kept since it was last emptied, replaced entries too."""

    def keep(self, request: Request, answer: Answer, version: int, until: float) -> None:
        """Takes an answer that was begun at `version`. A reader checks that, and `until`."""
        question = request.question
        if answer.cause is None and (template := _compiled(question, answer)):
            suffix = key_suffix(question.type, question.flags, question.dnssec_ok)
            self.put(request, suffix, StepResult.of(request.trace, version, b"", template, until))

    def put(self, request: Request, suffix: bytes, result: StepResult) -> None:
        name, body = request.question.name, result.template.body if result.template else b""
        key = suffix if result.is_shared else (suffix, request.asker)
        self.by_name.setdefault(name, {})[key] = result
        self._size += _ENTRY_OVERHEAD + len(name) + len(body)
        if self._size > _CAPACITY:
            self.by_name.clear()
            self._size = 0


def _compiled(question: Question, answer: Answer) -> Template | None:
    """Reads our own reply as if an upstream had sent it. None if no message can hold it."""
    name, type_ = question.name, question.type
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
