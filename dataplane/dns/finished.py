"""Finished queries, for whoever watches them: logs, `dns top` and `dns tap`."""

from collections.abc import Callable, Sequence

import msgspec
import structlog

from dataplane.dns.message.names import ROOT, Name, to_text
from dataplane.dns.message.records import NOERROR, NXDOMAIN, rcode_name, type_name
from dataplane.dns.message.wire import HEADER, read_name
from dataplane.dns.request import MatchedRule, audited, enforced

log = structlog.get_logger()


class FinishedQuery(msgspec.Struct, gc=False):
    """The name and the type are read from the reply each time that they are asked for."""

    client: bytes
    """The packed address."""
    reply: bytes
    rcode: int
    tcp: bool
    rules: Sequence[MatchedRule] = ()
    seconds: float = 0.0
    """0 on the fast path, which reads no clock for a single query."""
    upstream: str = ""
    """The server that answered, or those that failed. Empty for our own and cached answers."""
    cause: str = ""
    """Why the query failed, or why its answer is stale."""

    @property
    def question(self) -> tuple[Name, int]:
        """The root and 0 for a query that could not be read."""
        if not self.reply[5]:
            return ROOT, 0
        name, end = read_name(self.reply, HEADER.size)
        return name, int.from_bytes(self.reply[end : end + 2])

    @property
    def name(self) -> Name:
        return self.question[0]

    @property
    def rule(self) -> str:
        """`policy/rule`, for the first rule that took the query."""
        return next(iter(enforced(self.rules)), "")

    @property
    def audit(self) -> str:
        """What the rules of policies that audit would have done."""
        return "; ".join(audited(self.rules))

    @property
    def is_error(self) -> bool:
        return self.rcode not in (NOERROR, NXDOMAIN)

    @property
    def is_denial(self) -> bool:
        return self.rcode == NXDOMAIN or (self.rcode == NOERROR and self.reply[6:8] == b"\0\0")


Observer = Callable[[FinishedQuery], None]
"""Called on the event loop for each reply. It must be quick, and must not raise."""


def log_query(finished: FinishedQuery, client: str) -> None:
    name, type_ = finished.question
    causes = {"rule": finished.rule, "audit": finished.audit, "upstream": finished.upstream}
    causes["cause"] = finished.cause
    log.info(
        "query",
        client=client,
        protocol="tcp" if finished.tcp else "udp",
        name=to_text(name),
        type=type_name(type_),
        rcode=rcode_name(finished.rcode),
        size=len(finished.reply),
        seconds=round(finished.seconds, 6),
        **{key: value for key, value in causes.items() if value},
    )
