"""A router's annotations: how teams share it, and what the controller tells its relay."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from api.egress.targets import AllowedTargets, read_targets
from api.schema.validate import did_you_mean

ALLOWED_NAMESPACES = "netsteward.dev/allowed-namespaces"
ALLOWED_TARGETS = "netsteward.dev/allowed-targets"
ISOLATE = "netsteward.dev/isolate"
PORTS_PER_NAMESPACE = "netsteward.dev/ports-per-namespace"
TENANCY = ALLOWED_NAMESPACES, ALLOWED_TARGETS, ISOLATE, PORTS_PER_NAMESPACE
_SIMILARITY = 0.9  # high, since all of our annotations start alike

ISOLATED = "netsteward.dev/isolated"
"""On the ConfigMap: its rules may be served only behind the router's NetworkPolicy."""
OWN_ADDRESSES = "netsteward.dev/own-addresses"
"""On the ConfigMap: the addresses that lead back to the router, between commas."""


@dataclass(frozen=True)
class Tenancy:
    """How teams share a router. None is no limit."""

    namespaces: frozenset[str] | None
    targets: AllowedTargets | None
    isolate: bool
    ports_per_namespace: int | None
    faults: Mapping[str, str]
    """Why an annotation cannot be followed, by its name. It counts as absent above."""


@lru_cache(maxsize=1024)  # every pass of every egress asks
def misspelling(name: str) -> str:
    """What is wrong with a name that is nearly one of ours. To ignore it would lift a limit."""
    hint = "" if name in TENANCY else did_you_mean(name, TENANCY, _SIMILARITY)
    return hint and f"is unknown{hint}"


def read_tenancy(annotations: Mapping[str, str], *, has_selector: bool) -> Tenancy:
    faults = {name: cause for name in annotations if (cause := misspelling(name))}
    listed = annotations.get(ALLOWED_NAMESPACES)
    namespaces = None if listed is None else frozenset(listed.replace(",", " ").split())
    targets = read_targets(annotations[ALLOWED_TARGETS]) if ALLOWED_TARGETS in annotations else None
    if isinstance(targets, str):
        faults[ALLOWED_TARGETS], targets = targets, None

    stated = annotations.get(ISOLATE, "").strip().lower()
    limited = ALLOWED_NAMESPACES in annotations or ALLOWED_TARGETS in annotations
    isolate = stated == "true" or (limited and stated != "false")
    if ISOLATE in annotations and stated not in ("true", "false"):
        faults[ISOLATE] = f'must be "true" or "false", not {stated[:80]!r}'
    elif isolate and not has_selector:
        faults[ISOLATE] = (
            f"is on{'' if stated else ' for a router with limits'}, and needs a selector on the "
            'Service to find the pods: add one, or say "false" and let any pod use any relay port'
        )

    share = None
    if PORTS_PER_NAMESPACE in annotations:
        text = annotations[PORTS_PER_NAMESPACE].strip()
        if re.fullmatch("[0-9]{1,9}", text):
            share = int(text)
        else:
            faults[PORTS_PER_NAMESPACE] = f'must be a number such as "1000", not {text[:80]!r}'
    return Tenancy(namespaces, targets, isolate and has_selector, share, faults)
