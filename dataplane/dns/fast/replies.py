"""The hot path: a reply from precompiled bytes, or None for the general path to take over.

It decides nothing of its own, but looks where each step keeps what it has compiled: the pipeline's
memory for rules and searches, the authority for our own names, and the cache for all others. A
property test holds it to the general path's messages.
"""

import math
import struct
from collections.abc import Callable, Sequence

import msgspec

from dataplane.dns.fast.answers import Remembered
from dataplane.dns.forward.cache import Cache, key_suffix
from dataplane.dns.message.names import MAX_LABEL, MAX_NAME
from dataplane.dns.message.records import ANY, EXISTS
from dataplane.dns.message.template import Template
from dataplane.dns.message.wire import AD, MAX_UDP_SIZE, RCODE, TC, parse_query, reply_opt
from dataplane.dns.request import Forward, MatchedRule
from dataplane.dns.resolve.node_cache import KEY_HEADER
from dataplane.dns.resolve.pipeline import Pipeline
from dataplane.dns.resolve.resolver import Resolver
from dataplane.dns.tally import Tally, counted_type
from dataplane.dns.zone.authority import STORED_TYPES, Authority

_MAX_FORMS = 1024
_FORM_BYTES = 19  # type, class, an OPT record, and the code and length of its first option
_MAX_REPEATS = 12_000
_MAX_REPEAT_BYTES = 256
_pack_header = struct.Struct("!2s5H").pack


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


class _Repeat(msgspec.Struct, gc=False):
    """A reply that serves again, byte for byte, for a query that differs only in its id."""

    after_id: bytes
    until: float
    counted_type: int
    rcode: int
    denial: bool | None
    """None unless it came from the cache."""
    rules: Sequence[MatchedRule]


