"""The one order of resolution, which the server and `explain` both run. No I/O, no clock.

Each name goes through `steps` until one decides. If none does, it is ours or it is forwarded. A
decision may lead to further names, such as an alias's target, and each starts at the first step.
"""

import random
from collections.abc import Callable, Generator, Sequence

from msgspec.structs import replace

from dataplane.dns.message.aliases import chain
from dataplane.dns.message.names import Name, closest
from dataplane.dns.message.records import (
    AAAA,
    ANY,
    CNAME,
    DNAME,
    HTTPS,
    MAX_TTL,
    NOERROR,
    NXDOMAIN,
    REFUSED,
    SERVFAIL,
    SVCB,
    A,
    Answer,
    Cause,
    Record,
    failure,
)
from dataplane.dns.message.wire import Question
from dataplane.dns.policy import dns64
from dataplane.dns.policy.renaming import renamed
from dataplane.dns.policy.ruleset import RuleSet
from dataplane.dns.policy.step import Policy
from dataplane.dns.policy.teams import Teams
from dataplane.dns.request import (
    BoundTtl,
    Decision,
    Forward,
    Request,
    Rewrite,
    Search,
    Step,
    Trace,
    Translate,
)
from dataplane.dns.resolve.askers import Askers
from dataplane.dns.resolve.autopath import Autopath
from dataplane.dns.zone.authority import MAX_ALIASES, Authority

Resolution = Generator[tuple[Request, Forward], Answer, Answer]
"""Yields what must be forwarded, is sent what came of that, and returns the client's answer."""

_BY_DOMAIN = Forward()


