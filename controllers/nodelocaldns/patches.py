"""Applies `spec.patches` to the children. No I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec

from api.kind import CONFIG_MAP, DAEMON_SET, SERVICE, SERVICE_ACCOUNT, Kind
from api.meta import ConfigMap, Json
from controllers.nodelocaldns.manifests import Target
from controllers.nodelocaldns.scope import DaemonSet, Service, ServiceAccount
from controllers.nodelocaldns.strategic_merge import BadPatch, merge

MAX_BYTES = 128 * 1024
"""Of all patches together. They are applied in each pass, on the loop that answers DNS."""

_CONTENT: dict[Kind, tuple[type, tuple[str, ...]]] = {
    SERVICE_ACCOUNT: (ServiceAccount, ("automountServiceAccountToken", "imagePullSecrets")),
    CONFIG_MAP: (ConfigMap, ("data",)),
    SERVICE: (Service, ("spec",)),
    DAEMON_SET: (DaemonSet, ("spec",)),
}
_METADATA = ("name", "namespace", "labels", "annotations")


@dataclass(frozen=True)
class Patched:
    body: Json
    by: tuple[str, ...] = ()
    """The patches that it has had, as paths in the resource."""


def apply_patches(bodies: Mapping[Target, Json], patches: Sequence[Json]) -> dict[Target, Patched]:
    """Patches the children. Raises ValueError, as `path: cause`, for the first wrong patch."""
    if len(msgspec.json.encode(patches)) > MAX_BYTES:
        raise ValueError(f"spec.patches: together they may hold at most {MAX_BYTES // 1024} KiB")
    children = {target: Patched(body) for target, body in bodies.items()}
    for position, patch in enumerate(patches):
        path = f"spec.patches[{position}]"
        try:
            target = _target_of(patch, bodies)
            body = _patched(target[0], children[target].body, patch)
        except BadPatch as error:
            raise ValueError(f"{path}{error}") from None
        children[target] = Patched(body, (*children[target].by, path))
    return children


def _target_of(patch: Json, bodies: Mapping[Target, Json]) -> Target:
    metadata = patch.get("metadata")
    name = metadata.get("name") if isinstance(metadata, dict) else None
    for target in bodies:
        if (target[0].name, target[1]) == (patch.get("kind"), name):
            return target
    known = ", ".join(f"{kind.name} {name}" for kind, name in bodies)
    raise BadPatch((), f"its kind and metadata.name must name one of the children: {known}")


def _patched(kind: Kind, body: Json, patch: Json) -> Json:
    type_, content = _CONTENT[kind]
    patch = _only(patch, ("apiVersion", "kind", "metadata", *content), ())
    patch["metadata"] = _only(patch["metadata"], _METADATA, ("metadata",))
    result = merge(body, patch)
    if result.get("apiVersion") != kind.api_version:
        raise BadPatch(("apiVersion",), f"must be {kind.api_version}")
    if result["metadata"].get("namespace") != (namespace := body["metadata"]["namespace"]):
        raise BadPatch(("metadata", "namespace"), f"must be {namespace}, or left out")
    if "spec" in content and not result.get("spec"):
        raise BadPatch(("spec",), "cannot be removed")
    if kind == CONFIG_MAP and not result.get("data", {}).get("Corefile"):
        raise BadPatch(("data", "Corefile"), "cannot be removed")
    try:
        msgspec.convert(result, type_)
    except msgspec.ValidationError as error:
        raise BadPatch((), str(error).replace("$.", "")) from None
    return result


def _only(patch: Json, fields: Sequence[str], path: tuple[str, ...]) -> Json:
    for field, value in patch.items():
        # What `kubectl create --dry-run` prints has `creationTimestamp: null` and `status: {}`.
        if field not in fields and value not in (None, {}):
            raise BadPatch((*path, field), f"cannot be patched, unlike {', '.join(fields)}")
    return {field: value for field, value in patch.items() if field in fields}
