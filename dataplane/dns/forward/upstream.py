"""The health of one upstream server, and whether it leads back to us."""

import contextlib
import secrets
import ssl
import time
from collections import Counter, defaultdict
from collections.abc import Callable

import structlog

from dataplane.address import show
from dataplane.dns.forward.exchange import Exchange, SentQuery
from dataplane.dns.forward.ports import UdpPool
from dataplane.dns.forward.streams import StreamPool
from dataplane.dns.message.names import ROOT, Name, child
from dataplane.dns.message.records import SERVFAIL
from dataplane.dns.message.wire import RCODE, Question
from dataplane.dns.tally import Durations

log = structlog.get_logger()


class Upstream:
    """One server. After a failure it is asked last, and probed until it replies to anything.

    The probe's name is ours alone, so a query for it shows that this server forwards to us.
    With `udp`, its `streams` carry only what UDP truncates.
    """

    def __init__(
        self, streams: StreamPool, udp: bool, domain: Name, probe: Callable[["Upstream"], None]
    ) -> None:
        self.address = streams.server
        self.healthy = True
        self.loops = False
        self.probe_name = child(secrets.token_hex(8), ROOT)
        with contextlib.suppress(ValueError):  # a domain with no room for another label
            self.probe_name = child(secrets.token_hex(8), domain)
        self.durations: defaultdict[int, Durations] = defaultdict(Durations)
        self.failures: Counter[str] = Counter()
        self.udp = udp
        self.streams = streams
        self._probe = probe
        self._replied_at = 0.0
        self._closed = False
        self._reported = False
        self._probe_returned = False

    def ask(
        self,
        question: Question,
        done: Callable[[Exchange, bytes | None], None],
        ports: UdpPool,
        sent: SentQuery | None = None,
    ) -> Exchange:
        return Exchange(question, done, ports, self.streams, self.udp, sent)

    def replied(self, rcode: int, sent_at: float, now: float) -> None:
        self.durations[rcode].observe(now - sent_at)
        self._replied_at = now
        if not self.healthy:
            self._recover()

    def timed_out(self, sent_at: float) -> None:
        """Counts a query without a reply. The server stays healthy if it answered others since."""
        if self._replied_at < sent_at:
            self.healthy = False
        self._count_and_probe("timeout")

    def unreachable(self) -> None:
        self.healthy = False
        self._count_and_probe("tls" if isinstance(self.streams.error, ssl.SSLError) else "network")

    def probe_returned(self) -> None:
        self._probe_returned = True
        if not self.loops:
            self.loops = True
            log.error(
                "forwarding loop: this upstream sends our queries back to us, and is not used "
                "until that ends; change --dns-upstreams, upstreamNameservers or stubDomains",
                upstream=show(self.address),
            )

    def close(self) -> None:
        self._closed = True
        self.streams.close()

    def probe_answered(self, _: Exchange, packet: bytes | None) -> None:
        if packet is not None:
            self._replied_at = time.monotonic()
            self._recover()
            # A server in between may have cached the failure of an earlier probe.
            if not self._probe_returned and packet[3] & RCODE != SERVFAIL:
                self.loops = False

    def end_probe(self) -> bool:
        """Counts a probe whose time is up, and returns whether another is needed."""
        self._probe_returned = False
        if not self.healthy:
            self.failures["probe"] += 1
            if not self._reported:
                self._reported = True
                why = {"error": str(self.streams.error)} if self.streams.error else {}
                log.warning("an upstream does not answer", upstream=show(self.address), **why)
        return self.loops or not self.healthy

    def _count_and_probe(self, how: str) -> None:
        self.failures[how] += 1
        if not self._closed:
            self._probe(self)

    def _recover(self) -> None:
        if self._reported:
            log.info("an upstream answers again", upstream=show(self.address))
        self.healthy, self._reported = True, False
