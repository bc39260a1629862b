"""The DNS server's limits of size and of time."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Limits:
    tcp_connections: int = 1000
    tcp_displace_seconds: float = 0.01
    """At that limit, how often a client with many connections may displace one."""
    tcp_pipelined: int = 100
    tcp_idle_seconds: float = 10.0
    tcp_held_bytes: int = 16 * 2**20
    """Of all connections together: queries not yet taken, and replies not yet read."""
    turn_seconds: float = 0.001
    backlog_bytes: int = 2**19
    """In the kernel's queue, until clients take turns: about 600 queries."""
    sorting_seconds: float = 0.002
    """For which such a backlog is sorted into the clients' queues at a time."""
    queued_bytes: int = 4 * 2**20
    queued_seconds: float = 5.0
    """A C library has given up by then."""
    search_seconds: float = 1.0
    """Until a pod is left to walk its own search path, well before it would time out."""
    host_lookups: int = 64
    """Of upstreams' own names at a time, so that clients keep nearly all upstream queries."""
    direct_seconds: float = 0.25
    """Until a direct query that has no reply is handed to the general path."""

    upstream_queries: int = 1000
    """Different questions that wait for upstreams."""
    stub_queries: int = 900
    """Of those, for one stub domain, so that a dead one costs other names nothing."""
    waiting_clients: int = 10_000
    """Clients' queries that wait for the answers to those questions."""
    retry_seconds: float = 1.0
    """Until the next server is asked too. A late reply from an earlier one still counts."""
    stale_after_seconds: float = 1.8
    """Until a client gets an expired answer: RFC 8767's client response timer."""
    recheck_seconds: float = 5.0
    """Until its question is asked again: RFC 8767's failure recheck timer."""
    failure_seconds: float = 1.0
    """How long a first failure is kept. RFC 9520 3.2 allows no less."""
    probes: int = 100
    """Failed upstreams that are probed at a time."""
    probe_seconds: float = 1.0
    stream_blocked_seconds: float = 0.1
    """Until a connection with an unanswered query gets no more: some servers answer one by one."""
    stream_dead_seconds: float = 1.0
    """Until a connection on which nothing comes back is replaced."""
    stream_idle_seconds: float = 10.0
