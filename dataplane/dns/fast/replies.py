"""Replies to a packet from a template, or leaves it to the general path.

It knows no step and no action. It asks the pipeline whether a step concerns the name and, if one
does, what the steps decide. A name that they leave alone is ours or the cache's, and never both.
"""

import math
import struct
from collections.abc import Sequence
from typing import Any

import msgspec

from dataplane.dns.fast.answers import AnswerTemplates, StepResult
from dataplane.dns.fast.zones import ZoneTemplates
from dataplane.dns.finished import FinishedQuery, Observer
from dataplane.dns.forward.cache import key_suffix
from dataplane.dns.message.names import is_well_formed
from dataplane.dns.message.records import ANY, EXISTS
from dataplane.dns.message.response import Response
from dataplane.dns.message.wire import AD, RCODE, TC, Question, parse_query, reply_opt
from dataplane.dns.request import Forward, MatchedRule, Request, Trace
from dataplane.dns.resolve.node_cache import USUAL_QUERY, has_key, uncacheable
from dataplane.dns.resolve.resolver import Resolver
from dataplane.dns.tally import Tally, counted_type
from dataplane.dns.zone.authority import STORED_TYPES

_MAX_FORMS = 1024
_FORM_BYTES = 19  # type, class, an OPT record, and the code and length of its first option
_MAX_REPEATS = 20_000  # A and AAAA of 5,000 Services, and as many outside names
_MAX_REPEAT_BYTES = 256
_MAX_REPEAT_SECONDS = 30  # then the cache hears that its entry is still in use
pack_header = struct.Struct("!2s5H").pack

_NO_STEP = StepResult.of(Trace(), 0, b"", None, math.inf)


class Form(msgspec.Struct, gc=False):
    """All of a query but its id, its name and an option's value. Clients use only a few."""

    length: int
    type: int
    stored_type: int
    counted_type: int
    cache_suffix: bytes
    echoed_flags: int
    allowed_flags: int
    edns: int
    opt: bytes
    room: int
    """For the name and the records."""
    dnssec_ok: bool
    has_key: bool
    """Whether a node cache sends it."""


class _Repeat(msgspec.Struct, gc=False):
    """A reply that serves again for a query that differs only in its id."""

    after_id: Any
    """Bytes; if it came from the cache, the pieces between its TTLs."""
    version: int
    until: float
    counted_type: int
    rcode: int
    rules: Sequence[MatchedRule]
    expires: float = 0.0
    """0 unless it came from the cache."""
    denial: bool = False


