"""How a name is forwarded: the value by which a step names a route. No I/O."""

from typing import Literal

import msgspec

from dataplane.address import Address

Transport = Literal["UDP", "TCP", "TLS"]
Order = Literal["Sequential", "Random", "RoundRobin"]

_PLAIN_PORT, _TLS_PORT = 53, 853


class Forwarding(msgspec.Struct, frozen=True, cache_hash=True):
    """Servers and how to ask them. Equal values share connections, health and cached answers."""

    servers: tuple[Address, ...] = ()
    """By address or host name. A rule with none leaves its names to the servers of their domain."""
    transport: Transport = "UDP"
    server_name: str = ""
    """What a TLS server's certificate must name. Empty means the server as it is written."""
    ca_bundle: str = ""
    """PEM text. Empty means the system's roots."""
    order: Order = "Sequential"
    max_ttl: int | None = None
    """None means the cache's own bound, and 0 that nothing is kept."""
    max_denial_ttl: int | None = None
    own_names: tuple[tuple[Address, str], ...] = ()
    """The TLS servers whose certificate has another name than `server_name`, each with that."""

    def port_for(self, port: int) -> int:
        """Returns the port to dial: a resolv.conf's 53 never carries TLS (RFC 7858 3.1)."""
        return _TLS_PORT if port == _PLAIN_PORT and self.transport == "TLS" else port
