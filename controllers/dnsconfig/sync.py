"""Follows the DNS ConfigMap on every replica, and confirms what the server has applied."""

import asyncio

import structlog
from prometheus_client import Counter, Gauge

from api.dnsconfig import DnsConfig
from api.kind import CONFIG_MAP
from api.meta import ConfigMap, show_key
from controllers.dnsconfig.source import TOPIC, InForce, Source, digest
from manager.kube.informer import Informer
from manager.replicas.heartbeat import Confirmations
from manager.runtime.channel import Channel
from manager.runtime.declaration import Context, Task
from manager.runtime.rights import events_right

log = structlog.get_logger()
RELOADS = Counter("netsteward_dnsconfig_reloads", "DNS configurations put in force, the first too.")
REJECTIONS = Counter("netsteward_dnsconfig_rejections", "Invalid updates of the DNS ConfigMap.")
INVALID = Gauge("netsteward_dnsconfig_invalid", "1 while the DNS ConfigMap is being ignored.")
IN_FORCE = Gauge(
    "netsteward_dnsconfig_in_force",
    "1 for the DNS configuration that this replica answers by. Equal data has equal `content`.",
    ["version", "content"],
)


class Sync(Task):
    """Publishes each configuration whose content is new."""

    def __init__(
        self, source: Source, channel: Channel[DnsConfig], first_read_seconds: float = 10.0
    ) -> None:
        self.watches = (source.watch, source.saved_watch)
        self.rights = (events_right(source.watch),)
        self.states: Channel[InForce] = Channel()
        """Sent anew whenever either ConfigMap changes."""
        self.offers: Channel[dict[str, str]] = Channel()
        """The version and content that the latest configuration stands for."""
        self._source = source
        self._channel = channel
        self._first_read_seconds = first_read_seconds  # longer than a watch backs off
        self._informers: tuple[Informer[ConfigMap], ...] = ()
        self._reported: tuple[dict[str, str], dict[str, str]] | None = None
        self._unusable: str | None = None

    def not_ready(self) -> str | None:
        # Names of a stub domain should not leak to the upstreams while a replica starts.
        if self._channel.latest is None:
            return self._unusable or self.problem() or "reading the DNS ConfigMap"
        return None

    async def until_ready(self) -> None:
        await anext(self.offers.subscribe())

    def problem(self) -> str | None:
        if self.states.latest and self.states.latest.rejection:
            return f"{show_key(self._source.key)} is invalid: {self.states.latest.rejection}"
        return next((each.problem for each in self._informers if each.problem), None)

    async def run(self, context: Context) -> None:
        source, changed = self._source, asyncio.Event()
        with (
            context.informers.use(source.watch) as maps,
            context.informers.use(source.saved_watch) as copies,
            maps.subscribed(lambda *_: changed.set()),
            copies.subscribed(lambda *_: changed.set()),
        ):
            self._informers = maps, copies
            async with asyncio.TaskGroup() as group:
                group.create_task(self._fall_back_to_copy(copies))
                group.create_task(copies.synced.wait()).add_done_callback(lambda _: changed.set())
                await maps.synced.wait()
                while True:
                    changed.clear()
                    found, saved = maps.store.get(source.key), copies.store.get(source.saved_key)
                    await self._evaluate(context, found, saved, copies.synced.is_set())
                    await changed.wait()

    async def _fall_back_to_copy(self, copies: Informer[ConfigMap]) -> None:
        """Serves by the saved copy while the ConfigMap cannot be read; never by the defaults."""
        await copies.synced.wait()
        await asyncio.sleep(self._first_read_seconds)
        saved = copies.store.get(self._source.saved_key)
        if self._channel.latest is None:
            state = await asyncio.to_thread(self._source.last_good, saved)
            if state and self._channel.latest is None:
                log.warning("no DNS ConfigMap yet: using the saved copy")
                self._publish(state.config, state.config.version, state.content)

    async def _evaluate(
        self, context: Context, found: ConfigMap | None, saved: ConfigMap | None, listed: bool
    ) -> None:
        before = self.states.latest
        # On a thread: a megabyte of hosts would hold up the loop that answers DNS.
        state = await asyncio.to_thread(self._source.in_force, found, saved, before)
        INVALID.set(bool(state.rejection))
        if found and state.rejection and (found.data, found.binary_data) != self._reported:
            REJECTIONS.inc()
            message = f"{state.rejection}. The last good configuration, if any, stays in force."
            context.events.warning(CONFIG_MAP, found.metadata, "InvalidConfig", message)
            name = show_key(self._source.key)
            log.warning("ignoring the DNS ConfigMap", name=name, error=state.rejection)
        self._reported = (found.data, found.binary_data) if found and state.rejection else None
        if state.rejection and before is None and not listed:
            return  # the saved copy may yet turn up
        if not state.knows_routes:
            self._unusable = f"{show_key(self._source.key)} was never valid: {state.rejection}"
            return
        self.states.publish(state)
        if state.rejection:
            self._publish(state.config, state.config.version, state.content)
        else:  # `state` stays as it was after an edit that changes no answer
            version, data = (found.metadata.resource_version, found.data) if found else ("", {})
            self._publish(state.config, version, digest(data))

    def _publish(self, config: DnsConfig, version: str, content: str) -> None:
        self.offers.publish({"version": version, "content": content})
        if self._channel.latest is None or not self._channel.latest.same_content(config):
            self._channel.publish(config)
            RELOADS.inc()
            log.info("DNS configuration loaded", version=config.version or "defaults")


class Confirm(Task):
    """Tells the roll and the metrics of each configuration, once the server has applied it."""

    def __init__(
        self,
        offers: Channel[dict[str, str]],
        served: Channel[DnsConfig] | None,
        confirmed: Confirmations,
    ) -> None:
        self._offers = offers
        self._served = served
        self._confirmed = confirmed

    async def run(self, context: Context) -> None:
        async for offer in self._offers.subscribe():
            if self._served:
                await self._served.handled.wait()
            if offer is self._offers.latest:
                self._confirmed.confirm(TOPIC, offer)
                IN_FORCE.clear()
                IN_FORCE.labels(**offer).set(1)
