"""What has happened under one rule, in plain integers."""

import errno
import socket
import time
from collections import Counter

import structlog

from dataplane.relay.rules import Rule

log = structlog.get_logger()

_LOG_EVERY = 30.0
_REFUSAL_STANDS = 60.0
_REASONS = {
    errno.ECONNREFUSED: "refused",
    errno.ECONNRESET: "reset",
    errno.EPIPE: "reset",
    errno.ENOTCONN: "reset",
    errno.EHOSTUNREACH: "unreachable",
    errno.ENETUNREACH: "unreachable",
    errno.EMFILE: "descriptors",
    errno.ENFILE: "descriptors",
    errno.ELOOP: "loop",
}


class DeniedDestination(OSError):
    """Every address of the destination is one that the relay must not dial."""


class RuleStats:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.opened = 0
        self.active = 0
        self.bytes = [0, 0]
        """The bytes sent towards the destination, and back."""
        self.errors: Counter[str] = Counter()
        self.latest: tuple[str, float, str] | None = None
        """How the last dial ended, when, and the details. Success is `connected` or `answered`."""
        self._dial_failed_at = 0.0
        self._next_log: dict[str, float] = {}

    def count(self, reason: str, detail: str) -> None:
        """Counts every error, and logs each reason now and then."""
        self.errors[reason] += 1
        now = time.monotonic()
        if now >= self._next_log.get(reason, 0):
            self._next_log[reason] = now + _LOG_EVERY
            rule = self.rule
            say = log.debug if reason == "reset" else log.warning  # clients do that all day
            say(detail, reason=reason, protocol=rule.protocol, port=rule.port, dest=rule.dest)

    def failed(self, error: OSError) -> None:
        self.count(*describe(error))

    def note(self, outcome: str, detail: str = "") -> None:
        self.latest = outcome, time.time(), detail

    def dial_failed(self, reason: str, detail: str) -> None:
        """Counts a client that did not get as far as the destination."""
        self.count(reason, detail)
        self.note(reason, detail)
        self._dial_failed_at = time.time()

    def last_dial(self) -> tuple[str, float] | None:
        """The result of the last dial, `ok` or `failed`, and when it was.

        A UDP target need not answer. So a datagram that left counts, unless one just failed.
        """
        if self.latest is None:
            return None
        outcome, at, _ = self.latest
        worked = outcome in ("connected", "answered")
        if outcome in ("sent", "resolved"):
            worked = time.time() - self._dial_failed_at > _REFUSAL_STANDS
        return "ok" if worked else "failed", at


def describe(error: OSError) -> tuple[str, str]:
    """The reason under which an error is counted, and its details."""
    if isinstance(error, socket.gaierror):
        return "resolve", f"cannot resolve the destination: {error.strerror}"
    if isinstance(error, TimeoutError):
        return "timeout", "no answer in time"
    if isinstance(error, DeniedDestination):
        return "denied", str(error)
    return _REASONS.get(error.errno or 0, "other"), error.strerror or str(error)
