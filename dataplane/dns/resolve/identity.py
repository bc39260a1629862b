"""Says which replica answers, to a TXT query of class CH (RFC 4892). No I/O."""

from dataplane.dns.message.names import from_text
from dataplane.dns.message.records import REFUSED, TXT
from dataplane.dns.message.wire import AA, FIELDS, HEADER, PAIR, Query, reply_opt

_CH = 3
_NAMES = from_text("hostname.bind"), from_text("id.server")
_TO_QUESTION = b"\xc0\x0c"


def identify(query: Query, host_name: bytes) -> bytes | None:
    """None for any other query. All else of this class is refused, so it has no step."""
    is_wanted = query.name in _NAMES and query.question.endswith(PAIR.pack(TXT, _CH))
    if not host_name or query.rejection != REFUSED or not is_wanted:
        return None
    text = bytes([len(host_name)]) + host_name
    record = _TO_QUESTION + FIELDS.pack(TXT, _CH, 0, len(text)) + text
    header = HEADER.pack(query.id, query.echoed_flags | AA, 1, 1, 0, query.edns)
    return header + query.question + record + reply_opt(query)
