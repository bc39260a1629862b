"""Each of a node's NodeFirewalls, compiled or refused. No I/O."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from api.budget import Budget
from api.firewall.node_budget import NODE_BUDGET, NodeUsage, excess
from api.meta import ObjectMeta
from controllers.agent.firewalls import compiler
from controllers.agent.firewalls.compiler import Compiled
from controllers.agent.firewalls.order import Effect
from controllers.agent.firewalls.received import RawNodeFirewall
from dataplane.nft.compile.render import section_key
from manager.runtime.plan import Stalled


@dataclass(frozen=True)
class Entry:
    resource: RawNodeFirewall
    compiled: Compiled | Stalled
    usage: NodeUsage = field(default_factory=NodeUsage)
    """What its last accepted version takes, which may still be in the kernel."""
    lacks_room: bool = False

    @property
    def metadata(self) -> ObjectMeta:
        return self.resource.metadata

    @property
    def sets(self) -> frozenset[str]:
        return self.usage.address_sets

    @cached_property
    def effect(self) -> Effect:
        readable = compiler.read(self.resource)
        spec = None if isinstance(readable, Stalled) else readable.spec
        return Effect.of(self.resource.place, spec)


def updated(
    old: dict[str, Entry],
    resources: Iterable[RawNodeFirewall],
    in_kernel: Container[str],
    budget: Budget = NODE_BUDGET,
) -> dict[str, Entry]:
    """The entries by section key. Scarce room goes to those in the kernel, and then by priority."""
    present = {section_key(each.metadata.name): each for each in resources}
    entries = {key: old[key] for key in present.keys() & old.keys()}
    waiting = []
    for key, resource in present.items():
        entry = entries.get(key)
        if entry and entry.resource.edition == resource.edition and not entry.lacks_room:
            continue
        readable = compiler.read(resource)
        if isinstance(readable, Stalled):
            entries[key] = _refused(entry, resource, readable)
            continue
        usage = NodeUsage.of(readable.spec.rules, readable.spec.pods)
        grows = entry is None or usage.exceeds(entry.usage)
        waiting.append(
            ((grows, key not in in_kernel, readable.spec.priority, key), readable, usage)
        )
    for (*_, key), readable, usage in sorted(waiting, key=lambda each: each[0]):
        entry, resource = entries.get(key), present[key]
        others = (each.usage for each in entries.values() if each is not entry)
        if cause := excess([usage, *others], budget):
            refusal = compiler.refusal("TooLarge", f"the node {cause}")
            entries[key] = _refused(entry, resource, refusal, lacks_room=True)
        elif isinstance(compiled := compiler.compile_firewall(key, readable), Stalled):
            entries[key] = _refused(entry, resource, compiled)
        else:
            entries[key] = Entry(resource, compiled, usage)
    return entries


def _refused(
    old: Entry | None, resource: RawNodeFirewall, refusal: Stalled, *, lacks_room: bool = False
) -> Entry:
    return Entry(resource, refusal, old.usage if old else NodeUsage(), lacks_room)
