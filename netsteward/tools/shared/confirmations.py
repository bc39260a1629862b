"""Which DNS configuration each replica has confirmed, for a command that reads once."""

import asyncio
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from controllers.dnsconfig.source import TOPIC, InForce
from manager.kube.client import Client
from manager.replicas.registry import (
    MISSED_RENEWALS,
    Entry,
    ReplicaRegistry,
    ServingReplica,
    awaited,
    entries,
)
from netsteward.process.roles import RunSettings
from netsteward.tools.shared.cluster import read_if_allowed, read_one
from netsteward.tools.shared.installed import dns_config

_CATCH_UP = 2.0  # for a command that follows an edit at once
_POLL = 0.2


@dataclass(frozen=True)
class Confirmations:
    due: InForce
    members: list[ServingReplica]

    @property
    def awaited(self) -> str | None:
        return awaited(self.members, TOPIC, "content", self.due.content)

    def of(self, member: ServingReplica) -> str:
        held = member.holds(TOPIC)
        if held.get("content") == self.due.content:
            return named(self.due.config.version)
        return named(held["version"]) if "version" in held else "not confirmed"


def named(version: str) -> str:
    return f"version {version}" if version else "the defaults"


async def confirmations(client: Client, flags: RunSettings) -> Confirmations:
    registry, state = ReplicaRegistry.of(flags), await dns_config(client, flags)
    pods = [pod for watch in registry.pods for pod in await read_if_allowed(client, watch)]
    first = current = await _read(client, registry)
    started = time.monotonic()
    while True:
        # Our clock may be the one that is wrong: only an entry that stands still is dead.
        entered = current.items()
        doubted = {key: it for key, it in entered if _overdue(it) and it == first.get(key)}
        alive = [entry for key, entry in entered if key not in doubted]
        found = Confirmations(state, registry.members_of(alive, pods))
        behind = found.awaited and any(member.entry for member in found.members)
        patience = max([_CATCH_UP if behind else 0, *(it.period * 1.2 for it in doubted.values())])
        if time.monotonic() - started >= patience:
            return found
        await asyncio.sleep(_POLL)
        current = await _read(client, registry)


async def _read(client: Client, registry: ReplicaRegistry) -> dict[str, Entry]:
    return entries(await read_one(client, registry.lease))


def _overdue(entry: Entry) -> bool:
    age = datetime.now(UTC).timestamp() - entry.renewed.timestamp()
    return abs(age) > MISSED_RENEWALS * entry.period
