"""CustomResourceDefinitions, built from the resource types."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from api.kind import Kind
from api.meta import Json, Object
from api.schema.openapi import publish, schema_of


@dataclass(frozen=True)
class Column:
    """A column of `kubectl get`."""

    name: str
    path: str
    type: str = "string"


_STANDARD_COLUMNS = (
    Column("Ready", '.status.conditions[?(@.type=="Ready")].status'),
    Column("Status", '.status.conditions[?(@.type=="Ready")].message'),
    Column("Age", ".metadata.creationTimestamp", "date"),
)


@dataclass(frozen=True)
class CustomResource:
    kind: Kind
    type: type[Object]
    columns: tuple[Column, ...] = ()
    short_names: tuple[str, ...] = ()
    selectable_fields: tuple[str, ...] = ()
    annotations: tuple[tuple[str, str], ...] = ()
    written_by: Literal["cluster admins", "chosen teams", "every team"] = "cluster admins"
    """Decides the roles of a namespaced resource. Whoever may view its namespace may read it."""

    @cached_property
    def schema(self) -> Json:
        schema = schema_of(self.type)
        schema["properties"] |= {"apiVersion": {"type": "string"}, "kind": {"type": "string"}}
        # Without this, kstatus would read a resource that no controller has seen yet as current.
        schema["properties"]["status"]["default"] = {"observedGeneration": -1}
        return schema

    def definition(self) -> Json:
        kind = self.kind
        metadata: Json = {"name": kind.resource}
        if self.annotations:
            metadata["annotations"] = dict(self.annotations)
        names: Json = {
            "kind": kind.name,
            "plural": kind.plural,
            "singular": kind.name.lower(),
            "categories": ["netsteward"],
        }
        if self.short_names:
            names["shortNames"] = list(self.short_names)
        return {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": metadata,
            "spec": {
                "group": kind.group,
                "names": names,
                "scope": "Namespaced" if kind.namespaced else "Cluster",
                "versions": [self._version()],
            },
        }

    def _version(self) -> Json:
        version: Json = {
            "name": self.kind.version,
            "served": True,
            "storage": True,
            "subresources": {"status": {}},
            "additionalPrinterColumns": [
                {"name": column.name, "type": column.type, "jsonPath": column.path}
                for column in (*self.columns, *_STANDARD_COLUMNS)
            ],
            "schema": {"openAPIV3Schema": publish(self.schema)},
        }
        if self.selectable_fields:
            version["selectableFields"] = [{"jsonPath": path} for path in self.selectable_fields]
        return version
