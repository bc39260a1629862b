"""The relay's limits and timeouts."""

from dataclasses import dataclass

from dataplane.relay.denied import Range


@dataclass(frozen=True)
class Limits:
    connections: int = 16384
    """TCP connections over all rules. Each takes two descriptors; one more is reset at once."""
    sessions: int = 16384
    """UDP sessions over all rules. Each takes one descriptor; an idle one makes room for more."""
    connect_seconds: float = 10.0
    """For resolving a destination and connecting to it."""
    session_idle_seconds: float = 60.0
    drain_seconds: float = 25.0
    denied: tuple[Range, ...] = ()
    """Never dialled, whatever a name resolves to."""
    allowed: tuple[Range, ...] = ()
    """Exceptions to the addresses that are denied by default."""
    allowed_interfaces: tuple[str, ...] = ()
    """Tunnels that carry the cluster's own traffic, and so are not the mesh."""


def has_room(limit: int, in_all: int, under_rule: int) -> bool:
    """Whether a rule may take one more. The last eighth is kept for rules that hold less."""
    reserve = limit // 8
    return in_all < (limit if under_rule < reserve else limit - reserve)
