"""Questions that no upstream could answer, which are not asked again for a while (RFC 9520)."""

from collections import OrderedDict

import msgspec

from dataplane.dns.forward.upstream import Upstream
from dataplane.dns.message.records import Answer

MAX_SECONDS = 5.0  # also how long a client may have to wait after an upstream is repaired
MAX_FAILURES = 4096
_PERSISTENT_WITHIN = 30.0  # a failure that soon after the last one is kept twice as long


class _Failure(msgspec.Struct, gc=False):
    answer: Answer
    upstreams: list[Upstream]
    seconds: float
    until: float


class FailureCache(OrderedDict[bytes, _Failure]):
    """Keeps failures by cache key, apart from the cache, so that they push no answer out.

    A failure holds only for the list of servers that it came from (RFC 2308 7.1).
    """

    def __init__(self, first_seconds: float) -> None:
        super().__init__()
        self._first_seconds = first_seconds

    def keep(self, key: bytes, answer: Answer, upstreams: list[Upstream], now: float) -> None:
        seconds, last = self._first_seconds, self.pop(key, None)
        if last and last.upstreams is upstreams and now < last.until + _PERSISTENT_WITHIN:
            seconds = min(2 * last.seconds, MAX_SECONDS)
        self[key] = _Failure(answer, upstreams, seconds, now + seconds)
        if len(self) > MAX_FAILURES:
            self.popitem(last=False)

    def current(self, key: bytes, upstreams: list[Upstream], now: float) -> Answer | None:
        kept = self.get(key)
        return kept.answer if kept and now < kept.until and kept.upstreams is upstreams else None
