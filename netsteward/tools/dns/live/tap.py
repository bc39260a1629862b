"""`dns tap`: the queries that fit a filter, as they are answered."""

import json
import time
from datetime import UTC, datetime

import click
import msgspec

from dataplane.dns.observe.frames import TapFrame, Tapped
from netsteward.tools.dns.live.pods import addresses_in, sender_at
from netsteward.tools.dns.live.session import Feed, Session
from netsteward.tools.dns.settings import TapSettings
from netsteward.tools.shared import output
from netsteward.tools.shared.debug import Target

_MAX_SENT_CLIENTS = 100  # more would not fit a URL, and are then picked out here
_NOBODY = "255.255.255.255"
_NOTE_SECONDS = 5.0


async def tap(session: Session[TapSettings]) -> None:
    flags = session.flags
    namespace, pod = flags.pod or (flags.namespace or "", "")
    if namespace and session.why_no_pods:
        output.fail(f"cannot tell which queries are a pod's: {session.why_no_pods}")

    def clients() -> set[str]:
        return addresses_in(session.pods, namespace, pod)

    def query() -> dict[str, str]:
        wanted = {"domain": flags.name, "rcodes": " ".join(map(str, flags.rcodes))}
        if namespace and len(addresses := clients()) <= _MAX_SENT_CLIENTS:
            wanted["clients"] = " ".join(sorted(addresses)) or _NOBODY
        return wanted

    feed = Feed(session, "/dns/tap", TapFrame, query)
    notes = _Notes(feed)
    if namespace and not clients():
        notes.once(f"no pod in {namespace}/{pod or '*'} has an address of its own yet; waiting")
    elif session.why_no_pods:
        notes.once(f"pods are not named: {session.why_no_pods}")
    async for frames in feed.ticks(flags.duration):
        wanted = clients() if namespace else None
        for replica, frame in frames:
            notes.count(frame)
            for tapped in frame.queries:
                if wanted is None or tapped.client in wanted:
                    _print(session, replica, tapped)
        notes.tell()
    notes.tell(now=True)


class _Notes:
    """What the stream lacks, on standard error."""

    def __init__(self, feed: Feed[TapFrame]) -> None:
        self._feed = feed
        self._told: set[str] = set()
        self._told_at = 0.0
        self._unseen = self._left_out = 0

    def once(self, note: str) -> None:
        if note not in self._told:
            self._told.add(note)
            output.line(note, err=True)

    def count(self, frame: TapFrame) -> None:
        self._unseen += frame.total - frame.seen
        self._left_out += frame.left_out

    def tell(self, *, now: bool = False) -> None:
        for problem in self._feed.problems.values():
            self.once(f"left out {problem}")
        is_due = now or time.monotonic() - self._told_at >= _NOTE_SECONDS
        if is_due and (self._unseen or self._left_out):
            output.line(
                f"sampling: {self._unseen:,} queries were not looked at, and "
                f"{self._left_out:,} that fit were too many to show",
                err=True,
            )
            self._unseen = self._left_out = 0
            self._told_at = time.monotonic()


def _print(session: Session[TapSettings], replica: Target, tapped: Tapped) -> None:
    sender, now = sender_at(session.pods, tapped.client), datetime.now(UTC)
    if session.flags.output == "json":
        where = {"time": now.isoformat(), "replica": str(replica), "pod": sender.pod}
        click.echo(json.dumps(where | msgspec.to_builtins(tapped)))
        return
    causes = {key: getattr(tapped, key) for key in ("rule", "upstream", "cause", "audit")}
    words = [
        f"{now.astimezone():%T}",
        f"{sender!s:30}",
        f"{tapped.type:5} {tapped.rcode:8} {tapped.seconds * 1000:7.1f} ms",
        tapped.name,
        *(f"{label}={value}" for label, value in causes.items() if value),
    ]
    output.line("  ".join(words))
