"""YAML and JSON, read into the values that kubectl would send, with the line of each. No I/O.

PyYAML only parses. Its own values differ from kubectl's: it takes `2001:0:0:0:0:0:0:1` for a
number in base 60, `2024-01-01` for a date, and `y` for text.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from api.meta import Json
from api.schema.validate import Path
from netsteward.tools.shared.files import Unreadable

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS: dict[str, bool | None] = {
    spelling: value
    for words, value in (("y yes true on", True), ("n no false off", False), ("null ~ ", None))
    for word in words.split(" ")
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile("[-+]?(0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|0[oO]?[0-7]{1,22})")
_NUMBER = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NEXT_OBJECT = re.compile(r"\s*(?=\{)")
_TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep"
# What pasting from a web page or a chat leaves in a file.
_NO_BREAK_SPACE = re.compile('[ -]*(?:[\\w./"-]+: *)?\u00a0')
_NO_BREAK_CAUSE = "a no-break space (U+00A0) stands where a plain space is needed: replace it"
_TYPOS = (
    (re.compile(r"\s*(```|~~~)"), "this is a Markdown fence: remove it"),
    (re.compile("[ -]*\t"), "this line is indented with a tab: use spaces"),
    (_NO_BREAK_SPACE, _NO_BREAK_CAUSE),
)


@dataclass
class Document:
    number: int
    """Counts the file's documents from 1, empty ones aside."""
    value: Any = None
    lines: dict[Path, int] = field(default_factory=dict)
    repeated: list[Path] = field(default_factory=list)
    """Keys that were given twice. The last value counts."""

    def line_of(self, path: Path) -> int | None:
        """The line of this field, or of the nearest one around it that is written."""
        around = (path[:length] for length in range(len(path), -1, -1))
        return next((self.lines[each] for each in around if each in self.lines), None)

    def objects(self) -> Iterator[tuple[Path, Any]]:
        """Yields the document itself, or the items of a List."""
        return _objects((), self.value)


def _objects(path: Path, value: Any) -> Iterator[tuple[Path, Any]]:
    items = value.get("items") if isinstance(value, dict) else None
    if not isinstance(items, list) or not str(value.get("kind")).endswith("List"):
        yield path, value
        return
    # The items of a typed list, as the API server sends it, do not name their kind.
    kind = value["kind"].removesuffix("List")
    implied = {"apiVersion": value.get("apiVersion"), "kind": kind} if kind else {}
    for index, item in enumerate(items):
        yield from _objects(
            (*path, "items", index), implied | item if isinstance(item, dict) else item
        )


def map_at(value: Any, *path: str) -> Json:
    """Returns the map at this path, or an empty one if the file has anything else there."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def documents(text: str) -> Iterator[Document]:
    """Yields the file's documents. Raises Unreadable at the first fault of syntax."""
    try:
        found = _json_stream(text)
        yield from found or _Reader(text).documents()
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, (error.context, error.problem)))
        line = error.problem_mark.line + 1 if error.problem_mark else None
        cause, line = _likely_cause(text.split("\n"), line or 0) or (cause, line)
        raise Unreadable(f"not valid YAML: {cause}", line) from None
    except yaml.YAMLError as error:
        raise Unreadable(f"not valid YAML: {str(error).splitlines()[0]}") from None


def _likely_cause(lines: list[str], number: int) -> tuple[str, int] | None:
    """Looks for a common typo on this line or the one before, where a parser may miss it."""
    for at in range(min(number, len(lines)), max(number - 2, 0), -1):
        for pattern, cause in _TYPOS:
            if pattern.match(lines[at - 1]):
                return cause, at
    return None


