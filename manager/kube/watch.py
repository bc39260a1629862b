"""What to watch: a declaration that is also the key of its shared cache."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from api.kind import NODE, Kind
from api.meta import Cacheable, Node

T = TypeVar("T", bound=Cacheable)


@dataclass(frozen=True)
class Watch(Generic[T]):
    """The objects of one kind, decoded into `type`. Equal watches share one informer."""

    kind: Kind
    type: type[T]
    namespace: str = ""
    name: str = ""
    labels: str = ""
    fields: str = ""
    metadata_only: bool = False
    optional: bool = False
    """For an opt-in feature: without the right or the CRD, the cache counts as synced and empty."""
    foreign: bool = False
    """For another project's CRD, whose upgrade can end a version: the cache is then emptied."""
    store: Callable[[], Any] | None = None
    """Makes a `Store` of its own kind, for objects that are too many to keep whole."""

    @property
    def selectors(self) -> dict[str, str]:
        by_name = f"metadata.name={self.name}" if self.name else ""
        selectors = {
            "labelSelector": self.labels,
            "fieldSelector": ",".join(filter(None, (by_name, self.fields))),
        }
        return {key: value for key, value in selectors.items() if value}

    def __str__(self) -> str:
        scope = [f"namespace={self.namespace}"] if self.namespace else []
        scope += self.selectors.values()
        return f"{self.kind.resource}[{','.join(scope)}]" if scope else self.kind.resource


NODES = Watch(NODE, Node, metadata_only=True)
