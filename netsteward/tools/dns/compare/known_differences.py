"""Where netsteward differs from CoreDNS on purpose, by the titles in the manual. No I/O."""

from collections.abc import Callable
from dataclasses import dataclass

from api.names import CLUSTERSET
from controllers.dns.watches import Service

Outcome = tuple[str, list[str]]
"""The response code, and the asked name's records as `TYPE VALUE`."""

_ABSENT: Outcome = "NXDOMAIN", []
_EMPTY: Outcome = "NOERROR", []


@dataclass(frozen=True)
class Case:
    name: str
    type: str
    theirs: Outcome
    ours: Outcome
    zone: str | None
    """The one of our own zones that has the name."""
    service: Service | None
    """The one that has this name, or a name above it."""
    depth: int
    """The labels before that Service's name."""
    is_rewritten: bool

    @property
    def is_alias(self) -> bool:
        return self.service is not None and self.service.is_alias and not self.depth

    @property
    def is_reverse(self) -> bool:
        return self.name.endswith(".arpa.")


def _only(outcome: Outcome, *types: str) -> bool:
    return bool(outcome[1]) and all(record.split()[0] in types for record in outcome[1])


IN_OUR_ZONES: dict[str, Callable[[Case], bool]] = {
    "ExternalName, types other than A, AAAA and CNAME": lambda it: (
        it.is_alias
        and it.type not in ("A", "AAAA", "CNAME")
        and it.theirs == _EMPTY
        and _only(it.ours, "CNAME")
    ),
    "ExternalName to a Service without that address family": lambda it: (
        it.is_alias and it.theirs == _EMPTY and it.ours[0] == "NOERROR" and _only(it.ours, "CNAME")
    ),
    "ExternalName to a missing name": lambda it: (
        it.is_alias
        and it.ours[0] == "NXDOMAIN"
        and _only(it.ours, "CNAME")
        and it.theirs[1] in ([], it.ours[1])
    ),
    "ExternalName that is an address": lambda it: (
        it.is_alias and it.theirs == _ABSENT and (it.ours == _EMPTY or _only(it.ours, "A"))
    ),
    "Names below an ExternalName": lambda it: (
        it.service is not None and it.service.is_alias and it.depth > 0 and it.ours == _ABSENT
    ),
    "Endpoints of a ClusterIP Service": lambda it: (
        it.service is not None
        and not it.service.is_headless
        and it.depth == 1
        and it.ours == _ABSENT
    ),
    "TXT or SOA of a missing name": lambda it: (
        it.type in ("TXT", "SOA") and (it.theirs, it.ours) == (_EMPTY, _ABSENT)
    ),
    "ANY": lambda it: it.type == "ANY" and it.theirs == _EMPTY and it.ours[0] == "NOERROR",
    "SRV of an endpoint or pod name": lambda it: (
        (it.depth == 1 or ".pod." in it.name) and it.ours == _EMPTY and _only(it.theirs, "SRV")
    ),
    "A or AAAA of an SRV name": lambda it: (
        it.name.startswith("_") and it.ours == _EMPTY and _only(it.theirs, "A", "AAAA")
    ),
    "Wildcard labels": lambda it: "*" in it.name and it.ours == _ABSENT,
    "NS of the cluster domain": lambda it: (
        it.name == it.zone
        and it.theirs[0] != "REFUSED"
        and _only(it.ours, "NS", "SOA")
        and all(" ns.dns." in record for record in it.ours[1])
    ),
}
ANYWHERE: dict[str, Callable[[Case], bool]] = {
    "A name that has other records, or only children": lambda it: (
        (it.zone is not None or it.is_reverse) and (it.theirs, it.ours) == (_ABSENT, _EMPTY)
    ),
    "PTR and version of imported Services": lambda it: (
        it.name == f"dns-version.{CLUSTERSET}."
        or (_only(it.ours, "PTR") and all(each.endswith(f".{CLUSTERSET}.") for each in it.ours[1]))
    ),
    "A name that no plugin answers": lambda it: (
        it.theirs == ("SERVFAIL", [])
        and (it.ours == ("REFUSED", []) or (it.is_reverse and it.ours == _ABSENT))
    ),
    "A rewrite to an alias": lambda it: (
        it.is_rewritten
        and _only(it.theirs, "CNAME")
        and it.ours[0] == it.theirs[0]
        and not _only(it.ours, "CNAME")
    ),
}


def title_of(case: Case) -> str:
    """The title of the known difference that the case is, or else the empty text."""
    known = ANYWHERE if case.zone is None else IN_OUR_ZONES | ANYWHERE
    return next((title for title, holds in known.items() if holds(case)), "")
