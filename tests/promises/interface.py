"""Describes the interface of whichever netsteward Python imports. As a script, prints it."""

import json
import re
from pathlib import Path

import click

import netsteward
from netsteward.cli import main
from netsteward.install.bundle import Install

FLOORS = "minimum", "minLength", "minItems"
CEILINGS = "maximum", "maxLength", "maxItems", "maxProperties"


def flags(command=main, path="netsteward"):
    """By command, each flag and argument."""
    context = click.Context(command)
    found = {path: {name: _flag(each) for each in command.params for name in _spellings(each)}}
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            found |= flags(command.get_command(context, name), f"{path} {name}")
    return found


def fields():
    """By resource and version, each field's path."""
    return {
        f"{crd['metadata']['name']}/{version['name']}": dict(
            _fields(version["schema"]["openAPIV3Schema"], "")
        )
        for crd in Install().crds()
        for version in crd["spec"]["versions"]
    }


def metrics():
    """From the reference, which another test holds equal to what the running roles register."""
    page = Path(netsteward.__file__).parents[1] / "docs/reference/metrics.md"
    rows = re.findall(r"^\| `(\w+)` \| (\w+) \|(.*?)\|", page.read_text(), re.MULTILINE)
    return {name: [type_, *re.findall(r"\w+", labels)] for name, type_, labels in rows}


def _spellings(parameter):
    return [*parameter.opts, *parameter.secondary_opts]


def _flag(parameter):
    info = parameter.to_info_dict()
    facts = {
        "switch": info.get("is_flag"),
        "repeats": info["multiple"] or info["nargs"] == -1,
        "required": info["required"],
        "default": None if callable(info["default"]) else info["default"],
        "choices": " ".join(info["type"].get("choices", ())),
    }
    return {name: fact for name, fact in facts.items() if fact}


def _fields(schema, path):
    for name, field in schema.get("properties", {}).items():
        yield from _field(field, f"{path}.{name}", name in schema.get("required", ()))


def _field(schema, path, required=False):
    facts = {key: schema[key] for key in ("type", "default", *FLOORS, *CEILINGS) if key in schema}
    if "default" in facts:
        facts["default"] = json.dumps(facts["default"])
    if "enum" in schema:
        facts["choices"] = " ".join(schema["enum"])
    yield path, facts | ({"required": True} if required else {})
    yield from _fields(schema, path)
    if element := schema.get("items") or schema.get("additionalProperties"):
        yield from _field(element, f"{path}[]")


if __name__ == "__main__":
    print(json.dumps({"flags": flags(), "fields": fields(), "metrics": metrics()}))