class FastPath:
    def __init__(
        self,
        authority: Authority,
        cache: Cache,
        tally: Tally,
        tcp: bool,
        resolver: Resolver | None = None,
        udp_size: int = MAX_UDP_SIZE,
    ) -> None:
        self.udp_size = udp_size
        self.rules: Sequence[MatchedRule] = ()
        """Set whenever a rule takes a query, for whoever wants to know."""
        self._pipeline = resolver.pipeline if resolver else Pipeline(authority)
        self._policy, self._autopath = self._pipeline.policy, self._pipeline.autopath
        self._askers, self._memory = self._pipeline.askers, self._pipeline.memory
        self._tag = resolver.forwarder.routes.tag if resolver else lambda forwarding: b""
        self._authority = authority
        self._compiled = authority.compiled
        self._no_name = authority.zones[authority.domain].no_name
        self._cache = cache
        self._requests, self._responses = tally.requests, tally.responses
        self._tcp = tcp
        self._forms: dict[bytes, Form] = {}
        self._repeats: dict[bytes, _Repeat] = {}
        self._repeats_version = -1
        self._room_for_repeats = 0
        self._refill_at = 0.0

    def replies(
        self, packets: list[bytes], now: float, read_sources: Callable[[], list[bytes]]
    ) -> list[bytes | None]:
        """What `reply` gives for each of a batch, but sooner for a packet that it has seen."""
        repeats, version = self._repeats, self._pipeline.version + self._cache.version
        if version != self._repeats_version or (
            not self._room_for_repeats and now > self._refill_at
        ):
            repeats.clear()
            self._repeats_version, self._room_for_repeats = version, _MAX_REPEATS
            self._refill_at = now + 1
        replies: list[bytes | None] = []
        sources = None
        for packet in packets:
            seen = repeats.get(packet[2:])
            if seen is None or now >= seen.until:
                if sources is None and self._askers.matter:
                    sources = read_sources()
                replies.append(self.reply(packet, now, sources[len(replies)] if sources else b""))
                continue
            self._requests[seen.counted_type] += 1
            self._responses[seen.rcode] += 1
            if seen.denial is not None:
                self._cache.hits[seen.denial] += 1
            if seen.rules:
                for rule in seen.rules:
                    rule.hits += 1
            replies.append(packet[:2] + seen.after_id)
        return replies

    def reply(self, packet: bytes, now: float, source: bytes = b"") -> bytes | None:  # noqa: C901
        """It is one function, because each call would add a tenth to its time."""
        # A zero inside a label makes `name` malformed, and so it is in no table.
        end = packet.find(0, 12) + 1
        form = self._forms.get(packet[2:12] + packet[end : end + _FORM_BYTES])
        if form is None or form.length != len(packet) - end:
            form = self._learn(packet, end)
            if form is None:
                return None
        name = packet[12:end].lower()

        entry = remembered = action = None
        rules: Sequence[MatchedRule] = ()
        repeatable = self._room_for_repeats
        policy = self._policy
        if policy.active and (name[policy.cut :] in policy.tails or name in policy.exact):
            if len(name) > MAX_NAME or self._policy.is_costly(name):
                return None
            if policy.rules_of(name):
                repeatable = repeatable and not self._askers.matter
                remembered = self._recall(name, form, source, now)
                if not remembered:
                    for rule in policy.fitting(name, form.type, self._askers[source]):
                        rules = (*rules, rule)
                        if not rule.would:
                            action = rule.action
                            break

        template: Template | None
        if remembered is not None:
            template, rules = remembered.template, remembered.rules
        elif action is not None:
            if not isinstance(action, Forward):
                return None
            entry = self._cache.fresh(name + form.cache_suffix + self._tag(action.forwarding), now)
            template = entry.template if entry is not None else None
        elif (by_type := self._compiled.get(name)) is not None:
            template = by_type.get(form.stored_type)
            template = template or self._authority.compile(name, form.stored_type)
        elif name in self._authority.names:
            template = self._authority.compile(name, form.stored_type)
        elif not name.endswith(self._authority.domain):
            if self._authority.derived and name.endswith(self._authority.derived):
                template = self._authority.compile_derived(name, form.stored_type)
            else:
                entry = self._cache.fresh(name + form.cache_suffix, now)
                template = entry.template if entry is not None else None
        elif self._autopath.on and (remembered := self._recall(name, form, source, now)):
            template, rules, repeatable = remembered.template, remembered.rules, False
        elif self._autopath.on and self._autopath.may_search(name, form.type, self._askers[source]):
            return None
        else:  # another pod's search may go on from it, and most are asked only once
            template, repeatable = self._denial(name), False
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
        if rules:
            self.rules = rules
            for each in rules:
                each.hits += 1
        header = _pack_header(
            packet,
            flags & form.allowed_flags | form.echoed_flags,
            1,
            answers,
            template.authority,
            template.additional + form.edns,
        )
        reply = header + packet[12 : end + 4] + body + form.opt
        if repeatable and not stride and len(packet) + len(reply) <= _MAX_REPEAT_BYTES:
            until, denial = (entry.current_until, entry.denial) if entry else (math.inf, None)
            until = remembered.until if remembered else until
            seen = _Repeat(reply[2:], until, form.counted_type, flags & RCODE, denial, rules)
            self._repeats[packet[2:]] = seen
            self._room_for_repeats -= 1
        return reply

    def form_of(self, packet: bytes, end: int) -> Form | None:
        """Only one that `reply` has learnt. `end` is that of the name."""
        form = self._forms.get(packet[2:12] + packet[end : end + _FORM_BYTES])
        return form if form is not None and form.length == len(packet) - end else None

    def _recall(self, name: bytes, form: Form, source: bytes, now: float) -> Remembered | None:
        found = self._memory.get((name + form.cache_suffix, self._askers[source]))
        if found is None or found.version != self._authority.version or now >= found.until:
            return None
        return found

    def _denial(self, name: bytes) -> Template | None:
        """NXDOMAIN, if the name is well formed and truly below the domain."""
        authority = self._authority
        if not authority.complete or len(name) > MAX_NAME or name.endswith(authority.ruled):
            return None
        offset, domain_at = 0, len(name) - len(authority.domain)
        while offset < domain_at and (length := name[offset]) <= MAX_LABEL:
            offset += length + 1
        return self._no_name if offset == domain_at else None

    def _learn(self, packet: bytes, end: int) -> Form | None:
        if KEY_HEADER in packet:  # the responder finds its client, and brings it back without that
            return None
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
            room=query.limit(self._tcp) - 16 - len(opt),
            dnssec_ok=query.dnssec_ok,
        )
        # Otherwise the bytes that name the form do not prove the rest of a packet well formed.
        if len(query.options) <= 1 and packet[6:12] == int(query.edns).to_bytes(6):
            if len(self._forms) >= _MAX_FORMS:
                self._forms.clear()
            self._forms[packet[2:12] + packet[end : end + _FORM_BYTES]] = form
        return form
