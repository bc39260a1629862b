"""The live views behind `dns top` and `dns tap`: a line of JSON for each sample of the queries."""

import contextlib
import math
from collections.abc import Callable, Generator
from ipaddress import ip_address

import msgspec
from aiohttp import web
from prometheus_client import Gauge

from dataplane.dns.message.names import from_text
from dataplane.dns.observe import frames
from dataplane.dns.observe.sampler import Sample, Sampler
from dataplane.dns.server import Server
from manager.pacing import paced

MAX_VIEWERS = 4

VIEWERS = Gauge(
    "netsteward_dns_viewers", "Runs of `dns top` and `dns tap` that are reading queries."
)

_Framing = Callable[[Server, Sample], Generator[None, None, frames.Frame]]


class LiveViews:
    def __init__(self, running: Callable[[], Server | None]) -> None:
        self._running = running
        self._viewers = 0
        VIEWERS.set_function(lambda: self._viewers)

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/dns/top", self._top), web.get("/dns/tap", self._tap)]

    async def _top(self, request: web.Request) -> web.StreamResponse:
        def framing(server: Server, sample: Sample) -> Generator[None, None, frames.Frame]:
            zone = server.authority
            return frames.top_frame(sample.queries, sample.total, zone.domain, zone.names)

        return await self._stream(request, frames.TOP_PER_SECOND, framing)

    async def _tap(self, request: web.Request) -> web.StreamResponse:
        query = request.query
        try:
            wanted = frames.Filter(
                {ip_address(each).packed for each in query.get("clients", "").split()},
                from_text(query.get("domain", ".")),
                {int(each) for each in query.get("rcodes", "").split()},
            )
        except ValueError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        return await self._stream(
            request,
            frames.TAP_PER_SECOND,
            lambda _, sample: frames.tap_frame(sample.queries, sample.total, wanted),
            at_most=frames.MAX_TAPPED if wanted.fits_all else math.inf,
        )

    async def _stream(
        self, request: web.Request, per_second: int, framing: _Framing, at_most: float = math.inf
    ) -> web.StreamResponse:
        if (server := self._running()) is None:
            raise web.HTTPServiceUnavailable(text="it is not serving DNS yet")
        if self._viewers >= MAX_VIEWERS:
            raise web.HTTPTooManyRequests(text=f"it has {MAX_VIEWERS} viewers already")
        response = web.StreamResponse(headers={"Content-Type": "application/jsonl"})
        self._viewers += 1
        try:
            sampler = Sampler(server, per_second, at_most)
            with sampler, contextlib.suppress(ConnectionError):
                await response.prepare(request)
                while self._running() is server:
                    frame = await paced(framing(server, await sampler.next(self._viewers)))
                    await response.write(msgspec.json.encode(frame) + b"\n")
        finally:
            self._viewers -= 1
        return response
