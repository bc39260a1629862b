"""The stored records of one type. No I/O."""

from collections.abc import Iterable

from dataplane.dns.message.names import Name
from dataplane.dns.message.records import Record


class RecordSets(dict[Name, Record | dict[Record, int]]):
    """Holds the records of each name, with how often each was added.

    Most names have one record, added once. That is held as it is: a dict would triple its size.
    """

    def of(self, name: Name) -> Iterable[Record]:
        held = self.get(name, ())
        return (held,) if isinstance(held, Record) else held

    def add(self, record: Record) -> bool:
        """Counts the record in, and returns whether it is new."""
        held = self.get(record.name)
        if held is None:
            self[record.name] = record
            return True
        if isinstance(held, Record):
            self[record.name] = held = {held: 1}
        held[record] = held.get(record, 0) + 1
        return held[record] == 1

    def remove(self, record: Record) -> bool:
        """Counts the record out, and returns whether it is gone."""
        held = self[record.name]
        counts = {held: 1} if isinstance(held, Record) else held
        counts[record] -= 1
        if counts[record]:
            return False
        del counts[record]
        if not counts:
            del self[record.name]
        return True
