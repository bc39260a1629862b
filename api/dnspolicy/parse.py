"""Reads the texts in a policy. Each reader raises ValueError with the cause. No I/O.

RE2, dnspython and ssl are imported on first use, so that only those who need them pay for them.
"""

import ipaddress
import re
from typing import Any, NamedTuple

from api.dnsconfig import Server, parse_server

ANY_NAMES = "q.", "x-7.example.org.", "_s.z.svc.k."
"""A regex that fits all of these is taken to fit every name."""
MAX_RECORDS = 256
PLACEHOLDER = re.compile(r"\{([0-9])\}")

_REGEX_MEMORY = 2**19
_ZONE_TTL = 3600
_DNS64_LENGTHS = 32, 40, 48, 56, 64, 96  # RFC 6052 2.2
_NS, _TXT, _DNAME = 2, 16, 39
_SERVER_NAME = re.compile(r"(?=.{,253}\Z)[-\w]{1,63}(\.[-\w]{1,63})*", re.ASCII)


class ZoneRecord(NamedTuple):
    """The name and the data are as on the wire, with names in lower case."""

    name: bytes
    type: int
    ttl: int
    data: bytes


def parse_regex(text: str) -> Any:
    """An RE2 expression over bytes."""
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # names are ASCII, and programs stay small
    options.log_errors = False
    options.max_mem = _REGEX_MEMORY
    try:
        return re2.compile(text.encode(), options)
    except re2.error as error:
        raise ValueError(f"not an RE2 expression: {error.args[0].decode('latin-1')!r}") from None


def regex_size(regex: Any) -> int:
    """Counts RE2 instructions, or characters where a literal start makes those more."""
    return max(int(regex.programsize), len(regex.pattern))


def regex_is_valid(text: str) -> bool:
    try:
        parse_regex(text)
    except ValueError:
        return False
    return True


def regex_takes_every_name(text: str) -> bool:
    regex = parse_regex(text)
    return all(regex.search(name.encode()) for name in ANY_NAMES)


def parse_type(text: str) -> int:
    import dns.exception
    import dns.rdatatype

    try:
        return int(dns.rdatatype.from_text(text))
    except (dns.exception.DNSException, ValueError):
        raise ValueError(f"{text!r} is not a record type such as A, AAAA, SRV or TXT") from None


def parse_data(type_: int, text: str) -> bytes:
    """A record's data, from its form in a zone file. A final dot is optional."""
    import dns.exception
    import dns.name
    import dns.rdata
    import dns.rdatatype
    import dns.tokenizer

    kind = dns.rdatatype.RdataType.make(type_)
    if dns.rdatatype.is_metatype(kind) or type_ in (0, _DNAME):
        raise ValueError(f"records of type {dns.rdatatype.to_text(kind)} cannot be served")
    if type_ == _TXT and not text.lstrip().startswith('"'):
        return _one_text(text.encode())  # a zone file would split it, and drop all after a `;`
    words = dns.tokenizer.Tokenizer(text.strip())
    try:
        data = dns.rdata.from_text("IN", kind, words, dns.name.root, relativize=False)
        if not words.get().is_eof():
            raise ValueError("give each record an entry of its own")
        return data.to_digestable()
    except (dns.exception.DNSException, ValueError) as error:
        what = f"{text[:80]!r} is not a valid {dns.rdatatype.to_text(kind)} record"
        raise ValueError(f"{what}: {error}") from None


def _one_text(text: bytes) -> bytes:
    pieces = [text[start : start + 255] for start in range(0, len(text) or 1, 255)]
    return b"".join(bytes([len(piece)]) + piece for piece in pieces)


def parse_zone(text: str, origin: str) -> list[ZoneRecord]:
    import dns.exception
    import dns.name
    import dns.rdataclass
    import dns.tokenizer
    import dns.zone
    import dns.zonefile

    words = dns.tokenizer.Tokenizer(text.removeprefix("\ufeff").replace("\r\n", "\n"), "line")
    try:
        zone = dns.zone.Zone(origin, relativize=False)
        with zone.writer(replacement=True) as writer:
            reader = dns.zonefile.Reader(
                words,
                dns.rdataclass.IN,
                writer,
                allow_directives=("$ORIGIN", "$TTL"),
                default_ttl=_ZONE_TTL,
            )
            writer.check_put_rdataset(_check_records)
            reader.zone_origin = dns.name.root  # or it would drop names outside the zone in silence
            reader.read()
    except KeyError:
        raise ValueError(f"{reader.last_name} is outside the zone {origin}") from None
    except (dns.exception.DNSException, ValueError) as error:
        cause = re.sub(r"^line:[0-9]+: ", "", str(error))
        raise ValueError(f"near line {words.line_number}: {cause[:200]!r}") from None
    records = [
        ZoneRecord(name.to_digestable(), int(data.rdtype), ttl, data.to_digestable())
        for name, ttl, data in zone.iterate_rdatas()
    ]
    if not records:
        raise ValueError("the file holds no record")
    _check_dnames(zone)
    return records


def _check_dnames(zone: Any) -> None:
    """Refuses what a DNAME would hide, and what leaves its meaning open (RFC 6672 2.3 to 3.3)."""
    owners = {name for name, _ in zone.iterate_rdatasets(_DNAME)}
    for owner in owners:
        if owner.is_wild():
            raise ValueError(f"{owner} is a wildcard, and so cannot have a DNAME")
        if owner != zone.origin and zone.get_rdataset(owner, _NS):
            raise ValueError(f"{owner} is delegated, and so cannot have a DNAME")
    for name in zone if owners else ():
        above = (name.split(depth)[1] for depth in range(len(zone.origin), len(name)))
        if owner := next((each for each in above if each in owners), None):
            raise ValueError(f"{name} is hidden by the DNAME of {owner}")


def _check_records(writer: Any, name: object, records: Any) -> None:
    if len(records) > MAX_RECORDS:  # the reader's time grows with the square of their number
        raise ValueError(f"{name} has more than {MAX_RECORDS} records of one type")
    if records.rdtype == _DNAME and writer.get(name, _DNAME) not in (None, records):
        raise ValueError(f"{name} has two DNAME records")  # the reader would keep the last


def parse_upstream(text: str, transport: str) -> tuple[Server, str]:
    """Reads a server, and the name in its certificate, which is empty unless `#` gives one."""
    address, is_named, name = text.partition("#")
    name = name.strip().removesuffix(".")
    if is_named and transport != "TLS":
        raise ValueError("a name after # needs transport: TLS")
    if is_named and not _SERVER_NAME.fullmatch(name):
        raise ValueError(f"{name[:80]!r} is not a host name: write IP#NAME or IP:port#NAME")
    port = 853 if transport == "TLS" else 53
    return parse_server(address, names=False, port=port, scoped=True), name


def check_roots(pem: str) -> None:
    import ssl

    text = pem.encode("ascii", "ignore").decode()  # bundles have comments in any script
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, TypeError, ValueError):
        raise ValueError("not PEM text that starts with -----BEGIN CERTIFICATE-----") from None


def parse_prefix(text: str) -> ipaddress.IPv6Network:
    prefix = ipaddress.ip_network(text)
    if not isinstance(prefix, ipaddress.IPv6Network) or prefix.prefixlen not in _DNS64_LENGTHS:
        raise ValueError(f"{text!r} is not an IPv6 range of /32, /40, /48, /56, /64 or /96")
    return prefix
