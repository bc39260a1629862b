"""What rules are made of: the fields of a packet, tests of them, and statements. No I/O.

Each gives `Code`, and a rule is the sum of its parts. A user's text is only ever a value in it.
All is encoded in ways that nft can print and read again.
"""

import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import msgspec

from dataplane.netlink.framing import attribute, nested, parse, split, string, text, u32, u64
from dataplane.nft.model.spans import Span
from dataplane.nft.netlink import uapi as nf

Code = bytes
"""The kernel's expressions, as netlink carries them. They run in order, until a test fails."""

_REGISTER = nf.NFT_REG32_00
_TYPE_BITS = 6  # of each part, in nft's number for a concatenation


class Datatype(msgspec.Struct, frozen=True):
    """The type of a field, or of a set's keys."""

    id: int
    """nft's number for it. The kernel only stores that, for nft to print a set by."""
    size: int
    host_order: bool = False

    @property
    def registers(self) -> int:
        return -(-self.size // nf.NFT_REG32_SIZE)

    def encode(self, value: int) -> bytes:
        return value.to_bytes(self.size, sys.byteorder if self.host_order else "big")


@dataclass(frozen=True)
class Field:
    """Something about a packet that a rule can test."""

    type: Datatype
    load: Callable[[int], Code]
    """Puts the field into the register with this number."""

    def equals(self, value: int) -> Code:
        return self.starts_with(self.type.encode(value))

    def is_named(self, name: str) -> Code:
        return self.starts_with(name.encode().ljust(self.type.size, b"\0"))

    def starts_with(self, prefix: bytes) -> Code:
        return self.load(_REGISTER) + _compare(nf.NFT_CMP_EQ, prefix)

    def is_none_of(self, *values: int) -> Code:
        tests = (_compare(nf.NFT_CMP_NEQ, self.type.encode(each)) for each in values)
        return self.load(_REGISTER) + b"".join(tests)

    def is_within(self, spans: Sequence[Span]) -> Code:
        """Tests for sorted ranges without a set, with one expression for each.

        A rule has no "or". So: between the lowest and the highest, and in none of the gaps.
        """
        first, last = spans[0][0], spans[-1][1]
        size = last - first + 1
        if size == 1:
            return self.equals(first)
        if len(spans) == 1 and self.type.size >= 4 and size.bit_count() == 1 and not first % size:
            return self.masked((1 << 8 * self.type.size) - size).equals(first)  # prints as a CIDR
        code = [self.load(_REGISTER), self._range(nf.NFT_RANGE_EQ, first, last)]
        for (_, below), (above, _) in pairwise(spans):
            code.append(self._range(nf.NFT_RANGE_NEQ, below + 1, above - 1))
        return b"".join(code)

    def is_in(self, set_name: str) -> Code:
        return is_in(set_name, [self])

    def masked(self, mask: int, xor: int = 0) -> "Field":
        """The field `self & mask ^ xor`."""

        def load(register: int) -> Code:
            return self.load(register) + _expression(
                "bitwise",
                u32(nf.NFTA_BITWISE_SREG, register),
                u32(nf.NFTA_BITWISE_DREG, register),
                u32(nf.NFTA_BITWISE_LEN, self.type.size),
                _value(nf.NFTA_BITWISE_MASK, self.type.encode(mask)),
                _value(nf.NFTA_BITWISE_XOR, self.type.encode(xor)),
            )

        return Field(self.type, load)

    def _range(self, operator: int, first: int, last: int) -> Code:
        return _expression(
            "range",
            u32(nf.NFTA_RANGE_SREG, _REGISTER),
            u32(nf.NFTA_RANGE_OP, operator),
            _value(nf.NFTA_RANGE_FROM_DATA, self.type.encode(first)),
            _value(nf.NFTA_RANGE_TO_DATA, self.type.encode(last)),
        )


class Ends(NamedTuple):
    """The same field at each end of a packet's way."""

    source: Field
    destination: Field


def count(counter_name: str) -> Code:
    type_ = u32(nf.NFTA_OBJREF_IMM_TYPE, nf.NFT_OBJECT_COUNTER)
    return _expression("objref", type_, text(nf.NFTA_OBJREF_IMM_NAME, counter_name))


def update(set_name: str, key: Sequence[Field], statement: Code = b"") -> Code:
    """Adds or renews the packet's element, and runs the statement that each element has.

    A full set fails like a test.
    """
    own = (nested(nf.NFTA_DYNSET_EXPR, expression) for _, expression in split(statement))
    return _load_all(key) + _expression(
        "dynset",
        text(nf.NFTA_DYNSET_SET_NAME, set_name),
        u32(nf.NFTA_DYNSET_OP, nf.NFT_DYNSET_OP_UPDATE),
        u32(nf.NFTA_DYNSET_SREG_KEY, _REGISTER),
        *own,
    )


def is_in(set_name: str, key: Sequence[Field]) -> Code:
    operands = text(nf.NFTA_LOOKUP_SET, set_name), u32(nf.NFTA_LOOKUP_SREG, _REGISTER)
    return _load_all(key) + _expression("lookup", *operands)


def concatenation(key: Sequence[Field]) -> Datatype:
    """The type of a key of several fields. Each fills whole registers."""
    id_ = 0
    for part in key:
        id_ = id_ << _TYPE_BITS | part.type.id
    return Datatype(id_, nf.NFT_REG32_SIZE * sum(part.type.registers for part in key))


def limit(packets: int, seconds: int, burst: int) -> Code:
    """Tests that packets stay within a rate."""
    rate = u64(nf.NFTA_LIMIT_RATE, packets), u64(nf.NFTA_LIMIT_UNIT, seconds)
    return _expression("limit", *rate, u32(nf.NFTA_LIMIT_BURST, burst))


def log(prefix: str) -> Code:
    """Writes to the kernel's log."""
    level = u32(nf.NFTA_LOG_LEVEL, nf.NFT_LOGLEVEL_INFO)
    return _expression("log", text(nf.NFTA_LOG_PREFIX, prefix), level)


def copy(group: int, label: str) -> Code:
    """Hands a copy of the packet to the process that has this log group."""
    number = attribute(nf.NFTA_LOG_GROUP, group.to_bytes(2))
    return _expression("log", number, text(nf.NFTA_LOG_PREFIX, label))


def queue(number: int, bypass: bool) -> Code:
    """Holds the packet for the process that has this queue. Use it through `queue.hold`."""
    return _expression(
        "queue",
        attribute(nf.NFTA_QUEUE_NUM, number.to_bytes(2)),
        attribute(nf.NFTA_QUEUE_TOTAL, (1).to_bytes(2)),
        attribute(nf.NFTA_QUEUE_FLAGS, (nf.NFT_QUEUE_FLAG_BYPASS * bypass).to_bytes(2)),
    )


def xtables_queue(number: int, bypass: bool) -> Code:
    """The same as `queue`, by the NFQUEUE target of iptables, for a kernel that has only that."""
    info = struct.pack("=3H2x", number, 1, nf.NFT_QUEUE_FLAG_BYPASS * bypass)  # xt_NFQ_info_v3
    target = text(nf.NFTA_TARGET_NAME, "NFQUEUE"), u32(nf.NFTA_TARGET_REV, 3)
    return _expression("target", *target, attribute(nf.NFTA_TARGET_INFO, info))


def jump(chain: str) -> Code:
    return _verdict(nf.NFT_JUMP, text(nf.NFTA_VERDICT_CHAIN, chain))


def goto(chain: str) -> Code:
    return _verdict(nf.NFT_GOTO, text(nf.NFTA_VERDICT_CHAIN, chain))


def expressions_in(code: Code) -> Iterator[tuple[str, bytes]]:
    """The name and the operands of each expression."""
    for _, expression in split(code):
        fields = parse(expression)
        yield string(fields[nf.NFTA_EXPR_NAME]), fields.get(nf.NFTA_EXPR_DATA, b"")


def sets_in(code: Code) -> Iterator[str]:
    """The names of the sets that the code looks something up in."""
    for name, operands in expressions_in(code):
        if name == "lookup":
            yield string(parse(operands)[nf.NFTA_LOOKUP_SET])


def _load_all(key: Sequence[Field]) -> Code:
    code, register = b"", _REGISTER
    for part in key:
        code += part.load(register)
        register += part.type.registers
    return code


def _expression(name: str, *operands: bytes) -> Code:
    data = nested(nf.NFTA_EXPR_DATA, *operands)
    return nested(nf.NFTA_LIST_ELEM, text(nf.NFTA_EXPR_NAME, name), data)


def _value(type_: int, value: bytes) -> bytes:
    return nested(type_, attribute(nf.NFTA_DATA_VALUE, value))


def _compare(operator: int, value: bytes) -> Code:
    operands = u32(nf.NFTA_CMP_SREG, _REGISTER), u32(nf.NFTA_CMP_OP, operator)
    return _expression("cmp", *operands, _value(nf.NFTA_CMP_DATA, value))


def _verdict(code: int, target: bytes = b"") -> Code:
    verdict = nested(nf.NFTA_DATA_VERDICT, u32(nf.NFTA_VERDICT_CODE, code), target)
    register = u32(nf.NFTA_IMMEDIATE_DREG, nf.NFT_REG_VERDICT)
    return _expression("immediate", register, nested(nf.NFTA_IMMEDIATE_DATA, verdict))


def _reject(type_: int) -> Code:
    code = attribute(nf.NFTA_REJECT_ICMP_CODE, bytes([nf.NFT_REJECT_ICMPX_PORT_UNREACH]))
    return _expression("reject", u32(nf.NFTA_REJECT_TYPE, type_), code)


def _field(type_: Datatype, name: str, destination: int, *operands: bytes) -> Field:
    """A field that the expression `name` loads, into the register in the operand `destination`."""
    return Field(type_, cache(lambda into: _expression(name, u32(destination, into), *operands)))


def _meta(type_: Datatype, key: int) -> Field:
    return _field(type_, "meta", nf.NFTA_META_DREG, u32(nf.NFTA_META_KEY, key))


def _payload(type_: Datatype, offset: int, base: int = nf.NFT_PAYLOAD_TRANSPORT_HEADER) -> Field:
    place = u32(nf.NFTA_PAYLOAD_BASE, base), u32(nf.NFTA_PAYLOAD_OFFSET, offset)
    size = u32(nf.NFTA_PAYLOAD_LEN, type_.size)
    return _field(type_, "payload", nf.NFTA_PAYLOAD_DREG, *place, size)


def _ends(type_: Datatype, offset: int, base: int) -> Ends:
    return Ends(_payload(type_, offset, base), _payload(type_, offset + type_.size, base))


def _route(given: int, result: int = nf.NFT_FIB_RESULT_ADDRTYPE) -> Field:
    question = u32(nf.NFTA_FIB_RESULT, result), u32(nf.NFTA_FIB_FLAGS, given)
    return _field(_TYPE_FIB_ADDR, "fib", nf.NFTA_FIB_DREG, *question)


def _connection(type_: Datatype, key: int, *operands: bytes) -> Field:
    return _field(type_, "ct", nf.NFTA_CT_DREG, u32(nf.NFTA_CT_KEY, key), *operands)


# As in nft's datatype.h.
_TYPE_NFPROTO, _TYPE_IPADDR, _TYPE_IP6ADDR = Datatype(2, 1), Datatype(7, 4), Datatype(8, 16)
_TYPE_INET_PROTOCOL, _TYPE_INET_SERVICE = Datatype(12, 1), Datatype(13, 2)
_TYPE_ICMP_TYPE, _TYPE_ICMP6_TYPE = Datatype(14, 1), Datatype(29, 1)
_TYPE_TCP_FLAG, _TYPE_CT_DIR, _TYPE_ICMP_CODE = Datatype(15, 1), Datatype(27, 1), Datatype(32, 1)
_TYPE_MARK, _TYPE_CT_STATE = Datatype(19, 4, host_order=True), Datatype(26, 4, host_order=True)
_TYPE_FIB_ADDR, _TYPE_IFNAME = Datatype(38, 4, host_order=True), Datatype(41, 16, host_order=True)
_TYPE_IFINDEX, _TYPE_CT_STATUS = Datatype(20, 4, host_order=True), Datatype(28, 4, host_order=True)
_TYPE_ETHERADDR, _TYPE_ARPHRD, _MAC_SOURCE_AT = Datatype(9, 6), Datatype(21, 2, host_order=True), 6
_IPV4_SOURCE_AT, _IPV6_SOURCE_AT, _TCP_FLAGS_AT, _ICMP_CODE_AT = 12, 8, 13, 1  # in their headers

MARK = _meta(_TYPE_MARK, nf.NFT_META_MARK)
PROTOCOL = _meta(_TYPE_INET_PROTOCOL, nf.NFT_META_L4PROTO)
INTERFACE = {
    "Ingress": _meta(_TYPE_IFNAME, nf.NFT_META_IIFNAME),
    "Egress": _meta(_TYPE_IFNAME, nf.NFT_META_OIFNAME),
}
ADDRESS = {
    4: _ends(_TYPE_IPADDR, _IPV4_SOURCE_AT, nf.NFT_PAYLOAD_NETWORK_HEADER),
    6: _ends(_TYPE_IP6ADDR, _IPV6_SOURCE_AT, nf.NFT_PAYLOAD_NETWORK_HEADER),
}
ADDRESS_TYPE = Ends(_route(nf.NFTA_FIB_F_SADDR), _route(nf.NFTA_FIB_F_DADDR))
HAS_NO_WAY_BACK = _route(nf.NFTA_FIB_F_SADDR | nf.NFTA_FIB_F_IIF, nf.NFT_FIB_RESULT_OIF).equals(0)
"""No route to the source leads through the interface by which the packet came."""
IN_KIND = _meta(_TYPE_IFNAME, nf.NFT_META_IIFKIND)
IN_INDEX = _meta(_TYPE_IFINDEX, nf.NFT_META_IIF)
IS_ETHERNET = _meta(_TYPE_ARPHRD, nf.NFT_META_IIFTYPE).equals(nf.ARPHRD_ETHER)
SOURCE_MAC = _payload(_TYPE_ETHERADDR, _MAC_SOURCE_AT, nf.NFT_PAYLOAD_LL_HEADER)
PORT = _ends(_TYPE_INET_SERVICE, 0, nf.NFT_PAYLOAD_TRANSPORT_HEADER)
ICMP_TYPE = {4: _payload(_TYPE_ICMP_TYPE, 0), 6: _payload(_TYPE_ICMP6_TYPE, 0)}
ICMP_CODE = _payload(_TYPE_ICMP_CODE, _ICMP_CODE_AT)

_FAMILY = _meta(_TYPE_NFPROTO, nf.NFT_META_NFPROTO)
IS_FAMILY = {4: _FAMILY.equals(nf.NFPROTO_IPV4), 6: _FAMILY.equals(nf.NFPROTO_IPV6)}

_ORIGINAL = attribute(nf.NFTA_CT_DIRECTION, bytes([nf.IP_CT_DIR_ORIGINAL]))
ORIGINAL_PORT = _connection(_TYPE_INET_SERVICE, nf.NFT_CT_PROTO_DST, _ORIGINAL)
ORIGINAL_DESTINATION = {
    4: _connection(_TYPE_IPADDR, nf.NFT_CT_DST_IP, _ORIGINAL),
    6: _connection(_TYPE_IP6ADDR, nf.NFT_CT_DST_IP6, _ORIGINAL),
}
"""Where a connection's first packet went, before any DNAT."""
IS_REPLY = _connection(_TYPE_CT_DIR, nf.NFT_CT_DIRECTION).equals(nf.IP_CT_DIR_REPLY)
IS_REDIRECTED = _connection(_TYPE_CT_STATUS, nf.NFT_CT_STATUS).masked(nf.IPS_DST_NAT).is_none_of(0)
"""DNAT has changed the destination, as it does that of a Service."""

_STATE = _connection(_TYPE_CT_STATE, nf.NFT_CT_STATE)
IS_UNTRACKED = _STATE.masked(nf.NF_CT_STATE_UNTRACKED_BIT).is_none_of(0)
IS_INVALID = _STATE.masked(nf.NF_CT_STATE_INVALID_BIT).is_none_of(0)
_ESTABLISHED_OR_RELATED = nf.NF_CT_STATE_ESTABLISHED_BIT | nf.NF_CT_STATE_RELATED_BIT
IS_ESTABLISHED = _STATE.masked(_ESTABLISHED_OR_RELATED).is_none_of(0)

_SYN, _ACK = 0x02, 0x10
IS_NO_BARE_SYN = _payload(_TYPE_TCP_FLAG, _TCP_FLAGS_AT).masked(_SYN | _ACK).is_none_of(_SYN)

COUNTER = _expression("counter")
ACCEPT, DROP, RETURN = _verdict(nf.NF_ACCEPT), _verdict(nf.NF_DROP), _verdict(nf.NFT_RETURN)
RESET, UNREACHABLE = _reject(nf.NFT_REJECT_TCP_RST), _reject(nf.NFT_REJECT_ICMPX_UNREACH)
