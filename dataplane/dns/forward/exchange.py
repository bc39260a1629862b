"""One question to one server. Over UDP it has a random id and a port of its own (RFC 5452)."""

import mmap
import socket
from collections.abc import Callable

import msgspec

from dataplane.dns.forward.ports import Port, UdpPool
from dataplane.dns.forward.streams import StreamPool, StreamRequest
from dataplane.dns.message.records import FORMERR, IN, NOTIMP, REFUSED, SERVFAIL
from dataplane.dns.message.wire import (
    AD,
    CD,
    HEADER,
    MAX_TCP_SIZE,
    OPCODE,
    PAIR,
    QR,
    RCODE,
    RD,
    TC,
    Question,
)

_BARE_ERRORS = (FORMERR, SERVFAIL, NOTIMP, REFUSED)
_HEADERS = {
    (checking, edns): HEADER.pack(0, RD | AD | checking, 1, 0, 0, edns)[2:]
    for checking in (0, CD)
    for edns in (False, True)
}
DONT_WAIT = int(socket.MSG_DONTWAIT)
inbox = mmap.mmap(-1, MAX_TCP_SIZE)  # a server may send more than it was offered


class SentQuery(msgspec.Struct):
    """A query that has left, with EDNS: from a port and with an id, or as a stream's request."""

    port: Port | None
    id: bytes
    request: StreamRequest | None

    def close(self) -> None:
        if self.port is not None:
            self.port.close()
        if self.request is not None:
            self.request.cancel()
        self.port = self.request = None


def query_for(asked: bytes, flags: int, opt: bytes) -> bytes:
    """Returns a query without its id. Of the client's flags, only CD goes on."""
    return _HEADERS[flags & CD, opt != b""] + asked + opt


class Exchange:
    """Sends a question and waits for the reply until it is closed: the caller keeps the time.

    `done` is called at most once, with a reply that matches or with None for a network error.
    Raises OSError if nothing could be sent. `streams` fetch what UDP truncates; without `udp`,
    they carry everything. With `sent` it sends nothing, and waits for that query's reply.
    """

    def __init__(
        self,
        question: Question,
        done: Callable[["Exchange", bytes | None], None],
        ports: UdpPool,
        streams: StreamPool,
        udp: bool,
        sent: SentQuery | None = None,
    ) -> None:
        self.error: OSError | None = None
        """The network error, if one is known."""
        self._question = question
        self._asked = question.name + PAIR.pack(question.type, IN)
        self._done = done
        self._ports = ports
        self._streams = streams
        self._edns = True
        self._sent = sent or SentQuery(
            ports.connect(streams.server, self._read) if udp else None, b"", None
        )
        if sent is None:
            try:
                self._send()
            except OSError:
                self.close()
                raise
        elif sent.port is not None:
            sent.port.reader = self._read
        elif sent.request is not None:
            sent.request.done = self.received

    def close(self) -> None:
        self._sent.close()

    def received(self, packet: bytes | None) -> None:
        """Takes a packet that has our id, or None for a network error."""
        sent, flags = self._sent, self._flags_if_ours(packet or b"")
        if flags is None and packet is not None and sent.port is not None:
            return  # anyone may have sent it
        try:
            if flags is not None and self._asked_again_without_edns(flags):
                return
        except OSError as error:
            flags, self.error = None, error.with_traceback(None)
        if flags is not None and sent.port is not None:
            self._ports.give_back(sent.port)
            sent.port = None
            if flags & TC:
                self._send()
                return
        if packet is None and sent.request is not None:
            self.error = self._streams.error
        self.close()
        self._done(self, None if flags is None or flags & TC else packet)

    def _send(self) -> None:
        question, sent = self._question, self._sent
        opt = self._ports.opt[question.dnssec_ok] if self._edns else b""
        query = query_for(self._asked, question.flags, opt)
        if sent.port is not None:
            sent.id = self._ports.random_id()
            sent.port.socket.send(sent.id + query, DONT_WAIT)
            return
        sent.request = StreamRequest(query, self.received)
        self._streams.ask(sent.request)

    def _read(self) -> None:
        assert self._sent.port is not None
        try:
            packet = inbox[: self._sent.port.socket.recv_into(inbox, 0, DONT_WAIT)]
        except BlockingIOError:
            return
        except OSError as error:
            self.error = error.with_traceback(None)
            self.received(None)
            return
        if packet[:2] == self._sent.id:
            self.received(packet)

    def _asked_again_without_edns(self, flags: int) -> bool:
        """Falls back as in RFC 6891 6.2.2, unless the client validates and so needs EDNS."""
        if not self._edns or flags & RCODE not in (FORMERR, NOTIMP):
            return False
        if self._question.dnssec_ok and self._question.flags & CD:
            return False
        self._edns = False
        self._send()
        return True

    def _flags_if_ours(self, packet: bytes) -> int | None:
        """Returns the flags of a reply to our question, and None for any other packet."""
        if len(packet) < HEADER.size:
            return None
        flags: int
        flags, questions = PAIR.unpack_from(packet, 2)
        if questions != 1:  # some servers refuse with a bare header, on which we only fail over
            ours = questions == 0 and flags & RCODE in _BARE_ERRORS
        else:
            end = HEADER.size + len(self._question.name)
            ours = packet[HEADER.size : end].lower() + packet[end : end + PAIR.size] == self._asked
        return flags if ours and flags & (QR | OPCODE) == QR else None