class Pipeline:
    def __init__(
        self,
        authority: Authority,
        route_for: Callable[[Name], object],
        lookup: Callable[[Name, int], Answer | None],
    ) -> None:
        """Starts with no step.

        `route_for` tells whether two names that no rule takes go to the same servers. `lookup` is
        the authority's, or a memo of it.
        """
        self.authority = authority
        self.askers = Askers()
        self.policy = Policy(authority, route_for)
        self.steps: list[Step] = []
        """Those that are switched on, in order."""
        self._autopath = Autopath(authority, self.policy)
        self._all_steps: Sequence[Step] = self.policy, self._autopath
        self._route_for = route_for
        self._lookup = lookup

    def changed(self) -> None:
        """Outdates all that was kept of earlier decisions."""
        self.steps[:] = (step for step in self._all_steps if step.is_on)
        self.authority.version += 1

    def enforce(self, rules: RuleSet | None = None, teams: Teams | None = None) -> None:
        """Switches to the cluster's rules, or the namespaces', or both."""
        self.policy.enforce(rules or self.policy.in_force, teams or self.policy.teams)
        self.askers.tell_apart(self.policy.in_force.ranges, self.policy.teams.ranges)
        self.changed()

    def search_in(self, node_domains: Sequence[Name] | None) -> None:
        """Turns autopath on, with the search domains of the nodes, or off with None."""
        if node_domains != self._autopath.node_domains:
            self._autopath.node_domains = node_domains
            self.changed()

    def leaves_alone(self, name: Name) -> bool:
        """Whether the name is forwarded by its domain, whatever the type and whoever asks."""
        for step in self.steps:
            if step.concerns(name):
                return False
        return self.authority.complete and not self.authority.has(name)

    def is_costly(self, name: Name) -> bool:
        """Whether the steps could take so long over this name that it must wait for its turn."""
        return self.policy.is_costly(name)

    def ask_steps(self, request: Request) -> Decision | None:
        """Returns the decision of the first step that has one."""
        trace, decision = request.trace, None
        for step in self.steps:
            if (decision := step.decide(request)) is not None:
                trace.decisions.append((request.question.name, step, decision))
                break
        if not self.askers.matter:  # the steps see all clients as one
            trace.depends_on_client, trace.is_shared = False, True
        return decision

    def decide(self, request: Request) -> Decision:
        decision = self.ask_steps(request) if self.steps else None
        if decision is None:
            name = request.question.name
            decision = self._lookup(name, request.question.type) or _BY_DOMAIN
            request.trace.decisions.append((name, None, decision))
            if isinstance(decision, Answer) and decision.records:
                request.trace.is_team_set |= self._passes_for_outside(name, request.trace)
        return decision

    def _passes_for_outside(self, name: Name, trace: Trace) -> bool:
        """Whether this is a Service's or a pod's name, and an agent cannot tell from the reply."""
        is_rewritten = any(isinstance(each, Rewrite) for _, _, each in trace.decisions)
        is_hidden = is_rewritten and name.endswith(self.authority.domain)
        return is_hidden or closest(name, self.authority.team_set) is not None

    def carry_out(self, request: Request, decision: Decision) -> Resolution:
        match decision:
            case Forward():
                answer = yield request, decision
                if answer.unfinished:
                    return (yield from self._checked(request, decision, answer))
                return (yield from self._ruled(request, answer))
            case Answer():
                return (yield from self._followed(request, decision))
            case Rewrite():
                return (yield from self._rewritten(request, decision))
            case Translate():
                return (yield from self._translated(request, decision))
            case BoundTtl():
                return (yield from self._bounded(request, decision))
            case Search():
                return (yield from self._searched(request, decision))

    def _resolve(self, request: Request, *, behind_alias: bool = False) -> Resolution:
        if request.depth > MAX_ALIASES:
            return failure(f"aliases or rewrites form a loop, or a chain of over {MAX_ALIASES}")
        decision = self.decide(request)
        if behind_alias and isinstance(decision, Forward):
            return (yield from self._checked(request, decision, (yield request, decision)))
        return (yield from self.carry_out(request, decision))

    def _followed(self, request: Request, answer: Answer) -> Resolution:
        records = answer.records
        aliases = records[: 2 if records and records[0].type == DNAME else 1]
        if not aliases or aliases[-1].type != CNAME or request.question.type in (CNAME, ANY):
            return replace(answer, records=_rotated(records))
        onward = request.about(aliases[-1].data)
        return _behind(aliases, (yield from self._resolve(onward, behind_alias=True)))

    def _checked(self, request: Request, decision: Forward, answer: Answer) -> Resolution:
        """Believes an upstream's own aliases only as far as they stay in its part of the names.

        From there on, or from where the upstream stopped, the steps resolve the rest.
        """
        question = request.question
        route = self._route_for(question.name)
        by_domain = decision.forwarding is None or not decision.forwarding.servers
        steps = _steps(question, answer)
        passed: dict[Record, None] = {}
        for count, (name, records) in enumerate(steps, 1):
            passed |= dict.fromkeys(records)
            onward = request.about(name)
            is_open = answer.unfinished and count == len(steps)
            elsewhere = by_domain and self._route_for(name) is not route
            if is_open or elsewhere or not self._takes(onward, decision):
                rest = yield from self._resolve(onward, behind_alias=True)
                return replace(_behind(list(passed), rest), authoritative=False)
        return (yield from self._ruled(request, replace(answer, records=_rotated(answer.records))))

    def _ruled(self, request: Request, answer: Answer) -> Resolution:
        """Follows an upstream's aliases up to one that a rule takes, and resolves that anew."""
        steps = _steps(request.question, answer) if self.policy.in_force.for_aliases else []
        names = [name for name, _ in steps]
        if not names or (name := self.policy.first_ruled_alias(request, names)) is None:
            return answer
        rest = yield from self._resolve(request.about(name), behind_alias=True)
        passed = [each for _, records in steps[: names.index(name) + 1] for each in records]
        return (
            rest if rest.rcode == REFUSED else replace(_behind(passed, rest), authoritative=False)
        )

    def _rewritten(self, request: Request, decision: Rewrite) -> Resolution:
        asked, target = request.question, decision.name
        onward = request.about(target, *((Rewrite, BoundTtl) if decision.once else ()))
        same_addresses = asked.type not in (SVCB, HTTPS, ANY) or all(
            self._takes(request.about(asked.name, type_=each), decision) for each in (A, AAAA)
        )
        return renamed((yield from self._resolve(onward)), asked, target, same_addresses)

    def _takes(self, request: Request, decision: Decision) -> bool:
        """Whether the steps would decide so. No rule counts the question as a query."""
        aside = replace(request, trace=Trace())
        found = self.decide(aside)
        if aside.trace.depends_on_client:
            request.trace.note_client()
        return found == decision

    def _translated(self, request: Request, decision: Translate) -> Resolution:
        name = request.question.name
        native = yield from self._resolve(request.about(name, Translate))
        if dns64.validates(request.question):
            return native
        native = dns64.without_mapped(native)
        if not dns64.is_needed(native, decision):
            return native
        old = yield from self._resolve(request.about(name, Translate, type_=A))
        return dns64.synthesised(name, old, native, decision)

    def _bounded(self, request: Request, bounds: BoundTtl) -> Resolution:
        trace = request.trace
        if bounds.most is not None:
            trace.max_ttl = bounds.most
        answer = yield from self._resolve(replace(request, barred=(*request.barred, BoundTtl)))
        least = 0 if trace.search else bounds.least  # no cache may share what autopath found
        most = MAX_TTL if bounds.most is None else bounds.most
        records, authority, additional = (
            [replace(each, ttl=max(least, min(each.ttl, most))) for each in section]
            for section in (answer.records, answer.authority, answer.additional)
        )
        return replace(answer, records=records, authority=authority, additional=additional)

    def _searched(self, request: Request, decision: Search) -> Resolution:
        """Walks the path. Its answer has a TTL of 0 or no SOA, so that no cache shares it."""
        for name in decision.names:
            answer = yield from self._resolve(request.about(name))
            if answer.rcode == NOERROR and not answer.records:
                return Answer()  # glibc would take a lone alias for the end of its search
            if answer.rcode == NOERROR:
                return _behind([Record(request.question.name, CNAME, 0, name)], answer)
            if answer.rcode != NXDOMAIN:
                break
        return decision.denial


def _steps(question: Question, answer: Answer) -> list[tuple[Name, list[Record]]]:
    """Lists the names that an answer's aliases lead to, unless the aliases are what was asked."""
    return [] if question.type in (CNAME, ANY) else list(chain(question.name, answer.records))


def _behind(aliases: Sequence[Record], answer: Answer) -> Answer:
    """Puts aliases before an answer. The code is the last name's (RFC 6604), AA the first's."""
    if answer.cause == Cause.NOT_AUTHORITATIVE:  # no upstreams: the client may know better
        return Answer(NOERROR, aliases, authoritative=True)
    if answer.rcode in (SERVFAIL, REFUSED):
        return Answer(SERVFAIL, cause=answer.cause, why=answer.why, upstream=answer.upstream)
    records = list(dict.fromkeys((*aliases, *answer.records)))  # a DNAME can apply twice
    return replace(answer, records=records, authoritative=True, authentic=False)


def _rotated(records: Sequence[Record]) -> Sequence[Record]:
    if len(records) < 2 or not records[0].type == records[-1].type in (A, AAAA):
        return records
    turn = random.randrange(len(records))
    return [*records[turn:], *records[:turn]]
