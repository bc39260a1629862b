"""Hosts controllers in one process: probes first, then every replica's work, then the leader's."""

import asyncio
import contextlib
import gc
from collections.abc import Sequence
from functools import partial

import structlog
from prometheus_client import Gauge

from manager.kube.client import Client
from manager.kube.connection import Connection
from manager.kube.fence import Fence
from manager.kube.informers import Informers
from manager.runtime.declaration import Context, Controller, Task
from manager.runtime.election import Elector
from manager.runtime.endpoints import metrics_routes, probe_routes, serving
from manager.runtime.events import Recorder
from manager.runtime.health import Health
from manager.runtime.reconcile import ReconcileLoop
from manager.runtime.supervisor import supervise
from manager.settings import ManagerSettings, ServerSettings

log = structlog.get_logger()

_HEAD_START = 3.0  # without progress: a replica whose DNS cannot sync can still lead

TASKS = Gauge("netsteward_asyncio_tasks", "Tasks on the event loop. Flat, unless something leaks.")


class Manager:
    def __init__(
        self, controllers: Sequence[Controller], connection: Connection, settings: ServerSettings
    ) -> None:
        self._controllers = controllers
        self._settings = settings
        self._client = Client(connection)
        self._informers = Informers(self._client, settings.watch_timeout)
        self._health = Health()

    async def run(self, stop: asyncio.Event) -> None:
        """Runs until `stop` is set; then gives up the Lease at once, and lets the tasks drain."""

        def stopping() -> str | None:
            return "shutting down" if stop.is_set() else None

        loop = asyncio.get_running_loop()
        TASKS.set_function(lambda: len(asyncio.all_tasks(loop)))
        tasks = self._tasks(leader_only=False)
        async with contextlib.AsyncExitStack() as stack:
            check = self._health.checking
            stack.enter_context(check("process", not_ready=stopping))
            for name, task in tasks.items():
                stack.enter_context(check(name, not_ready=task.not_ready, problem=task.problem))
            await self._listen(stack)
            log.info("started", controllers=",".join(each.name for each in self._controllers))
            async with asyncio.TaskGroup() as group:
                everywhere = group.create_task(self._run_on_every_replica(tasks))
                leadership = group.create_task(self._stand_for_election())
                await stop.wait()
                log.info("stopping")
                leadership.cancel()
                await asyncio.gather(*(task.drain() for task in tasks.values()))
                everywhere.cancel()

    async def _listen(self, stack: contextlib.AsyncExitStack) -> None:
        settings = self._settings
        probes, metrics = settings.health_probe_bind_address, settings.metrics_bind_address
        routes = {probes: probe_routes(self._health)}
        routes[metrics] = routes.get(metrics, []) + metrics_routes()  # they may share a port
        for address, served in routes.items():
            if address is not None:
                await stack.enter_async_context(serving(address, served))
        if debug := settings.debug_bind_address:  # never beside the others, which anyone may reach
            tasks = [task for controller in self._controllers for task in controller.tasks]
            views = [view for task in tasks for view in task.views()]
            await stack.enter_async_context(serving(debug, views))

    def _tasks(self, *, leader_only: bool) -> dict[str, Task]:
        """The tasks by their names in probes and metrics. The first may have its controller's."""
        tasks = {}
        for controller in self._controllers:
            is_taken = any(each.name == controller.name for each in controller.reconcilers)
            for position, task in enumerate(controller.tasks):
                suffix = f"/{type(task).__name__}" if position or is_taken else ""
                if task.leader_only == leader_only:
                    tasks[controller.name + suffix] = task
        return tasks

    def _start(self, group: asyncio.TaskGroup, client: Client, tasks: dict[str, Task]) -> Context:
        context = Context(client, self._informers, Recorder(client))
        group.create_task(supervise("events", context.events.run))
        for name, task in tasks.items():
            group.create_task(supervise(name, partial(task.run, context)), name=name)
        return context

    async def _run_on_every_replica(self, tasks: dict[str, Task]) -> None:
        async with asyncio.TaskGroup() as group:
            self._start(group, self._client, tasks)

    async def _stand_for_election(self) -> None:
        if not any(controller.needs_lease for controller in self._controllers):
            return
        await self._let_caches_fill()
        settings = self._settings
        if not (isinstance(settings, ManagerSettings) and settings.leader_elect):
            await self._lead(Fence())
            return
        # Else a renewal could wait for a handshake, behind all the lists of the term's start.
        elector = Elector(settings, Client(self._client.connection, reserved=True), self._informers)
        await supervise("election", partial(elector.run, self._lead))

    async def _let_caches_fill(self) -> None:
        """Waits until the tasks are ready or their lists stall: a leader's would slow them down."""
        for task in self._tasks(leader_only=False).values():
            while True:
                progress = self._informers.first_lists_progress()
                try:
                    async with asyncio.timeout(_HEAD_START):
                        await task.until_ready()
                    break
                except TimeoutError:
                    if self._informers.first_lists_progress() == progress:
                        return

    async def _lead(self, fence: Fence) -> None:
        gc.collect()  # or the caches of earlier terms, held by reference cycles, would pile up
        client = Client(self._client.connection, fence)
        tasks = self._tasks(leader_only=True)
        with contextlib.ExitStack() as checks:
            for name, task in tasks.items():
                checks.enter_context(self._health.checking(name, problem=task.problem))
            async with asyncio.TaskGroup() as group:
                context = self._start(group, client, tasks)
                for controller in self._controllers:
                    for reconciler in controller.reconcilers:
                        loop, name = ReconcileLoop(reconciler, context), reconciler.name
                        checks.enter_context(self._health.checking(name, problem=loop.problem))
                        group.create_task(supervise(name, loop.run), name=name)
