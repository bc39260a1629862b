"""The upstreams of one `Forwarding`, and the order in which they are asked."""

import random
from collections.abc import Iterable, Mapping, Sequence

from dataplane.address import Address
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.forward.prober import Prober
from dataplane.dns.forward.streams import StreamPool, tls_context
from dataplane.dns.forward.upstream import Upstream
from dataplane.dns.limits import Limits
from dataplane.dns.message.names import Name, pack_address


class Route:
    def __init__(
        self, domain: Name, forwarding: Forwarding, tag: bytes, prober: Prober, limits: Limits
    ) -> None:
        self.domain = domain
        self.forwarding = forwarding
        self.tag = tag
        """Ends the cache keys of a rule's route. Routes of domains never share a name."""
        hosts = [host for host, _ in forwarding.servers]
        self.hosts = [host for host in hosts if not pack_address(host.partition("%")[0])]
        """The servers that are given by name."""
        self.upstreams: list[Upstream] = []
        self.pending_count = 0
        self._prober = prober
        self._limits = limits
        self._turn = 0
        self.locate({})

    def locate(self, found: Mapping[str, Sequence[str]]) -> None:
        """Takes the present addresses of the servers that are given by name."""
        known = {upstream.address: upstream for upstream in self.upstreams}
        hosts = {
            (address, self.forwarding.port_for(port)): host
            for host, port in self.forwarding.servers
            for address in (found.get(host, ()) if host in self.hosts else [host])
        }
        self.upstreams = [
            known.pop(address) if address in known else self._upstream(address, host)
            for address, host in hosts.items()
        ]
        self._close(known.values())

    def in_order(self) -> list[Upstream]:
        """Returns the upstreams in the order for the next question."""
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
        """Stops probes and idle connections. Pending queries still get their answers."""
        self._close(self.upstreams)

    def _close(self, upstreams: Iterable[Upstream]) -> None:
        for upstream in upstreams:
            self._prober.remove(upstream)
            upstream.close()

    def _upstream(self, address: Address, host: str) -> Upstream:
        how = self.forwarding
        if how.transport == "TLS":
            name = dict(how.own_names).get(address) or how.server_name or host.partition("%")[0]
            streams = StreamPool(address, self._limits, tls_context(how.ca_bundle), name)
        else:
            streams = StreamPool(address, self._limits)
        return Upstream(streams, how.transport == "UDP", self.domain, self._prober.add)
