"""Asks the upstreams of a route one question, until one of them gives a usable reply."""

import os
import ssl
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from dataplane.address import show
from dataplane.dns.forward.exchange import Exchange, SentQuery
from dataplane.dns.forward.ports import UdpPool
from dataplane.dns.forward.upstream import Upstream
from dataplane.dns.message.records import (
    NOERROR,
    NXDOMAIN,
    YXDOMAIN,
    Answer,
    Cause,
    failure,
    rcode_name,
)
from dataplane.dns.message.response import Response, Unusable, parse_response
from dataplane.dns.message.wire import RCODE, Malformed, Question
from dataplane.dns.scheduler import Job

ROUNDS = 4  # so that we fail before a C library, which waits 5 s, gives up on us
MAX_SENDS = 3  # to one server (RFC 9520 3.1)
_FINAL = frozenset((NOERROR, NXDOMAIN, YXDOMAIN))  # the last: a DNAME made the name too long
LARGE_REPLY = 1232
_LOOPS = "forwards back to us"


class UpstreamAttempts:
    """Calls `done` once, with the first usable reply, or with a failure that names each server.

    `done` must call `cancel`. Reading a large reply and asking again go through `run`, as the time
    of the client that asked.
    """

    def __init__(
        self,
        ports: UdpPool,
        upstreams: Sequence[Upstream],
        question: Question,
        done: Callable[[Response | Answer], None],
        run: Callable[[Job, int], None],
        retry_seconds: float,
    ) -> None:
        self._ports = ports
        self._question = question
        self._done = done
        self._run = run
        self._retry_seconds = retry_seconds
        self._untried = list(upstreams)
        self._waiting: dict[Exchange, tuple[Upstream, float]] = {}
        self._faults: dict[Upstream, str] = {}
        self._rounds = 1
        self._timer = ports.loop.call_later(retry_seconds, run, self._retry, 0)

    def resume(self, upstream: Upstream, sent: SentQuery, sent_at: float) -> Exchange | None:
        """Waits for a query that has already left, in place of the first `ask_next`."""
        if upstream not in self._untried:
            return None
        self._untried.remove(upstream)
        exchange = upstream.ask(self._question, self._replied, self._ports, sent)
        self._waiting[exchange] = upstream, sent_at
        self._timer.cancel()
        left = max(0, sent_at + self._retry_seconds - time.monotonic())
        self._timer = self._ports.loop.call_later(left, self._run, self._retry, 0)
        return exchange

    def ask_next(self) -> None:
        """Asks the first healthy server that is left, or else the first."""
        untried, ports = self._untried, self._ports
        while untried:
            for upstream in untried:
                if upstream.healthy:
                    break
            else:
                upstream = untried[0]
            untried.remove(upstream)
            if upstream.loops:
                self._faults[upstream] = _LOOPS
                continue
            try:
                exchange = upstream.ask(self._question, self._replied, ports)
            except OSError as error:
                self._unreachable(upstream, error)
            else:
                self._waiting[exchange] = upstream, time.monotonic()
                return
        if all(upstream.loops for upstream, _ in self._waiting.values()):
            self._fail()

    def _retry(self) -> None:
        if not self._waiting:  # it ended while this waited for its turn
            return
        silent = dict(self._waiting.values())
        for upstream, sent_at in silent.items():
            upstream.timed_out(sent_at)
        if self._rounds == ROUNDS:
            self._fail()
            return
        self._rounds += 1
        self._timer = self._ports.loop.call_later(self._retry_seconds, self._run, self._retry, 0)
        if not self._untried:  # the packet may just have been lost
            sends = Counter(upstream for upstream, _ in self._waiting.values())
            self._untried = [
                each for each in silent if sends[each] < MAX_SENDS and each not in self._faults
            ]
        self.ask_next()

    def cancel(self) -> None:
        """Stops its timer and closes its exchanges. `done` is not called afterwards."""
        self._timer.cancel()
        while self._waiting:
            self._waiting.popitem()[0].close()

    def _replied(self, exchange: Exchange, packet: bytes | None) -> None:
        upstream, sent_at = self._waiting[exchange]
        if packet is None:
            del self._waiting[exchange]
            self._unreachable(upstream, exchange.error)
            self.ask_next()
            return
        upstream.replied(packet[3] & RCODE, sent_at, time.monotonic())
        if len(packet) > LARGE_REPLY:
            self._run(partial(self._read, exchange, packet), len(packet))
        else:
            self._read(exchange, packet)

    def _read(self, exchange: Exchange, packet: bytes) -> None:
        if (asked := self._waiting.pop(exchange, None)) is None:  # ended while it was queued
            return
        upstream, question, rcode = asked[0], self._question, packet[3] & RCODE
        if rcode not in _FINAL:
            self._faults[upstream] = f"answered {rcode_name(rcode)}"
        else:
            try:
                reply = parse_response(packet, question.name, question.type, question.dnssec_ok)
            except Unusable as what:
                self._faults[upstream] = str(what)
                upstream.failures["unusable"] += 1
            except Malformed:
                self._faults[upstream] = "sent a malformed reply"
                upstream.failures["malformed"] += 1
            else:
                reply.server = upstream.address
                self._done(reply)
                return
        self.ask_next()

    def _unreachable(self, upstream: Upstream, error: OSError | None) -> None:
        self._faults[upstream] = f"cannot be reached: {_describe(error)}"
        upstream.unreachable()

    def _fail(self) -> None:
        silent = {upstream: "did not reply" for upstream, _ in self._waiting.values()}
        faults = {
            show(upstream.address): _LOOPS if upstream.loops else fault
            for upstream, fault in (silent | self._faults).items()
        }
        if len(causes := set(faults.values())) == 1:
            why = causes.pop()
        else:
            why = "; ".join(f"{server} {fault}" for server, fault in faults.items())
        why = why or "the names of the route's servers have no address"
        self._done(failure(why, Cause.NO_REACHABLE_AUTHORITY, ",".join(faults)))


def _describe(error: OSError | None) -> str:
    if error is None:
        return "the connection ended without a usable reply"
    if isinstance(error, ssl.SSLError) or not error.errno:
        return str(error) or type(error).__name__
    return os.strerror(error.errno)
