"""The HTTP endpoints for probes and metrics.

They are served from the main event loop on purpose: a wedged loop cannot answer /healthz.
"""

import contextlib
from collections.abc import AsyncIterator

import prometheus_client
from aiohttp import web

from dataplane.address import Address
from manager.pacing import paced
from manager.runtime.exposition import exposition
from manager.runtime.health import Health


class CannotListen(Exception):
    pass


def probe_routes(health: Health) -> list[web.RouteDef]:
    async def healthz(request: web.Request) -> web.Response:
        return _verdict(request, "healthz", True, ["[+]event-loop ok"])

    async def readyz(request: web.Request) -> web.Response:
        return _verdict(request, "readyz", *health.report())

    return [web.get("/healthz", healthz), web.get("/readyz", readyz)]


def metrics_routes() -> list[web.RouteDef]:
    async def metrics(_: web.Request) -> web.Response:
        headers = {"Content-Type": prometheus_client.CONTENT_TYPE_PLAIN_0_0_4}
        body = await paced(exposition(prometheus_client.REGISTRY))
        return web.Response(body=body, headers=headers)

    prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
    return [web.get("/metrics", metrics)]


@contextlib.asynccontextmanager
async def serving(address: Address, routes: list[web.RouteDef]) -> AsyncIterator[None]:
    application = web.Application()
    application.add_routes(routes)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    host, port = address
    try:
        try:
            await web.TCPSite(runner, host or None, port).start()
        except OSError as error:
            paths = ", ".join(route.path for route in routes)
            raise CannotListen(f"cannot serve {paths} on {host}:{port}: {error}") from error
        yield
    finally:
        await runner.cleanup()


def _verdict(request: web.Request, probe: str, passed: bool, lines: list[str]) -> web.Response:
    if passed and "verbose" not in request.query:
        return web.Response(text="ok")
    text = "\n".join([*lines, f"{probe} check {'passed' if passed else 'failed'}", ""])
    return web.Response(text=text, status=200 if passed else 503)
