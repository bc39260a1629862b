"""A further cluster domain has the names of the first, and so costs no memory. No I/O."""

from collections.abc import Iterable

from dataplane.dns.message.names import MAX_NAME, Name, lineage
from dataplane.dns.message.records import SRV, Record, srv_target


def moved(name: Name, old: Name, new: Name) -> Name:
    """Moves a name to another domain. A name outside `old`, or too long for `new`, stays."""
    fits = len(name) - len(old) + len(new) <= MAX_NAME
    return name[: -len(old)] + new if fits and old in lineage(name) else name


def moved_records(records: Iterable[Record], old: Name, new: Name) -> list[Record]:
    """Moves owners and SRV targets. An ExternalName's target stays as its owner wrote it."""
    found = []
    for each in records:
        data = each.data
        if each.type == SRV:
            target = srv_target(each)
            data = data[: -len(target)] + moved(target, old, new)
        found.append(Record(moved(each.name, old, new), each.type, each.ttl, data))
    return found
