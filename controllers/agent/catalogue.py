"""Each of a node's NodeFirewalls, compiled or refused. No I/O."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from api.firewall import NodeFirewall
from api.meta import ObjectMeta
from controllers.agent import compiler
from controllers.agent.compiler import Compiled, Size
from controllers.agent.order import Effect
from controllers.agent.received import Received
from dataplane.nft.render import section_key
from manager.runtime.plan import Stalled


@dataclass(frozen=True)
class Entry:
    resource: Received
    compiled: Compiled | Stalled
    size: Size = field(default_factory=Size)
    """Of its last version that was accepted, which may still be in the kernel."""
    sets: frozenset[str] = frozenset()
    """The AddressSets that that version names."""
    asked: Size | None = None
    """Set while it is too large: the size that it would have."""

    @property
    def metadata(self) -> ObjectMeta:
        return self.resource.metadata

    @cached_property
    def effect(self) -> Effect:
        readable = compiler.read(self.resource)
        spec = None if isinstance(readable, Stalled) else readable.spec
        return Effect.of(self.resource.place, spec)


def updated(
    old: dict[str, Entry], resources: Iterable[Received], in_kernel: Container[str]
) -> dict[str, Entry]:
    """By section key. Where room is short, it goes to those in the kernel, and then by priority."""
    present = {section_key(each.metadata.name): each for each in resources}
    entries = {key: old[key] for key in present.keys() & old.keys()}
    waiting = []
    for key, resource in present.items():
        entry = entries.get(key)
        is_new = entry is None or entry.resource.edition != resource.edition
        if entry is not None and not is_new and entry.asked is None:
            continue
        readable = compiler.read(resource)
        if isinstance(readable, Stalled):
            entries[key] = _refused(entry, resource, readable)
            continue
        size = (entry and not is_new and entry.asked) or compiler.size_of(readable)
        grows = entry is None or size.total() > entry.size.total()
        waiting.append(((grows, key not in in_kernel, readable.spec.priority, key), readable, size))
    for (*_, key), readable, size in sorted(waiting, key=lambda each: each[0]):
        entries[key] = _admitted(entries, key, present[key], readable, size)
    return entries


def _admitted(
    entries: dict[str, Entry], key: str, resource: Received, readable: NodeFirewall, size: Size
) -> Entry:
    others = [entry for other, entry in entries.items() if other != key]
    sets = compiler.sets_named(readable)

    def refusal_at(size: Size) -> Stalled | None:
        names = sets.union(*(each.sets for each in others))
        return compiler.too_large([size, *(each.size for each in others)], names)

    if refusal := refusal_at(size):
        return _refused(entries.get(key), resource, refusal, size)
    compiled = compiler.compile_firewall(key, readable)
    if isinstance(compiled, Stalled):
        return _refused(entries.get(key), resource, compiled)
    if refusal := refusal_at(compiled.size):
        return _refused(entries.get(key), resource, refusal, compiled.size)
    return Entry(resource, compiled, compiled.size, sets)


def _refused(
    old: Entry | None, resource: Received, refusal: Stalled, asked: Size | None = None
) -> Entry:
    return replace(
        old or Entry(resource, refusal), resource=resource, compiled=refusal, asked=asked
    )
