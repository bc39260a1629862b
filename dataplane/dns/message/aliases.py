"""Walks the CNAME and DNAME records of an answer (RFC 1034 3.6.2, RFC 6672). No I/O."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dataplane.dns.message.names import MAX_NAME, Name, closest, parent
from dataplane.dns.message.records import CNAME, DNAME, RRSIG, Record

_MAX_STEPS = 32  # two DNAMEs can lead on through new names without end


def chain(name: Name, records: Sequence[Record]) -> Iterator[tuple[Name, list[Record]]]:
    """Yields each name that `name` leads to, with the records that take that step.

    Those are a CNAME, after the DNAME that it stems from and with their signatures. A DNAME that
    came without its CNAME gets one (RFC 6672 3.4). A loop ends where it closes.
    """
    cnames = {each.name: each for each in records if each.type == CNAME}
    dnames = {each.name: each for each in records if each.type == DNAME}
    signatures = defaultdict(list)
    for each in records:
        if each.type == RRSIG:
            signatures[each.name, int.from_bytes(each.data[:2])].append(each)
    passed: set[Name] = set()
    while name not in passed and len(passed) < _MAX_STEPS:
        passed.add(name)
        step, cname = [], cnames.get(name)
        if owner := closest(parent(name), dnames):
            dname = dnames[owner]
            step = [dname, *signatures[owner, DNAME]]
            cname = cname or implied_cname(name, dname)
        if cname is None or len(cname.data) > MAX_NAME:
            return
        step += [cname, *signatures[name, CNAME]]
        yield (name := cname.data.lower()), step


def implied_cname(name: Name, dname: Record) -> Record:
    """Makes the CNAME of a name below a DNAME. Its target may be too long to be a name."""
    return Record(name, CNAME, dname.ttl, name[: -len(dname.name)] + dname.data)


def last_name(name: Name, records: Sequence[Record]) -> Name:
    """Returns the name whose records, or whose denial, the answer holds (RFC 2308 1)."""
    return [name, *(target for target, _ in chain(name, records))][-1]
