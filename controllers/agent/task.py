"""The agent's loops: one keeps the kernel right, and none of the others can hold it up."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import msgspec
import structlog
from aiohttp import web
from prometheus_client import REGISTRY

from api.firewall.node import NODE_FIREWALL, RULES_VERSION, AgentPod, Reporter
from controllers.agent.enforcer import Enforcer
from controllers.agent.firewalls.received import RawNodeFirewall
from controllers.agent.flows import read_flows
from controllers.agent.metrics import RuleCounters
from controllers.agent.names.learner import Learner
from controllers.agent.names.ledger import Limits
from controllers.agent.names.part import DnsPart
from controllers.agent.names.saved import BOOT_ID
from controllers.agent.pods.tracker import PodTracker
from controllers.agent.report import Report
from controllers.agent.resolver import PeerResolver
from controllers.agent.settings import AgentSettings
from controllers.agent.status import StatusLoop
from controllers.agent.table.loaded import Table
from controllers.agent.table.probe import ApiProbe
from controllers.agent.table.saved import SavedTable
from controllers.agent.watch import RIGHTS
from controllers.agent.watches import Watches
from dataplane.dns.message.names import from_text
from dataplane.nft import local_dns
from dataplane.nft.netlink.kernel import NftError
from manager.kube.informer import Informer
from manager.kube.watch import Watch
from manager.runtime.declaration import Context, Task
from manager.runtime.plan import Failed
from manager.waiting import is_set_within

log = structlog.get_logger()

CHECK_SECONDS = 3.0
_RESOLVE_SECONDS = 30.0


@dataclass(frozen=True)
class _Running:
    """The parts that exist only with a connection."""

    probe: ApiProbe
    watches: Watches
    pods: PodTracker
    enforcer: Enforcer
    informer: Informer[RawNodeFirewall]
    status: StatusLoop


class Agent(Task):
    rights = RIGHTS

    def __init__(self, settings: AgentSettings, pod: AgentPod | None) -> None:
        self._node = settings.node_name or ""
        self._watch = Watch(NODE_FIREWALL, RawNodeFirewall, fields=f"spec.nodeName={self._node}")
        self._reporter = Reporter(BOOT_ID.read_text().strip(), pod, RULES_VERSION)
        self._failsafes = settings.failsafes
        self._saved = SavedTable(settings.state_dir)
        self._settings = settings
        domain, limits = from_text(settings.cluster_domain), Limits(settings.name_grace_period)
        self._learner = Learner(domain, limits, settings.state_dir)
        self._table = Table(self._saved, self._learner)
        self._running: _Running | None = None
        self._nft_error: str | None = None
        self._changing = asyncio.Lock()
        self._changed = asyncio.Event()

    def not_ready(self) -> str | None:
        """Why the manager must not believe the agent's reports now."""
        running = self._running
        if self._nft_error:
            return self._nft_error
        if running is None or not running.enforcer.has_enforced:
            return (running.informer.problem if running else None) or "the rules are not loaded yet"
        stale = running.status.stale() or running.watches.stale()
        return stale or running.enforcer.failsafe_problem()

    def problem(self) -> str | None:
        if (running := self._running) is None or self._nft_error:
            return None
        problems = running.informer.problem, running.status.problem, self._saved.problem
        return next(filter(None, problems), None) or running.enforcer.problem()

    def views(self) -> Sequence[web.RouteDef]:
        return [web.get("/flows", self._serve_flows)]

    async def drain(self) -> None:
        """Waits until a change that is on trial is kept or taken back, and lets no other begin."""
        await self._changing.acquire()

    async def run(self, context: Context) -> None:
        resolver = PeerResolver()
        async with contextlib.AsyncExitStack() as stack:
            probe = await stack.enter_async_context(ApiProbe(context.client.connection, resolver))
            watches = Watches(context.informers, self._changed.set)
            stack.callback(watches.close)
            reach = partial(probe.reach, self._table.stopped)
            stack.callback(self._learner.stop)
            dns = DnsPart(self._settings, watches, self._learner)
            pods = PodTracker(self._node, context.client, watches, self._changed.set)
            stack.callback(pods.stop)
            enforcer = Enforcer(
                self._node, self._table, self._saved, reach, watches, resolver, dns, pods
            )
            informer = watches.start(self._watch)
            status = StatusLoop(context.client, informer, self._reporter)
            self._running = running = _Running(probe, watches, pods, enforcer, informer, status)
            counters = RuleCounters(enforcer.counts)
            REGISTRY.register(counters)
            stack.callback(REGISTRY.unregister, counters)
            async with asyncio.TaskGroup() as loops:
                loops.create_task(self._keep_kernel(running))
                loops.create_task(status.run())
                loops.create_task(self._refresh_peers(running, resolver))

    async def _serve_flows(self, _: web.Request) -> web.Response:
        if self._running is None or not self._running.enforcer.has_enforced:
            raise web.HTTPServiceUnavailable(text=self.not_ready())
        loaded = list(self._running.enforcer.in_kernel.values())
        holders = self._running.pods.history.holders()
        try:
            names = await asyncio.to_thread(self._learner.names)
            flows = await asyncio.to_thread(read_flows, self._node, loaded, names, holders)
        except NftError as error:
            raise web.HTTPServiceUnavailable(text=str(error)) from error
        return web.Response(body=msgspec.json.encode(flows), content_type="application/json")

    async def _refresh_peers(self, running: _Running, resolver: PeerResolver) -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS if running.informer.problem else _RESOLVE_SECONDS)
            await resolver.refresh()
            if self._table.content.egress_stops:
                await running.probe.keep_open()

    async def _keep_kernel(self, running: _Running) -> None:
        next_tick = time.monotonic() + CHECK_SECONDS
        while True:
            is_tick, before = time.monotonic() >= next_tick, self._table.content
            self._changed.clear()
            try:
                async with self._changing:
                    await self._check(running, tick=is_tick)
                self._nft_error = None
            except NftError as error:
                if str(error) != self._nft_error:
                    log.error("cannot keep the rules in the kernel", error=str(error))
                self._nft_error = str(error)
            running.status.publish(self._reports(running))
            if is_tick:
                next_tick = time.monotonic() + CHECK_SECONDS
            if self._table.content is before:  # else it may need fewer failsafes and watches now
                await is_set_within(self._changed, next_tick - time.monotonic())

    async def _check(self, running: _Running, *, tick: bool) -> None:
        try:
            await self._table.check()
        except NftError:
            if self._table.is_known:  # new rules may load where old ones cannot be restored
                await self._enforce(running, tick=False)
            raise
        await asyncio.to_thread(self._learner.check)
        await self._enforce(running, tick=tick)

    async def _enforce(self, running: _Running, *, tick: bool) -> None:
        peers = tuple(dict.fromkeys((*self._failsafes.peers, *await running.probe.peers())))
        failsafes = replace(self._failsafes, peers=peers, local_dns=local_dns.addresses())
        store = running.watches.read(self._watch)
        # Half a list would read as the removal of the other half.
        is_whole = running.informer.settled.is_set()
        resources = store.all() if is_whole and not isinstance(store, str) else None
        await running.enforcer.enforce(resources, failsafes, tick=tick)

    def _reports(self, running: _Running) -> Sequence[Report]:
        if self._nft_error:
            failed = Failed("LoadFailed", self._nft_error)
            return [Report(each, failed) for each in running.informer.store.all()]
        # In a pod, readiness says this, and adds no write to a server that is in trouble.
        if self._reporter.pod is None and (stale := running.watches.stale()):
            failed = Failed("WatchFailing", stale)
            return [replace(each, outcome=failed) for each in running.enforcer.reports]
        return running.enforcer.reports
