"""kube-dns's federations: a Service of this cluster if it is up, else the federation's. No I/O."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import TypeVar

from api.meta import Key, Node
from api.names import LABEL_OF_ANY_LENGTH
from controllers.dns.watches import SliceReadiness
from controllers.dns.zone.publisher import Publisher
from dataplane.dns.message.names import Name, child, from_text, labels_below
from dataplane.dns.message.records import CNAME, Answer, Cause, Record, failure

K = TypeVar("K")

_LABEL = re.compile(LABEL_OF_ANY_LENGTH)
_PREFIXES = "topology.kubernetes.io", "failure-domain.beta.kubernetes.io"


class Federations:
    """Answers `<service>.<namespace>.<federation>.svc`. Each method returns whether any changed."""

    def __init__(self, publisher: Publisher, ttl: int) -> None:
        self.domains: Mapping[str, str] = {}
        self.synced = False
        self._authority, self._records = publisher.authority, publisher.records
        self._ttl = ttl
        self._ready_slices: Counter[Key] = Counter()
        self._nodes: Counter[str] = Counter()

    @property
    def location(self) -> str | None:
        """`<zone>.<region>` of the most nodes, so that replicas agree."""
        return min(self._nodes, key=lambda each: (-self._nodes[each], each), default=None)

    def configure(self, domains: Mapping[str, str]) -> bool:
        old, self.domains = self.domains, domains
        for name in {*old, *domains}:
            top = child(name, self._records.services)
            self._authority.set_rule(top, partial(self._aliases, name) if name in domains else None)
        return old != domains

    def forget_objects(self) -> None:
        self.synced = False
        self._ready_slices.clear()
        self._nodes.clear()

    def slice_changed(self, old: SliceReadiness | None, new: SliceReadiness | None) -> bool:
        services = [each.metadata.service for each in (old, new) if each]
        before = [each in self._ready_slices for each in services]
        for item, step in ((new, +1), (old, -1)):
            if item and any(each.is_ready for each in item.endpoints or ()):
                _count(self._ready_slices, item.metadata.service, step)
        return before != [each in self._ready_slices for each in services]

    def node_changed(self, old: Node | None, new: Node | None) -> bool:
        before = self.location
        for node, step in ((new, +1), (old, -1)):
            if node and (location := _location_of(node)):
                _count(self._nodes, location, step)
        return before != self.location

    def _aliases(self, federation: str, name: Name) -> list[Record] | Answer | None:
        *labels, _ = labels_below(name, self._records.services)
        if len(labels) > 2 or not all(map(_LABEL.fullmatch, labels)):
            return None
        if len(labels) < 2:
            return []
        if not (self.synced and self._authority.complete):
            return failure("nodes and slices are not read yet", Cause.NOT_READY)
        service, namespace = labels
        target = self._records.name_of((namespace, service))
        if (namespace, service) not in self._ready_slices or target not in self._authority.names:
            target = self._elsewhere(f"{service}.{namespace}.{federation}.svc", federation)
        if target is None:
            return failure("no node's zone and region make a federated name")
        return [Record(name, CNAME, self._ttl, target)]

    def _elsewhere(self, service: str, federation: str) -> Name | None:
        try:
            where = self.location
            return from_text(f"{service}.{where}.{self.domains[federation]}") if where else None
        except ValueError:
            return None


def _location_of(node: Node) -> str | None:
    zone, region = (
        next(filter(None, (node.metadata.labels.get(f"{each}/{part}") for each in _PREFIXES)), "")
        for part in ("zone", "region")
    )
    return f"{zone}.{region}".lower() if zone and region else None


def _count(counts: Counter[K], key: K, step: int) -> None:
    counts[key] += step
    if not counts[key]:
        del counts[key]
