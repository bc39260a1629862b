"""Our table's chains, rules, sets and counters, as netlink messages and back. No I/O."""

import struct
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Literal, Self, get_args

import msgspec

from dataplane.netlink import framing
from dataplane.netlink.framing import Fields, Message, attribute, nested, string, text, u32, u64
from dataplane.nft.model.rules import Direction
from dataplane.nft.model.spans import Span
from dataplane.nft.netlink import uapi as nf
from dataplane.nft.netlink.expressions import Code, Datatype

FAMILY, NAME = "inet", "netsteward"
MAX_COMMENT = 127
"""The longest comment that nft can read again, and the longest prefix of a line in the log."""
NFGENMSG = struct.Struct("!BBH")
"""Starts every message: the family, a version and a subsystem."""

Hook = Literal["prerouting", "input", "forward", "output", "postrouting"]
Policy = Literal["drop", "accept"]
"""Both are in the order of the kernel's numbers."""
SetFlag = Literal["dynamic", "interval", "timeout"]

_SET_FLAGS: dict[SetFlag, int] = {
    "dynamic": nf.NFT_SET_EVAL,
    "interval": nf.NFT_SET_INTERVAL,
    "timeout": nf.NFT_SET_TIMEOUT,
}
_IN_OUR_TABLE = NFGENMSG.pack(nf.NFPROTO_INET, 0, 0) + text(nf.NFTA_TABLE_NAME, NAME)
_REMOVE_ELEMENTS = nf.NFNL_SUBSYS_NFTABLES << 8 | nf.NFT_MSG_DELSETELEM
_RANGES_PER_MESSAGE = 512  # an attribute holds 64 KiB
# nft keeps notes in an object's user data. The first kind is a rule's comment, or a set's order.
_FIRST_NOTE, _HOST_ENDIAN, _BIG_ENDIAN = 0, 1, 2


def request(type_: int, *fields: bytes, flags: int = 0) -> Message:
    """A message about our table. The first attribute of every kind of message names the table."""
    return Message(nf.NFNL_SUBSYS_NFTABLES << 8 | type_, flags, b"".join((_IN_OUR_TABLE, *fields)))


class Table(msgspec.Struct, frozen=True):
    name: str = NAME

    def add(self) -> Iterator[Message]:
        yield request(nf.NFT_MSG_NEWTABLE, flags=framing.NLM_F_CREATE)

    def delete(self) -> Message:
        return request(nf.NFT_MSG_DELTABLE)


class Count(msgspec.Struct, frozen=True):
    packets: int = 0
    bytes: int = 0

    @classmethod
    def decode(cls, fields: Fields) -> Self:
        return cls(fields.number(nf.NFTA_COUNTER_PACKETS), fields.number(nf.NFTA_COUNTER_BYTES))


