"""Asks two DNS servers the same questions, and lists where their answers differ."""

import asyncio
import contextlib
import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence

from controllers.dns.watches import SERVICES
from dataplane.address import Address, show
from dataplane.dns.forward.exchange import Exchange
from dataplane.dns.forward.ports import UdpPool
from dataplane.dns.forward.streams import StreamPool
from dataplane.dns.limits import Limits
from dataplane.dns.message.names import from_text, labels_below, to_text
from dataplane.dns.message.records import (
    ANY,
    CNAME,
    SOA,
    SRV,
    Record,
    rcode_name,
    type_name,
)
from dataplane.dns.message.response import Unusable, parse_response
from dataplane.dns.message.wire import Malformed, Question
from netsteward.tools.dns.compare.known_differences import Case, title_of
from netsteward.tools.dns.snapshot import DnsSnapshot
from netsteward.tools.shared import output
from netsteward.tools.shared.output import Report, count

_IN_FLIGHT = 16
_ATTEMPTS = 3
_MAX_SILENT_IN_A_ROW = 3 * _IN_FLIGHT
_SHOWN_RECORDS = 4
_NO_REPLY = "no reply"
_MALFORMED = "malformed reply"

Ask = Callable[[Address, Question], Awaitable[bytes]]
"""Gets a reply, however long that takes. Raises OSError."""


class Reply(Report):
    result: str
    records: list[str]

    def apart_from(self, other: "Reply") -> str:
        """The result, and the records that the other reply lacks."""
        own = Counter(self.records) - Counter(other.records)
        shown = list(own.elements())[:_SHOWN_RECORDS]
        if own.total() > len(shown):
            shown.append(f"{own.total() - len(shown)} more")
        if shared := len(self.records) - own.total():
            shown.append(f"{shared} in common")
        return f"{self.result}: {', '.join(shown)}" if shown else self.result


class Difference(Report):
    name: str
    type: str
    replies: tuple[Reply, Reply]
    known: str = ""
    """Its title in the manual, if it is on purpose."""


class Compared(Report):
    servers: list[str]
    names: int
    questions: int
    differences: list[Difference]
    ignored: int = 0
    """Known differences that are not listed."""

    def show(self) -> None:
        output.table(
            ("NAME", "TYPE", *self.servers),
            (
                (it.name, it.type, one.apart_from(other), other.apart_from(one))
                for it in self.differences
                for one, other in [it.replies]
            ),
        )
        asked = f"{count(self.questions, 'question')} about {count(self.names, 'name')}"
        known = sum(bool(each.known) for each in self.differences)
        notes = {
            f", {known} of them on purpose (see --ignore-known)": known,
            f", and {self.ignored} on purpose": self.ignored,
        }
        found = count(len(self.differences), "difference")
        output.line(f"{asked}: {found}{''.join(note for note in notes if notes[note])}")


class Comparison:
    """Asks both servers each question, a few at a time."""

    def __init__(self, servers: Sequence[Address], exchange: Ask, timeout: float) -> None:
        self._exchange = exchange
        self._servers = servers
        self._timeout = timeout
        self._silent: Counter[Address] = Counter()

    async def run(
        self, snapshot: DnsSnapshot, asked: Sequence[Question], ignore_known: bool
    ) -> Compared:
        for server in self._servers:
            await self._require_domain(server, snapshot.manager.flags.cluster_domain)
        differences: list[Difference] = []
        remaining = iter(asked)

        async def work(advance: Callable[[], None]) -> None:
            for question in remaining:
                # A second time, or a Service that changed in between would count.
                if await self._differ(question) and (found := await self._differ(question)):
                    found.known = _known_title(question, found, snapshot)
                    differences.append(found)
                advance()
                if max(self._silent.values()) >= _MAX_SILENT_IN_A_ROW:
                    return

        with _progress(len(asked)) as advance:
            await asyncio.gather(*(work(advance) for _ in range(_IN_FLIGHT)))
        if next(remaining, None):
            output.fail(
                f"the DNS server {show(self._silent.most_common()[0][0])} stopped answering"
            )
        differences.sort(key=lambda each: (each.name, each.type))
        names = len({question.name for question in asked})
        listed = [each for each in differences if not (ignore_known and each.known)]
        servers = list(map(show, self._servers))
        return Compared(servers, names, len(asked), listed, len(differences) - len(listed))

    async def _require_domain(self, server: Address, domain: str) -> None:
        """Ends the command unless it serves the domain: two servers that do not would agree."""
        reply = await self._ask(server, Question(from_text(domain), SOA))
        if not reply.records:
            output.fail(f"the DNS server {show(server)} does not serve {domain}: {reply.result}")

    async def _differ(self, question: Question) -> Difference | None:
        one, other = [await self._ask(server, question) for server in self._servers]
        if one == other and one.result not in (_NO_REPLY, _MALFORMED):
            return None
        return Difference(to_text(question.name), type_name(question.type), (one, other))

    async def _ask(self, server: Address, question: Question) -> Reply:
        for _ in range(_ATTEMPTS):
            with contextlib.suppress(OSError):  # a timeout is one
                packet = await asyncio.wait_for(self._exchange(server, question), self._timeout)
                self._silent[server] = 0
                return _reply(packet, question)
        self._silent[server] += 1
        return Reply(_NO_REPLY, [])


