"""The resource reference, from the CRDs that `netsteward manifests` prints."""

import json

from api.schema import LIST_KEYS
from api.schema.openapi import INT_OR_STRING, RULES, publish, schema_of
from api.status import Status
from docs.generate.markdown import code, contents, prose, table
from netsteward.install.bundle import Install

_HEADER = ["Field", "Type", "Default", "Meaning", "Limits"]
_COMMON = publish(schema_of(Status))
_LIMITS = {
    "minimum": "at least {:,}",
    "maximum": "at most {:,}",
    "minLength": "at least {:,} character(s)",
    "maxLength": "at most {:,} characters",
    "minItems": "at least {:,} item(s)",
    "maxItems": "at most {:,} items",
    "maxProperties": "at most {:,} keys",
    "pattern": "matches `{}`",
    "format": "{}",
}


def page():
    specs = sorted((crd["spec"] for crd in Install().crds()), key=lambda crd: crd["names"]["kind"])
    yield "# Resources"
    yield (
        "The API server enforces these limits on admission, and `netsteward check` does so "
        "offline. `kubectl get netsteward -A` lists the resources of every kind."
    )
    yield contents([*(spec["names"]["kind"] for spec in specs), "Common status"])
    for spec in specs:
        yield from _section(spec)
    yield "## Common status"
    yield "Every kind has these fields."
    yield table(_HEADER, _fields(_COMMON, "status"))


def _section(spec):
    (version,) = spec["versions"]
    schema, names = version["schema"]["openAPIV3Schema"], spec["names"]
    own = {
        name: field
        for name, field in schema["properties"]["status"]["properties"].items()
        if name not in _COMMON["properties"]
    }
    scope = "namespaced" if spec["scope"] == "Namespaced" else "cluster-scoped"
    called = " or ".join(map(code, [names["plural"], *names.get("shortNames", ())]))
    yield f"## {names['kind']}"
    yield prose(schema["description"])
    yield f"`{spec['group']}/{version['name']}`, {scope}. To kubectl: {called}."
    rows = _rows(schema["properties"]["spec"], "spec", "spec" in schema.get("required", ()))
    yield table(_HEADER, [*rows, *_fields({"properties": own}, "status")])


def _fields(schema, path):
    for name, field in schema.get("properties", {}).items():
        yield from _rows(field, f"{path}.{name}", name in schema.get("required", ()))


def _rows(schema, path, required):
    default = schema.get("default", "")
    default = code(default if isinstance(default, str) else json.dumps(default))
    if required and path.startswith("spec"):
        default = "required"
    meaning = prose(schema.get("description"))
    yield [code(path), _type(schema), default, meaning, "; ".join(_limits(schema))]
    yield from _fields(schema, path)
    yield from _fields(schema.get("items", {}), f"{path}[]")


def _type(schema):
    if "enum" in schema:
        return ", ".join(map(code, schema["enum"]))
    if schema.get(INT_OR_STRING):
        return "integer or string"
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    if "additionalProperties" in schema:
        return f"map of {_type(schema['additionalProperties'])}"
    return schema["type"]


def _limits(schema):
    if formats := [each["format"] for each in schema.get("anyOf", ()) if "format" in each]:
        yield " or ".join(formats)
    yield from (text.format(schema[key]) for key, text in _LIMITS.items() if key in schema)
    if LIST_KEYS in schema:
        yield f"unique by {', '.join(map(code, schema[LIST_KEYS]))}"
    yield from (prose(rule["message"]) for rule in schema.get(RULES, ()))
    if (element := schema.get("items") or schema.get("additionalProperties")) and (
        each := ", ".join(_limits(element))
    ):
        yield f"each: {each}"
