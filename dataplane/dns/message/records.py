"""Resource records and answers, apart from any message that carries them."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum

import dnslib
import msgspec

from dataplane.dns.message.names import Name, to_text

# Plain integers: an enum's members cost too much on the path of a query.
A, NS, CNAME, SOA, PTR, HINFO, TXT, AAAA, SRV = 1, 2, 5, 6, 12, 13, 16, 28, 33
SIG, NXT, DNAME, DS, CDS, ZONEMD, SVCB, HTTPS = 24, 30, 39, 43, 59, 63, 64, 65
OPT, RRSIG, NSEC, NSEC3, TSIG, IXFR, AXFR, ANY = 41, 46, 47, 50, 250, 251, 252, 255
NOERROR, FORMERR, SERVFAIL, NXDOMAIN, NOTIMP, REFUSED, YXDOMAIN, BADVERS = 0, 1, 2, 3, 4, 5, 6, 16
IN = 1
MAX_TTL = 2**31 - 1  # RFC 2181 8

EXISTS = 0
"""The type of a record that is never sent: it only makes its name exist."""


class Cause(IntEnum):
    """Extended DNS errors (RFC 8914)."""

    OTHER = 0
    STALE_ANSWER = 3
    NOT_READY = 14
    STALE_NXDOMAIN = 19
    NOT_AUTHORITATIVE = 20
    NOT_SUPPORTED = 21
    NO_REACHABLE_AUTHORITY = 22


class Record(msgspec.Struct, frozen=True, gc=False):
    """A record of class IN. Names in `data` are uncompressed, so it fits into any message."""

    name: Name
    type: int
    ttl: int
    data: bytes = b""

    @property
    def value(self) -> str:
        """The data as a zone file has it, or in hexadecimal if it is not valid (RFC 3597 5)."""
        import dns.exception  # on first use: answering queries needs no text
        import dns.rdata

        size, text = len(self.data), ""
        with suppress(dns.exception.DNSException):
            text = dns.rdata.from_wire("IN", f"TYPE{self.type}", self.data, 0, size).to_text()
        return text or f"\\# {size} {self.data.hex()}".rstrip()

    def __str__(self) -> str:
        return f"{to_text(self.name)} {self.ttl} IN {type_name(self.type)} {self.value}"


class Answer(msgspec.Struct, gc=False):
    rcode: int = NOERROR
    records: Sequence[Record] = ()
    authority: Sequence[Record] = ()
    additional: Sequence[Record] = ()
    authoritative: bool = False
    authentic: bool = False
    cause: Cause | None = None
    why: str = ""
    """What went wrong, for the operator. Clients are told only `cause`."""
    upstream: str = ""
    """The servers that failed, if it was they."""
    unfinished: bool = False
    """Whether it ends in an alias that an upstream left for us to follow."""


def failure(why: str, cause: Cause = Cause.OTHER, upstream: str = "") -> Answer:
    return Answer(SERVFAIL, cause=cause, why=why, upstream=upstream)


def type_name(code: int) -> str:
    return str(dnslib.QTYPE.forward.get(code, f"TYPE{code}"))


def type_code(text: str) -> int:
    name = text.strip().upper()
    number = name.removeprefix("TYPE")
    if number.isdecimal() and int(number) < 2**16:
        return int(number)
    if name not in dnslib.QTYPE.reverse:
        raise ValueError(f"{text!r} is not a record type such as A, AAAA, SRV or PTR")
    return int(dnslib.QTYPE.reverse[name])


def rcode_name(code: int) -> str:
    return "BADVERS" if code == BADVERS else str(dnslib.RCODE.get(code))


def address_record(name: Name, ttl: int, packed: bytes) -> Record:
    return Record(name, A if len(packed) == 4 else AAAA, ttl, packed)


def srv_record(name: Name, ttl: int, port: int, target: Name) -> Record:
    """Makes an SRV record. All targets have one priority and one weight."""
    return Record(name, SRV, ttl, struct.pack("!3H", 0, 100, port) + target)


def srv_target(record: Record) -> Name:
    return record.data[6:]


def txt_record(name: Name, ttl: int, text: str) -> Record:
    buffer = dnslib.DNSBuffer()
    dnslib.TXT(text).pack(buffer)
    return Record(name, TXT, ttl, bytes(buffer.data))


def soa_record(apex: Name, ttl: int, server: Name, mailbox: Name, serial: int) -> Record:
    times = struct.pack("!5I", serial % 2**32, 7200, 1800, 86400, ttl)
    return Record(apex, SOA, ttl, server + mailbox + times)
