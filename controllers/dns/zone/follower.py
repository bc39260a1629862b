"""Follows Services, Namespaces and slices, and hands each change to the publisher."""

import asyncio
import contextlib
import time
from datetime import datetime

import structlog
from prometheus_client import Histogram

from api.kind import SERVICE
from api.meta import Key, ObjectMeta, show_key
from api.node import NodeState
from controllers.dns.part import Part
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import (
    NAMESPACES,
    NODE_ADDRESSES,
    SERVICES,
    SLICES,
    Namespace,
    Service,
    Slice,
)
from controllers.dns.zone.publisher import Publisher, Steps
from manager.kube.informer import Handler, Informer
from manager.kube.watch import T, Watch
from manager.pacing import paced
from manager.runtime.declaration import Context

log = structlog.get_logger()

PROGRAMMING = Histogram(
    "coredns_kubernetes_dns_programming_duration_seconds",
    "Time from a change to a headless Service's pods until DNS answers with it.",
    ["service_kind"],
    buckets=[0.001 * 2**power for power in range(20)],
).labels("headless_with_selector")


class ZoneFollower(Part):
    name = "zone"
    restarts_alone = False  # it would not learn what was deleted meanwhile

    def __init__(self, settings: DnsSettings, publisher: Publisher) -> None:
        super().__init__()
        self._names_nodes = settings.dns_node_names
        self._publisher = publisher
        self._due: dict[Key, None] = {}
        self._held: dict[Key, None] = {}
        """Headless Services that wait for a list of slices to end."""
        self._triggered_at: dict[Key, list[float]] = {}
        self._warned: dict[Key, str] = {}
        self._wake = asyncio.Event()

    async def run(self, context: Context) -> None:
        self._events = context.events
        with contextlib.ExitStack() as stack:

            def follow(watch: Watch[T], handler: Handler[T]) -> Informer[T]:
                informer = stack.enter_context(self._watching(context, watch))
                stack.enter_context(informer.subscribed(handler))
                stack.enter_context(informer.waking(self._wake))
                return informer

            self._services = follow(SERVICES, self._service_changed)
            namespaces = follow(NAMESPACES, self._namespace_changed)
            self._slices = [follow(each, self._slice_changed) for each in SLICES]
            self._due = dict.fromkeys(self._services.store.all_keys())
            await paced(_replay(namespaces, self._namespace_changed))
            if self._names_nodes:
                await paced(_replay(follow(NODE_ADDRESSES, self._node_changed), self._node_changed))
            while True:  # each page of Services is published while the API server makes the next
                self._wake.clear()
                is_listed = all(each.synced.is_set() for each in self._informers)
                await paced(self._publish_services())
                if is_listed and not self._held and not self.ready.is_set():
                    self._publisher.authority.complete = True
                    self.ready.set()
                    log.info("serving the cluster's names", services=len(self._services.store))
                await self._wake.wait()

    def _namespace_changed(self, old: Namespace | None, new: Namespace | None) -> None:
        if namespace := new or old:
            self._publisher.namespace(namespace.metadata.name, new is not None, time.time())

    def _node_changed(self, old: NodeState | None, new: NodeState | None) -> None:
        if node := new or old:
            self._publisher.node(node.metadata.name, new, time.time())

    def _service_changed(self, old: Service | None, new: Service | None) -> None:
        if service := new or old:
            self._due[service.metadata.key] = None
            self._wake.set()

    def _slice_changed(self, old: Slice | None, new: Slice | None) -> None:
        for item in filter(None, (old, new)):
            service = self._services.store.get(key := item.metadata.service)
            if service and service.is_headless:
                self._due[key] = None
                self._wake.set()
                is_news = item is new and self._publisher.authority.complete
                if is_news and (triggered_at := _trigger_time(old, item)):
                    self._triggered_at.setdefault(key, []).append(triggered_at)

    def _publish_services(self) -> Steps:
        if self._slices_settled():
            self._due, self._held = self._due | self._held, {}
        due, self._due = self._due, {}
        stores = [informer.store for informer in self._slices]
        for key in due:
            service = self._services.store.get(key)
            if service and service.is_headless and not self._slices_settled():
                self._held[key] = None
                continue
            triggers = self._triggered_at.pop(key, ())
            try:
                yield from self._publisher.service(key, service, stores, time.time())
            except Exception:  # one Service must not cost the cluster its DNS
                log.exception("cannot publish a Service", service=show_key(key))
            for triggered_at in triggers:
                PROGRAMMING.observe(max(0.0, time.time() - triggered_at))
            if service and (warning := self._publisher.warning(key)):
                self._warn(service, warning)
            else:
                self._warned.pop(key, None)
            yield

    def _slices_settled(self) -> bool:
        """Whether no list is under way, in which an endpoint that moved can be in no slice."""
        return all(informer.settled.is_set() for informer in self._slices)

    def _warn(self, service: Service, warning: str) -> None:
        meta = service.metadata
        if self._warned.get(meta.key) != warning:
            self._warned[meta.key] = warning
            log.warning(
                "a Service's records are affected", service=show_key(meta.key), cause=warning
            )
        about = ObjectMeta(meta.name, meta.namespace, uid=meta.uid)
        reason = "ExternalNameNotAName" if service.is_alias else "TooManySRVRecords"
        self._events.warning(SERVICE, about, reason, warning)


def _replay(informer: Informer[T], handler: Handler[T]) -> Steps:
    """Hands over the objects that were cached before the handler subscribed."""
    for key in informer.store.all_keys():
        handler(None, informer.store.get(key))
        yield


def _trigger_time(old: Slice | None, new: Slice) -> float | None:
    """Returns when the pods changed, unless the annotation still dates an earlier change."""
    text = new.metadata.annotations.trigger_time
    if old and old.metadata.annotations.trigger_time == text:
        return None
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        return None
