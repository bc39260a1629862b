"""What the cluster's DNS tells the firewall agents, in the replies that they read. No I/O."""

from dataplane.dns.message.names import from_text

TEAM_SET = from_text("team-set.netsteward.invalid")
"""The owner of an additional record, in a reply whose addresses a team could choose."""
