"""A question that waits for upstreams, and the clients that wait for it."""

import asyncio
from collections.abc import Callable

import msgspec

from dataplane.dns.forward.attempts import UpstreamAttempts
from dataplane.dns.forward.route import Route
from dataplane.dns.message.names import Name
from dataplane.dns.message.records import Answer
from dataplane.dns.message.response import Response
from dataplane.dns.message.wire import Question

Waiter = Callable[[Response | Answer], None]


class PendingQuery(msgspec.Struct, eq=False):
    question: Question
    route: Route
    rule: Route
    """Whose tag and TTL bounds its answer gets: `route`, or a rule that has no servers."""
    key: bytes
    """In the cache."""
    client: bytes
    """Who asked first."""
    stale: Response | None = None
    waiters: dict[bytes, list[Waiter]] = {}
    """By client. A prefetch has none."""
    attempts: UpstreamAttempts | None = None
    stale_timer: asyncio.TimerHandle | None = None
    ending: Name = b""
    """The last two labels of the name, once shedding has needed them."""

    @property
    def waiter_count(self) -> int:
        return sum(map(len, self.waiters.values()))
