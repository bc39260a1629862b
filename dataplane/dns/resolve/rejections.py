"""Replies to the queries that are not resolved: malformed ones, and other classes. No I/O."""

from dataplane.dns.message.names import from_text
from dataplane.dns.message.records import REFUSED, TXT, Answer, Cause
from dataplane.dns.message.template import TO_QUESTION
from dataplane.dns.message.wire import AA, FIELDS, HEADER, PAIR, Query, encode_reply, reply_opt

_CH = 3
_NAMES = from_text("hostname.bind"), from_text("id.server")


def reject(query: Query, tcp: bool, host_name: bytes) -> bytes:
    """Gives the query's rejection, or any `host_name` to a TXT query of class CH (RFC 4892)."""
    cause = Cause.NOT_SUPPORTED if query.rejection == REFUSED else None
    is_wanted = query.name in _NAMES and query.question.endswith(PAIR.pack(TXT, _CH))
    if not (host_name and cause and is_wanted):
        return encode_reply(query, Answer(query.rejection, cause=cause), query.limit(tcp))
    text = bytes([len(host_name)]) + host_name
    record = TO_QUESTION + FIELDS.pack(TXT, _CH, 0, len(text)) + text
    header = HEADER.pack(query.id, query.echoed_flags | AA, 1, 1, 0, query.edns)
    return header + query.question + record + reply_opt(query)
