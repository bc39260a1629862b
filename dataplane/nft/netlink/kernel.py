"""Reads and writes our table in the kernel, and no other.

Each call blocks. For a large table, `commit`, `objects` and `read` belong in a thread.
"""

import contextlib
import errno
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dataplane.netlink.framing import Fields, Message, Refused, Socket, parse, split, string, text
from dataplane.nft.netlink import uapi as nf
from dataplane.nft.netlink.expressions import Code, expressions_in
from dataplane.nft.netlink.objects import (
    HOOKS,
    NFGENMSG,
    Chain,
    Count,
    Counter,
    Object,
    Rule,
    Set,
    Table,
    request,
)

_SUBSYSTEM = NFGENMSG.pack(nf.NFPROTO_UNSPEC, 0, nf.NFNL_SUBSYS_NFTABLES)
_BEGIN = Message(nf.NFNL_MSG_BATCH_BEGIN, 0, _SUBSYSTEM)
_END = Message(nf.NFNL_MSG_BATCH_END, 0, _SUBSYSTEM)
_ADVICE = {
    errno.EPERM: "nftables is not permitted: run as root, with the NET_ADMIN capability",
    errno.EPROTONOSUPPORT: "this kernel has no nftables: load the module nf_tables",
    errno.EMSGSIZE: "the rules do not fit a netlink message: raise the sysctl net.core.wmem_max",
}
_MODULES = {
    "ct": "nft_ct",
    "fib": "nft_fib_inet",
    "reject": "nft_reject_inet",
    "limit": "nft_limit",
    "log": "nft_log or nf_log_syslog",
    "objref": "nft_objref",
    "counter": "nft_counter",
}
"""The kernel's modules, by the expressions that need them. nf_tables itself has the others."""


class NftError(Exception):
    """A failure of nftables, in words that are fit to show to a person."""


@dataclass(frozen=True)
class Reading:
    shape: str
    """Changes with any edit of the table, but not with traffic. Empty if there is no table."""
    counts: dict[str, Count]
    rules: int = 0
    written_by_nft: bool = False
    """Other versions of nft may crash on such a table."""
    dormant: bool = False


class Element(NamedTuple):
    """An element of a dynamic set."""

    key: bytes
    seconds_left: float
    counted: Count | None
    """None unless a rule that counts has added it."""


def commit(messages: Iterable[Message]) -> None:
    """Carries out all of the messages, or none."""
    with _connected() as kernel:
        kernel.send([_BEGIN, *messages, _END])


class Writer(contextlib.ExitStack):
    """Commits many small transactions. Closing a socket after each would cost more than they do."""

    def __init__(self) -> None:
        super().__init__()
        self._kernel: Socket | None = None

    def commit(self, messages: Sequence[Message]) -> None:
        try:
            self._kernel = self._kernel or self.enter_context(Socket(nf.NETLINK_NETFILTER))
            self._kernel.send([_BEGIN, *messages, _END])
        except OSError as error:
            self.close()  # it may hold further errors
            self._kernel = None
            raise NftError(_cause(error)) from error


def accepts(code: Code) -> bool:
    """Whether the kernel would load a rule. The transaction has no end, so nothing is changed."""
    trial = *Table().add(), *Chain("trial").add(), Rule("trial", code).append()
    with _connected() as kernel:
        try:
            kernel.send([_BEGIN, *trial])
        except Refused as error:
            if error.errno != errno.ENOENT:
                raise
            return False
    return True


def objects() -> list[Object]:
    """What the table holds, so that it can be added again. Empty if there is none."""
    with _connected() as kernel:
        if not _list(kernel, nf.NFT_MSG_GETTABLE):
            return []
        sets = map(Set.decode, _list(kernel, nf.NFT_MSG_GETSET))
        return [
            Table(),
            *(each.filled_from(map(parse, _given_elements(kernel, each))) for each in sets),
            *map(Counter, _counts(kernel)),
            *map(Chain.decode, _list(kernel, nf.NFT_MSG_GETCHAIN)),
            *map(Rule.decode, _list(kernel, nf.NFT_MSG_GETRULE)),
        ]


