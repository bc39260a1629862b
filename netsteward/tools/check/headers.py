"""Whether an object is ours, by its `kind` and `apiVersion`, or was meant to be."""

import unicodedata
from collections.abc import Iterator

from api.firewall.cluster import CLUSTER_FIREWALL
from api.kind import CONFIG_MAP
from api.meta import Json
from api.schema.validate import Fault, did_you_mean
from netsteward.tools.check.faults import RESOURCES

_KNOWN = [CONFIG_MAP, *(resource.kind for resource in RESOURCES.values())]
_NEAR_MISS = 0.9  # others have kinds in these groups too, so only a near miss counts


def is_ours(body: Json) -> bool:
    resource = RESOURCES.get(str(body.get("kind")))
    return resource is not None and body.get("apiVersion") == resource.kind.api_version


def header_faults(body: Json) -> Iterator[Fault]:
    """Finds a misspelt `kind` or `apiVersion` in an object that is plainly meant for us."""
    kind, version = str(body.get("kind", "")), str(body.get("apiVersion") or "")
    group = version.partition("/")[0]
    if kind in RESOURCES:
        ours = RESOURCES[kind].kind
        if version != ours.api_version and (group == ours.group or "/" not in version):
            yield Fault(("apiVersion",), f"must be {ours.api_version}")
    elif hint := _near_miss(kind, version):
        yield Fault(("kind",), f"{kind!r} is not a known kind{hint}")
    elif group == CLUSTER_FIREWALL.group or kind.lower() in map(str.lower, RESOURCES):
        yield Fault(("kind",), f"{kind!r} is not a known kind{did_you_mean(kind, RESOURCES)}")


def namesake_faults(body: Json) -> Iterator[Fault]:
    if resource := RESOURCES.get(str(body.get("kind"))):
        yield Fault(("apiVersion",), f"passed over, since ours is {resource.kind.api_version}")


def _near_miss(kind: str, api_version: str) -> str:
    names = [each.name for each in _KNOWN if each.api_version == api_version]
    if kind in names:
        return ""
    return did_you_mean(unicodedata.normalize("NFKC", kind), names, _NEAR_MISS)
