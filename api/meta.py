"""Object metadata, as slim as each reader can afford: a field not declared is never decoded."""

from typing import Any, Protocol, dataclass_transform

import msgspec

KUBECTL_COPY = "kubectl.kubernetes.io/last-applied-configuration"
"""The annotation in which `kubectl apply` keeps a copy of the manifest."""

Json = dict[str, Any]
Key = tuple[str, str]
"""Namespace and name. The namespace of a cluster-scoped object is empty."""


@dataclass_transform(field_specifiers=(msgspec.field,))
class Model(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    """Decoded JSON has no cycles, so large caches stay out of the garbage collector's way."""


@dataclass_transform(frozen_default=True)
class Value(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """A model that can be hashed."""


class Identity(Model):
    """The least that a cache needs to know of an object."""

    name: str = ""
    namespace: str = ""
    resource_version: str = ""

    @property
    def key(self) -> Key:
        return self.namespace, self.name


class Labelled(Identity):
    labels: dict[str, str] = msgspec.field(default_factory=dict)


class OwnerReference(Model):
    api_version: str
    kind: str
    name: str
    uid: str
    controller: bool = False
    block_owner_deletion: bool = False


class ObjectMeta(Labelled):
    uid: str = ""
    generation: int = 0
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    annotations: dict[str, str] = msgspec.field(default_factory=dict)
    finalizers: tuple[str, ...] = ()
    owner_references: tuple[OwnerReference, ...] = ()

    @property
    def controller(self) -> OwnerReference | None:
        return next((owner for owner in self.owner_references if owner.controller), None)


class Cacheable(Protocol):
    @property
    def metadata(self) -> Identity: ...


class Object(Model):
    """An object that owns others, or is owned."""

    metadata: ObjectMeta


class ConfigMap(Object):
    data: dict[str, str] = msgspec.field(default_factory=dict)
    binary_data: dict[str, str] = msgspec.field(default_factory=dict)


class Node(Model):
    """Name and labels only, so that a heartbeat is no change."""

    metadata: Labelled


def show_key(key: Key) -> str:
    namespace, name = key
    return f"{namespace}/{name}" if namespace else name
