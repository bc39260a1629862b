"""The dns controller: a server on every replica."""

import asyncio
import contextlib
import socket
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from prometheus_client import REGISTRY

from api.dnsconfig import DnsConfig
from controllers.dns.configuration import ConfigFollower
from controllers.dns.discover.follower import Discovery
from controllers.dns.discover.saved import ClaimOrder, saved_claims
from controllers.dns.discover.sources import KINDS, watches_for
from controllers.dns.node_cache import KeyFollower, NodeCache
from controllers.dns.part import Part
from controllers.dns.pods.follower import PodFollower
from controllers.dns.pods.index import PODS
from controllers.dns.policy.enforcer import Enforcer
from controllers.dns.policy.follower import Replica
from controllers.dns.policy.metrics import RuleMetrics
from controllers.dns.policy.team_enforcer import TeamEnforcer
from controllers.dns.policy.verdict import Results
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import (
    NAMESPACES,
    NODE_ADDRESSES,
    POLICIES,
    SERVICES,
    SLICES,
    TEAM_POLICIES,
    WHILE_FEDERATED,
)
from controllers.dns.zone.follower import ZoneFollower
from controllers.dns.zone.imports import IMPORTS
from controllers.dns.zone.name_server import name_server_watches
from controllers.dns.zone.publisher import Publisher
from dataplane.address import show
from dataplane.dns.forward.cache import CacheOptions
from dataplane.dns.limits import Limits
from dataplane.dns.observe.failure_log import FailureLog
from dataplane.dns.observe.metrics import ServerMetrics
from dataplane.dns.server import Server
from manager.replicas.heartbeat import Confirmations
from manager.runtime.channel import Channel
from manager.runtime.declaration import Context, Task
from manager.runtime.rights import events_right
from manager.runtime.supervisor import supervise

if TYPE_CHECKING:
    from aiohttp import web


class ClusterDns(Task):
    rights = (events_right(SERVICES),)

    def __init__(
        self,
        settings: DnsSettings,
        channel: Channel[DnsConfig],
        node_cache: NodeCache,
        confirmed: Confirmations,
        results: Channel[Results],
        team_results: Channel[Results],
        orders: Channel[ClaimOrder],
    ) -> None:
        self.watches = (
            *(SERVICES, NAMESPACES, *SLICES, IMPORTS),
            *name_server_watches(settings),
            *WHILE_FEDERATED,
            NODE_ADDRESSES,
            POLICIES,
            TEAM_POLICIES,
            PODS,
            *watches_for(KINDS),
            saved_claims(settings),
            node_cache.config_map,
        )
        self._node_cache = node_cache
        self._settings = settings
        self._channel = channel
        self._confirmed = confirmed
        self._results, self._team_results = results, team_results
        self._orders = orders
        self._server: Server | None = None
        self._parts: Sequence[Part] = ()
        self._ready = asyncio.Event()
        self._why_not_running = "not listening yet"

    async def run(self, context: Context) -> None:
        settings = self._settings
        publisher = Publisher(settings, time.time())
        cache = CacheOptions(
            settings.dns_cache_size * 2**20,
            settings.dns_cache_max_ttl,
            settings.dns_cache_max_denial_ttl,
            settings.dns_cache_min_ttl,
            settings.dns_cache_prefetch,
        )
        host_name = socket.gethostname().encode() if settings.dns_identify else b""
        server = Server(
            publisher.authority,
            cache,
            Limits(),
            settings.dns_log_queries,
            settings.dns_udp_size,
            host_name,
        )
        parts = self._parts_of(server, publisher)
        try:
            with _reporting(server, settings):
                async with (
                    server.listening(settings.dns_bind_address),
                    asyncio.TaskGroup() as group,
                ):
                    self._server, self._parts = server, parts
                    for part in parts:
                        run = partial(part.run, context)
                        alone = part.restarts_alone
                        group.create_task(supervise(f"dns/{part.name}", run) if alone else run())
                    for part in parts:
                        await part.ready.wait()
                    self._ready.set()
        except OSError as error:
            self._why_not_running = str(error)
            raise
        finally:
            self._server, self._parts = None, ()
            self._ready.clear()

    def _parts_of(self, server: Server, publisher: Publisher) -> list[Part]:
        """Makes all that feeds the server, in the order in which their problems are told."""
        settings, confirmed, clients_changed = self._settings, self._confirmed, asyncio.Event()
        discovery = Discovery(settings, server.pipeline, clients_changed, self._orders)
        pods = PodFollower(settings, server, clients_changed, discovery.mark_router)
        replica, rules_changed = Replica(settings, server, pods, confirmed), asyncio.Event()
        policies = Enforcer(replica, discovery, self._results, clients_changed, rules_changed)
        teams = TeamEnforcer(
            replica, self._team_results, rules_changed, self._channel, policies.in_force
        )
        return [
            ZoneFollower(settings, publisher),
            ConfigFollower(
                settings, self._channel, publisher, server, teams.in_force, rules_changed
            ),
            policies,
            teams,
            pods,
            discovery,
            KeyFollower(self._node_cache, server.resolver.node_caches, confirmed, clients_changed),
        ]

    def views(self) -> Sequence["web.RouteDef"]:
        from controllers.dns.observe.lookup import lookup_view  # aiohttp is heavy for the tools
        from controllers.dns.observe.samples import LiveViews

        return [*LiveViews(lambda: self._server).routes(), lookup_view(lambda: self._server)]

    def not_ready(self) -> str | None:
        """Names what is not read yet. Ready stays ready without the API server: old answers do."""
        if self._server is None:
            return self._why_not_running
        if unready := [part for part in self._parts if not part.ready.is_set()]:
            return _first_problem(unready) or f"{unready[0].name}: not read yet"
        return None

    async def until_ready(self) -> None:
        await self._ready.wait()

    def problem(self) -> str | None:
        return _first_problem(self._parts)

    async def drain(self) -> None:
        """Keeps answering, until every node has learnt that this replica is leaving."""
        if (server := self._server) and self._settings.dns_lameduck:
            await asyncio.sleep(self._settings.dns_lameduck)
            await server.forwarder.finish()


def _first_problem(parts: Sequence[Part]) -> str | None:
    return next(filter(None, (part.problem() for part in parts)), None)


@contextlib.contextmanager
def _reporting(server: Server, settings: DnsSettings) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        queries = ServerMetrics(server, show(settings.dns_bind_address))
        for collector in (queries, RuleMetrics(server.pipeline.policy)):
            REGISTRY.register(collector)
            stack.callback(REGISTRY.unregister, collector)
        if settings.dns_log and not settings.dns_log_queries:
            stack.enter_context(server.observed_by(FailureLog(settings.dns_log)))
        yield
