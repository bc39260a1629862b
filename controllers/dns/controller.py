"""The dns controller: a server on every replica."""

import asyncio
import contextlib
import socket
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from prometheus_client import REGISTRY

from api.dnsconfig import DnsConfig
from controllers.dns.configuration import ConfigFollower
from controllers.dns.node_cache import KeyFollower, NodeCache
from controllers.dns.pods.follower import PodFollower
from controllers.dns.pods.index import PODS
from controllers.dns.policy.enforcer import Confirm, Enforcer
from controllers.dns.policy.metrics import RuleMetrics
from controllers.dns.policy.verdict import Verdicts
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import ALWAYS, NODE_ADDRESSES, POLICIES, SERVICES, WHILE_FEDERATED
from controllers.dns.zone.follower import ZoneFollower
from controllers.dns.zone.publisher import Publisher
from dataplane.address import show
from dataplane.dns.forward.cache import CacheOptions
from dataplane.dns.limits import Limits
from dataplane.dns.observe.failure_log import FailureLog
from dataplane.dns.observe.metrics import ServerMetrics
from dataplane.dns.server import Server
from manager.runtime.channel import Channel
from manager.runtime.declaration import Context, Task
from manager.runtime.rights import events_right
from manager.runtime.supervisor import supervise

if TYPE_CHECKING:
    from aiohttp import web


@dataclass(frozen=True)
class _Parts:
    server: Server
    mirror: ZoneFollower
    configuration: ConfigFollower
    pods: PodFollower
    policies: Enforcer
    cache_key: KeyFollower


class ClusterDns(Task):
    rights = (events_right(SERVICES),)

    def __init__(
        self,
        settings: DnsSettings,
        channel: Channel[DnsConfig],
        node_cache: NodeCache,
        confirm: Confirm,
    ) -> None:
        self.watches = (
            *ALWAYS,
            *WHILE_FEDERATED,
            NODE_ADDRESSES,
            POLICIES,
            PODS,
            node_cache.config_map,
        )
        self._node_cache = node_cache
        self._settings = settings
        self._channel = channel
        self._confirm = confirm
        self._running: _Parts | None = None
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
        server = Server(
            publisher.authority, cache, Limits(), settings.dns_log_queries, settings.dns_udp_size
        )
        server.resolver.host_name = socket.gethostname().encode() if settings.dns_identify else b""
        mirror = ZoneFollower(publisher)
        pods = PodFollower(settings, publisher, server)
        policies = Enforcer(settings, server, pods, self._confirm)
        configuration = ConfigFollower(
            settings, self._channel, publisher, server, policies.in_force
        )
        node_caches = server.resolver.node_caches
        cache_key = KeyFollower(self._node_cache, node_caches, self._confirm, policies.changed.set)
        supervised = {
            "cache-key": cache_key.run,
            "configuration": configuration.run,
            "pods": pods.run,
            "policies": policies.run,
        }
        try:
            with _reporting(server, settings):
                async with (
                    server.listening(settings.dns_bind_address),
                    asyncio.TaskGroup() as group,
                ):
                    self._running = _Parts(server, mirror, configuration, pods, policies, cache_key)
                    group.create_task(mirror.run(context))
                    for name, run in supervised.items():
                        group.create_task(supervise(f"dns/{name}", partial(run, context)))
        except OSError as error:
            self._why_not_running = str(error)
            raise
        finally:
            self._running = None

    def views(self) -> Sequence["web.RouteDef"]:
        from controllers.dns.observe.lookup import lookup_view  # aiohttp is heavy for the tools
        from controllers.dns.observe.samples import LiveViews

        return [*LiveViews(self._server).routes(), lookup_view(self._server)]

    def _server(self) -> Server | None:
        return self._running.server if self._running else None

    def verdicts(self) -> Verdicts:
        return self._running.policies.verdicts if self._running else {}

    def not_ready(self) -> str | None:
        """Once synced it stays ready, whatever becomes of the API server: old answers beat none."""
        if (parts := self._running) is None:
            return self._why_not_running
        if not parts.server.authority.complete:
            return parts.mirror.problem() or "not synced yet"
        if not parts.policies.started:
            return parts.policies.problem() or parts.pods.problem() or "policies are not read yet"
        if not parts.cache_key.is_read:
            return "the node cache's key is not read yet"
        return None

    async def until_ready(self) -> None:
        while self.not_ready():  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    def problem(self) -> str | None:
        if (parts := self._running) is None:
            return None
        causes = parts.mirror, parts.configuration, parts.policies, parts.pods
        return next(filter(None, (each.problem() for each in causes)), None)

    async def drain(self) -> None:
        """Clients keep coming until every node has learnt that this replica is leaving."""
        if self._running is not None and self._settings.dns_lameduck:
            forwarder = self._running.server.forwarder
            await asyncio.sleep(self._settings.dns_lameduck)
            await forwarder.finish()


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
