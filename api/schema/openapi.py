"""Structural OpenAPI schemas, derived from the annotations of the resource types."""

import inspect
import types
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import msgspec

from api.meta import Json
from api.schema import Rule

RULES = "x-kubernetes-validations"
INT_OR_STRING = "x-kubernetes-int-or-string"
KEEP_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
_SCALARS: dict[Any, str] = {str: "string", int: "integer", bool: "boolean"}


def schema_of(annotation: Any) -> Json:
    """The schema of a type. Its rules are still `Rule` objects: `publish` makes it plain JSON."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        schema = schema_of(arguments[0])
        for field in arguments[1:]:
            schema = _with_rules(schema | field.keywords, field.rules)
        return schema
    if origin in (Union, types.UnionType):
        members = [member for member in arguments if member is not types.NoneType]
        if set(members) == {int, str}:
            return {INT_OR_STRING: True, "anyOf": [{"type": "integer"}, {"type": "string"}]}
        (only,) = members
        return schema_of(only)
    if origin is Literal:
        return {"type": "string", "enum": list(arguments)}
    if origin in (tuple, list):
        return {"type": "array", "items": schema_of(arguments[0])}
    if origin is dict:
        if arguments[1] is Any:
            return {"type": "object", KEEP_UNKNOWN: True}
        return {"type": "object", "additionalProperties": schema_of(arguments[1])}
    if annotation in _SCALARS:
        return {"type": _SCALARS[annotation]}
    return _struct_schema(annotation)


def publish(schema: Any) -> Any:
    """The schema as a CRD holds it."""
    if isinstance(schema, Rule):
        return {"rule": schema.cel, "message": schema.message}
    if isinstance(schema, dict):
        return {key: publish(value) for key, value in schema.items()}
    if isinstance(schema, list):
        return [publish(item) for item in schema]
    return schema


def _struct_schema(struct: type[msgspec.Struct]) -> Json:
    hints = get_type_hints(struct, include_extras=True)
    fields = msgspec.structs.fields(struct)
    schema: Json = {"type": "object", "properties": {}}
    if struct.__doc__:
        schema["description"] = " ".join(inspect.cleandoc(struct.__doc__).split())
    for field in fields:
        if field.encode_name in getattr(struct, "omitted", ()):  # of those that it inherits
            continue
        if field.name == "metadata":  # the API server allows no schema of ours here
            schema["properties"]["metadata"] = {"type": "object"}
            continue
        child = schema["properties"][field.encode_name] = schema_of(hints[field.name])
        if field.required:
            schema.setdefault("required", []).append(field.encode_name)
        elif field.default not in (msgspec.NODEFAULT, None, "", ()):
            child.setdefault("default", msgspec.to_builtins(field.default))
    return _with_rules(schema, getattr(struct, "validations", ()))


def _with_rules(schema: Json, rules: tuple[Rule, ...]) -> Json:
    return schema | {RULES: [*schema.get(RULES, ()), *rules]} if rules else schema
