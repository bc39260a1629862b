"""What the cluster's DNS tells the firewall agents, in the replies that they read. No I/O."""

from msgspec.structs import replace

from dataplane.dns.message.names import from_text
from dataplane.dns.message.records import AAAA, A, Answer, txt_record

TEAM_SET = from_text("team-set.netsteward.invalid")
"""The owner of an additional record, in a reply whose addresses a team could choose."""
TEAM_MARK = txt_record(TEAM_SET, 604800, "1")
"""A node cache keeps such a record, as it would no EDNS option. Its TTL shortens no other."""


def marked(answer: Answer) -> Answer:
    """Adds the mark, if the answer has addresses."""
    has_addresses = any(each.type in (A, AAAA) for each in answer.records)
    return replace(answer, additional=(TEAM_MARK,)) if has_addresses else answer
