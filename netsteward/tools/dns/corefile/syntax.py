"""The syntax of a Corefile: server blocks, directives and snippets. No I/O."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from netsteward.tools.shared.files import Unreadable

MAX_DEPTH = 8
MAX_SERVERS = 2000
MAX_DIRECTIVES = 200_000

_TOKEN = re.compile(r'(\n)|#[^\n]*|"((?:\\.|[^"\\])*)"|([^\s#]+)', re.DOTALL)
_VARIABLE = re.compile(r"\{[$%][^{}]*\}")

Imports = Callable[[str], Mapping[str, str]]
"""From an import's pattern to the name and text of each file that fits it."""


@dataclass
class Directive:
    """A line of words, and the block that follows. A server block's words are its zones."""

    line: int
    words: list[str]
    block: list["Directive"] | None = None
    file: str = ""
    """Empty for the Corefile itself."""

    @property
    def name(self) -> str:
        return self.words[0]

    @property
    def arguments(self) -> list[str]:
        return self.words[1:]

    @property
    def options(self) -> list["Directive"]:
        return self.block or []

    @property
    def values(self) -> list[str]:
        """The arguments. Raises ValueError if one depends on CoreDNS's environment."""
        return literal(self.arguments)

    @property
    def value(self) -> str:
        if len(self.arguments) != 1:
            raise ValueError("it takes one value")
        return self.values[0]

    def named(self, *names: str) -> list["Directive"]:
        """The options with these names, grouped by name."""
        return [each for name in names for each in self._by_name.get(name, ())]

    @cached_property
    def _by_name(self) -> dict[str, list["Directive"]]:
        found: dict[str, list[Directive]] = {}
        for each in self.options:
            found.setdefault(each.name, []).append(each)
        return found


def literal(words: list[str]) -> list[str]:
    if found := _VARIABLE.search(" ".join(words)):
        raise ValueError(f"{found[0]} is known only in CoreDNS's pod: write its value")
    return words


def parse(text: str, imports: Imports) -> list[Directive]:
    """The top level, with each import replaced by its snippet or files, if there are any."""
    top = _nest(text)
    if top and _is_bare_server(top[0]):
        top = [Directive(top[0].line, top[0].words, top[1:])]  # a lone server needs no braces
    servers = _Expander(imports).expand(top, 0)
    if len(servers) > MAX_SERVERS:
        raise Unreadable(f"there are more than {MAX_SERVERS} server blocks")
    return servers


def _is_bare_server(first: Directive) -> bool:
    return first.block is None and bool(re.search("[.:]", first.name))


def _is_snippet(directive: Directive) -> bool:
    return directive.name.startswith("(") and directive.name.endswith(")")


def _tokens(text: str) -> Iterator[tuple[int, str, bool]]:
    """Each token's line and text, and whether it is syntax: a brace or the end of a line."""
    line = 1
    for found in _TOKEN.finditer(text):
        newline, quoted, word = found.groups()
        if quoted is not None:
            yield line, quoted.replace('\\"', '"'), False
        elif newline or word:
            yield line, found[0], found[0] in ("\n", "{", "}")
        line += found[0].count("\n")


def _nest(text: str, file: str = "") -> list[Directive]:
    top: list[Directive] = []
    open_blocks: list[Directive] = []
    current: Directive | None = None
    for line, token, is_syntax in _tokens(text):
        siblings = open_blocks[-1].block if open_blocks else top
        assert siblings is not None
        if not is_syntax:
            if current is None:
                siblings.append(current := Directive(line, [], file=file))
            current.words.append(token)
            continue
        if token == "{":
            if not siblings or siblings[-1].block is not None:
                raise Unreadable("nothing comes before this {", line)
            if len(open_blocks) == MAX_DEPTH:
                raise Unreadable(f"blocks are nested more than {MAX_DEPTH} deep", line)
            siblings[-1].block = []
            open_blocks.append(siblings[-1])
        elif token == "}":
            if not open_blocks:
                raise Unreadable("this } closes nothing: is a space missing before a {?", line)
            open_blocks.pop()
        elif current and not open_blocks and current.words[-1].endswith(","):
            continue  # a server's zones go on in the next line
        current = None
    if open_blocks:
        raise Unreadable("this block is never closed", open_blocks[-1].line)
    return top


class _Expander:
    def __init__(self, imports: Imports) -> None:
        self._imports = imports
        self._snippets: dict[str, list[Directive]] = {}
        self._imported: dict[str, list[Directive] | None] = {}
        self._count = 0

    def expand(self, directives: list[Directive], depth: int) -> list[Directive]:
        self._snippets |= {it.name[1:-1]: it.options for it in directives if _is_snippet(it)}
        expanded = []
        for each in directives:
            self._count += 1
            if depth > 2 * MAX_DEPTH:
                raise _fault("snippets import each other without end", each.file, each.line)
            if self._count > MAX_DIRECTIVES:
                cause = f"there are more than {MAX_DIRECTIVES} directives"
                raise _fault(cause, each.file, each.line)
            if each.name == "import" and (found := self._find(each)) is not None:
                expanded += self.expand(found, depth + 1)
            elif not _is_snippet(each):
                block = None if each.block is None else self.expand(each.block, depth + 1)
                expanded.append(replace(each, block=block))
        return expanded

    def _find(self, directive: Directive) -> list[Directive] | None:
        pattern = " ".join(directive.arguments)
        if pattern in self._snippets:
            return self._snippets[pattern]
        if pattern not in self._imported:
            found = self._imports(pattern)
            directives = [each for file in sorted(found) for each in _read(found[file], file)]
            self._imported[pattern] = directives if found else None
        return self._imported[pattern]


def _read(text: str, file: str) -> list[Directive]:
    try:
        return _nest(text, file)
    except Unreadable as error:
        raise _fault(str(error), file, error.line) from None


def _fault(cause: str, file: str, line: int | None) -> Unreadable:
    return Unreadable(f"{file}:{line}: {cause}") if file else Unreadable(cause, line)