def _json_stream(text: str) -> list[Document]:
    """Reads JSON that is not also YAML: several values in a row, or a surrogate pair."""
    decoder = json.JSONDecoder(parse_float=_number, parse_int=_number, parse_constant=str)
    values = []
    position = 0
    with contextlib.suppress(ValueError, RecursionError):
        while start := _NEXT_OBJECT.match(text, position):
            value, position = decoder.raw_decode(text, start.end())
            values.append(value)
    needed = len(values) > 1 or re.search(r"\\u[dD][89abAB]", text)
    if not needed or text[position:].strip():
        return []
    return [Document(number, _sendable(value)) for number, value in enumerate(values, start=1)]


def _sendable(value: Any, depth: int = 0) -> Any:
    """Replaces each half of a surrogate pair, which is valid JSON but no text."""
    if depth > MAX_DEPTH:
        raise Unreadable(_TOO_DEEP)
    if isinstance(value, dict):
        return {_sendable(key): _sendable(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list):
        return [_sendable(each, depth + 1) for each in value]
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


class _Reader:
    def __init__(self, text: str) -> None:
        self._events: Iterator[Any] = yaml.parse(text, _LOADER)
        self._document = Document(1)
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        self._aliased = 0

    def documents(self) -> Iterator[Document]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                document = self._document
                document.value = self._value(event, ())
                if document.value is not None:
                    yield document
                self._document = Document(document.number + (document.value is not None))
                self._anchors.clear()

    def _value(self, event: Any, path: Path) -> Any:
        line, counted = event.start_mark.line + 1, self._values
        self._document.lines.setdefault(path, line)
        if len(path) > MAX_DEPTH:
            raise Unreadable(_TOO_DEEP, line)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line)
        self._values += 1
        if isinstance(event, yaml.ScalarEvent):
            if _is_unseparated(event, path):
                raise Unreadable(f"not valid YAML: {_NO_BREAK_CAUSE}", line)
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            members = enumerate(self._members())
            value = [self._value(member, (*path, index)) for index, member in members]
        else:
            value = self._mapping(path)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - counted
        return value

    def _alias(self, anchor: str, line: int) -> Any:
        if anchor not in self._anchors:
            raise Unreadable(f"the alias *{anchor} follows no complete anchor", line)
        value, size = self._anchors[anchor]
        self._values += size
        self._aliased += size
        if self._aliased > MAX_ALIASED_VALUES:
            raise Unreadable(f"aliases stand for more than {MAX_ALIASED_VALUES} values", line)
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, path: Path) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        written = set()
        for event in self._members():
            line = event.start_mark.line + 1
            key = self._value(event, (*path, ""))
            if isinstance(key, dict | list):
                raise Unreadable("a key is not plain text: is this an unrendered template?", line)
            name = key if isinstance(key, str) else json.dumps(key)
            self._document.lines[*path, name] = line
            value = self._value(next(self._events), (*path, name))
            if name == "<<":
                for merged in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(merged, dict):
                        raise Unreadable("<< takes a map, or a list of maps", line)
                    mapping |= merged
                continue
            if name in written:
                self._document.repeated.append((*path, name))
            written.add(name)
            mapping[name] = value
        return mapping


def _is_unseparated(event: yaml.ScalarEvent, path: Path) -> bool:
    """Whether a no-break space has made one word of what reads as an indented key, or a map."""
    text: str = event.value
    if "\u00a0" not in text or not event.implicit[0]:
        return False
    is_key = path[-1:] == ("",)
    return (is_key or not path or text.startswith("\u00a0")) and bool(_NO_BREAK_SPACE.match(text))


def _scalar(event: yaml.ScalarEvent) -> Any:
    text: str = event.value
    if not event.implicit[0] and not str(event.tag).endswith((":int", ":bool", ":float", ":null")):
        return text
    if text in _WORDS:
        return _WORDS[text]
    return _number(text)


def _number(text: str) -> int | float | str:
    """Converts a text that kubectl takes for a number. Any other stays."""
    digits = text if text.startswith("_") else text.replace("_", "")
    if _INTEGER.fullmatch(digits):
        return int(digits, 8 if digits.lstrip("+-").isdigit() else 0)
    if _NUMBER.fullmatch(digits) and abs(number := float(digits)) != float("inf"):
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text
