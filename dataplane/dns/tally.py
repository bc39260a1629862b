"""Counts in plain integers: a Prometheus counter would cost as much as the answer it counts."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field

import dnslib

from dataplane.dns.message.records import BADVERS

COUNTED_TYPES = (
    *("other", "A", "AAAA", "ANY", "AXFR", "CNAME", "DNSKEY", "DS", "HTTPS", "IXFR", "MX"),
    *("NS", "NSEC", "NSEC3", "PTR", "RRSIG", "SOA", "SRV", "TXT"),
)
"""CoreDNS's values of the `type` label."""
BUCKETS = tuple(0.00025 * 2**power for power in range(16))
LIMITS = (
    *("tcp_connections", "tcp_idle", "tcp_pipeline", "tcp_unread"),
    *("upstream_queries", "waiting_clients", "send_buffer", "busy"),
)

_SHORTEST = BUCKETS[0]
_POSITIONS = {dnslib.QTYPE.reverse[name]: at for at, name in enumerate(COUNTED_TYPES) if at}


def counted_type(type_: int) -> int:
    return _POSITIONS.get(type_, 0)


class Durations:
    def __init__(self) -> None:
        self.counts = [0] * (len(BUCKETS) + 1)
        self.total = 0.0

    def observe(self, seconds: float, times: int = 1) -> None:
        self.counts[0 if seconds <= _SHORTEST else bisect_left(BUCKETS, seconds)] += times
        self.total += seconds * times


@dataclass
class Tally:
    """The counts of one protocol and address family."""

    requests: list[int] = field(default_factory=lambda: [0] * len(COUNTED_TYPES))
    responses: list[int] = field(default_factory=lambda: [0] * (BADVERS + 1))
    durations: Durations = field(default_factory=Durations)
    ignored: int = 0


def no_limits_reached() -> Counter[str]:
    return Counter(dict.fromkeys(LIMITS, 0))
