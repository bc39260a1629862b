"""The general path: runs the pipeline for a query, and asks the forwarder where it says so."""

import asyncio
import math
from collections.abc import Callable
from functools import partial

from dataplane.dns.forward.forwarder import Forwarder
from dataplane.dns.forward.pending import Waiter
from dataplane.dns.message.records import REFUSED, Answer, Cause
from dataplane.dns.message.response import Response
from dataplane.dns.message.wire import Query, Question, encode_reply
from dataplane.dns.request import Decision, Forward, Request, Search, Trace
from dataplane.dns.resolve.identity import identify
from dataplane.dns.resolve.node_cache import NodeCaches
from dataplane.dns.resolve.pipeline import Pipeline
from dataplane.dns.zone.authority import Authority

SEARCH_SECONDS = 1.0
"""After this long, a pod is left to walk its own search path, well before it would time out."""


class Resolver:
    def __init__(self, authority: Authority, forwarder: Forwarder) -> None:
        self.pipeline = Pipeline(authority, forwarder.routes.route_for)
        self.node_caches = NodeCaches(self.pipeline.askers)
        self.forwarder = forwarder
        self.host_name = b""
        """Told to whoever asks which replica this is, unless it is empty."""

    def respond(
        self,
        query: Query,
        tcp: bool,
        send: Callable[[bytes], None],
        client: bytes = b"",
        trace: Trace | None = None,
    ) -> None:
        """Calls `send` exactly once, now or later, when `trace` says how the reply came about."""
        if query.rejection:
            cause = Cause.NOT_SUPPORTED if query.rejection == REFUSED else None
            refusal = Answer(query.rejection, cause=cause)
            send(identify(query, self.host_name) or encode_reply(query, refusal, query.limit(tcp)))
            return
        question = Question(query.name, query.type, query.flags, query.dnssec_ok)
        trace = trace or Trace()

        def done(outcome: Response | Answer) -> None:
            for rule in trace.rules:
                rule.hits += 1
            trace.end_with(outcome)
            if isinstance(outcome, Response):
                send(outcome.reply(query, query.limit(tcp)))
            else:
                send(encode_reply(query, outcome, query.limit(tcp)))

        self.resolve(question, done, client, trace)

    def resolve(
        self, question: Question, done: Waiter, client: bytes = b"", trace: Trace | None = None
    ) -> None:
        request = Request(question, client, self.pipeline.askers[client], trace or Trace())
        decision = self.pipeline.decide(request)
        if isinstance(decision, Forward):
            self.forward(request, decision, partial(self._pass_on, request, decision, done))
        else:
            _Run(self, request, decision, done).start()

    def _pass_on(
        self, request: Request, decision: Forward, done: Waiter, outcome: Response | Answer
    ) -> None:
        """An upstream's bytes go on as they are, unless they end in an alias to follow."""
        if isinstance(outcome, Response) and outcome.unfinished:
            _Run(self, request, decision, done).start_from(outcome)
        else:
            done(outcome)

    def forward(self, request: Request, decision: Forward, done: Waiter) -> None:
        self.forwarder.ask(request.question, done, request.client, decision.forwarding)


class _Run:
    """Carries out one decision, and leaves the answer of a rule or a search for the fast path."""

    def __init__(
        self, resolver: Resolver, request: Request, decision: Decision, done: Waiter
    ) -> None:
        self._resolver = resolver
        self._request = request
        self._decision = decision
        self._done: Waiter | None = done
        self._resolution = resolver.pipeline.carry_out(request, decision)
        self._version = resolver.pipeline.version
        self._true_until = math.inf
        self._timer: asyncio.TimerHandle | None = None

    def start(self) -> None:
        self._advance(None)
        if self._done is not None and isinstance(self._decision, Search):
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(SEARCH_SECONDS, self._finish, self._decision.denial)

    def start_from(self, response: Response) -> None:
        """In place of `start`, for a `Forward` that already has its response."""
        next(self._resolution)
        self._forwarded(response)

    def _advance(self, answer: Answer | None) -> None:
        try:
            resolution = self._resolution
            request, decision = next(resolution) if answer is None else resolution.send(answer)
        except StopIteration as end:
            self._remember(end.value)
            self._finish(end.value)
        else:
            self._resolver.forward(request, decision, self._forwarded)

    def _forwarded(self, outcome: Response | Answer) -> None:
        if self._done is None:
            return
        if isinstance(outcome, Response):
            self._request.trace.response = outcome
            self._true_until = 0 if outcome.cause else min(self._true_until, outcome.current_until)
            self._advance(outcome.answer())
        else:
            self._true_until = 0
            self._advance(outcome)

    def _remember(self, answer: Answer) -> None:
        request = self._request
        if self._true_until and (request.trace.rules or isinstance(self._decision, Search)):
            self._resolver.pipeline.memory.keep(request, answer, self._version, self._true_until)

    def _finish(self, answer: Answer) -> None:
        done, self._done = self._done, None
        if self._timer is not None:
            self._timer.cancel()
        if done is not None:
            done(answer)
