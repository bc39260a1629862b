"""A query on its way through the steps, and what a step can decide about it. No I/O."""

from collections.abc import Hashable, Iterable
from ipaddress import IPv6Network
from typing import Protocol

import msgspec
from msgspec.structs import replace

from dataplane.address import show
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.message.names import Name
from dataplane.dns.message.records import Answer
from dataplane.dns.message.response import Response
from dataplane.dns.message.wire import Question


class Asker(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    """All that a step may know of a client. Equal askers get equal answers."""

    namespace: str = ""
    """Of the pod that asks, if that is certain."""
    searches: bool = False
    """Whether it certainly has the search path that kubelet gives to a pod of that namespace."""
    within: frozenset[Hashable] = frozenset()
    """The lists of ranges, among those that rules name, which hold its address."""
    is_server: bool = False
    """Whether the lookup is the server's own, which no rule about clients takes."""
    is_router: bool = False
    """Whether the pod is an egress router's, which needs the real address of each target."""


ANONYMOUS = Asker()


class Rewrite(msgspec.Struct, frozen=True, gc=False):
    """Answer with the records of another name."""

    name: Name
    once: bool = False


class Translate(msgspec.Struct, frozen=True, gc=False):
    """Make AAAA records from A records (DNS64)."""

    prefix: IPv6Network
    always: bool = False


class BoundTtl(msgspec.Struct, frozen=True, gc=False):
    """Keep the TTLs of the answer within bounds."""

    least: int = 0
    most: int | None = None


class Search(msgspec.Struct, frozen=True, gc=False):
    """Answer with the first of these names that exists, or else with the denial."""

    names: tuple[Name, ...]
    denial: Answer


class Forward(msgspec.Struct, frozen=True, gc=False):
    """Ask the cache, and then upstreams: those of a rule, or else those of the name's domain."""

    forwarding: Forwarding | None = None
    except_stub_domains: bool = False
    """Whether a rule with this action leaves alone the stub domains below its own."""


Decision = Answer | Rewrite | Translate | BoundTtl | Search | Forward


class MatchedRule(Protocol):
    """A rule that took a query, or that would have if it did not only audit."""

    label: str
    would: str
    hits: int


def enforced(rules: Iterable[MatchedRule]) -> list[str]:
    """Lists the labels of the rules that took the query."""
    return [rule.label for rule in rules if not rule.would]


def audited(rules: Iterable[MatchedRule]) -> list[str]:
    """Lists what the rules that only audit would have done."""
    return [f"{rule.label} would {rule.would}" for rule in rules if rule.would]


class Trace(msgspec.Struct, gc=False):
    """What became of one query, over all the names that it led to."""

    decisions: list[tuple[Name, "Step | None", Decision]] = []
    """For each name, the step that decided, if any did."""
    rules: list[MatchedRule] = []
    response: Response | None = None
    """The last one from an upstream, or from the cache."""
    depends_on_client: bool = False
    """Whether another client could get another answer."""
    is_shared: bool = True
    """Whether every client gets this answer, and counts towards the same rules."""
    max_ttl: int | None = None
    """For how long the cache may keep the responses that it led to, if a rule says so."""
    is_team_set: bool = False
    """Whether a team could choose the addresses in the answer."""
    cause: str = ""
    """Why the query failed, or why its answer is stale."""
    failed: str = ""
    """The upstreams whose failure it was."""

    def end_with(self, outcome: Response | Answer) -> None:
        if isinstance(outcome, Response):
            self.response = outcome
        elif outcome.why:
            self.cause, self.failed = outcome.why, outcome.upstream
        if outcome.cause and not self.cause:
            self.cause = outcome.cause.name.lower().replace("_", " ")

    def note(self, rule: MatchedRule) -> None:
        if rule not in self.rules:
            self.rules.append(rule)

    def note_client(self, changes_answer: bool = True) -> None:
        """Records that a step has looked at who asks."""
        self.depends_on_client |= changes_answer
        self.is_shared = False

    @property
    def search(self) -> Search | None:
        return next((it for _, _, it in self.decisions if isinstance(it, Search)), None)

    @property
    def upstream(self) -> str:
        if self.failed or not (self.response and self.response.server):
            return self.failed
        return show(self.response.server)


class Request(msgspec.Struct, gc=False):
    question: Question
    client: bytes = b""
    """The packed address. The server's own lookups have none."""
    asker: Asker = ANONYMOUS
    trace: Trace = msgspec.field(default_factory=Trace)
    depth: int = 0
    """How many aliases and rewrites led from the client's question to this one."""
    barred: tuple[type, ...] = ()
    """Decisions that were taken on the way here, and must not be taken again."""

    def about(self, name: Name, *barred: type, type_: int | None = None) -> "Request":
        """Makes the request that follows from this one, for another name."""
        question = replace(self.question, name=name, type=type_ or self.question.type)
        return replace(self, question=question, depth=self.depth + 1, barred=self.barred + barred)


class Step(Protocol):
    """May take a name before our zones and the upstreams. It does no I/O and reads no clock.

    Its decision may depend on the name and the type, on the asker if it calls `Trace.note_client`,
    and on any state whose owner calls `Pipeline.changed`. The fast path relies on nothing else.
    """

    @property
    def is_on(self) -> bool: ...

    def concerns(self, name: Name) -> bool:
        """Quickly rules out a name for all types and clients. It may be malformed, off the wire."""

    def decide(self, request: Request) -> Decision | None:
        """Decides the request, or leaves it to the next step with None."""


class Client(Protocol):
    """Where a reply goes."""

    @property
    def address(self) -> str: ...

    def send(self, reply: bytes) -> None: ...
