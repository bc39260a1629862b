"""The faults of one object: those that admission finds, then those that its controller would."""

from collections.abc import Iterator
from typing import Any

import msgspec

from api.check import Check
from api.crd import CustomResource
from api.dnsconfig import KEYS, InvalidConfig, parse_config
from api.meta import Json, Object
from api.schema.openapi import schema_of
from api.schema.validate import METADATA, Fault, Path, admit, did_you_mean, faults_of, parse_fault
from netsteward.process.controllers import modules_named
from netsteward.tools.shared.documents import map_at

_MAX_OBJECT_BYTES = 3 * 2**19  # etcd's default limit on a request
_MAX_CONFIG_MAP_BYTES = 2**20
_CONFIG_MAP = {
    "type": "object",
    "required": ["metadata"],
    "properties": {
        "apiVersion": schema_of(str),
        "kind": schema_of(str),
        "metadata": METADATA,
        "immutable": schema_of(bool),
        "data": schema_of(dict[str, str]),
        "binaryData": schema_of(dict[str, str]),
    },
}


CHECKS: dict[str, Check[Any]] = {
    check.resource.kind.name: check for it in modules_named("checks") for check in it.CHECKS
}
RESOURCES = {kind: check.resource for kind, check in CHECKS.items()}


def check_resource(resource: CustomResource, body: Json) -> tuple[Object | None, list[Fault]]:
    """Returns the object as its controller would read it, or else its faults."""
    admitted, faults = admit(resource.schema, body)
    if faults:
        return None, faults
    if len(msgspec.json.encode(admitted)) > _MAX_OBJECT_BYTES:
        return None, [Fault((), "is larger than the 1.5 MiB that etcd stores: split it")]
    typed = msgspec.convert(admitted, resource.type)
    if not typed.metadata.name:
        typed.metadata.name = admitted["metadata"]["generateName"][:58] + "xxxxx"
    faults = list(map(parse_fault, CHECKS[resource.kind.name].faults(typed)))
    return (None if faults else typed), faults


def check_dns_config(body: Json, cluster_domain: str, *aliases: str) -> list[Fault]:
    if faults := faults_of(_CONFIG_MAP, body):
        return faults
    data = {key: text or "" for key, text in (body.get("data") or {}).items()}
    if sum(len(text.encode()) for text in data.values()) > _MAX_CONFIG_MAP_BYTES:
        return [Fault(("data",), "is larger than the 1 MiB that a ConfigMap holds")]
    try:
        parse_config(data, cluster_domain, binary=body.get("binaryData") or (), aliases=aliases)
    except InvalidConfig as error:
        return [Fault(("data", key), cause) for key, cause in error.faults.items()]
    return []


def misspelt_keys(body: Json) -> Iterator[Fault]:
    """Finds near misses among the DNS ConfigMap's keys, since unknown ones are ignored."""
    for key in map_at(body, "data"):
        if key not in KEYS and (hint := did_you_mean(key, KEYS)):
            yield Fault(("data", key), f"is ignored{hint}")


def empty_fields(value: Any, path: Path) -> Iterator[Fault]:
    """Finds fields without a value: a rule that loses its `sources` silently matches more."""
    if value is None:
        yield Fault(path, 'has no value, so it is dropped; an empty text is written ""')
    elif isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from empty_fields(child, (*path, key))
