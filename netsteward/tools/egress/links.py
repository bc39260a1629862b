"""The links of an egress's chain, and how they are shown."""

from typing import Literal

from netsteward.tools.shared import output
from netsteward.tools.shared.output import Report

State = Literal["ok", "broken", "unknown"]


class Link(Report, omit_defaults=True):
    link: Literal[
        "resource",
        "router",
        "service",
        "rules",
        "slices",
        "policy",
        "pods",
        "relay",
        "target",
        "name",
    ]
    state: State
    finding: str
    """For a link that is not ok, it also says what to do."""
    relay: str = ""
    outcome: str = ""
    time: str = ""


class Chain(Report):
    egress: str
    links: list[Link]
    first_broken: Link | None

    def show(self) -> None:
        rows = ((f"{it.link} {it.relay}".strip(), it.state, it.finding) for it in self.links)
        output.table(("LINK", "STATE", "FINDING"), rows)
        output.line()
        if broken := self.first_broken:
            output.line(f"The first broken link is the {broken.link}: {broken.finding}")
        elif any(link.state == "unknown" for link in self.links):
            output.line("No link is known to be broken, but not all of them could be checked.")
        else:
            output.line("Every link holds.")
