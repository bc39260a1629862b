"""Text files as people save them."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

import click

STDIN = "-"
MAX_MIB = 64


class Unreadable(Exception):
    """A file cannot be read. The text is the cause, without the file's name."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


def shown(name: str) -> str:
    return "<stdin>" if name == STDIN else name


def expand(name: str, suffixes: tuple[str, ...]) -> Iterator[str]:
    """Yields the file, or those below the folder, but for hidden ones and a chart's templates."""
    if name == STDIN or not Path(name).is_dir():
        yield name
        return
    unlisted: list[OSError] = []
    for folder, folders, files in os.walk(name, onerror=unlisted.append):
        if "Chart.yaml" in files and "templates" in folders:  # not YAML until Helm renders them
            folders.remove("templates")
        folders[:] = sorted(each for each in folders if not each.startswith("."))
        for file in sorted(files):
            if file.lower().endswith(suffixes) and not file.startswith("."):
                yield str(Path(folder, file))
    yield from (error.filename for error in unlisted)  # reading one reports the cause


def read_text(name: str) -> str:
    """Reads UTF-8, or UTF-16 with a byte order mark, with any line ending."""
    limit = MAX_MIB * 2**20
    try:
        with click.open_file(name, "rb") as file:
            raw = file.read(limit + 1)
    except OSError as error:
        raise Unreadable(f"cannot read it: {error.strerror}") from None
    if len(raw) > limit:
        raise Unreadable(f"it is larger than {MAX_MIB} MiB")
    # From three bytes it reads the mark. From more it would guess, and take binary files for text.
    text = raw.decode(json.detect_encoding(raw[:3].ljust(3)), errors="replace")
    if "\0" in text:
        raise Unreadable("it is not text: save it as UTF-8")
    # Files that were joined with cat keep each one's byte order mark.
    return re.sub("(?m)^\ufeff", "", re.sub("\r+\n|\r", "\n", text))
