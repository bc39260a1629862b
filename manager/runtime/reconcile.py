"""Runs one reconciler: turns changes into keys, and keys into passes."""

import asyncio
import contextlib
import time
from collections.abc import Mapping
from functools import partial
from typing import Any, Generic

import structlog
from prometheus_client import Counter, Histogram

from api.meta import Key, Object, show_key
from manager.kube.errors import KubeError
from manager.kube.informer import Handler, Informer
from manager.kube.watch import Watch
from manager.runtime.channel import Channel
from manager.runtime.declaration import Context, Owns, Reads, Reconciler, S
from manager.runtime.demands import Demands
from manager.runtime.passes import Passes
from manager.runtime.plan import Failed
from manager.runtime.queue import WorkQueue

log = structlog.get_logger()

WORKERS = 4

TOTAL = Counter("controller_runtime_reconcile", "Passes, by result.", ["controller", "result"])
ERRORS = Counter("controller_runtime_reconcile_errors", "Passes that failed.", ["controller"])
SECONDS = Histogram(
    "controller_runtime_reconcile_time_seconds",
    "Length of a pass.",
    ["controller"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
)


class ReconcileLoop(Generic[S]):
    """Runs a reconciler for one term of leadership, on caches that it lists anew."""

    def __init__(self, reconciler: Reconciler[S], context: Context) -> None:
        self._reconciler = reconciler
        self._context = context
        self._informers: dict[Watch[Any], Informer[Any]] = {}
        self._demands = Demands(context.informers, self._demanded_changed, self._plan_again)
        ERRORS.labels(reconciler.name)
        for result in ("success", "error", "requeue_after"):
            TOTAL.labels(reconciler.name, result)

    def problem(self) -> str | None:
        for watch, informer in (self._informers | self._demands.running).items():
            if informer.problem:
                return f"{watch}: {informer.problem}"
        return None

    async def run(self) -> None:
        reconciler = self._reconciler
        with contextlib.ExitStack() as stack:
            self._informers = {
                watch: stack.enter_context(self._context.informers.use(watch))
                for watch in reconciler.watches
            }
            for informer in self._informers.values():
                await informer.synced.wait()
            self._queue = WorkQueue(reconciler.name)
            stack.callback(self._queue.close)
            stack.callback(self._demands.close)
            self._passes = Passes(reconciler, self._context, self._informers, self._demands)
            for watch, handler in self._handlers():
                stack.enter_context(self._informers[watch].subscribed(handler))
            for key in self._informers[reconciler.subject].store.all_keys():
                self._queue.add(key)
            log.info("reconciling", controller=reconciler.name)
            async with asyncio.TaskGroup() as tasks:
                if reconciler.finalizer:
                    tasks.create_task(self._passes.finalizers.run())
                if reconciler.results:
                    tasks.create_task(self._follow(reconciler.results))
                for _ in range(WORKERS):
                    tasks.create_task(self._work())

    async def _follow(self, results: Channel[Mapping[Key, Any]]) -> None:
        old: Mapping[Key, Any] = {}
        async for new in results.subscribe():
            for key in (key for key, result in new.items() if result != old.get(key)):
                self._queue.add(key)
            old = new

    def _handlers(self) -> list[tuple[Watch[Any], Handler[Any]]]:
        reconciler = self._reconciler
        reads = [read for read in reconciler.reads if not read.on_demand]
        return [
            (reconciler.subject, self._subject_changed),
            *((owned.watch, partial(self._child_changed, owned)) for owned in reconciler.owns),
            *((read.watch, partial(self._input_changed, read)) for read in reads),
        ]

    def _subject_changed(self, old: S | None, new: S | None) -> None:
        subject = new or old
        assert subject is not None
        key = subject.metadata.key
        # Our own report is no news, and must not cut a back-off short.
        echo = self._passes.status.is_echo(key, getattr(new, "status", None))
        if not (echo and _only_status_differs(old, new)):
            self._queue.add(key)

    def _child_changed(self, owned: Owns, old: Object | None, new: Object | None) -> None:
        kind = self._reconciler.subject.kind
        for child in filter(None, (old, new)):
            owner = child.metadata.controller
            if owner is None or owner.kind != kind.name:
                continue
            key = child.metadata.namespace if kind.namespaced else "", owner.name
            if owned.status_delay and _only_status_differs(old, new):
                self._queue.add_after(key, owned.status_delay)
            else:
                self._queue.add(key)

    def _plan_again(self, key: Key) -> None:
        self._queue.add(key)

    def _demanded_changed(self, watch: Watch[Any], old: Any, new: Any) -> None:
        for read in self._reconciler.reads:
            if read.on_demand and read.watch == watch:
                self._input_changed(read, old, new)

    def _input_changed(self, read: Reads[Any], old: Any, new: Any) -> None:
        view = self._passes.view()
        keys = read.narrow(old, new, view) if read.narrow and old and new else None
        if keys is None:
            keys = [key for item in filter(None, (old, new)) for key in read.affects(item, view)]
        if read.on_demand:
            keys = self._demands.subjects_of(read.watch).intersection(keys)
        for key in keys:
            if read.delay:
                self._queue.add_after(key, read.delay)
            else:
                self._queue.add(key)

    async def _work(self) -> None:
        name = self._reconciler.name
        while True:
            key = await self._queue.get()
            # After a restore of etcd, one cache would still hold what another has seen undone.
            while broken := [it for it in self._informers.values() if not it.connected.is_set()]:
                await broken[0].connected.wait()
            started = time.monotonic()
            result = await self._attempt(key)
            self._queue.done(key, failed=result == "error")
            SECONDS.labels(name).observe(time.monotonic() - started)
            TOTAL.labels(name, result).inc()
            if result == "error":
                ERRORS.labels(name).inc()
            await asyncio.sleep(0)  # a pass that writes nothing may never have yielded

    async def _attempt(self, key: Key) -> str:
        try:
            plan = await self._passes.run(key, self._queue.failures(key))
        except Exception as error:
            log.warning(
                "pass failed",
                controller=self._reconciler.name,
                name=show_key(key),
                error=str(error),
                exc_info=not isinstance(error, KubeError),
            )
            return "error"
        self._demands.update(key, plan.demands if plan else ())
        if plan is not None and isinstance(plan.outcome, Failed):
            return "error"
        if plan is not None and plan.again_after is not None:
            self._queue.add_after(key, plan.again_after)
            return "requeue_after"
        return "success"


def _only_status_differs(old: Object | None, new: Object | None) -> bool:
    if old is None or new is None or not new.metadata.generation:
        return False
    # A change of the CRD can change what a spec reads as, within one generation.
    return getattr(old, "spec", None) == getattr(new, "spec", None) and all(
        getattr(old.metadata, field) == getattr(new.metadata, field)
        for field in new.metadata.__struct_fields__
        if field != "resource_version"
    )
