"""What a resource type says of its fields: descriptions, limits and rules.

`openapi` turns that into a schema, and `validate` applies one to a file as the API server would.
Limits are kept in `Field` and not in msgspec's own metadata, so that an object which was stored
under a laxer CRD still decodes and can be reported on.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

LIST_KEYS = "x-kubernetes-list-map-keys"


@dataclass(frozen=True)
class Rule:
    """A CEL rule for the API server, beside its twin for checks without one.

    `holds` takes the plain JSON value after defaulting, as CEL does. A rule about `oldSelf` has no
    twin. Attach rules through `Field`, or as the `validations` class variable of a struct.

    The twins stay because no CEL library suits `check`. Importing cel-python 0.5 and compiling our
    rules would more than double its time, and so would importing common-expression-language 0.10.
    cel-expr-python 0.1 is quick, but it lacks Kubernetes' `sum`, and takes 60 MB.
    """

    cel: str
    message: str
    holds: Callable[[Any], bool] | None = None


class Field:
    """A description, CEL rules, and OpenAPI keywords as they are spelled in a schema."""

    def __init__(self, description: str = "", *rules: Rule, **keywords: Any) -> None:
        self.rules = rules
        self.keywords = {"description": description, **keywords} if description else keywords


RuleName = Annotated[
    str,
    Field(
        "Names the rule in status, metrics and logs.",
        maxLength=63,
        pattern="^[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?$",
    ),
]


def keyed_by(*keys: str) -> Field:
    """Marks a list whose items must differ in these fields."""
    return Field("", **{"x-kubernetes-list-type": "map", LIST_KEYS: list(keys)})
