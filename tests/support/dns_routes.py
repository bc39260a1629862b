"""Asks a `Running` server's forwarder directly, as a rule and a client of the test's choice."""

from concurrent.futures import Future

from dataplane.dns.limits import Limits
from dataplane.dns.message.names import ROOT, from_text
from dataplane.dns.message.records import rcode_name
from dataplane.dns.message.response import Response
from dataplane.dns.message.wire import Question

NO_RETRIES = Limits(
    retry_seconds=60, failure_seconds=60, stream_blocked_seconds=60, stream_dead_seconds=60
)
"""For tests that count what an upstream is asked, which a slow machine must not change."""
QUICK_RETRIES = Limits(retry_seconds=0.25, probe_seconds=0.25)


def upstreams_of(running):
    return running.server.forwarder.routes.route_for(ROOT).upstreams


def route_all(running, forwarding):
    running.call(lambda: list(running.server.route({ROOT: forwarding})))


def ask_all(running, names, forwarding=None, client=b""):
    """In one round of the server's loop. Each future gets an `Answer`."""

    def ask(name):
        def done(outcome):
            future.set_result(outcome.answer() if isinstance(outcome, Response) else outcome)

        future = Future()
        running.server.forwarder.ask(Question(from_text(name), 1), done, client, forwarding)
        return future

    return running.call(lambda: list(map(ask, names)))


def ask_one(running, name, forwarding=None, client=b""):
    return ask_all(running, [name], forwarding, client)[0].result(30)


def shown(answer):
    return [rcode_name(answer.rcode), *(record.value for record in answer.records)]


def results(futures):
    return [shown(future.result(30)) for future in futures]
