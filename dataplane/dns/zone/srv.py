"""SRV records, which grow as ports times targets, and so are made when they are asked for."""

import struct
from collections.abc import Iterable, Iterator, Sequence

from dataplane.dns.message.names import ROOT, Name
from dataplane.dns.message.records import NS, SRV, Record, srv_record, srv_target
from dataplane.dns.message.wire import MAX_TCP_SIZE

_RECORD_BYTES = 12  # in a message, without the data


class SrvSet(Record, frozen=True, gc=False):
    """Stands for a record for each port in `data` and each target. It is stored as one record."""

    targets: bytes = b""
    """Their names in a row, which the sets of one slice share. No label holds a zero."""


def srv_set(name: Name, ttl: int, ports: Sequence[int], targets: bytes) -> SrvSet:
    return SrvSet(name, SRV, ttl, struct.pack(f"!{len(ports)}H", *ports), targets)


def spelt_out(stored: Iterable[Record]) -> list[Record]:
    """Makes each record once, and at most one more than a message holds."""
    records: dict[Record, None] = {}
    size = 0
    for record in _each_record(stored):
        if record not in records:
            records[record] = None
            size += _RECORD_BYTES + len(record.data)
            if size > MAX_TCP_SIZE:
                break
    return list(records)


def exceeds(stored: Iterable[Record], count: int) -> bool:
    """Whether they stand for more records than that, counting repeated ones."""
    for record in stored:
        if isinstance(record, SrvSet):
            count -= len(record.data) // 2 * record.targets.count(ROOT)
        else:
            count -= 1
        if count < 0:
            return True
    return False


def hosts_in(records: Iterable[Record]) -> Iterator[Name]:
    """Yields the names whose addresses an answer with these records gives too."""
    for record in records:
        if record.type in (SRV, NS):
            yield srv_target(record) if record.type == SRV else record.data


def _each_record(stored: Iterable[Record]) -> Iterator[Record]:
    for record in stored:
        if not isinstance(record, SrvSet):
            yield record
            continue
        for target in record.targets.split(ROOT)[:-1]:
            for (port,) in struct.iter_unpack("!H", record.data):
                yield srv_record(record.name, record.ttl, port, target + ROOT)
