"""Domain names, kept as they are on the wire so that a query needs no decoding."""

import re
import socket
from collections.abc import Container, Iterator

Name = bytes
"""Length-prefixed labels and a final zero, uncompressed and in lower case.

A length is at most 63, below "A", so `bytes.lower` leaves it alone.
"""

ROOT = b"\0"
MAX_LABEL = 63
MAX_NAME = 255
_UNPRINTABLE = re.compile(rb"[^!-~]")


def child(label: str, parent: Name) -> Name:
    """Puts a label before a name. Raises ValueError if DNS cannot carry the result."""
    if not label.isascii():
        raise ValueError(f"the label {label!r} is not ASCII: write its xn-- form")
    encoded = label.encode().lower()
    if not 0 < len(encoded) <= MAX_LABEL:
        raise ValueError(f"the label {label!r} must have 1 to {MAX_LABEL} characters")
    if 1 + len(encoded) + len(parent) > MAX_NAME:
        raise ValueError(f"a name may have at most {MAX_NAME - 2} characters")
    return b"%c%b%b" % (len(encoded), encoded, parent)


def from_text(text: str, origin: Name = ROOT) -> Name:
    name = origin
    if text := text.removesuffix("."):
        for label in reversed(text.split(".")):
            name = child(label, name)
    return name


def to_text(name: Name) -> str:
    """Spells a name out with a final dot, and with escapes for what cannot be printed."""
    text, offset = b"", 0
    while length := name[offset]:
        text += name[offset + 1 : (offset := offset + 1 + length)] + b"."
    return _UNPRINTABLE.sub(_escaped, text).decode() or "."


def _escaped(unprintable: re.Match[bytes]) -> bytes:
    return b"\\%03d" % unprintable[0][0]


def parent(name: Name) -> Name:
    return name[name[0] + 1 :]


def lineage(name: Name) -> Iterator[Name]:
    """Yields the name and each of its ancestors, down to the root."""
    while name:
        yield name
        name = name[name[0] + 1 :]


def closest(name: Name, among: Container[Name]) -> Name | None:
    """Returns the longest of `among` that is the name or one of its ancestors."""
    while name:
        if name in among:
            return name
        name = name[name[0] + 1 :]
    return None


def is_well_formed(name: bytes) -> bool:
    """Whether bytes from the wire, which end at their first zero, are an uncompressed name."""
    offset, last = 0, len(name) - 1
    while offset < last and (length := name[offset]) <= MAX_LABEL:
        offset += length + 1
    return offset == last < MAX_NAME


def labels_below(name: Name, ancestor: Name) -> list[str]:
    """Returns the labels that come before `ancestor`, leftmost first."""
    return [
        each[1 : each[0] + 1].decode("latin-1")
        for each in lineage(name)
        if len(each) > len(ancestor)
    ]


def pack_address(text: str) -> bytes | None:
    """Returns the 4 or 16 bytes of an IP address, or None if the text is not one."""
    try:
        return socket.inet_pton(socket.AF_INET6 if ":" in text else socket.AF_INET, text)
    except (OSError, ValueError):
        return None


def show_address(packed: bytes) -> str:
    return socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)
