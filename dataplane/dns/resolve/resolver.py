"""The general path: runs the pipeline for a query, and asks the forwarder where it says so."""

import asyncio
import math
from collections.abc import Callable
from functools import partial

from dataplane.dns.forward.forwarder import Forwarder
from dataplane.dns.forward.pending import Waiter
from dataplane.dns.limits import Limits
from dataplane.dns.message.marks import marked
from dataplane.dns.message.records import Answer
from dataplane.dns.message.response import Response
from dataplane.dns.message.wire import Question
from dataplane.dns.request import Decision, Forward, Request, Trace
from dataplane.dns.resolve.node_cache import NodeCaches
from dataplane.dns.resolve.pipeline import Pipeline

Keep = Callable[[Request, Answer, int, float], None]
"""Takes an answer in which a step took part, the version that it is of, and when it ends."""


class Resolver:
    def __init__(
        self, pipeline: Pipeline, forwarder: Forwarder, keep: Keep, limits: Limits
    ) -> None:
        self.pipeline = pipeline
        self.node_caches = NodeCaches(pipeline.askers)
        self.forwarder = forwarder
        self.keep = keep
        self.limits = limits

    def resolve(self, question: Question, done: Waiter, client: bytes, trace: Trace) -> None:
        """Calls `done` exactly once, now or later, when `trace` says how the answer came about."""
        request = Request(question, client, self.pipeline.askers[client], trace)
        decision = self.pipeline.decide(request)
        if isinstance(decision, Forward):
            self.forward(request, decision, partial(self._pass_on, request, decision, done))
        else:
            _Run(self, request, decision, done).start()

    def _pass_on(
        self, request: Request, decision: Forward, done: Waiter, outcome: Response | Answer
    ) -> None:
        """Hands on an upstream's bytes as they are, unless the steps must see their aliases."""
        if isinstance(outcome, Response) and self.forwarder.cache.needs_steps(outcome):
            _Run(self, request, decision, done).start_from(outcome)
        else:
            done(outcome)

    def forward(self, request: Request, decision: Forward, done: Waiter) -> None:
        self.forwarder.ask(request.question, done, request.client, decision.forwarding)


class _Run:
    """Carries out one decision, and offers the answer to the fast path."""

    def __init__(
        self, resolver: Resolver, request: Request, decision: Decision, done: Waiter
    ) -> None:
        self._resolver = resolver
        self._request = request
        self._done: Waiter | None = done
        self._resolution = resolver.pipeline.carry_out(request, decision)
        self._version = resolver.pipeline.authority.version
        self._true_until = math.inf
        self._timer: asyncio.TimerHandle | None = None

    def start(self) -> None:
        self._advance(None)
        if self._done is not None and (search := self._request.trace.search):
            loop, seconds = asyncio.get_running_loop(), self._resolver.limits.search_seconds
            self._timer = loop.call_later(seconds, self._finish, search.denial)

    def start_from(self, response: Response) -> None:
        """Starts a `Forward` that already has its response."""
        next(self._resolution)
        self._forwarded(response)

    def _advance(self, answer: Answer | None) -> None:
        try:
            resolution = self._resolution
            request, decision = next(resolution) if answer is None else resolution.send(answer)
        except StopIteration as end:
            final = marked(end.value) if self._request.trace.is_team_set else end.value
            self._keep(final)
            self._finish(final)
        else:
            self._resolver.forward(request, decision, self._forwarded)

    def _forwarded(self, outcome: Response | Answer) -> None:
        if self._done is None:
            return
        if isinstance(outcome, Response):
            trace = self._request.trace
            trace.response = outcome
            if trace.max_ttl is not None:
                outcome.expire_within(trace.max_ttl)
            self._true_until = 0 if outcome.cause else min(self._true_until, outcome.current_until)
            self._advance(outcome.answer())
        else:
            self._true_until = 0
            self._advance(outcome)

    def _keep(self, answer: Answer) -> None:
        trace = self._request.trace
        if self._true_until and (trace.rules or trace.decisions[0][1] is not None):
            self._resolver.keep(self._request, answer, self._version, self._true_until)

    def _finish(self, answer: Answer) -> None:
        done, self._done = self._done, None
        if self._timer is not None:
            self._timer.cancel()
        if done is not None:
            done(answer)
