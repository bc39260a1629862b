"""The live view behind `explain dns --live`: one lookup, as a given client would get it."""

import asyncio
from collections.abc import Callable
from ipaddress import ip_address

import msgspec
from aiohttp import web

from api.meta import Model
from dataplane.dns.message.names import from_text
from dataplane.dns.message.records import Answer, rcode_name, type_code
from dataplane.dns.message.response import Response
from dataplane.dns.message.wire import Question
from dataplane.dns.request import Trace, audited, enforced
from dataplane.dns.server import Server

PATH = "/dns/lookup"


class Lookup(Model):
    result: str
    records: list[str]
    """As lines of a zone file."""
    rules: list[str]
    upstream: str
    """The server that gave the last answer from outside, or those that failed."""
    cause: str = ""


def lookup_view(running: Callable[[], Server | None]) -> web.RouteDef:
    async def handle(request: web.Request) -> web.Response:
        if (server := running()) is None:
            raise web.HTTPServiceUnavailable(text="it is not serving DNS yet")
        query = request.query
        try:
            question = Question(from_text(query.get("name", "")), type_code(query.get("type", "A")))
            client = ip_address(query["client"]).packed if query.get("client") else b""
        except ValueError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        body = msgspec.json.encode(await _look_up(server, question, client))
        return web.Response(body=body, content_type="application/json")

    return web.get(PATH, handle)


async def _look_up(server: Server, question: Question, client: bytes) -> Lookup:
    trace, outcomes = Trace(), asyncio.Queue[Response | Answer]()
    server.resolver.resolve(question, outcomes.put_nowait, client, trace)
    trace.end_with(answer := await outcomes.get())
    if isinstance(answer, Response):
        answer = answer.answer()
    rules = [*enforced(trace.rules), *audited(trace.rules)]
    records = list(map(str, answer.records))
    return Lookup(rcode_name(answer.rcode), records, rules, trace.upstream, trace.cause)
