"""Objects as YAML that kubectl reads back unchanged."""

import re
from collections.abc import Iterable

import yaml

from api.meta import Json

# PyYAML would leave these bare, and Go's parser would take them for booleans and numbers.
_NOT_TEXT_TO_GO = re.compile(r"[yYnN]|[-+]?[\d_.]+([eE][-+]?\d+)?|[-+]?0[oOxXbB][\da-fA-F_]+")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = "|" if "\n" in text else "'" if _NOT_TEXT_TO_GO.fullmatch(text) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def dump(objects: Iterable[Json], *, compact: bool = False) -> str:
    """Writes one document for each object. `compact` puts each flat list or map on one line."""
    style = None if compact else False
    return yaml.dump_all(
        objects, Dumper=_Dumper, sort_keys=False, width=100, default_flow_style=style
    )