def _known_title(question: Question, difference: Difference, snapshot: DnsSnapshot) -> str:
    """The title of a difference that is on purpose. Either server may be netsteward."""
    explained = snapshot.explainer.explain(difference.name, difference.type)
    apex = snapshot.explainer.authority.apex_of(question.name)
    labels = labels_below(question.name, apex) if apex else []
    is_below_service = len(labels) > 2 and labels[-1] == "svc"
    service = snapshot.view[SERVICES].get((labels[-2], labels[-3])) if is_below_service else None
    where = to_text(apex) if apex else None, service, len(labels) - 3, explained.is_rewritten
    outcomes = [(reply.result, reply.records) for reply in difference.replies]
    titles = (
        title_of(Case(difference.name, difference.type, theirs, ours, *where))
        for theirs, ours in (outcomes, outcomes[::-1])
        if explained.rcode in (None, ours[0])
    )
    return max(titles, default="")


async def ask_once(server: Address, question: Question, tcp: bool = False) -> bytes:
    """Sends one query, and waits until it is answered or cancelled. Raises OSError."""
    ports, streams = UdpPool(asyncio.get_running_loop()), StreamPool(server, Limits())
    replies: asyncio.Queue[bytes | None] = asyncio.Queue()
    exchange = Exchange(question, lambda _, it: replies.put_nowait(it), ports, streams, not tcp)
    with contextlib.closing(ports), contextlib.closing(streams), contextlib.closing(exchange):
        if reply := await replies.get():
            return reply
    raise ConnectionError("the query was refused")


def _reply(packet: bytes, question: Question) -> Reply:
    try:
        answer = parse_response(packet, question.name, question.type, dnssec_ok=False).answer()
    except Unusable as what:
        return Reply(str(what), [])
    except Malformed:
        return Reply(_MALFORMED, [])
    # What an alias leads to has a question of its own, or is an upstream's to vary.
    # CoreDNS answers some rewrites under the new name, and some templates with another type.
    names = [record.name for record in answer.records]
    owner = names[0] if names and question.name not in names else question.name
    usable = (
        it for it in answer.records if question.type == ANY or it.type in (question.type, CNAME)
    )
    own = (record for record in usable if record.name == owner)
    return Reply(rcode_name(answer.rcode), sorted(map(_comparable, own)))


def _comparable(record: Record) -> str:
    """The record without what equal servers may differ in: TTL, SRV weight, an SOA's numbers."""
    words = record.value.split()
    kept = {SRV: words[2:], SOA: words[:1]}.get(record.type, words)
    return " ".join((type_name(record.type), *kept))


@contextlib.contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    """Shows progress on standard error: a bar in a terminal, else a line for each tenth."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(f"Asking {total} questions", total=total)
            yield lambda: bar.advance(task)
        return
    done = 0

    def advance() -> None:
        nonlocal done
        done += 1
        if done == total or done % max(100, total // 10) == 0:
            output.line(f"asked {done} of {total}", err=True)

    yield advance
