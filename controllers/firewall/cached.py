"""ClusterFirewalls as the manager's cache holds them. No I/O.

The `limits` bound only the rules that are accepted. So a spec that is not being carried out is held
compressed, and is decoded for each plan that reads it.
"""

import zlib

import msgspec

from api.firewall.cluster import (
    CLUSTER_FIREWALL,
    ENFORCED,
    ClusterFirewallSpec,
    ClusterFirewallStatus,
)
from api.meta import KUBECTL_COPY, Object
from api.status import READY, Condition
from controllers.firewall.liveness import FAILING
from manager.kube.watch import Watch


class CachedFirewall(Object):
    decoded: ClusterFirewallSpec | None = msgspec.field(default=None, name="spec")
    status: ClusterFirewallStatus = msgspec.field(default_factory=ClusterFirewallStatus)
    compressed: bytes = b""
    priority: int = 0
    """The spec's priority. It is read without decoding the spec, as are its `sets`."""
    sets: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        self.metadata.annotations.pop(KUBECTL_COPY, None)
        spec, ready = self.decoded or ClusterFirewallSpec(), self.ready
        self.priority, self.sets = spec.priority, spec.sets
        if self.decoded is None or ready is None or ready.status == "False":
            self.decoded, self.compressed = None, zlib.compress(msgspec.json.encode(spec), level=1)

    @property
    def spec(self) -> ClusterFirewallSpec:
        if self.decoded is not None:
            return self.decoded
        return msgspec.json.decode(zlib.decompress(self.compressed), type=ClusterFirewallSpec)

    @property
    def ready(self) -> Condition | None:
        """The Ready condition, if it is about the current spec."""
        ready = self.status.condition(READY)
        return ready if ready and ready.observed_generation == self.metadata.generation else None

    @property
    def is_refused_by_an_agent(self) -> bool:
        enforced = self.status.condition(ENFORCED)
        return enforced is not None and enforced.reason == FAILING

    @property
    def is_carried_out(self) -> bool:
        return self.ready is not None and self.ready.status == "True"


CACHED_FIREWALLS = Watch(CLUSTER_FIREWALL, CachedFirewall)