def read() -> Reading:
    with _connected() as kernel:
        if not (table := _list(kernel, nf.NFT_MSG_GETTABLE)):
            return Reading("", {})
        rules, sets = _list(kernel, nf.NFT_MSG_GETRULE), _list(kernel, nf.NFT_MSG_GETSET)
        shape = hashlib.blake2b()
        for fields in (*table, *_list(kernel, nf.NFT_MSG_GETCHAIN), *rules):
            shape.update(b"".join(fields.values()))
        for each in map(Set.decode, sets):  # a hash table changes its order as it grows
            shape.update(each.name.encode() + b"".join(sorted(_given_elements(kernel, each))))
        found = _counts(kernel)
    dormant = bool(table[0].number(nf.NFTA_TABLE_FLAGS) & nf.NFT_TABLE_F_DORMANT)
    return Reading(shape.hexdigest(), found, len(rules), any(map(Set.is_by_nft, sets)), dormant)


def generation() -> int:
    """A number that rises with each transaction, on any table."""
    with _connected() as kernel:
        return _fields(kernel.get(request(nf.NFT_MSG_GETGEN))).number(nf.NFTA_GEN_ID)


def outline() -> list[Fields]:
    """The table's own state and its base chains. Unlike `read`, it is cheap at any size."""
    with _connected() as kernel:
        found = _list(kernel, nf.NFT_MSG_GETTABLE)
        for hook in (*HOOKS.values(), "forward"):
            found += _list(kernel, nf.NFT_MSG_GETRULE, text(nf.NFTA_RULE_CHAIN, hook))
        return found


def counts() -> dict[str, Count]:
    with _connected() as kernel:
        return _counts(kernel)


def elements_in(set_name: str) -> Iterator[Element]:
    with _connected() as kernel:
        elements = _elements(kernel, set_name)
    for element in map(parse, elements):
        counter = element.nested(nf.NFTA_SET_ELEM_EXPR)
        yield Element(
            element.nested(nf.NFTA_SET_ELEM_KEY)[nf.NFTA_DATA_VALUE],
            element.number(nf.NFTA_SET_ELEM_EXPIRATION) / 1000,
            Count.decode(counter.nested(nf.NFTA_EXPR_DATA)) if counter else None,
        )


@contextlib.contextmanager
def _connected() -> Iterator[Socket]:
    try:
        with Socket(nf.NETLINK_NETFILTER) as kernel:
            yield kernel
    except OSError as error:
        raise NftError(_ADVICE.get(error.errno or 0) or _cause(error)) from error


def _cause(error: OSError) -> str:
    """Names the rule that the kernel refused, or the module that it lacks."""
    if not isinstance(error, Refused):
        return f"nftables failed: {error.strerror}"
    subject, needs = "a request", []
    if error.request.type == request(nf.NFT_MSG_NEWRULE).type:
        rule = Rule.decode(_fields(error.request.body))
        subject, needs = f'the rule "{rule.comment}"', [it for it, _ in expressions_in(rule.code)]
    elif error.request.type == request(nf.NFT_MSG_NEWOBJ).type:
        subject, needs = "a counter", ["counter"]
    cause, modules = error.strerror, " or ".join(filter(None, map(_MODULES.get, needs)))
    if modules and error.errno == errno.ENOENT:  # which a missing set gives too
        cause = f"it lacks {'a set, or ' if 'lookup' in needs else ''}the module {modules}"
    return f"the kernel refused {subject}: {cause}"


def _counts(kernel: Socket) -> dict[str, Count]:
    return {
        string(each[nf.NFTA_OBJ_NAME]): Count.decode(each.nested(nf.NFTA_OBJ_DATA))
        for each in _list(kernel, nf.NFT_MSG_GETOBJ)
        if each.number(nf.NFTA_OBJ_TYPE) == nf.NFT_OBJECT_COUNTER
    }


def _given_elements(kernel: Socket, of: Set) -> list[bytes]:
    return [] if "dynamic" in of.flags else _elements(kernel, of.name)


def _elements(kernel: Socket, set_name: str) -> list[bytes]:
    replies = _list(kernel, nf.NFT_MSG_GETSETELEM, text(nf.NFTA_SET_ELEM_LIST_SET, set_name))
    listed = b"".join(each.get(nf.NFTA_SET_ELEM_LIST_ELEMENTS, b"") for each in replies)
    return [element for _, element in split(listed)]


def _list(kernel: Socket, type_: int, *within: bytes) -> list[Fields]:
    try:
        replies = kernel.dump(request(type_, *within))
    except Refused as error:
        if error.errno != errno.ENOENT:
            raise
        return []
    # Tables and chains are listed for the whole family.
    return [it for it in map(_fields, replies) if string(it[nf.NFTA_TABLE_NAME]) == Table().name]


def _fields(body: bytes) -> Fields:
    return parse(body[NFGENMSG.size :])
