"""Netlink's framing, as in netlink(7): attributes, messages, and a socket to the kernel."""

import contextlib
import os
import socket
import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

NLM_F_CREATE, NLM_F_APPEND = 0x400, 0x800

_NLM_F_REQUEST, _NLM_F_DUMP_INTR, _NLM_F_DUMP = 0x1, 0x10, 0x300
_NLMSG_ERROR, _NLMSG_DONE = 2, 3
_NLA_F_NESTED, _NLA_TYPE_MASK = 0x8000, 0x3FFF
_SOL_NETLINK = 270
_FORCED = {socket.SO_SNDBUF: 32, socket.SO_RCVBUF: 33}  # SO_SNDBUFFORCE and SO_RCVBUFFORCE
_NETLINK_NO_ENOBUFS = 5  # a flood of errors does not hide the first
_NETLINK_CAP_ACK = 10  # an error quotes only the header of its request
_NETLINK_GET_STRICT_CHK = 12  # a dump honours its filter
_ATTRIBUTE = struct.Struct("=HH")  # length and type
_read_attribute = _ATTRIBUTE.unpack_from
_HEADER = struct.Struct("=IHHII")  # length, type, flags, sequence number and port
_LARGEST_REPLY = 68 << 10  # room for a whole packet, and what is said of it
_SMALL = 32 << 10  # bytes that fit any default buffer
_DUMP_ATTEMPTS = 5


class Message(NamedTuple):
    type: int
    flags: int
    body: bytes


class Refused(OSError):
    """The kernel's answer to the `request` that it would not carry out."""

    def __init__(self, code: int, request: Message) -> None:
        super().__init__(code, os.strerror(code))
        self.request = request


class Fields(dict[int, bytes]):
    """Attributes by their types. An absent one reads as zero, or as empty."""

    def number(self, type_: int) -> int:
        return int.from_bytes(self.get(type_, b""))

    def nested(self, type_: int) -> "Fields":
        return parse(self.get(type_, b""))


def attribute(type_: int, value: bytes) -> bytes:
    return _ATTRIBUTE.pack(4 + len(value), type_) + value + bytes(-len(value) % 4)


def nested(type_: int, *parts: bytes) -> bytes:
    return attribute(type_ | _NLA_F_NESTED, b"".join(parts))


@lru_cache(maxsize=1024)
def text(type_: int, value: str) -> bytes:
    return attribute(type_, value.encode() + b"\0")


@lru_cache(maxsize=1024)
def u32(type_: int, value: int) -> bytes:
    return attribute(type_, value.to_bytes(4, signed=value < 0))


def u64(type_: int, value: int) -> bytes:
    return attribute(type_, value.to_bytes(8))


def split(data: bytes) -> list[tuple[int, bytes]]:
    """The type and value of each attribute."""
    at, end, found = 0, len(data), []
    while at < end:
        length, type_ = _read_attribute(data, at)
        found.append((type_ & _NLA_TYPE_MASK, data[at + 4 : at + length]))
        at += length + -length % 4
    return found


def parse(data: bytes) -> Fields:
    return Fields(split(data))


def string(value: bytes) -> str:
    return value.rstrip(b"\0").decode(errors="replace")


class Socket:
    """Belongs to the network namespace of the thread that makes it. Failures are `OSError`s."""

    def __init__(self, protocol: int) -> None:
        self._socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, protocol)
        self._sent: Sequence[Message] = ()
        for option in _NETLINK_NO_ENOBUFS, _NETLINK_CAP_ACK, _NETLINK_GET_STRICT_CHK:
            with contextlib.suppress(OSError):  # the relay also runs on kernels that lack them
                self._socket.setsockopt(_SOL_NETLINK, option, 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._socket.close()

    def send(self, messages: Sequence[Message]) -> None:
        """Sends one datagram, which the kernel carries out before this returns."""
        data = self._encode(messages)
        if len(data) > _SMALL:
            self._reserve(socket.SO_SNDBUF, len(data))
        self._socket.send(data)
        with contextlib.suppress(BlockingIOError):  # only failures are answered
            self._receive(socket.MSG_DONTWAIT)

    def get(self, request: Message) -> bytes:
        self._socket.send(self._encode([request]))
        return self._receive()[0].body

    def dump(self, request: Message) -> list[bytes]:
        """Lists objects. Asks again after a change meanwhile, but waits for no quiet moment."""
        for _ in range(_DUMP_ATTEMPTS):
            self._socket.send(self._encode([request._replace(flags=_NLM_F_DUMP)]))
            replies = self._receive()
            while replies[-1].type != _NLMSG_DONE:
                replies += self._receive()
            if not any(each.flags & _NLM_F_DUMP_INTR for each in replies):
                break
        return [each.body for each in replies[:-1]]

    def _reserve(self, buffer: int, size: int) -> None:
        self._socket.setsockopt(socket.SOL_SOCKET, buffer, size)
        with contextlib.suppress(PermissionError):  # in a user namespace, a sysctl is the limit
            self._socket.setsockopt(socket.SOL_SOCKET, _FORCED[buffer], size)

    def _encode(self, messages: Sequence[Message]) -> bytes:
        """Numbers the messages, so that an error can be traced to one."""
        self._sent, parts = messages, list[bytes]()
        for number, (type_, flags, body) in enumerate(messages):
            length = _HEADER.size + len(body)
            parts += _HEADER.pack(length, type_, _NLM_F_REQUEST | flags, number, 0), body
        return b"".join(parts)

    def _receive(self, flags: int = 0) -> list[Message]:
        """The messages of the next datagram. Raises the first that is a refusal."""
        found = []
        for type_, message_flags, number, body in self._read(flags):
            if type_ in (_NLMSG_ERROR, _NLMSG_DONE) and (code := struct.unpack_from("=i", body)[0]):
                raise Refused(-code, self._sent[number])
            found.append(Message(type_, message_flags, body))
        return found

    def _read(self, flags: int = 0) -> Iterator[tuple[int, int, int, bytes]]:
        """The type, flags, number and body of each message of the next datagram."""
        data, at = self._socket.recv(_LARGEST_REPLY, flags), 0
        while at < len(data):
            length, type_, message_flags, number, _ = _HEADER.unpack_from(data, at)
            yield type_, message_flags, number, data[at + _HEADER.size : at + length]
            at += length + -length % 4
