"""The links of a connection, and how they are shown."""

from dataclasses import dataclass
from typing import Literal

from dataplane.nft.model.rules import IpAddress
from netsteward.tools.egress.links import State
from netsteward.tools.shared import output
from netsteward.tools.shared.output import Report

LinkName = Literal[
    "pod",
    "name",
    "address",
    "firewall",
    "service",
    "egress",
    "router's firewall",
    "target",
    "destination's firewall",
]


@dataclass(frozen=True)
class Destination:
    """Where a packet goes, as far as that is known."""

    port: int
    address: IpAddress | None = None
    name: str = ""
    """The one that a firewall's rule by name would take it for."""


class Link(Report):
    link: LinkName
    state: State
    finding: str
    details: str = ""
    """The command that says more."""


class ConnectionExplained(Report):
    pod: str
    to: str
    protocol: str
    links: list[Link]
    """Up to the first broken one."""
    first_broken: Link | None
    notes: list[str]
    not_seen: list[str]

    def show(self) -> None:
        rows = ((it.link, it.state, it.finding) for it in self.links)
        output.table(("LINK", "STATE", "FINDING"), rows)
        output.line()
        broken, unknown = self.first_broken, [it for it in self.links if it.state == "unknown"]
        if broken:
            output.line(f"The first broken link is the {broken.link}.")
        elif unknown:
            output.line(f"No link is known to be broken. Look at the {unknown[0].link} first.")
        else:
            output.line("Every link that can be seen holds.")
        suspect = broken or next(iter(unknown), None)
        output.fields(
            [
                ("Details", suspect.details if suspect else ""),
                *(("Note", note) for note in self.notes),
                ("Not seen", "" if broken else ", ".join(self.not_seen)),
            ]
        )
