"""Applies each DNS configuration, and each new resolv.conf, to the running server."""

import asyncio
import time

from api.dnsconfig import DnsConfig
from api.meta import Node
from controllers.dns.forward.routing import forwarding_table
from controllers.dns.forward.upstreams import Upstreams
from controllers.dns.part import Part
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import ALL_SLICES, SliceReadiness
from controllers.dns.zone.federation import Federations, location_of, ready_service
from controllers.dns.zone.publisher import Publisher
from dataplane.dns.server import Server
from manager.kube.watch import NODES
from manager.pacing import paced
from manager.runtime.channel import Channel
from manager.runtime.declaration import Context

_REFRESH_SECONDS = 1.0


class ConfigFollower(Part):
    """Forwards nothing until the first configuration has come and `policies_in_force` is set.

    Either may name other servers for a name. It sets `applied` for each new configuration.
    """

    name = "configuration"

    def __init__(
        self,
        settings: DnsSettings,
        channel: Channel[DnsConfig],
        publisher: Publisher,
        server: Server,
        policies_in_force: asyncio.Event,
        applied: asyncio.Event,
    ) -> None:
        super().__init__()
        self.ready.set()  # the cluster's own names need no configuration
        self._policies_in_force = policies_in_force
        self._applied = applied
        self._upstreams = Upstreams(settings.dns_upstreams)
        self._how = settings.forwarding
        self._channel = channel
        self._config: DnsConfig | None = None
        self._publisher = publisher
        self._server = server
        self._federations = Federations(publisher, settings.dns_ttl)
        self._rerouting = asyncio.Lock()

    def problem(self) -> str | None:
        if self._config is None:
            return "no DNS configuration has been read yet, so no name is forwarded"
        if missing := self._server.locator.missing:
            return f"the stub server {missing[0]} has no address"
        if self._federations.domains and self._federations.location is None:
            return "federations need a node with the labels topology.kubernetes.io/{zone,region}"
        return None if self._config.upstream_nameservers else self._upstreams.problem()

    async def run(self, context: Context) -> None:
        self._upstreams.read_files()
        federating: asyncio.Task[None] | None = None
        async with asyncio.TaskGroup() as group:
            group.create_task(self._refresh())
            async for config in self._channel.subscribe():
                if self._federations.configure(config.federations):
                    self._records_changed()
                if config.federations and federating is None:
                    federating = group.create_task(self._federate(context))
                elif federating is not None and not config.federations:
                    federating.cancel()
                    federating = None
                await paced(self._publisher.configured(config, time.time()))
                self._config = config
                self._applied.set()
                await self._reroute()

    async def _refresh(self) -> None:
        """Rereads each resolv.conf, and renews the addresses of stub servers."""
        while True:
            await asyncio.sleep(_REFRESH_SECONDS)
            if self._upstreams.read_files():
                await self._reroute()
            else:
                self._server.locator.refresh()

    async def _reroute(self) -> None:
        await self._policies_in_force.wait()
        async with self._rerouting:
            if self._config is not None:
                table = forwarding_table(self._config, self._upstreams.servers, self._how)
                steps = self._server.route(table)
                self._server.locator.refresh()
                await paced(steps)

    async def _federate(self, context: Context) -> None:
        """Follows slices and nodes, while the configuration has federations."""
        self._federations.know(None, ())
        with context.informers.use(ALL_SLICES) as slices, context.informers.use(NODES) as nodes:
            slices.store.by(ready_service, None)  # builds the index while that is still quick
            await slices.synced.wait()
            await nodes.synced.wait()
            moved = asyncio.Event()

            def slice_changed(old: SliceReadiness | None, new: SliceReadiness | None) -> None:
                if ready_service(old) != ready_service(new):
                    self._records_changed()

            def node_changed(old: Node | None, new: Node | None) -> None:
                if location_of(old) != location_of(new):
                    moved.set()

            with slices.subscribed(slice_changed), nodes.subscribed(node_changed):
                while True:
                    moved.clear()
                    self._federations.know(slices.store, nodes.store.all())
                    self._records_changed()
                    await moved.wait()

    def _records_changed(self) -> None:
        authority = self._publisher.authority
        authority.advance_serial(authority.domain, time.time())
