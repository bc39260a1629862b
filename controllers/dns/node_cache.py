"""The node cache as the DNS server needs it: its key, and whether policies hold behind it."""

import asyncio
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from api.dnsconfig import is_within
from api.kind import CONFIG_MAP, DAEMON_SET
from api.meta import Object, show_key
from api.nodelocaldns import (
    CACHE_NAME,
    LOAD_TIME,
    NODE_LOCAL_DNS,
    ClientAddresses,
    client_addresses,
    is_node_cache,
)
from controllers.dns.part import Part
from dataplane.dns.message.names import pack_address
from dataplane.dns.resolve.node_cache import NodeCaches
from manager.kube.store import View
from manager.kube.watch import Watch
from manager.replicas.heartbeat import Confirmations
from manager.replicas.registry import ServingReplica, awaited
from manager.runtime.declaration import Context
from manager.runtime.plan import Outcome, Progressing, Waiting

TOPIC = "node-cache"
CLIENTS_HIDDEN, CACHE_UPDATING = "ClientsHidden", "CacheUpdating"
RECHECK_SECONDS = 5.0
"""While a policy waits for the cache's pods, which report nothing."""


@dataclass(frozen=True)
class NodeCache:
    """Finds the node cache of a namespace: ours, or one that was installed by hand."""

    namespace: str = "kube-system"

    @property
    def config_map(self) -> Watch[Object]:
        key = self.namespace, CACHE_NAME
        return Watch(CONFIG_MAP, Object, *key, metadata_only=True, optional=True)

    @property
    def daemon_sets(self) -> Watch[Object]:
        return Watch(DAEMON_SET, Object, self.namespace, metadata_only=True, optional=True)

    @property
    def watches(self) -> Sequence[Watch[Any]]:
        return self.config_map, self.daemon_sets

    def obstacle(
        self, domains: Iterable[str], by_client: bool, members: Sequence[ServingReplica], view: View
    ) -> Outcome | None:
        """Why a policy for these domains may not hold for pods behind the cache. No I/O.

        `by_client` is whether it must know which pod asks.
        """
        caches = sorted(filter(is_node_cache, view[self.daemon_sets].all()), key=_is_managed)
        if not caches:
            return None
        name = f"the node cache {show_key(caches[0].metadata.key)}"
        passed = client_addresses(view[self.config_map].get((self.namespace, CACHE_NAME)))
        if not _is_managed(caches[0]):
            hidden = "it is not that of a NodeLocalDNS"
        elif passed is None:
            hidden = "the nodelocaldns controller of this release has not written its Corefile"
        elif passed.asks_others:
            return None
        elif not (hidden := passed.hidden):
            key = confirmation(passed)["key"]
            if by_client and (why := awaited(members, TOPIC, "key", key)):
                return Progressing("Spreading", f"replicas must read the key of {name}: {why}")
            return _not_loaded(name, domains, passed, view.now)
        message = f"{name} hides the addresses of pods, which this policy needs: {hidden}"
        return Waiting(CLIENTS_HIDDEN, message) if by_client else None


def _not_loaded(
    name: str, domains: Iterable[str], passed: ClientAddresses, now: datetime
) -> Progressing | None:
    for domain in sorted(domains):
        times = [at for zone, at in passed.zones.items() if zone == "." or is_within(domain, zone)]
        if not times:
            cause = f"{name} has no current Corefile for {domain} yet: see its NodeLocalDNS"
            return Progressing(CACHE_UPDATING, cause)
        if min(times) > now:
            cause = f"the pods of {name} load the Corefile for {domain}"
            return Progressing(CACHE_UPDATING, f"{cause} by {min(times):%H:%M:%S} UTC")
    return None


class KeyFollower(Part):
    """Gives the server the key that the cache's pods send, and sets `changed` for a new one."""

    name = "cache-key"

    def __init__(
        self, cache: NodeCache, caches: NodeCaches, confirmed: Confirmations, changed: asyncio.Event
    ) -> None:
        super().__init__()
        self._changed = changed
        self._watch = cache.config_map
        self._caches = caches
        self._confirmed = confirmed
        self._key = b""

    async def run(self, context: Context) -> None:
        with (
            self._watching(context, self._watch) as informer,
            informer.subscribed(lambda old, new: self._take(new)),
        ):
            await informer.synced.wait()
            self._take(next(iter(informer.store.all()), None))
            self.ready.set()
            await asyncio.Future()

    def _take(self, config_map: Object | None) -> None:
        passed = client_addresses(config_map)
        old, self._key = self._key, bytes.fromhex(passed.key if passed else "")
        if passed:
            self._caches.keys[self._key] = set(filter(None, map(pack_address, passed.listening)))
        if old and old != self._key:  # running pods send it until they have the new Corefile
            asyncio.get_running_loop().call_later(LOAD_TIME.total_seconds(), self._retire, old)
        if old != self._key:
            self._changed.set()
        self._confirmed.confirm(TOPIC, confirmation(passed))

    def _retire(self, key: bytes) -> None:
        if key != self._key:
            self._caches.keys.pop(key, None)
            self._changed.set()


def _is_managed(daemon_set: Object) -> bool:
    owner = daemon_set.metadata.controller
    return owner is not None and owner.kind == NODE_LOCAL_DNS.name


def confirmation(passed: ClientAddresses | None) -> dict[str, str]:
    """What a replica says of the key that it has. More may read that than may read the key."""
    return {"key": hashlib.sha256(passed.key.encode()).hexdigest()[:8]} if passed else {}
