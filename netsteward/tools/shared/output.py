"""What the tools print: tables for a terminal, plain columns for a pipe, or JSON."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import NoReturn

import click
import msgspec

from manager.text import printable

_STYLES = {"True": "green", "False": "bold red", "Unknown": "yellow"}
_STYLES |= {"ok": "green", "broken": "bold red", "unknown": "yellow"}


class Report(msgspec.Struct, rename="camel"):
    """A result, or a part of one. Its fields are the JSON output."""

    def show(self) -> None:
        raise NotImplementedError


def fail(cause: str) -> NoReturn:
    raise click.ClickException(printable(cause))


def line(text: str = "", *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def fields(pairs: Iterable[tuple[str, str]]) -> None:
    """Prints labelled values, one to a line. Empty ones are left out."""
    given = [(f"{label}:" if label else "", value) for label, value in pairs if value]
    width = max((len(label) for label, _ in given), default=0)
    for label, value in given:
        line(f"{label:{width}} {value}")


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a table, or nothing if there are no rows."""
    cells = [[printable(str(cell)) or "-" for cell in row] for row in rows]
    if cells and sys.stdout.isatty():
        _rich_table(headers, cells)
    elif cells:
        widths = [max(map(len, column)) for column in zip(headers, *cells, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (headers, *cells))
        click.echo("\n".join(lines))


def count(number: int, noun: str) -> str:
    plural = re.sub("(?<=[^aeiou])y$", "ie", noun) + "s"
    return f"{number} {noun if number == 1 else plural}"


def _rich_table(headers: Sequence[str], cells: list[list[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    drawn = Table(*(Column(each, overflow="fold") for each in headers), box=None, pad_edge=False)
    for row in cells:  # as Text, so that brackets in a message are never markup
        drawn.add_row(*(Text(cell, _STYLES.get(cell, "")) for cell in row))
    Console().print(drawn)
