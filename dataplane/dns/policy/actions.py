"""The actions that make up a name or an answer."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dataplane.dns.message.names import ROOT, Name, from_text, parent
from dataplane.dns.message.records import (
    ANY,
    CNAME,
    NOERROR,
    NXDOMAIN,
    Answer,
    Record,
    failure,
    soa_record,
)
from dataplane.dns.policy.rule import Groups
from dataplane.dns.request import Rewrite

_IN_RECORD = re.compile(r"\{([0-9])\}")
_IN_NAME = re.compile(r"\{([0-9]|namespace)\}")
_PLAIN = re.compile("[a-z0-9_.*-]*")
_NOBODY = from_text("nobody.invalid")  # RFC 6303 3


def _filled(template: str, placeholders: re.Pattern[str], groups: Groups) -> str:
    """Fills the placeholders. Raises ValueError for a group that could change the rest's sense."""
    if not placeholders.search(template):
        return template
    found = groups()

    def group(placeholder: re.Match[str]) -> str:
        if not _PLAIN.fullmatch(text := found[placeholder[1]]):
            raise ValueError(f"{text!r} is not part of a host name")
        return text

    return placeholders.sub(group, template)


def made_up_soa(apex: Name, ttl: int) -> Record:
    """Makes an SOA for a zone that has none, so that its denials can be cached."""
    return soa_record(apex, ttl, apex, _NOBODY, 1)


@dataclass(frozen=True)
class Rewriting:
    to: str
    once: bool = False

    def __call__(self, name: Name, type_: int, groups: Groups) -> Rewrite | Answer | None:
        try:
            target = from_text(_filled(self.to, _IN_NAME, groups))
        except ValueError as error:
            return failure(f"the rule makes no valid name: {error}")
        # `*.example` to `lb.example` is no loop: that one name is left to later rules.
        return None if target == name and not self.once else Rewrite(target, self.once)


@dataclass(frozen=True)
class FixedAnswer:
    rcode: int
    ttl: int
    records: Sequence[tuple[int, bytes | str]]
    """Types and data. Data that is text has placeholders, and `parse` reads it once filled."""
    parse: Callable[[int, str], bytes]

    def __call__(self, name: Name, type_: int, groups: Groups) -> Answer:
        if self.rcode not in (NOERROR, NXDOMAIN):
            return Answer(self.rcode)
        try:
            records = [
                Record(name, each, self.ttl, self._data(each, data, groups))
                for each, data in self.records
                if type_ in (each, ANY) or each == CNAME
            ]
        except ValueError as error:
            return failure(f"the rule makes no valid record: {error}")
        soa = [] if records else [made_up_soa(parent(name) or ROOT, self.ttl)]
        return Answer(self.rcode, list(dict.fromkeys(records)), soa, authoritative=True)

    def _data(self, type_: int, data: bytes | str, groups: Groups) -> bytes:
        return (
            data
            if isinstance(data, bytes)
            else self.parse(type_, _filled(data, _IN_RECORD, groups))
        )
