"""Probes upstreams that have failed, until they reply and no longer forward to us."""

import asyncio
import contextlib
from collections import OrderedDict

from dataplane.dns.forward.exchange import Exchange
from dataplane.dns.forward.ports import UdpPool
from dataplane.dns.forward.upstream import Upstream
from dataplane.dns.limits import Limits
from dataplane.dns.message.names import Name
from dataplane.dns.message.records import HINFO
from dataplane.dns.message.wire import Question


class Prober:
    """Probes a limited number at a time. A server that waits holds no socket or timer."""

    def __init__(self, ports: UdpPool, limits: Limits) -> None:
        self.probed: dict[Name, Upstream] = {}
        """By the name that each is asked for."""
        self._queue: OrderedDict[Upstream, None] = OrderedDict()
        self._ports = ports
        self._limits = limits
        self._open: dict[Upstream, tuple[asyncio.TimerHandle, Exchange | None]] = {}

    def add(self, upstream: Upstream) -> None:
        """Puts a server that has just failed first in line."""
        if upstream.probe_name not in self.probed:
            self.probed[upstream.probe_name] = upstream
            self._queue[upstream] = None
            self._queue.move_to_end(upstream, last=False)
            self._send_next()

    def remove(self, upstream: Upstream) -> None:
        self.probed.pop(upstream.probe_name, None)
        self._queue.pop(upstream, None)
        if upstream in self._open:
            timer, exchange = self._open.pop(upstream)
            timer.cancel()
            if exchange is not None:
                exchange.close()
            self._ports.loop.call_soon(self._send_next)  # not now: the next may be removed too

    def _send_next(self) -> None:
        if self._queue and len(self._open) < self._limits.probes:
            upstream, exchange = self._queue.popitem(last=False)[0], None
            with contextlib.suppress(OSError):
                question = Question(upstream.probe_name, HINFO)
                exchange = upstream.ask(question, upstream.probe_answered, self._ports)
            timer = self._ports.loop.call_later(self._limits.probe_seconds, self._end, upstream)
            self._open[upstream] = timer, exchange

    def _end(self, upstream: Upstream) -> None:
        self.remove(upstream)
        if upstream.end_probe():
            self.probed[upstream.probe_name] = upstream
            self._queue[upstream] = None
