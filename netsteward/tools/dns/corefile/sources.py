"""The Corefile among the user's input, and the files that CoreDNS would find beside it."""

import fnmatch
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from api.meta import Json
from netsteward.tools.dns.corefile.syntax import Directive, parse
from netsteward.tools.shared import files, output
from netsteward.tools.shared.documents import documents, map_at

_MANIFEST = re.compile(r"""(?m)(^[-\s]{0,40}|[{,] ?)["']?apiVersion["']?:""")
_OWN_FOLDERS = "", ".", "/etc/coredns"
_PIECES = ".override", ".server"
"""The keys of coredns-custom: lines for the root's block, and whole blocks."""


@dataclass
class Sources:
    """A Corefile and its other files, by their last name: only a Deployment knows their folders."""

    corefile: str | None = None
    """None if there are only the pieces of coredns-custom."""
    beside: dict[str, str] = field(default_factory=dict)
    """The other keys of the Corefile's ConfigMap."""
    elsewhere: dict[str, str] = field(default_factory=dict)
    """The keys of other ConfigMaps."""
    plain: dict[str, str] = field(default_factory=dict)
    origin: str = "the ConfigMap"
    """What to call the input that holds the Corefile."""
    _read: set[str] = field(default_factory=set)

    def directives(self) -> list[Directive]:
        """Parses the Corefile. Ends the command if it has no server block."""
        try:
            top = parse(self._text(), self._matching)
            if not any(each.block is not None for each in top):
                raise files.Unreadable("it has no server block such as `.:53 { ... }`")
        except files.Unreadable as error:
            _fail(self.origin, error)
        return top

    def read(self, path: str) -> str | None:
        """The text of a file. A relative path starts where no ConfigMap is mounted."""
        name = posixpath.basename(path)
        mounted = (self.beside, self.elsewhere) if posixpath.isabs(path) else ()
        for folder in (self.plain, *mounted):
            if name in folder:
                self._read.add(name)
                return folder[name]
        return None

    def unread(self) -> list[str]:
        """What the user gave in the belief that the Corefile uses it."""
        return sorted({*self.plain, *self._pieces()} - self._read)

    def _pieces(self) -> list[str]:
        return [name for name in self.elsewhere | self.plain if name.endswith(_PIECES)]

    def _text(self) -> str:
        if self.corefile is not None:
            return self.corefile
        if not (pieces := self._pieces()):
            raise files.Unreadable(
                "it is a manifest, but holds no ConfigMap with the key Corefile, "
                "nor with *.override or *.server"
            )
        overrides, servers = (
            f"import *{ending}\n" if any(name.endswith(ending) for name in pieces) else ""
            for ending in _PIECES
        )
        return f". {{\n{overrides}}}\n{servers}"

    def _matching(self, pattern: str) -> dict[str, str]:
        folder, names = posixpath.split(pattern)
        is_own = folder in _OWN_FOLDERS
        near, far = (self.beside, self.elsewhere) if is_own else (self.elsewhere, self.beside)
        # `custom/*` must not take NodeHosts, but a volume may put any key in any folder.
        candidates = ({} if names == "*" else far) | near | self.plain
        found = {name: text for name, text in candidates.items() if fnmatch.fnmatch(name, names)}
        self._read.update(found)
        return found


def from_files(names: Sequence[str]) -> Sources:
    """Reads manifests, a Corefile and the files that it names. Ends the command at a fault."""
    config_maps: list[Json] = []
    plain: dict[str, str] = {}
    origin = names[0]
    for name in names:
        try:
            text = files.read_text(name)
            if not _MANIFEST.search(text):
                plain[name] = text
                continue
            found = list(_config_maps(text))
        except files.Unreadable as error:
            _fail(files.shown(name), error)
        config_maps += found
        if any("Corefile" in each["data"] for each in found):
            origin = name
    sources = from_config_maps(config_maps)
    whole = [name for name in plain if not name.endswith(_PIECES)]
    if sources.corefile is None and whole:
        origin = min(whole, key=lambda name: "corefile" not in posixpath.basename(name).lower())
        sources.corefile = plain.pop(origin)
    sources.plain = {posixpath.basename(name): text for name, text in plain.items()}
    sources.origin = files.shown(origin)
    return sources


def from_config_maps(bodies: Iterable[Json]) -> Sources:
    sources = Sources()
    # A whole namespace also holds the node cache's Corefile.
    for body in sorted(
        bodies, key=lambda it: "coredns" not in str(map_at(it, "metadata").get("name"))
    ):
        data = {
            key: str(text or "").removeprefix("\ufeff")
            for key, text in (body.get("data") or {}).items()
        }
        if "Corefile" not in data:
            sources.elsewhere = data | sources.elsewhere
        elif sources.corefile is None:
            sources.corefile, sources.beside = data.pop("Corefile"), data
    return sources


def _config_maps(text: str) -> Iterator[Json]:
    for document in documents(text):
        for _, body in document.objects():
            is_map = isinstance(body, dict) and body.get("kind", "ConfigMap") == "ConfigMap"
            if is_map and isinstance(body.get("data"), dict):
                yield body


def _fail(name: str, error: files.Unreadable) -> NoReturn:
    output.fail(f"{name}{f':{error.line}' if error.line else ''}: {error}")
