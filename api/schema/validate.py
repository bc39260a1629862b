"""What the API server's admission would say of a new custom resource, without one. No I/O."""

import difflib
import ipaddress
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from api.meta import Json
from api.names import LABEL_OF_ANY_LENGTH
from api.schema import LIST_KEYS, Rule
from api.schema.openapi import INT_OR_STRING, KEEP_UNKNOWN, RULES

Path = tuple[str | int, ...]

_SUBDOMAIN = rf"{LABEL_OF_ANY_LENGTH}(\.{LABEL_OF_ANY_LENGTH})*"
_WORD = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_MAX_ANNOTATION_BYTES = 256 * 1024
_TYPE_NAMES = {
    dict: "object",
    list: "array",
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}


@dataclass(frozen=True)
class Fault:
    path: Path
    cause: str


def show_path(path: Path) -> str:
    """Spells a path, as in `spec.ports[0].name`."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return "".join(parts).removeprefix(".")


def parse_fault(text: str) -> Fault:
    """Reads `spec.ports[0].name: cause`, the form in which controllers report a bad spec."""
    where, _, cause = text.partition(": ")
    parts = re.findall(r"\[([0-9]+)]|([^.[]+)", where)
    return Fault(tuple(name or int(index) for index, name in parts), cause)


def admit(declared: Json, document: Json) -> tuple[Json, list[Fault]]:
    """The document with its defaults, and its faults. Unknown fields are faults, as in kubectl."""
    properties = dict(declared["properties"], metadata=METADATA)
    del properties["status"]  # a create ignores it
    required = ["metadata", *declared.get("required", ())]
    schema = declared | {"properties": properties, "required": required}
    fields = {name: value for name, value in document.items() if name != "status"}
    admitted = _defaulted(schema, fields)
    return admitted, list(_faults(schema, admitted, ()))


def faults_of(schema: Json, value: Any) -> list[Fault]:
    return list(_faults(schema, _defaulted(schema, value), ()))


def _defaulted(schema: Json, value: Any) -> Any:
    if isinstance(value, list):
        return [_defaulted(schema.get("items", {}), item) for item in value]
    if not isinstance(value, dict):
        return value
    filled = {}
    for name in {**value, **schema.get("properties", {})}:
        declared, child = _schema_of_field(schema, name), value.get(name)
        if declared is None:
            filled[name] = child
        elif child is not None or "default" in declared:  # else a null is dropped
            filled[name] = _defaulted(declared, declared["default"] if child is None else child)
    return filled


def _schema_of_field(schema: Json, name: str) -> Json | None:
    found: Json | None = schema.get("properties", {}).get(name, schema.get("additionalProperties"))
    return found


def _faults(schema: Json, value: Any, path: Path) -> Iterator[Fault]:
    wanted = ("integer", "string") if schema.get(INT_OR_STRING) else (schema["type"],)
    if (actual := _TYPE_NAMES[type(value)]) not in wanted:
        unquoted = "string" in wanted and isinstance(value, int | float)
        hint = ": put it in quotes" if unquoted else ""
        yield Fault(path, f"must be of type {' or '.join(wanted)}, not {actual}{hint}")
        return
    found = [Fault(path, cause) for cause in _causes(schema, value)]
    if isinstance(value, dict):
        found += _object_faults(schema, value, path)
    elif isinstance(value, list):
        found += _array_faults(schema, value, path)
    yield from found
    if not found:  # a rule, like its CEL, may count on a well-formed value
        for rule in schema.get(RULES, ()):
            if rule.holds and not rule.holds(value):
                yield Fault(path, rule.message)


def _object_faults(schema: Json, value: Json, path: Path) -> Iterator[Fault]:
    for name in schema.get("required", ()):
        if name not in value:
            yield Fault((*path, name), "is required")
    for name, child in value.items():
        if (declared := _schema_of_field(schema, name)) is not None:
            yield from _faults(declared, child, (*path, name))
        elif not schema.get(KEEP_UNKNOWN):
            yield Fault((*path, name), f"unknown field{did_you_mean(name, schema['properties'])}")


def _array_faults(schema: Json, value: list[Any], path: Path) -> Iterator[Fault]:
    keys = schema.get(LIST_KEYS)
    is_set = schema.get("x-kubernetes-list-type") == "set"
    first_with: dict[str, int] = {}
    for index, item in enumerate(value):
        yield from _faults(schema["items"], item, (*path, index))
        if is_set or (keys and isinstance(item, dict)):
            identity = repr([item.get(key) for key in keys] if keys else item)
            if (first := first_with.setdefault(identity, index)) != index:
                what = " and ".join(keys or ["value"])
                yield Fault((*path, index), f"has the same {what} as item {first}")


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.75) -> str:
    """A hint to append to a message, or nothing."""
    by_lower = {each.lower(): each for each in known}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=cutoff)
    return f"; did you mean {by_lower[close[0]]}?" if close else ""


def _causes(schema: Json, value: Any) -> Iterator[str]:
    """What is wrong with the value itself, its members aside."""
    if "enum" in schema and value not in schema["enum"]:
        yield f"{_shown(value)} is not one of {', '.join(schema['enum'])}"
    if type(value) in _BOUNDS:
        lower, upper, unit = _BOUNDS[type(value)]
        size = value if isinstance(value, int) else len(value)
        if size < schema.get(lower, size):
            yield f"must {'have' if unit else 'be'} at least {schema[lower]}{unit}, not {size}"
        if size > schema.get(upper, size):
            yield f"must {'have' if unit else 'be'} at most {schema[upper]}{unit}, not {size}"
    if isinstance(value, str):
        if "pattern" in schema and not _regex(schema["pattern"]).search(value):
            yield f"{_shown(value)} does not match {schema['pattern']}"
        if "format" in schema and not _FORMATS[schema["format"]](value):
            yield f"{_shown(value)} is not a valid {schema['format']}"
    choices = schema.get("anyOf", ())
    if choices and all(any(_causes(choice, value)) for choice in choices):
        formats = [choice["format"] for choice in choices if "format" in choice]
        yield f"{_shown(value)} is not a valid {' or '.join(formats) or 'value'}"


_BOUNDS: dict[type, tuple[str, str, str]] = {
    int: ("minimum", "maximum", ""),
    str: ("minLength", "maxLength", " character(s)"),
    list: ("minItems", "maxItems", " item(s)"),
    dict: ("minProperties", "maxProperties", " key(s)"),
}


def _shown(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    # Go's `$` is the very end, where Python's also matches before a final newline.
    return re.compile(re.sub(r"(?<!\\)\$(?=$|[|)])", r"\\Z", pattern), re.ASCII)


def _ip(text: str, *, padded: bool) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """Parses an address. `padded` allows leading zeros, as the API server's older parser does."""
    if padded:
        text = re.sub("(?<![0-9A-Fa-f])0+(?=[0-9A-Fa-f])", "", text)
    try:
        return None if "%" in text else ipaddress.ip_address(text)
    except ValueError:
        return None