class Counter(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    start: Count = Count()

    def add(self) -> Iterator[Message]:
        packets = u64(nf.NFTA_COUNTER_PACKETS, self.start.packets)
        start = nested(nf.NFTA_OBJ_DATA, u64(nf.NFTA_COUNTER_BYTES, self.start.bytes), packets)
        yield request(nf.NFT_MSG_NEWOBJ, self._identity(), start, flags=framing.NLM_F_CREATE)

    def delete(self) -> Message:
        return request(nf.NFT_MSG_DELOBJ, self._identity())

    def _identity(self) -> bytes:
        return text(nf.NFTA_OBJ_NAME, self.name) + u32(nf.NFTA_OBJ_TYPE, nf.NFT_OBJECT_COUNTER)


class Rule(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    chain: str
    code: Code
    comment: str = ""

    @classmethod
    def decode(cls, fields: Fields) -> Self:
        notes = fields.get(nf.NFTA_RULE_USERDATA)
        comment = string(notes[2 : 2 + notes[1]]) if notes and notes[0] == _FIRST_NOTE else ""
        return cls(string(fields[nf.NFTA_RULE_CHAIN]), fields[nf.NFTA_RULE_EXPRESSIONS], comment)

    def append(self) -> Message:
        fields = [text(nf.NFTA_RULE_CHAIN, self.chain), nested(nf.NFTA_RULE_EXPRESSIONS, self.code)]
        if self.comment:
            fields.append(attribute(nf.NFTA_RULE_USERDATA, _note(self.comment.encode() + b"\0")))
        flags = framing.NLM_F_CREATE | framing.NLM_F_APPEND
        return request(nf.NFT_MSG_NEWRULE, *fields, flags=flags)


class Chain(msgspec.Struct, frozen=True, omit_defaults=True):
    """A chain, without its rules. Only a base chain has the fields after its name."""

    name: str
    hook: Hook | None = None
    prio: int | None = None
    policy: Policy | None = None
    type: str | None = None

    @classmethod
    def decode(cls, fields: Fields) -> Self:
        name, hook = string(fields[nf.NFTA_CHAIN_NAME]), fields.nested(nf.NFTA_CHAIN_HOOK)
        if not hook:
            return cls(name)
        return cls(
            name,
            get_args(Hook)[hook.number(nf.NFTA_HOOK_HOOKNUM)],
            int.from_bytes(hook[nf.NFTA_HOOK_PRIORITY], signed=True),
            get_args(Policy)[fields.number(nf.NFTA_CHAIN_POLICY)],
            string(fields[nf.NFTA_CHAIN_TYPE]),
        )

    def add(self) -> Iterator[Message]:
        fields = [text(nf.NFTA_CHAIN_NAME, self.name)]
        if self.hook and self.type and self.prio is not None:
            number = u32(nf.NFTA_HOOK_HOOKNUM, get_args(Hook).index(self.hook))
            fields += (
                nested(nf.NFTA_CHAIN_HOOK, number, u32(nf.NFTA_HOOK_PRIORITY, self.prio)),
                u32(nf.NFTA_CHAIN_POLICY, get_args(Policy).index(self.policy)),
                text(nf.NFTA_CHAIN_TYPE, self.type),
            )
        yield request(nf.NFT_MSG_NEWCHAIN, *fields, flags=framing.NLM_F_CREATE)

    def flush(self) -> Message:
        return request(nf.NFT_MSG_DELRULE, text(nf.NFTA_RULE_CHAIN, self.name))

    def delete(self) -> Message:
        return request(nf.NFT_MSG_DELCHAIN, text(nf.NFTA_CHAIN_NAME, self.name))


class Set(msgspec.Struct, frozen=True):
    """A set of keys. Its name must determine all else but its members."""

    name: str
    key: Datatype
    flags: tuple[SetFlag, ...]
    size: int = 0
    """The most elements of a set that the kernel fills."""
    timeout: int = 0
    """Seconds after which the kernel forgets such an element."""
    members: bytes = b""
    """The first and the last key of each range, in order."""

    @classmethod
    def of(cls, name: str, key: Datatype, spans: Iterable[Span]) -> Self:
        """A set of ranges that do not overlap."""
        return cls(name, key, ("interval",), members=_members(spans, key.size))

    @classmethod
    def exactly(cls, name: str, key: Datatype, members: Iterable[bytes]) -> Self:
        """A set of single keys."""
        return cls(name, key, (), members=b"".join(2 * each for each in sorted(set(members))))

    @classmethod
    def decode(cls, fields: Fields) -> Self:
        """The set that the kernel listed, without its members."""
        bits, notes = fields.number(nf.NFTA_SET_FLAGS), fields.get(nf.NFTA_SET_USERDATA, b"")
        key = Datatype(
            fields.number(nf.NFTA_SET_KEY_TYPE),
            fields.number(nf.NFTA_SET_KEY_LEN),
            host_order=notes.startswith(_order_note(_HOST_ENDIAN)),
        )
        size = fields.nested(nf.NFTA_SET_DESC).number(nf.NFTA_SET_DESC_SIZE)
        return cls(
            string(fields[nf.NFTA_SET_NAME]),
            key,
            tuple(flag for flag, bit in _SET_FLAGS.items() if bits & bit),
            size if bits & nf.NFT_SET_EVAL else 0,
            fields.number(nf.NFTA_SET_TIMEOUT) // 1000,
        )

    @staticmethod
    def is_by_nft(fields: Fields) -> bool:
        """Whether a set that the kernel listed has what we never write: no name, or other notes."""
        ours = _order_note(_HOST_ENDIAN), _order_note(_BIG_ENDIAN)
        anonymous = fields.number(nf.NFTA_SET_FLAGS) & nf.NFT_SET_ANONYMOUS
        return bool(anonymous) or fields.get(nf.NFTA_SET_USERDATA) not in ours

    def filled_from(self, elements: Iterable[Fields]) -> Self:
        """The set, with the members that the kernel listed."""
        highest, spans = (1 << 8 * self.key.size) - 1, list[Span]()
        for key, starts in sorted(map(_edge, elements)):
            if starts:
                spans.append((key, highest if "interval" in self.flags else key))
            elif spans:  # nft begins a set with an end
                spans[-1] = spans[-1][0], key - 1
        return msgspec.structs.replace(self, members=_members(spans, self.key.size))

    def add(self) -> Iterator[Message]:
        order = _HOST_ENDIAN if self.key.host_order else _BIG_ENDIAN
        fields = [
            text(nf.NFTA_SET_NAME, self.name),
            u32(nf.NFTA_SET_FLAGS, sum(_SET_FLAGS[flag] for flag in self.flags)),
            u32(nf.NFTA_SET_KEY_TYPE, self.key.id),
            u32(nf.NFTA_SET_KEY_LEN, self.key.size),
            u32(nf.NFTA_SET_ID, 0),  # required, though we go by names
            # The only note that a set gets. nft 1.1 adds one on its type, which crashes nft 1.0.
            attribute(nf.NFTA_SET_USERDATA, _order_note(order)),
        ]
        if self.size:
            fields.append(nested(nf.NFTA_SET_DESC, u32(nf.NFTA_SET_DESC_SIZE, self.size)))
        if self.timeout:
            fields.append(u64(nf.NFTA_SET_TIMEOUT, 1000 * self.timeout))
        yield request(nf.NFT_MSG_NEWSET, *fields, flags=framing.NLM_F_CREATE)
        yield from self._elements(nf.NFT_MSG_NEWSETELEM, self._ranges())

    def change_from(self, old: Self) -> Iterator[Message]:
        before, after = set(old._ranges()), set(self._ranges())
        yield from self._elements(nf.NFT_MSG_DELSETELEM, sorted(before - after))
        yield from self._elements(nf.NFT_MSG_NEWSETELEM, sorted(after - before))

    def delete(self) -> Message:
        return request(nf.NFT_MSG_DELSET, text(nf.NFTA_SET_NAME, self.name))

    def _ranges(self) -> list[bytes]:
        step = 2 * self.key.size
        return [self.members[at : at + step] for at in range(0, len(self.members), step)]

    def _elements(self, type_: int, ranges: Sequence[bytes]) -> Iterator[Message]:
        """Encodes each range as an element, and a second one for the first key past it."""
        size, is_interval = self.key.size, "interval" in self.flags
        # Keys are of one size, so the framing is worked out once.
        padding, highest = bytes(-size % 4), b"\xff" * size
        key = nested(nf.NFTA_SET_ELEM_KEY, attribute(nf.NFTA_DATA_VALUE, bytes(size)))
        is_end = u32(nf.NFTA_SET_ELEM_FLAGS, nf.NFT_SET_ELEM_INTERVAL_END)
        start = nested(nf.NFTA_LIST_ELEM, key).removesuffix(bytes(size) + padding)
        end = nested(nf.NFTA_LIST_ELEM, is_end, key).removesuffix(bytes(size) + padding)
        name = text(nf.NFTA_SET_ELEM_LIST_SET, self.name)
        for at in range(0, len(ranges), _RANGES_PER_MESSAGE):
            parts: list[bytes] = []
            for each in ranges[at : at + _RANGES_PER_MESSAGE]:
                parts += start, each[:size], padding
                if is_interval and each[size:] != highest:
                    parts += end, (int.from_bytes(each[size:]) + 1).to_bytes(size), padding
            yield request(type_, name, nested(nf.NFTA_SET_ELEM_LIST_ELEMENTS, *parts))


Object = Table | Chain | Rule | Set | Counter
"""Any part of the table. The saved table holds these, field for field."""


def timed_elements(set_name: str, seconds: Mapping[bytes, float]) -> Iterator[Message]:
    """Gives each key of a set this long to live, or removes it if that is no time at all.

    Before Linux 6.12, adding an element again leaves its timeout as it is. So each is removed,
    and added before that, as removing one that is absent would fail.
    """
    name, items = text(nf.NFTA_SET_ELEM_LIST_SET, set_name), list(seconds.items())
    for at in range(0, len(items), _RANGES_PER_MESSAGE):
        every, staying = b"", b""
        for key, left in items[at : at + _RANGES_PER_MESSAGE]:
            before_key, before_timeout = _timed_framing(len(key))
            element = before_key + key + before_timeout + round(1000 * max(left, 1)).to_bytes(8)
            every += element
            staying += element if left > 0 else b""
        add = request(nf.NFT_MSG_NEWSETELEM, name, nested(nf.NFTA_SET_ELEM_LIST_ELEMENTS, every))
        yield add
        yield Message(_REMOVE_ELEMENTS, 0, add.body)
        if staying == every:
            yield add
        elif staying:
            elements = nested(nf.NFTA_SET_ELEM_LIST_ELEMENTS, staying)
            yield request(nf.NFT_MSG_NEWSETELEM, name, elements)


@cache
def _timed_framing(size: int) -> tuple[bytes, bytes]:
    """What stands before an element's key, and before its timeout. The key needs no padding."""
    key = b"\xff" * size
    value = nested(nf.NFTA_SET_ELEM_KEY, attribute(nf.NFTA_DATA_VALUE, key))
    element = nested(nf.NFTA_LIST_ELEM, value, u64(nf.NFTA_SET_ELEM_TIMEOUT, 0))
    before_key, _, before_timeout = element[:-8].partition(key)
    return before_key, before_timeout


def _note(value: bytes) -> bytes:
    return bytes([_FIRST_NOTE, len(value)]) + value


def _order_note(order: int) -> bytes:
    return _note(order.to_bytes(4, sys.byteorder))


def _members(spans: Iterable[Span], size: int) -> bytes:
    return b"".join(first.to_bytes(size) + last.to_bytes(size) for first, last in spans)


def _edge(element: Fields) -> tuple[int, bool]:
    """An element's key, and whether a range starts there."""
    key = element.nested(nf.NFTA_SET_ELEM_KEY).number(nf.NFTA_DATA_VALUE)
    return key, not element.number(nf.NFTA_SET_ELEM_FLAGS)


HOOKS: dict[Direction, Hook] = {"Ingress": "prerouting", "Egress": "output"}
