"""Logs the queries that failed or were denied."""

import time
from collections.abc import Collection

from dataplane.dns.finished import FinishedQuery, log, log_query
from dataplane.dns.message.names import show_address

MAX_LINES_PER_SECOND = 500


class FailureLog:
    """Logs `errors`, `denials` or both, but never so many that logging slows the answers."""

    def __init__(self, kinds: Collection[str]) -> None:
        self._errors, self._denials = "errors" in kinds, "denials" in kinds
        self._second_ends = 0.0
        self._lines = 0

    def __call__(self, finished: FinishedQuery) -> None:
        if not ((self._errors and finished.is_error) or (self._denials and finished.is_denial)):
            return
        if (now := time.monotonic()) >= self._second_ends:
            if self._lines > MAX_LINES_PER_SECOND:
                log.warning("too many queries to log", left_out=self._lines - MAX_LINES_PER_SECOND)
            self._second_ends, self._lines = now + 1, 0
        self._lines += 1
        if self._lines <= MAX_LINES_PER_SECOND:
            log_query(finished, show_address(finished.client) if finished.client else "")
