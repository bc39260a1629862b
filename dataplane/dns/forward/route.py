"""A `Forwarding` at work: its servers with their health, and the questions that wait for them."""

import asyncio
import random
from collections.abc import Callable, Mapping, Sequence

import msgspec

from dataplane.address import Address
from dataplane.dns.forward.attempts import UpstreamAttempts
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.forward.streams import StreamPool, tls_context
from dataplane.dns.forward.upstream import Probes, Upstream
from dataplane.dns.message.names import Name, pack_address
from dataplane.dns.message.records import Answer
from dataplane.dns.message.response import Response

Waiter = Callable[[Response | Answer], None]


class PendingQuery(msgspec.Struct, eq=False):
    """A question that is on its way, and all who wait for it."""

    route: "Route"
    rule: "Route"
    """Whose tag and bounds its answer gets: `route`, or a rule that has no servers."""
    key: bytes
    name: Name
    client: bytes
    """Who asked first."""
    stale: Response | None
    waiters: dict[bytes, list[Waiter]]
    """By client. A prefetch has none."""
    flight: UpstreamAttempts | None = None
    stale_timer: asyncio.TimerHandle | None = None
    ending: Name = b""
    """The last two labels of the name, once shedding has needed them."""

    @property
    def queries(self) -> int:
        return sum(map(len, self.waiters.values()))


class Route:
    def __init__(
        self, domain: Name, forwarding: Forwarding, probes: Probes, tag: bytes = b""
    ) -> None:
        self.domain = domain
        self.forwarding = forwarding
        self.servers = self.forwarding.servers
        self.tag = tag
        """Ends the cache keys of a rule's route. Routes of domains never share a name."""
        self.hosts = [host for host, _ in self.servers if not pack_address(host.partition("%")[0])]
        self.upstreams: list[Upstream] = []
        self.waiting: dict[bytes, PendingQuery] = {}
        self._probes = probes
        self._turn = 0
        self.locate({})

    def locate(self, found: Mapping[str, Sequence[str]]) -> None:
        """Takes the present addresses of the servers that are given by name."""
        known = {upstream.address: upstream for upstream in self.upstreams}
        hosts = {
            (address, self.forwarding.port_for(port)): host
            for host, port in self.servers
            for address in (found.get(host, ()) if host in self.hosts else [host])
        }
        self.upstreams = [
            known.pop(address) if address in known else self._upstream(address, host)
            for address, host in hosts.items()
        ]
        for upstream in known.values():
            upstream.close()

    def in_order(self) -> list[Upstream]:
        """For the next question."""
        upstreams, order = self.upstreams, self.forwarding.order
        if order == "Sequential" or len(upstreams) < 2:
            return upstreams
        if order == "Random":
            return random.sample(upstreams, len(upstreams))
        self._turn = (self._turn + 1) % len(upstreams)
        return upstreams[self._turn :] + upstreams[: self._turn]

    def is_down(self) -> bool:
        return not any(each.healthy and not each.loops for each in self.upstreams)

    def close(self) -> None:
        """Questions that are on their way still get their answers."""
        for upstream in self.upstreams:
            upstream.close()

    def _upstream(self, address: Address, host: str) -> Upstream:
        how, streams = self.forwarding, None
        if how.transport == "TCP":
            streams = StreamPool(address)
        elif how.transport == "TLS":
            name = how.server_name or host.partition("%")[0]
            streams = StreamPool(address, tls_context(how.ca_bundle), name)
        return Upstream(address, self.domain, self._probes, streams)


def as_forwarding(servers: tuple[Address, ...] | Forwarding) -> Forwarding:
    return servers if isinstance(servers, Forwarding) else Forwarding(servers)
