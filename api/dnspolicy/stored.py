"""Policies as caches and status hold them: packed, and named by their content. No I/O.

A decoded list of domains takes ten times the memory, and a cache also holds the refused policies.
"""

import base64
import hashlib
import zlib
from typing import Self

import msgspec

from api.dnspolicy.faults import MAX_BYTES
from api.dnspolicy.limits import MAX_TEAM_BYTES
from api.dnspolicy.spec import ClusterDNSPolicySpec, ClusterDNSPolicyStatus, LastGood
from api.meta import KUBECTL_COPY, Object, Value
from api.status import REQUESTED_AT

_GZIP = 31  # zlib's name for that format


class PackedSpec(Value):
    digest: str
    """Equal for equal specs. Generations cannot serve, because they repeat after a restore."""
    data: bytes
    """Empty for a spec that was too large to keep."""
    listed: int = 0
    """How many names and domains its rules list, other than those that `pass`."""

    @classmethod
    def of(cls, spec: ClusterDNSPolicySpec) -> Self:
        text = msgspec.json.encode(spec)
        return cls(_digest(text), zlib.compress(text, zlib.Z_BEST_SPEED, _GZIP), _listed(spec))

    @classmethod
    def from_status(cls, saved: LastGood | None) -> Self | None:
        """Reads the saved spec. None if there is none, or anything else was put there."""
        try:
            data = base64.b64decode(saved.spec if saved else "")
            text = zlib.decompressobj(_GZIP).decompress(data, MAX_BYTES)
            spec = msgspec.json.decode(text, type=ClusterDNSPolicySpec)
        except (ValueError, zlib.error):
            return None
        return cls(_digest(msgspec.json.encode(spec)), data, _listed(spec))

    def to_status(self, generation: int) -> LastGood:
        return LastGood(generation, base64.b64encode(self.data).decode())

    def unpack(self) -> ClusterDNSPolicySpec:
        text = zlib.decompressobj(_GZIP).decompress(self.data)
        return msgspec.json.decode(text, type=ClusterDNSPolicySpec)


class StoredPolicy(Object):
    """A ClusterDNSPolicy whose spec is packed as soon as it is decoded."""

    _decoded: ClusterDNSPolicySpec = msgspec.field(name="spec")
    status: ClusterDNSPolicyStatus = msgspec.field(default_factory=ClusterDNSPolicyStatus)
    packed: PackedSpec = PackedSpec("", b"")

    def __post_init__(self) -> None:
        self.packed, self._decoded = PackedSpec.of(self._decoded), ClusterDNSPolicySpec()
        self.metadata.annotations.pop(KUBECTL_COPY, None)

    @property
    def spec(self) -> ClusterDNSPolicySpec:
        """Unpacks it, which takes milliseconds for a large one."""
        return self.packed.unpack()


class StoredTeamPolicy(StoredPolicy):
    """A DNSPolicy. Any team can write one, so a cache keeps nothing of it that cannot count."""

    def __post_init__(self) -> None:
        super().__post_init__()
        meta = self.metadata
        meta.labels = {}
        meta.annotations = {key: it for key, it in meta.annotations.items() if key == REQUESTED_AT}
        if len(self.packed.data) > MAX_TEAM_BYTES:
            self.packed = PackedSpec(self.packed.digest, b"")


def _listed(spec: ClusterDNSPolicySpec) -> int:
    return sum(len(it.match.names or it.match.domains) for it in spec.rules if it.pass_ is None)


def _digest(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:32]
