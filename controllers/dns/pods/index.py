"""The pods at each address. No I/O."""

import contextlib
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from functools import lru_cache
from typing import Any

import msgspec

from api.kind import POD
from api.meta import Identity, Key, Model
from dataplane.dns.message.names import pack_address
from dataplane.dns.request import ANONYMOUS, Asker
from manager.kube.store import Store
from manager.kube.watch import Watch


class PodMeta(Identity):
    deletion_timestamp: str | None = None


class PodOs(Model):
    name: str = ""


class PodSpec(Model):
    host_network: bool = False
    dns_policy: str = "ClusterFirst"
    dns_config: dict[str, Any] | None = None
    os: PodOs | None = None


class PodAddress(Model):
    ip: str = ""


class PodStatus(Model):
    pod_ips: tuple[PodAddress, ...] = msgspec.field(default=(), name="podIPs")


class Resolving(IntEnum):
    AS_THE_NODE = 0
    """It has the node's address, and so its queries cannot be told from any others there."""
    ITS_OWN_WAY = 1
    BY_THE_USUAL_PATH = 2


class Pod(Model):
    metadata: PodMeta
    spec: PodSpec = msgspec.field(default_factory=PodSpec)
    status: PodStatus = msgspec.field(default_factory=PodStatus)

    @property
    def addresses(self) -> list[bytes]:
        return list(filter(None, (pack_address(each.ip) for each in self.status.pod_ips)))

    @property
    def resolving(self) -> Resolving:
        spec = self.spec
        if spec.host_network:
            return Resolving.AS_THE_NODE
        is_usual = spec.dns_policy.startswith("ClusterFirst") and not spec.dns_config
        is_windows = spec.os is not None and spec.os.name == "windows"
        # The address of a pod that is being deleted may already be another's.
        if is_usual and not is_windows and self.metadata.deletion_timestamp is None:
            return Resolving.BY_THE_USUAL_PATH
        return Resolving.ITS_OWN_WAY


Holders = tuple[tuple[str, Resolving], ...]
"""The namespace of each pod at an address, and how it resolves."""


class PodIndex(Store[Pod]):
    """A store that keeps no objects, since 150,000 of even the slimmest take over 60 MiB."""

    def __init__(self, pods: Iterable[Pod] = ()) -> None:
        super().__init__()
        self._handlers: list[Callable[[bytes], object]] = []
        self._packed: dict[str, dict[str, bytes]] = {}
        """By namespace and name, how a pod resolves and its addresses."""
        self._holders: dict[bytes, dict[int, Holders]] = {}
        """By the two parts of an address: see `_split`."""
        for pod in pods:
            self.put(pod)

    @contextlib.contextmanager
    def subscribed(self, handler: Callable[[bytes], object]) -> Iterator[None]:
        """Calls `handler` with each address whose pods change."""
        self._handlers.append(handler)
        try:
            yield
        finally:
            self._handlers.remove(handler)

    def asker_at(self, address: bytes) -> Asker:
        holders = self._at(address)
        namespaces = {namespace for namespace, _ in holders}
        ways = [resolving for _, resolving in holders]
        if len(namespaces) != 1 or Resolving.AS_THE_NODE in ways:
            return ANONYMOUS
        return Asker(namespaces.pop(), ways == [Resolving.BY_THE_USUAL_PATH])

    def has_pod(self, namespace: str, address: bytes) -> bool:
        return any(each == namespace for each, _ in self._at(address))

    def __len__(self) -> int:
        return sum(map(len, self._packed.values()))

    def names(self) -> defaultdict[str, set[str]]:
        return defaultdict(set, {namespace: set(pods) for namespace, pods in self._packed.items()})

    def put(self, item: Pod) -> None:
        namespace, name = item.metadata.key
        resolving, addresses = item.resolving, item.addresses
        packed = _pack(resolving, addresses)
        if self._packed.get(namespace, {}).get(name) == packed:
            return
        self.remove((namespace, name))
        self._packed.setdefault(namespace, {})[name] = packed
        for address in addresses:
            self._set(address, self._at(address) + _alone(namespace, resolving))

    def remove(self, key: Key) -> None:
        namespace, name = key
        packed = self._packed.get(namespace, {}).pop(name, None)
        if packed is None:
            return
        if not self._packed[namespace]:
            del self._packed[namespace]
        resolving, addresses = _unpack(packed)
        for address in addresses:
            others = list(self._at(address))
            others.remove((namespace, resolving))
            self._set(address, tuple(others))

    def _at(self, address: bytes) -> Holders:
        network, host = _split(address)
        return self._holders.get(network, {}).get(host, ())

    def _set(self, address: bytes, holders: Holders) -> None:
        network, host = _split(address)
        hosts = self._holders.setdefault(network, {})
        hosts[host] = holders
        if not holders:
            del hosts[host]
        if not hosts:
            del self._holders[network]
        for handler in self._handlers:
            handler(address)


def _split(address: bytes) -> tuple[bytes, int]:
    """Splits an address into a part that neighbours share, and a small integer."""
    cut = -1 if len(address) == 4 else -2
    return address[:cut], int.from_bytes(address[cut:])


@lru_cache(maxsize=16_384)
def _alone(namespace: str, resolving: Resolving) -> Holders:
    """One object for all pods that are alike."""
    return ((sys.intern(namespace), resolving),)


def _pack(resolving: Resolving, addresses: list[bytes]) -> bytes:
    return msgspec.msgpack.encode((resolving, addresses))


_unpack = msgspec.msgpack.Decoder(tuple[Resolving, list[bytes]]).decode

# A pod that has finished keeps its address in status, though another may have it by now.
PODS = Watch(
    POD, Pod, fields="status.phase!=Succeeded,status.phase!=Failed", optional=True, store=PodIndex
)