class FastPath:
    def __init__(
        self,
        resolver: Resolver,
        zones: ZoneTemplates,
        answers: AnswerTemplates,
        tally: Tally,
        tcp: bool,
        udp_size: int,
        observers: Sequence[Observer],
        log_queries: bool,
    ) -> None:
        self.udp_size = udp_size
        self.tcp = tcp
        self.tally = tally
        self.observers = observers
        self.log_queries = log_queries
        """Turns all shortcuts off: only the general path knows each query's port and time."""
        self._pipeline = pipeline = resolver.pipeline
        self._steps, self._askers = pipeline.steps, pipeline.askers
        self._authority, self._sender_of = pipeline.authority, resolver.node_caches.sender_of
        self._zones, self._stored, self._answers = zones, zones.stored, answers.by_name
        self._keep = answers.put
        self._cache, self._routes = resolver.forwarder.cache, resolver.forwarder.routes
        self._requests, self._responses = tally.requests, tally.responses
        self._forms: dict[bytes, Form] = {}
        self._repeats: dict[bytes, _Repeat] = {}
        self._next_clearing = 0.0

    def reply(self, packet: bytes, now: float, source: bytes = b"") -> bytes | None:
        """Makes and counts the reply, with one look-up if it has seen the packet before."""
        seen = self._repeats.get(packet[2:])
        if seen is None or now >= seen.until or seen.version != self._authority.version:
            return self._compose(packet, now, source)
        reply: bytes
        if seen.expires:
            self._cache.hits[seen.denial] += 1
            reply = packet[:2] + math.ceil(seen.expires - now).to_bytes(4).join(seen.after_id)
        else:
            reply = packet[:2] + seen.after_id
        self._requests[seen.counted_type] += 1
        self._responses[seen.rcode] += 1
        if seen.rules or self.observers:
            self._note(source, reply, seen.rcode, seen.rules)
        return reply

    def _compose(self, packet: bytes, now: float, source: bytes) -> bytes | None:  # noqa: C901
        """Makes the reply from a template. It is one function: each call would add a tenth."""
        # A zero inside a label makes `name` malformed, and so it is in no table.
        end = packet.find(0, 12) + 1
        form = self._forms.get(packet[2:12] + packet[end : end + _FORM_BYTES])
        repeatable = True
        if form is None or form.length != len(packet) - end:
            if (form := self._learn(packet, end)) is None:
                return None
            source, repeatable = self._sender_of(packet, source), False
        name = packet[12:end].lower()

        result, entry = _NO_STEP, None
        if self._steps:
            for step in self._steps:
                if name in self._answers or step.concerns(name):
                    if (found := self._step_result(name, form, source, now)) is None:
                        return None
                    result, repeatable = found, repeatable and found.is_shared
                    break

        if (template := result.template) is not None:
            pass
        elif (by_type := self._stored.get(name)) is not None:
            template = by_type.get(form.stored_type) or self._zones.of_stored(
                name, form.stored_type
            )
        elif name in self._authority.names:
            template = self._zones.of_stored(name, form.stored_type)
        elif name.endswith(self._authority.domain):
            template, repeatable = self._zones.of_absent(name), False  # most are asked only once
        elif self._authority.further and name.endswith(self._authority.further):
            template = self._zones.of_further(name, form.stored_type)
        elif (entry := self._cache.fresh(name + form.cache_suffix + result.tag, now)) is not None:
            template = entry.template
        if template is None:
            return None

        flags, answers, body = template.flags, template.answers, template.body
        if stride := template.stride:
            template.rotate()
        if len(body) > form.room - len(name):
            if entry is not None or not stride or template.last - template.first != len(body):
                return None
            answers = (form.room - len(name)) // stride
            flags, body = flags | TC, body[: answers * stride]

        self._requests[form.counted_type] += 1
        self._responses[flags & RCODE] += 1
        if entry is not None:
            self._cache.hits[entry.denial] += 1
        header = pack_header(
            packet,
            flags & form.allowed_flags | form.echoed_flags,
            1,
            answers,
            template.authority,
            template.additional + form.edns,
        )
        reply = header + packet[12 : end + 4] + body + form.opt
        if result.rules or self.observers:
            self._note(source, reply, flags & RCODE, result.rules)
        if result.depends_on_client and form.has_key:
            return uncacheable(reply)
        if repeatable and not stride and len(packet) + len(reply) <= _MAX_REPEAT_BYTES:
            self._keep_repeat(packet, reply, form, result, entry, now)
        return reply

    def _note(self, source: bytes, reply: bytes, rcode: int, rules: Sequence[MatchedRule]) -> None:
        """Counts a reply towards its rules, and tells whoever watches."""
        for rule in rules:
            rule.hits += 1
        for observer in self.observers:
            observer(FinishedQuery(source, reply, rcode, self.tcp, rules))

    def _keep_repeat(
        self,
        packet: bytes,
        reply: bytes,
        form: Form,
        result: StepResult,
        entry: Response | None,
        now: float,
    ) -> None:
        if len(self._repeats) >= _MAX_REPEATS:
            if now < self._next_clearing:
                return
            self._repeats.clear()
            self._next_clearing = now + 1
        version, rcode = self._authority.version, reply[3] & RCODE
        seen = _Repeat(reply[2:], version, result.until, form.counted_type, rcode, result.rules)
        if entry is not None:
            body_at = len(reply) - len(entry.template.body) - len(form.opt)
            start, pieces = 2, []
            for offset in entry.ttl_offsets:
                pieces.append(reply[start : body_at + offset])
                start = body_at + offset + 4
            seen.after_id = *pieces, reply[start:]
            seen.until = min(self._cache.unattended_until(entry), now + _MAX_REPEAT_SECONDS)
            seen.expires, seen.denial = entry.expires, entry.denial
        self._repeats[packet[2:]] = seen

    def form_of(self, packet: bytes, end: int) -> Form | None:
        """Finds the form of a packet whose name ends at `end`, if `reply` has learnt it."""
        form = self._forms.get(packet[2:12] + packet[end : end + _FORM_BYTES])
        return form if form is not None and form.length == len(packet) - end else None

    def _step_result(self, name: bytes, form: Form, source: bytes, now: float) -> StepResult | None:
        """Recalls what the steps answered, or else asks them. None if they have work to do."""
        if (kept := self._answers.get(name)) is not None:
            found = kept.get(form.cache_suffix)
            if found is None or found.version != self._authority.version:
                found = kept.get((form.cache_suffix, self._askers[source]))
            if found is not None and found.version == self._authority.version and now < found.until:
                return found
        if not is_well_formed(name) or self._pipeline.is_costly(name):
            return None
        request = Request(Question(name, form.type), source, self._askers[source])
        decision, tag = self._pipeline.ask_steps(request), b""
        if isinstance(decision, Forward):
            tag = self._routes.tag(decision.forwarding)
        elif decision is not None:
            return None
        found = StepResult.of(request.trace, self._authority.version, tag, None, math.inf)
        if found.is_shared and self._authority.complete:  # or each client would add one
            self._keep(request, form.cache_suffix, found)
        return found

    def _learn(self, packet: bytes, end: int) -> Form | None:
        """Finds the form of a packet that `form_of` cannot, such as any from a node cache."""
        if self.log_queries:
            return None
        key = packet[2:12] + packet[end : end + _FORM_BYTES]
        if is_usual := USUAL_QUERY.fullmatch(packet) is not None:
            key += b"+"  # so that no other packet finds it
            if (form := self._forms.get(key)) is not None and form.length == len(packet) - end:
                return form
        query = parse_query(packet, self.udp_size)
        if query is None or query.rejection or len(query.name) != end - 12:
            return None
        opt = reply_opt(query)
        form = Form(
            length=len(packet) - end,
            type=query.type,
            stored_type=query.type if query.type in (*STORED_TYPES, ANY) else EXISTS,
            counted_type=counted_type(query.type),
            cache_suffix=key_suffix(query.type, query.flags, query.dnssec_ok),
            echoed_flags=query.echoed_flags,
            allowed_flags=~0 if query.understands_ad else ~AD,
            edns=int(query.edns),
            opt=opt,
            room=query.limit(self.tcp) - 16 - len(opt),
            dnssec_ok=query.dnssec_ok,
            has_key=has_key(query),
        )
        # Otherwise the bytes that name the form do not prove the rest of a packet well formed.
        if is_usual or (len(query.options) <= 1 and packet[6:12] == int(query.edns).to_bytes(6)):
            if len(self._forms) >= _MAX_FORMS:
                self._forms.clear()
            self._forms[key] = form
        return form
