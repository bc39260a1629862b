"""kube-dns's federations: a Service of this cluster if it is up, else the federation's. No I/O."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial

from api.meta import Key, Node
from api.names import LABEL_OF_ANY_LENGTH
from controllers.dns.watches import SliceReadiness
from controllers.dns.zone.publisher import Publisher
from controllers.dns.zone.records import name_below
from dataplane.dns.message.names import ROOT, Name, child, labels_below
from dataplane.dns.message.records import CNAME, Answer, Cause, Record, failure
from manager.kube.store import Store

_LABEL = re.compile(LABEL_OF_ANY_LENGTH)
_PREFIXES = "topology.kubernetes.io", "failure-domain.beta.kubernetes.io"


class Federations:
    """Answers `<service>.<namespace>.<federation>.svc`."""

    def __init__(self, publisher: Publisher, ttl: int) -> None:
        self.domains: Mapping[str, str] = {}
        self.location: str | None = None
        """`<zone>.<region>` of the most nodes, so that replicas agree."""
        self._authority, self._records = publisher.authority, publisher.records
        self._ttl = ttl
        self._slices: Store[SliceReadiness] | None = None

    def configure(self, domains: Mapping[str, str]) -> bool:
        """Returns whether any answer may have changed."""
        old, self.domains = self.domains, domains
        for name in {*old, *domains}:
            top = child(name, self._records.services)
            self._authority.set_rule(top, partial(self._aliases, name) if name in domains else None)
        return old != domains

    def know(self, slices: Store[SliceReadiness] | None, nodes: Iterable[Node]) -> None:
        """Takes the slices, or None while they are not read, and the nodes as they are now."""
        counts = Counter(filter(None, map(location_of, nodes)))
        self.location = min(counts, key=lambda each: (-counts[each], each), default=None)
        self._slices = slices

    def _aliases(self, federation: str, name: Name) -> list[Record] | Answer | None:
        *labels, _ = labels_below(name, self._records.services)
        if len(labels) > 2 or not all(map(_LABEL.fullmatch, labels)):
            return None
        if len(labels) < 2:
            return []
        if self._slices is None or not self._authority.complete:
            return failure("nodes and slices are not read yet", Cause.NOT_READY)
        service, namespace = labels
        target = self._records.name_of((namespace, service))
        is_up = self._slices.by(ready_service, (namespace, service))
        if not is_up or target not in self._authority.names:
            domain = self.domains[federation]
            elsewhere = f"{service}.{namespace}.{federation}.svc.{self.location}.{domain}"
            target = name_below(ROOT, elsewhere) if self.location else None
        if target is None:
            return failure("no node's zone and region make a federated name")
        return [Record(name, CNAME, self._ttl, target)]


def ready_service(item: SliceReadiness | None) -> list[Key]:
    """Indexes the slices that have a ready endpoint by their Service."""
    is_ready = item and any(each.is_ready for each in item.endpoints or ())
    return [item.metadata.service] if item and is_ready else []


def location_of(node: Node | None) -> str | None:
    labels = node.metadata.labels if node else {}
    zone, region = (
        next(filter(None, (labels.get(f"{each}/{part}") for each in _PREFIXES)), "")
        for part in ("zone", "region")
    )
    return f"{zone}.{region}".lower() if zone and region else None