def _is_cidr(text: str) -> bool:
    found = re.fullmatch("([^/]*)/0*([0-9]{1,3})", text)
    address = found and _ip(found[1], padded=True)
    return bool(found and address and int(found[2]) <= address.max_prefixlen)


_FORMATS: dict[str, Callable[[str], bool]] = {
    "ipv4": lambda text: "." in text and _ip(text, padded=True) is not None,
    "ipv6": lambda text: ":" in text and _ip(text, padded=False) is not None,
    "cidr": _is_cidr,
}


def _is_qualified(key: str) -> bool:
    prefix, slash, name = key.rpartition("/")
    good_prefix = not slash or (len(prefix) <= 253 and re.fullmatch(_SUBDOMAIN, prefix))
    return bool(good_prefix and re.fullmatch(_WORD, name))


def _check(message: str, holds: Callable[[Any], bool]) -> Rule:
    return Rule("", message, holds)


_STRING = {"type": "string"}
_OPAQUE = {"type": "array", "items": {"type": "object", KEEP_UNKNOWN: True}}
_KEY_FORM = "each key must be a name such as app or example.com/app"
METADATA: Json = {
    "type": "object",
    RULES: [
        _check("needs a name", lambda meta: bool(meta.get("name") or meta.get("generateName")))
    ],
    "properties": {
        "name": _STRING | {"maxLength": 253, "pattern": f"^({_SUBDOMAIN})?$"},
        "namespace": _STRING | {"maxLength": 63, "pattern": f"^({LABEL_OF_ANY_LENGTH})?$"},
        "labels": {
            "type": "object",
            "additionalProperties": _STRING | {"pattern": f"^({_WORD})?$", "default": ""},
            RULES: [_check(_KEY_FORM, lambda labels: all(map(_is_qualified, labels)))],
        },
        "annotations": {
            "type": "object",
            "additionalProperties": _STRING | {"default": ""},
            RULES: [
                _check(_KEY_FORM, lambda notes: all(_is_qualified(key.lower()) for key in notes)),
                _check(
                    "must have at most 256 KiB in all",
                    lambda notes: (
                        len("".join([*notes, *notes.values()]).encode()) <= _MAX_ANNOTATION_BYTES
                    ),
                ),
            ],
        },
        "finalizers": {"type": "array", "items": _STRING},
        "ownerReferences": _OPAQUE,
        "managedFields": _OPAQUE,
        **dict.fromkeys(("generateName", "uid", "resourceVersion", "selfLink"), _STRING),
        **dict.fromkeys(("creationTimestamp", "deletionTimestamp"), _STRING),
        "generation": {"type": "integer"},
        "deletionGracePeriodSeconds": {"type": "integer"},
    },
}
"""Every kind's metadata, which the API server checks in code and no CRD describes."""
