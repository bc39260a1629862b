"""Saves the DNS configuration in force, on the leader."""

import asyncio
import time

from api.dnsconfig import DnsConfig
from api.kind import CONFIG_MAP
from api.meta import ConfigMap, ObjectMeta
from controllers.dnsconfig.changes import config_changes
from controllers.dnsconfig.source import InForce, Source
from manager.runtime.channel import Channel
from manager.runtime.declaration import Context, Right, Task


class Save(Task):
    """Keeps what is in force in a ConfigMap of ours, and records each change as an Event."""

    leader_only = True

    def __init__(self, source: Source, states: Channel[InForce]) -> None:
        namespace, name = source.saved_key
        self.watches = (source.watch, source.saved_watch)
        self.rights = (Right(CONFIG_MAP, ("create", "patch", "update"), namespace, (name,)),)
        self._source = source
        self._states = states

    async def run(self, context: Context) -> None:
        source = self._source
        recorded: InForce | None = None
        with (
            context.informers.use(source.watch) as maps,
            context.informers.use(source.saved_watch) as copies,
        ):
            await copies.synced.wait()
            async for state in self._states.subscribe():
                saved = copies.store.get(source.saved_key)
                if body := source.to_save(state, saved):
                    # A new leader starts from the copy, so no change is missed or recorded twice.
                    old = await asyncio.to_thread(
                        source.last_good, None if recorded else saved, recorded
                    )
                    # An update also drops keys that others added. An apply, unlike a create, can
                    # be granted for one name.
                    write = context.client.update if saved else context.client.apply
                    await copies.absorb(await write(CONFIG_MAP, body))
                    await self._record_changes(
                        context, maps.store.get(source.key), old, state.config
                    )
                recorded = state

    async def _record_changes(
        self, context: Context, found: ConfigMap | None, old: InForce | None, new: DnsConfig
    ) -> None:
        changes = config_changes(old.config if old else DnsConfig(), new)
        if edits := await asyncio.to_thread("; ".join, changes):
            namespace, name = self._source.key
            about = found.metadata if found else ObjectMeta(name, namespace)
            reason = "Changed" if found else "Deleted"
            context.events.changed(CONFIG_MAP, about, reason, edits, str(time.time_ns()))
