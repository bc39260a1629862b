"""Follows Services, Namespaces and slices, and hands each change to the publisher."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import structlog
from prometheus_client import Histogram

from api.kind import SERVICE
from api.meta import Key, ObjectMeta, show_key
from api.node import NodeState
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
from manager.kube.informer import NOT_LISTED, Informer
from manager.pacing import paced
from manager.runtime.declaration import Context

log = structlog.get_logger()

PROGRAMMING = Histogram(
    "coredns_kubernetes_dns_programming_duration_seconds",
    "Time from a change to a headless Service's pods until DNS answers with it.",
    ["service_kind"],
    buckets=[0.001 * 2**power for power in range(20)],
).labels("headless_with_selector")


class ZoneFollower:
    def __init__(self, publisher: Publisher) -> None:
        self._informers: Sequence[Informer[Any]] = ()
        self._publisher = publisher
        self._due: dict[Key, None] = {}
        self._unpublished: set[Key] = set()
        self._held: dict[Key, None] = {}
        self._triggered_at: dict[Key, list[float]] = {}
        self._warned: dict[Key, str] = {}
        self._wake = asyncio.Event()
        self._holding = asyncio.Event()

    def problem(self) -> str | None:
        """A watch that fails comes before one that is only slow."""
        informers = sorted(self._informers, key=lambda each: each.problem == NOT_LISTED)
        return next((f"{each.watch}: {each.problem}" for each in informers if each.problem), None)

    async def run(self, context: Context) -> None:
        self._events = context.events
        with contextlib.ExitStack() as stack:
            self._services = stack.enter_context(context.informers.use(SERVICES))
            self._namespaces = stack.enter_context(context.informers.use(NAMESPACES))
            self._slices = [stack.enter_context(context.informers.use(each)) for each in SLICES]
            self._informers = [self._services, self._namespaces, *self._slices]
            nodes = None
            if self._publisher.names_nodes:
                nodes = stack.enter_context(context.informers.use(NODE_ADDRESSES))
                self._informers = [*self._informers, nodes]
            stack.enter_context(self._services.subscribed(self._service_changed))
            stack.enter_context(self._namespaces.subscribed(self._namespace_changed))
            for informer in self._slices:
                stack.enter_context(informer.subscribed(self._slice_changed))
            stack.callback(asyncio.create_task(self._release_held()).cancel)
            self._due = dict.fromkeys(self._services.store.all_keys())
            await paced(self._publish_namespaces())
            if nodes is not None:
                stack.enter_context(nodes.subscribed(self._node_changed))
                await paced(self._publish_nodes(nodes))
            await self._publish_until_listed()
            self._unpublished = {*self._due, *self._held}
            while True:
                self._wake.clear()
                await paced(self._publish_services())
                if not self._publisher.authority.complete and not self._unpublished:
                    self._publisher.authority.complete = True
                    log.info("serving the cluster's names", services=len(self._services.store))
                await self._wake.wait()

    async def _publish_until_listed(self) -> None:
        """Publishes each page of Services while the API server makes the next."""
        listed = asyncio.create_task(self._all_listed())
        listed.add_done_callback(lambda _: self._wake.set())
        try:
            while not listed.done():
                await self._wake.wait()
                self._wake.clear()
                await paced(self._publish_services())
        finally:
            listed.cancel()

    async def _all_listed(self) -> None:
        for informer in self._informers:
            await informer.synced.wait()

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

    def _publish_namespaces(self) -> Steps:
        for key in self._namespaces.store.all_keys():
            exists = self._namespaces.store.get(key) is not None
            self._publisher.namespace(key[1], exists, time.time())
            yield

    def _publish_nodes(self, nodes: Informer[NodeState]) -> Steps:
        for key in nodes.store.all_keys():
            self._publisher.node(key[1], nodes.store.get(key), time.time())
            yield

    def _publish_services(self) -> Steps:
        due, self._due = self._due, {}
        stores = [informer.store for informer in self._slices]
        for key in due:
            service = self._services.store.get(key)
            if service and service.is_headless and not self._slices_settled():
                self._held[key] = None
                self._holding.set()
                continue
            triggers = self._triggered_at.pop(key, ())
            try:
                yield from self._publisher.service(key, service, stores, time.time())
            except Exception:  # one Service must not cost the cluster its DNS
                log.exception("cannot publish a Service", service=show_key(key))
            self._unpublished.discard(key)
            for triggered_at in triggers:
                PROGRAMMING.observe(max(0.0, time.time() - triggered_at))
            if service and (warning := self._publisher.warning(key)):
                self._warn(service, warning)
            else:
                self._warned.pop(key, None)
            yield

    def _slices_settled(self) -> bool:
        """Halfway through a list, an endpoint that moved can be in neither of its two slices."""
        return all(informer.settled.is_set() for informer in self._slices)

    async def _release_held(self) -> None:
        while await self._holding.wait():
            for informer in self._slices:
                await informer.settled.wait()
            self._holding.clear()
            self._due |= self._held
            self._held.clear()
            self._wake.set()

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


def _trigger_time(old: Slice | None, new: Slice) -> float | None:
    """An annotation that stays as it was dates an earlier change."""
    text = new.metadata.annotations.trigger_time
    if old and old.metadata.annotations.trigger_time == text:
        return None
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        return None
