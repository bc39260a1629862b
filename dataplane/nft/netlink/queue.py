"""Packets that rules hand to this process: held until it decides, or only copied."""

import contextlib
import socket
import struct
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from dataplane.netlink.framing import Message, Socket, attribute, parse, string, u32
from dataplane.nft.netlink import expressions as ex
from dataplane.nft.netlink import kernel
from dataplane.nft.netlink import uapi as nf
from dataplane.nft.netlink.objects import NFGENMSG

_MOST_HELD = 4096
_BUFFER_BYTES = 8 << 20
_WHOLE_PACKET = 0xFFFF
_BATCH = 2048
_HELD = nf.NFNL_SUBSYS_QUEUE << 8 | nf.NFQNL_MSG_PACKET
_COPIED = nf.NFNL_SUBSYS_ULOG << 8 | nf.NFULNL_MSG_PACKET
_CONFIGURE = nf.NFNL_SUBSYS_QUEUE << 8 | nf.NFQNL_MSG_CONFIG
_VERDICT = struct.Struct("!II")  # and the packet's id
_HARDWARE_ADDRESS_AT = 4  # after its length, and padding


class Held(NamedTuple):
    """A packet that waits for `Queue.decide`."""

    id: int
    payload: bytes
    """From its IP header on."""
    in_index: int
    """The interface by which it came, or 0."""
    bridge_port: int
    """The same, within a bridge."""
    hardware_address: bytes
    """Its sender's."""


class Copied(NamedTuple):
    """A packet that has gone on, with the label of the rule that copied it."""

    label: str
    payload: bytes
    in_index: int
    bridge_port: int


@cache
def hold(number: int, *, bypass: bool) -> ex.Code | None:
    """The statement that hands a packet to a queue, or None if this kernel has none.

    With `bypass`, packets pass while no process has the queue.
    """
    ways = ex.queue(number, bypass), ex.xtables_queue(number, bypass)
    return next((each for each in ways if kernel.accepts(ex.copy(number, "") + each)), None)


class Queue(Socket):
    """Takes the packets of the queue and of the log group with one number, in one order.

    With `fail_open`, packets pass unseen while it is full. Closing it drops those that it holds.
    """

    def __init__(self, number: int, *, fail_open: bool) -> None:
        super().__init__(nf.NETLINK_NETFILTER)
        self._header = NFGENMSG.pack(nf.NFPROTO_UNSPEC, 0, number)
        flags = nf.NFQA_CFG_F_GSO | nf.NFQA_CFG_F_FAIL_OPEN * fail_open
        log = self._message(
            nf.NFNL_SUBSYS_ULOG << 8 | nf.NFULNL_MSG_CONFIG,
            attribute(nf.NFULA_CFG_CMD, bytes([nf.NFULNL_CFG_CMD_BIND])),
            attribute(nf.NFULA_CFG_MODE, struct.pack("!IBx", _WHOLE_PACKET, nf.NFULNL_COPY_PACKET)),
            u32(nf.NFULA_CFG_QTHRESH, 1),  # no copy waits for others
        )
        queue = self._message(
            _CONFIGURE,
            attribute(nf.NFQA_CFG_CMD, struct.pack("!B3x", nf.NFQNL_CFG_CMD_BIND)),
            attribute(nf.NFQA_CFG_PARAMS, struct.pack("!IB", _WHOLE_PACKET, nf.NFQNL_COPY_PACKET)),
            u32(nf.NFQA_CFG_QUEUE_MAXLEN, _MOST_HELD),
            u32(nf.NFQA_CFG_MASK, flags),
            u32(nf.NFQA_CFG_FLAGS, flags),
        )
        self._reserve(socket.SO_RCVBUF, _BUFFER_BYTES)
        try:
            self._socket.send(self._encode([queue, log]))
            with contextlib.suppress(BlockingIOError):  # raises a refusal, and leaves a packet
                self._receive(socket.MSG_DONTWAIT | socket.MSG_PEEK)
        except OSError:
            self.close()
            raise
        self._socket.setblocking(False)

    def fileno(self) -> int:
        return self._socket.fileno()

    def receive(self) -> list[Held | Copied]:
        """Some of the packets that have come, without waiting for any."""
        found: list[Held | Copied] = []
        with contextlib.suppress(BlockingIOError):
            while len(found) < _BATCH:
                # Any other message is about a packet that the kernel has dropped meanwhile.
                for type_, _, _, body in self._read():
                    if type_ == _HELD:
                        found.append(_held(body))
                    elif type_ == _COPIED:
                        found.append(_copied(body))
        return found

    def decide(self, ids: Iterable[int], verdict: int) -> None:
        """Gives held packets NF_ACCEPT, NF_DROP or NF_REPEAT."""
        type_ = nf.NFNL_SUBSYS_QUEUE << 8 | nf.NFQNL_MSG_VERDICT
        verdicts = (attribute(nf.NFQA_VERDICT_HDR, _VERDICT.pack(verdict, id_)) for id_ in ids)
        if messages := [self._message(type_, each) for each in verdicts]:
            self._socket.send(self._encode(messages))

    def hold_no_more(self) -> None:
        """Makes the queue count as full, so that what it holds can be let go before it closes."""
        limit = u32(nf.NFQA_CFG_QUEUE_MAXLEN, 0)
        self._socket.send(self._encode([self._message(_CONFIGURE, limit)]))

    def _message(self, type_: int, *fields: bytes) -> Message:
        return Message(type_, 0, b"".join((self._header, *fields)))


def _held(body: bytes) -> Held:
    fields = parse(body[NFGENMSG.size :])
    link = fields.get(nf.NFQA_HWADDR, b"")
    return Held(
        int.from_bytes(fields[nf.NFQA_PACKET_HDR][:4]),
        fields.get(nf.NFQA_PAYLOAD, b""),
        fields.number(nf.NFQA_IFINDEX_INDEV),
        fields.number(nf.NFQA_IFINDEX_PHYSINDEV),
        link[_HARDWARE_ADDRESS_AT:][: int.from_bytes(link[:2])],
    )


def _copied(body: bytes) -> Copied:
    fields = parse(body[NFGENMSG.size :])
    label, payload = fields.get(nf.NFULA_PREFIX, b""), fields.get(nf.NFULA_PAYLOAD, b"")
    way = map(fields.number, (nf.NFULA_IFINDEX_INDEV, nf.NFULA_IFINDEX_PHYSINDEV))
    return Copied(string(label), payload, *way)
