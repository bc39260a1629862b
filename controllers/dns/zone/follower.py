"""Follows Services, Namespaces and slices, and hands each change to the publisher."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

import structlog
from prometheus_client import Histogram

from api.meta import Key, ObjectMeta, show_key
from api.node import NodeState
from controllers.dns.part import Part
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import (
    NAMESPACES,
    NODE_ADDRESSES,
    Namespace,
    Service,
    Slice,
)
from controllers.dns.zone.name_server import name_server_addresses, name_server_watches
from controllers.dns.zone.publisher import Publisher
from controllers.dns.zone.services import ServicePublisher, Steps
from manager.kube.informer import Handler, Informer
from manager.kube.store import Store
from manager.kube.watch import T, Watch
from manager.pacing import paced
from manager.runtime.declaration import Context
from manager.runtime.events import Recorder

log = structlog.get_logger()

PROGRAMMING = Histogram(
    "coredns_kubernetes_dns_programming_duration_seconds",
    "Time from a change to a headless Service's pods until DNS answers with it.",
    ["service_kind"],
    buckets=[0.001 * 2**power for power in range(20)],
).labels("headless_with_selector")


_Follow = Callable[[Watch[Any], Handler[Any]], Informer[Any]]


class ZoneFollower(Part):
    name = "zone"
    needs_rights = True
    restarts_alone = False  # it would not learn what was deleted meanwhile

    def __init__(self, settings: DnsSettings, publisher: Publisher) -> None:
        super().__init__()
        self._settings = settings
        self._publisher = publisher
        self._wake = asyncio.Event()

    async def run(self, context: Context) -> None:
        publisher = self._publisher
        with contextlib.ExitStack() as stack:

            def follow(watch: Watch[T], handler: Handler[T]) -> Informer[T]:
                informer = stack.enter_context(self._watching(context, watch))
                stack.enter_context(informer.subscribed(handler))
                stack.enter_context(informer.waking(self._wake))
                return informer

            def name_server_changed(*_: object) -> None:
                publisher.name_server(name_server_addresses(stores), time.time())

            domains = [
                _ServiceFollower(each, follow, self._wake, context.events)
                for each in publisher.domains
            ]
            watches = name_server_watches(self._settings)
            if stores := [follow(each, name_server_changed).store for each in watches]:
                name_server_changed()
            namespaces = follow(NAMESPACES, self._namespace_changed)
            await paced(_replay(namespaces, self._namespace_changed))
            if self._settings.dns_node_names:
                await paced(_replay(follow(NODE_ADDRESSES, self._node_changed), self._node_changed))
            while True:  # each page of Services is published while the API server makes the next
                self._wake.clear()
                is_listed = all(each.synced.is_set() for each in self._informers)
                for each in domains:
                    await paced(each.publish())
                if is_listed and not self.ready.is_set() and not any(it.held for it in domains):
                    publisher.authority.complete = True
                    self.ready.set()
                    log.info("serving the cluster's names", services=len(domains[0].services))
                await self._wake.wait()

    def _namespace_changed(self, old: Namespace | None, new: Namespace | None) -> None:
        if namespace := new or old:
            self._publisher.namespace(namespace.metadata.name, new is not None, time.time())

    def _node_changed(self, old: NodeState | None, new: NodeState | None) -> None:
        if node := new or old:
            self._publisher.node(node.metadata.name, new, time.time())


class _ServiceFollower:
    """Collects the Services of one domain that changed, and publishes them when it is asked."""

    def __init__(
        self, publisher: ServicePublisher, follow: _Follow, wake: asyncio.Event, events: Recorder
    ) -> None:
        self._publisher, self._wake, self._events = publisher, wake, events
        self.services: Store[Service] = follow(publisher.source.services, self._changed).store
        self._slices = [follow(each, self._slice_changed) for each in publisher.source.slices]
        self._due = dict.fromkeys(self.services.all_keys())
        self.held: dict[Key, None] = {}
        """Services that wait for a list of slices to end."""
        self._triggered_at: dict[Key, list[float]] = {}
        self._warned: dict[Key, str] = {}

    def publish(self) -> Steps:
        if self._slices_settled():
            self._due, self.held = self._due | self.held, {}
        due, self._due = self._due, {}
        stores = [informer.store for informer in self._slices]
        for key in due:
            service = self.services.get(key)
            if not self._slices_settled() and self._publisher.reads_slices(service):
                self.held[key] = None
                continue
            triggers = self._triggered_at.pop(key, ())
            try:
                yield from self._publisher.publish(key, service, stores, time.time())
            except Exception:  # one Service must not cost the cluster its DNS
                log.exception("cannot publish a Service", service=show_key(key))
            for triggered_at in triggers:
                PROGRAMMING.observe(max(0.0, time.time() - triggered_at))
            if service and (warning := self._publisher.warning(key)):
                self._warn(service, warning)
            else:
                self._warned.pop(key, None)
            yield

    def _changed(self, old: Service | None, new: Service | None) -> None:
        if service := new or old:
            self._due[service.metadata.key] = None
            self._wake.set()

    def _slice_changed(self, old: Slice | None, new: Slice | None) -> None:
        for item in filter(None, (old, new)):
            service = self.services.get(key := item.metadata.service)
            if service and self._publisher.reads_slices(service):
                self._due[key] = None
                self._wake.set()
                is_news = item is new and service.is_headless and self._publisher.authority.complete
                if is_news and (triggered_at := _trigger_time(old, item)):
                    self._triggered_at.setdefault(key, []).append(triggered_at)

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
        self._events.warning(self._publisher.source.services.kind, about, reason, warning)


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
