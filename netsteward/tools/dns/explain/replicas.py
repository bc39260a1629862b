"""What the running replicas answer, for `explain dns --live`."""

import asyncio
from collections.abc import Sequence

import msgspec

from controllers.dns.observe.lookup import PATH, Lookup
from netsteward.tools.shared import output
from netsteward.tools.shared.debug import Target, Unreadable, read_view
from netsteward.tools.shared.output import Report


class LiveAnswer(Report):
    replica: str
    name: str
    """The first name of the search path that has records, or else that failed, or else the last."""
    result: str
    records: list[str]
    rules: list[str]
    upstream: str
    error: str = ""
    """Why the replica could not be asked."""
    cause: str = ""
    """Why the lookup failed."""


def show_live(answers: Sequence[LiveAnswer]) -> None:
    rows = [
        (it.replica, it.result, ", ".join(it.rules), it.upstream, record)
        for it in answers
        if not it.error
        for record in it.records or [f"{it.name} ({it.cause})" if it.cause else it.name]
    ]
    output.table(("REPLICA", "RESULT", "RULES", "UPSTREAM", "ANSWER"), rows)
    for error in filter(None, (it.error for it in answers)):
        output.line(error)


async def ask_replicas(
    targets: Sequence[Target], names: Sequence[str], type_: str, client: str
) -> list[LiveAnswer]:
    async def walk(target: Target) -> LiveAnswer:
        tried = []
        for name in names:
            try:
                query = {"name": name, "type": type_, "client": client}
                found = await read_view(target, PATH, Lookup, query)
            except Unreadable as error:
                return LiveAnswer(str(target), "", "", [], [], "", str(error))
            tried.append(LiveAnswer(str(target), name, **msgspec.structs.asdict(found)))
            if found.records:
                return tried[-1]
        return next((each for each in tried if each.result == "SERVFAIL"), tried[-1])

    return await asyncio.gather(*map(walk, targets))
